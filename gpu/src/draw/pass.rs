//! The open pass: its primitives, the memory that they use, and the jobs that draw them.
//!
//! Every texel of a pass is as it was before the pass. Pages that it both samples and writes are
//! copied first, and a primitive that samples what an earlier one wrote starts a new pass.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use twinstep_gs::renderer::{Buffer, Footprint, PageSet, Rect, Targets, Texture};

use super::columns::{self, ColumnSet};
use super::tiles::Tiles;
use super::{Part, Setup, Usage};
use crate::kernels::Kernel;
use crate::layout::packed_buffer;
use crate::pages::{Pages, keep_earlier};
use crate::recorder::{Recorder, SERIAL_WORK};

/// How many parts a tile may have, and how many steps an ordered job. Drawing a part takes up to 15
/// turns of loops, and Mesa's software driver ends a thread's loops at 65,535.
const MOST_STEPS: u32 = 2048;
/// A job has up to 65,535 groups along each axis.
const MOST_TILES: u32 = 1 << 15;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    frame: u32,
    zbuffer: u32,
    /// Where its table of tiles starts; or in an ordered job, its parts and how many there are.
    first: u32,
    count: u32,
    earlier_pages: [u32; 16],
}

/// The frame buffer or the Z buffer.
#[derive(Clone, Copy, Default)]
struct Target {
    buffer: Option<Buffer>,
    pages: PageSet,
    /// The bits of a pixel that can change.
    bits: u32,
}

impl Target {
    fn has_half_words(&self) -> bool {
        self.buffer.is_some_and(|buffer| buffer.format.bits() == 16)
    }
}

#[derive(Default)]
struct Claims {
    targets: [Target; 2],
    /// Two pixels may share a word, so the pass is drawn in order and not in tiles.
    is_ordered: bool,
    sampled: PageSet,
    written: PageSet,
    /// Those of the written pages that the set of columns says nothing of.
    written_whole: PageSet,
    parts: Range<usize>,
}

#[derive(Default)]
pub struct Pass {
    claims: Option<Claims>,
    columns: ColumnSet,
    tiles: Tiles,
}

/// How many steps an ordered job takes over `bounds`.
fn steps_over(bounds: Rect) -> u32 {
    (bounds.width() as u32).div_ceil(8) * (bounds.height() as u32).div_ceil(8)
}

impl Pass {
    pub fn is_open(&self) -> bool {
        self.claims.is_some()
    }

    pub fn is_full(&self) -> bool {
        self.tiles.longest >= MOST_STEPS
    }

    pub fn writes(&self, pages: &PageSet) -> bool {
        self.claims.as_ref().is_some_and(|claims| claims.written.meets(pages))
    }

    pub fn touches(&self, pages: &PageSet) -> bool {
        self.claims.as_ref().is_some_and(|Claims { targets: [frame, depth], sampled, .. }| {
            (frame.pages | depth.pages | *sampled).meets(pages)
        })
    }

    /// Whether it may write a texel of `footprint`, which lies in `pages`.
    pub fn writes_texels(&self, texture: &Texture, footprint: &Footprint, pages: &PageSet) -> bool {
        let Some(claims) = self.claims.as_ref().filter(|_| self.writes(pages)) else {
            return false;
        };
        claims.written_whole.meets(pages)
            || texture.used_levels().any(|level| {
                let buffer = &texture.levels[level].buffer;
                let mut rects = footprint.rects(texture, level);
                rects.any(|rect| !columns::can_track(rect) || self.columns.meets(buffer, rect))
            })
    }

    /// Whether primitives with these targets can join.
    pub fn suits(&self, targets: &Targets) -> bool {
        let Some(claims) = &self.claims else { return true };
        let pairs = [0, 1].map(|index| (&claims.targets[index], &targets.buffers[index]));
        let is_same = pairs.iter().all(|(own, (buffer, pages))| {
            pages.is_empty() || own.buffer.is_none_or(|own| own == *buffer)
        });
        let [frame, depth] = pairs.map(|(own, (_, pages))| own.pages | *pages);
        is_same
            && claims.is_ordered == targets.aliased
            && (claims.is_ordered || !frame.meets(&depth))
    }

    /// Notes the memory that the next primitives use.
    pub fn claim(&mut self, recorder: &Recorder, setup: &Setup<'_>, usage: &Usage) {
        let Usage { targets, sampled, by_columns } = usage;
        let claims = self.claims.get_or_insert_with(|| {
            let parts = recorder.parts.len()..recorder.parts.len();
            Claims { is_ordered: targets.aliased, parts, ..Claims::default() }
        });
        let (effects, z_format) = (setup.effects, setup.state.zbuffer().format);
        let bits = [effects.frame_bits, if effects.writes_z { z_format.mask() } else { 0 }];
        for ((own, (buffer, pages)), bits) in
            claims.targets.iter_mut().zip(targets.buffers).zip(bits)
        {
            if !pages.is_empty() {
                *own = Target {
                    buffer: Some(buffer),
                    pages: own.pages | pages,
                    bits: own.bits | bits,
                };
            }
        }
        claims.sampled |= *sampled;
        claims.written |= targets.written;
        if !by_columns {
            claims.written_whole |= targets.written;
        }
    }

