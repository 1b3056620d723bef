//! The kernel's own console output.

use super::calls::Answer;
use super::guest::{A0, Guest};

/// The kernel's `printf`, which knows `%s`, `%c`, `%d`, `%u` and `%x` with a width.
pub(super) fn print(guest: &mut Guest) -> Answer {
    let mut arguments = guest.arguments::<8>().into_iter().skip(1);
    let mut format = guest.string(guest.register(A0)).into_iter();
    let mut text = Vec::new();
    while let Some(byte) = format.next() {
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        let mut width = 0;
        let kind = format.find(|&byte| {
            if byte.is_ascii_digit() {
                width = (width * 10 + usize::from(byte - b'0')).min(64);
            }
            !byte.is_ascii_digit() && byte != b'l'
        });
        let mut next = || arguments.next().unwrap_or(0);
        text.extend(match kind {
            Some(b's') => guest.string(next()),
            Some(b'c') => vec![next() as u8],
            Some(b'd') => format!("{:width$}", next() as i32).into_bytes(),
            Some(b'u') => format!("{:width$}", next()).into_bytes(),
            Some(b'x' | b'X' | b'p') => format!("{:0width$x}", next()).into_bytes(),
            other => other.into_iter().collect(),
        });
    }
    guest.print(&text);
    Some(0)
}
