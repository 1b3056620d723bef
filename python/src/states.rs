//! Snapshots, save states and rewinding.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::engine::Engine;
use crate::errors::{OrRaise, error};

/// All of a game at one moment. `bytes(snapshot)` is a save state, and `Snapshot(data)` reads one.
#[pyclass(frozen, module = "twinstep")]
pub struct Snapshot(twinstep_hle::Snapshot);

#[pymethods]
impl Snapshot {
    #[new]
    fn new(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        py.detach(|| twinstep_hle::Snapshot::from_bytes(data)).map(Self).or_raise()
    }

    fn __bytes__(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.to_bytes())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Vec<u8>,)) {
        (py.get_type::<Self>(), (self.__bytes__(py),))
    }
}

#[pymethods]
impl Engine {
    fn snapshot(&self, py: Python<'_>) -> PyResult<Snapshot> {
        self.without_gil(py, |game| game.snapshot().map(Snapshot).or_raise())
    }

    fn restore(&self, py: Python<'_>, snapshot: &Snapshot) -> PyResult<()> {
        self.jumping(py, |game| game.restore(&snapshot.0))
    }

    fn save_state(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.without_gil(py, |game| game.save_state(path).or_raise())
    }

    fn load_state(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.jumping(py, |game| game.load_state(path))
    }

    fn keep_past(&self, py: Python<'_>, budget: usize) -> PyResult<()> {
        self.without_gil(py, |game| {
            let (rewind, kept_budget) = &mut *self.rewind();
            *kept_budget = budget;
            rewind.note(game, budget);
            Ok(())
        })
    }

    fn step_back(&self, py: Python<'_>) -> PyResult<bool> {
        self.without_gil(py, |game| match &mut *self.rewind() {
            (_, 0) => Err(error("no past is being kept: call keep_past first")),
            (rewind, _) => rewind.step_back(game).or_raise(),
        })
    }
}
