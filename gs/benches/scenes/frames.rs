//! The packets of each benchmark's frame, and the clock that times them.

use std::time::Duration;

use twinstep_gs::registers::{
    Alpha, Frame, Prim, Scissor, Tag, Test, Tex0, Tex1, XyOffset, Zbuf, address,
};

use crate::support::{
    CT32, Rng, SPRITE, STRIP, T4, T8, bits, image_tag, packet, tag, transfer, xyz,
};

const WIDTH: i32 = 512;
const HEIGHT: i32 = 448;
const TEXTURES: u32 = 11_000;
const CLUTS: u32 = 16_000;
const BILINEAR: Tex1 = Tex1(0x60);

fn start_frame() -> Vec<u128> {
    packet(&[
        (address::FRAME_1, Frame(0).with_fbw(8).0),
        (address::ZBUF_1, Zbuf(0).with_zbp(224).0),
        (address::XYOFFSET_1, XyOffset(0).0),
        (address::SCISSOR_1, Scissor(0).with_scax1(511).with_scay1(447).0),
        (address::COLCLAMP, 1),
        (address::ALPHA_1, Alpha(0).with_b(1).with_d(1).0),
        (address::TEX1_1, BILINEAR.0),
        (address::TEST_1, Test(0).with_zte(true).with_ztst(1).0),
        (address::PRIM, SPRITE.0),
        (address::XYZ2, 0),
        (address::XYZ2, xyz(WIDTH * 16, HEIGHT * 16, 0)),
        (address::TEST_1, Test(0).with_zte(true).with_ztst(2).0),
    ])
}

/// Sixteen textures of 64 KB, and their CLUTs.
fn uploads(psm: u32) -> Vec<u128> {
    let (mut data, mut rng) = (Vec::new(), Rng(1));
    let height = 65536 * 8 / 256 / bits(psm);
    for index in 0..16 {
        let texture = ((TEXTURES + index * 256, 4, psm), [0, 0, 256, height], 65536);
        for (place, rect, bytes) in [texture, ((CLUTS + index * 4, 1, CT32), [0, 0, 16, 16], 1024)]
        {
            data.extend(packet(&transfer(place, rect, 0)));
            data.push(image_tag(bytes / 16));
            data.extend(bytemuck::pod_collect_to_vec::<u8, u128>(&rng.bytes(bytes)));
        }
    }
    data
}

/// 2,000 glyphs of 18x22 pixels, each uploaded to its cell of a font's page.
fn glyphs(psm: u32) -> Vec<u128> {
    let (mut data, mut rng) = (Vec::new(), Rng(1));
    for index in 0..2000 {
        let quadwords = (18 * 22 * bits(psm) as usize).div_ceil(128);
        let cell = [index % 14 * 18, index / 14 % 11 * 22, 18, 22];
        data.extend(packet(&transfer((TEXTURES, 4, psm), cell, 0)));
        data.push(image_tag(quadwords));
        data.extend(bytemuck::pod_collect_to_vec::<u8, u128>(&rng.bytes(16 * quadwords)));
    }
    data
}

fn use_texture(index: u32) -> Vec<u128> {
    let tex0 =
        Tex0(0).with_tbp0(TEXTURES + index * 256).with_tbw(4).with_psm(T8).with_tw(8).with_th(8);
    packet(&[(address::TEX0_1, tex0.with_tcc(true).with_cbp(CLUTS + index * 4).with_cld(1).0)])
}

/// Four jittered meshes over the screen, each in front of the last, as VU1 would send them.
/// `textures` changes of texture fall in each.
fn meshes(columns: i32, rows: i32, textures: i32) -> Vec<u128> {
    let mut data = Vec::new();
    for layer in 0..4 {
        let prim = STRIP.with_iip(true).with_tme(true).with_fge(true).with_abe(layer >= 2);
        let vertex = |column: i32, row: i32| {
            let mut rng = Rng(((layer << 20) + (row << 10) + column) as u64);
            let mut place = |index: i32, count: i32, size: i32| {
                let step = (size - 8) * 16 / count;
                48 + index * (size - 8) * 16 / count + rng.below(step.min(100) as u32 / 2) as i32
            };
            let (x, y) = (place(column, columns, WIDTH), place(row, rows, HEIGHT));
            let q = 0.2 + y as f32 / 9000.0;
            let words = |words: [u32; 4]| bytemuck::cast::<_, u128>(words);
            [
                words([x as f32 / 5000.0 * q, y as f32 / 5000.0 * q, q, 0.0].map(f32::to_bits)),
                words([rng.below(128), rng.below(128), rng.below(128), 64]),
                words([
                    x as u32,
                    y as u32,
                    ((layer << 20) + y * 9 + x) as u32 * 16,
                    rng.below(256) << 4,
                ]),
            ]
        };
        let strips =
            (0..rows).flat_map(|row| (0..columns).step_by(16).map(move |column| (row, column)));
        let per_texture = (strips.clone().count() / textures as usize).max(1);
        for (index, (row, first)) in strips.enumerate() {
            if index % per_texture == 0 {
                data.extend(use_texture((layer as usize * 4 + index / per_texture) as u32 % 16));
            }
            let run = first..=(first + 16).min(columns);
            let head =
                Tag(0).with_nloop(2 * run.clone().count() as u32).with_eop(true).with_nreg(3);
            data.push(tag(head.with_pre(true).with_prim(prim.0), 0x412));
            data.extend(
                run.flat_map(|column| [vertex(column, row), vertex(column, row + 1)]).flatten(),
            );
        }
    }
    data
}

