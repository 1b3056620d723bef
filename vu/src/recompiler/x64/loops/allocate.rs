//! Which values are in host registers. One that has to make room goes to a *home* in the context.

use std::ops::Range;

use super::super::Assembler;
use super::super::context::HOMES;
use super::graph::{Graph, Value};
use super::ymm::{Opcode, Operand, Ymm, wide};

/// `ymm0` to `ymm2` hold nothing between nodes, and `ymm15` has the checks.
const REGISTERS: Range<Ymm> = 3..15;

pub(super) struct Allocator {
    held: [Option<Value>; 16],
    /// The registers that the current node has been given.
    locked: u16,
    /// For each value, the steps that have yet to read it, the soonest last.
    uses: Vec<Vec<usize>>,
    /// For each value, where memory has it.
    homes: Vec<Option<Operand>>,
    homes_used: usize,
}

impl Allocator {
    /// `steps` are the nodes in the order of their code.
    pub fn new(graph: &Graph, steps: &[Value]) -> Self {
        let mut uses = vec![Vec::new(); graph.nodes.len()];
        for (step, value) in steps.iter().enumerate().rev() {
            for operand in graph.nodes[value.0].operands() {
                uses[operand.0].push(step);
            }
        }
        Self { held: [None; 16], locked: 0, homes: vec![None; uses.len()], uses, homes_used: 0 }
    }

    /// Whether the context has all the homes that were given out.
    pub fn has_fitted(&self) -> bool {
        self.homes_used <= HOMES
    }

    pub fn set_home(&mut self, value: Value, home: Operand) {
        self.homes[value.0] = Some(home);
    }

    /// The displacement of a home that nothing else has.
    pub fn new_home(&mut self) -> i32 {
        self.homes_used += 1;
        context!(homes) + 32 * (self.homes_used as i32 - 1)
    }

    pub fn register_of(&self, value: Value) -> Option<Ymm> {
        REGISTERS.into_iter().find(|&ymm| self.held[usize::from(ymm)] == Some(value))
    }

    /// The registers that hold a value.
    pub fn in_use(&self) -> impl Iterator<Item = Ymm> {
        REGISTERS.filter(|&ymm| self.held[usize::from(ymm)].is_some())
    }

    /// Where the value is. Giving out another register can change that.
    pub fn operand(&self, value: Value) -> Operand {
        let register = self.register_of(value).map(Operand::Register);
        register.or(self.homes[value.0]).expect("a node comes after its operands")
    }

    pub fn load(&mut self, ops: &mut Assembler, value: Value) -> Ymm {
        let ymm = self.register_of(value).unwrap_or_else(|| {
            let (home, ymm) = (self.operand(value), self.assign(ops, value));
            wide(ops, Opcode::LOAD, [ymm, 0], home, None);
            ymm
        });
        self.locked |= 1 << ymm;
        ymm
    }

    /// A register for `value`: a free one, or that of the value which is read last.
    pub fn assign(&mut self, ops: &mut Assembler, value: Value) -> Ymm {
        let next_use = |&ymm: &Ymm| {
            let held = self.held[usize::from(ymm)];
            held.and_then(|value| self.uses[value.0].last().copied()).unwrap_or(usize::MAX)
        };
        // Of equals this takes the highest, which the multiplier's tree leaves alone.
        let ymm = REGISTERS.filter(|ymm| self.locked >> ymm & 1 == 0).max_by_key(next_use);
        let ymm = ymm.expect("no node locks every register");
        self.evict(ops, ymm);
        self.held[usize::from(ymm)] = Some(value);
        self.locked |= 1 << ymm;
        ymm
    }

    /// Notes that `step` has read `operands`. A result can then take the register of one of them.
    pub fn release(&mut self, step: usize, operands: &[Value]) {
        for &operand in operands {
            let uses = &mut self.uses[operand.0];
            while uses.pop_if(|used| *used == step).is_some() {}
            if let (true, Some(ymm)) = (uses.is_empty(), self.register_of(operand)) {
                self.held[usize::from(ymm)] = None;
            }
        }
        self.locked = 0;
    }

    pub fn evict_all(&mut self, ops: &mut Assembler) {
        REGISTERS.for_each(|ymm| self.evict(ops, ymm));
    }

    fn evict(&mut self, ops: &mut Assembler, ymm: Ymm) {
        let Some(value) = self.held[usize::from(ymm)].take() else { return };
        if self.homes[value.0].is_none() {
            let home = Operand::Context(self.new_home());
            wide(ops, Opcode::STORE, [ymm, 0], home, None);
            self.set_home(value, home);
        }
    }
}
