//! The intermediate form that a function is lifted to.
//!
//! It is static single assignment over a graph of blocks. A node that reads or changes the machine,
//! and a phi, is *pinned* to a block. Every other node is a pure function of its arguments and floats:
//! it has no place until the code is written out, and equal ones are one node.

pub mod dominators;
pub mod evaluate;
mod idioms;
mod register;
mod rewrite;
mod simplify;
mod text;
pub mod variables;

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use twinstep_pack::ported::Tlb;

pub use self::register::{Register, Registers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

/// A place in [`Function::blocks`]. Block 0 is the entry, and nothing jumps to it.
pub type BlockId = usize;
pub type Arguments = SmallVec<[Value; 3]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Nothing,
    Bool,
    I32,
    I64,
    I128,
    Float,
    Vector,
    /// An accumulator: a float or a vector, and whether it has overflowed.
    Sum,
    VectorSum,
    /// HI, LO and the result of a multimedia instruction.
    Products,
}

/// The width of a load or a store. A value that is narrower than its type is extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub bytes: u8,
    pub is_signed: bool,
    pub is_unaligned: bool,
    /// It may reach a hardware register.
    pub is_volatile: bool,
}

/// What a twin asks of its guest, other than memory and calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// A whole general, float or vector register of the machine.
    Get(Register),
    Set(Register),
    Cop0(u8, u16),
    SetCop0(u8, u16),
    Tlb(Tlb),
    EnableInterrupts(bool),
    DmaCondition,
    Vu1Status,
    Vu0Macro(u32),
    Vu0Control(u8),
    SetVu0Control(u8),
    PopFrame,
    SetStackPointer,
    /// Copies this many bytes to the first argument from the second.
    Copy(u32),
    /// Stores this many zeroes at the argument.
    Clear(u32),
    /// Stores the other arguments, which are constant words, in a row at the first.
    Table,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u64),
    /// What a register held as the function began.
    Entry(Register),
    /// What the call that is its argument has left in a register.
    Left(Register),
    /// The stack pointer at the entry, plus this.
    Frame(i32),

    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Not,
    /// A shift's amount is an `I32`, of which only the low five or six bits count.
    Shl,
    Shr,
    Sar,
    Div,
    DivU,
    Rem,
    RemU,
    /// These three also compare floats.
    Eq,
    Lt,
    Le,
    LtU,
    /// The second argument if the first holds, and else the third.
    Select,

    Sext,
    Zext,
    Trunc,
    FromBool,
    /// The low bytes of an `I32`, extended again.
    Narrow {
        bytes: u8,
        is_signed: bool,
    },
    /// A quadword of its low and high halves.
    Join,
    Low,
    High,
    /// The same bits as another type.
    Bits,

    FAdd,
    FSub,
    FMul,
    FDiv,
    Sqrt,
    Rsqrt,
    Abs,
    Neg,
    Max,
    Min,
    /// With this many bits of fraction. A vector stays a vector.
    ToFixed(u8),
    FromFixed(u8),
    /// An unsigned word as a float, by the steps that compilers take.
    FromUnsigned,
    SumAdd,
    SumSub,
    SumMul,
    Madd,
    Msub,
    Total,
    /// A vector of four floats.
    Build,
    Lane(u8),
    /// The first argument with these lanes of the second; x is bit 3.
    With(u8),
    Shuffle([u8; 4]),

    /// A function of [`twinstep_pack::ported::mmi`].
    Mmi(&'static str),
    /// HI and LO as one value, and then each part of one.
    Products,
    Rd,
    Hi,
    Lo,

    /// One argument for each of its block's predecessors.
    Phi,
    Load(Access),
    /// The address, and then the value.
    Store(Access),
    /// A place in [`Function::sites`].
    Call(u32),
    Ask(Service),
    /// The program stops itself if the argument holds.
    Trap,
    /// One argument for each of [`Function::outputs`].
    Return,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub args: Arguments,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump(BlockId),
    /// To the first block if the value holds.
    Branch(Value, BlockId, BlockId),
    Switch(Value, Vec<(u32, BlockId)>),
    /// The block's last node is a [`Op::Return`].
    Return,
    /// BREAK.
    Break,
    /// After a call that does not come back.
    #[default]
    Unreachable,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub address: u32,
    /// Each once, even if it has several ways here.
    pub predecessors: Vec<BlockId>,
    pub phis: Vec<Value>,
    /// The other pinned nodes, in order.
    pub effects: Vec<Value>,
    pub exit: Exit,
    /// What its instructions take on the console.
    pub cycles: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// One of the program's functions, by its index.
    Known(usize),
    /// Whatever is at the address that is the call's last argument.
    Pointer,
    /// A system call, whose number is the last argument.
    Kernel,
}

