//! Turns batches into jobs, and brings results back to the host.

use std::ops::Range;
use std::sync::Arc;

use twinstep_gs::Stats;
use twinstep_gs::renderer::{
    Batch, ClutLoad, Command, Fault, LocalMemory, PAGE_WORDS, PageSet, Renderer,
};

use crate::clut::Cluts;
use crate::context::Context;
use crate::draw::Pass;
use crate::layout::{CLUT_WORDS, COUNTED_TRIANGLES};
use crate::pages::Pages;
use crate::recorder::{Output, Recorder};
use crate::scan;

pub struct GpuRenderer {
    context: Arc<Context>,
    /// The host's copy, which is current only where it has been read back.
    memory: Arc<LocalMemory>,
    pub recorder: Recorder,
    /// The primitives that have no job yet. Jobs that are recorded meanwhile run before them.
    pub pass: Pass,
    pub cluts: Cluts,
    pub pages: Pages,
    /// The number of the last triangle, by which the kernels count each one once.
    pub last_triangle: u32,
}

impl GpuRenderer {
    pub fn new(context: Arc<Context>, memory: Arc<LocalMemory>) -> Self {
        Self {
            recorder: Recorder::new(context.clone(), &memory),
            context,
            memory,
            pass: Pass::default(),
            cluts: Cluts::default(),
            pages: Pages::default(),
            last_triangle: 0,
        }
    }

    pub fn close_pass(&mut self) {
        self.cluts.before_pass(&mut self.recorder);
        self.pass.record(&mut self.recorder, &mut self.pages);
    }

    /// Returns whether it has submitted.
    pub fn submit_if_due(&mut self) -> Result<bool, Fault> {
        let is_due = self.recorder.has_enough();
        if is_due {
            self.close_pass();
            self.recorder.submit()?;
        }
        Ok(is_due)
    }

    fn carry_out(&mut self, batch: &Batch) -> Result<(), Fault> {
        for command in &batch.commands {
            match command {
                Command::Draw(draw) => self.draw(&draw.state, batch.primitives(draw))?,
                Command::Upload(upload) => self.upload(upload, &batch.bytes[upload.bytes.clone()]),
                Command::Copy(copy) => self.copy(copy),
                Command::LoadClut(load) => self.load_clut(load),
                Command::Scan(scanout, reply) => {
                    self.close_pass();
                    // Whoever asked may have lost interest.
                    _ = reply.try_send(scan::picture(&mut self.recorder, scanout)?);
                }
            }
            self.submit_if_due()?;
        }
        Ok(())
    }

    fn load_clut(&mut self, load: &ClutLoad) {
        if self.cluts.is_repeat(load) {
            return;
        }
        let pages = PageSet::of(&load.buffer, load.rect());
        if self.pass.writes(&pages) || self.cluts.has_enough() {
            self.close_pass();
        }
        self.cluts.load(load, pages);
    }

    /// Reads `pages` into the host's memory, and returns the words of the `extra` runs.
    fn fetch(&mut self, pages: PageSet, extra: &[(Output, Range<u32>)]) -> Result<Vec<u32>, Fault> {
        let numbers: Vec<u32> = pages.iter().collect();
        let runs = numbers.chunk_by(|page, next| page + 1 == *next).map(|run| {
            (Output::Memory, run[0] * PAGE_WORDS..(run[0] + run.len() as u32) * PAGE_WORDS)
        });
        let runs: Vec<_> = runs.chain(extra.iter().cloned()).collect();
        self.pages.unread = self.pages.unread & !pages;
        self.recorder.read(&runs, |words| {
            let (contents, rest) = words.split_at(numbers.len() * PAGE_WORDS as usize);
            for (&page, words) in numbers.iter().zip(contents.chunks(PAGE_WORDS as usize)) {
                self.memory.set_page(page, words);
            }
            rest.to_vec()
        })
    }
}

impl Renderer for GpuRenderer {
    fn run(&mut self, batch: &Arc<Batch>) -> Result<(), Fault> {
        self.context.clone().guard(|| self.carry_out(batch))
    }

    fn read_back(&mut self, pages: &PageSet) -> Result<(), Fault> {
        if !self.pages.unread.meets(pages) && !self.pass.writes(pages) {
            return Ok(());
        }
        self.context.clone().guard(|| {
            self.close_pass();
            self.fetch(self.pages.unread & *pages, &[]).map(drop)
        })
    }

    fn finish(&mut self) -> Result<Stats, Fault> {
        self.context.clone().guard(|| {
            self.close_pass();
            let clut = self.cluts.current();
            let extra = [
                (Output::Memory, clut..clut + CLUT_WORDS),
                (Output::Counters, 0..COUNTED_TRIANGLES),
            ];
            let words = self.fetch(self.pages.unread, &extra)?;
            let (entries, counters) = words.split_first_chunk().expect("the CLUT buffer was read");
            self.memory.set_clut(entries);
            let mut stats = Stats::default();
            for &[low, high, triangles] in counters.as_chunks().0 {
                stats.pixels += u64::from(high) << 32 | u64::from(low);
                stats.triangles += u64::from(triangles);
            }
            Ok(stats)
        })
    }
}
