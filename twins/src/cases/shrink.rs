//! Making a failing call as plain as it can be while it still fails in the same place.

use twinstep_ee::Core;
use twinstep_float::F32;
use twinstep_pack::__private::{Layout, Shape};

use super::apart::Apart;
use crate::check::Outcome;
use crate::check::places::Places;

const MOST_ATTEMPTS: u32 = 20_000;
/// Guest instructions for all attempts together.
const MOST_INSTRUCTIONS: u64 = 200_000_000;

/// Changes the call's state in place, through the journal. It has first differed at `place`.
pub fn shrink(core: &mut Core, apart: &mut Apart, place: &str) {
    let numbers = Places::of(core, apart.check.side.abi(), &apart.check.hook).numbers();
    let (mut attempts, mut instructions, mut progress) = (0, 0, true);
    while std::mem::take(&mut progress) {
        for &number in &numbers {
            let old = number.get(core);
            for simpler in simpler(number.layout, old) {
                if attempts == MOST_ATTEMPTS
                    || instructions > MOST_INSTRUCTIONS
                    || apart.check.is_stuck
                {
                    return;
                }
                number.set(core, &mut apart.journal, simpler);
                let still_fails =
                    matches!(apart.compare(core), Outcome::Different(all) if all[0].place == place);
                (attempts, instructions) = (attempts + 1, instructions + apart.work);
                if still_fails {
                    progress = true;
                    break;
                }
                number.set(core, &mut apart.journal, old);
            }
        }
    }
}

/// Values that are plainer than `old`, plainest first.
fn simpler(layout: &Layout, old: u64) -> Vec<u64> {
    let mut values: Vec<u64> = match layout.shape {
        Shape::Float => {
            let x = F32::from_bits(old as u32);
            let rounded = [20, 16, 12, 8, 4].map(|bits| old >> bits << bits);
            let whole = F32::from_i32(x.to_i32());
            [F32::ZERO, F32::ONE, x.abs(), whole]
                .map(|x| x.to_bits().into())
                .into_iter()
                .chain(rounded)
                .collect()
        }
        Shape::Double => vec![0, 1_f64.to_bits(), old >> 32 << 32],
        Shape::Signed => {
            let n = old as i64;
            [0, 1, n.wrapping_abs(), n / 256, n / 2, n - n / 8, n - n.signum()]
                .map(|n| n as u64)
                .into()
        }
        _ => {
            let n = old & u64::MAX >> (64 - 8 * layout.size.clamp(1, 8));
            vec![0, 1, n / 256, n / 2, n - n / 8, n.saturating_sub(1)]
        }
    };
    for value in &mut values {
        *value = layout.extend(*value);
    }
    // The list is in order, so what comes after `old` itself is a step back, if it is 0 or 1.
    if let Some(at @ 0..2) = values.iter().position(|&value| value == old) {
        values.truncate(at);
    }
    values.retain(|&value| value != old);
    values
}