#[derive(Clone, Debug)]
pub struct Site {
    pub address: u32,
    pub callee: Callee,
    /// The register of each argument.
    pub inputs: Vec<Register>,
    pub is_tail: bool,
}

/// Says that a value was in a register at an address, which is how it finds its name.
#[derive(Clone, Copy, Debug)]
pub struct Home {
    pub value: Value,
    pub place: twinstep_formats::debug_info::Place,
    pub address: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
    pub outputs: Vec<Register>,
    pub homes: Vec<Home>,
    /// Each value that the stack pointer takes.
    pub stack_pointers: Vec<Value>,
    floating: FxHashMap<Node, Value>,
    /// Nodes that [`simplify`](Self::simplify) is to replace.
    replacements: FxHashMap<Value, Value>,
}

impl Access {
    pub const fn of(bytes: u8, is_signed: bool) -> Self {
        Self { bytes, is_signed, is_unaligned: false, is_volatile: false }
    }
}

impl Op {
    pub fn is_pinned(self) -> bool {
        use Op::{Ask, Call, Load, Phi, Return, Store, Trap};
        matches!(self, Phi | Load(_) | Store(_) | Call(_) | Ask(_) | Trap | Return)
    }

    /// Whether it has to happen even if nothing uses its value.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) => access.is_volatile,
            Self::Phi | Self::Ask(Service::Get(_)) => false,
            _ => self.is_pinned(),
        }
    }
}

impl Exit {
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        let mut all: SmallVec<[BlockId; 2]> = match self {
            Self::Jump(to) => [*to][..].into(),
            Self::Branch(_, yes, no) => [*yes, *no].into(),
            Self::Switch(_, cases) => cases.iter().map(|&(_, to)| to).collect(),
            Self::Return | Self::Break | Self::Unreachable => SmallVec::new(),
        };
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn value(&self) -> Option<Value> {
        match self {
            Self::Branch(value, ..) | Self::Switch(value, _) => Some(*value),
            _ => None,
        }
    }

    pub fn redirect(&mut self, from: BlockId, to: BlockId) {
        let change = |target: &mut BlockId| *target = if *target == from { to } else { *target };
        match self {
            Self::Jump(target) => change(target),
            Self::Branch(_, yes, no) => [yes, no].into_iter().for_each(change),
            Self::Switch(_, cases) => cases.iter_mut().for_each(|(_, target)| change(target)),
            Self::Return | Self::Break | Self::Unreachable => {}
        }
    }
}

impl Function {
    /// A node that is in no block yet.
    pub fn add(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.nodes.push(Node { op, ty, args: args.into() });
        Value(self.nodes.len() as u32 - 1)
    }

    /// Adds a pinned node to the end of a block.
    pub fn pin(&mut self, block: BlockId, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.add(op, ty, args);
        let block = &mut self.blocks[block];
        if op == Op::Phi { &mut block.phis } else { &mut block.effects }.push(value);
        value
    }

