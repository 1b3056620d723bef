//! The names and the types of the objects in a function's frame.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use twinstep_formats::debug_info::{Local, Place, TypeKind};

use super::body::Body;
use super::expr::{Expr, integer};
use super::types::Ty;
use crate::ir::{Callee, Op, Value};
use crate::shape::address::Address;
use crate::shape::schedule::address_count;

/// Memory in the frame. Offsets are from the stack pointer at the entry.
#[derive(Clone)]
pub struct StackObject {
    pub bytes: Range<i32>,
    pub name: String,
    pub ty: Ty,
    /// The object is at the first quadword of its bytes.
    pub is_aligned: bool,
}

impl Body<'_, '_> {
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
                let address = Address::whole(f, argument);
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
            let pointer = (0..).map(Value).zip(&f.nodes).find(|it| it.1.op == Op::Frame(start));
            let name = local.map(|it| it.name.clone()).or_else(|| self.destination(pointer?.0));
            let name = name.unwrap_or_else(|| format!("local_{:x}", self.in_frame(start)));
            let name = self.take_name(&name);
            self.stack_objects.push(StackObject { bytes: start..end, name, ty, is_aligned: false });
        }
        for (start, value) in aligned {
            let later =
                self.stack_objects.iter().map(|it| it.bytes.start).chain(promoted.keys().copied());
            let end = later.filter(|&at| at >= start + 15).min().unwrap_or(0).min(0);
            // Debug information gives such an object no place, so it is known by its size.
            let room = end.max(start).abs_diff(start);
            let is_it = |it: &&Local| {
                let is_object =
                    matches!(info[it.ty].kind, TypeKind::Array { .. } | TypeKind::Struct { .. });
                let is_placed = it.places.iter().any(|(_, place)| matches!(place, Place::Stack(_)));
                is_object && !is_placed && (8..24).contains(&room.wrapping_sub(info[it.ty].size))
            };
            let fitting: Vec<_> =
                self.unit.debug.iter().flat_map(|it| &it.locals).filter(is_it).collect();
            let local = self
                .source
                .get(&value)
                .copied()
                .or(fitting.first().copied().filter(|_| fitting.len() == 1));
            let described = local
                .filter(is_it)
                .map(|it| self.writer.types.described(it.ty, &it.name, &mut self.writer.items));
            let pointer = self
                .usage
                .passed_as(&[value])
                .or_else(|| self.usage.pointer(self.writer, &[value], None));
            let pointee = pointer
                .as_ref()
                .and_then(Ty::pointee)
                .filter(|it| ![Ty::Float, Ty::U128].contains(it));
            let ty = described.or(pointee.cloned()).unwrap_or(Ty::Vector);
            let name = local.map(|it| it.name.clone()).or_else(|| self.destination(value));
            let name = name.unwrap_or_else(|| format!("local_{:x}", self.in_frame(start)));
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
