//! An IOP module as a program to analyse. Its link tables name its imports and exports.

use twinstep_formats::{Irx, Symbol, SymbolKind};

use crate::{Module, Processor, Program, Segment};

/// A link table's magic word, link, version and name.
const TABLE_HEADER_BYTES: u32 = 20;
const STUB_BYTES: u32 = 8;
/// Any address will do to see which words a loader changes.
const OTHER_BASE: u32 = 0x100;

impl Program {
    /// Addresses count from the module's start, unless it has a fixed base. `export_name` gives the
    /// name of a library's function by its ordinal.
    pub fn of_irx(irx: &Irx, export_name: fn(&str, u16) -> Option<&'static str>) -> Self {
        let base = irx.fixed_base.unwrap_or(0);
        let at = |offset: u32| base.wrapping_add(offset);
        let symbol =
            |name: &str, offset, kind, size| Symbol { size, ..Symbol::new(name, at(offset), kind) };
        let function = |library: &str, ordinal, offset, size| {
            let numbered = format!("{library}_{ordinal}");
            symbol(
                export_name(library, ordinal).unwrap_or(&numbered),
                offset,
                SymbolKind::Function,
                size,
            )
        };
        let own =
            irx.symbols.iter().rev().map(|it| Symbol { address: at(it.address), ..it.clone() });
        let mut symbols: Vec<_> = own.collect();
        for import in &irx.imports {
            let name = format!("{}_imports", import.library);
            symbols.push(symbol(&name, import.offset, SymbolKind::Object, TABLE_HEADER_BYTES));
            let stubs = import.stubs.iter();
            symbols.extend(
                stubs.map(|it| function(&import.library, it.ordinal, it.offset, STUB_BYTES)),
            );
        }
        for export in &irx.exports {
            let (name, size) =
                (format!("{}_exports", export.library), 4 * export.functions.len() as u32);
            symbols.push(symbol(
                &name,
                export.offset,
                SymbolKind::Object,
                TABLE_HEADER_BYTES + size,
            ));
            let entries =
                (0..=u16::MAX).zip(&export.functions).filter(|(_, at)| **at < irx.text_size);
            symbols.extend(
                entries.map(|(ordinal, &offset)| function(&export.library, ordinal, offset, 0)),
            );
        }

        let (loaded, moved) = (irx.relocate(0), irx.relocate(OTHER_BASE).image);
        let words = |bytes: &[u8]| {
            bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect::<Vec<_>>()
        };
        let pairs = words(&loaded.image).into_iter().zip(words(&moved)).zip((0..).step_by(4));
        let pointers = pairs.filter(|((here, there), _)| here.wrapping_add(OTHER_BASE) == *there);
        let main = Module {
            code: std::iter::once(base..base.saturating_add(irx.text_size)).collect(),
            entries: vec![loaded.entry],
            pointer_words: irx.fixed_base.is_none().then(|| pointers.map(|(_, at)| at).collect()),
            segments: vec![Segment { address: base, size: irx.memory_size(), bytes: loaded.image }],
            symbols,
            ..Module::default()
        };
        Self { processor: Processor::Iop, gp: Some(loaded.gp), main, overlays: Vec::new() }
    }
}
