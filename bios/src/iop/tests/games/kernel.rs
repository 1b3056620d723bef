//! Threads, memory, the C library and files.

use crate::iop::arena::Place;
use crate::iop::layout::KERNEL_END;
use crate::iop::tests::rig::{JR_RA, MILLISECOND, Rig};

const SCRATCHPAD: u32 = 0x1f80_0000;

#[test]
fn a_threads_first_frame_is_zeroed_and_the_rest_of_its_stack_is_not() {
    let mut rig = Rig::new();
    // sw sp, 0(a0); jr ra; sw fp, 4(a0)
    let entry = rig.data(&[0xac9d_0000, JR_RA, 0xac9e_0004]);
    let (thread, seen) = (rig.create("CreateThread", &[0, 0, entry, 0x400, 10]), rig.buffer(8));
    let [.., stack, size] = rig.refer::<6>("ReferThreadStatus", thread);
    let top = stack + size;
    // The second start finds what the first run left.
    for _ in 0..2 {
        rig.call("StartThread", &[thread, seen]);
        assert_eq!(rig.words(seen), [top - 0x20; 2]);
        assert_eq!(rig.iop.copy_from_ram(stack, 0x400), [&[0xff; 0x348][..], &[0; 0xb8]].concat());
        rig.sys().put_word(top - 0x40, 7);
    }
}

#[test]
fn a_threads_arguments_lie_above_its_zeroed_frame() {
    let mut rig = Rig::new();
    let (entry, block) = (rig.data(&[JR_RA, 0]), rig.data(&[1, 2]));
    let thread = rig.create("CreateThread", &[0, 0, entry, 0x400, 10]);
    let [.., stack, size] = rig.refer::<6>("ReferThreadStatus", thread);
    rig.call("StartThreadArgs", &[thread, 8, block]);
    assert_eq!(rig.words(stack + size - 12), [0, 1, 2]);
    assert_eq!(rig.words(stack + size - 8 - 0xb8 - 4), [!0, 0]);
}

#[test]
fn hundreds_of_threads_and_pool_blocks_fit() {
    let mut rig = Rig::new();
    for _ in 0..200 {
        rig.create("CreateThread", &[0, 0, 0, 0x200, 10]);
    }
    let pool = rig.create("CreateVpl", &[0, 0, 0x8000]);
    assert!((0..600).all(|_| rig.call("pAllocateVpl", &[pool, 16]) > 0));
}

#[test]
fn a_message_sent_twice_does_not_damage_its_box() {
    let mut rig = Rig::new();
    let mailbox = rig.create("CreateMbx", &[0, 0]);
    let [first, second, out] = [8; 3].map(|size| rig.buffer(size));
    rig.calls(
        [first, first, second]
            .map(|message| [mailbox, message])
            .each_ref()
            .map(|args| ("SendMbx", &args[..])),
    );
    for message in [first, first, second] {
        assert_eq!((rig.call("PollMbx", &[out, mailbox]), rig.word(out)), (0, message));
    }
    assert_eq!(rig.call("PollMbx", &[out, mailbox]), -424);
}

#[test]
fn a_null_handler_and_a_line_out_of_range_register_nothing() {
    let mut rig = Rig::new();
    let results = rig.calls([
        ("RegisterIntrHandler", &[9, 1, 0, 0]),
        ("ReleaseIntrHandler", &[9]),
        ("RegisterIntrHandler", &[!0, 1, 0x1000, 0]),
    ]);
    assert_eq!(results, [0, -105, -101]);
}

#[test]
fn a_handler_has_a_stack_of_its_own() {
    let mut rig = Rig::new();
    let [left] = rig.interrupt_calls([("QueryIntrContext", &[])]);
    // sw sp, 0(a0); jr ra; move v0, zero
    let (handler, seen) = (rig.data(&[0xac9d_0000, JR_RA, 0x1021]), rig.buffer(4));
    let ticks = rig.data(&[1, 0]);
    rig.call("SetAlarm", &[ticks, handler, seen]);
    rig.run(MILLISECOND);
    let sp = rig.word(seen);
    assert_eq!((left, rig.call("QueryIntrStack", &[sp])), (1, 1));
    assert!(sp < KERNEL_END);
}

#[test]
fn a_released_blank_handler_is_not_called_again() {
    let mut rig = Rig::new();
    let handler = rig.function(&[], 1);
    let register = ("RegisterVblankHandler", &[0, 0, handler.address, 0][..]);
    let wait = ("WaitVblankStart", &[][..]);
    let release = ("ReleaseVblankHandler", &[0, handler.address][..]);
    assert_eq!(rig.calls([register, register, wait, release, wait, wait])[..2], [0, -104]);
    assert_eq!(rig.runs(handler), 1);
}

