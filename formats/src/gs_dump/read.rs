//! Reading a dump. Memory is taken only for bytes that the file has been seen to hold.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use xxhash_rust::xxh3::Xxh3;

use super::{
    DumpPath, GsDump, HEADER_MARK, Packet, PrivilegedPage, READ_FIFO, REGISTERS, TRANSFER, VSYNC,
};
use crate::bytes::Bytes;
use crate::{Error, Result, contain, limits};

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";

/// `xz -9` needs 65 MiB.
const MOST_XZ_KILOBYTES: u32 = 256 << 10;

/// A frozen GS is its 4 MB of memory and a few hundred bytes more.
const STATE_BYTES: std::ops::Range<u32> = (4 << 20)..(5 << 20);

/// The first five words of a header are in all that have one; the preview's four came later.
const HEADER_BYTES: std::ops::Range<u32> = 20..(512 << 20);

/// Whatever the file's name, since people rename files.
fn unpacked<'a>(file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut file = BufReader::new(file);
    let head = file.fill_buf()?;
    Ok(if head.starts_with(XZ_MAGIC) {
        let xz = lzma_rust2::XzReader::new_mem_limit(file, true, MOST_XZ_KILOBYTES);
        Box::new(BufReader::new(xz))
    } else if head.starts_with(ZSTD_MAGIC) {
        Box::new(zrip::FrameDecoder::new(file))
    } else {
        Box::new(file)
    })
}

/// A dump has no magic number, but both forms begin with a size and the state's small version.
fn begins_dump([first, size, version]: [u32; 3]) -> bool {
    let sizes = if first == HEADER_MARK { HEADER_BYTES } else { STATE_BYTES };
    sizes.contains(&size) && (1..100).contains(&version)
}

impl GsDump {
    /// Whether a file starts as a dump does, plain or compressed.
    pub fn is_file(path: &Path) -> bool {
        let start = || {
            let mut head = [0; 12];
            unpacked(File::open(path).ok()?).ok()?.read_exact(&mut head).ok()?;
            head.words_at(0)
        };
        path.is_file() && contain(start).flatten().is_some_and(begins_dump)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        Self::read(&name, File::open(path).map_err(|cause| Error::io(&name, cause))?)
    }

    pub fn read(name: &str, file: impl Read) -> Result<Self> {
        let read = || {
            let bytes = unpacked(file).map_err(|cause| Error::io(name, cause))?;
            Reader { name, bytes, offset: 0, hasher: Xxh3::new() }.dump()
        };
        contain(read).unwrap_or_else(|| Err(Error::damaged(name, "it cannot be unpacked")))
    }
}

struct Reader<'a> {
    name: &'a str,
    bytes: Box<dyn Read + 'a>,
    /// In the unpacked file.
    offset: u64,
    hasher: Xxh3,
}

enum Fault {
    CutShort,
    Other(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

type Reading<T> = std::result::Result<T, Fault>;

impl Reader<'_> {
    fn damage(&self, cause: impl std::fmt::Display) -> Fault {
        let cause = format!("the GS dump is damaged near byte {}: {cause}", self.offset);
        Error::damaged(self.name, cause).into()
    }

    /// Gives fewer bytes only where the file ends and its compression is whole.
    fn up_to(&mut self, count: usize) -> Reading<Vec<u8>> {
        let mut bytes = Vec::new();
        match self.bytes.by_ref().take(count as u64).read_to_end(&mut bytes) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => return Err(Fault::CutShort),
            Err(cause) => return Err(self.damage(cause)),
            Ok(count) => self.offset += count as u64,
        }
        self.hasher.update(&bytes);
        Ok(bytes)
    }

    fn bytes(&mut self, count: usize) -> Reading<Vec<u8>> {
        let end = self.offset + count as u64;
        Error::check_limit(self.name, "the GS dump's unpacked size", end, limits::GS_DUMP_BYTES)?;
        Some(self.up_to(count)?).filter(|bytes| bytes.len() == count).ok_or(Fault::CutShort)
    }

    fn word(&mut self) -> Reading<u32> {
        self.bytes(4)?.u32_at(0).ok_or(Fault::CutShort)
    }

    fn registers(&mut self) -> Reading<Box<PrivilegedPage>> {
        self.bytes(size_of::<PrivilegedPage>())?.try_into().map_err(|_| Fault::CutShort)
    }

