//! The window's events: keys, gamepads, dropped files, and the game's frames.

mod opening;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use twinstep_hle::Pack;
use winit::application::ApplicationHandler;
use winit::event::{KeyEvent, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoopProxy};
use winit::keyboard::{KeyCode, PhysicalKey};
use winit::window::{Fullscreen, WindowId};

use super::controls::{CONTROLS, Effect, Hotkey, pad_state};
use super::game::{Command, Game};
use super::gamepads::{Gamepads, News};
use super::recovery::Recovery;
use super::screen::Screen;
use super::settings::Settings;
use super::ui::{Overlay, Request};
use crate::folders::Folders;
use crate::interrupt;
use crate::logging::say;
use crate::status::Status;

/// Gamepads send the window no events, so they are looked at this often.
const POLL_PLAYING: Duration = Duration::from_millis(8);
const POLL_IDLE: Duration = Duration::from_millis(100);

pub struct App {
    pub(super) screen: Option<Screen>,
    recovery: Recovery,
    overlay: Overlay,
    game: Option<Game>,
    packs: Vec<Pack>,
    folders: Folders,
    waker: EventLoopProxy<()>,
    /// The settings as last applied. The overlay changes its own copy.
    applied: Settings,
    /// False if any of the file could not be read: it is then left for its owner to mend.
    saves_settings: bool,
    keys: HashSet<KeyCode>,
    gamepads: Gamepads,
    held: Vec<Hotkey>,
    redraw_at: Option<Instant>,
    /// Whether the game was named on the command line, so that its end is the process's.
    ends_with_game: bool,
    quitting: bool,
    outcome: Result<Status>,
}

impl App {
    pub fn new(waker: EventLoopProxy<()>, packs: &[Pack]) -> Result<Self> {
        let folders = Folders::find()?;
        let loaded = Settings::load(&folders.settings());
        let (applied, faults) = loaded.as_ref().cloned().unwrap_or_default();
        let mut app = Self {
            screen: None,
            recovery: Recovery::default(),
            overlay: Overlay::new(applied.clone(), folders.clone())?,
            game: None,
            packs: packs.to_vec(),
            folders,
            waker,
            applied,
            saves_settings: loaded.is_ok() && faults.is_empty(),
            keys: HashSet::new(),
            gamepads: Gamepads::new(),
            held: Vec::new(),
            redraw_at: None,
            ends_with_game: false,
            quitting: false,
            outcome: Ok(Status::Done),
        };
        app.report(loaded.map(drop).map_err(|error| error.context("using the default settings")));
        for fault in faults {
            app.report(Err(anyhow!(
                "{fault}; it is set aside, and no change is saved until it is mended"
            )));
        }
        Ok(app)
    }

    fn close_game(&mut self) {
        let Some(game) = self.game.take() else { return };
        let closed = game.close();
        self.overlay.forget_game();
        if self.ends_with_game || self.quitting {
            self.outcome = closed;
        } else {
            self.report(closed.map(drop));
        }
    }

    pub fn finish(mut self) -> Result<Status> {
        self.quitting = true;
        let earlier = std::mem::replace(&mut self.outcome, Ok(Status::Done));
        self.close_game();
        match earlier {
            Ok(Status::Done) => self.outcome,
            failure => failure,
        }
    }

