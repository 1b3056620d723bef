//! For a program that learns the guest's functions and types as it runs: calls with any arguments,
//! closures as hooks, and objects that are built by hand.

use std::ptr::NonNull;

use twinstep_twins::{GuestMemory, Session};

use super::Game;
use crate::{
    AnyValue, Callable, ClosureHook, Directory, Error, Guest, Heap, Invocation, Invoked,
    PreparedCall, Result, Returned, Way, Write,
};

impl Game {
    /// The functions, variables and types of the ELF that runs now.
    pub fn directory(&self) -> Result<Directory> {
        self.session.directory()
    }

    /// Runs `body` once, as if it were a twin, and tells what it did. Inside it the hooks in `native`
    /// run, and those in `verify` are compared. What it writes stays, unless it fails.
    ///
    /// Time is held until it needs the machine. It then goes on there, as [`Self::call`] does.
    /// While input is being recorded, an invocation that the recording cannot hold is refused.
    pub fn invoke<R>(
        &mut self,
        how: Invocation<'_>,
        body: impl FnOnce(&mut Guest<'_>) -> R,
    ) -> Result<Invoked<R>> {
        self.invoke_as("the call", how, body)
    }

    /// As [`Self::invoke`], for one call. If its overlay is not in memory, that is put there first.
    ///
    /// ```no_run
    /// # use twinstep_hle::*;
    /// # fn draw(game: &mut Game) -> Result<()> {
    /// let fieldrand = game.directory()?.function("fieldrand")?;
    /// let called = game.invoke_call(fieldrand.prepare(vec![100.into()])?, Invocation::default())?;
    /// println!("{:?}, and it wrote {:?}", called.result.value, called.writes);
    /// # Ok(()) }
    /// ```
    pub fn invoke_call(
        &mut self,
        call: PreparedCall,
        how: Invocation<'_>,
    ) -> Result<Invoked<Returned>> {
        let function = call.callable().clone();
        if let Some(overlay) = function.located().overlay.filter(|_| self.is_recording()) {
            self.check_may_load(function.name(), overlay)?;
        }
        if self.session.make_resident(&function)? {
            self.input.note_outside_change(&self.session);
        }
        self.invoke_as(function.name(), how, |guest| call.make(guest, Way::Function))
    }

    fn invoke_as<R>(
        &mut self,
        subject: &str,
        mut how: Invocation<'_>,
        body: impl FnOnce(&mut Guest<'_>) -> R,
    ) -> Result<Invoked<R>> {
        self.check_intact()?;
        self.check_recordable()?;
        if how.keeps_vu0 {
            self.check_not_recording(subject, "a change to VU0")?;
        }
        let invoked =
            self.run_call(subject, |run| Session::invoke(run, subject, &mut how, body))?;
        if !invoked.was_time_held || how.keeps_vu0 {
            self.input.note_outside_change(&self.session);
        } else if self.input.is_recording() {
            // With time held, its writes are all that it has done.
            for run in invoked.writes.chunk_by(|a, b| a.address + 4 == b.address) {
                let bytes: Vec<_> =
                    run.iter().flat_map(|Write { new, .. }| new.to_le_bytes()).collect();
                self.write_memory(run[0].address, &bytes)?;
            }
        }
        Ok(invoked)
    }

    /// Makes a closure the twin or a mod of a function whose prototype is known, in place of any earlier
    /// closure there. It runs and is compared as any hook is. Returns its name as a hook.
    ///
    /// The closure takes the arguments, and gives the result or says why it has failed.
    pub fn hook_closure(
        &mut self,
        function: &Callable,
        how: &ClosureHook,
        body: impl Fn(&mut Guest<'_>, Vec<AnyValue>) -> Result<AnyValue, String> + Send + Sync + 'static,
    ) -> Result<String> {
        self.session.add_closure(function, how, Box::new(body))
    }

    /// The allocator, for objects that last across calls.
    pub fn heap(&mut self) -> Heap<'_> {
        Heap::new(self)
    }

    /// Unless it is there, puts an overlay in memory and runs its constructors. The case of its name
    /// does not matter, and the extension can be left out.
    pub fn load_overlay(&mut self, name: &str) -> Result<()> {
        let names: Vec<_> =
            self.image()?.overlays().iter().map(|it| it.header.name.as_str()).collect();
        let is_whole = |own: &&str| own.eq_ignore_ascii_case(name);
        let is_stem = |own: &&str| own.rsplit_once('.').is_some_and(|(stem, _)| is_whole(&stem));
        let found = names.iter().position(is_whole).or_else(|| names.iter().position(is_stem));
        let overlay = found.ok_or_else(|| match names[..] {
            [] => Error::about(name, "the program has no overlays"),
            _ => Error::about(name, format!("there is no such overlay, only {}", names.join(", "))),
        })?;
        self.check_may_load(name, overlay)?;
        if self.session.place_overlay(overlay)? {
            self.input.note_outside_change(&self.session);
        }
        Ok(())
    }

    fn check_may_load(&self, subject: &str, overlay: usize) -> Result<()> {
        let (image, core) = (self.image()?, &self.session.machine().ee.core);
        if overlay < image.overlays().len() && !image.is_loaded(core, overlay) {
            return self.check_not_recording(subject, "the loading of an overlay");
        }
        Ok(())
    }

    /// Where the EE's 32 MB of RAM are on the host. They stay there until the game is dropped, so from
    /// now on a restore has to copy into them. Only read them: the recompiler must hear of each write.
    pub fn pin_ram(&mut self) -> NonNull<[u8]> {
        self.session.machine_mut().ee.core.memory.pin_ram()
    }
}

impl GuestMemory for Game {
    fn read_at(&mut self, address: u32, out: &mut [u8]) -> Result<()> {
        self.read_memory(address, out)
    }

    fn write_at(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.write_memory(address, bytes)
    }
}
