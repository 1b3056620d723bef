//! Another build of some of the game's functions, as a linker has left it.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_formats::{Disc, Elf, Section, Symbol, SymbolKind, Symbols};

use crate::program::code;
use crate::program::image::{Image, Located, Names, Source};
use crate::types::prototype::Prototype;
use crate::{Error, Result};

const SHF_WRITE: u32 = 1;
const SHF_ALLOC: u32 = 2;
const SHT_RELA: u32 = 4;
const SHT_REL: u32 = 9;
const STT_SECTION: u8 = 3;
const R_MIPS_32: u8 = 2;
const R_MIPS_26: u8 = 4;
const R_MIPS_HI16: u8 = 5;

/// Symbols that the linker has left undefined are given addresses here, each in a stretch of its own.
const UNDEFINED: Range<u32> = 0x0400_0000..0x1000_0000;
const UNDEFINED_BYTES: u32 = 0x1_0000;

/// A section that is loaded, or an overlay.
pub struct Region {
    pub section: Option<u16>,
    pub addresses: Range<u32>,
    /// The rest is zeroed data.
    bytes: Vec<u8>,
    pub is_writable: bool,
    /// Whether its name says that it holds variables, and nothing constant.
    pub is_variables: bool,
}

pub struct Build {
    pub image: Image,
    pub symbols: Symbols,
    regions: Vec<Region>,
    /// For each word that the linker has filled in, by section and address: the symbol, unless that
    /// was only a section.
    relocated: FxHashMap<(u16, u32), Option<Arc<str>>>,
    sections_with_relocations: FxHashSet<u16>,
}

/// The build as one of its functions sees it. Overlays share addresses, and it sees only its own.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub build: &'a Build,
    home: &'a Region,
}

impl Build {
    pub fn new(elf: &Arc<Elf>, disc: Option<Arc<Disc>>) -> Result<Self> {
        if elf.symbols.is_empty() {
            return Err(Error::about(
                &elf.name,
                "it has no symbols, by which to pair its functions",
            ));
        }
        let image = Image::new(Arc::clone(elf), disc, Names::default(), &[]);
        let overlays = image.overlays().iter().map(|file| Region {
            section: file.section,
            addresses: file.header.base..file.header.end(),
            bytes: file.bytes(image.disc.as_deref()).to_vec(),
            is_writable: true,
            is_variables: false,
        });
        let is_loaded = |it: &&Section| it.flags & SHF_ALLOC != 0 && it.size > 0;
        // Sections may claim the same bytes many times over.
        let mut room = 2 * elf.bytes().len();
        let sections = elf.sections.iter().filter(is_loaded).map_while(|section| {
            room = room.checked_sub(elf.section_data(section).len())?;
            Some(Region {
                section: Some(section.index),
                addresses: section.address..section.address.saturating_add(section.size),
                bytes: elf.section_data(section).to_vec(),
                is_writable: section.flags & SHF_WRITE != 0,
                is_variables: [".data", ".sdata"].contains(&&*section.name),
            })
        });
        let regions = overlays.chain(sections).collect();
        let (symbols, relocated, sections_with_relocations) = Default::default();
        let mut build = Self { image, symbols, regions, relocated, sections_with_relocations };
        let undefined = build.read_relocations(elf)?;
        build.symbols = elf.symbols.iter().cloned().chain(undefined).collect();
        Ok(build)
    }

    pub fn name(&self) -> &str {
        &self.image.elf.name
    }

    /// Notes what `ld --emit-relocs` has kept, and links what it has left undefined. Returns those
    /// symbols.
    fn read_relocations(&mut self, elf: &Elf) -> Result<Vec<Symbol>> {
        let mut undefined = FxHashMap::<Arc<str>, u32>::default();
        let data = |index: u32| {
            elf.sections.get(index as usize).map_or(&[][..], |it| elf.section_data(it))
        };
        let mut room = elf.bytes().len() / 8;
        for table in elf.sections.iter().filter(|it| [SHT_REL, SHT_RELA].contains(&it.kind)) {
            let section = table.info as u16;
            let Some(region) = self.regions.iter_mut().find(|it| it.section == Some(section))
            else {
                continue;
            };
            let names = elf.sections.get(table.link as usize).map_or(&[][..], |it| data(it.link));
            let entries =
                elf.section_data(table).chunks_exact(if table.kind == SHT_REL { 8 } else { 12 });
            for entry in entries.take(room) {
                room -= 1;
                let fields: Vec<_> = code::words(entry).collect();
                let (address, kind) = (fields[0], fields[1] as u8);
                let symbol = data(table.link).chunks_exact(16).nth(fields[1] as usize >> 8);
                let name = symbol
                    .filter(|it| it[12] & 15 != STT_SECTION)
                    .and_then(|it| name_of(it, names));
                let is_undefined = symbol.is_some_and(|it| it[14..] == [0, 0]);
                if let Some(name) = name.as_ref().filter(|_| is_undefined) {
                    let next = UNDEFINED.start + 2 * UNDEFINED_BYTES * undefined.len() as u32;
                    if !UNDEFINED.contains(&next) {
                        return Err(Error::about(
                            &elf.name,
                            "it leaves more than 1536 symbols undefined",
                        ));
                    }
                    region.add_to_word(
                        address,
                        kind,
                        *undefined.entry(Arc::clone(name)).or_insert(next),
                    );
                }
                self.relocated.insert((section, address), name);
                self.sections_with_relocations.insert(section);
            }
        }
        let symbol =
            |(name, address): (Arc<str>, u32)| Symbol::new(&name, address, SymbolKind::Label);
        Ok(undefined.into_iter().map(symbol).collect())
    }

