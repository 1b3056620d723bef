//! Tables with a header row: what Ghidra's Symbol Table and Functions windows export as CSV, and
//! the function maps that its scripts write (`Name,Start,End,Size`).

use csv::{ReaderBuilder, StringRecord, Trim};

use super::{Parsed, ParsedFile, c_number, full_word, segment, word};
use crate::text::{self, quote};
use crate::{Symbol, SymbolKind, limits};

/// A title and remarks may stand above the header.
const MOST_LINES_ABOVE: usize = 20;

/// Where each column is.
struct Columns {
    count: usize,
    name: usize,
    address: usize,
    end: Option<usize>,
    size: Option<usize>,
    kind: Option<usize>,
    namespace: Option<usize>,
    segment: Option<usize>,
    /// Ghidra's "Location" is hexadecimal, also after a spreadsheet has dropped its leading zeros.
    is_location: bool,
    lists_functions: bool,
}

fn rows(text: &str, delimiter: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).trim(Trim::All);
    builder.from_reader(text.as_bytes()).into_records()
}

/// `None` if `text` is no such table.
pub(super) fn read(text: &str) -> Option<ParsedFile> {
    // A listing may name its columns in a comment.
    let is_comment =
        |line: &str| ["//", "/*", "*", "#", "; "].iter().any(|it| line.starts_with(it));
    let (header_line, delimiter, columns) = text::lines(text)
        .take(MOST_LINES_ABOVE)
        .filter(|it| !is_comment(it.1))
        .find_map(|(number, line)| {
            b",;\t".iter().find_map(|&delimiter| {
                let header = rows(line, delimiter).next()?.ok()?;
                // The line was trimmed, which may have taken empty columns with it.
                let whole = || rows(text.lines().nth(number - 1)?, delimiter).next()?.ok();
                _ = Columns::find(&header)?;
                Some((number, delimiter, Columns::find(&whole()?)?))
            })
        })?;
    let Ok(columns) = columns else {
        return Some(Err((header_line, "the table has addresses, and no `Name` column".into())));
    };
    let body = text.splitn(header_line + 1, '\n').nth(header_line).unwrap_or_default();
    let unescaped = columns.is_location.then(|| without_backslashes(body, delimiter));
    let body = unescaped.as_deref().unwrap_or(body);
    let read = |row: csv::Result<StringRecord>| {
        let row = row.map_err(|error| (header_line, error.to_string()))?;
        columns.symbol(&row).map_err(|cause| {
            // A row's position is that of the empty lines before it.
            let at = row.position().map_or(0, |position| position.byte() as usize);
            let start = body.len() - body[at..].trim_start_matches('\n').len();
            (header_line + 1 + body[..start].matches('\n').count(), cause)
        })
    };
    let symbols = rows(body, delimiter).filter_map(|row| read(row).transpose());
    Some(symbols.take(limits::SYMBOLS + 1).collect())
}

/// Ghidra writes a cell's quotes and commas as `\"` and `\,`, and leaves its backslashes as they are.
fn without_backslashes(body: &str, delimiter: u8) -> String {
    let mut parts = body.split("\\\"");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let ends_cell = part.starts_with([char::from(delimiter), '\n']);
        plain.extend([if ends_cell { "\\\"" } else { "\"\"" }, part]);
    }
    plain.replace("\\,", ",")
}

impl Columns {
    /// `None` for a row that is no header, and an error for one that has no column of names.
    fn find(header: &StringRecord) -> Option<Result<Self, ()>> {
        let plain = |title: &str| title.replace([' ', '_', '"'], "").to_ascii_lowercase();
        let titles: Vec<_> = header.iter().map(plain).collect();
        let column = |names: &[&str]| {
            names.iter().find_map(|name| titles.iter().position(|title| title == name))
        };
        let address = column(&[
            "location",
            "address",
            "start",
            "startaddress",
            "entrypoint",
            "entry",
            "addr",
            "vram",
        ])?;
        let end = column(&["end", "endaddress"]);
        let Some(name) =
            column(&["name", "label", "functionname", "symbolname", "function", "symbol"])
        else {
            return (end.is_some() || column(&["type", "size"]).is_some()).then_some(Err(()));
        };
        Some(Ok(Self {
            count: titles.len(),
            name,
            address,
            end,
            size: column(&["size", "functionsize", "length", "bytecount"]),
            kind: column(&["type", "symboltype"]),
            namespace: column(&["namespace"]),
            segment: column(&["segment", "overlay", "section", "memblock"]),
            is_location: titles[address] == "location",
            lists_functions: end.is_some() || titles.iter().any(|it| it.starts_with("function")),
        }))
    }

