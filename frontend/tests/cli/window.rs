//! The window, on a display of its own, with real key and mouse events.

use std::io::Cursor;

use crate::rig::{Rig, Running, has_tools, hashes, wait_for};

const SIZE: [usize; 2] = [896, 672];

/// The launcher's second button.
const PLAY_THE_DEMO: [u32; 2] = [448, 236];

/// A button of the draw panel.
const EXPORT_ALL: [u32; 2] = [790, 107];

struct Desk {
    rig: Rig,
    display: String,
    server: Running,
}

impl Desk {
    fn new(rig: Rig) -> Option<Self> {
        has_tools(&["Xvfb", "xdotool"]).then_some(())?;
        let mut server = rig.program("Xvfb");
        let screen = format!("{}x{}x24", SIZE[0], SIZE[1]);
        server.args([
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-noreset",
            "-nocursor",
            "-fbdir",
            ".",
        ]);
        let mut server = Running::start(server.args(["-screen", "0", &screen]));
        let display = format!(":{}", server.first_line());
        // With no devices described, nothing can play through the tester's speakers.
        rig.write("alsa.conf", "");
        Some(Self { rig, display, server })
    }

    fn start(&self, line: &str) -> Running {
        let mut command = self.rig.command(line);
        command.env("DISPLAY", &self.display).env("ALSA_CONFIG_PATH", self.rig.path("alsa.conf"));
        Running::start(&mut command)
    }

    fn xdotool(&self, line: &str) -> String {
        let mut command = self.rig.program("xdotool");
        command.env("DISPLAY", &self.display).args(line.split_whitespace());
        Running::start(&mut command).finish().out
    }

    fn title(&self) -> String {
        self.xdotool("search --onlyvisible --name Twinstep getwindowname")
    }

    /// There is no window manager to give the window the keyboard.
    fn focus(&self, title: &str) {
        wait_for(title, || self.title().contains(title).then_some(()));
        self.xdotool("search --name Twinstep windowfocus --sync");
    }

    /// The pointer rests first, so that egui knows what is under it.
    fn click(&self, [x, y]: [u32; 2]) {
        self.xdotool(&format!("mousemove {x} {y} sleep 0.3 click 1"));
    }

    /// Waits until the game is paused at a frame that suits.
    fn paused_at(&self, suits: impl Fn(u64) -> bool) -> u64 {
        let frame = || self.title().split_once("at frame ")?.1.split_once(')')?.0.parse().ok();
        wait_for("a pause", || frame().filter(|&frame| suits(frame)))
    }

    /// The screen's pixels, as red, green and blue.
    fn screen(&self) -> Vec<[u8; 3]> {
        let dump = self.rig.read("Xvfb_screen0");
        let pixels = &dump[dump.len() - SIZE[0] * SIZE[1] * 4..];
        pixels.as_chunks().0.iter().map(|&[blue, green, red, _]| [red, green, blue]).collect()
    }

    /// Whether the middle of the screen is this picture, scaled by nearest pixel.
    fn shows(&self, png: &str) -> bool {
        let mut reader = png::Decoder::new(Cursor::new(self.rig.read(png))).read_info().unwrap();
        let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut rgb).unwrap();
        let (width, height, screen) = (frame.width as usize, frame.height as usize, self.screen());
        let on_screen = |at: usize, of: usize, side: usize| (2 * at + 1) * side / (2 * of);
        (height / 8..height * 3 / 4).flat_map(|y| (0..width).map(move |x| (x, y))).all(|(x, y)| {
            let shown =
                screen[on_screen(y, height, SIZE[1]) * SIZE[0] + on_screen(x, width, SIZE[0])];
            shown == rgb[(y * width + x) * 3..][..3]
        })
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.server.signal("TERM");
    }
}

#[test]
fn the_town_is_played_paused_saved_rewound_and_replayed() {
    let Some(desk) = Desk::new(Rig::in_town()) else { return };
    let rig = &desk.rig;
    std::fs::create_dir(rig.path("home")).unwrap();
    rig.write("home/settings.toml", "smooth = false\n[keyboard]\nr1 = \"Z\"\n");
    let mut run = desk.start("demo --load-state town.state --record rec.txt --report window.json");
    run.hear("playing without sound");
    desk.focus("demo");
    desk.xdotool("key space");
    let paused = desk.paused_at(|_| true);
    desk.xdotool("keydown z key n key n key n key n key n");
    let stepped = desk.paused_at(|frame| frame == paused + 5);
    desk.xdotool("keyup z key F12 key F5 key F8");
    run.hear("cannot be loaded into a recording");
    assert_eq!(rig.path("home/screenshots").read_dir().unwrap().count(), 1);

    desk.xdotool("keydown BackSpace");
    desk.paused_at(|frame| frame < stepped);
    desk.xdotool("keyup BackSpace keydown z key n key n key n key n");
    wait_for("the picture of a headless run", || {
        let frame = desk.paused_at(|_| true);
        desk.xdotool("key F5");
        let slot =
            rig.path("home/states").read_dir().ok()?.next()?.ok()?.path().join("slot1.state");
        rig.report(&format!("demo --load-state {} --frames 0 --screenshot a.png", slot.display()));
        (desk.shows("a.png") && frame == desk.paused_at(|_| true)).then_some(())
    });
    run.signal("TERM");
    run.finish().expect(0);
    assert!(rig.text("rec.txt").contains("hold R1"));
    assert_eq!(hashes(&rig.report("demo --input rec.txt")), hashes(&rig.json("window.json")));
}

