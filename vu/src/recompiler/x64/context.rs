//! What generated code keeps outside the guest's state: constants, scratch space and jump tables.

use std::arch::x86_64::{
    _mm_and_si128, _mm_cmpeq_epi32, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32,
    _mm_set1_epi32, _mm_shuffle_epi32,
};
use std::array::from_fn;
use std::mem::offset_of;

use bytemuck::{Zeroable, cast};
use twinstep_float::{MAX, ONE, SIGN, last_bits};
use twinstep_support::mxcsr;

use super::loops::GROUP;
use super::ranges::FACTORS;
use super::routines::Routines;
use crate::{FlagSet, Vector, Vu};

pub(super) const LINKS: usize = 16384;
/// The pipeline's four, and at most two for each pair of a span and sixteen for its exit.
const SLOTS: usize = 576;
pub(super) const HOMES: usize = 1024;

pub(super) const EXPONENT: u32 = 0x7f80_0000;
pub(super) const FRACTION: u32 = 0x007f_ffff;
/// The bits of a product that must all be zero for the multiplier's shortfall to show.
pub(super) const BORROW_PATH: u32 = 0x007f_8000;
/// What the adder keeps of an operand, eight bits too far up and for equal exponents.
pub(super) const KEPT: u32 = 0xffff_ff80;

/// A word for each round of a group.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(32))]
pub(super) struct Rounds(pub [u32; GROUP]);

