//! Guest memory by plain address, and the journal that takes writes back.
//!
//! A plain address is the one name of a byte that has several mirrors: its offset in RAM, or its
//! usual address in the scratchpad.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use twinstep_ee::{Core, Place, RAM_BYTES, SCRATCHPAD_BYTES};

use crate::stop::Stop;

const SCRATCHPAD: u32 = 0x7000_0000;
const PAGE: u32 = 0x1000;

/// Bytes at a plain address, all inside RAM or the scratchpad.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline]
    pub fn at(place: Place, len: u32) -> Option<Self> {
        match place {
            Place::Ram(start) => Some(Self { start, len }),
            Place::Scratchpad(offset) => Some(Self { start: SCRATCHPAD + offset, len }),
            Place::Io(_) => None,
        }
    }

    /// `len` bytes at a virtual address, if they lie side by side in memory.
    #[inline(always)]
    pub fn locate(core: &Core, address: u32, len: u32) -> Option<Self> {
        let is_plain = len != 0 && core.memory.plain(address, len as usize).is_some();
        if is_plain {
            Some(Self { start: address, len })
        } else {
            Self::look_up(core, address, len)
        }
    }

    #[inline(never)]
    fn look_up(core: &Core, address: u32, len: u32) -> Option<Self> {
        let span = Self::at(core.translate(address)?, len)?;
        if len > PAGE - address % PAGE {
            let last = Self::at(core.translate(address.checked_add(len - 1)?)?, 1)?;
            return (last.start.checked_sub(span.start) == Some(len - 1)).then_some(span);
        }
        Some(span)
    }

    /// `len` bytes at a plain address that comes from a file.
    pub fn checked(start: u32, len: usize) -> Option<Self> {
        let (offset, size) = match start.checked_sub(SCRATCHPAD) {
            Some(offset) => (offset, SCRATCHPAD_BYTES),
            None => (start, RAM_BYTES),
        };
        (len <= size.checked_sub(offset as usize)?).then_some(Self { start, len: len as u32 })
    }

    #[inline]
    pub fn range(self) -> Range<u32> {
        self.start..self.start + self.len
    }

    #[inline(always)]
    pub fn bytes(self, core: &Core) -> &[u8] {
        match self.start.checked_sub(SCRATCHPAD) {
            None => &core.memory.ram()[self.start as usize..][..self.len as usize],
            Some(offset) => &core.memory.scratchpad()[offset as usize..][..self.len as usize],
        }
    }

    #[inline(always)]
    pub fn bytes_mut(self, core: &mut Core) -> &mut [u8] {
        match self.start.checked_sub(SCRATCHPAD) {
            None => core.memory.ram_mut(self.start as usize..(self.start + self.len) as usize),
            Some(offset) => {
                &mut core.memory.scratchpad_mut()[offset as usize..][..self.len as usize]
            }
        }
    }

    /// The first eight bytes or fewer, as a number.
    #[inline]
    pub fn number(self, core: &Core) -> u64 {
        self.bytes(core).iter().take(8).rev().fold(0, |number, &byte| number << 8 | byte as u64)
    }
}

/// The number of `len` bytes at a virtual address.
#[inline]
pub fn read_number(core: &Core, address: u32, len: u32) -> Option<u64> {
    Span::locate(core, address, len).map(|span| span.number(core))
}

/// The bytes before the next zero, or before memory ends.
pub fn read_string(core: &Core, address: u32) -> impl Iterator<Item = u8> {
    const LONGEST: usize = 0x1_0000;
    (address..=u32::MAX)
        .take(LONGEST)
        .map_while(|at| read_number(core, at, 1).map(|byte| byte as u8).filter(|&byte| byte != 0))
}

/// Spans, each with a copy of its bytes at some moment.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    spans: Vec<Span>,
    bytes: Vec<u8>,
}

/// A length of a [`Journal`], to go back to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark(usize);

impl Journal {
    /// Keeps what `span` holds now.
    #[inline]
    pub fn note(&mut self, core: &Core, span: Span) {
        self.spans.push(span);
        // Stores come in these sizes, and a copy of a known size is not a call.
        match span.bytes(core) {
            bytes if bytes.len() == 4 => self.bytes.extend_from_slice(&bytes[..4]),
            bytes if bytes.len() == 8 => self.bytes.extend_from_slice(&bytes[..8]),
            bytes if bytes.len() == 16 => self.bytes.extend_from_slice(&bytes[..16]),
            bytes => self.bytes.extend_from_slice(bytes),
        }
    }

