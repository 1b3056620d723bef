//! The places in which a value can cross a call.

use std::fmt;

use twinstep_ee::GPR_NAMES;
use twinstep_formats::debug_info::Place;

use super::Type;

/// A register, half of a general one, or a slot of the arguments on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u16);

/// A set of registers, without the stack's slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers([u64; 3]);

const UPPER: u16 = 32;
const FLOAT: u16 = 64;
const VECTOR: u16 = 96;
const SPECIAL: u16 = 128;
const SPECIAL_NAMES: [&str; 10] = ["LO", "HI", "LO1", "HI1", "SA", "FCC", "ACC", "VACC", "Q", "I"];

impl Register {
    pub const V0: Self = Self(2);
    pub const V1: Self = Self(3);
    pub const GP: Self = Self(28);
    pub const SP: Self = Self(29);
    pub const RA: Self = Self(31);
    pub const F0: Self = Self(FLOAT);
    pub const SA: Self = Self(SPECIAL + 4);
    /// The FPU's condition and accumulator.
    pub const FCC: Self = Self(SPECIAL + 5);
    pub const ACC: Self = Self(SPECIAL + 6);
    /// VU0's accumulator, quotient and immediate.
    pub const VACC: Self = Self(SPECIAL + 7);
    pub const Q: Self = Self(SPECIAL + 8);
    pub const I: Self = Self(SPECIAL + 9);
    pub const COUNT: u16 = SPECIAL + 10;
    /// How many arguments of each kind go in registers.
    pub const ARGUMENTS: usize = 8;

    /// The low half of a general register.
    pub const fn general(number: usize) -> Self {
        Self(number as u16)
    }

    pub const fn upper(number: usize) -> Self {
        Self(UPPER + number as u16)
    }

    pub const fn float(number: usize) -> Self {
        Self(FLOAT + number as u16)
    }

    pub const fn vector(number: usize) -> Self {
        Self(VECTOR + number as u16)
    }

    /// Of the first or the second multiplier.
    pub const fn lo(unit: usize) -> Self {
        Self(SPECIAL + 2 * unit as u16)
    }

    pub const fn hi(unit: usize) -> Self {
        Self(SPECIAL + 2 * unit as u16 + 1)
    }

    pub const fn stack(slot: usize) -> Self {
        Self(Self::COUNT + slot as u16)
    }

    pub const fn argument(index: usize) -> Self {
        Self::general(4 + index)
    }

    pub const fn float_argument(index: usize) -> Self {
        Self::float(12 + index)
    }

    /// Within its bank.
    pub const fn number(self) -> usize {
        self.0 as usize % 32
    }

    pub const fn is_general(self) -> bool {
        self.0 < UPPER
    }

    pub const fn is_upper(self) -> bool {
        self.0 >= UPPER && self.0 < FLOAT
    }

    pub const fn is_float(self) -> bool {
        self.0 >= FLOAT && self.0 < VECTOR
    }

    pub const fn is_vector(self) -> bool {
        self.0 >= VECTOR && self.0 < SPECIAL
    }

    pub const fn is_special(self) -> bool {
        self.0 >= SPECIAL && self.0 < Self::COUNT
    }

    pub fn belongs_to_vu0(self) -> bool {
        self.is_vector() || (Self::VACC..=Self::I).contains(&self)
    }

    pub fn stack_slot(self) -> Option<usize> {
        self.0.checked_sub(Self::COUNT).map(usize::from)
    }

    /// Its place among the integer or the float arguments.
    pub fn argument_index(self) -> Option<usize> {
        let first = if self.is_float() { Self::float_argument(0) } else { Self::argument(0) };
        self.0.checked_sub(first.0).map(usize::from).filter(|&index| index < Self::ARGUMENTS)
    }

    /// Whether both calling conventions have a function preserve it.
    pub fn is_saved(self) -> bool {
        let is_general = self.is_general() || self.is_upper();
        is_general && matches!(self.number(), 16..=23 | 28..=30)
            || self.is_float() && self.number() >= 20
    }

    pub fn ty(self) -> Type {
        match self {
            Self::SA => Type::I32,
            Self::FCC => Type::Bool,
            Self::ACC => Type::Sum,
            Self::VACC => Type::VectorSum,
            Self::Q | Self::I => Type::Float,
            _ if self.is_float() => Type::Float,
            _ if self.is_vector() => Type::Vector,
            _ => Type::I64,
        }
    }

    /// As debug information knows it.
    pub fn place(self) -> Option<Place> {
        let number = self.number() as u8;
        (self.is_general().then_some(Place::General(number)))
            .or(self.is_float().then_some(Place::Float(number)))
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.number();
        match self.0 {
            ..UPPER => f.write_str(GPR_NAMES[number]),
            UPPER..FLOAT => write!(f, "{}_upper", GPR_NAMES[number]),
            FLOAT..VECTOR => write!(f, "f{number}"),
            VECTOR..SPECIAL => write!(f, "vf{number}"),
            SPECIAL..Self::COUNT => f.write_str(SPECIAL_NAMES[number]),
            _ => write!(f, "stack{}", self.0 - Self::COUNT),
        }
    }
}

impl Registers {
    pub fn all() -> impl Iterator<Item = Register> {
        (0..Register::COUNT).map(Register)
    }

    pub fn contains(self, register: Register) -> bool {
        let word =
            self.0.get(usize::from(register.0) / 64).filter(|_| register.0 < Register::COUNT);
        word.is_some_and(|word| word >> (register.0 % 64) & 1 != 0)
    }

    pub fn insert(&mut self, register: Register) {
        if register.0 < Register::COUNT {
            self.0[usize::from(register.0) / 64] |= 1 << (register.0 % 64);
        }
    }

    pub fn iter(self) -> impl Iterator<Item = Register> {
        Self::all().filter(move |&register| self.contains(register))
    }
}

impl FromIterator<Register> for Registers {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Self {
        let mut set = Self::default();
        registers.into_iter().for_each(|register| set.insert(register));
        set
    }
}
