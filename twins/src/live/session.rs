//! A machine with hooks: what the engine drives.

use std::path::Path;
use std::sync::Arc;

use twinstep_ee::Core;
use twinstep_formats::plain_name;
use twinstep_machine::{Driven, Escort, Event, Machine, Snapshot};
use twinstep_pack::{Guest, Pack};

use super::dispatch::{Dispatcher, Probe, StopAtBreakpoints};
use super::saved::{SECTION, Saved};
use super::slot::{HookReport, Slot};
use super::trace::{LateResult, TracedCall, Tracer};
use super::trust::Mode;
use crate::check::mismatch::Mismatch;
use crate::dynamic::closure::{self, identity};
use crate::program::bind::{Binding, Bindings};
use crate::program::image::{Image, Names, Wanted};
use crate::stop::Stop;
use crate::twin::aside;
use crate::{Error, Result};

pub struct Session {
    pub(super) machine: Machine,
    pub(super) packs: Vec<Pack>,
    names: Names,
    /// What the user has asked for, which holds for the next ELF and the next build of a pack too.
    modes: Vec<(String, Mode)>,
    pub(super) hooks: Dispatcher,
}

impl Session {
    /// Binds the packs' hooks, with no mode chosen.
    pub fn new(machine: Machine, packs: &[Pack]) -> Self {
        Self::with_names(machine, packs, Names::default())
    }

