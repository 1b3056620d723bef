//! Exceptions, interrupts, the TLB, VU0's interlocks and snapshots.

use twinstep_ee::decode::Op;
use twinstep_ee::{BadAddress, Ee, Exception, Exit, Place, Status, Timing, TlbEntry};

use crate::asm::{A0, A1, NOP, S0, T0, V0, V1, ZERO, li, op};
use crate::rig::{CODE, DATA, DEVICE, DONE, Rig, TIMINGS, rigs};

const REFILL: Exit = Exit::HostCall(0);
const COMMON: Exit = Exit::HostCall(0x180);
const INTERRUPT: Exit = Exit::HostCall(0x200);

fn spin() -> [u32; 2] {
    [op(Op::Beq, [ZERO, ZERO, -1]), NOP]
}

#[test]
fn faults_name_their_cause_and_place() {
    let cases = [
        (op(Op::Lw, [V0, 0, ZERO]), REFILL, Exception::TlbLoad),
        (op(Op::Sw, [V0, 0, ZERO]), REFILL, Exception::TlbStore),
        (op(Op::Lw, [V0, 2, S0]), COMMON, Exception::AddressLoad),
        (op(Op::Sd, [V0, 4, S0]), COMMON, Exception::AddressStore),
        (op(Op::Add, [V0, A0, A0]), COMMON, Exception::Overflow),
        (op(Op::Teq, [A0, A0]), COMMON, Exception::Trap),
        (op(Op::Syscall, []), COMMON, Exception::Syscall),
        (op(Op::Break, []), COMMON, Exception::Breakpoint),
        (0x4a00_0037, COMMON, Exception::ReservedInstruction),
        (op(Op::MovS, [0, 0]), COMMON, Exception::CoprocessorUnusable(1)),
    ];
    for mut rig in rigs(Timing::Pipeline) {
        for (word, vector, exception) in cases {
            for (first, in_slot) in
                [(NOP, false), (op(Op::Bne, [A0, A0, 9]), true), (op(Op::J, [0]), true)]
            {
                rig.ee.core.cop0.status = Status(0x5003_0c11);
                for (register, value) in [(V0, 5), (A0, 0x7fff_ffff), (S0, DATA)] {
                    rig.set(register, value);
                }
                assert_eq!(rig.run(&[first, word]), vector, "{exception:?}");
                let cop0 = rig.ee.core.cop0;
                assert_eq!((cop0.cause.code(), cop0.cause.bd()), (exception.code(), in_slot));
                assert_eq!((cop0.epc, rig.get(V0)), (if in_slot { CODE } else { CODE + 4 }, 5));
            }
        }
        assert_eq!(rig.ee.core.unknowns.take_fresh(), ["EE instruction 0x4a000037"]);
    }
}

#[test]
fn the_kernels_map_has_three_mirrors_and_no_null_page() {
    let [rig, _] = rigs(Timing::Pipeline);
    let core = &rig.ee.core;
    for base in [0, 0x2000_0000, 0x3000_0000, 0x8000_0000, 0xa000_0000] {
        assert_eq!(core.translate(base + 0x1ff_fffc), Some(Place::Ram(0x1ff_fffc)));
    }
    assert_eq!(core.translate(0x7000_3fff), Some(Place::Scratchpad(0x3fff)));
    assert_eq!(core.translate(0x1200_1000), Some(Place::Io(0x1200_1000)));
    assert_eq!(core.read_bytes(0x1ff_fffe, &mut [0; 4]), Err(BadAddress(0x200_0000)));
    assert_eq!([0x7_ffff, 0x7000_4000].map(|vaddr| core.translate(vaddr)), [None; 2]);
}

#[test]
fn compiled_code_follows_the_tlb() {
    const MAPPED: u32 = 0x4000_0000;
    let program =
        [&li(S0, MAPPED)[..], &[op(Op::Lw, [V0, 0, S0]), op(Op::Sw, [V0, 4, S0])]].concat();
    for mut rig in rigs(Timing::Pipeline) {
        for (frame, writable) in [(DATA, true), (DATA + 0x1000, false)] {
            rig.write(frame, &[frame]);
            let entry_lo0 = frame >> 6 | 0x1b | u32::from(writable) << 2;
            rig.ee.core.write_tlb(
                47,
                TlbEntry { page_mask: 0, entry_hi: MAPPED, entry_lo0, entry_lo1: 1 },
            );
            if writable {
                rig.finish(&program);
            } else {
                rig.ee.core.regs.pc = CODE;
                assert_eq!(rig.run_for(1000), COMMON);
                assert_eq!(
                    (rig.ee.core.cop0.cause.code(), rig.ee.core.cop0.badvaddr),
                    (1, MAPPED + 4)
                );
            }
            assert_eq!(rig.get(V0), frame);
        }
        rig.set(A0, MAPPED);
        let probe = [op(Op::Mtc0, [A0, 10]), op(Op::Tlbp, []), op(Op::Tlbr, [])];
        rig.finish(&[&probe[..], &[op(Op::Mfc0, [V0, 0]), op(Op::Mfc0, [V1, 2])]].concat());
        assert_eq!((rig.get(V0), rig.get(V1)), (47, (DATA + 0x1000) >> 6 | 0x1b));
    }
}

