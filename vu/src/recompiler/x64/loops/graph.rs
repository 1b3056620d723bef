//! One round of a loop, as operations on vectors that have a word for each round of a group.

use rustc_hash::FxHashMap;

use super::Linear;
use super::ymm::{Binary, Shift};
use crate::decode::Efu;

/// A node's result, by its place in the graph.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Value(pub usize);

/// Some bits of the [`Vu`](crate::Vu): a word, a halfword, or a field of a word.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    /// The displacement from `rbx`.
    pub at: i32,
    pub shift: u8,
    pub bits: u8,
}

impl Place {
    pub const fn word(at: i32) -> Self {
        Self { at, shift: 0, bits: 32 }
    }

    pub const fn half(at: i32) -> Self {
        Self { at, shift: 0, bits: 16 }
    }
}

/// What Rust works out for each lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Function {
    Div,
    Sqrt,
    Rsqrt,
    /// With the field that a function of one operand takes.
    Efu(Efu, u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Constant(u32),
    /// A place as the round finds it. Once the round is traced, only those that it leaves as they are.
    Entry(Place),
    /// A VI register that moves by this step.
    Counter(Place, i16),
    /// A place that has this value of the round before.
    Carried(Place, Value),
    /// The quadwords that one of [`Round::loads`] reads in this round and the fourth after it.
    Quadwords {
        load: usize,
        round: usize,
    },
    Binary(Binary, Value, Value),
    Shift(Shift, Value, u8),
    FromInteger(Value),
    ToInteger(Value),
    /// The second where the third is negative, and otherwise the first.
    Select([Value; 3]),
    /// The console's product. It is the host's unless both of `doubts` are negative.
    Product {
        factors: [Value; 2],
        doubts: [Value; 2],
    },
    /// Indices in the table of reciprocals' last bits, once the host has been asked for those words.
    Prefetched(Value),
    /// The 32-bit words of that table at these indices.
    LastBits(Value),
    /// With a `shortcut`, the first of that serves unless the second is negative in some lane.
    Call {
        function: Function,
        arguments: [Value; 4],
        shortcut: Option<[Value; 2]>,
    },
    /// The group fails if this exceeds [`MOST_CHECKED`](super::formulas::MOST_CHECKED), unsigned.
    Check(Value),
    /// A value that the end of the group takes from memory.
    Output(Value),
}

impl Node {
    pub fn operands(self) -> Vec<Value> {
        match self {
            Self::Constant(_) | Self::Entry(_) | Self::Counter(..) | Self::Quadwords { .. } => {
                vec![]
            }
            Self::Carried(_, a) | Self::Shift(_, a, _) | Self::LastBits(a) => vec![a],
            Self::FromInteger(a) | Self::ToInteger(a) | Self::Check(a) | Self::Output(a) => vec![a],
            Self::Prefetched(a) => vec![a],
            Self::Binary(_, a, b) => vec![a, b],
            Self::Select(operands) => operands.into(),
            Self::Product { factors, doubts } => [factors, doubts].concat(),
            Self::Call { arguments, shortcut, .. } => {
                arguments.into_iter().chain(shortcut.into_iter().flatten()).collect()
            }
        }
    }
}

/// Equal nodes are added once.
#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    values: FxHashMap<Node, Value>,
}

impl Graph {
    pub fn add(&mut self, node: Node) -> Value {
        *self.values.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Value(self.nodes.len() - 1)
        })
    }

    pub fn constant(&mut self, word: u32) -> Value {
        self.add(Node::Constant(word))
    }

    pub fn as_constant(&self, value: Value) -> Option<u32> {
        if let Node::Constant(word) = self.nodes[value.0] { Some(word) } else { None }
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.add(Node::Binary(op, a, b))
    }

    pub fn with_constant(&mut self, op: Binary, a: Value, word: u32) -> Value {
        let b = self.constant(word);
        self.binary(op, a, b)
    }

    pub fn shift(&mut self, op: Shift, a: Value, bits: u8) -> Value {
        if bits == 0 { a } else { self.add(Node::Shift(op, a, bits)) }
    }

    /// The bits that are set in any of `values`.
    pub fn union(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        let union = values.into_iter().reduce(|a, b| self.binary(Binary::Or, a, b));
        union.unwrap_or_else(|| self.constant(0))
    }
}

/// A store of some fields of a quadword.
pub(super) struct Stored {
    pub address: Linear,
    /// As `vblendps` counts them.
    pub lanes: i8,
    /// Outputs, each with the quadwords of a round and of the fourth after it.
    pub quadwords: [Value; 4],
}

/// All that a round does.
pub(super) struct Round {
    pub graph: Graph,
    pub loads: Vec<Linear>,
    pub stores: Vec<Stored>,
    /// The outputs that the next round reads, and where it finds them.
    pub carried: Vec<(Place, Value)>,
    pub counters: Vec<(Place, i16)>,
}
