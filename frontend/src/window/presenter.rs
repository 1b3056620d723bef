//! Gets pictures from the drawing threads to the window, each at its time.
//!
//! It has a thread of its own, so that the game can start on its next frame while this one is still
//! being drawn.

use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::Instant;

use twinstep_hle::PendingPicture;

use super::deinterlace::{Deinterlacer, Method};
use super::game::Link;

pub struct Showing {
    pub picture: PendingPicture,
    pub method: Method,
    /// A patch's width over height, which goes before the picture's own.
    pub aspect: Option<f32>,
    /// Whether it is the field after the last one.
    pub follows: bool,
    /// Frames differ in their cost, so each is held back until this.
    pub due: Instant,
}

/// The thread ends when this is dropped.
pub struct Presenter(SyncSender<Showing>);

impl Presenter {
    pub fn start(link: Link) -> Self {
        let (sender, showings) = mpsc::sync_channel(1);
        thread::spawn(move || {
            let mut deinterlacer = Deinterlacer::default();
            for Showing { picture, method, aspect, follows, due } in showings {
                if !follows {
                    deinterlacer = Deinterlacer::default();
                }
                let picture = picture.wait();
                let aspect = aspect.unwrap_or(picture.aspect);
                let image = deinterlacer.next(picture, method);
                thread::sleep(due.saturating_duration_since(Instant::now()));
                link.lock().image = Some((image, aspect));
                link.wake_window();
            }
        });
        Self(sender)
    }

    /// Waits while the drawing threads are two pictures behind.
    pub fn show(&self, showing: Showing) {
        _ = self.0.send(showing);
    }
}
