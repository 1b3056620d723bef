//! `--against`: functions that a real compiler has built twice.

use std::path::Path;

use serde_json::Value;
use twinstep_hle::{Game, Options};

use crate::rig::{Rig, has_tools};

const COMPILER: &str = "mipsel-linux-gnu-gcc";
const TARGET: &str = "-march=r5900 -mabi=eabi -mgp64 -mlong32 -mhard-float -msingle-float -mno-llsc \
    -mno-abicalls -fno-pic -ffreestanding -fno-stack-protector -fno-strict-aliasing -ffp-contract=off \
    -mno-check-zero-division -fno-tree-loop-distribute-patterns -mno-extern-sdata";
/// Callees and globals stay undefined.
const DECLARED: &str = "-e 0 --emit-relocs --unresolved-symbols=ignore-all";
const SOURCE: &str = include_str!("against.c");

fn tool(rig: &Rig, line: &str) -> String {
    let mut words = line.split_whitespace();
    let ran = rig.program(words.next().unwrap()).args(words).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}

fn build(rig: &Rig, elf: &str, sources: &[String], compiling: &str, linking: &str) {
    let objects = sources.iter().enumerate().map(|(index, source)| {
        tool(rig, &format!("{COMPILER} {TARGET} {compiling} -c {source} -o {index}.o"));
        tool(rig, &format!("mipsel-linux-gnu-objcopy -R .MIPS.abiflags -R .reginfo {index}.o"));
        format!("{index}.o")
    });
    let objects = objects.collect::<Vec<_>>().join(" ");
    tool(rig, &format!("mipsel-linux-gnu-ld -N {linking} {objects} -o {elf}"));
}

/// With `game.elf`, which has no debug information.
fn rig() -> Option<Rig> {
    let rig = has_tools(&[COMPILER]).then(Rig::new)?;
    rig.write("game.c", SOURCE);
    build(&rig, "game.elf", &["game.c".into()], "-O2 -G8", "-Ttext=0x100000 -e __start");
    Some(rig)
}

fn rebuild(rig: &Rig, compiling: &str, linking: &str) {
    build(rig, "mine.elf", &["game.c".into()], &format!("-DREBUILT {compiling}"), linking);
}

fn verdicts(rig: &Rig) -> Vec<Value> {
    rig.json("verdicts.json")["hooks"].as_array().unwrap().clone()
}

#[test]
fn right_functions_pass_however_they_are_built() {
    let Some(rig) = rig() else { return };
    // As splat's undefined_syms: the game's own addresses, which overlap those of the build.
    let symbols = tool(&rig, "mipsel-linux-gnu-nm -g game.elf");
    let provide = |line: &str| format!("PROVIDE({} = 0x{});\n", &line[11..], &line[..8]);
    rig.write("symbols.ld", symbols.lines().map(provide).collect::<String>());
    for (compiling, linking) in [
        ("-O0 -G8", &*format!("-Ttext=0x100000 {DECLARED}")),
        ("-O3 -G0 -g", "-Ttext=0x100000 -e 0 symbols.ld"),
        ("-Os -G8", "-Ttext=0x800000 -e 0 symbols.ld"),
    ] {
        rebuild(&rig, compiling, linking);
        rig.run("diff game.elf --against mine.elf --cases 300 --json verdicts.json").expect(0);
        assert!(verdicts(&rig).len() >= 47, "{compiling}");
    }
}

#[test]
fn every_planted_fault_is_caught_and_replays() {
    let Some(rig) = rig() else { return };
    rebuild(&rig, "-O1 -G8 -DWRONG", &format!("-Ttext=0x100000 {DECLARED}"));
    let ran = rig.run("diff game.elf --against mine.elf --json verdicts.json").expect(1);
    let right = ["narrow", "rank", "remember", "tick", "tock"];
    for verdict in verdicts(&rig) {
        let is_right = right.contains(&verdict["hook"].as_str().unwrap());
        assert_eq!(
            (verdict["passed"] == true, verdict["mismatch"].is_null()),
            (is_right, is_right),
            "{verdict}"
        );
    }
    assert_eq!(verdicts(&rig).len(), 48);
    ran.says("call 2: original flush, twin emit")
        .says("call 1 (eleven): sp+0x10: original -1, twin 1")
        .says("a0 = -559038737 (0xdeadbeef)")
        .says("reading a0->0x0->0x4 = 0x7fed1234")
        .says("original \"you have lost\", twin \"you have last\"")
        .says("call 1 (on_tick): a0: original tick, twin tock")
        .says("the original stores it at missing_zero+0x");
    rig.run("diff game.elf --against mine.elf --replay twinstep-cases")
        .expect(1)
        .says("0 of 43 functions");
    rebuild(&rig, "-O1 -G8", &format!("-Ttext=0x100000 {DECLARED}"));
    rig.run("diff game.elf --against mine.elf --replay twinstep-cases")
        .expect(0)
        .says("43 of 43 functions");
}

