//! What the demo's scenes come to, against `tests/pins.tsv`.
//!
//! Every run leaves its pictures in `target/tmp/pins/`. `TWINSTEP_UPDATE=1` rewrites the file.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use twinstep_machine::{Buttons, Event, Machine, Options, PadState, Picture, Processor, Timing};
use xxhash_rust::xxh3::Xxh3;

use crate::demo::boot;
use crate::released::released_demo;

const HEADING: &str = "scene\tframe\tee_cycles\tstate_hash\tframe_hash\tsound_hash\n";

fn save(picture: &Picture, name: &str) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pins");
    fs::create_dir_all(&folder).unwrap();
    let file = fs::File::create(folder.join(format!("{name}.png"))).unwrap();
    let mut encoder = png::Encoder::new(file, picture.width, picture.height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fastest);
    encoder.write_header().unwrap().write_image_data(&picture.rgba).unwrap();
}

/// Runs to `frame`, and adds a row with the hash of all the sound on the way.
fn pin(rows: &mut String, machine: &mut Machine, scene: &str, frame: u64) {
    let mut sound = Xxh3::new();
    while machine.frames() < frame {
        assert_eq!(machine.run(), Event::Frame, "{scene}: {}", machine.diagnosis());
        sound.update(bytemuck::cast_slice(&machine.take_samples()));
    }
    assert_eq!(machine.unimplemented(), [], "{scene}");
    let picture = machine.picture();
    save(&picture, scene);
    assert!(picture.rgba.chunks(4).any(|pixel| pixel != &picture.rgba[..4]), "{scene} is blank");
    let (cycles, state, picture) = (machine.cycles(), machine.state_hash(), machine.frame_hash());
    let sound = sound.digest();
    writeln!(rows, "{scene}\t{frame}\t{cycles}\t{state:016x}\t{picture:016x}\t{sound:016x}")
        .unwrap();
}

fn demo(rows: &mut String) {
    let mut machine = boot(&Options::default());
    for (scene, frame) in [("movie", 30), ("title", 140), ("town", 300)] {
        pin(rows, &mut machine, scene, frame);
    }
    let symbols = &machine.elf().unwrap().symbols;
    let town_mode = symbols.lookup("townMode").unwrap().address;
    assert!(machine.poke(Processor::Ee, town_mode, &1_u32.to_le_bytes()));
    pin(rows, &mut machine, "festival", 340);

    let mut machine = boot(&Options { timing: Timing::Full, ..Options::default() });
    pin(rows, &mut machine, "town-with-full-timing", 300);
}

/// Each state goes on through a change of overlay.
fn released_states(rows: &mut String) {
    pin(rows, &mut released_demo("movie"), "0.1.0-movie-to-town", 220);
    for (state, start, end) in [("save", 200, 250), ("town", 410, 460)] {
        let mut machine = released_demo(state);
        pin(rows, &mut machine, &format!("0.1.0-{state}"), start);
        machine.set_pad(0, Some(PadState { buttons: Buttons::START, ..PadState::default() }));
        (0..4).for_each(|_| _ = machine.run());
        machine.set_pad(0, Some(PadState::default()));
        pin(rows, &mut machine, &format!("0.1.0-{state}-to-title"), end);
    }
}

#[test]
fn the_scenes_come_to_what_is_pinned() {
    let mut rows = HEADING.to_owned();
    demo(&mut rows);
    released_states(&mut rows);
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pins.tsv");
    if std::env::var_os("TWINSTEP_UPDATE").is_some() {
        fs::write(path, &rows).unwrap();
    }
    let pinned = fs::read_to_string(path).unwrap();
    assert!(
        rows.lines().eq(pinned.lines()),
        "the scenes have changed; see \"Pinned scenes\" in docs/robustness.md\n\
         pinned:\n{pinned}\nnow:\n{rows}"
    );
}
