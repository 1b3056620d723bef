//! The chains of calls that a run has made, as a tree with one node for each chain.

use rustc_hash::FxHashMap;

/// Past either limit, a function's calls and own cycles still count, but not towards its callers.
const MOST_NODES: usize = 1 << 20;
const DEEPEST: u16 = 256;

/// A place in [`CallTree::nodes`]. A node comes after its parent.
pub type NodeId = usize;

/// The parent of each outermost function. Its own cycles are the kernel's.
pub const ROOT: NodeId = 0;
/// Stands for the callers that are past the limits.
pub const TOO_DEEP: NodeId = 1;

#[derive(Clone, Copy, Default)]
pub struct Node {
    pub parent: NodeId,
    /// Where it was entered.
    pub address: u32,
    depth: u16,
    /// By its parent.
    pub calls: u64,
    pub own_cycles: u64,
}

pub struct CallTree {
    pub nodes: Vec<Node>,
    /// Calls that add no node, by caller and callee: direct recursion, and rings of tail calls.
    pub repeated_calls: FxHashMap<(NodeId, NodeId), u64>,
    children: FxHashMap<(NodeId, u32), NodeId>,
}

impl Default for CallTree {
    fn default() -> Self {
        let (repeated_calls, children) = Default::default();
        Self { nodes: vec![Node::default(); 2], repeated_calls, children }
    }
}

impl CallTree {
    /// Counts a call, and returns the callee's node.
    pub fn call(&mut self, caller: NodeId, address: u32) -> NodeId {
        if caller > TOO_DEEP && self.nodes[caller].address == address {
            self.repeat_call(caller, caller);
            return caller;
        }
        let callee = self.child(caller, address);
        self.nodes[callee].calls += 1;
        callee
    }

    pub fn repeat_call(&mut self, caller: NodeId, callee: NodeId) {
        *self.repeated_calls.entry((caller, callee)).or_default() += 1;
    }

    pub fn child(&mut self, parent: NodeId, address: u32) -> NodeId {
        if let Some(&known) = self.children.get(&(parent, address)) {
            return known;
        }
        let above = self.nodes[parent];
        let is_past_limits =
            above.parent == TOO_DEEP || above.depth == DEEPEST || self.nodes.len() >= MOST_NODES;
        if is_past_limits && parent != TOO_DEEP {
            return self.child(TOO_DEEP, address);
        }
        self.nodes.push(Node { parent, address, depth: above.depth + 1, ..Node::default() });
        self.children.insert((parent, address), self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    /// Call when addresses have come to mean other functions. Later calls get nodes of their own.
    pub fn forget_addresses(&mut self) {
        self.children.clear();
    }
}
