//! Which registers and stack slots are a function's arguments and its result: by the prototype that
//! either build has, or else by the code.

use twinstep_formats::debug_info::{DebugInfo, TypeId, TypeKind};
use twinstep_pack::__private::{Field, Layout, List, Parameter, Passing, Shape, Text};
use twinstep_pack::{F32, Value};

use super::summary::{FLOAT_RESULT, Summary};
use crate::abi::{A0, Abi, Slot};
use crate::check::places::WORD;
use crate::program::operands::{FIRST_FPR, RegisterSet};
use crate::types::prototype::{Certainty, Class, Passed, Prototype};
use crate::types::scalar::scalar_layout;

const F12: usize = 12;
/// A made-up call of a function that takes `...` has this many words there.
const VARIABLE_WORDS: usize = 8;
const MOST_FIELDS: usize = 1024;

/// A prototype, with the debug information that its types are in.
#[derive(Clone, Copy)]
pub struct Typed<'a> {
    pub prototype: &'a Prototype,
    pub info: &'a DebugInfo,
}

/// One register or stack slot that a callee is given.
#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub slot: Slot,
    pub layout: &'static Layout,
}

impl Typed<'_> {
    /// The first that lists every parameter, and does not contradict the code.
    pub fn best(all: &[Option<Self>], summary: &Summary, abi: Abi) -> Option<Self> {
        let is_whole = |it: &&Self| {
            let is_known = it.prototype.parameters.iter().all(|it| it.ty.class != Class::Unknown);
            let slots = it.prototype.carriages(it.info, abi, 0).into_iter().flat_map(|it| it.slots);
            let slots: Vec<_> = slots.collect();
            let last = slots.iter().copied().rfind(|slot| matches!(slot, Slot::Gpr(_)));
            // An assembler describes each of its functions as taking nothing.
            let is_empty = slots.is_empty()
                && summary.reads != 0
                && it.prototype.result.is_none_or(|it| it.size <= 16);
            is_known
                && !is_empty
                && match it.prototype.certainty {
                    Certainty::Whole => true,
                    // A static method has no `this`, and so reads one register fewer.
                    Certainty::MayLackThis => {
                        last.is_some_and(|slot| summary.reads & set_of(slot) != 0)
                    }
                    Certainty::MayHaveMore => false,
                }
        };
        let whole = || all.iter().flatten().filter(is_whole);
        whole().find(|it| it.prototype.result.is_some()).or_else(|| whole().next()).copied()
    }

    /// The first result that any of them knows.
    pub fn result(all: &[Option<Self>]) -> Option<&'static Layout> {
        let is_telling = |it: &&Self| {
            !it.prototype.parameters.is_empty() || it.prototype.result.is_some_and(|it| it.size > 0)
        };
        // An assembler describes each of its functions as returning nothing.
        all.iter().flatten().filter(is_telling).chain(all.iter().flatten()).find_map(|it| {
            Some(it.layout(it.prototype.result.filter(|it| it.class != Class::Unknown)?))
        })
    }

    fn layout(self, ty: Passed) -> &'static Layout {
        let described = ty.id.and_then(|id| scalar_layout(self.info, id));
        described.unwrap_or_else(|| match (ty.class, ty.size) {
            (Class::Void, _) => <()>::LAYOUT,
            (Class::Float, _) => F32::LAYOUT,
            (Class::Pointer, _) => WORD,
            (Class::Integer { signed }, 1) => [u8::LAYOUT, i8::LAYOUT][usize::from(signed)],
            (Class::Integer { signed }, 2) => [u16::LAYOUT, i16::LAYOUT][usize::from(signed)],
            (Class::Aggregate, size) => {
                let mut fields = Vec::new();
                ty.id.inspect(|&id| flatten(self.info, id, String::new(), 0, &mut fields));
                fields.retain(|field| field.offset.saturating_add(field.layout.size) <= size);
                fields.sort_by_key(|field| field.offset);
                let (name, fields) = (Text::new(""), List::new(fields.leak()));
                Box::leak(Box::new(Layout {
                    size,
                    shape: Shape::Struct { name, whole: true, align: 0, fields },
                }))
            }
            (_, 8..) => i64::LAYOUT,
            _ => i32::LAYOUT,
        })
    }

    pub fn parameters(self) -> Vec<Parameter> {
        let named =
            self.prototype.parameters.iter().map(|it| parameter(&it.name, self.layout(it.ty)));
        let more = if self.prototype.is_variadic { VARIABLE_WORDS } else { 0 };
        named.chain((1..=more).map(|n| parameter(&format!("...{n}"), i32::LAYOUT))).collect()
    }

    pub fn arguments(self, abi: Abi) -> Vec<Argument> {
        let carriages = self.prototype.carriages(self.info, abi, 0);
        let mut arguments = Vec::new();
        for (parameter, carriage) in self.prototype.parameters.iter().zip(carriages) {
            for (index, &slot) in (0..).zip(&carriage.slots) {
                let layout = match (parameter.ty.class, parameter.ty.size.saturating_sub(8 * index))
                {
                    _ if carriage.by_address => WORD,
                    // The bytes after a small struct may be anything.
                    (Class::Aggregate, 8..) => u64::LAYOUT,
                    (Class::Aggregate, 4..) => u32::LAYOUT,
                    (Class::Aggregate, 2..) => u16::LAYOUT,
                    (Class::Aggregate, _) => u8::LAYOUT,
                    _ => self.layout(parameter.ty),
                };
                arguments.push(Argument { name: parameter.name.clone(), slot, layout });
            }
        }
        arguments
    }
}

