//! The stores to the lanes of one vector, as one assignment.

use super::body::Body;
use super::expr::{Binding, Expr, float};
use super::place::Goal;
use super::types::Ty;
use crate::ir::{Access, Op, Value};
use crate::shape::address::{Address, may_overlap};
use crate::shape::schedule::operands;

/// How many stores can lie from the first of the four to the last.
const FURTHEST: usize = 24;

impl Body<'_, '_> {
    /// If `first` and some of the statements after it set a whole vector, takes those out of
    /// `rest` and returns the assignment.
    pub(super) fn store_vector(&mut self, first: Value, rest: &mut Vec<Value>) -> Option<Expr> {
        let f = self.f;
        let is_store =
            |it: &Value| matches!(f[*it].op, Op::Store(Access { is_volatile: false, .. }));
        let run: Vec<_> = [first]
            .into_iter()
            .chain(rest.iter().rev().copied())
            .take(FURTHEST)
            .take_while(is_store)
            .collect();
        // A compiler stores two constant lanes at once.
        let words = |it: Value| match (f[it].op, f.as_constant(f[it].args[1])) {
            (Op::Store(access), _) if access == Access::of(4, false) => 1,
            (Op::Store(access), Some(_)) if access == Access::of(8, false) => 2,
            _ => 0,
        };
        (run.len() >= 2 && words(first) > 0).then_some(())?;
        let address = Address::whole(f, f[first].args[0]);
        let seen = self.stored_type(first);
        let (vector, own) = match self.find(&address, Goal::Reach(&seen)) {
            place if words(first) == 1 => place,
            _ => self.find(&address, Goal::Reach(&Ty::Float)),
        }
        .vector()?;

        // The store that sets a lane, and which of its words does.
        let position = |lane: i32| {
            run.iter().enumerate().find_map(|(index, &store)| {
                let start = Address::whole(f, f[store].args[0]);
                let distance = start.offset.wrapping_sub(address.offset).wrapping_add(4 * own);
                let is_inside = start.has_base_of(&address)
                    && distance % 4 == 0
                    && (0..=4 - words(store)).contains(&(distance / 4));
                let word = lane - distance / 4;
                (is_inside && (0..words(store)).contains(&word)).then_some((index, word))
            })
        };
        let lanes = [position(0)?, position(1)?, position(2)?, position(3)?];

        // The stores move past each other, and past the loads that are written inside them.
        lanes.contains(&(0, 0)).then_some(())?;
        let run = &run[..=lanes.iter().max()?.0];
        let (mut accesses, mut work) = (Vec::new(), run.to_vec());
        while let Some(value) = work.pop() {
            accesses.extend(f[value].op.is_pinned().then_some(value));
            work.extend(operands(f, value).into_iter().filter(|&it| !self.is_variable(it)));
        }
        let is_free =
            |&store: &Value| accesses.iter().all(|&it| it == store || !may_overlap(f, store, it));
        run.iter().all(is_free).then_some(())?;

        rest.retain(|it| lanes.iter().all(|lane| run[lane.0] != *it));
        let values = lanes.map(|(index, word)| {
            let stored = f[run[index]].args[1];
            let constant = f.as_constant(stored).map(|bits| float((bits >> (32 * word)) as u32));
            constant.unwrap_or_else(|| self.typed(stored, &Ty::Float))
        });
        let value = match &values[0] {
            x if values.iter().any(|it| it.code() != x.code()) => {
                Expr::call("Vec4::new", &values.each_ref(), Ty::Vector)
            }
            x => Expr::call("Vec4::splat", &[x], Ty::Vector),
        };
        let target = self.indexed(&vector);
        let code = format!("{} = {}", target.code(), value.code());
        Some(Expr::new(code, Ty::Unit, Binding::If, &[&target, &value]))
    }
}
