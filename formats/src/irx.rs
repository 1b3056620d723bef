//! IOP modules: relocatable ELFs with an `.iopmod` header, and link tables in their code.

use std::path::Path;

use crate::bytes::Bytes;
use crate::elf::header::{self, ET_EXEC, PT_IOPMOD, PT_LOAD};
use crate::elf::{Header, symbol_table};
use crate::{Error, Relocation, Result, Symbols, limits, read_limited};

const IMPORT_MAGIC: u32 = 0x41e0_0000;
const EXPORT_MAGIC: u32 = 0x41c0_0000;
/// Magic, a link, version and flags, and eight bytes of name.
const TABLE_HEADER_BYTES: usize = 20;
const JR_RA: u32 = 0x03e0_0008;
/// `addiu $0, $0, ordinal`.
const STUB_ORDINAL: u32 = 0x2400_0000;
const NO_MODULE_INFO: u32 = u32::MAX;

const R_MIPS_16: u8 = 1;
const R_MIPS_32: u8 = 2;
const R_MIPS_26: u8 = 4;
const R_MIPS_HI16: u8 = 5;
const R_MIPS_LO16: u8 = 6;
/// The head of a chain of `lui`s that share the address in the entry after it.
const R_MIPSSCE_MHI16: u8 = 250;
const R_MIPSSCE_ADDEND: u8 = 251;

/// Offsets, symbols' addresses among them, count from the start of the module's memory.
#[derive(Clone, Debug)]
pub struct Irx {
    /// Empty for a module that gives none.
    pub name: String,
    /// Major in the high byte.
    pub version: u16,
    pub text_size: u32,
    pub data_size: u32,
    pub bss_size: u32,
    /// Where a module that cannot be relocated must go.
    pub fixed_base: Option<u32>,
    pub imports: Vec<Import>,
    pub exports: Vec<Export>,
    pub symbols: Symbols,
    entry: u32,
    gp: u32,
    module_info: u32,
    image: Vec<u8>,
    relocations: Vec<Relocation>,
}

/// A table of stubs that the loader turns into jumps to another module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    pub library: String,
    pub version: u16,
    /// Of the table's magic word.
    pub offset: u32,
    pub stubs: Vec<Stub>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stub {
    pub ordinal: u16,
    /// Of the stub's `jr $ra`.
    pub offset: u32,
}

/// A table of functions that the module may register.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    pub library: String,
    pub version: u16,
    /// Of the table's magic word.
    pub offset: u32,
    /// Offsets, by ordinal.
    pub functions: Vec<u32>,
}

/// A module made ready for one address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relocated {
    /// [`Irx::memory_size`] bytes, the zeroed data included.
    pub image: Vec<u8>,
    pub entry: u32,
    pub gp: u32,
    /// The address of the module's name pointer and version, if it has them.
    pub module_info: Option<u32>,
}

