//! Which field of which struct a load or a store touches, by the program's debug information.
//!
//! Types start from the function's parameters, the globals that it loads and its callees' results,
//! and follow the registers and the stack. Where two paths disagree a type is dropped, so that no
//! field is named by a guess.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use twinstep_ee::decode::{Cost, Instruction, Op};
use twinstep_ee::{Flow, flow};
use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{self, TypeId, TypeKind};

use super::types::{Part, Types};
use crate::code::{Code, FP, SP, V0};
use crate::{ControlFlow, Processor};

const A0: usize = 4;
/// Each call may change these: at, v0 to t7, t8, t9 and ra.
const CLOBBERED: u32 = 0x8300_fffe;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Held {
    #[default]
    Unknown,
    /// Which is a pointer of any type.
    Zero,
    /// The address of the byte at `offset` in a value of type `ty`.
    Pointer { ty: TypeId, offset: i32 },
}

impl Held {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Self::Zero, kept) | (kept, Self::Zero) => kept,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq)]
struct State {
    registers: [Held; 32],
    /// By base register and offset.
    stack: BTreeMap<(usize, i32), Held>,
}

pub struct Fields<'a> {
    pub types: &'a Types<'a>,
    pub code: Code<'a>,
    pub flow: &'a ControlFlow,
    /// The id in the header of the function's overlay.
    pub overlay: Option<u32>,
    pub processor: Processor,
}

