//! Writes once what a compiler has repeated at the end of two ways.

use std::collections::BTreeMap;

use super::schedule::phi_copies;
use crate::ir::dominators::{Dominators, Loops};
use crate::ir::{Block, BlockId, Exit, Function, Op, Value};

/// Joining fewer statements is not worth a labelled block.
const FEWEST_FOR_A_LABEL: usize = 5;
/// How many other ways each is compared with, how deep, and how often that is repeated.
const MOST_COMPARED: usize = 8;
const DEEPEST: u32 = 6;
const MOST_ROUNDS: usize = 8;

/// The last effects of two blocks, side by side.
struct Tails<'a> {
    f: &'a Function,
    pairs: Vec<(Value, Value)>,
}

pub fn merge(f: &mut Function) {
    for _ in 0..MOST_ROUNDS {
        f.join_straight_blocks();
        if !merge_some(f) {
            return;
        }
        f.simplify();
        f.make_selects();
    }
}

/// Returns whether it has merged any. A block takes part in one merge at most.
fn merge_some(f: &mut Function) -> bool {
    let dominators = f.dominators();
    let (loops, mut has_merged) = (dominators.loops(), false);
    let mut by_goal = BTreeMap::<_, Vec<BlockId>>::new();
    let mut joins_below = vec![Vec::new(); f.blocks.len()];
    for &id in &dominators.order {
        let ways_in =
            dominators.predecessors[id].iter().filter(|&&it| !dominators.goes_back(it, id));
        joins_below[dominators.parent[id]].extend((ways_in.count() > 1).then_some(id));
        let goal = match f.blocks[id].exit {
            Exit::Jump(to) => Some((to, dominators.goes_back(id, to))),
            Exit::Return => None,
            _ => continue,
        };
        by_goal.entry(goal).or_default().push(id);
    }
    for (goal, mut ends) in by_goal {
        while let Some(b) = ends.pop() {
            let is_worth = |&(at, count): &(usize, usize)| {
                let tail = f.blocks[b].effects.iter().rev().take(count);
                let statements =
                    tail.filter(|&&it| f[it].op.has_effect() && f[it].op != Op::Return).count();
                let skips = skips_code(&dominators, &loops, &joins_below, [ends[at], b], goal);
                statements >= if skips { FEWEST_FOR_A_LABEL } else { 1 }
            };
            let others = (0..ends.len()).rev().take(MOST_COMPARED);
            let tails = others.filter_map(|at| Some((at, common_tail(f, ends[at], b)?)));
            if let Some((at, count)) = tails.filter(is_worth).max_by_key(|it| it.1) {
                join(f, [ends.remove(at), b], count);
                has_merged = true;
            }
        }
    }
    has_merged
}

/// Whether one of two blocks would have to jump over other code to get to where they meet.
fn skips_code(
    dominators: &Dominators,
    loops: &Loops,
    joins_below: &[Vec<BlockId>],
    ends: [BlockId; 2],
    goal: Option<(BlockId, bool)>,
) -> bool {
    let top = dominators.common(ends[0], ends[1]);
    ends.into_iter().any(|end| {
        let mut way = std::iter::successors(Some(end), |&it| Some(dominators.parent[it]));
        let passes = |below: BlockId| {
            let is_ahead = |&join: &BlockId| {
                goal.is_none_or(|goal| goal.0 != join)
                    && (dominators.rank[join] > dominators.rank[below]
                        || dominators.predecessors[below].len() == 1)
                    && join != below
            };
            joins_below[dominators.parent[below]].iter().any(is_ahead)
        };
        loops.innermost[end] != loops.innermost[top]
            || way.by_ref().take_while(|&it| it != top).any(passes)
    })
}