    fn report(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            say(format_args!("{error:#}"));
            self.overlay.notify(format!("{error:#}"));
        }
    }

    fn serve(&mut self, request: Request) {
        match request {
            Request::Open(file) => {
                let opened = self.open(file);
                self.report(opened);
            }
            Request::OpenWithState { game, state } => {
                let opened = self.open_with_state(&game, state);
                self.report(opened);
            }
            Request::PlayRecording(recording) => {
                let opened = self.play_recording(recording);
                self.report(opened);
            }
            Request::Close => {
                self.ends_with_game = false;
                self.close_game();
            }
            Request::Quit => self.quitting = true,
            Request::Game(command) => {
                if let Some(game) = &self.game {
                    game.send(command);
                }
            }
        }
    }

    /// Carries out what the overlay has asked for and changed.
    fn settle(&mut self) {
        for request in std::mem::take(&mut self.overlay.requests) {
            self.serve(request);
            self.redraw_at = Some(Instant::now());
        }
        // A slider that is being dragged is saved when it is let go.
        let is_dragging = self.screen.as_ref().is_some_and(|it| it.egui.dragged_id().is_some());
        if self.overlay.settings != self.applied && !is_dragging {
            self.applied = self.overlay.settings.clone();
            self.serve(Request::Game(Command::Configure(Box::new(self.applied.clone()))));
            self.apply_full_screen();
            if self.saves_settings {
                self.report(self.applied.save(&self.folders.settings()));
            }
        }
        if let Some(screen) = &self.screen {
            let name = self.game.as_ref().map(|game| game.name.as_str());
            if let Some(title) = self.overlay.new_title(name) {
                screen.window.set_title(&title);
            }
        }
    }

    fn apply_full_screen(&self) {
        if let Some(screen) = &self.screen {
            screen
                .window
                .set_fullscreen(self.applied.full_screen.then_some(Fullscreen::Borderless(None)));
        }
    }

    /// Returns whether egui should see the key.
    fn key(&mut self, event: &KeyEvent) -> bool {
        let PhysicalKey::Code(code) = event.physical_key else { return true };
        let is_typing = self.screen.as_ref().is_some_and(|screen| screen.egui.text_edit_focused());
        if !event.state.is_pressed() {
            self.keys.remove(&code);
        } else if self.overlay.offer_key(code) {
            return false;
        } else if code == KeyCode::Escape && !event.repeat {
            self.overlay.escape();
        } else if !is_typing {
            self.keys.insert(code);
            if event.repeat && self.overlay.bindings.key_of(Hotkey::Step) == Some(code) {
                self.overlay.hotkey(Hotkey::Step);
            }
        }
        self.read_controls();
        is_typing || self.game.is_none() || code == KeyCode::Escape
    }

    fn read_controls(&mut self) {
        let bindings = &self.overlay.bindings;
        let level = |port: usize, index: usize| {
            let is_down =
                port == 0 && bindings.keys[index].is_some_and(|key| self.keys.contains(&key));
            let source = bindings.sources[index].filter(|_| !self.overlay.is_remapping());
            source.map_or(0.0, |source| self.gamepads.level(port, source)).max(is_down.into())
        };
        let is_present = |port: usize| port == 0 || self.gamepads.is_plugged(port);
        let pads =
            [0, 1].map(|port| is_present(port).then(|| pad_state(|index| level(port, index))));
        let held =
            CONTROLS.iter().enumerate().filter_map(|(index, control)| match control.effect {
                Effect::Hotkey(hotkey) if level(0, index) > 0.5 => Some(hotkey),
                _ => None,
            });
        let held: Vec<_> = held.collect();
        let before = std::mem::replace(&mut self.held, held);
        for &hotkey in self.held.iter().filter(|hotkey| !before.contains(hotkey)) {
            self.overlay.hotkey(hotkey);
        }
        if self.held != before {
            self.redraw_at = Some(Instant::now());
        }
        if let Some(game) = &self.game {
            let hands = &mut game.link.lock().hands;
            for (port, pad) in pads.iter().enumerate() {
                let fresh = pad.zip(hands.pads[port]).map(|(now, then)| now.buttons - then.buttons);
                hands.tapped[port] =
                    hands.tapped[port].into_iter().chain(fresh).reduce(|a, b| a | b);
            }
            hands.pads = pads;
            hands.fast_forward = self.held.contains(&Hotkey::FastForward) || self.overlay.unlimited;
            hands.rewind = self.held.contains(&Hotkey::Rewind);
            hands.watching_speed = self.overlay.panels.speed;
        }
    }

    fn poll_gamepads(&mut self) {
        for news in self.gamepads.poll() {
            match news {
                News::Notice(text) => self.overlay.notify(text),
                News::Pushed(source) if self.overlay.offer_source(source) => {}
                News::Pushed(_) => continue,
            }
            self.redraw_at = Some(Instant::now());
        }
        for port in 0..2 {
            let speeds = self.overlay.view.as_ref().map(|view| view.rumble[port]);
            self.gamepads.rumble(port, speeds.unwrap_or_default());
        }
    }

    /// The game runs on meanwhile. With no device to be had, it ends as if the window were closed.
    fn replace_lost_device(&mut self, events: &ActiveEventLoop) {
        match self.recovery.attend(&mut self.screen, events) {
            Ok(false) => {}
            Ok(true) => {
                self.overlay.forget_textures();
                self.redraw_at = Some(Instant::now());
            }
            Err(error) => (self.outcome, self.quitting) = (Err(error), true),
        }
    }

    fn draw(&mut self) {
        let Some(screen) = &mut self.screen else { return };
        if let Some(game) = &self.game {
            self.overlay.receive(&screen.egui, &game.link);
        }
        let delay = screen.draw(|ui| self.overlay.show(ui));
        self.redraw_at = Instant::now().checked_add(delay);
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.screen.is_none() {
            match Screen::open(events) {
                Ok(screen) => {
                    self.overlay.takes_drops = screen.takes_drops();
                    self.screen = Some(screen);
                }
                Err(error) => (self.outcome, self.quitting) = (Err(error), true),
            }
            self.apply_full_screen();
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, (): ()) {
        self.redraw_at = Some(Instant::now());
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let mut is_for_egui = true;
        match &event {
            WindowEvent::RedrawRequested => return self.draw(),
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.quitting = true,
            WindowEvent::DroppedFile(file) => self.overlay.take_dropped(file),
            WindowEvent::Focused(false) => self.keys.clear(),
            // Keys that were down when the window gained the focus were meant for another.
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } => {
                is_for_egui = self.key(event);
                self.redraw_at = Some(Instant::now());
            }
            _ => {}
        }
        if let Some(screen) = self.screen.as_mut().filter(|_| is_for_egui) {
            screen.pass(&event);
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        self.replace_lost_device(events);
        self.poll_gamepads();
        self.read_controls();
        self.settle();
        if let Some(game) = self.game.as_ref().filter(|game| game.is_over()) {
            if let Some(ending) = game.link.lock().over.clone() {
                self.overlay.notify(ending);
            }
            self.close_game();
            self.quitting |= self.ends_with_game;
        }
        if self.quitting || interrupt::requested() {
            return events.exit();
        }
        let now = Instant::now();
        if let Some(screen) = &self.screen
            && self.redraw_at.take_if(|time| *time <= now).is_some()
        {
            screen.window.request_redraw();
        }
        let is_played = self.game.is_some() && self.gamepads.is_plugged(0);
        let poll = now + if is_played { POLL_PLAYING } else { POLL_IDLE };
        events.set_control_flow(ControlFlow::WaitUntil(
            self.redraw_at.map_or(poll, |at| at.min(poll)),
        ));
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // A surface must go before the connection to the display does.
        self.overlay.forget_game();
        (self.screen, self.recovery) = Default::default();
    }
}
