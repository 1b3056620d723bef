//! EE programs.

pub(crate) mod header;
pub(crate) mod symbol_table;

use std::fmt;
use std::path::Path;

pub(crate) use header::Header;
use header::{PT_LOAD, ProgramHeader};
pub use header::{Relocation, Section};

use crate::bytes::Bytes;
use crate::{Error, Overlay, Result, Symbols, limits, read_limited};

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

pub struct Elf {
    pub name: String,
    pub entry: u32,
    /// Indexed as in the file. Empty for a stripped program.
    pub sections: Vec<Section>,
    pub symbols: Symbols,
    /// What is wrong with the parts that the console does not read, a line each.
    pub damage: Vec<String>,
    loads: Vec<ProgramHeader>,
    bytes: Vec<u8>,
    crc: u32,
}

/// A `PT_LOAD` entry. Memory from the end of `data` to `mem_size` is the program's to clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment<'a> {
    pub vaddr: u32,
    pub data: &'a [u8],
    pub mem_size: u32,
    pub is_code: bool,
}

impl Elf {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&path.display().to_string(), read_limited(path, limits::FILE_BYTES)?)
    }

    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let header = Header::parse(name, &bytes)?;
        if header.is_iop_module(&bytes) {
            return Err(Error::wrong_kind(name, "not an EE program: it is an IOP module"));
        }
        let mut loads = header.program_headers(&bytes).ok_or_else(|| {
            Error::damaged(name, "the file is cut short inside its program headers")
        })?;
        loads.retain(|load| load.kind == PT_LOAD);
        let mut total = 0;
        for load in &loads {
            let size = u64::from(load.mem_size.max(load.file_size));
            Error::check_limit(name, "a segment's size", size, limits::SEGMENT_BYTES)?;
            let end = u64::from(load.offset) + u64::from(load.file_size);
            if load.file_size > 0 && end > bytes.len() as u64 {
                let len = bytes.len();
                let cause = format!("the file is cut short: it has {len} bytes and needs {end}");
                return Err(Error::damaged(name, cause));
            }
            total += u64::from(load.file_size);
        }
        if total == 0 {
            return Err(Error::wrong_kind(name, "not a linked program: it has nothing to load"));
        }
        Error::check_limit(name, "the size of all segments", total, limits::SEGMENT_BYTES)?;
        let mut damage = Vec::new();
        let sections = header.sections(&bytes, &mut damage);
        let symbols = symbol_table::read(&bytes, &sections, &mut damage);
        let crc = bytes.as_chunks().0.iter().fold(0, |crc, &word| crc ^ u32::from_le_bytes(word));
        let entry = header.entry;
        Ok(Self { name: name.into(), entry, sections, symbols, damage, loads, bytes, crc })
    }

    /// Every `PT_LOAD`, also those with no data, which hold a place for overlays or the heap.
    pub fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        self.loads.iter().map(|load| Segment {
            vaddr: load.vaddr,
            data: self.bytes.span(load.offset as usize, load.file_size as usize).unwrap_or(&[]),
            mem_size: load.mem_size.max(load.file_size),
            is_code: load.flags & 1 != 0,
        })
    }

    /// The XOR of the file's words, by which PCSX2 and its patches know a program.
    pub fn crc(&self) -> u32 {
        self.crc
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The `len` bytes that the file loads at `vaddr`.
    pub fn read(&self, vaddr: u32, len: usize) -> Option<&[u8]> {
        self.segments().find_map(|segment| {
            let offset = vaddr.checked_sub(segment.vaddr)? as usize;
            segment.data.get(offset..)?.get(..len)
        })
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The section with this name, but for case and extension.
    pub(crate) fn section_like(&self, name: &str) -> Option<&Section> {
        self.sections.iter().skip(1).find(|section| stem(&section.name) == stem(name))
    }

    pub fn section_data(&self, section: &Section) -> &[u8] {
        self.bytes.get(section.range.clone()).unwrap_or_default()
    }

    /// The section whose symbols belong to `overlay`. Such a section is empty in the ELF, and the
    /// overlays share an address, so the name tells, or else the order: ids count from 1.
    pub fn overlay_section(&self, overlay: &Overlay) -> Option<&Section> {
        let at_base = || self.sections.iter().filter(|section| section.address == overlay.base);
        at_base()
            .find(|section| stem(&section.name) == stem(&overlay.name))
            .or_else(|| at_base().nth(overlay.id.checked_sub(1)? as usize))
    }

    /// The relocations that the linker left in the file, if any.
    pub fn relocations(&self) -> Vec<Relocation> {
        header::relocations(&self.bytes, &self.sections)
    }

    /// The value of `$gp`, from the symbol `_gp` or else from `.reginfo`.
    pub fn gp(&self) -> Option<u32> {
        let reginfo = || self.section_data(self.section(".reginfo")?).u32_at(20);
        self.symbols.lookup("_gp").map(|gp| gp.address).or_else(reginfo).filter(|&gp| gp != 0)
    }
}

fn stem(name: &str) -> String {
    let name = name.trim_start_matches('.');
    name.split('.').next().unwrap_or(name).to_ascii_lowercase()
}

impl fmt::Debug for Elf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Elf({}, CRC {:08X})", self.name, self.crc)
    }
}
