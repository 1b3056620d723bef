//! The recompiler against the interpreter: all state and the cycle count, at every stop.

use super::random::Random;
use super::{Twins, assemble, cases};
use crate::{Unit, Vu, disassemble};

pub(super) fn host_recompiles() -> bool {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        return true;
    }
    twinstep_testing::skip("this host has no recompiler");
    false
}

fn scramble(vu: &mut Vu, seed: u64, wildness: u32) {
    vu.settle();
    let mut random = Random(seed);
    for register in 1..32 {
        vu.regs.vf[register] = random.vector(wildness);
    }
    for register in 1..16 {
        vu.regs.vi[register] =
            if random.one_in(4) { random.word() } else { random.below(24) } as u16;
    }
    for quadword in &mut vu.data_mut()[..48] {
        *quadword = bytemuck::cast(random.vector(wildness));
    }
    vu.write_control(16, random.word());
    vu.set_stop_enables(random.one_in(2), random.one_in(2));
    (vu.top, vu.itop) = (random.word() as u16, random.word() as u16);
}

/// Each five bytes of `edits` are a place in the program and the bits to flip there.
fn random_program(twins: &mut Twins, unit: Unit, seed: u64, edits: &[u8]) {
    let mut random = Random(seed << 1 | unit as u64);
    let wildness = [2, 20, 1000][random.below(3) as usize];
    let length = if random.one_in(50) { 300 } else { 4 + random.below(40) };
    let mut program = random.program(unit, length, wildness);
    for &[at, a, b, c, d] in edits.as_chunks().0 {
        let halves: &mut [u32] = bytemuck::cast_slice_mut(&mut program);
        halves[usize::from(at) % halves.len()] ^= u32::from_le_bytes([a, b, c, d]);
    }
    let pairs = unit.memory_bytes() as u32 / 8;
    let origin = [0, 0, 250, pairs - 7][random.below(4) as usize];
    twins.load(origin as usize, &program);
    twins.outside = Default::default();
    // The second round finds the spans compiled and linked.
    for round in 0..2 {
        twins.both(|vu| {
            scramble(vu, seed + round, wildness);
            vu.start(Some(origin), 0);
        });
        for _ in 0..4 {
            let busy = random.one_in(6);
            twins.outside.iter_mut().for_each(|outside| outside.busy = busy);
            let until = twins.units[0].cycle + 1 + random.below(150) as u64;
            if let Err(difference) = twins.try_run(until) {
                let listing: Vec<_> = (origin..)
                    .zip(&program)
                    .map(|(index, &word)| format!("{index:3x} {}", disassemble(word, index)))
                    .collect();
                panic!("seed {seed}, {difference}\n{}", listing.join("\n"));
            }
        }
    }
}

/// The fuzzer's case: a seed, then edits.
#[cfg(fuzzing)]
pub fn vu_code(bytes: &[u8]) {
    let Some((seed, edits)) = bytes.split_first_chunk() else { return };
    let seed = u32::from_le_bytes(*seed);
    let unit = [Unit::Vu0, Unit::Vu1][seed as usize % 2];
    random_program(&mut Twins::new(unit), unit, seed.into(), edits);
}

fn random_programs(unit: Unit, count: u64) {
    let mut twins = Twins::new(unit);
    let first = std::env::var("TWINSTEP_FIRST_CASE").map_or(0, |case| case.parse().unwrap());
    for seed in first..first + count {
        random_program(&mut twins, unit, seed, &[]);
    }
    let fast = &twins.units[1];
    assert!(!host_recompiles() || fast.interpreted < fast.instructions / 2);
}

#[test]
fn random_programs_on_vu0() {
    random_programs(Unit::Vu0, cases(3000) / 3);
}

#[test]
fn random_programs_on_vu1() {
    random_programs(Unit::Vu1, cases(3000) * 2 / 3);
}

