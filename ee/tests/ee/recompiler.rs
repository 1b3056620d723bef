//! What the recompiler does beyond matching the interpreter.

use twinstep_ee::decode::Op;
use twinstep_ee::{Backend, Exit, Timing};

use crate::asm::{A0, NOP, RA, S0, S1, T0, V0, ZERO, li, op};
use crate::rig::{CODE, DATA, DEVICE, DONE, Rig, TIMINGS, rigs};

fn recompiling() -> Option<Rig> {
    let mut rig = Rig::new(Backend::Recompiler, Timing::Pipeline);
    let able = rig.ee.can_recompile();
    if !able {
        twinstep_testing::skip("this host has no recompiler");
    }
    able.then_some(rig)
}

/// `body`, `count` times.
fn repeat(count: u32, body: &[u32]) -> Vec<u32> {
    let back = -(body.len() as i32) - 2;
    [&li(S1, count), body, &[op(Op::Addiu, [S1, S1, -1]), op(Op::Bgtz, [S1, back]), NOP]].concat()
}

#[test]
fn only_steady_polls_are_skipped_and_the_cycles_stay_exact() {
    let polls = [(DATA, true), (0x2000_0000 + DATA, true), (DEVICE, true), (DEVICE + 0x10, false)];
    for timing in TIMINGS {
        for (address, steady) in polls {
            let [plain, mut fast] = rigs(timing).map(|mut rig| {
                rig.set(S0, address);
                rig.load(&[op(Op::Lw, [V0, 0, S0]), op(Op::Bgez, [V0, -2]), NOP]);
                for cycles in [20_001, 7, 333] {
                    assert_eq!(rig.run_for(cycles), Exit::Deadline);
                }
                rig
            });
            assert_eq!(plain.hash(), fast.hash());
            let stats = fast.ee.core.stats;
            assert_eq!(stats.skipped > 10 * stats.recompiled, steady && fast.ee.can_recompile());
        }
    }
}

#[test]
fn a_wait_is_skipped_past_events_up_to_one_that_changes_what_it_reads() {
    for (timing, address) in TIMINGS.into_iter().flat_map(|it| [(it, DATA), (it, DEVICE)]) {
        let [plain, mut fast] = rigs(timing).map(|mut rig| {
            rig.set(S0, address);
            (rig.bus.event_period, rig.bus.last_event) = (300, 200_000);
            // Out of reach of the device's writes to code. It counts the changes in A0.
            let watch = [
                op(Op::Lw, [V0, 0, S0]),
                op(Op::Beq, [V0, S1, -2]),
                NOP,
                op(Op::Daddu, [S1, V0, ZERO]),
                op(Op::Beq, [ZERO, ZERO, -5]),
                op(Op::Addiu, [A0, A0, 1]),
            ];
            rig.load(&[&[NOP; 128][..], &watch].concat());
            rig.ee.core.cop0.status.0 &= !1;
            assert_eq!(rig.run_for(300), Exit::Deadline);
            assert!(rig.get(A0) > 3);
            rig
        });
        assert_eq!(plain.hash(), fast.hash());
        let stats = fast.ee.core.stats;
        assert!(stats.skipped > 2 * stats.recompiled || !fast.ee.can_recompile());
    }
}

#[test]
fn a_wait_with_a_time_out_is_skipped_and_still_times_out() {
    let wait = [
        op(Op::Sltu, [V0, S1, V0]),
        op(Op::Bne, [V0, ZERO, 4]),
        op(Op::Addiu, [A0, A0, 1]),
        op(Op::Lw, [T0, 0, S0]),
        op(Op::Beq, [T0, ZERO, -5]),
        op(Op::Daddu, [V0, A0, ZERO]),
    ];
    for timing in TIMINGS {
        let [plain, mut fast] = rigs(timing).map(|mut rig| {
            rig.set(S0, DEVICE);
            rig.set(S1, 10_000);
            rig.finish(&wait);
            assert_eq!(rig.get(A0), 10_002);
            rig
        });
        assert_eq!(plain.hash(), fast.hash());
        assert!(fast.ee.core.stats.skipped > 59_000 || !fast.ee.can_recompile());
    }
}

