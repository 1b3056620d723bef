//! What the samples show.

use twinstep_gs::registers::{
    BitBltBuf, DispFb, Display, Frame, Pmode, Prim, Tag, Test, Tex0, TrxPos, TrxReg, address,
    privileged,
};
use twinstep_gs::{Gs, Rasterizer};

use crate::support::{CT16, CT32, Drive, LINE, Rng, SPRITE, STRIP, T8, TRIANGLE, canvas, tag, xyz};
use crate::{assert_working, attach, display, shared};

const WHITE: u32 = 0xff_ffff;
/// A second buffer of 64x64 pixels, in pages.
const OTHER: u32 = 8;

/// The RGB of 64x64 pixels at some scale.
#[derive(PartialEq)]
struct Image {
    side: usize,
    pixels: Vec<u32>,
}

impl Image {
    fn at(&self, x: usize, y: usize) -> u32 {
        self.pixels[y * self.side + x]
    }

    fn enlarged(&self, scale: u32) -> Self {
        let (scale, side) = (scale as usize, self.side * scale as usize);
        let pixel = |index: usize| self.at(index % side / scale, index / side / scale);
        Self { side, pixels: (0..side * side).map(pixel).collect() }
    }
}

fn shown(gs: &mut Gs) -> Image {
    let picture = gs.upscaled_picture_later().wait();
    assert_eq!([picture.width, picture.height], [64 * picture.scale; 2]);
    let pixels = picture.rgba.as_chunks().0.iter().map(|&rgba| u32::from_le_bytes(rgba) & WHITE);
    Image { side: picture.width as usize, pixels: pixels.collect() }
}

fn image(gs: &mut Gs, page: u32, psm: u32) -> Image {
    display(gs, DispFb(0).with_fbp(page).with_fbw(1).with_psm(psm), [64, 64]);
    shown(gs)
}

/// Runs a test on a canvas at scale 3, or at each of TWINSTEP_SCALES.
fn upscaled(test: impl Fn(&mut Gs, u32)) {
    let scales = std::env::var("TWINSTEP_SCALES").unwrap_or("3".into());
    for scale in scales.split(',').map(|scale| scale.parse().unwrap()) {
        let Some(gpu) = shared(scale) else { return };
        let mut gs = canvas(Rasterizer::Fast);
        attach(&mut gs, &gpu);
        test(&mut gs, scale);
        assert_working(&gpu);
    }
}

/// A triangle and a line, whose edges cut through pixels.
fn draw_slopes(gs: &mut Gs) {
    gs.draw(TRIANGLE, &[(40, 30, 0, 0), (1000, 300, 0, 0), (300, 990, 0, 0xf8_8810)]);
    gs.draw(LINE, &[(10, 1000, 0, 0), (1010, 500, 0, 0x10_f888)]);
}

/// `[left, top, right, bottom]` in sixteenths, as a sprite or as two triangles.
fn blit(gs: &mut Gs, prim: Prim, [x0, y0, x1, y1]: [i32; 4], [u0, v0, u1, v1]: [i32; 4]) {
    gs.set(&[(address::PRIM, prim.with_tme(true).with_fst(true).0)]);
    let corners = [(x0, y0, u0, v0), (x1, y0, u1, v0), (x0, y1, u0, v1), (x1, y1, u1, v1)];
    for (x, y, u, v) in corners.into_iter().step_by(if prim == SPRITE { 3 } else { 1 }) {
        gs.set(&[(address::UV, xyz(u, v, 0)), (address::XYZ2, xyz(x, y, 0))]);
    }
}

fn sample_from(gs: &mut Gs, page: u32, bilinear: bool) {
    let tex0 = Tex0(0).with_tbp0(32 * page).with_tbw(1).with_tw(6).with_th(6).with_tfx(1);
    gs.set(&[(address::TEX0_1, tex0.0), (address::TEX1_1, 0x60 * u64::from(bilinear))]);
}

fn draw_to(gs: &mut Gs, page: u32, psm: u32) {
    gs.set(&[(address::FRAME_1, Frame(0).with_fbp(page).with_fbw(1).with_psm(psm).0)]);
}

#[test]
fn an_edge_is_as_fine_as_the_samples() {
    upscaled(|gs, scale| {
        gs.draw(TRIANGLE, &[(0, 3, 0, 0), (1100, 403, 0, 0), (1, 1100, 0, WHITE)]);
        let (image, scale) = (image(gs, 0, CT32), f64::from(scale));
        for x in 2 * scale as usize..image.side {
            let top = (0..image.side).position(|y| image.at(x, y) == WHITE).unwrap();
            let place = |sample: usize| (sample as f64 + 0.5) / scale - 0.5;
            let below_edge = place(top) - (3.0 / 16.0 + place(x) * 400.0 / 1100.0);
            assert!((-0.05..1.0 / scale + 0.05).contains(&below_edge), "{below_edge} at {x}");
        }
    });
}

