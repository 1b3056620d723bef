//! Turns the private slots of a stack frame into values: saved registers, spills, and arguments.
//!
//! What is left stays in the guest's memory, where the original has it. That is each object whose
//! address *escapes*, by being used for anything but a load or a store, and all that may be part of
//! such an object.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use twinstep_formats::debug_info::Place;

use super::Summary;
use crate::ir::variables::{Source, Variables};
use crate::ir::{Access, BlockId, Callee, Function, Home, Op, Register, Type, Value};

/// No function is taken to have more arguments on the stack than this.
const MOST_STACK_ARGUMENTS: i32 = 64;

/// Offsets are from the stack pointer at the entry.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub bytes: u32,
    /// The start and the length of each slot that has become a value.
    pub promoted: BTreeMap<i32, u8>,
    /// For a function that puts its last argument registers in a row on the stack, as `va_start`
    /// needs: the first of those.
    pub first_variable: Option<usize>,
}

#[derive(Default)]
struct Slot {
    loads: Vec<(Value, Access)>,
    stores: Vec<(Value, Access)>,
}

/// Two variables for each slot, since a quadword is two halves.
struct Slots(Vec<(i32, u8, Type)>);

impl Slot {
    fn accesses(&self) -> impl Iterator<Item = &(Value, Access)> {
        self.loads.iter().chain(&self.stores)
    }

    fn bytes(&self) -> u8 {
        self.accesses().map(|(_, access)| access.bytes).max().unwrap_or(0)
    }

    /// The register that it holds as that was at the entry.
    fn entry_register(&self, f: &Function) -> Option<Register> {
        let stored = f[self.stores.first()?.0].args[1];
        let low = f.arguments_of(stored, Op::Join).map_or(stored, |[low, _]| low);
        if let Op::Entry(register) = f[f.bare(low)].op { Some(register) } else { None }
    }
}

