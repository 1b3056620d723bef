//! The names and the types of a function's variables.

use std::ops::Range;

use rustc_hash::FxHashMap;
use twinstep_formats::debug_info::{self, Local, Place, TypeKind};

use super::body::Body;
use super::expr::Expr;
use super::names::snake_case;
use super::place::Goal;
use super::types::Ty;
use crate::ir::{Callee, Function, Op, Type, Value};
use crate::shape::address::Address;
use crate::shape::schedule::{address_count, operands};

/// For each value that debug information puts in a variable of the source, that variable.
pub fn source_variables<'d>(
    f: &Function,
    debug: Option<&'d debug_info::Function>,
) -> FxHashMap<Value, &'d Local> {
    let mut by_place = FxHashMap::<Place, Vec<(&Range<u32>, &Local)>>::default();
    // A parameter's register is often said to hold it for longer than it does.
    let is_parameter = |local: &Local| {
        debug.is_some_and(|it| it.parameters.iter().any(|it| it.name == local.name))
    };
    for local in debug.iter().flat_map(|function| &function.locals).filter(|it| !is_parameter(it)) {
        local
            .places
            .iter()
            .for_each(|(range, place)| by_place.entry(*place).or_default().push((range, local)));
    }
    let mut found = FxHashMap::default();
    for home in &f.homes {
        let value = f.bare(home.value);
        let value = if f[home.value].op == Op::Sext {
            f[home.value].args[0]
        } else if f[value].ty == f[home.value].ty {
            value
        } else {
            home.value
        };
        // A value that is made in a delay slot arrives an instruction later.
        let is_there = |(range, _): &&(&Range<u32>, _)| {
            range.contains(&home.address) || range.start == home.address.wrapping_add(4)
        };
        let local = by_place.get(&home.place).and_then(|all| all.iter().find(is_there));
        if let Some((_, local)) =
            local.filter(|_| !matches!(f[value].op, Op::Const(_) | Op::Frame(_) | Op::Entry(_)))
        {
            found.entry(value).or_insert(*local);
        }
    }
    // A value that is built in its variable's register gets the name only once it is whole.
    let mut parts = Vec::new();
    for (&value, &local) in found.iter().filter(|(value, _)| f[**value].op != Op::Phi) {
        let is_part = |it: &Value| {
            f[*it].op != Op::Phi && found.get(it).is_some_and(|other| std::ptr::eq(*other, local))
        };
        parts.extend(operands(f, value).into_iter().filter(is_part));
    }
    for part in &parts {
        found.remove(part);
    }
    found
}

/// The field or the global that an expression ends in, if it has a name that says something.
fn member_of(code: &str) -> Option<&str> {
    let code = code.trim_end_matches([')', ']', '(']);
    let word = code.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    let is_member =
        code[..code.len() - word.len()].ends_with('.') || !word.contains(char::is_lowercase);
    let is_made_up = ["aligned", "address", "to_bits", "DATA_", "IO_", "TEXT_"]
        .iter()
        .any(|it| word.starts_with(it));
    (is_member && !is_made_up && word.starts_with(char::is_alphabetic)).then_some(word)
}

/// For each value that is stored or passed as it is: the first store or call, and which argument it is.
pub fn destinations(f: &Function) -> FxHashMap<Value, (Value, usize)> {
    let mut found = FxHashMap::default();
    for (_, user) in f.effects().filter(|&(_, it)| {
        matches!(f[it].op, Op::Store(_))
            || f.site_of(it).is_some_and(|site| matches!(site.callee, Callee::Known(_)))
    }) {
        for (index, &value) in f[user].args.iter().enumerate().skip(address_count(f[user].op)) {
            found.entry(value).or_insert((user, index));
        }
    }
    found
}

impl Body<'_, '_> {
    pub(super) fn take_name(&mut self, wanted: &str) -> String {
        let wanted = self.plain_name(wanted);
        self.scope.take(&wanted, |name| self.writer.items.hides(name))
    }

    /// A variable cannot have the name of a function.
    fn plain_name(&self, wanted: &str) -> String {
        let name = snake_case(wanted, "value");
        if self.writer.items.hides(&name) { name + "_" } else { name }
    }

    /// The field that a value is stored in, or else the parameter that it is passed as.
    pub(super) fn destination(&mut self, value: Value) -> Option<String> {
        let f = self.f;
        let (user, index) = *self.destinations.get(&value)?;
        if let Some(Callee::Known(unit)) = f.site_of(user).map(|site| site.callee) {
            return self.writer.program.units[unit]
                .signature
                .parameters
                .get(index)?
                .debug
                .map(|it| it.name.clone())
                .filter(|it| !["this", "self"].contains(&&**it));
        }
        let address = Address::whole(f, f[user].args[0]);
        address.terms.iter().all(|&(term, _)| self.variable(term).is_some()).then_some(())?;
        let place = self.find(&address, Goal::Reach(&Ty::of(f[value].ty)));
        member_of(self.indexed(&place).code()).map(String::from)
    }

