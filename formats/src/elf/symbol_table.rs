//! An ELF's names: those in `.symtab`, and those that only `.mdebug` has.

use object::LittleEndian as Le;
use object::elf::{self, Sym32};
use rustc_hash::FxHashMap;

use super::header::records;
use crate::bytes::Bytes;
use crate::mdebug::Mdebug;
use crate::{Section, Symbol, SymbolKind, Symbols, limits};

/// Overlays make for a few hundred sections at most.
const MOST_SEARCHED_SECTIONS: usize = 1024;

pub(crate) fn read(bytes: &[u8], sections: &[Section], damage: &mut Vec<String>) -> Symbols {
    let mut symbols = symtab(bytes, sections);
    let mdebug = sections.iter().find(|section| section.name == ".mdebug" && section.size > 0);
    match mdebug.map(|section| Mdebug::parse(&bytes[section.range.clone()])) {
        Some(Ok(mdebug)) => add(&mut symbols, mdebug.symbols(), sections),
        Some(Err(cause)) => damage.push(format!("the debug information {cause}")),
        None => {}
    }
    symbols.into_iter().take(limits::SYMBOLS).collect()
}

fn symtab(bytes: &[u8], sections: &[Section]) -> Vec<Symbol> {
    let Some(table) = sections.iter().find(|section| section.kind == elf::SHT_SYMTAB.0) else {
        return Vec::new();
    };
    let linked = sections.get(table.link as usize).filter(|names| names.kind == elf::SHT_STRTAB.0);
    let names = linked.or_else(|| sections.iter().find(|section| section.name == ".strtab"));
    let names = &bytes[names.map(|names| names.range.clone()).unwrap_or_default()];
    // Names may share their ends, but not so much that they outgrow the file many times over.
    let mut room = bytes.len() * 4;
    (records(&bytes[table.range.clone()]).iter().take(limits::SYMBOLS))
        .filter_map(|entry| convert(entry, names))
        .take_while(|symbol| room.checked_sub(symbol.name.len()).map(|left| room = left).is_some())
        .collect()
}

fn convert(entry: &Sym32<Le>, names: &[u8]) -> Option<Symbol> {
    let kind = match entry.st_type() {
        elf::STT_NOTYPE => SymbolKind::Label,
        elf::STT_OBJECT => SymbolKind::Object,
        elf::STT_FUNC => SymbolKind::Function,
        _ => return None,
    };
    let name = names.string_at(entry.st_name.get(Le) as usize).filter(|name| !name.is_empty())?;
    let section = entry.st_shndx.get(Le);
    (section != elf::SHN_UNDEF).then(|| Symbol {
        size: entry.st_size.get(Le),
        section: (!section.is_reserved()).then_some(section.0),
        is_global: entry.st_bind() != elf::STB_LOCAL,
        ..Symbol::new(&name, entry.st_value.get(Le), kind)
    })
}

/// Adds the names that `symbols` lacks, and the sizes.
fn add(symbols: &mut Vec<Symbol>, more: Vec<Symbol>, sections: &[Section]) {
    let key = |symbol: &Symbol| (symbol.address, symbol.name.clone());
    let mut known: FxHashMap<_, _> = symbols.iter().map(key).zip(0..).collect();
    for mut symbol in more {
        let index = *known.entry(key(&symbol)).or_insert(symbols.len());
        if let Some(earlier) = symbols.get_mut(index) {
            if earlier.size == 0 && symbol.size > 0 {
                (earlier.size, earlier.kind) = (symbol.size, symbol.kind);
            }
        } else {
            let mut searched = sections.iter().take(MOST_SEARCHED_SECTIONS);
            symbol.section = searched.find(|it| it.holds(symbol.address)).map(|it| it.index);
            symbols.push(symbol);
        }
    }
}
