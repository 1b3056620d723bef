//! The machine, and the loop that runs it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twinstep_bios::ee::{EeKernel, Outcome};
use twinstep_bios::iop::IopKernel;
use twinstep_bios::iop::{DiscMedium, IopModules};
use twinstep_ee::{Backend, Bus, Ee, Exit, Timing};
use twinstep_formats::Elf;
use twinstep_formats::pnach::Moment;
use twinstep_gs::renderer::Device;
use twinstep_gs::{PendingPicture, Picture};
use twinstep_iop::{Card, Iop, Language, Locale, PadState};

use crate::board::Board;
use crate::diagnosis::Log;
use crate::patches::Patches;
use crate::program::load;
use crate::storage::{Storage, host_files};
use crate::{Buffers, Error, Program, Result};

/// `LoadExecPS2` clears RAM at about 8 cycles a quadword, and the file adds one a byte. Assumed.
const LOAD_EXEC_CYCLES: u64 = 16 << 20;

/// Sound that nobody takes is dropped after this many samples.
const MOST_SAMPLES: usize = 96_000;

#[derive(Clone, Debug)]
pub struct Options {
    pub backend: Backend,
    pub timing: Timing,
    /// Refuse a save state of another timing. Otherwise the machine changes to the state's.
    pub timing_is_required: bool,
    /// Threads that draw, beside the caller's. With none, the caller's does.
    pub workers: usize,
    /// The folder behind `host:`, in place of the program's own. Only this one is written to.
    pub host: Option<PathBuf>,
    pub iop_modules: IopModules,
    /// The console's clock at power-on, in seconds since 1970.
    pub clock: Option<i64>,
    /// The console's language, in place of that of the disc's region.
    pub language: Option<Language>,
    /// Arguments after the program's path.
    pub arguments: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            backend: Backend::Recompiler,
            timing: Timing::Pipeline,
            timing_is_required: false,
            workers: 0,
            host: None,
            iop_modules: IopModules::Builtin,
            clock: None,
            language: None,
            arguments: Vec::new(),
        }
    }
}

/// Why [`Machine::run`] returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A vertical blank has begun.
    Frame,
    /// The EE is about to run an instruction that has a trap.
    Trap,
    /// The EE has touched a watched address.
    Watchpoint(Exit),
    /// The run is over; every later call says the same.
    Stopped(Stop),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    Exited(i32),
    NoThreads,
    PoweredOff,
    Crashed(String),
    Hung(String),
}

/// What a run has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Work {
    pub ee_recompiled: u64,
    pub ee_interpreted: u64,
    pub vu_instructions: u64,
    pub iop_instructions: u64,
    pub triangles: u64,
    pub pixels: u64,
}

pub struct Machine {
    pub ee: Ee,
    /// For the next snapshot to write into.
    pub spare_buffers: Buffers,
    pub(crate) kernel: EeKernel,
    pub(crate) iop_kernel: IopKernel,
    pub(crate) board: Box<Board>,
    pub(crate) program: Program,
    pub(crate) elf: Option<Arc<Elf>>,
    pub(crate) chained_path: Option<String>,
    pub(crate) stop: Option<Stop>,
    pub(crate) storage: Storage,
    pub(crate) log: Log,
    pub(crate) patches: Option<Box<Patches>>,
    pub(crate) options: Options,
    samples: Vec<[i16; 2]>,
    /// What draws in place of the software renderer.
    drawing_device: Option<Arc<dyn Device>>,
}

impl Machine {
    /// A console with a pad in port 1 and a formatted card of its own in slot 1, about to run the
    /// program's first instruction.
    pub fn boot(program: &Program, options: &Options) -> Result<Self> {
        let mut ee = Ee::new();
        let mut board = Box::new(Board::new());
        let mut iop_kernel = IopKernel::new(&mut board.iop);
        board.host.disc = program.disc.as_ref().map(|disc| Arc::new(disc.logged()));
        board.host.files = host_files(program, options);
        board.host.iop_modules = options.iop_modules;
        board.iop.insert_card(0, Some(Card::formatted()));
        if let Some(clock) = options.clock {
            board.iop.drive.set_clock(clock);
        }
        let region = program.region();
        let language = options.language.unwrap_or(region.language());
        board.iop.drive.locale = Locale { region, language };
        let kernel = EeKernel::boot(&mut ee.core, &mut board.with(&mut iop_kernel));
        let mut machine = Self {
            ee,
            spare_buffers: Buffers::default(),
            kernel,
            iop_kernel,
            board,
            program: program.clone(),
            elf: None,
            chained_path: None,
            stop: None,
            storage: Storage::default(),
            log: Log::default(),
            patches: None,
            options: options.clone(),
            samples: Vec::new(),
            drawing_device: None,
        };
        machine.apply_options();
        if let Some(elf) = &program.elf {
            let arguments = [std::slice::from_ref(&program.boot_path), &options.arguments].concat();
            machine.exec(Arc::clone(elf), &arguments)?;
        }
        if let Some(dump) = &program.gs_dump {
            machine.start_gs_dump(dump);
        }
        if let Some(module) = &program.module {
            let Board { iop, host, .. } = &mut *machine.board;
            machine
                .iop_kernel
                .start_module(iop, host, &program.boot_path, module, &options.arguments)
                .map_err(|cause| Error::Program {
                    file: program.name.clone(),
                    cause: cause.to_string(),
                })?;
        }
        Ok(machine)
    }

