//! cdvdman, `cdrom0:` and CDVDFSV.

use std::sync::Arc;

use twinstep_formats::Disc;

use super::ee::{REPLY, request};
use super::rig::{MILLISECOND, Rig, pattern};
use crate::iop::memory::bytes_of;
use crate::iop::sif::command::RPC_END;

pub const SECTOR: usize = 2048;
const SECTORS: usize = 400;
/// The disc's one file, `DATA.BIN`.
pub const LBA: u32 = 20;
pub const SIZE: u32 = 600_001;

pub const S_COMMAND: u32 = 0x8000_0593;
pub const N_COMMAND: u32 = 0x8000_0595;
const SEARCH: u32 = 0x8000_0597;

fn directory_record(name: &[u8], lba: u32, size: u32, flags: u8) -> Vec<u8> {
    let both = |value: u32| [value.to_le_bytes(), value.to_be_bytes()].concat();
    let rest = [103, 2, 11, 9, 30, 15, 0, flags, 0, 0, 1, 0, 0, 1, name.len() as u8];
    let mut record = [&[0, 0], &both(lba)[..], &both(size), &rest, name].concat();
    record.resize(record.len().next_multiple_of(2), 0);
    record[0] = record.len() as u8;
    record
}

pub fn image() -> Vec<u8> {
    let mut image = pattern(SECTORS * SECTOR);
    image[..LBA as usize * SECTOR].fill(0);
    let mut put = |at: usize, bytes: &[u8]| image[at..][..bytes.len()].copy_from_slice(bytes);
    let root = |name| directory_record(&[name], 18, SECTOR as u32, 2);
    put(16 * SECTOR, b"\x01CD001\x01");
    put(16 * SECTOR + 80, &(SECTORS as u32).to_le_bytes());
    put(16 * SECTOR + 128, &[0, 8, 8, 0]);
    put(16 * SECTOR + 156, &root(0));
    put(17 * SECTOR, b"\xffCD001\x01");
    put(18 * SECTOR, &[root(0), root(1), directory_record(b"DATA.BIN;1", LBA, SIZE, 0)].concat());
    image
}

pub fn sectors(lba: u32, count: usize) -> Vec<u8> {
    image()[lba as usize * SECTOR..][..count * SECTOR].to_vec()
}

pub fn with_disc() -> Rig {
    let mut rig = Rig::connected();
    rig.host.disc = Some(Arc::new(Disc::from_bytes("test", image()).unwrap()));
    rig
}

pub fn n_command(rig: &mut Rig, function: u32, words: &[u32]) -> i32 {
    rig.rpc(N_COMMAND, function, &bytes_of(words))[0]
}

pub fn open(rig: &mut Rig, path: &str, flags: u32) -> u32 {
    let path = rig.text(path);
    rig.call("open", &[path, flags]) as u32
}

#[test]
fn a_read_runs_in_the_background_and_calls_back() {
    let mut rig = with_disc();
    let (buffer, mode, callback) = (rig.buffer(40 * SECTOR), rig.data(&[0]), rig.function(&[], 0));
    let read = ("sceCdRead", &[300, 40, buffer, mode][..]);
    let started = rig.calls([
        ("sceCdCallback", &[callback.address]),
        read,
        read,
        ("sceCdSync", &[1]),
        ("sceCdStatus", &[]),
        ("sceCdDiskReady", &[1]),
    ]);
    assert_eq!((started, rig.runs(callback)), ([0, 1, 0, 1, 6, 6], 0));
    let start = rig.iop.cycle;
    let ended = rig.calls([("sceCdSync", &[0]), ("sceCdGetError", &[]), ("sceCdStatus", &[])]);
    assert_eq!((ended, rig.runs(callback), rig.arguments(callback)[0]), ([0, 0, 10], 1, 1));
    assert!((60..100).contains(&((rig.iop.cycle - start) / MILLISECOND)));
    assert!(rig.iop.copy_from_ram(buffer, 40 * SECTOR) == sectors(300, 40));
}

