//! The map that GNU `ld -Map` writes: its script, with what each line placed and where.
//!
//! ```text
//! .text           0x00100000       0x88
//!  *(.text .text.*)
//!  .text          0x00100000       0x58 main.o
//!                 0x00100018                triple
//!                 0x00100058                _etext = .
//! ```

use std::sync::Arc;

use super::{
    Parsed, ParsedFile, each_line, has_prefix, kind_in, named, script, segment, split, word,
};
use crate::text::quote;
use crate::{Symbol, SymbolKind};

/// Above this are archive members, discarded sections and memory regions, and no address of a name.
const START: &str = "Linker script and memory map";
const END: &str = "Cross Reference Table";
/// The first words of the script's lines that place nothing and have no parentheses.
const STATEMENTS: [&str; 9] =
    ["LOAD", "START", "END", "Address", "FILL", "INSERT", "CONSTRUCTORS", "LONG", "[!provide]"];

#[derive(Default)]
struct Reader {
    is_inside: bool,
    output_section: Option<Arc<str>>,
    input_section: String,
}

/// `None` if `text` is no such map.
pub(super) fn read(text: &str) -> Option<ParsedFile> {
    text.lines().find(|line| line.trim().eq_ignore_ascii_case(START))?;
    let mut reader = Reader::default();
    Some(each_line(text, |line, symbols| reader.line(line, symbols)))
}

fn number(text: &str) -> Option<u32> {
    word(text).filter(|_| has_prefix(text))
}

/// The name that a statement of the script gives a value. Linkers of the console's time write
/// `end=.` and `PROVIDE (end, .)`, and later ones `end = .` and `PROVIDE (end = .)`.
fn assigned(statement: &str) -> Option<&str> {
    let unwrap = |keyword| statement.strip_prefix(keyword)?.trim_start().strip_prefix('(');
    let name = match script::WRAPPERS.into_iter().find_map(unwrap) {
        Some(inner) => inner.split_once([',', '='])?.0,
        // The `=` of `+=` and the like goes with its operator.
        None => statement.split_once('=')?.0.trim_end_matches(|c| "+-*/<>&|".contains(c)),
    };
    let name = name.trim();
    let is_operator =
        name.trim_end_matches(['!', '%', '^']).rsplit("::").next() == Some("operator");
    (!is_operator && !name.contains(char::is_whitespace)).then_some(name)
}

impl Reader {
    fn line(&mut self, line: &str, symbols: &mut Vec<Symbol>) -> Parsed {
        let is = |heading: &str| line.trim().eq_ignore_ascii_case(heading);
        if is(START) || is(END) || !self.is_inside {
            self.is_inside = is(START);
            return Ok(());
        }
        let unknown = || format!("{} is not a line of a GNU linker map", quote(line.trim()));
        let (first, rest) = split(line);
        if has_prefix(first) {
            return self.placed(first, rest, symbols).unwrap_or_else(|| Err(unknown()));
        }
        // A long section name stands alone, and its address and size follow on the next line.
        let (address, after) = split(rest);
        let is_section = rest.is_empty() || has_prefix(address) && has_prefix(split(after).0);
        if STATEMENTS.contains(&first) || first.contains(['(', '*']) || rest.starts_with('(') {
            return Ok(());
        } else if !is_section {
            return Err(unknown());
        } else if line.starts_with(char::is_whitespace) {
            first.clone_into(&mut self.input_section);
        } else {
            self.output_section = segment(first);
            self.input_section.clear();
        }
        Ok(())
    }

    /// A line that begins with an address or a value. `None` if it makes no sense.
    fn placed(&self, address: &str, rest: &str, symbols: &mut Vec<Symbol>) -> Option<Parsed> {
        let is_remark =
            ["(size before", "ASSERT ", "[unresolved]"].iter().any(|it| rest.starts_with(it));
        // The rest of a section's line, or a `LONG` or the like.
        if is_remark || has_prefix(rest) {
            return Some(Ok(()));
        }
        let symbol = match assigned(rest) {
            Some(name) => {
                // The location counter, or a value too large to be an address.
                let Some(address) = number(address).filter(|_| name != ".") else {
                    return crate::text::hex(address).map(|_| Ok(()));
                };
                named(name, address, SymbolKind::Label)
            }
            None => named(rest, number(address)?, kind_in(&self.input_section))
                .map(|symbol| Symbol { segment: self.output_section.clone(), ..symbol }),
        };
        Some(symbol.map(|symbol| symbols.push(symbol)))
    }
}