/// `objects` are the arrays and structs that debug information places in the frame.
pub fn promote(f: &mut Function, objects: &[Range<i32>], summary: &mut Summary) -> Frame {
    let (slots, escapes, has_aligned_object) = survey(f);
    let offsets =
        f.stack_pointers.iter().filter_map(|&it| offset_of(f, it)).chain(slots.keys().copied());
    let bottom = offsets.min().unwrap_or(0).min(0);
    let has_open_call = f.sites.iter().any(|site| site.callee != Callee::Kernel);
    let arguments = f.sites.iter().flat_map(|site| &site.inputs).filter_map(|it| it.stack_slot());
    let above_arguments = bottom + 8 * arguments.map(|slot| slot as i32 + 1).max().unwrap_or(0);
    // An escape from a known object reaches only that. Any other may reach all above it.
    let unknown =
        escapes.iter().filter(|&at| !objects.iter().any(|it| it.contains(at) || it.end == *at));
    let lowest_escape =
        unknown.clone().copied().find(|&at| at < 0).map_or(0, |at| at.max(above_arguments));
    let takes_argument_address = escapes.last().is_some_and(|&at| at >= 0);

    let (mut frame, mut kept) =
        (Frame { bytes: bottom.unsigned_abs(), ..Frame::default() }, Vec::new());
    let (mut reach, mut unread_arguments) = (i32::MIN, bottom);
    for (&at, slot) in &slots {
        let (bytes, end) = (slot.bytes(), at.saturating_add(slot.bytes().into()));
        let is_alone = reach <= at && slots.range(at + 1..end.max(at + 1)).next().is_none();
        reach = reach.max(end);
        let is_whole = slot.stores.iter().all(|(_, access)| access.bytes == bytes)
            && slot.accesses().all(|&(value, access)| {
                !access.is_unaligned
                    && f[value].ty != Type::Vector
                    && (access.bytes == 16) == (bytes == 16)
            })
            && slot.stores.iter().all(|&(store, _)| f[f[store].args[1]].ty != Type::Vector);
        let is_saved = slot.entry_register(f).is_some_and(|it| it.is_saved() || it == Register::RA);
        // Nothing here reads the arguments that a variadic or an unknown callee finds on the stack.
        let is_unread =
            slot.loads.is_empty() || at < above_arguments && slot.stores.len() > slot.loads.len();
        let is_unread_argument = has_open_call && is_unread && at <= unread_arguments && !is_saved;
        // A pointer can also go down from where it escapes, as `va_start`'s does. A store that nothing
        // here reads is there for such a pointer.
        let is_for_pointer = slot.loads.is_empty() && unknown.clone().next().is_some();
        if at <= unread_arguments {
            unread_arguments = if is_unread_argument { at + 8 } else { i32::MIN };
        }
        let is_private = if at >= 0 {
            !takes_argument_address
                && at % 8 == 0
                && at < 8 * MOST_STACK_ARGUMENTS
                && bytes <= 8
                && !slot.loads.is_empty()
        } else {
            let is_in_object = objects.iter().any(|object| object.contains(&at));
            is_saved
                || !escapes.contains(&at)
                    && end <= lowest_escape
                    && !is_in_object
                    && !is_unread_argument
                    && !is_for_pointer
                    && !slot.stores.is_empty()
        };
        if is_alone && is_whole && is_private {
            frame.promoted.insert(at, bytes);
        } else {
            kept.push((at, slot));
        }
    }
    frame.first_variable = first_variable(f, &kept)
        .or(kept.iter().any(|&(at, _)| at >= 0).then_some(Register::ARGUMENTS));
    frame.first_variable =
        frame.first_variable.or(takes_argument_address.then_some(Register::ARGUMENTS));
    summary.shows_stack |=
        has_aligned_object || !escapes.is_empty() || slots.keys().any(|&at| at >= 0);
    if frame.first_variable.is_some() {
        frame.promoted.retain(|&at, _| at < 0);
    }
    for (&at, &bytes) in frame.promoted.range(0..) {
        summary.stack.resize(at as usize / 8, None);
        // Callers widen an argument to a word, however little of it is read.
        summary.stack.push(Some(Access::of(bytes.max(4), false)));
    }
    let ty = |at: &i32, bytes: u8| match bytes {
        8.. => Type::I64,
        _ if *at < 0 && slots[at].loads.iter().all(|&(load, _)| f[load].ty == Type::Float) => {
            Type::Float
        }
        _ => Type::I32,
    };
    let variables =
        Slots(frame.promoted.iter().map(|(at, &bytes)| (*at, bytes, ty(at, bytes))).collect());
    make_values(f, variables);
    frame
}

fn offset_of(f: &Function, value: Value) -> Option<i32> {
    if let Op::Frame(offset) = f[value].op { Some(offset) } else { None }
}

/// A quadword's address is rounded down. One that needs it is marked, and so stays in memory.
fn as_the_ee_takes_it(at: i32, access: Access) -> (i32, Access) {
    let is_rounded = access.bytes == 16 && !access.is_unaligned && at % 16 != 0;
    if is_rounded { (at & !15, Access { is_unaligned: true, ..access }) } else { (at, access) }
}

/// Each access at a fixed place in the frame, each place whose address escapes, and whether an address
/// is rounded up to a quadword. What lies there has no fixed place, so it is none of the slots.
fn survey(f: &Function) -> (BTreeMap<i32, Slot>, BTreeSet<i32>, bool) {
    let (mut slots, mut operands) = (BTreeMap::<i32, Slot>::new(), Vec::new());
    for (_, value) in f.effects() {
        let node = &f[value];
        match (node.op, node.args.first().and_then(|&first| offset_of(f, first))) {
            (Op::Load(access), Some(at)) => {
                let (at, access) = as_the_ee_takes_it(at, access);
                slots.entry(at).or_default().loads.push((value, access));
            }
            (Op::Store(access), Some(at)) => {
                let (at, access) = as_the_ee_takes_it(at, access);
                slots.entry(at).or_default().stores.push((value, access));
                operands.push(node.args[1]);
            }
            (Op::Call(_), Some(_)) => operands.extend(&node.args[1..]),
            (Op::Return, _) => {}
            _ => operands.extend(&node.args),
        }
    }
    operands.extend(f.blocks.iter().filter_map(|block| block.exit.value()));
    let (mut seen, mut escapes) = (vec![false; f.nodes.len()], BTreeSet::new());
    let mut has_aligned_object = false;
    while let Some(value) = operands.pop() {
        let node = &f[value];
        if f.aligned_in_frame(value).is_some_and(|start| start < -16) {
            has_aligned_object = true;
        } else if !std::mem::replace(&mut seen[value.index()], true)
            && (node.op == Op::Phi || !node.op.is_pinned())
        {
            escapes
                .extend(offset_of(f, value).or((node.op == Op::Entry(Register::SP)).then_some(0)));
            operands.extend(&node.args);
        }
    }
    (slots, escapes, has_aligned_object)
}

