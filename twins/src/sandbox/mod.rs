//! Running a function, guest or native, so that everything it does can be taken back.
//!
//! No event is taken inside the sandbox, so nothing but the function changes the state. A run costs
//! what it touches: memory is journalled by the store, and the registers and VU0 are saved only
//! when something first reaches for them.

pub mod abi;
pub mod callee;
pub mod memory;
pub mod stop;

use std::cell::RefCell;
use std::ops::Range;

use twinstep_ee::{Core, CpuState, FastPaths, Journalist, Observer, Place, Vu0Registers, Vu0State};

use abi::Abi;
use callee::{CallLog, Stub, Watched};
use memory::{Journal, Mark, Span};
pub use stop::Stop;

/// Guest instructions that one call may run: about a frame's worth.
pub const BUDGET: u64 = 5_000_000;
/// Where a call that no guest code has made returns to. Nothing is ever fetched from it.
pub const RETURN_ADDRESS: u32 = 0xffff_fff0;
/// Such a call's stack: just under the lowest address that a program loads at.
const STACK_TOP: u32 = 0xf_ff00;
/// A stack pointer further down than this belongs to another stack.
const DEEPEST_STACK: u32 = 0x10_0000;

/// A flag for each way that each instruction of a function has branched.
#[derive(Clone, Debug, Default)]
pub struct Branches {
    pub start: u32,
    pub ways: Vec<u8>,
    /// Set when a way is taken for the first time.
    pub grew: bool,
}

impl Branches {
    pub const fn way(taken: bool) -> u8 {
        1 << taken as u8
    }
}

/// Buffers and settings that last from run to run.
#[derive(Default)]
pub struct Sandbox {
    pub abi: Abi,
    pub journal: Journal,
    pub stubs: Vec<Stub>,
    pub watched: Vec<Watched>,
    pub calls: CallLog,
    pub branches: Branches,
    /// Collects the spans that are read, while it is `Some`.
    pub reads: Option<RefCell<Vec<Span>>>,
    /// Counts cycles by the pipeline model instead of one an instruction.
    pub timed: bool,
    /// Makes a twin call the originals of other hooks.
    pub originals_only: bool,
    /// Whether the run has entered the twin of another hook.
    pub nested: bool,
    pub budget: u64,
    pub(crate) loans: crate::api::guest::Loans,
    /// Spare allocations for making up cases.
    pub buffers: Vec<Vec<u8>>,
    entry_sp: u32,
    lowest_sp: u32,
    mark: Mark,
    turns: Vec<usize>,
    cpu: CpuState,
    has_cpu: bool,
    vu0: Box<Vu0State>,
    has_vu0: bool,
    /// From before `vu0` was saved, if that has happened.
    vu0_registers: Option<Vu0Registers>,
}

impl Sandbox {
    pub fn new(abi: Abi) -> Self {
        Self { abi, ..Self::default() }
    }

    /// Starts a run, which [`rollback`](Self::rollback) or [`commit`](Self::commit) ends.
    #[inline]
    pub fn begin(&mut self, core: &Core) {
        self.mark = self.journal.mark();
        self.entry_sp = abi::address_in(&core.regs, abi::SP);
        self.lowest_sp = self.entry_sp;
        self.budget = BUDGET;
        (self.has_cpu, self.has_vu0, self.nested) = (false, false, false);
        self.vu0_registers = None;
        self.calls.clear();
        self.loans.clear();
        self.turns.clear();
        self.turns.resize(self.stubs.len(), 0);
    }

    #[inline]
    pub fn rollback(&mut self, core: &mut Core) {
        self.journal.undo(core, self.mark);
        self.restore_registers(core);
    }

    /// Ends a run, keeping only what it did to memory, which stays in the journal.
    #[inline]
    pub fn restore_registers(&mut self, core: &mut Core) {
        if self.has_cpu {
            core.restore_cpu(&self.cpu);
        }
        if self.has_vu0 {
            core.restore_vu0(&self.vu0);
        }
        if let Some(registers) = &self.vu0_registers {
            core.vu0.regs.clone_from(registers);
        }
    }

    #[inline]
    pub fn commit(&mut self) {
        self.journal.clear();
    }

