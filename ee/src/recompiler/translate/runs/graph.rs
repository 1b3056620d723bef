//! The flow of values through a run of FPU instructions.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::decode::{Instruction, Op};
use crate::recompiler::blocks::Vector;

/// The accumulator's place, after the 32 registers.
const ACC: usize = 32;

/// Where a number comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A register, as it was before the run.
    Register(Vector),
    /// RAM, which a run never writes.
    Memory {
        base: usize,
        offset: i32,
    },
    Node(usize),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Truncate,
    Copy,
}

pub struct Node {
    pub operation: Operation,
    /// An operation that takes one has it twice.
    pub operands: [Source; 2],
    /// The longest chain of nodes that ends here.
    pub depth: u32,
    /// Equal for nodes at the top of like trees of operations.
    pub shape: u64,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    /// The base register and offset of each load.
    pub loads: Vec<(usize, i32)>,
    written: [Option<Source>; ACC + 1],
    gprs_written: u32,
    /// The registers that MFC1 reads, which it does after the whole run.
    exported: u32,
}

fn register(place: usize) -> Vector {
    if place == ACC { Vector::Acc } else { Vector::Fpr(place as u8) }
}

impl Graph {
    pub fn new() -> Self {
        let (nodes, loads) = Default::default();
        Self { nodes, loads, written: [None; _], gprs_written: 0, exported: 0 }
    }

    pub fn is_exported(&self, register: Vector) -> bool {
        matches!(register, Vector::Fpr(number) if self.exported >> number & 1 != 0)
    }

    /// Whether the run uses the value that the register had before it.
    pub fn reads(&self, register: Vector) -> bool {
        self.nodes.iter().any(|node| node.operands.contains(&Source::Register(register)))
    }

    /// Each register that the run writes, and its last value.
    pub fn results(&self) -> impl Iterator<Item = (Vector, Source)> {
        self.written.iter().enumerate().filter_map(|(at, source)| Some((register(at), (*source)?)))
    }

    /// Returns false, having changed nothing, if the run cannot include `i`.
    pub fn add(&mut self, i: Instruction) -> bool {
        if is_passenger(i) {
            self.gprs_written |= 1 << i.gpr_written();
            self.exported |= u32::from(i.op == Op::Mfc1) << i.fs();
            return true;
        }
        let place = match i.op {
            Op::AddaS | Op::SubaS | Op::MulaS | Op::MaddaS | Op::MsubaS => ACC,
            Op::Lwc1 => i.ft(),
            _ => i.fd(),
        };
        if u64::from(self.exported) >> place & 1 != 0 {
            return false;
        }
        let Some(value) = self.value(i) else { return false };
        self.written[place] = Some(value);
        true
    }

    fn value(&mut self, i: Instruction) -> Option<Source> {
        let [s, t, acc] = [i.fs(), i.ft(), ACC]
            .map(|place| self.written[place].unwrap_or(Source::Register(register(place))));
        Some(match i.op {
            Op::Lwc1 if self.gprs_written >> i.rs() & 1 == 0 && i.signed() % 4 == 0 => {
                self.loads.push((i.rs(), i.signed()));
                Source::Memory { base: i.rs(), offset: i.signed() }
            }
            Op::AddS | Op::AddaS => self.node(Operation::Add, s, t),
            Op::SubS | Op::SubaS => self.node(Operation::Subtract, s, t),
            Op::MulS | Op::MulaS => self.node(Operation::Multiply, s, t),
            Op::MaddS | Op::MaddaS | Op::MsubS | Op::MsubaS => {
                let product = self.node(Operation::Multiply, s, t);
                let adds = matches!(i.op, Op::MaddS | Op::MaddaS);
                self.node(if adds { Operation::Add } else { Operation::Subtract }, acc, product)
            }
            Op::DivS => self.node(Operation::Divide, s, t),
            Op::CvtWS => self.node(Operation::Truncate, s, s),
            // The register itself may be overwritten before the copy is stored.
            Op::MovS if matches!(s, Source::Register(_)) => self.node(Operation::Copy, s, s),
            Op::MovS => s,
            _ => return None,
        })
    }

    fn node(&mut self, operation: Operation, a: Source, b: Source) -> Source {
        let [(a_depth, a_shape), (b_depth, b_shape)] = [a, b].map(|source| match source {
            Source::Node(node) => (self.nodes[node].depth, self.nodes[node].shape),
            _ => (0, 0),
        });
        let (depth, shape) =
            (1 + a_depth.max(b_depth), FxBuildHasher.hash_one((operation, a_shape, b_shape)));
        self.nodes.push(Node { operation, operands: [a, b], depth, shape });
        Source::Node(self.nodes.len() - 1)
    }
}

/// An instruction that cannot fail and that no arithmetic waits for. It runs after all of that.
pub fn is_passenger(i: Instruction) -> bool {
    use Op::{Addiu, Addu, Andi, Daddu, Lui, Mfc1, Or, Ori, Sll, Slt, Slti, Sra, Srl, Subu};
    matches!(
        i.op,
        Addiu | Addu | Andi | Daddu | Lui | Mfc1 | Or | Ori | Sll | Slt | Slti | Sra | Srl | Subu
    )
}
