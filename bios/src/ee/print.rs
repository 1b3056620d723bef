//! The kernel's own console output.

use super::calls::Answer;
use super::guest::{A0, Guest};

const WIDEST: usize = 64;

/// The kernel's `printf`, which knows `%s`, `%c`, `%d`, `%u` and `%x`, with a width and `-` or `0`.
pub(super) fn print(guest: &mut Guest) -> Answer {
    let mut arguments = guest.arguments::<8>().into_iter().skip(1);
    let mut format = guest.string(guest.register(A0)).into_iter();
    let mut text = Vec::new();
    while let Some(byte) = format.next() {
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        let (mut width, mut left, mut fill) = (0, false, b' ');
        let kind = format.find(|&byte| {
            match byte {
                b'-' => left = true,
                b'0' if width == 0 => fill = b'0',
                b'0'..=b'9' => width = (width * 10 + usize::from(byte - b'0')).min(WIDEST),
                b'l' => {}
                _ => return true,
            }
            false
        });
        let mut next = || arguments.next().unwrap_or(0);
        let digits = if fill == b'0' && !left { width } else { 0 };
        let field = match kind {
            Some(b's') => guest.string(next()),
            Some(b'c') => vec![next() as u8],
            Some(b'd') => format!("{:0digits$}", next() as i32).into_bytes(),
            Some(b'u') => format!("{:0digits$}", next()).into_bytes(),
            Some(b'x' | b'p') => format!("{:0digits$x}", next()).into_bytes(),
            Some(b'X') => format!("{:0digits$X}", next()).into_bytes(),
            other => other.into_iter().collect(),
        };
        let spaces = vec![b' '; width.saturating_sub(field.len())];
        text.extend(if left { [field, spaces] } else { [spaces, field] }.concat());
    }
    guest.print(&text);
    Some(0)
}
