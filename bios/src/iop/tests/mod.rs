//! The kernel on an IOP with no machine: guest code is generated here, and a small stand-in for the
//! EE's libraries works the other end of the SIF.

// The fuzzers use the rig and none of the tests.
#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

mod cards;
mod devices;
mod disc_modules;
mod drive;
mod ee;
pub mod exercise;
mod files;
mod games;
mod hostfs;
mod interrupts;
mod irx;
mod libc;
mod memory;
mod modules;
mod retail;
mod rig;
#[cfg(test)]
mod robustness;
mod rom;
mod sif;
mod threads;
mod wants;
