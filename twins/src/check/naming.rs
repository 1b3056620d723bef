//! Names for the memory that a call has touched: from the hook's declaration, from debug
//! information, or else from the pointers that the original has followed to get there.

use rustc_hash::FxHashSet;
use twinstep_ee::decode::{Instruction, Op};
use twinstep_ee::{Core, disassemble};
use twinstep_formats::debug_info::{DebugInfo, TypeId, TypeKind};
use twinstep_pack::__private::{Layout, Shape};
use twinstep_pack::{F32, Value};

use super::Check;
use super::difference::show_number;
use super::log::Entry;
use super::places::{Places, WORD};
use crate::cases::ground::{CALL_LOG, FUNCTIONS, looks_like_pointer};
use crate::memory::{Span, read_number};
use crate::program::image::Image;
use crate::types::scalar::scalar_layout;

/// A name goes through no more pointers than this.
const DEEPEST: u32 = 16;
/// How far past a pointer memory is still named after it.
const FURTHEST: u32 = 0x10_0000;
/// Only this many of a call's first accesses are searched for pointers, or listed.
const MOST_ENTRIES: usize = 8192;
const MOST_INPUTS: usize = 24;
const LARGE_OBJECT: u32 = 0x4000;

pub struct Named {
    /// `CLOUD.pos.x`, `self->eff->rotate` or `a0->0x30->0x28`.
    pub path: String,
    pub span: Span,
    pub layout: &'static Layout,
    ty: Option<TypeId>,
}

pub struct Naming<'a> {
    image: &'a Image,
    declared: Places,
    /// Each argument's name, value and type.
    arguments: Vec<(String, u32, Option<TypeId>)>,
    entries: &'a [Entry],
    stack: std::ops::Range<u32>,
}

impl<'a> Naming<'a> {
    pub fn of(check: &'a Check, core: &mut Core) -> Self {
        let (image, hook) = (&*check.side.links.image, &check.hook);
        let now = std::mem::replace(&mut core.regs, check.entry);
        let described = image.described_function(&hook.located);
        let described = described.filter(|it| !it.may_lack_parameters);
        let mut arguments = Vec::new();
        let argument_bytes = image.abi.walk(hook.function, 0, |carried| {
            let same = described.filter(|it| it.parameters.len() == hook.function.parameters.len());
            let index =
                hook.function.parameters.iter().position(|it| std::ptr::eq(it, carried.parameter));
            let ty = same.zip(index).map(|(function, index)| function.parameters[index].ty);
            arguments.push((carried.parameter.name.to_string(), carried.slot.get(core) as u32, ty));
        });
        let declared = Places::of(core, image.abi, hook);
        core.regs = now;
        let (entries, mut stack) = (check.log.entries(), check.side.stack.used(core));
        let entry_sp = check.side.stack.entry;
        stack = if stack.is_empty() { entry_sp..entry_sp } else { stack };
        stack.end = stack.end.saturating_add(argument_bytes);
        Self { image, declared, arguments, entries, stack }
    }

    /// The number or pointer that a plain address is in.
    pub fn name(&self, core: &Core, address: u32) -> Named {
        self.name_through(core, address, self.entries.len(), DEEPEST)
    }

