//! A disc's overlays: finding them, and putting one in memory as the game's loader would.

use std::sync::{Arc, OnceLock};

use twinstep_ee::Core;
use twinstep_formats::{Disc, Elf, Entry, Overlay};

use super::image::Image;
use super::links::Links;
use crate::memory::read_number;
use crate::twin::{DEFAULT_BUDGET, aside};
use crate::{Error, Result};

/// No overlay is larger than the EE's memory.
const MOST_BYTES: u32 = 32 << 20;

pub struct OverlayFile {
    pub header: Overlay,
    /// The ELF section that its symbols are in.
    pub section: Option<u16>,
    entry: Entry,
    bytes: OnceLock<Vec<u8>>,
}

impl OverlayFile {
    /// Every file that starts with an overlay's header, in order of id.
    pub fn find_all(disc: &Disc, elf: &Elf) -> Vec<Self> {
        let files = disc.files().unwrap_or_default().into_iter();
        let sizes = Overlay::HEADER_BYTES as u32..MOST_BYTES;
        let mut all: Vec<_> = files
            .filter(|(_, entry)| !entry.is_dir && sizes.contains(&entry.size))
            .filter_map(|(path, entry)| {
                let mut head = [0; Overlay::HEADER_BYTES];
                disc.read_bytes(entry.lba, 0, &mut head).ok()?;
                let header = Overlay::parse(&path, &head).ok()?;
                let section = elf.overlay_section(&header).map(|section| section.index);
                (header.end() <= MOST_BYTES).then(|| Self {
                    header,
                    section,
                    entry,
                    bytes: OnceLock::new(),
                })
            })
            .collect();
        all.sort_by_key(|file| file.header.id);
        all
    }

    pub fn covers(&self, address: u32) -> bool {
        (self.header.base..self.header.end()).contains(&address)
    }

    /// The whole file, or nothing if the disc cannot be read there.
    pub fn bytes(&self, disc: Option<&Disc>) -> &[u8] {
        self.bytes.get_or_init(|| {
            let bytes = disc.map(|disc| disc.read_entry(&self.entry));
            let bytes = bytes.and_then(|b| b.inspect_err(|error| tracing::warn!("{error}")).ok());
            bytes.unwrap_or_default()
        })
    }
}

impl Image {
    /// Whether the overlay's header is the one in memory. A smaller overlay leaves the upper code of
    /// a larger one intact, so the code alone does not tell.
    #[inline]
    pub fn is_loaded(&self, core: &Core, overlay: usize) -> bool {
        let header = &self.overlays()[overlay].header;
        let magic = u32::from_le_bytes(*b"MWo3");
        read_number(core, header.base, 8) == Some(u64::from(header.id) << 32 | u64::from(magic))
    }

    pub fn loaded_overlays<'a>(&'a self, core: &'a Core) -> impl Iterator<Item = usize> + 'a {
        (0..self.overlays().len()).filter(|&overlay| self.is_loaded(core, overlay))
    }
}

impl Links {
    /// Unless it is there already, reads the overlay to its base, clears its zeroed data and runs
    /// its static constructors. One of those that cannot be run is left out, with a warning.
    pub fn place(self: &Arc<Self>, core: &mut Core, overlay: usize) -> Result<()> {
        let image = &self.image;
        if image.is_loaded(core, overlay) {
            return Ok(());
        }
        let file = &image.overlays()[overlay];
        let Overlay { name, base, constructors, .. } = &file.header;
        let mut bytes = file.bytes(image.disc.as_deref()).to_vec();
        if bytes.is_empty() {
            return Err(Error::about(name, "the overlay cannot be read from the disc"));
        }
        bytes.resize(bytes.len().max((file.header.end() - base) as usize), 0);
        core.write_bytes(*base, &bytes).map_err(|cause| Error::about(name, cause))?;
        for slot in constructors.clone().step_by(4).take_while(|&slot| file.covers(slot)) {
            let entry = read_number(core, slot, 4).unwrap_or(0) as u32;
            let outcome = aside::run(core, self, DEFAULT_BUDGET, |host| {
                host.parts()?.0.regs.pc = entry;
                host.run_callee()
            });
            if let Err(stop) = outcome {
                let why = stop.describe(|address| image.describe(core, address));
                tracing::warn!("{name}: a static constructor was left out, since it {why}");
            }
        }
        Ok(())
    }
}
