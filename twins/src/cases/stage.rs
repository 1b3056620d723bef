//! Putting a draft in place on the EE, and taking it back.

use std::sync::Arc;

use twinstep_ee::{Core, CpuState, Vu0State};
use twinstep_pack::__private::{HostRef, Random, make_up};

use super::apart::Apart;
use super::draft::{Base, Draft, Home, Input};
use super::ground::Ground;
use crate::against::calls::Calls;
use crate::check::recording::Recording;
use crate::dynamic::closure;
use crate::memory::{Journal, Mark};
use crate::program::bind::Hook;
use crate::program::image::Image;
use crate::twin::Side;
use crate::twin::host::Serving;
use crate::twin::stubs::Stub;
use crate::{Error, Result, abi};

pub struct Stage<'a> {
    pub core: &'a mut Core,
    pub image: &'a Image,
    pub ground: &'a Ground,
    pub hook: &'a Hook,
    pub apart: Apart,
    pub recorded: Vec<&'a Recording>,
    /// The user's stubs, which every case has.
    pub stubs: Vec<Stub>,
    pub changed_vu0: bool,
    /// For the function that shapes a case.
    shaper: Side,
    words: Vec<u64>,
    cpu: CpuState,
    vu0: Box<Vu0State>,
}

impl<'a> Stage<'a> {
    pub fn new(
        core: &'a mut Core,
        (image, ground): (&'a Image, &'a Ground),
        hook: &'a Hook,
        apart: Apart,
    ) -> Self {
        core.regs.pc = hook.address();
        let (mut cpu, mut vu0) = (CpuState::default(), Box::<Vu0State>::default());
        core.save_cpu(&mut cpu);
        core.save_vu0(&mut vu0);
        let shaper = Side::new(Arc::clone(&apart.check.side.links));
        let (recorded, stubs, words, changed_vu0) = Default::default();
        Self {
            core,
            image,
            ground,
            hook,
            apart,
            recorded,
            stubs,
            changed_vu0,
            shaper,
            words,
            cpu,
            vu0,
        }
    }

    /// Whether the hook has its own function to narrow cases. Its author has then said what a case
    /// may be, so only the numbers that it declares are changed, and before that function runs.
    pub fn is_shaped(&self) -> bool {
        self.hook.twin.shape.is_some()
    }

    pub fn calls(&mut self) -> Option<&mut Calls> {
        self.apart.check.side.calls.as_deref_mut()
    }

    pub fn place(&mut self, draft: &Draft) -> Result<()> {
        self.apart.seed = draft.answers;
        match &draft.base {
            Base::Made(random) => self.make_up(random.clone(), &draft.inputs)?,
            Base::Recorded(index) => {
                let (case, Apart { journal, stubs, recorded, .. }) =
                    (self.recorded[*index], &mut self.apart);
                self.changed_vu0 = true;
                recorded.clone_from(&case.crossings);
                case.load(self.core, journal, stubs)?;
                draft.inputs.iter().for_each(|input| put(self.core, journal, input));
            }
        }
        let calls = self.apart.check.side.calls.as_ref();
        for &address in
            draft.stubbed.iter().filter(|&&it| calls.is_none_or(|calls| calls.callees.may_stub(it)))
        {
            let is_own = |input: &&Input| matches!(input.home, Home::Result { function, .. } if function == address);
            let results = draft.inputs.iter().filter(is_own).map(|input| input.value);
            let mut results: Vec<_> = results.collect();
            results.resize(results.len().max(1), 0);
            self.apart.stubs.set(Stub { address, results, outputs: Vec::new() });
        }
        self.stubs.iter().for_each(|stub| self.apart.stubs.set(stub.clone()));
        Ok(())
    }

    fn make_up(&mut self, random: Random, inputs: &[Input]) -> Result<()> {
        let Self { core, hook, shaper, apart, words, .. } = self;
        let abi = shaper.abi();
        words.clear();
        words.resize(hook.function.words(), 0);
        shaper.begin_bare(core);
        // What it does to VU0 is part of the case, and `clear` takes that back.
        shaper.vu0.clear();
        let mut host = Serving::directly(core, shaper);
        let declared = (hook.function, hook.twin);
        let stubbed = hook.watched.iter().filter_map(|callee| callee.function);
        let maker =
            make_up(HostRef::new(&mut host), random, declared, &hook.globals, stubbed, words);
        let is_made = maker.is_some_and(|mut maker| {
            if hook.twin.shape.is_none() {
                return true;
            }
            for input in inputs {
                match (input.home, host.parts()) {
                    (Home::Argument(slot), _) => {
                        _ = abi.walk(hook.function, 0, |carried| {
                            if carried.slot == slot {
                                words[carried.word] = input.value;
                            }
                        });
                    }
                    (_, Ok((core, side))) => put(core, &mut side.journal, input),
                    _ => {}
                }
            }
            closure::shape(hook.twin, HostRef::new(&mut host), &mut maker, words)
        });
        let made = if is_made { Ok(()) } else { Err(host.take_stop()) };
        self.changed_vu0 = shaper.vu0.first().is_some();
        std::mem::swap(&mut apart.journal, &mut shaper.journal);
        std::mem::swap(&mut apart.stubs, &mut shaper.stubs);
        let made = made.and_then(|()| {
            let sp = shaper.stack.for_call(abi.stack_bytes(hook.function, words).1, 0);
            abi::set_address(&mut core.regs, abi::SP, sp);
            abi.pass(core, &mut apart.journal, hook.function, words, false).map(drop)
        });
        if hook.twin.shape.is_none() {
            for input in inputs {
                put(core, &mut apart.journal, input);
            }
        }
        made.map_err(|stop| {
            let why = stop.describe(|address| self.image.describe(self.core, address));
            Error::about(&self.hook.name, format!("the function that shapes its cases {why}"))
        })
    }

    pub fn clear(&mut self) {
        self.apart.journal.undo(self.core, Mark::default());
        self.apart.stubs.clear();
        self.apart.recorded.clear();
        self.core.restore_cpu(&self.cpu);
        if std::mem::take(&mut self.changed_vu0) {
            self.core.restore_vu0(&self.vu0);
        }
    }
}

/// The bench serves other hooks after this one, also when this one has met an error.
impl Drop for Stage<'_> {
    fn drop(&mut self) {
        self.clear();
    }
}

#[inline]
pub fn put(core: &mut Core, journal: &mut Journal, input: &Input) {
    let bytes = input.value.to_le_bytes();
    match input.home {
        Home::Memory(span) if span.len == 4 => {
            journal.open(core, span)[..4].copy_from_slice(&bytes[..4]);
        }
        Home::Memory(span) => journal.open(core, span).copy_from_slice(&bytes[..span.len as usize]),
        Home::Argument(slot) => _ = slot.set(core, journal, input.value),
        Home::Result { .. } => {}
    }
}