    /// The functions that it has the code of.
    pub fn functions(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|it| it.kind == SymbolKind::Function && self.view(it).is_some())
    }

    /// `None` for a symbol that is only declared.
    pub fn view(&self, symbol: &Symbol) -> Option<View<'_>> {
        let is_home =
            |it: &&Region| it.section == symbol.section && it.addresses.contains(&symbol.address);
        let home = self.regions.iter().find(is_home).filter(|_| symbol.section.is_some())?;
        Some(View { build: self, home })
    }

    pub fn code(&self, function: &Symbol) -> Option<Vec<u32>> {
        let bytes = self.view(function)?.bytes_from(function.address);
        let len = match function.size {
            0 => code::length(bytes, function.address),
            size => size as usize,
        };
        let is_code =
            function.kind != SymbolKind::Object && function.address.is_multiple_of(4) && len >= 4;
        Some(code::words(bytes.get(..len).filter(|_| is_code)?).collect())
    }

    pub fn prototype(&self, function: &Symbol) -> Option<Prototype> {
        let here =
            self.image.debug_info().functions.iter().filter(|it| it.address == function.address);
        let located = Located { symbol: function.clone(), overlay: None, source: Source::Symbol };
        // Of two overlays' functions at one address, the wrong one might be described.
        let is_clear = here.count() <= usize::from(self.view(function).is_some());
        Prototype::of(&self.image, &located).filter(|_| is_clear)
    }
}

/// A compiler's label for a literal, as `.LC3` or `@127`, or a linker's mark, as `_end`.
pub fn is_nameless(symbol: &Symbol) -> bool {
    symbol.name.starts_with(['.', '$', '@'])
        || symbol.kind == SymbolKind::Label && symbol.name.starts_with('_')
}

fn name_of(symbol: &[u8], names: &[u8]) -> Option<Arc<str>> {
    let tail = names.get(code::words(symbol).next()? as usize..)?;
    let len = tail.iter().take(twinstep_formats::limits::NAME_BYTES).position(|&byte| byte == 0)?;
    (len > 0).then(|| String::from_utf8_lossy(&tail[..len]).into())
}

impl Region {
    /// Adds a symbol's address, whose low half is zero, to a word that was linked with 0 for it.
    fn add_to_word(&mut self, address: u32, kind: u8, symbol: u32) {
        let (added, field) = match kind {
            R_MIPS_32 => (symbol, u32::MAX),
            R_MIPS_26 => (symbol >> 2, 0x03ff_ffff),
            R_MIPS_HI16 => (symbol >> 16, 0xffff),
            _ => return,
        };
        let tail = self.bytes.get_mut(address.wrapping_sub(self.addresses.start) as usize..);
        if let Some(bytes) = tail.and_then(|tail| tail.first_chunk_mut()) {
            let word = u32::from_le_bytes(*bytes);
            *bytes = (word & !field | word.wrapping_add(added) & field).to_le_bytes();
        }
    }
}

impl<'a> View<'a> {
    fn sees(self, region: &Region) -> bool {
        let (own, other) = (&self.home.addresses, &region.addresses);
        std::ptr::eq(region, self.home) || other.end <= own.start || own.end <= other.start
    }

    pub fn region(self, address: u32) -> Option<&'a Region> {
        self.build.regions.iter().find(|it| it.addresses.contains(&address) && self.sees(it))
    }

    /// What the file has from an address on. It has nothing for zeroed data.
    pub fn bytes_from(self, address: u32) -> &'a [u8] {
        let tail = |it: &'a Region| it.bytes.get((address - it.addresses.start) as usize..);
        self.region(address).and_then(tail).unwrap_or_default()
    }

    /// The symbols in a range of addresses, in order. Those that are [no names](is_nameless) are left out.
    pub fn symbols(self, addresses: Range<u32>) -> impl DoubleEndedIterator<Item = &'a Symbol> {
        let all = self.build.symbols.iter().as_slice();
        let [start, end] =
            [addresses.start, addresses.end].map(|at| all.partition_point(|it| it.address < at));
        all[start..end.max(start)].iter().filter(move |symbol| match symbol.section {
            None => true,
            Some(_) if is_nameless(symbol) => false,
            section => self.region(symbol.address).is_some_and(|it| it.section == section),
        })
    }

    /// Whether an address is in a function, after its first instruction.
    pub fn is_in_function(self, address: u32) -> bool {
        let before = self.symbols(0..address).rev().find(|it| it.section.is_some());
        before.is_some_and(|it| it.kind == SymbolKind::Function && it.contains(address))
    }

    /// Whether the linker has filled in the word at an address, and with which symbol. `None` if the
    /// file does not say.
    pub fn relocation(self, address: u32) -> Option<Relocation<'a>> {
        let section = self.region(address)?.section?;
        self.build.sections_with_relocations.contains(&section).then(|| {
            match self.build.relocated.get(&(section, address)) {
                None => Relocation::None,
                Some(name) => name.as_deref().map_or(Relocation::Section, Relocation::Symbol),
            }
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relocation<'a> {
    None,
    Section,
    Symbol(&'a str),
}
