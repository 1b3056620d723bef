//! A GS as PCSX2 freezes one. The order and the sizes of the fields are those that `Defrost` reads,
//! in its `GSState.cpp`; `docs/gs-dumps.md` lists them.

use super::prologue::{ALL_MEMORY, CLUT_PLACE, clut_loading_tex0};
use crate::Gs;
use crate::draw::Context;
use crate::environment::Environment;
use crate::gif::PathState;
use crate::kick::{Attributes, VertexQueue};
use crate::memory::{BYTES, Format};
use crate::registers::{BitBltBuf, Tex0, TrxPos, TrxReg, address};
use crate::transfer::{Direction, Transfer};

/// The version that is written, and the latest that is read.
pub const FROZEN_VERSION: u32 = 9;

/// TRXDIR, when no transfer is under way.
const NO_TRANSFER: u64 = 3;

/// A register's address and its value.
pub(super) type Write = (u8, u64);

/// The registers that both contexts share, in their frozen order. PRIM has the attributes that are
/// in force, whether they are its own or PRMODE's.
pub(super) fn shared_registers(environment: &Environment) -> [Write; 14] {
    let settings = &environment.settings;
    [
        (address::PRIM, environment.mode().0),
        (address::PRMODECONT, (!environment.use_prmode).into()),
        (address::TEXCLUT, environment.texclut.0),
        (address::SCANMSK, settings.scanmsk.into()),
        (address::TEXA, settings.texa.0),
        (address::FOGCOL, settings.fogcol.into()),
        (address::DIMX, settings.dimx),
        (address::DTHE, settings.dthe.into()),
        (address::COLCLAMP, settings.colclamp.into()),
        (address::PABE, settings.pabe.into()),
        (address::BITBLTBUF, environment.bitbltbuf.0),
        (address::TRXDIR, NO_TRANSFER),
        (address::TRXPOS, environment.trxpos.0),
        (address::TRXREG, environment.trxreg.0),
    ]
}

/// The registers of context `index`, in their frozen order.
pub(super) fn context_registers(context: &Context, index: u8) -> [Write; 12] {
    [
        (address::XYOFFSET_1, context.xyoffset.0),
        (address::TEX0_1, context.tex0.0),
        (address::TEX1_1, context.tex1.0),
        (address::CLAMP_1, context.clamp.0),
        (address::MIPTBP1_1, context.miptbp[0]),
        (address::MIPTBP2_1, context.miptbp[1]),
        (address::SCISSOR_1, context.scissor.0),
        (address::ALPHA_1, context.alpha.0),
        (address::TEST_1, context.test.0),
        (address::FBA_1, context.fba.into()),
        (address::FRAME_1, context.frame.0),
        (address::ZBUF_1, context.zbuf.0),
    ]
    .map(|(register, value)| (register + index, value))
}

struct Frozen<'a> {
    /// None of them loads the CLUT or starts a transfer.
    writes: Vec<Write>,
    attributes: Attributes,
    transfer: Transfer,
    memory: &'a [u8],
    paths: [PathState; 3],
}

struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn u32(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.bytes(4)?.try_into().ok()?))
    }

    fn u64(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(8)?.try_into().ok()?))
    }

    /// Also gives TRXDIR.
    fn registers(&mut self, version: u32) -> Option<(Vec<Write>, u64)> {
        let (mut writes, mut trxdir) = (Vec::new(), NO_TRANSFER);
        for (register, _) in shared_registers(&Environment::default()) {
            let value = self.u64()?;
            match register {
                address::PRIM => {
                    let prmode = if version <= 6 { self.u64()? } else { value };
                    writes.extend([(register, value), (address::PRMODE, prmode)]);
                }
                address::TRXDIR => trxdir = value & 3,
                // TRXREG is there twice, and the second stands.
                address::TRXREG => writes.push((register, self.u64()?)),
                _ => writes.push((register, value)),
            }
        }
        for index in 0..2 {
            for (register, _) in context_registers(&Context::default(), index) {
                let value = self.u64()?;
                let is_tex0 = register == address::TEX0_1 + index;
                writes.push((register, if is_tex0 { Tex0(value).with_cld(0).0 } else { value }));
                if version <= 6 && register == address::TEX1_1 + index {
                    let _tex2 = self.u64()?;
                }
            }
            self.bytes(if version <= 4 { 28 } else { 0 })?;
        }
        Some((writes, trxdir))
    }

    fn attributes(&mut self) -> Option<Attributes> {
        let (rgbaq, st, uv, fog) = (self.u64()?, self.u64()?, self.u32()?, self.u32()? as u8);
        let (_xyz, _unused) = (self.u64()?, self.u64()?);
        Some(Attributes { st, uv, rgbaq, fog })
    }

    /// Before version 9, only the next pixel of an upload was kept.
    fn transfer(&mut self, version: u32, writes: &[Write], trxdir: u64) -> Option<Transfer> {
        let written = |wanted| writes.iter().find(|write| write.0 == wanted).map(|write| write.1);
        let (x, y) = (self.u32()?, self.u32()?);
        let mut transfer = Transfer::default();
        let done = if version >= 9 {
            let (_width, _height) = (self.u32()?, self.u32()?);
            (transfer.buffers, transfer.position) = (BitBltBuf(self.u64()?), TrxPos(self.u64()?));
            (transfer.size, _) = (TrxReg(self.u64()?), self.bytes(16)?);
            let (total, _start, end) = (self.u32()?, self.u32()?, self.u32()?);
            let _is_upload = self.bytes(1)?;
            // `end` is left from the transfer before, until the first data sets `total`.
            if total == 0 { 0 } else { end.into() }
        } else {
            transfer.buffers = BitBltBuf(written(address::BITBLTBUF)?);
            transfer.position = TrxPos(written(address::TRXPOS)?);
            transfer.size = TrxReg(written(address::TRXREG)?);
            let area = transfer.destination();
            let pixels = u64::from(y.saturating_sub(area.y)) * u64::from(area.width)
                + u64::from(x.saturating_sub(area.x));
            if trxdir == 0 { pixels * u64::from(area.buffer.format.bits()) / 8 } else { 0 }
        };
        let (direction, area) = match trxdir {
            0 => (Direction::HostToLocal, transfer.destination()),
            1 => (Direction::LocalToHost, transfer.source()),
            _ => return Some(Transfer::default()),
        };
        let total = transfer.bytes_left(&area) as u64;
        (transfer.direction, transfer.bytes_done) =
            (direction, done.next_multiple_of(8).min(total) as u32);
        Some(transfer)
    }

    /// PCSX2 has four paths: its first and its last are both PATH1.
    fn paths(&mut self) -> Option<[PathState; 3]> {
        let mut path = || {
            let state = PathState::after_tag(u128::from_le_bytes(self.bytes(16)?.try_into().ok()?));
            Some(PathState { index: self.u32()? % state.registers(), ..state })
        };
        let (old_first, second, third, first) = (path()?, path()?, path()?, path()?);
        let (first, q) = (if first.loops > 0 { first } else { old_first }, self.u32()?);
        Some([first, second, third].map(|state| PathState { q, ..state }))
    }
}

