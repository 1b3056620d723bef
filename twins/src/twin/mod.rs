//! Running a twin: on a stack of its own, in turns that each end where it has to wait.
//!
//! What it waits for is its driver's business. A native call lets the machine do it, and a
//! comparison answers with what the original got.

pub mod aside;
mod callee;
mod cop2;
mod copies;
pub mod fiber;
pub mod history;
pub mod host;
mod mirror;
mod overflow;
pub mod stack;
pub mod step;
pub mod stubs;
pub mod vu0;
mod watchdog;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use twinstep_ee::{Access, Core};
use twinstep_pack::__private::{Declaration, Register};

pub use self::watchdog::on_thread_stack;

use self::copies::Copies;
use self::history::History;
use self::mirror::Mirror;
use self::stack::Stack;
use self::stubs::Stubs;
use self::vu0::Vu0Views;
use crate::abi::{self, A0, Abi};
use crate::against::Rebuilt;
use crate::against::calls::Calls;
use crate::memory::{Journal, Span};
use crate::program::bind::{Hook, Watched};
use crate::program::links::{Helpers, Links};
use crate::stop::Stop;

/// Guest instructions from one crossing to the next, unless the caller says otherwise: about a
/// frame's worth. A twin may reach into the guest as often.
pub const DEFAULT_BUDGET: u64 = 5_000_000;

/// Why a twin's turn has ended before the twin has. The registers hold any arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wait {
    /// Native only: the function at pc is to run, and to return to the trampoline.
    Call {
        passes_hook: bool,
    },
    /// Apart only: the guest code at pc is this one of the watched functions.
    Declared(usize),
    /// Apart only: the twin calls the function at pc, and each of its calls is compared.
    AnyCall,
    SystemCall,
    Outside(Access),
    Pause,
    /// The twin or its callee has run for long, and may be waiting for memory to change.
    Spin,
}

/// A register that the twin has set itself.
#[derive(Clone, Copy)]
pub struct HandSet {
    pub register: Register,
    pub old: u128,
    /// Otherwise it may have been meant for a callee.
    pub is_after_last_call: bool,
}

/// The twin's side of one call. Its buffers last from call to call.
pub struct Side {
    pub links: Arc<Links>,
    /// The machine runs its callees. Otherwise they run apart from it, in the twin's turn.
    pub is_native: bool,
    pub helpers: Helpers,
    pub budget: u64,
    pub watched: Arc<[Watched]>,
    pub stubs: Stubs,
    /// The arguments, and then the result.
    pub words: Vec<u64>,
    /// What this turn has overwritten.
    pub journal: Journal,
    /// What this turn has read.
    pub reads: Vec<Span>,
    pub stack: Stack,
    pub dead: Vec<Span>,
    pub hand_set: Vec<HandSet>,
    pub vu0: Vu0Views,
    pub history: History,
    /// Cycles, beyond those that the twin states.
    pub charged: u64,
    /// Whether the call has entered the twin of another hook.
    pub used_helper: bool,
    /// In a comparison, the functions that it has called through pointers.
    pub pointer_targets: FxHashSet<u32>,
    /// Whether the twin keeps its original's frame, and what that takes.
    pub has_frame: bool,
    pub mirror: Mirror,
    copies: Copies,
    pub compares_every_call: bool,
    /// What it has last called, and with how many variable arguments.
    pub callee: Option<(&'static Declaration, usize)>,
    /// Whether a comparison needs to hear what this native turn reads and writes.
    pub is_observed: bool,
    pub has_written: bool,
    /// For a twin that is a function of another build; and in a made-up case of it, both sides' calls.
    pub rebuilt: Option<Arc<Rebuilt>>,
    pub calls: Option<Box<Calls>>,
    /// The hooked function.
    address: u32,
    /// The first argument register, which may hold the address for the result.
    first_argument: u32,
    /// What is left of the budget in this turn.
    left: u64,
    pub stop: Option<Stop>,
}

impl Side {
    pub fn new(links: Arc<Links>) -> Self {
        Self {
            links,
            is_native: false,
            helpers: Helpers::Bound,
            budget: DEFAULT_BUDGET,
            watched: Arc::new([]),
            stubs: Stubs::default(),
            words: Vec::new(),
            journal: Journal::default(),
            reads: Vec::new(),
            stack: Stack::default(),
            dead: Vec::new(),
            hand_set: Vec::new(),
            vu0: Vu0Views::default(),
            history: History::default(),
            charged: 0,
            used_helper: false,
            pointer_targets: FxHashSet::default(),
            has_frame: false,
            mirror: Mirror::new(),
            copies: Copies::default(),
            compares_every_call: false,
            callee: None,
            is_observed: false,
            has_written: false,
            rebuilt: None,
            calls: None,
            address: 0,
            first_argument: 0,
            left: 0,
            stop: None,
        }
    }

