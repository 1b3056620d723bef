//! The arguments of a call whose callee does not say what it takes: one through a pointer, or of a
//! variadic function. They are the registers that the caller has filled, or was itself given.
//!
//! One too many does no harm, since the twin then passes what the original had there.

use twinstep_twins::{Abi, system_call_signature};

use super::Program;
use super::demand::{Demand, FULL, LOW, input, leaves};
use crate::ir::{Callee, Function, Op, Register, Registers, Value};

/// Where the value in an argument register comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Filled,
    /// It is what the caller's own caller had there, on every path or on some.
    Untouched,
    Mixed,
    /// An earlier callee has left it.
    Leftover,
}

/// For each function, the argument registers that some caller fills and none leaves to chance.
pub struct Provided(Vec<Registers>);

fn origin(f: &Function, call: Value, register: Register) -> Origin {
    let values = leaves(f, input(f, call, register).into_iter().collect());
    let count = |op| values.iter().filter(|&&it| f[it].op == op).count();
    match (count(Op::Left(register)), count(Op::Entry(register))) {
        (1.., _) => Origin::Leftover,
        (_, 0) => Origin::Filled,
        (_, untouched) if untouched == values.len() => Origin::Untouched,
        _ => Origin::Mixed,
    }
}

fn banks() -> [[Register; Register::ARGUMENTS]; 2] {
    [std::array::from_fn(Register::argument), std::array::from_fn(Register::float_argument)]
}

impl Provided {
    pub fn of(program: &Program) -> Self {
        let mut provided = vec![Registers::default(); program.units.len()];
        for &index in program.order.iter().rev() {
            let unit = &program.units[index];
            if let Some(named) = unit.prototype.as_ref().and_then(|it| it.parameters.as_ref()) {
                provided[index] = named.iter().map(|&(register, _)| register).collect();
                continue;
            }
            for register in banks().into_iter().flatten() {
                let at_sites = unit.callers.iter().map(|&(caller, call)| {
                    match origin(program.units[caller].ir()?, call, register) {
                        Origin::Leftover => None,
                        Origin::Filled => Some(true),
                        Origin::Untouched | Origin::Mixed => {
                            Some(provided[caller].contains(register))
                        }
                    }
                });
                if at_sites.collect::<Option<Vec<_>>>().is_some_and(|all| all.contains(&true)) {
                    provided[index].insert(register);
                }
            }
        }
        Self(provided)
    }
}

impl Demand {
    pub(super) fn pass_open_arguments(
        &mut self,
        program: &Program,
        provided: &Provided,
        index: usize,
    ) {
        let Some(f) = program.units[index].ir() else { return };
        for (_, call) in f.effects() {
            let Some(site) = f.site_of(call) else { continue };
            let integers = &banks()[0];
            let given = |first| self.given(program, &provided.0[index], (index, call), first);
            let (registers, level) = match site.callee {
                Callee::Pointer => (given(0), FULL),
                Callee::Kernel => {
                    let number = f[call].args.last().and_then(|&it| f.as_constant(it));
                    let known = number
                        .map(|it| system_call_signature(it as i32))
                        .filter(|it| it.arguments > 0 || it.most_arguments == 0);
                    let open = given(0)
                        .iter()
                        .filter(|it| it.is_general())
                        .filter_map(|it| it.argument_index())
                        .max();
                    let count =
                        known.map_or(open.map_or(0, |last| last + 1), |it| it.most_arguments);
                    (integers[..count].to_vec(), LOW)
                }
                Callee::Known(callee) => {
                    let Some(first) = program.units[callee].first_variable(program.image.abi)
                    else {
                        continue;
                    };
                    let last = given(first)
                        .iter()
                        .filter(|it| it.is_general())
                        .filter_map(|it| it.argument_index())
                        .max();
                    let end = formatted(program, index, call, (callee, first))
                        .or(last.map(|last| last + 1));
                    (
                        integers[first..end.unwrap_or(0).clamp(first, Register::ARGUMENTS)]
                            .to_vec(),
                        FULL,
                    )
                }
            };
            registers
                .iter()
                .filter_map(|&it| input(f, call, it))
                .for_each(|it| self.raise(index, it, level));
            self.units[index].passed.insert(call, registers);
        }
    }

    /// The registers from position `first` on that hold something for the call, with any before them.
    fn given(
        &self,
        program: &Program,
        provided: &Registers,
        (index, call): (usize, Value),
        first: usize,
    ) -> Vec<Register> {
        let unit = &program.units[index];
        let Some(f) = unit.ir() else { return Vec::new() };
        let is_described = unit.prototype.as_ref().is_some_and(|it| it.parameters.is_some());
        // Whether it holds something for the call. `None` if it cannot, and so no later one can.
        let holds = |register: Register| {
            let is_own =
                provided.contains(register) || self.entry(index, register) > 0 && !is_described;
            match origin(f, call, register) {
                Origin::Filled => Some(true),
                Origin::Untouched | Origin::Mixed if is_own => Some(true),
                Origin::Mixed if unit.has_unknown_callers && !is_described => Some(true),
                Origin::Untouched if !is_described => Some(false),
                _ => None,
            }
        };
        let [integers, floats] =
            banks().map(|bank| bank.map(|register| (register, holds(register))));
        let rows: Vec<Vec<Vec<_>>> = match program.image.abi {
            Abi::Eabi => vec![
                integers[first..].iter().map(|&it| vec![it]).collect(),
                floats.iter().map(|&it| vec![it]).collect(),
            ],
            Abi::N32 => {
                vec![integers.iter().zip(floats).skip(first).map(|(&a, b)| vec![a, b]).collect()]
            }
        };
        let mut all = Vec::new();
        for mut row in rows {
            row.truncate(
                row.iter()
                    .position(|place| place.iter().all(|it| it.1.is_none()))
                    .unwrap_or(row.len()),
            );
            row.truncate(
                row.iter()
                    .rposition(|place| place.iter().any(|it| it.1 == Some(true)))
                    .map_or(0, |last| last + 1),
            );
            for place in row {
                let filled: Vec<_> =
                    place.iter().filter(|it| it.1 == Some(true)).map(|it| it.0).collect();
                all.extend(if filled.is_empty() {
                    Vec::from_iter(place.iter().find(|it| it.1.is_some()).map(|it| it.0))
                } else {
                    filled
                });
            }
        }
        all
    }
}

/// The position after the last argument, if the one before `first` is a format as `printf` takes.
fn formatted(
    program: &Program,
    index: usize,
    call: Value,
    (callee, first): (usize, usize),
) -> Option<usize> {
    let (unit, name) =
        (&program.units[index], program.units[callee].function.name.as_deref().unwrap_or_default());
    let address = unit.ir()?.as_constant(input(
        unit.ir()?,
        call,
        Register::argument(first.checked_sub(1)?),
    )?)?;
    let bytes =
        program.image.analysis().program().bytes_from(address as u32, unit.function.overlay)?;
    let text = bytes.split(|&byte| byte == 0).next()?;
    let count = |wanted| text.split(|&byte| byte == wanted).count() - 1;
    // A `*` takes an argument too, and `%%` takes none.
    let escaped = text.windows(2).filter(|pair| pair == b"%%").count().min(1) * 2;
    (count(b'%') > 0 || name.contains("printf") && !text.is_empty()).then(|| {
        first + count(b'%') - escaped
            + text.windows(2).filter(|pair| matches!(*pair, b"%*" | b".*")).count()
    })
}