/// How many of their last effects two blocks can share.
fn common_tail(f: &Function, a: BlockId, b: BlockId) -> Option<usize> {
    let [x, y] = [a, b].map(|it| f.blocks[it].effects.iter().rev().copied());
    let is_alike = |&(p, q): &(Value, Value)| {
        let is_same_op = match (f.site_of(p), f.site_of(q)) {
            (Some(p), Some(q)) => (p.callee, &p.inputs) == (q.callee, &q.inputs),
            _ => f[p].op == f[q].op,
        };
        is_same_op && (f[p].ty, f[p].args.len()) == (f[q].ty, f[q].args.len())
    };
    let mut tails = Tails { f, pairs: x.zip(y).take_while(is_alike).collect() };
    while let Some(&(first, _)) = tails.pairs.last() {
        // Two ways that only store different values in one place become a choice of the value.
        let is_choice = matches!(f[first].op, Op::Store(_))
            && [a, b].iter().all(|&it| f.blocks[it].effects.len() == tails.pairs.len())
            && f.blocks[a].predecessors == f.blocks[b].predecessors;
        let differing = tails.pairs.iter().position(|&(p, q)| {
            let count = if is_choice && p == first { 1 } else { f[p].args.len() };
            let mut args = f[p].args.iter().zip(&f[q].args).enumerate();
            !args.all(|(at, (&p, &q))| tails.is_same(p, q, 0) || at >= count && f[p].ty == f[q].ty)
        });
        let mut given = phi_copies(f, a).into_iter().zip(phi_copies(f, b));
        let can_give = given.all(|((_, p), (_, q))| {
            tails.is_same(p, q, 0) || !tails.is_needed_by(p, 0) && !tails.is_needed_by(q, 0)
        });
        match differing {
            None if can_give => return Some(tails.pairs.len()),
            _ => tails.pairs.truncate(differing.unwrap_or(tails.pairs.len() - 1)),
        }
    }
    None
}

impl Tails<'_> {
    fn is_same(&self, p: Value, q: Value, depth: u32) -> bool {
        let (x, y) = (&self.f[p], &self.f[q]);
        p == q
            || self.pairs.contains(&(p, q))
            || (x.op, x.ty, x.args.len()) == (y.op, y.ty, y.args.len())
                && !x.op.is_pinned()
                && depth < DEEPEST
                && x.args.iter().zip(&y.args).all(|(&p, &q)| self.is_same(p, q, depth + 1))
    }

    /// Whether `value` may be made of something in the tails.
    fn is_needed_by(&self, value: Value, depth: u32) -> bool {
        let node = &self.f[value];
        if node.op.is_pinned() {
            return self.pairs.iter().any(|&(p, q)| value == p || value == q);
        }
        node.args.iter().any(|&it| depth >= DEEPEST || self.is_needed_by(it, depth + 1))
    }
}

/// Moves the last `count` effects of both blocks to a new one that follows them.
fn join(f: &mut Function, ends @ [a, b]: [BlockId; 2], count: usize) {
    let given: Vec<_> = phi_copies(f, a).into_iter().zip(phi_copies(f, b)).collect();
    let (id, exit, address) = (f.blocks.len(), f.blocks[a].exit.clone(), f.blocks[a].address);
    let mut cycles = 0;
    let [kept, dropped] = ends.map(|end| {
        let block = &mut f.blocks[end];
        let moved = (u64::from(block.cycles) * count as u64 / block.effects.len() as u64) as u32;
        (block.exit, block.cycles, cycles) =
            (Exit::Jump(id), block.cycles - moved, cycles + moved / 2);
        block.effects.split_off(block.effects.len() - count)
    });
    let pairs: Vec<_> = kept.iter().copied().zip(dropped.iter().copied()).collect();
    let (predecessors, effects) = (ends.to_vec(), kept.clone());
    f.blocks.push(Block { address, predecessors, phis: Vec::new(), effects, exit, cycles });
    let either = |f: &mut Function, p: Value, q: Value| {
        let is_same = Tails { f, pairs: pairs.clone() }.is_same(p, q, 0);
        if is_same { p } else { f.pin(id, Op::Phi, f[p].ty, &[p, q]) }
    };
    if matches!(f[kept[0]].op, Op::Store(_)) {
        f[kept[0]].args[1] = either(f, f[kept[0]].args[1], f[dropped[0]].args[1]);
    }
    if let Exit::Jump(next) = f.blocks[id].exit {
        f.blocks[next].predecessors.push(id);
        for ((phi, p), (_, q)) in given {
            let value = either(f, p, q);
            f[phi].args.push(value);
        }
        for end in ends {
            f.remove_edge(end, next);
        }
    }
    for &(kept, dropped) in &pairs {
        f.replace(dropped, kept);
    }
}
