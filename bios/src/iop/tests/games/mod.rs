//! What named games rely on, as other emulators have found. `docs/behaviours.md` has the sources.

mod drive;
mod kernel;
mod loader;
mod sif;
