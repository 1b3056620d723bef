//! Nests a reducible graph, by the method of Ramsey's "Beyond Relooper".
//!
//! A block with one way in is written where that way is. Any other follows a labelled block that
//! holds all its ways in. What comes after a loop is treated so too, so that it does not end up inside.

use super::graph::{Graph, Way};
use super::tidy::tidy;
use super::tree::{Head, Jump, Statement, count};
use crate::ir::BlockId;
use crate::ir::dominators::{Dominators, Loops};

/// A way out of a loop is written inside it if all that it leads to is no longer than this.
const LONGEST_EXIT: usize = 5;
/// A label is worth this many more statements. That is tried in graphs of no more blocks than this.
const MOST_REPEATED: usize = 4;
const LARGEST_TRIED: usize = 80;

struct Nesting<'a> {
    graph: &'a Graph,
    dominators: &'a Dominators,
    loops: &'a Loops,
    /// By block, the blocks that follow it, and for a header those that follow its loop. Last first.
    followers: Vec<Vec<BlockId>>,
    after_loop: Vec<Vec<BlockId>>,
    is_follower: Vec<bool>,
}

/// Nests and tidies the graph, with each short block repeated that would otherwise need labels or jumps.
pub fn plainest(graph: &mut Graph) -> Vec<Statement> {
    let detours = |body: &[Statement]| {
        MOST_REPEATED * count(body, |it| matches!(it, Statement::Block(..)))
            + count(body, |it| matches!(it, Statement::Jump(_)))
    };
    let clutter = |body: &[Statement]| detours(body) + count(body, |_| true);
    let (mut best, dominators) = (nest(graph), graph.dominators());
    for &id in dominators.order.iter().rev().filter(|_| dominators.order.len() <= LARGEST_TRIED) {
        let (node, from) = (&graph.nodes[id], &dominators.predecessors[id]);
        let is_short = node.statements.len() * from.len().saturating_sub(1) <= MOST_REPEATED
            && matches!(node.way, Way::Jump(_) | Way::None);
        if detours(&best) == 0
            || !is_short
            || from.len() < 2
            || from.iter().any(|&it| dominators.goes_back(it, id))
        {
            continue;
        }
        let mut tried = graph.clone();
        for &way_in in &from[1..] {
            let copy = tried.add(node.clone());
            tried.nodes[way_in].way.redirect(id, copy);
        }
        let body = nest(&tried);
        if clutter(&body) < clutter(&best) {
            (*graph, best) = (tried, body);
        }
    }
    best
}

fn nest(graph: &Graph) -> Vec<Statement> {
    let dominators = &graph.dominators();
    let loops = &dominators.loops();
    let lists = vec![Vec::new(); graph.nodes.len()];
    let is_follower = vec![false; lists.len()];
    let mut nesting = Nesting {
        graph,
        dominators,
        loops,
        followers: lists.clone(),
        after_loop: lists,
        is_follower,
    };
    nesting.choose_followers();
    let mut body = nesting.tree(0);
    tidy(&mut body);
    body
}

impl Nesting<'_> {
    fn choose_followers(&mut self) {
        let Self { graph, dominators, loops, .. } = *self;
        let mut length = vec![0; graph.nodes.len()];
        let mut short_exits = vec![Vec::new(); graph.nodes.len()];
        for &id in dominators.order[1..].iter().rev() {
            let parent = dominators.parent[id];
            length[id] += graph.nodes[id].statements.len()
                + if loops.is_header(id) { LONGEST_EXIT } else { 1 };
            length[parent] += length[id];
            let is_join = dominators.predecessors[id]
                .iter()
                .filter(|&&it| !dominators.goes_back(it, id))
                .count()
                > 1;
            match loops.around(parent).take_while(|&header| !loops.contains(header, id)).last() {
                Some(header) if is_join || length[id] > LONGEST_EXIT => {
                    self.after_loop[header].push(id);
                }
                Some(header) => short_exits[header].push(id),
                None if is_join => self.followers[parent].push(id),
                None => {}
            }
        }
        // A loop's own test leads to what follows it, unless something else has to be there.
        for (header, exits) in short_exits.into_iter().enumerate() {
            let is_latch = |id: BlockId| dominators.successors[id].contains(&header);
            let by_rank =
                |&id: &BlockId| (is_latch(dominators.parent[id]), dominators.parent[id] == header);
            if self.after_loop[header].is_empty() {
                self.after_loop[header].extend(exits.into_iter().max_by_key(by_rank));
            }
        }
        self.followers
            .iter()
            .chain(&self.after_loop)
            .flatten()
            .for_each(|&id| self.is_follower[id] = true);
    }

    fn tree(&self, id: BlockId) -> Vec<Statement> {
        let own = self.followed(self.node(id), &self.followers[id]);
        if !self.loops.is_header(id) {
            return own;
        }
        let whole = Statement::Loop {
            label: id,
            head: Head::Forever,
            cycles: self.graph.nodes[id].cycles,
            body: own,
        };
        self.followed(vec![whole], &self.after_loop[id])
    }

    fn followed(&self, first: Vec<Statement>, followers: &[BlockId]) -> Vec<Statement> {
        let then = |before, &next: &BlockId| {
            [Statement::Block(next, before)].into_iter().chain(self.tree(next)).collect()
        };
        followers.iter().rev().fold(first, then)
    }

    fn node(&self, id: BlockId) -> Vec<Statement> {
        let node = &self.graph.nodes[id];
        let mut statements = node.statements.clone();
        match &node.way {
            Way::Jump(to) => statements.extend(self.way(id, *to)),
            Way::Branch(condition, yes, no) => {
                // A compiler branches past the code that the source has first.
                statements.push(Statement::If(
                    condition.clone().opposite(),
                    self.way(id, *no),
                    self.way(id, *yes),
                ));
            }
            Way::Switch(value, arms) => {
                let arms = arms.iter().map(|(pattern, to)| (pattern.clone(), self.way(id, *to)));
                statements.push(Statement::Match(value.clone(), arms.collect()));
            }
            Way::None => {}
        }
        statements
    }

    fn way(&self, from: BlockId, to: BlockId) -> Vec<Statement> {
        match (self.dominators.goes_back(from, to), self.is_follower[to]) {
            (true, _) => vec![Statement::Jump(Jump::Continue(to))],
            (_, true) => vec![Statement::Jump(Jump::Leave(to))],
            _ => self.tree(to),
        }
    }
}
