//! All that a game writes and that outlasts its run: the cards, and the layer over `host:`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use twinstep_bios::host::KeptLayer;
use twinstep_cards::Store;
use twinstep_machine::Machine;

use super::slot::Slot;
use crate::Options;

/// The layer is written once the guest has left it alone for the first of these, or has gone on
/// changing it for the second.
const LAYER_QUIET: Duration = Duration::from_secs(1);
const LAYER_PATIENCE: Duration = Duration::from_secs(30);

/// What becomes of a save that the game is in the middle of when its run ends.
#[derive(Clone, Copy)]
pub enum Ending {
    /// A copy of the machine finishes it.
    Finish,
    /// A save state has it, and will take it up on the card as it was before.
    LeaveToState,
    /// The machine cannot be trusted to run.
    Failure,
}

#[derive(Default)]
pub struct Storage {
    slots: Vec<Slot>,
    layer: Option<Layer>,
}

struct Layer {
    kept: KeptLayer,
    changes: u64,
    /// The first and the last change that the folder does not have yet.
    unsaved: Option<(Instant, Instant)>,
    has_failed: bool,
}

impl Storage {
    pub fn open(options: &Options, machine: &mut Machine) -> Result<Self> {
        let mut storage = Self::default();
        for (port, path) in options.card_files().into_iter().enumerate() {
            storage.slots.extend(path.map(|path| Slot::insert(path, port, machine)).transpose()?);
        }
        if let Some(folder) = options.layer_folder(machine.program()) {
            let kept = KeptLayer::open(&folder).with_context(|| folder.display().to_string())?;
            machine.insert_host_layer(kept.layer().clone());
            storage.layer = Some(Layer { kept, changes: 0, unsaved: None, has_failed: false });
        }
        Ok(storage)
    }

    pub fn card(&self, port: usize) -> Option<&Path> {
        self.slots.iter().find(|slot| slot.port == port).map(|slot| &*slot.path)
    }

    /// If the new card cannot be opened, the old one stays in.
    pub fn swap(&mut self, port: usize, card: Option<&Path>, machine: &mut Machine) -> Result<()> {
        let store = card.map(Store::open).transpose()?;
        let old = self.slots.extract_if(.., |slot| slot.port == port).next();
        let written = old.map_or(Ok(()), |old| old.close(machine, None));
        match store.zip(card) {
            Some((store, path)) => self.slots.push(Slot::insert_open(store, path, port, machine)),
            None => machine.insert_card(port, None),
        }
        written
    }

    /// Call at each frame, and now and then in a pause. Gives what could not be written yet.
    pub fn keep(&mut self, machine: &mut Machine) -> Vec<anyhow::Error> {
        let slots = self.slots.iter_mut().filter_map(|slot| slot.keep(machine).err());
        let mut failures: Vec<_> = slots.collect();
        failures.extend(self.layer.as_mut().and_then(|layer| layer.keep(machine).err()));
        failures
    }

    /// Writes everything, even if some of it fails, and lets go of the files.
    pub fn close(&mut self, machine: &mut Machine, ending: Ending) -> Vec<Result<()>> {
        let Self { slots, layer } = std::mem::take(self);
        let mut finished = [None, None];
        match ending {
            _ if slots.is_empty() => {}
            Ending::Finish => finished = machine.finish_saves(),
            Ending::LeaveToState => machine.settle_cards(),
            Ending::Failure => machine.settle_cards_after_failure(),
        }
        let close = |slot: Slot| {
            let finished = finished[slot.port].take();
            slot.close(machine, finished)
        };
        let mut written: Vec<_> = slots.into_iter().map(close).collect();
        written.extend(layer.map(|mut layer| layer.write(machine)));
        written
    }
}

impl Layer {
    /// An error is told once, and the write is retried.
    fn keep(&mut self, machine: &Machine) -> Result<()> {
        let (changes, now) = (machine.host_files().changes(), Instant::now());
        if std::mem::replace(&mut self.changes, changes) != changes {
            self.unsaved = Some((self.unsaved.map_or(now, |(first, _)| first), now));
        }
        let is_due = |(first, last)| now - last > LAYER_QUIET || now - first > LAYER_PATIENCE;
        if !self.unsaved.is_some_and(is_due) {
            return Ok(());
        }
        let written = self.write(machine);
        self.unsaved = written.is_err().then_some((now, now));
        if std::mem::replace(&mut self.has_failed, written.is_err()) { Ok(()) } else { written }
    }

    fn write(&mut self, machine: &Machine) -> Result<()> {
        let written = self.kept.write(machine.host_files().layer());
        let name = self.kept.folder().display();
        written.with_context(|| format!("{name}: the game's `host:` files are not saved"))
    }
}
