//! The CLUT buffer: 512 halfwords. A 32-bit entry has its low half in the first 256 and its high
//! half in the second.

use std::sync::atomic::Ordering::Relaxed;

use super::{Buffer, CLUT_HALFWORDS, Format, LocalMemory, Rect, texel_16};
use crate::registers::{Tex0, TexA, TexClut};

/// The colours that a texture's indices stand for.
pub type Palette = [u32; 256];

pub fn has_wide_entries(tex0: Tex0) -> bool {
    tex0.cpsm() & 2 == 0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClutLoad {
    pub buffer: Buffer,
    pub entries: u32,
    /// CSM2: the entries are one row, which starts here.
    pub row: Option<(u32, u32)>,
    /// The halfword of the CLUT buffer that the first entry goes to.
    pub first: u32,
}

impl ClutLoad {
    pub fn new(tex0: Tex0, texclut: TexClut) -> Self {
        let psm = if has_wide_entries(tex0) { 0 } else { tex0.cpsm() & 0xa };
        let width = if tex0.csm2() { texclut.cbw() } else { 1 };
        Self {
            buffer: Buffer::new(tex0.cbp(), width, psm),
            entries: 1 << Format::from_psm(tex0.psm()).bits().min(8),
            row: tex0.csm2().then(|| (texclut.cou() * 16, texclut.cov())),
            first: tex0.csa() * 16,
        }
    }

    /// The pixels that it reads.
    pub fn rect(&self) -> Rect {
        let ((left, top), (right, bottom)) = (self.position(0), self.position(self.entries - 1));
        Rect {
            left: left as i32,
            top: top as i32,
            right: right as i32 + 1,
            bottom: bottom as i32 + 1,
        }
    }

    /// Where an entry lies. CSM1 stores each 16 entries as 8x2 pixels, two such groups abreast.
    fn position(&self, entry: u32) -> (u32, u32) {
        match self.row {
            Some((x, y)) => (x + entry, y),
            None => (entry & 7 | entry >> 1 & 8, entry >> 3 & 1 | entry >> 5 << 1),
        }
    }
}

impl LocalMemory {
    /// The CLUT buffer as 32-bit entries.
    pub fn clut(&self) -> [u32; 256] {
        let halfword = |slot: usize| u32::from(self.clut[slot].load(Relaxed));
        std::array::from_fn(|slot| halfword(slot) | halfword(slot + 256) << 16)
    }

    pub fn set_clut(&self, entries: &[u32; 256]) {
        for (slot, entry) in entries.iter().enumerate() {
            self.clut[slot].store(*entry as u16, Relaxed);
            self.clut[slot + 256].store((entry >> 16) as u16, Relaxed);
        }
    }

    pub fn load_clut(&self, load: &ClutLoad) {
        for entry in (0..load.entries).step_by(8) {
            let ((x, y), mut colours) = (load.position(entry), [0; 8]);
            self.read_row(&load.buffer, x, y, &mut colours);
            self.store_entries(load, entry, colours);
        }
    }

    /// [`LocalMemory::load_clut`], by whole blocks for 256 entries of 32 bits.
    pub fn load_clut_blocks(&self, load: &ClutLoad) {
        if load.entries != 256 || load.row.is_some() || load.buffer.format != Format::Ct32 {
            return self.load_clut(load);
        }
        for first in [0, 16, 128, 144] {
            let (x, y) = load.position(first);
            for (row, colours) in (0..).zip(self.read_block(load.buffer.block(x, y))) {
                self.store_entries(load, first + row % 2 * 8 + row / 2 * 32, colours);
            }
        }
    }

    #[inline(always)]
    fn store_entries(&self, load: &ClutLoad, entry: u32, colours: [u32; 8]) {
        let store = |slot: usize, shift: u32| {
            for (halfword, colour) in self.clut[slot..slot + 8].iter().zip(colours) {
                halfword.store((colour >> shift) as u16, Relaxed);
            }
        };
        let slot = (load.first + entry) as usize;
        if load.buffer.format == Format::Ct32 {
            store(slot % 256, 0);
            store(slot % 256 + 256, 16);
        } else {
            store(slot % CLUT_HALFWORDS, 0);
        }
    }

    /// Fills in as many entries of `palette` as the texture can index.
    pub fn read_palette(&self, tex0: Tex0, texa: TexA, palette: &mut Palette) {
        let entries = 1 << Format::from_psm(tex0.psm()).bits().min(8);
        let halfword = |slot: usize| self.clut[slot % CLUT_HALFWORDS].load(Relaxed) as u32;
        for (slot, colour) in (tex0.csa() as usize * 16..).zip(&mut palette[..entries]) {
            *colour = if has_wide_entries(tex0) {
                halfword(slot % 256) | halfword(slot % 256 + 256) << 16
            } else {
                texel_16(halfword(slot), texa)
            };
        }
    }
}
