//! The code that a disc or a program carries, found by content.

use std::sync::Arc;

use anyhow::Result;
use twinstep_bios::iop::REPLACEABLE;
use twinstep_formats::{Disc, Elf, Entry, Irx, Overlay, Romdir};

use twinstep_machine::Program;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const EXECUTABLE: u16 = 2;
const IOP_MODULES: [u16; 2] = [0xff80, 0xff81];

/// Nothing larger can be code for either CPU, debug information included.
const MOST_CODE_BYTES: u32 = 64 << 20;

/// A reboot image. The built-in kernel stands in for its modules.
pub struct RebootImage {
    pub path: String,
    pub modules: Vec<Irx>,
    /// The modules that `--iop-modules disc` would run, by their names in the image.
    pub replacements: Vec<(String, Irx)>,
}

#[derive(Default)]
pub struct Inventory {
    /// The program that boots, then any others on the disc.
    pub programs: Vec<(String, Arc<Elf>)>,
    /// With the whole of each file.
    pub overlays: Vec<(String, Overlay, Vec<u8>)>,
    pub modules: Vec<(String, Irx)>,
    pub reboot_images: Vec<RebootImage>,
    pub has_disc: bool,
    /// Files that start as code does and cannot be read as such.
    pub unreadable: Vec<String>,
}

fn elf_type(bytes: &[u8]) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.strip_prefix(ELF_MAGIC)?.get(12..)?.first_chunk()?))
}

fn is_module(bytes: &[u8]) -> bool {
    elf_type(bytes).is_some_and(|kind| IOP_MODULES.contains(&kind))
}

impl Inventory {
    pub fn take(program: &Program) -> Result<Self> {
        let mut inventory = Self { has_disc: program.disc.is_some(), ..Self::default() };
        if let Some(module) = &program.module {
            inventory.modules.push((program.boot_path.clone(), Irx::parse(&program.name, module)?));
        }
        if let Some(elf) = &program.elf {
            inventory.add_program(&program.boot_path, Arc::clone(elf));
        }
        if let Some(disc) = &program.disc {
            let boot = disc.find(&program.boot_path).map(|entry| entry.lba);
            for (path, entry) in disc.files()? {
                if Some(entry.lba) != boot
                    && entry.size <= MOST_CODE_BYTES
                    && let Err(error) = inventory.add_file(disc, &path, &entry)
                {
                    inventory.unreadable.push(error.to_string());
                }
            }
        }
        Ok(inventory)
    }

    /// Homebrew carries its IOP modules inside its own data.
    fn add_program(&mut self, path: &str, elf: Arc<Elf>) {
        for segment in elf.segments() {
            for offset in (0..segment.data.len()).step_by(4) {
                let bytes = &segment.data[offset..];
                if is_module(bytes)
                    && let Ok(module) = Irx::parse(path, bytes)
                {
                    let address = segment.vaddr.wrapping_add(offset as u32);
                    self.modules.push((format!("{path} at {address:#x}"), module));
                }
            }
        }
        self.programs.push((path.to_owned(), elf));
    }

    fn add_file(&mut self, disc: &Disc, path: &str, entry: &Entry) -> Result<()> {
        let mut start = [0; 32];
        if (entry.size as usize) < start.len() {
            return Ok(());
        }
        disc.read_bytes(entry.lba, 0, &mut start)?;
        if is_module(&start) {
            self.modules.push((path.to_owned(), Irx::parse(path, &disc.read_entry(entry)?)?));
        } else if elf_type(&start) == Some(EXECUTABLE) {
            self.add_program(path, Arc::new(Elf::parse(path, disc.read_entry(entry)?)?));
        } else if start.starts_with(b"MWo3") {
            let bytes = disc.read_entry(entry)?;
            self.overlays.push((path.to_owned(), Overlay::parse(path, &bytes)?, bytes));
        } else if start.starts_with(b"RESET\0") {
            let bytes = disc.read_entry(entry)?;
            let files = Romdir::parse(path, &bytes)?.files;
            let parsed = files.iter().filter_map(|file| {
                Some((file.name.clone(), Irx::parse(&file.name, file.data).ok()?))
            });
            let mut replacements: Vec<_> = parsed.collect();
            let modules = replacements.iter().map(|(_, module)| module.clone()).collect();
            replacements.retain(|(name, _)| REPLACEABLE.contains(&name.as_str()));
            self.reboot_images.push(RebootImage { path: path.to_owned(), modules, replacements });
        }
        Ok(())
    }
}
