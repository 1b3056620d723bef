//! Runs a renderer, and has the software one take over from a device that fails.
//!
//! A device keeps local memory to itself, so a lost device takes the latest drawing with it. The
//! supervisor therefore keeps a checkpoint of memory and a journal of the batches since. Drawing
//! those again in software gives the same bits.

use std::sync::Arc;

use super::director::Director;
use super::{Batch, Rasterizer, Stats};
use crate::memory::{LocalMemory, PageSet};
use crate::renderer::{Device, Fault, Renderer};

/// A journal that holds this much, or this many batches, is replaced by a new checkpoint.
const MOST_JOURNAL_BYTES: usize = 128 << 20;
const MOST_JOURNAL_BATCHES: usize = 2048;

#[derive(Default)]
struct Journal {
    checkpoint: LocalMemory,
    batches: Vec<Arc<Batch>>,
    bytes: usize,
}

impl Journal {
    fn starting_at(memory: &LocalMemory) -> Self {
        let mut journal = Self::default();
        journal.restart(memory);
        journal
    }

    fn restart(&mut self, memory: &LocalMemory) {
        self.checkpoint.copy_from(memory);
        self.batches.clear();
        self.bytes = 0;
    }

    fn is_full(&self) -> bool {
        self.bytes >= MOST_JOURNAL_BYTES || self.batches.len() >= MOST_JOURNAL_BATCHES
    }
}

pub struct Supervisor {
    renderer: Box<dyn Renderer>,
    /// There is one while a device draws.
    journal: Option<Journal>,
    /// The batches were made for an upscaling device.
    has_slivers: bool,
    /// The work that was done before the checkpoint, and has not been reported.
    stats: Stats,
    memory: Arc<LocalMemory>,
    rasterizer: Rasterizer,
    workers: usize,
}

impl Supervisor {
    pub fn new(
        memory: Arc<LocalMemory>,
        device: Option<Arc<dyn Device>>,
        rasterizer: Rasterizer,
        workers: usize,
    ) -> Self {
        let has_slivers = device.as_ref().is_some_and(|device| device.scale() > 1);
        let started = device.and_then(|device| device.start(memory.clone()).ok());
        let journal = started.is_some().then(|| Journal::starting_at(&memory));
        let renderer =
            started.unwrap_or_else(|| Box::new(Director::new(memory.clone(), rasterizer, workers)));
        let stats = Stats::default();
        Self { renderer, journal, has_slivers, stats, memory, rasterizer, workers }
    }

    pub fn run(&mut self, batch: &Arc<Batch>) {
        if self.journal.as_ref().is_some_and(Journal::is_full) {
            self.stats = self.finish();
        }
        let outcome = match &mut self.journal {
            Some(journal) => {
                journal.bytes += batch.allocated_bytes();
                journal.batches.push(batch.clone());
                self.renderer.run(batch)
            }
            None if self.has_slivers => self.renderer.run(&Arc::new(batch.without_slivers())),
            None => self.renderer.run(batch),
        };
        if outcome.is_err() {
            self.fall_back();
        }
    }

    pub fn read_back(&mut self, pages: &PageSet) {
        self.persist(|renderer| renderer.read_back(pages));
    }

    pub fn finish(&mut self) -> Stats {
        let mut stats = self.persist(|renderer| renderer.finish());
        stats += std::mem::take(&mut self.stats);
        if let Some(journal) = &mut self.journal {
            journal.restart(&self.memory);
        }
        stats
    }

    /// Makes a request, and makes it again of the software renderer if the device fails.
    fn persist<T>(&mut self, request: impl Fn(&mut dyn Renderer) -> Result<T, Fault>) -> T {
        loop {
            match request(&mut *self.renderer) {
                Ok(answer) => return answer,
                Err(_) => self.fall_back(),
            }
        }
    }

    fn fall_back(&mut self) {
        let journal = self.journal.take().expect("the software renderer never fails");
        self.renderer = Box::new(Director::new(self.memory.clone(), self.rasterizer, self.workers));
        self.memory.copy_from(&journal.checkpoint);
        for batch in &journal.batches {
            self.run(batch);
        }
    }
}
