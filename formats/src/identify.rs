//! Telling what a file is from its content.

use std::path::Path;

use crate::elf::{self, Header};
use crate::gs_dump::GsDump;
use crate::source::Source;
use crate::{Disc, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Disc,
    Elf,
    Irx,
}

/// Enough for an ELF's program headers.
const HEAD_BYTES: usize = 4096;

/// What `path` holds, or one line on why it is nothing that a PS2 runs.
pub fn identify(path: impl AsRef<Path>) -> Result<Kind> {
    let source = Source::open(path.as_ref())?;
    let head = source.read_up_to(0, HEAD_BYTES)?;
    if head.starts_with(elf::MAGIC) {
        return executable_kind(&source.name, &head);
    }
    if GsDump::is_file(path.as_ref()) {
        return Err(Error::wrong_kind(&source.name, "this is a GS dump, which holds no program"));
    }
    Disc::open(path)?.boot_config().map(|_| Kind::Disc)
}

/// What `path` is meant to hold, even if it is damaged or for another machine.
pub fn resembles(path: &Path) -> Option<Kind> {
    let source = Source::open(path).ok()?;
    let head = source.read_up_to(0, HEAD_BYTES).ok()?;
    if head.starts_with(elf::MAGIC) {
        return Some(executable_kind(&source.name, &head).unwrap_or(Kind::Elf));
    }
    // A cue sheet has no marks of its own.
    (Disc::has_marks(source, &head) || Disc::open(path).is_ok()).then_some(Kind::Disc)
}

/// As [`identify`], for a file that is part of the program.
pub fn identify_bytes(name: &str, bytes: &'static [u8]) -> Result<Kind> {
    if bytes.starts_with(elf::MAGIC) {
        return executable_kind(name, bytes);
    }
    Disc::from_static(name, bytes)?.boot_config().map(|_| Kind::Disc)
}

fn executable_kind(name: &str, head: &[u8]) -> Result<Kind> {
    Ok(if Header::parse(name, head)?.is_iop_module(head) { Kind::Irx } else { Kind::Elf })
}

/// Files that people hand to an emulator by mistake, by their first bytes.
const STRANGERS: &[(&[u8], &str)] = &[
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"PK\x05\x06", "an empty zip archive"),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive; unpack it first"),
    (b"Rar!\x1a\x07", "a RAR archive; unpack it first"),
    (b"\x1f\x8b", "compressed with gzip; unpack it first"),
    (b"\xfd7zXZ\0", "compressed with xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
    (b"BZh", "compressed with bzip2; unpack it first"),
    (b"ECM\0", "an ECM file; restore the BIN with unecm first"),
    (b"MEDIA DESCRIPTOR", "an MDS descriptor; open the MDF beside it"),
    (b"[CloneCD]", "a CloneCD descriptor; open the IMG beside it"),
    (b"PS-X EXE", "a PlayStation 1 executable"),
    (b"\0PBP", "a PSP package"),
    (b"MZ", "a Windows program"),
    (b"Sony PS2 Memory Card Format", "a memory card"),
    (b"TWINSTEP", "a save state; name its game, and give the state to --load-state"),
    (b"MWo3", "an overlay, which its game loads"),
    (b"RESET\0\0\0\0\0", "an IOP reboot image, which its game loads"),
    (b"version https://git-lfs", "a Git LFS pointer; fetch the file that it stands for"),
    (elf::MAGIC, "an ELF executable"),
];

/// The error for a file that begins with `head` and is not the `wanted` kind.
pub(crate) fn stranger(name: &str, head: &[u8], wanted: &str) -> Error {
    let cause = match STRANGERS.iter().find(|(magic, _)| head.starts_with(magic)) {
        _ if head.is_empty() => "the file is empty".into(),
        Some((_, what)) => format!("not {wanted}: it is {what}"),
        None => format!("not {wanted}"),
    };
    Error::wrong_kind(name, cause)
}
