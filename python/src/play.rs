//! Pads, picture and sound.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use twinstep_hle::pad::{Button, PadState, deflection, reading};

use crate::engine::Engine;
use crate::errors::printable;

type Stick = [f32; 2];
/// The buttons that are down, the left and the right stick, and the two motors.
type PadReport = (Vec<&'static str>, (f32, f32), (f32, f32), (u8, u8));

fn check_port(port: usize) -> PyResult<usize> {
    if port < 2 { Ok(port) } else { Err(PyValueError::new_err("a port is 0 or 1")) }
}

fn push(mut pad: PadState, buttons: &[String], force: u8) -> PyResult<PadState> {
    for name in buttons {
        let button: Button = name.parse().map_err(|it| PyValueError::new_err(printable(it)))?;
        button.set(&mut pad, force);
    }
    Ok(pad)
}

fn readings(stick: Stick) -> PyResult<[u8; 2]> {
    if stick.iter().all(|axis| (-1.0..=1.0).contains(axis)) {
        return Ok(stick.map(reading));
    }
    Err(PyValueError::new_err("a stick's x and y are each from -1 to 1"))
}

#[pymethods]
impl Engine {
    fn push(&self, buttons: Vec<String>, is_down: bool) -> PyResult<()> {
        self.changing(|game| {
            let force = if is_down { u8::MAX } else { 0 };
            let pad = push(game.pad(0).unwrap_or_default(), &buttons, force)?;
            game.set_pad(0, Some(pad));
            Ok(())
        })
    }

    fn set_pad(&self, port: usize, state: Option<(Vec<String>, Stick, Stick)>) -> PyResult<()> {
        let pad = state.map(|(buttons, left, right)| {
            let (left, right) = (readings(left)?, readings(right)?);
            push(PadState { left, right, ..PadState::default() }, &buttons, u8::MAX)
        });
        let (port, pad) = (check_port(port)?, pad.transpose()?);
        self.changing(|game| {
            game.set_pad(port, pad);
            Ok(())
        })
    }

    fn pad(&self, port: usize) -> PyResult<Option<PadReport>> {
        self.briefly(|game| {
            Ok(game.pad(check_port(port)?).map(|pad| {
                let down = Button::all().filter(|(_, button)| button.force(&pad) > 0);
                let [left, right] = [pad.left, pad.right].map(|it| it.map(deflection).into());
                (down.map(|(name, _)| name).collect(), left, right, game.rumble(port).into())
            }))
        })
    }

    fn screenshot<'py>(&self, py: Python<'py>) -> PyResult<(u32, u32, Bound<'py, PyByteArray>)> {
        let shot = self.without_gil(py, |game| Ok(game.screenshot()))?;
        Ok((shot.width, shot.height, PyByteArray::new(py, &shot.rgb)))
    }

    fn take_samples<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyByteArray>> {
        let samples = self.briefly(|game| Ok(game.take_samples()))?;
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&samples)))
    }

    fn take_console(&self) -> PyResult<Vec<u8>> {
        self.briefly(|game| Ok(game.take_console()))
    }
}
