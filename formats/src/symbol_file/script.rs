//! Assignments, as in splat's `symbol_addrs.txt` and linker scripts:
//! `main = 0x100008; // type:func size:0x40 segment:gcmn`.

use super::{Parsed, c_number, named, segment};
use crate::text::quote;
use crate::{Symbol, SymbolKind};

pub(super) const WRAPPERS: [&str; 3] = ["PROVIDE", "PROVIDE_HIDDEN", "HIDDEN"];

/// The name and the value, if `statement` is an assignment. `00100008 operator=` is none.
pub(super) fn split(statement: &str) -> Option<(&str, &str)> {
    let unwrap = |keyword| {
        let rest = statement.strip_prefix(keyword)?.trim_start();
        rest.strip_prefix('(')?.strip_suffix(')')
    };
    let inner = WRAPPERS.into_iter().find_map(unwrap);
    let (name, value) = inner.unwrap_or(statement).rsplit_once('=')?;
    let name = name.trim();
    let name = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name);
    (!name.contains(char::is_whitespace)).then(|| (name, value.trim()))
}

/// `remark` is what follows `//`, where splat has its attributes.
pub(super) fn read((name, value): (&str, &str), remark: &str, symbols: &mut Vec<Symbol>) -> Parsed {
    let address = c_number(value)
        .ok_or_else(|| format!("{} is not an address such as 0x00100008", quote(value)))?;
    let mut symbol = named(name, address, SymbolKind::Label)?;
    let (mut end_name, mut is_ignored) = (None, false);
    for (key, value) in remark.split_whitespace().filter_map(|word| word.split_once(':')) {
        let (key, value) = (key.to_ascii_lowercase(), value.trim_end_matches([',', ';']));
        match (key.as_str(), value.to_ascii_lowercase().as_str()) {
            ("type" | "size" | "segment" | "name_end" | "ignore", "") => {
                return Err(format!("`{key}:` has no value; no space may follow the colon"));
            }
            ("type", "func" | "function") => symbol.kind = SymbolKind::Function,
            ("type", "label" | "jtbl_label") => {}
            ("type", _) => symbol.kind = SymbolKind::Object,
            ("size", _) => {
                symbol.size = c_number(value)
                    .ok_or_else(|| format!("{} is not a size such as 0x40", quote(value)))?;
            }
            ("segment", _) => symbol.segment = segment(value),
            ("name_end", _) => end_name = Some(value),
            ("visibility", "local" | "static") => symbol.is_global = false,
            ("ignore", "true" | "yes" | "on" | "y") => is_ignored = true,
            ("ignore", "false" | "no" | "off" | "n") => is_ignored = false,
            ("ignore", _) => return Err(format!("{} is not true or false", quote(value))),
            // The other attributes steer splat's disassembler.
            _ => {}
        }
    }
    if !is_ignored {
        let end = address.wrapping_add(symbol.size);
        let end = end_name.filter(|_| symbol.size > 0).map(|it| named(it, end, SymbolKind::Label));
        let end = end.transpose()?.map(|end| Symbol { segment: symbol.segment.clone(), ..end });
        symbols.extend([symbol].into_iter().chain(end));
    }
    Ok(())
}
