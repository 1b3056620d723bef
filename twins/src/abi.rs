//! Where arguments and results travel. The rules are GCC's for the two conventions.

use twinstep_ee::{Core, Registers};
use twinstep_formats::Elf;
use twinstep_pack::__private::{
    Declaration, Layout, MOST_VARIABLE_ARGUMENTS, Parameter, Passing, Shape,
};

use crate::memory::{Journal, Span, read_number};
use crate::stop::Stop;

pub const V0: usize = 2;
pub const V1: usize = 3;
pub const A0: usize = 4;
pub const GP: usize = 28;
pub const SP: usize = 29;
pub const RA: usize = 31;
const F12: usize = 12;
const ARGUMENT_REGISTERS: usize = 8;
/// s0-s7, gp, sp and fp.
pub const SAVED_GPRS: [usize; 11] = [16, 17, 18, 19, 20, 21, 22, 23, GP, SP, 30];
/// Where a call that no guest code has made returns to. Nothing is ever fetched from it.
pub const TRAMPOLINE: u32 = 0xffff_fff0;
/// Every register that a result can be in.
pub const RESULT_SLOTS: [Slot; 4] = [Slot::Gpr(V0), Slot::Gpr(V1), Slot::Fpr(0), Slot::Fpr(2)];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Abi {
    /// Retail games: integers from r4 and floats from f12, each counted by themselves. A struct of
    /// more than eight bytes goes by address.
    #[default]
    Eabi,
    /// Current homebrew: the nth word is in r(4+n) or f(12+n), whatever it is part of.
    N32,
}

/// The place of one 64-bit word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Gpr(usize),
    Fpr(usize),
    /// At this offset from sp.
    Stack(u32),
}

/// A place in a thread: no other thread, and no deeper call, has this stack pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub pc: u32,
    pub sp: u32,
}

impl Frame {
    #[inline]
    pub fn here(regs: &Registers) -> Self {
        Self { pc: regs.pc, sp: address_in(regs, SP) }
    }

    /// Where the function that is about to start will return.
    #[inline]
    pub fn of_caller(regs: &Registers) -> Self {
        Self { pc: address_in(regs, RA), sp: address_in(regs, SP) }
    }
}

/// Hands out the slots of one call.
#[derive(Clone, Copy)]
pub struct Slots {
    abi: Abi,
    gprs: usize,
    fprs: usize,
    pub stack_bytes: u32,
}

impl Slots {
    #[inline]
    pub fn next(&mut self, is_float: bool) -> Slot {
        let used = if is_float && self.abi == Abi::Eabi { &mut self.fprs } else { &mut self.gprs };
        if *used >= ARGUMENT_REGISTERS {
            self.stack_bytes += 8;
            return Slot::Stack(self.stack_bytes - 8);
        }
        *used += 1;
        if is_float { Slot::Fpr(F12 + *used - 1) } else { Slot::Gpr(A0 + *used - 1) }
    }

    pub fn align_to_quadword(&mut self) {
        self.gprs = self.gprs.next_multiple_of(2);
        self.stack_bytes = self.stack_bytes.next_multiple_of(16);
    }
}

/// One slot of a call.
#[derive(Clone, Copy)]
pub struct Carried {
    pub parameter: &'static Parameter,
    /// The index among the call's words.
    pub word: usize,
    pub slot: Slot,
    /// The slot holds the address of the whole struct that starts at `word`.
    pub by_address: bool,
}

/// Where a result is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Returned {
    Nowhere,
    /// v0, and then v1.
    Integers,
    /// f0, and then f2.
    Floats,
    /// At the address that comes before the arguments.
    Memory,
}

impl Abi {
    pub fn of(elf: &Elf) -> Self {
        const FLAGS: usize = 0x24;
        const EF_MIPS_ABI2: u8 = 0x20;
        let is_n32 = elf.bytes().get(FLAGS).is_some_and(|flags| flags & EF_MIPS_ABI2 != 0);
        if is_n32 { Self::N32 } else { Self::Eabi }
    }