    /// `None` for a row that names no address of the program.
    fn symbol(&self, row: &StringRecord) -> Parsed<Option<Symbol>> {
        // A space after the comma leaves the quotes in the cell.
        let cell = |column| row.get(column).unwrap_or_default().trim_matches('"');
        let optional = |column: Option<usize>| column.map(cell).filter(|text| !text.is_empty());
        if row.iter().all(str::is_empty) {
            return Ok(None);
        } else if row.iter().skip(self.count).any(|cell| !cell.is_empty()) {
            return Err("the row has more cells than the header; quote a name with a comma".into());
        }
        let kind = optional(self.kind).unwrap_or_default().to_ascii_lowercase();
        let kind = match kind.as_str() {
            "namespace"
            | "class"
            | "library"
            | "parameter"
            | "local var"
            | "global register var" => return Ok(None),
            _ if kind.contains("external") => return Ok(None),
            _ if cell(self.address).to_ascii_lowercase().starts_with("external") => {
                return Ok(None);
            }
            "" if self.lists_functions => SymbolKind::Function,
            _ if kind.contains("func") => SymbolKind::Function,
            "data" | "data label" | "object" | "variable" | "global var" => SymbolKind::Object,
            "" | "label" | "instruction label" | "notype" | "unknown" => SymbolKind::Label,
            _ => return Err(format!("{} is not a type such as Function or Data", quote(&kind))),
        };
        let (space, address) = self.address(cell(self.address))?;
        let stated = optional(self.size).map(|text| {
            // Data frames write whole numbers so.
            let text = text.strip_suffix(".0").unwrap_or(text);
            let size = c_number(text).filter(|_| text.len() != 8).or_else(|| full_word(text));
            size.ok_or_else(|| format!("{} is not a size such as 64 or 0x40", quote(text)))
        });
        let stated = stated.transpose()?;
        let size = match optional(self.end) {
            // A function in several pieces has a smaller size, and some scripts give the last byte.
            Some(end) => (self.address(end)?.1.checked_sub(address))
                .map(|span| if stated == span.checked_add(1) { span + 1 } else { span })
                .ok_or_else(|| format!("the end, {}, is before the start", quote(end)))?,
            None => stated.unwrap_or(0),
        };
        let name = match (optional(self.namespace), cell(self.name)) {
            (_, "") => return Err("the symbol has no name".into()),
            (None | Some("Global" | "<EXTERNAL>"), name) => name.into(),
            (Some(namespace), name) => format!("{namespace}::{name}"),
        };
        let segment =
            segment(if space.is_empty() { optional(self.segment).unwrap_or("") } else { space });
        Ok(Some(Symbol { size, segment, ..Symbol::new(&name, address, kind) }))
    }

    fn address<'a>(&self, text: &'a str) -> Parsed<(&'a str, u32)> {
        let (space, digits) = split_address(text);
        let has_letter = digits.contains(|c: char| c.is_ascii_alphabetic());
        match word(digits) {
            Some(address) if self.is_location || has_letter || full_word(digits).is_some() => {
                Ok((space, address))
            }
            Some(_) => Err(format!(
                "{} may be decimal or hexadecimal; write it as in 0x00100008",
                quote(text)
            )),
            None => Err(format!("{} is not an address such as 0x00100008", quote(text))),
        }
    }
}

/// Ghidra writes an overlay's address as `gcmn::00400840`, and others may have `ram:` first.
pub(super) fn split_address(text: &str) -> (&str, &str) {
    match text.rsplit_once(':') {
        Some(("ram", digits)) => ("", digits),
        Some((space, digits)) => (space.trim_end_matches(':'), digits),
        None => ("", text),
    }
}
