//! Recompiled code remembers the lines that it has found in the caches. These programs keep pushing
//! such lines out, from both back ends.

use twinstep_ee::decode::Op;
use twinstep_ee::{Exit, Timing};

use crate::asm::{A0, A1, NOP, RA, S0, S1, T0, T1, V0, li, op};
use crate::random::{Random, cases};
use crate::rig::{CODE, DATA, DONE, rigs};

/// Routines in one set of the instruction cache. The first and the last also share a remembered line.
const ROUTINES: [u32; 4] = [CODE + 0x2000, CODE + 0x4000, CODE + 0x6000, CODE + 0x1_2000];
const POINTERS: [i32; 4] = [S0, A0, A1, T0];

fn step(random: &mut Random) -> Vec<u32> {
    let (base, offset) = (random.pick(&POINTERS), random.pick(&[0, 8, 0x40, 0x1000, 0x2008]));
    match random.below(16) {
        0..3 => vec![op(Op::Jal, [random.pick(&ROUTINES) as i32]), NOP],
        3 => {
            let operation = random.pick(&[0x14, 0x16, 0x18, 0x1a, 0x1c]);
            vec![op(Op::Cache, [operation, offset + random.below(2) as i32, base])]
        }
        4 => {
            let operation = random.pick(&[0x07, 0x0b, 0x0e]);
            [&li(T1, random.pick(&ROUTINES))[..], &[op(Op::Cache, [operation, 0, T1])]].concat()
        }
        5 => [&li(T1, DATA)[..], &[op(random.pick(&[Op::Lw, Op::Sw]), [V0, offset, T1])]].concat(),
        6 => vec![op(Op::Sll, [T1, S1, 3]), op(Op::Addu, [T1, T1, base]), op(Op::Lw, [V0, 0, T1])],
        7 => (0..4)
            .map(|lane| op(Op::Lwc1, [lane, offset + 0x20 * lane, base]))
            .chain((0..4).map(|lane| op(Op::MulS, [4 + lane, lane, lane])))
            .collect(),
        _ => vec![op(random.pick(&[Op::Lw, Op::Lq, Op::Lbu, Op::Sw, Op::Sd]), [V0, offset, base])],
    }
}

#[test]
fn lines_that_compete_for_a_set_miss_as_on_the_interpreter() {
    let mut rigs = rigs(Timing::Full);
    for case in 0..cases(1000) / 4 {
        let mut random = Random(case);
        let body: Vec<_> = (0..=random.below(12)).flat_map(|_| step(&mut random)).collect();
        let again = [op(Op::Addiu, [S1, S1, -1]), op(Op::Bgtz, [S1, -2 - body.len() as i32]), NOP];
        let program = [&li(S1, 5)[..], &body, &again].concat();
        let pointers = POINTERS.map(|_| DATA + random.pick(&[0, 0x1000, 0x1_0000, 0x2_0000]));
        let flushes = [random.one_in(8), random.one_in(8)];
        for rig in &mut rigs {
            for routine in ROUTINES {
                rig.write(routine, &[op(Op::Jr, [RA]), NOP]);
            }
            for (register, address) in POINTERS.into_iter().zip(pointers) {
                rig.set(register, address);
            }
            rig.ee.core.flush_caches(flushes[0], flushes[1]);
            rig.load(&program);
            // The interpreter fills lines too.
            for _ in 0..case % 8 {
                rig.ee.step(&mut rig.bus);
            }
            assert_eq!(rig.run_for(1_000_000), Exit::HostCall(DONE));
        }
        let [plain, fast] = rigs.each_ref().map(|rig| (rig.ee.core.cycle, rig.hash()));
        assert_eq!(plain, fast, "case {case}");
    }
}
