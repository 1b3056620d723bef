//! The engine: one run of one program. Each file here adds a group of [`Game`]'s verbs.

mod against;
mod calls;
mod changes;
mod following;
mod frames;
mod graphics;
mod gs_dumps;
mod hooks;
mod media;
mod memory;
mod names;
mod options;
mod pads;
mod probation;
mod scripting;
mod start;
mod states;

use std::collections::VecDeque;
use std::fmt;

use twinstep_machine::{Activity, Program, Stop, Unimplemented, Work};
use twinstep_twins::{Profile, Session};

pub use self::frames::Event;
pub use self::graphics::Renderer;
pub use self::media::{SAMPLE_RATE, Screenshot};
pub(crate) use self::memory::no_memory;
pub use self::options::{DEMO, Options, open_program};
pub use self::states::Snapshot;
use crate::Error;
use crate::cards::Storage;
use crate::input::Input;

/// A PlayStation 2 that is running a disc, an ELF or an IOP module, with its hooks bound.
///
/// [`Game::start`] powers one on, and [`Game::open`] also runs it as far as `main`, which is where
/// a test of hooks begins. The command line, the window and the debug servers do everything through
/// this type.
///
/// ```no_run
/// # fn main() -> twinstep_hle::Result<()> {
/// let mut game = twinstep_hle::Game::open("game.iso", twinstep_hle::packs::dothack())?;
/// assert!(game.call("fieldrand", &["100"])?.v0 < 100);
/// game.diff("CLOUD::Move", 10_000)?.assert_passed();
/// # Ok(()) }
/// ```
///
/// Dropping a game writes its cards and its recording, also after a panic. [`Game::finish`] does
/// that and returns the errors.
pub struct Game {
    pub(crate) session: Session,
    pub(crate) input: Input,
    storage: Storage,
    patches_used: crate::input::Patches,
    gs_listeners: gs_dumps::GsListeners,
    /// The EE's cycle when a save state was last written.
    state_saved_at: Option<u64>,
    profile: Option<Profile>,
    sound: VecDeque<[i16; 2]>,
    notices: Vec<Notice>,
    frames_run: u64,
    /// Whether any guest code has run since the start.
    has_run: bool,
    /// The panic that left the machine in the middle of something. Nothing runs after one.
    failure: Option<Error>,
    probation: Option<probation::Probation>,
}

/// Something that happened beside the run, for a person to read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// The result of a script's `call`.
    Called(String),
    /// A desync, a recording that cannot be checked, or a card or a recording that could not be written yet.
    Warning(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Called(text) | Self::Warning(text)) = self;
        f.write_str(text)
    }
}

/// What the run has come to.
impl Game {
    /// What was opened.
    pub fn program(&self) -> &Program {
        self.session.machine().program()
    }

    /// EE cycles since power-on. There are [`EE_HZ`](crate::EE_HZ) in a second.
    pub fn cycles(&self) -> u64 {
        self.session.machine().cycles()
    }

    /// The length of a frame in the present video mode.
    pub fn cycles_per_frame(&self) -> u64 {
        self.session.machine().cycles_per_frame()
    }

    /// A hash of the guest's memories and registers, as in the report.
    pub fn state_hash(&mut self) -> u64 {
        self.session.machine_mut().state_hash()
    }

    /// The instructions run and the triangles drawn so far.
    pub fn work(&mut self) -> Work {
        self.session.machine_mut().work()
    }

    /// Each thing that the guest has asked for and Twinstep lacks.
    pub fn unimplemented(&self) -> &[Unimplemented] {
        self.session.machine().unimplemented()
    }

    /// Each thing that the guest has looked for in vain: a device, a disc, a server of its own.
    pub fn wants(&self) -> &[crate::Want] {
        self.session.machine().iop_kernel().wants()
    }

    /// What each thread of both processors is doing, in a few lines.
    pub fn diagnosis(&self) -> String {
        self.session.machine().diagnosis()
    }

    /// A line for each module that the IOP has loaded.
    pub fn iop_modules(&self) -> Vec<String> {
        self.session.machine().iop_kernel().describe_modules()
    }

    /// Lets another thread sample which part of the console the host is busy with.
    pub fn activity(&self) -> Activity {
        self.session.machine().activity()
    }

    /// What there has been to tell since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        self.leave_lost_device();
        std::mem::take(&mut self.notices)
    }
}

/// How the guest ended, as a clause.
pub fn describe_stop(stop: &Stop) -> String {
    match stop {
        Stop::Crashed(cause) => format!("crashed: {cause}"),
        Stop::Hung(_) => "hung".into(),
        stop => format!("ended ({stop:?})"),
    }
}

/// An error with its causes, as one line.
pub(crate) fn flatten(error: impl fmt::Display) -> Error {
    Error::of(format_args!("{error:#}"))
}
