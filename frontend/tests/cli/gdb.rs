//! The GDB servers, with a real GDB.

use crate::rig::{Ran, Rig, Running, demo_elf, has_tools, hashes};

const GDB: &str = "gdb-multiarch";

/// Runs `twinstep LINE` under these commands. Returns what GDB and Twinstep each came to.
fn debug(rig: &Rig, line: &str, symbols: Option<&str>, commands: &[&str]) -> (Ran, Ran) {
    let mut run = rig.start(line);
    let address = run.hear("target remote ");
    assert!(address.starts_with("127.0.0.1:"));
    let mut gdb = rig.program(GDB);
    gdb.args(["-nx", "-batch", "-iex", "set remotetimeout 120"]).args(symbols);
    gdb.args(["-ex", &format!("target remote {address}")]);
    gdb.args(commands.iter().flat_map(|command| ["-ex", command]));
    (Running::start(&mut gdb).finish(), run.finish())
}

fn with_symbols() -> Rig {
    let rig = Rig::in_town();
    rig.write("demo.elf", demo_elf().bytes());
    rig
}

#[test]
fn debugging_the_ee_changes_no_cycle() {
    if !has_tools(&[GDB]) {
        return;
    }
    let rig = with_symbols();
    let line = "demo --load-state town.state --frames 10 --hle all=off";
    let commands = [
        "break ccFlip",
        "continue",
        "continue",
        "backtrace",
        "info threads",
        "delete",
        "set $before = $pc",
        "stepi",
        "print $pc != $before",
        "stepi 300",
        "watch ccSys->frameCount",
        "continue",
        "delete",
        "rwatch worldman",
        "continue",
        "delete",
        "print $vf0",
        "monitor frame",
        "continue",
    ];
    let debugged = format!("{line} --headless --gdb 0 --report debugged.json");
    let (gdb, run) = debug(&rig, &debugged, Some("demo.elf"), &commands);
    run.expect(0);
    let expected = [
        "Breakpoint 1, ccFlip",
        "main ()",
        "sleeps until woken",
        "$1 = 1",
        "New value = ",
        "Value = ",
        "$2 = {0, 0, 0, 1}",
        "frame 20",
        "exited normally",
    ];
    expected.into_iter().fold(gdb, Ran::says);
    let report = rig.json("debugged.json");
    assert!(report["ee_recompiled"].as_u64() > Some(0));
    assert_eq!(hashes(&report), hashes(&rig.report(line)));
}

#[test]
fn registers_and_memory_can_be_changed_and_a_crash_examined() {
    if !has_tools(&[GDB]) {
        return;
    }
    let rig = Rig::new();
    // A loop; then Exit(a0); then a store to an odd address.
    rig.write_elf("a.elf", &[0x1000_ffff, 0, 0x2403_0004, 0xc, 0xac00_0001]);
    let debug = |commands| debug(&rig, "a.elf --headless --gdb 0", Some("a.elf"), commands);
    let (gdb, _) = debug(&["set $a0 = 5", "set {int}0x100000 = 0", "x/x 0x10005000", "continue"]);
    gdb.says("exited with code 05").says("Cannot access memory");
    let (gdb, run) = debug(&["set $pc = 0x100010", "continue", "print/x $badvaddr", "continue"]);
    gdb.says("SIGSEGV").says("$1 = 0x1");
    run.expect(3);
    debug(&["stepi", "kill"]).1.expect(0);
}

#[test]
fn a_hardware_breakpoint_stops_and_outlasts_a_plain_one_at_its_address() {
    if !has_tools(&[GDB]) {
        return;
    }
    let rig = with_symbols();
    let line = "demo --load-state town.state --frames 20 --headless --gdb 0";
    let commands = [
        "hbreak ccFlip",
        "continue",
        "break ccFlip",
        "continue",
        "delete 2",
        "continue",
        "info break",
    ];
    let (gdb, run) = debug(&rig, line, Some("demo.elf"), &commands);
    gdb.says("Breakpoint 1, ccFlip").says("already hit 3 times");
    run.expect(0);
}