    /// Goes by the pointers among the first `entries` accesses.
    fn name_through(&self, core: &Core, address: u32, entries: usize, depth: u32) -> Named {
        let covers = |entry: &&Entry| entry.span.range().contains(&address);
        let access = self.entries[..entries].iter().rev().find(covers);
        if let Some((path, span, layout)) =
            self.declared.field(address, access.map(|it| it.span.len))
        {
            return Named { path, span, layout, ty: None };
        }
        let (span, layout) = untyped(core, address, access);
        let plain = |path: String| Named { path, span, layout, ty: None };
        let info = self.image.debug_info();
        let typed = |name: &str, ty: TypeId, offset: u32| {
            let (path, start, ty) = descend(info, ty, offset)?;
            let layout = scalar_layout(info, ty)?;
            let span = Span::checked(address - (offset - start), layout.size as usize)?;
            Some(Named { path: format!("{name}{path}"), span, layout, ty: Some(ty) })
        };
        if span.start == CALL_LOG {
            return plain("the hash of the calls through made-up function pointers".into());
        } else if (FUNCTIONS.end..CALL_LOG).contains(&address) {
            return plain("a made-up function's result".into());
        }
        let symbol = self.image.containing(address, |overlay| self.image.is_loaded(core, overlay));
        if let Some(found) = symbol.as_ref().filter(|found| found.symbol.size > 0) {
            let (name, offset) = (found.symbol.plain_name(), address - found.symbol.address);
            let named =
                self.image.described_global(found).and_then(|it| typed(&name, it.ty, offset));
            return named.unwrap_or_else(|| plain(self.image.describe(core, span.start)));
        }
        let Some((holder, ty, start)) = self.pointer_to(core, address, entries, depth) else {
            return plain(self.image.describe(core, span.start));
        };
        let offset = address - start;
        let target = ty.and_then(|ty| match info[ty].kind {
            TypeKind::Pointer(target) if info[target].size > 0 => Some(target),
            _ => None,
        });
        let named = target.and_then(|target| {
            let (index, within) = (offset / info[target].size, offset % info[target].size);
            if index > 0 || !matches!(info[target].kind, TypeKind::Struct { .. }) {
                return typed(&format!("{holder}[{index}]"), target, within);
            }
            let named = typed("", target, within)?;
            Some(Named {
                path: format!("{holder}->{}", named.path.trim_start_matches('.')),
                ..named
            })
        });
        named.unwrap_or_else(|| plain(format!("{holder}->{:#x}", span.start.wrapping_sub(start))))
    }

    /// The nearest pointer at or below an address: its name, its type and its value.
    fn pointer_to(
        &self,
        core: &Core,
        address: u32,
        entries: usize,
        depth: u32,
    ) -> Option<(String, Option<TypeId>, u32)> {
        let distance = |value: u32| {
            let start = Span::locate(core, value, 1)
                .filter(|_| looks_like_pointer(core, value.into()))?
                .start;
            address.checked_sub(start).filter(|&distance| distance < FURTHEST)
        };
        let arguments = self.arguments.iter().filter_map(|it| Some((distance(it.1)?, it)));
        let argument = arguments.min_by_key(|it| it.0);
        let is_pointer = |entry: &Entry| {
            depth > 0
                && !entry.is_store
                && entry.span.len == 4
                && !self.stack.contains(&entry.span.start)
        };
        let loads = self.entries[..entries.min(MOST_ENTRIES)].iter().enumerate();
        let loads = loads.filter(|(_, entry)| is_pointer(entry) && entry.span.start != address);
        let load =
            loads.filter_map(|(index, entry)| Some((distance(entry.old as u32)?, index))).min();
        match (argument, load) {
            (_, Some((distance, index))) if argument.is_none_or(|other| distance < other.0) => {
                let holder =
                    self.name_through(core, self.entries[index].span.start, index + 1, depth - 1);
                Some((holder.path, holder.ty, address - distance))
            }
            (Some((distance, (name, _, ty))), _) => Some((name.clone(), *ty, address - distance)),
            _ => None,
        }
    }

    /// Whether the original has touched what a word would point to.
    fn is_followed(&self, word: u32) -> bool {
        let is_behind = |entry: &Entry| entry.span.start.wrapping_sub(word) < LARGE_OBJECT;
        self.entries.iter().take(MOST_ENTRIES).any(is_behind)
    }

    /// The original's last store to a plain address: `CLOUD::Move+0x48, cloud.c:84: swc1 f0, 0(s0)`.
    pub fn store_to(&self, core: &Core, address: u32) -> Option<String> {
        let is_it = |entry: &&Entry| entry.is_store && entry.span.range().contains(&address);
        let pc = self.entries.iter().rev().find(is_it).filter(|entry| entry.pc != 0)?.pc;
        let instruction = disassemble(read_number(core, pc, 4)? as u32, pc);
        let instruction = instruction.split_whitespace().collect::<Vec<_>>().join(" ");
        Some(format!("{}: {instruction}", self.image.describe_with_line(core, pc)))
    }
}

