//! Memory cards as files: one writer at a time, and each write whole or not at all.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use twinstep_machine::{Card, Machine};
use twinstep_support::write_atomically;

use crate::files::{is_stream, resolve};

/// A card of 128 MB with its check bytes.
const MOST_BYTES: u64 = 132 << 20;

const RETRY_AFTER: Duration = Duration::from_secs(5);

type Contents = Arc<Vec<u8>>;

pub struct CardFile {
    port: usize,
    path: PathBuf,
    _lock: File,
    /// The card's contents, while the file does not have them.
    unsaved: Option<Contents>,
    /// Writing 8 MB through to a disk takes several frames, so the game does not wait for it.
    writing: Option<(Contents, JoinHandle<io::Result<()>>)>,
    failed_at: Option<Instant>,
}

impl CardFile {
    pub fn insert(path: &Path, port: usize, machine: &mut Machine) -> Result<Self> {
        let name = || path.display().to_string();
        ensure!(!is_stream(path), "{}: a memory card has to be a plain file", name());
        let lock = lock(path).with_context(name)?;
        if !path.try_exists().with_context(name)? {
            write_atomically(path, &Card::formatted().to_file_bytes()).with_context(name)?;
        }
        let bytes = twinstep_formats::read_limited(path, MOST_BYTES)?;
        machine.insert_card(port, Some(Card::from_file_bytes(&bytes).with_context(name)?));
        let path = path.to_owned();
        Ok(Self { port, path, _lock: lock, unsaved: None, writing: None, failed_at: None })
    }

    /// Starts writing what the guest has changed. An error is told once, and the write is retried.
    pub fn keep(&mut self, machine: &mut Machine) -> Result<()> {
        self.take_changes(machine, false);
        let mut outcome = Ok(());
        if self.writing.as_ref().is_some_and(|(_, writer)| writer.is_finished()) {
            let is_news = self.failed_at.is_none();
            outcome = self.wait().or_else(|error| if is_news { Err(error) } else { Ok(()) });
        }
        let may_try = self.failed_at.is_none_or(|time| time.elapsed() > RETRY_AFTER);
        if let Some(bytes) = self.unsaved.clone().filter(|_| self.writing.is_none() && may_try) {
            let (path, contents) = (self.path.clone(), Arc::clone(&bytes));
            self.writing = Some((bytes, thread::spawn(move || write_atomically(&path, &contents))));
        }
        outcome.with_context(|| format!("{}: the card is not saved yet", self.path.display()))
    }

    /// Notes what the guest has written; with `now`, even in the middle of a save.
    pub fn take_changes(&mut self, machine: &mut Machine, now: bool) {
        if let Some(bytes) = machine.take_changed_card(self.port, now) {
            self.unsaved = Some(Arc::new(bytes));
        }
    }

    fn wait(&mut self) -> io::Result<()> {
        let Some((bytes, writer)) = self.writing.take() else { return Ok(()) };
        let written = writer.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
        self.failed_at = written.is_err().then(Instant::now);
        self.unsaved.take_if(|newest| written.is_ok() && Arc::ptr_eq(newest, &bytes));
        written
    }

    pub fn close(mut self, machine: &mut Machine) -> Result<()> {
        _ = self.wait();
        self.take_changes(machine, true);
        let Some(bytes) = self.unsaved else { return Ok(()) };
        write_atomically(&self.path, &bytes).map_err(|error| {
            let rescued = rescue(&bytes).map(|copy| format!("; the new one is {}", copy.display()));
            let (name, rescued) = (self.path.display(), rescued.unwrap_or_default());
            anyhow!("{name}: {error}; it holds the card as last saved{rescued}")
        })
    }
}

/// The lock is a file beside the card, since every write replaces the card's own.
fn lock(card: &Path) -> Result<File> {
    let card = resolve(card);
    let mut name = OsString::from(".");
    name.extend([card.file_name().unwrap_or_default(), ".lock".as_ref()]);
    let file = File::options().create(true).append(true).open(card.with_file_name(name))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another Twinstep is using this card"),
        Err(TryLockError::Error(error)) => Err(error).context("the card cannot be locked"),
    }
}

/// The folder for temporary files is often on another disk.
fn rescue(bytes: &[u8]) -> io::Result<PathBuf> {
    let mut copy = tempfile::Builder::new().prefix("twinstep-card-").suffix(".ps2").tempfile()?;
    copy.write_all(bytes)?;
    copy.as_file().sync_all()?;
    Ok(copy.keep()?.1)
}
