//! Looking at a program without playing it: `twinstep info` and `twinstep doctor`.

pub mod doctor;
pub mod info;
mod trial;

/// Prints to a pipe that its reader may have closed.
fn print(text: &str) {
    _ = crate::logging::print(text);
}
