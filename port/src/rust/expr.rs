//! A piece of Rust with its type, and the conversions between types.

use super::types::{Ty, Types};
use crate::shape::tree::Text;

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    If,
    Logic,
    Compare,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Cast,
    Unary,
    Postfix,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub text: Text,
    pub ty: Ty,
    pub binding: Binding,
    /// What it was before it became another integer or pointer with the same low bits.
    pub before: Option<Box<Expr>>,
    /// For `a + b` and the like: the text of `a`, and that of `+= b`.
    pub update: Option<(String, Text)>,
}

impl Expr {
    pub fn new(code: String, ty: Ty, binding: Binding, parts: &[&Self]) -> Self {
        let parts: Vec<_> = parts.iter().map(|part| &part.text).collect();
        Self { text: Text::of(code, &parts), ty, binding, before: None, update: None }
    }

    pub fn atom(code: impl Into<String>, ty: Ty) -> Self {
        Self::new(code.into(), ty, Binding::Postfix, &[])
    }

    pub fn code(&self) -> &str {
        &self.text.code
    }

    /// Its text as an operand that must bind at least so tightly.
    pub fn within(&self, least: Binding) -> String {
        if self.binding < least { format!("({})", self.code()) } else { self.code().into() }
    }

    pub fn reaching_guest(mut self) -> Self {
        self.text.reaches_guest = true;
        self
    }

    /// `function(arguments)`.
    pub fn call(function: &str, arguments: &[&Self], ty: Ty) -> Self {
        let list: Vec<_> = arguments.iter().map(|it| it.code()).collect();
        Self::new(format!("{function}({})", list.join(", ")), ty, Binding::Postfix, arguments)
    }

    /// `self.name(arguments)`.
    pub fn method(&self, name: &str, arguments: &[&Self], ty: Ty) -> Self {
        let call = Self::call(name, arguments, ty);
        Self::new(
            format!("{}.{}", self.within(Binding::Postfix), call.code()),
            call.ty.clone(),
            Binding::Postfix,
            &[self, &call],
        )
    }

    pub fn member(&self, name: &str, ty: Ty) -> Self {
        Self::new(
            format!("{}.{name}", self.within(Binding::Postfix)),
            ty,
            Binding::Postfix,
            &[self],
        )
    }

    pub fn prefixed(&self, operator: &str) -> Self {
        Self::new(
            format!("{operator}{}", self.within(Binding::Postfix)),
            self.ty.clone(),
            Binding::Unary,
            &[self],
        )
    }

    /// Arithmetic inside a shift or a bit operation gets brackets, which spares a reader the table.
    pub fn binary(&self, operator: &str, binding: Binding, other: &Self) -> Self {
        let is_of_bits = (Binding::BitOr..=Binding::Shift).contains(&binding);
        let is_chained = self.binding == binding
            && !matches!(binding, Binding::Compare | Binding::Shift | Binding::Logic);
        let needs_brackets =
            |side: &Self| side.binding <= binding || is_of_bits && side.binding < Binding::Cast;
        // After a type, `<` would begin its parameters.
        let ends_in_type = operator.starts_with('<')
            && self.code().rsplit(' ').nth(1) == Some("as")
            && !self.code().ends_with([')', ']']);
        let side = |it: &Self, has_brackets: bool| {
            if has_brackets { format!("({})", it.code()) } else { it.code().into() }
        };
        let (left, right) = (
            side(self, needs_brackets(self) && !is_chained || ends_in_type),
            side(other, needs_brackets(other)),
        );
        let ty = if binding == Binding::Compare { Ty::Bool } else { self.ty.clone() };
        let update = (binding > Binding::Compare).then(|| {
            (
                self.code().into(),
                Text { code: format!("{operator}= {}", other.code()), ..other.text.clone() },
            )
        });
        Self {
            update,
            ..Self::new(format!("{left} {operator} {right}"), ty, binding, &[self, other])
        }
    }

