//! Sound files, spoilt at random.

use std::any::type_name;
use std::hash::BuildHasher;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use rustc_hash::FxBuildHasher;
use twinstep_formats::Disc;

use crate::symbol_files::{GHIDRA_CSV, GHIDRA_XML, GNU_MAP, SPLAT, SYM, XMAP};
use crate::{build, debug_info, discs, exercise, installed, patches, run, stabs};

fn config() -> ProptestConfig {
    let cases = std::env::var("TWINSTEP_CASES").map_or(400, |cases| cases.parse().unwrap());
    ProptestConfig { cases, failure_persistence: None, ..ProptestConfig::default() }
}

/// With `TWINSTEP_SEEDS=FOLDER`, leaves the sound files there for the fuzzer of `exercise`.
fn sow<F>(seeds: &[&[u8]], _exercise: &F) {
    let Some(folder) = std::env::var_os("TWINSTEP_SEEDS") else { return };
    let folder = Path::new(&folder).join(type_name::<F>().rsplit("::").next().unwrap());
    std::fs::create_dir_all(&folder).unwrap();
    for seed in seeds {
        let hash = FxBuildHasher.hash_one(seed);
        std::fs::write(folder.join(format!("seed-{hash:016x}")), seed).unwrap();
    }
}

fn spoil(seeds: &[&[u8]], exercise: impl Fn(&[u8])) {
    sow(seeds, &exercise);
    // Structure lies where an image is not zero, and in headers.
    let places = |seed: &&[u8]| -> Vec<usize> {
        (0..seed.len()).filter(|&at| at < 128 || seed[at - 3..=at] != [0; 4]).collect()
    };
    let places: Vec<_> = seeds.iter().map(places).collect();
    let edges = select(vec![0, 1, 0x7fff_ffff, 0x8000_0000, u32::MAX, u32::MAX - 3]);
    let piece = prop_oneof![
        any::<u8>().prop_map(|byte| vec![byte]),
        edges.prop_map(|word| word.to_le_bytes().to_vec()),
        "[0-9A-FNPQTt_$,=;:\n\"/\\[\\] é]{1,3}".prop_map(String::into_bytes),
    ];
    let edits = prop::collection::vec((any::<Index>(), piece, prop::bool::weighted(0.15)), 1..5);
    let cases = (0..seeds.len(), edits, prop::option::weighted(0.15, any::<Index>()));
    let outcome = TestRunner::new(config()).run(&cases, |(seed, edits, cut)| {
        let mut bytes = seeds[seed].to_vec();
        for (at, piece, insert) in edits {
            let at = *at.get(&places[seed]);
            let end = if insert { at } else { bytes.len().min(at + piece.len()) };
            bytes.splice(at..end, piece);
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        exercise(&bytes);
        Ok(())
    });
    outcome.unwrap();
}

fn small_disc() -> Vec<u8> {
    build::iso(&[("SYSTEM.CNF;1", build::CNF), ("DATA/A;1", b"a")])
}

#[test]
fn disc_images() {
    let iso = small_disc();
    let [zso, cso, cso2] = [0, 1, 2].map(|version| build::cso(&iso, version, 4096, 2));
    spoil(&[&iso, &build::raw(&iso, 2352, 24), &zso, &cso, &cso2], exercise::disc);
}

#[test]
fn chd() {
    if installed("chdman") {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.iso"), small_disc()).unwrap();
        run(folder.path(), "chdman createcd -np 1 -hs 2448 -i a.iso -o cd.chd");
        run(folder.path(), "chdman createraw -np 1 -us 2048 -hs 2048 -i a.iso -o dvd.chd");
        let [cd, dvd] =
            ["cd.chd", "dvd.chd"].map(|name| std::fs::read(folder.path().join(name)).unwrap());
        spoil(&[&cd, &dvd], exercise::disc);
    }
}

#[test]
fn binary_files() {
    spoil(&[&build::program()], exercise::elf);
    spoil(&[&build::module()], exercise::irx);
    spoil(&[&build::overlay(1, "gcmn.prg")], exercise::overlay);
    spoil(&[&build::romdir()], exercise::romdir);
}

#[test]
fn debug_information() {
    spoil(&[&debug_info::dwarf1("MW"), &debug_info::dwarf1("GNU")], exercise::dwarf1);
    for elf in [2, 5].into_iter().map_while(debug_info::compiled) {
        spoil(&[elf.bytes()], exercise::elf);
    }
    if let Some(elf) = stabs::assembled() {
        spoil(&[elf.bytes()], exercise::elf);
    }
}

#[test]
fn text_files() {
    spoil(&[build::CNF], exercise::boot_config);
    spoil(
        &[b"FILE \"a.bin\" BINARY\nTRACK 01 MODE2/2352\nINDEX 01 00:00:00\n"],
        exercise::cue_sheet,
    );
    spoil(
        &[SYM, SPLAT, XMAP, GNU_MAP, GHIDRA_CSV, GHIDRA_XML].map(str::as_bytes),
        exercise::symbol_file,
    );
    spoil(&[patches::SAMPLE.as_bytes(), b"dpatch=0,1,1,4,AA,0,CC"], exercise::pnach);
}

#[test]
fn mangled_names() {
    let names = [
        "f__Q23std6a<i,2>CFPFi_vRA4_fM1aFPCvPv_v",
        "f__t1a2Zii4PFii_vT1N21",
        "_ZN1aIiE1fEPFviES2_",
    ];
    spoil(&names.map(str::as_bytes), exercise::mangled_name);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_extended_codes(codes in prop::collection::vec((0..16u32, 0..0x140u32, any::<u32>(), any::<u32>()), 1..8)) {
        let line = |&(kind, address, a, b): &(u32, u32, u32, u32)| {
            format!("patch=1,EE,{:x},extended,{:x}", kind << 28 | address, a & b)
        };
        exercise::pnach(codes.iter().map(line).collect::<Vec<_>>().join("\n").as_bytes());
    }

    #[test]
    fn any_block_size_and_alignment(version in 0..3u8, block_bytes in 700..60_000usize, align in 0..8u8) {
        let iso = small_disc();
        let disc = Disc::from_bytes("a", build::cso(&iso, version, block_bytes, align)).unwrap();
        prop_assert!(discs::contents(&disc).unwrap() == iso);
    }
}
