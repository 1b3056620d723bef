//! Loops around runs of FPU instructions, which keep operands and results in host vectors.

use twinstep_ee::decode::Op;
use twinstep_ee::{Exit, Timing};

use crate::asm::{NOP, S0, T1, T8, V0, op};
use crate::random::{Random, cases};
use crate::rig::{CODE, DATA, DEVICE, rigs};

const RAM_END: u32 = 0x200_0000;
const WORDS: usize = 128;

#[test]
fn a_loop_sees_each_change_to_its_matrix() {
    let changes = [
        op(Op::Mtc1, [V0, 9]),
        op(Op::Lwc1, [9, 0, S0]),
        op(Op::NegS, [9, 9]),
        op(Op::AddS, [9, 9, 8]),
        NOP,
    ];
    for (change, place) in changes.into_iter().flat_map(|it| (0..4).map(move |at| (it, at))) {
        let mut places = [NOP; 4];
        places[place] = change;
        let [before, after, slot, outside] = places;
        let mut program = vec![before];
        program.extend((0..4).map(|lane| op(Op::MulS, [4 + lane, 8 + lane, 12])));
        program.extend((0..4).map(|lane| op(Op::AddS, [lane, lane, 4 + lane])));
        program.extend([op(Op::Sw, [V0, 0, S0]), after, op(Op::Addu, [V0, V0, T8])]);
        program.extend([op(Op::Addiu, [T1, T1, -1]), op(Op::Bgtz, [T1, -14]), slot, outside]);
        program.extend_from_within(1..9);
        let [plain, fast] = rigs(Timing::Pipeline).map(|mut rig| {
            for (register, value) in [(S0, DATA), (V0, 0x3f81_2345), (T8, 0x1_1111), (T1, 9)] {
                rig.set(register, value);
            }
            rig.ee.core.regs.fpr = std::array::from_fn(|n| 0x3f80_0000 + 0x7_6543 * n as u32);
            rig.finish(&program);
            (rig.ee.core.regs, rig.ee.core.cycle)
        });
        assert_eq!(plain, fast, "{change:#x} in place {place}");
    }
}

/// Loads, arithmetic on them, and then integer work, of which some leaves native code.
fn transform(random: &mut Random) -> Vec<u32> {
    let width = 2 + random.below(3) as i32;
    let mut body: Vec<u32> = (0..width).map(|lane| op(Op::Lwc1, [lane, 4 * lane, S0])).collect();
    for step in 1..3 + random.below(3) as i32 {
        let operation = random.pick(&[Op::MulS, Op::MulS, Op::AddS, Op::SubS]);
        // Now and then the last round's result is an operand.
        let other = random.pick(&[24, 24, 28, 0, 4 * step]);
        let lanes = (0..width).map(|lane| [4 * step + lane, 4 * step - 4 + lane, other + lane]);
        body.extend(lanes.map(|registers| op(operation, registers)));
    }
    for _ in 0..random.below(3) {
        body.push(op(Op::Mfc1, [random.pick(&[V0, 10]), random.below(20) as i32]));
    }
    let integer_work = |random: &mut Random| {
        random.pick(&[
            NOP,
            op(Op::Sw, [V0, 0, T8]),
            op(Op::Lw, [11, 16, T8]),
            op(Op::Add, [10, 10, V0]),
            op(Op::Addiu, [T8, T8, 1]),
            op(Op::Lq, [12, 0, T8]),
            op(Op::Swc1, [5, 0, T8]),
        ])
    };
    let step = op(Op::Addiu, [S0, S0, random.pick(&[12, 12, 16, 0, 2])]);
    body.extend([integer_work(random), step, op(Op::Addiu, [T1, T1, -1])]);
    let back = op(random.pick(&[Op::Bgtz, Op::Bgtzl]), [T1, -1 - body.len() as i32]);
    body.extend([back, integer_work(random)]);
    body
}

#[test]
fn every_way_out_of_a_loop_shows_its_results() {
    leave_loops(Timing::Pipeline, cases(10_000));
    leave_loops(Timing::Full, cases(10_000) / 4);
}

fn leave_loops(timing: Timing, cases: u64) {
    let (mut rigs, mut random) = (rigs(timing), Random(3));
    for case in 0..cases {
        if case % 20 == 0 {
            let program = transform(&mut random);
            for rig in &mut rigs {
                rig.load(&program);
            }
        }
        let wildness = random.pick(&[10, 100, 1000]);
        let operands = [(); WORDS].map(|()| random.tame_float(wildness, 1 << 31));
        let source = random.pick(&[DATA, DATA, DATA | 1 << 31, RAM_END - 64]);
        let target = random.pick(&[DATA + 0x1000, DATA | 1 << 31, DEVICE, DEVICE + 0x30, 2]);
        let period = random.pick(&[7, 90, 10_000]);
        for rig in &mut rigs {
            rig.write(DATA, &operands);
            rig.write(RAM_END - 64, &operands[..16]);
            for (register, value) in [(S0, source), (T8, target), (T1, 12), (10, 0)] {
                rig.set(register, value);
            }
            let core = &mut rig.ee.core;
            core.regs.fpr.copy_from_slice(&operands[WORDS - 32..]);
            core.regs.pc = CODE;
        }
        loop {
            let [plain, fast] =
                rigs.each_mut().map(|rig| (rig.run_for(period), rig.ee.core.regs, rig.hash()));
            assert_eq!(plain, fast, "case {case}");
            if plain.0 != Exit::Deadline {
                break;
            }
        }
    }
}
