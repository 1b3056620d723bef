//! VU0's macro mode.
//!
//! Arithmetic becomes expressions over vectors. A function that needs more of the unit, such as its
//! flags, its memory or a microprogram, *keeps* VU0: its instructions run on the unit's own registers.

use rustc_hash::FxHashMap;
use twinstep_ee::decode::{Instruction, Op as Opcode};
use twinstep_vu::decode::{Arithmetic, Lower, LowerOp, Macro, Source, Upper, UpperOp};

use super::Lifter;
use super::layout::{Step, Stretch};
use crate::ir::{Access, Op, Register, Registers, Service, Type, Value};

/// Control registers.
const STATUS: usize = 16;
const MAC: usize = 17;
const CLIP: usize = 18;
const I: usize = 21;
const Q: usize = 22;
/// From here on they are about VU1 and the units' resets, not about VU0's arithmetic.
const FBRST: usize = 28;

pub struct Vu0 {
    is_kept: bool,
    pub is_used: bool,
    /// The vector registers that the IR holds and the function writes.
    pub written: Registers,
    /// Those that it reads on the unit itself.
    pub hidden: Registers,
}

fn instructions<'a>(stretches: &'a [Stretch]) -> impl Iterator<Item = Instruction> + 'a {
    stretches.iter().flat_map(|stretch| &stretch.steps).filter_map(|(_, step)| match *step {
        Step::Plain(i) if i.coprocessor() == Some(2) => Some(i),
        _ => None,
    })
}

fn macro_of(i: Instruction) -> Option<Macro> {
    (i.word >> 25 == 0x25).then(|| Macro::decode(i.word))
}

pub fn needs_unit(stretches: &[Stretch]) -> bool {
    instructions(stretches).any(keeps_unit)
}

pub fn keeps_unit(i: Instruction) -> bool {
    use LowerOp::{Div, Move, Mr32, Rsqrt, Sqrt, Waitq};
    match macro_of(i) {
        Some(Macro::Upper(upper)) => matches!(upper.op, UpperOp::Clip | UpperOp::Unknown),
        Some(Macro::Lower(lower)) => !matches!(lower.op, Move | Mr32 | Div | Sqrt | Rsqrt | Waitq),
        None => matches!(i.op, Opcode::Cfc2 | Opcode::Ctc2) && !matches!(i.fs(), I | Q | FBRST..),
    }
}

impl Vu0 {
    pub fn new(stretches: &[Stretch], is_kept: bool) -> Self {
        let (mut written, mut read) = (Registers::default(), Registers::default());
        for i in instructions(stretches) {
            let (writes, reads) = match (macro_of(i), i.op) {
                (_, Opcode::Vcallms | Opcode::Vcallmsr) => (0, (0..32).collect()),
                (Some(Macro::Upper(it)), _) => {
                    (it.writes.register, vec![i.fs(), i.ft(), it.fd.into()])
                }
                (Some(Macro::Lower(it)), _) => (it.writes.register, vec![i.fs(), i.ft()]),
                (_, Opcode::Lqc2) => (i.ft() as u8, vec![]),
                (_, Opcode::Qmtc2) => (i.fs() as u8, vec![]),
                (_, Opcode::Sqc2) => (0, vec![i.ft()]),
                (_, Opcode::Qmfc2) => (0, vec![i.fs()]),
                _ => (0, vec![]),
            };
            if writes != 0 {
                written.insert(Register::vector(writes.into()));
            }
            // A register that the function has filled before it reads it is its own.
            let foreign =
                reads.into_iter().map(Register::vector).filter(|&it| !written.contains(it));
            foreign.for_each(|it| read.insert(it));
        }
        let (none, is_used) = (Registers::default(), instructions(stretches).next().is_some());
        let (written, hidden) = if is_kept { (none, read) } else { (written, none) };
        Self { is_kept, is_used, written, hidden }
    }
}

/// The control registers that `i` writes late, and after how many cycles.
fn late_results(i: Instruction) -> Option<(&'static [usize], u32)> {
    Some(match (i.op, macro_of(i)?) {
        (Opcode::Vdiv | Opcode::Vsqrt, _) => (&[Q], 7),
        (Opcode::Vrsqrt, _) => (&[Q], 13),
        (_, Macro::Upper(Upper { op: UpperOp::Arithmetic(_), .. })) => (&[STATUS, MAC], 5),
        (_, Macro::Upper(Upper { op: UpperOp::Clip, .. })) => (&[CLIP], 5),
        _ => return None,
    })
}

