//! Loops that only wait.
//!
//! A loop that stores nothing, and in which no register depends on its own earlier value, reaches a
//! state that it then repeats for as long as the memory that it reads stays the same. So does one
//! that also counts its iterations, as a wait with a time-out does, until the count nears a value
//! that it is compared with. Once the loop's code has seen enough iterations in a row that read
//! nothing unsteady and missed no cache, the rest are counted without being run. That goes on past
//! any event that changes nothing which the loop reads.

use super::host::Counter;
use crate::decode::{Cost, Instruction, Op, Operand};
use crate::{Bus, Core};

const MOST_INSTRUCTIONS: usize = 24;
const MOST_PASSES: i32 = 3;

/// How a register's value changes from one iteration to the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Motion {
    Unknown,
    /// Not at all.
    Settled,
    Fixed(Bound),
    /// As this register does, to which it stays close.
    Counting(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound {
    Constant(i32),
    /// One that the loop does not write.
    Register(usize),
}

pub struct IdleLoop {
    /// The iterations before one starts from the state that all later ones do.
    pub settling: i32,
    registers: [Motion; 32],
    steps: [i32; 32],
    /// Each counter, and a value that it must not come near.
    guards: Vec<(usize, Bound)>,
    /// How far a compared value can be from its counter.
    margin: i64,
}

/// The steady registers that have been read since an idle loop's rounds began to be counted.
#[derive(Default)]
pub struct Polls {
    /// Each one's physical address and size.
    places: [(u32, u32); Self::MOST],
    /// One more than `MOST` if there have been too many.
    count: usize,
}

impl Polls {
    const MOST: usize = 2;

    pub fn clear(&mut self) {
        self.count = 0;
    }

    pub fn add(&mut self, paddr: u32, bytes: u32) {
        if self.count <= Self::MOST && !self.places[..self.count].contains(&(paddr, bytes)) {
            self.places[self.count % Self::MOST] = (paddr, bytes);
            self.count += 1;
        }
    }

    /// All that the loop can see outside memory, if that is known.
    #[inline]
    pub fn read(&self, core: &mut Core, bus: &mut dyn Bus) -> Option<([u128; Self::MOST], bool)> {
        let mut values = [0; Self::MOST];
        for (value, &(paddr, bytes)) in values.iter_mut().zip(self.places.get(..self.count)?) {
            *value = bus.steady(paddr).then(|| bus.read(core, paddr, bytes))?;
        }
        Some((values, core.cpcond0))
    }
}

fn only_reads(i: Instruction) -> bool {
    match i.row().cost {
        Cost::Load => !matches!(i.op, Op::Lwl | Op::Lwr | Op::Ldl | Op::Ldr),
        Cost::Alu | Cost::Shift | Cost::Branch | Cost::Sync => true,
        _ => false,
    }
}

impl IdleLoop {
    pub fn find(body: &[Instruction]) -> Option<Self> {
        if body.len() > MOST_INSTRUCTIONS || !body.iter().all(|&i| only_reads(i)) {
            return None;
        }
        let additions = body.iter().filter(|i| i.op == Op::Addiu).map(|i| i.signed().abs());
        let mut this = Self {
            settling: 0,
            registers: std::array::from_fn(|n| Motion::Fixed(Bound::Register(n))),
            steps: [0; 32],
            guards: Vec::new(),
            margin: i64::from((MOST_PASSES + 1) * additions.sum::<i32>()),
        };
        for i in body.iter().filter(|i| i.gpr_written() != 0) {
            let n = i.gpr_written();
            let alone = body.iter().filter(|other| other.gpr_written() == n).count() == 1;
            this.registers[n] = Motion::Unknown;
            if alone && i.op == Op::Addiu && i.rs() == n && i.signed() != 0 {
                (this.registers[n], this.steps[n]) = (Motion::Counting(n), i.signed());
                this.guards.extend([0, i32::MIN, i32::MAX].map(|wrap| (n, Bound::Constant(wrap))));
            }
        }
        this.settling = (0..MOST_PASSES).find(|_| this.pass(body))?;
        Some(this)
    }

    /// Follows one iteration, and returns whether all of it is understood.
    fn pass(&mut self, body: &[Instruction]) -> bool {
        let mut understood = true;
        for &i in body {
            self.registers[0] = Motion::Fixed(Bound::Constant(0));
            let result = self.result(i);
            understood &= result != Motion::Unknown;
            self.registers[i.gpr_written()] = result;
        }
        understood
    }

    fn result(&mut self, i: Instruction) -> Motion {
        use Bound::Constant;
        use Motion::{Counting, Fixed, Settled, Unknown};
        let uses = |operand| i.row().operands.contains(&operand);
        let s = if i.gprs_read() >> i.rs() & 1 == 0 { Settled } else { self.registers[i.rs()] };
        let immediate = Fixed(Constant(if uses(Operand::Signed) { i.signed() } else { 0 }));
        let t = if uses(Operand::Rt) { self.registers[i.rt()] } else { immediate };
        let compares = i.is_branch() || matches!(i.op, Op::Slt | Op::Sltu | Op::Slti | Op::Sltiu);
        match (i.op, s, t) {
            (Op::Lui, ..) => Fixed(Constant((i.unsigned() << 16) as i32)),
            (Op::Ori, Fixed(Constant(s)), _) => Fixed(Constant(s | i.unsigned() as i32)),
            (Op::Addiu, Fixed(Constant(s)), _) => Fixed(Constant(s.wrapping_add(i.signed()))),
            (Op::Addiu, Counting(n), _)
            | (Op::Or | Op::Addu | Op::Daddu, Counting(n), Fixed(Constant(0)))
            | (Op::Or | Op::Addu | Op::Daddu, Fixed(Constant(0)), Counting(n)) => Counting(n),
            (_, Counting(n), Fixed(bound)) | (_, Fixed(bound), Counting(n)) if compares => {
                self.guards.push((n, bound));
                Settled
            }
            (_, Settled | Fixed(_), Settled | Fixed(_)) => Settled,
            _ => Unknown,
        }
    }

    /// The iterations for which a comparison is sure to come out as it last did.
    fn safe_iterations(&self, core: &Core, (counter, bound): (usize, Bound)) -> u64 {
        let bound = match bound {
            Bound::Constant(value) => i64::from(value),
            Bound::Register(n) => core.regs.get(n) as i64,
        };
        let step = i64::from(self.steps[counter]);
        let ahead =
            bound.saturating_sub(core.regs.get(counter) as i64).saturating_mul(step.signum());
        if ahead < -self.margin {
            u64::MAX
        } else {
            ((ahead - self.margin - 1) / step.abs()).max(0) as u64
        }
    }

    /// Counts whole iterations, up to the one that ends at or after the next event. Returns
    /// their instructions.
    pub fn skip(&self, core: &mut Core, period: Counter) -> u64 {
        let to_event =
            core.next_event().saturating_sub(core.cycle).div_ceil(period.cycles() as u64);
        let safe = self.guards.iter().map(|&guard| self.safe_iterations(core, guard));
        let iterations = safe.fold(to_event, u64::min);
        // Every counter has guards.
        let registers = if self.guards.is_empty() { &[][..] } else { &self.registers };
        for (n, &motion) in registers.iter().enumerate() {
            if let Motion::Counting(counter) = motion {
                let change = (self.steps[counter] as u32).wrapping_mul(iterations as u32);
                core.regs.set_word(n, (core.regs.get(n) as u32).wrapping_add(change));
            }
        }
        let instructions = iterations * u64::from(period.instructions());
        core.cycle += iterations * period.cycles() as u64;
        core.stats.skipped += instructions;
        instructions
    }
}
