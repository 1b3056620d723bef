//! Who calls, reads, writes or points to an address, and what a function does so to.

use std::ops::Range;

use twinstep_ee::decode::Instruction;

use crate::code::width;
use crate::{Access, Analysis, Function, Place, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Call,
    TailCall,
    Read,
    Write,
    /// Code puts the address in a register.
    Address,
    /// A word of data holds the address.
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Xref {
    pub kind: Use,
    /// The instruction, or the word of data.
    pub from: Place,
    /// `None` for a call through a register.
    pub to: Option<u32>,
    /// An index is added to `to`.
    pub is_indexed: bool,
}

impl Analysis {
    /// What `function` refers to, by kind and then by address.
    pub fn xrefs_from(&self, function: &Function) -> Vec<Xref> {
        let flow = self.control_flow(function);
        let xref = |kind, address, to, is_indexed| Xref {
            kind,
            from: Place { overlay: function.overlay, address },
            to,
            is_indexed,
        };
        let calls = flow.calls.iter().map(|it| xref(Use::Call, it.at, it.target, false));
        let tails = flow.tail_calls.iter().map(|it| xref(Use::TailCall, it.at, it.target, false));
        let data = flow.references.iter().filter_map(|reference| {
            let kind = match reference.access {
                Access::Read => Use::Read,
                Access::Write => Use::Write,
                Access::Address if self.is_address(reference.target) => Use::Address,
                Access::Address => return None,
            };
            Some(xref(kind, reference.at, Some(reference.target), reference.is_indexed))
        });
        let mut all: Vec<_> = calls.chain(tails).chain(data).collect();
        all.sort_unstable();
        all
    }

    /// What refers to any byte of `target`, by kind and then by place.
    pub fn xrefs_to(&self, Target { place, size }: Target) -> Vec<Xref> {
        let program = self.program();
        // The middle of a function is only the target of its own switches.
        let size = if self.function_at(place).is_some() { 1 } else { size.max(1) };
        let wanted = place.address..place.address.saturating_add(size);
        let is_meant = |from: Option<usize>| {
            let places = self.places(place.address, from);
            places.is_empty() || places.contains(&place)
        };
        let callers = self.functions().iter().filter(|function| is_meant(function.overlay));
        let mut all: Vec<_> = callers
            .flat_map(|function| self.xrefs_from(function))
            .filter(|xref| {
                let bytes = self.bytes_used(xref);
                bytes.start < wanted.end && wanted.start < bytes.end
            })
            .collect();
        for overlay in program.modules().filter(|&overlay| is_meant(overlay)) {
            for (address, to) in program.module(overlay).pointers() {
                let from = Place { overlay, address };
                if wanted.contains(&to) && self.containing(from).is_none() {
                    all.push(Xref { kind: Use::Pointer, from, to: Some(to), is_indexed: false });
                }
            }
        }
        all.sort_unstable();
        all
    }

    /// Whether a constant is the address of something: in the program, or of a device.
    pub(crate) fn is_address(&self, value: u32) -> bool {
        let program = self.program();
        program.modules().any(|overlay| program.module(overlay).covers(value))
            || program.processor.devices().iter().any(|range| range.contains(&value))
    }

    fn bytes_used(&self, xref: &Xref) -> Range<u32> {
        let word = self.program().word(xref.from.address, xref.from.overlay).unwrap_or(0);
        let is_access = matches!(xref.kind, Use::Read | Use::Write);
        let width = if is_access { width(Instruction::decode(word)) } else { 1 };
        xref.to.map_or(0..0, |to| to..to.saturating_add(width))
    }
}