    /// Keeps what `span` holds, and lends it for writing.
    #[inline]
    pub fn open<'c>(&mut self, core: &'c mut Core, span: Span) -> &'c mut [u8] {
        self.note(core, span);
        span.bytes_mut(core)
    }

    /// Writes `bytes` at a virtual address, keeping what was there.
    pub fn write(&mut self, core: &mut Core, address: u32, bytes: &[u8]) -> Result<(), Stop> {
        let span = Span::locate(core, address, bytes.len() as u32);
        self.open(core, span.ok_or(Stop::BadPointer(address))?).copy_from_slice(bytes);
        Ok(())
    }

    /// Keeps `bytes` for the span that starts at the plain address `start`.
    pub fn push(&mut self, start: u32, bytes: &[u8]) {
        self.spans.push(Span { start, len: bytes.len() as u32 });
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark(self.spans.len())
    }

    #[inline]
    pub fn since(&self, mark: Mark) -> &[Span] {
        &self.spans[mark.0..]
    }

    /// How many bytes it keeps.
    #[inline]
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Puts back everything noted after `mark`, last first.
    #[inline]
    pub fn undo(&mut self, core: &mut Core, mark: Mark) {
        let mut end = self.bytes.len();
        for span in self.spans.drain(mark.0..).rev() {
            let old = &self.bytes[end - span.len as usize..end];
            end -= old.len();
            match span.bytes_mut(core) {
                bytes if bytes.len() == 4 => bytes[..4].copy_from_slice(&old[..4]),
                bytes if bytes.len() == 8 => bytes[..8].copy_from_slice(&old[..8]),
                bytes => bytes.copy_from_slice(old),
            }
        }
        self.bytes.truncate(end);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.spans.clear();
        self.bytes.clear();
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Span, &[u8])> {
        self.spans.iter().scan(0, |at, &span| {
            *at += span.len as usize;
            Some((span, &self.bytes[*at - span.len as usize..*at]))
        })
    }

    /// Writes the kept bytes to memory, noting in `journal` what they replace.
    pub fn apply(&self, core: &mut Core, journal: &mut Self) {
        for (span, bytes) in self.iter() {
            journal.open(core, span).copy_from_slice(bytes);
        }
    }
}

/// The memory that each stage of a call has touched, as it was when that stage began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stages {
    /// A plain address and a length, for each stretch of `bytes`.
    chunks: Vec<(u32, u32)>,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// The length of `chunks` after each stage.
    ends: Vec<u32>,
}

impl Stages {
    #[inline]
    pub fn clear(&mut self) {
        self.chunks.clear();
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.chunks[..]) + size_of_val(&self.ends[..])
    }

    /// Adds a stage that has read `spans`, and has overwritten what `journal` keeps.
    pub fn add(&mut self, core: &Core, spans: &mut Vec<Span>, journal: &Journal) {
        spans.extend(&journal.spans);
        merge(spans);
        let mut offsets = Vec::new();
        for span in &*spans {
            offsets.extend((!journal.spans.is_empty()).then_some(self.bytes.len()));
            self.chunks.push((span.start, span.len));
            self.bytes.extend_from_slice(span.bytes(core));
        }
        let mut old = &journal.bytes[..];
        for written in journal.spans.iter().rev() {
            let chunk = spans.partition_point(|span| span.start <= written.start) - 1;
            let at = offsets[chunk] + (written.start - spans[chunk].start) as usize;
            let (earlier, own) = old.split_at(old.len() - written.len as usize);
            self.bytes[at..at + own.len()].copy_from_slice(own);
            old = earlier;
        }
        self.ends.push(self.chunks.len() as u32);
    }

    /// Each stage's chunks. `None` if this has come from a damaged file.
    pub fn list(&self) -> Option<Vec<Journal>> {
        let (mut bytes, mut start) = (&self.bytes[..], 0);
        let stage = |&end: &u32| {
            let mut stage = Journal::default();
            for &(address, len) in
                self.chunks.get(std::mem::replace(&mut start, end as usize)..end as usize)?
            {
                let span = Span::checked(address, len as usize)?;
                stage.push(span.start, bytes.split_off(..len as usize)?);
            }
            Some(stage)
        };
        self.ends.iter().map(stage).collect()
    }
}

/// Sorts the spans, and makes one of those that touch or overlap.
fn merge(spans: &mut Vec<Span>) {
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.range().end;
        if touches {
            kept.len = kept.len.max(next.range().end - kept.start);
        }
        touches
    });
}
