//! A program's code and names, with each name tied to the main file or to one overlay.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use twinstep_analysis::{Analysis, Place, WrittenAddress};
use twinstep_ee::Core;
use twinstep_formats::{DebugInfo, Disc, Elf, Symbol, SymbolKind, Symbols};

use super::code;
use super::overlay::OverlayFile;
use super::signature::Signatures;
use crate::abi::Abi;
use crate::{Error, Result};

/// Names for a program that come from outside it.
#[derive(Clone, Default)]
pub struct Names {
    pub symbol_files: Vec<Symbols>,
    pub signatures: Vec<Signatures>,
}

/// How a name was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    SymbolFile,
    Symbol,
    Address,
    Signature,
    /// It has no name, and was found by reading the code.
    Code,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SymbolFile => "symbol file",
            Self::Symbol => "symbol",
            Self::Address => "known address",
            Self::Signature => "signature",
            Self::Code => "its code",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub symbol: Symbol,
    /// An index into [`Image::overlays`].
    pub overlay: Option<usize>,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Function,
    /// Data of at least this many bytes.
    Data(u32),
}

pub struct Image {
    pub elf: Arc<Elf>,
    pub disc: Option<Arc<Disc>>,
    pub abi: Abi,
    names: Names,
    /// The packs' addresses for this program's CRC.
    known: Symbols,
    /// A symbol's `section` here is its overlay's index.
    carried: OnceLock<Symbols>,
    overlays: OnceLock<Vec<OverlayFile>>,
    gp: OnceLock<Option<u32>>,
    debug_info: OnceLock<DebugInfo>,
    analysis: OnceLock<Analysis>,
}

impl Image {
    pub fn new(
        elf: Arc<Elf>,
        disc: Option<Arc<Disc>>,
        names: Names,
        known: &[(&str, u32)],
    ) -> Self {
        let label = |&(name, address): &(&str, u32)| Symbol::new(name, address, SymbolKind::Label);
        let (abi, known) = (Abi::of(&elf), known.iter().map(label).collect());
        let (carried, overlays, gp, debug_info, analysis) = Default::default();
        Self { elf, disc, abi, names, known, carried, overlays, gp, debug_info, analysis }
    }

    /// Finding them reads a sector of every file, so it waits until something is not in the ELF.
    #[inline]
    pub fn overlays(&self) -> &[OverlayFile] {
        let find = |disc| OverlayFile::find_all(disc, &self.elf);
        self.overlays.get_or_init(|| self.disc.as_deref().map(find).unwrap_or_default())
    }

    pub fn overlay_name(&self, overlay: Option<usize>) -> Option<String> {
        overlay.map(|overlay| self.overlays()[overlay].header.name.clone())
    }

    pub fn gp(&self) -> Option<u32> {
        let from_start_up =
            || code::find_gp(self.bytes_from(self.elf.entry, None)?, self.elf.entry);
        *self.gp.get_or_init(|| self.elf.gp().or_else(from_start_up))
    }

    /// Empty if there is none, or if it cannot be read.
    pub fn debug_info(&self) -> &DebugInfo {
        let parse = || {
            // Only DWARF needs them, and finding them reads the disc.
            let files = self.elf.section(".debug_info").map_or(&[][..], |_| self.overlays());
            let overlays: Vec<_> = files.iter().map(|file| &file.header).collect();
            DebugInfo::parse_with_overlays(&self.elf, &overlays)
                .inspect_err(|error| tracing::warn!("{error}"))
        };
        self.debug_info.get_or_init(|| parse().unwrap_or_default())
    }

    /// Every function of the program and its overlays, named or not, with its control flow.
    pub fn analysis(&self) -> &Analysis {
        self.analysis.get_or_init(|| self.analyse())
    }

    pub fn is_in_main(&self, address: u32) -> bool {
        let mut loaded = self.elf.segments().filter(|segment| !segment.data.is_empty());
        loaded.any(|segment| address.wrapping_sub(segment.vaddr) < segment.mem_size)
    }

    /// The file's bytes from `address` to the end of their segment or overlay.
    pub fn bytes_from(&self, address: u32, overlay: Option<usize>) -> Option<&[u8]> {
        fn tail(bytes: &[u8], base: u32, address: u32) -> Option<&[u8]> {
            bytes.get(address.checked_sub(base)? as usize..).filter(|tail| !tail.is_empty())
        }
        match overlay.map(|overlay| &self.overlays()[overlay]) {
            Some(file) => tail(file.bytes(self.disc.as_deref()), file.header.base, address),
            None => self.elf.segments().find_map(|s| tail(s.data, s.vaddr, address)),
        }
    }

