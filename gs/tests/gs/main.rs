//! The GS, tested through its packets and registers.

mod display;
mod dumps;
mod equivalence;
mod events;
mod memory;
mod packets;
mod pixels;
mod random;
mod shapes;
mod support;
mod textures;
mod workloads;
