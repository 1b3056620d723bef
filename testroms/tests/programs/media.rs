//! The movie and the streamed sound come out as the disc has them.

use std::process::Command;

use twinstep_formats::Disc;
use twinstep_machine::Buttons;
use twinstep_testroms::DEMO_DISC;

use crate::guest::Guest;

const WIDTH: usize = 640;
const HEIGHT: usize = 448;

fn disc_file(path: &str) -> Vec<u8> {
    Disc::from_static("disc", DEMO_DISC).unwrap().read_file(path).unwrap()
}

/// The movie's pictures as planes of Y, Cb and Cr.
fn decoded_by_ffmpeg() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("logo.m2v"), disc_file("PSS/LOGO.M2V")).unwrap();
    let arguments = "-nostdin -v error -i logo.m2v -vsync passthrough -f rawvideo -";
    let ran =
        Command::new("ffmpeg").args(arguments.split(' ')).current_dir(&folder).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    assert_eq!(String::from_utf8_lossy(&ran.stderr), "");
    ran.stdout
}

/// Red, green and blue by ITU-R BT.601.
fn colour(planes: &[u8], x: usize, y: usize) -> [f32; 3] {
    let luma = 1.164 * (f32::from(planes[y * WIDTH + x]) - 16.0).max(0.0);
    let [cb, cr] = [4, 5].map(|quarter| {
        f32::from(planes[quarter * WIDTH * HEIGHT / 4 + y / 2 * WIDTH / 2 + x / 2]) - 128.0
    });
    [1.596 * cr, -0.392 * cb - 0.813 * cr, 2.017 * cb].map(|tint| (luma + tint).clamp(0.0, 255.0))
}

/// The demo shows each line mixed with the one below it.
fn largest_difference(rgba: &[u8], planes: &[u8]) -> f32 {
    let differences = (0..WIDTH * (HEIGHT - 1)).flat_map(|at| {
        let [line, below] = [0, 1].map(|down| colour(planes, at % WIDTH, at / WIDTH + down));
        [0, 1, 2].map(|i| (line[i].midpoint(below[i]) - f32::from(rgba[4 * at + i])).abs())
    });
    differences.fold(0.0, f32::max)
}

#[test]
fn the_movie_shows_each_picture_for_two_fields_as_ffmpeg_decodes_it() {
    let mut guest = Guest::boot(DEMO_DISC);
    let mut fields = Vec::new();
    while fields.len() < 24 {
        guest.run(1);
        assert!(guest.machine.frames() < 100, "{}", guest.console);
        let picture = guest.machine.picture();
        if (picture.width, picture.height) == (WIDTH as u32, HEIGHT as u32) {
            fields.extend(picture.rgba.chunks(4).any(|pixel| pixel[0] > 0).then_some(picture.rgba));
        }
    }
    assert!(guest.console.contains("movie: 12 pictures (1 I, 4 P, 7 B)"), "{}", guest.console);
    assert!(fields.chunks(2).all(|pair| pair[0] == pair[1]));

    if !twinstep_testing::has_tools(&["ffmpeg"]) {
        return;
    }
    let expected = decoded_by_ffmpeg();
    let expected: Vec<_> = expected.chunks(WIDTH * HEIGHT * 3 / 2).collect();
    assert_eq!(expected.len(), 12);
    for (number, (pair, planes)) in fields.chunks(2).zip(expected).enumerate() {
        let difference = largest_difference(&pair[0], planes);
        assert!(difference <= 5.0, "picture {number} is off by {difference}");
    }
}

#[test]
fn the_looping_block_transfer_plays_every_sample_of_its_file_and_starts_again() {
    let pcm = disc_file("VOICE/FOUNTAIN.PCM");
    let blocks = pcm.as_chunks::<1024>().0.iter();
    let left: Vec<_> = blocks
        .flat_map(|block| block[..512].as_chunks().0)
        .map(|&b| i16::from_le_bytes(b))
        .collect();

    let mut guest = Guest::hurry(DEMO_DISC, Buttons::CROSS);
    // Core 1 passes on core 0 alone, with no reverb.
    for (register, value) in [(0x598, 0x00c), (0x78c, 0), (0x78e, 0)] {
        guest.machine.iop_mut().spu2.write(register, value);
    }
    guest.machine.take_samples();
    let mut heard = Vec::new();
    for _ in 0..130 {
        guest.run(1);
        heard.extend(guest.machine.take_samples());
    }

    // The input's volume is a quarter.
    let plays_file = |heard: &[[i16; 2]]| {
        heard.iter().zip(left.iter().cycle()).all(|(heard, file)| (heard[0] - file / 4).abs() <= 3)
    };
    assert!(heard.windows(left.len() + 8192).any(plays_file));
    assert!(!guest.console.contains("short"), "{}", guest.console);
}
