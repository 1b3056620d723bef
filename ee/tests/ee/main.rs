//! The R5900's tests. They run small programs on flat RAM, with a toy bus.

mod asm;
mod debugging;
mod decoder;
mod equivalence;
mod float_loops;
mod floats;
mod handler;
mod random;
mod recompiler;
mod rig;
mod sandbox;
mod system;
mod timing;
