//! Every parser, on files that the tests build.

mod build;
mod debug_info;
mod discs;
mod exercise;
mod gs_dumps;
mod identity;
mod lines_and_locals;
mod patches;
mod printable;
mod programs;
mod properties;
mod stabs;
mod symbol_files;

use std::fmt::Debug;
use std::process::Command;

/// Asserts that `result` is an error of one line that has `words` in it.
#[track_caller]
fn refused<T: Debug>(result: twinstep_formats::Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words) && !message.contains('\n'), "{message}");
}

fn installed(tool: &str) -> bool {
    twinstep_testing::has_tools(&[tool])
}

#[track_caller]
fn run(folder: &std::path::Path, line: &str) {
    let mut words = line.split_whitespace();
    let output =
        Command::new(words.next().unwrap()).args(words).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}
