//! A function's blocks as Rust statements, made ready for nesting: chains of tests become `&&` and
//! `||`, a loop with several ways in gets one, and the cycles are shared out.

use smallvec::SmallVec;

use super::tree::{Condition, Statement, Text};
use super::variables::Variable;
use crate::ir::BlockId;
use crate::ir::dominators::Dominators;

/// One way of a branch charges for itself if it takes this many cycles more than the other.
const NOTABLE_CYCLES: u32 = 48;
/// A block of no more statements than this is repeated, where that saves a state machine.
const MOST_REPEATED: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Way {
    Jump(BlockId),
    Branch(Condition, BlockId, BlockId),
    /// Each arm's pattern and block.
    Switch(Text, Vec<(String, BlockId)>),
    /// The last statement leaves the function.
    None,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub statements: Vec<Statement>,
    pub way: Way,
    pub cycles: u32,
}

#[derive(Clone)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Way {
    /// Returns how many of its ways have led to `from`.
    pub fn redirect(&mut self, from: BlockId, to: BlockId) -> usize {
        let targets = match self {
            Self::Jump(to) => vec![to],
            Self::Branch(_, yes, no) => vec![yes, no],
            Self::Switch(_, arms) => arms.iter_mut().map(|(_, to)| to).collect(),
            Self::None => Vec::new(),
        };
        targets
            .into_iter()
            .filter(|it| **it == from)
            .map(|it| *it = to)
            .fold(0, |count, ()| count + 1)
    }

    fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Self::Jump(to) => [*to][..].into(),
            Self::Branch(_, yes, no) => [*no, *yes].into(),
            Self::Switch(_, arms) => arms.iter().map(|&(_, to)| to).collect(),
            Self::None => SmallVec::new(),
        }
    }
}

impl Graph {
    /// An edge is listed once for each way that takes it.
    pub fn dominators(&self) -> Dominators {
        Dominators::of(self.nodes.iter().map(|node| node.way.successors()).collect())
    }

    pub fn reduce(&mut self) {
        loop {
            let dominators = self.dominators();
            let mut ways_in: Vec<_> = dominators.predecessors.iter().map(Vec::len).collect();
            let mut has_changed = false;
            for &id in dominators.order.iter().rev() {
                while (id == 0 || ways_in[id] > 0) && self.reduce_at(id, &mut ways_in) {
                    has_changed = true;
                }
            }
            if !has_changed {
                return;
            }
        }
    }

    fn reduce_at(&mut self, id: BlockId, ways_in: &mut [usize]) -> bool {
        for next in self.nodes[id].way.successors() {
            if let Node { statements, way: Way::Jump(after), cycles } = &self.nodes[next]
                && statements.is_empty()
                && !matches!(&self.nodes[*after], Node { statements, way: Way::Jump(_), .. } if statements.is_empty())
            {
                let (after, cycles) = (*after, *cycles);
                self.nodes[id].cycles += cycles / self.nodes[id].way.successors().len() as u32;
                self.redirect(id, next, after, ways_in);
                return true;
            }
        }
        match self.nodes[id].way.clone() {
            Way::Jump(next) if next != id && ways_in[next] == 1 => {
                let Node { statements, way, cycles } = self.nodes[next].clone();
                let node = &mut self.nodes[id];
                node.statements.extend(statements);
                (node.way, node.cycles, ways_in[next]) = (way, node.cycles + cycles, 0);
                true
            }
            Way::Branch(condition, yes, no) if yes == no && !condition.text().reaches_guest => {
                (self.nodes[id].way, ways_in[yes]) = (Way::Jump(yes), ways_in[yes] - 1);
                true
            }
            Way::Branch(condition, yes, no) => {
                self.join_tests(id, &condition, yes, no, ways_in)
                    || self.join_tests(id, &condition.opposite(), no, yes, ways_in)
            }
            Way::Switch(value, arms) => {
                let same = |&(index, arm): &(usize, &(String, BlockId))| {
                    arms[..index].iter().any(|it| self.is_same(it.1, arm.1))
                };
                let Some((index, _)) = arms.iter().enumerate().find(same) else { return false };
                let mut arms = arms.clone();
                let (pattern, to) = arms.remove(index);
                let Some(first) = arms.iter().position(|it| self.is_same(it.1, to)) else {
                    return false;
                };
                let (earlier, kept) = arms.remove(first);
                if pattern == "_" {
                    arms.push((pattern, kept));
                } else {
                    arms.insert(first, (format!("{earlier} | {pattern}"), kept));
                }
                self.nodes[id].way = Way::Switch(value, arms);
                self.forget_way(to, ways_in);
                true
            }
            _ => false,
        }
    }

