//! What a guest writes that outlasts it: the user's cards, and the files of `host:`.

use serde::{Deserialize, Serialize};
use tracing::subscriber::{NoSubscriber, with_default};
use twinstep_bios::host::{Files, Layer, Writes};
use twinstep_cards::{Flash, Progress};
use twinstep_iop::Card;
use twinstep_schema::Section;

use crate::board::Board;
use crate::{Event, Machine, Options, Program, Result, Snapshot, Stop};

/// A [`Layer`]. A state without this section has none.
pub static HOST_LAYER: Section = Section::new("host", &[include_str!("../schema/host-1.txt")], &[]);
/// The only section of a recording's starting files.
pub static STARTING_FILES: Section =
    Section::new("starting files", &[include_str!("../schema/starting-files-1.txt")], &[]);

#[derive(Default)]
pub(crate) struct Storage {
    /// The slots that the user has filled or emptied. A state never replaces their cards.
    users_cards: [bool; 2],
    /// The same for the layer over `host:`.
    users_layer: bool,
    /// The cards and the layer came from a recording.
    is_replay: bool,
    /// While a recording is made: the cards as they were at its start.
    starting_cards: Option<[Option<Card>; 2]>,
    /// The EE's cycle when a look ahead last found a save in progress.
    looked_ahead_at: Option<u64>,
    escort: Option<Escort>,
}

/// A machine, with whatever stands in for some of its code.
pub trait Driven {
    fn run(&mut self) -> Event;
    fn machine(&mut self) -> &mut Machine;
}

/// Gives a copy of a machine what the machine itself is driven by. `None` if it cannot.
pub type Escort = Box<dyn FnOnce(Machine) -> Option<Box<dyn Driven>> + Send + Sync>;

impl Driven for Machine {
    fn run(&mut self) -> Event {
        Self::run(self)
    }

    fn machine(&mut self) -> &mut Machine {
        self
    }
}

/// What a recording needs of the cards and of `host:`, as they were at its start.
#[derive(Serialize, Deserialize)]
pub struct StartingFiles {
    cards: [Option<Card>; 2],
    layer: Layer,
}

/// A program may change a folder only if the user has named it.
pub(crate) fn host_files(program: &Program, options: &Options) -> Files {
    match (&options.host, &program.folder) {
        (Some(named), _) => Files::new(named, Writes::ToFolder),
        (None, Some(own)) => Files::new(own, Writes::ToLayer),
        (None, None) => Files::default(),
    }
}

impl Machine {
    /// Puts the user's card in a slot, or empties it.
    pub fn insert_card(&mut self, port: usize, card: Option<Card>) {
        self.storage.users_cards[port & 1] = true;
        self.board.iop.insert_card(port & 1, card);
    }

    /// Lays the user's layer over `host:`. Like a card, it never goes back with a state.
    pub fn insert_host_layer(&mut self, layer: Layer) {
        self.storage.users_layer = true;
        self.board.host.files.cover_with(layer);
    }

    pub fn host_files(&self) -> &Files {
        &self.board.host.files
    }

    /// Counts up with every write that a restore may not take back.
    pub fn storage_writes(&self) -> u64 {
        let cards = self.board.iop.sio2.cards.iter().zip(self.storage.users_cards);
        let to_cards: u64 = cards
            .filter_map(|(card, is_users)| card.as_ref().filter(|_| is_users))
            .map(Card::writes)
            .sum();
        let files = self.host_files();
        let lasts = self.storage.users_layer || files.writes() == Writes::ToFolder;
        to_cards + if lasts { files.changes() } else { 0 }
    }

    /// The card between two saves, once after each.
    pub fn take_saved_card(&mut self, port: usize) -> Option<Flash> {
        self.board.iop.card_mut(port)?.take_settled()
    }

    /// The card as it is, if that is in the middle of a save.
    pub fn unfinished_card(&self, port: usize) -> Option<Flash> {
        let card = self.board.iop.sio2.cards[port & 1].as_ref();
        card.filter(|card| card.has_unsettled_changes()).map(|card| card.flash().clone())
    }

