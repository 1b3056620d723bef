//! The software renderer. It carries out batches in order: transfers and texture decoding itself,
//! draws through the bands.

use std::sync::Arc;

use super::bands::Bands;
use super::footprint::Footprint;
use super::painter::{Band, Levels, Painter, Source, Work};
use super::palette::Colours;
use super::targets::Targets;
use super::texture_cache::{Entry, TextureCache};
use super::{Batch, Command, Draw, Rasterizer, Stats, Texels, Undecoded};
use crate::draw::texture::{MOST_LEVELS, Texture};
use crate::draw::{DrawState, Primitive};
use crate::memory::{ClutLoad, LocalMemory, PageSet};
use crate::renderer::{Fault, Renderer};

/// Bounding one primitive's texels takes about as long as decoding this many.
const TEXELS_PER_FOOTPRINT: usize = 64;
/// A texture up to this size is decoded whole at once.
const SMALL_TEXTURE: usize = 128 * 128;
/// A pixel whose texels come straight from memory takes about as long as decoding this many.
/// Setting up a primitive takes as long as a few pixels.
const TEXELS_PER_PIXEL: u64 = 16;
const PIXELS_PER_PRIMITIVE: u64 = 4;
/// On its own target, a primitive whose bounds hold no more pixels than this is not worth decoding for.
const FEW_PIXELS: u64 = 256;
/// How much decoded texture may pile up behind queued draws.
const MOST_QUEUED_BYTES: usize = 64 << 20;

/// How a textured draw gets its texels.
enum Sampling {
    Decoded(Levels),
    /// Decoding would take longer than reading each texel from memory.
    Undecoded,
    Plain,
    /// The draw writes pages that it samples.
    OwnTarget,
}

/// How many texels it is worth decoding to draw `primitive`.
fn allowance(state: &DrawState, primitive: &Primitive) -> u64 {
    (state.pixels(primitive) + PIXELS_PER_PRIMITIVE) * TEXELS_PER_PIXEL
}

/// Whether `cost` texels of decoding are paid for by this draw, and by the `savings` of those before
/// it that went without.
fn can_afford(savings: &mut u64, work: Work<'_>, cost: u64) -> bool {
    let mut primitives = work.primitives.iter();
    while *savings < cost {
        let Some(primitive) = primitives.next() else { return false };
        *savings += allowance(work.state, &primitive);
    }
    *savings -= cost;
    true
}

pub struct Director {
    memory: Arc<LocalMemory>,
    rasterizer: Rasterizer,
    painter: Painter,
    bands: Bands,
    textures: TextureCache,
    /// For draws that sample their own target.
    scratch: Levels,
    /// What such draws have earned towards a new `scratch`, in texels.
    scratch_savings: u64,
    colours: Colours,
    /// The last CLUT load and its pages, while doing it again would change nothing.
    last_clut: Option<(ClutLoad, PageSet)>,
}

