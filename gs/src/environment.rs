//! The general registers, and what writing each of them does.

use serde::{Deserialize, Serialize};

use crate::draw::{Context, Settings};
use crate::memory::{ClutLoad, Format};
use crate::registers::{
    Alpha, BitBltBuf, Clamp, Frame, Prim, Scissor, Test, Tex0, Tex1, TexA, TexClut, TrxPos, TrxReg,
    XyOffset, Zbuf, address,
};
use crate::render::Command;
use crate::{Gs, timing};

/// The bits of TEX0 that TEX2 writes: PSM and the CLUT fields.
const TEX2_BITS: u64 = 0xffff_ffe0_03f0_0000;

#[derive(Default, Hash, Serialize, Deserialize)]
pub(crate) struct Environment {
    pub prim: Prim,
    pub prmode: Prim,
    /// PRMODECONT is 0. A reset leaves it 1.
    pub use_prmode: bool,
    pub contexts: [Context; 2],
    pub settings: Settings,
    pub texclut: TexClut,
    /// CBP0 and CBP1, with which TEX0 can ask for a load only if the CLUT has moved.
    pub clut_bases: [u32; 2],
    pub bitbltbuf: BitBltBuf,
    pub trxpos: TrxPos,
    pub trxreg: TrxReg,
}

impl Environment {
    /// PRIM's kind of primitive, with the attributes of whichever register is in charge.
    pub fn mode(&self) -> Prim {
        if self.use_prmode { self.prmode.with_kind(self.prim.kind()) } else { self.prim }
    }
}

/// Stores `value`, and says whether that changed anything.
fn update<T: PartialEq + Copy>(register: &mut T, value: T) -> bool {
    std::mem::replace(register, value) != value
}

impl Gs {
    /// Writes a general register, as an A+D quadword does.
    pub fn write_register(&mut self, register: u8, value: u64) {
        let current = &mut self.vertices.current;
        match register & 0x7f {
            address::RGBAQ => current.rgbaq = value,
            address::ST => current.st = value,
            address::UV => current.uv = value as u32,
            address::FOG => current.fog = (value >> 56) as u8,
            register @ (address::XYZF2 | address::XYZF3) => {
                current.fog = (value >> 56) as u8;
                self.kick(value << 8 >> 8, register == address::XYZF2);
            }
            register @ (address::XYZ2 | address::XYZ3) => {
                self.kick(value, register == address::XYZ2);
            }
            address::PRIM => {
                self.vertices.restart();
                if update(&mut self.environment.prim, Prim(value & 0x7ff)) {
                    self.interrupt_draw();
                }
            }
            address::TEX0_1 => self.write_tex0(0, Tex0(value), true),
            address::TEX0_2 => self.write_tex0(1, Tex0(value), true),
            address::TEX2_1 => self.write_tex2(0, value),
            address::TEX2_2 => self.write_tex2(1, value),
            address::TEXCLUT => self.environment.texclut = TexClut(value),
            address::BITBLTBUF => self.environment.bitbltbuf = BitBltBuf(value),
            address::TRXPOS => self.environment.trxpos = TrxPos(value),
            address::TRXREG => self.environment.trxreg = TrxReg(value),
            address::TRXDIR => self.start_transfer(value & 3),
            address::HWREG => self.upload(&value.to_le_bytes()),
            address::SIGNAL => self.privileged.signal(value),
            address::FINISH => self.privileged.finish_requested = true,
            address::LABEL => self.privileged.label(value),
            // Every primitive sees current texels, so there is no cache to flush. Libraries pad
            // packets with writes to 0x7f.
            address::TEXFLUSH | address::NOP | 0x7f => {}
            setting => match self.write_setting(setting, value) {
                Some(true) => self.interrupt_draw(),
                Some(false) => {}
                None => self.unknowns.note(format!("GS register {register:#04x}")),
            },
        }
    }