    /// The same bits as `to`. An integer is extended by its own sign, or cut.
    pub fn to(self, to: &Ty, types: &Types) -> Self {
        let bytes = |ty: &Ty| ty.scalar_bytes().unwrap_or(0);
        if self.ty == *to || self.ty.as_int().is_some() && self.ty.as_int() == to.as_int() {
            return self;
        } else if let Some(before) = self.before.as_ref().filter(|_| bytes(to) <= bytes(&self.ty)) {
            // Whatever was done to it has kept these bits.
            return before.clone().to(to, types);
        }
        let converted = match (&self.ty, to) {
            (Ty::Ptr(_), Ty::Ptr(pointee)) => {
                self.method(&format!("cast::<{}>", types.name(pointee)), &[], to.clone())
            }
            (Ty::Ptr(_), _) => {
                return self.changed(self.method("address", &[], Ty::U32)).onwards(to, types);
            }
            (Ty::Float, _) => {
                return self.changed(self.method("to_bits", &[], Ty::U32)).onwards(to, types);
            }
            (Ty::Double, _) => {
                return self.changed(self.method("to_bits", &[], Ty::U64)).onwards(to, types);
            }
            (Ty::Vector, _) => {
                return self.changed(self.method("to_bits", &[], Ty::U128)).onwards(to, types);
            }
            (_, Ty::Ptr(pointee)) => Self::call(
                &format!("Ptr::<{}>::new", types.name(pointee)),
                &[&self.clone().to(&Ty::U32, types)],
                to.clone(),
            ),
            (_, Ty::Float) => {
                Self::call("F32::from_bits", &[&self.clone().to(&Ty::U32, types)], Ty::Float)
            }
            (_, Ty::Double) => {
                Self::call("f64::from_bits", &[&self.clone().to(&Ty::U64, types)], Ty::Double)
            }
            (_, Ty::Vector) => {
                Self::call("Vec4::from_bits", &[&self.clone().to(&Ty::U128, types)], Ty::Vector)
            }
            _ => {
                let (from, into) =
                    (self.ty.as_int().unwrap_or((0, false)), to.as_int().unwrap_or((4, true)));
                let name = types.name(&Ty::int(into.0, into.1));
                if from.0 < into.0 && (into.1 || !from.1) {
                    Self::call(&format!("{name}::from"), &[&self], to.clone())
                } else {
                    Self::new(
                        format!("{} as {name}", self.within(Binding::Cast)),
                        to.clone(),
                        Binding::Cast,
                        &[&self],
                    )
                }
            }
        };
        self.changed(converted)
    }

    fn changed(&self, converted: Self) -> Self {
        Self { before: Some(Box::new(self.clone())), ..converted }
    }

    /// Converts on from an integer, without going back to what that was made from.
    fn onwards(mut self, to: &Ty, types: &Types) -> Self {
        let before = self.before.take();
        Self { before, ..self.to(to, types) }
    }

    /// For where the context says which pointer is wanted.
    pub fn inferred(mut self) -> Self {
        let name = &mut self.text.code;
        if let (Ty::Ptr(_), Some(before)) = (&self.ty, &self.before) {
            if before.ty.pointee().is_some() && name.ends_with(">()") {
                name.replace_range(name.rfind(".cast::<").unwrap_or(name.len()).., ".cast()");
            } else if let Some(end) = name
                .find(">::")
                .filter(|_| name.starts_with("Ptr::<") && before.ty.pointee().is_none())
            {
                name.replace_range(..=end, "Ptr");
            }
        }
        self
    }
}

/// An integer of this type. A mask reads best in hexadecimal.
pub fn integer(bits: u64, (bytes, is_signed): (u8, bool), is_mask: bool) -> (String, Binding) {
    let unused = 64 - 8 * u32::from(bytes.min(8));
    let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
    let digits = |value: u64| match value {
        ..10 => value.to_string(),
        _ if !is_mask
            && (value < 0x1000
                || value.is_multiple_of(100) && !value.is_multiple_of(0x100)
                || value % 1000 == 999
                || value < 100_000 && !value.is_multiple_of(16) && value % 16 != 15) =>
        {
            grouped(&value.to_string(), 3, 5)
        }
        _ => format!("0x{}", grouped(&format!("{value:x}"), 4, 4)),
    };
    match signed {
        ..0 if is_mask
            && (is_signed || (!signed).count_ones() + 2 < signed.count_ones() - unused) =>
        {
            (format!("!{}", digits(!signed as u64)), Binding::Unary)
        }
        ..0 if is_signed => (format!("-{}", digits(signed.unsigned_abs())), Binding::Unary),
        _ => (digits(unsigned), Binding::Postfix),
    }
}

/// `digits` in groups of `size`, if there are more than `longest`.
fn grouped(digits: &str, size: usize, longest: usize) -> String {
    let groups =
        digits.as_bytes().rchunks(if digits.len() > longest { size } else { longest }).rev();
    groups.map(String::from_utf8_lossy).collect::<Vec<_>>().join("_")
}

pub fn float(bits: u32) -> Expr {
    let value = f32::from_bits(bits);
    Expr::atom(
        match bits {
            0 => "F32::ZERO".into(),
            _ if value.is_normal() => format!("real({value:?})"),
            _ => format!("F32::from_bits({})", integer(bits.into(), (4, false), true).0),
        },
        Ty::Float,
    )
}
