//! Guest memory: copies by address, the allocator, and RAM itself as a read-only buffer.
//!
//! The buffer cannot be written, since the recompiler and a recording have to hear of each write.

use std::ffi::c_int;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::engine::Engine;
use crate::errors::{OrRaise, error};

const RAM_BYTES: u32 = 32 << 20;

/// Refuses a size before anything is allocated for it.
pub fn check_size(bytes: u32) -> PyResult<usize> {
    let refusal = || error(format!("{bytes} bytes are more than the EE has"));
    (bytes <= RAM_BYTES).then_some(bytes as usize).ok_or_else(refusal)
}

#[pymethods]
impl Engine {
    fn read_memory<'py>(
        &self,
        py: Python<'py>,
        address: u32,
        bytes: u32,
    ) -> PyResult<Bound<'py, PyBytes>> {
        PyBytes::new_with(py, check_size(bytes)?, |out| {
            self.briefly(|game| game.read_memory(address, out).or_raise())
        })
    }

    fn write_memory(&self, address: u32, bytes: &[u8]) -> PyResult<()> {
        self.changing(|game| game.write_memory(address, bytes).or_raise())
    }

    fn inspect_memory(&self, address: u32, bytes: u32) -> PyResult<Vec<u8>> {
        let mut out = vec![0; check_size(bytes)?];
        self.briefly(|game| game.inspect_memory(address, &mut out).or_raise()).map(|()| out)
    }

    fn alter_memory(&self, address: u32, bytes: &[u8]) -> PyResult<()> {
        self.changing(|game| {
            if game.read_memory(address, &mut vec![0; bytes.len()]).is_err() {
                let place = format!("{address:#010x}");
                game.check_not_recording(&place, "a write outside RAM").or_raise()?;
            }
            game.alter_memory(address, bytes).or_raise()
        })
    }

    fn alloc(&self, bytes: u32, align: u32) -> PyResult<u32> {
        self.changing(|game| game.heap().alloc(bytes, align).or_raise())
    }

    fn free(&self, address: u32) -> PyResult<()> {
        self.changing(|game| game.heap().free(address).or_raise())
    }

    fn free_all(&self) -> PyResult<()> {
        self.changing(|game| game.heap().free_all().or_raise())
    }

    fn set_heap(&self, start: u32, end: u32) -> PyResult<()> {
        self.changing(|game| game.heap().move_to(start..end).or_raise())
    }

    fn load_overlay(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.without_gil(py, |game| game.load_overlay(name).or_raise())
    }
}

#[pyclass(frozen, subclass, module = "twinstep._native")]
pub struct Ram(Py<Engine>);

#[pymethods]
impl Ram {
    #[new]
    fn new(engine: Py<Engine>) -> Self {
        Self(engine)
    }

    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let mut state = this.get().0.get().state()?;
        let ram = state.game()?.pin_ram();
        state.has_lent_ram = true;
        drop(state);
        let (start, len) = (ram.as_ptr().cast(), ram.len() as ffi::Py_ssize_t);
        // SAFETY: `view` is Python's. It gets a reference to `this`, which keeps the engine, which
        // from now on keeps its game, whose RAM is pinned.
        let status = unsafe { ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, len, 1, flags) };
        if status == 0 { Ok(()) } else { Err(PyErr::fetch(this.py())) }
    }
}
