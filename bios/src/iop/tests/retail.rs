//! Reboots, and the servers as a retail library of release 2.4.3 uses them.

use super::ee::{FILEIO, LOADFILE, REPLY, request};
use super::files::{DATA, copy_edges};
use super::irx::{Irx, image};
use super::rig::{Rig, pattern};
use crate::iop::memory::bytes_of;

pub const REPORT: u32 = 0x4000;
pub const HEADER: [u32; 3] = [17, 0x5000, 4];

pub fn boot(rig: &mut Rig, files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let ioprp = image(&[("FILEIO", b"....PsIIfileio  2430")]);
    let folder = rig.host_folder(&[&[("IOPRP.IMG", &ioprp[..])], files].concat());
    rig.reboot("rom0:UDNL host:IOPRP.IMG");
    rig.rpc(FILEIO, 255, &bytes_of(&[REPORT, REPORT + 0x440]));
    assert_eq!(rig.ee.bytes(REPLY, 8), b"2430....");
    folder
}

/// `strings` are at offsets from the end of the header.
fn file_call(rig: &mut Rig, function: u32, words: &[u32], strings: &[(usize, &str)]) -> i32 {
    assert_eq!(
        rig.rpc(FILEIO, function, &[bytes_of(&HEADER), request(words, strings)].concat())[0],
        1
    );
    rig.receive(0x8000_0011);
    assert_eq!(rig.ee.words(REPORT), [HEADER[0], function, HEADER[1], HEADER[2]]);
    rig.ee.word(REPORT + 16) as i32
}

#[test]
fn release_2_0_5_answers_an_open_in_the_roms_layout() {
    let mut rig = Rig::connected();
    rig.reboot("rom0:UDNL cdrom0:\\IOPRP205.IMG;1");
    assert_eq!(rig.k.release(), Some(2050));
    assert_eq!(rig.rpc(FILEIO, 0, &request(&[1], &[(4, "rom0:MISSING")]))[0], -2);
    assert!(rig.rpc(FILEIO, 0, &request(&[1], &[(4, "rom0:ROMVER")]))[0] >= 2);
}

#[test]
fn a_reboot_forgets_the_guest_and_takes_the_images_release() {
    let mut rig = Rig::connected();
    let semaphore = rig.create("CreateSema", &[0, 0, 0, 1]);
    let _folder = boot(&mut rig, &[]);
    assert_eq!((rig.k.release(), rig.call("PollSema", &[semaphore])), (Some(2430), -408));
    rig.rpc(LOADFILE, 255, &[]);
    assert_eq!(rig.ee.bytes(REPLY, 4), b"....");
    rig.create("CreateThread", &[0x10_0000, 0, 0, 0x800, 10]);
    rig.reboot("");
    assert_eq!(rig.k.release(), None);
    rig.reboot("rom0:UDNL cdrom0:\\IOPRP20.IMG;1");
    rig.rpc(LOADFILE, 255, &[]);
    assert_eq!(rig.ee.bytes(REPLY, 4), b"2000");
}

#[test]
fn an_images_own_modules_start_and_its_kernel_modules_do_not() {
    let module = |name| Irx { name, ..Irx::default() }.build();
    let list = b"@800\nSYSMEM\nFIRST\nEECONF\nSECOND\n";
    let files =
        [("SECOND", module("second")), ("SYSMEM", module("theirs")), ("FIRST", module("first"))];
    let mut entries: Vec<_> = files.iter().map(|(name, bytes)| (*name, &bytes[..])).collect();
    entries.push(("IOPBTCONF", list));
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("own.img", &image(&entries))]);
    rig.reboot("rom0:UDNL host:own.img");
    let guests = rig.k.modules.loaded.values().filter(|module| module.builtin.is_none());
    assert_eq!(guests.map(|module| &module.name[..]).collect::<Vec<_>>(), ["first", "second"]);
}

#[test]
fn the_updater_can_be_started_as_a_module() {
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("a", &image(&[("X", b"PsIIsysmem  2500")]))]);
    let client = rig.bind(LOADFILE);
    rig.iop.sif_write(0x30, 0x7_0000);
    rig.send_call(client, 0, &request(&[7], &[(8, "rom0:UDNL"), (260, "host:a")]), false);
    rig.connect();
    assert_eq!(rig.k.release(), Some(2500));
}

