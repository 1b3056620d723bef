//! Freezing, recording and stepping. `formats` has the tests of the file around them.

use twinstep_gs::dump::{FrameDraws, Traffic, check_frozen};
use twinstep_gs::registers::{
    BitBltBuf, Display, Frame, Pmode, Scissor, Smode1, Smode2, Tag, Tex0, TrxReg, address,
    privileged,
};
use twinstep_gs::{Gs, Path, Rasterizer};

use crate::random::Scene;
use crate::support::{
    CT24, CT32, Drive, Rng, SPRITE, T8, canvas, cases, image_tag, packet, tag, transfer, xyz,
};

const MEMORY_BYTES: usize = 4 << 20;

/// Where memory starts in a frozen GS of version 9.
const MEMORY_OFFSET: usize = 425;

fn play(gs: &mut Gs, traffic: &[Traffic]) {
    for traffic in traffic {
        match traffic {
            Traffic::Gif(data) => assert!(gs.replay(Path::One, data, u64::MAX)),
            &Traffic::Download(quadwords) => gs.replay_download(quadwords),
        }
    }
}

/// Starts to record `gs`, and gives the GS that a dump's reader would start with.
fn follower(gs: &mut Gs) -> Gs {
    let mut copy = Gs::new();
    copy.thaw(&gs.freeze()).unwrap();
    play(&mut copy, &gs.prologue());
    gs.set_recording(true);
    copy
}

#[track_caller]
fn assert_follows(gs: &mut Gs, copy: &mut Gs) {
    play(copy, &gs.take_traffic());
    assert!(gs.freeze() == copy.freeze(), "registers or memory differ");
    assert!(gs.prologue() == copy.prologue(), "the state that is not frozen differs");
}

/// The writes of an A+D packet that have a descriptor, as a REGLIST packet.
fn as_reglist(packet: &[u128]) -> Vec<u128> {
    let writes: Vec<_> = packet[1..].iter().filter(|&&write| write >> 64 < 14).collect();
    let each = writes.chunks(5).map(|writes| {
        let descriptors =
            writes.iter().rev().fold(0, |all, &&write| all << 4 | (write >> 64) as u64);
        let head = Tag(0).with_nloop(1).with_flg(1).with_nreg(writes.len() as u32);
        let values: Vec<_> = writes.iter().map(|&&write| write as u64).collect();
        [vec![tag(head, descriptors)], bytemuck::pod_collect_to_vec(&values)].concat()
    });
    each.flatten().collect()
}

#[test]
fn a_recording_that_begins_and_is_cut_anywhere_leaves_the_same_state() {
    for seed in 0..cases(12) {
        let (mut scene, mut rng, mut gs) = (Scene::new(seed), Rng(!seed), Gs::new());
        let mut data = Vec::new();
        for _ in 0..24 {
            let step = if rng.one_in(2) { scene.packed_step() } else { scene.step() };
            let is_one_packet = step.len() == 1 + Tag(step[0] as u64).nloop() as usize;
            data.extend(&step);
            data.extend(if is_one_packet { as_reglist(&step) } else { Vec::new() });
        }
        let (before, mut rest) = data.split_at(rng.below(data.len() as u32 / 2) as usize);
        gs.send(before);
        let mut copy = follower(&mut gs);
        while !rest.is_empty() {
            let most = rng.pick(&[3, 40, 900]);
            gs.send(rest.split_off(..rest.len().min(1 + rng.below(most) as usize)).unwrap());
            if rng.one_in(2) {
                play(&mut copy, &gs.take_traffic());
            }
            if rng.one_in(100) {
                gs.reset();
            }
        }
        println!("seed {seed}");
        assert_follows(&mut gs, &mut copy);
    }
}

#[test]
fn an_image_that_another_path_interrupts_becomes_one_stream() {
    let mut gs = canvas(Rasterizer::Fast);
    let pixels: Vec<u128> = bytemuck::pod_collect_to_vec(&Rng(1).bytes(16 * 16 * 3));
    gs.set(&transfer((640, 1, CT24), [0, 0, 16, 16], 0));
    // One quadword ends in the middle of a pixel.
    gs.send(&[image_tag(pixels.len()), pixels[0]]);
    let mut copy = follower(&mut gs);
    gs.send(&pixels[1..20]);
    let sprite = [(0, SPRITE.0), (1, 0x80_1234), (5, 0), (5, xyz(128, 128, 0))];
    assert!(gs.feed(Path::Two, &packet(&sprite)).ended);
    gs.send(&pixels[20..]);
    assert_follows(&mut gs, &mut copy);
    assert_eq!(
        copy.get_bytes((640, 1, CT24), [0, 0, 16, 16]),
        bytemuck::cast_slice::<_, u8>(&pixels)
    );
    assert_eq!(copy.pixel(3, 3), 0x80_1234);
}

