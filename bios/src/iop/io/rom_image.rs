//! The ROM as it appears in memory, for programs that look files up there without asking `rom0:`.
//!
//! It is a ROMDIR archive: a table of names and sizes, then the files at multiples of 16.

use std::borrow::Cow;
use std::sync::OnceLock;

use twinstep_iop::Region;

use super::romdrv;
use crate::iop::{builtin, rom};

const ENTRY_BYTES: usize = 16;

/// Programs tell NTSC from PAL by the region's letter after this text, at 0x7ff52.
const VERSION_OFFSET: usize = 0x7_ff30;
const VERSION: &[u8; 34] = b"Twinstep built-in ROM, for region ";

pub fn image(region: Region) -> &'static [u8] {
    static IMAGES: [OnceLock<Vec<u8>>; Region::COUNT] = [const { OnceLock::new() }; _];
    IMAGES[region as usize].get_or_init(|| build(region))
}

fn build(region: Region) -> Vec<u8> {
    let zeros = |size| Cow::Owned(vec![0; size]);
    let mut files = vec![("RESET", zeros(0)), ("ROMDIR", zeros(0)), ("EXTINFO", zeros(0))];
    // A nameless file fills the gap before the version.
    files.extend([
        ("-", zeros(0)),
        ("VERSTR", [&VERSION[..], &[region.rom_letter()]].concat().into()),
    ]);
    let names = rom::FILES.iter().copied().chain(builtin::modules().map(|(_, module)| module.file));
    files.extend(names.filter_map(|name| Some((name, romdrv::contents(name, region)?))));
    let table_bytes = ENTRY_BYTES * (files.len() + 1);
    (files[1].1, files[3].1) = (zeros(table_bytes), zeros(VERSION_OFFSET - table_bytes));

    let mut image = Vec::new();
    for (_, contents) in &files {
        image.extend_from_slice(contents);
        image.resize(image.len().next_multiple_of(16), 0);
    }
    for (entry, (name, contents)) in image.chunks_exact_mut(ENTRY_BYTES).zip(&files) {
        entry[..name.len()].copy_from_slice(name.as_bytes());
        entry[12..].copy_from_slice(&(contents.len() as u32).to_le_bytes());
    }
    image
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holds_the_files_of_rom0() {
        let image = image(Region::Europe);
        let romdir = twinstep_formats::Romdir::parse("the ROM", image).unwrap();
        for name in ["ROMVER", "FONTM", "THREADMAN"] {
            assert!(
                romdir.find(name).unwrap().data
                    == &*romdrv::contents(name, Region::Europe).unwrap(),
                "{name}"
            );
        }
        assert!(image[0x7_ff52] == b'E' && image.len() <= 4 << 20);
    }
}
