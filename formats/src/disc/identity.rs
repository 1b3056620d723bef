//! Telling whether two images hold the same data, without reading gigabytes of either.
//!
//! A run depends only on the sectors that it has read. If those are the same on another image, the
//! run could have been made with that one, and can go on with it. The directory and a sample of the
//! rest are compared too, which catches most edited images before the game meets the edit.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

use super::{Disc, SECTOR_BYTES, Sector};

/// The sample is a few runs spread over the files, since a seek costs more than a run does.
const SAMPLE_RUNS: u32 = 32;
const SECTORS_IN_A_RUN: u32 = 64;

/// What one reader of a disc has seen of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DiscIdentity {
    /// A hash of the directory and of 4 MB of the data.
    pub outline: u64,
    /// The sectors that have been read: the first of each range, and the one after its last.
    pub read: BTreeMap<u32, u32>,
    pub hash_of_read: u64,
}

/// Hashes that every reader of an image shares.
#[derive(Default)]
pub(super) struct Hashes {
    outline: OnceLock<u64>,
    sectors: Mutex<FxHashMap<u32, u64>>,
}

/// As the fields of [`DiscIdentity`].
#[derive(Default)]
pub(super) struct Log {
    read: BTreeMap<u32, u32>,
    hash_of_read: u64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sums of these do not depend on the order of reading.
fn hash(lba: u32, sector: &Sector) -> u64 {
    xxh3_64_with_seed(sector, lba.into())
}

impl Disc {
    /// Another reader of the same image, which notes what it reads for [`Self::identity`].
    pub fn logged(&self) -> Self {
        Self { log: Some(Mutex::default()), ..self.unlogged() }
    }

    fn unlogged(&self) -> Self {
        Self {
            name: self.name.clone(),
            image: Arc::clone(&self.image),
            volume: self.volume.clone(),
            second_layer: self.second_layer.clone(),
            hashes: Arc::clone(&self.hashes),
            log: None,
            ..*self
        }
    }

    pub(super) fn note_read(&self, lba: u32, sector: &Sector) {
        let Some(mut log) = self.log.as_ref().map(lock) else { return };
        let start = match log.read.range(..=lba).next_back() {
            Some((_, &end)) if lba < end => return,
            Some((&start, &end)) if lba == end => start,
            _ => lba,
        };
        let end = log.read.remove(&(lba + 1)).unwrap_or(lba + 1);
        log.read.insert(start, end);
        let hash = hash(lba, sector);
        log.hash_of_read = log.hash_of_read.wrapping_add(hash);
        lock(&self.hashes.sectors).insert(lba, hash);
    }

    pub fn identity(&self) -> DiscIdentity {
        let outline = self.outline();
        let Some(log) = self.log.as_ref().map(lock) else {
            return DiscIdentity { outline, ..DiscIdentity::default() };
        };
        DiscIdentity { outline, read: log.read.clone(), hash_of_read: log.hash_of_read }
    }

    /// Whether this image has all that `seen` saw. It reads those sectors that no reader has yet.
    pub fn agrees_with(&self, seen: &DiscIdentity) -> bool {
        if seen.outline != self.outline() {
            return false;
        }
        let (mut sum, mut checked_to) = (0_u64, 0);
        for (&start, &end) in &seen.read {
            if start < checked_to || end <= start || end > self.sectors() {
                return false;
            }
            checked_to = end;
            for lba in start..end {
                let Some(hash) = self.hash_of(lba) else { return false };
                sum = sum.wrapping_add(hash);
            }
        }
        sum == seen.hash_of_read
    }

    /// Goes on as the reader that saw `seen`, which this image [agrees with](Self::agrees_with).
    pub fn continue_log(&self, seen: DiscIdentity) {
        if let Some(log) = &self.log {
            *lock(log) = Log { read: seen.read, hash_of_read: seen.hash_of_read };
        }
    }

    fn hash_of(&self, lba: u32) -> Option<u64> {
        let mut known = lock(&self.hashes.sectors);
        if let Some(&hash) = known.get(&lba) {
            return Some(hash);
        }
        let mut sector = [0; SECTOR_BYTES];
        self.quietly(|| self.image.read(lba, &mut sector)).ok()?;
        Some(*known.entry(lba).or_insert(hash(lba, &sector)))
    }

    /// Containers differ in the padding after the last file, so the outline ends there.
    fn outline(&self) -> u64 {
        *self.hashes.outline.get_or_init(|| {
            let mut hasher = Xxh3::new();
            let mut end = 0;
            for (path, file) in self.quietly(|| self.unlogged().files()).unwrap_or_default() {
                hasher.update(path.as_bytes());
                hasher.update(&[file.lba.to_le_bytes(), file.size.to_le_bytes()].concat());
                end = end.max(file.lba.saturating_add(file.size.div_ceil(SECTOR_BYTES as u32)));
            }
            let end = end.min(self.sectors());
            let stride = end.div_ceil(SAMPLE_RUNS).max(SECTORS_IN_A_RUN);
            for start in (0..end).step_by(stride as usize) {
                for lba in start..end.min(start + SECTORS_IN_A_RUN) {
                    hasher.update(&self.hash_of(lba).unwrap_or(0).to_le_bytes());
                }
            }
            hasher.finish()
        })
    }

    /// A sector that cannot be read must not end a run that never asked for it.
    fn quietly<T>(&self, read: impl FnOnce() -> T) -> T {
        let earlier = self.take_failure();
        let result = read();
        *lock(&self.image.failure) = earlier;
        result
    }
}
