//! From a graph of values to statements that read as a person would write them.
//!
//! [`schedule`] decides which values get a statement, and [`variables`] which share a variable. Once
//! those are Rust text, a [`graph`] of them is reduced, [`nest`]ed into a [`tree`] of `if`s and loops,
//! and made [`tidy`].

pub mod address;
mod copies;
mod counters;
pub mod declare;
pub mod graph;
mod loops;
pub mod nest;
pub mod schedule;
mod stores;
mod switches;
mod tails;
pub mod tidy;
pub mod tree;
pub mod variables;

use rustc_hash::FxHashSet;

use crate::ir::{Exit, Function, Value};

/// The case of a switch that stands for every other.
pub const DEFAULT_CASE: u32 = u32::MAX;

/// The last changes to the graph: they make it easier to read, and no different. `named` are the
/// values that the source had in a variable.
pub fn prepare(f: &mut Function, named: &FxHashSet<Value>) {
    if f.outputs.is_empty() {
        f.spread_returns();
    }
    switches::recover(f);
    f.make_selects();
    tails::merge(f);
    counters::recover(f, named);
    copies::fold(f);
    stores::fold(f);
    f.spread_returns();
    stores::read_back(f);
    // A phi's copies need a block of their own on a way out of a branch.
    for id in 0..f.blocks.len() {
        for from in f.blocks[id].predecessors.clone() {
            if !f.blocks[id].phis.is_empty() && !matches!(f.blocks[from].exit, Exit::Jump(_)) {
                f.split_edge(from, id);
            }
        }
    }
}