impl Fields<'_> {
    /// By the address of an instruction, a path such as `CLOUD.pos.z`.
    pub fn names(&self) -> FxHashMap<u32, String> {
        let mut states = BTreeMap::from([(self.code.start, self.at_entry())]);
        let mut pending = BTreeSet::from([self.code.start]);
        // An instruction's last visit has the final types.
        let mut names = FxHashMap::default();
        while let Some(pc) = pending.pop_first() {
            for (next, arriving) in self.run(pc, states[&pc].clone(), &mut names) {
                let merged =
                    states.get(&next).map_or_else(|| arriving.clone(), |old| old.meet(&arriving));
                if self.code.contains(next) && states.get(&next) != Some(&merged) {
                    states.insert(next, merged);
                    pending.insert(next);
                }
            }
        }
        names
    }

    fn info(&self) -> &DebugInfo {
        self.types.info
    }

    fn at_entry(&self) -> State {
        let mut state = State::default();
        state.registers[0] = Held::Zero;
        let Some(function) = self.types.function(self.code.start, self.overlay) else {
            return state;
        };
        let is_struct = |ty: TypeId| matches!(self.info()[ty].kind, TypeKind::Struct { .. });
        // A struct that is returned or passed by value moves the later parameters in ways that differ.
        if is_struct(function.result) {
            return state;
        }
        let mut registers = A0..A0 + if self.processor == Processor::Iop { 4 } else { 8 };
        for parameter in function.parameters.iter().take_while(|it| !is_struct(it.ty)) {
            let ty = &self.info()[parameter.ty];
            if ty.kind == TypeKind::Float
                && ty.size == 4
                && self.processor == (Processor::Ee { counts_floats_apart: true })
            {
                continue;
            }
            let Some(register) =
                registers.next().filter(|_| ty.size <= 4 || self.processor != Processor::Iop)
            else {
                break;
            };
            if !function.may_lack_parameters
                || parameter.name == "this"
                || has_every_parameter(function)
            {
                state.registers[register] = self.value_of(parameter.ty);
            }
        }
        state
    }

    fn value_of(&self, ty: TypeId) -> Held {
        match self.info()[ty].kind {
            TypeKind::Pointer(ty) => Held::Pointer { ty, offset: 0 },
            _ => Held::Unknown,
        }
    }

    /// Runs the instruction at `pc` with its delay slot. Returns where control goes, and with what.
    fn run(
        &self,
        pc: u32,
        mut state: State,
        names: &mut FxHashMap<u32, String>,
    ) -> Vec<(u32, State)> {
        let Some(i) = self.code.instruction(pc) else { return Vec::new() };
        self.step(i, pc, &mut state, names);
        let before_slot = state.clone();
        if let Some(slot) = self.code.instruction(pc + 4).filter(|_| i.is_branch()) {
            self.step(slot, pc + 4, &mut state, names);
        }
        match flow(i.word, pc) {
            Flow::Next => vec![(pc + 4, state)],
            Flow::Jump(target) | Flow::Branch { target, always: true, .. } => vec![(target, state)],
            Flow::Branch { target, likely: true, .. } => {
                vec![(target, state), (pc + 8, before_slot)]
            }
            Flow::Branch { target, .. } => vec![(target, state.clone()), (pc + 8, state)],
            Flow::JumpRegister(_) => {
                let cases = self.flow.jump_table(pc).into_iter().flat_map(|table| &table.targets);
                cases.map(|&case| (case, state.clone())).collect()
            }
            Flow::Call(_) | Flow::CallRegister => {
                let Ok(index) = self.flow.calls.binary_search_by_key(&pc, |call| call.at) else {
                    return Vec::new();
                };
                let call = self.flow.calls[index];
                for register in (0..32).filter(|register| CLOBBERED >> register & 1 != 0) {
                    state.registers[register] = Held::Unknown;
                }
                let callee =
                    call.target.and_then(|target| self.types.function(target, self.overlay));
                state.registers[V0] = callee.map_or(Held::Unknown, |it| self.value_of(it.result));
                if call.returns { vec![(pc + 8, state)] } else { Vec::new() }
            }
        }
    }

    fn step(&self, i: Instruction, pc: u32, state: &mut State, names: &mut FxHashMap<u32, String>) {
        let cost = i.row().cost;
        let accesses = matches!(cost, Cost::Load | Cost::CopLoad | Cost::Store | Cost::CopStore);
        let moved = match self.base(i, pc, state) {
            Held::Pointer { ty, offset } => {
                offset.checked_add(i.signed()).map(|offset| (ty, offset))
            }
            _ => None,
        };
        let field =
            moved.filter(|_| accesses).and_then(|(ty, offset)| self.types.field(ty, offset, i));
        match &field {
            Some(Part { path, .. }) if !path.is_empty() => names.insert(pc, path.clone()),
            _ => names.remove(&pc),
        };
        let slot = (accesses && matches!(i.rs(), SP | FP)).then_some((i.rs(), i.signed()));
        if let (Some(slot), Cost::Store | Cost::CopStore) = (slot, cost) {
            let is_whole = matches!(i.op, Op::Sw | Op::Sd | Op::Sq);
            state
                .stack
                .insert(slot, if is_whole { state.registers[i.rt()] } else { Held::Unknown });
        }
        let fixed = || {
            let index = self.flow.references.binary_search_by_key(&pc, |it| it.at).ok()?;
            Some(self.flow.references[index])
        };
        let [s, t] = [i.rs(), i.rt()].map(|register| state.registers[register]);
        let result = match i.op {
            Op::Lw | Op::Lwu | Op::Ld | Op::Lq => {
                let global = || self.types.global_part(fixed()?.target, self.overlay, Some(i));
                let loaded = field.or_else(global).filter(|_| i.op != Op::Ld && i.op != Op::Lq);
                let spilled = || state.stack.get(&slot?).copied();
                loaded.map(|part| self.value_of(part.ty)).or_else(spilled)
            }
            Op::Addiu | Op::Daddiu => {
                let global = || self.types.global(fixed()?.target, self.overlay);
                let global = || global().map(|(global, offset)| (global.ty, offset as i32));
                moved.or_else(global).map(|(ty, offset)| Held::Pointer { ty, offset })
            }
            Op::Addu | Op::Daddu | Op::Or | Op::Paddub | Op::Por if i.rt() == 0 => Some(s),
            Op::Addu | Op::Daddu | Op::Or | Op::Paddub | Op::Por if i.rs() == 0 => Some(t),
            Op::Movz | Op::Movn => Some(s.meet(state.registers[i.rd()])),
            _ => None,
        };
        if let written @ 1.. = i.gpr_written() {
            state.registers[written] =
                result.map_or(Held::Unknown, |held| self.within_element(held));
        }
    }

    /// A pointer that steps by whole elements points at the same field of the next one.
    fn within_element(&self, held: Held) -> Held {
        match held {
            Held::Pointer { ty, offset }
                if offset.checked_rem(self.info()[ty].size as i32) == Some(0) =>
            {
                Held::Pointer { ty, offset: 0 }
            }
            other => other,
        }
    }

    /// What `i`'s base register holds. The debug information may know of a variable in a saved register.
    fn base(&self, i: Instruction, pc: u32, state: &State) -> Held {
        let held = state.registers[i.rs()];
        let function = self.types.function(self.code.start, self.overlay);
        let (Held::Unknown | Held::Zero, 0, Some(function)) =
            (held, CLOBBERED >> i.rs() & 1, function)
        else {
            return held;
        };
        let place = debug_info::Place::General(i.rs() as u8);
        let mut living = function.locals.iter().filter(|local| {
            local.places.iter().any(|(range, at)| *at == place && range.contains(&pc))
        });
        let first = living.next().map_or(held, |local| self.value_of(local.ty));
        living.fold(first, |held, local| held.meet(self.value_of(local.ty)))
    }
}

impl State {
    fn meet(&self, other: &Self) -> Self {
        let both = |(slot, held): (&(usize, i32), &Held)| {
            Some((*slot, held.meet(*other.stack.get(slot)?)))
        };
        Self {
            registers: std::array::from_fn(|r| self.registers[r].meet(other.registers[r])),
            stack: self.stack.iter().filter_map(both).collect(),
        }
    }
}

/// Whether the mangled name has no more parameters than the debug information.
fn has_every_parameter(function: &debug_info::Function) -> bool {
    let demangled = function.linkage_name.as_deref().and_then(twinstep_formats::demangle);
    let listed = function.parameters.iter().filter(|it| it.name != "this").count();
    let has_this = listed < function.parameters.len();
    demangled.is_some_and(|name| {
        let is_member = name.split('(').next().is_some_and(|name| name.contains("::"));
        name.matches(',').count() < listed && is_member == has_this
    })
}