/// Copies of the screen in sprites of `size`, from the buffer at block `source`.
fn sprites(prim: Prim, source: u32, filter: Tex1, (width, height): (i32, i32)) -> Vec<u128> {
    let tex0 = Tex0(0).with_tbp0(source).with_tbw(8).with_tw(9).with_th(9);
    let mut writes =
        vec![(address::TEX0_1, tex0.0), (address::TEX1_1, filter.0), (address::PRIM, prim.0)];
    for y in (0..HEIGHT).step_by(height as usize) {
        for x in (0..WIDTH).step_by(width as usize) {
            for (x, y) in [(x * 16, y * 16), ((x + width) * 16, (y + height) * 16)] {
                writes.extend([(address::UV, xyz(x + 8, y + 8, 0)), (address::XYZ2, xyz(x, y, 0))]);
            }
        }
    }
    writes.chunks(0x7000).flat_map(packet).collect()
}

/// A field's worth of 64x64 sprites, each of which shrinks another 1024x1024 texture.
fn shrinking(psm: u32) -> Vec<u128> {
    let mut writes = vec![(address::PRIM, SPRITE.with_tme(true).with_fst(true).0)];
    for index in 0..4000 {
        let tex0 = Tex0(0).with_tbp0(8192 + index).with_tbw(16).with_psm(psm);
        writes.push((address::TEX0_1, tex0.with_tw(10).with_th(10).0));
        writes.extend([(address::UV, 0), (address::XYZ2, 0), (address::UV, xyz(16368, 16368, 0))]);
        writes.push((address::XYZ2, xyz(64 * 16, 64 * 16, 0)));
    }
    packet(&writes)
}

/// What a scene's first frame needs in memory.
pub fn textures() -> Vec<u128> {
    uploads(T8)
}

/// The name and the frame of each scene, or only of the one that is `wanted`.
pub fn scenes(wanted: Option<&String>) -> Vec<(&'static str, Vec<u128>)> {
    let copy = SPRITE.with_tme(true).with_fst(true);
    let scenes: [(&str, &dyn Fn() -> Vec<u128>); 15] = [
        ("town", &|| [uploads(T8), meshes(108, 93, 16)].concat()),
        ("small-draws", &|| meshes(48, 40, 120)),
        ("large", &|| meshes(8, 7, 4)),
        ("clear", &Vec::new),
        ("copy", &|| sprites(copy, 3584, Tex1(0), (64, 448))),
        ("feedback", &|| sprites(copy.with_abe(true), 0, BILINEAR, (32, 448))),
        ("shuffle", &|| sprites(copy, 0, Tex1(0), (8, 2))),
        ("shrink-8", &|| shrinking(T8)),
        ("shrink-32", &|| shrinking(CT32)),
        ("upload-32", &|| uploads(CT32)),
        ("upload-8", &|| uploads(T8)),
        ("upload-4", &|| uploads(T4)),
        ("glyphs-32", &|| glyphs(CT32)),
        ("glyphs-8", &|| glyphs(T8)),
        ("glyphs-4", &|| glyphs(T4)),
    ];
    let is_wanted = |name: &str| wanted.is_none_or(|wanted| wanted == name || wanted == "all");
    let chosen = scenes.into_iter().filter(|(name, _)| is_wanted(name));
    chosen.map(|(name, build)| (name, [start_frame(), build()].concat())).collect()
}

/// Time on a processor of this thread and of the others.
pub fn thread_times() -> Option<[Duration; 2]> {
    let read = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(path.join("schedstat")).ok()?;
        Some(Duration::from_nanos(text.split(' ').next()?.parse().ok()?))
    };
    std::thread::yield_now();
    let own = read("/proc/thread-self".into())?;
    let all: Duration =
        std::fs::read_dir("/proc/self/task").ok()?.filter_map(|task| read(task.ok()?.path())).sum();
    Some([own, all.saturating_sub(own)])
}
