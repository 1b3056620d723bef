//! The built-in IOP kernel: the modules that a console has in ROM or takes from a reboot image.
//!
//! The modules that a program brings run as R3000 code and are linked against these, which are
//! native. [`sys`] says how native code waits and calls the guest, [`builtin`] how the guest calls it.

mod arena;
mod boot;
mod builtin;
mod buses;
mod cdvd;
mod error;
mod exceptions;
mod hardware;
mod heaplib;
mod interrupts;
mod io;
mod layout;
mod libc;
mod loader;
mod memory;
mod report;
mod rom;
mod secrman;
mod services;
mod sif;
mod step;
mod sys;
mod sysmem;
#[cfg(any(test, fuzzing))]
mod tests;
mod threads;
mod timrman;
mod vblank;
mod wants;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use twinstep_iop::{Exit, Iop};
use twinstep_support::Unknowns;

use crate::host::Host;
pub use boot::{IopModules, REPLACEABLE};
pub use cdvd::DiscMedium;
use step::Step;
use sys::Sys;
#[cfg(fuzzing)]
pub use tests::exercise::{card, iop_calls, iop_code};
pub use wants::Want;

/// Assumed cost of a kernel call that only keeps books.
const CALL_CYCLES: u64 = 24;

/// Why a module could not be started.
#[derive(Debug, thiserror::Error)]
pub enum ModuleError {
    #[error(transparent)]
    Format(#[from] twinstep_formats::Error),
    #[error("{file}: it needs the library {library}, which no loaded module provides")]
    Library { file: String, library: String },
    #[error("{file}: it does not fit in the IOP's memory")]
    Memory { file: String },
}

#[derive(Default, Serialize, Deserialize)]
pub struct IopKernel {
    /// The SDK release of the image that the last reboot asked for, such as 2430. None for the ROM.
    release: Option<u32>,
    crash: Option<String>,
    memory: sysmem::Memory,
    heaps: BTreeMap<u32, heaplib::Heap>,
    modules: loader::Modules,
    interrupts: interrupts::Interrupts,
    exceptions: exceptions::Handlers,
    threads: threads::Threads,
    timers: timrman::Timers,
    vblank: vblank::Handlers,
    sif: sif::State,
    io: io::State,
    libc: libc::State,
    services: services::State,
    cdvd: cdvd::State,
    rom: rom::State,
    #[serde(skip)]
    history: report::History,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

impl IopKernel {
    /// As after power-on: the SIF and the RPC servers are up, and SMFLAG says so.
    pub fn new(iop: &mut Iop) -> Self {
        let mut kernel = Self::default();
        boot::power_on(&mut Sys { k: &mut kernel, iop, host: &mut Host::default() });
        kernel
    }

    /// Starts again from the ROM, in no guest time.
    pub fn reboot(&mut self, iop: &mut Iop, host: &mut Host) {
        boot::power_on(&mut Sys { k: self, iop, host });
    }

    /// Runs the IOP to cycle `until`, or a little past it.
    pub fn run(&mut self, iop: &mut Iop, host: &mut Host, until: u64) {
        self.run_traced(iop, host, until, &mut |_, _| {});
    }

    /// As [`Self::run`]. While the IOP is `tracing`, it calls `before` ahead of each instruction.
    pub fn run_traced(
        &mut self,
        iop: &mut Iop,
        host: &mut Host,
        until: u64,
        before: &mut dyn FnMut(&mut Iop, &Self),
    ) {
        let mut sys = Sys { k: self, iop, host };
        while sys.now() < until {
            sys.poll_clock();
            let limit = until.min(sys.k.threads.clock.due());
            if sys.k.crash.is_some() {
                sys.iop.intc.mask = 0;
                sys.iop.idle(until);
            } else if sys.k.is_running() {
                let mut exit = sys.iop.run(limit);
                while exit == Exit::Traced {
                    before(sys.iop, sys.k);
                    exit = sys.iop.resume(limit);
                }
                if let Exit::HostCall(code) = exit {
                    sys.host_call(code);
                }
            } else if sys.iop.interrupt_pending() {
                let outcome = interrupts::enter(&mut sys);
                sys.finish(outcome);
            } else {
                sys.iop.idle(limit);
            }
        }
    }

    fn is_running(&self) -> bool {
        self.crash.is_none() && (self.interrupts.active || self.threads.current.is_some())
    }