/// The control register that `i` reads without waiting for it.
fn impatient_read(i: Instruction) -> Option<usize> {
    match macro_of(i) {
        Some(Macro::Upper(upper)) => (upper.source == Source::Q).then_some(Q),
        _ => (i.op == Opcode::Cfc2 && i.fs() != Q).then(|| i.fs()),
    }
}

impl Lifter<'_> {
    /// An instruction that reads a result before it has arrived gets the one from before. So that is
    /// read for it here, ahead of the instruction at `index`, and kept in `early`.
    pub(super) fn read_for_early_readers(
        &mut self,
        block: &[Instruction],
        cycles: &[u32],
        index: usize,
        early: &mut FxHashMap<usize, Value>,
    ) {
        let Some((registers, latency)) = late_results(block[index]) else { return };
        for later in (index + 1..block.len()).take_while(|&it| cycles[it] < cycles[index] + latency)
        {
            let i = block[later];
            if i.op == Opcode::Ctc2 && registers.contains(&i.fs()) {
                return;
            }
            if let Some(register) = impatient_read(i).filter(|it| registers.contains(it)) {
                early.entry(later).or_insert_with(|| self.control(register));
            }
        }
    }

    fn control(&mut self, number: usize) -> Value {
        if self.vu0.is_kept || number >= FBRST {
            return self.ask(Service::Vu0Control(number as u8), Type::I32, &[]);
        }
        let value = self.read(if number == Q { Register::Q } else { Register::I });
        self.f.bits(Type::I32, value)
    }

    fn set_control(&mut self, number: usize, value: Value) {
        if self.vu0.is_kept || number >= FBRST {
            self.ask(Service::SetVu0Control(number as u8), Type::Nothing, &[value]);
            return;
        }
        let value = self.f.bits(Type::Float, value);
        self.write(if number == Q { Register::Q } else { Register::I }, value);
    }

    fn vector(&mut self, number: usize) -> Value {
        if number == 0 {
            let lanes = [0.0, 0.0, 0.0, 1.0_f32]
                .map(|lane| self.f.constant(Type::Float, lane.to_bits().into()));
            return self.f.make(Op::Build, Type::Vector, &lanes);
        }
        let register = Register::vector(number);
        if self.vu0.is_kept {
            self.ask(Service::Get(register), Type::Vector, &[])
        } else {
            self.read(register)
        }
    }

    fn set_vector(&mut self, number: usize, value: Value) {
        if !self.vu0.is_kept {
            self.write(Register::vector(number), value);
        } else if number != 0 {
            self.ask(Service::Set(Register::vector(number)), Type::Nothing, &[value]);
        }
    }

    /// `early` is what the instruction gets of a result that has yet to arrive.
    pub(super) fn cop2(&mut self, i: Instruction, early: Option<Value>) -> Option<()> {
        match (i.op, macro_of(i)) {
            (Opcode::Vnop | Opcode::Vwaitq, _) => {}
            (Opcode::Lqc2, _) => {
                let value = self.load(i, Access::of(16, false), Type::Vector);
                self.set_vector(i.ft(), value);
            }
            (Opcode::Sqc2, _) => {
                let value = self.vector(i.ft());
                self.store(i, Access::of(16, false), value);
            }
            (Opcode::Qmfc2, _) => {
                let value = self.vector(i.fs());
                let quad = self.f.bits(Type::I128, value);
                self.set_quad(i.rt(), quad);
            }
            (Opcode::Qmtc2, _) => {
                let quad = self.quad(i.rt());
                let value = self.f.bits(Type::Vector, quad);
                self.set_vector(i.fs(), value);
            }
            (Opcode::Cfc2, _) => {
                let value = early.unwrap_or_else(|| self.control(i.fs()));
                self.set_word(i.rt(), value);
            }
            (Opcode::Ctc2, _) => {
                let value = self.word(i.rt());
                self.set_control(i.fs(), value);
            }
            (Opcode::Reserved, _) | (_, None) => return None,
            (_, Some(instruction)) => {
                let newest = early.map(|earlier| (self.control(Q), self.set_control(Q, earlier)).0);
                match instruction {
                    _ if self.vu0.is_kept => {
                        _ = self.ask(Service::Vu0Macro(i.word), Type::Nothing, &[]);
                    }
                    Macro::Upper(upper) => self.upper(&upper),
                    Macro::Lower(lower) => self.lower(&lower),
                }
                newest.inspect(|&newest| self.set_control(Q, newest));
            }
        }
        Some(())
    }

    fn lane(&mut self, number: u8, lane: usize) -> Value {
        let vector = self.vector(number.into());
        self.f.make(Op::Lane(lane as u8), Type::Float, &[vector])
    }

    fn splat(&mut self, value: Value) -> Value {
        self.f.make(Op::Build, Type::Vector, &[value; 4])
    }

    /// The plainest value that has these lanes of `value`.
    fn only(&self, mut value: Value, lanes: u8) -> Value {
        while let Op::With(merged) = self.f[value].op
            && (lanes & merged == 0 || lanes & !merged == 0)
        {
            value = self.f[value].args[usize::from(lanes & merged != 0)];
        }
        value
    }

    fn merge(&mut self, to: Register, lanes: u8, value: Value) {
        if lanes != 0 && to != Register::vector(0) {
            let old = self.read(to);
            let merged = self.f.make(Op::With(lanes), to.ty(), &[old, value]);
            self.write(to, merged);
        }
    }

    fn upper(&mut self, upper: &Upper) {
        let (lanes, to) = (upper.dest.0, Register::vector(upper.fd.into()));
        let [mut a, mut b] = [upper.fs, upper.ft].map(|number| {
            let vector = self.vector(number.into());
            self.only(vector, lanes)
        });
        let scalar = match upper.source {
            Source::Broadcast(lane) => Some(self.lane(upper.ft, lane.into())),
            Source::I => Some(self.read(Register::I)),
            Source::Q => Some(self.read(Register::Q)),
            Source::Outer => {
                a = self.f.make(Op::Shuffle([1, 2, 0, 3]), Type::Vector, &[a]);
                b = self.f.make(Op::Shuffle([2, 0, 1, 3]), Type::Vector, &[b]);
                None
            }
            Source::None | Source::Vector => None,
        };
        b = scalar.map_or(b, |scalar| self.splat(scalar));
        let (plain, summing) = match upper.op {
            UpperOp::Arithmetic(Arithmetic::Add) => (Op::FAdd, Op::SumAdd),
            UpperOp::Arithmetic(Arithmetic::Sub) => (Op::FSub, Op::SumSub),
            UpperOp::Arithmetic(Arithmetic::Mul) => (Op::FMul, Op::SumMul),
            UpperOp::Arithmetic(Arithmetic::Madd) => (Op::Total, Op::Madd),
            UpperOp::Arithmetic(Arithmetic::Msub) => (Op::Total, Op::Msub),
            UpperOp::Max => (Op::Max, Op::Max),
            UpperOp::Mini => (Op::Min, Op::Min),
            UpperOp::Abs => return self.of_one_vector(to, lanes, Op::Abs, a),
            UpperOp::Itof(bits) => return self.of_one_vector(to, lanes, Op::FromFixed(bits), a),
            UpperOp::Ftoi(bits) => return self.of_one_vector(to, lanes, Op::ToFixed(bits), a),
            UpperOp::Clip | UpperOp::Nop | UpperOp::Unknown => return,
        };
        let result = if plain == Op::Total {
            let earlier = self.read(Register::VACC);
            let sum = self.f.make(summing, Type::VectorSum, &[self.only(earlier, lanes), a, b]);
            if upper.to_acc { sum } else { self.f.make(Op::Total, Type::Vector, &[sum]) }
        } else if upper.to_acc {
            self.f.make(summing, Type::VectorSum, &[a, b])
        } else if lanes.is_power_of_two() {
            let [a, b] = [a, b]
                .map(|it| self.f.make(Op::Lane(upper.dest.first() as u8), Type::Float, &[it]));
            let scalar = self.f.alike(plain, a, b);
            self.splat(scalar)
        } else {
            self.f.alike(plain, a, b)
        };
        self.merge(if upper.to_acc { Register::VACC } else { to }, lanes, result);
    }

    fn of_one_vector(&mut self, to: Register, lanes: u8, op: Op, a: Value) {
        let result = self.f.make(op, Type::Vector, &[a]);
        self.merge(to, lanes, result);
    }

    fn lower(&mut self, lower: &Lower) {
        let (to, lanes) = (Register::vector(lower.writes.register.into()), lower.writes.lanes.0);
        if matches!(lower.op, LowerOp::Move | LowerOp::Mr32) {
            let source = self.vector(lower.fs().into());
            return match lower.op {
                LowerOp::Move => self.merge(to, lanes, self.only(source, lanes)),
                _ => self.of_one_vector(to, lanes, Op::Shuffle([1, 2, 3, 0]), source),
            };
        }
        let (s, t) = (self.lane(lower.fs(), lower.fsf()), self.lane(lower.ft(), lower.ftf()));
        let quotient = match lower.op {
            LowerOp::Sqrt => self.f.make(Op::Sqrt, Type::Float, &[t]),
            LowerOp::Rsqrt => self.f.alike(Op::Rsqrt, s, t),
            _ => self.f.alike(Op::FDiv, s, t),
        };
        self.write(Register::Q, quotient);
    }
}
