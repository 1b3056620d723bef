//! The file around a GS dump, against bytes that are laid out here by PCSX2's `GSDump.h`.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use proptest::prelude::*;
use twinstep_formats::gs_dump::{Compression, DumpPath, DumpWriter, GsDump, Packet, Preview};

const STATE_BYTES: u32 = (4 << 20) + 509;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn state() -> Vec<u8> {
    let mut state = vec![0x5a; STATE_BYTES as usize];
    state[..4].copy_from_slice(&words(&[9]));
    state
}

/// Up to the first packet. The header has a serial number and a preview of 2x1 pixels.
fn start() -> Vec<u8> {
    let header = words(&[!0, 36 + 10 + 8, 9, STATE_BYTES, 36, 10, 0xc0de, 2, 1, 46, 8]);
    [&header[..], b"SLUS-12345", b"rgbaRGBA", &state(), &[1; 8192]].concat()
}

/// A transfer of two quadwords, a read of seven, the registers, and a vertical blank.
fn frame() -> Vec<u8> {
    let data = words(&[1, 0, 0, 0, 2, 0, 0, 0]);
    [&[0, 3][..], &words(&[32]), &data, &[2], &words(&[7]), &[3], &[2; 8192], &[1, 0]].concat()
}

fn written(compression: Compression) -> Vec<u8> {
    let preview = Preview { width: 2, height: 1, rgba: b"rgbaRGBA" };
    let (out, game) = ((Vec::new(), compression), ("SLUS-12345", 0xc0de));
    let mut writer = DumpWriter::new(out, game, preview, &state(), &[1; 8192]).unwrap();
    for _ in 0..2 {
        writer.transfer(&[1, 2]);
        writer.read_fifo(7);
        assert!(writer.vsync(&[2; 8192], true).unwrap());
    }
    writer.finish().unwrap()
}

fn read(bytes: &[u8]) -> twinstep_formats::Result<GsDump> {
    GsDump::read("a.gs", bytes)
}

#[track_caller]
fn assert_is_sample(dump: &GsDump) {
    assert_eq!((dump.crc, dump.frames(), dump.registers[8191]), (0xc0de, 2, 1));
    assert!(dump.state == state());
    assert!(matches!(dump.frame(1), [
        Packet::Transfer { path: DumpPath::Merged, data },
        Packet::ReadFifo(7),
        Packet::Registers(page),
        Packet::Vsync { odd_field: true },
    ] if **data == [1, 2] && page[0] == 2));
}

fn through(tool: &str, flags: &str, bytes: &[u8]) -> Vec<u8> {
    let mut command = Command::new(tool);
    command.arg(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || input.write_all(bytes).unwrap());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());
        output.stdout
    })
}

#[test]
fn what_is_written_has_pcsx2s_layout_and_is_read_back() {
    let expected = [start(), frame(), frame()].concat();
    assert!(written(Compression::None) == expected);
    let dump = read(&expected).unwrap();
    assert_is_sample(&dump);
    assert_eq!((&*dump.serial, dump.warning), ("SLUS-12345", None));
}

#[test]
fn the_real_xz_and_zstd_read_ours_and_we_read_theirs() {
    if !twinstep_testing::has_tools(&["xz", "zstd"]) {
        return;
    }
    let plain = written(Compression::None);
    let fingerprint = read(&plain).unwrap().fingerprint;
    for (tool, name) in [("xz", "a.gs.XZ"), ("zstd", "a.gs.zst")] {
        assert!(through(tool, "-d", &written(Compression::for_name(name.as_ref()))) == plain);
        // Two streams, as parallel compressors make.
        let (first, second) = plain.split_at(1000);
        let packed = [through(tool, "-6", first), through(tool, "-6", second)].concat();
        let dump = read(&packed).unwrap();
        assert_is_sample(&dump);
        assert_eq!((dump.fingerprint, dump.warning), (fingerprint, None));

        let cut = read(&packed[..packed.len() - 3]).map(|dump| dump.warning.unwrap());
        assert!(cut.unwrap_or_else(|error| error.to_string()).starts_with("a.gs: the GS dump"));
    }
}

#[test]
fn dumps_with_no_header_or_no_preview_are_read() {
    let rest = [state(), vec![1; 8192], frame(), frame()].concat();
    for header in [words(&[0xc0de, STATE_BYTES]), words(&[!0, 20, 9, STATE_BYTES, 0, 0, 0xc0de])] {
        assert_is_sample(&read(&[&header[..], &rest].concat()).unwrap());
    }
}

#[test]
fn a_dump_that_is_cut_short_keeps_its_whole_frames_and_says_so() {
    let dump = read(&[start(), frame(), frame(), frame()[..20].into()].concat()).unwrap();
    assert_is_sample(&dump);
    assert_eq!(dump.warning.unwrap(), "a.gs: the GS dump is cut short after 2 whole frames");
}

#[test]
fn damage_is_named() {
    let after = |packet: &[&[u8]]| [start(), packet.concat()].concat();
    for (bytes, cause) in [
        (start()[..5000].into(), "ends before its first frame"),
        (after(&[&frame()[..20]]), "ends before its first frame"),
        (after(&[&[4]]), "no packet is of kind 4"),
        (after(&[&[0, 4], &words(&[16])]), "no path 4"),
        (after(&[&[0, 3], &words(&[17])]), "a transfer has 17 bytes"),
        (after(&[&[0, 3], &words(&[0xffff_fff0])]), "over the limit"),
        (words(&[!0, 20, 9, STATE_BYTES, 19, 2, 0]), "serial number"),
        (words(&[!0, 20, 9, !0, 0, 0, 0]), "claims a state"),
        (vec![0; 64], "not a GS dump"),
    ] {
        let error = read(&bytes).err().unwrap().to_string();
        assert!(error.starts_with("a.gs: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_file_that_unpacks_without_end_is_refused() {
    for (byte, cause) in [(0, "a transfer has 0 bytes"), (1, "count of frames")] {
        let error = GsDump::read("a.gs", start().as_slice().chain(std::io::repeat(byte))).err();
        assert!(error.unwrap().to_string().contains(cause));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn any_packets_give_frames_or_an_error(noise in prop::collection::vec(0..5u8, 0..40)) {
        crate::exercise::gs_dump(&[frame(), noise].concat());
    }
}
