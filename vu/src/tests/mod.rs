//! Tests of the vector units. Each program runs on both back ends, which must agree.

// The fuzzer uses the twins and none of the tests.
#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

mod assemble;
mod control;
pub mod equivalence;
mod floats;
mod loops;
mod pipeline;
mod random;
mod transfer;

use crate::{Kicked, Port, Unit, Vu, decode, disassemble};

/// Where every test program stops: an E bit and its delay slot.
const END: &str = "nop[e] | nop \n nop | nop";

/// A GIF whose packets end at a quadword with bit 15 set, and a VU1 for VU0 to reach.
#[derive(Clone, Debug, Default, PartialEq)]
struct Outside {
    /// Each quadword, and the cycle in which it was read.
    received: Vec<(u128, u64)>,
    busy: bool,
    vu1: Vec<(u32, u128)>,
}

impl Port for Outside {
    fn path1(&mut self, data: &[u128], now: u64) -> Kicked {
        if self.busy {
            return Kicked::default();
        }
        let end = data.iter().position(|quadword| quadword & 0x8000 != 0);
        let taken = end.map_or(data.len(), |last| last + 1);
        self.received.extend(data[..taken].iter().copied().zip((now..).step_by(2)));
        Kicked { taken, ended: end.is_some() }
    }

    fn read_vu1(&mut self, index: u32) -> u128 {
        self.vu1
            .iter()
            .rfind(|written| written.0 == index)
            .map_or(index as u128, |written| written.1)
    }

    fn write_vu1(&mut self, index: u32, value: u128) {
        self.vu1.push((index, value));
    }
}

/// An interpreting unit and a recompiling one, kept in step.
struct Twins {
    units: [Vu; 2],
    outside: [Outside; 2],
}

impl Twins {
    fn new(unit: Unit) -> Self {
        let mut units = [Vu::new(unit), Vu::new(unit)];
        units[0].set_recompiler(false);
        units[1].recompiler.eager = true;
        Self { units, outside: Default::default() }
    }

    fn both(&mut self, action: impl Fn(&mut Vu)) {
        self.units.iter_mut().for_each(action);
    }

    fn load(&mut self, index: usize, words: &[u64]) {
        self.both(|vu| vu.write_code(8 * index, bytemuck::cast_slice(words)));
    }

    /// Starts `source`, which gets an end, at pair 0 and cycle 0.
    fn start(&mut self, source: &str) {
        self.load(0, &assemble::program(&format!("{source}\n{END}")));
        self.both(|vu| {
            vu.cycle = 0;
            vu.start(Some(0), 0);
        });
    }

    /// Runs both, and gives the first difference between them.
    fn try_run(&mut self, until: u64) -> Result<(), String> {
        for (vu, outside) in self.units.iter_mut().zip(&mut self.outside) {
            vu.run(until, outside);
        }
        let [plain, fast] = self.units.each_ref().map(Vu::settled);
        macro_rules! compare {
            ($($field:expr, $other:expr;)*) => {$(
                if $field != $other {
                    return Err(format!("{}:\n{:x?}\n{:x?}", stringify!($field), $field, $other));
                }
            )*};
        }
        compare! {
            plain.flow, fast.flow;
            plain.cycle, fast.cycle;
            plain.instructions, fast.instructions;
            plain.regs.vi, fast.regs.vi;
            plain.regs.flags, fast.regs.flags;
            plain.pipeline, fast.pipeline;
            plain.regs, fast.regs;
            plain.kick, fast.kick;
            plain.control, fast.control;
            (plain.running, plain.m_bit_seen), (fast.running, fast.m_bit_seen);
            plain.data(), fast.data();
            self.outside[0], self.outside[1];
        }
        Ok(())
    }

    fn run(&mut self, until: u64) -> &Vu {
        self.try_run(until)
            .unwrap_or_else(|difference| panic!("the back ends differ in {difference}"));
        &self.units[1]
    }
}

/// Runs `source` to its end on VU1, after `prepare`.
fn run(source: &str, prepare: impl Fn(&mut Vu)) -> Vu {
    let mut twins = Twins::new(Unit::Vu1);
    twins.both(prepare);
    twins.start(source);
    assert!(!twins.run(100_000).running());
    twins.units[1].clone()
}

fn floats(lanes: [f32; 4]) -> [u32; 4] {
    lanes.map(f32::to_bits)
}

/// How many cases a random test runs.
fn cases(quick: u64) -> u64 {
    std::env::var("TWINSTEP_CASES").ok().and_then(|count| count.parse().ok()).unwrap_or(quick)
}