#[test]
fn two_ways_round_one_loop_that_alternate_are_not_idle() {
    let inner =
        [NOP, op(Op::Andi, [V0, V0, 1]), op(Op::Beq, [V0, ZERO, -3]), op(Op::Lw, [V0, 0, S0])];
    let outer = [op(Op::Beq, [ZERO, ZERO, -5]), op(Op::Or, [V0, ZERO, ZERO])];
    let mut rigs = rigs(Timing::Pipeline);
    for rig in &mut rigs {
        rig.set(S0, 0x2000_0000 + DATA);
        rig.write(DATA, &[1]);
        rig.load(&[&inner[..], &outer].concat());
    }
    for cycles in 2000..2020 {
        assert_eq!(rigs.each_mut().map(|rig| rig.run_for(cycles)), [Exit::Deadline; 2]);
        assert_eq!(rigs[0].hash(), rigs[1].hash());
    }
}

#[test]
fn a_store_beside_code_drops_nothing() {
    let Some(mut rig) = recompiling() else { return };
    let program = repeat(1000, &[op(Op::Sw, [S1, 0, S0])]);
    rig.set(S0, CODE + 4 * (program.len() as u32 + 1));
    rig.finish(&program);
    let stats = rig.ee.core.stats;
    assert!(stats.blocks_compiled <= 3 && stats.interpreted == 1, "{stats:?}");
}

#[test]
fn a_linked_callee_is_dropped_when_it_is_overwritten_through_a_mirror() {
    const CALLEE: u32 = CODE + 0x4000;
    for mut rig in rigs(Timing::Pipeline) {
        rig.write(CALLEE, &[op(Op::Jr, [RA]), op(Op::Addiu, [V0, V0, 1])]);
        rig.finish(&repeat(10, &[op(Op::Jal, [CALLEE as i32]), NOP]));
        rig.write(0xa000_0004 + CALLEE, &[op(Op::Addiu, [V0, V0, 100])]);
        rig.ee.core.regs.pc = CODE;
        assert_eq!((rig.run_for(10_000), rig.get(V0)), (Exit::HostCall(DONE), 1010));
    }
}

/// How often the cache is emptied while a loop rewrites itself `count` times.
fn flushes_after_rewrites(mut rig: Rig, count: u32) -> u64 {
    rig.set(S0, CODE);
    rig.set(T0, op(Op::Addiu, [V0, V0, 0]));
    rig.finish(&repeat(count, &[op(Op::Addiu, [T0, T0, 1]), op(Op::Sw, [T0, 16, S0]), NOP]));
    assert_eq!(rig.get(V0), count * (count + 1) / 2);
    rig.ee.core.stats.cache_flushes
}

#[test]
fn code_that_keeps_rewriting_itself_stays_within_the_limit() {
    let Some(mut rig) = recompiling() else { return };
    rig.ee.set_code_limit(0);
    assert!(flushes_after_rewrites(rig, 3000) > 0);
}

#[test]
fn overwritten_code_is_reclaimed_long_before_the_cache_is_full() {
    let (Some(few), Some(many)) = (recompiling(), recompiling()) else { return };
    assert_eq!(flushes_after_rewrites(few, 100), 0);
    let flushes = flushes_after_rewrites(many, 3000);
    assert!((1..10).contains(&flushes), "{flushes} flushes");
}

#[test]
fn calls_that_never_return_do_not_exhaust_the_hosts_stack() {
    let Some(mut rig) = recompiling() else { return };
    rig.load(&[op(Op::Jal, [CODE as i32]), op(Op::Addiu, [A0, ZERO, 1])]);
    assert_eq!(rig.run_for(20_000_000), Exit::Deadline);
}

