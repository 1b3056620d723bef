//! Stands in for the recompiler on hosts that have none.

use std::ops::Range;

use crate::debug::Traps;
use crate::sandbox::Sprint;
use crate::trap::Left;
use crate::{Bus, Core, Journalist, Shortcut, TrapHandler};

pub enum Recompiler {}

impl Recompiler {
    pub fn new(_core: &mut Core, _code_bytes: usize) -> Option<Self> {
        None
    }

    pub fn run(
        &mut self,
        _: &mut Core,
        _: &mut dyn Bus,
        _: &mut dyn TrapHandler,
        _: &Traps,
        _until: u64,
    ) -> Option<Left> {
        match *self {}
    }

    pub fn run_sandboxed(
        &mut self,
        _: &mut Core,
        _: &Traps,
        _budget: &mut u64,
        _: &mut impl Journalist,
    ) -> Sprint {
        match *self {}
    }

    pub fn watch(&mut self, _: &mut Core, _address: u32, _: &[Range<u32>]) {
        match *self {}
    }

    pub fn is_unchanged(&self, _: &Core, _address: u32) -> bool {
        match *self {}
    }

    pub fn open_shortcut(&mut self, _: &mut Core, _address: u32, _: &Shortcut) {
        match *self {}
    }

    pub fn count_shortcut(&mut self, _: &mut Core, _address: u32, _close: bool) -> u32 {
        match *self {}
    }
}