/// Most of these triangles cover no pixel of the console's.
#[test]
fn a_fine_mesh_covers_each_sample_once() {
    upscaled(|gs, scale| {
        let corner = |column: i32, row: i32| {
            let mut rng = Rng((column * 100 + row) as u64);
            [column, row].map(|place| 100 + place * 9 + rng.below(3) as i32)
        };
        gs.set(&[
            (address::ALPHA_1, 0x80_0000_0068),
            (address::TEST_1, Test(0).with_zte(true).with_ztst(2).0),
        ]);
        for row in 0..20 {
            let corners = (0..42).map(|index| corner(index / 2, row + index % 2));
            if row % 2 == 0 {
                let vertices: Vec<_> = corners.map(|[x, y]| (x, y, 0, 1)).collect();
                gs.draw(STRIP.with_abe(true), &vertices);
                continue;
            }
            // PACKED vertices have a way of their own through the GS.
            gs.set(&[(address::PRIM, STRIP.with_abe(true).0)]);
            let head = Tag(0).with_nloop(42).with_eop(true).with_nreg(3);
            let mut data = vec![tag(head, 0x512)];
            data.extend(corners.flat_map(|[x, y]| [0, 1, x as u128 | (y as u128) << 32]));
            gs.send(&data);
        }
        let (image, inner) = (image(gs, 0, CT32), 7 * scale as usize..17 * scale as usize);
        assert!(inner.clone().all(|y| inner.clone().all(|x| image.at(x, y) == 1)));
    });
}

#[test]
fn tiles_and_text_at_their_own_size_are_the_consoles_pixels() {
    upscaled(|gs, scale| {
        let mut software = canvas(Rasterizer::Fast);
        for gs in [&mut *gs, &mut software] {
            gs.put_bytes((32 * OTHER, 1, CT32), [0, 0, 64, 64], &Rng(1).bytes(64 * 64 * 4));
            let mut rng = Rng(2);
            for index in 0..64 {
                sample_from(gs, OTHER, rng.one_in(2));
                let [x, y] =
                    [index % 8, index / 8].map(|cell| cell * 128 + rng.pick(&[0, 0, 3, 8]));
                let [u, v] = [(); 2].map(|()| 128 + rng.below(96) as i32 * 8);
                let across = rng.pick(&[128, -128]);
                blit(
                    gs,
                    rng.pick(&[SPRITE, STRIP]),
                    [x, y, x + 128, y + 128],
                    [u, v, u + across, v + 128],
                );
            }
        }
        assert!(image(gs, 0, CT32) == image(&mut software, 0, CT32).enlarged(scale));
    });
}

#[test]
fn stretched_tiles_leave_no_gap_and_show_none_of_their_neighbours() {
    upscaled(|gs, _| {
        gs.put((32 * OTHER, 1, CT32), [16, 16, 16, 16], &[WHITE; 256]);
        let sides = [0, 8, 100, 357, 360, 700, 1016];
        for (index, (x, y)) in
            (0..36).map(|index| (&sides[index % 6..], &sides[index / 6..])).enumerate()
        {
            let bilinear = index % 3 == 0;
            let (first, last) = if bilinear { (265, 503) } else { (257, 511) };
            sample_from(gs, OTHER, bilinear);
            blit(
                gs,
                [SPRITE, STRIP][index / 2 % 2],
                [x[0], y[0], x[1], y[1]],
                [first, first, last, last],
            );
        }
        assert!(image(gs, 0, CT32).pixels.iter().all(|&pixel| pixel == WHITE));
    });
}

#[test]
fn a_target_that_is_sampled_keeps_its_samples_in_place() {
    upscaled(|gs, scale| {
        draw_slopes(gs);
        let original = image(gs, 0, CT32);
        for (prim, bilinear, offset) in [(SPRITE, false, 0), (SPRITE, true, 8), (STRIP, false, 8)] {
            for page in [OTHER, 0] {
                draw_to(gs, page, CT32);
                sample_from(gs, 0, bilinear);
                for x in [0, 512] {
                    let texels = [x, 0, x + 512, 1024].map(|side| side + offset);
                    blit(gs, prim, [x, 0, x + 512, 1024], texels);
                }
                assert!(image(gs, page, CT32) == original, "{prim:?} to page {page}");
            }
        }
        // As water does: a triangle that reads the picture at its own place on the screen.
        draw_to(gs, 2 * OTHER, CT32);
        gs.set(&[(address::PRIM, TRIANGLE.with_tme(true).with_fst(true).0)]);
        for (x, y) in [(1, 0), (2049, 1), (0, 2048)] {
            gs.set(&[(address::UV, xyz(x + 8, y + 8, 0)), (address::XYZ2, xyz(x, y, 0))]);
        }
        let (refracted, inner) = (image(gs, 2 * OTHER, CT32), scale as usize..original.side);
        assert!(
            inner.clone().all(|y| inner.clone().all(|x| refracted.at(x, y) == original.at(x, y)))
        );
    });
}

