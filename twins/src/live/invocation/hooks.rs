//! Hooks inside an invocation. Those in `native` run, and those in `verify` are compared.

use std::sync::Arc;

use twinstep_pack::__private::{HostRef, Kind};

use super::Runner;
use crate::abi::{self, Frame, RA, TRAMPOLINE};
use crate::dynamic::closure;
use crate::live::session::Session;
use crate::live::trust::Mode;
use crate::program::bind::Hook;
use crate::stop::Stop;
use crate::twin::host::Waiter;

/// Each twin inside another takes some of the host's stack.
const MOST_NESTED: u32 = 64;

/// In the order that they run, where several have one address.
#[derive(Default)]
pub struct InForce(Vec<(u32, Mode, Arc<Hook>)>);

impl InForce {
    pub fn of(session: &Session) -> Self {
        let slots = session.hooks.slots.iter();
        let mut hooks: Vec<_> = slots
            .filter(|slot| matches!(slot.mode(), Mode::Native | Mode::Verify))
            .map(|slot| (slot.hook.trap_address(), slot.mode(), Arc::clone(&slot.hook)))
            .collect();
        hooks.sort_by_key(|(address, _, hook)| (*address, hook.twin.kind));
        Self(hooks)
    }

    #[inline]
    pub fn covers(&self, pc: u32) -> bool {
        self.0.binary_search_by_key(&pc, |&(address, ..)| address).is_ok()
    }

    pub fn addresses(&self) -> Vec<u32> {
        self.0.iter().map(|&(address, ..)| address).collect()
    }

    /// Whether any is at an instruction that no jump may lead to.
    pub fn has_any_inside(&self) -> bool {
        self.0.iter().any(|(.., hook)| hook.twin.offset != 0)
    }
}

impl Runner<'_, '_> {
    /// Runs the hooks at pc, from the index `first` on. Returns whether the function has returned.
    pub(super) fn run_hooks(&mut self, first: usize) -> Result<bool, Stop> {
        let pc = self.core().regs.pc;
        for index in first..self.hooks.0.len() {
            let (address, mode, ref hook) = self.hooks.0[index];
            let core = self.machine.core();
            if address != pc || !hook.is_resident(core, &self.links.image) {
                continue;
            }
            let hook = Arc::clone(hook);
            if mode == Mode::Verify {
                let Session { machine, hooks, .. } = self.session();
                hooks.compare_apart(&mut machine.ee, &hook);
                self.check_not_cancelled()?;
                continue;
            }
            self.run_twin(&hook, index)?;
            if matches!(hook.twin.kind, Kind::After | Kind::Instead) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn run_twin(&mut self, hook: &Arc<Hook>, index: usize) -> Result<(), Stop> {
        if self.depth > MOST_NESTED {
            return Err(self.fail_here("runs more than 64 twins inside one another"));
        }
        let (mut side, entry) = (self.new_side(), self.core().regs);
        side.begin(self.core(), hook);
        // Such a twin can run VU0's instructions.
        if let Some(held) =
            self.held.as_mut().filter(|_| hook.twin.has_frame || hook.rebuilt.is_some())
        {
            held.keep_vu0(self.machine.core());
        }
        let mut words = std::mem::take(&mut side.words);
        if hook.twin.kind == Kind::After {
            abi::set_address(&mut self.core().regs, RA, TRAMPOLINE);
            self.depth += 1;
            if !self.run_hooks(index + 1)? {
                let here = Frame::here(&entry);
                self.run_to(Frame { pc: TRAMPOLINE, ..here }, Some(here))?;
            }
            self.depth -= 1;
            let (core, result) = (self.core(), hook.function.result);
            core.regs.gpr[RA] = entry.gpr[RA];
            let start = words.len() - result.words();
            side.abi().result(core, side.first_argument(), result, &mut words[start..]);
        }
        let ended = self.serve(&mut side, |host| {
            let is_well = if let Some(rebuilt) = &hook.rebuilt {
                let (core, side) = host.parts()?;
                side.words = words;
                rebuilt.place_data(core, &mut side.journal, &mut side.dead);
                host.run_rebuilt(rebuilt)
            } else {
                let is_well = closure::enter(hook.twin, HostRef::new(host), &mut words);
                host.parts()?.1.words = words;
                is_well
            };
            if !is_well {
                return Err(host.take_stop());
            }
            let (core, side) = host.parts()?;
            side.set_result(core, hook)
        });
        if let Err(stop) = ended {
            let subject = format!("the twin of {}", hook.name);
            let error = self.session().describe_stop(&subject, &stop);
            return Err(self.fail(error));
        }
        let slots = &mut self.session().hooks.slots;
        if let Some(slot) = slots.iter_mut().find(|slot| Arc::ptr_eq(&slot.hook, hook)) {
            slot.trust.ran_natively();
        }
        // A twin counts as an instruction, so that a loop of nothing but twins ends too.
        self.instructions += 1;
        let core = self.core();
        core.cycle += side.charged + u64::from(hook.twin.cycles);
        core.regs.pc = match hook.twin.kind {
            Kind::At | Kind::Before => entry.pc,
            Kind::After | Kind::Instead => abi::address_in(&entry, RA),
        };
        self.check_not_cancelled()
    }
}
