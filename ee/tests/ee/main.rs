//! The R5900's tests. They run small programs on flat RAM, with a toy bus.

mod asm;
mod caches;
mod debugging;
mod decoder;
mod detached;
mod equivalence;
mod float_loops;
mod floats;
mod late_results;
mod random;
mod recompiler;
mod rig;
mod system;
mod timing;
