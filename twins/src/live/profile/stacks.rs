//! Keeps each thread's stack of calls, from nothing but where the EE jumps.
//!
//! | A jump | Is |
//! |-|-|
//! | to where the innermost call returns, with the sp that it had | a return |
//! | that has set ra | a call |
//! | to another function's start, with the innermost call's sp | a tail call, which counts as a call |
//! | to an exception vector | a pause. The stack is *parked* until that pc and sp come back |
//! | through ra to anywhere else | `longjmp` or a coroutine's switch, which leaves the calls below the new sp |

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_bios::ee::{INJECTED_EXIT, INJECTED_STACK};
use twinstep_ee::{Core, Exception, Follower};

use super::tree::{CallTree, NodeId, ROOT};
use crate::abi::{self, Frame, RA, TRAMPOLINE};
use crate::memory::read_number;

const JR_RA: u32 = 0x03e0_0008;
const J: u32 = 2;
/// More calls than this on all stacks together are ones that will never return.
const MOST_CALLS: usize = 1 << 20;
/// A function's frame is never larger. An sp that rises further has moved to another stack.
const LARGEST_FRAME: u32 = 1 << 20;

#[derive(Clone, Copy)]
struct Call {
    node: NodeId,
    address: u32,
    /// Its pc is 0 for a function that was already running when it was first seen.
    returns_to: Frame,
    /// Whether it is a tail call, which returns for its caller too.
    is_tail: bool,
}

#[derive(Default)]
pub struct Stacks {
    pub tree: CallTree,
    /// Where functions start, by their symbols and by the calls so far.
    pub starts: FxHashSet<u32>,
    /// Outermost first. Empty while the kernel runs.
    running: Vec<Call>,
    /// By the pc and the sp with which each goes on.
    parked: FxHashMap<(u32, u32), Vec<Call>>,
    parked_calls: usize,
    /// Time up to here has been counted.
    cycle: u64,
    /// Where the last run ended. `None` before the first.
    paused_at: Option<Frame>,
}

/// The kernel has the memory below programs, and its own segments.
fn is_in_program(pc: u32) -> bool {
    (0x8_2000..0x8000_0000).contains(&pc)
}

/// The branch whose delay slot has just run.
fn last_branch(core: &Core) -> u32 {
    read_number(core, core.came_from().wrapping_sub(4), 4).unwrap_or(0) as u32
}

fn is_register_jump(word: u32) -> bool {
    word & !(31 << 21) == JR_RA & !(31 << 21)
}

/// J, JR or B.
fn is_jump(word: u32) -> bool {
    word >> 26 == J || is_register_jump(word) || word >> 16 == 0x1000
}

impl Stacks {
    /// Call when the game has been put back to another moment.
    pub fn forget_place(&mut self) {
        (self.running, self.parked, self.parked_calls, self.paused_at) = Default::default();
    }

    fn innermost(&self) -> NodeId {
        self.running.last().map_or(ROOT, |call| call.node)
    }

    fn count_time(&mut self, core: &Core) {
        let (node, before) = (self.innermost(), std::mem::replace(&mut self.cycle, core.cycle));
        self.tree.nodes[node].own_cycles += core.cycle.saturating_sub(before);
    }

    fn push(&mut self, address: u32, returns_to: Frame, is_tail: bool) {
        if self.running.len() >= MOST_CALLS {
            self.running.clear();
        }
        let node = self.tree.call(self.innermost(), address);
        if self.tree.nodes[node].calls == 1 {
            self.starts.insert(address);
        }
        self.running.push(Call { node, address, returns_to, is_tail });
    }

    fn park(&mut self, stack: Vec<Call>, goes_on: Frame) {
        if self.parked_calls > MOST_CALLS {
            (self.parked, self.parked_calls) = Default::default();
        }
        if !stack.is_empty() {
            self.parked_calls += stack.len();
            let replaced = self.parked.insert((goes_on.pc, goes_on.sp), stack);
            self.parked_calls -= replaced.map_or(0, |stack| stack.len());
        }
    }

    fn unpark(&mut self, here: Frame) -> bool {
        let Some(stack) = self.parked.remove(&(here.pc, here.sp)) else { return false };
        self.parked_calls -= stack.len();
        self.running = stack;
        true
    }

    fn take_exception(&mut self, core: &Core, here: Frame) {
        let is_system_call = core.cop0.cause.code() == Exception::Syscall.code();
        let pc = core.cop0.epc.wrapping_add(if is_system_call { 4 } else { 0 });
        let stack = std::mem::take(&mut self.running);
        self.park(stack, Frame { pc, ..here });
    }

