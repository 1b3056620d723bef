//! A byte for each page of a card: whether the guest has used it, and whether it holds anything.

use std::cell::Cell;
use std::sync::LazyLock;

use twinstep_cards::{ERASED, Flash, PAGE_BYTES, Pages, RawPage, with_ecc};

/// The low bits say what the page holds. Here, what it does on a newly formatted card.
pub const AS_NEW: u8 = 0;
pub const ALL_ONES: u8 = 1;
/// As mymc leaves every free page.
pub const ALL_ZEROS: u8 = 2;
pub const DATA: u8 = 3;
/// Data that the state which brought this card did not hold.
pub const MISSING: u8 = 4;
pub const CONTENTS: u8 = 7;

/// The guest has read or written the page.
pub const SEEN: u8 = 0x80;
/// A state brought the page although its guest may not have seen it, as those of format 1 do.
pub const CARRIED: u8 = 0x40;

pub static ZEROS: LazyLock<RawPage> = LazyLock::new(|| with_ecc(&[0; PAGE_BYTES]));

#[derive(Clone)]
pub struct Notes {
    pages: Vec<Cell<u8>>,
    new_card: Flash,
    /// The guest has read a [`MISSING`] page.
    missed: Cell<bool>,
}

impl Notes {
    pub fn of(flash: &Flash) -> Self {
        let new_card = Flash::formatted(flash.megabytes());
        let mut notes =
            Self::from_bytes(&vec![AS_NEW; flash.page_count() as usize], new_card.clone());
        for number in flash.differences(&new_card) {
            notes.note_contents(number, flash.raw_page(number));
        }
        notes
    }

    pub fn from_bytes(bytes: &[u8], new_card: Flash) -> Self {
        Self {
            pages: bytes.iter().copied().map(Cell::new).collect(),
            new_card,
            missed: false.into(),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.pages.iter().map(Cell::get).collect()
    }

    pub fn note_read(&self, number: u32) {
        if let Some(note) = self.pages.get(number as usize) {
            self.missed.set(self.missed.get() || note.get() == MISSING);
            note.set(note.get() | SEEN);
        }
    }

    pub fn note_contents(&mut self, number: u32, page: &RawPage) {
        let plain =
            [(self.new_card.raw_page(number), AS_NEW), (&ERASED, ALL_ONES), (&ZEROS, ALL_ZEROS)];
        let contents = plain.into_iter().find(|(known, _)| *known == page).map_or(DATA, |it| it.1);
        if let Some(note) = self.pages.get(number as usize) {
            note.set(note.get() & !CONTENTS | contents);
        }
    }

    pub fn take_missed(&mut self) -> bool {
        self.missed.take()
    }

    pub fn forget_seen(&mut self) {
        self.pages.iter().for_each(|note| note.set(note.get() & !SEEN));
    }

    /// The pages that a state tells of, each with its note.
    pub fn used(&self) -> impl Iterator<Item = (u32, u8)> {
        (0..).zip(self.pages.iter().map(Cell::get)).filter(|(_, note)| note & (SEEN | CARRIED) != 0)
    }
}
