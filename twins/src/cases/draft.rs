//! A case in a form that can be kept and changed.

use twinstep_pack::__private::{Layout, Random};

use super::lessons::Site;
use crate::abi::Slot;
use crate::memory::Span;

#[derive(Clone, Debug)]
pub enum Base {
    /// Made up from the hook's declaration, by this generator.
    Made(Random),
    /// This one of the recorded cases.
    Recorded(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Memory(Span),
    Argument(Slot),
    /// What a stubbed function returns in one of its calls.
    Result {
        function: u32,
        turn: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Number,
    /// To an object of this many bytes, or of an unknown size if 0.
    Pointer(u32),
    Function,
    /// Only a repair changes it.
    Fixed,
}

/// One number that the call finds.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub home: Home,
    pub layout: &'static Layout,
    pub role: Role,
    pub site: Site,
    /// As a register holds it.
    pub value: u64,
}

/// A value for one input, by its index, that may turn one of the comparisons.
#[derive(Clone, Copy, Debug)]
pub struct Flip {
    /// The comparing instruction.
    pub pc: u32,
    pub input: usize,
    pub value: u64,
    /// For a doubleword in memory, the same for its upper half.
    pub upper: Option<(usize, u64)>,
}

#[derive(Clone, Debug)]
pub struct Draft {
    pub base: Base,
    /// They are put in place over the base, in order.
    pub inputs: Vec<Input>,
    /// The callees that do not run. Their results are among the inputs.
    pub stubbed: Vec<u32>,
    /// Whether callees run wherever they can.
    pub is_deep: bool,
    /// For the answers of system calls and devices.
    pub answers: u64,
    /// How many bytes of the room its objects take.
    pub taken: u32,
}

impl Draft {
    pub fn new(base: Base, answers: u64) -> Self {
        Self { base, inputs: Vec::new(), stubbed: Vec::new(), is_deep: false, answers, taken: 0 }
    }

    /// Makes this a copy of `other`, in its own buffers.
    pub fn copy(&mut self, other: &Self) {
        self.inputs.clone_from(&other.inputs);
        self.stubbed.clone_from(&other.stubbed);
        (self.base, self.is_deep) = (other.base.clone(), other.is_deep);
        (self.answers, self.taken) = (other.answers, other.taken);
    }

    pub fn flip(&mut self, flip: Flip) {
        for (index, value) in [(flip.input, flip.value)].into_iter().chain(flip.upper) {
            self.inputs[index].set(value);
        }
    }
}

impl Input {
    pub fn set(&mut self, value: u64) {
        self.value = self.layout.extend(value);
    }
}
