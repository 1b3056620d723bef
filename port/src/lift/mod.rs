//! From a function's instructions to the [intermediate form](crate::ir).
//!
//! Which registers a call takes and gives is not known yet. So each call gets every register that it
//! might take, and each return every register that the function changes. [`crate::whole`] keeps the
//! ones that matter.

mod devices;
mod float;
mod frame;
mod integer;
pub mod layout;
mod memory;
mod multimedia;
#[cfg(test)]
mod tests;
mod vector;

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_analysis::JumpTable;
use twinstep_ee::decode::{Condition, Instruction, Op as Opcode};

pub use self::frame::Frame;
use self::layout::{Code, End, Step, Stretch};
use crate::Obstacle;
use crate::ir::variables::{Source, Variables};
use crate::ir::{
    Access, Block, BlockId, Callee, Exit, Function, Home, Op, Register, Registers, Service, Site,
    Type, Value,
};

/// The registers in which either convention returns something.
pub const RESULTS: [Register; 6] = [
    Register::V0,
    Register::V1,
    Register::upper(2),
    Register::F0,
    Register::float(1),
    Register::float(2),
];

/// What the lifting of a call needs to know of its callee.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub clobbers: Registers,
    /// What it reads beyond the registers for arguments, as hand-written code may.
    pub reads: Registers,
    /// How it reads each slot of the arguments on the stack, if it does.
    pub stack: Vec<Option<Access>>,
    /// Whether it or a callee keeps something on the stack whose address can be seen.
    pub shows_stack: bool,
    pub uses_vu0: bool,
    pub returns_device: bool,
    /// It changes nothing, so a loop around it is a wait.
    pub only_looks: bool,
}

/// The rest of the program.
pub trait Surroundings {
    fn callee(&mut self, target: u32) -> (Callee, Summary);
    fn gp(&self) -> Option<u32>;
    /// The word that the program's file has at an address, and whether that never changes.
    fn data(&self, address: u32) -> Option<(u32, bool)>;
    /// Whether the instruction at `address` has been seen to reach a device.
    fn reaches_device(&self, address: u32) -> bool;
    /// The bytes of the frame that debug information gives to arrays and structs.
    fn stack_objects(&self) -> Vec<std::ops::Range<i32>>;
}

pub struct Lifted {
    pub function: Function,
    pub frame: Frame,
    pub summary: Summary,
    /// The vector registers that it reads on the machine, without the IR seeing it.
    pub hidden_vectors: Registers,
}

struct MachineRegisters;

struct Lifter<'a> {
    f: Function,
    registers: Variables<MachineRegisters>,
    surroundings: &'a mut dyn Surroundings,
    block: BlockId,
    /// The instruction being lifted.
    pc: u32,
    /// The condition or the target of the last [`Step::Test`].
    tested: Option<Value>,
    written: Registers,
    summary: Summary,
    vu0: vector::Vu0,
    /// The loads and stores that have been seen to reach a device.
    at_devices: FxHashSet<Value>,
}

impl Summary {
    /// Of a function that keeps to the convention, and of which nothing else is known.
    pub fn unknown() -> Self {
        let clobbers = Registers::all().filter(|it| {
            !it.is_saved()
                && !it.belongs_to_vu0()
                && *it != Register::RA
                && (it.number() != 0 || it.is_float() || it.is_special())
        });
        Self { clobbers: clobbers.collect(), uses_vu0: true, shows_stack: true, ..Self::default() }
    }
}

/// `keeps_vu0` has VU0's instructions run on the unit's own registers.
pub fn lift(
    code: &mut Code,
    surroundings: &mut dyn Surroundings,
    mut keeps_vu0: bool,
) -> Result<Lifted, Obstacle> {
    const MOST_TRIES: usize = 32;
    for _ in 0..MOST_TRIES {
        let stretches = code.cut()?;
        keeps_vu0 |= vector::needs_unit(&stretches);
        let lifted = Lifter::run(&stretches, surroundings, keeps_vu0)?;
        let f = &lifted.function;
        let has_frame =
            |&(_, call): &(BlockId, Value)| f[f.bare(f[call].args[0])].op != Op::Frame(0);
        let tail_calls =
            f.effects().filter(|&(_, it)| f.site_of(it).is_some_and(|site| site.is_tail));
        let with_frame: Vec<_> =
            tail_calls.filter(has_frame).filter_map(|(_, it)| f.site_of(it)).collect();
        if with_frame.is_empty() {
            return Ok(lifted);
        }
        if let Some(site) = with_frame.iter().find(|site| !code.followed.insert(site.address)) {
            return Err(Obstacle::UnknownJump(site.address));
        }
    }
    Err(Obstacle::UnknownJump(code.range.start))
}