    /// The floating node, exactly as given.
    fn intern(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let node = Node { op, ty, args: args.into() };
        *self.floating.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            Value(self.nodes.len() as u32 - 1)
        })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let bits = match ty {
            Type::Bool => bits & 1,
            Type::I32 | Type::Float => bits & 0xffff_ffff,
            _ => bits,
        };
        self.intern(Op::Const(bits), ty, &[])
    }

    pub fn word(&mut self, value: u32) -> Value {
        self.constant(Type::I32, value.into())
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The arguments of `value`, if it is an `op`.
    pub fn arguments_of<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let node = &self[value];
        (node.op == op).then(|| node.args[..].try_into().ok()).flatten()
    }

    /// The first argument of `value` and its constant second one, if it is such an `op`.
    pub fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [a, b] = self.arguments_of(value, op)?;
        Some((a, self.as_constant(b)?))
    }

    /// `value` without the conversions between 32 and 64 bits around it.
    pub fn bare(&self, mut value: Value) -> Value {
        while matches!(self[value].op, Op::Sext | Op::Trunc) {
            value = self[value].args[0];
        }
        value
    }

    /// Every pinned node but the phis, with its block.
    pub fn effects(&self) -> impl Iterator<Item = (BlockId, Value)> {
        let blocks = self.blocks.iter().enumerate();
        blocks.flat_map(|(id, block)| block.effects.iter().map(move |&value| (id, value)))
    }

    pub fn site_of(&self, value: Value) -> Option<&Site> {
        if let Op::Call(site) = self[value].op { Some(&self.sites[site as usize]) } else { None }
    }

    /// Whether a pinned node may do more than look at the machine.
    pub fn changes_something(&self, value: Value, only_looks: impl Fn(usize) -> bool) -> bool {
        use Service::{Cop0, DmaCondition, Get, PopFrame, Vu0Control, Vu1Status};
        match (self[value].op, self.site_of(value).map(|site| site.callee)) {
            (_, Some(Callee::Known(callee))) => !only_looks(callee),
            (
                Op::Ask(Get(_) | Cop0(..) | DmaCondition | Vu1Status | Vu0Control(_) | PopFrame),
                _,
            ) => false,
            (op, _) => !matches!(op, Op::Load(_) | Op::Trap | Op::Return),
        }
    }

    /// Every return.
    pub fn returns(&self) -> impl Iterator<Item = Value> {
        let blocks = self.blocks.iter().filter(|block| block.exit == Exit::Return);
        blocks.filter_map(|block| block.effects.last().copied())
    }

    /// What each return leaves in `register`, if the function ever changes that.
    pub fn returned(&self, register: Register) -> Vec<Value> {
        let index = self.outputs.iter().position(|&output| output == register);
        index.map_or(Vec::new(), |index| self.returns().map(|it| self[it].args[index]).collect())
    }

    /// Puts a new block on the way from `from` to `to`.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let (between, address) = (self.blocks.len(), self.blocks[to].address);
        let (predecessors, exit) = (vec![from], Exit::Jump(to));
        self.blocks.push(Block { address, predecessors, exit, ..Block::default() });
        self.blocks[from].exit.redirect(to, between);
        self.blocks[to]
            .predecessors
            .iter_mut()
            .filter(|it| **it == from)
            .for_each(|it| *it = between);
        between
    }

    /// A new block that `from` is to lead to, and that gives the phis of `to` these values.
    pub fn add_way(&mut self, from: BlockId, to: BlockId, given: &[Value]) -> BlockId {
        let (way, address) = (self.blocks.len(), self.blocks[to].address);
        self.blocks.push(Block {
            address,
            predecessors: vec![from],
            exit: Exit::Jump(to),
            ..Block::default()
        });
        self.blocks[to].predecessors.push(way);
        for (phi, &value) in self.blocks[to].phis.clone().into_iter().zip(given) {
            self[phi].args.push(value);
        }
        way
    }

    /// For the address that a function rounds up to in order to align an object in its frame, where the
    /// room for that begins.
    pub fn aligned_in_frame(&self, value: Value) -> Option<i32> {
        let (address, 0xffff_fff0) = self.with_constant(value, Op::And)? else { return None };
        if let Op::Frame(offset) = self[address].op { Some(offset.wrapping_sub(15)) } else { None }
    }

    pub fn dominators(&self) -> dominators::Dominators {
        dominators::Dominators::of(self.blocks.iter().map(|it| it.exit.successors()).collect())
    }
}

impl Value {
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl Index<Value> for Function {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }
}
