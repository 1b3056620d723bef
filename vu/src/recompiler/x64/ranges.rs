//! What a span knows of its operands' sizes, so that its arithmetic need not test each result.
//!
//! A span with arithmetic is compiled twice. The *quick* copy tests each operand once, and goes over
//! to the *careful* copy, at the same instruction, if one is neither zero nor within [`FACTORS`].
//! Products of such factors are far from both ends of the range. They are also multiples of 2^-118,
//! so no sum of them underflows.
//!
//! The registers that a span only reads, such as a matrix, are tested on the way in. A bit in
//! `Context::factors` then spares each of them the test until a span writes it.

use std::ops::RangeInclusive;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::context::Constant;
use super::emitter::Emitter;
use super::encode::{fit_jump, lane_signs};
use super::plan::Plan;
use super::vectors::{ACC, Xmm, host_lanes, vf_at};
use crate::decode::{Fields, Lanes, UpperOp};

/// The exponents of a factor.
pub(super) const FACTORS: RangeInclusive<u32> = 80..=183;
/// The highest exponent from which a sum cannot leave the host's range.
const HIGHEST_ADDEND: u8 = 253;

/// The places of I and Q, after the VF registers and ACC.
pub(super) const I: u8 = ACC + 1;
pub(super) const Q: u8 = ACC + 2;

/// A set of lanes for each VF register.
pub(super) type LaneSets = [Lanes; 32];

/// What is known of some lanes of a vector.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    factor: Lanes,
    /// The lanes that are zero or a multiple of 2^-118, and the highest exponent among them.
    addend: Lanes,
    highest: u8,
}

impl Size {
    pub const FACTOR: Self =
        Self { factor: Lanes::ALL, addend: Lanes::ALL, highest: *FACTORS.end() as u8 };
    pub const PRODUCT: Self = Self::addend((2 * *FACTORS.end() - 126) as u8);

    const fn addend(highest: u8) -> Self {
        let addend = if highest <= HIGHEST_ADDEND { Lanes::ALL } else { Lanes::NONE };
        Self { factor: Lanes::NONE, addend, highest }
    }

    pub fn of_word(word: u32) -> Self {
        let exponent = word >> 23 & 0xff;
        if exponent == 0 || FACTORS.contains(&exponent) { Self::FACTOR } else { Self::default() }
    }

    /// In all lanes.
    pub fn is_fit_for(self, role: Role) -> bool {
        Lanes::ALL == if role == Role::Factor { self.factor } else { self.addend }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::addend(self.highest.max(other.highest).saturating_add(1))
    }

    /// Of a vector that takes each lane from one or the other.
    pub fn either(self, other: Self) -> Self {
        Self {
            factor: Lanes(self.factor.0 & other.factor.0),
            addend: Lanes(self.addend.0 & other.addend.0),
            highest: self.highest.max(other.highest),
        }
    }

    pub fn broadcast(self, lane: u8) -> Self {
        let spread = |lanes: Lanes| if lanes.has(lane.into()) { Lanes::ALL } else { Lanes::NONE };
        Self { factor: spread(self.factor), addend: spread(self.addend), ..self }
    }

    fn set(&mut self, lanes: Lanes, new: Self) {
        let merge = |old: Lanes, new: Lanes| Lanes(old.0 & !lanes.0 | new.0 & lanes.0);
        let kept = if self.addend.0 & !lanes.0 == 0 { 0 } else { self.highest };
        let added = if new.addend.0 & lanes.0 == 0 { 0 } else { new.highest };
        *self = Self {
            factor: merge(self.factor, new.factor),
            addend: merge(self.addend, new.addend),
            highest: kept.max(added),
        };
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Factor,
    Addend,
}

/// In the careful copy, nothing reads this.
pub(super) struct Ranges {
    sizes: [Size; Q as usize + 1],
    /// The lanes that arithmetic reads from the current pair on, before anything writes them.
    pub wanted: LaneSets,
}

impl Default for Ranges {
    fn default() -> Self {
        let mut sizes = [Size::default(); _];
        sizes[0] = Size::FACTOR;
        Self { sizes, wanted: LaneSets::default() }
    }
}

impl Ranges {
    pub fn of(&self, register: u8) -> Size {
        self.sizes[usize::from(register)]
    }