#[test]
fn a_break_is_an_error_and_leaves_the_drive_paused() {
    let mut rig = with_disc();
    let (buffer, mode) = (rig.buffer(2 * SECTOR), rig.data(&[0]));
    let (sync, error) = (("sceCdSync", &[0][..]), ("sceCdGetError", &[][..]));
    let broken =
        rig.calls([("sceCdRead", &[300, 2, buffer, mode]), ("sceCdBreak", &[]), sync, error]);
    assert_eq!(broken, [1, 1, 0, 1]);
    assert_eq!(rig.call("sceCdStatus", &[]), 10);
}

#[test]
fn an_empty_drive_says_so() {
    let mut rig = Rig::connected();
    let answers =
        rig.calls([("sceCdInit", &[0]), ("sceCdGetDiskType", &[]), ("sceCdDiskReady", &[0])]);
    assert_eq!(answers, [1, 0, 6]);
    assert_eq!(open(&mut rig, "cdrom0:\\DATA.BIN;1", 1) as i32, -19);
}

#[test]
fn the_iop_s_stream_fills_its_ring_and_no_more() {
    let mut rig = with_disc();
    let (buffer, error) = (rig.buffer(50 * SECTOR), rig.data(&[9]));
    let early = rig.calls([
        ("sceCdStInit", &[32, 4, 0]),
        ("sceCdStStart", &[100, 0]),
        ("sceCdStRead", &[4, buffer, 0, error]),
    ]);
    assert_eq!(early, [1, 1, 0]);
    rig.run(300 * MILLISECOND);
    assert_eq!(
        rig.calls([("sceCdStStat", &[]), ("sceCdStRead", &[50, buffer, 1, error])]),
        [24, 50]
    );
    assert!(rig.iop.copy_from_ram(buffer, 50 * SECTOR) == sectors(100, 50));
    let at_the_end = rig.calls([("sceCdStSeek", &[398]), ("sceCdStRead", &[4, buffer, 1, error])]);
    assert_eq!((at_the_end, rig.word(error)), ([1, 2], 0x30));
}

#[test]
fn files_are_read_from_any_byte_and_small_reads_do_not_seek() {
    let mut rig = with_disc();
    let (file, buffer) = (open(&mut rig, "cdrom0:\\data.bin", 1), rig.buffer(6000));
    assert_eq!(
        rig.calls([("lseek", &[file, 2000, 0]), ("read", &[file, buffer, 100])]),
        [2000, 100]
    );
    let start = rig.iop.cycle;
    for index in 1..60 {
        assert_eq!(rig.call("read", &[file, buffer + 100 * index, 100]), 100);
    }
    assert!(rig.iop.cycle - start < 20 * MILLISECOND);
    assert_eq!(rig.iop.copy_from_ram(buffer, 6000), sectors(LBA, 4)[2000..8000]);
    assert_eq!(rig.calls([("lseek", &[file, 7, 2]), ("read", &[file, buffer, 100])])[1], 7);
    assert_eq!(open(&mut rig, "cdrom0:\\NONE.BIN;1", 1) as i32, -2);
}

#[test]
fn a_file_is_for_reading_whatever_its_flags() {
    let mut rig = with_disc();
    let buffer = rig.buffer(SECTOR);
    for flags in [0, 2, 0x4000_0000] {
        let file = open(&mut rig, "cdrom0:\\DATA.BIN;1", flags);
        let args = [file, buffer, SECTOR as u32];
        assert_eq!(rig.calls([("read", &args), ("write", &args)]), [SECTOR as i32, -9]);
    }
}

#[test]
fn a_streamed_file_shares_the_drive_with_the_ee() {
    let mut rig = with_disc();
    let (file, buffer) =
        (open(&mut rig, "cdrom0:\\DATA.BIN;1", 0x4000_0001), rig.buffer(8 * SECTOR));
    let (name, error) = (rig.text("cdrom0:"), rig.data(&[9]));
    assert_eq!(rig.call("lseek", &[file, 10 * SECTOR as u32, 0]), 10 * SECTOR as i32);
    assert_eq!(n_command(&mut rig, 1, &[300, 3, 0x1_0000, 0, 0x3000, 0]), 1);
    let results = rig.calls([
        ("read", &[file, buffer, 8 * SECTOR as u32 + 5]),
        ("ioctl2", &[file, 0x630d, 0, 0, 0, 0]),
        ("devctl", &[name, 0x4320, 0, 0, error, 4]),
    ]);
    assert_eq!((results, rig.word(error)), ([8 * SECTOR as i32, 0, 0], 0));
    assert!(rig.iop.copy_from_ram(buffer, 8 * SECTOR) == sectors(LBA + 10, 8));
    assert!(rig.ee.bytes(0x1_0000, 3 * SECTOR) == sectors(300, 3));
}

