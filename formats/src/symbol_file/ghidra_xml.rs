//! A program as Ghidra exports it to XML. Its `SYMBOL` and `FUNCTION` elements are read.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use rustc_hash::FxHashSet;

use super::table::split_address;
use super::{Parsed, ParsedFile, segment, word};
use crate::text::quote;
use crate::{Symbol, SymbolKind};

/// `None` if `text` is no such export.
pub(super) fn read(text: &str) -> Option<ParsedFile> {
    (text.trim_start().starts_with('<') && text.contains("<PROGRAM")).then(|| {
        let mut reader = Reader::from_str(text);
        elements(&mut reader).map_err(|cause| {
            let before = text.bytes().take(reader.buffer_position() as usize);
            (before.filter(|&byte| byte == b'\n').count() + 1, cause)
        })
    })
}

fn elements(reader: &mut Reader<&[u8]>) -> Parsed<Vec<Symbol>> {
    let (mut labels, mut functions) = (Vec::new(), Vec::<Symbol>::new());
    let mut in_function = false;
    loop {
        let event = reader.read_event().map_err(|error| quote(&error.to_string()))?;
        match &event {
            Event::Start(element) | Event::Empty(element) => match element.name().0 {
                "SYMBOL" => labels.extend(symbol(element, "ADDRESS", SymbolKind::Label)?),
                "FUNCTION" => {
                    let function = symbol(element, "ENTRY_POINT", SymbolKind::Function)?;
                    in_function = function.is_some() && matches!(event, Event::Start(_));
                    functions.extend(function);
                }
                // `END` is the last byte. Only the piece that begins at the entry gives the size.
                "ADDRESS_RANGE" if in_function => {
                    let [start, end] = ["START", "END"].map(|name| attribute(element, name));
                    let (start, end) = (address(&start?)?.1, address(&end?)?.1);
                    if let Some(function) = functions.last_mut().filter(|it| it.address == start) {
                        function.size = end.saturating_sub(start).saturating_add(1);
                    }
                }
                _ => {}
            },
            Event::End(element) if element.name().0 == "PROGRAM" => break,
            Event::End(element) => in_function &= element.name().0 != "FUNCTION",
            Event::Eof => return Err("the export is cut short: it has no `</PROGRAM>`".into()),
            _ => {}
        }
    }
    let known: FxHashSet<_> = functions.iter().map(|it| (it.address, &it.name)).collect();
    labels.retain(|label| !known.contains(&(label.address, &label.name)));
    functions.append(&mut labels);
    Ok(functions)
}

/// Empty if the element lacks it.
fn attribute(element: &BytesStart, name: &str) -> Parsed<String> {
    let found = element.try_get_attribute(name).map_err(|error| quote(&error.to_string()))?;
    let value = found.map(|found| found.normalized_value(XmlVersion::Implicit1_0)).transpose();
    Ok(value.map_err(|error| quote(&error.to_string()))?.unwrap_or_default().into_owned())
}

fn address(text: &str) -> Parsed<(&str, u32)> {
    let (space, digits) = split_address(text);
    Ok((space, word(digits).ok_or_else(|| format!("{} is not an address", quote(text)))?))
}

/// `None` for one that has no name, or is outside the program.
fn symbol(element: &BytesStart, place: &str, kind: SymbolKind) -> Parsed<Option<Symbol>> {
    let (name, place) = (attribute(element, "NAME")?, attribute(element, place)?);
    if name.is_empty() || place.starts_with("EXTERNAL") {
        return Ok(None);
    }
    let name = match attribute(element, "NAMESPACE")?.trim_end_matches(':') {
        "" | "Global" => name,
        namespace => format!("{namespace}::{name}"),
    };
    let (space, address) = address(&place)?;
    Ok(Some(Symbol { segment: segment(space), ..Symbol::new(&name, address, kind) }))
}
