//! Random programs give the same state and cycles on the recompiler as on the interpreter.

use twinstep_ee::{Backend, Core, Exit, Observer, Place, Status, Timing, disassemble};

use crate::asm::op;
use crate::random::{POINTERS, Random, START, WORDS, cases, exception_handler, interrupt_handler};
use crate::rig::{BACKENDS, CODE, DATA, Rig};
use twinstep_ee::decode::Op;

/// Cases in a batch share their machines, so each also overwrites the last one's compiled code.
const BATCH: u64 = 100;
const SLICES: usize = 8;

fn set_up(rig: &mut Rig, seed: u64, program: &[u32]) {
    let mut random = Random(seed);
    // The last program may have unmapped itself.
    if [START, CODE, DATA].into_iter().any(|at| rig.ee.core.translate(at) != Some(Place::Ram(at))) {
        rig.ee.core.map_like_kernel();
    }
    rig.write(START, program);
    rig.write(0x8000_0000, &exception_handler());
    rig.write(0x8000_0180, &exception_handler());
    rig.write(0x8000_0200, &interrupt_handler());
    rig.write(DATA, &[(); 32].map(|()| random.word()));
    let core = &mut rig.ee.core;
    core.regs.gpr[1..].fill_with(|| random.quad());
    for (register, address) in POINTERS {
        core.regs.set_word(register as usize, address);
    }
    core.regs.fpr.fill_with(|| random.float());
    core.regs.pc = START;
    core.cop0.status = Status(0x7003_8c11);
    core.cop0.index = 40 + random.below(8) as u32;
    core.vu0.reset();
    core.vu0.regs.vf[1..].fill_with(|| [(); 4].map(|()| random.float()));
    // A microprogram that works on the same registers, sets an M bit, and ends.
    let mut pairs = [0x01e2_08e8_8000_033c_u64; 24];
    pairs[8 + random.below(8)] |= 1 << 61;
    pairs[20] |= 1 << 62;
    core.vu0.write_code(0, bytemuck::cast_slice(&pairs));
}

/// Stops a run at about every other chance.
struct Fidget;

impl Observer for Fidget {
    fn load(&mut self, _: &Core, _: Place, _: u32) {}

    fn store(&mut self, _: &Core, _: Place, _: u32, _: u128) {}

    fn vu0(&mut self, _: &mut Core) {}

    fn stops(&mut self, core: &Core) -> bool {
        core.cycle.is_multiple_of(2)
    }
}

/// Does what the machine might do between two runs, and runs on past the traps. Returns the exit
/// and the cycle of each trap. With `may_observe`, some runs have an observer.
fn run_slice(rig: &mut Rig, seed: u64, may_observe: bool) -> (Exit, Vec<u64>) {
    let mut random = Random(seed);
    let somewhere = START + 4 * random.below(WORDS) as u32;
    match random.below(12) {
        0..3 => rig.ee.core.regs.pc = somewhere,
        3 => rig.ee.core.set_interrupt_lines(true, false),
        4 => rig.bus.steady ^= 1,
        5 => rig.ee.set_trap(START + 0x2c * random.below(8) as u32, random.one_in(4)),
        6 => _ = rig.ee.step(&mut rig.bus),
        _ => {}
    }
    let cycles = random.pick(&[1, 30, 100, 300, 1500]);
    rig.bus.event_period = random.pick(&[10, 200, cycles, cycles]).min(cycles);
    rig.bus.last_event = rig.ee.core.cycle + cycles;
    rig.ee.core.deadline = rig.ee.core.cycle + rig.bus.event_period;
    let mut traps = Vec::new();
    loop {
        let exit = if may_observe && random.one_in(3) {
            rig.ee.run_observed(&mut rig.bus, &mut Fidget)
        } else {
            rig.ee.run(&mut rig.bus)
        };
        match exit {
            Exit::Trap => traps.push(rig.ee.core.cycle),
            Exit::Observed => {}
            _ => return (exit, traps),
        }
    }
}

