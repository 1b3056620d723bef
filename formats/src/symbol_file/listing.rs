//! Files of one symbol a line, in any mixture: assignments, `.sym` (no$, PCSX2), the output of `nm`,
//! `objdump -t` and `readelf -s`, and what Ghidra's ImportSymbolsScript takes.

use super::{Parsed, ParsedFile, c_number, each_line, full_word, is_name, named, script};
use super::{segment, split, word};
use crate::Symbol;
use crate::SymbolKind::{self, Function, Label, Object};
use crate::text::quote;

/// What one kind of line makes of a line.
enum Reading {
    Symbol(Parsed<Symbol>),
    /// It names no address: a heading, a source file, a section or an undefined symbol.
    Nothing,
}

pub(super) fn read(text: &str) -> ParsedFile {
    let mut in_comment = false;
    let symbols = each_line(text, |line, symbols| {
        let (line, remark) = without_comments(line, &mut in_comment);
        read_line(&line, remark, symbols)
    })?;
    if in_comment {
        let opening = text[..text.rfind("/*").unwrap_or(0)].matches('\n').count() + 1;
        return Err((opening, "the comment that `/*` begins has no `*/`".into()));
    }
    Ok(symbols)
}

/// The line without its comments, and what follows its `//`.
fn without_comments<'a>(mut rest: &'a str, in_comment: &mut bool) -> (String, &'a str) {
    let (mut kept, mut is_assignment) = (String::new(), false);
    while let Some(c) = rest.chars().next() {
        let (mark, after) = (if *in_comment { "*/" } else { "/*" }, &rest[c.len_utf8()..]);
        if let Some(after) = rest.strip_prefix(mark) {
            (rest, *in_comment) = (after, !*in_comment);
            continue;
        }
        if !*in_comment {
            // `#` is also in the names of lambdas, and `;` also ends an assignment.
            let begins_word = !kept.ends_with(|c: char| !c.is_whitespace() && c != ';');
            is_assignment = is_assignment || c == ';' && script::split(kept.trim()).is_some();
            if let Some(remark) = rest.strip_prefix("//") {
                return (kept, remark);
            } else if c == '#' && begins_word || c == ';' && !is_assignment {
                break;
            }
            kept.push(c);
        }
        rest = after;
    }
    (kept, "")
}

fn read_line(line: &str, remark: &str, symbols: &mut Vec<Symbol>) -> Parsed {
    let mut statements = line.split(';').map(str::trim).filter(|it| !it.is_empty()).peekable();
    let Some(&line) = statements.peek() else { return Ok(()) };
    let unknown = |line| format!("{} is not `ADDRESS name` or `name = 0xADDRESS;`", quote(line));
    if script::split(line).is_some() {
        // Words after the `;` are a comment, unless they assign too.
        while let Some(statement) = statements.next_if(|it| it.contains('=')) {
            let assignment = script::split(statement).ok_or_else(|| unknown(statement))?;
            let is_last = statements.peek().is_none_or(|next| !next.contains('='));
            script::read(assignment, if is_last { remark } else { "" }, symbols)?;
        }
        return Ok(());
    }
    let kinds = [heading, objdump, readelf, nm_sysv, nm, sym, name_first];
    match kinds.iter().find_map(|kind| kind(line)).ok_or_else(|| unknown(line))? {
        Reading::Symbol(symbol) => symbols.push(symbol?),
        Reading::Nothing => {}
    }
    Ok(())
}

fn found(name: &str, address: u32, size: u32, kind: SymbolKind, is_global: bool) -> Reading {
    Reading::Symbol(named(name, address, kind).map(|symbol| Symbol { size, is_global, ..symbol }))
}

impl Reading {
    fn in_section(self, section: &str) -> Self {
        let segment = segment(section).filter(|_| !section.starts_with('*'));
        match self {
            Self::Symbol(symbol) => Self::Symbol(symbol.map(|it| Symbol { segment, ..it })),
            Self::Nothing => self,
        }
    }
}

/// The lines that binutils put above their tables.
fn heading(line: &str) -> Option<Reading> {
    let words: Vec<_> = line.split_whitespace().take(8).collect();
    let is_heading = match words[..] {
        [file] => file.ends_with(':'),
        ["SYMBOL", "TABLE:"] | ["DYNAMIC", "SYMBOL", "TABLE:"] | ["Symbols", "from", ..] => true,
        ["Symbol", "table", ..] | ["Num:", "Value", ..] | ["Name", "Value", "Class", ..] => true,
        _ => line.contains(" file format elf"),
    };
    is_heading.then_some(Reading::Nothing)
}

/// `00100008 g     F .text  00000040 main`
fn objdump(line: &str) -> Option<Reading> {
    let (address, mut rest) = split(line);
    let (address, mut flags) = (full_word(address)?, String::new());
    let section = loop {
        let (next, after) = split(rest);
        rest = after;
        if next.is_empty() || !next.chars().all(|c| "lgu!wCWIidDFfO".contains(c)) {
            break next;
        }
        flags += next;
    };
    let (size, mut name) = split(rest);
    let size = full_word(size).filter(|_| word(section).is_none())?;
    if section == "*UND*" || section == "*COM*" || flags.contains(['d', 'f']) {
        return Some(Reading::Nothing);
    }
    // Its visibility, and MIPS's own flags.
    while let (".hidden" | ".internal" | ".protected" | "0x08" | "0x80" | "0xf0", after) =
        split(name)
    {
        name = after;
    }
    let kind = [('F', Function), ('O', Object)].into_iter().find(|&(flag, _)| flags.contains(flag));
    let kind = kind.map_or(Label, |(_, kind)| kind);
    Some(found(name, address, size, kind, !flags.contains('l')).in_section(section))
}