impl<'a> Frozen<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let mut fields = Fields(bytes);
        let version = fields.u32().unwrap_or_default();
        if version > FROZEN_VERSION {
            return Err(format!(
                "its GS state has version {version}, and Twinstep reads up to {FROZEN_VERSION}"
            ));
        }
        let mut read = || {
            let (writes, trxdir) = fields.registers(version)?;
            let attributes = fields.attributes()?;
            let transfer = fields.transfer(version, &writes, trxdir)?;
            let (memory, paths) = (fields.bytes(BYTES)?, fields.paths()?);
            Some(Self { writes, attributes, transfer, memory, paths })
        };
        read().ok_or_else(|| format!("its GS state is too short for version {version}"))
    }
}

/// Whether [`Gs::thaw`] would take these bytes; if not, why, as a clause.
pub fn check_frozen(bytes: &[u8]) -> Result<(), String> {
    Frozen::parse(bytes).map(drop)
}

impl Gs {
    /// The general registers and local memory. No transfer or packet is under way in it:
    /// [`Gs::prologue`] and the recorded traffic take those up.
    pub fn freeze(&mut self) -> Vec<u8> {
        self.drain();
        let Self { environment, vertices: VertexQueue { current, .. }, .. } = &*self;
        let mut values = Vec::from(shared_registers(environment).map(|(_, value)| value));
        values.push(environment.trxreg.0);
        for context in &environment.contexts {
            values.extend(context_registers(context, 0).map(|(_, value)| value));
        }
        let uv_and_fog = u64::from(current.fog) << 32 | u64::from(current.uv);
        values.extend([current.rgbaq, current.st, uv_and_fog, 0, 0]);

        let mut bytes = FROZEN_VERSION.to_le_bytes().to_vec();
        bytes.extend(values.into_iter().flat_map(u64::to_le_bytes));
        // The transfer: four coordinates, three registers, a rectangle, three counts and a flag.
        bytes.extend([0; 4 * 4 + 3 * 8 + 16 + 3 * 4 + 1]);
        let memory = self.renderer.memory();
        let words = (0..BYTES as u32 / 4).map(|word| memory.read_at(32 * word, Format::Ct32));
        bytes.extend(words.flat_map(u32::to_le_bytes));
        // Each of four paths has a tag, and the index of its next descriptor.
        bytes.extend([0; 4 * (16 + 4)]);
        bytes.extend(1f32.to_le_bytes());
        bytes
    }

    /// Takes on a frozen state. On an error nothing has changed.
    pub fn thaw(&mut self, bytes: &[u8]) -> Result<(), String> {
        let Frozen { writes, attributes, transfer, memory, paths } = Frozen::parse(bytes)?;
        self.close_draw();
        (self.environment, self.vertices) = Default::default();
        self.write_all(&CLUT_PLACE.start_upload());
        self.upload(&[0; 1024]);
        self.write_register(address::TEX0_1, clut_loading_tex0().0);

        let (area, words) = (ALL_MEMORY.area(), memory.as_chunks::<4>().0);
        self.write_all(&ALL_MEMORY.start_upload());
        for y in 0..area.height {
            let pixel = |x| words[area.buffer.bit_address(x, y) as usize / 32];
            self.upload((0..area.width).map(pixel).collect::<Vec<_>>().as_flattened());
        }
        self.write_all(&writes);

        // The CLUT buffer was not kept. The best guess is what each context's TEX0 would load.
        let current = self.environment.mode().ctxt() as u8;
        for index in [1 - current, current] {
            let context = self.environment.contexts[index as usize];
            self.write_register(address::TEX2_1 + index, context.tex0.with_cld(1).0);
        }
        (self.vertices.current, self.transfer, self.paths) = (attributes, transfer, paths);
        self.submit();
        self.record_whole_state();
        Ok(())
    }

    fn write_all(&mut self, writes: &[Write]) {
        for &(register, value) in writes {
            self.write_register(register, value);
        }
    }
}
