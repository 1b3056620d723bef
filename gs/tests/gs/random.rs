//! Random commands that mostly draw something, in buffers that often overlap.

use twinstep_gs::registers::{
    BitBltBuf, Clamp, Frame, Prim, Scissor, Test, Tex0, Tex1, TrxPos, TrxReg, XyOffset, Zbuf,
    address, privileged,
};
use twinstep_gs::{Gs, Path};

use crate::support::{
    CT16, CT16S, CT24, CT32, FORMATS, Rng, Z16, Z32, bits, image_tag, packet, transfer, xyz,
};

/// The window's origin, in sixteenths.
const ORIGIN: i32 = 0x7000;

pub struct Scene {
    rng: Rng,
    /// Every register is set again before the next draw.
    fresh: bool,
}

impl Scene {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng(seed), fresh: true }
    }

    /// The packets of one draw or transfer.
    pub fn step(&mut self) -> Vec<u128> {
        match self.rng.below(12) {
            0 => self.upload(),
            1 => self.copy(),
            _ => {
                let mut writes = self.settings();
                self.primitives(&mut writes);
                packet(&writes)
            }
        }
    }

    /// A draw, and then PACKED vertices that go on with it, with noise in every unused bit.
    pub fn packed_step(&mut self) -> Vec<u128> {
        let mut data = self.step();
        let rng = &mut self.rng;
        let (count, position) = (rng.pick(&[1, 2, 7, 40, 40, 700]), rng.pick(&[0x412, 0x512]));
        let spread = rng.pick(&[1, 40, 40, 200, if count < 10 { 0x10000 } else { 200 }]);
        let centre = [rng.below(4096), rng.below(2560)].map(|centre| ORIGIN as u32 + centre);
        data.push(position << 64 | 3 << 60 | 1 << 15 | count);
        for _ in 0..count {
            let mut noise = || (rng.bits() as u128) << 64 | rng.bits() as u128;
            let (st, colour, rest) = (noise(), noise(), noise() & !0xffff_0000_ffff);
            let [x, y] = centre.map(|centre| u128::from((centre + rng.below(spread)) as u16));
            let drawing = u128::from(!rng.one_in(5)) << 111;
            data.extend([st, colour, (rest | x | y << 32) & !drawing]);
        }
        data
    }

    fn block(&mut self) -> u32 {
        let rng = &mut self.rng;
        let page = rng.pick(&[0, 0, 48, 96, 200, 200, 232, 232, 264, 300, 510]);
        page * 32 + if rng.one_in(4) { rng.below(64) } else { 0 }
    }

    fn rect(&mut self) -> [u32; 4] {
        let rng = &mut self.rng;
        let unit = rng.pick(&[1, 8, 16, 32, 32]);
        let mut corner = || if rng.one_in(30) { 2016 } else { rng.below(128) / unit * unit };
        [corner(), corner(), rng.below(160) / unit * unit, rng.below(100) / unit * unit]
    }

    fn upload(&mut self) -> Vec<u128> {
        let (base, rect) = (self.block(), self.rect());
        let rng = &mut self.rng;
        let (width, psm) = (rng.pick(&[0, 1, 2, 4, 4, 4]), rng.pick(&FORMATS));
        let mut data = packet(&transfer((base, width, psm), rect, 0));
        let mut left = (rect[2] * rect[3] * bits(psm)).div_ceil(128) + rng.below(2);
        while left > 0 && !rng.one_in(30) {
            let count = if rng.one_in(2) { left } else { 1 + rng.below(left) };
            data.push(image_tag(count as usize));
            data.extend((0..count).map(|_| (rng.bits() as u128) << 64 | rng.bits() as u128));
            left -= count;
            // A CLUT load splits the transfer.
            if rng.one_in(3) {
                data.extend(packet(&[(address::TEX2_2, Tex0(0).with_psm(0x14).with_cld(1).0)]));
            }
        }
        data
    }

    fn copy(&mut self) -> Vec<u128> {
        let (from, to, [sx, sy, width, height], [dx, dy, ..]) =
            (self.block(), self.block(), self.rect(), self.rect());
        let rng = &mut self.rng;
        let psm = rng.pick(&FORMATS);
        let source = BitBltBuf(0).with_sbp(from).with_sbw(rng.pick(&[1, 4])).with_spsm(psm);
        let psm = if rng.one_in(4) { rng.pick(&FORMATS) } else { psm };
        let position =
            TrxPos(rng.bits() & 3 << 59).with_ssax(sx).with_ssay(sy).with_dsax(dx).with_dsay(dy);
        packet(&[
            (
                address::BITBLTBUF,
                source.with_dbp(to).with_dbw(rng.pick(&[1, 4, 4])).with_dpsm(psm).0,
            ),
            (address::TRXPOS, position.0),
            (address::TRXREG, TrxReg(0).with_rrw(width).with_rrh(height).0),
            (address::TRXDIR, 2),
        ])
    }

    fn settings(&mut self) -> Vec<(u8, u64)> {
        let blocks = [(); 8].map(|()| self.block());
        let rng = &mut self.rng;
        let level = |index: usize| (blocks[index] | 2 << 14) as u64;
        let frame = Frame(0)
            .with_fbp(rng.pick(&[0, 0, 0, 48, 96, 510]))
            .with_fbw(rng.pick(&[4, 4, 4, 4, 4, 4, 3, 1, 0]))
            .with_psm(rng.pick(&[CT32, CT32, CT32, CT24, CT16, CT16S, Z32, Z16]))
            .with_fbmsk(
                rng.bits() as u32 & rng.pick(&[0, 0, 0, 0, !0])
                    | rng.pick(&[0, 0, 0, 0, 0, 0, 0xff << 24, !0]),
            );
        let zbuf = Zbuf(0)
            .with_zbp(rng.pick(&[96, 96, 96, 96, 48, 0]))
            .with_psm(rng.pick(&[CT32, CT32, CT24, CT16, CT16S]))
            .with_zmsk(rng.one_in(4));
        let test = Test(rng.bits())
            .with_ate(rng.one_in(3))
            .with_aref(rng.pick(&[0, 64, 128, 128, 200, 255]))
            .with_date(rng.one_in(8))
            .with_zte(!rng.one_in(10))
            .with_ztst(rng.pick(&[0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3]));
        let sizes = [0, 2, 4, 5, 5, 6, 6, 7, 7, 8, 10];
        let tex0 = Tex0(rng.bits())
            .with_tbp0(blocks[0])
            .with_tbw(rng.pick(&[0, 1, 2, 4, 4]))
            .with_psm(rng.pick(&FORMATS))
            .with_tw(rng.pick(&sizes))
            .with_th(rng.pick(&sizes))
            .with_cbp(blocks[1]);
        let tex1 = Tex1(rng.bits()).with_mtba(rng.one_in(8)).with_k(rng.below(160) as i32 - 80);
        let clamp = Clamp(rng.bits() & rng.pick(&[!0, 0x1fc_3f1f_c3ff, 0x5]));
        let (left, top) = (rng.pick(&[0, 0, 5, 40]), rng.pick(&[0, 0, 3, 33]));
        let scissor = Scissor(0)
            .with_scax0(left)
            .with_scax1(rng.pick(&[255, 255, 191, 130]))
            .with_scay0(top)
            .with_scay1(rng.pick(&[159, 159, 100]));
        let offset = ORIGIN as u32 + rng.pick(&[0, 0, 8, 3]);
        let mut writes = vec![
            (address::FRAME_1, frame.0),
            (address::ZBUF_1, zbuf.0),
            (address::TEST_1, test.0),
            (address::SCISSOR_1, scissor.0),
            (address::XYOFFSET_1, XyOffset(0).with_ofx(offset).with_ofy(offset).0),
            (address::TEXCLUT, rng.bits()),
            (address::MIPTBP1_1, level(2) | level(3) << 20 | level(4) << 40),
            (address::MIPTBP2_1, level(5) | level(6) << 20 | level(7) << 40),
            (address::TEX1_1, if rng.one_in(2) { tex1.with_mxl(0).0 } else { tex1.0 }),
            (address::TEX0_1, tex0.0),
            (address::TEX2_1, tex0.0),
            (address::CLAMP_1, clamp.0),
            (address::ALPHA_1, rng.bits()),
            (address::TEXA, rng.bits()),
            (address::FOGCOL, rng.bits()),
            (address::DIMX, rng.bits()),
            (address::DTHE, rng.one_in(5) as u64),
            (address::COLCLAMP, rng.bits()),
            (address::PABE, rng.one_in(5) as u64),
            (address::FBA_1, rng.one_in(5) as u64),
            (address::SCANMSK, if rng.one_in(8) { rng.bits() } else { 0 }),
        ];
        // Most settings stay, so that decoded textures are used again and draws queue up.
        let odds = rng.pick(&[2, 4, 10]);
        if !std::mem::take(&mut self.fresh) {
            writes.retain(|_| rng.one_in(odds));
        }
        writes
    }

    fn primitives(&mut self, writes: &mut Vec<(u8, u64)>) {
        let rng = &mut self.rng;
        let prim = Prim(rng.bits() & 0x7ff)
            .with_kind(rng.pick(&[0, 1, 2, 3, 3, 4, 4, 4, 5, 6, 6, 6]))
            .with_tme(!rng.one_in(3))
            .with_aa1(rng.one_in(8))
            .with_ctxt(false);
        writes.push((address::PRIM, prim.0));
        let spread = rng.pick(&[20, 60, 60, 120, 120, 300, 300, 1000, 1000, 3000, 0x10000]);
        let most = if spread <= 300 && rng.one_in(8) { 200 } else { 5 };
        let count = 3 + rng.below(most);
        let centre = [rng.below(4096), rng.below(2560)].map(|centre| ORIGIN + centre as i32);
        let grid = rng.pick(&[!0, !0, !7, !15]);
        let (z_base, z_spread) = (
            rng.bits() as u32 & rng.pick(&[0, !0, !0]) | rng.pick(&[0, 0, !0]),
            rng.pick(&[0, 3, 0xffff, 0xff_ffff, !0]),
        );
        let (uv_base, uv_spread) = (rng.below(2048), rng.pick(&[0, 64, 1024, 0x4000]));
        let (st_spread, q_spread) =
            (rng.pick(&[0.05, 0.3, 1.0, 3.0, 200.0]), rng.pick(&[0.0, 0.1, 0.9, 1.2]));
        let (scale, wild) = (rng.pick(&[1.0f32, 1.0, 0.3, 0.01, -0.5]), rng.one_in(20));
        let colour_bits = rng.pick(&[!0, !0, 0x8080_8080]);
        for _ in 0..count {
            let [x, y] =
                centre.map(|centre| (centre + rng.below(spread) as i32 - spread as i32 / 2) & grid);
            let mut unit = || rng.below(10_000) as f32 / 10_000.0;
            let q = scale * (1.0 - q_spread * unit());
            let mut stq = [(0.4 + st_spread * (unit() - 0.5)) * q, st_spread * unit() * q, q]
                .map(f32::to_bits);
            if wild {
                stq = stq
                    .map(|usual| rng.pick(&[usual, 0, 1 << 31, 0x7fff_ffff, usual.reverse_bits()]));
            }
            let [u, v] = [x, y].map(|position| match uv_spread {
                0 => (position - ORIGIN) as u64 & 0x3fff,
                _ => (uv_base + rng.below(uv_spread)) as u64 & 0x3fff,
            });
            writes.extend([
                (address::ST, stq[0] as u64 | (stq[1] as u64) << 32),
                (address::UV, u | v << 16),
                (address::RGBAQ, rng.bits() & colour_bits & 0xffff_ffff | (stq[2] as u64) << 32),
                (address::FOG, rng.bits()),
                (
                    if rng.one_in(12) { address::XYZ3 } else { address::XYZ2 },
                    xyz(x, y, z_base ^ rng.bits() as u32 & z_spread),
                ),
            ]);
        }
    }
}

