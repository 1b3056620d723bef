//! Follows the addresses that a function builds in its registers.
//!
//! A register's value here is one that it *may* have: where two paths meet, a known value wins over
//! an unknown one, and the first to arrive wins over another.

use twinstep_ee::decode::{Cost, Instruction, Op};

use crate::code::{FP, GP, SP, V0};

/// A function seldom keeps more addresses than this on its stack.
const MOST_SPILLS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Write,
    /// The address itself is put in a register.
    Address,
}

/// An instruction that uses a fixed address, or builds a constant that may be one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub at: u32,
    pub target: u32,
    pub access: Access,
    /// An index is added, so `target` is the start of an array or a field of its first element.
    pub is_indexed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Unknown,
    /// A LUI's result, with any constants added since.
    Address { address: u32, is_indexed: bool },
    /// An element of the array at `table`, plus `added`.
    Element { table: u32, stride: u8, added: u32 },
}

impl Value {
    /// An element with an address added is an index into another array, unless code jumps to it.
    fn as_base(self) -> Self {
        match self {
            Self::Element { added, .. } if added != 0 => {
                Self::Address { address: added, is_indexed: true }
            }
            other => other,
        }
    }
}

#[derive(Clone, Default)]
pub struct Values {
    pub registers: [Value; 32],
    /// Known values on the stack, by base register and offset.
    spills: Vec<((usize, i32), Value)>,
    /// How many values the latest range check on this path lets through.
    pub bound: Option<u32>,
    /// The latest small constant, and its register.
    constant: Option<(usize, u32)>,
}

impl Values {
    pub fn at_entry(gp: Option<u32>) -> Self {
        let mut values = Self::default();
        if let Some(address) = gp {
            values.registers[GP] = Value::Address { address, is_indexed: false };
        }
        values
    }

    /// Takes what `other` knows and this does not. Returns whether a register gained a value.
    pub fn merge(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for (own, &theirs) in self.registers.iter_mut().zip(&other.registers) {
            if *own == Value::Unknown && theirs != Value::Unknown {
                (*own, has_changed) = (theirs, true);
            }
        }
        for &(slot, value) in &other.spills {
            if self.spills.len() < MOST_SPILLS && self.spilled(slot) == Value::Unknown {
                self.spills.push((slot, value));
            }
        }
        has_changed
    }

    /// A register that is read after a call without being set is one that the compiler knew to be
    /// kept, so only the result is forgotten.
    pub fn return_from_call(&mut self) {
        self.registers[V0] = Value::Unknown;
    }

    /// Runs one instruction. Returns its reference, if it has one.
    pub fn step(&mut self, i: Instruction, at: u32) -> Option<Reference> {
        self.note_bound(i);
        let (base, cost) = (self.registers[i.rs()].as_base(), i.row().cost);
        let access = match (i.op, cost) {
            (Op::Addiu | Op::Daddiu | Op::Addi | Op::Daddi | Op::Ori, _) => Some(Access::Address),
            (_, Cost::Load | Cost::CopLoad) => Some(Access::Read),
            (_, Cost::Store | Cost::CopStore) => Some(Access::Write),
            _ => None,
        };
        let reference = match (access, base) {
            (Some(access), Value::Address { address, is_indexed }) => {
                let target = match i.op {
                    Op::Ori => address | i.unsigned(),
                    _ => address.wrapping_add_signed(i.signed()),
                };
                Some(Reference { at, target, access, is_indexed })
            }
            _ => None,
        };
        let slot = matches!(i.rs(), SP | FP).then_some((i.rs(), i.signed()));
        if let (Cost::Store | Cost::CopStore, Some(slot)) = (cost, slot) {
            self.spill(slot, i);
        }
        // A function that sets gp sets it to the program's one value.
        let written = i.gpr_written();
        if written != 0 && (written != GP || self.registers[GP] == Value::Unknown) {
            self.registers[written] = self.result(i, reference, slot);
        }
        // Code that sets up a stack must not make every local look like a global.
        self.registers[SP] = Value::Unknown;
        reference
    }

    fn result(
        &self,
        i: Instruction,
        reference: Option<Reference>,
        slot: Option<(usize, i32)>,
    ) -> Value {
        match (i.op, reference) {
            (Op::Lui, _) => Value::Address { address: i.word << 16, is_indexed: false },
            (_, Some(Reference { access: Access::Address, target, is_indexed, .. })) => {
                Value::Address { address: target, is_indexed }
            }
            (Op::Lw | Op::Lwu | Op::Ld, Some(Reference { target, is_indexed: true, .. })) => {
                Value::Element {
                    table: target,
                    stride: if i.op == Op::Ld { 8 } else { 4 },
                    added: 0,
                }
            }
            (Op::Lw | Op::Lwu | Op::Ld | Op::Lq, None) => {
                slot.map_or(Value::Unknown, |slot| self.spilled(slot))
            }
            // Metrowerks moves with PADDUB, and clang extends a pointer with SLL.
            (Op::Addu | Op::Daddu | Op::Or | Op::Paddub | Op::Por, _)
                if i.rs() == 0 || i.rt() == 0 =>
            {
                self.registers[i.rs() | i.rt()]
            }
            (Op::Sll, _) if i.sa() == 0 => self.registers[i.rt()],
            (Op::Addu | Op::Daddu | Op::Add | Op::Dadd, _) => {
                sum(self.registers[i.rs()], self.registers[i.rt()])
            }
            (Op::Movz | Op::Movn, _) => match self.registers[i.rd()] {
                Value::Unknown => self.registers[i.rs()],
                kept => kept,
            },
            _ => Value::Unknown,
        }
    }

    fn note_bound(&mut self, i: Instruction) {
        match (i.op, self.constant) {
            (Op::Sltiu, _) if i.signed() > 1 => self.bound = Some(i.unsigned()),
            (Op::Sltu, Some((register, last))) if register == i.rs() => self.bound = Some(last + 1),
            (Op::Sltu, Some((register, count))) if register == i.rt() => self.bound = Some(count),
            (Op::Addiu | Op::Daddiu | Op::Ori, _) if i.rs() == 0 => {
                self.constant = Some((i.rt(), i.unsigned()));
            }
            (_, Some((register, _))) if register == i.gpr_written() => self.constant = None,
            _ => {}
        }
    }

    fn spilled(&self, slot: (usize, i32)) -> Value {
        self.spills.iter().find(|(at, _)| *at == slot).map_or(Value::Unknown, |&(_, value)| value)
    }

    fn spill(&mut self, slot: (usize, i32), store: Instruction) {
        self.spills.retain(|(at, _)| *at != slot);
        let value = self.registers[store.rt()];
        let is_whole = matches!(store.op, Op::Sw | Op::Sd | Op::Sq);
        if is_whole && value != Value::Unknown && self.spills.len() < MOST_SPILLS {
            self.spills.push((slot, value));
        }
    }
}

fn sum(a: Value, b: Value) -> Value {
    use Value::{Address, Element, Unknown};
    match (a, b) {
        // Position-independent code has tables of offsets, from gp or from the table itself.
        (Element { table, stride, added: 0 }, Address { address, is_indexed: false })
        | (Address { address, is_indexed: false }, Element { table, stride, added: 0 }) => {
            Element { table, stride, added: address }
        }
        (Address { address, .. }, _) | (_, Address { address, .. }) => {
            Address { address, is_indexed: true }
        }
        _ => Unknown,
    }
}
