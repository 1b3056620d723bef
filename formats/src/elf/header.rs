//! The file header and the two tables that EE programs and IOP modules share.
//!
//! The records are the `object` crate's. Its `ElfFile` is of no use here: it refuses a file whose
//! section table is damaged, as packed and protected programs' are, and which a console runs.

use std::ops::Range;

use object::elf::{self, FileHeader32, ProgramHeader32, Rel32, SectionHeader32};
use object::{LittleEndian as Le, Pod, pod};

use super::MAGIC;
use crate::bytes::Bytes;
use crate::identify::stranger;
use crate::{Error, Result};

pub(crate) const ET_EXEC: u16 = elf::ET_EXEC.0;
const ET_IOP_RELOCATABLE: [u16; 2] = [0xff80, 0xff81];
pub(crate) const PT_LOAD: u32 = elf::PT_LOAD.0;
pub(crate) const PT_IOPMOD: u32 = 0x7000_0080;

pub(crate) struct Header {
    pub kind: u16,
    pub entry: u32,
    file: FileHeader32<Le>,
}

/// As many whole records as `bytes` holds.
pub(super) fn records<T: Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(all, _)| all)
}

pub(crate) struct ProgramHeader {
    pub kind: u32,
    pub offset: u32,
    pub vaddr: u32,
    pub file_size: u32,
    pub mem_size: u32,
    pub flags: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub index: u16,
    pub name: String,
    /// `sh_type`.
    pub kind: u32,
    pub flags: u32,
    pub address: u32,
    pub size: u32,
    pub link: u32,
    pub info: u32,
    /// Where its bytes are in the file; empty if it has none or they lie outside.
    pub(crate) range: Range<usize>,
}

/// An entry of a relocation section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub address: u32,
    /// `R_MIPS_*`.
    pub kind: u8,
    /// The index of the section that it changes.
    pub section: u16,
}

impl Header {
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return Err(stranger(name, bytes, "an ELF file"));
        }
        let Some(&file) = records::<FileHeader32<Le>>(bytes).first() else {
            return Err(Error::damaged(name, "the file is cut short inside its ELF header"));
        };
        let (class, order) = (file.e_ident.class, file.e_ident.data);
        let is_big_endian = order == elf::ELFDATA2MSB;
        let machine = file.e_machine.get(Le);
        let machine = if is_big_endian { elf::Machine(machine.0.swap_bytes()) } else { machine };
        if (machine, class, order) != (elf::EM_MIPS, elf::ELFCLASS32, elf::ELFDATA2LSB) {
            let target = match machine {
                elf::EM_386 => "x86",
                elf::EM_X86_64 => "x86-64",
                elf::EM_ARM | elf::EM_AARCH64 => "ARM",
                elf::EM_PPC | elf::EM_PPC64 => "PowerPC",
                elf::EM_RISCV => "RISC-V",
                elf::EM_MIPS if is_big_endian => "big-endian MIPS",
                elf::EM_MIPS => "64-bit MIPS",
                _ => "another processor",
            };
            let cause = format!("not a PS2 program: it is an ELF for {target}");
            return Err(Error::wrong_kind(name, cause));
        }
        Ok(Self { kind: file.e_type.get(Le).0, entry: file.e_entry.get(Le), file })
    }

    pub fn is_iop_module(&self, bytes: &[u8]) -> bool {
        ET_IOP_RELOCATABLE.contains(&self.kind)
            || self
                .program_headers(bytes)
                .is_some_and(|all| all.iter().any(|h| h.kind == PT_IOPMOD))
    }

    /// `None` if the table runs past the file's end.
    pub fn program_headers(&self, bytes: &[u8]) -> Option<Vec<ProgramHeader>> {
        let table =
            records::<ProgramHeader32<Le>>(bytes.get(self.file.e_phoff.get(Le) as usize..)?);
        let convert = |entry: &ProgramHeader32<Le>| ProgramHeader {
            kind: entry.p_type.get(Le).0,
            offset: entry.p_offset.get(Le),
            vaddr: entry.p_vaddr.get(Le),
            file_size: entry.p_filesz.get(Le),
            mem_size: entry.p_memsz.get(Le),
            flags: entry.p_flags.get(Le).0,
        };
        Some(table.get(..self.file.e_phnum.get(Le).into())?.iter().map(convert).collect())
    }

    /// As much of the section table as is there. The console never reads an EE program's, so
    /// packers and protections leave anything in it.
    pub fn sections(&self, bytes: &[u8], damage: &mut Vec<String>) -> Vec<Section> {
        let (offset, count) = (self.file.e_shoff.get(Le), self.file.e_shnum.get(Le));
        if offset == 0 {
            return Vec::new();
        }
        let table =
            records::<SectionHeader32<Le>>(bytes.get(offset as usize..).unwrap_or_default());
        let entries = table.get(..count.into()).unwrap_or_else(|| {
            damage.push("the section table runs past the end of the file".into());
            table
        });
        let range = |entry: &SectionHeader32<Le>| {
            let (offset, size) = (entry.sh_offset.get(Le) as usize, entry.sh_size.get(Le) as usize);
            if matches!(entry.sh_type.get(Le), elf::SHT_NOBITS | elf::SHT_NULL) || size == 0 {
                return Some(0..0);
            }
            bytes.span(offset, size).map(|_| offset..offset + size)
        };
        let outside = entries.iter().filter(|entry| range(entry).is_none()).count();
        if outside > 0 {
            damage.push(format!("{outside} of the sections lie outside the file"));
        }
        let names = entries.get(usize::from(self.file.e_shstrndx.get(Le).0)).and_then(range);
        let names = &bytes[names.unwrap_or_default()];
        let section = |(entry, index): (&SectionHeader32<Le>, u16)| Section {
            index,
            name: names.string_at(entry.sh_name.get(Le) as usize).unwrap_or_default(),
            kind: entry.sh_type.get(Le).0,
            flags: entry.sh_flags.get_u64(Le).0 as u32,
            address: entry.sh_addr.get(Le),
            size: entry.sh_size.get(Le),
            link: entry.sh_link.get(Le),
            info: entry.sh_info.get(Le),
            range: range(entry).unwrap_or_default(),
        };
        entries.iter().zip(0..=u16::MAX).map(section).collect()
    }
}

impl Section {
    pub fn is_code(&self) -> bool {
        u64::from(self.flags) & elf::SHF_EXECINSTR.0 != 0
    }

    /// Whether it takes up the guest's memory at `address`.
    pub(crate) fn holds(&self, address: u32) -> bool {
        u64::from(self.flags) & elf::SHF_ALLOC.0 != 0
            && address.wrapping_sub(self.address) < self.size
    }
}

/// The entries of every relocation section, in the file's order.
pub(crate) fn relocations(bytes: &[u8], sections: &[Section]) -> Vec<Relocation> {
    let tables = sections.iter().filter(|section| section.kind == elf::SHT_REL.0);
    let entries = tables.flat_map(|table| {
        records::<Rel32<Le>>(&bytes[table.range.clone()]).iter().map(|entry| Relocation {
            address: entry.r_offset.get(Le),
            kind: entry.r_type(Le).0 as u8,
            section: table.info as u16,
        })
    });
    // Sections may claim the same bytes many times over.
    entries.take(bytes.len() / 8).collect()
}
