//! Opening a device, and noticing when it fails.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use twinstep_formats::contain;
use twinstep_gs::renderer::Fault;
use wgpu::{Backends, DeviceDescriptor, Instance, InstanceDescriptor, Limits, PowerPreference};

use crate::Traffic;
use crate::kernels::Kernels;
use crate::storage::{Storage, samples_side};

pub struct Context {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub kernels: Kernels,
    pub scale: u32,
    /// Restoring a snapshot starts a new renderer, which takes over the last one's storage.
    spare: Mutex<Option<Storage>>,
    fault: Arc<OnceLock<Fault>>,
    traffic: Mutex<Traffic>,
}

/// wgpu's messages run over several lines.
fn fault(what: &str, cause: impl Display) -> Fault {
    let cause = cause.to_string();
    Fault(format!("{what} ({})", cause.split_whitespace().collect::<Vec<_>>().join(" ")))
}

impl Context {
    pub fn open(scale: u32) -> Result<Self, Fault> {
        let instance = Instance::new(
            InstanceDescriptor {
                backends: Backends::PRIMARY,
                ..InstanceDescriptor::new_without_display_handle()
            }
            .with_env(),
        );
        let options = wgpu::RequestAdapterOptions {
            power_preference: PowerPreference::from_env()
                .unwrap_or(PowerPreference::HighPerformance),
            ..Default::default()
        };
        let adapter = pollster::block_on(instance.request_adapter(&options))
            .map_err(|_| Fault("there is no GPU with Vulkan, Direct3D 12 or Metal".into()))?;
        let required_limits = Limits {
            max_texture_dimension_2d: samples_side(scale),
            max_storage_buffers_per_shader_stage: 7,
            ..Limits::downlevel_defaults()
        };
        let too_small = format!("{} cannot draw at scale {scale}", adapter.get_info().name);
        let descriptor = DeviceDescriptor { required_limits, ..DeviceDescriptor::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| fault(&too_small, error))?;

        // The first error is the cause of the rest. Unless it has a handler, wgpu panics at one.
        let first = Arc::<OnceLock<Fault>>::default();
        let [lost, failed] = [(); 2].map(|()| first.clone());
        device.set_device_lost_callback(move |reason, message| {
            _ = lost.set(fault("the GPU was lost", format_args!("{reason:?} {message}")));
        });
        device.on_uncaptured_error(Arc::new(move |error| {
            _ = failed.set(match error {
                wgpu::Error::OutOfMemory { .. } => fault(&too_small, "it is out of memory"),
                error => fault("the GPU has failed", error),
            });
        }));
        let kernels = Kernels::new(&device, scale);
        let spare = Mutex::new(Some(Storage::new(&device, &kernels.layout, scale)));
        let traffic = Mutex::default();
        let context = Self { device, queue, kernels, scale, spare, fault: first, traffic };
        context.check().map(|()| context)
    }

    pub fn check(&self) -> Result<(), Fault> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    /// Gives the device up. The result is its first fault, which may be an earlier one.
    pub fn fail(&self, cause: impl Display) -> Fault {
        self.fault.get_or_init(|| fault("the GPU was lost", cause)).clone()
    }

    /// Runs `work` if the device still does. wgpu panics when one is lost during a wait.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        self.check()?;
        let caught = contain(|| catch_unwind(AssertUnwindSafe(work))).expect("the panic is caught");
        let result = caught.map_err(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            self.fault.get_or_init(|| fault("the GPU renderer has stopped", message)).clone()
        })?;
        self.check().and(result)
    }

    pub fn take_storage(&self) -> Storage {
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).take();
        spare.unwrap_or_else(|| Storage::new(&self.device, &self.kernels.layout, self.scale))
    }

    pub fn return_storage(&self, storage: Storage) {
        *self.spare.lock().unwrap_or_else(PoisonError::into_inner) = Some(storage);
    }

    pub fn traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
