//! Card files.

use twinstep_cards::{Fault, Flash, SaveFormat, Spare, checksum, from_image, to_image};

use crate::{contents, save};

#[test]
fn cards_of_every_size_and_form_come_back_the_same() {
    for megabytes in Flash::MEGABYTES {
        let mut flash = Flash::formatted(megabytes);
        save("A").put_on(&mut flash, false).unwrap();
        for spare in [Spare::Kept, Spare::LeftOut] {
            let image = to_image(&flash, spare);
            let (read, form) = from_image(&image).unwrap();
            assert!(
                form == spare && read.megabytes() == megabytes && to_image(&read, form) == image
            );
            assert_eq!(contents(&read), [save("A").directory().clone()]);
        }
    }
}

/// Save states count on these bytes. The first figure is that of a card made by version 0.1.0.
#[test]
fn a_new_card_never_changes() {
    let crc = |megabytes| crc32fast::hash(&to_image(&Flash::formatted(megabytes), Spare::Kept));
    assert_eq!([8, 1, 128].map(crc), [4_252_774_112, 174_775_273, 2_131_715_112]);
}

#[test]
fn the_ecc_locates_a_flipped_bit() {
    assert_eq!(checksum(&[0; 128]), [0x77, 0x7f, 0x7f]);
    for at in 0..128 {
        let mut chunk = [0; 128];
        chunk[at as usize] = 1 << 5;
        let [columns, clear, set] = checksum(&chunk);
        assert_eq!([columns ^ 0x77, clear ^ 0x7f, set ^ 0x7f], [0x52, !at & 0x7f, at]);
    }
}

#[test]
fn other_files_are_refused() {
    let refusal = |bytes: &[u8]| from_image(bytes).unwrap_err();
    assert!(matches!(refusal(&[]), Fault::Size(0)));
    assert!(matches!(refusal(&b"MC".repeat(64 << 10)), Fault::FirstPlayStation));
    assert!(matches!(refusal(&vec![b'x'; 8 << 20]), Fault::Foreign));
    let mut disc = vec![0; 2 << 20];
    disc[0x8001..][..5].copy_from_slice(b"CD001");
    assert!(matches!(refusal(&disc), Fault::Foreign));
    let whole = to_image(&Flash::formatted(8), Spare::LeftOut);
    assert!(matches!(refusal(&whole[..4 << 20]), Fault::CutShort(8)));
    for format in [SaveFormat::Psu, SaveFormat::Max] {
        assert!(matches!(refusal(&save("A").to_bytes(format)), Fault::SaveAsCard));
    }
}