    pub fn with_names(machine: Machine, packs: &[Pack], names: Names) -> Self {
        let (packs, modes, hooks) = (packs.to_vec(), Vec::new(), Dispatcher::default());
        let mut session = Self { machine, packs, names, modes, hooks };
        session.follow_program();
        session
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    pub fn machine_mut(&mut self) -> &mut Machine {
        &mut self.machine
    }

    /// As [`Machine::run`]. [`Event::Trap`] means a [breakpoint](Self::set_breakpoint).
    pub fn run(&mut self) -> Event {
        self.run_probed(&StopAtBreakpoints)
    }

    /// As [`Self::run`], with `probe` deciding at each breakpoint.
    pub fn run_probed(&mut self, probe: &dyn Probe) -> Event {
        self.follow_program();
        loop {
            if let Some(event) = self.advance(probe) {
                return event;
            }
        }
    }

    /// As [`Self::run`], but ends with `None` as soon as `is_done`.
    pub fn run_until(&mut self, is_done: fn(&Self) -> bool) -> Option<Event> {
        self.follow_program();
        while !is_done(self) {
            if let Some(event) = self.advance(&StopAtBreakpoints) {
                return Some(event);
            }
        }
        None
    }

    #[inline]
    fn advance(&mut self, probe: &dyn Probe) -> Option<Event> {
        let Self { machine, hooks, .. } = self;
        (hooks.frame, hooks.thread) = (machine.frames(), machine.kernel().current_thread());
        let event = if machine.kernel().in_injected_thread() {
            machine.advance(|ee, bus| hooks.run_injected(ee, bus, probe))
        } else {
            machine.advance(|ee, bus| probe.run(bus, &mut |bus| hooks.run(ee, bus, probe)))
        };
        self.take_event(event)
    }

    /// As [`Machine::step`], which passes traps: a step into a hooked function runs its original.
    pub fn step(&mut self) -> Option<Event> {
        let Self { machine, hooks, .. } = self;
        let event =
            machine.take_due_events().or_else(|| machine.advance(|ee, bus| hooks.step(ee, bus)));
        self.take_event(event)
    }

    #[inline]
    fn take_event(&mut self, event: Option<Event>) -> Option<Event> {
        if let Some(failure) = self.hooks.failure.take() {
            self.machine.halt(failure);
        }
        self.follow_program();
        if event == Some(Event::Frame) {
            self.end_frame();
        }
        event
    }

    fn end_frame(&mut self) {
        let threads = if self.hooks.is_any_call_waiting() {
            self.machine.kernel().threads()
        } else {
            Vec::new()
        };
        // While no thread runs, a handler still can.
        let is_alive =
            |id: u32| id == 0 || threads.iter().any(|it| it.id == id && it.state != "dormant");
        self.hooks.end_frame(&mut self.machine.ee, &is_alive);
        self.offer_processor();
        let mut has_changed = false;
        for pack in &mut self.packs {
            if let Some(newer) = pack.0.origin.as_ref().and_then(|origin| origin.newer()) {
                (*pack, has_changed) = (newer, true);
            }
        }
        if has_changed {
            self.bind();
        }
    }

    #[inline]
    fn follow_program(&mut self) {
        let bound = self.hooks.bindings.as_ref().map(|bindings| Arc::as_ptr(&bindings.image().elf));
        if bound != self.machine.elf().map(Arc::as_ptr) {
            self.hooks.slots.clear();
            self.hooks.natives.waiting.clear();
            // A closure has looked its addresses up in the ELF that has gone.
            self.packs.retain(|pack| pack.0.name != closure::PACK);
            self.bind();
        }
    }

    #[cold]
    fn bind(&mut self) {
        self.take_bindings(Bindings::of(&self.machine, &self.packs, &self.names));
    }

    /// For packs whose hooks have changed and whose names have not, so that nothing is read anew.
    pub(super) fn bind_again(&mut self) {
        let image = self.hooks.bindings.as_ref().map(|bindings| Arc::clone(&bindings.links.image));
        self.take_bindings(
            image.map(|image| Bindings::in_image(image, &self.machine, &self.packs)),
        );
    }

    /// A twin that was bound before keeps its trust, and one that is waiting ends its call.
    fn take_bindings(&mut self, bindings: Option<Bindings>) {
        let hooks = &mut self.hooks;
        hooks.abandon_all(&mut self.machine.ee);
        hooks.bindings = bindings;
        let mut earlier = std::mem::take(&mut hooks.slots);
        for hook in hooks.bindings.iter().flat_map(|bindings| &bindings.hooks) {
            let mut slot = Slot::new(Arc::clone(hook));
            let is_same = |old: &Slot| {
                identity(old.hook.twin) == identity(hook.twin) && old.hook.code == hook.code
            };
            if let Some(index) = earlier.iter().position(is_same) {
                slot = Slot { hook: slot.hook, spare: None, ..earlier.swap_remove(index) };
            }
            let chosen = self.modes.iter().rfind(|(name, _)| name == "all" || hook.is_called(name));
            slot.chosen = chosen.map(|&(_, mode)| mode);
            hooks.slots.push(slot);
        }
        if let Some(bindings) = &hooks.bindings {
            hooks.tracer.bind(bindings.image());
            hooks.writes.bind(bindings);
        }
        self.arm();
    }

    fn arm(&mut self) {
        self.hooks.arm(&mut self.machine.ee);
    }

    /// Binds more hooks. Where one replaces the same function as an earlier one, it is used.
    pub fn add_pack(&mut self, pack: Pack) {
        self.add_packs(vec![pack]);
    }

    pub(crate) fn add_packs(&mut self, packs: Vec<Pack>) {
        self.packs.extend(packs);
        self.bind();
    }

    /// As [`Self::add_pack`], for hooks that give way to all others.
    pub(super) fn add_fallback_pack(&mut self, pack: Pack) {
        self.packs.insert(0, pack);
        self.bind();
    }

    /// Takes the hooks of this name out of their packs.
    pub fn remove_hook(&mut self, name: &str) -> Result<()> {
        let found = self.bindings()?.find(name)?;
        let hooks = self.hooks.slots.iter().map(|slot| &slot.hook).enumerate();
        let named: Vec<_> =
            hooks.filter(|(index, hook)| *index == found || hook.is_called(name)).collect();
        let twins: Vec<_> = named.iter().map(|(_, hook)| identity(hook.twin)).collect();
        for pack in &mut self.packs {
            pack.0
                .hooks
                .retain(|hook| hook.twin.is_none_or(|twin| !twins.contains(&identity(twin))));
        }
        self.packs.retain(|pack| pack.0.name != closure::PACK || !pack.0.hooks.is_empty());
        // A hook that one of these has stood in for must not inherit its mode, by any spelling.
        let is_gone = |chosen: &str| {
            named.iter().any(|(_, it)| it.name == chosen || !it.twin.is_mod && it.is_called(chosen))
        };
        self.modes.retain(|(chosen, _)| chosen != name && !is_gone(chosen));
        self.bind_again();
        Ok(())
    }

    /// How many guest instructions a call may run from one crossing to the next.
    pub fn set_budget(&mut self, instructions: u64) {
        (self.hooks.budget, self.hooks.is_budget_chosen) = (instructions, true);
    }

    pub(crate) fn is_budget_chosen(&self) -> bool {
        self.hooks.is_budget_chosen
    }

    pub fn budget(&self) -> u64 {
        self.hooks.budget
    }

    /// A debugger's breakpoints go through here, since hooks use the EE's traps too.
    pub fn set_breakpoint(&mut self, address: u32, on: bool) {
        if on {
            self.hooks.breakpoints.insert(address);
        } else {
            self.hooks.breakpoints.remove(&address);
        }
        self.arm();
    }

    /// Sets the mode of one hook, or of `all`. A hook that is not bound gets a warning only, since
    /// it may be in the next ELF that the disc runs.
    pub fn set_mode(&mut self, name: &str, mode: Mode) -> Result<()> {
        let bound = self.bindings().ok().and_then(|it| Some(&it.hooks[it.find(name).ok()?]));
        // An address stands for the name of the hook that is there.
        let name = &*bound.filter(|it| !it.is_called(name)).map_or(name, |it| &it.name).to_owned();
        if let Some(Err(error)) =
            self.bindings().ok().filter(|_| name != "all").map(|bindings| bindings.find(name))
        {
            if !self.list().iter().any(|line| line.name == plain_name(name)) {
                return Err(error);
            }
            tracing::warn!("{error}");
        }
        self.modes.retain(|(earlier, _)| earlier != name && name != "all");
        self.modes.push((name.into(), mode));
        for slot in
            self.hooks.slots.iter_mut().filter(|slot| name == "all" || slot.hook.is_called(name))
        {
            (slot.chosen, slot.trust.failed) = (Some(mode), false);
        }
        self.arm();
        Ok(())
    }

    /// Logs each call of the functions whose names fit `pattern`, in which `*` is any text.
    pub fn trace(&mut self, pattern: &str) -> Result<()> {
        let bindings = self.hooks.bindings.as_ref().ok_or_else(no_elf)?;
        self.hooks.tracer.add(bindings.image(), pattern)?;
        self.arm();
        Ok(())
    }

    pub fn stop_tracing(&mut self) {
        self.hooks.tracer = Tracer::default();
        self.arm();
    }

    pub fn take_trace(&mut self) -> Vec<TracedCall> {
        self.hooks.tracer.take()
    }

    pub fn take_late_results(&mut self) -> Vec<LateResult> {
        self.hooks.tracer.take_late_results()
    }

    /// The bound hooks, with their counts.
    pub fn hooks(&self) -> Vec<HookReport> {
        self.hooks.slots.iter().filter(|slot| !slot.is_dormant()).map(Slot::report).collect()
    }

    /// Every hook of every pack, bound or not.
    pub fn list(&self) -> &[Binding] {
        self.bindings().map_or(&[], |bindings| &bindings.list)
    }

    /// The first few of each hook, in the order that they happened.
    pub fn mismatches(&self) -> &[Mismatch] {
        &self.hooks.findings.mismatches
    }

    /// What the chosen modes have promised and this run has not done, a sentence each: a `verify`
    /// that has compared nothing, or a native call that was rolled back.
    pub fn shortcomings(&self) -> Vec<String> {
        let Dispatcher { slots, findings, .. } = &self.hooks;
        let mut all = Vec::new();
        for (name, _) in self.modes.iter().filter(|(_, mode)| *mode == Mode::Verify) {
            let named = || slots.iter().map(|slot| &slot.hook).filter(|hook| hook.is_called(name));
            let own_name = named()
                .find(|hook| !hook.twin.is_mod)
                .map_or_else(|| plain_name(name), |hook| hook.name.clone());
            if name == "all" && findings.compared.is_empty() {
                all.push("nothing was verified: no call of any hook was compared".into());
            } else if name != "all"
                && !findings.compared.contains(&own_name)
                && !findings.obstacles.contains_key(&own_name)
            {
                all.push(format!("{name} was not verified: no call of it was compared"));
            }
        }
        let is_verified = |name: &str| {
            slots.iter().any(|slot| slot.hook.name == name && slot.mode() == Mode::Verify)
        };
        for (name, obstacle) in &findings.obstacles {
            if is_verified(name) && !findings.compared.contains(name) {
                all.push(format!(
                    "{name} was not verified: no call of it could be compared, since {obstacle}"
                ));
            }
        }
        for (name, (count, why)) in &findings.rolled_back {
            all.push(format!(
                "{name} did not run natively in {count} of its calls: the twin {why}"
            ));
        }
        all
    }

    /// `CLOUD::Move+0x1c`, by the overlay that is in memory; or else the address.
    pub fn describe(&self, address: u32) -> String {
        let named = self.image().ok().map(|image| image.describe(&self.machine.ee.core, address));
        named.unwrap_or_else(|| format!("{address:#010x}"))
    }

    /// It is an error if a native twin has waited for so long that it cannot be brought back.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        let saved = self.hooks.save()?;
        let mut snapshot = self.machine.snapshot();
        snapshot.put(&SECTION, &saved);
        Ok(snapshot)
    }

