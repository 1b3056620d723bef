//! Writing a dump, a frame at a time.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use lzma_rust2::{XzOptions, XzWriter};
use zrip::FrameEncoder;

use super::{DumpPath, HEADER_MARK, PrivilegedPage, READ_FIFO, REGISTERS, TRANSFER, VSYNC};
use crate::limits;

/// Nine words.
const HEADER_BYTES: u32 = 36;

/// PCSX2 copies each transfer whole into a buffer of a few megabytes.
const MOST_TRANSFER_QUADWORDS: usize = 1 << 14;

/// The game waits for the compression. This is the highest of xz's fast presets, whose dictionary
/// of 4 MiB still reaches back to the frame before.
const XZ_PRESET: u32 = 3;
const ZSTD_LEVEL: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Xz,
    Zstd,
}

impl Compression {
    /// PCSX2 goes by the name, so the name decides.
    pub fn for_name(path: &Path) -> Self {
        match path.extension().map(std::ffi::OsStr::to_ascii_lowercase) {
            Some(ending) if ending == "xz" => Self::Xz,
            Some(ending) if ending == "zst" => Self::Zstd,
            _ => Self::None,
        }
    }
}

/// The picture that PCSX2's list of games shows for a dump.
#[derive(Clone, Copy)]
pub struct Preview<'a> {
    pub width: u32,
    pub height: u32,
    pub rgba: &'a [u8],
}

enum Sink<W: Write> {
    Plain(BufWriter<W>),
    Xz(Box<XzWriter<W>>),
    Zstd(Box<FrameEncoder<W>>),
}

pub struct DumpWriter<W: Write> {
    sink: Sink<W>,
    /// The packets since the last vertical blank.
    frame: Vec<u8>,
    bytes: u64,
    packets: u64,
    frames: u64,
}

impl<W: Write> DumpWriter<W> {
    /// `state` is a frozen GS, which begins with its version.
    pub fn new(
        (out, compression): (W, Compression),
        (serial, crc): (&str, u32),
        preview: Preview,
        state: &[u8],
        registers: &PrivilegedPage,
    ) -> io::Result<Self> {
        let sink = match compression {
            Compression::None => Sink::Plain(BufWriter::new(out)),
            Compression::Xz => {
                Sink::Xz(XzWriter::new(out, XzOptions::with_preset(XZ_PRESET))?.into())
            }
            Compression::Zstd => {
                Sink::Zstd(FrameEncoder::new(out, ZSTD_LEVEL).map_err(io::Error::other)?.into())
            }
        };
        let preview_offset = HEADER_BYTES + serial.len() as u32;
        let header = [
            HEADER_MARK,
            preview_offset + preview.rgba.len() as u32,
            state.first_chunk().copied().map_or(0, u32::from_le_bytes),
            state.len() as u32,
            HEADER_BYTES,
            serial.len() as u32,
            crc,
            preview.width,
            preview.height,
            preview_offset,
            preview.rgba.len() as u32,
        ];
        let header = header.map(u32::to_le_bytes);
        let frame =
            [header.as_flattened(), serial.as_bytes(), preview.rgba, state, registers].concat();
        let mut writer = Self { sink, frame, bytes: 0, packets: 0, frames: 0 };
        writer.flush_frame()?;
        Ok(writer)
    }

    pub fn transfer(&mut self, data: &[u128]) {
        for part in data.chunks(MOST_TRANSFER_QUADWORDS) {
            self.packet(&[TRANSFER, DumpPath::Merged as u8]);
            self.frame.extend((size_of_val(part) as u32).to_le_bytes());
            for quadword in part {
                self.frame.extend_from_slice(&quadword.to_le_bytes());
            }
        }
    }

    pub fn read_fifo(&mut self, quadwords: u32) {
        self.packet(&[READ_FIFO]);
        self.frame.extend(quadwords.to_le_bytes());
    }

    /// Ends the frame. Returns false if it is left out, because with it the dump could not be read.
    pub fn vsync(&mut self, registers: &PrivilegedPage, odd_field: bool) -> io::Result<bool> {
        self.packet(&[REGISTERS]);
        self.frame.extend_from_slice(registers);
        self.packet(&[VSYNC, (!odd_field).into()]);
        let fits = self.bytes + self.frame.len() as u64 <= limits::GS_DUMP_BYTES
            && self.packets <= limits::GS_DUMP_PACKETS
            && self.frames < limits::GS_DUMP_FRAMES;
        if fits {
            self.flush_frame()?;
            self.frames += 1;
        }
        Ok(fits)
    }

    /// The frames that have been written.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// Packets since the last vertical blank are left out.
    pub fn finish(self) -> io::Result<W> {
        match self.sink {
            Sink::Plain(out) => out.into_inner().map_err(io::IntoInnerError::into_error),
            Sink::Xz(out) => out.finish(),
            Sink::Zstd(out) => out.finish(),
        }
    }

    fn packet(&mut self, head: &[u8]) {
        self.packets += 1;
        self.frame.extend(head);
    }

    fn flush_frame(&mut self) -> io::Result<()> {
        match &mut self.sink {
            Sink::Plain(out) => out.write_all(&self.frame),
            Sink::Xz(out) => out.write_all(&self.frame),
            Sink::Zstd(out) => out.write_all(&self.frame),
        }?;
        self.bytes += self.frame.len() as u64;
        self.frame.clear();
        Ok(())
    }
}