fn elf_kind(text: &str) -> Option<SymbolKind> {
    match text {
        "FUNC" => Some(Function),
        "OBJECT" => Some(Object),
        "NOTYPE" | "" => Some(Label),
        _ => None,
    }
}

/// `23: 00100008    64 FUNC    GLOBAL DEFAULT    1 main`
fn readelf(line: &str) -> Option<Reading> {
    let mut name = line;
    let [number, address, size, kind, binding, _, section] = std::array::from_fn(|_| {
        let (column, rest) = split(name);
        name = rest;
        column
    });
    c_number(number.strip_suffix(':')?)?;
    let (address, size) = (full_word(address)?, c_number(size)?);
    Some(match elf_kind(kind) {
        _ if section == "UND" || matches!(kind, "FILE" | "SECTION") => Reading::Nothing,
        _ if name.ends_with("[...]") => {
            Reading::Symbol(Err(format!("{} is cut short; run `readelf -sW`", quote(name))))
        }
        kind => found(name, address, size, kind?, binding != "LOCAL"),
    })
}

/// `main    |00100008|   T  |    FUNC|00000040|     |.text`
fn nm_sysv(line: &str) -> Option<Reading> {
    let columns: Vec<_> = line.rsplitn(7, '|').map(str::trim).collect();
    let [section, _, size, kind, letter, address, name] = columns[..] else { return None };
    if address.is_empty() || matches!(kind, "FILE" | "SECTION") {
        return Some(Reading::Nothing);
    }
    let size = if size.is_empty() { 0 } else { word(size)? };
    let is_global = letter.chars().all(char::is_uppercase);
    Some(found(name, word(address)?, size, elf_kind(kind)?, is_global).in_section(section))
}

fn nm_kind(letter: &str) -> Option<SymbolKind> {
    match letter.to_ascii_uppercase().as_str() {
        "T" | "W" => Some(Function),
        "B" | "C" | "D" | "G" | "R" | "S" | "V" | "U" => Some(Object),
        "A" | "N" | "?" => Some(Label),
        _ => None,
    }
}

fn nm_symbol(name: &str, address: u32, size: u32, letter: &str) -> Option<Reading> {
    // With `-a`, source files and sections are listed too.
    if address == 0 && matches!(letter, "a" | "n" | "N") {
        return Some(Reading::Nothing);
    }
    let is_global = letter.chars().all(char::is_uppercase);
    Some(found(name, address, size, nm_kind(letter)?, is_global))
}

/// `00100008 T main`. `-S` adds a size, `-A` puts the file first and `-l` the source line last.
fn nm(line: &str) -> Option<Reading> {
    let is_source =
        |place: &str| place.rsplit_once(':').is_some_and(|(_, n)| c_number(n).is_some());
    let line = line.rsplit_once('\t').filter(|(_, place)| is_source(place)).map_or(line, |it| it.0);
    let (first, rest) = split(line);
    let (first, rest) = match first.rsplit_once(':') {
        Some((_, "")) => split(rest),
        Some((_, address)) => (address, rest),
        None => (first, rest),
    };
    if matches!(first, "U" | "w" | "v") && is_name(rest) {
        return Some(Reading::Nothing);
    }
    let (second, after) = split(rest);
    let (size, (letter, name)) = match word(second) {
        Some(size) if second.len() > 1 => (size, split(after)),
        _ => (0, (second, after)),
    };
    nm_symbol(name, word(first)?, size, letter).filter(|_| is_name(name))
}

/// `00100008 main` or `00100008 main,0040`. Marks such as `.byt:0004` tell data from code.
fn sym(line: &str) -> Option<Reading> {
    let (address, rest) = split(line);
    let address = word(address)?;
    let is_mark = rest.strip_prefix('.').and_then(|mark| mark.split_once(':'));
    let is_mark = is_mark.is_some_and(|(kind, size)| kind.len() == 3 && word(size).is_some());
    // A `.sym` begins with `00000000 0`, and `nm -a` lists a source file with no name as `a`.
    if is_mark || address == 0 && matches!(rest, "0" | "a") {
        return Some(Reading::Nothing);
    }
    let sized =
        rest.rsplit_once(',').and_then(|(name, size)| Some((name.trim(), word(size.trim())?)));
    let (name, size, kind) = match sized {
        // PCSX2 gives its labels a size of 1.
        Some((name, 1)) => (name, 0, Label),
        Some((name, size)) => (name, size, Function),
        None => (rest, 0, Label),
    };
    is_name(name).then(|| found(name, address, size, kind, true))
}

/// `main 0x00100008 f` for Ghidra, or `main T 100008 40` from `nm -P`.
fn name_first(line: &str) -> Option<Reading> {
    match line.split_whitespace().take(5).collect::<Vec<_>>()[..] {
        [_, "U" | "w" | "v"] => Some(Reading::Nothing),
        [name, address] | [name, address, "l"] if is_name(name) => {
            Some(found(name, full_word(address)?, 0, Label, true))
        }
        [name, address, "f"] if address.len() > 1 => {
            Some(found(name, full_word(address)?, 0, Function, true))
        }
        [name, letter, address] => nm_symbol(name, word(address)?, 0, letter),
        [name, letter, address, size] => nm_symbol(name, word(address)?, word(size)?, letter),
        _ => None,
    }
}