#[test]
fn an_overrun_of_two_kilobytes_reaches_no_other_block() {
    let mut rig = Rig::connected();
    rig.reboot_with(2430, &[]);
    for mode in [0, 1] {
        let [a, b, c] = [(); 3].map(|()| rig.call("AllocSysMemory", &[mode, 0x100, 0]) as u32);
        assert_eq!([a.abs_diff(b), b.abs_diff(c)], [0x900; 2]);
        assert_eq!(rig.call("QueryBlockSize", &[b]), 0x100);
        assert_eq!(rig.call("FreeSysMemory", &[b + 0x100]), -1);
        rig.call("FreeSysMemory", &[b]);
        assert_eq!(rig.call("AllocSysMemory", &[mode, 0x100, 0]) as u32, b);
    }
}

#[test]
fn slack_never_takes_what_a_console_has_free() {
    for (release, console_kib) in [(1400, 1790), (2430, 1723), (2600, 1778)] {
        let mut rig = Rig::connected();
        rig.reboot_with(release, &[]);
        let (memory, before) = (&mut rig.k.memory, 1808 << 10);
        let blocks: Vec<_> =
            (0..300).map(|_| memory.allocate(0x400, Place::Low).unwrap()).collect();
        let rest = memory.allocate((console_kib - 300) << 10, Place::Low).unwrap();
        assert!(blocks.into_iter().chain([rest]).all(|block| memory.free(block)));
        assert_eq!(memory.user.free_bytes(), before);
    }
}

#[test]
fn slack_gives_way_to_a_block_that_needs_its_place() {
    let mut rig = Rig::new();
    let memory = &mut rig.k.memory;
    let first = memory.allocate(0x100, Place::Low).unwrap();
    assert_eq!(memory.allocate(0x100, Place::At(first + 0x100)), Some(first + 0x100));
    assert_eq!(memory.allocate(0x100, Place::At(first)), None);
    assert!(memory.free(first + 0x100) && memory.free(first));
    memory.allocate(0x100, Place::Low).unwrap();
    assert_eq!(memory.allocate((1808 << 10) - 0x100, Place::Low), Some(first + 0x100));
    assert_eq!(memory.allocate(0, Place::Low), None);
}

#[test]
fn a_prefix_overrides_strtols_base() {
    let mut rig = Rig::new();
    let end = rig.buffer(4);
    for (name, text, base, value, length) in [
        ("strtol", "0x1f", 10, 31, 4),
        ("strtoul", "0X1F,", 10, 31, 4),
        ("strtol", "0b11", 10, 3, 4),
        ("strtol", "o17", 10, 15, 3),
        ("strtol", "017", 0, 17, 3),
        ("strtol", "--5", 10, 5, 3),
        ("strtol", "+5", 10, 0, 0),
        ("strtoul", "-5", 10, 0, 0),
    ] {
        let start = rig.text(text);
        let result = rig.call(name, &[start, end, base]);
        assert_eq!((result, rig.word(end) - start), (value, length), "{name} {text}");
    }
}

#[test]
fn a_string_can_be_copied_over_itself() {
    let mut rig = Rig::new();
    let text = rig.text("..\\data.bin");
    rig.call("strcpy", &[text, text + 3]);
    assert_eq!(rig.string(text), "data.bin");
}

#[test]
fn the_c_library_reaches_mirrors_and_the_scratchpad() {
    let mut rig = Rig::new();
    let (text, copy) = (rig.text("town"), rig.buffer(16));
    let results = rig.calls([
        ("memset", &[SCRATCHPAD, 7, 0x400]),
        ("strcpy", &[SCRATCHPAD + 0x80, text + 0x20_0000]),
        ("strlen", &[SCRATCHPAD + 0x80]),
        ("memcpy", &[copy + 0xa060_0000, SCRATCHPAD + 0x7f, 6]),
        ("wmemset", &[SCRATCHPAD, 0x0403_0201, 8]),
    ]);
    assert_eq!((results[2], rig.string(copy)), (4, "\x07town".into()));
    assert_eq!(
        [4, 8].map(|offset| rig.iop.read32(SCRATCHPAD + offset)),
        [0x0403_0201, 0x0707_0707]
    );
}

#[test]
fn close_gives_the_descriptor() {
    let mut rig = Rig::new();
    let (path, root) = (rig.text("rom0:ROMVER"), rig.text("rom0:"));
    let [file, folder] = rig.calls([("open", &[path, 1]), ("dopen", &[root])]);
    let close = ("close", &[file as u32][..]);
    assert_eq!(rig.calls([close, ("dclose", &[folder as u32]), close]), [file, folder, -9]);
    assert!(file > 0);
}
