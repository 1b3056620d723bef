//! Random draws and uploads of the kinds that have a fast path of their own. `random` reaches those
//! paths too, but seldom for long enough to fill their lists.

use twinstep_gs::registers::{
    Clamp, Frame, Prim, Scissor, Test, Tex0, Tex1, XyOffset, Zbuf, address,
};

use crate::support::{
    CT16, CT16S, CT24, CT32, FORMATS, Rng, T4, T8, Z16, Z32, bits, image_tag, packet, transfer, xyz,
};

type Writes = Vec<(u8, u64)>;

/// The window's origin, in sixteenths.
const ORIGIN: i32 = 0x4000;
/// The frame is 640x96 pixels at block 0. Z and the textures start at these blocks.
const Z_BASE: u32 = 40 * 32;
const TEXTURES: u32 = 100 * 32;

/// Every drawing register, with a texture at block `texture`.
fn settings(rng: &mut Rng, texture: u32) -> Writes {
    let psm = rng.pick(&[CT32, CT32, CT32, CT24, CT16, CT16S, Z32, Z16]);
    let fbmsk = rng.bits() as u32 & rng.pick(&[0, 0, 0, !0]);
    let zbuf = Zbuf(0).with_zbp(Z_BASE / 32).with_psm(rng.pick(&[CT32, CT24, CT16, CT16S]));
    let test = Test(rng.bits())
        .with_ate(rng.one_in(3))
        .with_date(rng.one_in(8))
        .with_zte(!rng.one_in(6))
        .with_ztst(rng.pick(&[1, 1, 2, 2, 3]));
    let tex0 = Tex0(rng.bits())
        .with_tbp0(texture)
        .with_tbw(rng.pick(&[1, 2, 10, 10]))
        .with_psm(rng.pick(&FORMATS))
        .with_tw(rng.pick(&[3, 6, 8, 10]))
        .with_th(rng.pick(&[3, 6, 7]))
        .with_cbp(TEXTURES + rng.below(64));
    let tex1 = Tex1(rng.bits()).with_mtba(true).with_k(rng.below(96) as i32 - 48);
    let scissor = Scissor(0)
        .with_scax0(rng.pick(&[0, 0, 3, 70]))
        .with_scax1(rng.pick(&[639, 639, 301]))
        .with_scay0(rng.pick(&[0, 0, 5]))
        .with_scay1(rng.pick(&[95, 95, 66]));
    vec![
        (address::FRAME_1, Frame(0).with_fbw(10).with_psm(psm).with_fbmsk(fbmsk).0),
        (address::ZBUF_1, zbuf.with_zmsk(rng.one_in(5)).0),
        (address::TEST_1, test.0),
        (address::SCISSOR_1, scissor.0),
        (address::XYOFFSET_1, XyOffset(0).with_ofx(ORIGIN as u32).with_ofy(ORIGIN as u32).0),
        (address::TEX1_1, if rng.one_in(5) { tex1.0 } else { tex1.with_mxl(0).0 }),
        (address::TEX0_1, tex0.0),
        (address::CLAMP_1, Clamp(rng.bits() & rng.pick(&[!0, 0x5, 0x5])).0),
        (address::ALPHA_1, rng.bits()),
        (address::TEXA, rng.bits()),
        (address::FOGCOL, rng.bits()),
        (address::DIMX, rng.bits()),
        (address::DTHE, u64::from(rng.one_in(10))),
        (address::COLCLAMP, rng.bits()),
        (address::PABE, u64::from(rng.one_in(8))),
        (address::FBA_1, u64::from(rng.one_in(8))),
        (address::SCANMSK, if rng.one_in(12) { rng.bits() } else { 0 }),
    ]
}

fn prim(rng: &mut Rng, kind: u32) -> Prim {
    Prim(rng.bits() & 0x7ff).with_kind(kind).with_aa1(false).with_ctxt(false)
}

/// A vertex, with its texture coordinates in sixteenths of a texel of a 256x256 texture.
fn vertex(rng: &mut Rng, [x, y]: [i32; 2], z: u32, [u, v]: [i32; 2], q: f32) -> [(u8, u64); 5] {
    let [s, t] = [u, v].map(|sixteenths| u64::from((sixteenths as f32 / 4096.0 * q).to_bits()));
    [
        (address::ST, s | t << 32),
        (address::UV, xyz(u & 0x3fff, v & 0x3fff, 0)),
        (address::RGBAQ, rng.bits() >> 32 | u64::from(q.to_bits()) << 32),
        (address::FOG, rng.bits()),
        (address::XYZ2, xyz(ORIGIN + x, ORIGIN + y, z)),
    ]
}

