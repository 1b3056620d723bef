//! PCSX2's patch files. Which groups and lines apply, and when, follows its `Patch.cpp`.

mod apply;
mod extended;
mod parse;
mod set;

use std::path::Path;

pub use apply::PatchMemory;
pub use set::{PatchSet, Selection};

use crate::{Result, limits, read_limited};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pnach {
    pub file: String,
    /// The CRC in the file's name, of the only program that it is for.
    pub crc: Option<u32>,
    pub title: Option<String>,
    /// In the file's order. Patches before the first `[name]` form a group with no name.
    pub groups: Vec<Group>,
    /// Lines that were passed over or taken in part, each with the file, line and cause.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub name: Option<String>,
    pub author: Option<String>,
    pub description: Option<String>,
    /// The width over the height that the patched game draws for.
    pub aspect_ratio: Option<f32>,
    pub deinterlacing: Option<Deinterlacing>,
    pub patches: Vec<Patch>,
    pub rewrites: Vec<Rewrite>,
    /// A hash of the values in its `patch` and `dpatch` lines, however they are spelt.
    fingerprint: u64,
}

/// What `gsinterlacemode` asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deinterlacing {
    /// 0: whatever the player has chosen.
    Automatic,
    /// 1.
    Off,
    /// 2 and 3. Each pair differs in which field is the upper.
    Weave,
    /// 4 and 5.
    Bob,
    /// 6 and 7.
    Blend,
    /// 8 and 9.
    Adaptive,
}

/// A `dpatch`. When the EE comes to an instruction from which the words of `pattern` are found,
/// those of `replacement` are written first. Both are pairs of an offset and a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    pub pattern: Vec<[u32; 2]>,
    pub replacement: Vec<[u32; 2]>,
}

/// When a machine calls [`Selection::apply`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// A program has been loaded and has not yet run.
    Start,
    VerticalBlank,
}

impl Moment {
    /// The first fields of the lines that are due. Each has a pass of its own over all groups.
    fn places(self) -> &'static [u8] {
        match self {
            Self::Start => &[0, 2, 3],
            Self::VerticalBlank => &[1, 2],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    Ee,
    Iop,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    pub line: usize,
    pub cpu: Cpu,
    /// The first field, from 0 to 3, which says when it applies.
    place: u8,
    /// The `extended` lines that it took, which are what a condition counts; 0 for other kinds.
    extended_lines: u32,
    action: Action,
}

/// A `width` is 1, 2 or 4 bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Action {
    Write {
        address: u32,
        bytes: Vec<u8>,
    },
    Change {
        address: u32,
        width: usize,
        operator: Operator,
        value: u32,
    },
    /// Words, each `step` more than the last.
    Fill {
        address: u32,
        count: u32,
        stride: u32,
        value: u32,
        step: u32,
    },
    Copy {
        from: u32,
        to: u32,
        len: u32,
    },
    /// Follows a pointer and adds an offset, once for each offset, and writes there.
    Indirect {
        address: u32,
        offsets: Vec<u32>,
        width: usize,
        value: u32,
    },
    /// Passes over `lines` unless the test holds.
    Require {
        address: u32,
        width: usize,
        test: Test,
        value: u32,
        lines: u32,
    },
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Add,
    Or,
    And,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Test {
    Equal,
    Unequal,
    Less,
    Greater,
    AndIsZero,
    AndIsNotZero,
    OrIsZero,
    OrIsNotZero,
}

impl Pnach {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&path.display().to_string(), &read_limited(path, limits::TEXT_BYTES)?)
    }
}
