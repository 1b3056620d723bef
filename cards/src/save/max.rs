//! `.max`: a header, then all files as one LZARI stream. It keeps no dates and no modes.

use bytemuck::{Pod, Zeroable};

use super::{Save, lzari};
use crate::layout::Entry;
use crate::{Contents, Fault, Node, Stamp, image};

pub const MAGIC: &[u8; 12] = b"Ps2PowerSave";
const CUT_SHORT: Fault = Fault::DamagedSave("it is cut short");

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    magic: [u8; 12],
    /// CRC-32 of the whole file, with zero here.
    crc: u32,
    name: [u8; 32],
    title: [u8; 32],
    /// Counts from `plain_bytes`. Some writers put that field's value here instead.
    packed_bytes: u32,
    files: u32,
    plain_bytes: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct FileHeader {
    bytes: u32,
    name: [u8; 32],
}

/// Each file after the first starts eight bytes past a multiple of sixteen.
fn next_file(end: usize) -> usize {
    (end + 8).next_multiple_of(16) - 8
}

fn crc(header: Header, packed: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(bytemuck::bytes_of(&Header { crc: 0, ..header }));
    hasher.update(packed);
    hasher.finalize()
}

pub fn read(bytes: &[u8], now: Stamp) -> Result<Node, Fault> {
    let (header, rest) = bytes.split_at_checked(size_of::<Header>()).ok_or(CUT_SHORT)?;
    let header: Header = bytemuck::pod_read_unaligned(header);
    let packed = if header.packed_bytes == header.plain_bytes {
        rest
    } else {
        rest.get(..header.packed_bytes.saturating_sub(4) as usize).ok_or(CUT_SHORT)?
    };
    if header.crc != crc(header, packed) {
        return Err(Fault::DamagedSave("its checksum is wrong"));
    }
    if u64::from(header.plain_bytes) > image::MOST_BYTES {
        return Err(Fault::TooLarge);
    }
    let plain = lzari::unpack(packed, header.plain_bytes as usize).ok_or(CUT_SHORT)?;
    let node =
        |name, mode, contents| Node::new(&Entry { name, ..Entry::new(b"", mode, now) }, contents);
    let (mut files, mut at) = (Vec::new(), 0);
    for _ in 0..header.files {
        let start = at + size_of::<FileHeader>();
        let file: FileHeader = bytemuck::pod_read_unaligned(plain.get(at..start).ok_or(CUT_SHORT)?);
        let contents = plain[start..].get(..file.bytes as usize).ok_or(CUT_SHORT)?;
        files.push(node(file.name, Entry::CLOSED_FILE, Contents::File(contents.to_vec())));
        at = next_file(start + contents.len());
    }
    Ok(node(header.name, Entry::NEW_DIRECTORY, Contents::Directory(files)))
}

pub fn write(save: &Save) -> Vec<u8> {
    let mut plain = Vec::new();
    for (file, contents) in save.files() {
        let header = FileHeader { bytes: file.length(), name: file.entry.name };
        plain.extend_from_slice(bytemuck::bytes_of(&header));
        plain.extend_from_slice(contents);
        plain.resize(next_file(plain.len()), 0);
    }
    let packed = lzari::pack(&plain);
    let mut header = Header {
        magic: *MAGIC,
        name: save.directory().entry.name,
        packed_bytes: packed.len() as u32 + 4,
        files: save.files().count() as u32,
        plain_bytes: plain.len() as u32,
        ..Header::zeroed()
    };
    for (byte, letter) in
        header.title[..31].iter_mut().zip(save.title().unwrap_or_default().chars())
    {
        *byte = if letter.is_ascii() { letter as u8 } else { b'?' };
    }
    header.crc = crc(header, &packed);
    [bytemuck::bytes_of(&header), &packed].concat()
}