/// Hundreds of small triangles that wander over each other, with now and then a large one.
pub fn mesh(rng: &mut Rng) -> Vec<u128> {
    let mut writes = settings(rng, TEXTURES);
    let kind = rng.pick(&[3, 4, 4, 4]);
    writes.push((address::PRIM, prim(rng, kind).with_tme(!rng.one_in(4)).0));
    let (size, drift) = (rng.pick(&[24, 64, 64, 160, 300, 511]), rng.pick(&[0, 8, 40]));
    let (z_base, z_bits) = (rng.bits() as u32, rng.pick(&[0, 15, 0xfff, 0xff_ffff, !0]));
    let z_base = z_base & rng.pick(&[0, 0xffff, 0xff_ffff, !0]) | rng.pick(&[0, 0, 0, 0, !0]);
    let (grid, outliers) = (rng.pick(&[!0, !0, !15]), rng.pick(&[100, 10_000]));
    let mut centre = [rng.below(640 * 16) as i32, rng.below(96 * 16) as i32];
    for _ in 0..rng.pick(&[9, 40, 300]) {
        centre = centre.map(|centre| centre + rng.below(2 * drift + 1) as i32 - drift as i32);
        let size = if rng.one_in(outliers) { 2000 } else { size };
        let place = centre.map(|centre| (centre + rng.below(size) as i32 - size as i32 / 2) & grid);
        let (z, uv) = (z_base ^ rng.bits() as u32 & z_bits, [rng.below(5000), rng.below(700)]);
        let q = 0.2 + rng.below(100) as f32 / 100.0;
        writes.extend(vertex(rng, place, z, uv.map(|coordinate| coordinate as i32), q));
    }
    packet(&writes)
}

/// Textured sprites: copied, stretched, shrunk or mirrored, and some wider than a strip.
pub fn sprites(rng: &mut Rng) -> Vec<u128> {
    let mut writes = settings(rng, TEXTURES);
    writes.push((address::PRIM, prim(rng, 6).with_tme(true).0));
    let (width, height, count) = rng.pick(&[(12, 5, 40), (60, 40, 5), (640, 12, 2), (9, 96, 4)]);
    for _ in 0..count {
        writes.extend(corners(rng, [600, 90], [width, height], 2));
    }
    packet(&writes)
}

/// Primitives whose texture is the frame or the Z buffer, in any format, close to where they draw.
pub fn feedback(rng: &mut Rng) -> Vec<u128> {
    let texture = rng.pick(&[0, 0, 0, 3, Z_BASE]);
    let mut writes = settings(rng, texture);
    let kind = rng.pick(&[0, 1, 3, 6, 6, 6]);
    writes.push((address::PRIM, prim(rng, kind).with_tme(true).with_aa1(rng.one_in(6)).0));
    for _ in 0..rng.pick(&[2, 20]) {
        let size = rng.pick(&[[8, 2], [8, 2], [16, 4], [16, 16], [90, 30], [300, 1]]);
        writes.extend(corners(rng, [24, 12], size, if kind == 3 { 3 } else { 2 }));
    }
    packet(&writes)
}

/// Two opposite corners of a rectangle of up to `size` pixels that starts `within` so many, and with
/// a `count` of 3 another.
fn corners(rng: &mut Rng, within: [u32; 2], size: [u32; 2], count: usize) -> Writes {
    let grid = rng.pick(&[!0, !15, !15]);
    let mut sixteenths = |pixels: u32| rng.below(16 * pixels + 1) as i32 & grid;
    let (from, size) = (within.map(&mut sixteenths), size.map(&mut sixteenths));
    let (shift, z) = (rng.pick(&[0, 8, 8, 24, -40]), rng.bits() as u32 >> rng.pick(&[0, 8, 16]));
    let scales = [(); 2].map(|()| rng.pick(&[4, 4, 4, 1, 3, 8, 40, -4]));
    let (q, mut writes) = (rng.pick(&[1.0, 1.0, 0.3, -0.7]), Writes::new());
    let mut order = [[0, 0], [1, 1], [0, 1]];
    order.swap(0, rng.pick(&[0, 0, 1]));
    for corner in &order[..count] {
        let place = [0, 1].map(|axis| from[axis] + corner[axis] * size[axis]);
        let uv =
            [0, 1].map(|axis| from[axis] + shift + corner[axis] * size[axis] * scales[axis] / 4);
        writes.extend(vertex(rng, place, z, uv, q));
    }
    writes
}

/// An upload of any size to any place, as of a glyph, which arrives in pieces.
pub fn upload(rng: &mut Rng) -> Vec<u128> {
    let psm = if rng.one_in(2) { rng.pick(&FORMATS) } else { rng.pick(&[T4, T8]) };
    let [x, y] = [(); 2].map(|()| rng.below(70) + rng.pick(&[0, 0, 0, 1978]));
    let [width, height] = rng.pick(&[[24, 24], [24, 24], [150, 70], [4095, 2], [2, 4095]]);
    let rect = [x, y, 1 + rng.below(width), 1 + rng.below(height)];
    let place = (TEXTURES + rng.below(40), rng.pick(&[0, 1, 2, 4]), psm);
    let mut data = packet(&transfer(place, rect, 0));
    let mut left = (rect[2] * rect[3] * bits(psm)).div_ceil(128);
    while left > 0 {
        let count = if rng.one_in(2) { left } else { 1 + rng.below(left) };
        data.push(image_tag(count as usize));
        data.extend((0..count).map(|_| u128::from(rng.bits()) << 64 | u128::from(rng.bits())));
        // A CLUT load ends the piece.
        data.extend(packet(&[(address::TEX2_2, Tex0(0).with_psm(T4).with_cld(1).0)]));
        left -= count;
    }
    data
}