    pub fn slots(self) -> Slots {
        Slots { abi: self, gprs: 0, fprs: 0, stack_bytes: 0 }
    }

    pub fn saves_fpr(self, number: usize) -> bool {
        number >= 20 && (self == Self::Eabi || number.is_multiple_of(2))
    }

    #[inline]
    fn returned(self, result: &'static Layout) -> Returned {
        match result.shape {
            Shape::Nothing => Returned::Nowhere,
            Shape::Float => Returned::Floats,
            _ if result.size > 16 => Returned::Memory,
            Shape::Struct { fields, .. }
                if self == Self::N32
                    && result.size as usize == 4 * fields.len()
                    && (1..=2).contains(&fields.len())
                    && fields.iter().all(|field| field.layout.is_float()) =>
            {
                Returned::Floats
            }
            _ if self == Self::Eabi && is_one_float(result) => Returned::Floats,
            _ => Returned::Integers,
        }
    }

    /// Visits the slots of a call that has `variable` arguments in place of any `...`. Returns how
    /// much stack they take.
    #[inline]
    pub fn walk(
        self,
        function: &Declaration,
        variable: usize,
        mut visit: impl FnMut(Carried),
    ) -> u32 {
        let (mut slots, mut word) = (self.slots(), 0);
        if self.returned(function.result) == Returned::Memory {
            slots.next(false);
        }
        for parameter in function.parameters {
            let layout = parameter.layout;
            let mut carry =
                |word, slot, by_address| visit(Carried { parameter, word, slot, by_address });
            match &layout.shape {
                _ if parameter.passing != Passing::Value => carry(word, slots.next(false), false),
                Shape::Variable => {
                    (1..=variable).for_each(|n| carry(word + n, slots.next(false), false));
                }
                _ if !layout.is_aggregate() => carry(word, slots.next(layout.is_float()), false),
                _ if self == Self::Eabi => {
                    carry(word, slots.next(is_one_float(layout)), layout.size > 8);
                }
                _ => {
                    if is_quadword_aligned(layout) {
                        slots.align_to_quadword();
                    }
                    (0..layout.words()).for_each(|n| carry(word + n, slots.next(false), false));
                }
            }
            word += parameter.words();
        }
        slots.stack_bytes
    }

    /// Fills `words` with the arguments of the call that is about to start, and leaves room for its
    /// result. `reads` gets the memory that they came from. Any that is not there reads as 0.
    #[inline]
    pub fn arguments(
        self,
        core: &Core,
        function: &Declaration,
        words: &mut Vec<u64>,
        reads: &mut Vec<Span>,
    ) {
        words.clear();
        words.resize(function.words(), 0);
        self.walk(
            function,
            MOST_VARIABLE_ARGUMENTS,
            |Carried { parameter, word, slot, by_address }| {
                reads.extend(slot.span(core));
                words[word] = slot.get(core);
                if by_address
                    && let Some(span) =
                        Span::locate(core, words[word] as u32, parameter.layout.size)
                {
                    bytemuck::cast_slice_mut(&mut words[word..])[..span.len as usize]
                        .copy_from_slice(span.bytes(core));
                    reads.push(span);
                }
            },
        );
        if let Some(count) = variable_count_at(function) {
            words[count] = MOST_VARIABLE_ARGUMENTS as u64;
        }
    }

    /// The stack that a call with these arguments takes: for its slots, and then in all, with its
    /// copies of structs and its result.
    #[inline]
    pub fn stack_bytes(self, function: &Declaration, words: &[u64]) -> (u32, u32) {
        let room = |layout: &Layout| layout.size.next_multiple_of(16);
        let in_memory = self.returned(function.result) == Returned::Memory;
        let mut copies = if in_memory { room(function.result) } else { 0 };
        let slots = self.walk(function, variable_count(function, words), |carried| {
            copies += if carried.by_address { room(carried.parameter.layout) } else { 0 };
        });
        (slots.next_multiple_of(16), slots.next_multiple_of(16) + copies)
    }

