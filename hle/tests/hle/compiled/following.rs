//! Calls, traces, logs of writes, profiles and going backwards, in programs that have debug information and no hooks.

use std::sync::LazyLock;

use twinstep_hle::debug::{Goal, History, Reached};
use twinstep_hle::{Backend, Event, Game, MachineOptions, Options, Program};

use super::{PROGRAMS, build_for_each_abi};

static DESCRIBED: LazyLock<Vec<Program>> =
    LazyLock::new(|| build_for_each_abi(include_str!("program.c"), "-g"));
static FLOWS: LazyLock<Vec<Program>> =
    LazyLock::new(|| build_for_each_abi(include_str!("flows.c"), "-g"));

fn start(program: &Program) -> Game {
    Game::from_program(program, &Options::default()).unwrap()
}

fn call(game: &mut Game, line: &str) -> String {
    let words: Vec<_> = line.split(' ').collect();
    game.call(words[0], &words[1..]).map_or_else(|error| error.to_string(), |it| it.result.unwrap())
}

#[test]
fn a_call_follows_the_prototype() {
    for program in &*DESCRIBED {
        let mut game = start(program);
        for (line, expected) in [
            ("mixed 1 1 2 3 4 5 6 7 8 20 0", "16"),
            ("thirteen 1 0 -1 0 0x100000000 0 0 0 0 255 1 0x200000000 [0]", "2"),
            ("small [0x70005] [2]", "{a = 7, b = 5}"),
            ("one 0 [3]", "{x = -3}"),
            ("pair [1,2.5]", "{x = 2.5, y = 1}"),
            ("medium 10 [1,2,3]", "{a = 11, b = 2, c = 4}"),
            ("large 1 [10,20,30,40] [1,2,3,4,5,6] [0]", "{n = [12, 23, 34, 45, 16], last = 6}"),
            ("variable 2 1 2 2.0", "1073741829"),
            ("through twice 4", "9"),
            ("signatures 1", "none"),
            ("twice 1.5", "twice: its parameter `n` is not a float"),
            ("twice 0x100000000", "twice: its parameter `n` has 32 bits, too few for 0x100000000"),
            ("pair 1", "pair: its parameter `p` is a struct: give its words, as in [1,2.5]"),
            ("pair [1,2,3]", "pair: its parameter `p` has only 8 bytes"),
            ("variable", "variable takes (count, ...), and 0 arguments were given"),
        ] {
            assert_eq!(call(&mut game, line), expected, "{line}");
        }
    }
}

#[test]
fn with_no_prototype_a_float_that_is_not_given_is_refused() {
    for program in &*PROGRAMS {
        let mut game = start(program);
        let refusal = call(&mut game, "mixed 1 1 2 3 4 5 6 7 8 20 0");
        assert!(refusal.starts_with("mixed: it reads a float from f1"), "{refusal}");
        let floats = ["1.0", "1", "2.0", "3.0", "4.0", "5.0", "6.0", "7.0", "8.0", "20.0", "0"];
        assert_eq!(game.call("mixed", &floats).unwrap().f0.to_string(), "16");
        assert_eq!(game.call("variable", &["1", "7", "0"]).unwrap().v0, 7);
    }
}

#[test]
fn a_trace_has_typed_arguments_and_results() {
    for program in &*DESCRIBED {
        let mut game = start(program);
        for name in ["small", "large", "variable", "mixed", "signatures", "await_handler"] {
            game.trace(name).unwrap();
        }
        game.run(1).unwrap();
        let lines: Vec<_> = (game.take_trace().into_iter())
            .map(|it| format!("{}({}) {:?}", it.function, it.arguments.join(", "), it.result))
            .collect();
        let large = "{n = [1, 2, 3, 4, 0], last = 6}";
        assert_eq!(
            lines,
            [
                "signatures(n = 0) None",
                r#"small(s = {a = 0, b = -2}, one = {x = 1}) Some("{a = -2, b = 0}")"#,
                &format!(
                    "large(n = 0, q = {{n = [1, 0, 3, 4]}}, l = {large}, m = {large}) \
                     Some(\"{{n = [3, 4, 9, 12, 1], last = 0}}\")"
                ),
                "mixed(a = 0, b = 1, c = 2, d = 3, e = 4, f = 5, g = 6, h = 7, \
                 i = 8, j = 9, k = 0) Some(\"4\")",
                r#"variable(count = 10, ...) Some("1071669260")"#,
                "await_handler() None",
            ]
        );
        game.run(1).unwrap();
        let late = game.take_late_results();
        assert_eq!((late.len(), &*late[0].function, &*late[0].result), (1, "await_handler", "1"));
    }
}

