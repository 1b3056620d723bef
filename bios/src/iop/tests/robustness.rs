//! Whatever a guest passes, the host neither panics nor hangs.

use arbitrary::Unstructured;
use proptest::prelude::*;

use super::exercise;

fn config() -> ProptestConfig {
    let cases = std::env::var("TWINSTEP_CASES").ok().and_then(|cases| cases.parse().ok());
    ProptestConfig {
        cases: cases.unwrap_or(48),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn noise(bytes: usize) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), bytes)
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_arguments_to_any_export_server_or_command(bytes in noise(3000)) {
        exercise::iop_calls(&mut Unstructured::new(&bytes))?;
    }

    #[test]
    fn any_code(bytes in noise(1000)) {
        exercise::iop_code(&mut Unstructured::new(&bytes))?;
    }

    #[test]
    fn a_damaged_card_gives_errors_and_no_more(bytes in noise(40)) {
        exercise::card(&mut Unstructured::new(&bytes))?;
    }
}
