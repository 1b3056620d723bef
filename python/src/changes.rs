//! Changing in mid-run what a game was started with.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use twinstep_hle::Game;
use twinstep_hle::files::Output;

use crate::engine::Engine;
use crate::errors::OrRaise;

/// Slots count from 1, as `card1` and `card2` do.
fn port_of(slot: i64) -> PyResult<usize> {
    let port = (1..=2).contains(&slot).then(|| slot as usize - 1);
    port.ok_or_else(|| PyValueError::new_err("a card's slot is 1 or 2"))
}

#[pymethods]
impl Engine {
    fn reset(&self, py: Python<'_>) -> PyResult<()> {
        self.jumping(py, Game::reset)
    }

    fn set_patches(&self, files: Vec<PathBuf>, groups: Vec<String>) -> PyResult<()> {
        self.briefly(|game| game.set_patches(&files, &groups).or_raise())
    }

    fn set_card(&self, py: Python<'_>, slot: i64, card: Option<PathBuf>) -> PyResult<()> {
        self.without_gil(py, |game| game.set_card(port_of(slot)?, card.as_deref()).or_raise())
    }

    fn import_saves(
        &self,
        py: Python<'_>,
        slot: i64,
        saves: Vec<PathBuf>,
        replace: bool,
    ) -> PyResult<Vec<String>> {
        self.without_gil(py, |game| game.import_saves(port_of(slot)?, &saves, replace).or_raise())
    }

    fn start_recording(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.jumping(py, |game| game.start_recording(&Output::new(path)))
    }

    fn finish_recording(&self, py: Python<'_>) -> PyResult<()> {
        self.without_gil(py, |game| game.finish_recording().or_raise())
    }
}
