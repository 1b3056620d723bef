//! Compiled spans, found by place, schedule and content.
//!
//! Games swap microprograms many times a frame. Overwriting a span therefore only unlinks it, and
//! it is linked again when the same words come back.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::context::{Context, LINKS};
use super::loops::CountedLoop;
use super::span::Exit;
use crate::pipeline::Schedule;

/// The contents remembered for one place and shape.
const MOST_VERSIONS: usize = 32;

/// What a span is compiled for, apart from its place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub schedule: Schedule,
    /// The sticky Z and S flags are both set, so no result needs testing for them. Nearly every
    /// program gets there in its first few instructions.
    pub settled: bool,
}

impl Shape {
    pub const STICKY_ZERO_AND_SIGN: u16 = 0xc0;

    pub fn new(schedule: Schedule, status: u16) -> Self {
        Self { schedule, settled: !status & Self::STICKY_ZERO_AND_SIGN == 0 }
    }
}

/// A shape's number and a pc. Generated code returns one to say where it stopped.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key(pub u32);

impl Key {
    /// The bits that generated code adds to the key that it returns.
    pub const fn mark(exit: Exit) -> u32 {
        match exit {
            Exit::Onward | Exit::Return => 0,
            Exit::End => 0x8000,
            Exit::Interpret => 0x4000,
        }
    }

    pub fn pc(self) -> u16 {
        self.0 as u16 & 0x7ff
    }

    pub fn is_marked(self, exit: Exit) -> bool {
        self.0 & Self::mark(exit) != 0
    }
}

/// The addresses of a span's code.
pub(super) struct Code {
    /// Where other spans enter it, and where the engine does.
    pub link: usize,
    pub start: usize,
    /// For a counted loop, with the code that runs it in groups.
    pub counted: Option<(Arc<CountedLoop>, usize)>,
}

struct Version {
    words: Vec<u64>,
    /// `None` for a span that is left to the interpreter.
    code: Option<Code>,
}

/// Everything known about one key. Its index is its place in `Context::links`.
struct Entry {
    pc: usize,
    /// The most recently used first.
    versions: Vec<Version>,
    /// The first version matches micro memory.
    linked: bool,
    visits: u8,
}

pub(super) enum Found {
    Span,
    Nothing { visits: u8 },
}

#[derive(Default)]
pub(super) struct Cache {
    shapes: Vec<Shape>,
    shape_numbers: FxHashMap<Shape, u32>,
    entries: Vec<Entry>,
    entry_numbers: FxHashMap<Key, usize>,
    linked: Vec<usize>,
}

impl Cache {
    /// Whether one more span, with its exits, might not fit.
    pub fn is_full(&self) -> bool {
        self.entries.len().max(self.shapes.len()) > LINKS - 8
    }

    pub fn key(&mut self, pc: u16, shape: Shape) -> Key {
        let number = self.shape_numbers.entry(shape).or_insert_with(|| {
            self.shapes.push(shape);
            self.shapes.len() as u32 - 1
        });
        Key(*number << 16 | pc as u32)
    }

    pub fn shape(&self, key: Key) -> &Shape {
        &self.shapes[key.0 as usize >> 16]
    }

    /// The place in `Context::links` that leads to `key`.
    pub fn link_for(&mut self, key: Key, context: &mut Context) -> usize {
        *self.entry_numbers.entry(key).or_insert_with(|| {
            context.links[self.entries.len()] = context.routines.leave;
            let pc = key.pc() as usize;
            self.entries.push(Entry { pc, versions: Vec::new(), linked: false, visits: 0 });
            self.entries.len() - 1
        })
    }

    /// The key for a place, and its entry's number. It is nearly always the one last seen there.
    #[inline]
    pub fn locate(&mut self, pc: u16, shape: Shape, context: &mut Context) -> (Key, usize) {
        let [last, number] = context.jumps[pc as usize];
        if self.shapes.get(last as usize >> 16) == Some(&shape) {
            return (Key(last), number as usize);
        }
        let key = self.key(pc, shape);
        let number = self.link_for(key, context);
        context.jumps[pc as usize] = [key.0, number as u32];
        (key, number)
    }

    #[inline]
    pub fn find(&mut self, number: usize, code: &[u64], context: &mut Context) -> Found {
        let entry = &mut self.entries[number];
        if !entry.linked {
            let resident = code[entry.pc..].iter().chain(code);
            let matches =
                |version: &Version| version.words.iter().zip(resident.clone()).all(|(a, b)| a == b);
            let Some(index) = entry.versions.iter().position(matches) else {
                entry.visits = entry.visits.saturating_add(1);
                return Found::Nothing { visits: entry.visits };
            };
            entry.versions[..=index].rotate_right(1);
            self.link(number, context);
        }
        Found::Span
    }

    /// Of an entry that has just been found or inserted.
    #[inline]
    pub fn code(&self, number: usize) -> Option<&Code> {
        self.entries[number].versions[0].code.as_ref()
    }

    pub fn insert(&mut self, key: Key, words: Vec<u64>, code: Option<Code>, context: &mut Context) {
        let number = self.link_for(key, context);
        let versions = &mut self.entries[number].versions;
        versions.truncate(MOST_VERSIONS - 1);
        versions.insert(0, Version { words, code });
        self.link(number, context);
    }

    fn link(&mut self, number: usize, context: &mut Context) {
        let entry = &mut self.entries[number];
        (entry.linked, entry.visits) = (true, 0);
        let code = entry.versions[0].code.as_ref();
        context.links[number] = code.map_or(context.routines.leave, |code| code.link);
        self.linked.push(number);
    }

    /// Unlinks every span that may include one of `pairs`.
    pub fn unlink(&mut self, pairs: &Range<usize>, context: &mut Context) {
        self.linked.retain(|&number| {
            let entry = &mut self.entries[number];
            let end = entry.pc + entry.versions[0].words.len();
            // A delay slot can wrap round to the first pair of either unit.
            let wraps = end % 512 == 1 && pairs.start == 0;
            if wraps || (entry.pc < pairs.end && pairs.start < end) {
                entry.linked = false;
                context.links[number] = context.routines.leave;
            }
            entry.linked
        });
    }
}