#[test]
fn a_log_of_writes_names_the_writer() {
    for program in &*DESCRIBED {
        let (mut plain, mut game) = (start(program), start(program));
        let server = game.read("server").unwrap();
        assert_eq!(server.as_array().unwrap().len(), 9, "a function's static variable");
        for path in ["scratch[1]", "0x70000014:i32"] {
            game.log_writes(path).unwrap();
        }
        for game in [&mut plain, &mut game] {
            game.run(2).unwrap();
        }
        assert_eq!(game.state_hash(), plain.state_hash());
        let writes = game.take_writes();
        let by_code = &writes[0];
        assert_eq!((&by_code.old, &by_code.new), (&0.into(), &0.into()));
        assert!(by_code.writer.starts_with("square+"), "{by_code}");
        assert!(
            by_code.writer.contains(" (program.c:") && by_code.writer.contains(") from serve+"),
            "{by_code}"
        );
        let by_dma: Vec<_> = writes.iter().filter(|it| it.path != by_code.path).collect();
        assert_eq!((by_dma.len(), by_dma[0].pc, &by_dma[0].new), (1, None, &1.into()));
    }
}

#[test]
fn a_profile_keeps_its_callers_through_every_kind_of_jump() {
    for program in &*FLOWS {
        let profiled = |backend| {
            let machine = MachineOptions { backend, ..MachineOptions::default() };
            let mut game =
                Game::from_program(program, &Options { machine, ..Options::default() }).unwrap();
            game.start_profile();
            game.run(4).unwrap();
            (game.profile(), game.folded_stacks(), game.state_hash())
        };
        let (lines, stacks, hash) = profiled(Backend::Recompiler);
        assert_eq!(profiled(Backend::Interpreter).1, stacks);
        let mut plain = start(program);
        plain.run(4).unwrap();
        assert_eq!(plain.state_hash(), hash);

        let chains = stacks.lines().map(|line| line.rsplit_once(' ').unwrap().0);
        let chains: Vec<_> = chains.map(|it| it.trim_start_matches("__start;main")).collect();
        assert_eq!(
            chains,
            [
                "(kernel and idle)",
                "__start",
                "",
                ";ask",
                ";await_blank",
                ";await_blank;spin",
                ";catcher",
                ";catcher;after_jump",
                ";catcher;middle",
                ";catcher;middle;thrower",
                ";catcher;middle;thrower;leave",
                ";catcher;save",
                ";fibonacci",
                ";resumer",
                ";resumer;after_swap",
                ";resumer;swap",
                ";resumer;swap;coroutine",
                ";resumer;swap;coroutine;in_coroutine",
                ";resumer;swap;coroutine;swap",
                ";tail",
                ";tail;even",
                ";tail;even;odd",
                "handler",
                "handler;in_handler",
                "serve",
                "serve;spin",
            ]
        );
        let line = |name: &str| lines.iter().find(|line| line.function == name).unwrap();
        let callers = |name| -> Vec<_> {
            line(name).callers.iter().map(|it| (it.function.as_str(), it.calls)).collect()
        };
        assert_eq!(callers("fibonacci"), [("main", 3), ("fibonacci", 72)]);
        assert_eq!(callers("even"), [("tail", 3), ("odd", 7500)]);
        assert_eq!(callers("odd"), [("even", 7500)]);
        assert_eq!(["after_jump", "in_coroutine", "handler"].map(|it| line(it).calls), [3; 3]);
        assert!(line("ask").inclusive_cycles < 200 && line("serve").inclusive_cycles > 120_000);
        assert_eq!(line("fibonacci").inclusive_cycles, line("fibonacci").cycles);
        let own: u64 = ["tail", "even", "odd"].map(|name| line(name).cycles).iter().sum();
        assert_eq!(line("tail").inclusive_cycles, own);
    }
}

#[test]
fn going_back_meets_each_stop_again_also_where_the_game_has_slept() {
    let Some(program) = FLOWS.first() else { return };
    let (mut game, mut history) = (start(program), History::default());
    let handler = game.function("handler").unwrap().symbol.address;
    game.set_breakpoint(handler, true);
    let mut stops = Vec::new();
    while stops.len() < 6 {
        history.note(&mut game);
        if game.resume().unwrap() == Event::Breakpoint {
            stops.push((game.cycles(), game.state_hash()));
        }
    }
    let goal = Goal { breakpoints: vec![handler], ..Goal::default() };
    assert_eq!(history.go_back(&mut game, &goal, &|| true).unwrap(), Reached::Interrupted);
    for stop in stops.into_iter().rev().skip(1) {
        assert_eq!(history.go_back(&mut game, &goal, &|| false).unwrap(), Reached::Breakpoint);
        assert_eq!((game.cycles(), game.state_hash()), stop);
    }
    assert_eq!(history.go_back(&mut game, &goal, &|| false).unwrap(), Reached::Start);
    assert_eq!(game.position().instructions, 0);
}
