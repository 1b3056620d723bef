//! Makes floating nodes in their plainest form.
//!
//! Above all this turns the 64-bit registers of 32-bit code back into 32-bit values: a sign extension
//! moves outwards until a truncation or a comparison cancels it. Constants go last, and in a sum
//! outermost.

use super::evaluate::{Datum, apply};
use super::{Function, Op, Register, Type, Value};

impl Function {
    pub fn make(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let plainer = self.fold(op, ty, args).or_else(|| match *args {
            [a] => self.unary(op, ty, a),
            [a, b] => self.binary(op, ty, a, b).or_else(|| self.idiom(op, ty, a, b)),
            [condition, yes, no] if op == Op::Select => self.select(ty, condition, yes, no),
            _ => None,
        });
        plainer.unwrap_or_else(|| self.intern(op, ty, args))
    }

    /// An operation whose result has the type of its first argument.
    pub fn alike(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.make(op, self[a].ty, &[a, b])
    }

    /// The same, with a constant.
    pub fn alike_by(&mut self, op: Op, a: Value, constant: u64) -> Value {
        let is_shift = matches!(op, Op::Shl | Op::Shr | Op::Sar);
        let b = self.constant(if is_shift { Type::I32 } else { self[a].ty }, constant);
        self.alike(op, a, b)
    }

    pub fn compare(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.make(op, Type::Bool, &[a, b])
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.make(Op::Not, self[a].ty, &[a])
    }

    pub fn sext(&mut self, a: Value) -> Value {
        self.make(Op::Sext, Type::I64, &[a])
    }

    pub fn zext(&mut self, a: Value) -> Value {
        self.make(Op::Zext, Type::I64, &[a])
    }

    /// The low word of a value of either width.
    pub fn trunc(&mut self, a: Value) -> Value {
        if self[a].ty == Type::I32 { a } else { self.make(Op::Trunc, Type::I32, &[a]) }
    }

    pub fn bits(&mut self, ty: Type, a: Value) -> Value {
        if self[a].ty == ty { a } else { self.make(Op::Bits, ty, &[a]) }
    }

    fn fold(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let is_scalar =
            matches!(ty, Type::Bool | Type::I32 | Type::I64) || ty == Type::Float && op == Op::Bits;
        if !is_scalar || args.is_empty() || !args.iter().all(|&it| self.as_constant(it).is_some()) {
            return None;
        }
        let data: Vec<_> =
            args.iter().map(|&it| Datum::Bits(self.as_constant(it).unwrap_or(0).into())).collect();
        let result = apply(op, ty, self[args[0]].ty, &data).bits();
        Some(self.constant(ty, result as u64))
    }

    /// The word that `value` is the sign extension of.
    fn extended(&mut self, value: Value) -> Option<Value> {
        match self[value].op {
            Op::Sext => Some(self[value].args[0]),
            Op::Const(bits) if self[value].ty == Type::I64 && bits as i32 as u64 == bits => {
                Some(self.word(bits as u32))
            }
            _ => None,
        }
    }

    /// How many low bits of a word can be set.
    fn width(&self, value: Value) -> u32 {
        match self[value].op {
            Op::Load(it) if !it.is_signed => 32.min(8 * u32::from(it.bytes)),
            Op::Narrow { bytes, is_signed: false } => 8 * u32::from(bytes),
            Op::FromBool => 1,
            Op::And | Op::Shr => match (self[value].op, self.as_constant(self[value].args[1])) {
                (Op::And, Some(mask)) => 64 - mask.leading_zeros(),
                (_, Some(amount)) => 32 - amount as u32 % 32,
                _ => 32,
            },
            _ => 32,
        }
    }