impl Source for MachineRegisters {
    fn ty(&self, variable: usize) -> Type {
        Register(variable as u16).ty()
    }

    fn first(&mut self, function: &mut Function, variable: usize) -> Value {
        function.make(Op::Entry(Register(variable as u16)), self.ty(variable), &[])
    }

    /// A call is written to each register that it clobbers.
    fn settle(&mut self, function: &mut Function, variable: usize, written: Value) -> Value {
        if function.site_of(written).is_none() {
            return written;
        }
        function.make(Op::Left(Register(variable as u16)), self.ty(variable), &[written])
    }

    fn made_phi(&mut self, function: &mut Function, variable: usize, block: BlockId, value: Value) {
        let address = function.blocks[block].address;
        function.homes.extend(Register(variable as u16).place().map(|place| Home {
            value,
            place,
            address,
        }));
    }
}

impl<'a> Lifter<'a> {
    fn run(
        stretches: &[Stretch],
        surroundings: &'a mut dyn Surroundings,
        keeps_vu0: bool,
    ) -> Result<Lifted, Obstacle> {
        let mut lifter = Self {
            f: skeleton(stretches),
            registers: Variables::new(MachineRegisters, Register::COUNT.into(), stretches.len()),
            surroundings,
            block: 0,
            pc: 0,
            tested: None,
            written: Registers::default(),
            summary: Summary { only_looks: true, ..Summary::default() },
            vu0: vector::Vu0::new(stretches, keeps_vu0),
            at_devices: FxHashSet::default(),
        };
        let (mut returns, mut tables) = (Vec::new(), Vec::new());
        for id in lifter.f.dominators().order {
            lifter.stretch(id, &stretches[id])?;
            let tested = lifter.tested.take().unwrap_or(Value(0));
            match (&mut lifter.f.blocks[id].exit, &stretches[id].end) {
                (Exit::Branch(value, ..), _) => *value = tested,
                (Exit::Switch(value, _), End::Switch(table, _)) => {
                    *value = tested;
                    tables.push((id, *table));
                }
                (Exit::Return, _) => returns.push((id, tested)),
                _ => {}
            }
            lifter.registers.end_block(id);
        }
        let is_output = |it: &Register| {
            lifter.written.contains(*it)
                || RESULTS.contains(it) && lifter.summary.clobbers.contains(*it)
        };
        let outputs = Registers::all().filter(is_output).filter(|&it| it != Register::RA);
        lifter.f.outputs = outputs.chain([Register::RA]).collect();
        for (id, target) in returns {
            lifter.block = id;
            let outputs = lifter.f.outputs.clone();
            let mut args: Vec<_> =
                outputs[..outputs.len() - 1].iter().map(|&it| lifter.read(it)).collect();
            args.push(target);
            lifter.pin(Op::Return, Type::Nothing, &args);
        }
        lifter.registers.finish(&mut lifter.f);
        Ok(lifter.finish(&tables))
    }

    fn finish(self, tables: &[(BlockId, &JumpTable)]) -> Lifted {
        let Self { mut f, surroundings, mut summary, vu0, at_devices, .. } = self;
        f.simplify();
        let frame = frame::promote(&mut f, &surroundings.stack_objects(), &mut summary);
        summary.returns_device = devices::mark(&mut f, &at_devices, surroundings);
        for &(id, table) in tables {
            switch_by_index(&mut f, id, table);
        }
        f.simplify();
        for &output in &f.outputs {
            if f.returned(output).into_iter().any(|it| !is_entry(&f, it, output)) {
                summary.clobbers.insert(output);
            }
        }
        // Where a function does not come back as it should, its callers are written as if it did.
        let comes_back = |it| f.returned(it).into_iter().all(|value| is_entry(&f, value, it));
        if !comes_back(Register::SP) || !comes_back(Register::RA) {
            summary.clobbers = Summary::unknown().clobbers;
        }
        summary.reads = unusual_reads(&f);
        summary.uses_vu0 |= vu0.is_used;
        summary.only_looks &= f.effects().all(|(_, it)| !f.changes_something(it, |_| true));
        Lifted { function: f, frame, summary, hidden_vectors: vu0.hidden }
    }

