//! Random guests and save states.

use arbitrary::Unstructured;
use proptest::prelude::*;
use twinstep_machine::{Options, Snapshot};

use crate::asm::Asm;
use crate::exercise::{self, Forger};

fn config() -> ProptestConfig {
    let cases = std::env::var("TWINSTEP_CASES").ok().and_then(|cases| cases.parse().ok());
    ProptestConfig {
        cases: cases.unwrap_or(24),
        max_shrink_iters: 64,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 4096)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn random_system_calls(bytes in noise()) {
        exercise::ee_calls(&mut Unstructured::new(&bytes))?;
    }

    #[test]
    fn random_chains_and_register_writes(bytes in noise()) {
        exercise::dma(&mut Unstructured::new(&bytes))?;
    }

    #[test]
    fn random_code(bytes in noise()) {
        exercise::ee_program(&mut Unstructured::new(&bytes))?;
    }

    #[test]
    fn random_gif_packets(bytes in noise()) {
        exercise::gif(&mut Unstructured::new(&bytes))?;
    }

    #[test]
    fn random_bit_streams(bytes in noise()) {
        exercise::ipu(&mut Unstructured::new(&bytes))?;
    }

    #[test]
    fn forged_states(bytes in noise()) {
        exercise::state(&mut Unstructured::new(&bytes))?;
    }

    #[test]
    fn random_bytes_are_no_save_state(body in prop::collection::vec(any::<u8>(), 0..200)) {
        let checksum = xxhash_rust::xxh3::xxh3_64(&body).to_le_bytes();
        let file = [b"TWINSTEP\x01\0\0\0".as_slice(), &checksum, &body].concat();
        let restored = Snapshot::from_bytes(&file)
            .and_then(|snapshot| Asm::default().exit().boot(&Options::default()).restore(&snapshot));
        prop_assert!(restored.is_err());
    }
}

#[test]
fn a_state_that_would_hang_or_panic_is_refused_despite_its_checksum() {
    let mut forger = Forger::new(&[20]);
    let before = forger.machine.state_hash();
    for (path, number, cause) in [
        ("ee.cycle", 1_u64 << 50, "cannot be"),
        ("board.scheduler.times.0", u64::MAX, "`board.scheduler.times.0` cannot be"),
        ("board.vif1.word", 255, "`board.vif1.word` cannot be 255"),
    ] {
        let forged = forger.forge(0, |value| value[path] = number.into());
        let error = forger.machine.restore(&forged).unwrap_err().to_string();
        assert!(error.contains(cause), "{path}: {error}");
    }
    assert_eq!(forger.machine.state_hash(), before);
}
