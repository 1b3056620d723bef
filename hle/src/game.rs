//! A game for a `#[test]` to load, call into and compare hooks on.

use std::path::Path;

use twinstep_machine::{Event, Machine, Options, Program};
use twinstep_twins::{Bench, Mode, Names, Plan, Session};

use crate::{Called, Error, Guest, Mismatch, Pack, Result, Verdict};

/// Start-up code that has not reached `main` by now is not going to.
const MOST_BOOT_FRAMES: u32 = 120;

/// A disc or an ELF, booted as far as `main`, with a pack's hooks bound.
///
/// ```no_run
/// # fn main() -> twinstep_hle::Result<()> {
/// let mut game = twinstep_hle::Game::open("game.iso", twinstep_hle::packs::dothack())?;
/// assert!(game.call("fieldrand", &["100"])?.v0 < 100);
/// game.diff("CLOUD::Move", 10_000)?.assert_passed();
/// # Ok(()) }
/// ```
pub struct Game {
    session: Session,
}

impl Game {
    /// Opens a disc image or an ELF.
    pub fn open(path: impl AsRef<Path>, pack: Pack) -> Result<Self> {
        Self::boot(&Program::open(path).map_err(Error::of)?, &[pack], &Names::default())
    }

    /// Opens a disc image or an ELF that is in memory. `name` is for messages.
    pub fn from_static(name: &str, bytes: &'static [u8], pack: Pack) -> Result<Self> {
        Self::boot(
            &Program::from_static(name, bytes).map_err(Error::of)?,
            &[pack],
            &Names::default(),
        )
    }

    /// Carries on from a save state of this game.
    pub fn load_state(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.session.load_state(path.as_ref())
    }

    /// Plays for `frames` vertical blanks with no input, verifying every call of every hook.
    /// Returns the first few mismatches of each hook. It is an error if the game ends sooner.
    pub fn play(&mut self, frames: u32) -> Result<Vec<Mismatch>> {
        let known = self.session.mismatches().len();
        self.session.set_mode("all", Mode::Verify)?;
        for frame in 0..frames {
            if let Event::Stopped(stop) = self.session.run() {
                let name = &self.session.machine().program().name;
                return Err(Error::about(
                    name,
                    format!("it stopped after {frame} frames: {stop:?}"),
                ));
            }
        }
        Ok(self.session.mismatches()[known..].to_vec())
    }

    /// Runs a guest function by its symbol, with arguments as `twinstep call` takes them. If its
    /// overlay is not in memory, that is put there first. What it writes stays.
    pub fn call(&mut self, symbol: &str, arguments: &[&str]) -> Result<Called> {
        self.session.place_overlay_of(symbol)?;
        self.session.call(symbol, arguments)
    }

    /// Runs `body` as if it were a twin: it can use globals, and call guest functions, twins and
    /// originals. What it writes stays, unless it fails.
    ///
    /// If it calls into an overlay that is not in memory, the overlay is put there and `body` starts
    /// again.
    pub fn with<R>(&mut self, body: impl FnMut(&mut Guest<'_>) -> R) -> Result<R> {
        self.session.with(body)
    }

    /// Compares a hook with its original on `cases` made-up calls, as `twinstep diff` does. The
    /// game's state does not change.
    pub fn diff(&mut self, hook: &str, cases: u64) -> Result<Verdict> {
        Bench::new(&self.session)?.run(hook, &Plan { cases, ..Plan::default() }, &mut |_| ())
    }
}

/// What the front end needs.
#[doc(hidden)]
impl Game {
    /// Runs the start-up code, which sets gp and the C library up, and stops at `main`; or, if that
    /// has no symbol, at the first vertical blank.
    pub fn boot(program: &Program, packs: &[Pack], names: &Names) -> Result<Self> {
        let power_on = || {
            let machine = Machine::boot(program, &Options::default()).map_err(Error::of)?;
            Ok::<_, Error>(Session::with_names(machine, packs, names.clone()))
        };
        let mut session = power_on()?;
        session.image().map_err(|cause| Error::about(&program.name, cause))?;
        let main = session.function_address("main");
        session.set_mode("all", Mode::Off)?;
        main.inspect(|&main| session.set_breakpoint(main, true));
        for _ in 0..if main.is_some() { MOST_BOOT_FRAMES } else { 1 } {
            match session.run() {
                Event::Frame => {}
                // What a program leaves when it ends is no state to call it in.
                Event::Stopped(_) => {
                    session = power_on()?;
                    break;
                }
                _ => break,
            }
        }
        main.inspect(|&main| session.set_breakpoint(main, false));
        session.set_mode("all", Mode::Verify)?;
        Ok(Self { session })
    }

    pub fn session(&mut self) -> &mut Session {
        &mut self.session
    }
}
