//! Writing a slot's card to its file or folder while the game runs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use twinstep_cards::{Flash, Spare, Store, to_image};
use twinstep_machine::{Card, Machine};

const RETRY_AFTER: Duration = Duration::from_secs(5);

pub struct Slot {
    pub port: usize,
    pub path: PathBuf,
    store: Arc<Mutex<Store>>,
    /// The card between two saves, while the store does not have it.
    unsaved: Option<Flash>,
    /// Writing 8 MB through to a disk takes several frames, so the game does not wait for it.
    writing: Option<(Flash, JoinHandle<twinstep_cards::Result<()>>)>,
    failed_at: Option<Instant>,
}

fn write(store: &Mutex<Store>, flash: &Flash) -> twinstep_cards::Result<()> {
    store.lock().unwrap_or_else(PoisonError::into_inner).write(flash)
}

impl Slot {
    pub fn insert(path: &Path, port: usize, machine: &mut Machine) -> Result<Self> {
        Ok(Self::insert_open(Store::open(path)?, path, port, machine))
    }

    pub fn insert_open(store: Store, path: &Path, port: usize, machine: &mut Machine) -> Self {
        machine.insert_card(port, Some(Card::new(store.flash().clone())));
        let (path, store) = (path.to_owned(), Arc::new(Mutex::new(store)));
        Self { port, path, store, unsaved: None, writing: None, failed_at: None }
    }

    /// Starts writing a save that has settled. An error is told once, and the write is retried.
    pub fn keep(&mut self, machine: &mut Machine) -> Result<()> {
        self.unsaved = machine.take_saved_card(self.port).or(self.unsaved.take());
        let mut outcome = Ok(());
        if self.writing.as_ref().is_some_and(|(_, writer)| writer.is_finished()) {
            let is_news = self.failed_at.is_none();
            outcome = self.wait().or_else(|error| if is_news { Err(error) } else { Ok(()) });
        }
        let may_try = self.failed_at.is_none_or(|time| time.elapsed() > RETRY_AFTER);
        if let Some(flash) = self.unsaved.as_ref().filter(|_| self.writing.is_none() && may_try) {
            let (store, copy) = (Arc::clone(&self.store), flash.clone());
            self.writing = Some((flash.clone(), thread::spawn(move || write(&store, &copy))));
        }
        outcome
            .map_err(|cause| anyhow!("{}: the card is not saved yet: {cause}", self.path.display()))
    }

    fn wait(&mut self) -> Result<()> {
        let Some((flash, writer)) = self.writing.take() else { return Ok(()) };
        let written = match writer.join() {
            Ok(written) => written.map_err(|error| error.fault.into()),
            Err(_) => Err(anyhow!("a bug in Twinstep")),
        };
        self.failed_at = written.is_err().then(Instant::now);
        self.unsaved.take_if(|newest| written.is_ok() && *newest == flash);
        written
    }

    /// `finished` is the card after the save that the game is in the middle of, if that is known.
    pub fn close(mut self, machine: &mut Machine, finished: Option<Flash>) -> Result<()> {
        _ = self.wait();
        let unfinished = machine.unfinished_card(self.port).filter(|_| finished.is_none());
        let flash = finished.or(machine.take_saved_card(self.port)).or(self.unsaved);
        if let Some((flash, Err(error))) = flash.as_ref().map(|it| (it, write(&self.store, it))) {
            let rescued = rescue(flash).map(|copy| format!("; the new one is {}", copy.display()));
            bail!("{error}; it holds the card as last saved{}", rescued.unwrap_or_default());
        }
        if let Some(flash) = unfinished {
            let store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
            let (name, copy) = (self.path.display(), store.keep_unfinished(&flash)?);
            tracing::warn!(
                "{name}: the game had not finished a save, so the card is as it was before; \
                 what was written is in {}",
                copy.display()
            );
        }
        Ok(())
    }
}

/// The folder for temporary files is often on another disk.
fn rescue(flash: &Flash) -> io::Result<PathBuf> {
    let mut copy = tempfile::Builder::new().prefix("twinstep-card-").suffix(".ps2").tempfile()?;
    copy.write_all(&to_image(flash, Spare::Kept))?;
    copy.as_file().sync_all()?;
    Ok(copy.keep()?.1)
}
