//! The FPU and EFU rows of `../shared/float-vectors.tsv`. The `vu` crate runs the others.

use twinstep_float::{self as float, ONE, efu};

fn words(field: &str) -> [u32; 4] {
    let mut lanes = field.split(',').map(|word| u32::from_str_radix(word, 16).unwrap_or(0));
    std::array::from_fn(|_| lanes.next().unwrap_or(0))
}

/// The result and FCR31.
fn fpu(op: &str, a: u32, b: u32, acc: u32) -> (u32, u32) {
    let arithmetic = |result: float::Outcome| (result.value, result.fcr_after_arithmetic(0));
    let divider = |result: float::Outcome| (result.value, result.fcr_after_divide(0));
    match op {
        "add" => arithmetic(float::add(a, b)),
        "sub" => arithmetic(float::sub(a, b)),
        "mul" => arithmetic(float::mul(a, b)),
        "madd" => arithmetic(float::madd(acc, false, a, b)),
        "msub" => arithmetic(float::msub(acc, false, a, b)),
        "div" => divider(float::div(a, b)),
        "sqrt" => divider(float::sqrt(a)),
        "rsqrt" => divider(float::rsqrt(a, b)),
        "abs" => (float::abs(a), 0),
        "neg" => (float::neg(a), 0),
        "max" => (float::max(a, b), 0),
        "min" => (float::min(a, b), 0),
        "cvt.w.s" => (float::to_int(a), 0),
        "cvt.s.w" => (float::from_int(a), 0),
        _ => panic!("unknown FPU operation {op}"),
    }
}

fn efu(op: &str, v: [u32; 4]) -> u32 {
    match op {
        "esadd" => efu::square_sum(v),
        "ersadd" => efu::reciprocal_square_sum(v),
        "eleng" => efu::length(v),
        "erleng" => efu::reciprocal_length(v),
        "esum" => efu::sum(v),
        "ercpr" => efu::reciprocal(v[0]),
        "esqrt" => efu::root(v[0]),
        "ersqrt" => efu::reciprocal_root(v[0]),
        "esin" => efu::sine(v[0]),
        "eexp" => efu::exponential(v[0]),
        "eatan" => efu::arctangent(v[0], ONE),
        "eatanxy" => efu::arctangent(v[1], v[0]),
        "eatanxz" => efu::arctangent(v[2], v[0]),
        _ => panic!("unknown EFU operation {op}"),
    }
}

#[test]
fn every_row_matches_the_console() {
    let Some(table) = twinstep_testing::shared_text("float-vectors.tsv") else { return };
    let (mut rows, mut wrong) = (0, Vec::new());
    for line in table.lines() {
        let [unit, op, a, b, acc, result, flags, _] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("a row without eight fields: {line}");
        };
        let (value, fcr) = match unit {
            "fpu" => fpu(op, words(a)[0], words(b)[0], words(acc)[0]),
            "efu" => (efu(op, words(a)), 0),
            _ => continue,
        };
        rows += 1;
        if value != words(result)[0] || (flags != "-" && flags != format!("fcr={fcr:05X}")) {
            wrong.push(format!("{line}: got {value:08X}, fcr={fcr:05X}"));
        }
    }
    assert!(rows > 0);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