#[test]
fn searches_come_in_three_sizes() {
    let mut rig = with_disc();
    for (size, path) in [(0x124, 0x20), (0x128, 0x24), (0x12c, 0x24)] {
        let mut packet = request(&[], &[(path, "\\DATA.BIN;1")]);
        packet.resize(size, 0);
        packet[path + 256..][..4].copy_from_slice(&0x4000u32.to_le_bytes());
        rig.ee.put(0x4000, &[0; 32]);
        assert_eq!(rig.rpc(SEARCH, 0, &packet)[0], 1);
        assert_eq!(rig.ee.words(0x4000), [LBA, SIZE]);
        assert_eq!(
            rig.ee.bytes(0x4008, 24),
            b"DATA.BIN;1\0\0\0\0\0\0\0\x0f\x1e\x09\x0b\x02\xd3\x07"
        );
        packet[path + 1] = b'X';
        assert_eq!(rig.rpc(SEARCH, 0, &packet)[0], 0);
    }
}

#[test]
fn an_unaligned_read_leaves_its_ends_to_the_ee_and_survives_snapshots() {
    let mut rig = with_disc();
    rig.reloading = true;
    let (address, length, wanted) = (0x1_0004, 17 * SECTOR, sectors(2, 17));
    assert_eq!(n_command(&mut rig, 1, &[2, 17, address, 0, 0x3000, 0x3100]), 1);
    let tail = address + length as u32 - 4;
    assert_eq!(
        (rig.ee.words(0x3000), rig.ee.word(0x3100)),
        ([12, 4, address, tail], length as u32)
    );
    assert_eq!(
        (rig.ee.bytes(0x3010, 12), rig.ee.bytes(0x3050, 4)),
        (&wanted[..12], &wanted[length - 4..])
    );
    assert!(rig.ee.bytes(address + 12, length - 16) == &wanted[12..length - 4]);
    assert_eq!(
        (rig.ee.bytes(0x1_0000, 16), rig.ee.bytes(tail, 16)),
        (&[0xee; 16][..], &[0xee; 16][..])
    );
}

#[test]
fn a_chain_reads_to_both_processors() {
    let mut rig = with_disc();
    let buffer = rig.buffer(SECTOR);
    let mut chain = vec![30, 2, 0x1_0000, 200, 1, buffer | 1, !0, !0, !0];
    chain.resize(197, 0);
    assert_eq!(n_command(&mut rig, 15, &chain), 1);
    assert!(rig.ee.bytes(0x1_0000, 2 * SECTOR) == sectors(30, 2));
    assert!(rig.iop.copy_from_ram(buffer, SECTOR) == sectors(200, 1));
}

#[test]
fn the_ee_s_stream_starts_reads_seeks_and_stops() {
    let mut rig = with_disc();
    let mut stream = |words: [u32; 4], milliseconds| {
        let result = n_command(&mut rig, 9, &words);
        rig.run(milliseconds * MILLISECOND);
        result
    };
    assert_eq!([stream([80, 5, 0, 5], 0), stream([50, 0, 0, 1], 0)], [1, 1]);
    // A read gives what the ring holds: nothing at first, and never more than its size.
    assert_eq!([stream([0, 100, 0x1_0000, 2], 500), stream([0, 100, 0x1_0000, 2], 0)], [0, 80]);
    assert_eq!([stream([25, 0, 0, 4], 500), stream([0, 1, 0x8000, 2], 0)], [1, 1]);
    assert_eq!([stream([0, 0, 0, 3], 0), stream([0, 1, 0, 2], 0)], [1, 0x111 << 16]);
    assert!(rig.ee.bytes(0x1_0000, 80 * SECTOR) == sectors(50, 80));
    assert!(rig.ee.bytes(0x8000, SECTOR) == sectors(25, 1));
}

