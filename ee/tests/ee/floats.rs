//! Float results measured on consoles, and the recompiler's fast paths against the exact units.

use twinstep_ee::decode::Op;
use twinstep_ee::{Exit, Timing};

use crate::asm::{NOP, S0, T8, XYZW, op};
use crate::random::{Random, cases};
use crate::rig::{CODE, DATA, DONE, Rig, rigs};

/// One value stands for all four lanes.
fn lanes(text: &str) -> [u32; 4] {
    let words: Vec<u32> =
        text.split(',').map(|word| u32::from_str_radix(word, 16).unwrap_or(0)).collect();
    std::array::from_fn(|lane| words[lane % words.len()])
}

/// Operands are in registers 1 and 2, and the result goes to 3.
fn instruction(unit: &str, name: &str) -> u32 {
    let scalar = |it| op(it, [3, 1, 2]);
    let vector = |it| op(it, [XYZW, 3, 1, 2]);
    match (unit, name) {
        ("fpu", "add") => scalar(Op::AddS),
        ("fpu", "sub") => scalar(Op::SubS),
        ("fpu", "mul") => scalar(Op::MulS),
        ("fpu", "madd") => scalar(Op::MaddS),
        ("fpu", "msub") => scalar(Op::MsubS),
        ("fpu", "div") => scalar(Op::DivS),
        ("fpu", "rsqrt") => scalar(Op::RsqrtS),
        ("fpu", "max") => scalar(Op::MaxS),
        ("fpu", "min") => scalar(Op::MinS),
        ("fpu", "sqrt") => op(Op::SqrtS, [3, 1]),
        ("fpu", "abs") => op(Op::AbsS, [3, 1]),
        ("fpu", "neg") => op(Op::NegS, [3, 1]),
        ("fpu", "cvt.w.s") => op(Op::CvtWS, [3, 1]),
        ("fpu", "cvt.s.w") => op(Op::CvtSW, [3, 1]),
        ("vu", "add") => vector(Op::Vadd),
        ("vu", "sub") => vector(Op::Vsub),
        ("vu", "mul") => vector(Op::Vmul),
        ("vu", "madd") => vector(Op::Vmadd),
        ("vu", "msub") => vector(Op::Vmsub),
        ("vu", "max") => vector(Op::Vmax),
        ("vu", "min") => vector(Op::Vmini),
        ("vu", "madda") => op(Op::Vmadda, [XYZW, 1, 2]),
        ("vu", "msuba") => op(Op::Vmsuba, [XYZW, 1, 2]),
        ("vu", "clip") => op(Op::Vclipw, [14, 1, 2]),
        ("vu", "div") => op(Op::Vdiv, [1, 2]),
        ("vu", "rsqrt") => op(Op::Vrsqrt, [1, 2]),
        ("vu", "sqrt") => op(Op::Vsqrt, [1]),
        _ => panic!("no instruction for {unit} {name}"),
    }
}

/// Runs the loaded program with clear flags.
fn compute(rig: &mut Rig, [a, b, acc]: [[u32; 4]; 3]) {
    let core = &mut rig.ee.core;
    (core.regs.fpr[1], core.regs.fpr[2], core.regs.acc) = (a[0], b[0], acc[0]);
    (core.regs.fcr31, core.regs.acc_overflowed, core.regs.pc) = (0x0100_0001, false, CODE);
    let vu = &mut core.vu0.regs;
    (vu.vf[1], vu.vf[2], vu.acc) = (a, b, acc);
    (vu.flags, vu.acc_overflow) = Default::default();
    assert_eq!(rig.run_for(1000), Exit::HostCall(DONE));
}

#[test]
fn every_console_result_comes_out_of_both_back_ends() {
    let Some(table) = twinstep_testing::shared_text("float-vectors.tsv") else { return };
    let mut checked = 0;
    for mut rig in rigs(Timing::Pipeline) {
        for row in table.lines().filter(|row| row.starts_with("fpu") || row.starts_with("vu")) {
            let [unit, name, a, b, acc, result, flags, _] = row.split('\t').collect::<Vec<_>>()[..]
            else {
                panic!("bad row: {row}");
            };
            rig.load(&[instruction(unit, name)]);
            // The second time, a quotient is remembered.
            for _ in 0..2 {
                compute(&mut rig, [a, b, acc].map(lanes));
                let (fpu, vu) = (&rig.ee.core.regs, &rig.ee.core.vu0.regs);
                let got = match (unit, name) {
                    ("fpu", _) => [fpu.fpr[3]; 4],
                    (_, "madda" | "msuba") => vu.acc,
                    (_, "div" | "sqrt" | "rsqrt") => [vu.q; 4],
                    (_, "clip") => [vu.flags.clip; 4],
                    _ => vu.vf[3],
                };
                assert_eq!(got, lanes(result), "{row}");
                for (flag, value) in flags.split(',').filter_map(|flag| flag.split_once('=')) {
                    let got = match flag {
                        "fcr" => fpu.fcr31 & 0x3_c078,
                        "mac" => vu.flags.mac.into(),
                        _ => vu.flags.status.into(),
                    };
                    assert_eq!(got, lanes(value)[0], "{flag} in {row}");
                }
            }
            checked += 1;
        }
    }
    println!("{checked} rows on the two back ends together");
    assert_ne!(checked, 0);
}

