//! The whole machine, on small programs that the tests assemble and on the demo disc.

mod asm;
mod demo;
mod exercise;
mod hostile;
mod kernel;
mod released;
mod storage;
mod transfers;
