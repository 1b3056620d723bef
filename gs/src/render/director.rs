//! Carries out batches in order: transfers and texture decoding itself, draws through the bands.

use std::sync::Arc;

use super::bands::Bands;
use super::footprint::Footprint;
use super::painter::{Band, Levels, Painter, Source, Work};
use super::palette::Colours;
use super::targets::Targets;
use super::texture_cache::TextureCache;
use super::{Batch, Command, Draw, Rasterizer, Stats, Texels};
use crate::draw::texture::{MOST_LEVELS, Texture};
use crate::memory::{ClutLoad, LocalMemory, PageSet};

/// Bounding one primitive's texels takes about as long as decoding this many.
const TEXELS_PER_FOOTPRINT: usize = 64;
/// A texture up to this size is decoded whole at once.
const SMALL_TEXTURE: usize = 128 * 128;
/// How much decoded texture may pile up behind queued draws.
const MOST_QUEUED_BYTES: usize = 64 << 20;

pub struct Director {
    memory: Arc<LocalMemory>,
    rasterizer: Rasterizer,
    painter: Painter,
    bands: Bands,
    textures: TextureCache,
    /// For draws that sample their own target.
    scratch: Levels,
    colours: Colours,
    /// The last CLUT load and its pages, while doing it again would change nothing.
    last_clut: Option<(ClutLoad, PageSet)>,
}

impl Director {
    /// With fewer than two `workers`, or if the host gives no threads, the director itself draws.
    pub fn new(memory: Arc<LocalMemory>, rasterizer: Rasterizer, workers: usize) -> Self {
        Self {
            rasterizer,
            painter: Painter::new(memory.clone()),
            bands: Bands::spawn(&memory, if workers > 1 { workers } else { 0 }).unwrap_or_default(),
            textures: TextureCache::default(),
            scratch: Levels::default(),
            colours: Colours::default(),
            last_clut: None,
            memory,
        }
    }

    pub fn run(&mut self, batch: &Arc<Batch>) {
        let fast = self.rasterizer == Rasterizer::Fast;
        for (index, command) in batch.commands.iter().enumerate() {
            match command {
                Command::Draw(draw) => self.draw(batch, index, draw),
                Command::Upload(upload) => {
                    let (area, bytes) = (&upload.area, &batch.bytes[upload.bytes.clone()]);
                    self.prepare_write(&PageSet::of_area(area));
                    if fast {
                        self.memory.upload_blocks(area, upload.pixels(), bytes);
                    } else {
                        self.memory.upload(area, upload.pixels(), upload.first, bytes);
                    }
                }
                Command::Copy(copy) => {
                    self.bands.wait_to_read(&PageSet::of_area(&copy.from));
                    self.prepare_write(&PageSet::of_area(&copy.to));
                    if fast { self.memory.copy_blocks(copy) } else { self.memory.copy(copy) }
                }
                Command::LoadClut(load) => self.load_clut(load),
                Command::Scan(scanout, reply) => {
                    self.bands.wait();
                    // Whoever asked may have lost interest.
                    _ = reply.send(scanout.read(&self.memory));
                }
            }
        }
        self.bands.send();
    }

    /// Waits for all drawing, and returns the work done since the last call.
    pub fn finish(&mut self) -> Stats {
        self.bands.wait();
        std::mem::take(&mut self.bands.stats)
    }

    fn prepare_write(&mut self, pages: &PageSet) {
        self.bands.send();
        self.bands.wait_to_write(pages);
        self.note_write(pages);
    }

    fn note_write(&mut self, pages: &PageSet) {
        self.textures.note_write(pages);
        self.last_clut.take_if(|(_, source)| source.meets(pages));
    }

    fn load_clut(&mut self, load: &ClutLoad) {
        if self.last_clut.as_ref().is_some_and(|(last, _)| last == load) {
            return;
        }
        let pages = PageSet::of(&load.buffer, load.rect());
        self.bands.wait_to_read(&pages);
        let fast = self.rasterizer == Rasterizer::Fast;
        if fast {
            self.memory.load_clut_blocks(load);
        } else {
            self.memory.load_clut(load);
        }
        self.colours.forget_palette();
        self.last_clut = fast.then_some((*load, pages));
    }

