//! Clips made by ffmpeg, against ffmpeg's own decoding.

use std::process::Command;

use crate::driver::{CSC, Driver};
use crate::player::{Frame, Player};

const WIDTH: usize = 160;
const HEIGHT: usize = 96;

struct Clip {
    stream: Vec<u8>,
    decoded: Vec<u8>,
}

fn clip(options: &str) -> Option<Clip> {
    if !twinstep_testing::has_tools(&["ffmpeg"]) {
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let ffmpeg = |arguments: &str, output: &str| {
        let mut command = Command::new("ffmpeg");
        command.args(["-nostdin", "-v", "error"]).args(arguments.split_whitespace()).arg(output);
        assert!(command.current_dir(&folder).status().unwrap().success());
        std::fs::read(folder.path().join(output)).unwrap()
    };
    let source = format!("-f lavfi -i testsrc2=size={WIDTH}x{HEIGHT}:rate=25 -frames:v 13");
    let stream = ffmpeg(&format!("{source} -threads 1 {options} -f rawvideo"), "clip.m2v");
    let decoded = ffmpeg("-i clip.m2v -vsync passthrough -pix_fmt yuv420p -f rawvideo", "clip.yuv");
    Some(Clip { stream, decoded })
}

fn psnr(ours: &[u8], theirs: &[u8]) -> f64 {
    let error: f64 = ours.iter().zip(theirs).map(|(a, b)| f64::from(a.abs_diff(*b)).powi(2)).sum();
    10.0 * (255.0 * 255.0 * ours.len() as f64 / error).log10()
}

fn check(options: &str) -> Option<Player> {
    let clip = clip(&format!("-g 12 -bf 2 {options}"))?;
    let [player, starved] = [64, 1].map(|burst| {
        let mut player = Player::new(&clip.stream, burst);
        player.play();
        player
    });
    assert!(player.pictures[1..].iter().all(|&count| count > 0), "{:?}", player.pictures);
    assert!(player.frames == starved.frames);
    let size = WIDTH * HEIGHT * 3 / 2;
    assert_eq!(player.frames.len() * size, clip.decoded.len());
    let frames = player.frames.iter().zip(clip.decoded.chunks(size));
    let worst = frames.map(|(ours, theirs)| psnr(&ours.concat(), theirs)).fold(f64::MAX, f64::min);
    println!("worst frame {worst:.1} dB: {options}");
    assert!(worst >= 45.0, "{worst:.1} dB");
    Some(player)
}

#[test]
fn mpeg2_with_i_p_and_b_pictures() {
    check("-c:v mpeg2video -q:v 4");
}

#[test]
fn mpeg2_with_large_levels_and_the_other_tables() {
    check("-c:v mpeg2video -vf noise=alls=60:allf=t -qmin 1 -q:v 1 -intra_vlc 1 -dc 10");
}

#[test]
fn interlaced_mpeg2_with_its_own_matrices_and_changing_quantisers() {
    let matrix = |step: u32| {
        (0..64u32).map(|i| (8 + i * step % 47).to_string()).collect::<Vec<_>>().join(",")
    };
    let player = check(&format!(
        "-c:v mpeg2video -vf scroll=h=0.02,interlace -flags +ildct+ilme -alternate_scan 1 -dc 9 \
         -non_linear_quant 1 -qmax 28 -b:v 300k -scplx_mask 0.4 -intra_matrix {} -inter_matrix {}",
        matrix(3),
        matrix(5),
    ));
    assert!(player.is_none_or(|player| player.field_dcts > 0 && player.field_motions > 0));
}

#[test]
fn mpeg1() {
    check("-c:v mpeg1video -qmin 1 -q:v 1");
}

fn macroblocks(frame: &Frame) -> Vec<u8> {
    let mut raw = Vec::new();
    for address in 0..WIDTH * HEIGHT / 256 {
        let (column, row) = (address % (WIDTH / 16), address / (WIDTH / 16));
        for (plane, size) in frame.iter().zip([16, 8, 8]) {
            let lines = plane.chunks(WIDTH / 16 * size).skip(row * size).take(size);
            raw.extend(lines.flat_map(|line| &line[column * size..][..size]));
        }
    }
    raw
}

#[test]
fn idec_gives_what_bdec_and_csc_give() {
    let options = "-c:v mpeg2video -g 1 -vf scroll=h=0.02,interlace -flags +ildct -scplx_mask 0.4";
    let Some(clip) = clip(options) else { return };
    let mut player = Player::new(&clip.stream, 8);
    player.play();
    let raw: Vec<u8> = player.frames.iter().flat_map(macroblocks).collect();
    for (format, burst) in [(0, 1), (3 << 26, 64)] {
        let expected = Driver::new(&raw, burst).command(CSC | format | (raw.len() / 384) as u32);
        let mut player = Player::new(&clip.stream, burst);
        player.idec = Some((format, Vec::new()));
        player.play();
        assert!(!expected.is_empty() && player.idec.unwrap().1 == expected);
    }
}