#[test]
fn a_download_is_recorded_and_taken_up_where_it_was() {
    let mut gs = canvas(Rasterizer::Fast);
    gs.set(&transfer((0, 1, CT32), [0, 0, 16, 16], 1));
    gs.download(&mut [0; 10]);
    let mut copy = follower(&mut gs);
    gs.download(&mut [0; 3]);
    gs.download(&mut [0; 4]);
    let traffic = gs.take_traffic();
    assert_eq!(traffic, [Traffic::Download(7)]);
    play(&mut copy, &traffic);
    assert_eq!(copy.download_left(), 64 - 17);
}

#[test]
fn a_replay_passes_signals_and_stops_at_its_budget() {
    let mut gs = canvas(Rasterizer::Fast);
    let signals = [(address::SIGNAL, 1); 3];
    let sprite = [(0, SPRITE.0), (1, 7), (5, 0), (5, xyz(1024, 1024, 0))];
    assert!(gs.replay(Path::One, &packet(&[&signals[..], &sprite].concat()), 10_000));
    assert_eq!(gs.pixel(63, 63), 7);
    assert!(!gs.replay(Path::One, &packet(&sprite.repeat(100)), 10_000));
}

/// The fields that PCSX2's `Defrost` reads before local memory, each with its size.
fn layout(version: u32) -> Vec<(String, usize)> {
    let only = |holds: bool, fields: &'static str| if holds { fields } else { "" };
    let context = format!(
        "XYOFFSET TEX0 TEX1 {} CLAMP MIPTBP1 MIPTBP2 SCISSOR ALPHA TEST FBA FRAME ZBUF {}",
        only(version <= 6, "TEX2"),
        only(version <= 4, "unused:28"),
    );
    let of = |index| context.split_whitespace().map(move |it| format!("{index}.{it}"));
    let fields = format!(
        "version:4 PRIM {} PRMODECONT TEXCLUT SCANMSK TEXA FOGCOL DIMX DTHE COLCLAMP PABE \
         BITBLTBUF TRXDIR TRXPOS oldTRXREG TRXREG {} RGBAQ ST UV:4 FOG:4 XYZ unused x:4 y:4 {}",
        only(version <= 6, "PRMODE"),
        of(1).chain(of(2)).collect::<Vec<_>>().join(" "),
        only(version >= 9, "w:4 h:4 blit pos reg rect:16 total:4 start:4 end:4 write:1"),
    );
    let sized = |field: &str| {
        let (name, size) = field.split_once(':').unwrap_or((field, "8"));
        (name.to_owned(), size.parse().unwrap())
    };
    fields.split_whitespace().map(sized).collect()
}

/// A frozen GS with these fields, and zero in the others. `paths` are tags.
fn frozen(version: u32, values: &[(&str, u64)], memory: &[u8], paths: [u128; 4]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (name, size) in layout(version) {
        let given = values.iter().find(|value| value.0 == name).map_or(0, |value| value.1);
        let value = if name == "version" { version.into() } else { given };
        bytes.extend(value.to_le_bytes().into_iter().chain(std::iter::repeat(0)).take(size));
    }
    bytes.extend(memory);
    bytes.resize(bytes.len() + MEMORY_BYTES - memory.len(), 0);
    for tag in paths {
        bytes.extend(tag.to_le_bytes().into_iter().chain([0; 4]));
    }
    bytes.extend(1f32.to_le_bytes());
    bytes
}

