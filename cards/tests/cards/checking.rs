//! Finding damage.

use proptest::prelude::*;
use twinstep_cards::{Damage, Fault, Flash, LeftOpen, Pages, Progress, Survey};

use crate::{card_with, save};

/// On a new card of 8 MB: the first page of the allocation table, and of the data.
const TABLE: u32 = 18;
const DATA: u32 = 82;

fn set_word(flash: &mut Flash, page: u32, index: usize, word: u32) {
    let mut bytes: [u8; 512] = flash.page(page).try_into().unwrap();
    bytes[4 * index..][..4].copy_from_slice(&word.to_le_bytes());
    flash.write_page(page, &bytes);
}

fn progress(before: &Flash, now: &Flash) -> Progress {
    twinstep_cards::progress(before, now, &LeftOpen::new()).0
}

fn damage(flash: &Flash) -> Vec<(String, Damage)> {
    let items = Survey::thorough(flash).unwrap().items;
    items.into_iter().filter_map(|item| Some((item.path, item.damage?))).collect()
}

#[test]
fn each_kind_of_damage_is_found_in_its_file() {
    let sound = card_with(&["A"]);
    let chain = Survey::of(&sound).unwrap().items[2].chain.clone();
    let links = [
        (0x7fff_ffff, Damage::BrokenChain),
        (0x8000_0000, Damage::SharedCluster),
        (!0, Damage::TooFewClusters),
    ];
    for (link, kind) in links {
        let mut flash = sound.clone();
        set_word(&mut flash, TABLE, chain[3] as usize, link);
        assert_eq!(damage(&flash), [("/A/z.dat".into(), kind)]);
        assert_eq!(
            (progress(&sound, &flash), progress(&flash, &flash)),
            (Progress::Torn, Progress::Whole)
        );
        assert!(matches!(save("B").put_on(&mut flash, false), Err(Fault::Damaged(_))));
    }
    let (mut flash, page) = (sound.clone(), DATA + 2 * chain[3]);
    let mut flipped = *flash.raw_page(page);
    flipped[9] ^= 4;
    flash.set_raw_page(page, &flipped);
    assert_eq!(damage(&flash), [("/A/z.dat".into(), Damage::BadPage)]);
    assert_eq!(progress(&sound, &flash), Progress::Torn);
}

#[test]
fn clusters_that_belong_to_nothing_are_counted() {
    let sound = card_with(&["A"]);
    let mut flash = sound.clone();
    set_word(&mut flash, TABLE, 120, !0);
    assert_eq!(Survey::of(&flash).unwrap().lost_clusters(), 1);
    assert_eq!(progress(&sound, &flash), Progress::Untidy);
}

proptest! {
    #[test]
    fn any_damage_ends_in_an_answer(
        edits in prop::collection::vec(
            (prop_oneof![Just(0), Just(16), Just(TABLE), DATA..DATA + 10], 0..24usize,
                prop_oneof![0..12u32, 0x8000_0000..0x8000_000cu32, any::<u32>()]),
            1..6,
        ),
    ) {
        let sound = card_with(&["A"]);
        let mut flash = sound.clone();
        for (page, index, word) in edits {
            set_word(&mut flash, page, index, word);
        }
        let is_damaged = Survey::thorough(&flash).is_ok_and(|survey| {
            survey.saves().filter(|items| survey.read(items).is_err()).count() > 0
        });
        prop_assert!(!is_damaged || progress(&sound, &flash) == Progress::Torn);
        let before = flash.clone();
        prop_assert!(save("A").put_on(&mut flash, true).is_ok() || flash == before);
    }
}
