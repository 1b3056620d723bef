//! Which values matter, and how much of each, over the whole program.
//!
//! Demand starts at stores, branches and devices, and flows backwards: through a function's nodes,
//! from a register at its entry to the arguments of its callers, and from what a call has left to the
//! returns of its callee.

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_twins::Abi;

use super::arguments::Provided;
use super::{Program, Unit};
use crate::ir::{Callee, Function, Op, Register, Registers, Type, Value};
use crate::lift::{self, RESULTS};

/// How much of a value is needed: nothing, its low word, enough to compare it, or every bit.
pub type Level = u8;
pub const LOW: Level = 1;
pub const COMPARED: Level = 2;
pub const FULL: Level = 3;

#[derive(Default)]
pub struct OfUnit {
    pub values: Vec<Level>,
    pub entry: FxHashMap<Register, Level>,
    pub results: FxHashMap<Register, Level>,
    /// For each call whose callee does not say what it takes: the registers that it is given.
    pub passed: FxHashMap<Value, Vec<Register>>,
    /// Registers that it reads, at its entry or after a call, and that no twin can.
    strange: Vec<Register>,
    /// The registers for results that every return has put something in.
    filled: Registers,
    /// The values that something computes with, rather than only passing them on.
    computed_with: FxHashSet<Value>,
}

pub struct Demand {
    pub units: Vec<OfUnit>,
    /// VU0's registers outlive a function, so those that any function reads are kept by all.
    shared_vectors: Registers,
    work: Vec<(usize, Value)>,
}

impl Unit<'_> {
    pub(super) fn ir(&self) -> Option<&Function> {
        self.lifted.as_ref().map(|lifted| &lifted.function)
    }

    /// The first integer register of its variable arguments.
    pub(super) fn first_variable(&self, abi: Abi) -> Option<usize> {
        let named = self
            .prototype
            .as_ref()
            .filter(|it| it.is_variadic)
            .and_then(|it| it.parameters.as_ref());
        let count = |named: &Vec<(Register, _)>| {
            named.iter().filter(|it| abi == Abi::N32 || !it.0.is_float()).count()
        };
        let first = named.map(count).or(self.lifted.as_ref()?.frame.first_variable)?;
        Some(first.min(Register::ARGUMENTS))
    }

    /// Whether its callers pass this register only if they have something for it.
    pub(super) fn is_variable(&self, register: Register, abi: Abi) -> bool {
        let is_named = self.prototype.as_ref().is_some_and(|it| it.parameter(register).is_some());
        let both = self
            .first_variable(abi)
            .filter(|&first| first < Register::ARGUMENTS)
            .zip(register.argument_index());
        !is_named && both.is_some_and(|(first, index)| index >= first || register.is_float())
    }
}

/// Whether the machine's register already holds `value`, since nothing has replaced it.
pub fn is_in_machine(f: &Function, value: Value, register: Register) -> bool {
    f[value].op == Op::Left(register) || lift::is_entry(f, value, register)
}

impl Demand {
    pub fn of(program: &Program) -> Self {
        let of_unit = |f: &Function| {
            let computing = f.nodes.iter().zip(f.used()).filter(|(node, is_used)| {
                *is_used && !matches!(node.op, Op::Phi | Op::Call(_) | Op::Return)
            });
            let computed_with = computing.flat_map(|(node, _)| node.args.iter().copied()).collect();
            OfUnit { values: vec![0; f.nodes.len()], computed_with, ..OfUnit::default() }
        };
        let units = program.units.iter().map(|unit| unit.ir().map(of_unit).unwrap_or_default());
        let mut demand =
            Self { units: units.collect(), shared_vectors: Registers::default(), work: Vec::new() };
        for &unit in &program.order {
            demand.units[unit].filled = RESULTS
                .into_iter()
                .filter(|&it| is_filled(program, &demand.units, unit, it))
                .collect();
        }
        (0..program.units.len()).for_each(|unit| demand.seed(program, unit));
        let provided = Provided::of(program);
        loop {
            while let Some((unit, value)) = demand.work.pop() {
                demand.spread(program, unit, value);
            }
            for unit in 0..program.units.len() {
                demand.pass_open_arguments(program, &provided, unit);
                demand.fill_float_holes(program, unit);
            }
            if demand.work.is_empty() {
                return demand;
            }
        }
    }

