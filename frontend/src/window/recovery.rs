//! Getting a new GPU device when the window's is lost.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use twinstep_formats::contain;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use super::screen::Screen;
use crate::logging::say;

/// A driver that is being reset needs some seconds.
const TRIES_APART: Duration = Duration::from_secs(1);
const MOST_TRIES: u32 = 10;
/// A device that has lasted this long was a recovery, and the count of tries starts again.
const SETTLED: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Recovery {
    /// The window while it has no device, and why it has none.
    waiting: Option<(Arc<Window>, String)>,
    tries: u32,
    last_try: Option<Instant>,
}

impl Recovery {
    /// Call often. Returns whether `screen` is a new one, and an error when there will be none.
    pub fn attend(
        &mut self,
        screen: &mut Option<Screen>,
        events: &ActiveEventLoop,
    ) -> Result<bool> {
        let is_past = |wait| self.last_try.is_none_or(|last| last.elapsed() > wait);
        if let Some(lost) = screen.take_if(|screen| screen.fault().is_some()) {
            let cause = lost.fault().and_then(|cause| cause.lines().next()).unwrap_or_default();
            say(format_args!("the graphics device is lost ({cause}); opening another"));
            self.waiting = Some((Arc::clone(&lost.window), cause.into()));
            self.tries = if is_past(SETTLED) { 0 } else { self.tries };
            // A window has one surface at a time.
            contain(|| drop(lost));
        }
        let Some((window, cause)) = self.waiting.take_if(|_| is_past(TRIES_APART)) else {
            return Ok(false);
        };
        ensure!(
            self.tries < MOST_TRIES,
            "the graphics device is lost, and no other works: {cause}"
        );
        (self.tries, self.last_try) = (self.tries + 1, Some(Instant::now()));
        let opened = contain(|| Screen::on(Arc::clone(&window), events));
        match opened.unwrap_or_else(|| Err(anyhow!(cause))) {
            Ok(opened) => *screen = Some(opened),
            Err(error) => self.waiting = Some((window, format!("{error:#}"))),
        }
        Ok(screen.is_some())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    use winit::application::ApplicationHandler;
    use winit::event::WindowEvent;
    use winit::event_loop::EventLoop;
    use winit::platform::x11::EventLoopBuilderExtX11;
    use winit::window::WindowId;

    use super::*;
    use crate::driver::Flags;
    use crate::window::app::App;

    const NAME: &str = "a_lost_device_is_replaced_and_one_that_stays_lost_ends_the_run_in_order";
    const IS_CHILD: &str = "TWINSTEP_TEST_HAS_DISPLAY";

    /// The window, with each device destroyed once it has drawn.
    struct Breaker {
        app: App,
        destroyed: Vec<wgpu::Device>,
    }

    impl ApplicationHandler for Breaker {
        fn resumed(&mut self, events: &ActiveEventLoop) {
            self.app.resumed(events);
        }

        fn user_event(&mut self, events: &ActiveEventLoop, (): ()) {
            self.app.user_event(events, ());
        }

        fn window_event(&mut self, events: &ActiveEventLoop, id: WindowId, event: WindowEvent) {
            let draws = event == WindowEvent::RedrawRequested;
            self.app.window_event(events, id, event);
            let screen = self.app.screen.as_ref().filter(|it| draws && it.fault().is_none());
            if let Some(device) = screen.and_then(Screen::device) {
                device.destroy();
                self.destroyed.push(device);
            }
        }

        fn about_to_wait(&mut self, events: &ActiveEventLoop) {
            self.app.about_to_wait(events);
        }

        fn exiting(&mut self, events: &ActiveEventLoop) {
            self.destroyed.iter().for_each(wgpu::Device::destroy);
            self.app.exiting(events);
        }
    }

    fn play_while_devices_break() {
        let events = EventLoop::builder().with_any_thread(true).build().unwrap();
        let mut app = App::new(events.create_proxy(), &[]).unwrap();
        let mut flags = Flags::default();
        flags.outputs.record = Some(twinstep_hle::files::Output::new("recording.txt"));
        app.open_first("demo".as_ref(), &flags).unwrap();
        let mut breaker = Breaker { app, destroyed: Vec::new() };
        events.run_app(&mut breaker).unwrap();
        assert!(breaker.destroyed.len() > MOST_TRIES as usize, "each new device has drawn");
        let error = breaker.app.finish().unwrap_err().to_string();
        assert!(error.contains("no other works"), "{error}");
        for file in ["recording.txt", "cards/card1.ps2"] {
            assert!(std::fs::metadata(file).expect(file).len() > 0);
        }
    }

    /// It runs itself again, in a process that has a display and a folder of its own.
    #[test]
    fn a_lost_device_is_replaced_and_one_that_stays_lost_ends_the_run_in_order() {
        if std::env::var_os(IS_CHILD).is_some() {
            return play_while_devices_break();
        }
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-nolisten", "tcp", "-terminate"]).stdout(Stdio::piped());
        let Ok(mut server) = server.spawn() else {
            return twinstep_testing::skip("Xvfb is not installed");
        };
        let display =
            BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let home = tempfile::tempdir().unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args([NAME, "--nocapture"]).current_dir(&home).env(IS_CHILD, "1");
        child.env("DISPLAY", format!(":{display}")).env("ALSA_CONFIG_PATH", "/dev/null");
        let output = child.env("TWINSTEP_HOME", home.path()).output().unwrap();
        _ = server.kill().and_then(|()| server.wait());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
    }
}
