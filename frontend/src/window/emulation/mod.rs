//! The game's own thread: it runs frames on time, plays their sound, and obeys the window.

mod captures;
mod commands;
mod draws;
mod memory;

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use twinstep_hle::pad::Buttons;
use twinstep_hle::{Activity, EE_HZ, Rewind, Stop, Unit};

use self::captures::Captures;
pub use self::commands::{Command, Inspecting};
use self::draws::Draws;
pub use self::draws::{DrawCommand, DrawsShown};
use self::memory::MemoryView;
pub use self::memory::{Matches, MemoryCommand, MemoryPage, PAGE_ROWS, ROW_BYTES};
use super::game::{Hands, Link, View};
use super::meter::Meter;
use super::pacing::Pacer;
use super::presenter::{Presenter, Showing};
use super::remembered::{PatchChoice, Remembered};
use super::settings::Settings;
use super::sound::Speaker;
use super::sudden_exit;
use crate::driver::{Driver, Ending, Progress};
use crate::folders::Folders;
use crate::logging::say;
use crate::status::Status;

/// How often a paused game looks at its tools and at Ctrl-C.
const PAUSED_TICK: Duration = Duration::from_millis(10);
const REWIND_TICK: Duration = Duration::from_millis(200);

/// Pictures cost time, so fast-forward takes few.
const FAST_PICTURES_APART: Duration = Duration::from_millis(33);

pub struct Emulation {
    driver: Driver,
    link: Link,
    folders: Folders,
    settings: Settings,
    remembered: Remembered,
    /// Those in use, which the command line may have chosen for this run only.
    patches: PatchChoice,
    captures: Captures,
    inspecting: Inspecting,
    memory: MemoryView,
    draws: Draws,
    activity: Activity,
    speaker: Speaker,
    pacer: Pacer,
    meter: Meter,
    rewind: Rewind,
    presenter: Presenter,
    last_picture: Instant,
    /// The last frame's taps: a game that runs at 30 frames a second needs them for two.
    earlier_taps: [Option<Buttons>; 2],
    paused: bool,
    steps: u32,
}

impl Emulation {
    pub fn new(
        driver: Driver,
        link: Link,
        (folders, settings, remembered): (Folders, Settings, Remembered),
        patches: PatchChoice,
    ) -> Self {
        Self {
            activity: driver.game.activity(),
            presenter: Presenter::start(link.clone()),
            driver,
            link,
            folders,
            settings,
            remembered,
            patches,
            captures: Captures::default(),
            inspecting: Inspecting::default(),
            memory: MemoryView::new(),
            draws: Draws::default(),
            speaker: Speaker::new(),
            pacer: Pacer::default(),
            meter: Meter::new(),
            rewind: Rewind::default(),
            last_picture: Instant::now(),
            earlier_taps: [None; 2],
            paused: false,
            steps: 0,
        }
    }

    pub fn run(mut self, inbox: &Receiver<Command>) -> Result<Status> {
        self.attempt(Self::remember);
        let mut wait = Duration::ZERO;
        loop {
            match inbox.recv_timeout(std::mem::take(&mut wait)) {
                Ok(command) => self.attempt(|this| this.obey(command)),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => match self.tick() {
                    Some(rest) => wait = rest,
                    None => break,
                },
            }
        }
        if sudden_exit::is_under_way() {
            let cause = "the window has failed or lost its display, so the run has ended";
            self.driver.ending = Some(Ending::Error(cause.into()));
        }
        let (link, ending) = (self.link, describe(self.driver.ending.as_ref()));
        let (status, videos) = (self.driver.finish(), self.captures.finish());
        let status = match (status, videos) {
            (Err(error), Err(also)) => Err(error.context(format!("{also:#}"))),
            (status, videos) => videos.and(status),
        };
        link.lock().over = Some(ending);
        link.wake_window();
        status
    }