#[test]
fn quick_calls_are_answered_during_a_read() {
    let mut rig = with_disc();
    let [slow, quick] = [N_COMMAND, S_COMMAND].map(|server| rig.bind(server));
    rig.send_call(slow, 1, &bytes_of(&[100, 200, 0x1_0000, 0, 0x3000, 0]), true);
    rig.run(MILLISECOND);
    rig.send_call(quick, 12, &[0; 4], true);
    rig.receive(RPC_END);
    assert_eq!(rig.ee.word(REPLY), 6);
    rig.receive(RPC_END);
    assert!(rig.ee.bytes(0x1_0000, 200 * SECTOR) == sectors(100, 200));
}

#[test]
fn start_up_calls_and_the_clock() {
    let mut rig = with_disc();
    assert_eq!(rig.rpc(0x8000_0592, 0, &[0; 4]), [1, 0x21a, 0x21a, 0]);
    assert_eq!(rig.rpc(0x8000_059a, 0, &[0; 4])[0], 2);
    assert_eq!([34, 3].map(|function| rig.rpc(S_COMMAND, function, &[2, 0, 0, 0])[0]), [1, 0x12]);
    let time = [0, 0x05, 0x04, 0x03, 0, 0x29, 0x02, 0x08];
    rig.rpc(S_COMMAND, 2, &time);
    rig.rpc(S_COMMAND, 1, &[0; 4]);
    assert_eq!(rig.ee.bytes(REPLY + 4, 8), time);
    let position = rig.buffer(4);
    assert_eq!(
        rig.calls([("sceCdIntToPos", &[4515, position]), ("sceCdPosToInt", &[position])])[1],
        4515
    );
    assert_eq!(rig.word(position), 0x15_0201);
}

#[test]
fn head_commands_tell_the_callback_what_they_were() {
    let mut rig = with_disc();
    let callback = rig.function(&[], 0);
    rig.call("sceCdCallback", &[callback.address]);
    let commands =
        [("sceCdSeek", 4, 10), ("sceCdStop", 6, 0), ("sceCdStandby", 5, 10), ("sceCdPause", 7, 10)];
    for (name, reason, status) in commands {
        let results = rig.calls([(name, &[200]), ("sceCdSync", &[0]), ("sceCdStatus", &[])]);
        assert_eq!((results, rig.arguments(callback)[0]), ([1, 0, status], reason));
    }
}

#[test]
fn an_open_tray_hides_the_disc_and_is_reported_once() {
    let mut rig = with_disc();
    let moved = rig.data(&[9]);
    for expected in [1, 0] {
        rig.call("sceCdTrayReq", &[2, moved]);
        assert_eq!(rig.word(moved), expected, "the first check finds a new disc");
    }
    let kind = ("sceCdGetDiskType", &[][..]);
    let results = rig.calls([("sceCdTrayReq", &[0, 0]), kind, ("sceCdTrayReq", &[1, 0]), kind]);
    assert_eq!(results, [1, 0, 1, 0x12]);
    for expected in [1, 0] {
        rig.call("sceCdTrayReq", &[2, moved]);
        assert_eq!(rig.word(moved), expected);
    }
}

#[test]
fn folders_are_listed_and_sectors_can_be_opened_by_number() {
    let mut rig = with_disc();
    let (root, entry) = (rig.text("cdrom0:\\"), rig.buffer(400));
    let folder = rig.call("dopen", &[root]) as u32;
    for name in [".", "..", "DATA.BIN;1"] {
        assert_eq!(rig.call("dread", &[folder, entry]), name.len() as i32);
        assert_eq!(rig.string(entry + 40), name);
    }
    assert_eq!(rig.call("dread", &[folder, entry]), 0);
    assert_eq!((rig.word(entry + 8), rig.string(entry + 40)), (SIZE, "DATA.BIN;1".into()));
    let file = open(&mut rig, "cdrom0:sce_cdvd_lsn16_size6", 1);
    assert_eq!(rig.call("read", &[file, entry, 100]), 6);
    assert_eq!(rig.iop.copy_from_ram(entry, 6), b"\x01CD001");
}