    fn unary(&mut self, op: Op, ty: Type, a: Value) -> Option<Value> {
        let (inner, args) = (self[a].op, self[a].args.clone());
        Some(match (op, inner) {
            (Op::Trunc, Op::Sext | Op::Zext) | (Op::Not, Op::Not) | (Op::Neg, Op::Neg) => args[0],
            (Op::Bits, Op::Bits) | (Op::Low, Op::Join) => args[0],
            (Op::High, Op::Join) => args[1],
            (Op::Trunc, Op::Entry(Register::SP)) => self.intern(Op::Frame(0), ty, &[]),
            (Op::Trunc, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor) => {
                let (x, y) = (self.trunc(args[0]), self.trunc(args[1]));
                self.alike(inner, x, y)
            }
            (Op::Trunc, Op::Shr) => return self.long_quotient(a),
            (Op::Trunc, Op::Not) => {
                let x = self.trunc(args[0]);
                self.not(x)
            }
            (Op::Trunc, Op::Select) => {
                let (yes, no) = (self.trunc(args[1]), self.trunc(args[2]));
                self.make(Op::Select, ty, &[args[0], yes, no])
            }
            (Op::Trunc, Op::Shl) => match self.as_constant(args[1])? % 64 {
                32.. => self.word(0),
                amount => {
                    let x = self.trunc(args[0]);
                    self.alike_by(Op::Shl, x, amount)
                }
            },
            (Op::Not, Op::Sext) => {
                let x = self.not(args[0]);
                self.sext(x)
            }
            (Op::Zext, _) if self.width(a) < 32 => self.sext(a),
            (Op::Narrow { bytes, is_signed }, _) => {
                let is_extended = match inner {
                    Op::Load(it) => it.bytes <= bytes && it.is_signed && is_signed,
                    Op::Narrow { bytes: own, is_signed: true } => own <= bytes && is_signed,
                    _ => false,
                };
                if is_extended || self.width(a) + u32::from(is_signed) <= 8 * u32::from(bytes) {
                    return Some(a);
                }
                matches!(inner, Op::Narrow { bytes: own, .. } if own >= bytes).then_some(())?;
                self.make(op, ty, &[args[0]])
            }
            (Op::Total, Op::SumAdd) => self.alike(Op::FAdd, args[0], args[1]),
            (Op::Total, Op::SumSub) => self.alike(Op::FSub, args[0], args[1]),
            (Op::Total, Op::SumMul) => self.alike(Op::FMul, args[0], args[1]),
            (Op::Lane(lane), Op::Build) => args[usize::from(lane)],
            (Op::Lane(lane), Op::With(lanes)) => {
                self.make(op, ty, &[args[usize::from(lanes >> (3 - lane) & 1)]])
            }
            (Op::Lane(lane), Op::Shuffle(order)) => {
                self.make(Op::Lane(order[usize::from(lane)]), ty, &args)
            }
            // These spread or convert a word, and what else its register holds does not matter.
            (Op::Low, Op::Mmi("pcpyh")) => {
                let low = self.without_upper_half(args[0])?;
                let spread = self.make(inner, Type::I128, &[low]);
                self.make(op, ty, &[spread])
            }
            (Op::Lane(0), Op::ToFixed(_) | Op::FromFixed(_)) => {
                let [quad] = self.arguments_of(args[0], Op::Bits)?;
                let low = self.without_upper_half(quad)?;
                let vector = self.bits(Type::Vector, low);
                let converted = self.make(inner, Type::Vector, &[vector]);
                self.make(op, ty, &[converted])
            }
            (Op::Hi, Op::Products) => args[0],
            (Op::Lo, Op::Products) => args[1],
            (Op::Trunc, Op::Low) => {
                let [vector] = self.arguments_of(args[0], Op::Bits)?;
                let x = self.make(Op::Lane(0), Type::Float, &[vector]);
                self.bits(ty, x)
            }
            (Op::Lane(0), Op::Bits) => {
                let [low, _] = self.arguments_of(args[0], Op::Join)?;
                let x = self.trunc(low);
                self.bits(ty, x)
            }
            _ => return None,
        })
    }

