//! Where a twin lets the machine run: in a round of a loop that changes nothing. Such a loop can only end
//! through a handler or a transfer.

use super::body::Body;
use crate::ir::dominators::{Dominators, Loops};
use crate::ir::{BlockId, Function, Value};
use crate::shape::graph::{Graph, Node, Way};
use crate::shape::tree::{Statement, Text};

pub const PAUSE: &str = "g.pause()";

impl Body<'_, '_> {
    pub(super) fn add_pauses(&self, graph: &mut Graph, dominators: &Dominators, loops: &Loops) {
        let f = self.f;
        let mut is_busy = vec![false; f.blocks.len()];
        let only_looks = |callee: usize| {
            self.writer.program.units[callee]
                .lifted
                .as_ref()
                .is_some_and(|it| it.summary.only_looks)
        };
        for (id, _) in f.effects().filter(|&(_, it)| f.changes_something(it, only_looks)) {
            loops.around(id).for_each(|header| is_busy[header] = true);
        }
        for &header in dominators.order.iter().filter(|&&id| loops.is_header(id) && !is_busy[id]) {
            let block = &f.blocks[header];
            let latches: Vec<_> = block
                .predecessors
                .iter()
                .enumerate()
                .filter(|(_, from)| loops.contains(header, **from))
                .collect();
            let carried = f.reached_from(
                block
                    .phis
                    .iter()
                    .flat_map(|&phi| latches.iter().map(move |&(way, _)| f[phi].args[way])),
            );
            if block.phis.iter().all(|phi| !carried[phi.index()]) {
                let pause = Node {
                    statements: vec![Statement::Line(Text::plain(PAUSE))],
                    way: Way::Jump(header),
                    cycles: 0,
                };
                let id = graph.add(pause);
                for (_, &from) in latches {
                    graph.nodes[from].way.redirect(header, id);
                }
            } else {
                for from in latches
                    .into_iter()
                    .flat_map(|(way, &from)| idle_ways(f, dominators, header, (way, from)))
                {
                    graph.nodes[from].statements.push(Statement::Line(Text::plain(PAUSE)));
                }
            }
        }
    }
}

/// The blocks that lead to the last meeting of ways before `latch` with each of the header's phis as it
/// was. A wait with no time limit goes that way through a loop that can count one down.
fn idle_ways(
    f: &Function,
    dominators: &Dominators,
    header: BlockId,
    (way, latch): (usize, BlockId),
) -> Vec<BlockId> {
    let phis = &f.blocks[header].phis;
    let mut above = std::iter::successors(Some(latch), |&it| Some(dominators.parent[it]));
    let join = above.find(|&it| it == header || !f.blocks[it].phis.is_empty()).unwrap_or(header);
    if join == header {
        return Vec::from_iter(phis.iter().all(|&it| f[it].args[way] == it).then_some(latch));
    }
    let is_kept = |inner: usize, phi: Value| match f[phi].args[way] {
        next if f.blocks[join].phis.contains(&next) => f[next].args[inner] == phi,
        next => next == phi,
    };
    let ways = f.blocks[join].predecessors.iter().enumerate();
    let is_idle = |&(inner, &from): &(usize, &BlockId)| {
        !dominators.goes_back(from, join) && phis.iter().all(|&phi| is_kept(inner, phi))
    };
    ways.filter(is_idle).map(|(_, &from)| from).collect()
}