    /// The cycle at which the IOP next has anything to do, unless the SIF or a blank comes first.
    pub fn next_activity(&self, iop: &Iop) -> u64 {
        if self.crash.is_some() {
            iop.next_event()
        } else if self.is_running() || iop.interrupt_pending() {
            iop.cycle
        } else {
            iop.next_event().min(self.threads.clock.due())
        }
    }

    /// Loads a module and starts its entry function, with `name` as its first argument.
    pub fn start_module(
        &mut self,
        iop: &mut Iop,
        host: &mut Host,
        name: &str,
        irx: &[u8],
        args: &[String],
    ) -> Result<(), ModuleError> {
        let mut sys = Sys { k: self, iop, host };
        let id = loader::image::load(&mut sys, name, irx, loader::image::Destination::ANYWHERE)?;
        let args: Vec<u8> = args.iter().flat_map(|arg| arg.bytes().chain([0])).collect();
        loader::modload::launch(&mut sys, id, name.as_bytes(), &args, false);
        // No EE program is coming to open the link, and modules wait until one has.
        sif::command::assume_ee_ready(&mut sys);
        if !sys.k.interrupts.active {
            sys.schedule(false);
        }
        Ok(())
    }

    /// Whether every entry function has returned and no guest thread is ready or waiting.
    pub fn finished(&self) -> bool {
        let at_rest = |thread: &threads::Thread| {
            thread.name.is_some() || thread.state == threads::State::Dormant
        };
        !self.modules.is_starting() && self.threads.all.values().all(at_rest)
    }

    /// What stopped the IOP, if something has.
    pub fn crash(&self) -> Option<String> {
        self.crash.clone()
    }

    /// A whole file of `cdrom0:`, `host:` or `rom0:`, in no guest time.
    pub fn read_file(&mut self, iop: &Iop, host: &mut Host, path: &str) -> Option<Vec<u8>> {
        io::whole::read_at_once(host, iop.drive.locale.region, path)
    }

    /// The SDK release of the reboot image in use, such as 2430.
    pub fn release(&self) -> Option<u32> {
        self.release
    }

    /// Whether a module that imports this function gets what a console gives it.
    pub fn provides(library: &str, ordinal: u16) -> bool {
        Self::export_name(library, ordinal).is_some()
            || (ordinal < 4 && Self::has_library(library))
            || builtin::never_existed(library, ordinal)
    }

    /// The quadword of the ROM that holds byte `offset`. The ROM is at 0x1fc0_0000.
    pub fn rom_quadword(offset: u32, region: twinstep_iop::Region) -> u128 {
        let rest = io::rom_image::image(region).get(offset as usize & !15..);
        rest.and_then(<[u8]>::first_chunk).map_or(0, |bytes| u128::from_le_bytes(*bytes))
    }

    /// Whether `rom0:` has this module or file, or a reboot takes it as an image.
    pub fn has_rom_file(name: &str) -> bool {
        io::romdrv::contents(name, twinstep_iop::Region::America).is_some()
            || boot::ROM_IMAGES.contains(&name)
    }

    /// Whether a built-in module has a library of this name.
    pub fn has_library(library: &str) -> bool {
        builtin::libraries().any(|own| own.name == library)
    }

    pub fn export_name(library: &str, ordinal: u16) -> Option<&'static str> {
        let mut alike = builtin::libraries().filter(|own| own.name == library);
        alike.find_map(|own| own.export(ordinal)).map(|export| export.name)
    }

    /// Whether files' attributes have the layout that came with the retail file server.
    fn long_stats(&self) -> bool {
        self.release >= Some(services::fileio_retail::FIRST_RELEASE)
    }
}

impl Sys<'_> {
    fn host_call(&mut self, code: u32) {
        self.charge(CALL_CYCLES);
        // The kernel's own trampolines have their addresses as codes.
        let outcome = match code {
            layout::EXCEPTION_VECTOR => exceptions::take(self),
            layout::UNHANDLED_EXCEPTION => exceptions::unhandled(self),
            layout::NULL_CALL => self.fail("a call through a null pointer"),
            layout::KERNEL_HANDLER => interrupts::kernel_handler(self),
            layout::RESUME => self.resume(),
            layout::THREAD_EXIT => self.thread_returned(),
            _ => {
                builtin::dispatch(self, code).unwrap_or_else(|| self.fail("a reserved instruction"))
            }
        };
        self.finish(outcome);
        if !self.k.interrupts.active {
            self.schedule(false);
        }
    }
}