    fn stretch(&mut self, id: BlockId, stretch: &Stretch) -> Result<(), Obstacle> {
        self.block = id;
        let steps = &stretch.steps;
        let instruction = |(_, step): &(u32, Step)| match *step {
            Step::Plain(i) | Step::Test(i) => i,
            Step::Call { .. } => Instruction::decode(0),
        };
        let instructions: Vec<_> = steps.iter().map(instruction).collect();
        let cycles = twinstep_ee::issue_cycles(&instructions);
        self.f.blocks[id].cycles = cycles[steps.len()];
        let (mut pairs, mut early) = (FxHashSet::default(), FxHashMap::default());
        for (index, &(pc, step)) in steps.iter().enumerate() {
            self.pc = pc;
            match step {
                Step::Test(i) => self.tested = self.test(i),
                Step::Call { target, is_tail } => self.call(target, is_tail),
                Step::Plain(i) if memory::is_partial(i) => self.partial(steps, index, &mut pairs),
                Step::Plain(i) if i.coprocessor() == Some(2) => {
                    self.read_for_early_readers(&instructions, &cycles, index, &mut early);
                    self.cop2(i, early.remove(&index)).ok_or(Obstacle::Instruction(pc, i.word))?;
                }
                Step::Plain(i) => self.plain(i).ok_or(Obstacle::Instruction(pc, i.word))?,
            }
        }
        Ok(())
    }

    /// `None` for an instruction that no twin can stand for.
    fn plain(&mut self, i: Instruction) -> Option<()> {
        match (i.op, i.coprocessor()) {
            (Opcode::Sync | Opcode::Pref | Opcode::Cache, _) => Some(()),
            (Opcode::Syscall, _) => {
                let number = self.word(3);
                // A call that the program has installed itself is a function like any other.
                let summary = Summary { uses_vu0: false, ..Summary::unknown() };
                self.pin_call(Callee::Kernel, &summary, Some(number), false);
                Some(())
            }
            (_, Some(0)) => self.cop0(i),
            (_, Some(_)) => self.float(i),
            _ => self.memory(i).or_else(|| self.integer(i)).or_else(|| self.multimedia(i)),
        }
    }

    fn test(&mut self, i: Instruction) -> Option<Value> {
        let branch = i.branch(self.pc)?;
        let zero = self.f.constant(Type::I64, 0);
        let (holds, level) = match branch.condition {
            Condition::Always => (
                self.word(if matches!(i.op, Opcode::Jr | Opcode::Jalr) { i.rs() } else { 0 }),
                true,
            ),
            Condition::Coprocessor(0, level) => {
                (self.ask(Service::DmaCondition, Type::Bool, &[]), level)
            }
            Condition::Coprocessor(1, level) => (self.read(Register::FCC), level),
            Condition::Coprocessor(_, level) => {
                let status = self.ask(Service::Vu1Status, Type::I32, &[]);
                let (busy, zero) = (self.f.alike_by(Op::And, status, 1), self.f.word(0));
                (self.f.compare(Op::Eq, busy, zero), !level)
            }
            condition => {
                let s = self.get(i.rs());
                let (op, a, b) = match condition {
                    Condition::Equal | Condition::NotEqual => (Op::Eq, s, self.get(i.rt())),
                    Condition::Negative | Condition::NotNegative => (Op::Lt, s, zero),
                    _ => (Op::Lt, zero, s),
                };
                (
                    self.f.compare(op, a, b),
                    matches!(
                        condition,
                        Condition::Equal | Condition::Negative | Condition::Positive
                    ),
                )
            }
        };
        let back = self.f.word(self.pc.wrapping_add(8));
        self.set_word(branch.link, back);
        Some(if level { holds } else { self.f.not(holds) })
    }

