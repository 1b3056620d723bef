//! The hook engine on the demo disc and on small programs.

// A twin's references mirror the original's pointers.
#![allow(clippy::trivially_copy_pass_by_ref)]

mod binding;
mod cards;
mod cases;
mod compiled;
mod demo;
mod faults;
mod highland;
mod live;
mod members;
mod metrowerks;
mod native;
mod pack;
mod routes;
mod states;
mod tiny;
mod tools;
