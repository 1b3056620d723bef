//! Decoded textures, kept until the memory under them is written.
//!
//! A texture is decoded a tile at a time, a tile being a page's worth of its texels.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Texels;
use super::palette::Colours;
use crate::draw::texture::Level;
use crate::memory::{Buffer, LocalMemory, PageSet, Rect};

const MOST_BYTES: usize = 48 << 20;
const MOST_ENTRIES: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    buffer: Buffer,
    size: [u32; 2],
    colours: u128,
}

pub struct Entry {
    key: Key,
    /// Allocated when the texture is first decoded.
    texels: Option<Arc<Texels>>,
    /// The pages under the whole texture.
    pub pages: PageSet,
    /// The pages under the decoded tiles, and those of them that have been written since.
    decoded_from: PageSet,
    stale: PageSet,
    /// For each row of tiles, a bit for each decoded one.
    decoded: [u16; 32],
    missing_tiles: u32,
    /// Primitives whose footprint was worked out because tiles were missing.
    pub bounded_primitives: usize,
    /// Texels of decoding that draws of this texture have earned and not spent.
    pub savings: u64,
    last_used: u64,
}

impl Entry {
    fn new(key: Key) -> Self {
        let mut entry = Self {
            key,
            texels: None,
            pages: PageSet::default(),
            decoded_from: PageSet::default(),
            stale: PageSet::default(),
            decoded: [0; 32],
            missing_tiles: 0,
            bounded_primitives: 0,
            savings: 0,
            last_used: 0,
        };
        entry.pages = PageSet::of(&key.buffer, entry.extent());
        entry.missing_tiles = (entry.extent().area() / entry.tile_texels()) as u32;
        entry
    }

    fn tile_texels(&self) -> u64 {
        let (layout, [width, height]) = (self.key.buffer.format.layout(), self.key.size);
        u64::from(width.min(1 << layout.page_width) * height.min(1 << layout.page_height))
    }

    fn bytes(&self) -> usize {
        self.texels.as_ref().map_or(0, |texels| texels.bytes())
    }

    /// The work of decoding `rect`, in texels.
    pub fn cost_of(&self, rect: Rect) -> u64 {
        let tiles = if rect == self.extent() {
            self.missing_tiles as usize
        } else {
            self.tiles(rect).filter(|(row, bit, _)| self.decoded[*row] & bit == 0).count()
        };
        let clearing = if self.texels.is_none() { Texels::cost_of_new(self.key.size) } else { 0 };
        tiles as u64 * self.tile_texels() + clearing
    }

    pub fn is_complete(&self) -> bool {
        self.missing_tiles == 0
    }

    pub fn extent(&self) -> Rect {
        Rect { left: 0, top: 0, right: self.key.size[0] as i32, bottom: self.key.size[1] as i32 }
    }

    /// The tiles that `rect` touches: the row, the bit in it, and the texels.
    fn tiles(&self, rect: Rect) -> impl Iterator<Item = (usize, u16, Rect)> + use<> {
        let (layout, extent) = (self.key.buffer.format.layout(), self.extent());
        let (across, down) = (layout.page_width, layout.page_height);
        (rect.top >> down..=(rect.bottom - 1) >> down).flat_map(move |y| {
            (rect.left >> across..=(rect.right - 1) >> across).map(move |x| {
                let (left, top) = (x << across, y << down);
                let tile = Rect { left, top, right: (x + 1) << across, bottom: (y + 1) << down };
                (y as usize, 1 << x, tile.intersection(extent))
            })
        })
    }

    /// The pages that decoding `rect` would read.
    pub fn missing_pages(&self, rect: Rect) -> PageSet {
        let missing = self.tiles(rect).filter(|(row, bit, _)| self.decoded[*row] & bit == 0);
        missing.fold(PageSet::default(), |pages, (.., tile)| {
            pages | PageSet::of(&self.key.buffer, tile)
        })
    }

