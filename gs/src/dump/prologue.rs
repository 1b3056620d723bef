//! GIF packets that bring another GS to this one's state.
//!
//! A frozen GS lacks the CLUT buffer, CBP0 and CBP1, the vertex queue, and one of PRIM and PRMODE;
//! and a dump has no packet for a reset. Ordinary register writes and uploads make up for all of
//! that, in PCSX2 as well as here.

use super::frozen::{Write, context_registers, shared_registers};
use super::{Recorder, Traffic};
use crate::Gs;
use crate::memory::{Area, BLOCKS, Buffer};
use crate::registers::{BitBltBuf, Tex0, TexA, TrxReg, address};
use crate::transfer::Direction;

const PSMT8: u32 = 0x13;

/// A square of PSMCT32 pixels that is a whole number of pages wide, or less than one.
#[derive(Clone, Copy)]
pub(super) struct Square {
    base: u32,
    side: u32,
}

pub(super) const ALL_MEMORY: Square = Square { base: 0, side: 1024 };

/// Where the CLUT is put to be loaded: memory's last four blocks, which then get their pixels back.
pub(super) const CLUT_PLACE: Square = Square { base: BLOCKS as u32 - 4, side: 16 };

/// Loads all of the CLUT buffer from [`CLUT_PLACE`], when it is written to TEX0.
pub(super) fn clut_loading_tex0() -> Tex0 {
    Tex0(0).with_tbw(1).with_psm(PSMT8).with_cbp(CLUT_PLACE.base).with_cld(1)
}

impl Square {
    pub fn area(self) -> Area {
        let buffer = Buffer::new(self.base, self.side.div_ceil(64), 0);
        Area { buffer, x: 0, y: 0, width: self.side, height: self.side }
    }

    pub fn start_upload(self) -> [Write; 4] {
        [
            (
                address::BITBLTBUF,
                BitBltBuf(0).with_dbp(self.base).with_dbw(self.side.div_ceil(64)).0,
            ),
            (address::TRXPOS, 0),
            (address::TRXREG, TrxReg(0).with_rrw(self.side).with_rrh(self.side).0),
            (address::TRXDIR, 0),
        ]
    }
}

impl Gs {
    /// What has to follow [`Gs::freeze`] for the state to be whole.
    pub fn prologue(&mut self) -> Vec<Traffic> {
        let mut recorder = Recorder::default();
        self.push_prologue(&mut recorder);
        recorder.take()
    }

    /// For a change of all but local memory that no packet has made.
    pub(crate) fn record_prologue(&mut self) {
        if let Some(mut recorder) = self.recorder.take() {
            self.push_prologue(&mut recorder);
            self.recorder = Some(recorder);
        }
    }

    /// For a change of everything, which also makes the traffic so far pointless.
    pub(super) fn record_whole_state(&mut self) {
        if self.recorder.is_some() {
            let mut recorder = Recorder::default();
            self.drain();
            self.push_square(&mut recorder, ALL_MEMORY);
            self.push_prologue(&mut recorder);
            self.recorder = Some(Box::new(recorder));
        }
    }

    fn push_prologue(&mut self, recorder: &mut Recorder) {
        self.drain();
        self.push_clut(recorder);
        self.push_transfer(recorder);
        self.push_registers(recorder);
        self.push_vertices(recorder);
    }

    fn read_area(&self, area: &Area, quadwords: usize) -> Vec<u128> {
        let mut data = vec![0; quadwords];
        self.renderer.memory().download(area, 0, bytemuck::cast_slice_mut(&mut data));
        data
    }

    fn push_square(&self, recorder: &mut Recorder, square: Square) {
        recorder.push_writes(&square.start_upload());
        recorder.push_image(&self.read_area(&square.area(), square.area().pixels() as usize / 4));
    }

