#![no_main]
#![allow(dead_code)]

#[path = "../../ee/tests/ee/asm.rs"]
mod asm;
#[path = "../../ee/tests/ee/equivalence.rs"]
mod equivalence;
#[path = "../../ee/tests/ee/random.rs"]
mod random;
#[path = "../../ee/tests/ee/rig.rs"]
mod rig;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((seed, edits)) = bytes.split_first_chunk() else { return };
    let seed = u32::from_le_bytes(*seed);
    let mut rigs = equivalence::fenced_rigs(rig::TIMINGS[seed as usize % 2]);
    // The later cases overwrite compiled code, and share the cost of the rigs.
    for case in 0..4 {
        equivalence::run_case(&mut rigs, u64::from(seed) + case, edits);
    }
});
