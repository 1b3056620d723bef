//! Sorting a pass's parts into tiles of 8x8 pixels.

use twinstep_gs::renderer::Edge;

use super::Part;

const SIDE: usize = 256;

/// A part that is at least this many tiles wide and high is cut to its edges, row by row.
const WORTH_CLIPPING: usize = 3;

pub struct Tiles {
    /// For each tile, the length of its list.
    lengths: Vec<u32>,
    /// The tiles that have a list.
    used: Vec<u16>,
    /// A tile and a part, in drawing order.
    entries: Vec<(u16, u32)>,
    pub longest: u32,
}

impl Default for Tiles {
    fn default() -> Self {
        Self { lengths: vec![0; SIDE * SIDE], used: Vec::new(), entries: Vec::new(), longest: 0 }
    }
}

/// An edge in units of tiles, which keeps each tile that has a sample inside `edge`.
fn around_tiles(Edge { a, b, c, .. }: Edge) -> Edge {
    let most = |slope: i32| (8 * slope).max(-slope);
    Edge { a: 8 * a, b: 8 * b, c: c + most(a) + most(b) + 1, fraction: 0 }
}

impl Tiles {
    /// Adds part number `index` to each tile that it can touch, and says how many that is.
    pub fn add(&mut self, part: &Part, index: u32) -> usize {
        let (bounds, before) = (part.bounds(), self.entries.len());
        let (columns, rows) =
            (bounds.left / 8..(bounds.right + 7) / 8, bounds.top / 8..(bounds.bottom + 7) / 8);
        let is_large = columns.len().min(rows.len()) >= WORTH_CLIPPING;
        let edges = if is_large { part.edges().map(|edges| edges.map(around_tiles)) } else { None };
        for y in rows {
            for x in
                edges.iter().flatten().fold(columns.clone(), |columns, edge| edge.clip(columns, y))
            {
                let tile = y as usize * SIDE + x as usize;
                if self.lengths[tile] == 0 {
                    self.used.push(tile as u16);
                }
                self.lengths[tile] += 1;
                self.longest = self.longest.max(self.lengths[tile]);
                self.entries.push((tile as u16, index));
            }
        }
        self.entries.len() - before
    }

    /// Moves the lists to `words`, after a table that has each tile and the start and end of its
    /// list. Returns how many tiles are in even columns, which come first, and how many in odd ones.
    pub fn write(&mut self, words: &mut Vec<u32>) -> [u32; 2] {
        let mut start = (words.len() + 3 * self.used.len()) as u32;
        let counts = [0, 1].map(|parity| {
            let before = words.len();
            for &tile in self.used.iter().filter(|&tile| tile % 2 == parity) {
                // From here on this is where the list's next entry goes.
                let length = std::mem::replace(&mut self.lengths[usize::from(tile)], start);
                words.extend([tile.into(), start, start + length]);
                start += length;
            }
            (words.len() - before) as u32 / 3
        });
        words.resize(start as usize, 0);
        for (tile, part) in self.entries.drain(..) {
            let next = &mut self.lengths[usize::from(tile)];
            words[*next as usize] = part;
            *next += 1;
        }
        for tile in self.used.drain(..) {
            self.lengths[usize::from(tile)] = 0;
        }
        self.longest = 0;
        counts
    }
}
