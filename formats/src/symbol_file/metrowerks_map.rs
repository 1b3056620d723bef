//! The maps of Metrowerks' linkers, which have two layouts. In an xMAP, each segment or overlay has
//! a heading:
//!
//! ```text
//! # .gcmn
//! #>00400800          _gcmn_start (linker command file)
//!   00400840 00000040 .text   Move__5CLOUDFv  (cloud.o)
//! ```
//!
//! In the other, each section has, and a row is an offset, a size, the address, perhaps a place in
//! the file and an alignment, the name and the object:
//!
//! ```text
//! .text section layout
//!   00000040 000040 00400840  4 Move__5CLOUDFv  cloud.o
//! ```

use std::sync::Arc;

use super::{Parsed, ParsedFile, each_line, full_word, kind_in, named, segment, split, word};
use crate::text::quote;
use crate::{Symbol, SymbolKind};

const LAYOUT: &str = " section layout";
/// The first words of the parts that give no name an address.
const OTHER_PARTS: [&str; 4] = ["Link map of", "Unreferenced symbols", "Memory map", "Link start"];
/// The first words of the lines between a section's heading and its rows, and of dropped symbols.
const NOT_ROWS: [&str; 4] = ["Starting", "address", "---", "UNUSED"];

enum Part {
    Segment(Option<Arc<str>>),
    Section(String),
    LinkerSymbols,
    Other,
}

/// `None` if `text` is no such map.
pub(super) fn read(text: &str) -> Option<ParsedFile> {
    let is_telling = |line: &str| {
        let line = line.trim();
        let row = split_object(line).and_then(xmap_row);
        row.is_some_and(|(.., rest)| rest.starts_with('.'))
            || linker_row(line).is_some()
            || line.ends_with(LAYOUT) && split(line).1 == LAYOUT.trim_start()
    };
    text.lines().find(|line| is_telling(line))?;
    let mut part = Part::Segment(None);
    Some(each_line(text, |line, symbols| read_line(line.trim(), &mut part, symbols)))
}

fn read_line(line: &str, part: &mut Part, symbols: &mut Vec<Symbol>) -> Parsed {
    let heading = line.trim_start_matches(['#', ' ']);
    let unknown = || format!("{} is not a line of a Metrowerks linker map", quote(line));
    if line.starts_with("#>") {
        let (address, name) = linker_row(line).ok_or_else(unknown)?;
        symbols.push(named(name, address, SymbolKind::Label)?);
    } else if OTHER_PARTS.iter().any(|start| heading.starts_with(start)) {
        *part = Part::Other;
    } else if heading.starts_with("Linker generated symbols") {
        *part = Part::LinkerSymbols;
    } else if let Some(section) = heading.strip_suffix(LAYOUT) {
        *part = Part::Section(section.into());
    } else if line.starts_with('#') {
        if !heading.is_empty() && split(heading).1.is_empty() {
            *part = Part::Segment(segment(heading));
        }
    } else {
        let symbol = match part {
            Part::Segment(segment) => {
                let row = split_object(line).unwrap_or(line);
                let (address, size, rest) = xmap_row(row).ok_or_else(unknown)?;
                let (section, name) = match split(rest) {
                    (section, name) if section.starts_with('.') => (section, name),
                    // The linker's own table, in no section.
                    _ if rest == "Exception Table Index" => return Ok(()),
                    _ if split(rest).1.is_empty() => ("", rest),
                    pair => pair,
                };
                placed(section, name, address, size)?
                    .map(|it| Symbol { segment: segment.clone(), ..it })
            }
            Part::Section(_) if NOT_ROWS.iter().any(|start| line.starts_with(start)) => None,
            Part::Section(section) => {
                let (address, size, name) = layout_row(line).ok_or_else(unknown)?;
                placed(section, name, address, size)?
                    .map(|it| Symbol { segment: segment(section), ..it })
            }
            Part::LinkerSymbols => {
                let (name, address) = split(line);
                Some(named(name, word(address).ok_or_else(unknown)?, SymbolKind::Label)?)
            }
            Part::Other => None,
        };
        symbols.extend(symbol);
    }
    Ok(())
}

/// `None` for a row that marks padding, or where an object's part of the section begins.
fn placed(section: &str, name: &str, address: u32, size: u32) -> Parsed<Option<Symbol>> {
    if name == section || name.starts_with(['.', '*', '$']) {
        return Ok(None);
    }
    let kind = if size == 0 { SymbolKind::Label } else { kind_in(section) };
    named(name, address, kind).map(|symbol| Some(Symbol { size, ..symbol }))
}

fn linker_row(line: &str) -> Option<(u32, &str)> {
    let (address, rest) = split(line.strip_prefix("#>")?);
    Some((full_word(address)?, rest.trim_end_matches("(linker command file)").trim_end()))
}

/// The row without the `(object)` at its end.
fn split_object(line: &str) -> Option<&str> {
    let at = line.find("\t(").or_else(|| line.rfind(" (")).filter(|_| line.ends_with(')'))?;
    Some(line[..at].trim_end())
}

/// The address, the size, and the rest.
fn xmap_row(row: &str) -> Option<(u32, u32, &str)> {
    let (address, rest) = split(row);
    let (size, rest) = split(rest);
    Some((full_word(address)?, full_word(size)?, rest))
}

/// The address, the size and the name.
fn layout_row(line: &str) -> Option<(u32, u32, &str)> {
    let (offset, rest) = split(line);
    let (size, rest) = split(rest);
    let (address, mut rest) = split(rest);
    word(offset)?;
    if let (place, after) = split(rest)
        && full_word(place).is_some()
    {
        rest = after;
    }
    if let (alignment, after) = split(rest)
        && alignment.parse::<u32>().is_ok()
    {
        rest = after;
    }
    let name = rest.split_once('\t').map_or_else(|| split(rest).0, |(name, _)| name);
    let name = name.split_once(" (entry of ").map_or(name, |(name, _)| name);
    Some((full_word(address)?, word(size)?, name.trim_end()))
}
