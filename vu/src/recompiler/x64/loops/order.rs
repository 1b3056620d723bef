//! The order in which a group works out a round's nodes.
//!
//! A value that is carried from one round to the next must be there for the whole group before
//! anything reads it. So a loop that was pipelined in software runs a stage at a time. Within a
//! stage the program's order stands, in which the fields of an instruction can overlap.

use super::graph::{Graph, Node, Value};

/// No program is pipelined so deeply: the stages of one that gets here feed themselves.
const MOST_STAGES: u8 = 48;

/// Only the nodes that lead to a check or an output, and no constant.
pub(super) struct Order {
    /// The nodes that are the same in all rounds.
    pub once: Vec<Value>,
    pub each_group: Vec<Value>,
}

/// `None` if a value depends on its own earlier self.
pub(super) fn order(graph: &Graph) -> Option<Order> {
    let nodes = &graph.nodes;
    let operands: Vec<_> = nodes.iter().map(|node| node.operands()).collect();
    let is_effect = |&at: &usize| matches!(nodes[at], Node::Check(_) | Node::Output(_));
    let mut unvisited: Vec<_> = (0..nodes.len()).filter(is_effect).collect();
    let mut is_needed = vec![false; nodes.len()];
    while let Some(at) = unvisited.pop() {
        if !std::mem::replace(&mut is_needed[at], true) {
            unvisited.extend(operands[at].iter().map(|operand| operand.0));
        }
    }
    let mut needed: Vec<_> = (0..nodes.len()).filter(|&at| is_needed[at]).collect();

    // Stage 0 is worked out once.
    let mut stages = vec![0; nodes.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &at in &needed {
            // The table is seldom in the host's nearest caches, so other stages go before the look-up.
            let after = |&Value(operand): &Value| match (nodes[operand], stages[operand]) {
                (Node::Prefetched(_), stage @ 1..) => stage + 2,
                (_, stage) => stage,
            };
            let ready = operands[at].iter().map(after).max().unwrap_or(0);
            let stage = match nodes[at] {
                Node::Counter(..) | Node::Quadwords { .. } => 1,
                Node::Carried(..) => ready + 1,
                _ => ready,
            };
            if stage > MOST_STAGES {
                return None;
            }
            changed |= std::mem::replace(&mut stages[at], stage) != stage;
        }
    }
    needed.retain(|&at| !matches!(nodes[at], Node::Constant(_)));
    needed.sort_by_key(|&at| stages[at]);
    let (once, each_group) = needed.into_iter().map(Value).partition(|it| stages[it.0] == 0);
    Some(Order { once, each_group })
}
