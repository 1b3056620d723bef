//! A machine with hooks: what a front end drives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinstep_ee::Core;
use twinstep_machine::{Event, Machine, Snapshot};

use super::dispatch::{Dispatcher, Probe, StopAtBreakpoints, Trap};
use super::engine::{Engine, Findings, HookReport};
use super::trace::{TracedCall, Tracer};
use super::trust::{Mode, Trust};
use crate::check::mismatch::Mismatch;
use crate::check::recording::Recording;
use crate::program::bind::{Binding, Bindings};
use crate::program::image::{Image, Names, Wanted};
use crate::sandbox::{Sandbox, Stop, stop};
use crate::{Error, Guest, Pack, Result};

static SECTION: twinstep_schema::Section =
    twinstep_schema::Section::new("hooks", &[include_str!("../../schema/hooks-1.txt")], &[]);

pub struct Session {
    machine: Machine,
    packs: Vec<Pack>,
    names: Names,
    /// `None` while no ELF is running.
    engine: Option<Engine>,
    traps: FxHashMap<u32, Trap>,
    /// What the user has asked for, which holds for the next ELF too.
    modes: Vec<(String, Mode)>,
    breakpoints: BTreeSet<u32>,
    tracer: Tracer,
    findings: Findings,
}

impl Session {
    /// Binds the packs' hooks, each in `auto`.
    pub fn new(machine: Machine, packs: &[Pack]) -> Self {
        Self::with_names(machine, packs, Names::default())
    }