    fn redirect(&mut self, id: BlockId, from: BlockId, to: BlockId, ways_in: &mut [usize]) {
        let count = self.nodes[id].way.redirect(from, to);
        ways_in[to] += count;
        (0..count).for_each(|_| self.forget_way(from, ways_in));
    }

    fn forget_way(&self, to: BlockId, ways_in: &mut [usize]) {
        ways_in[to] -= 1;
        if ways_in[to] == 0 {
            self.nodes[to]
                .way
                .successors()
                .into_iter()
                .for_each(|next| self.forget_way(next, ways_in));
        }
    }

    fn is_same(&self, a: BlockId, b: BlockId) -> bool {
        let (x, y) = (&self.nodes[a], &self.nodes[b]);
        a == b || x.way == y.way && x.statements == y.statements
    }

    /// If `inner`, which is reached when `condition` holds, only tests whether to go to `other` too,
    /// the two tests become one.
    fn join_tests(
        &mut self,
        id: BlockId,
        condition: &Condition,
        inner: BlockId,
        other: BlockId,
        ways_in: &mut [usize],
    ) -> bool {
        let Node { statements, way: Way::Branch(second, yes, no), cycles } = &self.nodes[inner]
        else {
            return false;
        };
        if inner == id || ways_in[inner] != 1 || !statements.is_empty() {
            return false;
        }
        let (second, onward, dropped) = match (self.is_same(*no, other), self.is_same(*yes, other))
        {
            (true, _) => (second.clone(), *yes, *no),
            (_, true) => (second.clone().opposite(), *no, *yes),
            _ => return false,
        };
        self.nodes[id].cycles += cycles * 3 / 4;
        (self.nodes[id].way, ways_in[inner]) =
            (Way::Branch(condition.clone().and(second), onward, other), 0);
        self.forget_way(dropped, ways_in);
        true
    }

    /// Gives each loop one way in: by repeating a short block, or else by a variable that says where
    /// to go. `new_state` makes such a variable. Returns whether one was needed.
    pub fn make_reducible(&mut self, new_state: &mut dyn FnMut() -> (Variable, String)) -> bool {
        let (mut has_states, mut repeats_left) = (false, 8);
        loop {
            let dominators = self.dominators();
            let Some((_, target)) = dominators.irreducible_edge() else { return has_states };
            let (region, entries) = tangle(&dominators, target);
            let short = entries
                .iter()
                .copied()
                .filter(|&it| self.nodes[it].statements.len() <= MOST_REPEATED);
            if let Some(entry) =
                short.max_by_key(|&it| dominators.rank[it]).filter(|_| repeats_left > 0)
            {
                let copy = self.add(self.nodes[entry].clone());
                for &from in dominators.predecessors[entry].iter().filter(|&&it| !region[it]) {
                    self.nodes[from].way.redirect(entry, copy);
                }
                repeats_left -= 1;
                continue;
            }
            let (state, name) = new_state();
            let pattern = |number: usize| {
                if number + 1 == entries.len() { "_".into() } else { number.to_string() }
            };
            let arms = entries
                .iter()
                .enumerate()
                .map(|(number, &entry)| (pattern(number), entry))
                .collect();
            let way = Way::Switch(Text { reads: vec![state], ..Text::plain(name) }, arms);
            let chooser = self.add(Node { statements: Vec::new(), way, cycles: 0 });
            for (number, &entry) in entries.iter().enumerate() {
                let set = Statement::Assign {
                    to: state,
                    value: Text::plain(number.to_string()),
                    update: None,
                };
                for &from in &dominators.predecessors[entry] {
                    let setter = self.add(Node {
                        statements: vec![set.clone()],
                        way: Way::Jump(chooser),
                        cycles: 0,
                    });
                    self.nodes[from].way.redirect(entry, setter);
                }
            }
            has_states = true;
        }
    }

