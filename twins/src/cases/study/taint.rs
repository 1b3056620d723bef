//! Which input the value in each register has come from, and how it changes with that input.

use twinstep_ee::Registers;
use twinstep_ee::decode::{Cost, Instruction, Op, Operand};
use twinstep_float::F32;

/// A constant below this is not taken for the address of an array.
const LOWEST_ADDRESS: u32 = 0x8_0000;

/// An input's index plus one, or 0 for none.
pub type Source = u16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Taint {
    pub source: Source,
    /// A second input that has gone into it. In an address, that is the index.
    pub other: Source,
    /// It is its source with something added, so that the source could be a pointer.
    pub is_plain: bool,
    /// A product on the way to it has not fitted in a word.
    pub has_wrapped: bool,
    /// How much it grows when its source grows by one; 0 if that is not known.
    pub slope: f64,
    /// The constant address that it has been added to, or 0.
    pub array: u32,
}

impl Taint {
    pub fn of(index: usize) -> Self {
        Self { source: index as Source + 1, is_plain: true, slope: 1.0, ..Self::default() }
    }

    pub fn input(self) -> Option<usize> {
        usize::from(self.source).checked_sub(1)
    }

    pub fn other_input(self) -> Option<usize> {
        usize::from(self.other).checked_sub(1)
    }

    pub fn times(self, factor: f64) -> Self {
        Self { slope: self.slope * factor, is_plain: false, has_wrapped: false, array: 0, ..self }
    }

    fn or(self, other: Self) -> Self {
        if self.source == 0 { other } else { self }
    }
}

/// One side of a comparison.
#[derive(Clone, Copy)]
pub struct Side {
    pub taint: Taint,
    pub value: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Equal,
    Order,
    /// Whether the left side is one of the few numbers below the right, as before a jump table.
    Range,
    /// Which of the right side's bits the left has.
    Bits,
    Float,
}

#[derive(Default)]
pub struct Taints {
    /// For each of a register's four words. Only loads and stores use the upper three.
    pub gpr: [[Taint; 4]; 32],
    pub fpr: [Taint; 32],
    /// HI, LO and the FPU's accumulator.
    product: Taint,
    accumulator: Taint,
}

impl Taints {
    pub fn set(&mut self, register: usize, taint: Taint) {
        if register != 0 {
            self.gpr[register] = Default::default();
            self.gpr[register][0] = taint;
        }
    }

    /// The comparison that an instruction is about to make, if it makes one.
    pub fn comparison(&self, i: Instruction, regs: &Registers) -> Option<(Test, Side, Side)> {
        let gpr = |number: usize| Side { taint: self.gpr[number][0], value: regs.get(number) };
        let fpr = |number: usize| Side { taint: self.fpr[number], value: regs.fpr[number].into() };
        let constant = |value| Side { taint: Taint::default(), value };
        let (s, t) = (gpr(i.rs()), gpr(i.rt()));
        let found = match i.op {
            Op::Beq | Op::Bne | Op::Beql | Op::Bnel => (Test::Equal, s, t),
            Op::Movz | Op::Movn => (Test::Equal, t, constant(0)),
            Op::Slt | Op::Sltu => (Test::Order, s, t),
            Op::Sltiu if i.signed() == 1 => (Test::Equal, s, constant(0)),
            Op::Sltiu if (2..=256).contains(&i.signed()) => {
                (Test::Range, s, constant(i.signed() as u64))
            }
            Op::Slti | Op::Sltiu => (Test::Order, s, constant(i.signed() as u64)),
            Op::Blez | Op::Bgtz | Op::Blezl | Op::Bgtzl => (Test::Order, s, constant(0)),
            Op::Bltz | Op::Bgez | Op::Bltzl | Op::Bgezl => (Test::Order, s, constant(0)),
            Op::Andi => (Test::Bits, s, constant(i.unsigned().into())),
            Op::And => (Test::Bits, s, t),
            Op::CEqS | Op::CLtS | Op::CLeS | Op::MaxS | Op::MinS => {
                (Test::Float, fpr(i.fs()), fpr(i.ft()))
            }
            _ => return None,
        };
        (found.1.taint.source | found.2.taint.source != 0).then_some(found)
    }

