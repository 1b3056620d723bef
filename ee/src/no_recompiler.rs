//! Stands in for the recompiler on hosts that have none.

use crate::debug::Traps;
use crate::interpreter::Next;
use crate::{Bus, Core};

pub enum Recompiler {}

impl Recompiler {
    pub fn new(_code_bytes: usize) -> Option<Self> {
        None
    }

    pub fn run(&mut self, _: &mut Core, _: &mut dyn Bus, _: &Traps) -> Option<Next> {
        match *self {}
    }
}
