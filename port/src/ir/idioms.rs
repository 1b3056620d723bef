//! Folds what compilers write for a division by a constant, a long product or a conversion back into that.
//!
//! A magic multiplier is accepted only if it gives the quotient of every dividend, by the bound in
//! Granlund and Montgomery's "Division by invariant integers using multiplication".

use super::{Function, Op, Type, Value};

impl Function {
    pub(super) fn idiom(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Option<Value> {
        if let Some(rest) =
            (op == Op::Sub && ty == Type::I32).then(|| self.remainder_of_sum(a, b)).flatten()
        {
            return Some(rest);
        }
        let (op, x, constant) = match (op, ty) {
            (Op::Sub, Type::I32) => self.signed_quotient(a, b).or_else(|| self.remainder(a, b))?,
            (Op::Add, Type::I32) => {
                self.corrected_quotient(a, b).or_else(|| self.corrected_quotient(b, a))?
            }
            (Op::Shr, Type::I32) => self.unsigned_quotient(a, self.as_constant(b)?)?,
            (Op::Sar, Type::I32) => self.rounded_shift(a, self.as_constant(b)?)?,
            (Op::Or, Type::I64) => {
                return self.long_product(a, b).or_else(|| self.long_product(b, a));
            }
            _ => return None,
        };
        Some(self.alike_by(op, x, constant))
    }

    /// `x * magic >> (32 + s)`, in one shift of the whole product.
    pub(super) fn long_quotient(&mut self, shifted: Value) -> Option<Value> {
        let (product, shift @ 33..) = self.with_constant(shifted, Op::Shr)? else { return None };
        let (x, magic) = self.with_constant(product, Op::Mul).filter(|it| it.1 >> 32 == 0)?;
        let ([x], divisor) =
            (self.arguments_of(x, Op::Zext)?, divisor(magic.into(), shift - 32, 32)?);
        Some(self.alike_by(Op::DivU, x, divisor))
    }

    /// The factors of the product whose high word `value` is, if one is a constant.
    fn high_product(&self, value: Value, extension: Op) -> Option<(Value, u64)> {
        let [shifted] = self.arguments_of(value, Op::Trunc)?;
        let either = self.with_constant(shifted, Op::Shr).or(self.with_constant(shifted, Op::Sar));
        let (product, 32) = either? else { return None };
        let (x, magic) = self.with_constant(product, Op::Mul)?;
        Some((self.arguments_of::<1>(x, extension)?[0], magic))
    }

    /// `(high(x * magic) >> s) - (x >> 31)`, where a negative multiplier has `x` added to the product.
    fn signed_quotient(&self, a: Value, sign: Value) -> Option<(Op, Value, u64)> {
        let (x, 31) = self.with_constant(sign, Op::Sar)? else { return None };
        self.floored_quotient(a, x)
    }

    /// The same with `+ (x as u32 >> 31)`, as Metrowerks writes it.
    fn corrected_quotient(&self, a: Value, sign: Value) -> Option<(Op, Value, u64)> {
        let (x, 31) = self.with_constant(sign, Op::Shr)? else { return None };
        self.floored_quotient(a, x)
    }

    fn floored_quotient(&self, value: Value, x: Value) -> Option<(Op, Value, u64)> {
        let (high, shift) = self.with_constant(value, Op::Sar).unwrap_or((value, 0));
        let (high, added) = match self.arguments_of(high, Op::Add) {
            Some([high, other] | [other, high]) if other == x => (high, 1 << 32),
            _ => (high, 0),
        };
        let (_, magic) = self.high_product(high, Op::Sext).filter(|&(factor, _)| factor == x)?;
        let magic = u128::try_from(i128::from(magic as i64) + added).ok()?;
        Some((Op::Div, x, divisor(magic, shift, 31)?))
    }

    /// `high(x * magic) >> s`, or `(h + ((x - h) >> 1)) >> s` for a multiplier of 33 bits.
    fn unsigned_quotient(&self, a: Value, shift: u64) -> Option<(Op, Value, u64)> {
        if let Some((x, magic)) = self.high_product(a, Op::Zext) {
            return Some((Op::DivU, x, divisor(magic.into(), shift, 32)?));
        }
        let [p, q] = self.arguments_of(a, Op::Add)?;
        [(p, q), (q, p)].into_iter().find_map(|(high, half)| {
            let (x, magic) = self.high_product(high, Op::Zext)?;
            let (rest, 1) = self.with_constant(half, Op::Shr)? else { return None };
            (self.arguments_of(rest, Op::Sub)? == [x, high]).then_some(())?;
            Some((Op::DivU, x, divisor(u128::from(magic) + (1 << 32), shift + 1, 32)?))
        })
    }

    /// `(if x < 0 { x + 2^s - 1 } else { x }) >> s`, or `(x + (x as u32 >> 31)) >> 1`.
    fn rounded_shift(&self, a: Value, shift: u64) -> Option<(Op, Value, u64)> {
        (shift < 31).then_some(())?;
        if let Some([p, q]) = self.arguments_of(a, Op::Add).filter(|_| shift == 1) {
            let x = [(p, q), (q, p)]
                .into_iter()
                .find(|&(x, sign)| self.with_constant(sign, Op::Shr) == Some((x, 31)));
            return Some((Op::Div, x?.0, 2));
        }
        let [condition, yes, no] = self.arguments_of(a, Op::Select)?;
        let [left, right] = self.arguments_of(condition, Op::Lt)?;
        let (x, raised, plain) = match (self.as_constant(left), self.as_constant(right)) {
            (_, Some(0)) => (left, yes, no),
            (Some(0xffff_ffff), _) => (right, no, yes),
            _ => return None,
        };
        let split = |it| self.with_constant(it, Op::Add).unwrap_or((it, 0));
        let ((base, before), (same, after)) = (split(x), split(raised));
        let is_raised = base == same && after.wrapping_sub(before) as u32 == (1 << shift) - 1;
        (plain == x && is_raised).then_some((Op::Div, x, 1 << shift))
    }

    /// `x - (x + k) / d * d`, which is what is left of `(x + k) % d` once `k` is moved out.
    fn remainder_of_sum(&mut self, x: Value, whole: Value) -> Option<Value> {
        let sum = *self[self.multiple(whole).0].args.first()?;
        let (_, added) = self.with_constant(sum, Op::Add).filter(|it| it.0 == x)?;
        let (op, _, divisor) = self.remainder(sum, whole)?;
        let remainder = self.alike_by(op, sum, divisor);
        Some(self.alike_by(Op::Sub, remainder, added))
    }

    /// `x - x / d * d`.
    fn remainder(&self, x: Value, whole: Value) -> Option<(Op, Value, u64)> {
        let (quotient, divisor) = self.multiple(whole);
        let pairs = [(Op::Div, Op::Rem), (Op::DivU, Op::RemU)];
        let found = pairs
            .into_iter()
            .find(|&(op, _)| self.with_constant(quotient, op) == Some((x, divisor)));
        found.filter(|_| divisor != 0).map(|(_, op)| (op, x, divisor))
    }

    /// The `x` and the power of two of a remainder that is made by a mask, and put right if `x` is negative.
    pub(super) fn masked_remainder(
        &self,
        test: Value,
        yes: Value,
        no: Value,
    ) -> Option<(Value, u64)> {
        const SIGN: u64 = 1 << 31;
        let (tested, 0) = self.with_constant(test, Op::Lt)? else { return None };
        let (x, mask) = self.with_constant(no, Op::And).filter(|_| self[no].ty == Type::I32)?;
        let divisor = (mask & !SIGN) + 1;
        let opposite = u64::from((divisor as u32).wrapping_neg());
        // GCC keeps the sign: `((r - 1) | -divisor) + 1`.
        let by_gcc = || {
            let (filled, 1) = self.with_constant(yes, Op::Add)? else { return None };
            let (lowered, _) = self.with_constant(filled, Op::Or).filter(|it| it.1 == opposite)?;
            Some(tested == no && self.with_constant(lowered, Op::Add)? == (no, u32::MAX.into()))
        };
        // Metrowerks has `if r == 0 { r } else { r - divisor }`.
        let by_metrowerks = || {
            let [is_zero, same, lowered] = self.arguments_of(yes, Op::Select)?;
            let parts =
                (self.with_constant(is_zero, Op::Eq)?, self.with_constant(lowered, Op::Add)?);
            Some((tested, same) == (x, no) && parts == ((no, 0), (no, opposite)))
        };
        let is_it = if mask & SIGN == 0 { by_metrowerks() } else { by_gcc() };
        (is_it? && divisor.is_power_of_two() && divisor < SIGN).then_some((x, divisor))
    }

    /// The `x` of `if x < 0 { 2 * float(x & 1 | x >> 1) } else { float(x) }`.
    pub(super) fn unsigned_conversion(&self, test: Value, yes: Value, no: Value) -> Option<Value> {
        let (x, 0) = self.with_constant(test, Op::Lt)? else { return None };
        let [half, same] = self.arguments_of(yes, Op::FAdd)?;
        let [a, b] =
            self.arguments_of(self.arguments_of::<1>(half, Op::FromFixed(0))?[0], Op::Or)?;
        let is_halved = |(low, rest)| {
            [(low, Op::And), (rest, Op::Shr)].map(|(it, op)| self.with_constant(it, op))
                == [Some((x, 1)); 2]
        };
        (half == same
            && self.arguments_of(no, Op::FromFixed(0))? == [x]
            && [(a, b), (b, a)].into_iter().any(is_halved))
        .then_some(x)
    }

    /// HI and LO of one product, put together again.
    fn long_product(&mut self, high: Value, low: Value) -> Option<Value> {
        let (high, 32) = self.with_constant(high, Op::Shl)? else { return None };
        let [shifted] = self.arguments_of(self.arguments_of::<1>(high, Op::Zext)?[0], Op::Trunc)?;
        let (whole, 32) = self.with_constant(shifted, Op::Shr)? else { return None };
        let [low] = self.arguments_of(low, Op::Zext)?;
        (self.trunc(whole) == low).then_some(whole)
    }
}

/// The divisor for which `x * magic >> (32 + shift)` is the quotient of each `x` of `bits` bits.
fn divisor(magic: u128, shift: u64, bits: u64) -> Option<u64> {
    let scale = 1_u128 << (32 + shift);
    let divisor = scale.div_ceil(magic.max(1));
    let error = (divisor * magic).checked_sub(scale)?;
    let is_exact = error > 0 && error <= scale >> bits;
    (is_exact && (2..1 << 31).contains(&divisor)).then_some(divisor as u64)
}
