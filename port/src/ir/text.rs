//! The text form of a function: each block with its pinned nodes, and each floating node before its
//! first use.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use super::{Callee, Exit, Function, Op, Register, Type, Value};

struct Listing<'a> {
    function: &'a Function,
    numbers: FxHashMap<Value, usize>,
    text: String,
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut listing =
            Listing { function: self, numbers: FxHashMap::default(), text: String::new() };
        for id in self.dominators().order {
            listing.block(id)?;
        }
        f.write_str(&listing.text)
    }
}

impl Listing<'_> {
    fn block(&mut self, id: usize) -> fmt::Result {
        let block = &self.function.blocks[id];
        let from: Vec<_> = block.predecessors.iter().map(|from| format!("b{from}")).collect();
        writeln!(self.text, "b{id}({}):", from.join(", "))?;
        block.phis.iter().chain(&block.effects).try_for_each(|&value| self.define(value))?;
        let value =
            block.exit.value().map(|value| self.operand(value)).transpose()?.unwrap_or_default();
        match &block.exit {
            Exit::Jump(to) => writeln!(self.text, "    jump b{to}"),
            Exit::Branch(_, yes, no) => writeln!(self.text, "    branch {value}, b{yes}, b{no}"),
            Exit::Switch(_, cases) => {
                let cases: Vec<_> =
                    cases.iter().map(|(case, to)| format!("{case}: b{to}")).collect();
                writeln!(self.text, "    switch {value}, {}", cases.join(", "))
            }
            Exit::Return => Ok(()),
            Exit::Break => writeln!(self.text, "    break"),
            Exit::Unreachable => writeln!(self.text, "    unreachable"),
        }
    }

    fn name(&mut self, value: Value) -> String {
        let next = self.numbers.len();
        format!("%{}", self.numbers.entry(value).or_insert(next))
    }

    fn operand(&mut self, value: Value) -> Result<String, fmt::Error> {
        let node = &self.function[value];
        Ok(match node.op {
            Op::Const(bits) if node.ty == Type::Float => {
                format!("{:?}f", f32::from_bits(bits as u32))
            }
            Op::Const(bits @ 0..=0xffff) => bits.to_string(),
            Op::Const(bits) => format!("{bits:#x}"),
            Op::Entry(register) => register.to_string(),
            Op::Frame(offset) => format!("sp{offset:+}"),
            op if op.is_pinned() || self.numbers.contains_key(&value) => self.name(value),
            _ => {
                self.define(value)?;
                self.name(value)
            }
        })
    }

    fn define(&mut self, value: Value) -> fmt::Result {
        let (function, node) = (self.function, &self.function[value]);
        let (name, registers): (String, &[Register]) = match (node.op, function.site_of(value)) {
            (_, Some(site)) => match site.callee {
                Callee::Known(index) => (format!("call function{index}"), &site.inputs),
                Callee::Pointer => ("call".into(), &site.inputs),
                Callee::Kernel => ("syscall".into(), &site.inputs),
            },
            (Op::Return, _) => ("return".into(), &function.outputs),
            (Op::Load(access), _) if access.is_signed => {
                (format!("load.s{}", 8 * u32::from(access.bytes)), &[])
            }
            (Op::Load(access), _) => (format!("load.u{}", 8 * u32::from(access.bytes)), &[]),
            (Op::Store(access), _) => (format!("store.{}", 8 * u32::from(access.bytes)), &[]),
            (Op::Left(register), _) => (format!("left.{register}"), &[]),
            (Op::Mmi(name), _) => (name.into(), &[]),
            (op, _) => (format!("{op:?}").to_lowercase(), &[]),
        };
        let mut operands = Vec::new();
        for (index, &argument) in node.args.iter().enumerate() {
            let operand = self.operand(argument)?;
            match registers.get(index) {
                Some(register) if operand == register.to_string() => {}
                Some(register) => operands.push(format!("{register}={operand}")),
                None => operands.push(operand),
            }
        }
        let result = match node.ty {
            Type::Nothing if function.site_of(value).is_none() => String::new(),
            ty => format!("{}: {} = ", self.name(value), format!("{ty:?}").to_lowercase()),
        };
        writeln!(self.text, "    {}", format!("{result}{name} {}", operands.join(", ")).trim_end())
    }
}
