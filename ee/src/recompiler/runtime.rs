//! The Rust functions that generated code calls.
//!
//! An instruction's native code handles its common case. For any other, and for the instructions
//! that have no native code, it calls [`run_site`] with its operands untouched. That puts the core
//! in the state that the interpreter would have, lets the interpreter do the work, and says
//! whether the rest of the block still holds.

use std::any::Any;
use std::io::{self, Write};
use std::mem::discriminant;
use std::panic::{self, AssertUnwindSafe};

use twinstep_float::{self as float, Flags};
use twinstep_support::convention::{self, helpers};

use super::Recompiler;
use super::blocks::{Records, Site, Step, Vector};
use super::host::{Counter, FIRST_COPY};
use super::idle::Polls;
use super::translate::{plain_load, shape};
use super::workspace::{QUOTIENT_BITS, Quotient, Workspace};
use crate::decode::{Cost, Instruction, Op};
use crate::interpreter::{Detour, Executed, Live, Next};
use crate::state::Delay;
use crate::timing::{Issue, cycles};
use crate::{Access, Bus, Core, Place, Port, Registers};

/// One stay in generated code.
pub struct Runtime<'a> {
    pub core: *mut Core,
    pub recompiler: &'a mut Recompiler,
    pub bus: &'a mut dyn Bus,
    /// The stay ends at the first exit from this cycle on, whatever the events.
    pub until: u64,
    /// `core.issued` on entry, and the instructions skipped since.
    pub issued: u64,
    /// Instructions that the interpreter had to run.
    pub interpreted: u64,
    /// What follows the site that ended the stay.
    pub left: Next,
    polls: Polls,
    /// A panic cannot unwind through generated code, so it waits here until that has returned.
    panic: Option<Box<dyn Any + Send>>,
}

impl<'a> Runtime<'a> {
    #[inline]
    pub fn new(
        core: &'a mut Core,
        recompiler: &'a mut Recompiler,
        bus: &'a mut dyn Bus,
        until: u64,
    ) -> Self {
        let (issued, left) = (core.issued, Next::Instruction);
        Self {
            core,
            recompiler,
            bus,
            until,
            issued,
            interpreted: 0,
            left,
            polls: Polls::default(),
            panic: None,
        }
    }

    /// `code` is a block that the recompiler has just found for this core.
    #[inline]
    pub fn enter(&mut self, code: usize) -> u64 {
        let (core, thunk) = (self.core, self.recompiler.thunks.enter);
        // SAFETY: `core` comes from a live exclusive reference. The thunk and the block were
        // assembled for this core's memory layout and window, as finding the block has checked, and
        // they touch only the core, its memory, and what `self` lends.
        let exit = unsafe {
            let workspace = Workspace::of(&mut (*core).memory);
            workspace.runtime = std::ptr::from_mut(self) as u64;
            // No count can be this far from a real one.
            workspace.idle_mark = i64::from(Counter::INSTRUCTIONS / 2);
            let memory = (*core).memory.base().expose_provenance();
            convention::enter(thunk, [core.expose_provenance(), memory, code, 0])
        };
        if let Some(panic) = self.panic.take() {
            panic::resume_unwind(panic);
        }
        exit
    }

    /// Runs `work`, which says whether generated code goes on. After a panic it does not.
    #[inline(always)]
    fn contain(&mut self, work: impl FnOnce(&mut Self) -> bool) -> bool {
        let goes_on =
            panic::catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
                self.panic = Some(panic);
                false
            });
        // SAFETY: `work` has ended, and generated code is still waiting.
        if unsafe { (*self.core).memory.claim } != self.recompiler.claim {
            core_was_replaced();
        }
        goes_on
    }
}

/// Generated code cannot even return without the memory that it was entered with, which may be freed.
#[cold]
fn core_was_replaced() -> ! {
    _ = io::stderr().write_all(b"a bus has replaced the EE's core under recompiled code\n");
    std::process::abort()
}

/// Measures the counter from the next event. `behind` is how many of the core's cycles the block
/// has yet to add.
#[inline(always)]
pub fn set_counter(core: &mut Core, until: u64, behind: u32, instructions: u32) {
    let limit = core.next_event().min(until).max(core.cycle);
    let (cycle, busy) = (core.cycle, core.vu0_busy() || core.has_result_in_flight());
    let workspace = Workspace::of(&mut core.memory);
    if workspace.limit != limit {
        workspace.idle_rounds = -1;
    }
    workspace.limit = limit;
    workspace.counter = Counter::new(-((limit - cycle) as i64) - i64::from(behind), instructions).0;
    workspace.vu0_busy = busy.into();
}

