//! `ioman` with a guest's driver and with the built-in devices.

use super::irx::{import_table, table_header};
use super::rig::{Function, Rig};
use crate::iop::io::device::operation;

/// A driver named `toy` whose operation `n` returns `n + 100`.
pub fn toy_driver(rig: &mut Rig, kind: u32) -> (u32, Vec<Function>) {
    let operations: Vec<_> =
        (0..operation::COUNT).map(|index| rig.function(&[], index + 100)).collect();
    let table = rig.data(&operations.iter().map(|function| function.address).collect::<Vec<_>>());
    let name = rig.text("toy");
    (rig.data(&[name, kind, 1, name, table]), operations)
}

#[test]
fn calls_reach_a_guests_driver() {
    let mut rig = Rig::new();
    let (device, operations) = toy_driver(&mut rig, 0x1000_0010);
    let [path, other, name] = [" toy12:/a", "toy12:/b", "toy"].map(|text| rig.text(text));
    assert_eq!(
        rig.calls([("open", &[path, 3]), ("AddDrv", &[device]), ("open", &[path, 3])]),
        [-19, 0, 3]
    );
    let [file, rest, flags, _] = rig.arguments(operations[3]);
    assert_eq!((rig.words(file), rig.string(rest), flags), ([3, 12, device], "/a".into(), 3));
    for (name, first, index) in [
        ("format", path, 2),
        ("read", 3, 5),
        ("write", 3, 6),
        ("lseek", 3, 7),
        ("ioctl", 3, 8),
        ("remove", path, 9),
        ("mkdir", path, 10),
        ("rmdir", path, 11),
        ("getstat", path, 15),
        ("chstat", path, 16),
        ("chdir", path, 18),
        ("sync", path, 19),
        ("mount", path, 20),
        ("umount", path, 21),
        ("lseek64", 3, 22),
        ("devctl", path, 23),
        ("readlink", path, 25),
        ("ioctl2", 3, 26),
    ] {
        assert_eq!(rig.call(name, &[first, 77, 1]), index + 100, "{name}");
        assert!(rig.arguments(operations[index as usize]).contains(&77), "{name}");
    }
    assert_eq!(rig.calls([("rename", &[path, other]), ("symlink", &[path, other])]), [117, 124]);
    assert_eq!(rig.arguments(operations[17])[2], other + 6);
    let results = rig.calls([
        ("GetDevType", &[3]),
        ("dopen", &[path]),
        ("dread", &[4]),
        ("dread", &[3]),
        ("dclose", &[4]),
    ]);
    assert_eq!(results, [0x1000_0010, 4, 114, -9, 4]);
    let delete = ("DelDrv", &[name][..]);
    assert_eq!(rig.calls([("close", &[3]), ("read", &[3]), delete, delete]), [3, -9, 0, -1]);
    assert_eq!([0, 1].map(|index| rig.runs(operations[index])), [1, 1]);
}

#[test]
fn a_driver_whose_init_fails_is_not_added() {
    let mut rig = Rig::new();
    let init = rig.function(&[], u32::MAX);
    let (name, path, table) = (rig.text("toy"), rig.text("toy:a"), rig.data(&[init.address; 4]));
    let device = rig.data(&[name, 0x10, 1, name, table]);
    let results = rig.calls([("AddDrv", &[device]), ("open", &[path, 1]), ("DelDrv", &[name])]);
    assert_eq!((results, rig.runs(init)), ([-1, -19, -1], 1));
}

#[test]
fn an_older_driver_is_not_asked_for_newer_operations() {
    let mut rig = Rig::new();
    let (device, _) = toy_driver(&mut rig, 0x10);
    let path = rig.text("toy:");
    assert_eq!(rig.calls([("AddDrv", &[device]), ("devctl", &[path])]), [0, -48]);
}

