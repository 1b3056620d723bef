//! CLUT loads. Each makes a new version of the CLUT buffer, and one job does many.

use bytemuck::{Pod, Zeroable};
use twinstep_gs::renderer::{ClutLoad, PageSet};

use crate::kernels::Kernel;
use crate::layout::{CLUT_VERSIONS, CLUT_WORDS, CLUTS, packed_buffer};
use crate::recorder::Recorder;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    first: u32,
    count: u32,
    version: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Load {
    buffer: u32,
    entries: u32,
    first_slot: u32,
    is_row: u32,
    row: [u32; 2],
}

#[derive(Default)]
pub struct Cluts {
    /// The version before the waiting loads.
    version: u32,
    waiting: Vec<Load>,
    /// The pages that those read.
    sources: PageSet,
    /// The last load and its pages, while doing it again would change nothing.
    last: Option<(ClutLoad, PageSet)>,
    since_pass: u32,
}

impl Cluts {
    /// Where the latest version lies, once the waiting loads are done.
    pub fn current(&self) -> u32 {
        CLUTS + (self.version + self.waiting.len() as u32) % CLUT_VERSIONS * CLUT_WORDS
    }

    pub fn is_repeat(&self, load: &ClutLoad) -> bool {
        self.last.as_ref().is_some_and(|(last, _)| last == load)
    }

    /// Whether the open pass must be drawn, before the ring comes round to a version that it uses.
    pub fn has_enough(&self) -> bool {
        self.since_pass >= CLUT_VERSIONS / 2
    }

    pub fn load(&mut self, load: &ClutLoad, pages: PageSet) {
        self.waiting.push(Load {
            buffer: packed_buffer(&load.buffer),
            entries: load.entries,
            first_slot: load.first,
            is_row: load.row.is_some().into(),
            row: load.row.unwrap_or_default().into(),
        });
        self.sources |= pages;
        self.last = Some((*load, pages));
        self.since_pass += 1;
    }

    /// A draw that comes after the loads so far writes `pages`.
    pub fn note_write(&mut self, pages: &PageSet) {
        self.last.take_if(|(_, source)| source.meets(pages));
    }

    /// The next job writes `pages`.
    pub fn before_transfer(&mut self, recorder: &mut Recorder, pages: &PageSet) {
        self.note_write(pages);
        if self.sources.meets(pages) {
            self.record(recorder);
        }
    }

    pub fn before_pass(&mut self, recorder: &mut Recorder) {
        self.record(recorder);
        self.since_pass = 0;
    }

    fn record(&mut self, recorder: &mut Recorder) {
        let count = self.waiting.len() as u32;
        if count > 0 {
            let first = recorder.add_words(bytemuck::cast_slice(&self.waiting).iter().copied());
            recorder.add_job(
                Kernel::LoadCluts,
                &Job { first, count, version: self.version },
                [1, 1],
            );
            self.version = (self.version + count) % CLUT_VERSIONS;
            self.waiting.clear();
            self.sources = PageSet::default();
        }
    }
}
