//! The Rust for a test.

use super::body::Body;
use super::expr::{Binding, Expr};
use super::types::Ty;
use crate::ir::{Op, Type, Value};
use crate::shape::tree::{Condition, Relation};

impl Body<'_, '_> {
    pub(super) fn condition(&mut self, value: Value) -> Condition {
        let (op, args) = (self.f[value].op, self.f[value].args.clone());
        match (op, &args[..]) {
            _ if self.is_variable(value) => {}
            (Op::Not, &[inner]) => return self.condition(inner).opposite(),
            (Op::And, &[a, b]) => return self.condition(a).and(self.condition(b)),
            (Op::Or, &[a, b]) => return self.condition(a).or(self.condition(b)),
            (Op::Eq | Op::Lt | Op::LtU | Op::Le, &[a, b]) => return self.comparison(op, a, b),
            _ => {}
        }
        let plain = self.value(value, None);
        Condition::Simple {
            opposite: plain.prefixed("!").text.code,
            text: plain.text,
            relation: None,
        }
    }

    /// A compiler tests both ends of a range at once, as `(x - low) as u32 < count`.
    fn range_test(&mut self, a: Value, b: Value) -> Option<Condition> {
        let f = self.f;
        let (moved, count, is_inside) = match (f.as_constant(a), f.as_constant(b)) {
            (_, Some(count)) => (a, count, true),
            (Some(last), _) => (b, last + 1, false),
            _ => return None,
        };
        let (sum, mask) = f.with_constant(moved, Op::And).unwrap_or((moved, u32::MAX.into()));
        let (x, added) = f.with_constant(sum, Op::Add).filter(|_| f[sum].ty == Type::I32)?;
        let low = -i64::from(added as i32);
        let (high, natural) = (low + count as i64, self.natural_type(x));
        let is_whole = mask == u64::from(u32::MAX);
        let is_narrow = natural.as_int().is_some_and(|it| mask == (1 << (8 * it.0.min(4))) - 1)
            && natural.is_narrow()
            && low >= 0
            && high <= mask as i64 / 2;
        let is_free = !self.is_variable(moved) && !self.is_variable(sum);
        (is_free && (is_narrow || is_whole && high < 1 << 31 && low.abs() < 0x1_0000))
            .then_some(())?;
        let ty = if is_narrow || low >= 0 && natural == Ty::U32 { natural } else { Ty::I32 };
        let (x, [low, high]) =
            (self.typed(x, &ty), [low, high].map(|it| Self::literal(it as u64, &ty, false)));
        let code =
            format!("({}..{}).contains(&{})", low.code(), high.code(), x.within(Binding::Unary));
        let inside = Expr::new(code, Ty::Bool, Binding::Postfix, &[&x]);
        let test = Condition::Simple {
            opposite: inside.prefixed("!").text.code,
            text: inside.text,
            relation: None,
        };
        Some(if is_inside { test } else { test.opposite() })
    }

    pub(super) fn comparison(&mut self, op: Op, a: Value, b: Value) -> Condition {
        if let Some(test) = (op == Op::LtU).then(|| self.range_test(a, b)).flatten() {
            return test;
        }
        let (own, natural) = (self.f[a].ty, [a, b].map(|it| self.natural_type(it)));
        let (constant, other) = if self.f.as_constant(a).is_some() {
            (self.f.as_constant(a), &natural[1])
        } else {
            (self.f.as_constant(b), &natural[0])
        };
        let is_signed = op == Op::Lt;
        // A narrow value is compared as it is with a constant or a value of its own type.
        let fits = |(bytes, is_own_signed): (u8, bool)| {
            let (value, half) = (constant.map(|it| i64::from(it as i32)), 1_i64 << (8 * bytes - 1));
            let range = if is_own_signed {
                1 - half..half - 1
            } else {
                i64::from(op != Op::Eq)..2 * half - 1
            };
            (op != Op::LtU || !is_own_signed)
                && value.map_or(natural[0] == natural[1], |it| range.contains(&it))
        };
        let ty = match other {
            _ if own == Type::Float => Ty::Float,
            Ty::Ptr(_) if !is_signed && (constant.is_some() || natural[1].pointee().is_some()) => {
                other.clone()
            }
            Ty::Enum(_) if op != Op::LtU => other.clone(),
            _ if other.is_narrow() && other.as_int().is_some_and(fits) => other.clone(),
            _ if op == Op::Eq => self.integer_type(&[a, b], None),
            _ => Ty::int(if own == Type::I64 { 8 } else { 4 }, is_signed),
        };
        let left = self.typed(a, &ty);
        if ty.pointee().is_some() && op == Op::Eq && constant == Some(0) {
            let is_null = left.method("is_null", &[], Ty::Bool);
            return Condition::Simple {
                opposite: is_null.prefixed("!").text.code,
                text: is_null.text,
                relation: None,
            };
        }
        let right = self.typed(b, &ty);
        let is_turned = self.f.as_constant(a).is_some();
        let operators = match (op, is_turned) {
            (Op::Eq, _) => ["==", "!="],
            (Op::Le, false) => ["<=", ">"],
            (Op::Le, true) => [">=", "<"],
            (_, false) => ["<", ">="],
            (_, true) => [">", "<="],
        };
        let (first, second) = if is_turned { (&right, &left) } else { (&left, &right) };
        let [holds, fails] =
            operators.map(|operator| first.binary(operator, Binding::Compare, second).text);
        let relation = if op == Op::Eq { Relation::Equal } else { Relation::Less };
        let relation = match ty.as_int() {
            // That is how a compiler tests whether a count from 0 has a round.
            Some((4, false)) if op == Op::Eq && constant == Some(0) => {
                Some((right.text, Relation::NotLess, left.text))
            }
            int => int.map(|_| (left.text, relation, right.text)),
        };
        Condition::Simple { text: holds, opposite: fails.code, relation }
    }
}