    pub fn entry(&self, unit: usize, register: Register) -> Level {
        self.units[unit].entry.get(&register).copied().unwrap_or(0)
    }

    pub fn result(&self, unit: usize, register: Register) -> Level {
        self.units[unit].results.get(&register).copied().unwrap_or(0)
    }

    pub fn is_shared(&self, register: Register) -> bool {
        self.shared_vectors.contains(register)
    }

    pub fn strange_read(&self, unit: usize) -> Option<Register> {
        self.units[unit].strange.first().copied()
    }

    /// Those that read VU0's accumulator, Q or I before they write it.
    pub fn units_that_need_vu0(&self) -> Vec<usize> {
        let needs = |&unit: &usize| self.units[unit].strange.iter().any(|it| it.belongs_to_vu0());
        (0..self.units.len()).filter(needs).collect()
    }

    pub(super) fn raise(&mut self, unit: usize, value: Value, level: Level) {
        let own = &mut self.units[unit].values[value.index()];
        if *own < level {
            *own = level;
            self.work.push((unit, value));
        }
    }

    fn seed(&mut self, program: &Program, index: usize) {
        let (unit, info) = (&program.units[index], program.image.debug_info());
        let Some(lifted) = &unit.lifted else { return };
        let f = &lifted.function;
        lifted.hidden_vectors.iter().for_each(|register| self.share(program, register));
        f.blocks
            .iter()
            .filter_map(|block| block.exit.value())
            .for_each(|it| self.raise(index, it, FULL));
        for (_, value) in
            f.effects().filter(|&(_, it)| f[it].op.has_effect() && f[it].op != Op::Return)
        {
            let args = &f[value].args;
            let Some(site) = f.site_of(value) else {
                args.iter().for_each(|&it| self.raise(index, it, FULL));
                continue;
            };
            for (position, &argument) in args.iter().enumerate() {
                let is_needed = match site.inputs.get(position) {
                    None | Some(&Register::SP) => true,
                    Some(&Register::GP) => f.outputs.contains(&Register::GP),
                    Some(_) => false,
                };
                self.raise(index, argument, if is_needed { FULL } else { 0 });
            }
        }
        let is_kept = |it: &&Register| {
            it.is_saved() && (!it.is_float() || program.image.abi.saves_fpr(it.number()))
        };
        for &register in f.outputs.iter().filter(is_kept).filter(|&&it| it != Register::SP) {
            if register == Register::GP
                || f.returned(register).into_iter().any(|it| !lift::is_entry(f, it, register))
            {
                self.need_result(program, index, register, FULL);
            }
        }
        let level = |ty| if info[ty].size == 8 { FULL } else { LOW };
        if let Some(prototype) = &unit.prototype {
            for &(register, parameter) in prototype.parameters.iter().flatten() {
                self.need_entry(program, index, register, level(parameter.ty));
            }
            prototype
                .result
                .inspect(|&(register, ty)| self.need_result(program, index, register, level(ty)));
        } else if unit.has_unknown_callers {
            for register in self.likely_results(program, index) {
                self.need_result(program, index, register, FULL);
            }
        }
    }

    /// The registers that every return fills. One that holds a value made for nothing else is surely
    /// the result, and otherwise any may be.
    fn likely_results(&self, program: &Program, unit: usize) -> Vec<Register> {
        let Some(f) = program.units[unit].ir() else { return Vec::new() };
        let is_only_returned = |&register: &Register| {
            let is_fresh = |it: &Value| {
                let is_leftover = matches!(f[*it].op, Op::Left(_) | Op::Entry(_));
                !is_leftover
                    && !self.units[unit].computed_with.contains(it)
                    && !has_other_use(f, *it)
            };
            leaves(f, f.returned(register)).iter().any(is_fresh)
        };
        let filled = |it: &Register| self.units[unit].filled.contains(*it);
        let both: Vec<_> = [Register::V0, Register::F0].into_iter().filter(filled).collect();
        let sure: Vec<_> = both.iter().copied().filter(is_only_returned).collect();
        let seconds =
            [(Register::V0, Register::V1), (Register::F0, Register::float(2))].into_iter();
        let seconds = seconds.filter(|(first, second)| {
            sure.contains(first) && filled(second) && is_only_returned(second)
        });
        let seconds: Vec<_> = seconds.map(|(_, second)| second).collect();
        if sure.is_empty() { both } else { [sure, seconds].concat() }
    }

