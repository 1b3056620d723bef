//! A memory card in its slot.
//!
//! Besides the flash, it keeps what a save state may tell of it (`notes.rs`, `excerpt.rs`) and what
//! its file may be given (`saving.rs`). A guest can see neither.

mod excerpt;
mod notes;
mod saving;
mod wire;

use serde::{Deserialize, Serialize};
use twinstep_cards::{Flash, Pages, RawPage};

use self::excerpt::Excerpt;
use self::notes::Notes;
use self::saving::Saving;

#[derive(Clone, Deserialize)]
#[serde(try_from = "Excerpt")]
pub struct Card {
    flash: Flash,
    notes: Notes,
    saving: Saving,
    wire: wire::State,
    writes: u64,
}

impl Serialize for Card {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.excerpt().serialize(serializer)
    }
}

impl std::fmt::Debug for Card {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Card({} MB)", self.flash.megabytes())
    }
}

impl Card {
    pub fn new(flash: Flash) -> Self {
        let (notes, saving) = (Notes::of(&flash), Saving::new(flash.clone()));
        Self { flash, notes, saving, wire: wire::State::default(), writes: 0 }
    }

    /// An unformatted card of 8 MB.
    pub fn blank() -> Self {
        Self::new(Flash::erased(8))
    }

    /// An empty, formatted card of 8 MB.
    pub fn formatted() -> Self {
        Self::new(Flash::formatted(8))
    }

    /// As it is at this moment, which may be in the middle of a save. Reading it here does not count
    /// as the guest's doing so.
    pub fn flash(&self) -> &Flash {
        &self.flash
    }

    /// Counts up with every write. A state neither holds it nor takes it back.
    pub fn writes(&self) -> u64 {
        self.writes
    }

    /// Whether a driver has greeted the card since it was inserted.
    pub fn is_known(&self) -> bool {
        self.wire.is_known()
    }

    pub fn make_known(&mut self) {
        self.wire.make_known();
    }

    /// What passing the MagicGate exchange does to a card: it accepts commands from then on.
    pub fn authenticate(&mut self) {
        self.wire.authenticate();
    }

    /// Whether a driver may remember anything of this card.
    pub(super) fn is_in_use(&self) -> bool {
        self.is_known() || self.notes.used().next().is_some()
    }

    pub(super) fn inserted(self, is_swap: bool) -> Self {
        Self { wire: wire::State::inserted(is_swap), ..self }
    }
}

/// The guest's way to the flash.
impl Pages for Card {
    fn page_count(&self) -> u32 {
        self.flash.page_count()
    }

    fn raw_page(&self, number: u32) -> &RawPage {
        self.notes.note_read(number);
        self.flash.raw_page(number)
    }

    fn set_raw_page(&mut self, number: u32, page: &RawPage) {
        self.flash.set_raw_page(number, page);
        self.notes.note_contents(number, page);
        self.notes.note_read(number);
        self.saving.note_write();
        self.writes += 1;
    }
}
