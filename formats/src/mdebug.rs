//! `.mdebug`: the symbol table of MIPS's ECOFF, which the PS2's GCC puts in an ELF section.
//!
//! It has a list of records for each source file, and one of the program's external names. A record
//! is a name with an address, or carries a line of STABS. The layout and the compilers' quirks are
//! as chaoticgd/ccc describes them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::bytes::Bytes;
use crate::{Symbol, SymbolKind, limits};

const MAGIC: u16 = 0x7009;
const HEADER_BYTES: usize = 0x60;
const FILE_BYTES: usize = 0x48;
const RECORD_BYTES: usize = 12;
/// An external name is a record after four bytes of flags.
const EXTERNAL_BYTES: usize = 16;
/// In a record's `index`, with the STABS code in the low byte.
const STABS_MARK: u32 = 0x8f300;
const NO_INDEX: u32 = 0xf_ffff;

/// A record's `st`.
mod kind {
    pub const GLOBAL: u32 = 1;
    pub const STATIC: u32 = 2;
    pub const LABEL: u32 = 5;
    pub const PROCEDURE: u32 = 6;
    pub const END: u32 = 8;
    pub const STATIC_PROCEDURE: u32 = 14;
}

/// A record's `sc`.
mod class {
    pub const TEXT: u32 = 1;
    pub const ABSOLUTE: u32 = 5;
    /// `.data`, `.bss`, `.sdata`, `.sbss` and `.rodata`.
    pub const DATA: [u32; 5] = [2, 3, 13, 14, 15];
}

/// The STABS codes that are read.
pub(crate) mod code {
    pub const UNIT: u8 = 0;
    pub const GLOBAL: u8 = 0x20;
    pub const FUNCTION: u8 = 0x24;
    pub const STATIC: u8 = 0x26;
    pub const ZEROED_STATIC: u8 = 0x28;
    pub const REGISTER: u8 = 0x40;
    pub const LINE: u8 = 0x44;
    pub const SOURCE: u8 = 0x64;
    pub const LOCAL: u8 = 0x80;
    pub const HEADER: u8 = 0x82;
    pub const INCLUDED_SOURCE: u8 = 0x84;
    pub const PARAMETER: u8 = 0xa0;
    pub const OPEN_BLOCK: u8 = 0xc0;
    pub const REPEATED_HEADER: u8 = 0xc2;
    pub const CLOSE_BLOCK: u8 = 0xe0;
}

pub(crate) struct Mdebug<'a> {
    /// Each source file's records and their strings.
    files: Vec<(&'a [u8], &'a [u8])>,
    externals: &'a [u8],
    external_strings: &'a [u8],
    section_bytes: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    /// From the record's string to the end of its table.
    pub strings: &'a [u8],
    pub value: u32,
    pub stabs_code: Option<u8>,
    /// Among STABS, a plain label marks where a source line begins, and has its number.
    pub line: Option<u32>,
    kind: u32,
    class: u32,
}

impl<'a> Record<'a> {
    fn parse(bytes: &[u8], strings: &'a [u8]) -> Self {
        let [string, value, bits] = bytes.words_at(0).unwrap_or_default();
        let (index, kind, class) = (bits >> 12, bits & 0x3f, bits >> 6 & 0x1f);
        let stabs_code = (index & !0xff == STABS_MARK).then_some(index as u8);
        let is_line = (stabs_code, kind, class) == (None, kind::LABEL, class::TEXT);
        Self {
            strings: strings.get(string as usize..).unwrap_or_default(),
            value,
            stabs_code,
            line: (is_line && index != NO_INDEX).then_some(index),
            kind,
            class,
        }
    }

    /// Without the type that STABS puts after it.
    fn name(&self) -> String {
        let mut name = self.strings.string_at(0).unwrap_or_default();
        name.truncate(name.find(':').unwrap_or(name.len()));
        name
    }

    fn symbol(&self, is_global: bool) -> Option<Symbol> {
        let is_data = class::DATA.contains(&self.class);
        let kind = match (self.stabs_code, self.kind, self.class) {
            (Some(code::STATIC | code::ZEROED_STATIC), ..) => SymbolKind::Object,
            (Some(_), ..) => return None,
            (_, kind::PROCEDURE | kind::STATIC_PROCEDURE, class::TEXT) => SymbolKind::Function,
            (_, kind::GLOBAL | kind::STATIC, _) if is_data => SymbolKind::Object,
            (_, kind::GLOBAL | kind::LABEL, class::TEXT | class::ABSOLUTE) if is_global => {
                SymbolKind::Label
            }
            _ => return None,
        };
        let name = self.name();
        // A linker leaves all ones for the address of what it has dropped.
        (!name.is_empty() && !name.starts_with('$') && self.value != u32::MAX)
            .then(|| Symbol { is_global, ..Symbol::new(&name, self.value, kind) })
    }
}

