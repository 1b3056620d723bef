//! Text files as editors on any system save them.

use std::borrow::Cow;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use crate::identify::stranger;
use crate::{Error, Result, limits, printable, read_limited};

/// Decodes as a browser would: by the byte order mark, or else by the content.
pub(crate) fn to_unicode(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0.into_owned()
}

/// UTF-8, or what the byte order mark says: for JSON, which has no other encodings.
pub fn decode_marked(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Makes every kind of line end `\n` and every kind of space ` `, and drops what has no width.
pub(crate) fn tidy(text: &str) -> String {
    text.replace(['\0', '\u{feff}', '\u{200b}'], "")
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(['\u{1a}', '\u{a0}', '\u{3000}'], " ")
}

pub(crate) fn decode(bytes: &[u8]) -> String {
    tidy(&to_unicode(bytes))
}

/// The trimmed lines that hold something, numbered from 1.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// A piece of input, short and printable, for an error message.
pub(crate) fn quote(text: &str) -> String {
    const MOST: usize = 40;
    let shown: String = text.replace('\t', " ").chars().take(MOST).collect();
    let more = if text.chars().nth(MOST).is_some() { "..." } else { "" };
    format!("`{}{more}`", printable(&shown))
}

/// Hexadecimal digits, with or without `0x`.
pub(crate) fn hex(text: &str) -> Option<u64> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    u64::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

/// As [`decode`], for a file that must hold some text and nothing else.
pub(crate) fn decode_file(name: &str, bytes: &[u8], wanted: &str) -> Result<String> {
    Error::check_limit(name, "the size in bytes", bytes.len() as u64, limits::TEXT_BYTES)?;
    let text = decode(bytes);
    if text.trim().is_empty() || text.contains(|c| ('\u{1}'..='\u{8}').contains(&c)) {
        return Err(stranger(name, bytes, wanted));
    }
    Ok(text)
}

/// Reads a text file in any of the usual encodings. `wanted` names what it should be, for errors.
pub fn read_text(path: &Path, wanted: &str) -> Result<String> {
    decode_file(&path.display().to_string(), &read_limited(path, limits::TEXT_BYTES)?, wanted)
}