    fn dump(mut self) -> Result<GsDump> {
        let name = self.name;
        let too_short = || Error::damaged(name, "the GS dump ends before its first frame does");
        let mut dump = self.start().map_err(|fault| match fault {
            Fault::CutShort => too_short(),
            Fault::Other(error) => error,
        })?;
        match self.packets(&mut dump) {
            Err(Fault::Other(error)) => return Err(error),
            Err(Fault::CutShort) if dump.frame_ends.is_empty() => return Err(too_short()),
            Err(Fault::CutShort) => {
                let whole = dump.frames();
                dump.warning =
                    Some(format!("{name}: the GS dump is cut short after {whole} whole frames"));
            }
            Ok(()) if dump.frame_ends.is_empty() => dump.frame_ends.push(dump.packets.len()),
            // What follows the last vertical blank is never shown.
            Ok(()) => {}
        }
        Ok(GsDump { fingerprint: self.hasher.digest(), ..dump })
    }

    /// All before the first packet.
    fn start(&mut self) -> Reading<GsDump> {
        let (first, size, version) = (self.word()?, self.word()?, self.word()?);
        if !begins_dump([first, size, version]) {
            return Err(Error::wrong_kind(self.name, "not a GS dump").into());
        }
        let mut state = [&version.to_le_bytes()[..], &self.bytes(size as usize - 4)?].concat();
        let (mut crc, mut serial) = (first, String::new());
        if first == HEADER_MARK {
            let [state_size, offset, length, real_crc] =
                state.words_at(4).ok_or(Fault::CutShort)?;
            let text =
                state.span(offset as usize, length as usize).or((length == 0).then_some(&[]));
            let text =
                text.ok_or_else(|| self.damage("its serial number is outside its header"))?;
            (crc, serial) = (real_crc, text.string_at(0).unwrap_or_default());
            if !STATE_BYTES.contains(&state_size) {
                return Err(self.damage(format_args!("it claims a state of {state_size} bytes")));
            }
            state = self.bytes(state_size as usize)?;
        }
        let (registers, packets, frame_ends) = (self.registers()?, Vec::new(), Vec::new());
        Ok(GsDump {
            serial,
            crc,
            state,
            registers,
            warning: None,
            fingerprint: 0,
            packets,
            frame_ends,
        })
    }

    fn packets(&mut self, dump: &mut GsDump) -> Reading<()> {
        while let Some(&kind) = self.up_to(1)?.first() {
            dump.packets.push(match kind {
                TRANSFER => self.transfer()?,
                VSYNC => Packet::Vsync { odd_field: self.bytes(1)?[0] == 0 },
                READ_FIFO => Packet::ReadFifo(self.word()?),
                REGISTERS => Packet::Registers(self.registers()?),
                _ => return Err(self.damage(format_args!("no packet is of kind {kind}"))),
            });
            dump.frame_ends.extend((kind == VSYNC).then_some(dump.packets.len()));
            for (what, found, limit) in [
                ("the GS dump's count of packets", dump.packets.len(), limits::GS_DUMP_PACKETS),
                ("the GS dump's count of frames", dump.frames(), limits::GS_DUMP_FRAMES),
            ] {
                Error::check_limit(self.name, what, found as u64, limit)?;
            }
        }
        Ok(())
    }

    fn transfer(&mut self) -> Reading<Packet> {
        let (number, size) = (self.bytes(1)?[0], self.word()?);
        let paths = [DumpPath::Kick, DumpPath::Two, DumpPath::Three, DumpPath::Merged];
        let path = paths.get(usize::from(number)).copied();
        let path = path.ok_or_else(|| self.damage(format_args!("there is no path {number}")))?;
        // PCSX2 writes no empty transfer, so a run of zeros is refused at once.
        if size == 0 || size % 16 != 0 {
            return Err(self.damage(format_args!("a transfer has {size} bytes")));
        }
        Error::check_limit(self.name, "a transfer's size", size.into(), limits::GS_TRANSFER_BYTES)?;
        let bytes = self.bytes(size as usize)?;
        let data = bytes.as_chunks().0.iter().map(|&bytes| u128::from_le_bytes(bytes)).collect();
        Ok(Packet::Transfer { path, data })
    }
}