impl<'a> Mdebug<'a> {
    /// The error completes "the debug information ...".
    pub fn parse(section: &'a [u8]) -> Result<Self, String> {
        Self::read(section).ok_or_else(|| "is damaged in the tables of .mdebug".into())
    }

    fn read(section: &'a [u8]) -> Option<Self> {
        // Eleven tables follow the header, each stated as a count and an offset.
        let words: [u32; 22] = section.words_at(8).filter(|_| section.u16_at(0) == Some(MAGIC))?;
        let tables: &[[u32; 2]] = words.as_chunks().0;
        // The offsets count from the file's start, and tools move the section without mending them.
        let offsets = tables.iter().filter(|&&[count, offset]| count > 0 && offset > 0);
        let first = offsets.map(|&[_, offset]| offset).min().unwrap_or(0);
        let table = |index: usize, record_bytes: usize| match tables[index] {
            [0, _] => Some(&[][..]),
            [count, offset] => section.span(
                offset.checked_sub(first)? as usize + HEADER_BYTES,
                (count as usize).checked_mul(record_bytes)?,
            ),
        };
        let (records, strings) = (table(3, RECORD_BYTES)?, table(6, 1)?);
        let file = |entry: &[u8]| {
            let [_, _, first_string, _, first, count] = entry.words_at(0)?.map(|it| it as usize);
            let records = records.span(first * RECORD_BYTES, count * RECORD_BYTES);
            match count {
                0 => Some((&[][..], &[][..])),
                _ => records.zip(strings.get(first_string..)),
            }
        };
        let files: Vec<_> =
            table(8, FILE_BYTES)?.chunks(FILE_BYTES).map(file).collect::<Option<_>>()?;
        // Files that share records could make a small section stand for any number of them.
        (files.iter().map(|(records, _)| records.len()).sum::<usize>() <= section.len()).then_some(
            Self {
                files,
                externals: table(10, EXTERNAL_BYTES)?,
                external_strings: table(7, 1)?,
                section_bytes: section.len(),
            },
        )
    }

    pub fn files(&self) -> impl Iterator<Item = impl Iterator<Item = Record<'a>>> {
        self.files.iter().map(|&(records, strings)| {
            records.chunks(RECORD_BYTES).map(move |record| Record::parse(record, strings))
        })
    }

    /// The external names, then each file's own. A name may come more than once.
    pub fn symbols(&self) -> Vec<Symbol> {
        // Names may share their bytes, but not so much that they outgrow the section many times.
        let mut room = self.section_bytes * 4;
        let mut fits =
            |symbol: &Symbol| room.checked_sub(symbol.name.len()).map(|left| room = left).is_some();
        let externals = self.externals.chunks(EXTERNAL_BYTES).take(limits::SYMBOLS);
        let mut all: Vec<_> = externals
            .filter_map(|entry| Record::parse(&entry[4..], self.external_strings).symbol(true))
            .take_while(&mut fits)
            .collect();
        let functions = || all.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
        let taken: FxHashSet<_> = functions().map(|symbol| symbol.address).collect();
        let real: FxHashSet<_> = functions().map(|it| (it.address, it.name.clone())).collect();
        for records in self.files() {
            let mut own = file_symbols(records, &mut fits);
            // Some linkers leave a function that they dropped at the address of one that they kept.
            own.retain(|symbol| {
                symbol.kind != SymbolKind::Function
                    || !taken.contains(&symbol.address)
                    || real.contains(&(symbol.address, symbol.name.clone()))
            });
            all.append(&mut own);
        }
        all
    }
}

fn file_symbols<'a>(
    records: impl Iterator<Item = Record<'a>>,
    fits: &mut impl FnMut(&Symbol) -> bool,
) -> Vec<Symbol> {
    let (mut symbols, mut procedure) = (Vec::<Symbol>::new(), None::<usize>);
    let mut stated = FxHashMap::default();
    for record in records {
        if record.stabs_code == Some(code::FUNCTION) {
            let function = Symbol::new(&record.name(), record.value, SymbolKind::Function);
            stated.extend(fits(&function).then_some((function.name, function.address)));
        } else if let Some(symbol) = record.symbol(false).filter(&mut *fits) {
            if symbol.kind == SymbolKind::Function {
                procedure = Some(symbols.len());
            }
            symbols.push(symbol);
        } else if (record.stabs_code, record.kind, record.class) == (None, kind::END, class::TEXT)
            && let Some(index) = procedure.take()
        {
            symbols[index].size = record.value;
        }
    }
    // One linker leaves a static function's address counting from its file's start, but not in STABS.
    for symbol in symbols.iter_mut().filter(|symbol| symbol.kind == SymbolKind::Function) {
        let address = stated.get(&symbol.name).filter(|&&address| address != u32::MAX);
        symbol.address = symbol.address.max(address.copied().unwrap_or(0));
    }
    symbols
}
