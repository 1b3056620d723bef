//! One game, and the rules for reaching it from Python's threads. Other files add groups of verbs.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use twinstep_formats::Elf;
use twinstep_hle::{Event, Game, Notice, Rewind};

use crate::errors::{OrRaise, error, guest_ended, printable};
use crate::iop::IopLink;
use crate::logging;
use crate::options::Options;

/// Asking for the GIL can take as long as a frame while another thread has it.
const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "twinstep._native")]
pub struct Engine {
    state: Mutex<State>,
    /// Python wants the run or the call to end, and will raise something itself.
    is_interrupted: AtomicBool,
    /// The game's frame, which can be read while it runs.
    frame: AtomicU64,
    /// The recent past, and the bytes that it may take. With none, nothing is kept.
    rewind: Mutex<(Rewind, usize)>,
    pub iop: Arc<IopLink>,
}

pub struct State {
    /// Once RAM has been lent to a buffer, this stays until the engine goes, and each buffer keeps that.
    game: Option<Game>,
    pub has_lent_ram: bool,
    is_closed: bool,
    /// The ELF whose names Python has.
    elf: Option<Arc<Elf>>,
    /// The results of a script's calls.
    told: Vec<String>,
}

impl State {
    pub fn game(&mut self) -> PyResult<&mut Game> {
        self.game.as_mut().filter(|_| !self.is_closed).ok_or_else(|| error("the game is closed"))
    }
}

impl Engine {
    /// It never waits, since the thread that has the game may be this one, inside a twin.
    pub fn state(&self) -> PyResult<MutexGuard<'_, State>> {
        match self.state.try_lock() {
            Ok(state) => Ok(state),
            Err(TryLockError::Poisoned(state)) => Ok(PoisonError::into_inner(state)),
            Err(TryLockError::WouldBlock) => Err(error(
                "the game is running: a twin reaches it through its first argument, \
                 and another thread has to wait",
            )),
        }
    }

    /// For a verb that takes no time to speak of.
    pub fn briefly<R>(&self, verb: impl FnOnce(&mut Game) -> PyResult<R>) -> PyResult<R> {
        verb(self.state()?.game()?)
    }

    /// For a verb that changes the guest in a way that a recording holds only between frames.
    pub fn changing<R>(&self, verb: impl FnOnce(&mut Game) -> PyResult<R>) -> PyResult<R> {
        self.briefly(|game| game.check_recordable().or_raise().and_then(|()| verb(game)))
    }

    /// Lets Python's other threads run meanwhile.
    pub fn without_gil<R: Send>(
        &self,
        py: Python<'_>,
        verb: impl FnOnce(&mut Game) -> PyResult<R> + Send,
    ) -> PyResult<R> {
        let mut state = self.state()?;
        let game = state.game()?;
        self.iop.is_recording.store(game.is_recording(), Relaxed);
        let result = py.detach(|| verb(game));
        self.frame.store(game.frame().since_power_on, Relaxed);
        result
    }

    pub fn interruptions(&self) -> Interruptions<'_> {
        Interruptions { engine: self, last_check: None, raised: None }
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Relaxed)
    }

    pub fn rewind(&self) -> MutexGuard<'_, (Rewind, usize)> {
        self.rewind.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a verb after which the kept snapshots are not the game's past.
    pub fn jumping(
        &self,
        py: Python<'_>,
        verb: impl FnOnce(&mut Game) -> twinstep_hle::Result<()> + Send,
    ) -> PyResult<()> {
        self.without_gil(py, |game| {
            verb(game).or_raise()?;
            self.rewind().0 = Rewind::default();
            Ok(())
        })
    }

    /// The guest's end is an error here.
    fn take_event(&self, game: &mut Game, event: Event) -> PyResult<Event> {
        self.frame.store(game.frame().since_power_on, Relaxed);
        if event == Event::Frame {
            let (rewind, budget) = &mut *self.rewind();
            rewind.note(game, *budget);
        }
        if let Event::Stopped(stop) = &event { Err(guest_ended(game, stop)) } else { Ok(event) }
    }
}

/// Gives Python's signal handlers a turn now and then, during work that lacks the GIL.
pub struct Interruptions<'a> {
    engine: &'a Engine,
    last_check: Option<Instant>,
    raised: Option<PyErr>,
}

