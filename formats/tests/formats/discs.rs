use std::fs;
use std::path::Path;

use twinstep_formats::{BootConfig, Checked, Disc, ImageFormat, Kind, VideoMode, identify};

use crate::build::*;
use crate::{installed, refused, run};

pub fn contents(disc: &Disc) -> twinstep_formats::Result<Vec<u8>> {
    let mut bytes = vec![0; disc.sectors() as usize * 2048];
    disc.read_bytes(0, 0, &mut bytes).map(|()| bytes)
}

#[track_caller]
fn same_as(iso: &[u8], path: &Path, format: ImageFormat) {
    let disc = Disc::open(path).unwrap();
    assert_eq!((disc.format(), identify(path).unwrap()), (format, Kind::Disc));
    assert!(contents(&disc).unwrap() == iso);
}

#[test]
fn files_are_found_however_a_program_spells_them() {
    let disc = Disc::from_bytes("game", game()).unwrap();
    for path in
        ["cdrom0:\\DATA\\BIG.;1", "data/big", "cdrom:DATA\\BIG;2", "\\\\DATA\\..\\DATA\\.\\BIG"]
    {
        assert_eq!(disc.read_file(path).unwrap(), noise(41_000), "{path}");
    }
    let paths: Vec<_> = disc.files().unwrap().into_iter().map(|file| file.0).collect();
    assert_eq!(paths, ["DATA/BIG", "SLUS_999.01", "SYSTEM.CNF"]);
    assert_eq!(disc.list("DATA").unwrap()[0].date.year, 2002);
    assert_eq!((disc.is_dvd(), disc.layer_break()), (false, None));
    refused(disc.read_file("SYSTEM.CNF/X"), "game: there is no SYSTEM.CNF/X");
    refused(disc.read_sector(45, &mut [0; 2048]), "past the image's end");
}

#[test]
fn every_container_gives_the_same_sectors_whatever_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let (iso, path) = (game(), folder.path().join("game.txt"));
    let check = |bytes: Vec<u8>, format| {
        fs::write(&path, bytes).unwrap();
        same_as(&iso, &path, format);
    };
    check(iso.clone(), ImageFormat::Iso);
    for (stride, offset) in [(2352, 16), (2352, 24), (2336, 8), (2448, 16), (2448, 24)] {
        check(raw(&iso, stride, offset), ImageFormat::Bin(stride as u32));
    }
    check([vec![0; 150 * 2352], raw(&iso, 2352, 24)].concat(), ImageFormat::Bin(2352));
    for (version, format) in [(0, ImageFormat::Zso), (1, ImageFormat::Cso), (2, ImageFormat::Cso)] {
        for (block_bytes, align) in
            [(2048, 0), (2048, 4), (512, 1), (3000, 0), (16384, 6), (1 << 20, 2)]
        {
            check(cso(&iso, version, block_bytes, align), format);
        }
    }
}

fn verify(image: Vec<u8>) -> twinstep_formats::Result<Checked> {
    Disc::from_bytes("a", image)?.verify(|_, _| true)
}

#[test]
fn a_check_reads_blocks_that_opening_does_not() {
    let image = [game(), vec![0; 8 * 2048]].concat();
    for version in 0..3 {
        let mut packed = cso(&image, version, 2048, 0);
        assert_eq!(verify(packed.clone()).unwrap(), Checked::Unpacks);
        let end = packed.len();
        packed[end - 40..].fill(0xff);
        let disc = Disc::from_bytes("a", packed).unwrap();
        refused(disc.verify(|_, _| true), "is damaged");
        assert_eq!(disc.verify(|_, _| false).unwrap(), Checked::Partly);
    }
}