    /// Whether one of the user's cards is in the middle of a save, or may be.
    pub fn is_saving(&self) -> bool {
        let mut cards = self.board.iop.sio2.cards.iter().zip(self.storage.users_cards);
        cards.any(|(card, is_users)| is_users && card.as_ref().is_some_and(Card::is_saving))
    }

    /// Sets what drives the next copy that looks ahead for a save's end.
    pub fn set_escort(&mut self, escort: Option<Escort>) {
        self.storage.escort = escort;
    }

    /// Finds out now whether the latest writes to the user's cards have completed a save, by running
    /// a copy of the machine for the seconds that this would otherwise take. If they have,
    /// [`Self::take_saved_card`] gives it.
    pub fn settle_cards(&mut self) {
        if self.storage.looked_ahead_at.replace(self.ee.core.cycle) == Some(self.ee.core.cycle) {
            return;
        }
        let ahead = self.look_ahead(|now, ahead| now.flash() == ahead.flash());
        for (card, ahead) in self.board.iop.sio2.cards.iter_mut().zip(ahead) {
            if let Some(card) = card.as_mut().filter(|card| Some(card.flash()) == ahead.as_ref()) {
                card.settle_if(Progress::Torn);
            }
        }
    }

    /// For each of the user's cards that is in the middle of a save: the card once a copy of the
    /// machine has finished that save, if it does. This machine stays as it is.
    pub fn finish_saves(&mut self) -> [Option<Flash>; 2] {
        self.look_ahead(|_, _| true)
    }

    /// As [`Self::settle_cards`], for a machine that a panic has left in the middle of something.
    /// A copy of it may fail in the same way, and nothing that the copy writes is kept.
    pub fn settle_cards_after_failure(&mut self) {
        self.settle_cards_if(Progress::Whole);
        self.settle_cards();
    }

    fn settle_cards_if(&mut self, good_enough: Progress) {
        self.board.iop.sio2.cards.iter_mut().flatten().for_each(|card| card.settle_if(good_enough));
    }

    /// What each of the user's unsettled cards next settles on. A card is given up when `is_wanted`
    /// fails of it, as it is here and as it is ahead.
    fn look_ahead(&mut self, is_wanted: fn(&Card, &Card) -> bool) -> [Option<Flash>; 2] {
        self.settle_if_stopped();
        let cards = self.board.iop.sio2.cards.clone();
        let mut awaited = [0, 1].map(|port| {
            cards[port].as_ref().filter(|card| self.storage.users_cards[port] && card.is_saving())
        });
        let mut settled = [None, None];
        if awaited.iter().all(Option::is_none) || self.stop.is_some() {
            return settled;
        }
        let run_ahead = || {
            let spare = self.spare().ok()?;
            let mut driven = match self.storage.escort.take() {
                Some(escort) => escort(spare)?,
                None => Box::new(spare),
            };
            while awaited.iter().any(Option::is_some) {
                let has_stopped = matches!(driven.run(), Event::Stopped(_));
                let spare = driven.machine();
                spare.settle_if_stopped();
                for (port, ahead) in spare.board.iop.sio2.cards.iter().enumerate() {
                    let Some((now, ahead)) = awaited[port].zip(ahead.as_ref()) else { continue };
                    if !ahead.is_saving() {
                        settled[port] = Some(ahead.flash().clone());
                    }
                    let is_over = has_stopped
                        || !ahead.is_saving()
                        || ahead.is_stalled(spare.board.iop.cycle);
                    awaited[port].take_if(|_| is_over || !is_wanted(now, ahead));
                }
            }
            Some(())
        };
        with_default(NoSubscriber::new(), || twinstep_formats::contain(run_ahead));
        settled
    }

    /// A copy whose writes reach no file, and whose cards and `host:` stay through a restore as this
    /// machine's do.
    pub fn understudy(&mut self) -> Result<Self> {
        let mut copy = self.spare()?;
        copy.storage.users_cards = self.storage.users_cards;
        copy.storage.users_layer = self.storage.users_layer;
        Ok(copy)
    }