    /// Gives a variable its name and its type, as its first value is about to be written.
    pub(super) fn settle_variable(&mut self, variable: usize, first: Value) {
        if self.names[variable].is_some() {
            return;
        }
        let (f, own, values) = (self.f, self.f[first].ty, self.variables.values[variable].clone());
        // Debug information may give a variable its register for longer than it has it.
        let (info, is_pointer) =
            (self.writer.program.image.debug_info(), self.usage.is_pointer(&values));
        let is_likely = |local: &&Local| match (&info[local.ty].kind, f[first].op) {
            (TypeKind::Pointer(_), Op::Load(access)) => access.bytes == 4,
            (kind, _) => !is_pointer || matches!(kind, TypeKind::Pointer(_)),
        };
        let local =
            values.iter().filter_map(|value| self.source.get(value).copied()).find(is_likely);
        let described =
            local.map(|it| self.writer.types.described(it.ty, &it.name, &mut self.writer.items));
        let passed_as = self.usage.passed_as(&values);
        let made = f.as_constant(first).is_none().then(|| {
            if values.contains(&first) {
                self.expression(first, passed_as.as_ref())
            } else {
                self.value(first, None)
            }
        });
        let natural = made
            .as_ref()
            .map(|it| it.ty.clone())
            .filter(|ty| ty.holds(own) || ty.is_narrow() && values == [first]);
        let is_telling = |ty: &Ty| ty.pointee().is_some_and(|it| *it != Ty::Unit);
        let ty = match described
            .filter(|ty| ty.holds(own) && (*ty != Ty::Float || own == Type::Float))
        {
            Some(ty) if ty.pointee() != Some(&Ty::Unit) => ty,
            _ if natural.as_ref().is_some_and(is_telling) => natural.unwrap_or(Ty::Unit),
            described => {
                let view = self.struct_with(&self.usage.fields(&values)).map(Ty::pointer_to);
                let by_use = (own == Type::I32)
                    .then(|| view.or_else(|| self.usage.pointer(self.writer, &values, None)))
                    .flatten();
                let is_float_bits =
                    |ty: &Ty| values.len() > 1 && *ty == Ty::Float && own != Type::Float;
                by_use
                    .or(described)
                    .or(natural.filter(|ty| !is_float_bits(ty)))
                    .unwrap_or(Ty::of(own))
            }
        };
        let wanted = match (local, self.destination(first)) {
            (Some(local), _) if !["this", "self"].contains(&&*local.name) => local.name.clone(),
            (_, destination) => self.suggestion(&values, first, made.as_ref(), &ty, destination),
        };
        let name = self.take_name(&wanted);
        self.plain_names.insert(name.clone(), self.plain_name(&wanted));
        self.names[variable] = Some((name, ty));
    }

    /// A name for a variable that the source did not have, or that nothing describes.
    fn suggestion(
        &self,
        values: &[Value],
        first: Value,
        made: Option<&Expr>,
        ty: &Ty,
        destination: Option<String>,
    ) -> String {
        let f = self.f;
        let given = values.iter().filter(|&&it| f[it].op == Op::Phi).flat_map(|&it| &f[it].args);
        let is_stepped = given.into_iter().any(|&it| {
            f.with_constant(it, Op::Add).is_some_and(|(from, _)| values.contains(&from))
        });
        let member = made
            .and_then(|it| member_of(it.code()))
            .filter(|_| !is_stepped && matches!(f[first].op, Op::Load(_) | Op::Add));
        // A pointer to a vector's first lane is to the vector.
        let member = member.filter(|&it| it != "x" || ty.pointee().is_none());
        if let Some(name) = member.map(String::from).or(destination.filter(|_| !is_stepped)) {
            return name;
        }
        match (f[first].op, f.site_of(first).map(|site| site.callee), ty) {
            (.., Ty::Ptr(pointee))
                if let Ty::Struct(index) = **pointee
                    && !self.writer.types.structs[index].is_inferred =>
            {
                self.writer.types.structs[index].name.clone()
            }
            (_, Some(Callee::Known(unit)), _)
                if values.len() == 1 && self.writer.program.units[unit].function.name.is_some() =>
            {
                let name = &self.writer.functions[unit].name;
                let word = name.rsplit('_').find(|word| word.len() > 2).unwrap_or(name);
                if self.writer.items.hides(word) { format!("{word} result") } else { word.into() }
            }
            (_, Some(_), _) if values.len() == 1 => "result".into(),
            (.., Ty::Ptr(_)) => if is_stepped { "cursor" } else { "pointer" }.into(),
            _ if is_stepped => "i".into(),
            (.., Ty::Bool) => "holds".into(),
            (.., Ty::Vector) => "vector".into(),
            (.., Ty::Sum(_)) => "sum".into(),
            (Op::Add | Op::FAdd, ..) => "sum".into(),
            (Op::Sub | Op::FSub, ..) => "difference".into(),
            (Op::Mul | Op::FMul, ..) => "product".into(),
            (Op::Div | Op::DivU | Op::FDiv, ..) => "quotient".into(),
            (Op::And | Op::Or | Op::Xor | Op::Shl | Op::Shr, ..) => "bits".into(),
            _ => "value".into(),
        }
    }
}
