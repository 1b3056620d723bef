//! The one way for a test to leave a check out: it says so, and under `CI=true` it fails.
//!
//! Internal to Twinstep: any item here can change in any release.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

/// Call before a test returns without its check.
#[track_caller]
pub fn skip(reason: impl Display) {
    let in_ci = std::env::var_os("CI").is_some_and(|value| value == "true");
    assert!(!in_ci, "under CI=true no check may be skipped: {reason}");
    // The test harness would hide `eprintln!` of a test that passes.
    let thread = std::thread::current();
    _ = writeln!(std::io::stderr(), "skipped in {}: {reason}", thread.name().unwrap_or("a test"));
}

/// Whether each of these programs is on the path. If not, the test is [skipped](skip).
#[track_caller]
pub fn has_tools(names: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    for name in names {
        let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
        if !std::env::split_paths(&path).any(|folder| folder.join(&file).is_file()) {
            skip(format_args!("{name} is not installed"));
            return false;
        }
    }
    true
}

/// A text file of the folder `shared`, beside the repository. Without it the test is [skipped](skip).
#[track_caller]
pub fn shared_text(name: &str) -> Option<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(name);
    match std::fs::read_to_string(path) {
        Ok(text) => return Some(text),
        Err(error) => skip(format_args!("../shared/{name}: {error}")),
    }
    None
}