impl Renderer for Director {
    fn run(&mut self, batch: &Arc<Batch>) -> Result<(), Fault> {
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
                    // Whoever asked may have lost interest, or had an answer from a lost device.
                    _ = reply.try_send(scanout.read(&self.memory));
                }
            }
        }
        self.bands.send();
        Ok(())
    }

    fn read_back(&mut self, _: &PageSet) -> Result<(), Fault> {
        self.bands.wait();
        Ok(())
    }

    fn finish(&mut self) -> Result<Stats, Fault> {
        self.bands.wait();
        Ok(std::mem::take(&mut self.bands.stats))
    }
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
            scratch_savings: 0,
            colours: Colours::default(),
            last_clut: None,
            memory,
        }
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
        let sampling = match &texture {
            _ if self.rasterizer == Rasterizer::Plain || !self.painter.has_fast_path() => {
                Sampling::Plain
            }
            Some(texture) => self.decode(work, texture, &targets.written),
            None => Sampling::Decoded(Levels::default()),
        };
        let mut sampled = PageSet::default();
        let source = match (sampling, &texture) {
            (Sampling::Decoded(levels), _) => Source::Decoded(levels),
            (Sampling::OwnTarget, Some(texture)) => {
                self.draw_from_own_target(work, texture);
                return self.note_write(&targets.written);
            }
            (sampling, texture) => {
                if let Some(texture) = texture.as_ref().filter(|_| self.bands.has_threads()) {
                    sampled = Footprint::of_all(state, texture, primitives).pages(texture);
                }
                let palette = self.colours.palette.clone();
                match sampling {
                    Sampling::Undecoded => {
                        Source::Undecoded(Undecoded { palette, own_target: false })
                    }
                    _ => Source::Memory(palette),
                }
            }
        };
        if self.bands.has_threads() && !targets.aliased && !sampled.meets(&targets.written) {
            self.bands.queue(batch, command, source, &targets, sampled);
        } else {
            self.bands.wait();
            self.paint(work, &source);
        }
        self.note_write(&targets.written);
    }

    fn decode(&mut self, work: Work<'_>, texture: &Texture, written: &PageSet) -> Sampling {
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
            // The first primitive usually tells, and spares the others' footprints.
            for count in [1, work.primitives.len()] {
                footprint = Footprint::of_all(work.state, texture, work.primitives.part(0..count));
                if pages.meets(written) && footprint.pages(texture).meets(written) {
                    return Sampling::OwnTarget;
                }
            }
        }
        let whole = footprint == Footprint::EVERYTHING && !pages.meets(written);
        let wanted = |entry: &Entry, level: usize| {
            let (extent, parts) = (entry.extent(), footprint.rects(texture, level));
            whole.then_some(extent).into_iter().chain(parts.filter(move |_| !whole))
        };
        if !complete {
            let mut cost = 0;
            for level in texture.used_levels() {
                let entry = self.textures.entry(entries[level]);
                cost += wanted(entry, level).map(|rect| entry.cost_of(rect)).sum::<u64>();
            }
            let first = self.textures.entry(entries[texture.used_levels().start]);
            if !can_afford(&mut first.savings, work, cost) {
                return Sampling::Undecoded;
            }
        }
        let mut levels = Levels::default();
        for level in texture.used_levels() {
            let index = entries[level];
            if !self.textures.entry(index).is_complete() {
                for rect in wanted(self.textures.entry(index), level) {
                    let pages = self.textures.entry(index).missing_pages(rect);
                    self.bands.wait_to_read(&pages);
                    self.textures.decode(index, &self.memory, &self.colours, rect, pages);
                }
            }
            levels[level] = Some(self.textures.texels(index));
        }
        Sampling::Decoded(levels)
    }

    /// Gives `scratch` the sizes of the texture's levels, unless the draw is too small for that.
    fn size_scratch(&mut self, work: Work<'_>, texture: &Texture) -> bool {
        for level in texture.used_levels() {
            let size = Texels::size_for(&texture.levels[level]);
            if self.scratch[level].as_ref().is_none_or(|texels| texels.size() != size) {
                if !can_afford(&mut self.scratch_savings, work, Texels::cost_of_new(size)) {
                    return false;
                }
                self.scratch[level] = Some(Arc::new(Texels::new(size)));
            }
        }
        true
    }

    /// Each primitive must see the ones before it. A large one has its few blocks decoded just before
    /// it, and the others read their texels from memory.
    fn draw_from_own_target(&mut self, work: Work<'_>, texture: &Texture) {
        self.bands.wait();
        let palette = self.colours.palette.clone();
        let (undecoded, mut drawn) =
            (Source::Undecoded(Undecoded { palette, own_target: true }), 0);
        for (index, primitive) in work.primitives.iter().enumerate() {
            if primitive.bounds().area() <= FEW_PIXELS {
                continue;
            }
            let footprint = Footprint::of(work.state, texture, &primitive);
            let rects = || {
                let of_level =
                    |level| footprint.rects(texture, level).map(move |rect| (level, rect));
                texture.used_levels().flat_map(of_level)
            };
            let one = Work { primitives: work.primitives.part(index..index + 1), ..work };
            let decoding: u64 = rects().map(|(_, rect)| rect.area()).sum();
            if decoding > allowance(work.state, &primitive) || !self.size_scratch(one, texture) {
                continue;
            }
            self.paint(Work { primitives: work.primitives.part(drawn..index), ..work }, &undecoded);
            for (level, rect) in rects() {
                let colours = (&*self.colours.palette, self.colours.texa);
                if let Some(texels) = &self.scratch[level] {
                    texels.decode(&self.memory, &texture.levels[level].buffer, colours, rect);
                }
            }
            self.paint(one, &Source::Decoded(self.scratch.clone()));
            drawn = index + 1;
        }
        let rest = work.primitives.part(drawn..work.primitives.len());
        self.paint(Work { primitives: rest, ..work }, &undecoded);
    }

    /// Draws on this thread, while the bands are idle.
    fn paint(&mut self, work: Work<'_>, source: &Source) {
        if !work.primitives.is_empty() {
            self.bands.stats += self.painter.paint(work, source).stats(work.state.shape);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Gs;
    use crate::registers::address::{PRIM, SCISSOR_1, TEX0_1, XYZ2};
    use crate::registers::{Prim, Tex0};

    /// The bytes that are decoded for lines of 512 pixels with 512x512 textures at `bases`.
    fn decoded_for(bases: impl Iterator<Item = u32>) -> usize {
        let mut gs = Gs::new();
        gs.write_register(SCISSOR_1, 511 << 16);
        for (index, base) in (0..).zip(bases) {
            let tex0 = Tex0(0).with_tbp0(0x1000 + base).with_tbw(8).with_tw(9).with_th(9);
            gs.write_register(TEX0_1, tex0.0);
            gs.write_register(PRIM, Prim(1).with_tme(true).with_abe(index % 2 == 0).0);
            gs.write_register(XYZ2, 0);
            gs.write_register(XYZ2, 512 << 4);
        }
        gs.close_draw();
        let mut director = Director::new(Arc::default(), Rasterizer::Fast, 0);
        director.run(&Arc::new(std::mem::take(&mut gs.renderer.batch))).unwrap();
        director.textures.allocated
    }

    #[test]
    fn decoding_keeps_in_proportion_to_the_pixels_drawn() {
        if !Painter::new(Arc::default()).has_fast_path() {
            return twinstep_testing::skip("this host has no fast rasterizer");
        }
        let one_texture = Texels::new([512, 512]).bytes();
        assert_eq!(decoded_for(0..100), 0);
        assert_eq!(decoded_for(std::iter::repeat_n(0, 10)), 0);
        assert_eq!(decoded_for(std::iter::repeat_n(0, 100)), one_texture);
    }
}
