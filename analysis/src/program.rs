//! What is analysed: a main file and its overlays, as they lie in memory.

use std::ops::Range;

use twinstep_formats::{Elf, Overlay, Section, Symbol};

/// `SHF_ALLOC | SHF_EXECINSTR`.
const CODE_SECTION: u32 = 6;

pub struct Program {
    pub processor: Processor,
    /// The value that the program keeps in gp.
    pub gp: Option<u32>,
    pub main: Module,
    pub overlays: Vec<Module>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    /// In retail games' convention a float argument takes up no integer register.
    Ee {
        counts_floats_apart: bool,
    },
    Iop,
}

impl Processor {
    /// Where its hardware registers and its scratchpad are.
    pub(crate) fn devices(self) -> &'static [Range<u32>] {
        match self {
            Self::Ee { .. } => &[
                0x1000_0000..0x1001_0000,
                0x1100_0000..0x1101_0000,
                0x1200_0000..0x1200_2000,
                0x7000_0000..0x7000_4000,
            ],
            Self::Iop => {
                &[0xbd00_0000..0xbd00_0100, 0xbf40_2000..0xbf40_2100, 0xbf80_0000..0xbf90_0800]
            }
        }
    }
}

/// The main file, or one overlay.
#[derive(Default)]
pub struct Module {
    /// An overlay's, such as `gcmn.prg`. Empty for the main file.
    pub name: String,
    /// The id in an overlay's header, by which debug information knows it.
    pub id: Option<u32>,
    pub segments: Vec<Segment>,
    /// Where there may be code. These ranges may hold data too.
    pub code: Vec<Range<u32>>,
    /// Where the file says that there is code for a vector unit.
    pub microcode: Vec<Range<u32>>,
    /// The functions that a loader calls: the entry point, or an overlay's static constructors.
    pub entries: Vec<u32>,
    /// The addresses of the words that are pointers, where relocations tell.
    pub pointer_words: Option<Vec<u32>>,
    /// Of several names for one address, the first is the best.
    pub symbols: Vec<Symbol>,
}

pub struct Segment {
    pub address: u32,
    pub bytes: Vec<u8>,
    /// With the zeroed data that follows `bytes`.
    pub size: u32,
}

impl Program {
    pub fn module(&self, overlay: Option<usize>) -> &Module {
        overlay.map_or(&self.main, |index| &self.overlays[index])
    }

    /// The main file as `None`, then each overlay's index.
    pub fn modules(&self) -> impl Iterator<Item = Option<usize>> + use<> {
        std::iter::once(None).chain((0..self.overlays.len()).map(Some))
    }

    /// The bytes from `address` on, as code in `overlay` sees them.
    pub fn bytes_from(&self, address: u32, overlay: Option<usize>) -> Option<&[u8]> {
        self.module(overlay).bytes_from(address).or_else(|| self.main.bytes_from(address))
    }

    pub fn word(&self, address: u32, overlay: Option<usize>) -> Option<u32> {
        self.bytes_from(address, overlay)?.first_chunk().copied().map(u32::from_le_bytes)
    }
}

impl Module {
    /// The ELF's segments, with no symbols yet.
    pub fn of_elf(elf: &Elf) -> Self {
        let loaded = || elf.segments().filter(|segment| !segment.data.is_empty());
        let span = |start: u32, len: usize| start..start.saturating_add(len as u32);
        let is_code = |section: &&Section| {
            section.flags & CODE_SECTION == CODE_SECTION && !is_microcode(section)
        };
        let sections = elf.sections.iter().filter(is_code);
        let mut code: Vec<_> = sections.map(|it| span(it.address, it.size as usize)).collect();
        // The console reads no section table, so one may be missing or wrong.
        if !code.iter().any(|range| range.contains(&elf.entry)) {
            let segments = loaded().map(|it| (it.is_code, span(it.vaddr, it.data.len())));
            let kept = segments.filter(|(is_code, range)| *is_code || range.contains(&elf.entry));
            code = kept.map(|(_, range)| range).collect();
        }
        let segments = loaded().map(|segment| Segment {
            address: segment.vaddr,
            bytes: segment.data.to_vec(),
            size: segment.mem_size,
        });
        let microcode = elf
            .sections
            .iter()
            .filter(|it| is_microcode(it) && it.flags & CODE_SECTION == CODE_SECTION);
        let microcode = microcode.map(|it| span(it.address, it.size as usize)).collect();
        Self {
            segments: segments.collect(),
            code,
            microcode,
            entries: vec![elf.entry],
            ..Self::default()
        }
    }

    /// An overlay, given its whole file, with no symbols yet.
    pub fn of_overlay(header: &Overlay, file: &[u8]) -> Self {
        let size = header.end() - header.base;
        let mut module = Self {
            name: header.name.clone(),
            id: Some(header.id),
            segments: vec![Segment { address: header.base, bytes: file.to_vec(), size }],
            // The code of static constructors may lie among the data.
            code: std::iter::once(header.text().start..header.end()).collect(),
            ..Self::default()
        };
        let constructors = module.pointers().filter(|(at, _)| header.constructors.contains(at));
        module.entries = constructors.map(|(_, entry)| entry).collect();
        module
    }

    /// The file's bytes from `address` to the end of their segment.
    pub fn bytes_from(&self, address: u32) -> Option<&[u8]> {
        self.segments.iter().find_map(|segment| {
            let offset = address.checked_sub(segment.address)?;
            segment.bytes.get(offset as usize..).filter(|tail| !tail.is_empty())
        })
    }

    /// The name as a word for an identifier: `gcmn` for `data/GCMN.PRG`.
    pub fn stem(&self) -> String {
        stem(&self.name)
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.stem() == stem(name)
    }

    /// Each word that may be a pointer: its address and its value.
    pub fn pointers(&self) -> impl Iterator<Item = (u32, u32)> {
        let words = self.segments.iter().flat_map(|segment| {
            let words = segment.bytes.as_chunks().0.iter().zip(0_u32..);
            words.map(|(&word, index)| {
                (segment.address.wrapping_add(4 * index), u32::from_le_bytes(word))
            })
        });
        words.filter(|(at, _)| {
            self.pointer_words.as_ref().is_none_or(|it| it.binary_search(at).is_ok())
        })
    }

    pub fn covers(&self, address: u32) -> bool {
        self.segments.iter().any(|segment| address.wrapping_sub(segment.address) < segment.size)
    }
}

pub(crate) fn stem(name: &str) -> String {
    let file = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let stem = file.trim_start_matches('.').split('.').next().unwrap_or_default();
    stem.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Whether the vector units' assembler made this section.
fn is_microcode(section: &Section) -> bool {
    section.name.starts_with(".vu") || section.name.starts_with(".DVP")
}
