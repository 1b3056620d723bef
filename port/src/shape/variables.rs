//! Leaves single assignment form: a phi shares a variable with those of its arguments that are never
//! alive at the same time as it, and is given the others by copies.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::schedule::{Schedule, end_operands, operands, phi_copies};
use crate::ir::dominators::Dominators;
use crate::ir::{BlockId, Function, Op, Value};

/// A place in [`Variables::values`].
pub type Variable = usize;

/// One of the copies at a block's end.
#[derive(Clone, Copy)]
pub enum Copy {
    Value {
        to: Variable,
        from: Value,
    },
    /// From a variable that has held the value while the others were copied.
    Held {
        to: Variable,
        from: Variable,
    },
}

pub struct Variables {
    /// By variable, the values that it holds.
    pub values: Vec<Vec<Value>>,
    pub of_value: FxHashMap<Value, Variable>,
    pub copies: Vec<Vec<Copy>>,
}

/// Where values are alive, by positions in the blocks laid end to end. A statement reads at an even
/// position, and writes at the odd one after it.
struct Lives<'a> {
    f: &'a Function,
    spans: Vec<Range<u32>>,
    /// By value: its block, and the position at which it is written.
    born: FxHashMap<Value, (BlockId, u32)>,
    ranges: FxHashMap<Value, Vec<Range<u32>>>,
    alive_at_end: FxHashSet<(Value, BlockId)>,
}

impl Variables {
    /// `may_share` says whether nothing but their lives keeps two values apart.
    pub fn of(
        f: &Function,
        dominators: &Dominators,
        schedule: &Schedule,
        may_share: &dyn Fn(Value, Value) -> bool,
    ) -> Self {
        let mut this = Self {
            values: Vec::new(),
            of_value: FxHashMap::default(),
            copies: vec![Vec::new(); f.blocks.len()],
        };
        let entries =
            (0..f.nodes.len() as u32).map(Value).filter(|&it| matches!(f[it].op, Op::Entry(_)));
        let in_blocks = dominators
            .order
            .iter()
            .flat_map(|&id| f.blocks[id].phis.iter().chain(&schedule.blocks[id]).copied());
        for value in entries
            .chain(in_blocks)
            .filter(|it| schedule.uses[it.index()] > 0 || f[*it].op == Op::Phi)
        {
            this.of_value.insert(value, this.values.len());
            this.values.push(vec![value]);
        }
        let mut lives = Lives::of(f, dominators, schedule);
        // A loop's way back matters most, so it goes first.
        let (mut ways, mut others): (Vec<_>, Vec<_>) = dominators.order.iter().partition(|&&id| {
            dominators.successors[id].iter().any(|&next| dominators.goes_back(id, next))
        });
        others.reverse();
        ways.append(&mut others);
        for (phi, value) in ways.into_iter().flat_map(|id| phi_copies(f, id)) {
            let Some((&a, &b)) =
                this.of_value.get(&phi).zip(this.of_value.get(&value)).filter(|(a, b)| a != b)
            else {
                continue;
            };
            let (kept, gone) = (a.min(b), a.max(b));
            let is_allowed = this.values[kept]
                .iter()
                .all(|&x| this.values[gone].iter().all(|&y| may_share(x, y)));
            if is_allowed && lives.join(this.values[kept][0], this.values[gone][0]) {
                for moved in std::mem::take(&mut this.values[gone]) {
                    this.of_value.insert(moved, kept);
                    this.values[kept].push(moved);
                }
            }
        }
        dominators.order.iter().for_each(|&id| this.order_copies(f, schedule, id));
        this
    }

    /// The copies happen at once, so each waits until no other still reads its variable.
    fn order_copies(&mut self, f: &Function, schedule: &Schedule, id: BlockId) {
        let with_reads = |(phi, from): (Value, Value)| {
            let reads: Vec<_> =
                schedule.mentioned_by_copy(f, from).iter().map(|it| self.of_value[it]).collect();
            (self.of_value.get(&from) != Some(&self.of_value[&phi]))
                .then(|| (self.of_value[&phi], from, reads))
        };
        let (mut waiting, mut held): (Vec<_>, _) =
            (phi_copies(f, id).into_iter().filter_map(with_reads).collect(), Vec::new());
        while !waiting.is_empty() {
            let is_read = |index: usize| {
                waiting
                    .iter()
                    .enumerate()
                    .any(|(other, it)| other != index && it.2.contains(&waiting[index].0))
            };
            let free = (0..waiting.len()).find(|&index| !is_read(index));
            let (mut to, from, _) = waiting.remove(free.unwrap_or(0));
            if free.is_none() {
                held.push(Copy::Held { to, from: self.values.len() });
                to = self.values.len();
                self.values.push(Vec::new());
            }
            self.copies[id].push(Copy::Value { to, from });
        }
        self.copies[id].append(&mut held);
    }
}

impl<'a> Lives<'a> {
    /// Of the phis and their arguments.
    fn of(f: &'a Function, dominators: &Dominators, schedule: &Schedule) -> Self {
        let (born, ranges, alive_at_end) = Default::default();
        let mut lives = Self { f, spans: vec![0..0; f.blocks.len()], born, ranges, alive_at_end };
        let mut position = 2;
        for &id in &dominators.order {
            let start = position;
            lives.born.extend(f.blocks[id].phis.iter().map(|&phi| (phi, (id, start))));
            for &value in &schedule.blocks[id] {
                lives.born.insert(value, (id, position + 1));
                position += 2;
            }
            for (phi, value) in phi_copies(f, id) {
                lives.ranges.entry(phi).or_default().push(position + 1..position + 2);
                lives.ranges.entry(value).or_default();
            }
            position += 2;
            lives.spans[id] = start..position;
        }
        for &id in &dominators.order {
            let statements = schedule.blocks[id].iter().map(|&value| operands(f, value));
            for (operands, position) in
                statements.chain([end_operands(f, id)]).zip(lives.spans[id].clone().step_by(2))
            {
                let mut mentioned = Vec::new();
                schedule.mentioned(f, &operands, &mut mentioned);
                for value in mentioned {
                    lives.read(value, id, position + 1);
                }
            }
        }
        lives
    }

    /// Makes `value` alive from where it is written up to `end`, in the block `id`.
    fn read(&mut self, value: Value, id: BlockId, end: u32) {
        let Some(ranges) = self.ranges.get_mut(&value) else { return };
        let (home, birth) = self.born.get(&value).copied().unwrap_or((0, 0));
        let mut work = vec![(id, end)];
        while let Some((id, end)) = work.pop() {
            ranges.push(if id == home { birth } else { self.spans[id].start }..end);
            let before = self.f.blocks[id].predecessors.iter().filter(|_| id != home);
            work.extend(
                before
                    .filter(|&&it| self.alive_at_end.insert((value, it)))
                    .map(|&it| (it, self.spans[it].end)),
            );
        }
    }

    /// Gives the first value the life of both, unless they are ever alive together.
    fn join(&mut self, kept: Value, gone: Value) -> bool {
        let of = |value, side| {
            self.ranges.get(&value).into_iter().flatten().map(move |it| (it.start, it.end, side))
        };
        let mut all: Vec<(u32, u32, usize)> = of(kept, 0).chain(of(gone, 1)).collect();
        all.sort_unstable();
        let mut reach = [0; 2];
        for &(start, end, side) in &all {
            if start < reach[1 - side] {
                return false;
            }
            reach[side] = reach[side].max(end);
        }
        self.ranges.insert(kept, all.into_iter().map(|(start, end, _)| start..end).collect());
        true
    }
}