#[test]
fn a_channel_shuffle_keeps_the_samples() {
    upscaled(|gs, _| {
        draw_slopes(gs);
        let original = image(gs, 0, CT32);
        // Entry n is a blue of n. A CLUT has bits 3 and 4 of each entry's place exchanged.
        let blues: Vec<u32> =
            (0..256).map(|n| (n & 0xe7 | n << 1 & 16 | n >> 1 & 8) << 16).collect();
        gs.put((32 * OTHER, 1, CT32), [0, 0, 16, 16], &blues);
        let tex0 = Tex0(0).with_tbw(2).with_psm(T8).with_tw(7).with_th(7).with_tfx(1);
        gs.set(&[(address::TEX0_1, tex0.with_cbp(32 * OTHER).with_cld(1).0)]);
        // Read as indices, a column's first 8x2 are its reds; every other column has them turned.
        for (x, y) in (0..512).map(|index| (index % 16 * 4, index / 16 * 2)) {
            let (u, v) = (x / 8 * 16 + (x + y / 2 * 4) % 8, 2 * y);
            let place = [x, y, x + 4, y + 2].map(|side| 16 * side);
            blit(gs, SPRITE, place, [u, v, u + 4, v + 2].map(|side| 16 * side + 8));
        }
        let reds_as_blues = original.pixels.iter().map(|pixel| (pixel & 255) << 16);
        assert!(image(gs, 0, CT32).pixels.into_iter().eq(reds_as_blues));
    });
}

#[test]
fn a_copy_moves_samples_and_an_upload_replaces_them() {
    upscaled(|gs, scale| {
        for (page, psm) in [(0, CT32), (2 * OTHER, CT16)] {
            draw_to(gs, page, psm);
            draw_slopes(gs);
            let original = image(gs, page, psm);
            let source = BitBltBuf(0).with_sbp(32 * page).with_sbw(1).with_spsm(psm);
            // The second copy overlaps its source.
            for to in [page + OTHER, page] {
                gs.set(&[
                    (address::BITBLTBUF, source.with_dbp(32 * to).with_dbw(1).with_dpsm(psm).0),
                    (address::TRXPOS, TrxPos(0).with_ssax(5).0),
                    (address::TRXREG, TrxReg(0).with_rrw(59).with_rrh(64).0),
                    (address::TRXDIR, 2),
                ]);
                let (copy, moved) = (image(gs, to, psm), 5 * scale as usize);
                let is_moved =
                    |y| (moved..copy.side).all(|x| copy.at(x - moved, y) == original.at(x, y));
                assert!((0..copy.side).all(is_moved), "format {psm} to page {to}");
            }
        }
        // Even where the console's pixel is black already.
        gs.put((0, 1, CT32), [0, 0, 64, 64], &[0; 64 * 64]);
        assert!(image(gs, 0, CT32).pixels.iter().all(|&pixel| pixel == 0));
    });
}

#[test]
fn two_circuits_merge_sample_for_sample() {
    upscaled(|gs, scale| {
        draw_slopes(gs);
        let original = image(gs, 0, CT32);
        let pmode = Pmode(0).with_en1(true).with_en2(true).with_mmod(true).with_alp(127);
        gs.write_privileged(privileged::PMODE, pmode.0);
        gs.write_privileged(privileged::DISPFB2, DispFb(0).with_fbw(1).with_dby(1).0);
        gs.write_privileged(privileged::DISPLAY2, Display(0).with_dw(63).with_dh(63).0);
        let (merged, line) = (shown(gs), scale as usize);
        for (x, y) in (0..63 * line).flat_map(|y| (0..64 * line).map(move |x| (x, y))) {
            let red = |y| original.at(x, y) & 255;
            assert_eq!(merged.at(x, y) & 255, (red(y) * 127 + red(y + line) * 129) >> 8);
        }
    });
}

/// Such a draw is done in order and not in tiles.
#[test]
fn a_draw_that_is_wider_than_its_buffer_is_upscaled_too() {
    upscaled(|gs, _| {
        let triangle = [(40, 30, 0, 0), (1100, 300, 0, 0), (300, 490, 0, WHITE)];
        gs.draw(TRIANGLE, &triangle);
        draw_to(gs, OTHER, CT32);
        gs.set(&[(address::SCISSOR_1, 63 << 48 | 127 << 16)]);
        gs.draw(TRIANGLE, &triangle);
        let [tiled, ordered] = [0, OTHER].map(|page| image(gs, page, CT32).pixels);
        let half = tiled.len() / 2;
        assert!(tiled[..half] == ordered[..half] && ordered[half..].contains(&WHITE));
    });
}
