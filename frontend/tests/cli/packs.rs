//! `--pack` and `twinstep pack`, and what the modes promise.

use std::process::Command;

use twinstep_testing::has_tools;

use crate::rig::{FOREVER, Rig, Running};

/// The crates that a pack needs are among those that Twinstep was built with.
fn command(rig: &Rig, line: &str) -> Command {
    let mut command = rig.command(line);
    command.env("CARGO_NET_OFFLINE", "true").env("XDG_CACHE_HOME", rig.path("cache"));
    for name in ["CARGO_TARGET_DIR", "RUSTC_WRAPPER"] {
        command.env_remove(name);
    }
    command
}

/// One test, since a pack's first build is what takes the time.
#[test]
fn a_new_pack_is_built_loaded_and_reloaded_and_earns_trust_again() {
    if !has_tools(&["cargo"]) {
        return;
    }
    let rig = Rig::in_town();
    let start = |line: &str| Running::start(&mut command(&rig, line));
    let run = |line: &str| start(line).finish();
    let edit = |old: &str, new: &str| {
        rig.write("mine/src/lib.rs", rig.text("mine/src/lib.rs").replace(old, new));
    };
    run("pack new mine").expect(0);
    run("pack new mine").refuses(&["mine", "exists"]);
    run("diff demo fieldrand --cases 200 --pack mine").expect(0);
    let library = run("pack build mine").expect(0).out;
    std::fs::copy(library.trim(), rig.path("first.so")).unwrap();
    run("hooks demo --pack first.so").expect(0).says("mine: 1 of 1 hooks bound");

    let verified = |line: &str| {
        run(&format!("demo --headless --hle fieldrand=auto --report r.json {line}")).expect(0);
        let hooks = rig.json("r.json")["hooks"].as_array().unwrap().clone();
        hooks.iter().find(|hook| hook["name"] == "fieldrand").unwrap()["verified"].as_u64().unwrap()
    };
    let earned = verified("--pack first.so --frames 260 --save-state earned.state");
    assert!(
        earned > 0 && verified("--pack first.so --load-state earned.state --frames 1") >= earned
    );

    edit(
        "const SEED",
        "#[hook(\"CLOUD::Move\", before)] fn speak(_: &mut Guest) { eprintln!(\"twin says one\"); }\nconst SEED",
    );
    edit(".hook::<fieldrand>()", ".hook::<fieldrand>().hook::<speak>()");
    let mut running = start("demo --headless --load-state town.state --pack mine");
    for (old, new, heard) in [
        ("", "", "twin says one"),
        ("\"twin says one\"", "two", "last good build"),
        ("two", "\"twin says three\"", "twin says three"),
    ] {
        if !old.is_empty() {
            edit(old, new);
        }
        running.hear(heard);
    }
    drop(running);
    assert!(verified("--pack mine --load-state earned.state --frames 1") < earned);

    edit("eprintln!", "panic!");
    let ran = run("demo --headless --load-state town.state --frames 4 --pack mine").expect(1);
    ran.says("CLOUD::Move (before) did not run natively").says("panics: twin says three");
    edit("Pack::new(\"mine\")", "Some(Pack::new(\"mine\")).filter(|_| false).expect(\"no pack\")");
    run("hooks demo --pack mine").refuses(&["mine: it panics while it is loaded: no pack"]);
    rig.write("mine/build.rs", r#"fn main() { eprintln!("\x1b]0;title"); std::process::exit(1) }"#);
    let ran = run("pack build mine").expect(2).says("it does not build");
    assert!(!ran.err.contains('\x1b'), "{:?}", ran.err);
}

#[test]
fn what_is_no_pack_of_this_interface_is_refused() {
    let rig = Rig::new();
    rig.write("text.so", "no library");
    let run = |line: &str| Running::start(&mut command(&rig, line)).finish();
    run("hooks demo --pack text.so").refuses(&["text.so", "neither a crate nor a pack"]);
    run("hooks demo --pack .").refuses(&["no Cargo.toml"]);
    run("hooks demo --pack missing.so").refuses(&["missing.so"]);
    if has_tools(&["cc"]) {
        for (source, why) in [
            ("int twinstep_pack_interface() { return 999; }", "version 999"),
            ("int n;", "exports no pack"),
        ] {
            rig.write("other.c", source);
            assert!(
                rig.program("cc")
                    .args(["-shared", "other.c", "-o", "other.so"])
                    .status()
                    .unwrap()
                    .success()
            );
            run("hooks demo --pack other.so").refuses(&["other.so", why]);
        }
    }
}

#[test]
fn with_no_mode_the_run_equals_off_and_twins_are_sampled() {
    let rig = Rig::in_town();
    let [unasked, off] = ["", "--hle all=off"]
        .map(|flag| rig.report(&format!("demo --load-state town.state --frames 30 {flag}")));
    assert_eq!(unasked["state_hash"], off["state_hash"]);
    let sum = |count: &str| {
        unasked["hooks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|hook| hook[count].as_u64().unwrap())
            .sum::<u64>()
    };
    assert!(sum("verified") > 0 && sum("native") + sum("mismatches") == 0, "{unasked}");
}

#[test]
fn the_built_in_pack_leaves_other_programs_alone_unless_it_is_named() {
    const CALL_IT: [u32; 2] = [0x0c04_0004, 0x2404_0100];
    const RETURN: [u32; 2] = [0x03e0_0008, 0];
    let rig = Rig::new();
    rig.write_elf("other.elf", &[CALL_IT, FOREVER, RETURN].concat());
    rig.write("TWIN_000.01", rig.read("other.elf"));
    rig.write("names.sym", "00100010 DEG2RAD\n");
    let flags = "--symbols names.sym --frames 2";
    assert_eq!(rig.report(&format!("other.elf {flags}"))["hooks"], serde_json::json!([]));

    // In one of its own games, a difference is one line.
    let ran = rig
        .run(&format!("run TWIN_000.01 --headless {flags}"))
        .expect(0)
        .says("twin of DEG2RAD differs")
        .says("twinstep port TWIN_000.01 0x100010 --out my-twins");
    assert_eq!(ran.err.lines().filter(|line| line.contains("DEG2RAD")).count(), 1);
    assert!(!rig.path("twinstep-cases").exists());
    rig.run(&format!("other.elf --headless {flags} --hle all=verify"))
        .expect(1)
        .says("DEG2RAD differs");
    rig.run("diff other.elf --symbols names.sym").expect(1).says("FAILED  DEG2RAD");
}

/// The demo's `CLOUD::Move` with another limit for the angle.
#[test]
fn a_built_in_twin_that_differs_names_a_port_command_that_a_shell_reads_rightly() {
    const LUI_360: [u8; 2] = [0xb4, 0x43];
    let mut image = twinstep_testroms::DEMO_DISC.to_vec();
    for word in image.as_chunks_mut::<4>().0.iter_mut().filter(|word| word[2..] == LUI_360) {
        word[2] += u8::from(word[..2] == [0, 0]);
    }
    let (rig, file) = (Rig::new(), "-my $HOME's disc; (1).iso");
    rig.write(file, image);
    let mut diff = rig.command("diff --");
    let ran = Running::start(diff.args([file, "CLOUD::Move"])).finish().expect(1);
    let (_, command) = ran.out.split_once("to write the true twin: ").unwrap();
    let script = format!("printf '%s\\n' {}", command.lines().next().unwrap());
    let words = rig.program("sh").args(["-c", &script]).output().unwrap().stdout;
    let wanted = format!("twinstep\nport\n./{file}\nCLOUD::Move\n--out\nmy-twins\n");
    assert_eq!(String::from_utf8(words).unwrap(), wanted);
}

#[test]
fn a_verify_that_compares_no_call_is_no_success() {
    let rig = Rig::new();
    rig.run("demo --headless --frames 2 --hle CLOUD::Move=verify")
        .expect(1)
        .says("CLOUD::Move was not verified");
    rig.write_elf("other.elf", &FOREVER);
    rig.run("other.elf --headless --frames 2 --hle all=verify")
        .expect(1)
        .says("nothing was verified");
}