/// What ps2sdk's iomanX does: copy the tables from the module's bss, and register a newer `ioman`.
#[test]
fn a_newer_ioman_takes_over() {
    let mut rig = Rig::connected();
    let mut header = 0x800;
    while {
        let name = rig.word(header + 4);
        rig.string(name)
    } != "IO/File_Manager"
    {
        header = rig.word(header);
    }
    let [.., text, text_size, data_size] = rig.words::<9>(header);
    let tty = rig.word(text + text_size + data_size + 0x10);
    let name = rig.word(tty);
    assert_eq!(rig.string(name), "tty");
    assert_eq!(rig.words(text + text_size + data_size + 0x50 + 16), [2, 0, tty]);

    let client = rig.data(&import_table("ioman", 0x101, 5));
    let replacement = rig.function(&[], 55).address;
    let table = rig
        .data(&[table_header(0x41c0_0000, "ioman", 0x1ff), vec![replacement; 6], vec![0]].concat());
    let old = rig.call("QueryLibraryEntryTable", &[client]) as u32 - 20;
    let release = ("ReleaseLibraryEntries", &[old][..]);
    let results = rig.calls([
        ("LinkLibraryEntries", &[client, 40]),
        release,
        ("RegisterLibraryEntries", &[table]),
        release,
    ]);
    assert_eq!(results, [0, -215, 0, 0]);
    assert_eq!(rig.call("CpuInvokeInKmode", &[client + 20]), 55);
    assert_eq!(rig.rpc(super::ee::FILEIO, 1, &[9, 0, 0, 0])[0], 55);
}

#[test]
fn rom_lists_and_reads_its_files() {
    let mut rig = Rig::new();
    let [folder, file, missing] =
        ["rom0:", "rom0:SYSMEM", "rom1:SYSMEM"].map(|text| rig.text(text));
    let out = rig.buffer(0x200);
    let results = rig.calls([
        ("open", &[missing, 1]),
        ("open", &[file, 2]),
        ("open", &[file, 1]),
        ("lseek", &[3, -7_i32 as u32, 2]),
        ("read", &[3, out, 100]),
        ("romAddDevice", &[1, 0]),
        ("romDelDevice", &[1]),
    ]);
    assert_eq!((results, rig.string(out)), ([-2, -13, 3, 25, 7, -162, -161], "SYSMEM".into()));
    assert_eq!(rig.call("dopen", &[folder]), 4);
    let mut names = Vec::new();
    while rig.call("dread", &[4, out]) == 1 {
        names.push(rig.string(out + 40));
    }
    assert!(names.contains(&"THREADMAN".to_owned()));
}

#[test]
fn host_changes_only_its_own_folder() {
    let mut rig = Rig::new();
    let outer = rig.host_folder(&[("secret", b"s")]);
    let inner = outer.path().join("game");
    std::fs::create_dir(&inner).unwrap();
    rig.host.files = crate::host::Files::new(&inner, crate::host::Writes::ToFolder);
    let [root, secret, folder, a, b] =
        ["host:", "host:../secret", "host0:d", "host:d/a", "host:b"].map(|t| rig.text(t));
    let refused = rig.calls([
        ("open", &[secret, 0x602]),
        ("remove", &[secret]),
        ("rmdir", &[root]),
        ("open", &[root, 1]),
    ]);
    assert_eq!(refused, [-2, -2, -13, -21]);
    let results = rig.calls([
        ("mkdir", &[folder]),
        ("open", &[a, 0xa02]),
        ("write", &[3, secret, 4]),
        ("open", &[a, 0xa02]),
        ("open", &[a, 0x102]),
        ("write", &[4, secret + 4, 3]),
        ("read", &[4, secret, 3]),
        ("rename", &[a, secret]),
        ("rename", &[a, b]),
        ("rmdir", &[folder]),
    ]);
    assert_eq!(results, [0, 3, 4, -17, 4, 3, -9, -2, 0, 0]);
    assert_eq!(std::fs::read(inner.join("b")).unwrap(), b"host:..");
    assert_eq!(std::fs::read(outer.path().join("secret")).unwrap(), b"s");
    assert_eq!(rig.calls([("remove", &[b]), ("remove", &[b])]), [0, -2]);
}
