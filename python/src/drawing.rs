//! The renderer, GS dumps, and a frame's draws.

use std::path::PathBuf;

use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use twinstep_hle::files::Output;
use twinstep_hle::{Bitmap, DrawView, FrameDraws};

use crate::engine::Engine;
use crate::errors::{OrRaise, error};
use crate::options;

/// Its width, its height and its bytes.
type Pixels = (u32, u32, Vec<u8>);
/// The fields of a [`DrawView`].
type ViewParts = (Vec<(&'static str, u64, String)>, Vec<Pixels>, Pixels, Option<Pixels>, [u32; 4]);

#[pyclass(frozen, module = "twinstep._native")]
pub struct Draws(std::sync::Mutex<FrameDraws>);

impl Draws {
    fn with<R: Send>(&self, py: Python<'_>, verb: impl FnOnce(&mut FrameDraws) -> R + Send) -> R {
        py.detach(|| verb(&mut self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)))
    }
}

#[pymethods]
impl Draws {
    fn summaries(&self, py: Python<'_>) -> Vec<(String, usize, u32, Option<u32>)> {
        let all = self.with(py, |draws| draws.summaries()).into_iter();
        all.map(|it| (it.shape, it.primitives, it.target, it.texture)).collect()
    }

    fn view(&self, py: Python<'_>, index: usize) -> PyResult<ViewParts> {
        let view = self.with(py, |draws| draws.view(index));
        let DrawView { registers, texture, target, depth, bounds } =
            view.ok_or_else(|| PyIndexError::new_err("there is no such draw"))?;
        let pixels = |it: Bitmap| (it.width, it.height, it.rgba);
        let registers = registers.into_iter().map(|it| (it.name, it.value, it.fields)).collect();
        let texture = texture.into_iter().map(pixels).collect();
        Ok((registers, texture, pixels(target), depth.map(pixels), bounds))
    }
}

#[pymethods]
impl Engine {
    fn set_renderer(&self, py: Python<'_>, name: &str, scale: u32) -> PyResult<()> {
        let renderer = options::renderer(name, scale)?;
        self.without_gil(py, |game| game.set_renderer(renderer).or_raise())
    }

    fn start_gs_dump(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.without_gil(py, |game| game.start_gs_dump(&Output::new(path)).or_raise())
    }

    fn finish_gs_dump(&self, py: Python<'_>) -> PyResult<()> {
        self.without_gil(py, |game| game.finish_gs_dump().or_raise())
    }

    fn watch_draws(&self, py: Python<'_>) -> PyResult<()> {
        self.without_gil(py, |game| game.watch_draws().or_raise())
    }

    fn take_draws(&self, py: Python<'_>) -> PyResult<Draws> {
        let draws = self.without_gil(py, |game| Ok(game.take_draws()))?;
        let draws =
            draws.ok_or_else(|| error("no draws are being kept: call watch_draws first"))?;
        Ok(Draws(draws.into()))
    }
}
