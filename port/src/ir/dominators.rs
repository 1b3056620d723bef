//! The order, the dominators and the loops of a graph whose entry is node 0.

use smallvec::SmallVec;

use super::BlockId;

const UNREACHED: usize = usize::MAX;

pub struct Dominators {
    pub successors: Vec<SmallVec<[BlockId; 2]>>,
    /// Only those that can be reached.
    pub predecessors: Vec<Vec<BlockId>>,
    /// Reverse postorder: but for a loop's way back, each block comes before its successors.
    pub order: Vec<BlockId>,
    pub rank: Vec<usize>,
    pub parent: Vec<BlockId>,
}

/// The natural loops, each known by its header.
pub struct Loops {
    /// For each block, the innermost loop that it is in. A header is in its own.
    pub innermost: Vec<Option<BlockId>>,
    /// For a header, the loop around its own.
    pub outer: Vec<Option<BlockId>>,
}

impl Dominators {
    /// By the iteration of Cooper, Harvey and Kennedy. A node's successors are in the order in which
    /// they are best written.
    pub fn of(successors: Vec<SmallVec<[BlockId; 2]>>) -> Self {
        let count = successors.len();
        let (mut order, mut seen, mut path) = (Vec::new(), vec![false; count], vec![(0, 0)]);
        seen[0] = true;
        while let Some((block, done)) = path.last_mut() {
            let Some(&next) = successors[*block].iter().rev().nth(*done) else {
                order.push(*block);
                path.pop();
                continue;
            };
            *done += 1;
            if !std::mem::replace(&mut seen[next], true) {
                path.push((next, 0));
            }
        }
        order.reverse();
        let (mut rank, mut predecessors) = (vec![UNREACHED; count], vec![Vec::new(); count]);
        for (index, &block) in order.iter().enumerate() {
            rank[block] = index;
            successors[block].iter().for_each(|&next| predecessors[next].push(block));
        }
        let mut this =
            Self { successors, predecessors, order, rank, parent: vec![UNREACHED; count] };
        this.parent[0] = 0;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for index in 1..this.order.len() {
                let block = this.order[index];
                let known =
                    this.predecessors[block].iter().filter(|&&it| this.parent[it] != UNREACHED);
                let parent = known.copied().reduce(|a, b| this.common(a, b)).unwrap_or(0);
                has_changed |= std::mem::replace(&mut this.parent[block], parent) != parent;
            }
        }
        this
    }

    pub fn is_reached(&self, block: BlockId) -> bool {
        self.rank[block] != UNREACHED
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
            *later = self.parent[*later];
        }
        a
    }

    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.common(a, b) == a
    }

    pub fn goes_back(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// A way back to a block that can be passed by, if the graph has one.
    pub fn irreducible_edge(&self) -> Option<(BlockId, BlockId)> {
        let edges = self
            .order
            .iter()
            .flat_map(|&from| self.successors[from].iter().map(move |&to| (from, to)));
        edges
            .filter(|&(from, to)| self.goes_back(from, to))
            .find(|&(from, to)| !self.dominates(to, from))
    }

    pub fn loops(&self) -> Loops {
        let none = vec![None; self.rank.len()];
        let mut loops = Loops { innermost: none.clone(), outer: none };
        for &header in self.order.iter().rev() {
            let is_latch = |&it: &BlockId| self.goes_back(it, header) && self.dominates(header, it);
            let mut work: Vec<_> =
                self.predecessors[header].iter().copied().filter(is_latch).collect();
            if !work.is_empty() {
                loops.innermost[header] = Some(header);
            }
            while let Some(block) = work.pop() {
                match loops.around(block).last() {
                    Some(outermost) if outermost == header => {}
                    Some(inner) => {
                        loops.outer[inner] = Some(header);
                        work.extend(&self.predecessors[inner]);
                    }
                    None => {
                        loops.innermost[block] = Some(header);
                        work.extend(&self.predecessors[block]);
                    }
                }
            }
        }
        loops
    }
}

impl Loops {
    /// The loops that a block is in, innermost first.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.innermost[block], |&header| self.outer[header])
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.innermost[block] == Some(block)
    }

    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        self.around(block).any(|it| it == header)
    }
}