    /// A function's instructions. Where its symbol has no size, the code tells.
    pub fn code(&self, function: &Located) -> Option<&[u8]> {
        let Symbol { address, size, .. } = function.symbol;
        let bytes = self.bytes_from(address, function.overlay).filter(|_| address % 4 == 0)?;
        let size =
            if size > 0 { size } else { self.analysis().function_from(function.place())?.size };
        bytes.get(..size as usize & !3).filter(|code| !code.is_empty())
    }

    /// The instructions from an address to the end of their function, in the main file or else in
    /// this overlay.
    pub fn code_from(&self, address: u32, overlay: Option<usize>) -> Option<&[u8]> {
        [None, overlay].into_iter().find_map(|overlay| {
            let bytes = self.bytes_from(address, overlay)?;
            bytes.get(
                ..self.analysis().function_from(Place { overlay, address })?.size as usize & !3,
            )
        })
    }

    /// The tables, best first. The last is worked out only if the search gets that far.
    fn tables(&self) -> impl Iterator<Item = (Source, &Symbols)> {
        let files = self.names.symbol_files.iter().map(|file| (Source::SymbolFile, file));
        let carried =
            || self.carried.get_or_init(|| super::matching::carry(self, &self.names.signatures));
        files
            .chain([(Source::Symbol, &self.elf.symbols), (Source::Address, &self.known)])
            .chain(std::iter::once_with(move || (Source::Signature, carried())))
    }

    /// Every symbol in its place. Of several for one address, the best comes first.
    pub(super) fn symbols(&self) -> impl Iterator<Item = Located> {
        self.tables().flat_map(move |(source, table)| {
            table.iter().rev().flat_map(move |symbol| self.locate(symbol, source))
        })
    }

    /// Everything that `symbol` can be: one thing, unless several overlays cover a bare address.
    fn locate(&self, symbol: &Symbol, source: Source) -> Vec<Located> {
        let at = |overlay| Located { symbol: symbol.clone(), overlay, source };
        if source == Source::Signature {
            return vec![at(symbol.section.map(usize::from))];
        }
        if self.is_in_main(symbol.address) {
            return vec![at(None)];
        }
        // A symbol file's segment picks the overlay that it names best. It may name none.
        let likeness = |file: &OverlayFile| match &symbol.segment {
            Some(_) if file.section.is_some() && file.section == symbol.section => u8::MAX,
            Some(segment) => file.header.likeness(segment),
            None => 0,
        };
        let best = self.overlays().iter().map(likeness).max();
        let covering = self.overlays().iter().enumerate().filter(|(_, file)| {
            file.covers(symbol.address)
                && Some(likeness(file)) == best
                && (source != Source::Symbol || file.section == symbol.section)
        });
        let found: Vec<_> = covering.map(|(index, _)| at(Some(index))).collect();
        if found.is_empty() { vec![at(None)] } else { found }
    }

    /// What `0x504a10` or `GCMN.PRG:0x504a10` can be. `None` if `name` is no address.
    fn at_address(&self, name: &str, wanted: Wanted) -> Option<Vec<Located>> {
        let written = WrittenAddress::parse(name)?;
        if written.is_name && self.tables().any(|(_, table)| table.lookup(name).is_some()) {
            return None;
        }
        let address = written.address;
        let kind =
            if wanted == Wanted::Function { SymbolKind::Function } else { SymbolKind::Object };
        let symbol = Symbol::new(name, address, kind);
        let mut found = self.locate(&symbol, Source::Address);
        found.retain(|it| written.may_be_in(self.overlay_name(it.overlay).as_deref()));
        found.truncate(if wanted == Wanted::Function { usize::MAX } else { 1 });
        for Located { symbol, overlay, .. } in &mut found {
            let is_loaded = |loaded| Some(loaded) == *overlay;
            match self.containing(address, is_loaded).map(|it| it.symbol) {
                Some(named) if named.address == address => {
                    (symbol.name, symbol.size) = (named.name, named.size);
                }
                _ => symbol.name = self.describe_in(address, is_loaded),
            }
        }
        Some(found)
    }

    /// Every symbol of the right kind that the best table has under `name`.
    pub fn candidates(&self, name: &str, wanted: Wanted) -> Vec<Located> {
        if let Some(found) = self.at_address(name, wanted) {
            return found;
        }
        let fits = |symbol: &&Symbol| match wanted {
            Wanted::Function => symbol.kind != SymbolKind::Object,
            Wanted::Data(size) => {
                symbol.kind != SymbolKind::Function && (symbol.size == 0 || symbol.size >= size)
            }
        };
        let in_table = |(source, table): (Source, &Symbols)| {
            let symbols = table.lookup_all(name).filter(fits);
            let mut found: Vec<_> =
                symbols.flat_map(|symbol| self.locate(symbol, source)).collect();
            found.dedup_by_key(|found| (found.symbol.address, found.overlay));
            if wanted != Wanted::Function {
                found.dedup_by_key(|found| found.symbol.address);
            }
            (!found.is_empty()).then_some(found)
        };
        self.tables().find_map(in_table).unwrap_or_default()
    }

