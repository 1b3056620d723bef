//! Keeps the engine's warnings for Python's `logging`. They come from threads that lack the GIL.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A guest that retries could otherwise fill memory within one long run.
const MOST_KEPT: usize = 1000;

fn kept() -> MutexGuard<'static, Vec<String>> {
    static KEPT: Mutex<Vec<String>> = Mutex::new(Vec::new());
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Keeper;

impl Write for Keeper {
    /// Each call has one whole line.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let (text, mut kept) = (String::from_utf8_lossy(line).trim().to_owned(), kept());
        if kept.len() < MOST_KEPT && kept.last() != Some(&text) {
            kept.push(text);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start() {
    let lines = tracing_subscriber::fmt().with_writer(|| Keeper).without_time();
    _ = lines.with_level(false).with_target(false).with_max_level(tracing::Level::WARN).try_init();
}

pub fn has_warnings() -> bool {
    !kept().is_empty()
}

pub fn take_warnings() -> Vec<String> {
    std::mem::take(&mut kept())
}