#[test]
fn chd_of_a_cd_and_of_a_dvd() {
    if !installed("chdman") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (iso, at) = (game(), |name: &str| folder.path().join(name));
    for (mode, stride, offset, pregap) in [
        ("2/2352", 2352, 24, 0),
        ("1/2352", 2352, 16, 2),
        ("1/2048", 2048, 0, 0),
        ("2/2336", 2336, 8, 0),
    ] {
        fs::write(at("a.bin"), [vec![0; pregap * stride], raw(&iso, stride, offset)].concat())
            .unwrap();
        let gap = if pregap > 0 { "INDEX 00 00:00:00\n" } else { "" };
        let sheet =
            format!("FILE \"a.bin\" BINARY\nTRACK 01 MODE{mode}\n{gap}INDEX 01 00:00:0{pregap}\n");
        fs::write(at("a.cue"), sheet).unwrap();
        // chdman 0.251 spoils the map of an image that has only a few hunks.
        run(folder.path(), "chdman createcd -f -np 1 -hs 4896 -i a.cue -o a.chd");
        same_as(&iso, &at("a.chd"), ImageFormat::Chd);
        assert_eq!(verify(fs::read(at("a.chd")).unwrap()).unwrap(), Checked::Checksum);
    }
    let mut spoilt = fs::read(at("a.chd")).unwrap();
    let subtype = spoilt.windows(7).position(|word| word == b"SUBTYPE").unwrap();
    spoilt[subtype + 8] ^= 1;
    refused(verify(spoilt), "track list or header is damaged");
    // What createdvd does, in words that older versions of chdman know too.
    fs::write(at("a.iso"), &iso).unwrap();
    for (codec, hunk) in [("lzma,zlib,huff,flac", 6144), ("huff", 2048), ("none", 2048)] {
        run(
            folder.path(),
            &format!(
                "chdman createraw -f -np 1 -us 2048 -hs {hunk} -c {codec} -i a.iso -o {hunk}.chd"
            ),
        );
        same_as(&iso, &at(&format!("{hunk}.chd")), ImageFormat::Chd);
    }

    let whole = fs::read(at("6144.chd")).unwrap();
    refused(Disc::from_bytes("a", whole[..whole.len() - 9].into()), "cut short");
    // Whichever byte is changed, a check finds it, or else it is not one that the data depends on.
    for at in (0..whole.len()).step_by(whole.len() / 97).chain(0..124) {
        let mut spoilt = whole.clone();
        spoilt[at] ^= 4;
        if let Some(disc) =
            Disc::from_bytes("a", spoilt).ok().filter(|it| it.verify(|_, _| true).is_ok())
        {
            assert!(at < 124 && contents(&disc).unwrap() == iso, "{at}");
        }
    }
    assert_eq!(verify(fs::read(at("2048.chd")).unwrap()).unwrap(), Checked::Readable);
    let mut spoilt = whole.clone();
    spoilt[whole.len() / 2] ^= 1;
    refused(Disc::from_bytes("a", spoilt).and_then(|disc| contents(&disc)), "hunk");
    let disc = Disc::open(at("6144.chd")).unwrap();
    fs::write(at("6144.chd"), []).unwrap();
    refused(contents(&disc), "shrunk");
}

#[test]
fn cue_sheets_as_people_have_them() {
    let folder = tempfile::tempdir().unwrap();
    let (iso, sheet) = (game(), folder.path().join("My Game.cue"));
    let tracks = [vec![0; 3 * 2352], raw(&iso, 2352, 24), vec![7; 5 * 2352]].concat();
    fs::write(folder.path().join("My Game.bin"), tracks).unwrap();
    let write = |file: &str, time: &str| {
        let text = format!(
            "\u{feff}REM made by hand\r\nfile {file} BINARY\r\n\tTRACK 01 MODE2/2352\r\n INDEX 00 00:00:00\r\n \
             Index 01 {time}\r\nTRACK 02 AUDIO\r\nINDEX 00 00:00:48\r\nINDEX 01 00:00:50"
        );
        fs::write(&sheet, text).unwrap();
    };
    for file in ["\"My Game.bin\"", "My Game.bin", "\"C:\\rips\\MY GAME.BIN\"", "\"old name.bin\""]
    {
        write(file, "00:00:03");
        same_as(&iso, &sheet, ImageFormat::Bin(2352));
    }
    write("x", "3 seconds");
    refused(Disc::open(&sheet), "My Game.cue:5: `01 3 seconds` is not an index");
    write("gone.bin", "00:00:03");
    fs::remove_file(folder.path().join("My Game.bin")).unwrap();
    refused(Disc::open(&sheet), "My Game.cue:2: there is no `gone.bin`");
}

#[test]
fn a_second_layer_has_files_of_its_own() {
    let (first, second) = (game(), iso(&[("MORE.BIN;1", b"layer one")]));
    let disc = Disc::from_bytes("game", [&first, &second[16 * 2048..]].concat()).unwrap();
    assert_eq!((disc.is_dvd(), disc.layer_break()), (true, Some(45 - 16)));
    assert_eq!(disc.find("MORE.BIN"), None);
    assert_eq!(
        disc.read_entry(&disc.lookup(1, "MORE.BIN").unwrap().unwrap()).unwrap(),
        b"layer one"
    );
}

#[test]
fn udf_marks_a_dvd() {
    let mut iso = game();
    put(&mut iso, 18 * 2048, b"\0BEA01");
    put(&mut iso, 19 * 2048, b"\0NSR02");
    assert!(Disc::from_bytes("game", iso).unwrap().is_dvd());
}