helpers! {
    /// Returns whether the block goes on.
    pub fn run_site(runtime: &mut Runtime, site: u32) -> bool {
        runtime.contain(|runtime| interpret_site(runtime, site))
    }
}

#[inline(always)]
fn interpret_site(runtime: &mut Runtime, number: u32) -> bool {
    // SAFETY: generated code, the core's only other user, waits in this call with its state saved.
    let core = unsafe { &mut *runtime.core };
    let site = &runtime.recompiler.records.sites[number as usize];
    let workspace = Workspace::of(&mut core.memory);
    let (counter, jump_target) = (Counter(workspace.counter), workspace.jump_target);
    core.cycle = workspace.limit.wrapping_add_signed(counter.cycles() + i64::from(site.cycles));
    core.issued = runtime.issued.wrapping_add((counter.instructions() + site.instructions).into());
    core.regs.pc = site.pc;
    let mut narrow = site.narrow;
    while narrow != 0 {
        let register = narrow.trailing_zeros() as usize;
        core.regs.set_word(register, core.regs.get(register) as u32);
        narrow &= narrow - 1;
    }

    let jump_target = site.target_register.map_or(jump_target, |n| core.regs.get(n.into()) as u32);
    let delay = site.delay.map(|delay| match delay.cycles {
        cycles::REGISTER_JUMP => Delay { target: jump_target, ..delay },
        _ => delay,
    });
    let (bus, i) = (&mut *runtime.bus, site.instruction);

    let mut steady = false;
    let result = if let Some((at, bytes)) = device_load(core, i) {
        steady = bus.steady(at);
        if steady {
            if Workspace::of(&mut core.memory).idle_rounds < 0 {
                runtime.polls.clear();
            }
            runtime.polls.add(at, bytes);
        }
        if i.op == Op::Lw { load_device_word(core, bus, i, at) } else { execute(core, bus, i) }
    } else {
        let cost = i.row().cost;
        let access = matches!(cost, Cost::Load | Cost::Store | Cost::CopLoad | Cost::CopStore);
        runtime.interpreted += u64::from(!access);
        execute(core, bus, i)
    };
    let flagged = site.range_causes_clear && core.regs.fcr31 & Registers::FCR31_RANGE_CAUSES != 0;
    if result.is_err() || flagged || core.memory.remapped || !core.memory.stale.is_empty() {
        runtime.left = leave_at_site(core, &mut runtime.recompiler.records, number, result, delay);
        return false;
    }

    set_counter(core, runtime.until, site.cycles, counter.instructions());
    if !steady {
        Workspace::of(&mut core.memory).idle_rounds = -1;
    }
    if site.has_copies {
        refresh_copies(core, site);
    }
    true
}

#[inline(never)]
fn execute(core: &mut Core, bus: &mut dyn Bus, i: Instruction) -> Executed {
    core.execute(i, &mut Live { bus, watchpoints: None })
}

/// The physical address and the size, if `i` loads a whole integer register from a device.
#[inline(always)]
fn device_load(core: &Core, i: Instruction) -> Option<(u32, u32)> {
    if plain_load(i.op).is_none() && i.op != Op::Lq {
        return None;
    }
    let (shift, rounds) = shape(i.op);
    let address = if rounds { core.address(i) >> shift << shift } else { core.address(i) };
    let Place::Io(at) = core.translate(address)? else { return None };
    (address.trailing_zeros() >= shift).then_some((at, 1 << shift))
}

/// As the interpreter's LW, which is how programs poll a register, with no page to look up.
#[inline(always)]
fn load_device_word(core: &mut Core, bus: &mut dyn Bus, i: Instruction, address: u32) -> Executed {
    let word = core.reach_outside(bus, Access::read(Port::Device { address, bytes: 4 }));
    core.regs.set_word(i.rt(), word as u32);
    if core.interrupt_ready() { Err(Detour::Event) } else { Ok(()) }
}

/// Retires a site's instruction, and puts the pipeline in the state that follows it.
#[inline(never)]
fn leave_at_site(
    core: &mut Core,
    records: &mut Records,
    number: u32,
    result: Executed,
    delay: Option<Delay>,
) -> Next {
    let site = &records.sites[number as usize];
    let outcome = result.err().as_ref().map(discriminant);
    let known = site.left.filter(|left| left.0 == outcome).map(|left| left.1);
    if known.is_none() {
        replay(core, records, site);
        core.pipeline.issue(Issue::of(site.instruction));
    }
    let next = core.retire::<Live>(result, delay);
    let residue = known.unwrap_or_else(|| records.number(core.pipeline.residue()));
    records.sites[number as usize].left = Some((outcome, residue));
    core.pipeline.resume(records.residue(residue));
    core.pipeline.set_number(residue);
    next
}

