//! `functions`, `disasm` and `xrefs`, and addresses in place of names.

use serde_json::Value;
use twinstep_testroms::RELINKED_DISC;

use crate::rig::Rig;

/// With `stripped.iso`: the demo at other addresses, with no symbols.
fn with_stripped(rig: Rig) -> Rig {
    rig.write("stripped.iso", RELINKED_DISC);
    rig
}

fn json(rig: &Rig, line: &str) -> Vec<Value> {
    serde_json::from_str(&rig.run(&format!("{line} --json")).expect(0).out).unwrap()
}

fn address(functions: &[Value], name: &str) -> u64 {
    functions.iter().find(|it| it["name"] == name).unwrap()["address"].as_u64().unwrap()
}

#[test]
fn exported_names_come_back_as_they_went() {
    let rig = with_stripped(Rig::new());
    assert!(json(&rig, "functions stripped.iso").iter().all(|it| it["named"] == false));
    let carried = json(&rig, "functions stripped.iso --signatures demo");
    let moved = carried.iter().find(|it| it["name"] == "Move__5CLOUDFv").unwrap();
    assert_eq!(moved["overlay"], "gcmn.prg");

    for format in ["sym", "splat", "ghidra"] {
        rig.run(&format!(
            "functions stripped.iso --signatures demo --overlay GCMN.PRG --{format} names.{format}"
        ))
        .expect(0);
        let read =
            json(&rig, &format!("functions stripped.iso --symbols names.{format} --overlay gcmn"));
        for name in ["main", "fieldrand__FUi", "Move__5CLOUDFv"] {
            let find = |list: &[Value]| list.iter().find(|it| it["name"] == name).cloned().unwrap();
            assert_eq!(find(&read), find(&carried), "{format}");
        }
        rig.run(&format!("xrefs stripped.iso seed --symbols names.{format}"))
            .expect(0)
            .says("fieldrand+");
    }
    let (at, size) = (moved["address"].as_u64().unwrap(), moved["size"].as_u64().unwrap());
    for (format, line) in [
        ("sym", format!("{at:08X} Move__5CLOUDFv,{size:04X}")),
        ("splat", format!("Move__5CLOUDFv = {at:#010x}; // type:func size:{size:#x} segment:gcmn")),
        ("ghidra", format!("Move__5CLOUDFv {at:#010x} f")),
    ] {
        assert!(rig.text(&format!("names.{format}")).lines().any(|it| it == line), "{line}");
    }
    rig.run("functions demo --sym").expect(0).says("--overlay: ");
    rig.run("functions demo --overlay nope").refuses(&["nope", "gcmn.prg"]);
}

#[test]
fn a_listing_has_names_fields_strings_and_its_own_overlays_lines() {
    let rig = Rig::new();
    let ran = rig
        .run("disasm demo CLOUD::Move")
        .expect(0)
        .says("; CLOUD.angle")
        .says("jal ccTransPosW2P");
    assert!(
        ran.out.contains("; demo/town/cloud.c:") && !ran.out.contains("demo/title/"),
        "{}",
        ran.out
    );
    rig.run("disasm demo fieldrand").expect(0).says("; seed");
    rig.run("disasm demo main").expect(0).says("\"Twinstep demo\\n\"");
    rig.run("disasm demo Exit").expect(0).says("never returns").says("; Exit");
    assert_eq!(rig.run("disasm demo main+0x8 --count 1").expect(0).out.matches("\n  0").count(), 1);
    rig.run("disasm demo nope").refuses(&["nope"]);
    rig.run("disasm demo main+2").refuses(&["multiple of 4"]);
    rig.run("disasm demo 0x1f00000").refuses(&["no code at 0x01f00000"]);
}

#[test]
fn microcode_modules_and_memory_can_be_read() {
    let rig = Rig::in_town();
    let instructions = |line: &str| -> Vec<String> {
        let out = rig.run(line).expect(0).out;
        out.lines()
            .filter_map(|line| Some(line.split_once(":  ")?.1.into()))
            .filter(|it: &String| !it.starts_with(';'))
            .collect()
    };
    let on_file = instructions("disasm demo drawMicrocode --unit vu1");
    assert!(on_file.iter().any(|line| line.contains("xgkick")), "{on_file:?}");
    let in_memory = instructions("disasm demo 0 --unit vu1 --load-state town.state --count 16");
    assert_eq!(in_memory, on_file[..16]);

    rig.run("xrefs demo RegisterIntrHandler --module sound").expect(0).says("callers");
    rig.run("disasm demo RegisterIntrHandler --module SOUND.IRX").expect(0).says("jr ra");
    rig.run("functions demo --module nope").refuses(&["MODULES/SOUND.IRX"]);

    let [on_disc, loaded] =
        ["", "--load-state town.state"].map(|flag| json(&rig, &format!("functions demo {flag}")));
    assert_eq!(address(&loaded, "Move__5CLOUDFv"), address(&on_disc, "Move__5CLOUDFv"));
}