    /// The player hears of a failure, and the game goes on.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        work(self).unwrap_or_else(|error| self.warn(format!("{error:#}")));
    }

    /// Returns how long there is nothing to do, or `None` at the run's end.
    fn tick(&mut self) -> Option<Duration> {
        if std::mem::take(&mut self.driver.jumped) {
            self.rewind = Rewind::default();
            self.show_afresh();
        }
        self.attempt(Self::tell_of_finished_video);
        let hands = self.link.lock().hands;
        self.meter.watch(&self.activity, hands.watching_speed);
        if !hands.rewind && (!self.paused || self.steps > 0) {
            self.steps = self.steps.saturating_sub(1);
            return self.frame().then_some(Duration::ZERO);
        }
        self.pacer.reset();
        self.meter.restart();
        if hands.rewind {
            self.attempt(Self::step_back);
        }
        let tick = if hands.rewind { REWIND_TICK } else { PAUSED_TICK };
        let until = Instant::now() + tick;
        self.driver.serve(true, until);
        self.driver.idle().then(|| until.saturating_duration_since(Instant::now()))
    }

    /// Returns whether the run goes on.
    fn frame(&mut self) -> bool {
        let (started, hands) = (Instant::now(), self.take_hands());
        self.activity.enter(Unit::Ee);
        if !self.driver.game.is_scripted() {
            (0..).zip(hands.pads).for_each(|(port, pad)| self.driver.game.set_pad(port, pad));
        }
        if self.driver.advance() == Progress::Ended {
            return false;
        }
        self.activity.enter(Unit::FrontEnd);
        self.attempt(Self::capture_frame);
        self.attempt(Self::collect_draws);
        let is_paced = !hands.fast_forward && !self.paused;
        if is_paced {
            self.play_sound();
        } else {
            self.pacer.reset();
        }
        let cycles = self.driver.game.cycles_per_frame();
        let period = Duration::from_secs_f64(cycles as f64 / EE_HZ as f64);
        let due = self.pacer.due(period, Instant::now());
        if !hands.fast_forward || self.paused || self.last_picture.elapsed() >= FAST_PICTURES_APART
        {
            self.publish();
            self.present(!hands.fast_forward, due);
        }
        let budget = usize::from(self.settings.rewind_megabytes) << 20;
        self.rewind.note(&mut self.driver.game, budget);
        self.meter.frame(period, started.elapsed());
        self.activity.enter(Unit::Idle);
        self.driver.serve(self.paused, due);
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        true
    }

    fn take_hands(&mut self) -> Hands {
        let mut exchange = self.link.lock();
        let (mut hands, taps) = (exchange.hands, std::mem::take(&mut exchange.hands.tapped));
        let earlier = std::mem::replace(&mut self.earlier_taps, taps);
        for (port, pad) in hands.pads.iter_mut().enumerate() {
            if let Some(pad) = pad {
                pad.buttons.extend(taps[port].into_iter().chain(earlier[port]));
            }
        }
        hands
    }

    fn present(&mut self, follows: bool, due: Instant) {
        let unit = self.activity.enter(Unit::Gs);
        let picture = self.driver.game.upscaled_picture_later();
        let game = &self.driver.game;
        let method = self.settings.deinterlace.unless_patched(game.patched_deinterlacing());
        let aspect = game.patched_aspect();
        self.presenter.show(Showing { picture, method, aspect, follows, due });
        self.last_picture = Instant::now();
        self.activity.enter(unit);
    }

    fn play_sound(&mut self) {
        // Loudness is heard on a curve.
        let volume = (f32::from(self.settings.volume) / 100.0).powi(2);
        if let Some(news) = self.speaker.play(&self.driver.samples, volume) {
            self.warn(news);
        }
    }

    /// The window sees it when it is next woken.
    fn publish(&mut self) {
        let game = &self.driver.game;
        let rumbles = self.settings.rumble && !self.paused;
        let read = |path: &String| (path.clone(), game.read(path).map_err(|it| it.to_string()));
        let watches = || Arc::new(self.remembered.watches.iter().map(read).collect());
        let view = View {
            frame: game.frame().since_power_on,
            paused: self.paused,
            rumble: [0, 1].map(|port| if rumbles { game.rumble(port) } else { [0; 2] }),
            hooks: game.hooks(),
            mismatches: game.mismatches().iter().map(|m| (m.hook.clone(), m.to_string())).collect(),
            speed: self.meter.speed.clone(),
            renderer: game.renderer(),
            patches: self.patches.clone(),
            cards: [0, 1].map(|port| game.card(port).map(Path::to_owned)),
            is_recording: game.is_recording(),
            is_capturing_video: self.captures.has_video(),
            memory: self.inspecting.memory.then(|| self.memory.page(game)),
            watches: self.inspecting.watches.then(watches),
            draws: self.draws.shown.clone(),
        };
        let mut exchange = self.link.lock();
        exchange.view = view;
        exchange.notices.append(&mut self.driver.notices);
    }

    fn show_afresh(&mut self) {
        self.publish();
        self.present(false, Instant::now());
    }

    fn tell(&mut self, notice: String) {
        self.driver.notices.push(notice);
        self.publish();
        self.link.wake_window();
    }

    fn warn(&mut self, notice: String) {
        say(&notice);
        self.tell(notice);
    }

    fn step_back(&mut self) -> Result<()> {
        if self.rewind.step_back(&mut self.driver.game)? {
            self.show_afresh();
        }
        Ok(())
    }
}

fn describe(ending: Option<&Ending>) -> String {
    match ending {
        Some(Ending::Guest(Stop::Crashed(cause))) => format!("The game crashed: {cause}"),
        Some(Ending::Guest(Stop::Hung(_))) => "The game has hung".into(),
        _ => "The game has ended".into(),
    }
}
