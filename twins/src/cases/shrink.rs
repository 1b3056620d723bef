//! Making a failing call as plain as it can be while it still fails in the same place.

use rustc_hash::FxHashSet;
use twinstep_ee::Core;
use twinstep_float::F32;
use twinstep_pack::__private::{Layout, Shape};
use twinstep_pack::Value;

use super::apart::Apart;
use super::draft::{self, Draft, Input, Role};
use super::lessons::Lessons;
use crate::check::Outcome;
use crate::check::places::{Home, Leaf, Places};

const MOST_ATTEMPTS: u32 = 20_000;
/// Guest instructions for all attempts together.
const MOST_INSTRUCTIONS: u64 = 200_000_000;

/// Changes the call's state in place, through the journal. It has first differed at `place`.
pub fn shrink(core: &mut Core, apart: &mut Apart, numbers: &[Leaf], place: &str) {
    apart.check.lists_inputs = false;
    try_all(core, apart, numbers, place);
    apart.check.lists_inputs = true;
}

/// The numbers that the hook declares, and the draft's other inputs. Pointers are left out.
pub fn numbers(declared: &Places, draft: &Draft, lessons: &Lessons) -> Vec<Leaf> {
    let leaf = |input: &Input| {
        let home = match input.home {
            draft::Home::Memory(span) => Home::Memory(span),
            draft::Home::Argument(slot) => Home::Argument(slot),
            draft::Home::Result { .. } => return None,
        };
        Some(Leaf {
            home,
            layout: if lessons.is_float(input) { F32::LAYOUT } else { input.layout },
        })
    };
    let bytes = |leaf: &Leaf| match leaf.home {
        Home::Memory(span) => span.range(),
        Home::Argument(_) => 0..0,
    };
    let inputs: Vec<_> = draft.inputs.iter().filter_map(leaf).collect();
    let taken: FxHashSet<u32> = inputs.iter().flat_map(bytes).collect();
    let is_input = |number: &Leaf| match number.home {
        Home::Memory(span) => taken.contains(&span.start),
        Home::Argument(_) => inputs.iter().any(|input| input.home == number.home),
    };
    let numbers = draft.inputs.iter().filter(|input| input.role == Role::Number).filter_map(leaf);
    numbers.chain(declared.numbers().into_iter().filter(|number| !is_input(number))).collect()
}

fn try_all(core: &mut Core, apart: &mut Apart, numbers: &[Leaf], place: &str) {
    let (mut attempts, mut instructions, mut progress) = (0, 0, true);
    while std::mem::take(&mut progress) {
        for &number in numbers {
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