#[test]
fn fast_arithmetic_equals_the_exact_units() {
    let cases = cases(10_000);
    let (mut rigs, mut random) = (rigs(Timing::Pipeline), Random(1));
    for name in ["add", "sub", "mul", "madd", "msub", "div", "rsqrt", "sqrt", "max", "min"] {
        for rig in &mut rigs {
            rig.load(&[instruction("fpu", name), instruction("vu", name)]);
        }
        for _ in 0..cases {
            let operands = [(); 3].map(|()| [(); 4].map(|()| random.float()));
            let [plain, fast] = rigs.each_mut().map(|rig| {
                compute(rig, operands);
                let (fpu, vu) = (&rig.ee.core.regs, &rig.ee.core.vu0.regs);
                (fpu.fpr[3], fpu.fcr31, vu.vf[3], vu.q, vu.flags)
            });
            assert_eq!(plain, fast, "{name} of {operands:x?}");
        }
    }
}

/// An operand's first visit fills the table's word, and its neighbours then find their bits there.
#[test]
fn last_bits_come_from_their_tables() {
    let (mut rigs, mut random) = (rigs(Timing::Pipeline), Random(4));
    for name in ["div", "sqrt", "rsqrt"] {
        for rig in &mut rigs {
            rig.load(&[instruction("fpu", name), instruction("vu", name)]);
        }
        for case in 0..300 {
            let fraction = [0, 0x7f_ffc0].get(case % 10).copied();
            let first = random.float() & !63;
            let first = fraction.map_or(first, |fraction| first & 0xff80_0000 | fraction);
            let above = random.float() & 0xff80_0000;
            for below in first..=first + 63 {
                let [plain, fast] = rigs.each_mut().map(|rig| {
                    compute(rig, [[above; 4], [below; 4], [0; 4]]);
                    let (fpu, vu) = (&rig.ee.core.regs, &rig.ee.core.vu0.regs);
                    (fpu.fpr[3], fpu.fcr31, vu.q, vu.flags)
                });
                assert_eq!(plain, fast, "{name} of {above:#x} and {below:#x}");
            }
        }
    }
}

/// A program soon wears its floats down to zeros and overflows, so this keeps giving it fresh ones.
#[test]
fn runs_of_floats_equal_the_exact_units() {
    let cases = cases(30_000);
    let (mut rigs, mut random) = (rigs(Timing::Pipeline), Random(2));
    for case in 0..cases {
        if case % 100 == 0 {
            let program = random.vector_arithmetic();
            for rig in &mut rigs {
                rig.load(&program);
            }
        }
        let (wildness, signs) = (random.pick(&[2, 20, 500]), random.pick(&[0, 1 << 31]));
        let operands = [(); 64].map(|()| random.tame_float(wildness, signs));
        let [plain, fast] = rigs.each_mut().map(|rig| {
            rig.write(DATA, &operands[32..]);
            for base in [S0, T8, 2, 8] {
                rig.set(base, DATA);
            }
            let regs = &mut rig.ee.core.regs;
            regs.fpr.copy_from_slice(&operands[..32]);
            (regs.acc, regs.acc_overflowed, regs.fcr31, regs.pc) = (operands[63], false, 0, CODE);
            (rig.run_for(100_000), rig.ee.core.regs)
        });
        assert_eq!(plain, fast, "case {case}");
    }
}

#[test]
fn a_run_at_the_end_of_a_page_can_be_overwritten() {
    let start = CODE + 0x1000 - 4 * 6;
    for mut rig in rigs(Timing::Pipeline) {
        rig.ee.core.regs.fpr = [3.0_f32.to_bits(); 32];
        rig.write(start, &[op(Op::Bne, [S0, S0, 1]), NOP]);
        rig.write(CODE + 0x1000, &[twinstep_ee::host_call(DONE)]);
        for (operation, result) in [(Op::AddS, 6.0_f32), (Op::MulS, 9.0)] {
            rig.write(start + 8, &[0, 1, 2, 3].map(|lane| op(operation, [lane, 4 + lane, 8])));
            rig.ee.core.regs.pc = start;
            assert_eq!(rig.run_for(1000), Exit::HostCall(DONE));
            assert_eq!(rig.ee.core.regs.fpr[..4], [result.to_bits(); 4]);
        }
    }
}
