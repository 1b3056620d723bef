//! Gives each call and return exactly the values that it passes, and each value its width.
//!
//! After this a [`Op::Entry`] is a parameter, and a call's value is its result. Whatever else crosses
//! a call goes through the machine's own registers, by [`Service::Get`] and [`Service::Set`].

use rustc_hash::FxHashMap;
use twinstep_twins::Abi;

use super::demand::{Demand, input, is_in_machine};
use super::signature::Widths;
use super::{Program, Signature};
use crate::ir::{BlockId, Callee, Function, Op, Register, Service, Type, Value};
use crate::lift::Lifted;

struct Lowering<'p, 'a> {
    program: &'p Program<'a>,
    demand: &'p Demand,
    widths: &'p Widths,
    unit: usize,
    f: Function,
    frame_bytes: u32,
    /// Whether some call is made with another stack pointer than the frame's.
    moves_stack: bool,
    /// By call, what is needed of the registers that it leaves.
    left: FxHashMap<Value, Vec<(Register, Value)>>,
}

pub fn lower(program: &mut Program, unit: usize, demand: &Demand, widths: &Widths) {
    let Some(Lifted { function, frame, .. }) = &mut program.units[unit].lifted else { return };
    let (f, frame_bytes) = (std::mem::take(function), frame.bytes);
    let is_usual = |call: Value, is_tail: bool| {
        let sp = f[f[call].args[0]].op;
        sp == Op::Frame(frame_bytes.wrapping_neg() as i32) || is_tail && sp == Op::Frame(0)
    };
    let mut calls = f.effects().filter_map(|(_, call)| Some((call, f.site_of(call)?)));
    let moves_stack = calls.any(|(call, site)| !is_usual(call, site.is_tail));
    drop(calls);
    let mut lowering = Lowering {
        program,
        demand,
        widths,
        unit,
        f,
        frame_bytes,
        moves_stack,
        left: FxHashMap::default(),
    };
    lowering.run();
    let f = lowering.f;
    program.units[unit].lifted.iter_mut().zip([f]).for_each(|(lifted, f)| lifted.function = f);
}

impl<'p, 'a> Lowering<'p, 'a> {
    fn signature(&self, unit: usize) -> &'p Signature<'a> {
        &self.program.units[unit].signature
    }

    fn needed_type(&self, value: Value) -> Type {
        self.widths.ty(self.demand, self.unit, &self.f, value)
    }

    fn run(&mut self) {
        let (levels, effects) = (&self.demand.units[self.unit].values, self.f.blocks.iter_mut());
        let effects: Vec<_> = effects.map(|block| std::mem::take(&mut block.effects)).collect();
        for value in (0..levels.len() as u32).map(Value).filter(|it| levels[it.index()] > 0) {
            match self.f[value].op {
                Op::Entry(register) => self.entry(register, value),
                Op::Left(register) => {
                    self.left.entry(self.f[value].args[0]).or_default().push((register, value));
                }
                _ => {}
            }
        }
        for (id, effects) in effects.into_iter().enumerate() {
            for phi in self.f.blocks[id].phis.clone() {
                if levels[phi.index()] > 0 && self.needed_type(phi) != self.f[phi].ty {
                    let words: Vec<_> =
                        self.f[phi].args.clone().into_iter().map(|it| self.f.trunc(it)).collect();
                    let narrow = self.f.pin(id, Op::Phi, Type::I32, &words);
                    self.stand_for(phi, narrow);
                }
            }
            for value in effects {
                match self.f[value].op {
                    Op::Call(site) => self.call(id, value, site as usize),
                    Op::Return => self.leave(id, value),
                    _ => self.f.blocks[id].effects.push(value),
                }
            }
        }
        self.f.outputs =
            self.signature(self.unit).result.iter().map(|&(register, _)| register).collect();
        self.f.stack_pointers.clear();
        self.f.simplify();
    }

    /// `value` as a value of type `ty`.
    fn convert(&mut self, value: Value, ty: Type) -> Value {
        match (self.f[value].ty, ty) {
            (_, Type::Nothing) => self.f.constant(ty, 0),
            (Type::I32, Type::I64) => self.f.sext(value),
            (Type::I64, Type::I32) => self.f.trunc(value),
            _ => self.f.bits(ty, value),
        }
    }

    fn stand_for(&mut self, old: Value, new: Value) {
        let new = self.convert(new, self.f[old].ty);
        self.f.replace(old, new);
    }

    fn entry(&mut self, register: Register, value: Value) {
        let signature = self.signature(self.unit);
        let parameter = signature
            .parameters
            .iter()
            .find(|it| it.register == register && it.ty != Type::Nothing);
        let is_variable = register.is_general()
            && signature
                .first_variable
                .zip(register.argument_index())
                .is_some_and(|(first, index)| index >= first);
        let new = match parameter {
            Some(parameter) => self.f.make(Op::Entry(register), parameter.ty, &[]),
            None if is_variable => self.f.make(Op::Entry(register), self.needed_type(value), &[]),
            None if register == Register::SP => self.f.make(Op::Frame(0), Type::I32, &[]),
            None => self.get(0, register, self.needed_type(value)),
        };
        self.stand_for(value, new);
    }

    fn get(&mut self, id: BlockId, register: Register, ty: Type) -> Value {
        if !register.is_general() && !register.is_upper() {
            return self.f.pin(id, Op::Ask(Service::Get(register)), ty, &[]);
        }
        let whole = self.f.pin(
            id,
            Op::Ask(Service::Get(Register::general(register.number()))),
            Type::I128,
            &[],
        );
        let half =
            self.f.make(if register.is_upper() { Op::High } else { Op::Low }, Type::I64, &[whole]);
        self.convert(half, ty)
    }

