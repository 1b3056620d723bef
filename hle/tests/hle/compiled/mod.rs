//! Twins of functions that a real compiler has built, under both calling conventions.

mod calls;
mod discovery;
mod following;
mod mods;
mod runaways;
mod signatures;
mod trust;
mod waiting;

use std::process::Command;
use std::sync::LazyLock;

use twinstep_hle::{Game, HookReport, Mode, Options, Pack, Program};

const COMPILER: &str = "mipsel-linux-gnu-gcc";

/// `program.c` for EABI and for n32; or nothing, without the compiler.
static PROGRAMS: LazyLock<Vec<Program>> =
    LazyLock::new(|| build_for_each_abi(include_str!("program.c"), ""));

fn build_for_each_abi(source: &str, flags: &str) -> Vec<Program> {
    if !twinstep_testing::has_tools(&[COMPILER]) {
        return Vec::new();
    }
    [("-mabi=eabi -mgp64 -mlong32", "elf32ltsmip"), ("-mabi=n32", "elf32ltsmipn32")]
        .map(|target| build(source, flags, target))
        .into()
}

fn build(source: &str, flags: &str, (abi, emulation): (&str, &str)) -> Program {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("program.c"), source).unwrap();
    for line in [
        format!(
            "{COMPILER} {abi} {flags} -march=r5900 -mhard-float -msingle-float -mno-llsc -mno-abicalls \
             -fno-pic -G0 -O2 -ffreestanding -fno-stack-protector -c program.c"
        ),
        "mipsel-linux-gnu-objcopy -R .MIPS.abiflags -R .reginfo program.o".into(),
        format!(
            "mipsel-linux-gnu-ld -m {emulation} -N -Ttext=0x100000 -e __start program.o -o program.elf"
        ),
    ] {
        let mut words = line.split_whitespace();
        let ran =
            Command::new(words.next().unwrap()).args(words).current_dir(&folder).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    }
    Program { folder: None, ..Program::open(folder.path().join("program.elf")).unwrap() }
}

/// With no mode, as a user who gives no `--hle` has it.
fn start(program: &Program, pack: &Pack, mode: Option<Mode>) -> Game {
    let modes = Vec::from_iter(mode.map(|mode| ("all".into(), mode)));
    Game::from_program(program, &Options { packs: vec![pack.clone()], modes, ..Options::default() })
        .unwrap()
}

fn play(program: &Program, pack: &Pack, mode: Mode, frames: u64) -> Game {
    let mut game = start(program, pack, Some(mode));
    game.run(frames).unwrap();
    game
}

fn number(game: &Game, global: &str) -> i64 {
    game.read(&format!("{global}:i32")).unwrap().as_i64().unwrap()
}

/// What the program has worked out, which does not depend on timing.
fn sums(game: &Game) -> [i64; 4] {
    ["rounds", "signatures_sum", "waiting_sum", "late_sum"].map(|global| number(game, global))
}

fn report(game: &Game, name: &str) -> HookReport {
    game.hooks().into_iter().find(|hook| hook.name == name).unwrap()
}

/// Every call of every twin is verified with no effect on the game, and natively they play the same.
fn assert_twins_are_right(pack: &Pack) {
    for program in &*PROGRAMS {
        let [mut off, mut verified, native] =
            [Mode::Off, Mode::Verify, Mode::Native].map(|mode| play(program, pack, mode, 7));
        assert!(verified.mismatches().is_empty(), "{}", verified.mismatches()[0]);
        assert_eq!(verified.state_hash(), off.state_hash());
        for hook in verified.hooks() {
            assert!(hook.calls > 0 && hook.verified == hook.calls, "{hook:?}");
        }
        assert!(number(&off, "rounds") >= 5);
        assert_eq!((sums(&native), native.shortcomings()), (sums(&off), vec![]));
        assert!(native.hooks().iter().all(|hook| hook.native == hook.calls));
    }
}