    fn call(&mut self, target: Option<u32>, is_tail: bool) {
        let (callee, summary) = target.map_or_else(
            || (Callee::Pointer, Summary::unknown()),
            |it| self.surroundings.callee(it),
        );
        let pointer = target.map(|it| self.f.word(it)).or(self.tested);
        let back = self.word(31);
        self.pin_call(callee, &summary, pointer.filter(|_| callee == Callee::Pointer), is_tail);
        self.tested = Some(back);
    }

    /// The first input of every call is the stack pointer.
    fn pin_call(&mut self, callee: Callee, summary: &Summary, last: Option<Value>, is_tail: bool) {
        let integers = (0..Register::ARGUMENTS).map(Register::argument);
        let mut inputs: Vec<_> = [Register::SP].into_iter().chain(integers).collect();
        if callee != Callee::Kernel {
            inputs.extend(
                (0..Register::ARGUMENTS).map(Register::float_argument).chain([Register::GP]),
            );
            inputs.extend(summary.reads.iter());
            inputs.extend(self.vu0.written.iter().filter(|_| summary.uses_vu0));
        }
        let mut args: Vec<_> = inputs.iter().map(|&input| self.read(input)).collect();
        args[0] = self.f.trunc(args[0]);
        for (slot, access) in summary.stack.iter().enumerate() {
            let Some(access) = *access else { continue };
            let address = self.f.alike_by(Op::Add, args[0], 8 * slot as u64);
            let ty = if access.bytes == 8 { Type::I64 } else { Type::I32 };
            inputs.push(Register::stack(slot));
            args.push(self.pin(Op::Load(access), ty, &[address]));
        }
        args.extend(last);
        self.f.sites.push(Site { address: self.pc, callee, inputs, is_tail });
        let call = self.pin(Op::Call(self.f.sites.len() as u32 - 1), Type::Nothing, &args);
        let is_lost = |it: &Register| {
            summary.clobbers.contains(*it) || summary.uses_vu0 && it.belongs_to_vu0()
        };
        for register in Registers::all().filter(is_lost) {
            self.registers.write(self.block, register.0.into(), call);
            self.summary.clobbers.insert(register);
        }
        self.summary.uses_vu0 |= summary.uses_vu0;
        self.summary.shows_stack |= summary.shows_stack;
        self.summary.only_looks &= summary.only_looks;
        if summary.returns_device {
            let result = self.read(Register::V0);
            self.at_devices.insert(result);
        }
    }

    fn pin(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.f.pin(self.block, op, ty, args)
    }

    fn ask(&mut self, service: Service, ty: Type, args: &[Value]) -> Value {
        self.pin(Op::Ask(service), ty, args)
    }

    fn read(&mut self, register: Register) -> Value {
        if register.number() == 0 && (register.is_general() || register.is_upper()) {
            return self.f.constant(Type::I64, 0);
        }
        self.registers.read(&mut self.f, self.block, register.0.into())
    }

    fn write(&mut self, register: Register, value: Value) {
        if register.number() == 0 && !register.is_float() && !register.is_special() {
            return;
        }
        self.registers.write(self.block, register.0.into(), value);
        self.written.insert(register);
        let address = self.pc.wrapping_add(4);
        self.f.homes.extend(register.place().map(|place| Home { value, place, address }));
        if register == Register::SP {
            let sp = self.f.trunc(value);
            self.f.stack_pointers.push(sp);
        }
    }

    fn get(&mut self, number: usize) -> Value {
        self.read(Register::general(number))
    }

    fn set(&mut self, number: usize, value: Value) {
        self.write(Register::general(number), value);
    }

    fn word(&mut self, number: usize) -> Value {
        let value = self.get(number);
        self.f.trunc(value)
    }

    fn set_word(&mut self, number: usize, value: Value) {
        let value = self.f.sext(value);
        self.set(number, value);
    }

    fn quad(&mut self, number: usize) -> Value {
        self.join(Register::general(number), Register::upper(number))
    }