    /// Puts the arguments in place. sp must have [`stack_bytes`](Self::stack_bytes) free above it.
    /// Returns what [`result`](Self::result) needs: the first argument register.
    ///
    /// With `is_own_frame`, the slots are in a twin's frame, which is compared with its original's.
    /// A word that the twin has stored there already is then left as it is, and not widened.
    #[inline]
    pub fn pass(
        self,
        core: &mut Core,
        journal: &mut Journal,
        function: &Declaration,
        words: &[u64],
        is_own_frame: bool,
    ) -> Result<u32, Stop> {
        let mut free = address_in(&core.regs, SP).wrapping_add(self.stack_bytes(function, words).0);
        let mut take = |layout: &Layout| {
            let taken = free;
            free = free.wrapping_add(layout.size.next_multiple_of(16));
            taken
        };
        if self.returned(function.result) == Returned::Memory {
            set_address(&mut core.regs, A0, take(function.result));
        }
        let mut passed = Ok(());
        self.walk(
            function,
            variable_count(function, words),
            |Carried { parameter, word, slot, by_address }| {
                let (layout, mut value) = (parameter.layout, words[word]);
                if by_address {
                    let (copy, bytes) = (take(layout), bytemuck::cast_slice(&words[word..]));
                    passed = passed.clone().and(journal.write(
                        core,
                        copy,
                        &bytes[..layout.size as usize],
                    ));
                    value = copy as i32 as u64;
                } else if parameter.passing == Passing::Value && layout.size == 4 {
                    value = value as i32 as u64;
                    if is_own_frame
                        && matches!(slot, Slot::Stack(_))
                        && slot.get(core) as u32 == value as u32
                    {
                        return;
                    }
                }
                passed = passed.clone().and(slot.set(core, journal, value));
            },
        );
        passed.map(|()| address_in(&core.regs, A0))
    }

    /// The padding in the result of the call that is about to start, if that goes to memory.
    pub fn result_padding(self, core: &Core, function: &Declaration) -> Vec<Span> {
        let mut dead = Vec::new();
        if self.returned(function.result) == Returned::Memory {
            let (result, mut end) = (address_in(&core.regs, A0), 0);
            // A gap that alignment does not explain holds fields that the view leaves out.
            let mut pad_to = |offset: u32, len: u32| {
                let gap = offset - std::mem::replace(&mut end, offset + len);
                if (1..1 << offset.trailing_zeros().min(3)).contains(&gap) {
                    dead.extend(Span::locate(core, result.wrapping_add(offset - gap), gap));
                }
            };
            function.result.leaves(0, &mut |offset, leaf| pad_to(offset, leaf.size));
            pad_to(function.result.size, 0);
        }
        dead
    }

    /// Reads the result of a call that has returned. `first` is what its first argument register held.
    #[inline]
    pub fn result(
        self,
        core: &Core,
        first: u32,
        layout: &'static Layout,
        words: &mut [u64],
    ) -> Option<Span> {
        match self.returned(layout) {
            Returned::Nowhere => words[0] = 0,
            Returned::Integers => {
                words.iter_mut().zip([V0, V1]).for_each(|(word, gpr)| *word = core.regs.get(gpr));
            }
            Returned::Floats if layout.size == 4 => words[0] = Slot::Fpr(0).get(core),
            Returned::Floats => {
                words[0] = u64::from(core.regs.fpr[2]) << 32 | u64::from(core.regs.fpr[0]);
            }
            Returned::Memory => {
                let span = Span::locate(core, first, layout.size)?;
                bytemuck::cast_slice_mut(words)[..span.len as usize]
                    .copy_from_slice(span.bytes(core));
                return Some(span);
            }
        }
        None
    }

