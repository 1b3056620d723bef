//! The points at which the two sides must meet, and what each side shows there.

use std::ops::Range;

use twinstep_ee::{Access, Core, GPR_NAMES, Port};
use twinstep_pack::__private::{Declaration, Layout, Name, Parameter, Passing, Shape};
use twinstep_pack::Value;

use super::places::{WORD, leaf_in};
use super::system_calls::{self, Pointee};
use crate::abi::{self, A0, Abi, SP, V1};
use crate::memory::{Span, read_number, read_string};
use crate::program::bind::Watched;

const MOST_TRANSFERS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crossing {
    End,
    /// A call of this one of the watched functions.
    Declared(usize),
    /// A call of this address, where every call is compared.
    Call(u32),
    SystemCall(i32),
    Outside(Access),
}

impl Crossing {
    pub fn system_call(core: &Core) -> Self {
        Self::SystemCall(core.regs.get(V1) as i32)
    }

    /// Whether another can see memory as it is at this point.
    pub fn shows_memory(self) -> bool {
        !matches!(self, Self::Declared(_) | Self::Outside(Access { written: None, .. }))
    }

    /// Whether the two differ at most in the value that they write.
    pub fn is_like(self, other: Self) -> bool {
        match (self, other) {
            (Self::Outside(a), Self::Outside(b)) => {
                a.port == b.port && a.written.is_some() == b.written.is_some()
            }
            _ => self == other,
        }
    }

    pub fn describe(self, watched: &[Watched]) -> String {
        match self {
            Self::End => "returns".into(),
            Self::Declared(index) => watched[index].symbol.clone(),
            Self::Call(address) => format!("call of {address:#010x}"),
            Self::SystemCall(number) => match twinstep_bios::ee::call_name(number.unsigned_abs()) {
                Some(name) => format!("system call {number} ({name})"),
                None => format!("system call {number}"),
            },
            Self::Outside(access) => describe_access(access),
        }
    }
}

pub fn describe_access(access: Access) -> String {
    let port = match access.port {
        Port::Device { address, bytes } => {
            let name = dma_register(address).map(|name| format!(" ({name})")).unwrap_or_default();
            format!("{bytes} bytes at {address:#010x}{name}")
        }
        Port::Cop0 { register, select: 0 } => format!("COP0 register {register}"),
        Port::Cop0 { register, select } => format!("COP0 register {register}.{select}"),
        Port::Tlb(operation) => return format!("TLB operation {operation:?}"),
        Port::DmaCondition => "the DMA condition".into(),
        Port::Vu1Status => "VU1's status".into(),
        Port::Vu1Control => "FBRST".into(),
        Port::Vu1Start => "CMSAR1".into(),
    };
    format!("{} of {port}", if access.written.is_some() { "write" } else { "read" })
}

fn dma_register(address: u32) -> Option<String> {
    const CHANNELS: [u32; 10] = [0x80, 0x90, 0xa0, 0xb0, 0xb4, 0xc0, 0xc4, 0xc8, 0xd0, 0xd4];
    const OWN: [&str; 6] = ["CHCR", "MADR", "QWC", "TADR", "ASR0", "ASR1"];
    const SHARED: [&str; 7] = ["CTRL", "STAT", "PCR", "SQWC", "RBSR", "RBOR", "STADR"];
    let (block, index) = (address.checked_sub(0x1000_0000)? >> 8, address as usize >> 4 & 15);
    match CHANNELS.iter().position(|&channel| channel == block) {
        Some(channel) => Some(format!("DMA: D{channel}_{}", OWN.get(index)?)),
        None => Some(format!("DMA: D_{}", SHARED.get(index).filter(|_| block == 0xe0)?)),
    }
}

