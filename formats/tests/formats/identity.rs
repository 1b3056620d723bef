//! Telling two images apart by what has been read of them.

use twinstep_formats::Disc;

use crate::build::{cso, iso, noise};

#[test]
fn an_image_agrees_unless_its_sample_or_a_sector_that_was_read_differs() {
    let image = iso(&[("BIG", &noise(16 << 20))]);
    let open = |bytes: Vec<u8>| Disc::from_bytes("game", bytes).unwrap().logged();
    let edited = |lba: usize| {
        let mut bytes = image.clone();
        bytes[lba * 2048] ^= 1;
        open(bytes)
    };
    let disc = open(image.clone());
    for lba in [102, 100, 200, 101, 101, 199] {
        disc.read_sector(lba, &mut [0; 2048]).unwrap();
    }
    let seen = disc.identity();
    assert_eq!(seen.read, [(100, 103), (199, 201)].into());

    // The sample has sectors 0 to 63, and the next 64 from beyond 256.
    for (lba, agrees) in [(60, false), (101, false), (200, false), (103, true)] {
        assert_eq!(edited(lba).agrees_with(&seen), agrees, "sector {lba}");
    }
    let packed = open(cso(&image, 0, 16384, 0));
    assert!(packed.agrees_with(&seen));
    packed.continue_log(seen.clone());
    for disc in [&disc, &packed] {
        disc.read_sector(103, &mut [0; 2048]).unwrap();
    }
    assert_eq!(packed.identity(), disc.identity());

    let mut forged = seen;
    forged.read.insert(300, u32::MAX);
    assert!(!disc.agrees_with(&forged));
}
