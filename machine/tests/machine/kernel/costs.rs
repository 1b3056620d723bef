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

#[test]
fn code_that_is_rewritten_or_remapped_in_a_loop_is_not_compiled_every_time() {
    let mut rewrites = Asm::default();
    // addiu v0, v0, 1; sh v0, 0(s0) changes the operand of the `ori` that follows; b back
    rewrites.set(S0, place(0) + 16).words(&[0x2442_0001, 0xa602_0000, 0x3403_0000, 0x1000_fffc, 0]);
    let mut remaps = Asm::default();
    for (register, value) in [(0, 47), (5, 0), (10, 0x4000_0000), (3, 1)] {
        remaps.set(V0, value).words(&[mtc0(V0, register)]);
    }
    // Runs from a page whose dirty bit it flips. xori s0, s0, 4; mtc0; tlbwi; jr s1; nop
    remaps.set(S0, place(0) >> 6 | 0x1b).set(S1, 0x4000_0400).at(1);
    remaps.words(&[0x3a10_0004, mtc0(S0, 2), 0x4200_0002, 0x0220_0008, 0]);
    for asm in [rewrites, remaps] {
        let mut machine = asm.boot(&Options::default());
        assert_eq!(machine.run(), Event::Frame);
        let stats = machine.ee.core.stats;
        assert!(stats.blocks_compiled < 80_000 && stats.cache_flushes < 2000, "{stats:?}");
        assert!(stats.interpreted > 1_000_000, "{stats:?}");
    }
}
