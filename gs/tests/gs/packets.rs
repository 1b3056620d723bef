//! GIF tags and their three kinds of data.

use twinstep_gs::registers::{Tag, Test, Tex0, XyOffset, address};
use twinstep_gs::{Fed, Gs, Path, Rasterizer};

use crate::support::*;

fn words(words: [u32; 4]) -> u128 {
    bytemuck::cast(words)
}

#[test]
fn packed_data_is_unpacked_and_adc_stops_the_draw() {
    let mut gs = canvas(Rasterizer::Fast);
    gs.set(&[(address::TEST_1, Test(0).with_zte(true).with_ztst(1).0)]);
    let head = Tag(0).with_nloop(2).with_eop(true).with_pre(true).with_prim(POINT.0).with_nreg(3);
    let colour = words([0x111, 0x22, 0x33, 0x44]);
    let point = |x: u32, adc: u32| words([x * 16, 0, 0xf123_4560, adc << 15]);
    gs.send(&[tag(head, 0x4f1), colour, 0, point(0, 0), colour, 0, point(1, 1)]);
    assert_eq!(gs.row(0, 2), [0x4433_2211, 0]);
    assert_eq!(gs.depth(0, 0), 0x12_3456);
}

#[test]
fn reglist_ignores_pre_and_the_odd_half_at_its_end() {
    let mut gs = canvas(Rasterizer::Fast);
    let head = Tag(0).with_nloop(1).with_eop(true).with_flg(1).with_nreg(3);
    let pair = |low: u64, high: u64| (high as u128) << 64 | low as u128;
    let data = [
        tag(head.with_pre(true).with_prim(SPRITE.0), 0x5551),
        pair(7, xyz(0, 0, 0)),
        pair(xyz(32, 0, 0), xyz(16, 0, 0)),
    ];
    assert_eq!(gs.feed(Path::Two, &data), Fed { taken: 3, ended: true });
    assert_eq!(gs.row(0, 3), [7, 0, 7]);
}

#[test]
fn each_path_keeps_its_place_and_stops_at_the_end_of_its_packet() {
    let mut gs = Gs::new();
    let sixteen = tag(Tag(0).with_nloop(2).with_eop(true), !0);
    assert_eq!(gs.feed(Path::One, &[sixteen, 0, 0, 0]), Fed { taken: 4, ended: false });
    assert_eq!(gs.feed(Path::Three, &[0, image_tag(2), 0]), Fed { taken: 3, ended: false });
    assert_eq!(gs.tag(Path::One), (sixteen, 2, 3));
    assert!(gs.in_image(Path::Three) && !gs.in_image(Path::One) && !gs.in_packet(Path::Two));
    assert_eq!(gs.feed(Path::One, &[0; 40]), Fed { taken: 29, ended: true });
    assert_eq!(gs.feed(Path::Two, &[image_tag(0), 0]), Fed { taken: 1, ended: true });
    assert!(!gs.in_packet(Path::One) && gs.in_packet(Path::Three));
    gs.reset_paths();
    assert!(!gs.in_packet(Path::Three));
}

#[test]
fn prmode_and_the_second_context_take_over_when_chosen() {
    let mut gs = canvas(Rasterizer::Fast);
    gs.set(&[
        (address::FRAME_2, 1 << 16),
        (address::SCISSOR_2, 63 << 16),
        (address::XYOFFSET_2, XyOffset(0).with_ofx(32).0),
        (address::PRMODE, POINT.with_ctxt(true).0),
    ]);
    gs.draw(POINT, &[(48, 0, 0, 1)]);
    gs.set(&[(address::PRMODECONT, 0)]);
    gs.draw(POINT, &[(48, 0, 0, 2)]);
    assert_eq!(gs.row(0, 4), [0, 2, 0, 1]);
}

#[test]
fn an_unknown_register_is_named_once() {
    let mut gs = Gs::new();
    gs.set(&[(0xee, 0), (0xee, 1), (0x7f, 0), (address::TEXFLUSH, 0)]);
    assert_eq!(gs.unknowns.take_fresh(), ["GS register 0xee"]);
}

