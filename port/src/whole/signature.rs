//! A function's parameters and result, with their widths.
//!
//! A register is 64 bits wide, but 32-bit code keeps it sign-extended. So a value is *wide* only if a
//! 64-bit operation made it, and it stays 64 bits only if something also needs its upper half.

use rustc_hash::FxHashSet;
use twinstep_formats::debug_info::{self, TypeId};
use twinstep_twins::Abi;

use super::demand::{COMPARED, Demand, FULL, LOW, input};
use super::{Program, prototype};
use crate::ir::{Callee, Function, Op, Register, Type, Value};

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub register: Register,
    /// [`Type::Nothing`] for one that only takes up its place.
    pub ty: Type,
    /// For one on the stack, how much of its slot is read.
    pub bytes: Option<u8>,
    pub debug: Option<&'a debug_info::Parameter>,
    /// Whether `debug` is only matched by order, and so may be another parameter's.
    pub is_guessed: bool,
}

#[derive(Clone, Default)]
pub struct Signature<'a> {
    pub parameters: Vec<Parameter<'a>>,
    /// The first integer register of the variable arguments.
    pub first_variable: Option<usize>,
    pub result: Option<(Register, Type)>,
    pub described_result: Option<TypeId>,
}

/// By function and value, whether it may differ from its low word's sign extension.
pub struct Widths {
    values: Vec<Vec<bool>>,
    entries: FxHashSet<(usize, Register)>,
    results: FxHashSet<(usize, Register)>,
}

impl Widths {
    pub fn of(program: &Program, demand: &Demand) -> Self {
        let values = demand.units.iter().map(|unit| vec![false; unit.values.len()]).collect();
        let mut widths =
            Self { values, entries: FxHashSet::default(), results: FxHashSet::default() };
        while program.order.iter().filter(|&&unit| widths.update(program, demand, unit)).count() > 0
        {
        }
        widths
    }

    /// The type that a value needs.
    pub fn ty(&self, demand: &Demand, unit: usize, f: &Function, value: Value) -> Type {
        let is_needed =
            self.values[unit][value.index()] && demand.units[unit].values[value.index()] > LOW;
        if f[value].ty == Type::I64 && !is_needed { Type::I32 } else { f[value].ty }
    }

    fn update(&mut self, program: &Program, demand: &Demand, index: usize) -> bool {
        let (unit, info) = (&program.units[index], program.image.debug_info());
        let Some(f) = unit.ir() else { return false };
        let mut has_changed = false;
        for (&register, &level) in &demand.units[index].entry {
            let is_given_wide = |&(caller, call): &(usize, Value)| {
                let argument = program.units[caller].ir().and_then(|f| input(f, call, register));
                argument.is_some_and(|it| self.values[caller][it.index()])
            };
            let is_wide = match unit.prototype.as_ref().and_then(|it| it.parameter(register)) {
                Some(parameter) => info[parameter.ty].size == 8,
                None if register.stack_slot().is_some() => level >= COMPARED,
                None if register.argument_index().is_none()
                    || unit.is_variable(register, program.image.abi) =>
                {
                    level == FULL
                }
                None => {
                    level == FULL && unit.has_unknown_callers
                        || level > LOW && unit.callers.iter().any(is_given_wide)
                }
            };
            has_changed |= is_wide && self.entries.insert((index, register));
        }
        let levels = &demand.units[index].values;
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for (at, node) in f
                .nodes
                .iter()
                .enumerate()
                .filter(|&(at, node)| node.ty == Type::I64 && levels[at] > 0)
            {
                let is_wide = match node.op {
                    Op::Sext => false,
                    Op::Const(bits) => bits as i32 as u64 != bits,
                    Op::Entry(register) => self.entries.contains(&(index, register)),
                    Op::Left(register) => match f.site_of(node.args[0]).map(|site| site.callee) {
                        Some(Callee::Known(callee)) if register == Register::V0 => {
                            self.results.contains(&(callee, register))
                        }
                        Some(Callee::Kernel) => false,
                        _ => levels[at] == FULL,
                    },
                    Op::Phi | Op::Select | Op::And | Op::Or | Op::Xor | Op::Not => {
                        node.args.iter().any(|it| self.values[index][it.index()])
                    }
                    _ => true,
                };
                if is_wide && !std::mem::replace(&mut self.values[index][at], true) {
                    (is_settled, has_changed) = (false, true);
                }
            }
        }
        let declared =
            unit.prototype.as_ref().and_then(|it| it.result).filter(|it| it.0 == Register::V0);
        let returns_wide =
            || f.returned(Register::V0).iter().any(|it| self.values[index][it.index()]);
        let is_wide = declared.map_or_else(
            || demand.result(index, Register::V0) > LOW && returns_wide(),
            |it| info[it.1].size == 8,
        );
        has_changed | (is_wide && self.results.insert((index, Register::V0)))
    }
}