    /// Sets up what a snapshot does not hold.
    pub(crate) fn apply_options(&mut self) {
        let recompile = self.options.backend == Backend::Recompiler;
        self.ee.set_backend(self.options.backend);
        self.ee.set_timing(self.options.timing);
        self.ee.core.vu0.set_recompiler(recompile);
        self.board.vu1.set_recompiler(recompile);
        self.board.gs.set_threads(self.options.workers);
        self.board.gs.set_device(self.drawing_device.clone());
        let disc = self.board.host.disc.clone();
        self.board.iop.drive.insert(disc.map(|disc| Box::new(DiscMedium(disc)) as _));
    }

    /// A whole file, by a guest's path.
    pub(crate) fn read_file(&mut self, path: &str) -> Option<Vec<u8>> {
        self.iop_kernel.read_file(&self.board.iop, &mut self.board.host, path)
    }

    fn exec(&mut self, elf: Arc<Elf>, arguments: &[String]) -> Result<()> {
        load(&elf, &mut self.ee.core)?;
        self.kernel.exec(
            &mut self.ee.core,
            &mut self.board.with(&mut self.iop_kernel),
            elf.entry,
            arguments,
        );
        self.elf = Some(elf);
        self.renew_rewrites();
        self.apply_patches(Moment::Start);
        Ok(())
    }

    /// `LoadExecPS2`. The IOP reboots, or its drivers would go on writing to the old buffers.
    fn chain(&mut self, path: String, arguments: &[String]) -> Result<()> {
        // A path with no device is on the disc, as in Unreal Tournament.
        let device = if self.program.disc.is_some() { "cdrom0" } else { "host" };
        let path = if path.contains(':') { path } else { format!("{device}:{path}") };
        let arguments = [std::slice::from_ref(&path), arguments].concat();
        let missing = || Error::Program { file: path.clone(), cause: "no such file".into() };
        let elf = Elf::parse(&path, self.read_file(&path).ok_or_else(missing)?)?;
        self.kernel.clear(&mut self.ee.core, &mut self.board.with(&mut self.iop_kernel));
        self.board.reboot_iop(&mut self.iop_kernel, self.ee.core.cycle);
        self.chained_path = Some(path);
        let cycles = LOAD_EXEC_CYCLES + elf.bytes().len() as u64;
        self.exec(Arc::new(elf), &arguments)?;
        self.ee.core.cycle += cycles;
        Ok(())
    }

    /// Runs to the next vertical blank, trap, watchpoint or end.
    pub fn run(&mut self) -> Event {
        loop {
            if let Some(event) = self.advance(Ee::run) {
                return event;
            }
        }
    }

    /// Runs one EE instruction, and whatever falls due after it.
    pub fn step(&mut self) -> Option<Event> {
        let event = self.advance(Ee::step);
        self.board.vu1.settle();
        event
    }

    /// Has `run_ee` run the EE once, and takes whatever then falls due.
    #[inline]
    pub fn advance(&mut self, run_ee: impl FnOnce(&mut Ee, &mut dyn Bus) -> Exit) -> Option<Event> {
        if let Some(stop) = &self.stop {
            return Some(Event::Stopped(stop.clone()));
        }
        self.ee.core.deadline = self.board.scheduler.next();
        match run_ee(&mut self.ee, &mut self.board.with(&mut self.iop_kernel)) {
            Exit::Trap => return Some(self.pause(Event::Trap)),
            Exit::Observed => return None,
            Exit::HostCall(code) => self.host_call(code),
            // A single step can end where a run never would.
            Exit::Deadline if !self.ee.core.at_event_point() => return None,
            Exit::Deadline => {}
            watchpoint @ Exit::Watchpoint { .. } => {
                return Some(self.pause(Event::Watchpoint(watchpoint)));
            }
        }
        let frame = self.board.take_events(&mut self.iop_kernel, &mut self.ee.core);
        self.drain_unknowns();
        if frame {
            self.end_frame();
        }
        frame.then(|| self.pause(Event::Frame))
    }

