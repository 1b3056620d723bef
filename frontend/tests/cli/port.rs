//! `twinstep port`, on a program that is built for each calling convention.

use serde_json::{Value, json};
use twinstep_testing::has_tools;

use crate::rig::{Ran, Rig, Running};

const COMPILER: &str = "mipsel-linux-gnu-gcc";

fn tool(rig: &Rig, line: &str) {
    let mut words = line.split_whitespace();
    let ran = rig
        .program(words.next().unwrap())
        .args(words)
        .env("CARGO_TARGET_DIR", rig.path("target"))
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{line}: {}{}",
        String::from_utf8_lossy(&ran.stdout),
        String::from_utf8_lossy(&ran.stderr)
    );
}

fn build(rig: &Rig, elf: &str, compiling: &str, linking: &str) {
    rig.write("port.c", include_str!("port.c"));
    let target = "-march=r5900 -mhard-float -msingle-float -mno-llsc -mno-abicalls -fno-pic -G0 -ffreestanding -fno-stack-protector";
    tool(rig, &format!("{COMPILER} {target} {compiling} -c port.c"));
    tool(rig, "mipsel-linux-gnu-objcopy -R .MIPS.abiflags -R .reginfo port.o");
    tool(
        rig,
        &format!("mipsel-linux-gnu-ld {linking} -N -Ttext=0x100000 -e __start port.o -o {elf}"),
    );
}

/// The crates that a pack needs are among those that Twinstep was built with.
fn run(rig: &Rig, line: &str) -> Ran {
    let mut command = rig.command(line);
    command.env("CARGO_NET_OFFLINE", "true").env("XDG_CACHE_HOME", rig.path("cache"));
    Running::start(command.env("CARGO_TARGET_DIR", rig.path("target")).env_remove("RUSTC_WRAPPER"))
        .finish()
}

