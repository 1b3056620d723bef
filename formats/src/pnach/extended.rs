//! `extended` patches: the raw codes of cheat devices, two words a line, told by their first digit.

use super::{Action, Operator, Test};
use crate::limits;

const ADDRESS: u32 = 0x0fff_ffff;
const TESTS: [Test; 8] = [
    Test::Equal,
    Test::Unequal,
    Test::Less,
    Test::Greater,
    Test::AndIsZero,
    Test::AndIsNotZero,
    Test::OrIsZero,
    Test::OrIsNotZero,
];

/// The code that `lines` make, or `None` while it needs more of them.
pub(super) fn decode(lines: &[[u32; 2]]) -> Result<Option<Action>, String> {
    let [[first, second], more @ ..] = lines else { return Ok(None) };
    let (first, second) = (*first, *second);
    let (kind, address) = (first >> 28, first & ADDRESS);
    let add = |width, value: u32| {
        let value = if first >> 20 & 1 == 0 { value } else { value.wrapping_neg() };
        Action::Change { address: second & ADDRESS, width, operator: Operator::Add, value }
    };
    Ok(Some(match (kind, more) {
        // 0aaaaaaa 000000vv, 1aaaaaaa 0000vvvv, 2aaaaaaa vvvvvvvv
        (0..=2, _) => Action::Write { address, bytes: second.to_le_bytes()[..1 << kind].into() },
        // 30t0vvvv 0aaaaaaa: an even t adds and an odd one subtracts.
        (3, _) => match (first >> 16, more) {
            (0x3000 | 0x3010, _) => add(1, first & 0xff),
            (0x3020 | 0x3030, _) => add(2, first & 0xffff),
            (0x3040 | 0x3050, []) => return Ok(None),
            (0x3040 | 0x3050, [[value, _], ..]) => add(4, *value),
            _ => Action::Nothing,
        },
        (4..=6, []) => return Ok(None),
        // 4aaaaaaa nnnnssss, vvvvvvvv iiiiiiii
        (4, &[[value, step], ..]) => Action::Fill {
            address,
            count: second >> 16,
            stride: (second & 0xffff) * 4,
            value,
            step,
        },
        // 5aaaaaaa nnnnnnnn, 0ddddddd 00000000
        (5, _) if u64::from(second) > limits::PATCH_BYTES => {
            return Err(format!(
                "it copies {second} bytes, over the limit of {}",
                limits::PATCH_BYTES
            ));
        }
        (5, [[to, _], ..]) => Action::Copy { from: address, to: to & ADDRESS, len: second },
        // 6aaaaaaa vvvvvvvv, 000wnnnn oooooooo, and the other offsets two to a line
        (6, [[shape, _], ..]) => {
            let count = (shape & 0xffff).max(1) as usize;
            let Some(offsets) = more.as_flattened().get(1..=count) else { return Ok(None) };
            match shape >> 16 & 15 {
                size @ 0..=2 => Action::Indirect {
                    address,
                    offsets: offsets.into(),
                    width: 1 << size,
                    value: second,
                },
                _ => Action::Nothing,
            }
        }
        // 7aaaaaaa 00t0vvvv: an even t works on 8 bits and an odd one on 16.
        (7, _) => {
            let t = second as usize >> 20 & 15;
            [Operator::Or, Operator::And, Operator::Xor].get(t / 2).map_or(
                Action::Nothing,
                |&operator| Action::Change { address, width: 1 + t % 2, operator, value: second },
            )
        }
        // Daaaaaaa nntwvvvv
        (0xd, _) => condition(address, second >> 16 & 15, second >> 20 & 15, second, second >> 24),
        // Ewnnvvvv taaaaaaa
        (0xe, _) => {
            condition(second & ADDRESS, first >> 24 & 15, second >> 28, first, first >> 16 & 0xff)
        }
        // PCSX2 has no others. Most tell a cheat device where to hook the game.
        _ => Action::Nothing,
    }))
}

/// `narrow` is 0 for 16 bits and 1 for 8. A count of 0 guards one line.
fn condition(address: u32, narrow: u32, test: u32, value: u32, lines: u32) -> Action {
    let lines = lines.max(1);
    match (narrow, TESTS.get(test as usize)) {
        (0, Some(&test)) => {
            Action::Require { address, width: 2, test, value: value & 0xffff, lines }
        }
        (1, Some(&test)) => Action::Require { address, width: 1, test, value: value & 0xff, lines },
        _ => Action::Nothing,
    }
}