    /// The modes stay as they are. On an error, so does everything else.
    pub fn restore(&mut self, snapshot: &Snapshot) -> twinstep_machine::Result<()> {
        let saved: Saved = snapshot.get(&SECTION)?.unwrap_or_default();
        // Whether a waiting twin can be brought back shows only in its own machine.
        let before = saved.has_waiting_twins().then(|| self.machine.snapshot());
        self.with_escort(|machine| machine.restore(snapshot))?;
        super::profile::forget_place(&mut self.machine.ee);
        let waiting = std::mem::take(&mut self.hooks.natives.waiting);
        self.follow_program();
        let Err(refusal) = self.hooks.restore(&mut self.machine.ee, saved) else { return Ok(()) };
        before.map(|before| self.machine.restore(&before)).transpose()?;
        self.follow_program();
        self.hooks.natives.waiting = waiting;
        Err(twinstep_machine::Error::State(refusal))
    }

    /// For anything that may run a copy of the machine to the end of a save. That copy gets these
    /// hooks too, since the game cannot go on without a twin that is waiting, or saves otherwise
    /// without a mod.
    pub fn with_escort<R>(&mut self, work: impl FnOnce(&mut Machine) -> R) -> R {
        if self.has_standing_twins() && self.machine.is_saving() {
            self.machine.set_escort(Some(self.escort()));
        }
        let result = work(&mut self.machine);
        self.machine.set_escort(None);
        result
    }