    /// Leaves TEX1.MTBA off in both contexts, so that TEX0 can be written without moving MIPTBP1.
    fn push_clut(&self, recorder: &mut Recorder) {
        let (load, mut entries) = (clut_loading_tex0(), [0; 256]);
        let [cbp0, cbp1] = self.environment.clut_bases;
        recorder.push_writes(&[
            (address::TEX1_1, 0),
            (address::TEX1_2, 0),
            (address::TEX0_1, load.with_cbp(cbp0).with_cld(2).0),
            (address::TEX0_1, load.with_cbp(cbp1).with_cld(3).0),
        ]);
        self.renderer.memory().read_palette(load, TexA(0), &mut entries);
        // CSM1 stores an entry at its number with bits 3 and 4 swapped.
        let pixels: [u32; 256] =
            std::array::from_fn(|at| entries[at & !0x18 | at >> 1 & 8 | at << 1 & 0x10]);
        recorder.push_writes(&CLUT_PLACE.start_upload());
        recorder.push_image(&bytemuck::pod_collect_to_vec(&pixels));
        recorder.push_writes(&[(address::TEX0_1, load.0)]);
        self.push_square(recorder, CLUT_PLACE);
    }

    /// Starts an unfinished transfer again, and takes it as far as it has got. An upload is given
    /// the pixels that are there already.
    fn push_transfer(&self, recorder: &mut Recorder) {
        let transfer = &self.transfer;
        let (done, area) = (transfer.bytes_done as usize, transfer.destination());
        let trxdir = match transfer.direction {
            Direction::HostToLocal if transfer.bytes_left(&area) > 0 => 0,
            Direction::LocalToHost if self.download_left() > 0 => 1,
            _ => return recorder.push_writes(&[(address::TRXDIR, 3)]),
        };
        recorder.push_writes(&[
            (address::BITBLTBUF, transfer.buffers.0),
            (address::TRXPOS, transfer.position.0),
            (address::TRXREG, transfer.size.0),
            (address::TRXDIR, trxdir),
        ]);
        if done == 0 {
            return;
        }
        if trxdir == 1 {
            return recorder.push_download(done as u32 / 16);
        }
        let mut data = self.read_area(&area, done.div_ceil(16));
        if area.buffer.format.bits() == 24 {
            let held = done % 3;
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut data);
            bytes[done - held..done].copy_from_slice(&transfer.tail[2 - held..]);
        }
        recorder.push_image(&data[..done / 16]);
        if let Some(&half) = data.get(done / 16) {
            recorder.push_writes(&[(address::HWREG, half as u64)]);
        }
    }

    fn push_registers(&self, recorder: &mut Recorder) {
        let environment = &self.environment;
        for (index, context) in environment.contexts.iter().enumerate() {
            recorder.push_writes(&context_registers(context, index as u8));
        }
        let mut shared = shared_registers(environment).to_vec();
        shared.retain(|&(register, _)| !matches!(register, address::PRIM | address::TRXDIR));
        // PCSX2 has one register for PRIM and PRMODE, so the one in charge is written last.
        let prim = [(address::PRMODECONT, 1), (address::PRIM, environment.prim.0)];
        let prmode = [(address::PRMODECONT, 0), (address::PRMODE, environment.prmode.0)];
        shared
            .extend(if environment.use_prmode { [prim, prmode] } else { [prmode, prim] }.concat());
        recorder.push_writes(&shared);
    }

    fn push_vertices(&self, recorder: &mut Recorder) {
        let attributes = |rgbaq, st, uv: u32, fog: u32| {
            [
                (address::RGBAQ, rgbaq),
                (address::ST, st),
                (address::UV, uv.into()),
                (address::FOG, u64::from(fog) << 56),
            ]
        };
        for vertex in self.vertices.held.iter().take(self.vertices.count.into()) {
            recorder.push_writes(&attributes(vertex.rgbaq, vertex.st, vertex.uv, vertex.fog));
            recorder.push_writes(&[(address::XYZ3, vertex.xyz)]);
        }
        let current = &self.vertices.current;
        recorder.push_writes(&attributes(
            current.rgbaq,
            current.st,
            current.uv,
            current.fog.into(),
        ));
    }
}
