//! Deciding when a card is between saves, so that its file never gets half of one.
//!
//! No driver says where a save ends. The card is *settled* once the guest has left it alone for a
//! while with every file closed and nothing half written.

use twinstep_cards::{Flash, LeftOpen, Progress, progress};

use super::Card;
use crate::IOP_HZ;

/// The wait after a save that has rewritten all its files.
const QUIET_CYCLES: u64 = IOP_HZ;
/// The wait after any other. Between two files, a game may load an icon or show a message.
const LONG_QUIET_CYCLES: u64 = 5 * IOP_HZ;
/// Longer than any save takes. Past this, a program that never pauses, or never closes a file, must
/// not go on losing what it writes.
const PATIENCE_CYCLES: u64 = 30 * IOP_HZ;

#[derive(Clone)]
pub(super) struct Saving {
    settled: Flash,
    /// `settled` has changed since it was last taken.
    is_news: bool,
    /// There has been a write since the last [`Card::watch`].
    is_written: bool,
    spell: Option<Spell>,
    /// The files that were still open when the card settled. They hold up no later save.
    left_open: LeftOpen,
    /// Of a card that came in a state.
    before_save: Option<u64>,
}

/// The writes since the card was last settled.
#[derive(Clone, Copy)]
struct Spell {
    first: u64,
    last: u64,
    /// The longest that the card has been seen to be left alone between them.
    longest_pause: u64,
    /// Worked out once after the last write, when it is first needed.
    progress: Option<Progress>,
}

impl Saving {
    pub fn new(settled: Flash) -> Self {
        Self::from_state(settled, None)
    }

    pub fn from_state(settled: Flash, before_save: Option<u64>) -> Self {
        Self {
            settled,
            is_news: false,
            is_written: false,
            spell: None,
            left_open: LeftOpen::new(),
            before_save,
        }
    }

    pub fn settled(&self) -> &Flash {
        &self.settled
    }

    pub fn before_save(&self) -> Option<u64> {
        self.before_save
    }

    pub fn note_write(&mut self) {
        self.is_written = true;
    }

    /// Gives the card as it was before the unfinished writes.
    pub fn drop_unfinished(&mut self) -> Flash {
        (self.is_written, self.spell) = (false, None);
        self.settled.clone()
    }

    /// For a `flash` that differs from the settled one only in spare bytes: that is no new save.
    pub fn keep_spare_bytes(&mut self, flash: &Flash) {
        self.settled = flash.clone();
    }

    fn settle(&mut self, flash: &Flash) {
        self.left_open.extend(progress(&self.settled, flash, &self.left_open).1);
        self.is_news |= self.settled != *flash;
        (self.settled, self.is_written, self.spell) = (flash.clone(), false, None);
    }
}

impl Card {
    /// Call once a frame, with the IOP's cycle.
    pub fn watch(&mut self, now: u64) {
        let Saving { settled, is_written, spell, left_open, .. } = &mut self.saving;
        if std::mem::take(is_written) {
            let first = spell.map_or(now, |spell| spell.first);
            let longest_pause = spell.map_or(0, |spell| spell.longest_pause);
            *spell = Some(Spell { first, last: now, longest_pause, progress: None });
        }
        let Some(spell) = spell else { return };
        let (quiet, unsettled) = (now.saturating_sub(spell.last), now.saturating_sub(spell.first));
        spell.longest_pause = spell.longest_pause.max(quiet);
        // A program that saves again and again pauses longer between two saves than within one.
        let is_long_pause = quiet >= spell.longest_pause / 2;
        let good_enough = match () {
            () if quiet >= PATIENCE_CYCLES => Progress::Torn,
            () if unsettled >= 2 * PATIENCE_CYCLES => Progress::FileOpen,
            () if unsettled >= PATIENCE_CYCLES && is_long_pause => Progress::Untidy,
            () if quiet >= LONG_QUIET_CYCLES => Progress::Untidy,
            () if quiet >= QUIET_CYCLES => Progress::Whole,
            () => return,
        };
        if *spell.progress.get_or_insert_with(|| progress(settled, &self.flash, left_open).0)
            <= good_enough
        {
            self.saving.settle(&self.flash);
        }
    }

    /// Whether there are writes that have not settled.
    pub fn is_saving(&self) -> bool {
        self.saving.is_written || self.saving.spell.is_some()
    }

    /// Whether a save has been left unfinished for so long that waiting for it is no use.
    pub fn is_stalled(&self, now: u64) -> bool {
        let is_old = |spell: Spell| now.saturating_sub(spell.last) > LONG_QUIET_CYCLES + IOP_HZ;
        !self.saving.is_written && self.saving.spell.is_some_and(is_old)
    }

    /// Settles the card now, if it is no worse than `good_enough`: for a guest that has stopped.
    pub fn settle_if(&mut self, good_enough: Progress) {
        let Saving { settled, left_open, .. } = &self.saving;
        if self.is_saving() && progress(settled, &self.flash, left_open).0 <= good_enough {
            self.saving.settle(&self.flash);
        }
    }

    /// Whether such writes have changed anything.
    pub fn has_unsettled_changes(&self) -> bool {
        self.saving.settled != self.flash
    }

    /// The card between saves, once after each change.
    pub fn take_settled(&mut self) -> Option<Flash> {
        std::mem::take(&mut self.saving.is_news).then(|| self.saving.settled.clone())
    }
}