#[inline(never)]
fn refresh_copies(core: &mut Core, site: &Site) {
    for (slot, copy) in site.copies.iter().enumerate() {
        let value = match *copy {
            None => continue,
            Some(Vector::Gpr(n)) => bytemuck::cast(core.regs.gpr[n as usize]),
            Some(Vector::Fpr(n)) => [core.regs.fpr[n as usize], 0, 0, 0],
            Some(Vector::Acc) => [core.regs.acc, 0, 0, 0],
            Some(Vector::Vf(n)) => core.vu0.regs.vf[n as usize],
            Some(Vector::VuAcc) => core.vu0.regs.acc,
        };
        Workspace::of(&mut core.memory).vectors[FIRST_COPY + slot] = value;
    }
}

helpers! {
    /// Called at an exit that has run out of time, or has found its loop idle. Lets the bus take the
    /// events that are due, and returns whether the exit can then be taken after all.
    pub fn pass_events(runtime: &mut Runtime, exit: u32) -> bool {
        runtime.contain(|runtime| take_due_events(runtime, exit))
    }
}

#[inline(always)]
fn take_due_events(runtime: &mut Runtime, exit: u32) -> bool {
    // SAFETY: as in `interpret_site`.
    let core = unsafe { &mut *runtime.core };
    let records = &runtime.recompiler.records;
    let exit = &records.exits[exit as usize];
    let workspace = Workspace::of(&mut core.memory);
    let (counter, period) = (Counter(workspace.counter), Counter(workspace.idle_period));
    core.cycle = workspace.limit.wrapping_add_signed(counter.cycles());
    core.regs.pc = exit.key.pc();
    let idle = exit.idle.map(|number| &records.idle_loops[number as usize]);
    let seen = idle.and_then(|_| runtime.polls.read(core, runtime.bus));
    core.memory.lent = false;
    let goes_on = loop {
        if let Some(idle) = idle {
            runtime.issued = runtime.issued.wrapping_add(idle.skip(core, period));
        }
        let in_stay = core.cycle < runtime.until;
        let is_due = in_stay && core.cycle >= core.deadline;
        if is_due {
            runtime.bus.pass_events(core);
        }
        let goes_on = in_stay && core.cycle < core.next_event() && core.memory.stale.is_empty();
        let may_repeat = is_due && goes_on && seen.is_some() && !core.memory.lent;
        if !may_repeat || runtime.polls.read(core, runtime.bus) != seen {
            break goes_on;
        }
    };
    runtime.polls.clear();
    set_counter(core, runtime.until, 0, counter.instructions());
    Workspace::of(&mut core.memory).idle_rounds = -1;
    goes_on
}

/// Brings the pipeline from the block's entry to just before the site's instruction.
fn replay(core: &mut Core, records: &Records, site: &Site) {
    core.pipeline.resume(records.residue(site.entry));
    for step in &records.steps[site.steps.start as usize..site.steps.end as usize] {
        match *step {
            Step::Issue(issue) => _ = core.pipeline.issue(issue),
            Step::SkippedSlot => core.pipeline.redirect(cycles::SKIPPED_SLOT),
        }
    }
}

/// Arithmetic that the host cannot do exactly with its own instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Assist {
    Divide = 1,
    Root,
    DivideByRoot,
    Multiply,
}

helpers! {
    /// Returns whether the result raises a flag.
    pub fn assist(workspace: &mut Workspace, operation: Assist) -> bool {
        let [a, b] = [workspace.vectors[0], workspace.vectors[1]];
        let outcome = match operation {
            Assist::Divide => float::div(a[0], b[0]),
            Assist::Root => {
                // Generated code reads the table for every root, even one that `sqrt` can do without it.
                float::last_bits::root_word(b[0]);
                float::sqrt(b[0])
            }
            Assist::DivideByRoot => float::rsqrt(a[0], b[0]),
            Assist::Multiply => float::mul(a[0], b[0]),
        };
        workspace.vectors[0] = [outcome.value, 0, 0, 0];
        if outcome.flags == Flags::NONE && operation != Assist::Multiply {
            let operands = u64::from(b[0]) << 32 | u64::from(a[0]);
            let index = operands.wrapping_mul(Quotient::HASH) >> (64 - QUOTIENT_BITS);
            let ways = &mut workspace.quotients[index as usize];
            *ways =
                [Quotient { operands, operation: operation as u32, result: outcome.value }, ways[0]];
        }
        outcome.flags != Flags::NONE
    }
}
