//! What studies have learned about a function's inputs, and the values that suit them.

use std::ops::Range;

use rustc_hash::FxHashMap;
use twinstep_pack::__private::{Random, Shape};
use twinstep_pack::{F32, Value};

use super::draft::{Draft, Input, Role};
use super::ground::{self, OBJECT_BYTES, OBJECT_MARGIN};
use crate::abi::Slot;

const MOST_CONSTANTS: usize = 96;
/// With this many objects in a case, a pointer that may be null mostly is, so that a tree ends.
const MANY_OBJECTS: u32 = 24;

/// Where an input first meets the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Argument(Slot),
    /// The instruction, and the byte of its access.
    Access(u32, u32),
    /// The result of this function.
    Result(u32),
}

/// A place in [`Lessons`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site(u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Use {
    #[default]
    Integer,
    Float,
    /// To an object of at least this many bytes.
    Pointer(u32),
    Function,
}

#[derive(Default)]
pub struct Lesson {
    pub used_as: Use,
    /// A count or an index should be below this.
    pub limit: Option<u64>,
    /// Values at which some comparison turns.
    constants: Vec<u64>,
}

pub struct Lessons {
    sites: FxHashMap<u64, Site>,
    all: Vec<Lesson>,
    /// Where objects are made.
    pub room: Range<u32>,
}

impl Lesson {
    pub fn add_constant(&mut self, value: u64) {
        if self.constants.len() < MOST_CONSTANTS && !self.constants.contains(&value) {
            self.constants.push(value);
        }
    }

    /// Whether any number of the input's type will not do.
    pub fn is_particular(&self) -> bool {
        self.limit.is_some() || matches!(self.used_as, Use::Pointer(_) | Use::Function)
    }

    pub fn may_be_zero(&self) -> bool {
        self.constants.contains(&0)
    }
}

impl Lessons {
    pub fn new(room: Range<u32>) -> Self {
        Self { sites: FxHashMap::default(), all: Vec::new(), room }
    }

    pub fn site(&mut self, origin: Origin) -> Site {
        let (kind, number) = match origin {
            Origin::Access(pc, byte) => (byte, pc),
            Origin::Result(function) => (16, function),
            Origin::Argument(Slot::Gpr(number)) => (17, number as u32),
            Origin::Argument(Slot::Fpr(number)) => (18, number as u32),
            Origin::Argument(Slot::Stack(offset)) => (19, offset),
        };
        *self.sites.entry(u64::from(kind) << 32 | u64::from(number)).or_insert_with(|| {
            self.all.push(Lesson::default());
            Site(self.all.len() as u32 - 1)
        })
    }

    /// Gives one of the draft's inputs a new value, which may be a new object.
    pub fn roll(&self, draft: &mut Draft, index: usize, random: &mut Random) {
        let (input, lesson) = (draft.inputs[index], &self[draft.inputs[index].site]);
        let has_many = draft.taken > MANY_OBJECTS * OBJECT_BYTES;
        let is_null = lesson.may_be_zero() && (random.below(4) == 0) != has_many;
        match lesson.used_as {
            Use::Pointer(_) | Use::Function if input.layout.size >= 4 && is_null => {
                draft.inputs[index] = Input { role: Role::Pointer(0), value: 0, ..input };
            }
            Use::Pointer(_) | Use::Function if input.layout.size >= 4 => {
                self.point(draft, index);
            }
            _ => draft.inputs[index].set(self.number(&input, random)),
        }
    }

    /// Makes an input point to a new object, or to a function. Returns whether there was room.
    pub fn point(&self, draft: &mut Draft, index: usize) -> bool {
        let input = &mut draft.inputs[index];
        let Use::Pointer(bytes) = self[input.site].used_as else {
            (input.role, input.value) = (Role::Function, ground::function(input.site.0).into());
            return true;
        };
        let bytes = (bytes + OBJECT_MARGIN).next_multiple_of(OBJECT_BYTES);
        let has_room = draft.taken + bytes <= self.room.len() as u32;
        let address = if has_room { self.room.start + draft.taken + OBJECT_MARGIN } else { 0 };
        (input.role, input.value) = (Role::Pointer(bytes - OBJECT_MARGIN), address.into());
        draft.taken += if has_room { bytes } else { 0 };
        has_room
    }

    pub fn number(&self, input: &Input, random: &mut Random) -> u64 {
        let (lesson, choice) = (&self[input.site], random.below(16));
        match lesson.limit {
            _ if matches!(input.layout.shape, Shape::Bool) => random.below(2),
            _ if choice < 4 && !lesson.constants.is_empty() => random.pick(&lesson.constants),
            Some(limit) if self.is_float(input) => {
                F32::from_f32(random.below(16 * limit) as f32 / 16.0).to_bits().into()
            }
            Some(limit) => random.below(limit),
            None if self.is_float(input) => random.number(F32::LAYOUT),
            None => random.number(input.layout),
        }
    }

    pub fn is_float(&self, input: &Input) -> bool {
        input.layout.is_float() || input.layout.size == 4 && self[input.site].used_as == Use::Float
    }
}

impl std::ops::Index<Site> for Lessons {
    type Output = Lesson;

    fn index(&self, site: Site) -> &Lesson {
        &self.all[site.0 as usize]
    }
}

impl std::ops::IndexMut<Site> for Lessons {
    fn index_mut(&mut self, site: Site) -> &mut Lesson {
        &mut self.all[site.0 as usize]
    }
}
