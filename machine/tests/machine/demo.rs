//! The demo disc: determinism and snapshots.

use twinstep_formats::Disc;
use twinstep_machine::{Backend, Event, Machine, Options, Program, Snapshot, Timing};

use crate::asm::Asm;

pub fn boot(options: &Options) -> Machine {
    Machine::boot(&Program::from_static("demo", twinstep_testroms::DEMO_DISC).unwrap(), options)
        .unwrap()
}

/// Runs to frame `end`, and returns the cycle count, both hashes and the last frame's sound.
fn run_to(machine: &mut Machine, end: u64) -> (u64, u64, u64, Vec<[i16; 2]>) {
    while machine.frames() < end {
        machine.take_samples();
        assert_eq!(machine.run(), Event::Frame, "{}", machine.diagnosis());
    }
    (machine.cycles(), machine.state_hash(), machine.frame_hash(), machine.take_samples())
}

#[test]
fn back_ends_and_threads_change_nothing() {
    let mut plain = boot(&Options { backend: Backend::Interpreter, ..Options::default() });
    let mut fast = boot(&Options { workers: 3, ..Options::default() });
    for frame in [100, 300] {
        assert_eq!(run_to(&mut plain, frame), run_to(&mut fast, frame), "frame {frame}");
    }
    assert_eq!(fast.unimplemented(), []);
    assert_eq!(plain.take_console(), fast.take_console());
    let work = fast.work();
    assert!(work.triangles > 10_000, "{work:?}");
    assert!(
        !cfg!(target_arch = "x86_64") || work.ee_interpreted * 100 < work.ee_recompiled,
        "{work:?}"
    );
}

#[test]
fn restoring_equals_continuing() {
    let mut continued = boot(&Options::default());
    let mut restored = boot(&Options { workers: 1, ..Options::default() });
    // Through the reboot, module loading, the movie, the title and the town, and off the frame's edge.
    for frame in [3, 20, 60, 110, 170, 250] {
        run_to(&mut continued, frame);
        for _ in 0..500 {
            continued.step();
        }
        restored.restore(&Snapshot::from_bytes(&continued.snapshot().to_bytes()).unwrap()).unwrap();
        let end = continued.frames() + 8;
        assert_eq!(run_to(&mut restored, end), run_to(&mut continued, end), "from frame {frame}");
    }
}

#[test]
fn a_wrong_or_damaged_state_is_refused_and_changes_nothing() {
    let mut machine = boot(&Options::default());
    let before = run_to(&mut machine, 2).1;
    let other = Asm::default().exit().boot(&Options::default()).snapshot();
    assert!(
        machine
            .restore(&other)
            .unwrap_err()
            .to_string()
            .contains("another program (host:test.elf)")
    );
    let mut half = machine.snapshot();
    half.put(&twinstep_machine::MACHINE, &7);
    assert!(machine.restore(&half).unwrap_err().to_string().contains("section `machine`"));
    assert_eq!(machine.state_hash(), before);

    let mut bytes = machine.snapshot().to_bytes();
    bytes[1000] ^= 1;
    assert!(Snapshot::from_bytes(&bytes).unwrap_err().to_string().contains("checksum"));
    assert!(Snapshot::from_bytes(&bytes[..12]).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn a_state_goes_on_under_its_own_timing_or_is_refused() {
    for (timing, other, name) in
        [(Timing::Full, Timing::Pipeline, "full"), (Timing::Pipeline, Timing::Full, "pipeline")]
    {
        let mut continued = boot(&Options { timing, ..Options::default() });
        run_to(&mut continued, 5);
        let state = continued.snapshot();
        let mut restored = boot(&Options { timing: other, ..Options::default() });
        run_to(&mut restored, 8);
        restored.restore(&state).unwrap();
        assert_eq!(restored.options().timing, timing);
        assert_eq!(run_to(&mut restored, 12), run_to(&mut continued, 12));

        let mut strict =
            boot(&Options { timing: other, timing_is_required: true, ..Options::default() });
        let error = strict.restore(&state).unwrap_err().to_string();
        assert!(error.contains(&format!("`--timing {name}`")), "{error}");
        assert_eq!((strict.options().timing, strict.frames()), (other, 0));
    }
}

#[test]
fn a_state_is_refused_with_a_disc_whose_data_differs() {
    let with_image = |bytes: Vec<u8>| {
        let program = Program::from_disc("copy", Disc::from_bytes("copy", bytes).unwrap());
        Machine::boot(&program.unwrap(), &Options::default()).unwrap()
    };
    let mut machine = boot(&Options::default());
    run_to(&mut machine, 30);
    let state = Snapshot::from_bytes(&machine.snapshot().to_bytes()).unwrap();
    let image = twinstep_testroms::DEMO_DISC;
    with_image([image, &[0; 4096]].concat()).restore(&state).unwrap();

    let files = machine.program().disc.as_ref().unwrap().files().unwrap();
    let overlay = &files.iter().find(|file| file.0.contains(".PRG")).unwrap().1;
    let mut edited = image.to_vec();
    edited[overlay.lba as usize * 2048 + 1000] ^= 1;
    let error = with_image(edited).restore(&state).unwrap_err().to_string();
    assert!(error.contains("copy has the same program, but its data differs"), "{error}");

    let alone = Program { disc: None, ..machine.program().clone() };
    let error = Machine::boot(&alone, &Options::default()).unwrap().restore(&state).unwrap_err();
    assert!(error.to_string().contains("needs the disc"), "{error}");
}
