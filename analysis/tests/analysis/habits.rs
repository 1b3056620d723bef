//! The cases of `habits.S`.

use std::process::Command;

use twinstep_analysis::{Analysis, ControlFlow, Module, Place, Target, Use};
use twinstep_formats::Elf;
use twinstep_testing::has_tools;

use crate::{analyse, found_and_true, without_sections};

struct Habits {
    elf: Elf,
    analysis: Analysis,
}

impl Habits {
    fn build() -> Option<Self> {
        has_tools(&["mipsel-linux-gnu-as", "mipsel-linux-gnu-ld"]).then_some(())?;
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("habits.S"), include_str!("habits.S")).unwrap();
        for line in [
            "mipsel-linux-gnu-as -march=r5900 -mabi=eabi -mgp64 -G0 habits.S -o habits.o",
            "mipsel-linux-gnu-objcopy -R .MIPS.abiflags -R .reginfo habits.o",
            "mipsel-linux-gnu-ld -N -Ttext=0x100000 habits.o -o habits.elf",
        ] {
            let words: Vec<_> = line.split(' ').collect();
            let output =
                Command::new(words[0]).args(&words[1..]).current_dir(&folder).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        let elf = Elf::open(folder.path().join("habits.elf")).unwrap();
        let analysis = analyse(without_sections(Module::of_elf(&elf)), Vec::new(), None);
        Some(Self { elf, analysis })
    }

    fn at(&self, name: &str) -> u32 {
        self.elf.symbols.lookup(name).unwrap().address
    }

    fn place(&self, name: &str) -> Place {
        Place { overlay: None, address: self.at(name) }
    }

    fn flow(&self, name: &str) -> ControlFlow {
        self.analysis.control_flow(self.analysis.function_at(self.place(name)).unwrap())
    }
}

#[test]
fn every_function_is_found_with_its_size_and_nothing_else() {
    let Some(Habits { elf, analysis }) = Habits::build() else { return };
    let [found, truth] = found_and_true(&analysis, None, elf.symbols.iter());
    assert_eq!(found, truth);
}

#[test]
fn a_switch_has_its_own_cases_in_order() {
    let Some(it) = Habits::build() else { return };
    for (function, cases) in [
        ("choose", &["two", "one", "default", "one"][..]),
        ("interpret", &["done", "again", "fail"]),
    ] {
        let at = |label: &str| it.at(&format!("{function}_{label}"));
        let flow = it.flow(function);
        let [table] = &flow.jump_tables[..] else { panic!("{flow:?}") };
        assert_eq!((table.at, table.table), (at("jump"), at("table")));
        assert_eq!(table.targets, cases.iter().map(|case| at(case)).collect::<Vec<_>>());
        assert!(flow.tail_calls.is_empty() && table.targets.iter().all(|&case| flow.reaches(case)));
    }
}

#[test]
fn a_jump_to_another_function_is_a_tail_call() {
    let Some(it) = Habits::build() else { return };
    let targets =
        |name| it.flow(name).tail_calls.iter().map(|call| call.target).collect::<Vec<_>>();
    assert_eq!(targets("thunk"), [Some(it.at("method"))]);
    assert_eq!(targets("dispatch"), [None]);
    assert_eq!(targets("count"), []);
}

#[test]
fn nothing_follows_a_call_that_never_returns() {
    let Some(it) = Habits::build() else { return };
    let functions = it.analysis.functions().iter().map(twinstep_analysis::Function::place);
    let found: Vec<_> = functions.filter(|&place| it.analysis.never_returns(place)).collect();
    assert_eq!(
        found,
        ["__start", "quit", "fatal", "traps", "task", "spin"].map(|name| it.place(name))
    );
    let flow = it.flow("interpret");
    let calls: Vec<_> = flow.calls.iter().map(|call| (call.target, call.returns)).collect();
    assert_eq!(calls, [(Some(it.at("first")), true), (Some(it.at("fatal")), false)]);
    assert!(flow.returns && !flow.reaches(it.at("interpret_dead")));
}

#[test]
fn references_are_found_in_code_and_in_data() {
    let Some(it) = Habits::build() else { return };
    let to = |place| {
        let xrefs = it.analysis.xrefs_to(Target { place, size: 0 });
        xrefs.iter().map(|xref| (xref.kind, xref.from.address)).collect::<Vec<_>>()
    };
    let uses = [
        (Use::Read, it.at("careless") + 4),
        (Use::Write, it.at("careless_store")),
        (Use::Write, it.at("static_constructor") + 8),
    ];
    assert_eq!(to(it.place("counter")), uses);
    assert_eq!(to(Place { overlay: None, address: it.at("counter") + 3 }), uses);
    assert_eq!(to(it.place("handler")), [(Use::Pointer, it.at("handlers"))]);
    assert_eq!(to(it.place("method")), [(Use::TailCall, it.at("thunk"))]);
}
