//! Gives a loop its counter back. A compiler steps a pointer through an array in place of an index, and
//! ends the loop when that reaches the last element.

use rustc_hash::FxHashSet;

use super::address::Address;
use crate::ir::dominators::{Dominators, Loops};
use crate::ir::{BlockId, Exit, Function, Op, Type, Value};

/// A phi that each round adds a constant to.
#[derive(Clone, Copy)]
struct Stepped {
    phi: Value,
    first: Value,
    step: i32,
}

/// A comparison that ends a loop after so many rounds.
struct End {
    test: Value,
    rounds: u64,
    /// More rounds, by a value that the bound holds times this step.
    count: Option<(Value, u64)>,
}

struct Loop<'a> {
    dominators: &'a Dominators,
    loops: &'a Loops,
    header: BlockId,
    /// The block that goes back to the header, and its place among the header's two predecessors.
    latch: BlockId,
    back: usize,
}

/// `named` are the values that the source had in a variable. Those go on being stepped.
pub fn recover(f: &mut Function, named: &FxHashSet<Value>) {
    let dominators = &f.dominators();
    let loops = &dominators.loops();
    for &header in dominators.order.iter().filter(|&&id| loops.is_header(id)) {
        let ways = &f.blocks[header].predecessors;
        let is_inside: Vec<_> = ways.iter().map(|&it| loops.contains(header, it)).collect();
        let back = match is_inside[..] {
            [true, false] => 0,
            [false, true] => 1,
            _ => continue,
        };
        if (Loop { dominators, loops, header, latch: ways[back], back }).count(f, named).is_some() {
            f.simplify();
        }
    }
}

impl Loop<'_> {
    fn count(&self, f: &mut Function, named: &FxHashSet<Value>) -> Option<()> {
        let stepped = |&phi: &Value| {
            let (from, step) = f.with_constant(f[phi].args[self.back], Op::Add)?;
            let first = f[phi].args[1 - self.back];
            (from == phi && f[phi].ty == Type::I32).then_some(Stepped {
                phi,
                first,
                step: step as i32,
            })
        };
        let mut all: Vec<_> = f.blocks[self.header].phis.iter().filter_map(stepped).collect();
        let is_counter = |it: &Stepped| {
            it.step == 1
                && f.as_constant(it.first).is_some_and(|it| (it as i32).unsigned_abs() < 0x1000)
        };
        let counter = all.iter().position(is_counter).map(|at| all.remove(at));
        all.retain(|it| !named.contains(&it.phi));
        (!all.is_empty()).then_some(())?;
        let used_later = self.used_outside(f);
        all.retain(|it| !used_later.contains(&it.phi));
        let end = all.iter().find_map(|it| self.end(f, it));
        if end.is_none() {
            // One that the loop is ended by reads better than the same sum in its test.
            let tests = self.tests(f).map(|(_, test)| test).collect::<Vec<_>>();
            let tested = made_of(f, tests);
            all.retain(|it| !tested.contains(&it.phi));
        }
        (end.is_some() || counter.is_some() && !all.is_empty()).then_some(())?;

        let start = counter.and_then(|it| f.as_constant(it.first)).unwrap_or(0);
        let counter = counter.map_or_else(|| self.new_counter(f), |it| it.phi);
        if let Some(End { test, rounds, count }) = end {
            let next = f.alike_by(Op::Add, counter, 1);
            let mut sides = [next, f.word(start.wrapping_add(rounds) as u32)];
            if let Some((count, size)) = count {
                // The products can wrap around and be equal where the numbers are not.
                let may_wrap = size % 2 == 0
                    && !matches!(f[count].op, Op::Load(it) if it.bytes < 4 && size < 0x8000);
                sides[1] = f.alike(Op::Add, count, sides[1]);
                sides = sides.map(|it| f.alike_by(Op::Mul, it, if may_wrap { size } else { 1 }));
            }
            let new = f.compare(Op::Eq, sides[0], sides[1]);
            f.replace(test, new);
        }
        for Stepped { phi, first, step } in all {
            let size = u64::from(step.unsigned_abs());
            let distance = f.alike_by(Op::Mul, counter, size);
            let sum = f.alike(if step < 0 { Op::Sub } else { Op::Add }, first, distance);
            let value = f.alike_by(Op::Sub, sum, start.wrapping_mul(step as u64));
            f.replace(phi, value);
        }
        Some(())
    }

    fn new_counter(&self, f: &mut Function) -> Value {
        let zero = f.word(0);
        let phi = f.pin(self.header, Op::Phi, Type::I32, &[zero, zero]);
        f[phi].args[self.back] = f.alike_by(Op::Add, phi, 1);
        phi
    }

    /// The tests that each round makes of whether to go on, each with its block.
    fn tests<'f>(&'f self, f: &'f Function) -> impl Iterator<Item = (BlockId, Value)> + 'f {
        let above = |&id: &BlockId| (id != self.header).then(|| self.dominators.parent[id]);
        std::iter::successors(Some(self.latch), above).filter_map(|id| {
            let Exit::Branch(test, yes, no) = f.blocks[id].exit else { return None };
            let leaves = [yes, no].iter().any(|&it| !self.loops.contains(self.header, it));
            (leaves && self.loops.innermost[id] == Some(self.header)).then_some((id, test))
        })
    }

    /// The end of the loop, if that comes once `stepped` has gone a whole number of steps.
    fn end(&self, f: &Function, stepped: &Stepped) -> Option<End> {
        self.tests(f).find_map(|(id, test)| {
            let Exit::Branch(_, yes, no) = f.blocks[id].exit else { return None };
            let (test, if_equal) =
                f.arguments_of(test, Op::Not).map_or((test, yes), |[it]| (it, no));
            let [a, b] = f.arguments_of(test, Op::Eq)?;
            let (added, bound) = [(a, b), (b, a)].into_iter().find_map(|(own, bound)| {
                let (from, added) = f.with_constant(own, Op::Add).unwrap_or((own, 0));
                (from == stepped.phi).then_some((added as i32, bound))
            })?;
            let [first, mut last] = [stepped.first, bound].map(|it| Address::whole(f, it));
            let extra =
                last.terms.iter().position(|it| it.1 == stepped.step && !first.terms.contains(it));
            let count = extra
                .filter(|_| stepped.step > 1)
                .map(|at| (last.terms.remove(at).0, stepped.step as u64));
            let distance = last.offset.wrapping_sub(first.offset).wrapping_sub(added);
            let rounds = i64::from(distance.checked_div(stepped.step)?) + 1;
            (first.has_base_of(&last)
                && distance % stepped.step == 0
                && if count.is_some() { rounds.abs() < 0x100 } else { rounds > 0 }
                && !self.loops.contains(self.header, if_equal))
            .then_some(End { test, rounds: rounds as u64, count })
        })
    }

    /// The values that the code outside the loop is written with.
    fn used_outside(&self, f: &Function) -> FxHashSet<Value> {
        let outside =
            self.dominators.order.iter().filter(|&&it| !self.loops.contains(self.header, it));
        let roots = outside.map(|&id| &f.blocks[id]).flat_map(|block| {
            let pinned = block.phis.iter().chain(&block.effects);
            pinned.flat_map(|&it| f[it].args.iter().copied()).chain(block.exit.value())
        });
        made_of(f, roots.collect())
    }
}

/// These values and their parts, down to the pinned ones.
fn made_of(f: &Function, mut work: Vec<Value>) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    while let Some(value) = work.pop() {
        if found.insert(value) && !f[value].op.is_pinned() {
            work.extend(&f[value].args);
        }
    }
    found
}