    /// A copy whose writes reach no file.
    fn spare(&mut self) -> Result<Self> {
        let mut spare =
            Self::boot(&self.program, &Options { workers: 0, ..self.options().clone() })?;
        spare.patches.clone_from(&self.patches);
        spare.take_on(&self.snapshot())?;
        spare.board.iop.sio2.cards.clone_from(&self.board.iop.sio2.cards);
        spare.board.host.files.cover_with(self.host_files().layer().clone());
        Ok(spare)
    }

    /// A guest that has ended will write no more, so there is no pause to wait for.
    fn settle_if_stopped(&mut self) {
        match self.stop {
            None => {}
            Some(Stop::Crashed(_)) => self.settle_cards_if(Progress::Whole),
            Some(Stop::Hung(_)) => self.settle_cards_if(Progress::Untidy),
            Some(_) => self.settle_cards_if(Progress::FileOpen),
        }
    }

    /// At each vertical blank.
    pub(crate) fn watch_cards(&mut self) {
        let iop = &mut self.board.iop;
        for card in iop.sio2.cards.iter_mut().flatten() {
            card.watch(iop.cycle);
            if card.take_missed() {
                tracing::warn!(
                    "the game has read a part of its memory card that the save state does not hold, \
                     and found it empty; load the state with the card that it was made with"
                );
            }
        }
    }

    pub(crate) fn put_host_layer(&self, snapshot: &mut Snapshot) {
        if !self.host_files().layer().is_empty() {
            snapshot.put(&HOST_LAYER, self.host_files().layer());
        }
    }

    /// Moves the user's cards and `host:` to `board`, which came with `layer` from a state.
    pub(crate) fn carry_storage_to(&mut self, board: &mut Board, layer: Layer) {
        self.storage.looked_ahead_at = None;
        board.host = std::mem::take(&mut self.board.host);
        if !self.storage.users_layer && board.host.files.writes() == Writes::ToLayer {
            board.host.files.cover_with(layer);
        }
        for port in (0..2).filter(|&port| self.storage.users_cards[port]) {
            let (mut card, saved) =
                (self.board.iop.sio2.cards[port].take(), &mut board.iop.sio2.cards[port]);
            if let Some(card) = &mut card {
                card.resume(saved.as_ref());
            }
            *saved = card;
        }
    }

    /// Starts to keep what [`Self::starting_files`] gives.
    pub fn note_starting_files(&mut self) {
        self.storage.starting_cards = Some(self.board.iop.sio2.cards.clone());
        self.board.host.files.note_originals();
    }

    /// What a replay needs to meet the same cards and `host:` files as this run did at its start: the
    /// pages that the guest has used by now, its own layer, and the files that it has since changed.
    /// `None` if a replay would meet those anyway.
    pub fn starting_files(&self) -> Option<Vec<u8>> {
        let (mut cards, layer) =
            (self.storage.starting_cards.clone()?, self.host_files().originals()?);
        let Storage { users_cards, users_layer, is_replay, .. } = self.storage;
        if users_cards == [false; 2] && !users_layer && !is_replay && layer.is_empty() {
            return None;
        }
        for (start, now) in cards.iter_mut().zip(&self.board.iop.sio2.cards) {
            start.iter_mut().zip(now).for_each(|(start, now)| start.include_used_of(now));
        }
        let mut snapshot = Snapshot::default();
        snapshot.put(&STARTING_FILES, &StartingFiles { cards, layer: layer.clone() });
        Some(snapshot.to_bytes())
    }

    /// Takes on what [`Self::starting_files`] gave, or with no bytes keeps what is there. Either way
    /// no write to `host:` reaches its folder any more.
    pub fn replay_files(&mut self, bytes: &[u8]) -> Result<()> {
        let mut layer = self.host_files().layer().clone();
        if !bytes.is_empty() {
            StartingFiles { cards: self.board.iop.sio2.cards, layer } =
                Snapshot::from_bytes(bytes)?.require(&STARTING_FILES)?;
        }
        self.storage = Storage { is_replay: !bytes.is_empty(), ..Storage::default() };
        self.board.host.files.cover_with(layer);
        Ok(())
    }
}
