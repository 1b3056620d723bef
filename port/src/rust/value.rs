//! The Rust expression for a value of the IR.
//!
//! An expression may have any type that has the value's bits, or a narrower integer type that gives
//! them when it is extended. A `hint` says which type would suit its user.

use super::body::Body;
use super::expr::{self, Binding, Expr};
use super::types::Ty;
use crate::ir::evaluate::LANES;
use crate::ir::{Op, Type, Value};

fn operator(op: Op) -> Option<(&'static str, Binding)> {
    Some(match op {
        Op::Add => ("+", Binding::Sum),
        Op::Sub => ("-", Binding::Sum),
        Op::Mul => ("*", Binding::Product),
        Op::Div | Op::DivU => ("/", Binding::Product),
        Op::Rem | Op::RemU => ("%", Binding::Product),
        Op::And => ("&", Binding::BitAnd),
        Op::Or => ("|", Binding::BitOr),
        Op::Xor => ("^", Binding::BitXor),
        Op::Shl => ("<<", Binding::Shift),
        Op::Shr | Op::Sar => (">>", Binding::Shift),
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// A value's variable, or else its expression.
    pub(super) fn value(&mut self, value: Value, hint: Option<&Ty>) -> Expr {
        self.variable(value).unwrap_or_else(|| self.expression(value, hint))
    }

    pub(super) fn natural_type(&mut self, value: Value) -> Ty {
        if let Some(ty) = self.natural_types.get(&value) {
            return ty.clone();
        }
        let ty = if self.f.as_constant(value).is_some() {
            Ty::of(self.f[value].ty)
        } else {
            self.value(value, None).ty
        };
        self.natural_types.insert(value, ty.clone());
        ty
    }

    /// A value as exactly this type. One that is narrower gets the value's low bits.
    pub(super) fn typed(&mut self, mut value: Value, ty: &Ty) -> Expr {
        let kept = ty.as_int().filter(|it| it.0 < 4).map(|(bytes, _)| (1 << (8 * bytes)) - 1);
        if let Some((whole, mask)) =
            self.f.with_constant(value, Op::And).filter(|_| !self.is_variable(value))
        {
            value = if kept.is_some_and(|kept| mask & kept == kept) { whole } else { value };
        }
        if let Op::Narrow { bytes, .. } = self.f[value].op
            && ty.scalar_bytes() == Some(bytes)
            && !self.is_variable(value)
        {
            return self.typed(self.f[value].args[0], ty);
        }
        self.narrow_arithmetic(value, ty)
            .unwrap_or_else(|| self.value(value, Some(ty)).to(ty, &self.writer.types))
    }

    /// Where only a result's low bits are wanted, and an operand is as narrow, the work is done in that type.
    fn narrow_arithmetic(&mut self, value: Value, ty: &Ty) -> Option<Expr> {
        let (op, &[a, b]) = (self.f[value].op, &self.f[value].args[..]) else { return None };
        let (operator, binding) = operator(op)
            .filter(|_| matches!(op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor))?;
        (ty.is_narrow()
            && self.f[value].ty == Type::I32
            && !self.is_variable(value)
            && self.natural_type(a).as_int().map(|it| it.0) == ty.scalar_bytes())
        .then_some(())?;
        let left = self.typed(a, ty);
        let half = 1 << (8 * ty.scalar_bytes()? - 1);
        Some(match (op, self.f.as_constant(b)) {
            (Op::Add, Some(constant)) if (constant as i32).unsigned_abs() < half => {
                Self::plus(&left, constant)
            }
            (_, Some(constant)) => {
                left.binary(operator, binding, &Self::literal(constant, ty, op != Op::Add))
            }
            _ => left.binary(operator, binding, &self.typed(b, ty)),
        })
    }

    pub(super) fn literal(bits: u64, ty: &Ty, is_mask: bool) -> Expr {
        let (code, binding) = expr::integer(bits, ty.as_int().unwrap_or((4, true)), is_mask);
        Expr::new(code, ty.clone(), binding, &[])
    }

    /// `sum + constant`, or `sum - its opposite`.
    pub(super) fn plus(sum: &Expr, constant: u64) -> Expr {
        let signed = if sum.ty.scalar_bytes() == Some(8) {
            constant as i64
        } else {
            i64::from(constant as i32)
        };
        match signed {
            -0x7fff_ffff..0 => {
                sum.binary("-", Binding::Sum, &Self::literal(signed.unsigned_abs(), &sum.ty, false))
            }
            _ => sum.binary("+", Binding::Sum, &Self::literal(constant, &sum.ty, false)),
        }
    }

    fn constant(&mut self, value: Value, bits: u64, hint: Option<&Ty>) -> Expr {
        let own = self.f[value].ty;
        let ty = hint
            .filter(|it| it.holds(own) || it.is_narrow() && own == Type::I32)
            .cloned()
            .unwrap_or(Ty::of(own));
        let named = |this: &Self, index: usize| {
            this.writer.types.enums[index]
                .values
                .iter()
                .find(|it| it.0 == bits as i32)
                .map(|it| it.1.clone())
        };
        match &ty {
            Ty::Unit => Expr::atom("()", ty),
            Ty::Bool => Expr::atom((bits == 1).to_string(), ty),
            Ty::Float => expr::float(bits as u32),
            Ty::Double if f64::from_bits(bits).is_finite() => {
                Expr::new(format!("{:?}_f64", f64::from_bits(bits)), ty, Binding::Unary, &[])
            }
            Ty::Double => Self::literal(bits, &Ty::U64, true),
            Ty::Ptr(pointee) if bits == 0 => {
                let untyped = Expr::atom("0", Ty::U32);
                Expr {
                    before: Some(Box::new(untyped)),
                    ..Expr::atom(format!("Ptr::<{}>::NULL", self.writer.types.name(pointee)), ty)
                }
            }
            Ty::Enum(index) if named(self, *index).is_some() => {
                Expr::atom(named(self, *index).unwrap_or_default(), ty)
            }
            _ if own == Type::I32 && !ty.is_narrow() => {
                self.as_pointer(value, ty.pointee()).unwrap_or_else(|| {
                    Self::literal(
                        bits,
                        &if ty.as_int().is_some() { ty.clone() } else { Ty::U32 },
                        false,
                    )
                })
            }
            _ => Self::literal(bits, &ty, false),
        }
    }

    /// The integer type in which to compute with these values.
    pub(super) fn integer_type(&mut self, values: &[Value], hint: Option<&Ty>) -> Ty {
        let own = self.f[values[0]].ty;
        let variable = values
            .iter()
            .copied()
            .filter(|&it| self.f.as_constant(it).is_none())
            .collect::<Vec<_>>();
        let natural = variable.into_iter().map(|it| self.natural_type(it)).collect::<Vec<_>>();
        let as_number = |ty: &Ty| match ty {
            Ty::Ptr(_) | Ty::Float => Some(Ty::U32),
            Ty::Double => Some(Ty::U64),
            _ => ty
                .as_int()
                .map(|(bytes, is_signed)| Ty::int(bytes, is_signed))
                .filter(|it| it.holds(own)),
        };
        let (natural, hint): (Vec<_>, _) = (
            natural.iter().filter_map(as_number).collect(),
            hint.filter(|it| it.holds(own)).and_then(as_number),
        );
        let is_mixed = natural.windows(2).any(|pair| pair[0] != pair[1]);
        natural
            .first()
            .cloned()
            .filter(|_| !is_mixed)
            .or(hint)
            .or(natural.first().cloned())
            .unwrap_or(Ty::of(own))
    }

    /// An operand whose type the other side does not give, so a literal says its own.
    fn leading(&mut self, value: Value, ty: &Ty) -> Expr {
        let mut operand = self.typed(value, ty);
        if operand.code().starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && self.f.as_constant(value).is_some()
            && *ty != Ty::I32
        {
            operand.text.code = format!("{}_{}", operand.text.code, self.writer.types.name(ty));
        }
        operand
    }

    /// An operand of `op`. In a sum, a short shift stands for a product.
    fn term(&mut self, op: Op, value: Value, ty: &Ty) -> Expr {
        match self.f.with_constant(value, Op::Shl).filter(|_| matches!(op, Op::Add | Op::Sub)) {
            Some((x, amount @ ..=4)) if !self.is_variable(value) => self.typed(x, ty).binary(
                "*",
                Binding::Product,
                &Self::literal(1 << amount, ty, false),
            ),
            _ => self.typed(value, ty),
        }
    }

    fn arithmetic(&mut self, value: Value, hint: Option<&Ty>) -> Expr {
        let (op, ty, [a, b]) =
            (self.f[value].op, self.f[value].ty, [0, 1].map(|it| self.f[value].args[it]));
        let bytes = if ty == Type::I64 { 8 } else { 4 };
        let (operator, binding) = operator(op).unwrap_or(("+", Binding::Sum));
        let number = match op {
            Op::Sub if self.f.as_constant(a) == Some(0) => {
                return self.typed(b, &Ty::int(bytes, true)).prefixed("-");
            }
            Op::Sub
                if self
                    .f
                    .as_constant(a)
                    .is_some_and(|it| (-0x1_0000..0).contains(&(it as i32))) =>
            {
                Ty::int(bytes, true)
            }
            Op::Shl => self.integer_type(&[a], hint),
            Op::Sar | Op::Div | Op::Rem => Ty::int(bytes, true),
            Op::Shr | Op::DivU | Op::RemU => Ty::int(bytes, false),
            _ => self.integer_type(&[a, b], hint),
        };
        let left = if binding == Binding::Shift {
            self.leading(a, &number)
        } else {
            self.term(op, a, &number)
        };
        let right = match (op, self.f.as_constant(b)) {
            (Op::Add, Some(constant))
                if !self.writer.is_surely_address(constant as u32, self.overlay) =>
            {
                return Self::plus(&left, constant);
            }
            (Op::And | Op::Or | Op::Xor, Some(mask)) => Self::literal(mask, &number, true),
            (Op::Shl | Op::Shr | Op::Sar, _) => {
                let amount = self.integer_type(&[b], None);
                self.typed(b, &amount)
            }
            _ => self.term(op, b, &number),
        };
        let may_fail = self.f.as_constant(b).is_none_or(|it| it == 0 || it == u64::from(u32::MAX));
        if matches!(operator, "/" | "%") && may_fail {
            let function = format!(
                "{}::{}",
                self.writer.types.name(&number),
                if operator == "/" { "quotient" } else { "remainder" }
            );
            return Expr::call(&function, &[&left, &right], number);
        }
        Expr { ty: number, ..left.binary(operator, binding, &right) }
    }

    fn select(&mut self, value: Value, hint: Option<&Ty>) -> Expr {
        let (own, [test, yes, no]) = (self.f[value].ty, [0, 1, 2].map(|it| self.f[value].args[it]));
        if let (Op::Lt | Op::LtU, Type::I32 | Type::I64, false) =
            (self.f[test].op, own, self.is_variable(test))
        {
            let (ty, sides) = (
                Ty::int(if own == Type::I64 { 8 } else { 4 }, self.f[test].op == Op::Lt),
                &self.f[test].args[..],
            );
            // A compiler writes `x <= 9` as `x < 10`.
            let is = |side: Value, way: Value, more: u64| {
                let constants = self.f.as_constant(side).zip(self.f.as_constant(way));
                side == way
                    || constants.is_some_and(|(side, way)| {
                        side == way.wrapping_add(more) && side.max(way) < 1 << 31
                    })
            };
            let is_min = sides[0] == yes && is(sides[1], no, 1)
                || sides[1] == no && is(sides[0], yes, u64::MAX);
            let is_max = sides[0] == no && is(sides[1], yes, 1)
                || sides[1] == yes && is(sides[0], no, u64::MAX);
            if let Some(name) = is_min.then_some("min").or(is_max.then_some("max")) {
                let (a, b) = (self.typed(yes, &ty), self.typed(no, &ty));
                return Expr::call(
                    &format!("{}::{name}", self.writer.types.name(&ty)),
                    &[&a, &b],
                    ty,
                );
            }
        }
        let variable = [yes, no].into_iter().find(|&it| self.f.as_constant(it).is_none());
        let natural = variable.map(|it| self.natural_type(it)).filter(|it| it.holds(own));
        let ty = natural.or(hint.filter(|it| it.holds(own)).cloned());
        let ty = ty
            .or_else(|| Some(self.value(yes, None).ty).filter(|it| it.pointee().is_some()))
            .unwrap_or(Ty::of(own));
        let condition = self.condition(test).text();
        let (yes, no) = (
            if variable.is_some() { self.typed(yes, &ty) } else { self.leading(yes, &ty) },
            self.typed(no, &ty),
        );
        let otherwise = if no.binding == Binding::If {
            no.code().into()
        } else {
            format!("{{ {} }}", no.code())
        };
        let test = Expr { text: condition, ..Expr::atom("", Ty::Bool) };
        Expr::new(
            format!("if {} {{ {} }} else {otherwise}", test.code(), yes.code()),
            ty,
            Binding::If,
            &[&test, &yes, &no],
        )
    }

    /// What a value is made of, even if it has a variable.
    pub(super) fn expression(&mut self, value: Value, hint: Option<&Ty>) -> Expr {
        let (op, own, args) = (self.f[value].op, self.f[value].ty, self.f[value].args.clone());
        let wide = |is_signed| {
            hint.filter(|it| it.as_int().is_some_and(|it| it.0 == 8))
                .cloned()
                .unwrap_or(Ty::int(8, is_signed))
        };
        let aligned = self.f.aligned_in_frame(value);
        if let Some(object) =
            self.stack_objects.iter().find(|it| it.is_aligned && Some(it.bytes.start) == aligned)
        {
            return Expr::atom(&*object.name, object.ty.clone().pointer_to());
        }
        let converted = match op {
            Op::Const(bits) => return self.constant(value, bits, hint),
            Op::Frame(_) | Op::Add if own == Type::I32 => {
                return self
                    .as_pointer(value, hint.and_then(Ty::pointee))
                    .unwrap_or_else(|| self.arithmetic(value, hint));
            }
            Op::Select => return self.select(value, hint),
            Op::Eq | Op::Lt | Op::LtU | Op::Le | Op::Not | Op::And | Op::Or
                if own == Type::Bool =>
            {
                let condition = match op {
                    Op::Not => self.condition(args[0]).opposite(),
                    Op::And => self.condition(args[0]).and(self.condition(args[1])),
                    Op::Or => self.condition(args[0]).or(self.condition(args[1])),
                    _ => self.comparison(op, args[0], args[1]),
                };
                return Expr {
                    text: condition.text(),
                    binding: Binding::Logic,
                    ..Expr::atom("", Ty::Bool)
                };
            }
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::Shl
            | Op::Shr
            | Op::Sar => return self.arithmetic(value, hint),
            Op::Div | Op::DivU | Op::Rem | Op::RemU => return self.arithmetic(value, hint),
            Op::Not => {
                let ty = self.integer_type(&args, hint);
                return self.typed(args[0], &ty).prefixed("!");
            }
            Op::Load(access) => return self.load(value, access),
            Op::Store(access) => return self.store(value, access),
            Op::Call(_) => return self.call(value, hint),
            Op::Ask(service) => return self.ask(value, service),
            Op::Bits => return self.bits(args[0], own),
            Op::Sext if self.natural_type(args[0]).is_narrow() => {
                (self.value(args[0], None), wide(true))
            }
            Op::Sext => (self.typed(args[0], &Ty::I32), wide(true)),
            Op::Zext => (self.typed(args[0], &Ty::U32), wide(false)),
            Op::Trunc => (
                self.value(args[0], None),
                hint.filter(|it| it.as_int().is_some_and(|it| it.0 == 4))
                    .cloned()
                    .unwrap_or(Ty::I32),
            ),
            Op::FromBool => (
                self.value(args[0], None),
                hint.filter(|it| it.as_int().is_some_and(|it| it.0 <= 4))
                    .cloned()
                    .unwrap_or(Ty::I32),
            ),
            Op::Narrow { bytes, is_signed } => {
                return self.typed(args[0], &Ty::int(bytes, is_signed));
            }
            Op::Low => (self.typed(args[0], &Ty::U128), wide(false)),
            Op::High => (
                self.typed(args[0], &Ty::U128).binary(
                    ">>",
                    Binding::Shift,
                    &Expr::atom("64", Ty::I32),
                ),
                wide(false),
            ),
            Op::Join if args.iter().all(|&it| self.f.as_constant(it) == Some(0)) => {
                return Expr::atom("0_u128", Ty::U128);
            }
            Op::Join if self.f.as_constant(args[1]) == Some(0) => {
                (self.leading(args[0], &Ty::U64), Ty::U128)
            }
            _ => return self.of_units(value),
        };
        let (operand, ty) = converted;
        let is_bool = operand.ty == Ty::Bool;
        let converted = operand.to(&ty, &self.writer.types);
        if is_bool { Expr { before: None, ..converted } } else { converted }
    }

    /// An integer may keep the type that its bits come from.
    fn bits(&mut self, value: Value, ty: Type) -> Expr {
        let operand = self.value(value, None);
        if ty == Type::I32 || ty == Type::I128 {
            operand
        } else {
            operand.to(&Ty::of(ty), &self.writer.types)
        }
    }

    /// An operation of the FPU, of VU0 or of the multimedia unit.
    fn of_units(&mut self, value: Value) -> Expr {
        let (op, ty, values) =
            (self.f[value].op, Ty::of(self.f[value].ty), self.f[value].args.clone());
        let number = |bits: u8| Expr::atom(bits.to_string(), Ty::U32);
        let operand = |this: &mut Self, it: Value| {
            let is_unsigned = matches!(
                (op, this.f[it].ty),
                (Op::Mmi(_) | Op::Join | Op::FromUnsigned, Type::I32 | Type::I64)
            );
            let ty = if is_unsigned {
                Ty::int(if op == Op::Join { 8 } else { 4 }, false)
            } else {
                Ty::of(this.f[it].ty)
            };
            this.typed(it, &ty)
        };
        let is_splat = |this: &Self, it: Value| {
            this.f[it].op == Op::Build
                && this.f[it].args.iter().all(|&lane| lane == this.f[it].args[0])
        };
        if op == Op::Build && is_splat(self, value) {
            return Expr::call("Vec4::splat", &[&operand(self, values[0])], ty);
        } else if op == Op::FMul && is_splat(self, values[1]) {
            return operand(self, values[0]).binary(
                "*",
                Binding::Product,
                &operand(self, self.f[values[1]].args[0]),
            );
        }
        let args: Vec<_> = values.iter().map(|&it| operand(self, it)).collect();
        let args: Vec<_> = args.iter().collect();
        let Some((first, rest)) = args.split_first() else {
            return Expr::atom("Default::default()", ty);
        };
        let method = |name: &str| first.method(name, rest, ty.clone());
        match op {
            Op::FAdd => first.binary("+", Binding::Sum, rest[0]),
            Op::FSub => first.binary("-", Binding::Sum, rest[0]),
            Op::FMul => first.binary("*", Binding::Product, rest[0]),
            Op::FDiv => first.binary("/", Binding::Product, rest[0]),
            Op::Neg => first.prefixed("-"),
            Op::ToFixed(bits) if ty == Ty::Vector => first.method("ftoi", &[&number(bits)], ty),
            Op::FromFixed(bits) if ty == Ty::Vector => first.method("itof", &[&number(bits)], ty),
            Op::ToFixed(_) => method("to_i32"),
            Op::FromFixed(_) => Expr::call("F32::from_i32", &args, ty),
            Op::FromUnsigned => Expr::call("from_unsigned", &args, ty),
            Op::SumAdd => Expr::call("Sum::plus", &args, ty),
            Op::SumSub => Expr::call("Sum::minus", &args, ty),
            Op::SumMul => Expr::call("Sum::product", &args, ty),
            Op::Build => Expr::call("Vec4::new", &args, ty),
            Op::Lane(lane) => first.member(&"xyzw"[usize::from(lane)..][..1], ty),
            Op::With(lanes) => first.method(
                "with",
                &[
                    &Expr::atom(format!("Lanes::{:?}", LANES[usize::from(lanes) - 1]), Ty::Unit),
                    rest[0],
                ],
                ty,
            ),
            Op::Shuffle(order) => {
                first.method("shuffle", &[&Expr::atom(format!("{order:?}"), Ty::Unit)], ty)
            }
            Op::Join => Expr::call("mmi::join", &args, ty),
            Op::Mmi(name) => Expr::call(&format!("mmi::{name}"), &args, ty),
            Op::Products => Expr::call("mmi::Products::new", &args, ty),
            Op::Rd | Op::Hi | Op::Lo => first.member(&format!("{op:?}").to_lowercase(), ty),
            // The others are methods of their own names.
            _ => method(&format!("{op:?}").to_lowercase()),
        }
    }
}
