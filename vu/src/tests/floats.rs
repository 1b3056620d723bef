//! The VU and EFU rows of `../shared/float-vectors.tsv`, as microprograms and in macro mode.

use super::{Twins, assemble, floats, run};
use crate::{Registers, Unit, Vector, Vu};

type Reader = fn(&Registers) -> Vector;

/// A single word fills every lane.
fn vector(field: &str) -> Vector {
    let mut words = field.split(',').map(|word| u32::from_str_radix(word, 16).unwrap_or(0)).cycle();
    std::array::from_fn(|_| words.next().unwrap())
}

/// The pair for an operation, and where it leaves its result.
fn instruction(op: &str) -> (String, Reader) {
    let (q, p): (Reader, Reader) = (|regs| [regs.q; 4], |regs| [regs.p; 4]);
    match op {
        "add" | "sub" | "mul" | "madd" | "msub" | "max" | "mini" => {
            (format!("{op}.xyzw vf03, vf01, vf02 | nop"), |regs| regs.vf[3])
        }
        "min" => instruction("mini"),
        "madda" | "msuba" => (format!("{op}.xyzw acc, vf01, vf02 | nop"), |regs| regs.acc),
        "clip" => ("clipw.xyz vf01, vf02w | nop".into(), |regs| [regs.flags.clip; 4]),
        "div" | "rsqrt" => (format!("nop | {op} q, vf01x, vf02x"), q),
        "sqrt" => ("nop | sqrt q, vf01x".into(), q),
        _ => (format!("nop | {op} p, vf01x"), p),
    }
}

#[test]
fn every_row_matches_the_console() {
    let Some(table) = twinstep_testing::shared_text("float-vectors.tsv") else { return };
    let mut twins = Twins::new(Unit::Vu1);
    let mut rows = 0;
    for line in table.lines().filter(|line| line.starts_with("vu\t") || line.starts_with("efu\t")) {
        let [unit, op, a, b, acc, result, flags, _] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("a row without eight fields: {line}");
        };
        let (source, read) = instruction(op);
        let prepare = |vu: &mut Vu| {
            vu.regs = Registers::default();
            (vu.regs.vf[1], vu.regs.vf[2], vu.regs.acc) = (vector(a), vector(b), vector(acc));
        };
        let check = |regs: &Registers| {
            assert_eq!(read(regs), vector(result), "{line}");
            let ours = format!("mac={:04X},status={:03X}", regs.flags.mac, regs.flags.status);
            assert!(flags == "-" || ours.ends_with(flags), "{line}: got {ours}");
        };
        twins.both(prepare);
        twins.start(&source);
        check(&twins.run(1000).regs);
        if unit == "vu" {
            let word = assemble::program(&source)[0];
            let half = if source.starts_with("nop") { word } else { word >> 32 };
            let mut vu0 = Vu::new(Unit::Vu0);
            prepare(&mut vu0);
            vu0.execute_macro(0x4a00_0000 | half as u32 & 0x01ff_ffff);
            check(&vu0.regs);
        }
        rows += 1;
    }
    assert!(rows > 0);
}

#[test]
fn an_overflowed_accumulator_stays_saturated() {
    let vu = run(
        "mula.xy acc, vf01, vf02 | nop
         msub.xy vf03, vf04, vf00 | nop
         msubw.xy vf03, vf04, vf00w | nop",
        |vu| {
            vu.regs.vf[1] = [0x7fff_ffff; 4];
            vu.regs.vf[2] = floats([2.0, 1.0, 0.0, 0.0]);
            vu.regs.vf[4] = [0x7fff_ffff; 4];
        },
    );
    // x overflowed; y only holds the largest number.
    assert_eq!(vu.regs.vf[3][..2], [0x7fff_ffff, 0]);
    assert_eq!(vu.regs.flags.mac, 0x8004);
}

#[test]
fn the_outer_product_pair_gives_a_cross_product() {
    let vu = run("opmula.xyz acc, vf01, vf02 | nop \n opmsub.xyz vf03, vf02, vf01 | nop", |vu| {
        vu.regs.vf[1] = floats([1.0, 2.0, 3.0, 9.0]);
        vu.regs.vf[2] = floats([4.0, 5.0, 6.0, 9.0]);
    });
    assert_eq!(vu.regs.vf[3], floats([-3.0, 6.0, -3.0, 0.0]));
}
