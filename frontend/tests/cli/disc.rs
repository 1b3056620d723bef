//! An ELF with a disc in the drive.

use twinstep_testroms::DEMO_DISC;

use crate::rig::{ENTRY, Rig, demo_elf};

fn with_the_demo_apart() -> Rig {
    let rig = Rig::new();
    rig.write("demo.elf", demo_elf().bytes());
    rig.write("game.iso", DEMO_DISC);
    rig
}

#[test]
fn an_elf_loads_its_modules_and_overlays_from_the_disc() {
    let rig = with_the_demo_apart();
    rig.run("demo.elf --disc game.iso --headless --frames 300").expect(0).says("scene: town");
    rig.run("demo --disc game.iso --headless").refuses(&["demo", "a disc image already"]);
    rig.run("demo.elf --disc demo.elf --headless").refuses(&["demo.elf", "not a PS2 disc"]);
}

#[test]
fn every_command_that_boots_a_program_takes_a_disc() {
    let rig = with_the_demo_apart();
    // This function is in an overlay, which only the disc has.
    rig.run("diff demo.elf CLOUD::Move --cases 50").expect(2);
    rig.run("diff demo.elf CLOUD::Move --cases 50 --disc game.iso").expect(0);
    rig.run("call demo.elf fieldrand 100 --disc game.iso").expect(0);
    rig.run("doctor demo.elf --disc game.iso --frames 0 --bundle r.txt").expect(0);
    assert!(rig.text("r.txt").contains("GCMN.PRG"));
    for command in ["hooks", "signatures", "conform", "bench"] {
        rig.run(&format!("{command} --help")).expect(0).says("--disc <IMAGE>");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_guest_that_crashes_because_the_disc_has_failed_is_not_blamed() {
    let rig = with_the_demo_apart();
    let mut path = crate::rig::demo().boot_path.into_bytes();
    path.resize(64, 0);
    // LoadExecPS2(path, 0, 0), with the path after these six instructions.
    let call = [0x3c04_0000 | ENTRY >> 16, 0x2484_0018, 0x2405_0000, 0x2406_0000, 0x2403_0006, 0xc];
    let path = path.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    rig.write_elf("chain.elf", &call.into_iter().chain(path).collect::<Vec<_>>());
    let line = "chain.elf --disc game.iso --headless --frames 5 --report r.json";
    rig.run(line).expect(0).says("Twinstep demo");

    let mut run = rig.start(&format!("{line} --gdb 0"));
    let debugger = run.hear("target remote ");
    rig.write("game.iso", "");
    // A debugger that leaves at once lets the run begin.
    drop(std::net::TcpStream::connect(debugger).unwrap());
    run.finish().expect(2).says("game.iso: the file has shrunk");
    assert_eq!(rig.json("r.json")["stop"], "error");
}