#[test]
fn drawing_time_follows_the_fill_rate_and_the_page_breaks() {
    let mut gs = canvas(Rasterizer::Fast);
    gs.set(&[(address::SCISSOR_1, 63 << 48 | 127 << 16)]);
    // In the GS's cycles, each of which is two of the EE's. A page is 64x32 pixels.
    let mut cost = |prim, corners: &[(i32, i32)]| {
        gs.draw(prim, &corners.iter().map(|&(x, y)| (16 * x, 16 * y, 0, 0)).collect::<Vec<_>>());
        gs.take_cycles() / 2
    };
    // Each change of PRIM costs 8 cycles, or 32 with a texture.
    assert_eq!(cost(SPRITE, &[(0, 0), (64, 32)]), 8 + 2048 / 16);
    assert_eq!(cost(SPRITE.with_tme(true), &[(0, 0), (64, 32)]), 32 + 2048 / 8);
    assert_eq!(cost(SPRITE, &[(0, 0), (1, 32)]), 8 + 16);
    assert_eq!(cost(TRIANGLE, &[(0, 0), (64, 0), (0, 64)]), 8 + 2048 / 16 + 5);
    assert_eq!(cost(TRIANGLE, &[(0, 0); 3]), 2);
    assert_eq!(cost(SPRITE, &[(0, 0), (8, 2)]), 8 + 1 + 5);
    // The scissor leaves 128x64 pixels, and each pair of rows opens two pages.
    assert_eq!(cost(SPRITE, &[(0, 0), (999, 999)]), 8192 / 16 + 32 * 2 * 5);
}

#[test]
fn an_empty_tag_sets_no_prim_each_tag_resets_q_and_format_3_is_an_image() {
    let mut gs = canvas(Rasterizer::Fast);
    let one = Tag(0).with_nloop(1).with_eop(true).with_nreg(1);
    gs.send(&[tag(one.with_nloop(0).with_pre(true).with_prim(SPRITE.0), 0)]);
    gs.set(&[(address::RGBAQ, 7), (address::XYZ2, 0)]);
    assert_eq!(gs.pixel(0, 0), 7);

    let texture = (32, 1, CT32);
    gs.set(&transfer(texture, [0, 0, 4, 1], 0));
    gs.send(&[tag(one.with_flg(3), 0), words([1, 2, 3, 4])]);
    // S is 0.5 of four texels. The Q of 2 that comes with it must not outlive its tag.
    let decal = Tex0(0).with_tbp0(32).with_tbw(1).with_tw(2).with_tfx(1);
    gs.set(&[(address::TEX0_1, decal.0), (address::PRIM, POINT.with_tme(true).0)]);
    gs.send(&[tag(one, 2), words([0.5f32.to_bits(), 0, 2f32.to_bits(), 0])]);
    gs.send(&[tag(one.with_nreg(2), 0x51), 0, 0]);
    assert_eq!(gs.pixel(0, 0), 3);
}

#[test]
fn packed_vertices_draw_the_same_however_they_are_split() {
    for descriptors in [0x412, 0x512] {
        let mut rng = Rng(descriptors);
        let prim = STRIP.with_iip(true).with_tme(true).with_fge(true);
        let head =
            Tag(0).with_nloop(40).with_eop(true).with_pre(true).with_prim(prim.0).with_nreg(3);
        let mut data = vec![tag(head, descriptors)];
        for _ in 0..40 {
            data.push(words([0; 4].map(|_| (rng.below(100) as f32 + 50.0).to_bits())));
            data.push(words([0; 4].map(|_| rng.bits() as u32)));
            data.push(words([
                rng.below(1024),
                rng.below(1024),
                rng.bits() as u32,
                rng.below(0xa000),
            ]));
        }
        let [single, split, whole] = [1, 7, data.len()].map(|size| {
            let mut gs = canvas(Rasterizer::Fast);
            gs.put_bytes((4096, 1, CT32), [0, 0, 8, 8], &Rng(1).bytes(256));
            gs.set(&[(address::TEX0_1, Tex0(4096).with_tbw(1).with_tw(3).with_th(3).0)]);
            data.chunks(size).for_each(|part| gs.send(part));
            (gs.digest(), gs.stats())
        });
        assert!(single == split && single == whole && single.1.triangles > 20);
    }
}