impl<'a> Signature<'a> {
    pub(super) fn of(
        program: &Program<'a>,
        index: usize,
        demand: &Demand,
        widths: &Widths,
    ) -> Self {
        let (unit, abi) = (&program.units[index], program.image.abi);
        let Some(lifted) = &unit.lifted else { return Self::default() };
        let first_variable = unit.first_variable(abi);
        let is_needed = |it: Register| demand.entry(index, it) > 0 && !unit.is_variable(it, abi);
        let registers = match unit.prototype.as_ref().and_then(|it| it.parameters.as_ref()) {
            Some(named) => named.iter().map(|&(register, _)| register).collect(),
            None => inferred(abi, is_needed, lifted.summary.stack.len(), first_variable),
        };
        let parameter = |register: Register| {
            let debug = unit.prototype.as_ref().and_then(|it| it.parameter(register));
            let read =
                register.stack_slot().map(|slot| lifted.summary.stack.get(slot).copied().flatten());
            let ty = match read {
                // A slot that the function reads through memory, or never, is not passed as a value.
                Some(None) => Type::Nothing,
                _ if !is_needed(register) => Type::Nothing,
                Some(Some(access)) if access.bytes < 8 => Type::I32,
                _ if register.is_float() => Type::Float,
                _ if widths.entries.contains(&(index, register)) => Type::I64,
                _ => Type::I32,
            };
            Parameter {
                register,
                ty,
                bytes: read.flatten().map(|it| it.bytes),
                debug,
                is_guessed: false,
            }
        };
        let mut parameters: Vec<_> = registers.into_iter().map(parameter).collect();
        while parameters
            .last()
            .is_some_and(|it| it.ty == Type::Nothing && it.register.stack_slot().is_some())
        {
            parameters.pop();
        }
        if let Some(debug) = unit.debug.filter(|it| it.may_lack_parameters) {
            name_in_order(program, debug, &mut parameters);
        }
        let declared = unit.prototype.as_ref().and_then(|it| it.result);
        let needed = [Register::V0, Register::F0]
            .into_iter()
            .find(|&it| demand.result(index, it) > 0 && lifted.function.outputs.contains(&it));
        let result = declared
            .map(|(register, _)| register)
            .filter(|it| lifted.function.outputs.contains(it))
            .or(needed);
        let ty = |register: Register| match register {
            Register::F0 => Type::Float,
            _ if widths.results.contains(&(index, register)) => Type::I64,
            _ => Type::I32,
        };
        let described_result = declared.filter(|it| Some(it.0) == result).map(|it| it.1);
        Self { parameters, first_variable, result: result.map(|it| (it, ty(it))), described_result }
    }
}

/// The shortest list of parameters that has each needed register in its place.
fn inferred(
    abi: Abi,
    is_needed: impl Fn(Register) -> bool,
    slots: usize,
    first_variable: Option<usize>,
) -> Vec<Register> {
    let all = 0..Register::ARGUMENTS;
    let count =
        |has: &dyn Fn(usize) -> bool| all.clone().rfind(|&it| has(it)).map_or(0, |last| last + 1);
    let (has_integer, has_float) =
        (|it| is_needed(Register::argument(it)), |it| is_needed(Register::float_argument(it)));
    let least = if slots > 0 {
        Register::ARGUMENTS
    } else {
        first_variable.filter(|&it| it < Register::ARGUMENTS).unwrap_or(0)
    };
    let registers: Vec<_> = if abi == Abi::Eabi {
        let integers = (0..count(&has_integer).max(least)).map(Register::argument);
        integers.chain((0..count(&has_float)).map(Register::float_argument)).collect()
    } else {
        let register = |it| {
            if has_float(it) && !has_integer(it) {
                Register::float_argument(it)
            } else {
                Register::argument(it)
            }
        };
        (0..count(&|it| has_integer(it) || has_float(it)).max(least)).map(register).collect()
    };
    registers.into_iter().chain((0..slots).map(Register::stack)).collect()
}

/// Metrowerks describes only the parameters that a function uses. If as many are described as are
/// needed, they are the same ones.
fn name_in_order<'a>(
    program: &Program<'a>,
    debug: &'a debug_info::Function,
    parameters: &mut [Parameter<'a>],
) {
    for is_float in [false, true] {
        let is_of_bank = |it: &&debug_info::Parameter| {
            prototype::is_float(program.image.debug_info(), it.ty) == Some(is_float)
        };
        let described: Vec<_> = debug.parameters.iter().filter(is_of_bank).collect();
        let mut own: Vec<_> =
            parameters.iter_mut().filter(|it| (it.ty == Type::Float) == is_float).collect();
        if own.len() != described.len() {
            own.retain(|it| it.ty != Type::Nothing);
        }
        if own.len() == described.len() {
            own.into_iter()
                .zip(described)
                .for_each(|(own, it)| (own.debug, own.is_guessed) = (Some(it), true));
        }
    }
}