    /// The one thing that `name` means. Where a name repeats, the pack's address for it decides,
    /// then `preferred`, then the exact spelling, then being global.
    pub fn resolve(
        &self,
        name: &str,
        wanted: Wanted,
        preferred: impl Fn(u32) -> bool,
    ) -> Result<Located> {
        let mut found = self.candidates(name, wanted);
        let known = self.known.lookup(name).map(|symbol| symbol.address);
        let tests: [&dyn Fn(&Located) -> bool; 5] = [
            &|found| Some(found.symbol.address) == known,
            &|found| preferred(found.symbol.address),
            &|found| found.symbol.name == name,
            &|found| found.symbol.is_global,
            &|found| self.starts_function(found.symbol.address, found.overlay),
        ];
        for test in tests {
            if found.len() > 1 && found.iter().any(test) {
                found.retain(test);
            }
        }
        match found.len() {
            0 => Err(Error::of(format!("no symbol `{name}`"))),
            1 => Ok(found.remove(0)),
            _ => {
                let list: Vec<_> = found.iter().take(4).map(|found| self.show(found)).collect();
                Err(Error::of(format!("`{name}` is ambiguous: {}", list.join(", "))))
            }
        }
    }

    /// A function by its name, or by its address as `0x..`.
    pub fn function(&self, core: &Core, name: &str) -> Result<Located> {
        let Some(mut found) = self.at_address(name, Wanted::Function).filter(|it| !it.is_empty())
        else {
            return self.resolve(name, Wanted::Function, |_| false);
        };
        found.sort_by_key(|found| {
            found.overlay.is_some_and(|overlay| !self.is_loaded(core, overlay))
        });
        Ok(found.swap_remove(0))
    }

    pub fn starts_function(&self, address: u32, overlay: Option<usize>) -> bool {
        let before = self.bytes_from(address.wrapping_sub(8), overlay);
        before.is_none_or(code::ends_function)
    }

    fn show(&self, found: &Located) -> String {
        let overlay = self.overlay_name(found.overlay).map(|name| format!(" in {name}"));
        format!(
            "{} at {:#x}{}",
            found.symbol.name,
            found.symbol.address,
            overlay.unwrap_or_default()
        )
    }

    /// The functions that a symbol names, in order of place.
    pub fn named_functions(&self) -> Vec<Located> {
        let mut all: Vec<_> = (self.tables())
            .flat_map(|(source, table)| table.iter().map(move |symbol| (symbol, source)))
            .filter(|(symbol, source)| match symbol.kind {
                SymbolKind::Label => *source != Source::Symbol,
                kind => kind == SymbolKind::Function,
            })
            .flat_map(|(symbol, source)| self.locate(symbol, source))
            .filter(|found| {
                found.symbol.kind == SymbolKind::Function
                    || self.starts_function(found.symbol.address, found.overlay)
            })
            .collect();
        all.sort_by_key(|found| (found.overlay, found.symbol.address));
        all.dedup_by_key(|found| (found.overlay, found.symbol.address));
        all
    }

    /// The symbol that `address` is in, or the last before it if that has no size, among those of the
    /// main file and of the overlays that pass `loaded`.
    pub(super) fn symbol_before(
        &self,
        address: u32,
        loaded: impl Fn(usize) -> bool,
    ) -> Option<Located> {
        self.tables().find_map(|(source, table)| {
            let live = |symbol: &Symbol| {
                self.locate(symbol, source).into_iter().find(|at| at.overlay.is_none_or(&loaded))
            };
            let symbol = table.containing_where(address, |symbol| live(symbol).is_some())?;
            // A pack knows a few addresses only, so what follows one may be anything.
            live(symbol).filter(|_| source != Source::Address || address - symbol.address < 0x400)
        })
    }

    /// `CLOUD::Move+0x1c`, or else the address, with the overlays that are now in memory.
    pub fn describe(&self, core: &Core, address: u32) -> String {
        self.describe_in(address, |overlay| self.is_loaded(core, overlay))
    }

    pub fn describe_in(&self, address: u32, loaded: impl Fn(usize) -> bool) -> String {
        match self.containing(address, loaded).map(|found| found.symbol) {
            Some(symbol) if symbol.address == address => symbol.plain_name(),
            Some(symbol) => format!("{}+{:#x}", symbol.plain_name(), address - symbol.address),
            None => format!("{address:#010x}"),
        }
    }
}