    fn draw(&mut self, batch: &Arc<Batch>, command: usize, draw: &Draw) {
        let (state, primitives) = (&draw.state, batch.primitives(draw));
        let targets = Targets::of(state, primitives.bounds());
        let work = Work { state, primitives, aliased: targets.aliased, band: &Band::ALL };
        let texture = state.mode.tme().then(|| Texture::new(state));
        if texture.is_some() {
            self.colours.update(&self.memory, state);
        }
        let mut sampled = PageSet::default();
        let source = if self.rasterizer == Rasterizer::Plain || !self.painter.has_fast_path() {
            if let Some(texture) = texture.as_ref().filter(|_| self.bands.has_threads()) {
                sampled = Footprint::of_all(state, texture, primitives).pages(texture);
            }
            Source::Memory(self.colours.palette.clone())
        } else if let Some(texture) = &texture {
            let Some(levels) = self.decode(work, texture, &targets.written) else {
                self.draw_from_own_target(work, texture);
                return self.note_write(&targets.written);
            };
            Source::Decoded(levels)
        } else {
            Source::Decoded(Levels::default())
        };
        if self.bands.has_threads() && !targets.aliased && !sampled.meets(&targets.written) {
            self.bands.queue(batch, command, source, &targets, sampled);
        } else {
            self.bands.wait();
            self.bands.stats += self.painter.paint(work, &source).stats(state.shape);
        }
        self.note_write(&targets.written);
    }

    /// The draw's texels, or `None` if it writes pages that it samples.
    fn decode(&mut self, work: Work<'_>, texture: &Texture, written: &PageSet) -> Option<Levels> {
        self.textures.trim();
        if self.textures.allocated > MOST_QUEUED_BYTES {
            self.textures.allocated = 0;
            self.bands.wait();
        }
        let mut entries = [0; MOST_LEVELS];
        let (mut pages, mut complete, mut worth_bounding) = (PageSet::default(), true, false);
        for level in texture.used_levels() {
            entries[level] = self.textures.find(&texture.levels[level], &self.colours);
            let entry = self.textures.entry(entries[level]);
            pages |= entry.pages;
            if !entry.is_complete() {
                complete = false;
                entry.bounded_primitives += work.primitives.len();
                let spent = entry.bounded_primitives * TEXELS_PER_FOOTPRINT;
                worth_bounding |= entry.extent().area() as usize > SMALL_TEXTURE + spent;
            }
        }
        let mut footprint = Footprint::EVERYTHING;
        if worth_bounding || pages.meets(written) || !complete && self.bands.is_writing(&pages) {
            footprint = Footprint::of_all(work.state, texture, work.primitives);
            if pages.meets(written) && footprint.pages(texture).meets(written) {
                return None;
            }
        }
        let mut levels = Levels::default();
        for level in texture.used_levels() {
            let index = entries[level];
            if !self.textures.entry(index).is_complete() {
                let whole = footprint == Footprint::EVERYTHING && !pages.meets(written);
                let extent = whole.then(|| self.textures.entry(index).extent());
                for rect in
                    extent.into_iter().chain(footprint.rects(texture, level).filter(|_| !whole))
                {
                    let pages = self.textures.entry(index).missing_pages(rect);
                    self.bands.wait_to_read(&pages);
                    self.textures.decode(index, &self.memory, &self.colours, rect, pages);
                }
            }
            levels[level] = Some(self.textures.entry(index).texels.clone());
        }
        Some(levels)
    }

    /// Each primitive must see the ones before it, so its few blocks are decoded just before it.
    fn draw_from_own_target(&mut self, work: Work<'_>, texture: &Texture) {
        self.bands.wait();
        for level in texture.used_levels() {
            let size = Texels::size_for(&texture.levels[level]);
            self.scratch[level].take_if(|texels| texels.size() != size);
            self.scratch[level].get_or_insert_with(|| Arc::new(Texels::new(size)));
        }
        let decoded = Source::Decoded(self.scratch.clone());
        let direct = Source::Memory(self.colours.palette.clone());
        for (index, primitive) in work.primitives.iter().enumerate() {
            let footprint = Footprint::of(work.state, texture, &primitive);
            let rects = || {
                let of_level =
                    |level| footprint.rects(texture, level).map(move |rect| (level, rect));
                texture.used_levels().flat_map(of_level)
            };
            let texels: u64 = rects().map(|(_, rect)| rect.area()).sum();
            let source = if texels > 1024 + 64 * primitive.bounds().area() {
                &direct
            } else {
                for (level, rect) in rects() {
                    let colours = (&*self.colours.palette, self.colours.texa);
                    if let Some(texels) = &self.scratch[level] {
                        texels.decode(&self.memory, &texture.levels[level].buffer, colours, rect);
                    }
                }
                &decoded
            };
            let one = Work { primitives: work.primitives.only(index), ..work };
            self.bands.stats += self.painter.paint(one, source).stats(work.state.shape);
        }
    }
}