    fn forget_stale_tiles(&mut self) {
        let all = (self.decoded_from & !self.stale).is_empty();
        for (row, bit, tile) in self.tiles(self.extent()) {
            if self.decoded[row] & bit != 0
                && (all || PageSet::of(&self.key.buffer, tile).meets(&self.stale))
            {
                self.decoded[row] &= !bit;
                self.missing_tiles += 1;
            }
        }
        self.decoded_from = self.decoded_from & !self.stale;
        self.stale = PageSet::default();
        (self.bounded_primitives, self.savings) = (0, 0);
    }
}

#[derive(Default)]
pub struct TextureCache {
    entries: Vec<Entry>,
    by_key: FxHashMap<Key, usize>,
    /// The pages whose writing can make a tile stale.
    watched: PageSet,
    bytes: usize,
    clock: u64,
    /// Bytes allocated since the director last cleared this. Queued draws may hold them all.
    pub allocated: usize,
}

impl TextureCache {
    pub fn note_write(&mut self, pages: &PageSet) {
        if self.watched.meets(pages) {
            self.watched = self.watched & !*pages;
            for entry in &mut self.entries {
                entry.stale |= entry.decoded_from & *pages;
            }
        }
    }

    /// Finds or adds the level's entry. The index holds until [`TextureCache::trim`].
    pub fn find(&mut self, level: &Level, colours: &Colours) -> usize {
        let key = Key { buffer: level.buffer, size: Texels::size_for(level), colours: colours.id };
        let index = *self.by_key.entry(key).or_insert(self.entries.len());
        if index == self.entries.len() {
            self.entries.push(Entry::new(key));
        }
        let entry = &mut self.entries[index];
        if !entry.stale.is_empty() {
            if entry.texels.as_mut().and_then(Arc::get_mut).is_some() {
                entry.forget_stale_tiles();
            } else {
                // A queued draw still reads the old texels.
                self.bytes -= entry.bytes();
                *entry = Entry::new(key);
            }
        }
        self.clock += 1;
        entry.last_used = self.clock;
        index
    }

    pub fn entry(&mut self, index: usize) -> &mut Entry {
        &mut self.entries[index]
    }

    /// The entry's texels, of which only the decoded tiles mean anything.
    pub fn texels(&mut self, index: usize) -> Arc<Texels> {
        let entry = &mut self.entries[index];
        let allocate = || {
            let texels = Texels::new(entry.key.size);
            self.bytes += texels.bytes();
            self.allocated += texels.bytes();
            Arc::new(texels)
        };
        entry.texels.get_or_insert_with(allocate).clone()
    }

    /// Decodes the missing tiles of `rect`, which lie in `pages`.
    pub fn decode(
        &mut self,
        index: usize,
        memory: &LocalMemory,
        colours: &Colours,
        rect: Rect,
        pages: PageSet,
    ) {
        let texels = self.texels(index);
        let entry = &mut self.entries[index];
        for (row, bit, tile) in entry.tiles(rect) {
            if entry.decoded[row] & bit == 0 {
                texels.decode(memory, &entry.key.buffer, (&colours.palette, colours.texa), tile);
                entry.decoded[row] |= bit;
                entry.missing_tiles -= 1;
            }
        }
        entry.decoded_from |= pages;
        self.watched |= pages;
    }

    /// Once over its limits, keeps the most recently used half.
    pub fn trim(&mut self) {
        if self.bytes <= MOST_BYTES && self.entries.len() <= MOST_ENTRIES {
            return;
        }
        self.entries.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.last_used));
        while (self.bytes > MOST_BYTES / 2 || self.entries.len() > MOST_ENTRIES / 2)
            && let Some(entry) = self.entries.pop()
        {
            self.bytes -= entry.bytes();
        }
        self.by_key =
            self.entries.iter().enumerate().map(|(index, entry)| (entry.key, index)).collect();
    }
}
