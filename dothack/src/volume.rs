//! What differs between the game's four volumes.

use twinstep_pack::F32;

/// The boot files of Outbreak and Quarantine in the US.
pub const LATER_BOOT_FILES: [&str; 2] = ["SLUS_205.63", "SLUS_205.64"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Volume {
    /// Infection and Mutation.
    Earlier,
    /// Outbreak and Quarantine, which were compiled anew.
    Later,
}

impl Volume {
    /// The earlier volumes take a root in software, which rounds to nearest. The later ones use the
    /// FPU, which truncates.
    pub fn root(self, square: F32) -> F32 {
        match self {
            Self::Earlier => F32::from_f32(square.to_f64().sqrt() as f32),
            Self::Later => square.sqrt(),
        }
    }

    /// The length of (x, y).
    pub fn length(self, x: F32, y: F32) -> F32 {
        self.root(x * x + y * y)
    }
}
