//! Running a reboot image's own FILEIO, LOADFILE, CDVDMAN and CDVDFSV.

use super::drive::{N_COMMAND, SECTOR, open, sectors, with_disc};
use super::ee::{Client, FILEIO, LOADFILE};
use super::irx::Irx;
use super::rig::Rig;
use crate::iop::IopModules;
use crate::iop::layout::KERNEL_END;

fn module(name: &str) -> Vec<u8> {
    Irx { name, bss: 0x4000, ..Irx::default() }.build()
}

fn choosing_the_discs() -> Rig {
    let mut rig = with_disc();
    rig.host.iop_modules = IopModules::Disc;
    rig
}

fn guests(rig: &Rig) -> Vec<&str> {
    let guests = rig.k.modules.loaded.values().filter(|module| module.builtin.is_none());
    guests.map(|module| &module.name[..]).collect()
}

#[test]
fn the_images_modules_run_only_when_chosen_and_in_the_consoles_order() {
    let names = ["FILEIO", "CDVDFSV", "THREADMAN", "CDVDMAN", "LOADFILE"];
    let files = names.map(module);
    let files: Vec<_> = names.into_iter().zip(files.iter().map(Vec::as_slice)).collect();
    let mut rig = with_disc();
    rig.reboot_with(2430, &files);
    assert!(guests(&rig).is_empty());

    rig.host.iop_modules = IopModules::Disc;
    rig.reloading = true;
    rig.reboot_with(2430, &files);
    assert_eq!(guests(&rig), ["LOADFILE", "CDVDMAN", "CDVDFSV", "FILEIO"]);
    assert_eq!([FILEIO, LOADFILE, N_COMMAND].map(|id| rig.bind(id)), [Client(0, 0); 3]);
    // They take none of the program's memory.
    assert!(rig.k.modules.loaded.values().all(|module| module.text < KERNEL_END));
    assert_eq!(rig.k.memory.user.free_bytes(), 1808 << 10);

    rig.reboot("");
    assert!(guests(&rig).is_empty() && rig.bind(FILEIO) != Client(0, 0));
}

#[test]
fn an_images_own_list_gives_the_order() {
    let mut rig = choosing_the_discs();
    let list = b"SYSMEM\nIOMANX\nFILEIO\nCDVDMAN\n";
    let [iomanx, fileio, cdvdman] = ["iomanx", "fileio", "cdvdman"].map(module);
    let files =
        [("CDVDMAN", &cdvdman[..]), ("FILEIO", &fileio), ("IOMANX", &iomanx), ("IOPBTCONF", list)];
    rig.reboot_with(2430, &files);
    assert_eq!(guests(&rig), ["iomanx", "fileio", "cdvdman"]);
    assert_ne!(rig.bind(LOADFILE), Client(0, 0));
}

#[test]
fn a_module_that_cannot_be_loaded_is_noted_and_stood_in_for() {
    let mut rig = choosing_the_discs();
    let needing =
        |library| Irx { name: "theirs", import: Some((library, 0x101, 5)), ..Irx::default() };
    let files = [needing("absent").build(), needing("iomanx").build()];
    rig.reboot_with(2430, &[("LOADFILE", &files[0]), ("FILEIO", &files[1])]);
    assert_eq!(guests(&rig), ["theirs"]);
    assert_eq!(
        rig.k.unknowns.take_fresh(),
        ["running the disc's LOADFILE; the built-in one stands in"]
    );
    assert_ne!(rig.bind(LOADFILE), Client(0, 0));
    assert_eq!(rig.bind(FILEIO), Client(0, 0));
}

#[test]
fn a_discs_driver_gets_the_drives_name_its_interrupt_and_its_registers() {
    let mut rig = choosing_the_discs();
    rig.reboot_with(2430, &[("CDVDMAN", &module("cdvdman"))]);
    assert_eq!(open(&mut rig, "cdrom0:\\DATA.BIN;1", 1) as i32, -19);
    let (handler, buffer) = (rig.function(&[], 1), rig.buffer(2 * SECTOR));
    let results = rig.calls([
        ("RegisterIntrHandler", &[2, 1, handler.address, 0]),
        ("EnableIntr", &[2]),
        ("sceEnableDMAChannel", &[3]),
        ("sceSetSliceDMA", &[3, buffer, 32, 32, 0]),
        ("sceStartDMA", &[3]),
    ]);
    assert_eq!(results[0], 0);
    for byte in [30, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0] {
        rig.iop.write8(0x1f40_2005, byte);
    }
    rig.iop.write8(0x1f40_2004, 6);
    rig.run_until(|rig| rig.runs(handler) == 1);
    assert!(rig.iop.copy_from_ram(buffer, 2 * SECTOR) == sectors(30, 2));

    // A CD's table of contents is half a sector.
    rig.iop.write8(0x1f40_2008, 1);
    rig.calls([("sceSetSliceDMA", &[3, buffer, 32, 8, 0]), ("sceStartDMA", &[3])]);
    rig.iop.write8(0x1f40_2004, 9);
    rig.run_until(|rig| rig.runs(handler) == 2);
    assert_eq!(rig.iop.copy_from_ram(buffer, 3), [0x41, 0, 0xa0]);
}
