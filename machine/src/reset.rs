//! The console's reset button.

use crate::{Machine, Options, Result, Snapshot};

impl Machine {
    /// The state that a reset leads to: power-on, with what a console keeps through one. That is
    /// its clock, its language, its cards and the files of `host:`.
    pub fn state_after_reset(&mut self) -> Result<Snapshot> {
        self.settle_cards();
        let iop = &self.board.iop;
        let (clock, language) = (iop.drive.clock(iop.cycle).to_unix(), iop.drive.locale.language);
        let (clock, language) = (Some(clock), Some(language));
        let options = Options { clock, language, workers: 0, ..self.options.clone() };
        let mut fresh = Self::boot(&self.program, &options)?;
        for (port, mut card) in iop.sio2.cards.clone().into_iter().enumerate() {
            if let Some(card) = &mut card {
                card.resume(None);
            }
            fresh.board.iop.sio2.cards[port] = card;
        }
        fresh.board.host.files.cover_with(self.host_files().layer().clone());
        Ok(fresh.snapshot())
    }
}