fn difference([plain, fast]: &[Rig; 2]) -> Option<String> {
    let (a, b) = (&plain.ee.core, &fast.ee.core);
    macro_rules! compare {
        ($($field:ident).+) => {
            if a.$($field).+ != b.$($field).+ {
                return Some(format!("{}:\n{:x?}\n{:x?}", stringify!($($field).+), a.$($field).+, b.$($field).+));
            }
        };
    }
    for n in 0..32 {
        let registers = |core: &Core| (core.regs.gpr[n], core.regs.fpr[n], core.vu0.regs.vf[n]);
        if registers(a) != registers(b) {
            return Some(format!("GPR, FPR or VF {n}:\n{:x?}\n{:x?}", registers(a), registers(b)));
        }
    }
    compare!(regs.pc);
    compare!(regs);
    compare!(cycle);
    compare!(cop0);
    compare!(vu0.regs.acc);
    compare!(vu0.regs.flags);
    let touched = [START as usize..START as usize + 0x200, DATA as usize..DATA as usize + 0x2100];
    if touched.into_iter().any(|range| a.memory.ram()[range.clone()] != b.memory.ram()[range]) {
        return Some("RAM".to_owned());
    }
    if a.memory.scratchpad() != b.memory.scratchpad() {
        return Some("the scratchpad".to_owned());
    }
    (plain.hash() != fast.hash()).then(|| "the pipeline, the caches, VU0 or the bus".to_owned())
}

pub fn fenced_rigs(timing: Timing) -> [Rig; 2] {
    let mut rigs = BACKENDS.map(|backend| Rig::new(backend, timing));
    // A jump into empty RAM soon meets a fence.
    for fence in (0x8_0000..0x200_0000).step_by(1 << 18).chain([CODE + 0x400, DATA + 0x2200]) {
        for rig in &mut rigs {
            rig.write(fence, &[op(Op::Break, [])]);
        }
    }
    rigs
}

/// Each five bytes of `edits`, which the fuzzer gives, are a place in the program and the bits to
/// flip there.
pub fn run_case(rigs: &mut [Rig; 2], case: u64, edits: &[u8]) {
    let mut random = Random(case);
    let (mut program, seed) = (random.program(), random.next());
    for &[at, a, b, c, d] in edits.as_chunks().0 {
        program[usize::from(at) % WORDS] ^= u32::from_le_bytes([a, b, c, d]);
    }
    for rig in &mut *rigs {
        set_up(rig, seed, &program);
    }
    for slice in 0..SLICES {
        let (seed, from) = (random.next(), rigs[0].ee.core.regs.pc);
        let exits = [run_slice(&mut rigs[0], seed, true), run_slice(&mut rigs[1], seed, false)];
        let exits = (exits[0] != exits[1]).then(|| format!("the exits {exits:?}"));
        if let Some(what) = difference(rigs).or(exits) {
            let listing = program.iter().zip((START..).step_by(4));
            let listing: Vec<_> =
                listing.map(|(&word, pc)| format!("{pc:x} {}", disassemble(word, pc))).collect();
            panic!(
                "{}\ncase {case}, slice {slice}, from {from:x}: they differ in {what}",
                listing.join("\n")
            );
        }
    }
}

fn run_batch(batch: u64, timing: Timing) -> [Rig; 2] {
    let mut rigs = fenced_rigs(timing);
    rigs[1].ee.set_code_limit(if batch % 4 == 3 { 0 } else { 32 << 20 });
    for case in batch * BATCH..(batch + 1) * BATCH {
        run_case(&mut rigs, case, &[]);
    }
    rigs
}

fn run_cases(timing: Timing, first_batch: u64) {
    let cases = cases(1000);
    let first_case =
        std::env::var("TWINSTEP_FIRST_CASE").map_or(0, |text| text.parse::<u64>().unwrap());
    let first_batch = first_batch + first_case / BATCH % (1 << 32);
    let (mut recompiled, mut interpreted, mut skipped) = (0, 0, 0);
    for batch in 0..cases.div_ceil(BATCH) {
        let [_, fast] = run_batch(first_batch + batch, timing);
        recompiled += fast.ee.core.stats.recompiled;
        interpreted += fast.ee.core.stats.interpreted;
        skipped += fast.ee.core.stats.skipped;
    }
    println!(
        "{cases} cases: {recompiled} recompiled, {interpreted} interpreted, {skipped} skipped"
    );
    if Rig::new(Backend::Recompiler, timing).ee.can_recompile() {
        assert!(recompiled > 2 * interpreted && skipped > 0, "the programs miss the fast paths");
    } else {
        twinstep_testing::skip("this host has no recompiler");
    }
}

#[test]
fn with_pipeline_timing() {
    run_cases(Timing::Pipeline, 0);
}

#[test]
fn with_full_timing() {
    run_cases(Timing::Full, 1 << 32);
}
