//! Guest work that is costly to the host takes guest time, so that one frame holds little of it.

use twinstep_machine::Event;

use super::*;

/// How often `work` runs in the first frame of an endless loop.
fn rounds_in_a_frame(work: impl Fn(&mut Asm) -> &mut Asm) -> usize {
    let mut asm = Asm::default();
    work(asm.say('\0')).set(V0, place(0)).words(&[0x0040_0008, 0]);
    asm.at(1).text("host:self.elf").at(2).text(&"x".repeat(4000));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("self.elf"), asm.elf()).unwrap();
    let mut machine = asm.boot(&Options { host: Some(folder.path().into()), ..Options::default() });
    assert_eq!(machine.run(), Event::Frame);
    machine.take_console().split(|&byte| byte == 0).count() - 1
}

#[test]
fn starting_programs_takes_time() {
    assert_eq!(rounds_in_a_frame(|asm| asm.call(LOAD_EXEC, &[place(1), 0, 0])), 1);
    assert!(rounds_in_a_frame(|asm| asm.call(EXEC, &[place(0), 0, 0, 0])) < 50);
    assert!(rounds_in_a_frame(|asm| asm.call(RESET_EE, &[0x7f])) < 5000);
}

#[test]
fn long_text_takes_time() {
    assert!(rounds_in_a_frame(|asm| asm.call(PRINT, &[place(2)])) < 100);
}

#[test]
fn remapping_large_pages_takes_time() {
    fn write_entry(asm: &mut Asm, entry_hi: u32) -> &mut Asm {
        for (register, value) in [(0, 47), (5, 0x01ff_e000), (10, entry_hi), (2, 0x1e), (3, 0x1e)] {
            asm.set(V0, value).words(&[mtc0(V0, register)]);
        }
        asm.words(&[0x4200_0002])
    }
    assert!(rounds_in_a_frame(|asm| write_entry(write_entry(asm, 0x4000_0000), 0x5000_0000)) < 400);
    // A change of address space moves the pages too.
    let switch = rounds_in_a_frame(|asm| write_entry(asm, 0x4000_0001).words(&[mtc0(0, 10)]));
    assert!(switch < 400);
}
