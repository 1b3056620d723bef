//! The work that goes from the emulation thread to the renderer.

use std::ops::Range;

use crossbeam_channel::Sender;

use crate::display::{Picture, Scanout};
use crate::draw::{DrawState, Primitive, Vertex};
use crate::memory::{Area, ClutLoad, LocalCopy, Rect};

// A batch is large enough that waking a thread for it costs little, and small enough to stay in
// cache. Each primitive ends on a vertex of its own, so there are no more of them than vertices.
pub const MOST_PRIMITIVES: usize = 2048;
const ENOUGH_COMMANDS: usize = 512;
const ENOUGH_BYTES: usize = 512 << 10;

/// A primitive, as indices of its batch's vertices.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
pub struct Record {
    pub(crate) bounds: [i16; 4],
    /// The fourth is zero.
    vertices: [u16; 4],
}

impl Record {
    #[inline]
    pub fn new([a, b, c]: [usize; 3], Rect { left, top, right, bottom }: Rect) -> Self {
        Self {
            bounds: [left as i16, top as i16, right as i16, bottom as i16],
            vertices: [a as u16, b as u16, c as u16, 0],
        }
    }

    #[inline]
    pub(crate) fn rows(&self) -> Range<i32> {
        self.bounds[1].into()..self.bounds[3].into()
    }

    #[inline]
    pub(crate) fn vertex(&self, corner: usize) -> usize {
        self.vertices[corner].into()
    }

    #[inline]
    fn primitive<'a>(&self, vertices: &'a [Vertex]) -> Primitive<'a> {
        let vertex = |corner: usize| &vertices[self.vertex(corner)];
        Primitive { vertices: [vertex(0), vertex(1), vertex(2)], bounds: self.bounds }
    }
}

/// Some of a batch's primitives.
#[derive(Clone, Copy)]
pub struct Primitives<'a> {
    pub(crate) records: &'a [Record],
    pub(crate) vertices: &'a [Vertex],
}

impl<'a> Primitives<'a> {
    pub fn len(self) -> usize {
        self.records.len()
    }

    pub fn is_empty(self) -> bool {
        self.records.is_empty()
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Primitive<'a>> {
        self.records.iter().map(move |record| record.primitive(self.vertices))
    }

    pub fn part(self, indices: Range<usize>) -> Self {
        Self { records: &self.records[indices], ..self }
    }

    /// The rectangle around all of them.
    pub fn bounds(self) -> Rect {
        // Whole records are compared, which the compiler does in one instruction.
        let (mut least, mut most) = ([i16::MAX; 8], [0; 8]);
        for record in bytemuck::cast_slice::<_, [i16; 8]>(self.records) {
            least = std::array::from_fn(|side| least[side].min(record[side]));
            most = std::array::from_fn(|side| most[side].max(record[side]));
        }
        let (least, most) = std::hint::black_box((least, most));
        Rect {
            left: least[0] as i32,
            top: least[1] as i32,
            right: most[2] as i32,
            bottom: most[3] as i32,
        }
    }
}

#[derive(Clone)]
pub struct Draw {
    pub state: DrawState,
    pub records: Range<usize>,
}

/// Part of a host-to-local transfer.
#[derive(Clone)]
pub struct Upload {
    pub area: Area,
    /// The pixel of the area that the bytes start at.
    pub first: u32,
    pub bytes: Range<usize>,
}

impl Upload {
    pub fn pixels(&self) -> Range<u32> {
        let count = self.bytes.len() as u32 * 8 / self.area.buffer.format.bits();
        self.first..(self.first + count).min(self.area.pixels())
    }
}

#[derive(Clone)]
pub enum Command {
    Draw(Draw),
    Upload(Upload),
    Copy(LocalCopy),
    LoadClut(ClutLoad),
    Scan(Box<Scanout>, Sender<Picture>),
}

#[derive(Default)]
pub struct Batch {
    pub commands: Vec<Command>,
    /// For a device with a scale above 1, these include slivers: triangles that have no area or
    /// whose bounds are empty.
    pub records: Vec<Record>,
    pub vertices: Vec<Vertex>,
    pub bytes: Vec<u8>,
}

impl Batch {
    pub fn primitives(&self, draw: &Draw) -> Primitives<'_> {
        Primitives { records: &self.records[draw.records.clone()], vertices: &self.vertices }
    }

    #[inline]
    pub fn has_enough_vertices(&self) -> bool {
        self.room_for_vertices() == 0
    }

    #[inline]
    pub fn room_for_vertices(&self) -> usize {
        MOST_PRIMITIVES.saturating_sub(self.vertices.len())
    }

    pub fn is_full(&self) -> bool {
        self.commands.len() >= ENOUGH_COMMANDS || self.bytes.len() >= ENOUGH_BYTES
    }

    /// The host memory that it holds.
    pub fn allocated_bytes(&self) -> usize {
        self.commands.capacity() * size_of::<Command>()
            + self.records.capacity() * size_of::<Record>()
            + self.vertices.capacity() * size_of::<Vertex>()
            + self.bytes.capacity()
    }

    /// A copy that the software renderer can draw.
    pub fn without_slivers(&self) -> Self {
        let (vertices, bytes) = (self.vertices.clone(), self.bytes.clone());
        let mut copy = Self { vertices, bytes, ..Self::default() };
        for command in &self.commands {
            let Command::Draw(draw @ Draw { state, records }) = command else {
                copy.commands.push(command.clone());
                continue;
            };
            let first = copy.records.len();
            let each = self.records[records.clone()].iter().zip(self.primitives(draw).iter());
            let kept = each.filter(|(_, primitive)| !state.is_sliver(primitive));
            copy.records.extend(kept.map(|(record, _)| record));
            let records = first..copy.records.len();
            if !records.is_empty() {
                copy.commands.push(Command::Draw(Draw { state: *state, records }));
            }
        }
        copy
    }

    pub fn clear(&mut self) {
        self.commands.clear();
        self.records.clear();
        self.vertices.clear();
        self.bytes.clear();
    }
}