#[test]
fn the_card_and_the_recording_are_written_when_the_display_goes_away() {
    let Some(desk) = Desk::new(Rig::in_town()) else { return };
    let rig = &desk.rig;
    rig.write("save.txt", "0 call ccCardSave\n");
    let flags = "--input save.txt --card1 card.ps2 --record rec.txt --report window.json";
    let mut run = desk.start(&format!("demo --load-state town.state {flags}"));
    desk.focus("demo");
    run.hear("card: save: VISITS");
    desk.server.signal("TERM");
    run.finish().expect(2).says("lost its display");
    assert!(crate::cards::has_save(&rig.read("card.ps2")));
    assert_eq!(hashes(&rig.report("demo --input rec.txt")), hashes(&rig.json("window.json")));
}

#[test]
fn a_sound_device_that_appears_late_is_found() {
    let Some(desk) = Desk::new(Rig::new()) else { return };
    let mut run = desk.start("demo");
    run.hear("playing without sound");
    // ALSA reads its description again when another file has taken its place.
    desk.rig.write("new.conf", "pcm.default { type null }\n");
    std::fs::rename(desk.rig.path("new.conf"), desk.rig.path("alsa.conf")).unwrap();
    run.hear("a sound device has been found");
    run.signal("TERM");
    assert!(!run.finish().expect(0).err.contains("ALSA lib"));
}

#[test]
fn the_launcher_starts_the_demo_and_leaves_faulty_settings_alone() {
    let Some(desk) = Desk::new(Rig::new()) else { return };
    std::fs::create_dir(desk.rig.path("home")).unwrap();
    desk.rig.write("home/settings.toml", "volume = loud\n");
    let mut run = desk.start("");
    run.hear("settings.toml: line 1");
    desk.focus("Twinstep");
    wait_for("the launcher", || desk.screen().contains(&[255; 3]).then_some(()));
    desk.xdotool(&format!("mousemove {} {} click 1", PLAY_THE_DEMO[0], PLAY_THE_DEMO[1]));
    run.hear("Twinstep demo");
    desk.xdotool("key F11 key space");
    desk.paused_at(|_| true);
    run.signal("INT");
    run.finish().expect(0);
    assert_eq!(desk.rig.text("home/settings.toml"), "volume = loud\n");
    assert!(desk.rig.path("home/cards/card1.ps2").is_file());
}

/// The only file in a folder of the rig's, once there is one with this ending.
fn only_file(rig: &Rig, folder: &str, ending: &str) -> String {
    wait_for(ending, || {
        let paths = rig.path(folder).read_dir().ok()?.flatten().map(|entry| entry.path());
        paths.map(|path| path.display().to_string()).find(|path| path.ends_with(ending))
    })
}

#[test]
fn a_state_opens_its_game_whose_video_has_each_frame_and_whose_textures_export() {
    let Some(desk) = Desk::new(Rig::in_town()).filter(|_| has_tools(&["ffmpeg", "ffprobe"])) else {
        return;
    };
    let rig = &desk.rig;
    let run = desk.start("town.state");
    desk.focus("demo");
    desk.xdotool("key space");
    let paused = desk.paused_at(|frame| frame >= 200);
    desk.xdotool("key F10 key n key n key n key n key n key n");
    desk.paused_at(|frame| frame == paused + 6);
    desk.xdotool("key F10");
    let mut probe = rig.program("ffprobe");
    probe.args(["-count_frames", "-of", "csv", "-show_entries"]);
    probe.arg("stream=codec_type,width,height,nb_read_frames");
    let streams = Running::start(probe.arg(only_file(rig, "home/videos", ".mp4"))).finish();
    streams.expect(0).says("video,598,448,6").says("audio");

    desk.xdotool("key F9");
    desk.paused_at(|frame| frame > paused + 6);
    let textures = wait_for("the draw panel", || {
        desk.click(EXPORT_ALL);
        rig.path("home/screenshots").read_dir().ok()?.next()?.ok()
    });
    run.signal("TERM");
    run.finish().expect(0);
    assert!(textures.path().read_dir().unwrap().count() > 20);
}

#[test]
fn it_runs_on_wayland_and_writes_its_files_when_the_compositor_goes_away() {
    if !has_tools(&["weston"]) {
        return;
    }
    let rig = Rig::in_town();
    rig.write("alsa.conf", "");
    let mut weston = rig.program("weston");
    weston.args(["--backend=headless-backend.so", "--shell=kiosk-shell.so", "--socket=wayland"]);
    let weston = Running::start(weston.arg("--no-config"));
    wait_for("the compositor", || rig.path("wayland").exists().then_some(()));
    let mut command = rig.command("town.state --report window.json");
    command.envs([("WAYLAND_DISPLAY", "wayland"), ("WAYLAND_DEBUG", "1")]);
    let mut run = Running::start(command.env("ALSA_CONFIG_PATH", rig.path("alsa.conf")));
    run.hear("demo - Twinstep");
    run.hear(".attach(wl_buffer");
    weston.signal("TERM");
    run.finish().expect(2).says("lost its display");
    assert_eq!(rig.json("window.json")["first_frame"], 200);
}