    /// Leaves a result as a function would.
    #[inline]
    pub fn set_result(
        self,
        core: &mut Core,
        journal: &mut Journal,
        first: u32,
        layout: &'static Layout,
        words: &[u64],
    ) -> Result<(), Stop> {
        let regs = &mut core.regs;
        match self.returned(layout) {
            Returned::Nowhere => {}
            Returned::Integers if layout.size == 4 => regs.set_word(V0, words[0] as u32),
            Returned::Integers => {
                words.iter().zip([V0, V1]).for_each(|(&word, gpr)| regs.set(gpr, word));
            }
            Returned::Floats if layout.size == 4 => regs.fpr[0] = words[0] as u32,
            Returned::Floats => {
                (regs.fpr[0], regs.fpr[2]) = (words[0] as u32, (words[0] >> 32) as u32);
            }
            Returned::Memory => {
                set_address(regs, V0, first);
                journal.write(core, first, &bytemuck::cast_slice(words)[..layout.size as usize])?;
            }
        }
        Ok(())
    }
}

fn is_one_float(layout: &'static Layout) -> bool {
    let wraps_one = || layout.leaf_at(0).is_some_and(|(_, _, leaf)| leaf.is_float());
    layout.size == 4 && if layout.is_aggregate() { wraps_one() } else { layout.is_float() }
}

fn is_quadword_aligned(layout: &Layout) -> bool {
    match layout.shape {
        Shape::Array(element) => is_quadword_aligned(element),
        Shape::Struct { align, fields, .. } => {
            align >= 16 || fields.iter().any(|field| is_quadword_aligned(field.layout))
        }
        _ => false,
    }
}

/// The word that says how many variable arguments follow it.
#[inline]
pub fn variable_count_at(function: &Declaration) -> Option<usize> {
    let (last, named) = function.parameters.split_last()?;
    matches!(last.layout.shape, Shape::Variable).then(|| named.iter().map(Parameter::words).sum())
}

#[inline]
pub fn variable_count(function: &Declaration, words: &[u64]) -> usize {
    variable_count_at(function).map_or(0, |at| (words[at] as usize).min(MOST_VARIABLE_ARGUMENTS))
}

impl Slot {
    #[inline]
    fn address(self, core: &Core) -> Option<u32> {
        let Self::Stack(offset) = self else { return None };
        Some(address_in(&core.regs, SP).wrapping_add(offset))
    }

    #[inline]
    pub fn span(self, core: &Core) -> Option<Span> {
        Span::locate(core, self.address(core)?, 8)
    }

    #[inline]
    pub fn get(self, core: &Core) -> u64 {
        match self {
            Self::Gpr(number) => core.regs.get(number),
            Self::Fpr(number) => core.regs.fpr[number] as i32 as u64,
            Self::Stack(_) => {
                self.address(core).and_then(|at| read_number(core, at, 8)).unwrap_or(0)
            }
        }
    }

    #[inline]
    pub fn set(self, core: &mut Core, journal: &mut Journal, value: u64) -> Result<(), Stop> {
        let Some(address) = self.address(core) else {
            self.set_register(&mut core.regs, value);
            return Ok(());
        };
        journal.write(core, address, &value.to_le_bytes())
    }

    #[inline]
    fn set_register(self, regs: &mut Registers, value: u64) {
        match self {
            Self::Gpr(number) => regs.set(number, value),
            Self::Fpr(number) => regs.fpr[number] = value as u32,
            Self::Stack(_) => {}
        }
    }
}

/// What a callee or a system call has left in the result registers.
pub type Results = [u64; RESULT_SLOTS.len()];

pub fn results(core: &Core) -> Results {
    RESULT_SLOTS.map(|slot| slot.get(core))
}

pub fn set_results(regs: &mut Registers, results: Results) {
    RESULT_SLOTS.into_iter().zip(results).for_each(|(slot, value)| slot.set_register(regs, value));
}

#[inline]
pub fn address_in(regs: &Registers, gpr: usize) -> u32 {
    regs.gpr[gpr] as u32
}

#[inline]
pub fn set_address(regs: &mut Registers, gpr: usize, address: u32) {
    regs.set_word(gpr, address);
}
