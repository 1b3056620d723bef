//! `info`, `doctor`, `conform` and `bench`.

use crate::rig::Rig;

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
    let out = rig.run("bench timing.elf --runs 1 --frames 2 --peer false").expect(0).out;
    assert!(out.contains("the peer failed"), "{out}");
}