#[test]
fn an_image_may_lack_its_padding_but_not_its_files() {
    let mut iso = game();
    refused(
        Disc::from_bytes("a", iso[..40 * 2048].into()),
        "cut short: it has 40 of its 45 sectors",
    );
    let packed = cso(&iso, 1, 2048, 0);
    refused(Disc::from_bytes("a", packed[..packed.len() - 1].into()), "cut short");
    put(&mut iso, 16 * 2048 + 80, &words(&[1000]));
    assert_eq!(Disc::from_bytes("a", iso).unwrap().sectors(), 45);
}

#[test]
fn an_image_that_shrinks_while_open_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for image in [game(), cso(&game(), 0, 2048, 0)] {
        fs::write(&file, image).unwrap();
        let disc = Disc::open(&file).unwrap();
        file.as_file().set_len(4096).unwrap();
        refused(contents(&disc), "has shrunk");
    }
}

#[test]
fn wrong_files_get_one_clear_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("game.iso");
    let mut x86 = program();
    x86[18] = 3;
    let huge = [&b"CISO"[..], &words(&[24, 0, 1 << 20, 2048, 1])].concat();
    for (bytes, cause) in [
        (vec![], "the file is empty"),
        (b"PK\x03\x04....".into(), "not a PS2 disc image or program: it is a zip archive"),
        (noise(100_000), "not a PS2 disc image or program"),
        (x86, "not a PS2 program: it is an ELF for x86"),
        (b"\x7fELF\x01".into(), "the file is cut short"),
        (b"MComprHD".into(), "the file is cut short"),
        (huge, "the number of sectors is 2199023255552, over the limit"),
        (
            iso(&[("SYSTEM.CNF;1", b"BOOT = cdrom:\\SLUS_000.01;1\n")]),
            "not a PS2 disc: it is a PlayStation 1",
        ),
        (iso(&[("PSX.EXE;1", b"x")]), "not a PS2 disc: it is a PlayStation 1"),
        (iso(&[]), "not a PS2 disc: it has no SYSTEM.CNF"),
    ] {
        fs::write(&path, bytes).unwrap();
        refused(identify(&path), &format!("game.iso: {cause}"));
    }
    refused(identify(folder.path()), "a folder");
    refused(identify(folder.path().join("absent")), "absent: ");
}

#[test]
fn absurd_directories_are_refused_and_loops_end() {
    let mut image = iso(&[]);
    put(&mut image, 21 * 2048 + 68, &record("BACK", 20, 2048, true));
    assert!(Disc::from_bytes("a", image.clone()).unwrap().files().unwrap().is_empty());
    put(&mut image, 21 * 2048 + 68, &record("VAST", 19, 1 << 31, true));
    refused(Disc::from_bytes("a", image).unwrap().files(), "over the limit");
}

#[test]
fn system_cnf_as_discs_have_it() {
    for (text, path) in [
        (CNF, "cdrom0:\\SLUS_999.01;1"),
        (b"VMODE=NTSC\rVER=1.00\rBOOT2=cdrom0:\\SLUS_999.01;2\0\0\0\0", "cdrom0:\\SLUS_999.01;2"),
        (
            b"\n  boot2\t=\tcdrom0:slus_999.01  \nver = 1.00\nHDDUNITPOWER = NIC\nvmode = ntsc\x1a",
            "cdrom0:slus_999.01",
        ),
        (
            b"VER = 1.00\r\r\nVMODE = NTSC\r\r\nBOOT2 = cdrom0:\\A\\SLUS_999.01;1\xff\xff",
            "cdrom0:\\A\\SLUS_999.01;1",
        ),
    ] {
        let expected = BootConfig {
            boot_path: path.into(),
            serial: Some("SLUS-99901".into()),
            version: Some("1.00".into()),
            video: Some(VideoMode::Ntsc),
        };
        assert_eq!(BootConfig::parse("a", text).unwrap(), expected);
    }
    assert_eq!(BootConfig::parse("a", b"BOOT2 = cdrom0:\\MAIN.ELF;1").unwrap().serial, None);
    refused(BootConfig::parse("a", b"BOOT2 =\nVER = 1.00"), "no BOOT2");
}

#[test]
fn an_image_made_by_xorriso() {
    if !installed("xorriso") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let deep = folder.path().join("root/A/B");
    fs::create_dir_all(&deep).unwrap();
    // Enough for a directory of several sectors.
    for n in 0..200 {
        fs::write(deep.join(format!("F{n}.BIN")), noise(n * 20)).unwrap();
    }
    run(folder.path(), "xorriso -as mkisofs -quiet -V SAMPLE -J -o a.iso root");
    let disc = Disc::open(folder.path().join("a.iso")).unwrap();
    assert_eq!((disc.volume_id(), disc.files().unwrap().len()), ("SAMPLE", 200));
    for n in 0..200 {
        assert_eq!(disc.read_file(&format!("a/b/f{n}.bin")).unwrap(), noise(n * 20));
    }
}