/// Programs soon wear their registers down to a few values, so this feeds fresh ones to each unit.
#[test]
fn random_operands() {
    const SOURCE: &str = "
        mul.xyzw vf04, vf01, vf02  | div q, vf01x, vf02x
        add.xyzw vf05, vf01, vf02  | nop
        sub.xyzw vf06, vf01, vf02  | nop
        mula.xyzw acc, vf03, vf02  | nop
        madd.xyzw vf07, vf01, vf02 | fmor vi01, vi00
        msub.xyzw vf08, vf02, vf01 | fmor vi02, vi00
        ftoi4.xyzw vf09, vf01      | fmor vi03, vi00
        itof12.xyzw vf10, vf01     | fmor vi04, vi00
        maxi.xyzw vf11, vf01, i    | fmor vi05, vi00
        addq.x vf12, vf00, q       | div q, vf00w, vf02y
        mini.xyzw vf13, vf01, vf02 | nop
        clipw.xyz vf01, vf02w      | fsor vi06, 0";
    let mut twins = Twins::new(Unit::Vu0);
    twins.start(SOURCE);
    let mut random = Random(1);
    for case in 0..cases(100_000) {
        let wildness = [1, 8, 1000][case as usize % 3];
        let operands = [(); 3].map(|()| random.vector(wildness));
        twins.both(|vu| {
            vu.regs.vf[1..4].copy_from_slice(&operands);
            vu.write_control(16, [0, 0xc0][case as usize & 1]);
            vu.start(Some(0), 0);
        });
        if let Err(difference) = twins.try_run(u64::MAX) {
            panic!("operands {operands:x?}, {difference}");
        }
    }
    assert!(!host_recompiles() || twins.units[1].interpreted == 0);
}

/// A matrix that one span has tested is then overwritten by another, or from outside.
#[test]
fn a_tested_register_is_tested_again_after_a_write() {
    let mut twins = Twins::new(Unit::Vu1);
    twins.start(
        "nop | iaddiu vi01, vi00, 0
         again:
         mul.xyzw vf03, vf01, vf01 | b reload
         nop | nop
         reload:
         nop | sq.xyzw vf03, 16(vi01)
         nop | lqi.xyzw vf01, (vi01++)
         nop | iaddiu vi02, vi00, 12
         nop | nop
         nop | ibne vi01, vi02, again
         nop | nop",
    );
    let mut random = Random(3);
    for _ in 0..200 {
        let vectors = [(); 12].map(|()| random.vector(12));
        twins.both(|vu| {
            vu.data_mut()[..12].copy_from_slice(&vectors.map(bytemuck::cast));
            vu.start(Some(0), 0);
        });
        let pause = twins.units[0].cycle + u64::from(random.below(100));
        twins.run(pause);
        let outside = random.vector(4);
        twins.both(|vu| vu.regs.vf[1] = outside);
        twins.run(u64::MAX);
    }
}

/// Each doubling takes a sum further from the factors that it was made of.
#[test]
fn repeated_sums_of_large_products_overflow_as_they_should() {
    let mut twins = Twins::new(Unit::Vu1);
    let doublings = "add.xyzw vf02, vf02, vf02 | nop\n".repeat(20);
    twins.start(&format!("mul.xyzw vf02, vf01, vf01 | nop\n{doublings}"));
    twins.both(|vu| vu.regs.vf[1] = [183, 182, 180, 80].map(|exponent| exponent << 23 | 0x7f_ffff));
    let result = twins.run(u64::MAX).regs.vf[2];
    assert_eq!(result.map(|lane| lane == 0x7fff_ffff), [true, true, false, false]);
}

#[test]
fn swapped_programs_run_their_own_code() {
    let mut twins = Twins::new(Unit::Vu1);
    for step in [1, 2, 1, 3, 2, 1] {
        twins.start(&format!(
            "nop | iaddiu vi01, vi00, 0
             nop | b add
             nop | nop
             add:
             nop | iaddiu vi01, vi01, {step}"
        ));
        assert_eq!(twins.run(100).regs.vi[1], step);
    }
}

#[test]
fn a_full_cache_starts_again() {
    let mut twins = Twins::new(Unit::Vu1);
    let mut program = assemble::program("madd.xyzw vf01, vf02, vf03 | nop").repeat(250);
    program.extend(assemble::program("nop[e] | iaddiu vi01, vi00, 0 \n nop | nop"));
    // Each version takes over 100 KB, and the arena holds 8 MB.
    for version in 0..120 {
        twins.load(0, &program);
        twins.both(|vu| vu.start(Some(0), 0));
        assert_eq!(twins.run(u64::MAX).regs.vi[1], version);
        program[250] += 1;
    }
    assert!(!host_recompiles() || twins.units[1].interpreted == 0);
}

#[test]
fn a_snapshot_resumes_in_mid_flight() {
    for seed in 0..100 {
        let mut twins = Twins::new(Unit::Vu1);
        twins.load(0, &Random(seed).program(Unit::Vu1, 60, 20));
        twins.both(|vu| {
            scramble(vu, seed, 20);
            vu.start(Some(0), 0);
        });
        let saved = twinstep_schema::to_bytes(&*twins.run(20).settled());
        let instructions = twins.units[1].instructions;
        twins.units[1] = twinstep_schema::decode(&saved).unwrap();
        twins.units[1].instructions = instructions;
        twins.run(400);
    }
}