#[test]
fn an_interrupt_waits_for_an_event_point() {
    for mut rig in rigs(Timing::Pipeline) {
        rig.set(S0, DEVICE);
        rig.set(A0, 1);
        let raise = op(Op::Sw, [A0, 0x20, S0]);
        let exit = rig.run(&[
            op(Op::Di, []),
            raise,
            op(Op::J, [CODE as i32 + 16]),
            NOP,
            NOP,
            op(Op::Ei, []),
        ]);
        assert_eq!((exit, rig.ee.core.cop0.epc), (INTERRUPT, CODE + 24));
    }
}

#[test]
fn compare_interrupts_an_idle_loop_on_time() {
    for mut rig in rigs(Timing::Pipeline) {
        rig.ee.core.cop0.status = Status(0x7003_8c11);
        rig.ee.core.write_cop0(11, 50_000);
        assert_eq!(rig.run(&spin()), INTERRUPT);
        assert!(rig.ee.core.cop0.cause.timer());
        assert!((50_009..50_014).contains(&rig.ee.core.cycle), "{}", rig.ee.core.cycle);
    }
}

#[test]
fn branches_in_delay_slots_cannot_hold_off_the_deadline() {
    for mut rig in rigs(Timing::Pipeline) {
        rig.load(&[op(Op::J, [CODE as i32]); 2]);
        assert_eq!(rig.run_for(100), Exit::Deadline);
    }
}

/// Pair `n` adds one to VI1; `marks` are the top bytes of some of them.
fn load_counting_microprogram(rig: &mut Rig, marks: &[(usize, u64)]) {
    let mut pairs = [0x0000_02ff_1001_0801_u64; 512];
    for &(pair, mark) in marks {
        pairs[pair] |= mark << 56;
    }
    rig.ee.core.vu0.write_code(0, bytemuck::cast_slice(&pairs));
}

#[test]
fn only_an_interlocked_transfer_waits_for_the_microprogram() {
    for mut rig in rigs(Timing::Pipeline) {
        load_counting_microprogram(&mut rig, &[(20, 0x20), (398, 0x40)]);
        let (release, time) = (op(Op::Ctc2, [ZERO, 2]) | 1, |to| op(Op::Mfc0, [to, 9]));
        let (status, count) = (op(Op::Cfc2, [A1, 29]), op(Op::Cfc2, [V1, 1]) | 1);
        rig.finish(&[op(Op::Vcallms, [0]), release, time(T0), status, count, time(V0)]);
        assert_eq!((rig.get(A1), rig.get(V1)), (1, 400));
        assert!((21..28).contains(&rig.get(T0)) && (400..410).contains(&rig.get(V0)));
    }
}

#[test]
fn waiting_for_an_endless_microprogram_still_meets_the_deadline() {
    for mut rig in rigs(Timing::Pipeline) {
        load_counting_microprogram(&mut rig, &[]);
        rig.load(&[op(Op::Vcallms, [0]), op(Op::Cfc2, [V0, 1]) | 1]);
        assert_eq!((rig.run_for(20_000), rig.ee.core.regs.pc), (Exit::Deadline, CODE + 4));
        rig.ee.core.vu0.force_break();
        assert_eq!(rig.run_for(20_000), Exit::HostCall(DONE));
    }
}

#[test]
fn a_snapshot_taken_under_a_divide_resumes_alike_on_the_other_back_end() {
    let program = [
        op(Op::Mflo, [V0]),
        op(Op::Sw, [V0, 0, S0]),
        op(Op::Addiu, [A0, A0, 77]),
        op(Op::J, [CODE as i32]),
        op(Op::Div, [A0, A1]),
    ];
    for timing in TIMINGS {
        let [mut plain, mut fast] = rigs(timing);
        plain.set(S0, DATA);
        plain.set(A1, 3);
        plain.load(&program);
        plain.run_for(500);
        fast.finish(&[NOP]);
        let saved = twinstep_schema::to_bytes(&plain.ee);
        fast.ee.core = twinstep_schema::decode::<Ee>(&saved).unwrap().core;
        assert_eq!([plain.run_for(500), fast.run_for(500)], [Exit::Deadline; 2]);
        assert_eq!(plain.hash(), fast.hash());
        assert!(plain.ee.core.memory.ram() == fast.ee.core.memory.ram());
    }
}