    /// Takes an instruction that is about to run, and is no load or store. Where two inputs meet,
    /// the one that `is_pointer` is followed on, or else the one that `prefers_second` chooses.
    pub fn follow(
        &mut self,
        i: Instruction,
        regs: &Registers,
        is_pointer: impl Fn(Taint) -> bool,
        prefers_second: bool,
    ) {
        let (s, t) = (self.gpr[i.rs()][0], self.gpr[i.rt()][0]);
        let (s_value, t_value) = (regs.get(i.rs()), regs.get(i.rt()));
        let sum = |a: Taint, b: Taint| {
            let rank = |it: Taint| (it.source != 0, it.is_plain && is_pointer(it), it.is_plain);
            let is_swapped = rank(b) > rank(a) || rank(b) == rank(a) && prefers_second;
            let (first, second) = if is_swapped { (b, a) } else { (a, b) };
            let array = first.array.max(second.array);
            match second.source {
                0 => first,
                source if source == first.source => {
                    Taint { slope: first.slope + second.slope, is_plain: false, array, ..first }
                }
                other => Taint { other, array, ..first },
            }
        };
        let power = |bits: u32| (1_u64 << bits) as f64;
        let result = match i.op {
            Op::Addiu | Op::Daddiu | Op::Addi | Op::Daddi if s.array != 0 => {
                Taint { array: s.array.wrapping_add_signed(i.signed()), ..s }
            }
            Op::Addiu | Op::Daddiu | Op::Addi | Op::Daddi | Op::Ori => s,
            Op::Andi | Op::Xori => s.times(1.0),
            Op::Addu | Op::Daddu | Op::Add | Op::Dadd if s.source == 0 || t.source == 0 => {
                let (taint, added) = if s.source == 0 { (t, s_value) } else { (s, t_value) };
                let is_array = (LOWEST_ADDRESS..0x8000_0000).contains(&(added as u32));
                if is_array && !(taint.is_plain && is_pointer(taint)) && taint.array == 0 {
                    Taint { array: added as u32, ..taint }
                } else {
                    taint
                }
            }
            Op::Or | Op::Por | Op::Paddub if i.rs() == 0 || i.rt() == 0 => {
                let whole = self.gpr[i.rs() | i.rt()];
                self.gpr[i.rd()] = if i.rd() == 0 { Default::default() } else { whole };
                return;
            }
            Op::Addu | Op::Daddu | Op::Add | Op::Dadd | Op::Or => sum(s, t),
            Op::Subu | Op::Dsubu | Op::Sub | Op::Dsub => sum(s, t.times(-1.0)),
            // A pointer stays one when it is aligned, or loses its segment.
            Op::And if t.source == 0 && t_value & 0xff_ff00 == 0xff_ff00 => s,
            Op::And if s.source == 0 && s_value & 0xff_ff00 == 0xff_ff00 => t,
            Op::And | Op::Xor => sum(s, t).times(1.0),
            Op::Nor => sum(s, t).times(-1.0),
            Op::Sll if i.sa() == 0 => t,
            Op::Sll => {
                let has_wrapped = i32::try_from(i64::from(t_value as i32) << i.sa()).is_err();
                Taint { has_wrapped: has_wrapped || t.has_wrapped, ..t.times(power(i.sa())) }
            }
            Op::Dsll => t.times(power(i.sa())),
            Op::Dsll32 => t.times(power(i.sa() + 32)),
            Op::Srl | Op::Sra | Op::Dsrl | Op::Dsra => t.times(1.0 / power(i.sa())),
            Op::Dsrl32 | Op::Dsra32 => t.times(1.0 / power(i.sa() + 32)),
            Op::Movz | Op::Movn if (t_value == 0) == (i.op == Op::Movz) => s,
            Op::Movz | Op::Movn => return,
            Op::Mult | Op::Multu | Op::Mult1 | Op::Multu1 => {
                let factor = |value: u64| f64::from(value as i32);
                self.product = sum(s.times(factor(t_value)), t.times(factor(s_value)));
                self.product.has_wrapped = (s_value as i32).checked_mul(t_value as i32).is_none();
                self.product
            }
            Op::Div | Op::Divu | Op::Div1 | Op::Divu1 => {
                self.product = s.times(1.0 / f64::from((t_value as i32).max(1))).or(t.times(0.0));
                return;
            }
            Op::Mflo | Op::Mflo1 => self.product,
            Op::Mfhi | Op::Mfhi1 => Taint { slope: 1.0, has_wrapped: false, ..self.product },
            Op::Mfc1 => self.fpr[i.fs()],
            Op::Mtc1 => {
                self.fpr[i.fs()] = t;
                return;
            }
            _ if i.coprocessor() == Some(1) && !i.is_branch() && i.gpr_written() == 0 => {
                return self.follow_float(i, regs, sum);
            }
            _ if i.is_branch() => Taint::default(),
            _ => {
                let read = |number: usize| i.gprs_read() >> number & 1 != 0;
                let [s, t] = [(s, i.rs()), (t, i.rt())]
                    .map(|(taint, number)| if read(number) { taint } else { Taint::default() });
                s.or(t).times(0.0)
            }
        };
        self.set(i.gpr_written(), result);
    }

    fn follow_float(
        &mut self,
        i: Instruction,
        regs: &Registers,
        sum: impl Fn(Taint, Taint) -> Taint,
    ) {
        let (s, t) = (self.fpr[i.fs()], self.fpr[i.ft()]);
        let value = |number: usize| F32::from_bits(regs.fpr[number]).to_f64();
        let product = || sum(s.times(value(i.ft())), t.times(value(i.fs())));
        let result = match i.op {
            Op::MovS => s,
            Op::AddS | Op::AddaS => sum(s, t).times(1.0),
            Op::SubS | Op::SubaS => sum(s, t.times(-1.0)).times(1.0),
            Op::MulS | Op::MulaS => product(),
            Op::MaddS | Op::MaddaS => sum(self.accumulator, product()),
            Op::MsubS | Op::MsubaS => sum(self.accumulator, product().times(-1.0)),
            Op::DivS => s.times(1.0 / value(i.ft())).or(t.times(0.0)),
            Op::SqrtS => t.times(0.5 / value(i.ft()).abs().sqrt()),
            Op::NegS => s.times(-1.0),
            Op::AbsS => s.times(value(i.fs()).signum()),
            Op::CvtWS | Op::CvtSW => s.times(1.0),
            _ => s.or(t).times(1.0),
        };
        match i.row().operands.first() {
            Some(Operand::Fd) => self.fpr[i.fd()] = result,
            _ if i.row().cost == Cost::Float => self.accumulator = result,
            _ => {}
        }
    }
}
