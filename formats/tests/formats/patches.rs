use twinstep_formats::Pnach;
use twinstep_formats::pnach::{Deinterlacing, Moment, PatchSet};

use crate::build::{put, words};
use crate::exercise::Memory;
use crate::refused;

pub const SAMPLE: &str = "gametitle=Sample (SLUS-99901)\npatch=2,IOP,10,byte,7\n\n\
    [Widescreen 16:9] // a group\ngsaspectratio=16:9\nauthor=Twinstep\n\
    patch=1,EE,00000020,word,3C013F40 // 3c013f80\nPatch = 0, ee, 0x24, BeShort, 1234\n\
    [Other]\npatch=1,EE,E0020000,extended,00000030\npatch=1,EE,60000040,extended,1\n\
    patch=1,EE,00020001,extended,4\npatch=0,EE,28,bytes,0102ff\npatch=0,EE,30,double,1122334455667788\n";

fn set(files: &[(&str, &str)], chosen: &[&str]) -> PatchSet {
    let files = files.iter().map(|(name, text)| Pnach::parse(name, text.as_bytes()).unwrap());
    let chosen: Vec<_> = chosen.iter().map(ToString::to_string).collect();
    PatchSet::new(files.collect(), &chosen).unwrap()
}

/// The first bytes of memory after one moment.
fn bytes_after(set: &PatchSet, crc: u32, moment: Moment) -> [u8; 3] {
    let mut memory = Memory::new(64);
    set.for_program(Some(crc)).apply(moment, &mut memory);
    memory.ram[0][..3].try_into().unwrap()
}

/// Runs one frame of codes on memory that begins with `before`, and checks how it begins after.
#[track_caller]
fn check(codes: &str, before: &[u32], after: &[u32]) {
    let lines = codes
        .split(';')
        .map(|code| format!("patch=1,EE,{}", code.trim().replace(' ', ",extended,")));
    let pnach = set(&[("a", &lines.collect::<Vec<_>>().join("\n"))], &[]);
    let mut memory = Memory::new(64);
    put(&mut memory.ram[0], 0, &words(before));
    assert_eq!(pnach.for_program(None).apply(Moment::VerticalBlank, &mut memory), []);
    assert_eq!(memory.ram[0][..after.len() * 4], words(after), "{codes}");
}

#[test]
fn groups_moments_and_plain_writes() {
    let pnach = Pnach::parse("a", SAMPLE.as_bytes()).unwrap();
    assert_eq!((pnach.title.as_deref(), pnach.groups.len()), (Some("Sample (SLUS-99901)"), 3));
    assert_eq!(pnach.groups[1].author.as_deref(), Some("Twinstep"));

    let mut memory = Memory::new(64);
    let all = set(&[("a", SAMPLE)], &["widescreen 16:9", "Other"]);
    all.for_program(None).apply(Moment::Start, &mut memory);
    let wide = set(&[("a", SAMPLE)], &["widescreen 16:9"]);
    let wide = wide.for_program(None);
    assert_eq!(memory.ram[1][0x10], 7);
    assert_eq!(
        memory.ram[0][0x20..0x38],
        words(&[0, 0x3412, 0xff_0201, 0, 0x5566_7788, 0x1122_3344])
    );
    memory.writes = 0;
    for _ in 0..3 {
        wide.apply(Moment::VerticalBlank, &mut memory);
    }
    assert_eq!((&memory.ram[0][0x20..0x24], memory.writes), (&words(&[0x3c01_3f40])[..], 1));
    assert_eq!(wide.apply(Moment::VerticalBlank, &mut Memory::new(17)), [("a", 7)]);
}

#[test]
fn named_groups_are_off_until_chosen_and_the_first_of_a_name_stands() {
    let mine = "[Wide]\ngsaspectratio=21:9\npatch=1,EE,0,byte,1\n[Empty]\ngsinterlacemode=4";
    let stock = "patch=1,EE,1,byte,5\n[Wide]\npatch=1,EE,0,byte,2\npatch=1,EE,2,byte,2\n\
        [Empty]\npatch=1,EE,2,byte,3\n[wide]\npatch=1,EE,0,byte,4";
    let after =
        |chosen| bytes_after(&set(&[("a", mine), ("b", stock)], chosen), 0, Moment::VerticalBlank);
    assert_eq!(after(&[]), [0, 5, 0]);
    assert_eq!(after(&["Wide"]), [1, 5, 0]);
    assert_eq!(after(&["WIDE", "Empty"]), [1, 5, 3]);
    assert_eq!(after(&["wide"]), [4, 5, 0]);
    let file = Pnach::parse("a", mine.as_bytes()).unwrap();
    let error = PatchSet::new(vec![file], &["Tall".into()]).unwrap_err();
    assert_eq!(error, "the patches have no group `Tall`; they have Wide, Empty");
}

#[test]
fn the_last_group_in_use_sets_the_aspect_ratio_and_the_deinterlacing() {
    let text = "[A]\ngsaspectratio=16:9\ngsinterlacemode=1\npatch=1,EE,0,byte,1\n\
        [B]\ngsaspectratio=48:9\npatch=1,EE,0,byte,1\n[C]\ngsaspectratio=Stretch\ngsinterlacemode=5\n\
        patch=1,EE,0,byte,1\n[No patch]\ngsaspectratio=4:3";
    let display = |chosen| {
        let set = set(&[("a", text)], chosen);
        (set.for_program(None).aspect_ratio(), set.for_program(None).deinterlacing())
    };
    assert_eq!(display(&["No patch"]), (None, None));
    assert_eq!(display(&["B", "A"]), (Some(48.0 / 9.0), Some(Deinterlacing::Off)));
    assert_eq!(display(&["A", "C"]), (Some(16.0 / 9.0), Some(Deinterlacing::Bob)));
}