    /// Whether a twin may run in its original's place, so that the bare machine would go another way.
    pub fn has_standing_twins(&self) -> bool {
        let stands = |slot: &Slot| matches!(slot.mode(), Mode::Native | Mode::Auto);
        self.hooks.natives.is_any_waiting() || self.hooks.slots.iter().any(stands)
    }

    /// As [`Self::restore`], for a bare machine's snapshot. The hooks keep their counts.
    pub fn restore_machine(&mut self, mut snapshot: Snapshot) -> Result<()> {
        snapshot.put(&SECTION, &self.hooks.save()?);
        self.restore(&snapshot).map_err(Error::of)
    }

    fn escort(&self) -> Escort {
        let (packs, names, modes) = (self.packs.clone(), self.names.clone(), self.modes.clone());
        let (saved, budget) = (self.hooks.save(), self.budget());
        Box::new(move |machine| {
            let mut copy = Self { machine, packs, names, modes, hooks: Dispatcher::default() };
            copy.set_budget(budget);
            copy.follow_program();
            copy.hooks.restore(&mut copy.machine.ee, saved.ok()?).ok()?;
            Some(Box::new(copy))
        })
    }

    pub fn load_state(&mut self, path: &Path) -> Result<()> {
        let bytes =
            twinstep_formats::read_limited(path, Snapshot::MOST_FILE_BYTES).map_err(Error::of)?;
        let restored = Snapshot::from_bytes(&bytes).and_then(|state| self.restore(&state));
        restored.map_err(|cause| Error::about(path.display(), cause))
    }

    /// The address of a function that is in no overlay, or in only one.
    pub fn function_address(&self, symbol: &str) -> Option<u32> {
        let found = self.image().ok()?.resolve(symbol, Wanted::Function, |_| false);
        found.ok().map(|function| function.symbol.address)
    }

    /// Puts a function's overlay into memory, if it has one.
    pub fn place_overlay_of(&mut self, symbol: &str) -> Result<()> {
        let (core, bindings) = self.parts()?;
        let overlay = bindings.image().function(core, symbol)?.overlay;
        overlay.map_or(Ok(()), |overlay| bindings.links.place(core, overlay))
    }

    /// Runs `body` as if it were a twin, with time held. `None` means that it needs
    /// [`Self::with_machine`], and has changed nothing.
    pub fn with<R>(&mut self, mut body: impl FnMut(&mut Guest<'_>) -> R) -> Result<Option<R>> {
        let budget = self.budget();
        let (core, Bindings { links, .. }) = self.parts()?;
        let mut placed = Vec::new();
        loop {
            match aside::run(core, links, budget, |host| host.as_twin(&mut body)) {
                Ok(result) => return Ok(Some(result)),
                Err(stop) if stop.needs_machine() => return Ok(None),
                Err(Stop::NotResident(overlay)) if !placed.contains(&overlay) => {
                    placed.push(overlay);
                    links.place(core, overlay)?;
                }
                Err(stop) => return Err(self.describe_stop("the call", &stop)),
            }
        }
    }

    pub fn image(&self) -> Result<&Image> {
        self.bindings().map(Bindings::image)
    }

    pub(crate) fn bindings(&self) -> Result<&Bindings> {
        self.hooks.bindings.as_ref().ok_or_else(no_elf)
    }

    pub(crate) fn parts(&mut self) -> Result<(&mut Core, &Bindings)> {
        Ok((&mut self.machine.ee.core, self.hooks.bindings.as_ref().ok_or_else(no_elf)?))
    }
}

impl Driven for Session {
    fn run(&mut self) -> Event {
        Self::run(self)
    }

    fn machine(&mut self) -> &mut Machine {
        &mut self.machine
    }
}

fn no_elf() -> Error {
    Error::of("no EE program is running: hooks and symbols need a disc or an ELF")
}