impl Check {
    /// What the original has read since its last crossing, as `name = value`. Memory must be as it
    /// was then.
    pub(super) fn show_inputs(&self, core: &mut Core) -> Vec<String> {
        let naming = Naming::of(self, core);
        let (mut seen, mut inputs) = (FxHashSet::default(), Vec::new());
        for entry in naming.entries.iter().take(MOST_ENTRIES) {
            let mut address = entry.span.start;
            while address < entry.span.range().end {
                let is_new =
                    seen.insert(address) && !entry.is_store && !naming.stack.contains(&address);
                let is_made_up_mask =
                    (FUNCTIONS.end..CALL_LOG).contains(&address) && address % 32 < 16;
                if !is_new || is_made_up_mask || (Span { start: address, len: 1 }).number(core) == 0
                {
                    address += 1;
                    continue;
                }
                let Named { path, span, layout, .. } = naming.name(core, address);
                let value = span.number(core);
                seen.extend(span.range());
                address = span.range().end.max(address + 1);
                let initial = naming.image.initial_bytes(core, span.start);
                let is_constant = initial.is_some_and(|bytes| bytes.starts_with(span.bytes(core)));
                let is_pointer =
                    matches!(layout.shape, Shape::Pointer(_)) && naming.is_followed(value as u32);
                if is_constant || is_pointer {
                    continue;
                }
                if inputs.len() == MOST_INPUTS {
                    inputs.push("...".into());
                    return inputs;
                }
                let value = if layout.is_float() {
                    layout.show_briefly(value)
                } else {
                    show_number(layout, value)
                };
                inputs.push(format!("{path} = {value}"));
            }
        }
        inputs
    }
}

impl Image {
    /// `CLOUD::Move+0x48, cloud.c:84`, or without the line if that is not known.
    pub fn describe_with_line(&self, core: &Core, pc: u32) -> String {
        let overlay = self.loaded_overlays(core).map(|index| &self.overlays()[index]);
        let id = overlay.filter(|file| file.covers(pc)).map(|file| file.header.id).next();
        let line = self.debug_info().line_at(pc, id);
        let line = line.map(|line| format!(", {}:{}", line.file, line.number));
        self.describe(core, pc) + &line.unwrap_or_default()
    }
}

/// Memory of no known type is what the original's access has taken it for, or else a word.
fn untyped(core: &Core, address: u32, access: Option<&Entry>) -> (Span, &'static Layout) {
    let word = access.and_then(|entry| read_number(core, entry.pc, 4));
    let layout = match word.map(|word| Instruction::decode(word as u32).op) {
        Some(Op::Lwc1 | Op::Swc1 | Op::Lqc2 | Op::Sqc2) => F32::LAYOUT,
        Some(Op::Lb | Op::Lbu | Op::Sb) => u8::LAYOUT,
        Some(Op::Lh) => i16::LAYOUT,
        Some(Op::Lhu | Op::Sh) => u16::LAYOUT,
        _ => WORD,
    };
    (Span { start: address & !(layout.size - 1), len: layout.size }, layout)
}

/// The number or pointer at `offset` in a type: its path, its start and its type.
fn descend(info: &DebugInfo, ty: TypeId, offset: u32) -> Option<(String, u32, TypeId)> {
    let (step, start, inner) = match &info[ty].kind {
        TypeKind::Array { element, .. } => {
            let index = offset.checked_div(info[*element].size)?;
            (format!("[{index}]"), index * info[*element].size, *element)
        }
        TypeKind::Struct { fields, .. } => {
            let field = fields.iter().find(|field| {
                field.bits.is_none() && offset.wrapping_sub(field.offset) < info[field.ty].size
            })?;
            let step =
                if field.name.is_empty() { String::new() } else { format!(".{}", field.name) };
            (step, field.offset, field.ty)
        }
        _ => return (offset < info[ty].size).then_some((String::new(), 0, ty)),
    };
    let (path, within, leaf) = descend(info, inner, offset - start)?;
    Some((step + &path, start + within, leaf))
}
