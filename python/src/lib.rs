//! The module `twinstep._native`: a thin client of [`twinstep_hle::Game`].
//!
//! What users see is in `python/twinstep`, and `_native.pyi` there declares all of this. Values cross
//! as numbers and bytes, and reports as the command line's JSON.
// Python's arguments arrive by value, and its methods take `&self`.
#![allow(clippy::needless_pass_by_value, clippy::trivially_copy_pass_by_ref)]

mod calls;
mod cards;
mod changes;
mod drawing;
mod engine;
mod errors;
mod files;
mod floats;
mod hooks;
mod inspect;
mod iop;
mod logging;
mod memory;
mod names;
mod options;
mod play;
mod registers;
mod requests;
mod states;
mod twin;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    logging::start();
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("EE_HZ", twinstep_hle::EE_HZ)?;
    module.add("SAMPLE_RATE", twinstep_hle::SAMPLE_RATE)?;
    module.add("GPR_NAMES", twinstep_hle::debug::GPR_NAMES)?;
    module.add_class::<cards::Card>()?;
    module.add_class::<drawing::Draws>()?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<memory::Ram>()?;
    module.add_class::<names::Directory>()?;
    module.add_class::<names::Function>()?;
    module.add_class::<registers::CallRegisters>()?;
    module.add_class::<requests::Request>()?;
    module.add_class::<states::Snapshot>()?;
    files::add_to(module)?;
    floats::add_to(module)
}
