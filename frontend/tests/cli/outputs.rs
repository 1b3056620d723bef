//! No output of any command destroys another file.

use std::fs;
use std::os::unix::fs::symlink;

use twinstep_testroms::DEMO_DISC;

use crate::rig::{FOREVER, Rig, Running};

/// Runs a command that has to be refused, and checks that `file` is as it was.
#[track_caller]
fn spares(rig: &Rig, file: &str, line: &str) {
    let before = rig.read(file);
    rig.run(line).refuses(&["overwrite"]);
    assert!(rig.read(file) == before, "{line}");
}

fn with_a_program() -> Rig {
    let rig = Rig::new();
    rig.write_elf("a.elf", &FOREVER);
    rig
}

#[test]
fn no_output_of_any_command_replaces_a_disc() {
    let rig = Rig::new();
    rig.write("game.iso", DEMO_DISC);
    for command in [
        "run FILE --headless --frames 1 --watch seed --watch-file",
        "run FILE --headless --frames 1 --trace main --trace-file",
        "run FILE --headless --frames 1 --profile-file",
        "run FILE --headless --frames 1 --wav",
        "diff FILE fieldrand --cases 1 --json",
        "call FILE fieldrand 1 --json",
        "hooks FILE --json",
        "signatures FILE -o",
        "bench FILE --runs 1 --frames 1 --json",
    ] {
        // The disc is the program, and then it is only lying there.
        for program in ["game.iso", "demo"] {
            spares(&rig, "game.iso", &format!("{} game.iso", command.replace("FILE", program)));
        }
    }
}

#[test]
fn a_disc_or_a_program_is_safe_though_it_would_not_run() {
    let rig = with_a_program();
    let mut first_playstation = DEMO_DISC.to_vec();
    let key = DEMO_DISC.windows(5).position(|bytes| bytes == b"BOOT2").unwrap();
    first_playstation[key + 4] = b' ';
    let cut = &DEMO_DISC[..300_000];
    for bytes in
        [cut, &first_playstation, b"MComprHD and no more", b"CISO\x18\0\0\0", b"\x7fELF\x02"]
    {
        rig.write("other", bytes);
        spares(&rig, "other", "a.elf --headless --frames 1 --report other");
    }
}

#[test]
fn an_input_is_safe_under_any_of_its_names() {
    let rig = with_a_program();
    rig.write("in", "");
    fs::hard_link(rig.path("in"), rig.path("hard")).unwrap();
    symlink("in", rig.path("soft")).unwrap();
    for flag in ["symbols", "signatures", "patch", "input", "load-state", "disc"] {
        for name in ["in", "./in", "hard", "soft"] {
            let line = format!("a.elf --headless --frames 1 --{flag} in --report {name}");
            rig.run(&line)
                .refuses(&[name, &format!("--report would overwrite a file of --{flag}")]);
        }
    }
    fs::create_dir(rig.path("cases")).unwrap();
    rig.write("cases/a.json", "{}");
    spares(&rig, "cases/a.json", "diff demo --replay cases --json cases/a.json");
}

#[test]
fn the_files_that_an_input_names_are_safe() {
    let rig = with_a_program();
    rig.write("game.bin", DEMO_DISC);
    rig.write("music.bin", "samples");
    let track = |file, kind| format!("FILE \"{file}\" BINARY\nTRACK {kind}\nINDEX 01 00:00:00\n");
    rig.write("game.cue", track("game.bin", "01 MODE1/2048") + &track("music.bin", "02 AUDIO"));
    for track in ["game.bin", "music.bin"] {
        spares(&rig, track, &format!("game.cue --headless --frames 1 --wav {track}"));
    }
    rig.report("a.elf --frames 1 --save-state a.state");
    rig.report("a.elf --frames 1 --load-state a.state --save-state a.state");
    rig.write("in.txt", "state a.state\n1 end\n");
    spares(&rig, "a.state", "a.elf --headless --input in.txt --save-state a.state");
}

#[test]
fn a_card_is_safe_whether_or_not_it_is_in_use() {
    let rig = with_a_program();
    let mut other = rig.start("demo --headless --card1 card.ps2");
    other.hear("Twinstep demo");
    rig.run("a.elf --headless --frames 1 --report card.ps2")
        .refuses(&["a memory card that is in use"]);
    other.signal("TERM");
    other.finish().expect(0);
    spares(&rig, "card.ps2", "a.elf --headless --frames 1 --screenshot card.ps2");
}

#[test]
fn a_dangling_link_is_no_card_but_leads_an_output_to_its_place() {
    let rig = with_a_program();
    symlink("elsewhere", rig.path("link")).unwrap();
    rig.run("a.elf --headless --frames 1 --card1 link").refuses(&["link", "does not exist"]);
    assert!(!rig.path("elsewhere").exists());
    rig.run("a.elf --headless --frames 1 --report link").expect(0);
    assert!(rig.path("link").is_symlink() && rig.json("elsewhere")["frames"] == 1);
}

#[test]
fn a_log_that_the_shell_has_opened_is_added_to() {
    let rig = with_a_program();
    for (flags, mark) in [
        ("--report /dev/stdout >> log", "state_hash"),
        ("--report /dev/stderr 2>> log", "state_hash"),
        ("--report /dev/fd/3 3>> log", "state_hash"),
        ("--report log >> log", "state_hash"),
        ("--record /dev/stdout >> log", "twinstep-input"),
        ("--watch 0x100000:u32 --watch-file /dev/stdout >> log", "values"),
    ] {
        rig.write("log", "earlier\n");
        let line = format!("exec \"$0\" a.elf --headless --frames 1 {flags}");
        let mut shell = rig.program("sh");
        Running::start(shell.args(["-c", &line, env!("CARGO_BIN_EXE_twinstep")]))
            .finish()
            .expect(0);
        let log = rig.text("log");
        assert!(log.starts_with("earlier\n") && log.contains(mark), "{flags}: {log}");
    }
}

#[test]
fn a_kill_leaves_nothing_that_the_next_run_does_not_clear() {
    let rig = with_a_program();
    let names = || rig.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut run = rig.start("demo --headless --wav a.wav");
    run.hear("Twinstep demo");
    run.signal("KILL");
    run.finish();
    assert_eq!(names().collect::<Vec<_>>(), ["a.elf"]);
    rig.write(".twinstep-AbC123", "half of a state");
    rig.report("a.elf --frames 1");
    assert!(names().all(|name| name == "a.elf" || name == "report.json"));
}
