//! Symbols from a text file. Every line is understood whole, or the file is refused at that line.

mod ghidra_xml;
mod gnu_map;
mod listing;
mod metrowerks_map;
mod script;
mod table;

use std::path::Path;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

use crate::text::{self, hex, quote};
use crate::{Elf, Error, Result, Symbol, SymbolKind, Symbols, limits, read_limited};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SymbolFile {
    /// In the file's order.
    pub entries: Vec<Symbol>,
}

/// The error says what is wrong with a line.
type Parsed<T = ()> = std::result::Result<T, String>;
/// The error has the line's number too.
type ParsedFile = std::result::Result<Vec<Symbol>, (usize, String)>;

impl SymbolFile {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&path.display().to_string(), &read_limited(path, limits::TEXT_BYTES)?)
    }

    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        // macOS may save `é` as two characters, where a keyboard types one.
        let text: String = text::decode_file(name, bytes, "a symbol file")?.nfc().collect();
        let entries = (ghidra_xml::read(&text))
            .or_else(|| gnu_map::read(&text))
            .or_else(|| metrowerks_map::read(&text))
            .or_else(|| table::read(&text))
            .unwrap_or_else(|| listing::read(&text))
            .map_err(|(line, cause)| Error::line(name, line, cause))?;
        let count = entries.len() as u64;
        Error::check_limit(name, "the number of symbols", count, limits::SYMBOLS as u64)?;
        Ok(Self { entries })
    }

    /// The table. With the program, a segment's name (`gcmn`) also gives its section (`gcmn.prg`).
    pub fn symbols(&self, elf: Option<&Elf>) -> Symbols {
        let mut sections = rustc_hash::FxHashMap::default();
        let place = |symbol: &Symbol| {
            let section = *sections
                .entry(symbol.segment.clone())
                .or_insert_with(|| Some(elf?.section_like(symbol.segment.as_ref()?)?.index));
            Symbol { section, ..symbol.clone() }
        };
        self.entries.iter().map(place).collect()
    }
}

/// Gives `read` each line that holds something, with its indentation.
fn each_line(text: &str, mut read: impl FnMut(&str, &mut Vec<Symbol>) -> Parsed) -> ParsedFile {
    let mut symbols = Vec::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim_end)) {
        if !line.is_empty() && symbols.len() <= limits::SYMBOLS {
            read(line, &mut symbols).map_err(|cause| (number, cause))?;
        }
    }
    Ok(symbols)
}

/// The first word, and what follows it.
fn split(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// 32 bits in hexadecimal. 64-bit tools print addresses sign-extended.
fn word(text: &str) -> Option<u32> {
    hex(text).filter(|value| matches!(value >> 32, 0 | 0xffff_ffff)).map(|value| value as u32)
}

fn has_prefix(number: &str) -> bool {
    number.starts_with("0x") || number.starts_with("0X")
}

/// A word that cannot be mistaken for a name or a decimal: it has `0x`, or all its digits.
fn full_word(text: &str) -> Option<u32> {
    word(text).filter(|_| has_prefix(text) || matches!(text.len(), 8 | 16))
}

/// As in C, but a leading zero is refused: it may mean octal, or hexadecimal with no `0x`.
fn c_number(text: &str) -> Option<u32> {
    match text.as_bytes() {
        _ if has_prefix(text) => word(text),
        b"0" | [b'1'..=b'9', ..] => text.parse().ok(),
        _ => None,
    }
}

/// Whether all of `text` can be one name. Only a demangled C++ name has spaces or commas.
fn is_name(text: &str) -> bool {
    const CPP_WORDS: [&str; 7] = ["for", "to", "virtual", "type_info", "thunk", "keyed", "::"];
    if text.is_empty() || text.starts_with(|c: char| c.is_ascii_digit()) || text.contains('\t') {
        return false;
    }
    // An operator's name may be any punctuation.
    let (text, is_operator) = text.split_once("operator").map_or((text, false), |(a, _)| (a, true));
    let mut depth = 0u32;
    let is_outside = |&c: &char| {
        let before = depth;
        match c {
            '(' | '<' | '[' | '{' => depth += 1,
            ')' | '>' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before == 0
    };
    let outline: String = text.chars().filter(is_outside).collect();
    let words: Vec<_> = outline.split_whitespace().collect();
    let is_cpp = |word: &&str| CPP_WORDS.contains(word) || word.len() > 1 && word.contains('(');
    let is_column = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    !outline.contains([',', '=', ';', '|', '"'])
        && (depth == 0 || is_operator)
        && (words.len() <= 1
            || (is_operator || words.iter().any(is_cpp)) && !words.iter().any(is_column))
}

fn named(name: &str, address: u32, kind: SymbolKind) -> Parsed<Symbol> {
    match name {
        "" => Err("the symbol has no name".into()),
        _ if is_name(name) => Ok(Symbol::new(name, address, kind)),
        _ => Err(format!("{} is not a symbol's name", quote(name))),
    }
}

/// What lies in an input section such as `.text.main` or `.sbss`.
fn kind_in(section: &str) -> SymbolKind {
    match section.trim_start_matches('.').split('.').next().unwrap_or_default() {
        "text" | "init" | "fini" => SymbolKind::Function,
        "data" | "sdata" | "rodata" | "rdata" | "bss" | "sbss" | "COMMON" | "scommon" => {
            SymbolKind::Object
        }
        _ => SymbolKind::Label,
    }
}

fn segment(name: &str) -> Option<Arc<str>> {
    (!name.is_empty()).then(|| name[..name.floor_char_boundary(limits::NAME_BYTES)].into())
}
