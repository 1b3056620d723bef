//! The results of VU0's macro instructions that nothing waits for: the flags and Q.
//!
//! An instruction that reads one too early gets the value from before, and games count on that:
//! they start the next clip test or division before they read the last. The registers always hold
//! the newest values. The older ones are kept only when such a reader follows in straight code, so
//! other code pays nothing, and no event point falls within their life.

use twinstep_vu::decode::{Macro, Source, UpperOp};

use crate::Core;
use crate::decode::{Instruction, Op};
use crate::timing::{Issue, Pipeline};

/// No result is late for more instructions than this.
const LONGEST_WINDOW: usize = 12;
const FLAGS_WINDOW: usize = 5;

const CFC2: u32 = 0x4840_0000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Late {
    /// The MAC and status flags.
    Flags,
    Clip,
    Q,
}

impl Late {
    /// What `i` writes late, after how many cycles, and for at most how many instructions.
    fn written_by(i: Instruction) -> Option<(Self, u32, usize)> {
        match (i.op, upper_half(i.word).map(|upper| upper.op)) {
            (Op::Vdiv | Op::Vsqrt, _) => Some((Self::Q, 7, 6)),
            (Op::Vrsqrt, _) => Some((Self::Q, 13, LONGEST_WINDOW)),
            (_, Some(UpperOp::Arithmetic(_))) => Some((Self::Flags, 5, FLAGS_WINDOW)),
            (_, Some(UpperOp::Clip)) => Some((Self::Clip, 5, FLAGS_WINDOW)),
            _ => None,
        }
    }

    /// The flags that a control register holds.
    pub fn in_register(register: u32) -> Option<Self> {
        match register {
            16 | 17 => Some(Self::Flags),
            18 => Some(Self::Clip),
            _ => None,
        }
    }

    pub fn is_read_by(self, word: u32) -> bool {
        match self {
            Self::Q => upper_half(word).is_some_and(|upper| upper.source == Source::Q),
            _ => word & 0xffe0_0000 == CFC2 && Self::in_register(word >> 11 & 31) == Some(self),
        }
    }
}

fn upper_half(word: u32) -> Option<twinstep_vu::decode::Upper> {
    match (word >> 25 == 0x25).then(|| Macro::decode(word)) {
        Some(Macro::Upper(upper)) => Some(upper),
        _ => None,
    }
}

/// A result on its way, and the registers as they were before it.
#[derive(Clone)]
pub(crate) struct InFlight {
    result: Late,
    cycles: std::ops::Range<u64>,
    /// `Core::straight_run` at its instruction.
    run: u32,
    pub(super) flags: twinstep_vu::FlagSet,
    pub(super) q: u32,
}

impl Core {
    /// Whether an instruction after `i`, which is at `pc`, may read its result too early.
    pub(crate) fn is_read_early(&self, i: Instruction, pc: u32) -> bool {
        let Some((result, latency, window)) = Late::written_by(i) else { return false };
        let mut words = [0_u32; LONGEST_WINDOW];
        let words = &mut words[..window];
        // What lies past the end of memory stays zero, and reads nothing.
        _ = self.read_bytes(pc.wrapping_add(4), bytemuck::cast_slice_mut(words));
        let Some(reader) = words.iter().position(|&word| result.is_read_by(word)) else {
            return false;
        };
        // With nothing else under way, the reader comes at its earliest.
        let mut pipeline = Pipeline::default();
        pipeline.issue(Issue::of(i));
        let issue = |&word| pipeline.issue(Issue::of(Instruction::decode(word)));
        words[..=reader].iter().map(issue).sum::<u32>() < latency
    }

    /// False if no CFC2 follows so soon that it could read this instruction's flags too early.
    #[inline]
    fn may_have_flags_read(&self) -> bool {
        let (pc, bytes) = (self.regs.pc, 4 * FLAGS_WINDOW as u32);
        let page = self.memory.page(pc);
        let is_reader =
            |at| self.memory.read::<4>(page.locate(pc + at)) as u32 & 0xffe0_0000 == CFC2;
        !page.direct() || pc % 0x1000 + bytes >= 0x1000 || (4..=bytes).step_by(4).any(is_reader)
    }

    /// Before a macro instruction runs: keeps what it overwrites, if that is still to be read.
    #[inline]
    pub(super) fn keep_earlier_result(&mut self, i: Instruction) {
        if (matches!(i.op, Op::Vdiv | Op::Vsqrt | Op::Vrsqrt) || self.may_have_flags_read())
            && self.is_read_early(i, self.regs.pc)
            && let Some((result, latency, _)) = Late::written_by(i)
        {
            let (now, regs) = (self.cycle, &self.vu0.regs);
            let (cycles, run) = (now..now + u64::from(latency), self.straight_run());
            let kept = InFlight { result, cycles, run, flags: regs.flags, q: regs.q };
            self.in_flight.retain(|other| other.cycles.contains(&now));
            self.in_flight.push(kept);
        }
    }

    /// The oldest `result` that has not arrived yet.
    pub(super) fn awaited(&self, result: Late) -> Option<&InFlight> {
        self.in_flight.iter().find(|it| {
            it.result == result && it.cycles.contains(&self.cycle) && it.run == self.straight_run()
        })
    }

    /// A CTC2 has overtaken every `result` on its way.
    pub(super) fn overtake(&mut self, result: Late) {
        self.in_flight.retain(|it| it.result != result);
    }

    #[inline]
    pub(crate) fn has_result_in_flight(&self) -> bool {
        self.in_flight.iter().any(|it| it.cycles.contains(&self.cycle))
    }

    /// A number that stays the same from one instruction to the next, until a branch is taken.
    fn straight_run(&self) -> u32 {
        (self.regs.pc / 4).wrapping_sub(self.issued as u32)
    }
}
