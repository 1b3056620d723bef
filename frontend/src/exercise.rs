//! What people type and what tools send, with what must hold for any of it. The property tests and
//! the fuzzers share it.

use std::cell::RefCell;
use std::sync::Arc;

use twinstep_hle::analysis::{Bench, CaseFile, Image, Names, Plan, Signatures};
use twinstep_hle::{DEMO, Event, Game, Mode, Options, Script, packs};

use crate::debug::pine::{SUCCESS, Served, answer};

const NAME: &str = "input";

/// The demo in its town, where its overlay is loaded and its pointers lead somewhere.
fn town() -> Game {
    let (packs, modes) = (packs::all(), vec![("all".into(), Mode::Off)]);
    let mut game = Game::start(DEMO, &Options { packs, modes, ..Options::default() }).unwrap();
    let init = game.function("CLOUD::Init").unwrap().symbol.address;
    game.set_breakpoint(init, true);
    while game.resume().unwrap() != Event::Breakpoint || game.describe(init) != "CLOUD::Init" {}
    game.set_breakpoint(init, false);
    game
}

thread_local! {
    /// It keeps what each input does to it, since a fresh one would cost more than the input.
    static GAME: RefCell<Game> = RefCell::new(town());
    static BENCH: RefCell<Bench> =
        RefCell::new(GAME.with_borrow_mut(|game| game.bench().unwrap()));
}

/// A script or a recording is read, or refused with its line.
pub fn script(bytes: &[u8]) {
    if let Err(error) = Script::parse(NAME, &String::from_utf8_lossy(bytes)) {
        assert!(error.to_string().starts_with(&format!("{NAME}: line ")));
    }
}

impl Served for Game {
    fn game(&mut self) -> &mut Game {
        self
    }

    fn save_slot(&mut self, _: u8) -> anyhow::Result<()> {
        Ok(())
    }

    fn load_slot(&mut self, _: u8) -> anyhow::Result<()> {
        Ok(())
    }
}

/// A request's commands get a bounded answer or a refusal.
pub fn pine(bytes: &[u8]) {
    let reply = GAME.with_borrow_mut(|game| answer(bytes, game, false));
    assert!(reply.is_none_or(|reply| reply[0] == SUCCESS && reply.len() < 450_000));
}

/// A path or a function on the first line, and a value or an argument on each of the others.
pub fn typed(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<_> = text.lines().collect();
    let Some((&name, values)) = lines.split_first() else { return };
    GAME.with_borrow_mut(|game| {
        let is_known = game.read(name).is_ok();
        for value in values {
            assert!(game.write(name, value).is_err() || is_known);
        }
        _ = game.function(name);
        _ = game.call("fieldrand", values).map(|called| called.to_string());
    });
}

/// Saved cases are replayed, and signatures are looked for in the program.
pub fn hook_file(bytes: &[u8]) {
    match CaseFile::parse(NAME, bytes) {
        Ok(CaseFile { cases }) => BENCH.with_borrow_mut(|bench| {
            let Some(hook) = cases.first().map(|case| case.hook.clone()) else { return };
            let plan = Plan { cases: 0, recorded: cases, shrink: false, ..Plan::default() };
            _ = bench.run(&hook, &plan, &mut |_| {}).map(|verdict| verdict.to_string());
        }),
        Err(error) => assert!(error.to_string().starts_with(NAME)),
    }
    if let Ok(signatures) = Signatures::parse(NAME, bytes) {
        GAME.with_borrow_mut(|game| {
            let elf = Arc::clone(&game.image().unwrap().elf);
            let names = Names { signatures: vec![signatures], ..Names::default() };
            Image::new(elf, None, names, &[]).functions();
        });
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::TestRunner;

    use super::*;

    /// With `TWINSTEP_SEEDS=FOLDER`, it also leaves the sound inputs there for the fuzzer.
    fn spoil(name: &str, seeds: &[impl AsRef<[u8]>], exercise: fn(&[u8])) {
        if let Some(folder) = std::env::var_os("TWINSTEP_SEEDS") {
            for (number, seed) in seeds.iter().enumerate() {
                let path = Path::new(&folder).join(format!("{name}/seed-{number}"));
                crate::folders::write(&path, seed.as_ref()).unwrap();
            }
        }
        let cases = std::env::var("TWINSTEP_CASES").map_or(200, |cases| cases.parse().unwrap());
        let config = ProptestConfig { cases, failure_persistence: None, ..Default::default() };
        let byte = prop_oneof![any::<u8>(), prop::sample::select(b"\0\x010189f-.[];:\"\n ")];
        let edits = prop::collection::vec((any::<Index>(), byte, any::<bool>()), 1..4);
        let outcome = TestRunner::new(config).run(&(0..seeds.len(), edits), |(seed, edits)| {
            let mut bytes = seeds[seed].as_ref().to_vec();
            for (at, byte, replace) in edits {
                let at = at.index(bytes.len());
                bytes.splice(at..at + usize::from(replace), [byte]);
            }
            exercise(&bytes);
            Ok(())
        });
        outcome.unwrap();
    }

    #[test]
    fn spoilt_inputs_are_read_or_refused() {
        let scripts = [
            "120 press START, X\n+30: pad2 hold UP+L2=0.5 for 60 frames # a\n9 release all\n\
             300 stick right -0.5 0 // b\n1 unplug\n400 write seed = 1\n5 call f \"a\" [1, 2]\n\
             6 hook all=verify\n600 end",
            "twinstep-input 1\nprogram 5d0c\ntiming-revision 1\nhash-version 1\ntiming full\n\
             clock 2003-02-11T03:00\nargument \"a\"\nstate b\nhook f=off\n0 registers 8c\n0 hash 3f",
        ];
        assert!(scripts.iter().all(|script| Script::parse(NAME, script).is_ok()));
        spoil("script", &scripts, script);
        let request = b"\x02\0\0\x10\0\x06\0\0\x10\x01abcd\x08\x09\x01\x0b\x0c\x0d\x0e\x0f";
        spoil("pine", &[request], pine);

        let wanted = |bench: &mut Bench| bench.hook_names();
        let hooks = BENCH.with_borrow_mut(wanted);
        let files = GAME.with_borrow_mut(|game| {
            for hook in &hooks {
                game.capture(hook, 1).unwrap();
            }
            game.run(20).unwrap();
            let cases = game.take_captures().into_iter();
            let mut files: Vec<_> =
                cases.map(|case| CaseFile { cases: vec![case] }.to_json()).collect();
            assert!(files.len() > 2);
            let is_small = |f: &twinstep_hle::analysis::Located| f.symbol.name.contains("rand");
            files.push(Signatures::of(game.image().unwrap(), is_small).to_json());
            files
        });
        spoil("hook_file", &files, hook_file);
        let lines = [
            "seed\n-0x1f",
            "plw.player->pos[0]\n1.5",
            "ccSys->0x358:u32\nseed",
            "0x1000+4:mat4\n[1.0,2;3]\n\"a\"",
        ];
        spoil("typed", &lines, typed);
    }
}