impl Irx {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&path.display().to_string(), &read_limited(path, limits::FILE_BYTES)?)
    }

    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self> {
        let header = Header::parse(file, bytes)?;
        let cut = |part| Error::damaged(file, format!("the file is cut short inside its {part}"));
        let programs = header.program_headers(bytes).ok_or_else(|| cut("program headers"))?;
        let find = |kind| programs.iter().find(|program| program.kind == kind);
        let (Some(iopmod), Some(load)) = (find(PT_IOPMOD), find(PT_LOAD)) else {
            return Err(Error::wrong_kind(file, "not an IOP module: it has no .iopmod header"));
        };
        let iopmod = bytes.get(iopmod.offset as usize..).unwrap_or_default();
        let ([module_info, entry, gp, text_size, data_size, bss_size], version) =
            iopmod.words_at(0).zip(iopmod.u16_at(24)).ok_or_else(|| cut(".iopmod header"))?;

        let stated = u64::from(text_size) + u64::from(data_size) + u64::from(bss_size);
        let size = stated.max(load.mem_size.max(load.file_size).into());
        Error::check_limit(file, "the module's size", size, limits::MODULE_BYTES)?;
        let loaded = bytes.span(load.offset as usize, load.file_size as usize);
        let mut image = loaded.ok_or_else(|| cut("code"))?.to_vec();
        image.resize(size as usize, 0);

        let fixed_base = (header.kind == ET_EXEC).then_some(load.vaddr);
        let mut damage = Vec::new();
        let sections = header.sections(bytes, &mut damage);
        let relocations = match (fixed_base, damage.first()) {
            (Some(_), _) => Vec::new(),
            (None, None) => header::relocations(bytes, &sections),
            (None, Some(cause)) => {
                return Err(Error::damaged(file, format!("it cannot be relocated: {cause}")));
            }
        };
        let origin = fixed_base.unwrap_or(0);
        let symbols = (symbol_table::read(bytes, &sections, &mut damage).iter().cloned())
            .map(|symbol| crate::Symbol { address: symbol.address.wrapping_sub(origin), ..symbol })
            .collect();
        let mut irx = Self {
            name: iopmod.string_at(26).unwrap_or_default(),
            version,
            text_size,
            data_size,
            bss_size,
            fixed_base,
            imports: Vec::new(),
            exports: Vec::new(),
            symbols,
            entry,
            gp,
            module_info,
            image,
            relocations,
        };
        irx.find_tables(load.file_size as usize);
        if irx.name.is_empty() {
            // Some linkers leave the name out of the header.
            let at = irx.image.u32_at(module_info.wrapping_sub(origin) as usize);
            let name = at.and_then(|at| irx.image.string_at(at.wrapping_sub(origin) as usize));
            irx.name = name.unwrap_or_default();
        }
        Ok(irx)
    }

    pub fn memory_size(&self) -> u32 {
        self.image.len() as u32
    }

    /// The module as it lies at `base`. A module with a fixed base ignores the argument.
    pub fn relocate(&self, base: u32) -> Relocated {
        let base = if self.fixed_base.is_some() { 0 } else { base };
        let mut image = self.image.clone();
        apply(&self.relocations, &mut image, base);
        let module_info = Some(self.module_info).filter(|&at| at != NO_MODULE_INFO);
        Relocated {
            image,
            entry: self.entry.wrapping_add(base),
            gp: self.gp.wrapping_add(base),
            module_info: module_info.map(|at| at.wrapping_add(base)),
        }
    }

    /// Nothing points at the link tables; a loader finds them by their magic words.
    fn find_tables(&mut self, len: usize) {
        // Away from address 0, a function at offset 0 differs from the null that ends a table.
        let base = self.fixed_base.unwrap_or(0x100);
        let image = self.relocate(base).image;
        let mut at = 0;
        while at + TABLE_HEADER_BYTES <= len {
            let (offset, body) = (at as u32, at + TABLE_HEADER_BYTES);
            let head = table_header(&image[at..body]);
            at += 4;
            match head {
                Some((IMPORT_MAGIC, version, library)) => {
                    let stub = |at: usize| match image.words_at(at)? {
                        [JR_RA, slot] if slot & !0xffff == STUB_ORDINAL => {
                            Some(Stub { ordinal: slot as u16, offset: at as u32 })
                        }
                        _ => None,
                    };
                    let stubs: Vec<_> = (body..).step_by(8).map_while(stub).collect();
                    at = body + stubs.len() * 8;
                    self.imports.push(Import { library, version, offset, stubs });
                }
                Some((EXPORT_MAGIC, version, library)) => {
                    let function = |at| image.u32_at(at).filter(|&address| address != 0);
                    let functions: Vec<_> = ((body..).step_by(4).map_while(function))
                        .map(|address| address.wrapping_sub(base))
                        .collect();
                    at = body + functions.len() * 4;
                    self.exports.push(Export { library, version, offset, functions });
                }
                _ => {}
            }
        }
    }
}

fn table_header(bytes: &[u8]) -> Option<(u32, u16, String)> {
    let [magic @ (IMPORT_MAGIC | EXPORT_MAGIC), 0, version] = bytes.words_at(0)? else {
        return None;
    };
    let name = bytes.string_at(12)?;
    let printable = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic());
    printable.then_some((magic, version as u16, name))
}

/// Entries that lie outside the image, and kinds that do not depend on the base, change nothing.
fn apply(relocations: &[Relocation], image: &mut [u8], base: u32) {
    let high = |address: u32| address.wrapping_add(0x8000) >> 16;
    let mut waiting_high = Vec::new();
    // Each word is in at most one chain.
    let mut links_left = image.len() / 4;
    for (index, &Relocation { address, kind, .. }) in relocations.iter().enumerate() {
        match kind {
            R_MIPS_16 => _ = edit(image, address, 0xffff, |word| word.wrapping_add(base)),
            R_MIPS_32 => _ = edit(image, address, !0, |word| word.wrapping_add(base)),
            R_MIPS_26 => _ = edit(image, address, 0x03ff_ffff, |word| word.wrapping_add(base >> 2)),
            R_MIPS_HI16 => waiting_high.push(address),
            R_MIPS_LO16 => {
                let low = edit(image, address, 0xffff, |word| word.wrapping_add(base));
                let target = base.wrapping_add(low.unwrap_or(0) as i16 as u32);
                for at in waiting_high.drain(..) {
                    edit(image, at, 0xffff, |word| high((word << 16).wrapping_add(target)));
                }
            }
            R_MIPSSCE_MHI16 => {
                let addend = relocations.get(index + 1).filter(|r| r.kind == R_MIPSSCE_ADDEND);
                let Some(addend) = addend else { continue };
                let mut at = address;
                while links_left > 0 {
                    links_left -= 1;
                    let link = edit(image, at, 0xffff, |_| high(addend.address.wrapping_add(base)));
                    match link.unwrap_or(0) as i16 {
                        0 => break,
                        words => at = at.wrapping_add_signed(i32::from(words) * 4),
                    }
                }
            }
            _ => {}
        }
    }
}

/// Replaces the bits under `mask` of the word at `at`, and returns the old word.
fn edit(image: &mut [u8], at: u32, mask: u32, change: impl Fn(u32) -> u32) -> Option<u32> {
    let bytes = image.get_mut(at as usize..)?.first_chunk_mut()?;
    let old = u32::from_le_bytes(*bytes);
    *bytes = (old & !mask | change(old) & mask).to_le_bytes();
    Some(old)
}
