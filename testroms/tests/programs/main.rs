//! The built programs do what README.md says of them.

mod demo;
mod discs;
mod guest;
mod media;
mod timing;
