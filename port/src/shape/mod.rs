//! From a graph of values to statements that read as a person would write them.
//!
//! [`schedule`] decides which values get a statement, and [`variables`] which share a variable. Once
//! those are Rust text, a [`graph`] of them is reduced, [`nest`]ed into a [`tree`] of `if`s and loops,
//! and made [`tidy`].

pub mod copies;
pub mod declare;
pub mod graph;
pub mod nest;
pub mod schedule;
pub mod tidy;
pub mod tree;
pub mod variables;

use crate::ir::{BlockId, Exit, Function, Op, Value};

/// The case of a switch that stands for every other.
pub const DEFAULT_CASE: u32 = u32::MAX;

/// The last changes to the graph: they make it easier to read, and no different.
pub fn prepare(f: &mut Function) {
    f.make_selects();
    (0..f.blocks.len()).for_each(|id| _ = join_bounds_check(f, id));
    f.simplify();
    copies::fold(f);
    f.spread_returns();
    // A phi's copies need a block of their own on a way out of a branch.
    for id in 0..f.blocks.len() {
        for from in f.blocks[id].predecessors.clone() {
            if !f.blocks[id].phis.is_empty() && !matches!(f.blocks[from].exit, Exit::Jump(_)) {
                f.split_edge(from, id);
            }
        }
    }
}

/// Makes the test of a switch's bounds into its default case.
fn join_bounds_check(f: &mut Function, id: BlockId) -> Option<()> {
    let Exit::Switch(index, cases) = f.blocks[id].exit.clone() else { return None };
    let ([check], true) = (&f.blocks[id].predecessors[..], f.blocks[id].effects.is_empty()) else {
        return None;
    };
    let (check, count) = (*check, cases.len() as u64);
    let Exit::Branch(mut test, mut yes, mut no) = f.blocks[check].exit else { return None };
    if let Some([opposite]) = f.arguments_of(test, Op::Not) {
        (test, yes, no) = (opposite, no, yes);
    }
    let [a, b]: [Value; 2] = f.arguments_of(test, Op::LtU)?;
    let default = match (f.as_constant(a), f.as_constant(b)) {
        (_, Some(bound)) if (a, bound, yes) == (index, count, id) => no,
        (Some(last), _) if (b, last + 1, no) == (index, count, id) => yes,
        _ => return None,
    };
    (cases.iter().map(|it| it.0).eq(0..count as u32)).then_some(())?;
    let way = f.split_edge(check, default);
    (f.blocks[check].exit, f.blocks[way].predecessors) = (Exit::Jump(id), vec![id]);
    f.blocks[id].exit =
        Exit::Switch(index, cases.into_iter().chain([(DEFAULT_CASE, way)]).collect());
    Some(())
}
