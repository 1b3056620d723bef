//! What a save state holds of a card: the pages that the guest has read or written.
//!
//! Nothing else on the card can have made a difference to the guest. So any card that agrees on
//! those pages is, to the guest, the same card, and a run goes on with it as if it had never stopped.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use twinstep_cards::{ERASED, Flash, PAGES_PER_BLOCK, Pages, RAW_PAGE_BYTES, Survey};
use xxhash_rust::xxh3::Xxh3;

use super::notes::{
    ALL_ONES, ALL_ZEROS, AS_NEW, CARRIED, CONTENTS, DATA, MISSING, Notes, SEEN, ZEROS,
};
use super::saving::Saving;
use super::{Card, wire};

#[derive(Serialize, Deserialize)]
pub(super) struct Excerpt {
    /// One for each page of the card.
    notes: ByteBuf,
    /// The pages, with their spare bytes, whose notes say that they are used and hold data.
    data: ByteBuf,
    /// During a save: the hash of the used pages as they were before it, which is as the card's file
    /// still has them.
    before_save: Option<u64>,
    wire: wire::State,
}

impl TryFrom<Excerpt> for Card {
    type Error = &'static str;

    /// What the excerpt leaves out is as on a new card.
    fn try_from(excerpt: Excerpt) -> Result<Self, Self::Error> {
        const WRONG_COUNT: &str = "a card's pages are not as many as its notes say";
        let Excerpt { mut notes, data, before_save, wire } = excerpt;
        let megabytes = Flash::megabytes_of(notes.len()).ok_or("no card has this many pages")?;
        let (new_card, zeros) = (Flash::formatted(megabytes), Flash::filled(megabytes, &ZEROS));
        let (mut flash, (mut pages, rest)) = (new_card.clone(), data.as_chunks::<RAW_PAGE_BYTES>());
        for (block, notes) in (0..).zip(notes.chunks_mut(PAGES_PER_BLOCK as usize)) {
            if notes.iter().all(|note| note & CONTENTS == ALL_ZEROS) {
                flash.share_block(block, &zeros);
                continue;
            }
            for (number, note) in (block * PAGES_PER_BLOCK..).zip(notes) {
                match *note & CONTENTS {
                    DATA if *note == DATA => *note = MISSING,
                    DATA => flash.set_raw_page(number, pages.split_off_first().ok_or(WRONG_COUNT)?),
                    ALL_ONES => flash.set_raw_page(number, &ERASED),
                    ALL_ZEROS => flash.set_raw_page(number, &ZEROS),
                    AS_NEW | MISSING => {}
                    _ => return Err("a card's page has a note of no known kind"),
                }
            }
        }
        if !pages.is_empty() || !rest.is_empty() {
            return Err(WRONG_COUNT);
        }
        let saving = Saving::from_state(flash.clone(), before_save);
        Ok(Self { flash, notes: Notes::from_bytes(&notes, new_card), saving, wire, writes: 0 })
    }
}

impl Card {
    pub(super) fn excerpt(&self) -> Excerpt {
        let mut data = Vec::new();
        for (number, _) in self.notes.used().filter(|(_, note)| note & CONTENTS == DATA) {
            data.extend_from_slice(self.flash.raw_page(number));
        }
        let settled = self.saving.settled();
        let before_save = (*settled != self.flash).then(|| self.hash_of_used(settled));
        let (notes, wire) = (self.notes.to_bytes().into(), self.wire.clone());
        Excerpt { notes, data: data.into(), before_save, wire }
    }

    /// Of the pages that this card's guest has used, as `flash` has them. Spare bytes do not count,
    /// since some card files leave them out.
    fn hash_of_used(&self, flash: &Flash) -> u64 {
        let mut hasher = Xxh3::new();
        self.notes.used().for_each(|(number, _)| hasher.update(flash.page(number)));
        hasher.finish()
    }

    /// Makes the user's card go on from a state whose card is `saved`. A save that this run has begun
    /// is dropped, and one that the state had begun is taken up. If the card has changed where the
    /// state's guest had used it, it stays as it is, and that guest finds it swapped.
    pub fn resume(&mut self, saved: Option<&Self>) {
        let settled = self.saving.drop_unfinished();
        for number in self.flash.differences(&settled) {
            self.notes.note_contents(number, settled.raw_page(number));
        }
        self.flash = settled;
        self.wire = wire::State::inserted(true);
        let Some(saved) = saved.filter(|saved| saved.page_count() == self.page_count()) else {
            return;
        };
        let ours = saved.hash_of_used(&self.flash);
        let is_same = ours == saved.hash_of_used(&saved.flash);
        if !is_same && Some(ours) != saved.saving.before_save() {
            return;
        }
        self.wire = saved.wire.clone();
        self.notes.forget_seen();
        for (number, _) in saved.notes.used().filter(|(_, note)| note & SEEN != 0) {
            let page = saved.flash.raw_page(number);
            self.flash.set_raw_page(number, page);
            self.notes.note_contents(number, page);
            self.notes.note_read(number);
        }
        if is_same {
            self.saving.keep_spare_bytes(&self.flash);
        } else {
            self.saving.note_write();
        }
        // Such a state does not say what its guest has seen. Any change shows in these pages.
        if saved.notes.used().any(|(_, note)| note & CARRIED != 0) {
            let survey = Survey::of(&self.flash);
            survey.iter().flat_map(Survey::index_pages).for_each(|page| self.notes.note_read(page));
        }
    }

    /// Makes a state of this card also hold the pages that a guest has used of `later`.
    pub fn include_used_of(&mut self, later: &Self) {
        later.notes.used().for_each(|(number, _)| self.notes.note_read(number));
    }

    /// True once after the guest has read a page that the state which brought this card left out.
    pub fn take_missed(&mut self) -> bool {
        self.notes.take_missed()
    }
}
