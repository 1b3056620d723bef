//! How a run starts and ends, and what it leaves.

use crate::rig::{FOREVER, Rig, Running, address};

const SYSCALL: u32 = 0xc;

#[test]
fn a_run_leaves_its_picture_sound_and_report() {
    let rig = Rig::in_town();
    let report =
        rig.report("run demo --load-state town.state --frames 10 --screenshot a.png --wav a.wav");
    assert_eq!((&report["stop"], &report["frames"]), (&"frames".into(), &10.into()));
    assert_eq!(report["unimplemented"], serde_json::json!([]));
    let hooks = report["hooks"].as_array().unwrap();
    let clouds = hooks.iter().find(|hook| hook["name"] == "CLOUD::Move").unwrap();
    assert!(clouds["calls"].as_u64() > Some(0) && clouds["mismatches"] == 0, "{clouds}");

    let png = png::Decoder::new(std::io::Cursor::new(rig.read("a.png"))).read_info().unwrap();
    assert_eq!(png.info().size(), (512, 448));
    let mut wav = hound::WavReader::open(rig.path("a.wav")).unwrap();
    assert!(wav.duration().abs_diff(10 * 801) < 60, "{} samples", wav.duration());
    assert!(wav.samples::<i16>().any(|sample| sample.unwrap() > 1000));
}

#[test]
fn the_status_tells_an_exit_from_a_crash() {
    let rig = Rig::new();
    // Exit(7)
    rig.write_elf("exit.elf", &[0x2404_0007, 0x2403_0004, SYSCALL]);
    let report = rig.report("exit.elf");
    assert_eq!((&report["stop"], &report["exit_status"]), (&"exit".into(), &7.into()));
    // A store to an odd address.
    rig.write_elf("crash.elf", &[0xac00_0001]);
    rig.run("crash.elf --headless --report r.json").expect(3).says("crashed").says("0x00100000");
    assert_eq!(rig.json("r.json")["stop"], "crash");
}

#[test]
fn ctrl_c_and_termination_still_write_everything() {
    for signal in ["INT", "TERM"] {
        let rig = Rig::new();
        let mut run = rig.start("demo --headless --report r.json --wav a.wav --save-state s.state");
        run.hear("Twinstep demo");
        run.signal(signal);
        run.finish().expect(0);
        let interrupted = rig.json("r.json");
        assert_eq!(interrupted["stop"], "interrupted");
        assert!(hound::WavReader::open(rig.path("a.wav")).unwrap().duration() > 0);
        let resumed = rig.report("demo --load-state s.state --frames 0");
        assert_eq!(resumed["state_hash"], interrupted["state_hash"]);
    }
}

#[test]
fn the_clock_and_the_arguments_reach_the_guest_and_the_recording() {
    let rig = Rig::new();
    let hash = |flags: &str| {
        rig.run(&format!("demo --headless --frames 2 --report r.json {flags}")).expect(0);
        rig.json("r.json")["state_hash"].clone()
    };
    let with_both = hash("--record in.txt --clock 2010-05-06T07:08 -- one two");
    assert_ne!(with_both, hash("--clock 2010-05-06T07:08"));
    assert!(rig.text("in.txt").contains("clock 2010-05-06T07:08:00Z\nargument \"one\"\n"));
    assert_eq!(with_both, hash("--input in.txt"));
    rig.run("demo --headless --clock 1970-01-01").expect(2).says("2000 to 2099");
}

#[test]
fn patches_apply_by_group() {
    let (rig, at) = (Rig::new(), address("townMode"));
    let group = |name, value| format!("[{name}]\npatch=1,EE,{at:08x},word,{value:08x}\n");
    rig.write("a.pnach", group("Five", 5) + &group("Six", 6));
    let run = |flags| {
        rig.run(&format!("demo --headless --frames 1 --watch townMode --patch a.pnach {flags}"))
    };
    run("--patch-group five").expect(0).says("\"townMode\":5");
    run("").expect(0).says("\"townMode\":0").says("no named group");
    run("--patch-group seven").refuses(&["`seven`", "Five, Six"]);
}

#[test]
fn the_log_variable_turns_targets_on() {
    let rig = Rig::new();
    let line = "demo --headless --frames 6";
    assert_eq!(rig.run(line).expect(0).err, "");
    Running::start(rig.command(line).env("TWINSTEP_LOG", "iop_rpc"))
        .finish()
        .expect(0)
        .says("iop_rpc");
}

#[test]
fn with_no_display_it_points_to_headless() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &FOREVER);
    for line in ["", "a.elf", "run demo"].into_iter().filter(|_| cfg!(target_os = "linux")) {
        rig.run(line).refuses(&["--headless"]);
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Rig::new().run(&format!("completions {shell}")).expect(0).says("load-state");
    }
}
