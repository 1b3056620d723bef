//! Modules and reboots.

use crate::iop::memory::{bytes_of, word_in};
use crate::iop::tests::ee::{Client, LOADFILE, REPLY, request};
use crate::iop::tests::irx::{Irx, image};
use crate::iop::tests::modules::{TOY, load, probe};
use crate::iop::tests::rig::{MILLISECOND, Rig};

/// Where `Irx::build` puts these in a file.
const SECTION_HEADERS: usize = 32;
const STATED_BSS: usize = 116 + 20;

fn put_word(file: &mut [u8], at: usize, word: u32) {
    file[at..][..4].copy_from_slice(&word.to_le_bytes());
}

#[test]
fn an_entrys_arguments_end_with_a_null_and_a_stop_has_a_count_of_minus_one() {
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("toy.irx", &Irx { result: 2, ..TOY }.build())]);
    let seen = probe(&mut rig, &[]);
    let [id, _] = load(&mut rig, "host:toy.irx", "one\0");
    let [count, list, ..] = rig.arguments(seen);
    assert_eq!((count, rig.word(list + 8)), (2, 0));
    rig.rpc(LOADFILE, 7, &bytes_of(&[id as u32, 0]));
    assert_eq!(rig.arguments(seen)[0] as i32, -1);
}

#[test]
fn an_entry_leaves_neither_its_priority_nor_its_masked_interrupts_behind() {
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("toy.irx", &TOY.build())]);
    let calls = [
        ("GetThreadCurrentPriority", &[][..]),
        ("ChangeThreadPriority", &[0, 100]),
        ("CpuDisableIntr", &[]),
    ];
    let seen = probe(&mut rig, &calls);
    for _ in 0..2 {
        assert!(load(&mut rig, "host:toy.irx", "")[0] > 0);
        assert_eq!([0, 2].map(|call| rig.result(seen, call)), [8, 0]);
    }
}

#[test]
fn a_load_is_answered_after_the_entry_and_the_threads_that_it_started() {
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("toy.irx", &TOY.build())]);
    let buffer = rig.buffer(0x8000);
    let work = rig.function(&[("memcpy", &[buffer, buffer, 0x8000])], 0);
    let thread = rig.create("CreateThread", &[0, 0, work.address, 0x400, 60]);
    let entry = probe(&mut rig, &[("DelayThread", &[5000]), ("StartThread", &[thread, 0])]);
    let start = rig.iop.cycle;
    load(&mut rig, "host:toy.irx", "");
    assert_eq!([rig.runs(entry), rig.runs(work)], [1, 1]);
    assert!(rig.iop.cycle - start > 6 * MILLISECOND);
}

#[test]
fn a_bss_that_the_header_leaves_out_is_still_given_and_cleared() {
    let mut rig = Rig::connected();
    let mut file = Irx { name: "toy", bss: 0x2000, ..Irx::default() }.build();
    put_word(&mut file, STATED_BSS, 0);
    let _folder = rig.host_folder(&[("toy.irx", &file)]);
    let start = crate::iop::layout::KERNEL_END;
    rig.sys().bytes_mut(start, 0x3000).fill(0x55);
    load(&mut rig, "host:toy.irx", "");
    assert_eq!((rig.call("QueryBlockSize", &[start]), rig.word(start + 0x2000)), (0x2100, 0));
}

#[test]
fn relocation_ignores_section_addresses_and_entries_that_it_cannot_use() {
    let mut rig = Rig::connected();
    let seen = probe(&mut rig, &[]);
    let mut file = TOY.build();
    let [code, table] = [1, 2].map(|index| word_in(&file, SECTION_HEADERS) as usize + 40 * index);
    let (offset, size) = (word_in(&file, table + 16) as usize, word_in(&file, table + 20));
    // One before the module's start, and an `R_MIPS_GPREL16` on its first instruction.
    let entries = [&bytes_of(&[!3, 2, 0, 7]), &file[offset..][..size as usize]].concat();
    let end = file.len() as u32;
    for (at, word) in
        [(code + 12, 0x1000), (table + 16, end), (table + 20, size + 16), (table + 28, 0)]
    {
        put_word(&mut file, at, word);
    }
    file.extend(entries);
    let _folder = rig.host_folder(&[("toy.irx", &file)]);
    assert!(load(&mut rig, "host:toy.irx", "")[0] > 0);
    assert_eq!(
        (rig.runs(seen), rig.rpc(LOADFILE, 9, &request(&[], &[(8, "toy")]))[0] > 0),
        (1, true)
    );
}

#[test]
fn an_image_with_no_mark_has_the_release_of_its_name_or_its_comment() {
    let mut rig = Rig::connected();
    let commented = image(&[("NOTE", b"20030101-000000,conffile,ioprp271.img")]);
    let _folder = rig.host_folder(&[("DNAS280.IMG", &image(&[])), ("BOOT.IMG", &commented)]);
    for (name, release) in [("DNAS280.IMG", 2800), ("BOOT.IMG", 2710)] {
        rig.reboot(&format!("rom0:UDNL host:{name}"));
        assert_eq!(rig.k.release(), Some(release));
    }
}

#[test]
fn early_loaders_give_their_release_as_their_version() {
    let mut rig = Rig::connected();
    for (release, version) in [(2000, b"2000"), (2020, b"2020"), (2430, b"....")] {
        rig.reboot_with(release, &[]);
        rig.rpc(LOADFILE, 255, &[]);
        assert_eq!(rig.ee.bytes(REPLY, 4), version);
    }
}

#[test]
fn a_reboot_takes_time_and_removes_the_programs_servers() {
    for command in ["", "rom0:UDNL cdrom0:\\IOPRP300.IMG;1"] {
        let mut rig = Rig::connected();
        load(&mut rig, "rom0:XPADMAN", "");
        assert_ne!(rig.bind(0x8000_0100), Client(0, 0));
        let start = rig.iop.cycle;
        rig.reboot(command);
        assert!(rig.iop.cycle - start >= 20 * MILLISECOND);
        assert_eq!(rig.bind(0x8000_0100), Client(0, 0));
    }
}