#[test]
fn xrefs_gives_callers_callees_readers_and_writers() {
    let rig = Rig::new();
    let has = |list: &Value, kind: &str, end: &str, name: &str| {
        let is_named = |it: &Value| it[end]["name"].as_str().is_some_and(|it| it.starts_with(name));
        list.as_array().unwrap().iter().any(|it| it["kind"] == kind && is_named(it))
    };
    let (seed, moves) =
        (&json(&rig, "xrefs demo seed")[0], &json(&rig, "xrefs demo CLOUD::Move")[0]);
    assert!(
        has(&seed["incoming"], "read", "from", "fieldrand")
            && has(&seed["incoming"], "write", "from", "fieldrand")
    );
    assert!(has(&moves["incoming"], "call", "from", "weatherMove"), "{moves}");
    assert!(has(&moves["outgoing"], "call", "to", "ccTransPosW2P"), "{moves}");
    rig.run("xrefs demo D1_CHCR").expect(0).says("writers");
}

#[test]
fn an_address_does_what_its_name_does() {
    let rig = Rig::in_town();
    let functions = json(&rig, "functions demo");
    let at = |name| address(&functions, name);
    let seed = json(&rig, "xrefs demo seed")[0]["address"].as_u64().unwrap();
    let spellings = [
        ("RANDOM", "fieldrand", format!("func_{:08x}", at("fieldrand__FUi"))),
        ("MOVE", "CLOUD::Move", format!("GCMN.PRG:{:#x}", at("Move__5CLOUDFv"))),
        ("WEATHER", "weatherMove", format!("gcmn:{:#x}", at("weatherMove"))),
        ("SEED", "seed", format!("{seed:08x}")),
    ];
    for line in [
        "disasm demo MOVE",
        "xrefs demo SEED",
        "signatures demo RANDOM MOVE",
        "call demo RANDOM 100",
        "diff demo MOVE --cases 3",
        "diff demo --frames 2 --each WEATHER --load-state town.state",
        "run demo --load-state town.state --headless --frames 2 --hle MOVE=verify --trace MOVE --watch SEED:u32",
    ] {
        let spell = |pick: for<'a> fn(&'a (&str, &str, String)) -> &'a str| {
            let ran = rig
                .run(
                    &spellings
                        .iter()
                        .fold(line.to_owned(), |line, it| line.replace(it.0, pick(it))),
                )
                .expect(0);
            (ran.out + &ran.err).replace(&format!("{seed:08x}:u32"), "seed:u32")
        };
        assert_eq!(spell(|it| &it.2), spell(|it| it.1), "{line}");
    }
    let header =
        "run demo --load-state town.state --headless --frames 1 --watch gcmn.prg:0x400800:u8";
    rig.run(header).expect(0).says(&format!(":{}}}", b'M'));
}

#[test]
fn a_name_of_unknown_size_keeps_to_its_own_function() {
    let rig = with_stripped(Rig::new());
    // Start-up code calls `main` and `Exit`, so its signature names them and gives them no size.
    rig.run("signatures demo _start --output start.json").expect(0);
    let profile = |flags: &str| {
        rig.run(&format!(
            "run stripped.iso --headless --frames 10 --profile-file profile.json {flags}"
        ))
        .expect(0);
        let lines = &rig.json("profile.json")["functions"];
        lines
            .as_array()
            .unwrap()
            .iter()
            .map(|line| line["cycles"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(profile("--signatures start.json"), profile(""));
    let all = json(&rig, "functions stripped.iso --signatures start.json");
    assert_eq!(all.iter().find(|it| it["name"] == "Exit").unwrap()["size"], 16);
    rig.run("run stripped.iso --headless --frames 1 --trace func_*").expect(0).says(" func_00");
}
