//! Putting like operations side by side in host vectors.

use super::graph::{Graph, Operation, Source};
use crate::recompiler::host::{COPIES, FIRST_COPY};

/// Up to four nodes that do the same thing and do not depend on each other.
pub struct Pack {
    pub operation: Operation,
    pub nodes: [Option<usize>; 4],
    /// The host register for its result.
    pub host: u8,
}

pub struct Packs {
    /// In the order that they run.
    pub list: Vec<Pack>,
    /// Each node's pack and lane.
    places: Vec<(usize, u8)>,
}

impl Pack {
    /// One operand of each lane.
    pub fn sources(&self, graph: &Graph, side: usize) -> [Option<Source>; 4] {
        self.nodes.map(|node| Some(graph.nodes[node?].operands[side]))
    }

    fn first(&self) -> usize {
        self.nodes.into_iter().flatten().next().unwrap_or(0)
    }

    /// Moves `other`'s nodes into the free lanes, if they fit and are alike.
    fn absorb(&mut self, other: &Self, graph: &Graph) -> bool {
        let [mine, theirs] = [&*self, other].map(|pack| &graph.nodes[pack.first()]);
        let fits = self.nodes.iter().chain(&other.nodes).flatten().count() <= 4
            && (mine.operation, mine.shape) == (theirs.operation, theirs.shape)
            && self.operation != Operation::Divide;
        if fits {
            let free = self.nodes.iter_mut().filter(|lane| lane.is_none());
            free.zip(other.nodes.into_iter().flatten()).for_each(|(lane, node)| *lane = Some(node));
        }
        fits
    }
}

impl Packs {
    /// `None` if the host has too few registers.
    ///
    /// It works back from the deepest nodes. Each pack asks for its operands in its own lanes, so
    /// that they need no shuffling.
    pub fn new(graph: &Graph) -> Option<Self> {
        let mut list: Vec<Pack> = Vec::new();
        let mut placed = vec![false; graph.nodes.len()];
        for depth in (1..=graph.nodes.iter().map(|node| node.depth).max()?).rev() {
            let operands =
                list.iter().flat_map(|pack| [0, 1].map(|side| pack.sources(graph, side)));
            let alone = (0..placed.len()).map(|node| [Some(Source::Node(node)), None, None, None]);
            let mut level: Vec<Pack> = Vec::new();
            for wish in operands.chain(alone) {
                let Some(pack) = grant(wish, depth, graph, &mut placed) else { continue };
                if !level.iter_mut().any(|other| other.absorb(&pack, graph)) {
                    level.push(pack);
                }
            }
            list.append(&mut level);
        }
        list.reverse();
        let mut places = vec![(0, 0); placed.len()];
        for (number, pack) in list.iter().enumerate() {
            for (lane, node) in (0..).zip(pack.nodes) {
                node.inspect(|&node| places[node] = (number, lane));
            }
        }
        let mut this = Self { list, places };
        this.allocate(graph).map(|()| this)
    }

    /// The host register and lane that hold a node's result.
    pub fn place(&self, node: usize) -> (u8, u8) {
        let (pack, lane) = self.places[node];
        (self.list[pack].host, lane)
    }

    fn allocate(&mut self, graph: &Graph) -> Option<()> {
        let mut last_use: Vec<usize> = (0..self.list.len()).collect();
        let operands = graph.nodes.iter().zip(&self.places);
        let operands = operands.flat_map(|(node, &(pack, _))| node.operands.map(|it| (it, pack)));
        for (source, user) in operands.chain(graph.results().map(|(_, it)| (it, usize::MAX))) {
            if let Source::Node(node) = source {
                let last = &mut last_use[self.places[node].0];
                *last = user.max(*last);
            }
        }
        let mut busy_until = [None; COPIES];
        for (number, pack) in self.list.iter_mut().enumerate() {
            let slot = busy_until.iter().position(|&until| until < Some(number))?;
            (busy_until[slot], pack.host) = (Some(last_use[number]), (FIRST_COPY + slot) as u8);
        }
        Some(())
    }
}

/// A pack of those nodes in `wish` that are at `depth`, alike, and not yet in another.
fn grant(
    wish: [Option<Source>; 4],
    depth: u32,
    graph: &Graph,
    placed: &mut [bool],
) -> Option<Pack> {
    let mut operation = None;
    let mut nodes = wish.map(|source| {
        let Source::Node(number) = source? else { return None };
        let node = &graph.nodes[number];
        let joins = node.depth == depth
            && !placed[number]
            && operation.is_none_or(|it| it == node.operation && it != Operation::Divide);
        joins.then(|| {
            (placed[number], operation) = (true, Some(node.operation));
            number
        })
    });
    if operation? == Operation::Divide {
        nodes = [nodes.into_iter().flatten().next(), None, None, None];
    }
    Some(Pack { operation: operation?, nodes, host: 0 })
}
