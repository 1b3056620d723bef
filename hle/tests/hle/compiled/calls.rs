//! Calls from outside of functions that need the machine.

use twinstep_hle::files::Output;
use twinstep_hle::{
    Game, Global, Guest, Mode, Notice, Options, Pack, Program, Replay, Script, Snapshot, guest_fn,
};

use super::{PROGRAMS, number, play, report, waiting};

const BLANKS: Global<i32> = Global::new("blanks");
const INTC_STAT: u32 = 0x1000_f000;

#[guest_fn("send")]
fn send(g: &mut Guest, n: u32) -> u32;

#[guest_fn("nap")]
fn nap(g: &mut Guest, lines: i32, status: &mut [i32; 12]) -> i32;

fn running(program: &Program) -> Game {
    play(program, &Pack::new("none"), Mode::Off, 2)
}

fn scripted(program: &Program, script: Script) -> Game {
    Game::from_program(program, &Options { script: Some(script), ..Options::default() }).unwrap()
}

#[test]
fn a_function_that_makes_a_system_call_or_a_transfer_or_waits_can_be_called() {
    for program in &*PROGRAMS {
        let mut game = running(program);
        let threads = game.threads().len();
        let first = game.call("create_semaphore", &[]).unwrap().v0;
        assert_eq!((first, game.call("create_semaphore", &[]).unwrap().v0), (2, 3));

        let sent = game.call("send", &["77"]).unwrap();
        let writes: Vec<_> = sent.writes.iter().map(|it| (&*it.place, it.new)).collect();
        assert_eq!((sent.v0, writes), (77, vec![("packet+0x14", 77)]));

        let blanks = number(&game, "blanks");
        assert!(game.call("await_handler", &[]).unwrap().v0 > blanks);
        assert_eq!(game.threads().len(), threads);
    }
}

#[test]
fn the_game_goes_on_while_the_call_sleeps_and_what_the_kernel_wrote_is_told() {
    for program in &*PROGRAMS {
        let mut game = running(program);
        let (rounds, frame) = (number(&game, "rounds"), game.frames_run());
        let called = game.call("nap", &["1000", "[0;12]"]).unwrap();
        assert_eq!((called.v0, game.frames_run() - frame), (1000, 4));
        assert!(number(&game, "rounds") >= rounds + 3 && called.cycles > 18_000_000);
        assert_eq!((&*called.writes[0].place, called.writes[0].new), ("argument 2[0]", 1));
    }
}

#[test]
fn a_call_from_main_leaves_the_game_at_main() {
    for program in &*PROGRAMS {
        let mut game = Game::at_main(program, &Options::default()).unwrap();
        let before = game.registers();
        assert_eq!(game.call("create_semaphore", &[]).unwrap().v0, 0);
        let after = game.registers();
        assert_eq!((after.pc, after.gpr, game.frames_run()), (before.pc, before.gpr, 0));
    }
}

#[test]
fn a_closure_can_do_all_that_a_twin_can() {
    for program in &*PROGRAMS {
        let mut game = running(program);
        let seen = game.with(|g| {
            let (parameters, mut status) = (g.local([0, 9, 0, 0, 0, 0]), [0; 12]);
            let semaphore = g.syscall(0x40, &[parameters.address()]);
            let before = g[BLANKS];
            while g[BLANKS] == before {
                g.pause();
            }
            g.write_device(INTC_STAT, 8_u32);
            while g.read_device::<u32>(INTC_STAT) & 8 == 0 {}
            (semaphore, send(g, 31), nap(g, 10, &mut status), status[0])
        });
        assert_eq!(seen, Ok((2, 31, 10, 1)));
        let rounds = number(&game, "rounds");
        game.run(3).unwrap();
        assert!(number(&game, "rounds") > rounds);
    }
}

#[test]
fn a_call_that_fails_on_the_machine_changes_nothing() {
    for program in PROGRAMS.iter().take(1) {
        let mut game = running(program);
        let before = game.state_hash();
        game.set_budget(25_000);
        for (function, why) in [
            ("sleep_for_ever", "does not return within 3 frames"),
            ("crash_late", "the program crashed"),
            ("count_for_ever", "does not return within the budget"),
        ] {
            let error = game.call(function, &[]).unwrap_err();
            assert!(error.is_guest_failure() && error.to_string().contains(why), "{error}");
            assert_eq!(game.state_hash(), before);
        }
        let error = game.with(|g| assert_eq!(send(g, 1), 0, "too late")).unwrap_err();
        assert!(error.to_string().contains("too late"), "{error}");
        assert_eq!(game.state_hash(), before);
        assert_eq!(game.call("send", &["5"]).unwrap().v0, 5);
    }
}

#[test]
fn twins_that_are_waiting_or_being_compared_take_no_harm() {
    for program in &*PROGRAMS {
        let [off, verified, _] = [Mode::Off, Mode::Verify, Mode::Native].map(|mode| {
            let mut game = play(program, &waiting::all(), mode, 2);
            for _ in 0..3 {
                game.call("nap", &["300", "[0;12]"]).unwrap();
                game.call("create_semaphore", &[]).unwrap();
            }
            let waiter = report(&game, "await_handler");
            assert!(game.mismatches().is_empty() && waiter.not_comparable == 0, "{waiter:?}");
            assert!(number(&game, "rounds") > 6);
            game.state_hash()
        });
        assert_eq!(off, verified);
    }
}

#[test]
fn a_recording_replays_such_calls() {
    for program in PROGRAMS.iter().take(1) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rec.txt");
        let options = Options { record: Some(Output::new(&path)), ..Options::default() };
        let mut game = Game::from_program(program, &options).unwrap();
        game.run(2).unwrap();
        game.call("nap", &["600", "[0;12]"]).unwrap();
        game.call("crash_late", &[]).unwrap_err();
        game.call("send", &["9"]).unwrap();
        game.write("late_sum", "1").unwrap();
        game.run(2).unwrap();
        game.finish().unwrap();

        let mut again = scripted(program, Script::open(&path).unwrap());
        again.run(again.script_end().unwrap()).unwrap();
        assert_eq!(
            (again.replay(), again.state_hash()),
            (Some(Replay::Matched), game.state_hash())
        );
    }
}

#[test]
fn a_scripts_call_is_told_when_it_returns_and_a_state_saved_meanwhile_goes_on_with_it() {
    for program in PROGRAMS.iter().take(1) {
        let script = |text| Script::parse("typed", text).unwrap();
        let mut game = scripted(program, script("2 call nap 600 [0;12]"));
        game.run(3).unwrap();
        let state = game.snapshot().unwrap().to_bytes();
        game.run(4).unwrap();
        let [Notice::Called(text)] = &game.take_notices()[..] else { panic!("no call was told") };
        assert!(text.starts_with("frame 5: nap\n  result  v0 = 600"), "{text}");

        let mut restored = running(program);
        restored.restore(&Snapshot::from_bytes(&state).unwrap()).unwrap();
        restored.run(4).unwrap();
        assert_eq!(restored.state_hash(), game.state_hash());

        let mut game = scripted(program, script("2 call nap 600 [0;12]\n3 call send 1"));
        assert!(game.run(4).unwrap_err().to_string().contains("an earlier call is still waiting"));
    }
}
