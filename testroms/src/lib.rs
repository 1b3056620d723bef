//! Twinstep's own guest programs and demo disc, as `build.py` built them.
//!
//! Internal to Twinstep: any item here can change in any release.

/// The demo disc: an ISO image with the shape of .hack//Infection, symbols and DWARF included.
pub static DEMO_DISC: &[u8] = include_bytes!("../built/demo.iso");

/// The same program with every function at another address and no symbols, like the game's
/// later volumes.
pub static RELINKED_DISC: &[u8] = include_bytes!("../built/relinked.iso");

/// The demo's code as one ELF, with its water, clouds and lights as Outbreak and Quarantine have
/// them. It runs only as far as `main`.
pub static LATER_ELF: &[u8] = include_bytes!("../built/later.elf");

/// An EE program that times instruction sequences and prints each beside the console's figure.
pub static TIMING_ELF: &[u8] = include_bytes!("../built/timing.elf");