/// The whole of it again with the kernel saved and restored at every turn.
#[test]
fn files_are_read_and_written_through_reports() {
    let ends = [false, true].map(|reloading| {
        let mut rig = Rig::connected();
        let contents = pattern(40_000);
        let folder = boot(&mut rig, &[("data", &contents)]);
        rig.reloading = reloading;
        let file = file_call(&mut rig, 0, &[3, 0], &[(8, "host:data")]) as u32;
        assert_eq!(file_call(&mut rig, 4, &[file, 0, 2], &[]), 40_000);
        assert_eq!(file_call(&mut rig, 22, &[file, 1, 0, 0], &[]), 1);
        assert_eq!(rig.ee.word(REPORT + 20), 0);
        assert_eq!(file_call(&mut rig, 2, &[file, DATA + 1, 39_990], &[]), 39_990);
        copy_edges(&mut rig, REPORT + 20, 64);
        assert!(rig.ee.bytes(DATA, 39_992) == [&[0xee], &contents[1..39_991], &[0xee]].concat());
        assert_eq!(file_call(&mut rig, 3, &[file, DATA + 14, 20, 2, 0x4241], &[]), 20);
        assert_eq!(file_call(&mut rig, 1, &[file], &[]), file as i32);
        let written = std::fs::read(folder.path().join("data")).unwrap();
        assert_eq!(written[39_991..], [b"AB", &contents[16..34]].concat());
        assert_eq!(file_call(&mut rig, 0, &[1, 0], &[(8, "host:none")]), -2);
        (rig.iop.cycle, rig.iop.ram().to_vec())
    });
    assert!(ends[0] == ends[1]);
}

#[test]
fn attributes_have_the_long_form() {
    let mut rig = Rig::connected();
    let _folder = boot(&mut rig, &[("A", b"123")]);
    assert_eq!(file_call(&mut rig, 12, &[DATA], &[(4, "host:A")]), 0);
    assert_eq!(rig.ee.words(REPORT + 20), [DATA, 0x21ff, 0, 3]);
    let folder = file_call(&mut rig, 9, &[], &[(0, "host:")]) as u32;
    assert_eq!(file_call(&mut rig, 11, &[folder, DATA], &[]), 1);
    assert_eq!(rig.ee.bytes(REPORT + 24 + 64, 2), b"A\0");
    assert_eq!(file_call(&mut rig, 10, &[folder], &[]), folder as i32);
}

#[test]
fn every_other_call_reaches_a_driver() {
    let mut rig = Rig::connected();
    let _folder = boot(&mut rig, &[]);
    let (device, operations) = super::devices::toy_driver(&mut rig, 0x1000_0010);
    assert_eq!(file_call(&mut rig, 15, &[device], &[]), 0);
    let file = file_call(&mut rig, 0, &[1, 0], &[(8, "toy:")]) as u32;
    for (function, offset, result) in [
        (6, 0, 109),
        (7, 4, 110),
        (8, 0, 111),
        (13, 68, 116),
        (14, 0, 102),
        (17, 0, 117),
        (18, 0, 118),
        (19, 0, 119),
        (20, 0, 120),
        (21, 0, 121),
        (24, 0, 124),
        (25, 8, 125),
    ] {
        assert_eq!(file_call(&mut rig, function, &[], &[(offset, "toy:")]), result, "{function}");
    }
    assert_eq!([5, 26].map(|function| file_call(&mut rig, function, &[file], &[])), [108, 126]);
    let control = [vec![0; 0x200], vec![0x4320, 0, DATA, 4]].concat();
    assert_eq!(file_call(&mut rig, 23, &control, &[(0, "toy:")]), 123);
    assert_eq!((rig.arguments(operations[23])[2], rig.ee.words(REPORT + 20)), (0x4320, [DATA, 4]));
    assert_eq!(file_call(&mut rig, 16, &[], &[(0, "toy")]), 0);
    assert_eq!(file_call(&mut rig, 99, &[], &[]), 0);
    assert_eq!(rig.k.unknowns.take_fresh(), ["RPC FILEIO function 0x63"]);
}