#[test]
fn a_file_named_for_a_crc_is_for_that_program_alone() {
    let files = [
        ("mods/SLUS-99901_0000ABCD wide.pnach", "[Wide]\npatch=0,EE,0,byte,1"),
        ("deadbeef.pnach", "[Wide]\npatch=0,EE,1,byte,2"),
        ("0000ABCD/face.pnach", "patch=0,EE,2,byte,3"),
    ];
    let set = set(&files, &["Wide"]);
    let after = [0xabcd, 0xdead_beef, 1].map(|crc| bytes_after(&set, crc, Moment::Start));
    assert_eq!(after, [[1, 0, 3], [0, 2, 3], [0, 0, 3]]);
}

#[test]
fn each_place_has_a_pass_of_its_own() {
    let text = "patch=3,EE,0,byte,3\npatch=2,EE,0,byte,2\npatch=2,EE,1,byte,2\n\
        patch=1,EE,E0010001,extended,10\npatch=2,EE,2,extended,7\n\
        [Later]\npatch=0,EE,1,byte,9\npatch=1,EE,1,byte,9";
    let set = set(&[("a", text)], &["Later"]);
    assert_eq!(bytes_after(&set, 0, Moment::Start), [3, 2, 7]);
    assert_eq!(bytes_after(&set, 0, Moment::VerticalBlank), [2, 2, 7]);
}

#[test]
fn extended_writes_and_arithmetic() {
    check(
        "00000001 1234; 10000006 abcd5678; 20000008 cafef00d",
        &[],
        &[0x3400, 0x5678_0000, 0xcafe_f00d],
    );
    check(
        "30000002 0; 30100001 4; 30200100 8; 30300002 c",
        &[0xff, 0, 0xff00, 1],
        &[1, 0xff, 0, 0xffff],
    );
    check("30400000 0; 10000 0; 30500000 4; 2 0", &[1, 1], &[0x1_0001, !0]);
    check(
        "70000000 f0; 70000004 300ff0; 70000008 50ffff",
        &[0xf, !0, 1],
        &[0xff, 0xffff_0ff0, 0xfffe],
    );
}

#[test]
fn extended_fills_copies_and_pointers() {
    check("40000004 30002; 10 5", &[], &[0, 0x10, 0, 0x15, 0, 0x1a, 0, 0]);
    check("50000000 5; 8 0", &[0x0403_0201, 0x0605], &[0x0403_0201, 0x0605, 0x0403_0201, 5]);
    check("60000000 abcd; 10001 2", &[4], &[4, 0xabcd_0000]);
    check("60000000 7; 20003 0; 4 8", &[4, 8, 0, 12], &[4, 8, 0, 12, 0, 7]);
    check("60000000 7; 20001 4", &[0], &[0, 0]);
}

#[test]
fn conditions_count_lines() {
    for (test, holds) in
        [false, true, true, false, true, false, false, true].into_iter().enumerate()
    {
        let written = u32::from(holds);
        check(&format!("e0020004 {test}0000000; 4 1; 8 1; c 1"), &[3], &[3, written, written, 1]);
        check(&format!("d0000000 {test}10004; 4 1; 8 1"), &[0xff03], &[0xff03, written, 1]);
    }
    check("d0000000 03000001; 40000004 10001; 9 0; 8 1; c 1", &[0], &[0, 0, 0, 1]);
    check("e0000001 0; 4 1; 8 1", &[0], &[0, 0, 1]);
    // PCSX2 does not know the cheat devices' C code.
    check("c0000000 10000; 4 1; 8 1", &[0], &[0, 1, 1]);
}

#[test]
fn a_faulty_line_is_named_and_left_out() {
    let parse = |line: &str| Pnach::parse("a.pnach", format!("gametitle=x\n{line}\n").as_bytes());
    for (line, cause) in [
        (
            "patch=1,EE,100000,word,0 wide",
            "`0 wide` is not a hexadecimal number; a comment begins with //",
        ),
        ("patch=1,EE,100000,word", "a patch has five fields"),
        ("patch=1,VU,100000,word,0", "`VU` is not EE or IOP"),
        ("patch=1,IOP,0,extended,0", "the IOP takes byte, short, word and bytes"),
        ("patch=1,EE,1100000000,word,0", "`1100000000` has more than 32 bits"),
        ("pacth=1,EE,0,word,0", "`pacth=1,EE,0,word,0` does not begin with `patch=`"),
        ("gsinterlacemode=10", "`10` is not an interlace mode"),
        ("dpatch=0,1,1,0,0", "a dpatch is"),
    ] {
        refused(parse(line), &format!("a.pnach:2: {cause}"));
        let rest = parse(&format!("{line}\npatch=1,EE,0,word,0")).unwrap();
        assert!(rest.warnings[0].starts_with(&format!("a.pnach:2: left out: {cause}")));
        assert_eq!(rest.groups[0].patches.len(), 1);
    }
    for line in [
        "thanks for reading",
        "patch=1,EE,0,byte,100",
        "patch=1,EE,90000000,extended,0",
        "patch=1,EE,40000000,extended,10001",
    ] {
        assert!(parse(line).unwrap().warnings[0].starts_with("a.pnach:2: "));
    }
    refused(Pnach::parse("a", b"Dear reader,\nhello"), "not a patch file");
    refused(Pnach::parse("a", b"PK\x03\x04"), "a zip archive");
}
