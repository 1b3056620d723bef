//! Text from a file or a guest, made safe to show.
//!
//! A terminal obeys control characters: they can rewrite what is on the screen, set the title or
//! fill the clipboard. They are shown as `\u001b`, which is also JSON's way to write them.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, and those that reverse or break the text around them.
fn is_obeyed(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let is_escaped = |c: char| is_obeyed(c) && !kept.contains(&c);
    if !text.contains(is_escaped) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_escaped(c) {
            _ = write!(shown, "\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// A name or a message that stays on one line.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, &[])
}

/// As [`printable`], keeping tabs and line feeds.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, &['\n', '\t'])
}

/// What a guest prints, with its colours and line ends but no other control sequence.
///
/// Output comes in pieces, which may end inside a sequence or a character.
#[derive(Debug, Default)]
pub struct ConsoleFilter {
    to_terminal: bool,
    /// The end of the last piece, which may yet become a colour or a character.
    held: Vec<u8>,
    has_coloured: bool,
}

const ESCAPE: char = '\u{1b}';
/// Enough for a 24-bit foreground and background, and some styles.
const MOST_COLOUR_BYTES: usize = 64;

impl ConsoleFilter {
    /// Bytes that are not UTF-8 are escaped for a terminal, which may obey them. Elsewhere they
    /// pass, so that Shift JIS can be converted.
    pub const fn new(to_terminal: bool) -> Self {
        Self { to_terminal, held: Vec::new(), has_coloured: false }
    }

    pub fn pass(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.held);
        bytes.extend_from_slice(piece);
        self.held = bytes.split_off(bytes.len() - unfinished(&bytes));
        self.filter(&bytes)
    }

    /// What is still held, and for a terminal the end of the guest's colours.
    pub fn finish(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        let mut out = self.filter(&held);
        out.extend_from_slice(self.end_colours());
        out
    }

    /// What to give a terminal before other text, which the guest's colours might hide.
    pub fn end_colours(&mut self) -> &'static [u8] {
        if std::mem::take(&mut self.has_coloured) && self.to_terminal { b"\x1b[0m" } else { b"" }
    }

    fn filter(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            for (index, part) in chunk.valid().split(ESCAPE).enumerate() {
                if index > 0 {
                    let is_colour = after_parameters(part.as_bytes()).starts_with(b"m");
                    self.has_coloured |= is_colour;
                    out.extend_from_slice(if is_colour { b"\x1b" } else { b"\\u001b" });
                }
                out.extend_from_slice(escape(part, &['\n', '\r', '\t']).as_bytes());
            }
            if self.to_terminal {
                out.extend(chunk.invalid().escape_ascii());
            } else {
                out.extend_from_slice(chunk.invalid());
            }
        }
        out
    }
}

/// What follows `[1;31` in the bytes after an escape. `?` if they do not begin so.
fn after_parameters(bytes: &[u8]) -> &[u8] {
    let Some(rest) = bytes.strip_prefix(b"[") else { return b"?" };
    let is_parameter = |byte: &&u8| matches!(byte, b'0'..=b';');
    &rest[rest.iter().take(MOST_COLOUR_BYTES).take_while(is_parameter).count()..]
}

/// How many bytes at the end are the start of a colour or of a character.
fn unfinished(bytes: &[u8]) -> usize {
    let is_start = |tail: &[u8]| match tail {
        [0x1b, rest @ ..] => rest.is_empty() || after_parameters(rest).is_empty(),
        _ => str::from_utf8(tail)
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none()),
    };
    (1..=bytes.len().min(MOST_COLOUR_BYTES + 2))
        .find(|len| is_start(&bytes[bytes.len() - len..]))
        .unwrap_or(0)
}
