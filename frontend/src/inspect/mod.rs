//! Looking at a program without playing it: `twinstep info` and `twinstep doctor`.

pub mod doctor;
pub mod info;

use std::io::Write;

/// Prints to a pipe that its reader may have closed.
fn print(text: &str) {
    _ = std::io::stdout().write_all(text.as_bytes());
}