    fn binary(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        let operands = self[a].ty;
        match op {
            Op::Join => {
                let ([low], [high]) =
                    (self.arguments_of(a, Op::Low)?, self.arguments_of(b, Op::High)?);
                return (low == high).then_some(low);
            }
            Op::Products => {
                let ([hi], [lo]) = (self.arguments_of(a, Op::Hi)?, self.arguments_of(b, Op::Lo)?);
                return (hi == lo).then_some(hi);
            }
            Op::With(0) => return Some(a),
            Op::With(15) => return Some(b),
            Op::With(lanes) => {
                let Op::With(earlier) = self[a].op else { return (a == b).then_some(a) };
                let [under, over] = self.arguments_of(a, Op::With(earlier))?;
                return (earlier & !lanes == 0 || over == b)
                    .then(|| self.make(Op::With(lanes | earlier), ty, &[under, b]));
            }
            _ if !matches!(operands, Type::I32 | Type::I64) || self[b].ty == Type::I128 => {
                return None;
            }
            _ => {}
        }
        let commutes = matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Eq);
        let is_fixed = |this: &Self, it: Value| matches!(this[it].op, Op::Const(_));
        if commutes && is_fixed(self, a) {
            return Some(self.make(op, ty, &[b, a]));
        }
        if let Some(constant) = self.as_constant(b)
            && let Some(plainer) = self.by_constant(op, a, constant)
        {
            return Some(plainer);
        }
        if matches!(op, Op::And | Op::Or | Op::Xor | Op::Eq | Op::Lt | Op::LtU)
            && let (Some(x), Some(y)) = (self.extended(a), self.extended(b))
        {
            let narrow = self.make(op, if ty == Type::Bool { ty } else { Type::I32 }, &[x, y]);
            return Some(if ty == Type::Bool { narrow } else { self.sext(narrow) });
        }
        Some(match op {
            Op::And | Op::Or if a == b => a,
            Op::Sub | Op::Xor | Op::Lt | Op::LtU if a == b => self.constant(ty, 0),
            Op::Eq if a == b => self.constant(ty, 1),
            Op::LtU if self.as_constant(a) == Some(0) => {
                let is_zero = self.compare(Op::Eq, b, a);
                self.not(is_zero)
            }
            Op::And | Op::Or if self[a].op == Op::FromBool && self[b].op == Op::FromBool => {
                let both = self.alike(op, self[a].args[0], self[b].args[0]);
                self.make(Op::FromBool, ty, &[both])
            }
            // A mask that is a positive word leaves a positive word.
            Op::And if operands == Type::I64 => {
                let is_small = |this: &Self, it| {
                    this.arguments_of(it, Op::Sext).is_some_and(|[x]| this.width(x) < 32)
                };
                (is_small(self, a)
                    || is_small(self, b)
                    || self.as_constant(b).is_some_and(|it| it >> 31 == 0))
                .then_some(())?;
                let (x, y) = (self.trunc(a), self.trunc(b));
                let narrow = self.alike(op, x, y);
                self.sext(narrow)
            }
            Op::Sub if matches!((self[a].op, self[b].op), (Op::Frame(_), Op::Frame(_))) => {
                let (Op::Frame(x), Op::Frame(y)) = (self[a].op, self[b].op) else { return None };
                self.word(x.wrapping_sub(y) as u32)
            }
            Op::Add | Op::Sub if !is_fixed(self, b) => return self.sum(op, a, b),
            Op::Shl | Op::Shr | Op::Sar => {
                let all = if operands == Type::I32 { 31 } else { 63 };
                let (amount, _) =
                    self.with_constant(b, Op::And).filter(|(_, mask)| mask & all == all)?;
                self.alike(op, a, amount)
            }
            _ => return None,
        })
    }

    /// A joined quadword with zero in place of its upper half, unless that is a constant already.
    fn without_upper_half(&mut self, quad: Value) -> Option<Value> {
        let [low, _] =
            self.arguments_of(quad, Op::Join).filter(|it| self.as_constant(it[1]).is_none())?;
        let zero = self.constant(Type::I64, 0);
        Some(self.make(Op::Join, Type::I128, &[low, zero]))
    }

    /// Moves a constant out of a sum, and joins two multiples of one value.
    fn sum(&mut self, op: Op, a: Value, b: Value) -> Option<Value> {
        let signed = |constant: u64| if op == Op::Add { constant } else { constant.wrapping_neg() };
        if let Some((x, constant)) = self.with_constant(a, Op::Add) {
            let rest = self.alike(op, x, b);
            return Some(self.alike_by(Op::Add, rest, constant));
        }
        if let Some((y, constant)) = self.with_constant(b, Op::Add) {
            let rest = self.alike(op, a, y);
            return Some(self.alike_by(Op::Add, rest, signed(constant)));
        }
        if op == Op::Add
            && matches!(self[b].op, Op::Frame(_))
            && !matches!(self[a].op, Op::Frame(_))
        {
            return Some(self.alike(op, b, a));
        }
        let ((x, times), (y, more)) = (self.multiple(a), self.multiple(b));
        (x == y).then(|| self.alike_by(Op::Mul, x, times.wrapping_add(signed(more))))
    }

    /// `value` as something times a constant.
    pub fn multiple(&self, value: Value) -> (Value, u64) {
        let bits = if self[value].ty == Type::I32 { 32 } else { 64 };
        let shifted =
            self.with_constant(value, Op::Shl).map(|(x, amount)| (x, 1 << (amount % bits)));
        shifted.or(self.with_constant(value, Op::Mul)).unwrap_or((value, 1))
    }

    fn by_constant(&mut self, op: Op, a: Value, constant: u64) -> Option<Value> {
        let (ty, inner, args) = (self[a].ty, self[a].op, self[a].args.clone());
        let (bits, all) = if ty == Type::I32 { (32, 0xffff_ffff) } else { (64, u64::MAX) };
        let earlier = args.get(1).and_then(|&it| self.as_constant(it));
        Some(match (op, inner, earlier) {
            (Op::Add | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Sar, ..) if constant == 0 => a,
            (Op::Mul, ..) if constant == 1 => a,
            (Op::And, ..) if constant == all => a,
            (Op::LtU, ..) if constant == 0 => self.constant(Type::Bool, 0),
            (Op::Mul | Op::And, ..) if constant == 0 => self.constant(ty, 0),
            (Op::Shl | Op::Shr | Op::Sar, ..) if constant >= bits => {
                self.alike_by(op, a, constant % bits)
            }
            (Op::Xor, ..) if constant == all => self.not(a),
            (Op::Sub, ..) => self.alike_by(Op::Add, a, constant.wrapping_neg()),
            // Every calling convention keeps the stack on a multiple of eight.
            (Op::And, Op::Frame(offset), _) if constant < 8 => {
                self.word(offset as u32 & constant as u32)
            }
            (Op::And, Op::Frame(offset), _) if constant | 7 == all => {
                self.intern(Op::Frame(offset & constant as i32), ty, &[])
            }
            (Op::Add, Op::Frame(offset), _) => {
                self.intern(Op::Frame(offset.wrapping_add(constant as i32)), ty, &[])
            }
            (Op::Add, Op::Add, None) if matches!(self[args[0]].op, Op::Frame(_)) => {
                let base = self.alike_by(op, args[0], constant);
                self.alike(op, base, args[1])
            }
            (Op::Add, Op::Sub, None) if self.as_constant(args[0]).is_some() => {
                let first = self.alike_by(op, args[0], constant);
                self.alike(Op::Sub, first, args[1])
            }
            (Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor, _, Some(_)) if inner == op => {
                let both = self.alike_by(op, args[1], constant);
                self.alike(op, args[0], both)
            }
            (Op::Shl | Op::Shr | Op::Sar, _, Some(more))
                if inner == op && more + constant < bits =>
            {
                self.alike_by(op, args[0], more + constant)
            }
            (Op::Shl, Op::Mul, Some(times)) => self.alike_by(Op::Mul, args[0], times << constant),
            (Op::Mul, Op::Shl, Some(amount)) => self.alike_by(Op::Mul, args[0], constant << amount),
            (Op::Shl, Op::Sext | Op::Zext, _) if constant >= 32 && inner == Op::Sext => {
                let x = self.intern(Op::Zext, ty, &args);
                self.alike_by(op, x, constant)
            }
            (Op::Shr | Op::Sar, Op::Shl, Some(amount))
                if amount == constant && (ty, amount) == (Type::I64, 32) =>
            {
                let x = self.trunc(args[0]);
                if op == Op::Sar { self.sext(x) } else { self.zext(x) }
            }
            (Op::Sar, Op::Shl, Some(amount @ (16 | 24)))
                if amount == constant && ty == Type::I32 =>
            {
                self.make(
                    Op::Narrow { bytes: 4 - amount as u8 / 8, is_signed: true },
                    ty,
                    &[args[0]],
                )
            }
            (Op::Shr, Op::Shl, Some(amount)) if amount == constant => {
                self.alike_by(Op::And, args[0], all >> amount)
            }
            (Op::Shl, Op::Shr | Op::Sar, Some(amount)) if amount == constant => {
                self.alike_by(Op::And, args[0], all << amount)
            }
            (Op::And, ..) if ty == Type::I64 && constant == 0xffff_ffff => {
                let x = self.trunc(a);
                self.zext(x)
            }
            (Op::And, ..) if ty == Type::I32 && constant.trailing_ones() >= self.width(a) => a,
            (Op::And, Op::Narrow { bytes, .. }, _) if constant >> (8 * bytes) == 0 => {
                self.alike_by(op, args[0], constant)
            }
            (Op::Xor, Op::FromBool, _) if constant == 1 => {
                let opposite = self.not(args[0]);
                self.make(Op::FromBool, ty, &[opposite])
            }
            (Op::Eq, Op::FromBool, _) if constant == 0 => self.not(args[0]),
            (Op::Eq, Op::FromBool, _) if constant == 1 => args[0],
            (Op::Eq, Op::Xor | Op::Sub, _) if constant == 0 => self.compare(op, args[0], args[1]),
            (Op::Eq, Op::Add, Some(added)) if constant == 0 && added > all - 0x8000 => {
                let other = self.constant(ty, added.wrapping_neg());
                self.compare(op, args[0], other)
            }
            (Op::LtU, ..) if constant == 1 => {
                let zero = self.constant(ty, 0);
                self.compare(Op::Eq, a, zero)
            }
            _ => return None,
        })
    }

    fn select(&mut self, ty: Type, condition: Value, yes: Value, no: Value) -> Option<Value> {
        if let Some(holds) = self.as_constant(condition).or((yes == no).then_some(1)) {
            return Some(if holds == 1 { yes } else { no });
        }
        if let Some([opposite]) = self.arguments_of(condition, Op::Not) {
            return Some(self.make(Op::Select, ty, &[opposite, no, yes]));
        }
        if let Some((x, divisor)) = self.masked_remainder(condition, yes, no) {
            return Some(self.alike_by(Op::Rem, x, divisor));
        }
        if let Some(x) = self.unsigned_conversion(condition, yes, no) {
            return Some(self.make(Op::FromUnsigned, ty, &[x]));
        }
        if let (Some(x), Some(y)) = (self.extended(yes), self.extended(no)) {
            let narrow = self.make(Op::Select, Type::I32, &[condition, x, y]);
            return Some(self.sext(narrow));
        }
        match (ty, self.as_constant(yes), self.as_constant(no)) {
            (Type::I32, Some(1), Some(0)) => Some(self.make(Op::FromBool, ty, &[condition])),
            (Type::I32, Some(0), Some(1)) => {
                let opposite = self.not(condition);
                Some(self.make(Op::FromBool, ty, &[opposite]))
            }
            _ => None,
        }
    }
}