/// Values that one cycle produced and a later one reads.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(16))]
pub(super) struct Slot {
    /// The MAC flag, not yet worked out: see [`mac_as_vector`].
    pub mac: Vector,
    pub clip: u32,
    /// Without the four bits that follow from the MAC flag.
    pub status: u32,
    pub old_vi: u32,
}

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr,)*) => {
        /// Each is a vector in `Context::constants`.
        #[derive(Clone, Copy)]
        pub(super) enum Constant { $($(#[$doc])* $name,)* }
        const CONSTANTS: &[u32] = &[$($value,)*];
    };
}

constants! {
    Zero = 0,
    Exponent = EXPONENT,
    Magnitude = MAX,
    Sign = SIGN,
    One = ONE,
    LowBit = 1,
    Fraction = FRACTION,
    BorrowPath = BORROW_PATH,
    EarlyDigitSigns = 0x2aa,
    Exponent2 = 2 << 23,
    /// Added to an exponent and then taken off with saturation, these leave a factor's positive.
    AboveFactors = (255 - *FACTORS.end()) << 23,
    BelowFactors = (255 - *FACTORS.end() + *FACTORS.start()) << 23,
    Kept = KEPT,
    Exponent27 = 27 << 23,
    Times16 = ONE + (4 << 23),
    Times4096 = ONE + (12 << 23),
    Times32768 = ONE + (15 << 23),
    Over16 = ONE - (4 << 23),
    Over4096 = ONE - (12 << 23),
    Over32768 = ONE - (15 << 23),
    /// The greatest word that FTOI0 does not saturate; and so on.
    Limit0 = ONE + (31 << 23) - 1,
    Limit4 = ONE + (27 << 23) - 1,
    Limit12 = ONE + (19 << 23) - 1,
    Limit15 = ONE + (16 << 23) - 1,
}

impl Constant {
    /// The displacement from `r13`.
    pub const fn at(self) -> i32 {
        (offset_of!(Context, constants) + 16 * self as usize) as i32
    }
}

#[derive(Zeroable)]
#[repr(C, align(64))]
pub(super) struct Context {
    constants: [Vector; CONSTANTS.len()],
    /// For each set of lanes, zero in those and NaN in the others.
    pub zero_in: [Vector; 16],
    /// A helper's arguments, and then its results.
    pub operands: [Vector; 2],
    /// An upper result that waits while the lower instruction reads the old value.
    pub held: Vector,
    /// One of VU1's registers, on its way to or from VU0.
    pub window: Vector,
    /// The first four hold the last four cycles when a span begins, the latest first.
    pub slots: [Slot; SLOTS],
    pub until: u64,
    /// The address of a `&mut dyn Port`.
    pub port: usize,
    /// The address of the table of reciprocals' last bits.
    pub reciprocals: usize,
    /// The last DIV's divisor's fraction, and 1 if its quotient may lack the last bit.
    pub next_divisor: [u32; 2],
    /// The same for the quotient in Q.
    pub q_divisor: [u32; 2],
    /// Whether the span's branch is taken, or where its jump leads.
    pub branch: u32,
    /// A bit for each VF register whose lanes are all known to be factors.
    pub factors: u32,
    /// The flags that the first four slots stand for, if generated code has left them there.
    given: [u64; 4],
    has_given: bool,
    pub window_address: u32,
    pub to_host_mode: usize,
    pub to_guest_mode: usize,
    pub routines: Routines,
    /// How many rounds of a counted loop have yet to run in groups.
    pub rounds: u32,
    /// For a group: a helper's arguments with its results in the first, the registers across that
    /// call, and the values that are in no register.
    pub arguments: [Rounds; 4],
    pub saved: [Rounds; 16],
    pub homes: [Rounds; HOMES],
    /// For JR, by target: the key last seen there, and its place in `links`.
    pub jumps: [[u32; 2]; 2048],
    /// Where each key leads: its span, or out of generated code.
    pub links: [usize; LINKS],
}

impl Context {
    pub fn new() -> Box<Self> {
        let mut context: Box<Self> = bytemuck::zeroed_box();
        context.constants = from_fn(|index| [CONSTANTS[index]; 4]);
        context.zero_in = from_fn(|lanes| from_fn(|lane| MAX * (!lanes >> lane & 1) as u32));
        context.jumps.fill([u32::MAX; 2]);
        context.reciprocals = last_bits::reciprocal_table().as_ptr().expose_provenance();
        (context.to_guest_mode, context.to_host_mode) = (mxcsr::to_guest(), mxcsr::to_host());
        context
    }

    #[inline]
    pub fn take_pipeline(&mut self, vu: &Vu) {
        for (slot, old_vi) in self.slots.iter_mut().zip(vu.pipeline.old_vi) {
            slot.old_vi = old_vi.into();
        }
        let [first, second, third] = vu.pipeline.flags;
        let flags = [first, second, third, vu.regs.flags];
        // A program usually goes on from where it stopped.
        let changes =
            (0..4).fold(0, |bits, age| bits | self.given[age] ^ cast::<_, u64>(flags[age]));
        if self.has_given && changes == 0 {
            return;
        }
        for (slot, flags) in self.slots.iter_mut().zip(flags) {
            slot.mac = mac_as_vector(flags.mac);
            (slot.clip, slot.status) = (flags.clip, flags.status as u32 & 0xff0);
        }
    }

    #[inline]
    pub fn give_pipeline(&mut self, vu: &mut Vu) {
        for (quotient, divisor) in [
            (&mut vu.pipeline.next_q, &mut self.next_divisor),
            (&mut vu.regs.q, &mut self.q_divisor),
        ] {
            if let [fraction, 1] = std::mem::take(divisor) {
                *quotient =
                    last_bits::correct(*quotient, last_bits::reciprocal_word(fraction), fraction);
            }
        }
        let flags @ [first, second, third, visible] = from_fn(|age| {
            let slot = &self.slots[age];
            let mac = mac_of_vector(slot.mac);
            FlagSet { mac, status: slot.status as u16 | FlagSet::summary(mac), clip: slot.clip }
        });
        (vu.pipeline.flags, vu.regs.flags) = ([first, second, third], visible);
        (self.given, self.has_given) = (cast(flags), true);
        let recent = &vu.pipeline.schedule.recent;
        vu.pipeline.old_vi =
            from_fn(
                |age| if recent[age].computed_vi == 0 { 0 } else { self.slots[age].old_vi as u16 },
            );
        if vu.regs.acc_overflow.0 != 0 {
            vu.regs.acc_overflow = vu.regs.overflowed_lanes();
        }
    }
}

/// A vector that stands for a MAC flag. An ordinary result stands for its own flag; the magnitude 1
/// means underflow, and exponent 255 overflow, neither of which the inline arithmetic produces.
pub(super) fn mac_as_vector(mac: u16) -> Vector {
    const LANES: [Vector; 16] = {
        let (mut table, mut at) = ([[0; 4]; 16], 0);
        while at < 64 {
            table[at / 4][at % 4] = (((at / 4) >> (3 - at % 4)) as u32 & 1).wrapping_neg();
            at += 1;
        }
        table
    };
    let [zero, sign, underflow, overflow] = [0, 4, 8, 12].map(|at| LANES[mac as usize >> at & 15]);
    from_fn(|lane| {
        !zero[lane] & ONE | sign[lane] & SIGN | underflow[lane] & 1 | overflow[lane] & EXPONENT
    })
}

fn mac_of_vector(vector: Vector) -> u16 {
    // SAFETY: every x86-64 host has SSE2.
    unsafe {
        let splat = |word: u32| _mm_set1_epi32(word as i32);
        let words = _mm_shuffle_epi32::<0x1b>(cast(vector));
        let is = |mask, value| _mm_cmpeq_epi32(_mm_and_si128(words, splat(mask)), splat(value));
        let low = _mm_packs_epi32(is(EXPONENT, 0), words);
        let high = _mm_packs_epi32(is(MAX, 1), is(EXPONENT, EXPONENT));
        _mm_movemask_epi8(_mm_packs_epi16(low, high)) as u16
    }
}