/// Each register's name in [`layout`], its address, and a value of its own.
fn every_register() -> Vec<(String, u8, u64)> {
    let shared = [
        ("PRIM", 0x00, 0x5e),
        ("PRMODECONT", 0x1a, 1),
        ("TEXCLUT", 0x1c, 0x123),
        ("SCANMSK", 0x22, 2),
        ("TEXA", 0x3b, 0x80_0000_8040),
        ("FOGCOL", 0x3d, 0x12_3456),
        ("DIMX", 0x44, 0x7654_3210_0123_4567),
        ("DTHE", 0x45, 1),
        ("COLCLAMP", 0x46, 0),
        ("PABE", 0x49, 1),
        ("BITBLTBUF", 0x50, 0x1_0100_0001_0200),
        ("TRXPOS", 0x51, 0x4_0003_0002_0001),
        ("TRXREG", 0x52, 0x20_0000_0010),
        ("RGBAQ", 0x01, 0x3f00_0000_8070_6050),
        ("ST", 0x02, 0x3e00_0000_3d00_0000),
        ("UV", 0x03, 0x120_0340),
    ];
    let names = "TEX0 CLAMP TEX1 XYOFFSET MIPTBP1 MIPTBP2 SCISSOR ALPHA TEST FRAME ZBUF".split(' ');
    let addresses = [0x06, 0x08, 0x14, 0x18, 0x34, 0x36, 0x40, 0x42, 0x47, 0x4c, 0x4e];
    let mut all: Vec<_> = shared.map(|(name, at, value)| (name.into(), at, value)).into();
    for (name, first) in names.zip(addresses) {
        all.extend([0, 1].map(|n| (format!("{}.{name}", n + 1), first + n, (first + n).into())));
    }
    all.push(("2.FBA".into(), 0x4b, 1));
    all
}

#[test]
fn every_field_is_written_and_read_where_pcsx2_has_it_in_every_version() {
    let (registers, mut gs) = (every_register(), Gs::new());
    // The first two rows of PSMCT32 pixels are these words of the first column.
    gs.put((0, 1, CT32), [0, 0, 4, 2], &[0, 1, 4, 5, 2, 3, 6, 7]);
    let memory: Vec<_> = (0..8u32).flat_map(u32::to_le_bytes).collect();
    gs.set(&registers.iter().map(|&(_, at, value)| (at, value)).collect::<Vec<_>>());
    gs.set(&[(address::FOG, 0x77 << 56)]);
    let mut values: Vec<_> = registers.iter().map(|(name, _, value)| (&**name, *value)).collect();
    values.extend([("FOG", 0x77), ("TRXDIR", 3), ("oldTRXREG", 0x20_0000_0010)]);
    let expected = frozen(9, &values, &memory, [0; 4]);
    assert_eq!(gs.freeze()[..MEMORY_OFFSET + 64], expected[..MEMORY_OFFSET + 64]);
    assert!(gs.freeze() == expected);
    assert_eq!(expected.len(), MEMORY_OFFSET + MEMORY_BYTES + 84);

    values.extend([("1.TEX2", !0), ("2.TEX2", !0), ("1.unused", !0), ("unused", !0)]);
    for version in [4, 5, 6, 7, 8, 9] {
        let (mut thawed, old) = (Gs::new(), frozen(version, &values, &memory, [0; 4]));
        thawed.thaw(&old).unwrap();
        assert!(thawed.freeze() == expected, "version {version}");
        assert!(check_frozen(&old[..old.len() - 1]).unwrap_err().contains("too short"));
    }
    assert!(check_frozen(&frozen(10, &[], &[], [0; 4])).unwrap_err().contains("version 10"));
}

#[test]
fn an_upload_and_a_packet_that_pcsx2_froze_half_way_go_on() {
    let (blit, size) = (BitBltBuf(0).with_dbw(1).0, TrxReg(0).with_rrw(4).with_rrh(2).0);
    let old = [("BITBLTBUF", blit), ("TRXREG", size), ("y", 1)];
    let new = [("blit", blit), ("reg", size), ("total", 32), ("end", 16), ("write", 1)];
    for (version, values) in [(8, &old[..]), (9, &new)] {
        let mut gs = Gs::new();
        gs.thaw(&frozen(version, values, &[], [0, 0, 0, image_tag(1)])).unwrap();
        assert!(gs.replay(Path::One, &[bytemuck::cast([5u32, 6, 7, 8])], u64::MAX));
        assert_eq!(gs.get((0, 1, CT32), [0, 0, 4, 2]), [0, 0, 0, 0, 5, 6, 7, 8]);
    }
}

#[test]
fn a_thawed_gs_has_the_clut_that_its_tex0_names() {
    let values = [
        ("PRIM", SPRITE.with_tme(true).0),
        ("PRMODECONT", 1),
        ("TRXDIR", 3),
        ("1.TEX0", Tex0(0).with_tbp0(64).with_psm(T8).with_tcc(true).with_tfx(1).0),
        ("1.FRAME", Frame(0).with_fbp(8).with_fbw(1).0),
        ("1.SCISSOR", Scissor(0).with_scax1(63).with_scay1(63).0),
    ];
    let mut gs = Gs::new();
    gs.thaw(&frozen(9, &values, &[1, 2, 3, 4], [0; 4])).unwrap();
    gs.set(&[(address::XYZ2, 0), (address::XYZ2, xyz(16, 16, 0))]);
    assert_eq!(gs.get((256, 1, CT32), [0, 0, 1, 1]), [0x0403_0201]);
}

