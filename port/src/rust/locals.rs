//! The names and the types of a function's variables and of the objects in its frame.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;
use twinstep_formats::debug_info::{self, Local, Place, TypeKind};

use super::body::Body;
use super::expr::{Expr, integer};
use super::names::snake_case;
use super::place::Goal;
use super::types::Ty;
use crate::ir::{Callee, Function, Op, Type, Value};
use crate::shape::schedule::{Address, address_count, operands};

/// Memory in the frame. Offsets are from the stack pointer at the entry.
#[derive(Clone)]
pub struct StackObject {
    pub bytes: Range<i32>,
    pub name: String,
    pub ty: Ty,
    /// The object is at the first quadword of its bytes.
    pub is_aligned: bool,
}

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
        self.scope.take(&wanted, |name| self.writer.items.scope.has(name))
    }

    /// A variable cannot have the name of a function.
    fn plain_name(&self, wanted: &str) -> String {
        let name = snake_case(wanted, "value");
        if self.writer.items.scope.has(&name) { name + "_" } else { name }
    }

    /// The field that a value is stored in, or else the parameter that it is passed as.
    fn destination(&mut self, value: Value) -> Option<String> {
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
        let address = Address::of(f, f[user].args[0], &|_| true);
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
        let is_likely =
            |local: &&Local| !is_pointer || matches!(info[local.ty].kind, TypeKind::Pointer(_));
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
                let by_use = (own == Type::I32)
                    .then(|| self.usage.pointer(self.writer, &values, None))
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
            (Some(local), _) => local.name.clone(),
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
            (_, Some(Callee::Known(unit)), _)
                if values.len() == 1 && self.writer.program.units[unit].function.name.is_some() =>
            {
                let name = &self.writer.functions[unit].name;
                let word = name.rsplit('_').find(|word| word.len() > 1).unwrap_or(name);
                if word == name { format!("{name} result") } else { word.into() }
            }
            (_, Some(_), _) if values.len() == 1 => "result".into(),
            (.., Ty::Ptr(pointee)) => match **pointee {
                Ty::Struct(index) if !self.writer.types.structs[index].is_inferred => {
                    self.writer.types.structs[index].name.clone()
                }
                _ if is_stepped => "cursor".into(),
                _ => "pointer".into(),
            },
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

    /// Cuts what is left of the frame into objects: those that debug information describes, and one at
    /// each other place whose address is taken or that lies in none.
    pub(super) fn find_stack_objects(&mut self) {
        let (f, promoted) = (self.f, &self.lifted.frame.promoted);
        let (mut reached, mut taken) = (BTreeMap::new(), BTreeMap::new());
        let mut aligned = BTreeMap::new();
        for (value, _) in (0..).map(Value).zip(f.used()).filter(|(_, is_used)| *is_used) {
            let node = &f[value];
            if let Some(start) = f.aligned_in_frame(value) {
                aligned.insert(start, value);
                continue;
            }
            let (offset, callee) = (
                |it: Value| if let Op::Frame(at) = f[it].op { Some(at) } else { None },
                if let Op::Call(site) = node.op {
                    Some(f.sites[site as usize].callee)
                } else {
                    None
                },
            );
            for (index, &argument) in node.args.iter().enumerate() {
                let address = Address::of(f, argument, &|_| true);
                match (node.op, callee) {
                    (Op::Load(access) | Op::Store(access), _)
                        if index < address_count(node.op) && address.is_in_frame =>
                    {
                        reached.entry(address.offset).or_insert(Ty::in_memory(
                            access,
                            node.args.get(1).map_or(node.ty, |&it| f[it].ty),
                        ));
                    }
                    (_, Some(Callee::Known(unit))) if offset(argument).is_some() => {
                        let wanted =
                            self.writer.signature(unit).1.get(index).and_then(Ty::pointee).cloned();
                        let known: &mut Option<Ty> = taken.entry(address.offset).or_default();
                        *known = known.take().or(wanted.filter(|it| *it != Ty::Unit));
                    }
                    _ => _ = offset(argument).map(|at| taken.entry(at).or_default()),
                }
            }
        }
        let mut described = BTreeMap::new();
        for local in self.unit.debug.iter().flat_map(|function| &function.locals) {
            let places = local.places.iter().filter_map(|(_, place)| {
                if let Place::Stack(at) = place { Some(*at) } else { None }
            });
            places
                .filter(|at| !promoted.contains_key(at))
                .for_each(|at| _ = described.entry(at).or_insert(local));
        }
        let used: BTreeSet<_> = reached.keys().chain(taken.keys()).copied().collect();
        let (info, mut starts) =
            (self.writer.program.image.debug_info(), Vec::<(i32, Option<&Local>)>::new());
        for &at in &used {
            // Code may point just before an array, and so outside the frame or into a slot.
            let floor =
                promoted.range(..at).next_back().map(|(&slot, &bytes)| slot + i32::from(bytes));
            let start = at.max(floor.unwrap_or(self.lifted.frame.bytes.wrapping_neg() as i32));
            let around = described
                .range(..=at)
                .rev()
                .find(|(start, it)| at.abs_diff(**start) < info[it.ty].size);
            let is_within_last = starts.last().is_some_and(|&(start, local)| {
                local.is_none()
                    && !taken.contains_key(&at)
                    && taken.range(start - 15..=start).next().is_some()
                    && promoted.range(start..=at.max(start)).next().is_none()
                    && (start < 0) == (at < 0)
            });
            match around {
                Some((&start, &local)) if starts.last().is_none_or(|last| last.0 < start) => {
                    starts.push((start, Some(local)));
                }
                Some((&start, _)) if starts.last().is_some_and(|last| last.0 == start) => {}
                _ if is_within_last || starts.last().is_some_and(|last| last.0 >= start) => {}
                _ => starts.push((start, None)),
            }
        }
        for (index, &(start, local)) in starts.iter().enumerate() {
            let limits = starts
                .get(index + 1)
                .map(|next| next.0)
                .into_iter()
                .chain(promoted.range(start..).next().map(|it| *it.0));
            let end = limits.chain([start.max(0)]).min().unwrap_or(start).max(start);
            let known = local
                .map(|it| self.writer.types.described(it.ty, &it.name, &mut self.writer.items));
            let fits = |ty: &Ty| self.writer.types.size(ty) <= end.abs_diff(start);
            let ty = known
                .or(taken.get(&start).cloned().flatten().filter(fits))
                .or(reached.get(&start).cloned())
                .unwrap_or(Ty::U8);
            let name = local
                .map_or_else(|| format!("local_{:x}", self.in_frame(start)), |it| it.name.clone());
            let name = self.take_name(&name);
            self.stack_objects.push(StackObject { bytes: start..end, name, ty, is_aligned: false });
        }
        for (start, value) in aligned {
            let later =
                self.stack_objects.iter().map(|it| it.bytes.start).chain(promoted.keys().copied());
            let end = later.filter(|&at| at >= start + 15).min().unwrap_or(0).min(0);
            let pointer = self
                .usage
                .passed_as(&[value])
                .or_else(|| self.usage.pointer(self.writer, &[value], None));
            let ty = pointer.as_ref().and_then(Ty::pointee).cloned().unwrap_or(Ty::Vector);
            let name = self
                .source
                .get(&value)
                .map_or_else(|| format!("local_{:x}", self.in_frame(start)), |it| it.name.clone());
            let (name, bytes) = (self.take_name(&name), start..end.max(start));
            self.stack_objects.push(StackObject { bytes, name, ty, is_aligned: true });
        }
    }

    /// An offset counted from the frame's bottom.
    fn in_frame(&self, offset: i32) -> u32 {
        self.lifted.frame.bytes.wrapping_add_signed(offset)
    }

    /// A pointer to the object that holds `offset`, and the offset within that.
    pub(super) fn stack_object(&self, offset: i32) -> (Expr, i32) {
        let mut objects = self.stack_objects.iter().filter(|it| !it.is_aligned);
        let object = objects.clone().rfind(|it| it.bytes.start <= offset).or(objects.next());
        object.map_or_else(
            || {
                (
                    Expr::atom("g.stack::<u8>(0..0)", Ty::U8.pointer_to()).reaching_guest(),
                    self.in_frame(offset) as i32,
                )
            },
            |it| {
                (
                    Expr::atom(&*it.name, it.ty.clone().pointer_to()),
                    offset.wrapping_sub(it.bytes.start),
                )
            },
        )
    }

    pub(super) fn declare_stack_object(
        &self,
        StackObject { bytes, name, ty, is_aligned }: &StackObject,
    ) -> String {
        let [start, end] = [bytes.start, bytes.end]
            .map(|at| integer(self.in_frame(at).into(), (8, false), true).0);
        let method = if *is_aligned { "aligned_stack" } else { "stack" };
        format!("let {name}: Ptr<{}> = g.{method}({start}..{end})", self.writer.types.name(ty))
    }
}
