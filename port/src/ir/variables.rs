//! Puts numbered variables, such as registers or stack slots, into single assignment form.
//!
//! A block that reads a variable before it writes it gets a phi. Most of those turn out to have one
//! value, and [`Function::simplify`] removes them.

use super::{BlockId, Function, Op, Type, Value};

/// What the variables are.
pub trait Source {
    fn ty(&self, variable: usize) -> Type;

    /// The value as the function begins.
    fn first(&mut self, function: &mut Function, variable: usize) -> Value;

    /// The value that the last write stands for.
    fn settle(&mut self, _: &mut Function, _variable: usize, written: Value) -> Value {
        written
    }

    fn made_phi(&mut self, _: &mut Function, _variable: usize, _: BlockId, _: Value) {}
}

pub struct Variables<S> {
    pub source: S,
    count: usize,
    /// By block and variable, the last value so far.
    last: Vec<Option<Value>>,
    is_done: Vec<bool>,
    open_phis: Vec<(Value, BlockId, usize)>,
}

impl<S: Source> Variables<S> {
    pub fn new(source: S, count: usize, blocks: usize) -> Self {
        let (last, is_done) = (vec![None; count * blocks], vec![false; blocks]);
        Self { source, count, last, is_done, open_phis: Vec::new() }
    }

    pub fn write(&mut self, block: BlockId, variable: usize, value: Value) {
        self.last[block * self.count + variable] = Some(value);
    }

    pub fn read(&mut self, function: &mut Function, start: BlockId, variable: usize) -> Value {
        let mut block = start;
        let value = loop {
            if let Some(written) = self.last[block * self.count + variable] {
                break self.source.settle(function, variable, written);
            }
            match function.blocks[block].predecessors[..] {
                [] => break self.source.first(function, variable),
                [only] if self.is_done[only] => block = only,
                _ => {
                    let phi = function.pin(block, Op::Phi, self.source.ty(variable), &[]);
                    self.source.made_phi(function, variable, block, phi);
                    self.open_phis.push((phi, block, variable));
                    break phi;
                }
            }
        };
        self.write(block, variable, value);
        self.write(start, variable, value);
        value
    }

    pub fn end_block(&mut self, block: BlockId) {
        self.is_done[block] = true;
    }

    /// Gives each phi its arguments, once every block has ended.
    pub fn finish(&mut self, function: &mut Function) {
        while let Some((phi, block, variable)) = self.open_phis.pop() {
            let predecessors = function.blocks[block].predecessors.clone();
            function[phi].args =
                predecessors.into_iter().map(|from| self.read(function, from, variable)).collect();
        }
    }
}
