//! The choice of what draws.

use std::sync::Arc;

use twinstep_machine::{DrawingDevice, Machine};

use super::{Game, Notice};
use crate::{Error, Result};

/// What draws the picture. The guest cannot tell: its memory, cycles and hashes are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Renderer {
    /// The host's processor.
    #[default]
    Software,
    /// The GPU. If there is none that will do, the software renderer draws, with a [`Notice`].
    Gpu {
        /// The picture's size over the console's: 1 to [`Renderer::LARGEST_SCALE`].
        scale: u32,
    },
}

impl Renderer {
    /// The greatest scale of [`Renderer::Gpu`].
    pub const LARGEST_SCALE: u32 = 8;

    /// Has the machine draw with this. The notice says why it draws in software instead.
    pub(super) fn attach(self, machine: &mut Machine) -> Result<Option<Notice>> {
        let Self::Gpu { scale } = self else {
            machine.set_drawing_device(None);
            return Ok(None);
        };
        let largest = Self::LARGEST_SCALE;
        if !(1..=largest).contains(&scale) {
            return Err(Error::of(format_args!("the scale must be 1 to {largest}, not {scale}")));
        }
        // The old device's memory is free before the new one needs its own.
        machine.set_drawing_device(None);
        let opened = open_gpu(scale).map(|device| machine.set_drawing_device(Some(device)));
        Ok(opened.err().map(|cause| falling_back(&cause)))
    }
}

#[cfg(feature = "gpu")]
fn open_gpu(scale: u32) -> std::result::Result<Arc<dyn DrawingDevice>, String> {
    Ok(Arc::new(twinstep_gpu::Gpu::open(scale).map_err(|fault| fault.0)?))
}

#[cfg(not(feature = "gpu"))]
fn open_gpu(_scale: u32) -> std::result::Result<Arc<dyn DrawingDevice>, String> {
    Err("this build of Twinstep has no GPU renderer".into())
}

fn falling_back(cause: &str) -> Notice {
    Notice::Warning(format!("drawing in software at scale 1: {cause}"))
}

impl Game {
    /// What is drawing now, which is software after a GPU has failed.
    pub fn renderer(&self) -> Renderer {
        let device = self.session.machine().drawing_device();
        let working = device.filter(|device| device.fault().is_none());
        working.map_or(Renderer::Software, |device| Renderer::Gpu { scale: device.scale() })
    }

    /// Changes what draws. What has been drawn stays, at the console's resolution.
    pub fn set_renderer(&mut self, renderer: Renderer) -> Result<()> {
        self.leave_lost_device();
        if renderer != self.renderer() {
            let notice = renderer.attach(self.session.machine_mut())?;
            self.notices.extend(notice);
        }
        Ok(())
    }

    /// The GS has already gone on in software. This lets go of the device, and says so once.
    pub(super) fn leave_lost_device(&mut self) {
        if let Some(fault) = self.session.machine().drawing_device().and_then(DrawingDevice::fault)
        {
            self.session.machine_mut().set_drawing_device(None);
            self.notices.push(falling_back(&fault.0));
        }
    }
}