/// Lists the numbers and pointers in a type. Of a union, those of its largest member.
fn flatten(info: &DebugInfo, ty: TypeId, path: String, offset: u32, all: &mut Vec<Field>) {
    match &info[ty].kind {
        _ if all.len() >= MOST_FIELDS => {}
        TypeKind::Array { element, count } => {
            for index in 0..(*count).min(MOST_FIELDS as u32) {
                let offset = offset.saturating_add(index.saturating_mul(info[*element].size));
                flatten(info, *element, format!("{path}[{index}]"), offset, all);
            }
        }
        TypeKind::Struct { fields, is_union } => {
            let largest = fields.iter().max_by_key(|field| info[field.ty].size);
            for field in fields.iter().filter(|&field| !is_union || Some(field) == largest) {
                let path = if path.is_empty() {
                    field.name.clone()
                } else {
                    format!("{path}.{}", field.name)
                };
                flatten(info, field.ty, path, offset.saturating_add(field.offset), all);
            }
        }
        _ => {
            let layout = scalar_layout(info, ty)
                .filter(|_| all.last().is_none_or(|last| last.offset != offset));
            all.extend(layout.map(|layout| Field { name: Text::new(path.leak()), offset, layout }));
        }
    }
}

fn parameter(name: &str, layout: &'static Layout) -> Parameter {
    Parameter { name: Text::new(name.to_owned().leak()), passing: Passing::Value, layout }
}

pub fn set_of(slot: Slot) -> RegisterSet {
    match slot {
        Slot::Gpr(number) => 1 << number,
        Slot::Fpr(number) => 1 << (FIRST_FPR + number),
        Slot::Stack(_) => 0,
    }
}

/// Every register that can hold an argument, under its own name.
pub fn registers() -> impl Iterator<Item = Argument> {
    let integer =
        |n: usize| (twinstep_ee::GPR_NAMES[A0 + n].to_owned(), Slot::Gpr(A0 + n), i64::LAYOUT);
    let float = |n| (format!("f{}", F12 + n), Slot::Fpr(F12 + n), F32::LAYOUT);
    let all = (0..8).map(integer).chain((0..8).map(float));
    all.map(|(name, slot, layout)| Argument { name, slot, layout })
}

/// Those that the code reads.
pub fn arguments_in(summary: &Summary) -> Vec<Argument> {
    let on_stack = summary.stack.iter().map(|(&offset, width)| {
        let layout = match width {
            1 => u8::LAYOUT,
            2 => u16::LAYOUT,
            3 | 4 => i32::LAYOUT,
            _ => i64::LAYOUT,
        };
        Argument { name: format!("sp+{offset:#x}"), slot: Slot::Stack(offset), layout }
    });
    registers().filter(|it| summary.reads & set_of(it.slot) != 0).chain(on_stack).collect()
}

/// Parameters that fill every slot that either function reads.
pub fn parameters_in(summaries: [&Summary; 2], abi: Abi) -> Vec<Parameter> {
    let reads = summaries[0].reads | summaries[1].reads;
    let last_slot = summaries.iter().filter_map(|it| it.stack.keys().max()).max();
    let stack_slots = last_slot.map_or(0, |offset| offset / 8 + 1);
    let count = |first: usize| 8 - ((reads >> first) as u8).leading_zeros() as usize;
    let (floats, all) = (count(FIRST_FPR + F12), registers().collect::<Vec<_>>());
    let integers = if stack_slots > 0 { 8 } else { count(A0) };
    let integer = |n: usize| {
        let narrow = summaries.iter().find_map(|it| it.narrow_arguments.get(&(A0 + n)));
        parameter(&all[n].name, narrow.copied().unwrap_or(i32::LAYOUT))
    };
    let float = |n: usize| parameter(&all[8 + n].name, F32::LAYOUT);
    let in_registers: Vec<_> = match abi {
        Abi::Eabi => (0..integers).map(integer).chain((0..floats).map(float)).collect(),
        Abi::N32 => (0..integers.max(floats))
            .map(|n| if reads & set_of(all[8 + n].slot) == 0 { integer(n) } else { float(n) })
            .collect(),
    };
    let on_stack = (0..stack_slots).map(|n| parameter(&format!("sp+{:#x}", 8 * n), i32::LAYOUT));
    in_registers.into_iter().chain(on_stack).collect()
}

/// The result, by what the game's callers read if they show that, and by what the two functions leave.
pub fn result_in(
    [original, twin]: [&Summary; 2],
    in_use: Option<RegisterSet>,
) -> Option<&'static Layout> {
    let likely = if in_use.is_none() { original.likely_results & twin.likely_results } else { 0 };
    let by_callers = in_use.unwrap_or(0) & original.writes;
    let ranked = [by_callers, original.sure_results, twin.sure_results & original.writes, likely];
    match ranked.into_iter().find(|&set| set != 0) {
        Some(set) if set & FLOAT_RESULT != 0 => Some(F32::LAYOUT),
        Some(_) => Some(i64::LAYOUT),
        // Code that is not optimised would have shown its result.
        None if in_use.is_some()
            || twin.is_unoptimised
            || original.possible_results & twin.possible_results == 0 =>
        {
            Some(<()>::LAYOUT)
        }
        None => None,
    }
}