/// The first of the argument registers that lie in a row in memory, up to the last register.
fn first_variable(f: &Function, kept: &[(i32, &Slot)]) -> Option<usize> {
    let holds = |index: usize, slot: &Slot| {
        slot.bytes() == 8 && slot.entry_register(f) == Some(Register::argument(index))
    };
    let last = Register::ARGUMENTS - 1;
    let &(top, _) = kept.iter().find(|(_, slot)| holds(last, slot))?;
    let is_in_row = |&index: &usize| {
        kept.iter().any(|&(at, slot)| at == top - 8 * (last - index) as i32 && holds(index, slot))
    };
    (0..=last).rev().take_while(is_in_row).last().filter(|&first| first < last || top == -8)
}

impl Source for Slots {
    fn ty(&self, variable: usize) -> Type {
        self.0[variable / 2].2
    }

    /// An argument, or else whatever earlier calls have left in memory.
    fn first(&mut self, f: &mut Function, variable: usize) -> Value {
        let (at, bytes, ty) = self.0[variable / 2];
        if at >= 0 {
            return f.make(Op::Entry(Register::stack(at as usize / 8)), ty, &[]);
        }
        let address = f.make(Op::Frame(at + 8 * (variable % 2) as i32), Type::I32, &[]);
        f.pin(0, Op::Load(Access::of(bytes.min(8), false)), ty, &[address])
    }

    fn made_phi(&mut self, f: &mut Function, variable: usize, block: BlockId, value: Value) {
        f.homes.push(Home {
            value,
            place: Place::Stack(self.0[variable / 2].0),
            address: f.blocks[block].address,
        });
    }
}

fn make_values(f: &mut Function, slots: Slots) {
    let places: BTreeMap<_, _> =
        slots.0.iter().enumerate().map(|(index, &(at, ..))| (at, 2 * index)).collect();
    let mut variables = Variables::new(slots, 2 * places.len(), f.blocks.len());
    for id in f.dominators().order {
        for value in std::mem::take(&mut f.blocks[id].effects) {
            let (op, ty, args) = (f[value].op, f[value].ty, f[value].args.clone());
            let at = args.first().and_then(|&first| offset_of(f, first));
            match (op, at.and_then(|at| Some((at, *places.get(&at)?)))) {
                (Op::Store(Access { bytes: 16, .. }), Some((_, variable))) => {
                    for (half, op) in [Op::Low, Op::High].into_iter().enumerate() {
                        variables.write(id, variable + half, f.make(op, Type::I64, &[args[1]]));
                    }
                }
                (Op::Store(_), Some((at, variable))) => {
                    let value = f.bits(variables.source.ty(variable), args[1]);
                    variables.write(id, variable, value);
                    f.homes.push(Home {
                        value,
                        place: Place::Stack(at),
                        address: f.blocks[id].address,
                    });
                }
                (Op::Load(access), Some((_, variable))) => {
                    let held = variables.read(f, id, variable);
                    let loaded = match access.bytes {
                        16 => {
                            let high = variables.read(f, id, variable + 1);
                            f.make(Op::Join, ty, &[held, high])
                        }
                        8 => held,
                        4 => {
                            let word = if f[held].ty == Type::I64 { f.trunc(held) } else { held };
                            f.bits(ty, word)
                        }
                        bytes => {
                            let word = f.trunc(held);
                            f.make(Op::Narrow { bytes, is_signed: access.is_signed }, ty, &[word])
                        }
                    };
                    f.replace(value, loaded);
                }
                _ => f.blocks[id].effects.push(value),
            }
        }
        variables.end_block(id);
    }
    variables.finish(f);
    f.simplify();
}
