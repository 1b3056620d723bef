//! Runs of FPU instructions, with like operations done side by side.
//!
//! Scalar code for a vector or a matrix does the same thing to each component, and every operation
//! needs tests for the rare cases. In a host vector, up to four share one operation and its tests.
//! Nothing is stored until all have passed. If one fails, a second copy of the run starts again
//! and goes one instruction at a time.

mod graph;
mod lanes;
mod packs;
mod steady;
mod unstored;

use dynasmrt::DynamicLabel;
use graph::{Graph, Operation, Source, is_passenger};
use lanes::Lanes;
use packs::{Pack, Packs};
pub use steady::Loop;
pub use unstored::{Reentry, Unstored};

use super::Translator;
use super::mmi::order;
use crate::decode::{Instruction, Op};
use crate::recompiler::blocks::Vector;
use crate::recompiler::host::{
    COPIES, JUMP_BYTES, Operand, R14, RAX, RBP, RCX, RDX, emit, in_core, pinned,
};
use crate::recompiler::runtime::Assist;
use crate::{Registers, Timing};

const MOST_INSTRUCTIONS: usize = 48;
/// The operations that packing must save, to pay for moving values in and out of lanes.
const LEAST_SAVED: usize = 3;

struct Run {
    graph: Graph,
    packs: Packs,
}