    fn spread(&mut self, program: &Program, unit: usize, value: Value) {
        let Some(f) = program.units[unit].ir() else { return };
        let (node, level) = (&f[value], self.units[unit].values[value.index()]);
        let passed_on = match node.op {
            Op::Entry(register) => return self.need_entry(program, unit, register, level),
            Op::Left(register) if register.is_special() => {
                return self.units[unit].strange.push(register);
            }
            Op::Left(register) if register.is_vector() => return self.share(program, register),
            Op::Left(register) => {
                let is_meant = RESULTS.contains(&register)
                    || register.is_saved()
                    || self.units[unit].computed_with.contains(&value);
                if let (true, Some(Callee::Known(callee))) =
                    (is_meant, f.site_of(node.args[0]).map(|it| it.callee))
                {
                    self.need_result(program, callee, register, level);
                }
                return;
            }
            Op::Trunc => LOW,
            Op::Eq | Op::Lt | Op::LtU => COMPARED,
            Op::Phi | Op::Select | Op::And | Op::Or | Op::Xor | Op::Not if node.ty == Type::I64 => {
                level
            }
            Op::Add | Op::Sub | Op::Mul if level == LOW => LOW,
            Op::Shl if level == LOW && f.as_constant(node.args[1]).is_some() => LOW,
            _ => FULL,
        };
        node.args.iter().for_each(|&argument| self.raise(unit, argument, passed_on));
    }

    fn need_entry(
        &mut self,
        program: &Program,
        index: usize,
        register: Register,
        mut level: Level,
    ) {
        let unit = &program.units[index];
        if register.is_special() || register == Register::RA {
            return self.units[index].strange.push(register);
        } else if register.is_vector() {
            return self.share(program, register);
        }
        let declared = unit.prototype.as_ref().and_then(|it| it.parameter(register));
        if declared.is_some_and(|it| program.image.debug_info()[it.ty].size < 8) {
            level = LOW;
        }
        if self.entry(index, register) >= level {
            return;
        }
        self.units[index].entry.insert(register, level);
        if register.is_upper() && Register::general(register.number()).argument_index().is_some() {
            self.need_entry(program, index, Register::general(register.number()), FULL);
        }
        let is_argument = register.argument_index().is_some() || register.stack_slot().is_some();
        for &(caller, call) in
            unit.callers.iter().filter(|_| !unit.is_variable(register, program.image.abi))
        {
            let Some(f) = program.units[caller].ir() else { continue };
            let argument = input(f, call, register).filter(|&it| {
                is_argument || register.is_upper() || !is_in_machine(f, it, register)
            });
            argument.inspect(|&it| self.raise(caller, it, if is_argument { level } else { FULL }));
        }
    }

    fn need_result(
        &mut self,
        program: &Program,
        index: usize,
        register: Register,
        mut level: Level,
    ) {
        let unit = &program.units[index];
        let declared =
            unit.prototype.as_ref().and_then(|it| it.result).filter(|it| it.0 == register);
        if declared.is_some_and(|(_, ty)| program.image.debug_info()[ty].size < 8) {
            level = LOW;
        }
        let Some(f) = unit.ir().filter(|_| self.result(index, register) < level) else { return };
        // A result is compared whole, however little of it the callers use.
        if declared.is_none() && register == Register::V0 && makes_wide_result(program, index) {
            level = FULL;
        }
        self.units[index].results.insert(register, level);
        if register.is_upper() {
            self.need_result(program, index, Register::general(register.number()), FULL);
        }
        let level = if [Register::V0, Register::F0].contains(&register) { level } else { FULL };
        f.returned(register).into_iter().for_each(|value| self.raise(index, value, level));
    }

    fn share(&mut self, program: &Program, register: Register) {
        if self.is_shared(register) || register.number() == 0 {
            return;
        }
        self.shared_vectors.insert(register);
        for (index, unit) in program.units.iter().enumerate() {
            let Some(f) = unit.ir().filter(|f| f.outputs.contains(&register)) else { continue };
            let given = f.effects().filter_map(|(_, call)| input(f, call, register));
            for value in
                given.chain(f.returned(register)).filter(|&it| !is_in_machine(f, it, register))
            {
                self.raise(index, value, FULL);
            }
        }
    }