#[test]
fn a_frozen_gs_of_noise_is_drawn_on_without_a_panic() {
    for seed in 0..cases(6) {
        let (mut rng, mut gs) = (Rng(seed), Gs::new());
        let mut bytes = frozen(4 + seed as u32 % 6, &[], &[], [0; 4]);
        let end = bytes.len() - 84;
        bytes[4..500].copy_from_slice(&rng.bytes(496));
        bytes[end..].copy_from_slice(&rng.bytes(84));
        gs.set_recording(true);
        gs.thaw(&bytes).unwrap();
        gs.set_privileged_page(&rng.bytes(0x2000).try_into().unwrap());
        for path in [Path::One, Path::Two, Path::Three] {
            _ = gs.replay(path, &bytemuck::pod_collect_to_vec(&rng.bytes(800)), 1 << 16);
        }
        let picture = gs.picture();
        assert_eq!(picture.rgba.len() as u32, picture.width * picture.height * 4);
    }
}

#[test]
fn the_display_comes_back_in_every_mode_and_pcsx2s_modes_are_recognised() {
    let shown = |gs: &mut Gs| (gs.picture(), gs.video());
    for (mode, lines, interlaced, lc) in
        [(2, 448, true, 32), (3, 512, true, 32), (0x50, 480, false, 32), (0x52, 720, false, 22)]
    {
        let (mut gs, mut copy) = (Gs::new(), Gs::new());
        gs.set_crt(interlaced, mode, interlaced);
        gs.write_privileged(privileged::PMODE, Pmode(0).with_en2(true).0);
        gs.write_privileged(privileged::DISPLAY2, Display(0).with_dw(15).with_dh(lines - 1).0);
        gs.vsync();
        let mut page = gs.privileged_page();
        copy.set_privileged_page(&page);
        assert_eq!(shown(&mut copy), shown(&mut gs));

        let word = |offset: usize| u64::from_le_bytes(*page[offset..].first_chunk().unwrap());
        assert_eq!((word(0), word(0xa0) >> 44), (2, u64::from(lines) - 1));
        assert_eq!(Smode2(word(0x20)).int(), interlaced);
        let smode1 = Smode1(word(0x10));
        assert_eq!((smode1.cmod(), smode1.lc()), if mode < 4 { (mode, 0) } else { (0, lc) });
        page[0x1ff0..].fill(0);
        copy.set_privileged_page(&page);
        assert_eq!(shown(&mut copy), shown(&mut gs), "mode {mode:#x}");
    }
}

#[test]
fn each_draw_shows_its_texture_before_and_its_target_after() {
    let mut gs = canvas(Rasterizer::Fast);
    let (frozen, mut traffic) = (gs.freeze(), gs.prologue());
    gs.set_recording(true);
    gs.cover(SPRITE, 0, 0x11);
    gs.cover(SPRITE, 0, 0x40_0022);
    // The second draw adds the target to itself.
    let tex0 = Tex0(0).with_tbw(1).with_tw(3).with_th(2);
    gs.set(&[(address::TEX0_1, tex0.0)]);
    gs.cover(SPRITE.with_tme(true), 0, 0xff_ffff);
    traffic.extend(gs.take_traffic());
    let doubled = gs.pixel(0, 0).to_le_bytes();

    let mut draws = FrameDraws::new(frozen, traffic);
    let list = draws.summaries();
    let list: Vec<_> = list.iter().map(|it| (&*it.shape, it.primitives, it.texture)).collect();
    assert_eq!(list, [("sprite", 2, None), ("sprite", 1, Some(0))]);
    for index in [1, 0, 1] {
        let view = draws.view(index).unwrap();
        let expected = [[0x22, 0, 0x40], [doubled[0], doubled[1], doubled[2]]][index];
        assert_eq!((view.target.width, &view.target.rgba[..3]), (64, &expected[..]));
        assert_eq!((view.bounds, view.texture.len()), ([0, 0, 8, 8], index));
        let frame = view.registers.iter().find(|register| register.name == "FRAME").unwrap();
        assert_eq!(frame.fields, "FBP=0x0 FBW=1 PSM=CT32 FBMSK=0x0");
    }
    let texture = &draws.view(1).unwrap().texture[0];
    assert_eq!((texture.width, texture.height), (8, 4));
    assert_eq!(texture.rgba[..4], [0x22, 0, 0x40, 255]);
    assert!(doubled[0] > 0x22 && draws.view(2).is_none());
}