    #[inline]
    pub fn abi(&self) -> Abi {
        self.links.image.abi
    }

    /// Starts a call of no function in particular, on the stack as it is.
    #[inline]
    pub fn begin_bare(&mut self, core: &Core) {
        self.stack = Stack::at(abi::address_in(&core.regs, abi::SP), 0);
        self.first_argument = abi::address_in(&core.regs, A0);
        self.dead.clear();
        self.hand_set.clear();
        self.pointer_targets.clear();
        self.history.clear();
        (self.charged, self.used_helper, self.stop) = (0, false, None);
        (self.has_frame, self.compares_every_call) = (false, false);
        self.begin_turn();
    }

    /// Starts a call of `hook`, whose function is about to run.
    #[inline]
    pub fn begin(&mut self, core: &Core, hook: &Hook) {
        self.begin_bare(core);
        (self.address, self.stack.frame_bytes) = (hook.address(), hook.frame_bytes);
        self.has_frame = hook.twin.has_frame;
        self.compares_every_call = hook.twin.compares_every_call && !self.is_native;
        if self.has_frame {
            self.mirror.begin(&core.regs);
        }
        self.rebuilt.clone_from(&hook.rebuilt);
        self.abi().arguments(core, hook.function, &mut self.words, &mut self.reads);
    }

    /// Forgets what the last turn touched.
    #[inline]
    pub fn begin_turn(&mut self) {
        self.journal.clear();
        self.reads.clear();
        self.mirror.close();
        self.copies.clear();
        (self.left, self.has_written) = (self.budget, false);
    }

    /// Leaves the result of a twin that has ended where its function would.
    #[inline]
    pub fn set_result(&mut self, core: &mut Core, hook: &Hook) -> Result<(), Stop> {
        if self.has_frame {
            self.restore_entry(core);
        }
        let result = hook.function.result;
        let words = &self.words[self.words.len() - result.words()..];
        self.links.image.abi.set_result(core, &mut self.journal, self.first_argument, result, words)
    }

    /// `None` if the turn's budget does not have that much left.
    #[inline]
    pub fn spend(&mut self, instructions: u64) -> Option<()> {
        self.left = self.left.checked_sub(instructions)?;
        Some(())
    }

    /// How much of its budget the last turn spent.
    pub fn spent(&self) -> u64 {
        self.budget.saturating_sub(self.left)
    }

    pub fn first_argument(&self) -> u32 {
        self.first_argument
    }

    pub fn set_first_argument(&mut self, value: u32) {
        self.first_argument = value;
    }
}

pub fn register(core: &Core, register: Register) -> u128 {
    match register {
        Register::General(number) => core.regs.gpr[usize::from(number) % 32],
        Register::Float(number) => core.regs.fpr[usize::from(number) % 32].into(),
        Register::Vector(number) => bytemuck::cast(core.vu0.regs.vf[usize::from(number) % 32]),
        Register::InterruptsEnabled => core.cop0.status.eie().into(),
    }
}

pub fn set_register(core: &mut Core, register: Register, value: u128) {
    match register {
        Register::General(0) | Register::Vector(0) => {}
        Register::General(number) => core.regs.gpr[usize::from(number) % 32] = value,
        Register::Float(number) => core.regs.fpr[usize::from(number) % 32] = value as u32,
        Register::Vector(number) => {
            core.vu0.regs.vf[usize::from(number) % 32] = bytemuck::cast(value);
        }
        Register::InterruptsEnabled => {
            core.write_cop0(host::STATUS.into(), core.cop0.status.with_eie(value != 0).0);
        }
    }
}