    /// In EABI, only floats can stand before a float.
    fn fill_float_holes(&mut self, program: &Program, unit: usize) {
        let floats = (0..Register::ARGUMENTS).map(Register::float_argument);
        let is_parameter = |&it: &Register| {
            self.entry(unit, it) > 0 && !program.units[unit].is_variable(it, Abi::Eabi)
        };
        let last = floats.clone().rfind(is_parameter).filter(|_| program.image.abi == Abi::Eabi);
        floats
            .take_while(|&it| Some(it) < last)
            .for_each(|it| self.need_entry(program, unit, it, LOW));
    }
}

/// Whether a 64-bit operation can make a function's result, there or in a callee.
fn makes_wide_result(program: &Program, unit: usize) -> bool {
    let returned = |unit: usize| {
        let values = program.units[unit].ir().map(|f| f.returned(Register::V0));
        values.into_iter().flatten().map(move |value| (unit, value))
    };
    let (mut seen, mut work) = (FxHashSet::default(), returned(unit).collect::<Vec<_>>());
    while let Some((unit, value)) = work.pop() {
        let Some(f) = program.units[unit].ir().filter(|_| seen.insert((unit, value))) else {
            continue;
        };
        let node = &f[value];
        match node.op {
            _ if node.ty != Type::I64 => {}
            Op::Sext | Op::Entry(_) => {}
            Op::Const(bits) if bits as i32 as u64 == bits => {}
            Op::Left(register) => {
                if let (Register::V0, Some(Callee::Known(callee))) =
                    (register, f.site_of(node.args[0]).map(|site| site.callee))
                {
                    work.extend(returned(callee));
                }
            }
            Op::Phi | Op::Select | Op::And | Op::Or | Op::Xor | Op::Not => {
                work.extend(node.args.iter().map(|&it| (unit, it)));
            }
            _ => return true,
        }
    }
    false
}

/// What a call is given in a register.
pub fn input(f: &Function, call: Value, register: Register) -> Option<Value> {
    Some(f[call].args[f.site_of(call)?.inputs.iter().position(|&it| it == register)?])
}

/// What these values can be, looking through phis.
pub fn leaves(f: &Function, mut work: Vec<Value>) -> Vec<Value> {
    let (mut seen, mut leaves) = (FxHashSet::default(), Vec::new());
    while let Some(value) = work.pop() {
        match f[value].op {
            _ if !seen.insert(value) => {}
            Op::Phi => work.extend(&f[value].args),
            _ => leaves.push(value),
        }
    }
    leaves
}

/// Whether the word inside `value` is stored, tested or computed with. A constant never counts as that.
fn has_other_use(f: &Function, value: Value) -> bool {
    let (word, used) = (f.bare(value), f.used());
    let is_user = |index: usize| {
        used[index] && index != value.index() && !matches!(f.nodes[index].op, Op::Return | Op::Phi)
    };
    match f.as_constant(value) {
        // The upper half of an address, which LUI has left.
        Some(bits) => bits & 0xffff == 0 && bits != 0 && f[value].ty != Type::Float,
        None => {
            (0..f.nodes.len()).any(|index| is_user(index) && f.nodes[index].args.contains(&word))
        }
    }
}

/// Whether every return of a function has put something in a register. What an unknown callee has
/// left there stays in the machine, and needs no passing on.
fn is_filled(program: &Program, callees: &[OfUnit], unit: usize, register: Register) -> bool {
    let Some(f) = program.units[unit].ir() else { return false };
    if let Some(prototype) = &program.units[unit].prototype {
        return prototype.result.is_some_and(|(own, _)| own == register);
    }
    let is_filled =
        |value: Value| match (f[value].op, f[value].args.first().and_then(|&it| f.site_of(it))) {
            (Op::Entry(own), _) => Some(own != register),
            (Op::Left(own), Some(site)) if own == register => match site.callee {
                // A function that calls itself fills it if its other returns do.
                Callee::Known(callee) if program.is_recursive(unit, callee) => None,
                Callee::Known(callee) => Some(callees[callee].filled.contains(register)),
                Callee::Kernel => Some(register == Register::V0),
                Callee::Pointer => None,
            },
            _ => Some(true),
        };
    let known: Vec<_> = leaves(f, f.returned(register)).into_iter().filter_map(is_filled).collect();
    !known.is_empty() && !known.contains(&false)
}