    pub fn add(&mut self, node: Node) -> BlockId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Leaves in the entry what a call takes on average, and in each loop's header what a round does.
    /// A way that takes notably longer than its siblings gets a statement that charges for that.
    pub fn share_cycles(&mut self) {
        let dominators = self.dominators();
        let loops = dominators.loops();
        // From each block on, to the end of its loop's round or of the function.
        let mut ahead = vec![0_u32; self.nodes.len()];
        let mut exits = vec![Vec::new(); self.nodes.len()];
        for &id in &dominators.order {
            for &next in &dominators.successors[id] {
                let left =
                    loops.around(id).take_while(|&header| !loops.contains(header, next)).last();
                left.inspect(|&header| exits[header].push(next));
            }
        }
        let mut order = dominators.order.clone();
        order.reverse();
        // What follows a loop may come before it in the order, so the second pass is the one that counts.
        for is_final in [false, true] {
            for &id in &order {
                let cost = |to: BlockId, ahead: &[u32]| match loops.is_header(to) {
                    true if loops.contains(to, id) => 0,
                    true => exits[to]
                        .iter()
                        .filter(|&&it| {
                            !loops.is_header(it) && loops.innermost[it] == loops.outer[to]
                        })
                        .map(|&it| ahead[it])
                        .min()
                        .unwrap_or(0),
                    false => ahead[to],
                };
                let stays = |&&to: &&BlockId| {
                    loops.innermost[id].is_none_or(|header| loops.contains(header, to))
                };
                let ways: Vec<_> = dominators.successors[id]
                    .iter()
                    .filter(stays)
                    .map(|&to| (to, cost(to, &ahead)))
                    .collect();
                let least = ways.iter().map(|it| it.1).min().unwrap_or(0);
                let is_notable = |&(to, cycles): &(BlockId, u32)| {
                    cycles - least >= NOTABLE_CYCLES && dominators.predecessors[to].len() == 1
                };
                let (notable, usual): (Vec<_>, Vec<_>) = ways.into_iter().partition(is_notable);
                let mean = usual.iter().map(|it| it.1).sum::<u32>() / usual.len().max(1) as u32;
                ahead[id] = self.nodes[id].cycles + mean;
                for (to, cycles) in notable.into_iter().filter(|it| is_final && it.1 > mean) {
                    self.nodes[to].statements.insert(
                        0,
                        Statement::Line(Text::plain(format!("g.charge({})", cycles - mean))),
                    );
                }
            }
        }
        self.nodes.iter_mut().zip(ahead).for_each(|(node, cycles)| node.cycles = cycles);
    }
}

/// The blocks that lie on a cycle with `inside`, below the block that dominates them all, and those
/// of them that can be entered from elsewhere.
fn tangle(dominators: &Dominators, inside: BlockId) -> (Vec<bool>, Vec<BlockId>) {
    let top = dominators.parent[inside];
    let reach = |next: &dyn Fn(BlockId) -> Vec<BlockId>| {
        let (mut seen, mut work) = (vec![false; dominators.rank.len()], vec![inside]);
        while let Some(id) = work.pop() {
            if id != top && dominators.dominates(top, id) && !std::mem::replace(&mut seen[id], true)
            {
                work.extend(next(id));
            }
        }
        seen
    };
    let (after, before) = (
        reach(&|id| dominators.successors[id].to_vec()),
        reach(&|id| dominators.predecessors[id].clone()),
    );
    let region: Vec<_> = after.into_iter().zip(before).map(|(a, b)| a && b).collect();
    let is_entry =
        |&id: &BlockId| region[id] && dominators.predecessors[id].iter().any(|&from| !region[from]);
    let entries = dominators.order.iter().copied().filter(is_entry).collect();
    (region, entries)
}