/// Any bits in any register, with only sizes held down so that a test is quick.
pub fn make_noise(gs: &mut Gs, rng: &mut Rng) {
    use twinstep_gs::registers::address::{
        SCISSOR_1, SCISSOR_2, TRXREG, XYOFFSET_1, XYOFFSET_2, XYZ2,
    };

    for _ in 0..8 {
        let register = rng.below(0x64) as u8;
        let value = rng.bits() & if rng.one_in(3) { rng.bits() } else { !0 };
        gs.write_register(
            register,
            if matches!(register, TRXREG | SCISSOR_1 | SCISSOR_2) {
                value & 0x3f_003f_003f_003f
            } else {
                value
            },
        );
    }
    let (x, y) = (rng.below(2048) as u64, rng.below(2048) as u64);
    for register in [SCISSOR_1, SCISSOR_2] {
        gs.write_register(
            register,
            x | (x + 40).min(2047) << 16 | y << 32 | (y + 20).min(2047) << 48,
        );
    }
    gs.write_register(rng.pick(&[XYOFFSET_1, XYOFFSET_2]), rng.bits() & 0x7fff_0000_7fff);
    gs.write_register(XYZ2, rng.bits());
    // Short tags, and no A+D writes that the lines above do not make.
    let quadword =
        |rng: &mut Rng| ((rng.bits() & !0x40) as u128) << 64 | (rng.bits() & !0x7ff8) as u128;
    let data: Vec<u128> = (0..rng.below(12)).map(|_| quadword(rng)).collect();
    gs.feed(rng.pick(&[Path::One, Path::Two, Path::Three]), &data);
    gs.write_register(
        TRXREG,
        rng.bits() & rng.pick(&[0x3_0000_0fff, 0xfff_0000_0003, 0x3f_0000_003f]),
    );
    gs.download(&mut [0; 3]);
    gs.write_privileged(privileged::PMODE + rng.below(16) * 16, rng.bits());
    gs.write_privileged(privileged::CSR, rng.bits() & if rng.one_in(100) { !0 } else { 0x1f });
    gs.set_crt(rng.one_in(2), rng.below(0x60), rng.one_in(2));
}