    /// With no stack: a thread goes on, or one begins, or a handler does.
    fn begin(&mut self, core: &Core, here: Frame) {
        if self.unpark(here) || !is_in_program(here.pc) {
            return;
        }
        let caller = Frame::of_caller(&core.regs);
        if self.paused_at.is_some() && !is_in_program(caller.pc) && !is_in_program(core.came_from())
        {
            return self.push(here.pc, caller, false);
        }
        let (node, returns_to) = (self.tree.child(ROOT, here.pc), Frame { pc: 0, ..here });
        self.running.push(Call { node, address: here.pc, returns_to, is_tail: false });
    }

    /// Returns whether the innermost call has returned to `here`.
    fn take_return(&mut self, core: &Core, here: Frame) -> bool {
        if self.running.last().is_none_or(|call| call.returns_to != here) {
            return false;
        }
        while self.running.pop().is_some_and(|call| call.is_tail) {}
        if self.running.is_empty() {
            self.begin(core, here);
        }
        true
    }

    fn take_tail_call(&mut self, address: u32, returns_to: Frame) {
        // Functions that tail-call one another in a ring would otherwise go ever deeper.
        let first = self.running.iter().rposition(|call| !call.is_tail).unwrap_or(0);
        match self.running[first..].iter().position(|call| call.address == address) {
            Some(index) => {
                self.tree.repeat_call(self.innermost(), self.running[first + index].node);
                self.running.truncate(first + index + 1);
            }
            None => self.push(address, returns_to, true),
        }
    }

    /// The code has gone to `here` by `longjmp`, by an exception of C++, or to another coroutine.
    fn take_escape(&mut self, core: &Core, here: Frame) {
        let mut left = self.running.clone();
        if let Some(&Call { returns_to, .. }) = left.last() {
            while left.pop().is_some_and(|call| call.is_tail) {}
            self.park(left, returns_to);
        }
        if self.unpark(here) {
            return;
        }
        while self.running.pop_if(|call| call.returns_to.sp <= here.sp).is_some() {}
        if self.running.is_empty() {
            self.begin(core, here);
        } else if self.starts.contains(&here.pc) {
            self.push(here.pc, Frame { pc: 0, ..here }, false);
        }
    }
}

impl Follower for Stacks {
    fn jumped(&mut self, core: &Core) {
        self.count_time(core);
        let (here, ra) = (Frame::here(&core.regs), abi::address_in(&core.regs, RA));
        if !is_in_program(here.pc) && core.cop0.status.exl() {
            return self.take_exception(core, here);
        }
        let Some(&innermost) = self.running.last() else { return self.begin(core, here) };
        // A twin takes over at the trampoline, and says where the code goes on.
        if self.take_return(core, here) || here.pc == TRAMPOLINE {
            return;
        }
        let entry_sp = innermost.returns_to.sp;
        if here.pc == ra {
            if last_branch(core) == JR_RA {
                self.take_escape(core, here);
            }
        } else if ra == core.came_from().wrapping_add(4) {
            self.push(here.pc, Frame { pc: ra, ..here }, false);
        } else if here.sp >= entry_sp && here.pc != innermost.address {
            // With no symbols, a jump to before its own start is the one sure way out of a function.
            let is_way_out = || here.pc < innermost.address && last_branch(core) >> 26 == J;
            let is_whole = innermost.returns_to.pc != 0;
            if self.starts.contains(&here.pc) && is_jump(last_branch(core))
                || is_whole && is_way_out()
            {
                self.take_tail_call(here.pc, innermost.returns_to);
            } else if is_whole
                && (1..LARGEST_FRAME).contains(&(here.sp - entry_sp))
                && is_register_jump(last_branch(core))
            {
                self.take_escape(core, here);
            }
        }
    }

    fn paused(&mut self, core: &Core) {
        self.count_time(core);
        self.paused_at = Some(Frame::here(&core.regs));
    }

    fn resumed(&mut self, core: &Core) {
        // Time between runs is a twin's or a stall's, unless the kernel has been asleep.
        if self.running.is_empty() {
            self.cycle = core.cycle;
        }
        self.count_time(core);
        let (here, caller) = (Frame::here(&core.regs), Frame::of_caller(&core.regs));
        let Some(&innermost) = self.running.last() else { return self.begin(core, here) };
        let Some(before) = self.paused_at.filter(|&before| before != here) else { return };
        if !is_in_program(here.pc) && core.cop0.status.exl() {
            self.take_exception(core, here);
        } else if INJECTED_STACK.contains(&here.sp.wrapping_sub(1))
            && !INJECTED_STACK.contains(&before.sp.wrapping_sub(1))
        {
            let stack = std::mem::take(&mut self.running);
            self.park(stack, before);
            if !self.unpark(here) {
                self.push(here.pc, Frame { pc: INJECTED_EXIT, ..here }, false);
            }
        } else if !self.take_return(core, here)
            && caller.pc == TRAMPOLINE
            && here.pc != TRAMPOLINE
            && here.pc != innermost.address
        {
            self.push(here.pc, caller, false);
        }
    }
}
