//! The whole machine, on small programs that the tests assemble and on the demo disc.

mod asm;
mod demo;
mod exercise;
mod hostile;
mod kernel;
mod pins;
mod released;
mod replaced_core;
mod storage;
mod transfers;