/// Ports all of a program, and holds its twins to it in each mode. Returns the lines of `--json`.
fn port_whole(rig: &Rig, elf: &str, folder: &str) -> Vec<Value> {
    run(rig, &format!("port {elf} --all --out {folder} --cases 200 --json lines.json")).expect(0);
    let lines = rig.json("lines.json").as_array().unwrap().clone();
    let left: Vec<_> = lines.iter().filter_map(|line| line["why_not"].as_str()).collect();
    assert!(left.iter().any(|why| why.contains("cfc1")) && left.len() <= 3, "{left:?}");
    assert!(
        lines.iter().filter(|line| line["passed"] == true).count() >= lines.len() - 5,
        "{lines:?}"
    );
    let checked = lines.iter().find(|line| line["name"] == "checked");
    assert!(checked.is_none_or(|line| line["verdict"]["missed_ways"] == json!([])), "{checked:?}");
    let play = |mode: &str| {
        let ran = run(
            rig,
            &format!(
                "run {elf} --headless --frames 5 --pack {folder} --hle all={mode} --report r.json"
            ),
        )
        .expect(0);
        (ran.out, rig.json("r.json"))
    };
    let ((printed, off), (_, verify), (natively, native)) =
        (play("off"), play("verify"), play("native"));
    assert_eq!(
        (printed.len(), &natively, &verify["state_hash"]),
        (9, &printed, &off["state_hash"])
    );
    let verified = verify["hooks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|hook| hook["verified"] != 0 && hook["mismatches"] == 0);
    // Three stay guest code, and `fatal` is never called.
    assert!(verified.count() >= lines.len() - 4);
    let pace = native["ee_cycles"].as_f64().unwrap() / off["ee_cycles"].as_f64().unwrap();
    assert!((0.85..1.15).contains(&pace), "the twins take {pace} times their originals' cycles");
    lines
}

/// One test, since a pack's first build is what takes the time.
#[test]
fn a_program_is_ported_verified_edited_and_ported_again() {
    if !has_tools(&["cargo", "rustfmt", COMPILER]) {
        return;
    }
    let rig = Rig::new();
    build(&rig, "game.elf", "-mabi=eabi -mgp64 -mlong32 -O2 -g", "-m elf32ltsmip");
    build(&rig, "bare.elf", "-mabi=n32 -O0", "-m elf32ltsmipn32 -s");

    run(&rig, "port game.elf react --out lab --cases 200").expect(0).says("1 of 1 twins passed");
    let ported = rig.text("lab/src/port.rs");
    for text in [
        "pub fn react(g: &mut Guest, actor: Ptr<Actor>)",
        "match mood {",
        "% 6",
        "FLEEING => {",
        "g[actor].pos.x += real(1.5);",
        "#[guest_fn(\"lerp\")]",
    ] {
        assert!(ported.contains(text), "{text} is not in\n{ported}");
    }
    let edit = |file: &str, old: &str, new: &str| rig.write(file, rig.text(file).replace(old, new));
    edit("lab/src/port.rs", "real(1.5)", "real(2.5)");
    run(&rig, "hooks game.elf --pack lab").expect(0).says("1 edited, 0 verified");
    run(&rig, "diff game.elf react --pack lab --cases 200").expect(1).says("pos");
    edit("lab/src/port.rs", "real(2.5)", "real(1.50)");
    // Code that is ported later must still compile, though it would have used this field.
    for file in ["lab/src/types.rs", "lab/src/port.rs"] {
        edit(file, " health:", " life:");
        edit(file, ".health", ".life");
    }
    run(&rig, "diff game.elf react --pack lab --cases 200").expect(0);
    run(&rig, "hooks game.elf --pack lab").expect(0).says("1 edited, 1 verified");

    let lines = port_whole(&rig, "game.elf", "lab");
    let source = rig.text("lab/src/port.rs");
    let kept = ["real(1.50)", "ActorAsPorted"];
    let idioms = [
        "x / 7",
        "x % 10",
        "x % 0x1000",
        "(60..100).contains(&x)",
        "from_unsigned(x)",
        "g.read(device)",
    ];
    let shapes = [
        "g.clear(block, 0x28)",
        "g.set_words(",
        ".pos = Vec4::new(x, F32::ZERO, F32::ZERO, real(1.0))",
        "heal(g, ACTORS.item(i)",
    ];
    for text in [&kept[..], &idioms, &shapes].concat() {
        assert!(source.contains(text), "{text} is not in\n{source}");
    }
    assert!(!source.contains("#[guest_fn(\"lerp\")]"));
    assert!(lines.iter().all(|line| line["state_machine"] == false || line["name"] == "tangled"));
    run(&rig, "port bare.elf --all --out lab").refuses(&["CRC"]);
    run(&rig, "hooks bare.elf --pack lab").expect(0).says("only for the program with CRC");

    port_whole(&rig, "bare.elf", "bare");
    assert!(rig.text("bare/src/code_00100000.rs").contains("for i in 0..arg2"));
    tool(&rig, "cargo fmt --check --manifest-path bare/Cargo.toml");
    builds_in_parts(&rig);
}

/// Moves `lab`'s twins to three modules that call each other, each of which is then a crate of its own.
fn builds_in_parts(rig: &Rig) {
    let source = rig.text("lab/src/port.rs");
    let (imports, items) = source.split_at(source.find("\n///").unwrap());
    let items: Vec<_> = items.split_inclusive("\n}\n").collect();
    let name = |item: &&'_ str| {
        item.split("pub fn ")
            .skip(1)
            .map(|it| it.split('(').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let (mut list, mut root) =
        (rig.text("lab/src/hooks.rs"), rig.text("lab/src/lib.rs").replace("pub mod port;\n", ""));
    let padding =
        (0..64).fold(String::new(), |text, it| text + &format!("pub fn spare{it}() {{}}\n"));
    let module_of = |index: usize| format!("third{}", index % 3);
    for third in 0..3 {
        let mut text = format!("#![allow(unused_imports)]\n{imports}{padding}");
        for (index, item) in items.iter().enumerate() {
            for name in name(item) {
                list = list
                    .replace(&format!("port::{name},"), &format!("{}::{name},", module_of(index)));
                text.extend(
                    (index % 3 != third)
                        .then(|| format!("use crate::{}::{name};\n", module_of(index))),
                );
            }
            text.extend((index % 3 == third).then_some(*item));
        }
        rig.write(&format!("lab/src/third{third}.rs"), text);
        root.extend([format!("pub mod third{third};\n")]);
    }
    rig.write("lab/src/hooks.rs", list);
    rig.write("lab/src/lib.rs", root);
    rig.write(
        "lab/Cargo.toml",
        rig.text("lab/Cargo.toml").replace("parts-from = 200", "parts-from = 1"),
    );
    let play = |flags: &str| {
        run(rig, &format!("run game.elf --headless --frames 5 {flags}")).expect(0).out
    };
    assert_eq!(play("--pack lab --hle all=native --report r.json"), play(""));
    assert!(rig.path("lab/target/parts/twinstep_part2").is_dir());
    let hooks = rig.json("r.json")["hooks"].as_array().unwrap().clone();
    assert!(
        hooks.iter().any(|it| it["name"] == "mix") && hooks.iter().all(|it| it["rolled_back"] == 0)
    );

    rig.write("lab/src/third1.rs", rig.text("lab/src/third1.rs") + "fn broken( {}\n");
    run(rig, "pack build lab").refuses(&["third1.rs"]);
}

#[test]
fn a_folder_of_other_files_and_a_place_that_is_no_function_are_refused() {
    let rig = Rig::new();
    rig.write("notes.txt", "mine");
    rig.run("port demo fieldrand --out .").refuses(&["other files"]);
    rig.run("port demo noSuchFunction --out lab").refuses(&["noSuchFunction"]);
    assert!(!rig.path("lab").exists() && !rig.path("Cargo.toml").exists());
    rig.run("port demo fieldrand --ir").expect(0).says("i32 = mul");
}

/// The movie's overlay reaches devices from the same addresses, which must not show in the town's.
#[test]
fn the_manual_shows_the_cloud_as_it_is_ported() {
    if !has_tools(&["rustfmt"]) {
        return;
    }
    let rig = Rig::new();
    rig.run("port demo CLOUD::Move --out lab --no-check --frames 300").expect(0);
    let ported = rig.text("lab/src/cloud.rs");
    let twin = &ported[ported.find("/// `CLOUD::Move`").unwrap()..];
    assert!(include_str!("../../../docs/porting.md").contains(twin), "{twin}");
}