    /// Puts these values in the machine's registers. An upper half needs its lower half from `other`.
    fn set(
        &mut self,
        id: BlockId,
        values: &[(Register, Value)],
        other: &dyn Fn(&Function, Register) -> Option<Value>,
    ) {
        let has = |wanted: Register| values.iter().find(|it| it.0 == wanted).map(|it| it.1);
        for &(register, value) in values {
            let (low, upper) =
                (Register::general(register.number()), Register::upper(register.number()));
            let zero = self.f.constant(Type::I64, 0);
            let (register, value) = match register {
                _ if register == upper => {
                    let halves = [has(low).or_else(|| other(&self.f, low)).unwrap_or(zero), value];
                    (low, self.f.make(Op::Join, Type::I128, &halves))
                }
                _ if register == low && has(upper).is_some() => continue,
                _ if register == low => (low, self.f.make(Op::Join, Type::I128, &[value, zero])),
                _ => (register, value),
            };
            self.f.pin(id, Op::Ask(Service::Set(register)), Type::Nothing, &[value]);
        }
    }

    fn call(&mut self, id: BlockId, call: Value, site_index: usize) {
        let (site, args) = (self.f.sites[site_index].clone(), self.f[call].args.clone());
        let open = self.demand.units[self.unit].passed.get(&call).map_or(&[][..], Vec::as_slice);
        let callee = if let Callee::Known(callee) = site.callee { Some(callee) } else { None };
        let named = callee.map_or(&[][..], |callee| &self.signature(callee).parameters);
        let mut passed: Vec<_> = named.iter().map(|it| (it.register, it.ty)).collect();
        for &register in open {
            // In n32 a position holds an integer or a float, so of both the float goes by the machine.
            let is_taken = |&(earlier, _): &(Register, _)| {
                earlier.argument_index() == register.argument_index()
            };
            if self.program.image.abi == Abi::Eabi || !passed.iter().any(is_taken) {
                let ty =
                    input(&self.f, call, register).map_or(Type::Nothing, |it| self.needed_type(it));
                passed.push((register, if site.callee == Callee::Kernel { Type::I32 } else { ty }));
            }
        }
        let is_wanted = |&(register, value): &(Register, Value)| {
            let is_needed = callee.is_some_and(|it| {
                self.demand.entry(it, register) > 0
                    && !self.program.units[it].is_variable(register, self.program.image.abi)
            });
            match register {
                Register::SP => false,
                Register::GP => self.f.outputs.contains(&register),
                _ if passed.iter().any(|it| it.0 == register)
                    || register.stack_slot().is_some() =>
                {
                    false
                }
                _ if register.is_upper() || register.argument_index().is_some() => {
                    (is_needed || open.contains(&register))
                        && self.f[value].op != Op::Left(register)
                }
                _ => {
                    (is_needed || self.demand.is_shared(register))
                        && !is_in_machine(&self.f, value, register)
                }
            }
        };
        let by_machine: Vec<_> =
            site.inputs.iter().copied().zip(args.iter().copied()).filter(is_wanted).collect();
        self.set(id, &by_machine, &|f, register| input(f, call, register));
        let shows_stack = callee
            .and_then(|it| self.program.units[it].lifted.as_ref())
            .is_none_or(|it| it.summary.shows_stack);
        if self.moves_stack {
            self.f.pin(id, Op::Ask(Service::SetStackPointer), Type::Nothing, &args[..1]);
        } else if site.is_tail && self.frame_bytes > 0 && shows_stack {
            self.f.pin(id, Op::Ask(Service::PopFrame), Type::Nothing, &[]);
        }
        let values = passed.iter().map(|&(register, ty)| {
            let value = input(&self.f, call, register).unwrap_or(args[0]);
            self.convert(value, ty)
        });
        self.f[call].args = values.chain(args.get(site.inputs.len()).copied()).collect();
        self.f.sites[site_index].inputs = passed.iter().map(|&(register, _)| register).collect();
        self.f.blocks[id].effects.push(call);

        let mut left = self.left.remove(&call).unwrap_or_default();
        left.sort_unstable();
        let first = left.iter().find(|it| [Register::V0, Register::F0].contains(&it.0));
        let result = match callee {
            Some(callee) => self.signature(callee).result,
            None if site.callee == Callee::Kernel => Some((Register::V0, Type::I32)),
            None => first.map(|&(register, value)| (register, self.needed_type(value))),
        };
        self.f[call].ty = result.map_or(Type::Nothing, |(_, ty)| ty);
        for (register, value) in left {
            let is_result = result.is_some_and(|it| it.0 == register);
            let new =
                if is_result { call } else { self.get(id, register, self.needed_type(value)) };
            self.stand_for(value, new);
        }
    }

    fn leave(&mut self, id: BlockId, value: Value) {
        let outputs: Vec<_> =
            self.f.outputs.iter().copied().zip(self.f[value].args.iter().copied()).collect();
        let output = |wanted: Register| outputs.iter().find(|it| it.0 == wanted).map(|it| it.1);
        let result = self.signature(self.unit).result;
        let is_wanted = |&&(register, value): &&(Register, Value)| {
            let is_needed =
                self.demand.result(self.unit, register) > 0 || self.demand.is_shared(register);
            is_needed
                && result.is_none_or(|it| it.0 != register)
                && (register == Register::GP || !is_in_machine(&self.f, value, register))
        };
        let by_machine: Vec<_> = outputs.iter().filter(is_wanted).copied().collect();
        self.set(id, &by_machine, &|_, register| output(register));
        let returned = result.and_then(|(register, ty)| Some(self.convert(output(register)?, ty)));
        self.f[value].args = returned.into_iter().collect();
        self.f.blocks[id].effects.push(value);
    }
}
