//! Safe code can replace a `Core`. Recompiled code must never go on with the old one's memory.

use std::process::Command;

use twinstep_ee::{Bus, Core};
use twinstep_machine::{Options, Stop};
use twinstep_vu::Vu;

use crate::asm::{Asm, S0, finish};

#[test]
fn cores_that_change_machines_run_their_own_code() {
    let mut machines = ['a', 'b'].map(|letter| {
        let mut asm = Asm::default();
        // addiu s0, s0, -1; bnez s0, back; nop
        asm.set(S0, 4_000_000).say(letter).words(&[0x2610_ffff, 0x1600_fffe, 0]).say(letter).exit();
        let mut machine = asm.boot(&Options::default());
        machine.run();
        machine
    });
    let [first, second] = &mut machines;
    std::mem::swap(&mut first.ee.core, &mut second.ee.core);
    let flushes = first.ee.core.stats.cache_flushes;
    assert_eq!([finish(first), finish(second)], [Stop::Exited(0), Stop::Exited(0)]);
    assert_eq!([first.take_console(), second.take_console()], [b"ab", b"ba"]);
    assert!(first.ee.core.stats.cache_flushes > flushes || !first.ee.can_recompile());
}

struct Replacing;

impl Bus for Replacing {
    fn read(&mut self, _: &mut Core, _: u32, _: u32) -> u128 {
        0
    }

    fn write(&mut self, core: &mut Core, _: u32, _: u32, _: u128) {
        *core = Core::new();
    }

    fn steady(&self, _: u32) -> bool {
        false
    }

    fn vu1(&mut self) -> &mut Vu {
        unreachable!("the program does not use VU1")
    }

    fn start_vu1(&mut self, _: &mut Core, _: u32) {}
}

#[test]
fn a_bus_that_replaces_the_core_is_stopped_before_recompiled_code_goes_on() {
    const INNER: &str = "TWINSTEP_INNER_TEST";
    let mut ee = Asm::default().say('a').exit().boot(&Options::default()).ee;
    if !ee.can_recompile() {
        return twinstep_testing::skip("this host has no recompiler");
    }
    if std::env::var_os(INNER).is_some() {
        ee.core.deadline = ee.core.cycle + 10_000;
        ee.run(&mut Replacing);
        return;
    }
    let mut inner = Command::new(std::env::current_exe().unwrap());
    let folder = tempfile::tempdir().unwrap();
    inner.arg("a_bus_that_replaces_the_core").env(INNER, "1").current_dir(&folder);
    let printed = String::from_utf8(inner.output().unwrap().stderr).unwrap();
    assert!(printed.contains("a bus has replaced the EE's core"), "{printed}");
}
