//! The checks that live with the property tests, for the fuzzers. `docs/robustness.md` has the rest.

#[cfg(feature = "console")]
#[allow(dead_code)]
#[path = "../../machine/tests/machine/asm.rs"]
mod asm;
#[path = "../../formats/tests/formats/exercise.rs"]
pub mod formats;
#[cfg(feature = "console")]
#[path = "../../machine/tests/machine/exercise/mod.rs"]
pub mod machine;

/// Runs a check that draws its choices from `bytes`.
#[cfg(feature = "console")]
pub fn on(bytes: &[u8], check: fn(&mut arbitrary::Unstructured) -> arbitrary::Result<()>) {
    check(&mut arbitrary::Unstructured::new(bytes)).unwrap();
}
