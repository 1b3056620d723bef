//! FILEIO and IOPHEAP as ps2sdk programs use them.

use super::ee::{FILEIO, IOPHEAP, request};
use super::rig::{Rig, pattern};
use crate::iop::memory::bytes_of;

const EDGES: u32 = 0x3000;
pub const DATA: u32 = 0x1_0000;

/// What the EE's library does with the edges of a read.
pub fn copy_edges(rig: &mut Rig, at: u32, width: u32) {
    let [head, tail, head_address, tail_address] = rig.ee.words(at);
    for (size, address, source) in
        [(head, head_address, at + 16), (tail, tail_address, at + 16 + width)]
    {
        let bytes = rig.ee.bytes(source, size as usize).to_vec();
        rig.ee.put(address, &bytes);
    }
}

fn open(rig: &mut Rig, path: &str, flags: u32) -> u32 {
    rig.rpc(FILEIO, 0, &request(&[flags], &[(4, path)]))[0] as u32
}

fn write(rig: &mut Rig, file: u32, address: u32, bytes: &[u8]) -> i32 {
    rig.ee.put(address, bytes);
    let leading = (address.wrapping_neg() as usize % 16).min(bytes.len());
    let header = bytes_of(&[file, address, bytes.len() as u32, leading as u32]);
    rig.rpc(FILEIO, 3, &[&header, &bytes[..leading]].concat())[0]
}

#[test]
fn reads_land_exactly_at_any_alignment() {
    let contents = pattern(40_000);
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("data", &contents)]);
    let file = open(&mut rig, "host:data", 1);
    for (skew, from, size) in
        [(0, 0, 40_000), (5, 3, 33_000), (9, 0, 3), (15, 7, 18), (0, 0, 0), (3, 39_990, 999)]
    {
        rig.ee.ram[DATA as usize..].fill(0xee);
        assert_eq!(rig.rpc(FILEIO, 4, &bytes_of(&[file, from, 0]))[0], from as i32);
        let expected = &contents[from as usize..(from + size).min(40_000) as usize];
        let count = rig.rpc(FILEIO, 2, &bytes_of(&[file, DATA + 16 + skew, size, EDGES]))[0];
        copy_edges(&mut rig, EDGES, 16);
        let surrounded = [&vec![0xee; 16 + skew as usize], expected, &[0xee; 32]].concat();
        assert_eq!(count as usize, expected.len());
        assert!(rig.ee.bytes(DATA, surrounded.len()) == surrounded, "{skew} {from} {size}");
    }
    assert_eq!(rig.rpc(FILEIO, 1, &bytes_of(&[file]))[0], file as i32);
    assert_eq!(rig.rpc(FILEIO, 2, &bytes_of(&[file, DATA, 16, EDGES]))[0], -9);
}

#[test]
fn writes_reach_files_and_the_terminal() {
    let mut rig = Rig::connected();
    let folder = rig.host_folder(&[]);
    for (descriptor, skew, text) in
        [(1, 0, "aligned, and longer than a quadword\n"), (2, 13, "odd"), (1, 7, "!")]
    {
        assert_eq!(write(&mut rig, descriptor, DATA + skew, text.as_bytes()), text.len() as i32);
        assert_eq!(rig.printed(), text);
    }
    let file = open(&mut rig, "host:out", 0x602);
    assert_eq!(write(&mut rig, file, DATA + 3, &pattern(50_000)), 50_000);
    assert!(std::fs::read(folder.path().join("out")).unwrap() == pattern(50_000));
}

#[test]
fn folders_are_listed_in_order() {
    let mut rig = Rig::connected();
    let _folder = rig.host_folder(&[("b", b"12345"), ("c", b"")]);
    let path = |path| request(&[], &[(0, path)]);
    assert_eq!(
        [rig.rpc(FILEIO, 7, &path("host:a"))[0], rig.rpc(FILEIO, 6, &path("host:c"))[0]],
        [0, 0]
    );
    let folder = rig.rpc(FILEIO, 9, &path("host:"))[0] as u32;
    for (name, mode, size) in [(b"a\0", 0x27, 0), (b"b\0", 0x17, 5)] {
        assert_eq!(rig.rpc(FILEIO, 11, &bytes_of(&[folder, DATA]))[0], 1);
        assert_eq!((rig.ee.words(DATA), rig.ee.bytes(DATA + 40, 2)), ([mode, 0, size], &name[..]));
    }
    assert_eq!(rig.rpc(FILEIO, 11, &bytes_of(&[folder, DATA]))[0], 0);
    assert_eq!(
        [rig.rpc(FILEIO, 10, &bytes_of(&[folder]))[0], rig.rpc(FILEIO, 8, &path("host:a"))[0]],
        [folder as i32, 0]
    );
    assert_eq!(rig.rpc(FILEIO, 12, &request(&[DATA], &[(4, "host:b")]))[0], 0);
    assert_eq!(rig.ee.words(DATA), [0x17, 0, 5]);
}

#[test]
fn the_other_calls_reach_a_driver() {
    let mut rig = Rig::connected();
    let (device, _) = super::devices::toy_driver(&mut rig, 0x10);
    assert_eq!(rig.rpc(FILEIO, 15, &bytes_of(&[device]))[0], 0);
    let file = open(&mut rig, "toy:", 1);
    assert_eq!(rig.rpc(FILEIO, 5, &bytes_of(&[file, 1]))[0], 108);
    assert_eq!(rig.rpc(FILEIO, 13, &request(&[1], &[(44, "toy:")]))[0], 116);
    assert_eq!(rig.rpc(FILEIO, 14, &request(&[], &[(0, "toy:")]))[0], 102);
    assert_eq!(rig.rpc(FILEIO, 16, &request(&[], &[(0, "toy")]))[0], 0);
}

#[test]
fn the_heap_server_allocates_and_loads() {
    let mut rig = Rig::connected();
    rig.k.memory.surplus = 0;
    let _folder = rig.host_folder(&[("data", &pattern(0x2_0000))]);
    let block = rig.rpc(IOPHEAP, 1, &bytes_of(&[0x2_0000]))[0] as u32;
    assert_eq!(rig.rpc(IOPHEAP, 3, &request(&[block], &[(4, "host:data")]))[0], 0);
    assert!(rig.sys().bytes(block, 0x2_0000) == pattern(0x2_0000));
    assert_eq!(rig.rpc(IOPHEAP, 3, &request(&[block], &[(4, "host:none")]))[0], -1);
    assert_eq!(rig.rpc(IOPHEAP, 4, &bytes_of(&[0x100, 2, 0x1f_0000]))[0], 0x1f_0000);
    let answers =
        [5, 6, 7, 8, 9].map(|query| rig.rpc(IOPHEAP, query, &bytes_of(&[block + 9]))[0] as u32);
    let largest = 0x1f_0000 - block - 0x2_0000;
    assert_eq!(answers, [0x20_0000, largest, largest + 0xbf00, block, 0x2_0000]);
    assert_eq!([0, 1].map(|_| rig.rpc(IOPHEAP, 2, &bytes_of(&[block]))[0]), [0, -1]);
}