    /// Must come before any change to the EE's registers.
    #[inline]
    pub fn save_cpu(&mut self, core: &Core) {
        if !std::mem::replace(&mut self.has_cpu, true) {
            core.save_cpu(&mut self.cpu);
        }
    }

    /// Must come before any change to VU0.
    #[inline]
    pub fn save_vu0(&mut self, core: &Core) {
        if !std::mem::replace(&mut self.has_vu0, true) {
            core.save_vu0(&mut self.vu0);
        }
    }

    /// Adds a stub, in place of any other for its function.
    pub fn set_stub(&mut self, stub: Stub) {
        self.stubs.retain(|other| other.address != stub.address);
        self.stubs.push(stub);
        self.turns.resize(self.stubs.len(), 0);
    }

    pub fn lowest_sp(&self) -> u32 {
        self.lowest_sp
    }

    pub fn used_vu0(&self) -> bool {
        self.has_vu0
    }

    #[inline]
    pub fn note_read(&self, span: Span) {
        if let Some(reads) = &self.reads {
            reads.borrow_mut().push(span);
        }
    }

    #[inline]
    pub fn note_stack(&mut self, sp: u32) {
        if sp < self.lowest_sp && self.entry_sp - sp < DEEPEST_STACK {
            self.lowest_sp = sp;
        }
    }

    /// The plain addresses of the stack that this run has used, which is dead once it returns.
    #[inline]
    pub fn dead_stack(&self, core: &Core) -> Range<u32> {
        Span::locate(core, self.lowest_sp, self.entry_sp - self.lowest_sp).map_or(0..0, Span::range)
    }

    /// Fills `writes` with what this run has left outside dead stack, in the order of its stores.
    #[inline]
    pub fn collect_writes(&self, core: &Core, writes: &mut Journal) {
        let dead = self.dead_stack(core);
        writes.clear();
        for &span in self.journal.since(self.mark) {
            if !dead.contains(&span.start) {
                writes.note(core, span);
            }
        }
    }

    /// Runs `call` wherever the guest happens to be, on a stack of its own. If it ends well, its
    /// writes stay; the registers are put back either way.
    pub fn run_aside<R>(
        &mut self,
        core: &mut Core,
        gp: Option<u32>,
        call: impl FnOnce(&mut Self, &mut Core) -> Result<R, Stop>,
    ) -> Result<R, Stop> {
        let mut interrupted = CpuState::default();
        core.save_cpu(&mut interrupted);
        step_aside(core, gp);
        self.begin(core);
        let result = call(self, core);
        let mut writes = Journal::default();
        self.collect_writes(core, &mut writes);
        self.rollback(core);
        core.restore_cpu(&interrupted);
        let result = result?;
        writes.apply(core, &mut self.journal);
        self.commit();
        Ok(result)
    }

    /// Whether a call to `address` has to go through [`run_function`](Self::run_function).
    #[inline]
    pub fn intercepts(&self, address: u32) -> bool {
        self.stubs.iter().any(|stub| stub.address == address)
            || self.watched.iter().any(|watched| watched.address == address)
    }

    /// Runs the guest function at pc, which a twin calls, until it returns to [`RETURN_ADDRESS`].
    #[inline]
    pub fn run_callee(&mut self, core: &mut Core, fast: &mut FastPaths<'_>) -> Result<(), Stop> {
        if self.timed || !self.stubs.is_empty() || !self.watched.is_empty() {
            return self.run_function(core, true);
        }
        let sp = abi::address_in(&core.regs, abi::SP);
        while (core.regs.pc, abi::address_in(&core.regs, abi::SP)) != (RETURN_ADDRESS, sp) {
            let mut budget = self.budget;
            let mut watcher = Watcher::<false> { sandbox: self, returns: [RETURN_ADDRESS; 2] };
            let exit = fast.run_sandboxed(core, &mut budget, &mut watcher);
            self.budget = budget;
            Stop::from_exit(exit, core.regs.pc)?;
        }
        Ok(())
    }

