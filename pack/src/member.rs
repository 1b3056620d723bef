//! Fields whose offsets come from the program's debug information.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use crate::declaration::{Name, Variable};
use crate::guest::Guest;
use crate::interface::Request;
use crate::value::{Ptr, Value};

/// A field of type `T` in the struct `S`, for a twin that does not know where the field lies.
///
/// A hook lists it in `uses(..)`. Its offset is then looked up in the program's debug information,
/// and the hook is refused if that has no such field, or several, or one of another size.
///
/// ```
/// # use twinstep_pack::*;
/// #[guest_struct("Leaf")]
/// struct Leaf {}
///
/// const AGE: Member<Leaf, i16> = Member::new("Leaf.age");
/// const NEXT: Member<Leaf, Ptr<Leaf>> = Member::new("Leaf.(Leaf *)");
///
/// #[hook("Leaf::AgeNext", uses(AGE, NEXT))]
/// fn age_next(g: &mut Guest, leaf: Ptr<Leaf>) {
///     let next = g[NEXT.of(leaf)];
///     g[AGE.of(next)] += 1;
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Member<S, T> {
    path: Name,
    types: PhantomData<fn(S) -> T>,
}

/// A [`Member`] of one object. `guest[..]` reads and writes it.
#[derive(Clone, Copy, Debug)]
pub struct MemberOf<S, T>(Member<S, T>, Ptr<S>);

impl<S: Value, T: Value> Member<S, T> {
    /// `"Leaf.age"` is the field of that name. `"Leaf.(Branch *)"` is the only field that points to
    /// a `Branch`, whatever it is called. The fields of base classes count.
    pub const fn new(path: &'static str) -> Self {
        Self { path: Name::new(path), types: PhantomData }
    }

    /// This field of `object`.
    pub const fn of(self, object: Ptr<S>) -> MemberOf<S, T> {
        MemberOf(self, object)
    }

    #[doc(hidden)]
    pub const fn __declaration(self) -> Variable {
        Variable { symbol: self.path, layout: T::LAYOUT, is_member: true }
    }
}

impl<S: Value, T: Value> MemberOf<S, T> {
    fn pointer(self, guest: &Guest) -> Ptr<T> {
        let Self(member, object) = self;
        let offset = guest.ask(Request::Global(&member.__declaration())) as u32;
        Ptr::new(object.address().wrapping_add(offset))
    }
}

impl<S: Value, T: Value> Index<MemberOf<S, T>> for Guest<'_> {
    type Output = T;

    fn index(&self, member: MemberOf<S, T>) -> &T {
        &self[member.pointer(self)]
    }
}

impl<S: Value, T: Value> IndexMut<MemberOf<S, T>> for Guest<'_> {
    fn index_mut(&mut self, member: MemberOf<S, T>) -> &mut T {
        let pointer = member.pointer(self);
        &mut self[pointer]
    }
}