    fn set_quad(&mut self, number: usize, value: Value) {
        self.split(Register::general(number), Register::upper(number), value);
    }

    fn join(&mut self, low: Register, high: Register) -> Value {
        let halves = [self.read(low), self.read(high)];
        self.f.make(Op::Join, Type::I128, &halves)
    }

    fn split(&mut self, low: Register, high: Register, value: Value) {
        for (register, op) in [(low, Op::Low), (high, Op::High)] {
            let half = self.f.make(op, Type::I64, &[value]);
            self.write(register, half);
        }
    }

    /// A base register plus an offset. Code that addresses by gp takes it to be the program's.
    fn offset(&mut self, base: usize, offset: i32) -> Value {
        let base = match self.surroundings.gp() {
            Some(gp)
                if Register::general(base) == Register::GP
                    && !self.written.contains(Register::GP) =>
            {
                self.f.word(gp)
            }
            _ => self.word(base),
        };
        self.f.alike_by(Op::Add, base, offset as u64)
    }
}

/// The blocks and their edges, with no nodes but a constant that stands for the exits' values.
fn skeleton(stretches: &[Stretch]) -> Function {
    let mut f = Function::default();
    let none = f.word(0);
    let block = |stretch: &Stretch| {
        let exit = match &stretch.end {
            End::Jump(to) => Exit::Jump(*to),
            End::Branch(yes, no) => Exit::Branch(none, *yes, *no),
            End::Switch(table, cases) => Exit::Switch(
                none,
                table.targets.iter().copied().zip(cases.iter().copied()).collect(),
            ),
            End::Return => Exit::Return,
            End::Break => Exit::Break,
            End::Unreachable => Exit::Unreachable,
        };
        Block { address: stretch.address, exit, ..Block::default() }
    };
    f.blocks = stretches.iter().map(block).collect();
    let predecessors = f.dominators().predecessors;
    f.blocks.iter_mut().zip(predecessors).for_each(|(block, from)| block.predecessors = from);
    f
}

/// Makes a switch on a table's entry into one on its index.
fn switch_by_index(f: &mut Function, id: BlockId, table: &JumpTable) {
    let Exit::Switch(target, cases) = &f.blocks[id].exit else { return };
    let Op::Load(_) = f[*target].op else { return };
    let Some((scaled, start)) = f.with_constant(f[*target].args[0], Op::Add) else { return };
    let (index, stride) = f.multiple(scaled);
    if (start, stride) == (table.table.into(), table.stride.into()) {
        f.blocks[id].exit =
            Exit::Switch(index, (0..).zip(cases).map(|(case, &(_, to))| (case, to)).collect());
    }
}

/// Whether `value` is what `register` held at the entry. Code that saves only a word of a register
/// takes that to be all of it.
pub fn is_entry(f: &Function, value: Value, register: Register) -> bool {
    let value = if register.is_saved() || register == Register::RA { f.bare(value) } else { value };
    f[value].op == Op::Entry(register) || register == Register::SP && f[value].op == Op::Frame(0)
}

/// The registers outside the convention that the function computes with before it writes them.
fn unusual_reads(f: &Function) -> Registers {
    let used = f.used();
    let computing = f
        .nodes
        .iter()
        .zip(used)
        .filter(|(node, used)| *used && !matches!(node.op, Op::Phi | Op::Return | Op::Call(_)));
    let operands = computing.flat_map(|(node, _)| node.args.iter().copied());
    let reached =
        f.reached_from(operands.chain(f.blocks.iter().filter_map(|block| block.exit.value())));
    let entries = f.nodes.iter().zip(reached).filter_map(|(node, reached)| match node.op {
        Op::Entry(register) if reached => Some(register),
        _ => None,
    });
    let is_unusual = |it: &Register| {
        let is_saved_here = it.is_saved() && f.outputs.contains(it);
        let is_plain = it.is_general()
            || it.is_float()
            || it.is_upper() && Register::general(it.number()).argument_index().is_some();
        is_plain
            && !is_saved_here
            && it.argument_index().is_none()
            && ![Register::SP, Register::GP, Register::RA].contains(it)
    };
    entries.filter(is_unusual).collect()
}