    pub fn claim_columns(&mut self, setup: &Setup<'_>, bounds: Rect) {
        if setup.effects.frame_bits != 0 {
            self.columns.insert(&setup.state.frame(), bounds);
        }
        if setup.effects.writes_z {
            self.columns.insert(&setup.state.zbuffer(), bounds);
        }
    }

    pub fn add(&mut self, recorder: &mut Recorder, part: Part) {
        let claims = self.claims.as_mut().expect("a primitive claims its memory first");
        if claims.is_ordered {
            // A part that is too large for one job is cut into bands of rows.
            let bounds = part.bounds();
            let rows = MOST_STEPS / (bounds.width() as u32).div_ceil(8) * 8;
            for top in (bounds.top..bounds.bottom).step_by(rows as usize) {
                let bottom = bounds.bottom.min(top + rows as i32);
                recorder.parts.push(part.within(Rect { top, bottom, ..bounds }));
            }
            recorder.work += u64::from(steps_over(bounds)) * SERIAL_WORK;
        } else {
            let tiles = self.tiles.add(&part, recorder.parts.len() as u32);
            recorder.parts.push(part);
            recorder.work += tiles as u64 * u64::from(recorder.scale().pow(2));
        }
        claims.parts.end = recorder.parts.len();
    }

    /// Adds the jobs that draw it, and closes it.
    pub fn record(&mut self, recorder: &mut Recorder, pages: &mut Pages) {
        let Some(claims) = self.claims.take() else { return };
        self.columns.clear();
        pages.unread |= claims.written;
        let scale = recorder.scale();
        for target in claims.targets.iter().filter(|_| scale > 1) {
            let bits = if target.has_half_words() { target.bits * 0x1_0001 } else { target.bits };
            pages.fill_samples(recorder, target.pages, bits);
        }
        let earlier = claims.sampled & claims.written;
        keep_earlier(recorder, earlier);
        // A buffer that is not used is read, to no effect.
        let [frame, zbuffer] = claims
            .targets
            .map(|target| packed_buffer(&target.buffer.unwrap_or(Buffer::new(0, 1, 0))));
        let mut job = Job { frame, zbuffer, ..Job::zeroed() };
        for page in earlier.iter() {
            job.earlier_pages[page as usize / 32] |= 1 << (page % 32);
        }
        let (kernels, runs) = if claims.is_ordered {
            ([Kernel::Ordered, Kernel::OrderedSamples], ordered_runs(recorder, claims.parts))
        } else {
            let is_split = claims.targets.iter().any(|it| it.has_half_words() && it.bits != 0);
            ([Kernel::Tiled, Kernel::TiledSamples], self.tiled_runs(recorder, is_split))
        };
        for (first, count) in runs {
            let (job, down) =
                (Job { first, count, ..job }, if claims.is_ordered { 1 } else { count });
            recorder.add_job(kernels[0], &job, [1, down]);
            if scale > 1 {
                recorder.add_job(kernels[1], &job, [scale * scale, down]);
            }
        }
    }

    /// The first word and the number of tiles of each job. Pixels of 16 bits share their words with
    /// the next tile's, so with `is_split` even and odd columns of tiles have separate jobs.
    fn tiled_runs(&mut self, recorder: &mut Recorder, is_split: bool) -> Vec<(u32, u32)> {
        let table = recorder.words.len() as u32;
        let [even, odd] = self.tiles.write(&mut recorder.words);
        let split = if is_split { even } else { 0 };
        let runs = |tiles: Range<u32>| {
            let firsts = tiles.clone().step_by(MOST_TILES as usize);
            firsts.map(move |first| (table + 3 * first, MOST_TILES.min(tiles.end - first)))
        };
        runs(0..split).chain(runs(split..even + odd)).collect()
    }
}

/// The first part and the number of parts of each job.
fn ordered_runs(recorder: &Recorder, parts: Range<usize>) -> Vec<(u32, u32)> {
    let (mut runs, mut steps) = (Vec::<(u32, u32)>::new(), 0);
    for index in parts {
        let own = steps_over(recorder.parts[index].bounds());
        match runs.last_mut() {
            Some((_, count)) if steps + own <= MOST_STEPS => {
                (*count, steps) = (*count + 1, steps + own);
            }
            _ => {
                runs.push((index as u32, 1));
                steps = own;
            }
        }
    }
    runs
}