#[derive(Clone, Copy)]
pub enum Label {
    Parameter(&'static Parameter),
    Field(&'static Parameter, u32),
    /// A system call's argument, and the word that it points to.
    Argument(usize, Option<u32>),
    Sent(u32),
    Variable(usize),
}

impl Label {
    pub fn name(self) -> String {
        match self {
            Self::Parameter(it) if it.passing == Passing::Text => format!("{} (its hash)", it.name),
            Self::Parameter(it) => it.name.to_string(),
            Self::Field(it, offset) => {
                format!(
                    "{}{}",
                    it.name,
                    it.layout.leaf_at(offset).map(|leaf| leaf.0).unwrap_or_default()
                )
            }
            Self::Argument(index, None) => GPR_NAMES[A0 + index].into(),
            Self::Argument(index, Some(word)) => format!("{}[{word}]", GPR_NAMES[A0 + index]),
            Self::Variable(index) => format!("variable argument {}", index + 1),
            Self::Sent(transfer) => format!("the data of transfer {transfer} (its hash)"),
        }
    }
}

/// One number that the two sides must agree on.
#[derive(Clone, Copy)]
pub struct Column {
    pub label: Label,
    pub layout: &'static Layout,
    pub value: u64,
    /// The register may be no argument at all.
    pub is_optional: bool,
}

/// The arguments of one side's crossing.
///
/// The two sides keep their locals at different addresses. So a `&T` is shown by what it holds, and
/// any other pointer into the call's own stack as null.
#[derive(Default)]
pub struct Shown {
    pub columns: Vec<Column>,
    /// The locals that are to be written to: a virtual address and a length.
    pub outputs: Vec<(u32, u32)>,
    /// A hash of what else a callee can see. `None` if that is not known.
    pub rest: Option<u64>,
    words: Vec<u64>,
    locals: Range<u32>,
}

impl Shown {
    pub fn take(
        &mut self,
        core: &Core,
        crossing: Crossing,
        abi: Abi,
        watched: &[Watched],
        entry_sp: u32,
    ) {
        self.columns.clear();
        self.outputs.clear();
        (self.rest, self.locals) = (None, abi::address_in(&core.regs, SP)..entry_sp);
        match crossing {
            Crossing::Declared(index) => {
                _ = watched[index].function.map(|it| self.take_call(core, abi, it));
            }
            Crossing::SystemCall(number) => self.take_system_call(core, number),
            Crossing::End | Crossing::Call(_) | Crossing::Outside(_) => {}
        }
    }

    /// Takes a call of a twin that keeps its original's frame, or that of the original. Their locals
    /// lie at the same addresses, unless the twin passes a copy.
    pub fn take_mirrored(
        &mut self,
        core: &Core,
        abi: Abi,
        (function, variable): (&'static Declaration, usize),
        entry_sp: u32,
    ) {
        self.columns.clear();
        self.outputs.clear();
        let passes_copies = function.parameters.iter().any(|it| it.passing == Passing::InOut);
        let sp = abi::address_in(&core.regs, SP);
        self.locals = sp..if passes_copies { entry_sp } else { sp };
        self.take_call(core, abi, function);
        let first = abi::variable_count_at(function).map_or(0, |count| count + 1);
        for index in 0..variable {
            self.add(Label::Variable(index), u64::LAYOUT, self.words[first + index]);
        }
    }

    fn add(&mut self, label: Label, layout: &'static Layout, value: u64) {
        self.columns.push(Column {
            label,
            layout,
            value: layout.extend(value),
            is_optional: false,
        });
    }

    /// Returns whether it points to a local.
    fn add_pointer(&mut self, label: Label, address: u32) -> bool {
        let is_local = self.locals.contains(&address);
        self.add(label, WORD, if is_local { 0 } else { address.into() });
        is_local
    }

    fn take_call(&mut self, core: &Core, abi: Abi, function: &'static Declaration) {
        let mut all = std::mem::take(&mut self.words);
        abi.arguments(core, function, &mut all, &mut Vec::new());
        let mut words = &all[..];
        let mut rest = Some(0).filter(|_| function.result.size <= 16);
        for parameter @ Parameter { passing, layout, .. } in function.parameters {
            let own = words.split_off(..parameter.words()).unwrap_or(&[0]);
            let (label, address) = (Label::Parameter(parameter), own[0] as u32);
            match (passing, &layout.shape) {
                (Passing::Value, Shape::Variable) => rest = None,
                (Passing::Value, Shape::Pointer(_)) => {
                    let is_local = self.add_pointer(label, address);
                    rest = rest.filter(|_| !is_local);
                }
                (Passing::Value, _) => layout.leaves(0, &mut |offset, leaf| {
                    self.add(Label::Field(parameter, offset), leaf, leaf_in(own, offset, leaf));
                }),
                (Passing::In, _) => layout.leaves(0, &mut |offset, leaf| {
                    let value = read_number(core, address.wrapping_add(offset), leaf.size);
                    self.add(Label::Field(parameter, offset), leaf, value.unwrap_or(0));
                }),
                (Passing::InOut, _) => {
                    if self.add_pointer(label, address) {
                        self.outputs.push((address, layout.size));
                        rest = rest.map(|rest| hash(core, address, layout.size, rest));
                    }
                }
                (Passing::Text, _) => {
                    self.add(label, WORD, read_string(core, address).fold(0, Name::mix));
                }
            }
        }
        (self.words, self.rest) = (all, rest);
    }

    fn take_system_call(&mut self, core: &Core, number: i32) {
        let signature = system_calls::signature(number);
        let argument = |index: usize| abi::address_in(&core.regs, A0 + index);
        for index in 0..signature.most_arguments {
            let label = Label::Argument(index, None);
            let value = if self.locals.contains(&argument(index)) { 0 } else { argument(index) };
            let is_optional = index >= signature.arguments;
            self.columns.push(Column {
                label,
                layout: WORD,
                value: WORD.extend(value.into()),
                is_optional,
            });
        }
        let Some((index, pointee)) = signature.pointer else { return };
        let address = argument(index);
        let word = |n: u32| read_number(core, address.wrapping_add(4 * n), 4).unwrap_or(0) as u32;
        let words = match pointee {
            Pointee::Out(bytes) => {
                return self
                    .outputs
                    .extend(self.locals.contains(&address).then_some((address, bytes)));
            }
            Pointee::In { first, words } => first..first + words,
            Pointee::Transfers => 0..4 * argument(index + 1).min(MOST_TRANSFERS),
        };
        for n in words {
            let is_local = self.add_pointer(Label::Argument(index, Some(n)), word(n));
            if matches!(pointee, Pointee::Transfers) && n % 4 == 0 {
                // Data anywhere else is compared with the rest of memory.
                let sent = if is_local { hash(core, word(n), word(n + 2), 0) } else { 0 };
                self.add(Label::Sent(n / 4), u64::LAYOUT, sent);
            }
        }
    }
}

fn hash(core: &Core, address: u32, len: u32, seed: u64) -> u64 {
    let bytes = Span::locate(core, address, len).map_or(&[][..], |span| span.bytes(core));
    xxhash_rust::xxh3::xxh3_64_with_seed(bytes, seed)
}