    pub fn set(&mut self, Fields { register, lanes }: Fields, size: Size) {
        self.sizes[usize::from(register)].set(lanes, size);
    }
}

/// [`Ranges::wanted`] for each pair of the span.
pub(super) fn wanted_lanes(plan: &Plan) -> Vec<LaneSets> {
    let mut wanted = LaneSets::default();
    let backwards = plan.issues().rev().map(|issue| {
        let (upper, lower) = (&issue.pair.upper, &issue.pair.lower);
        for written in [upper.writes, lower.writes] {
            wanted[usize::from(written.register)].0 &= !written.lanes.0;
        }
        for read in upper.reads.iter().filter(|_| matches!(upper.op, UpperOp::Arithmetic(_))) {
            wanted[usize::from(read.register)].0 |= read.lanes.0;
        }
        wanted
    });
    let mut all: Vec<_> = backwards.collect();
    all.reverse();
    all
}

/// A bit for each VF register that the span writes.
pub(super) fn written_registers(plan: &Plan) -> u32 {
    let writes = plan.issues().flat_map(|it| [it.pair.upper.writes, it.pair.lower.writes]);
    writes.fold(0, |bits, fields| bits | 1 << fields.register) & !1
}

impl Emitter {
    /// Goes to `careful` unless the `wanted` lanes of the registers in `steady` are factors.
    pub fn require_steady(&mut self, steady: u32, wanted: &LaneSets, careful: DynamicLabel) {
        let all = (0..).zip(wanted).map(|(register, &lanes)| Fields::new(register, lanes));
        let needed: Vec<_> =
            all.filter(|it| !it.is_none() && steady >> it.register & 1 != 0).collect();
        if needed.is_empty() {
            return;
        }
        let bits = needed.iter().fold(0_u32, |bits, fields| bits | 1 << fields.register);
        for &fields in &needed {
            self.ranges.set(fields, Size::FACTOR);
        }
        let tested = self.ops.new_dynamic_label();
        let untested = self.aside(move |emitter| {
            for Fields { register, lanes } in needed {
                let (bit, next) = ((1_u32 << register) as i32, emitter.ops.new_dynamic_label());
                emit!(emitter.ops
                    ; test DWORD [r13 + context!(factors)], bit
                    ; jnz =>next
                    ; vmovaps xmm4, [rbx + vf_at(register)]
                );
                emitter.leave_unless_factor(4, lanes, careful);
                emit!(emitter.ops
                    ; test eax, eax
                    ; jnz =>next
                    ; or DWORD [r13 + context!(factors)], bit
                    ; =>next
                );
            }
            emit!(emitter.ops; jmp =>tested);
        });
        emit!(self.ops
            ; mov eax, [r13 + context!(factors)]
            ; not eax
            ; test eax, bits as i32
            ; jnz =>untested
            ; =>tested
        );
    }

    /// Goes to `careful` unless these lanes of a register are fit for `role`. I and Q must be in
    /// `xmm1`. It changes no copy, since the careful code expects them as they are.
    pub fn require(&mut self, register: u8, lanes: Lanes, role: Role, careful: DynamicLabel) {
        let size = self.ranges.of(register);
        let missing = lanes.0 & !if role == Role::Factor { size.factor } else { size.addend }.0;
        if missing == 0 {
            return;
        }
        let later = self.ranges.wanted.get(usize::from(register)).map_or(0, |lanes| lanes.0);
        let (mut lanes, mut xmm) = (Lanes(missing | later & !size.addend.0), 4);
        if role == Role::Factor {
            lanes.0 |= later & !size.factor.0;
        }
        if register > ACC {
            (lanes, xmm) = (Lanes::ALL, 1);
        } else if let Some(copy) = self.copies.peek(register) {
            xmm = copy;
        } else {
            emit!(self.ops; vmovaps xmm4, [rbx + vf_at(register)]);
        }
        self.leave_unless_factor(xmm, lanes, careful);
        self.ranges.set(Fields { register, lanes }, Size::FACTOR);
    }

    /// Leaves a bit in `eax` for each lane that is no factor.
    fn leave_unless_factor(&mut self, xmm: Xmm, lanes: Lanes, careful: DynamicLabel) {
        emit!(self.ops
            ; vpand xmm4, Rx(xmm), [r13 + Constant::Exponent.at()]
            ; vpaddd xmm5, xmm4, [r13 + Constant::AboveFactors.at()]
            ; vpsubsw xmm5, xmm5, [r13 + Constant::BelowFactors.at()]
            ; vpsignd xmm5, xmm5, xmm4
        );
        lane_signs(&mut self.ops, 5);
        fit_jump(&mut self.ops, 2);
        emit!(self.ops
            ; test al, host_lanes(lanes)
            ; jnz =>careful
        );
    }
}