impl Translator<'_> {
    /// Translates the run that starts with `first`, if there is one worth packing, and returns its
    /// length.
    pub(super) fn float_run(&mut self, first: Instruction, pc: u32) -> Option<u32> {
        if first.coprocessor() != Some(1) || self.path.instructions < self.scalar_until {
            return None;
        }
        let mut instructions = self.longest_run(pc);
        loop {
            let idle = |i: &mut Instruction| i.coprocessor().is_none() || i.op == Op::Lwc1;
            while instructions.pop_if(idle).is_some() {}
            let mut graph = Graph::new();
            for &i in &instructions {
                graph.add(i);
            }
            match Packs::new(&graph) {
                Some(packs) if packs.list.len() + LEAST_SAVED <= graph.nodes.len() => {
                    let length = instructions.len() as u32;
                    self.translate_run(&Run { graph, packs }, instructions, pc);
                    return Some(length);
                }
                None if !instructions.is_empty() => {
                    instructions.truncate(instructions.len() * 3 / 4);
                }
                _ => {
                    self.scalar_until = self.path.instructions + instructions.len() as u32;
                    return None;
                }
            }
        }
    }

    fn longest_run(&mut self, pc: u32) -> Vec<Instruction> {
        let room = (super::MOST_INSTRUCTIONS - self.path.instructions) as usize;
        let loads = self.core.memory.window().len() > 1 << 16;
        let mut graph = Graph::new();
        let mut next = |at| {
            let i = self.next_instruction(pc.wrapping_add(4 * at as u32))?;
            (self.usable(i) && (loads || i.op != Op::Lwc1) && graph.add(i)).then_some(i)
        };
        (0..room.min(MOST_INSTRUCTIONS)).map_while(&mut next).collect()
    }

    fn translate_run(&mut self, run: &Run, instructions: Vec<Instruction>, pc: u32) {
        let addresses = (0..).map(move |at| pc.wrapping_add(4 * at));
        self.follow_loop(pc);
        self.forget_copies();
        let (before, one_by_one) = (self.path.clone(), self.slow());
        self.check_bases(&run.graph.loads, one_by_one);
        let unstored = self.can_wait(run, pc.wrapping_add(4 * instructions.len() as u32));
        if !unstored.is_empty() {
            self.reentry =
                Some(Reentry { label: self.label_here(), loads: run.graph.loads.clone() });
        }
        for pack in &run.packs.list {
            self.compute(run, pack);
        }
        self.slow = None;
        self.path.known.unstored.clone_from(&unstored);
        self.store_results(run);
        for (&i, pc) in instructions.iter().zip(addresses.clone()) {
            if is_passenger(i) {
                self.instruction(i, pc, None);
            } else {
                self.issue(i, pc);
            }
            if i.op == Op::Lwc1 && self.core.timing == Timing::Full {
                self.load(false, RAX, self.low(i.rs()));
                self.look_up_data(false, RAX, i.signed() as u32);
            }
            self.record(i);
        }
        self.forget_copies();
        let copies = if unstored.is_empty() { self.keep_first_lanes(run) } else { Vec::new() };
        let (done, narrow) = (self.label_here(), self.path.known.narrow);
        self.rarely(one_by_one, move |this| {
            this.path = before;
            for (i, pc) in instructions.into_iter().zip(addresses) {
                this.instruction(i, pc, None);
                this.path.steps += 1;
            }
            this.widen(!narrow);
            this.reload_lanes(&[unstored, copies].concat());
            emit!(this; jmp =>done);
        });
    }

    /// Notes the results that are in the first lanes of host vectors as copies, and returns them.
    fn keep_first_lanes(&mut self, run: &Run) -> Vec<Unstored> {
        let mut copies: Vec<Unstored> = Vec::new();
        for (register, source) in run.graph.results() {
            if let Source::Node(node) = source
                && let (host, 0) = run.packs.place(node)
                && copies.iter().all(|copy| copy.host != host)
            {
                self.note_copy(register, host);
                self.existing_copy(register);
                copies.push(Unstored { register, host, lane: 0 });
            }
        }
        copies
    }

    fn forget_copies(&mut self) {
        (self.path.known.copies, self.path.known.in_rdx) = ([None; COPIES], None);
    }

    /// The host register with all that counts of a guest one, which may be `rax`.
    fn base_register(&mut self, base: usize) -> u8 {
        pinned(base).unwrap_or_else(|| {
            self.load(false, RAX, self.low(base));
            RAX
        })
    }

    /// One test for each base register shows that all of its loads are aligned and in the window.
    fn check_bases(&mut self, loads: &[(usize, i32)], outside: DynamicLabel) {
        let (window, mut loads) = (self.core.memory.window(), loads.to_vec());
        loads.sort_unstable();
        for group in loads.chunk_by(|a, b| a.0 == b.0) {
            let ((base, least), (_, most)) = (group[0], group[group.len() - 1]);
            let host = self.base_register(base);
            emit!(self
                ; lea rcx, [Rq(host) + least - window.start as i32]
                ; rorx rcx, rcx, 2
            );
            self.asm.fit_jump(7 + JUMP_BYTES);
            emit!(self
                ; cmp rcx, (window.len() as i32 - (most - least)) / 4
                ; jae =>outside
            );
        }
    }

    fn operand(&mut self, run: &Run, source: Source) -> Operand {
        match source {
            Source::Register(register) => Operand::Memory(RBP, None, register.offset()),
            Source::Memory { base, offset } => {
                Operand::Memory(R14, Some(self.base_register(base)), offset)
            }
            Source::Node(node) => {
                let (host, lane) = run.packs.place(node);
                Operand::Lane(host, lane)
            }
        }
    }

    /// The host register with `sources` in its lanes: a pack's own, or else `spare`.
    fn gather(&mut self, run: &Run, sources: [Option<Source>; 4], spare: u8) -> u8 {
        if let Some(at) = self.steady_vector(sources) {
            emit!(self; vmovdqa Rx(spare), [r14 + at]);
            return spare;
        }
        let places = sources.map(|source| match source? {
            Source::Node(node) => Some((node, run.packs.place(node))),
            _ => None,
        });
        let (mut host, mut missing) = (spare, sources);
        if let Some((node, (from, _))) = places.into_iter().flatten().next() {
            let lanes = places.map(|place| Some(place?.1).filter(|it| it.0 == from).map(|it| it.1));
            let fills_all_lanes = run.graph.nodes[node].operation == Operation::Divide;
            if fills_all_lanes || (0..).zip(lanes).all(|(at, it)| it.is_none_or(|it| it == at)) {
                host = from;
            } else {
                emit!(self; vpshufd Rx(spare), Rx(from), order(lanes.map(|it| it.unwrap_or(0))));
            }
            missing = std::array::from_fn(|at| sources[at].filter(|_| lanes[at].is_none()));
        } else if let Some(first) = sources.into_iter().flatten().next() {
            let operand = self.operand(run, first);
            self.asm.broadcast(spare, operand);
            missing = sources.map(|source| source.filter(|&it| it != first));
        }
        for (lane, source) in (0..).zip(missing) {
            if let Some(source) = source {
                let operand = self.operand(run, source);
                self.asm.insert(spare, host, lane, operand);
                host = spare;
            }
        }
        host
    }

    fn compute(&mut self, run: &Run, pack: &Pack) {
        let [left, right] = [0, 1].map(|side| match pack.sources(&run.graph, side) {
            [first, ..] if pack.operation == Operation::Divide => [first; 4],
            sources => sources,
        });
        let (d, a, slow) = (pack.host, self.gather(run, left, 5), self.slow());
        let b = if right == left { a } else { self.gather(run, right, 6) };
        let lanes = Lanes { d, a, b, used: pack.nodes.map(|node| node.is_some()) };
        match pack.operation {
            Operation::Add => {
                use Operation::{Add, Multiply, Subtract};
                let checked = |&source: &Source| {
                    matches!(source, Source::Node(node)
                        if matches!(run.graph.nodes[node].operation, Add | Subtract | Multiply))
                };
                self.packed_sum(lanes, left.iter().chain(&right).flatten().all(checked), slow);
            }
            Operation::Subtract => self.packed_exact_sum(lanes, true, slow),
            Operation::Multiply => self.packed_product(lanes, slow),
            Operation::Divide => self.quotient(Assist::Divide, d, a, b),
            Operation::Truncate => self.truncate(d, a),
            Operation::Copy => emit!(self; vmovdqa Rx(d), Rx(a)),
        }
    }

    fn store_results(&mut self, run: &Run) {
        let mut in_rcx = None;
        for (register, source) in run.graph.results() {
            let at = register.offset();
            match self.operand(run, source) {
                _ if self.path.known.lane_of(register).is_some() => {}
                // Integer code is about to read these, and gets them soonest from an integer store.
                Operand::Lane(host, lane @ 0..2) if run.graph.is_exported(register) => {
                    if in_rcx.replace(host) != Some(host) {
                        emit!(self; vmovq rcx, Rx(host); rorx rdx, rcx, 32);
                    }
                    emit!(self; mov [rbp + at], Rd([RCX, RDX][usize::from(lane)]));
                }
                Operand::Lane(host, lane) => self.store_lanes(&[Unstored { register, host, lane }]),
                memory @ Operand::Memory(..) => {
                    self.asm.broadcast(0, memory);
                    emit!(self; vmovd [rbp + at], xmm0);
                }
            }
            if register == Vector::Acc {
                emit!(self; mov BYTE [rbp + in_core!(regs.acc_overflowed)], 0);
            }
        }
        let causes = run.graph.nodes.iter().fold(0, |causes, node| match node.operation {
            Operation::Truncate | Operation::Copy => causes,
            Operation::Divide => causes | Registers::FCR31_DIVIDE_CAUSES,
            _ => causes | Registers::FCR31_RANGE_CAUSES,
        });
        self.path.known.range_causes_clear |= causes & Registers::FCR31_RANGE_CAUSES != 0;
        emit!(self; and DWORD [rbp + in_core!(regs.fcr31)], !causes as i32);
    }
}
