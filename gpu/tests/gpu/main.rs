//! The GPU renderer against the software one, on whichever device the host has.

mod equivalence;
mod faults;
#[allow(dead_code)]
#[path = "../../../gs/tests/gs/random.rs"]
mod random;
#[allow(dead_code)]
#[path = "../../../gs/tests/gs/support.rs"]
mod support;
mod traffic;
mod upscaling;

use std::sync::{Arc, OnceLock};

use twinstep_gpu::Gpu;
use twinstep_gs::registers::{DispFb, Display, Pmode, privileged};
use twinstep_gs::renderer::{Device, Fault};
use twinstep_gs::{Gs, Stats};

use crate::support::Drive;

/// A device for one test alone. Without a GPU the test is skipped.
fn open(scale: u32) -> Option<Arc<Gpu>> {
    match Gpu::open(scale) {
        Ok(gpu) => return Some(Arc::new(gpu)),
        Err(Fault(cause)) if cause.starts_with("there is no GPU") => twinstep_testing::skip(cause),
        Err(Fault(cause)) => panic!("{cause}"),
    }
    None
}

/// A device that tests share, so that its shaders are compiled once.
fn shared(scale: u32) -> Option<Arc<Gpu>> {
    static DEVICES: [OnceLock<Option<Arc<Gpu>>>; 8] = [const { OnceLock::new() }; 8];
    DEVICES[scale as usize - 1].get_or_init(|| open(scale)).clone()
}

fn attach(gs: &mut Gs, gpu: &Arc<Gpu>) {
    gs.set_device(Some(gpu.clone()));
}

/// All that a guest could tell of what has been drawn.
fn outcome(gs: &mut Gs) -> (u64, u64, Stats) {
    (gs.digest(), gs.take_cycles(), gs.stats())
}

/// Software takes over from a device that fails, which would pass any comparison with software.
#[track_caller]
fn assert_working(gpu: &Gpu) {
    assert_eq!(gpu.fault(), None);
    assert!(gpu.traffic().jobs > 0);
}

/// Shows `size` pixels of a buffer through circuit 1.
fn display(gs: &mut Gs, source: DispFb, [width, height]: [u32; 2]) {
    gs.write_privileged(privileged::PMODE, Pmode(0).with_en1(true).with_mmod(true).with_alp(255).0);
    gs.write_privileged(privileged::DISPFB1, source.0);
    gs.write_privileged(privileged::DISPLAY1, Display(0).with_dw(width - 1).with_dh(height - 1).0);
}