#[test]
fn a_rebuilt_function_plays_in_every_mode() {
    let Some(rig) = rig() else { return };
    rebuild(&rig, "-O0 -G8", &format!("-Ttext=0x100000 {DECLARED}"));
    let play = |mode: &str| {
        let watch = "--watch sink --watch score --watch lives --watch-file values.jsonl";
        let report = rig.report(&format!(
            "run game.elf --frames 8 {watch} --against mine.elf --hle all={mode}"
        ));
        (report, rig.text("values.jsonl"))
    };
    let [off, verified, native] = ["off", "verify", "native"].map(play);
    assert_eq!((&verified.0["state_hash"], &native.1), (&off.0["state_hash"], &off.1));
    for (report, count) in [(&verified.0, "verified"), (&native.0, "native")] {
        let hooks = report["hooks"].as_array().unwrap().iter();
        assert_eq!(hooks.filter(|hook| hook[count].as_u64() >= Some(5)).count(), 5, "{report}");
    }

    rig.run("run game.elf --headless --frames 4 --against mine.elf --hle remember=off --capture remember").expect(0);
    rebuild(&rig, "-O2 -G0 -DWRONG", &format!("-Ttext=0x100000 {DECLARED}"));
    rig.run("diff game.elf remember --against mine.elf --captures twinstep-cases --cases 200")
        .expect(0);
    let verify = "run game.elf --headless --frames 4 --against mine.elf --hle wrong_case=verify";
    rig.run(verify).expect(1).says("lives at 0x");
    let whole = "diff game.elf wrong_string --against mine.elf --frames 8 --watch sink";
    rig.run(whole).expect(1).says("the runs part at frame").says("-difference.png");
}

#[test]
fn a_rebuilt_function_is_unhooked_alone() {
    let Some(rig) = rig() else { return };
    rebuild(&rig, "-O0 -G8", &format!("-Ttext=0x100000 {DECLARED}"));
    let options = Options { against: Some(rig.path("mine.elf")), ..Options::default() };
    let mut game = Game::start(rig.path("game.elf"), &options).unwrap();
    let before = game.hooks().len();
    game.unhook("remember").unwrap();
    assert!(before > 1 && game.hooks().len() == before - 1);
}

#[test]
fn what_cannot_be_paired_is_refused_with_the_cause() {
    let Some(rig) = rig() else { return };
    rig.write("own.c", "int luck; void gamble(void); int bet(void) { return ++luck; } \
        void tick(void) { luck++; } void tock(void) { gamble(); } extern int frame; void later(void) { frame++; }");
    build(&rig, "mine.elf", &["own.c".into()], "-O2 -G0", DECLARED);
    let diff = |name: &str| rig.run(&format!("diff game.elf {name} --against mine.elf --cases 50"));
    diff("tick").refuses(&["`luck`", "--symbols"]);
    diff("tock").refuses(&["`gamble`"]);
    diff("bet").refuses(&["no symbol `bet`"]);
    diff("flush").refuses(&["mine.elf", "no code for `flush`"]);
    diff("").expect(1).says("UNKNOWN tick");
    diff("tick=later").expect(0);
    build(&rig, "mine.elf", &["own.c".into()], "-O2 -G0", "-e 0 --unresolved-symbols=ignore-all");
    diff("tock").refuses(&["--emit-relocs"]);
    diff("tick=later").refuses(&["--emit-relocs"]);
    tool(&rig, "mipsel-linux-gnu-strip mine.elf");
    diff("tick").refuses(&["mine.elf", "no symbols"]);
}

#[test]
fn the_demos_town_passes_at_another_level_of_optimisation() {
    let Some(rig) = has_tools(&[COMPILER]).then(Rig::new) else { return };
    let roms = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testroms");
    for folder in ["sdk", "iop", "demo/main", "demo/town"] {
        for entry in roms.join(folder).read_dir().unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().extension().is_some_and(|it| it == "h") || folder == "demo/town" {
                rig.write(&name, std::fs::read(entry.path()).unwrap());
            }
        }
    }
    let names = roms.join("demo/town").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut sources: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    sources.retain(|name| Path::new(name).extension().is_some_and(|it| it == "c"));
    sources.sort();
    build(&rig, "town.elf", &sources, "-O1 -G0 -I.", &format!("-Ttext=0x400000 {DECLARED}"));
    // The festival's first frame is millions of instructions, too many for a test.
    let names = "CLOUD::Init CLOUD::Move CLOUD::SetPos CLOUD::Draw LENSFLARE::Draw waterUVModifi2 \
        ccTransPosW2P actorsStart actorsMove actorsDraw tourMove poolStart poolMove weatherMove weatherDraw";
    rig.run(&format!("diff demo {names} --against town.elf --cases 100"))
        .expect(0)
        .says("15 of 15");
}
