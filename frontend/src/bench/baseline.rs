//! The built-in work on another build of Twinstep, which times it by its own `bench`.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Arguments;

#[derive(Deserialize)]
struct Report {
    figures: Vec<Figure>,
}

#[derive(Deserialize)]
struct Figure {
    work: String,
    median: f64,
}

/// The first figure for `work` in one run of a suite, if there is a baseline.
pub fn figure(arguments: &Arguments, suite: &str, work: &str) -> Result<Option<f64>> {
    let Some(baseline) = &arguments.baseline else { return Ok(None) };
    let measure = || {
        let folder = tempfile::tempdir()?;
        let (path, frames) = (folder.path().join("figures.json"), arguments.frames.to_string());
        let mut command = Command::new(std::path::absolute(baseline)?);
        command.args(["bench", "--only", suite, "--runs", "1", "--frames", &frames]);
        command.args([Path::new("--json"), &path]).args(super::files::machine_flags(arguments));
        let output = command.output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim_end());
        let report: Report = serde_json::from_slice(&std::fs::read(path)?)?;
        let figure = report.figures.into_iter().find(|it| it.work == work);
        figure.map(|it| it.median).with_context(|| format!("it has no figure for {work}"))
    };
    measure().map(Some).with_context(|| format!("the baseline {}", baseline.display()))
}
