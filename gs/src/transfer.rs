//! Transfers as the host sees them: how far one has got, and the data going in or coming out.

use serde::{Deserialize, Serialize};

use crate::memory::{Area, Buffer, Format, LocalCopy, PageSet};
use crate::registers::{BitBltBuf, TrxPos, TrxReg};
use crate::render::{Command, Upload};
use crate::{Gs, timing};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Direction {
    #[default]
    Idle,
    HostToLocal,
    LocalToHost,
}

/// The registers as TRXDIR found them, and the progress since.
#[derive(Default, Hash, Serialize, Deserialize)]
pub(crate) struct Transfer {
    pub direction: Direction,
    pub buffers: BitBltBuf,
    pub position: TrxPos,
    pub size: TrxReg,
    pub bytes_done: u32,
    /// The last bytes sent: a 24-bit pixel can straddle two writes.
    pub tail: [u8; 2],
}

impl Transfer {
    pub fn source(&self) -> Area {
        let buffer = Buffer::new(self.buffers.sbp(), self.buffers.sbw(), self.buffers.spsm());
        self.area(buffer, self.position.ssax(), self.position.ssay())
    }

    pub fn destination(&self) -> Area {
        let buffer = Buffer::new(self.buffers.dbp(), self.buffers.dbw(), self.buffers.dpsm());
        self.area(buffer, self.position.dsax(), self.position.dsay())
    }

    fn area(&self, buffer: Buffer, x: u32, y: u32) -> Area {
        Area { buffer, x, y, width: self.size.rrw(), height: self.size.rrh() }
    }

    pub fn bytes_left(&self, area: &Area) -> usize {
        let bytes = (area.pixels() * area.buffer.format.bits()).div_ceil(8);
        bytes.saturating_sub(self.bytes_done) as usize
    }
}

impl Gs {
    pub(crate) fn start_transfer(&mut self, trxdir: u64) {
        self.transfer = Transfer {
            buffers: self.environment.bitbltbuf,
            position: self.environment.trxpos,
            size: self.environment.trxreg,
            ..Transfer::default()
        };
        self.interrupt_draw();
        let Transfer { buffers, position, .. } = self.transfer;
        match trxdir {
            0 => {
                self.check_format(buffers.dpsm());
                self.transfer.direction = Direction::HostToLocal;
            }
            1 => {
                self.check_format(buffers.spsm());
                self.transfer.direction = Direction::LocalToHost;
            }
            2 => {
                self.check_format(buffers.spsm());
                self.check_format(buffers.dpsm());
                let (from, to) = (self.transfer.source(), self.transfer.destination());
                self.cycles += timing::local_copy(to.pixels(), to.buffer.format.stored_bits());
                let (upwards, leftwards) = (position.upwards(), position.leftwards());
                self.queue(Command::Copy(LocalCopy { from, to, upwards, leftwards }));
            }
            _ => {}
        }
    }

    /// Takes host-to-local data. What the transfer has no room for is dropped.
    pub(crate) fn upload(&mut self, bytes: &[u8]) {
        let area = self.transfer.destination();
        let bytes = &bytes[..bytes.len().min(self.transfer.bytes_left(&area))];
        if self.transfer.direction != Direction::HostToLocal || bytes.is_empty() {
            return;
        }
        self.interrupt_draw();
        let (transfer, batch) = (&mut self.transfer, &mut self.renderer.batch);
        let (done, bits) = (transfer.bytes_done, area.buffer.format.bits());
        match batch.commands.last_mut() {
            Some(Command::Upload(last)) if done > 0 => last.bytes.end += bytes.len(),
            _ => {
                let start = batch.bytes.len();
                if area.buffer.format.bits() == Format::Ct24.bits() {
                    batch.bytes.extend(&transfer.tail[2 - done as usize % 3..]);
                }
                let bytes = start..batch.bytes.len() + bytes.len();
                batch.commands.push(Command::Upload(Upload {
                    area,
                    first: done * 8 / bits,
                    bytes,
                }));
            }
        }
        batch.bytes.extend_from_slice(bytes);
        transfer.bytes_done += bytes.len() as u32;
        transfer.tail = bytes.last_chunk().copied().unwrap_or_default();
        if batch.is_full() {
            self.submit();
        }
    }

    /// Quadwords that a local-to-host transfer has still to give.
    pub fn download_left(&self) -> usize {
        match self.transfer.direction {
            Direction::LocalToHost => {
                self.transfer.bytes_left(&self.transfer.source()).div_ceil(16)
            }
            _ => 0,
        }
    }

    /// Reads the next quadwords of a local-to-host transfer, and says how many there were.
    pub fn download(&mut self, out: &mut [u128]) -> usize {
        let count = out.len().min(self.download_left());
        if count > 0 {
            let area = self.transfer.source();
            self.close_draw();
            self.renderer.read_back(PageSet::of_area(&area));
            let bytes = bytemuck::cast_slice_mut(&mut out[..count]);
            self.renderer.memory().download(&area, self.transfer.bytes_done, bytes);
            self.transfer.bytes_done += bytes.len() as u32;
        }
        self.record_download(count);
        count
    }
}