    /// Runs the guest function at pc until it returns to ra. A stub or a watch applies to that
    /// function itself only if it is a `callee`.
    #[inline]
    pub fn run_function(&mut self, core: &mut Core, callee: bool) -> Result<(), Stop> {
        let frame = |core: &Core| {
            (abi::address_in(&core.regs, abi::RA), abi::address_in(&core.regs, abi::SP))
        };
        self.save_cpu(core);
        let outer = frame(core);
        // The watched call that is under way. What that calls is its own business.
        let mut inner = None;
        let mut arrived = callee;
        loop {
            let pc = core.regs.pc;
            if arrived {
                let here = (pc, abi::address_in(&core.regs, abi::SP));
                if here == outer {
                    return Ok(());
                }
                inner = inner.filter(|&inner| inner != here);
                let watched = self.watched.iter().position(|watched| watched.address == pc);
                if let (Some(index), None) = (watched, inner) {
                    self.log_call(core, self.abi, index);
                    inner = Some(frame(core));
                }
                if let Some(index) = self.stubs.iter().position(|stub| stub.address == pc) {
                    self.budget = self.budget.checked_sub(1).ok_or(Stop::Budget { pc })?;
                    self.answer(core, index)?;
                    continue;
                }
            }
            let returns = [outer.0, inner.unwrap_or(outer).0];
            let mut budget = self.budget;
            let exit = if self.timed {
                core.run_sandboxed(&mut budget, &mut Watcher::<true> { sandbox: self, returns })
            } else {
                core.run_sandboxed(&mut budget, &mut Watcher::<false> { sandbox: self, returns })
            };
            self.budget = budget;
            Stop::from_exit(exit, core.regs.pc)?;
            arrived = true;
        }
    }
}

/// Sets the registers up for a call that no guest code makes.
pub fn step_aside(core: &mut Core, gp: Option<u32>) {
    const COPROCESSORS_USABLE: u32 = 0x6000_0000;
    core.cop0.status.0 |= COPROCESSORS_USABLE;
    abi::set_address(&mut core.regs, abi::SP, STACK_TOP);
    abi::set_address(&mut core.regs, abi::RA, RETURN_ADDRESS);
    if let Some(gp) = gp {
        abi::set_address(&mut core.regs, abi::GP, gp);
    }
}

struct Watcher<'a, const TIMED: bool> {
    sandbox: &'a mut Sandbox,
    returns: [u32; 2],
}

impl<const TIMED: bool> Observer for Watcher<'_, TIMED> {
    const TIMED: bool = TIMED;

    #[inline(always)]
    fn load(&mut self, _: &Core, place: Place, bytes: u32) {
        if self.sandbox.reads.is_some()
            && let Some(span) = Span::at(place, bytes)
        {
            self.sandbox.note_read(span);
        }
    }

    #[inline]
    fn store(&mut self, core: &Core, place: Place, bytes: u32) {
        self.sandbox.note_stack(abi::address_in(&core.regs, abi::SP));
        if let Some(span) = Span::at(place, bytes) {
            self.sandbox.journal.note(core, span);
        }
    }

    #[inline]
    fn vu0(&mut self, core: &Core) {
        self.sandbox.save_vu0(core);
    }

    #[inline(always)]
    fn branch(&mut self, pc: u32, taken: bool) {
        let branches = &mut self.sandbox.branches;
        if let Some(ways) = branches.ways.get_mut(pc.wrapping_sub(branches.start) as usize / 4) {
            branches.grew |= *ways & Branches::way(taken) == 0;
            *ways |= Branches::way(taken);
        }
    }

    #[inline]
    fn jump(&mut self, _: u32, target: u32) -> bool {
        self.returns.contains(&target) || self.sandbox.intercepts(target)
    }
}

impl Journalist for Watcher<'_, false> {
    #[inline]
    fn overwritten(&mut self, place: Place, old: &[u8; 16]) {
        if let Some(span) = Span::at(place, 16) {
            self.sandbox.journal.note_earlier(span.start, old);
        }
    }

    #[inline]
    fn vu0_registers(&mut self, core: &Core) {
        if !self.sandbox.has_vu0 {
            self.sandbox.vu0_registers.get_or_insert_with(|| core.vu0.regs.clone());
        }
    }
}