    pub fn with_names(machine: Machine, packs: &[Pack], names: Names) -> Self {
        let (engine, traps, modes, breakpoints, tracer, findings) = Default::default();
        let packs = packs.to_vec();
        let mut session =
            Self { machine, packs, names, engine, traps, modes, breakpoints, tracer, findings };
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
            let Self { machine, traps, engine, tracer, findings, .. } = self;
            let (engine, frame) = (engine.as_mut(), machine.frames());
            let mut dispatcher =
                Dispatcher { traps, engine, tracer, findings, probe, frame, must_arm: false };
            let event = machine.advance(|ee, bus| probe.run(ee, bus, &mut dispatcher));
            let must_arm = dispatcher.must_arm;
            if event.is_some() {
                self.count_shortcuts();
            }
            self.follow_program();
            match event {
                Some(_) if must_arm => self.arm(),
                Some(event) => return event,
                None => {}
            }
        }
    }

    /// As [`Machine::step`], which passes traps: a step into a hooked function runs its original.
    pub fn step(&mut self) -> Option<Event> {
        let event = self.machine.step();
        self.follow_program();
        event
    }

    /// Makes the counts whole, as they are whenever no run is under way.
    fn count_shortcuts(&mut self) {
        let Some(Engine { bindings, slots, .. }) = &mut self.engine else { return };
        for (hook, slot) in bindings.hooks.iter().zip(slots) {
            slot.count(|| self.machine.ee.take_shortcut_calls(hook.address()));
        }
    }

    /// Must come with any change to what a trap's handler would do.
    fn close_shortcuts(&mut self) {
        let Some(Engine { bindings, slots, .. }) = &mut self.engine else { return };
        for (hook, slot) in bindings.hooks.iter().zip(slots) {
            slot.settle(|| self.machine.ee.close_shortcut(hook.address()));
        }
    }

    #[inline]
    fn follow_program(&mut self) {
        let bound = self.engine.as_ref().map(|engine| Arc::as_ptr(&engine.bindings.image().elf));
        if bound != self.machine.elf().map(Arc::as_ptr) {
            self.bind();
        }
    }

    #[cold]
    fn bind(&mut self) {
        self.close_shortcuts();
        self.engine = Bindings::of(&self.machine, &self.packs, &self.names).map(Engine::new);
        for (name, mode) in self.modes.clone() {
            self.choose(&name, mode);
        }
        if let Some(engine) = &self.engine {
            self.tracer.bind(engine.bindings.image());
        }
        self.arm();
    }

    /// Sets the traps that are wanted now, and clears the others.
    fn arm(&mut self) {
        self.close_shortcuts();
        let mut traps = FxHashMap::<u32, Trap>::default();
        if let Some(Engine { bindings, slots, .. }) = &self.engine {
            for (index, (hook, slot)) in bindings.hooks.iter().zip(slots).enumerate() {
                let is_wrong = slot.trust.failed && slot.mode != Mode::Native;
                bindings
                    .links
                    .allow_twin(hook.function.symbol, slot.mode != Mode::Off && !is_wrong);
                if slot.needs_trap() {
                    traps.entry(hook.address()).or_default().hooks.push(index);
                }
            }
        }
        self.tracer.addresses().for_each(|address| traps.entry(address).or_default().traced = true);
        self.breakpoints
            .iter()
            .for_each(|&address| traps.entry(address).or_default().breakpoint = true);
        for (from, others, on) in [(&self.traps, &traps, false), (&traps, &self.traps, true)] {
            for &address in from.keys().filter(|address| !others.contains_key(address)) {
                self.machine.ee.set_trap(address, on);
            }
        }
        self.traps = traps;
    }

    /// A debugger's breakpoints go through here, since hooks use the EE's traps too.
    pub fn set_breakpoint(&mut self, address: u32, on: bool) {
        if on {
            self.breakpoints.insert(address);
        } else {
            self.breakpoints.remove(&address);
        }
        self.arm();
    }

    /// Sets the mode of one hook, or of `all`. A hook that is not bound gets a warning only, since
    /// it may be in the next ELF that the disc runs.
    pub fn set_mode(&mut self, name: &str, mode: Mode) -> Result<()> {
        if let Some(Err(error)) =
            self.bindings().ok().filter(|_| name != "all").map(|bindings| bindings.find(name))
        {
            if !self.list().iter().any(|line| line.name == twinstep_formats::plain_name(name)) {
                return Err(error);
            }
            tracing::warn!("{error}");
        }
        self.modes.retain(|(earlier, _)| earlier != name && name != "all");
        self.modes.push((name.into(), mode));
        self.choose(name, mode);
        self.arm();
        Ok(())
    }

    fn choose(&mut self, name: &str, mode: Mode) {
        let Some(Engine { bindings, slots, .. }) = &mut self.engine else { return };
        for (hook, slot) in bindings.hooks.iter().zip(slots) {
            if name == "all" || hook.is_called(name) {
                (slot.mode, slot.trust.failed) = (mode, false);
            }
        }
    }

    /// Records the next `calls` calls of a hook, or of each one for `all`, whatever its mode.
    pub fn capture(&mut self, name: &str, calls: usize) -> Result<()> {
        let engine = self.engine.as_mut().ok_or_else(no_elf)?;
        let only = (name != "all").then(|| engine.bindings.find(name)).transpose()?;
        for (index, slot) in engine.slots.iter_mut().enumerate() {
            if only.is_none_or(|only| only == index) {
                slot.to_capture = calls;
            }
        }
        self.arm();
        Ok(())
    }

    pub fn take_captures(&mut self) -> Vec<Recording> {
        std::mem::take(&mut self.findings.captures)
    }

    /// Logs each call of the functions whose names fit `pattern`, in which `*` is any text.
    pub fn trace(&mut self, pattern: &str) -> Result<()> {
        let engine = self.engine.as_ref().ok_or_else(no_elf)?;
        self.tracer.add(engine.bindings.image(), pattern)?;
        self.arm();
        Ok(())
    }

    pub fn stop_tracing(&mut self) {
        self.tracer = Tracer::default();
        self.arm();
    }

    pub fn take_trace(&mut self) -> Vec<TracedCall> {
        self.tracer.take()
    }

    /// The bound hooks, with their counts.
    pub fn hooks(&self) -> Vec<HookReport> {
        self.engine.as_ref().map(Engine::report).unwrap_or_default()
    }

    /// Every hook of every pack, bound or not.
    pub fn list(&self) -> &[Binding] {
        self.bindings().map_or(&[], |bindings| &bindings.list)
    }

    /// The first few of each hook, in the order that they happened.
    pub fn mismatches(&self) -> &[Mismatch] {
        &self.findings.mismatches
    }

    /// `CLOUD::Move+0x1c`, by the overlay that is in memory; or else the address.
    pub fn describe(&self, address: u32) -> String {
        let named = self.image().ok().map(|image| image.describe(&self.machine.ee.core, address));
        named.unwrap_or_else(|| format!("{address:#010x}"))
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let mut snapshot = self.machine.snapshot();
        if let Some(Engine { bindings, slots, .. }) = &self.engine {
            let names = bindings.hooks.iter().map(|hook| &hook.name);
            snapshot.put(
                &SECTION,
                &names.zip(slots.iter().map(|slot| &slot.trust)).collect::<BTreeMap<_, _>>(),
            );
        }
        snapshot
    }

    /// The modes stay as they are. On an error, so does everything else.
    pub fn restore(&mut self, snapshot: &Snapshot) -> twinstep_machine::Result<()> {
        let mut saved: BTreeMap<String, Trust> = snapshot.get(&SECTION)?.unwrap_or_default();
        self.machine.restore(snapshot)?;
        self.follow_program();
        if let Some(Engine { bindings, slots, .. }) = &mut self.engine {
            for (hook, slot) in bindings.hooks.iter().zip(slots) {
                slot.trust = saved.remove(&hook.name).unwrap_or_default();
            }
        }
        self.arm();
        Ok(())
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
        if let Some(overlay) = bindings.image().function(core, symbol)?.overlay {
            bindings.image().place(core, overlay)?;
        }
        Ok(())
    }

    /// Runs `body` as if it were a twin.
    pub fn with<R>(&mut self, mut body: impl FnMut(&mut Guest<'_>) -> R) -> Result<R> {
        let (core, bindings) = self.parts()?;
        let (image, mut placed) = (bindings.image(), Vec::new());
        loop {
            let outcome = Sandbox::new(image.abi).run_aside(core, image.gp(), |sandbox, core| {
                stop::catch(|| body(&mut Guest::new(core, &bindings.links, sandbox)))
            });
            match outcome {
                Ok(result) => return Ok(result),
                Err(Stop::NotResident(overlay)) if !placed.contains(&overlay) => {
                    placed.push(overlay);
                    image.place(core, overlay)?;
                }
                Err(stop) => {
                    return Err(Error::stopped(
                        "the call",
                        &stop.describe(|at| image.describe(core, at)),
                    ));
                }
            }
        }
    }

    pub fn image(&self) -> Result<&Image> {
        self.bindings().map(Bindings::image)
    }

    pub(crate) fn bindings(&self) -> Result<&Bindings> {
        self.engine.as_ref().map(|engine| &engine.bindings).ok_or_else(no_elf)
    }

    pub(crate) fn parts(&mut self) -> Result<(&mut Core, &Bindings)> {
        Ok((&mut self.machine.ee.core, &self.engine.as_ref().ok_or_else(no_elf)?.bindings))
    }
}

fn no_elf() -> Error {
    Error::of("no EE program is running: hooks and symbols need a disc or an ELF")
}

#[test]
fn the_hooks_section_matches_its_schema() {
    twinstep_schema::check::<BTreeMap<String, Trust>>(&SECTION, "schema/hooks-1.txt");
}
