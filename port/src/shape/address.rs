//! Addresses taken apart, and which loads and stores can meet.

use smallvec::SmallVec;

use crate::ir::{Access, Function, Op, Service, Value};

/// How far an address is taken apart.
const MOST_STEPS: u32 = 4;

/// An address as a sum: values, each times a constant, and an offset.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Address {
    pub terms: SmallVec<[(Value, i32); 2]>,
    /// For an address in the frame, from the stack pointer at the entry.
    pub offset: i32,
    pub is_in_frame: bool,
}

impl Address {
    pub fn whole(f: &Function, value: Value) -> Self {
        Self::of(f, value, &|_| true)
    }

    /// `opens` says whether a value may be taken apart.
    pub fn of(f: &Function, value: Value, opens: &dyn Fn(Value) -> bool) -> Self {
        let mut address = Self::default();
        address.add(f, value, opens, MOST_STEPS);
        address
    }

    fn add(&mut self, f: &Function, value: Value, opens: &dyn Fn(Value) -> bool, steps: u32) {
        match f[value].op {
            Op::Const(bits) => self.offset = self.offset.wrapping_add(bits as i32),
            Op::Frame(offset) if !self.is_in_frame => {
                (self.offset, self.is_in_frame) = (self.offset.wrapping_add(offset), true);
            }
            _ if steps == 0 || !opens(value) => self.terms.push((value, 1)),
            Op::Add => f[value].args.iter().for_each(|&it| self.add(f, it, opens, steps - 1)),
            _ => {
                let (index, scale) = f.multiple(value);
                self.terms.push((index, scale as i32));
            }
        }
    }

    /// Whether the two differ at most in their offsets.
    pub fn has_base_of(&self, other: &Self) -> bool {
        (&self.terms, self.is_in_frame) == (&other.terms, other.is_in_frame)
    }

    fn is_in_own_frame(&self, f: &Function) -> bool {
        let is_object =
            |&(term, scale): &(Value, i32)| scale == 1 && f.aligned_in_frame(term).is_some();
        self.is_in_frame && self.offset < 0 || self.terms.iter().any(is_object)
    }

    /// Whether it is in a global or where a parameter points, which was there before the frame.
    fn is_older_than_frame(&self, f: &Function) -> bool {
        let mut pointers = self.terms.iter().filter(|(_, scale)| *scale == 1);
        !self.is_in_frame && pointers.all(|&(term, _)| matches!(f[f.bare(term)].op, Op::Entry(_)))
    }

    /// Whether it is surely that of a quadword.
    pub fn is_aligned(&self) -> bool {
        self.offset % 16 == 0 && self.terms.iter().all(|(_, scale)| scale % 16 == 0)
    }
}

/// Whether its text needs the guest exclusively, and must run exactly where it stands.
pub fn is_call_like(op: Op) -> bool {
    matches!(
        op,
        Op::Call(_)
            | Op::Ask(_)
            | Op::Load(Access { is_volatile: true, .. })
            | Op::Store(Access { is_volatile: true, .. })
    )
}

/// Whether the statement of `value` may change the bytes that the load or store `access` reaches.
pub fn may_change(f: &Function, value: Value, access: Value) -> bool {
    match f[value].op {
        Op::Store(_) => may_overlap(f, value, access),
        Op::Ask(Service::Get(_) | Service::Set(_) | Service::PopFrame) => false,
        op => is_call_like(op),
    }
}

/// Whether two pinned values may reach the same byte.
pub fn may_overlap(f: &Function, first: Value, second: Value) -> bool {
    let (Op::Load(x) | Op::Store(x), Op::Load(y) | Op::Store(y)) = (f[first].op, f[second].op)
    else {
        return true;
    };
    let [a, b] = [first, second].map(|it| Address::whole(f, f[it].args[0]));
    if x.is_volatile || y.is_volatile {
        return true;
    } else if !a.has_base_of(&b) {
        let are_apart = |a: &Address, b: &Address| a.is_in_own_frame(f) && b.is_older_than_frame(f);
        return !are_apart(&a, &b) && !are_apart(&b, &a);
    }
    // A quadword's access may begin up to 15 bytes early.
    let is_in_step = x.bytes == y.bytes && (a.offset | b.offset) % 16 == 0;
    let slack = if x.bytes.max(y.bytes) == 16 && !is_in_step { 15 } else { 0 };
    let distance = i64::from(b.offset) - i64::from(a.offset);
    -i64::from(y.bytes) - slack < distance && distance < i64::from(x.bytes) + slack
}