#[test]
fn several_processors_share_a_process() {
    let sums = [1, 2, 3].map(|step| {
        std::thread::spawn(move || {
            let mut rig = Rig::new(Backend::Recompiler, Timing::Pipeline);
            rig.finish(&repeat(50_000, &[op(Op::Addiu, [V0, V0, step])]));
            rig.get(V0)
        })
    });
    assert_eq!(sums.map(|sum| sum.join().unwrap()), [50_000, 100_000, 150_000]);
}

#[test]
fn a_branch_follows_the_comparison_just_before_it() {
    let comparisons = [
        op(Op::Slt, [V0, A0, T0]),
        op(Op::Sltu, [T0, A0, T0]),
        op(Op::Slti, [V0, V0, 1]),
        op(Op::Sltiu, [T0, A0, -1]),
        op(Op::CLtS, [1, 2]),
        op(Op::CLeS, [1, 2]),
        op(Op::CEqS, [1, 2]),
    ];
    let mut branches = [Op::Bc1t, Op::Bc1f, Op::Bc1tl].map(|it| op(it, [2])).to_vec();
    for register in [V0, T0] {
        branches.extend([Op::Beq, Op::Bne, Op::Bnel].map(|it| op(it, [register, ZERO, 2])));
        branches.extend([Op::Blez, Op::Bgtz, Op::Bltz, Op::Bgez].map(|it| op(it, [register, 2])));
        branches.push(op(Op::Beq, [register, A0, 2]));
    }
    let mut rigs = rigs(Timing::Pipeline);
    for (comparison, &branch) in
        comparisons.iter().flat_map(|&it| std::iter::repeat(it).zip(&branches))
    {
        for between in [NOP, op(Op::Addiu, [S1, S1, -1])] {
            let program = [comparison, between, branch, NOP, op(Op::Addiu, [S0, S0, 1])];
            for (a, b) in [(0, 0), (1, 0), (0, 1), (u32::MAX, 1), (1, u32::MAX)] {
                let [plain, fast] = rigs.each_mut().map(|rig| {
                    for (register, value) in [(A0, a), (T0, b), (V0, a), (S1, 1)] {
                        rig.set(register, value);
                    }
                    rig.ee.core.regs.fpr[1..3].copy_from_slice(&[a << 29, b << 29]);
                    rig.finish(&program);
                    rig.hash()
                });
                assert_eq!(plain, fast, "{program:x?} with {a} and {b}");
            }
        }
    }
}

/// A device that panics at its thousandth use, by which time the program's loop is compiled.
struct Breaks(u32);

impl Breaks {
    fn wear(&mut self) {
        self.0 += 1;
        assert!(self.0 < 1000, "the device broke");
    }
}

impl twinstep_ee::Bus for Breaks {
    fn read(&mut self, _: &mut twinstep_ee::Core, _: u32, _: u32) -> u128 {
        self.wear();
        0
    }

    fn write(&mut self, _: &mut twinstep_ee::Core, _: u32, _: u32, _: u128) {}

    fn steady(&self, _: u32) -> bool {
        false
    }

    fn pass_events(&mut self, core: &mut twinstep_ee::Core) {
        self.wear();
        core.deadline = core.cycle + 100_000;
    }

    fn vu1(&mut self) -> &mut twinstep_ee::Vu {
        unreachable!("the program has no vector code")
    }

    fn start_vu1(&mut self, _: &mut twinstep_ee::Core, _: u32) {}
}

#[test]
fn a_panic_in_a_device_unwinds_out_of_recompiled_code() {
    // Polling the device breaks it in a load, and polling memory while it takes an event.
    for address in [DEVICE, DATA] {
        let Some(mut rig) = recompiling() else { return };
        rig.set(S0, address);
        rig.load(&[op(Op::Lw, [V0, 0, S0]), op(Op::Bgez, [V0, -2]), NOP]);
        rig.ee.core.deadline = 100_000;
        let run = std::panic::AssertUnwindSafe(move || rig.ee.run(&mut Breaks(0)));
        let panic = std::panic::catch_unwind(run).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"the device broke"));
    }
}