    /// Writes a register that only drawing reads. Says whether it changed, if it exists.
    #[inline(never)]
    fn write_setting(&mut self, register: u8, value: u64) -> Option<bool> {
        let Environment { contexts, settings, prmode, use_prmode, .. } = &mut self.environment;
        let context = &mut contexts[register as usize & 1];
        let flag = value & 1 != 0;
        Some(match register {
            address::CLAMP_1 | address::CLAMP_2 => update(&mut context.clamp, Clamp(value)),
            address::TEX1_1 | address::TEX1_2 => update(&mut context.tex1, Tex1(value)),
            address::XYOFFSET_1 | address::XYOFFSET_2 => {
                update(&mut context.xyoffset, XyOffset(value))
            }
            address::MIPTBP1_1 | address::MIPTBP1_2 => update(&mut context.miptbp[0], value),
            address::MIPTBP2_1 | address::MIPTBP2_2 => update(&mut context.miptbp[1], value),
            address::SCISSOR_1 | address::SCISSOR_2 => update(&mut context.scissor, Scissor(value)),
            address::ALPHA_1 | address::ALPHA_2 => update(&mut context.alpha, Alpha(value)),
            address::FBA_1 | address::FBA_2 => update(&mut context.fba, flag),
            address::FRAME_1 | address::FRAME_2 => update(&mut context.frame, Frame(value)),
            address::ZBUF_1 | address::ZBUF_2 => update(&mut context.zbuf, Zbuf(value)),
            address::TEST_1 => update(&mut contexts[0].test, Test(value)),
            address::TEST_2 => update(&mut contexts[1].test, Test(value)),
            address::PRMODECONT => update(use_prmode, !flag),
            address::PRMODE => update(prmode, Prim(value & 0x7f8)),
            address::SCANMSK => update(&mut settings.scanmsk, value as u8 & 3),
            address::TEXA => update(&mut settings.texa, TexA(value)),
            address::FOGCOL => update(&mut settings.fogcol, value as u32 & 0xff_ffff),
            address::DIMX => update(&mut settings.dimx, value),
            address::DTHE => update(&mut settings.dthe, flag),
            address::COLCLAMP => update(&mut settings.colclamp, flag),
            address::PABE => update(&mut settings.pabe, flag),
            _ => return None,
        })
    }

    fn write_tex2(&mut self, context: usize, value: u64) {
        let kept = self.environment.contexts[context].tex0.0 & !TEX2_BITS;
        self.write_tex0(context, Tex0(kept | value & TEX2_BITS), false);
    }

    #[inline(never)]
    fn write_tex0(&mut self, context: usize, tex0: Tex0, may_place_mipmaps: bool) {
        let context = &mut self.environment.contexts[context];
        let mut changed = update(&mut context.tex0, tex0.with_cld(0));
        if may_place_mipmaps && context.tex1.mtba() {
            changed |= update(&mut context.miptbp[0], packed_mipmaps(tex0));
        }
        if changed {
            self.interrupt_draw();
        }
        if Format::from_psm(tex0.psm()).is_indexed() && self.clut_needs_loading(tex0) {
            let load = ClutLoad::new(tex0, self.environment.texclut);
            self.cycles += timing::clut_load(load.entries);
            self.interrupt_draw();
            self.queue(Command::LoadClut(load));
        }
    }

    fn clut_needs_loading(&mut self, tex0: Tex0) -> bool {
        let base = &mut self.environment.clut_bases[tex0.cld() as usize & 1];
        match tex0.cld() {
            1 => true,
            2 | 3 => {
                *base = tex0.cbp();
                true
            }
            4 | 5 => update(base, tex0.cbp()),
            _ => false,
        }
    }
}

/// MIPTBP1 as TEX1.MTBA sets it: levels 1 to 3 of a square texture, each right after the last.
fn packed_mipmaps(tex0: Tex0) -> u64 {
    let bits = Format::from_psm(tex0.psm()).stored_bits();
    let (mut base, mut side) = (tex0.tbp0(), 1 << tex0.tw().min(10));
    let mut miptbp1 = 0;
    for level in 0..3 {
        base += (side * side * bits / 2048).max(1);
        side /= 2;
        miptbp1 |= ((base & 0x3fff | (side / 64).max(1) << 14) as u64) << (20 * level);
    }
    miptbp1
}