impl Interruptions<'_> {
    /// Whether the work is to end.
    pub fn has_any(&mut self) -> bool {
        if self.last_check.get_or_insert_with(Instant::now).elapsed() >= BETWEEN_SIGNAL_CHECKS {
            #[expect(clippy::redundant_closure_for_method_calls, reason = "it is for any lifetime")]
            let raised = Python::attach(|py| py.check_signals()).err();
            self.raised = self.raised.take().or(raised);
            self.last_check = None;
        }
        self.raised.is_some() || self.engine.is_interrupted()
    }

    /// What a handler has raised, as `KeyboardInterrupt`.
    pub fn finish(self) -> PyResult<()> {
        self.raised.map_or(Ok(()), Err)
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, options: Options) -> PyResult<Self> {
        let game = py.detach(|| options.start())?;
        let frame = game.frame().since_power_on.into();
        let (has_lent_ram, is_closed, elf, told) = Default::default();
        let state = Mutex::new(State { game: Some(game), has_lent_ram, is_closed, elf, told });
        let (is_interrupted, rewind, iop) = Default::default();
        Ok(Self { state, is_interrupted, frame, rewind, iop })
    }

    fn check_available(&self) -> PyResult<()> {
        self.briefly(|_| Ok(()))
    }

    fn set_interrupted(&self, is_interrupted: bool) {
        self.is_interrupted.store(is_interrupted, Relaxed);
    }

    /// The warnings since the last call, and whether another ELF runs now.
    fn take_news(&self) -> PyResult<(Vec<String>, bool)> {
        let (mut state, mut warnings) = (self.state()?, logging::take_warnings());
        let game = state.game()?;
        let (notices, elf) = (game.take_notices(), game.image().ok().map(|it| Arc::clone(&it.elf)));
        for notice in notices {
            let list =
                if let Notice::Warning(_) = notice { &mut warnings } else { &mut state.told };
            list.push(notice.to_string());
        }
        let is_new = elf.as_ref().map(Arc::as_ptr) != state.elf.as_ref().map(Arc::as_ptr);
        state.elf = elf;
        Ok((warnings.iter().map(printable).collect(), is_new))
    }

    fn take_notices(&self) -> PyResult<Vec<String>> {
        Ok(self.state()?.told.drain(..).map(printable).collect())
    }

    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        if self.state()?.is_closed {
            return Ok(());
        }
        self.without_gil(py, |game| game.finish().or_raise())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let finished = self.finish(py);
        let mut state = self.state()?;
        state.is_closed = true;
        if !state.has_lent_ram {
            state.game = None;
        }
        finished
    }

    fn frame(&self) -> u64 {
        self.frame.load(Relaxed)
    }

    fn run(&self, py: Python<'_>, frames: u64) -> PyResult<()> {
        self.without_gil(py, |game| {
            let (first, mut interruptions) = (game.frames_run(), self.interruptions());
            let mut is_between_frames = true;
            while game.frames_run() - first < frames
                && !(is_between_frames && interruptions.has_any())
            {
                let event = game.resume().or_raise()?;
                is_between_frames = self.take_event(game, event)? == Event::Frame;
            }
            interruptions.finish()
        })
    }

    fn resume(&self, py: Python<'_>) -> PyResult<(&'static str, Option<u32>)> {
        self.without_gil(py, |game| {
            let event = game.resume().or_raise()?;
            Ok(match self.take_event(game, event)? {
                Event::Watchpoint { address, write } => {
                    (if write { "write" } else { "read" }, Some(address))
                }
                Event::Breakpoint => ("breakpoint", Some(game.position().pc)),
                _ => ("frame", None),
            })
        })
    }

    fn step(&self, py: Python<'_>, instructions: u64) -> PyResult<u32> {
        self.without_gil(py, |game| {
            let mut interruptions = self.interruptions();
            for _ in (0..instructions).take_while(|_| !interruptions.has_any()) {
                game.step().or_raise()?.map(|event| self.take_event(game, event)).transpose()?;
            }
            interruptions.finish().map(|()| game.position().pc)
        })
    }
}