    /// Whoever gets an event may look at VU1, which is quickest when it has nothing postponed.
    fn pause(&mut self, event: Event) -> Event {
        self.board.vu1.settle();
        event
    }

    fn host_call(&mut self, code: u32) {
        self.stop = match self.kernel.host_call(
            &mut self.ee.core,
            &mut self.board.with(&mut self.iop_kernel),
            code,
        ) {
            Outcome::Continue => None,
            Outcome::Exit(status) => Some(Stop::Exited(status)),
            Outcome::LoadExec { path, arguments } => {
                let error = self.chain(path, &arguments).err();
                error.map(|error| Stop::Crashed(format!("LoadExecPS2 failed: {error}")))
            }
            Outcome::Crash { cause, pc } => Some(Stop::Crashed(self.describe_crash(&cause, pc))),
        };
    }

    /// Ends the run from outside, as a crash does.
    pub fn halt(&mut self, cause: String) {
        self.stop = Some(Stop::Crashed(cause));
    }

    fn end_frame(&mut self) {
        self.apply_patches(Moment::VerticalBlank);
        if self.samples.len() > MOST_SAMPLES {
            self.samples.clear();
        }
        self.samples.append(&mut self.board.iop.take_samples());
        self.watch_cards();
        match self.program.gs_dump.clone() {
            Some(dump) => self.play_gs_dump(&dump),
            None => self.stop = self.stop.take().or_else(|| self.find_stop()),
        }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The ELF that is running, which `LoadExecPS2` changes.
    pub fn elf(&self) -> Option<&Arc<Elf>> {
        self.elf.as_ref()
    }

    pub fn kernel(&self) -> &EeKernel {
        &self.kernel
    }

    pub fn iop(&self) -> &Iop {
        &self.board.iop
    }

    pub fn iop_mut(&mut self) -> &mut Iop {
        &mut self.board.iop
    }

    pub fn iop_kernel(&self) -> &IopKernel {
        &self.iop_kernel
    }

    /// Vertical blanks since power-on.
    pub fn frames(&self) -> u64 {
        self.board.beam.frames
    }

    pub fn cycles(&self) -> u64 {
        self.ee.core.cycle
    }

    /// The length of a field in the present video mode.
    pub fn cycles_per_frame(&self) -> u64 {
        self.board.beam.cycles_per_field()
    }

    pub fn picture(&mut self) -> Picture {
        self.board.gs.picture()
    }

    /// As [`Self::picture`], without waiting for the drawing threads.
    pub fn picture_later(&mut self) -> PendingPicture {
        self.board.gs.picture_later()
    }

    /// As [`Self::picture_later`], at the renderer's scale.
    pub fn upscaled_picture_later(&mut self) -> PendingPicture {
        self.board.gs.upscaled_picture_later()
    }

    /// Draws on `device` from now on, or with `None` in software. The guest cannot tell.
    pub fn set_drawing_device(&mut self, device: Option<Arc<dyn Device>>) {
        self.drawing_device.clone_from(&device);
        self.board.gs.set_device(device);
    }

    pub fn drawing_device(&self) -> Option<&dyn Device> {
        self.drawing_device.as_deref()
    }

    /// Sets a pad's buttons and sticks; `None` unplugs it.
    pub fn set_pad(&mut self, port: usize, pad: Option<PadState>) {
        self.board.iop.set_pad(port, pad);
    }

    pub fn rumble(&self, port: usize) -> [u8; 2] {
        self.board.iop.rumble(port)
    }

    /// What the guest has printed since the last call.
    pub fn take_console(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.board.host.console)
    }

    /// Sound at 48 kHz up to the last vertical blank.
    pub fn take_samples(&mut self) -> Vec<[i16; 2]> {
        std::mem::take(&mut self.samples)
    }

    pub fn work(&mut self) -> Work {
        let (core, drawn) = (&self.ee.core, self.board.gs.stats());
        Work {
            ee_recompiled: core.stats.recompiled,
            ee_interpreted: core.stats.interpreted,
            vu_instructions: core.vu0.instructions + self.board.vu1.instructions,
            iop_instructions: self.board.iop.instructions,
            triangles: drawn.triangles,
            pixels: drawn.pixels,
        }
    }
}
