//! The names and the types of a function's variables and of the objects in its frame.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;
use twinstep_formats::debug_info::{self, Local, Place};

use super::body::Body;
use super::expr::{Expr, integer};
use super::names::snake_case;
use super::types::Ty;
use crate::ir::{Callee, Function, Op, Type, Value};
use crate::shape::schedule::{Address, address_count};

/// Memory in the frame. Offsets are from the stack pointer at the entry.
#[derive(Clone)]
pub struct StackObject {
    pub bytes: Range<i32>,
    pub name: String,
    pub ty: Ty,
}

/// For each value that debug information puts in a variable of the source, that variable.
pub fn source_variables<'d>(
    f: &Function,
    debug: Option<&'d debug_info::Function>,
) -> FxHashMap<Value, &'d Local> {
    let mut by_place = FxHashMap::<Place, Vec<(&Range<u32>, &Local)>>::default();
    for local in debug.iter().flat_map(|function| &function.locals) {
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
    found
}

impl Body<'_, '_> {
    pub(super) fn take_name(&mut self, wanted: &str) -> String {
        self.scope.take(&snake_case(wanted, "value"), |name| self.writer.items.scope.has(name))
    }

    /// Gives a variable its name and its type, as its first value is about to be written.
    pub(super) fn settle_variable(&mut self, variable: usize, first: Value) {
        if self.names[variable].is_some() {
            return;
        }
        let (f, own, values) = (self.f, self.f[first].ty, self.variables.values[variable].clone());
        let local = values.iter().find_map(|value| self.source.get(value)).copied();
        let described =
            local.map(|it| self.writer.types.described(it.ty, &it.name, &mut self.writer.items));
        let made = f.as_constant(first).is_none().then(|| {
            if values.contains(&first) {
                self.expression(first, None)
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
        let wanted = local.map_or_else(
            || self.suggestion(&values, first, made.as_ref(), &ty),
            |it| it.name.clone(),
        );
        self.names[variable] = Some((self.take_name(&wanted), ty));
    }

    /// A name for a variable that the source did not have, or that nothing describes.
    fn suggestion(&self, values: &[Value], first: Value, made: Option<&Expr>, ty: &Ty) -> String {
        let f = self.f;
        let is_stepped = values.iter().any(|&it| {
            f.with_constant(it, Op::Add).is_some_and(|(from, _)| values.contains(&from))
        });
        let code = made.map_or("", Expr::code).trim_end_matches([')', ']', '(']);
        let last_word = code
            .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default();
        let is_named = last_word.starts_with(char::is_alphabetic)
            && !["aligned", "u8", "u16", "i8", "i16"].contains(&last_word);
        let is_member = is_named
            && (code[..code.len() - last_word.len()].ends_with('.')
                || !last_word.contains(char::is_lowercase));
        match (f[first].op, f.site_of(first).map(|site| site.callee), ty) {
            (_, Some(Callee::Known(unit)), _)
                if values.len() == 1 && self.writer.program.units[unit].function.name.is_some() =>
            {
                let name = &self.writer.functions[unit].name;
                let word = name.rsplit('_').find(|word| word.len() > 1).unwrap_or(name);
                if word == name { format!("{name} result") } else { word.into() }
            }
            (_, Some(_), _) if values.len() == 1 => "result".into(),
            (Op::Load(_) | Op::Add, ..)
                if is_member
                    && !is_stepped
                    && !last_word.starts_with("DATA_")
                    && !last_word.starts_with("IO_") =>
            {
                last_word.into()
            }
            (.., Ty::Ptr(pointee)) => match **pointee {
                Ty::Struct(index) if !self.writer.types.structs[index].is_inferred => {
                    self.writer.types.structs[index].name.clone()
                }
                _ if is_stepped => "cursor".into(),
                _ => "pointer".into(),
            },
            _ if is_stepped => {
                ["i", "j", "k"].into_iter().find(|it| !self.scope.has(it)).unwrap_or("count").into()
            }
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
        for (node, _) in f.nodes.iter().zip(f.used()).filter(|(_, is_used)| *is_used) {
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
            let around = described
                .range(..=at)
                .rev()
                .find(|(start, it)| at.abs_diff(**start) < info[it.ty].size);
            let is_within_last = starts.last().is_some_and(|&(start, local)| {
                local.is_none()
                    && !taken.contains_key(&at)
                    && taken.contains_key(&start)
                    && promoted.range(start..=at).next().is_none()
                    && (start < 0) == (at < 0)
            });
            match around {
                Some((&start, &local)) if starts.last().is_none_or(|last| last.0 < start) => {
                    starts.push((start, Some(local)))
                }
                Some((&start, _)) if starts.last().is_some_and(|last| last.0 == start) => {}
                _ if is_within_last => {}
                _ => starts.push((at, None)),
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
            self.stack_objects.push(StackObject { bytes: start..end, name, ty });
        }
    }

    /// An offset counted from the frame's bottom.
    fn in_frame(&self, offset: i32) -> u32 {
        self.lifted.frame.bytes.wrapping_add_signed(offset)
    }

    /// A pointer to the object that holds `offset`, and the offset within that.
    pub(super) fn stack_object(&self, offset: i32) -> (Expr, i32) {
        let object = self
            .stack_objects
            .iter()
            .rfind(|it| it.bytes.start <= offset)
            .or(self.stack_objects.first());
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
        StackObject { bytes, name, ty }: &StackObject,
    ) -> String {
        let [start, end] = [bytes.start, bytes.end]
            .map(|at| integer(self.in_frame(at).into(), (8, false), true).0);
        format!("let {name}: Ptr<{}> = g.stack({start}..{end})", self.writer.types.name(ty))
    }
}