#[test]
#[cfg(target_os = "linux")]
fn another_users_debugger_is_refused() {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::CommandExt;

    const NOBODY: u32 = 65534;
    let rig = Rig::new();
    if rig.path("").metadata().unwrap().uid() != 0 {
        // No package would mend this, and a unit test has the same decision, so CI may pass it over.
        return twinstep_testing::skip("only root can start a process as another user");
    }
    if !has_tools(&[GDB]) {
        return;
    }
    rig.write_elf("a.elf", &crate::rig::FOREVER);
    let mut run = rig.start("a.elf --headless --gdb 0");
    let port = run.hear("target remote 127.0.0.1");
    let gdb = |uid| {
        let mut gdb = rig.program(GDB);
        gdb.uid(uid).current_dir("/").args(["-nx", "-batch", "-iex", "set remotetimeout 120"]);
        gdb.args(["-ex", &format!("target remote {port}"), "-ex", "x/x 0x100000", "-ex", "kill"]);
        Running::start(&mut gdb).finish()
    };
    assert!(!gdb(NOBODY).out.contains("0x1000ffff"));
    gdb(0).says("0x1000ffff");
    run.finish().expect(0).says("another user (uid 65534) was refused");
}

#[test]
fn debugging_the_iop_changes_no_cycle() {
    if !has_tools(&[GDB]) {
        return;
    }
    let rig = Rig::in_town();
    let line = "demo --load-state town.state --frames 5";
    let commands = [
        "info threads",
        "monitor modules",
        // The pad's driver starts each exchange through this register.
        "watch *(int *)0xbf808268",
        "delete",
        "awatch *(int *)0x1f808268",
        "continue",
        "delete",
        "set $here = $pc",
        "break *$here",
        "hbreak *$here",
        "delete 3",
        "stepi 20",
        "print $pc != $here",
        "continue",
        "print $pc == $here",
        "x/2i $pc",
        "delete",
        "continue",
    ];
    let debugged = format!("{line} --headless --gdb-iop 0 --report debugged.json");
    let (gdb, run) = debug(&rig, &debugged, None, &commands);
    run.expect(0);
    ["priority", "$1 = 1", "$2 = 1", "exited normally"].into_iter().fold(gdb, Ran::says);
    assert_eq!(hashes(&rig.json("debugged.json")), hashes(&rig.report(line)));
}

#[test]
fn going_backwards_finds_breakpoints_and_writes_and_changes_no_cycle() {
    if !has_tools(&[GDB]) {
        return;
    }
    let rig = with_symbols();
    rig.write("walk.txt", "1 hold UP for 3\n3 write seed = 5\n5 stick left 1 0\n");
    let line = "demo --load-state town.state --input walk.txt --frames 10";
    let commands = [
        "break ccFlip",
        "continue",
        "set $first = ccSys->frameCount",
        "continue 3",
        "reverse-continue",
        "print ccSys->frameCount - $first",
        "delete",
        "set $before = $pc",
        "stepi 5",
        "reverse-stepi 5",
        "print $pc == $before",
        "watch ccSys->frameCount",
        "reverse-continue",
        "print ccSys->frameCount - $first",
        "reverse-continue",
        "print ccSys->frameCount - $first",
        "delete",
        "reverse-continue",
        "monitor frame",
        "continue",
    ];
    let debugged = format!("{line} --headless --gdb 0 --report debugged.json");
    let (gdb, run) = debug(&rig, &debugged, Some("demo.elf"), &commands);
    run.expect(0);
    let expected = [
        "$1 = 2",
        "$2 = 1",
        "$3 = 1",
        "$4 = 0",
        "No more reverse-execution history",
        "frame 200",
        "exited normally",
    ];
    expected.into_iter().fold(gdb, Ran::says);
    assert_eq!(hashes(&rig.json("debugged.json")), hashes(&rig.report(line)));
}

#[test]
fn a_crash_can_be_undone_and_devices_read() {
    if !has_tools(&[GDB]) {
        return;
    }
    let rig = Rig::new();
    // a0 = 1; v0 = 0x1100c000, which is VU1's data; a store of a0 there; one to address a0; Exit(a0).
    let code = [0x2404_0001, 0x3c02_1100, 0x3442_c000, 0xac44_0000, 0xac80_0000, 0x2403_0004, 0xc];
    rig.write_elf("a.elf", &code);
    let commands = [
        "continue",
        "print *(int *) 0x1100c000",
        "reverse-stepi",
        "print/x $pc",
        "reverse-stepi",
        "print *(int *) 0x1100c000",
        "set {short} 0x11008012 = 0x1234",
        "print/x *(int *) 0x11008010",
        "monitor devices d_ctrl",
        "monitor vu1",
        "set $a0 = 0x200000",
        "continue",
    ];
    let (gdb, _) = debug(&rig, "a.elf --headless --gdb 0", Some("a.elf"), &commands);
    let expected = [
        "SIGSEGV",
        "$1 = 1",
        "$2 = 0x100010",
        "$3 = 0",
        "$4 = 0x12340000",
        "0x1000e000  D_CTRL",
        "(0, 0, 0, 1)",
        "exited normally",
    ];
    expected.into_iter().fold(gdb, Ran::says);
}
