//! Addresses as paths through typed objects: `g[cloud].pos.x` for a load at `cloud + 0x20`.

use super::body::Body;
use super::expr::{self, Binding, Expr};
use super::types::Ty;
use crate::ir::{Access, Op, Type, Value};
use crate::shape::address::Address;
use crate::shape::tree::Text;

/// `g[p].field` lends the whole struct. For a larger one, only the field is asked for.
const LARGEST_LENT: u32 = 0x200;
const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// What an address is needed for.
#[derive(Clone, Copy)]
pub enum Goal<'t> {
    /// A load or a store, which would otherwise have this type.
    Reach(&'t Ty),
    /// A pointer, best to this type.
    Point(Option<&'t Ty>),
}

/// A pointer, and a path into what it points to.
#[derive(Clone)]
pub struct Place {
    pointer: Expr,
    path: String,
    pub ty: Ty,
    /// The path ends at a place in a described struct which is a quadword's, given that the struct's is.
    is_aligned: bool,
    /// The object has nothing of this type here.
    is_forced: bool,
    /// The path ends in a lane of a vector.
    is_lane: bool,
}

/// What is left of an address: an offset, and indices with their scales.
struct Rest {
    offset: i32,
    indices: Vec<(Expr, i32)>,
}

impl Place {
    fn at(pointer: Expr) -> Self {
        Self {
            ty: pointer.ty.pointee().cloned().unwrap_or(Ty::Unit),
            pointer,
            path: String::new(),
            is_aligned: false,
            is_forced: false,
            is_lane: false,
        }
    }

    fn then(&self, step: &str, ty: Ty) -> Self {
        Self { path: format!("{}{step}", self.path), ty, ..self.clone() }
    }

    /// The vector that it is a lane of, and which.
    pub fn vector(&self) -> Option<(Self, i32)> {
        let (path, lane) = self.path.rsplit_once('.').filter(|_| self.is_lane)?;
        let vector = Self { path: path.into(), ty: Ty::Vector, is_lane: false, ..self.clone() };
        Some((vector, LANES.iter().position(|&it| it == lane)? as i32))
    }

    pub fn pointer(&self) -> Expr {
        if self.path.is_empty() {
            return self.pointer.clone();
        }
        let code = format!("field!({}, {})", self.pointer.code(), self.path);
        Expr::new(code, self.ty.clone().pointer_to(), Binding::Postfix, &[&self.pointer])
    }
}

impl Rest {
    fn is_empty(&self) -> bool {
        self.offset == 0 && self.indices.is_empty()
    }
}

impl Body<'_, '_> {
    /// Where a load or a store goes.
    pub(super) fn target(&mut self, address: Value, access: Access, seen: &Ty) -> Place {
        let address = Address::whole(self.f, address);
        let place = self.find(&address, Goal::Reach(seen));
        if access.bytes == 16 && !address.is_aligned() && !place.is_aligned {
            let pointer = place.pointer();
            return Place::at(pointer.method("aligned", &[], pointer.ty.clone()));
        }
        place
    }

    /// The place as something to read or to assign to.
    pub(super) fn indexed(&self, place: &Place) -> Expr {
        let is_small =
            place.pointer.ty.pointee().is_some_and(|it| self.writer.types.size(it) <= LARGEST_LENT);
        let (pointer, path) =
            if is_small { (place.pointer.clone(), &*place.path) } else { (place.pointer(), "") };
        Expr::new(
            format!("g[{}]{path}", pointer.code()),
            place.ty.clone(),
            Binding::Postfix,
            &[&pointer],
        )
        .reaching_guest()
    }

    /// A sum as a pointer, if one of its terms is one.
    pub(super) fn as_pointer(&mut self, value: Value, wanted: Option<&Ty>) -> Option<Expr> {
        let address = Address::of(self.f, value, &|it| it == value || !self.is_variable(it));
        let is_pointer = |this: &mut Self, &(term, scale): &(Value, i32)| {
            scale == 1 && this.natural_type(term).pointee().is_some()
        };
        let pointers = address.terms.iter().filter(|it| is_pointer(self, it)).count();
        let is_global =
            pointers == 0 && self.writer.is_address(address.offset as u32, self.overlay);
        let is_surely_global = is_global
            && (wanted.is_some()
                || self.writer.is_surely_address(address.offset as u32, self.overlay));
        (address.is_in_frame || pointers == 1 || is_surely_global)
            .then(|| self.find(&address, Goal::Point(wanted)).pointer())
    }

    pub(super) fn find(&mut self, address: &Address, goal: Goal) -> Place {
        let seen = match goal {
            Goal::Reach(ty) | Goal::Point(Some(ty)) => ty,
            Goal::Point(None) => &Ty::U8,
        };
        let indices = address.terms.iter().map(|&(term, scale)| (self.value(term, None), scale));
        let mut rest = Rest { offset: address.offset, indices: indices.collect() };
        let typed =
            rest.indices.iter().position(|(it, scale)| *scale == 1 && it.ty.pointee().is_some());
        let plain = rest.indices.iter().position(|(_, scale)| *scale == 1);
        let is_global = self.writer.is_address(address.offset as u32, self.overlay);
        let base;
        (base, rest.offset) = match typed.or(plain.filter(|_| !is_global)) {
            _ if address.is_in_frame => self.stack_object(address.offset),
            Some(index) => {
                let term = rest.indices.remove(index).0;
                let pointee = if rest.is_empty() { seen.clone() } else { Ty::Unit };
                (
                    if typed.is_some() {
                        term
                    } else {
                        term.to(&pointee.pointer_to(), &self.writer.types)
                    },
                    rest.offset,
                )
            }
            None => self.writer.global(
                address.offset as u32,
                self.overlay,
                seen,
                matches!(goal, Goal::Reach(_)),
            ),
        };
        let base = self.as_derived(&base, rest.offset).unwrap_or(base);
        let place = self.step(base, &mut rest);
        self.descend(place, rest, goal, seen)
    }

    /// Moves the pointer by whole objects.
    fn step(&mut self, pointer: Expr, rest: &mut Rest) -> Place {
        let place = Place::at(pointer);
        let size = self.writer.types.size(&place.ty) as i32;
        let is_open = match &place.ty {
            Ty::Array(..) => true,
            Ty::Struct(index) => {
                let view = self.writer.types.read(*index, &mut self.writer.items);
                view.is_inferred
                    || view.fields.last().is_some_and(|it| matches!(it.ty, Ty::Array(_, 0 | 1)))
            }
            _ => false,
        };
        let is_scalar = place.ty.scalar_bytes().is_some() && place.ty != Ty::Vector;
        let fits = !is_scalar
            || rest.offset % size.max(1) == 0
                && rest.indices.iter().all(|it| it.1 % size.max(1) == 0);
        let count =
            (size > 0 && !is_open && fits).then(|| self.take_index(rest, size, true)).flatten();
        count.map_or_else(
            || place.clone(),
            |count| Place::at(place.pointer.method("offset", &[&count], place.pointer.ty.clone())),
        )
    }

    /// Takes from `rest` all that counts objects of `size` bytes: the offset's share only beside an
    /// index, or with `takes_offset`.
    fn take_index(&self, rest: &mut Rest, size: i32, takes_offset: bool) -> Option<Expr> {
        let whole: Vec<_> = rest.indices.extract_if(.., |(_, scale)| *scale % size == 0).collect();
        let count =
            if takes_offset || !whole.is_empty() { rest.offset.div_euclid(size) } else { 0 };
        rest.offset = rest.offset.wrapping_sub(count.wrapping_mul(size));
        let term = |(index, scale): (Expr, i32)| match (
            index.to(&Ty::I32, &self.writer.types),
            scale / size,
        ) {
            (index, 1) => index,
            (index, times) => {
                index.binary("*", Binding::Product, &Self::literal(times as u64, &Ty::I32, false))
            }
        };
        match (
            whole.into_iter().map(term).reduce(|sum, term| sum.binary("+", Binding::Sum, &term)),
            count,
        ) {
            (sum, 0) => sum,
            (Some(sum), _) => Some(Self::plus(&sum, count as u64)),
            (None, _) => Some(Self::literal(count as u64, &Ty::I32, size == 1 && count > 16)),
        }
    }

    fn descend(&mut self, mut place: Place, mut rest: Rest, goal: Goal, seen: &Ty) -> Place {
        // The outermost object that begins at the address.
        let mut outermost = None;
        loop {
            if rest.is_empty() {
                let is_it = match goal {
                    Goal::Reach(ty) => place.ty.scalar_bytes() == ty.scalar_bytes(),
                    Goal::Point(wanted) => {
                        wanted.is_none_or(|it| *it == place.ty || *it == Ty::Unit)
                    }
                };
                if is_it {
                    return place;
                }
                outermost.get_or_insert_with(|| place.clone());
            }
            let Some(inner) = self.inner(&place, &mut rest) else { break };
            place = inner;
        }
        let types = &self.writer.types;
        match (outermost, goal) {
            (Some(place), Goal::Point(_)) => place,
            (Some(place), Goal::Reach(_)) => Place {
                is_aligned: place.is_aligned,
                is_forced: true,
                ..Place::at(place.pointer().to(&seen.clone().pointer_to(), types))
            },
            (None, _) => {
                let seen = if matches!(goal, Goal::Point(None)) && place.ty.scalar_bytes().is_some()
                {
                    &place.ty
                } else {
                    seen
                };
                let bytes =
                    self.take_index(&mut rest, 1, true).unwrap_or_else(|| Expr::atom("0", Ty::I32));
                let pointer = place.pointer().method(
                    &format!("at::<{}>", types.name(seen)),
                    &[&bytes],
                    seen.clone().pointer_to(),
                );
                Place { is_forced: true, ..Place::at(pointer) }
            }
        }
    }

    /// The field or the element that the rest of the address is in.
    fn inner(&mut self, place: &Place, rest: &mut Rest) -> Option<Place> {
        match &place.ty {
            Ty::Struct(index) => {
                let at = u32::try_from(rest.offset).ok()?;
                let view = self.writer.types.read(*index, &mut self.writer.items);
                let (field, size) =
                    (view.fields.iter().rfind(|field| field.offset <= at)?.clone(), view.size);
                let is_open = matches!(field.ty, Ty::Array(_, 0 | 1));
                (is_open || at - field.offset < self.writer.types.size(&field.ty)).then_some(())?;
                rest.offset -= field.offset as i32;
                let is_aligned =
                    (place.is_aligned || place.path.is_empty()) && (size | field.offset) % 16 == 0;
                Some(Place { is_aligned, ..place.then(&format!(".{}", field.name), field.ty) })
            }
            Ty::Vector if rest.indices.is_empty() => {
                let lane = LANES.get(usize::try_from(rest.offset).ok()? / 4)?;
                rest.offset %= 4;
                Some(Place {
                    is_aligned: false,
                    is_lane: true,
                    ..place.then(&format!(".{lane}"), Ty::Float)
                })
            }
            Ty::Vector => Some(
                self.step(place.pointer().to(&Ty::Float.pointer_to(), &self.writer.types), rest),
            ),
            Ty::Array(element, count) => {
                let (size, element) = (self.writer.types.size(element) as i32, Ty::clone(element));
                let is_aligned = place.is_aligned && size % 16 == 0;
                let is_fixed = rest.indices.iter().all(|it| it.1 % size.max(1) != 0)
                    && (0..*count).contains(&(rest.offset.div_euclid(size.max(1)) as u32));
                if is_fixed && !place.path.is_empty() {
                    let index = rest.offset / size.max(1);
                    rest.offset %= size.max(1);
                    return Some(Place {
                        is_aligned,
                        ..place.then(&format!("[{index}]"), element)
                    });
                }
                let index = self
                    .take_index(rest, size.max(1), true)
                    .unwrap_or_else(|| Expr::atom("0", Ty::I32));
                Some(Place {
                    is_aligned,
                    ..Place::at(place.pointer().method("item", &[&index], element.pointer_to()))
                })
            }
            _ => None,
        }
    }

    pub(super) fn load(&mut self, value: Value, access: Access) -> Expr {
        let node = &self.f[value];
        let seen = Ty::in_memory(access, node.ty);
        let place = self.target(node.args[0], access, &seen);
        let loaded = match (access.is_volatile, access.is_unaligned) {
            (true, _) => {
                Expr::call("g.read", &[&place.pointer()], place.ty.clone()).reaching_guest()
            }
            (_, true) => {
                Expr::call("g.unaligned", &[&place.pointer()], place.ty.clone()).reaching_guest()
            }
            _ => self.indexed(&place),
        };
        // The instruction, and not the field, says how a narrow value is extended.
        if seen.is_narrow() { loaded.to(&seen, &self.writer.types) } else { loaded }
    }

    /// A compiler sets two neighbouring fields with one store.
    fn store_halves(&mut self, address: Value, stored: Value) -> Option<Expr> {
        let (f, whole) = (self.f, Address::whole(self.f, address));
        let words = || {
            let [a, b] = f.arguments_of(stored, Op::Or).filter(|_| !self.is_variable(stored))?;
            [(a, b), (b, a)].into_iter().find_map(|(low, high)| {
                let (shifted, 32) = f.with_constant(high, Op::Shl)? else { return None };
                (!self.is_variable(high)).then_some(())?;
                Some([
                    f.arguments_of::<1>(low, Op::Zext)?[0],
                    f.arguments_of::<1>(shifted, Op::Zext)?[0],
                ])
            })
        };
        let (bits, words) = (f.as_constant(stored).filter(|_| f[stored].ty == Type::I64), words());
        (bits.is_some() || words.is_some()).then_some(())?;
        let mut half = |index: usize| {
            let offset = whole.offset.wrapping_add(4 * index as i32);
            let place = self.find(&Address { offset, ..whole.clone() }, Goal::Reach(&Ty::I32));
            let (target, bits) = (self.indexed(&place), (bits.unwrap_or(0) >> (32 * index)) as u32);
            let value = match (words, &place.ty) {
                (Some(words), ty) => self.typed(words[index], ty).inferred(),
                (_, Ty::Float) => expr::float(bits),
                (_, Ty::Ptr(_)) => Expr::atom((bits == 0).then_some("Ptr::NULL")?, Ty::Unit),
                (_, ty) => Self::literal(bits.into(), ty, false),
            };
            // The second word is worked out after the first is stored, so it must not look at memory.
            (!place.is_forced && (index == 0 || !value.text.reaches_guest)).then(|| {
                let code = format!("{} = {}", target.code(), value.code());
                Expr::new(code, Ty::Unit, Binding::If, &[&target, &value])
            })
        };
        let (low, high) = (half(0)?, half(1)?);
        let code = format!("{}; {}", low.code(), high.code());
        Some(Expr::new(code, Ty::Unit, Binding::If, &[&low, &high]))
    }

    /// What a store takes its place for, where nothing else says.
    pub(super) fn stored_type(&mut self, store: Value) -> Ty {
        let (Op::Store(access), stored) = (self.f[store].op, self.f[store].args[1]) else {
            return Ty::Unit;
        };
        let natural = Some(self.natural_type(stored)).filter(|it| {
            it.scalar_bytes() == Some(access.bytes) && !matches!(self.f[stored].op, Op::Const(_))
        });
        natural.unwrap_or_else(|| Ty::in_memory(access, self.f[stored].ty))
    }

    pub(super) fn store(&mut self, value: Value, access: Access) -> Expr {
        let (address, stored) = (self.f[value].args[0], self.f[value].args[1]);
        let seen = self.stored_type(value);
        let place = self.target(address, access, &seen);
        if let Some(halves) = (access == Access::of(8, false) && place.is_forced)
            .then(|| self.store_halves(address, stored))
            .flatten()
        {
            return halves;
        }
        let stored = self.typed(stored, &place.ty).inferred();
        if access.is_volatile || access.is_unaligned {
            return Expr::call(
                if access.is_volatile { "g.write" } else { "g.set_unaligned" },
                &[&place.pointer(), &stored],
                Ty::Unit,
            );
        }
        let target = self.indexed(&place);
        // Only for an integer does Rust let the right side of `+=` read the guest.
        let is_update = |(left, right): &&(String, Text)| {
            left == target.code()
                && (place.ty.as_int().is_some() || place.ty == Ty::Float && !right.reaches_guest)
        };
        let code = match stored.update.as_ref().filter(is_update) {
            Some((_, update)) => format!("{} {}", target.code(), update.code),
            None => format!("{} = {}", target.code(), stored.code()),
        };
        Expr::new(code, Ty::Unit, Binding::If, &[&target, &stored])
    }
}
