//! `info`, `doctor`, `conform` and `bench`.

use crate::rig::{Rig, Running, has_tools};

#[test]
fn info_lists_what_is_on_the_disc() {
    let out = Rig::new().run("info demo").expect(0).out;
    for line in
        ["TWIN-00001", "DATA/GCMN.PRG: id 1, 0x00400800", "MODULES/SOUND.IRX", "IOPRP243.IMG"]
    {
        assert!(out.contains(line), "{out}");
    }
}

#[test]
fn a_bug_report_has_threads_but_nothing_that_the_game_printed() {
    let rig = Rig::new();
    assert!(
        rig.run("doctor --bundle demo --frames 30").expect(0).out.contains("Nothing is lacking")
    );
    let report = rig.text("twinstep-bug-report.txt");
    assert!(report.contains("EE threads") && report.contains("Last RPC calls"), "{report}");
    assert!(!report.contains("Twinstep demo"), "{report}");

    rig.write("game.iso", b"precious");
    rig.run("doctor demo --bundle game.iso").refuses(&["game.iso: this is not a bug report"]);
    assert_eq!(rig.text("game.iso"), "precious");
}

#[test]
fn a_bug_report_names_none_of_the_users_folders() {
    let rig = Rig::new();
    std::fs::create_dir_all(rig.path("private/discs")).unwrap();
    rig.write_elf("private/a.elf", &crate::rig::FOREVER);
    let mut image = std::fs::read("../machine/tests/released/0.1.0/demo.cso").unwrap();
    let late = image.len() * 9 / 10;
    image[late..][..300].fill(0xff);
    rig.write("private/discs/a.cso", image);
    for files in ["private/a.elf --disc private/discs/a.cso", "./private/discs/a.cso"] {
        rig.run(&format!("doctor {files} --frames 2 --bundle r.txt")).expect(1);
        let report = rig.text("r.txt");
        assert!(report.contains("damaged: a.cso") && !report.contains("private"), "{report}");
    }
}

#[test]
fn the_demo_boots_through_its_own_loadfile() {
    let rig = Rig::new();
    let out = rig.run("doctor demo --bundle --frames 120").expect(0).out;
    assert!(out.contains("It got equally far both ways."), "{out}");
    let report = rig.text("twinstep-bug-report.txt");
    let (builtin, disc) = report.split_once("With --iop-modules disc:\n").unwrap();
    assert!(builtin.contains("LoadModuleByEE") && !disc.contains("LoadModuleByEE"), "{report}");
    assert!(disc.contains("(twin_loadfile+") && !builtin.contains("(twin_loadfile+"), "{report}");
}

#[test]
fn doctor_says_which_modules_get_a_boot_further() {
    let rig = Rig::new();
    // The image's LOADFILE loses its import of `modload`'s loader, and so starts no module.
    let mut disc = twinstep_testroms::DEMO_DISC.to_vec();
    let import = b"modload\0\x08\0\xe0\x03\x07";
    let at = disc.windows(import.len()).position(|bytes| bytes == import).unwrap();
    disc[at + import.len() - 1] = 1;
    rig.write("broken.iso", &disc);
    let out = rig.run("doctor broken.iso --bundle --frames 120").expect(0).out;
    assert!(out.contains("It got further with --iop-modules builtin."), "{out}");
}

#[test]
fn a_program_without_its_disc_is_told_so() {
    let rig = Rig::new();
    let disc = twinstep_formats::Disc::from_static("demo", twinstep_testroms::DEMO_DISC).unwrap();
    rig.write("game.elf", disc.read_file("TWIN_000.01").unwrap());
    let out = rig.run("doctor game.elf").expect(0).out;
    assert!(out.contains("may want: a disc") && !out.contains("Nothing is lacking"), "{out}");
    let run = rig.command("run game.elf --headless --frames 30 --report r.json").output().unwrap();
    assert!(String::from_utf8_lossy(&run.stderr).contains("the program wants a disc"), "{run:?}");
    assert!(rig.text("r.json").contains("a disc, and the drive is empty"));
}

#[test]
fn doctor_finds_damage_in_any_part_of_a_compressed_image() {
    if !has_tools(&["chdman"]) {
        return;
    }
    let rig = Rig::new();
    rig.write("demo.iso", twinstep_testroms::DEMO_DISC);
    let (iso, chd) = (rig.path("demo.iso"), rig.path("demo.chd"));
    let mut chdman = std::process::Command::new("chdman");
    // What `createdvd` does, in words that older versions of chdman know too.
    chdman.args("createraw -hs 4096 -us 2048 -c zlib -i".split(' '));
    assert!(chdman.arg(iso).arg("-o").arg(&chd).output().unwrap().status.success());
    rig.run("doctor demo.chd").expect(0);
    let mut bytes = std::fs::read(chd).unwrap();
    let middle = bytes.len() * 3 / 4;
    bytes[middle..][..64].fill(0x55);
    rig.write("demo.chd", &bytes);
    let out = rig.run("doctor demo.chd").expect(1).out;
    assert!(out.contains("damaged: ") && !out.contains("Nothing is lacking"), "{out}");
}

#[test]
fn conform_ignores_line_ends_and_shows_what_differs() {
    let rig = Rig::new();
    rig.write("timing.elf", twinstep_testroms::TIMING_ELF);
    let printed = rig.run("run timing.elf --headless --frames 600").expect(0).out;
    rig.write("timing.expected", printed.replace('\n', "\r\n").as_bytes());
    assert!(rig.run("conform .").expect(0).out.contains("1 passed, 0 failed"));
    rig.write("timing.expected", printed.replacen("37", "38", 1).as_bytes());
    assert!(rig.run("conform .").expect(1).out.contains("FAIL timing.elf\n     1 of"));
}

#[test]
fn results_that_nobody_reads_are_no_fault() {
    let rig = Rig::new();
    rig.write("timing.elf", twinstep_testroms::TIMING_ELF);
    rig.write("timing.expected", "something else");
    for (line, status) in [("conform .", 1), ("bench timing.elf --runs 1 --frames 2", 0)] {
        let (_, unread) = std::io::pipe().unwrap();
        let output = rig.command(line).stdout(unread).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{output:?}");
    }
}

#[test]
#[cfg(unix)]
fn bench_times_a_file_beside_a_peer() {
    let rig = Rig::new();
    rig.write("timing.elf", twinstep_testroms::TIMING_ELF);
    let out = rig.run("bench timing.elf --runs 1 --frames 2 --peer ls").expect(0).out;
    assert!(out.contains("frames a second") && out.contains("times the peer's speed"), "{out}");
    let mut beside_itself = rig.command("bench timing.elf --runs 1 --frames 2 --baseline");
    let ran = Running::start(beside_itself.arg(env!("CARGO_BIN_EXE_twinstep"))).finish();
    ran.expect(0).says("times the baseline's speed");
    rig.run("bench --only diff --runs 1 --baseline missing").expect(2).says("the baseline missing");
    let out = rig.run("bench timing.elf --runs 1 --frames 2 --peer false").expect(0).out;
    assert!(out.contains("the peer failed"), "{out}");
}
