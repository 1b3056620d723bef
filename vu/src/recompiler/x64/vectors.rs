//! VF registers and ACC in host registers. Every write also goes to memory, so a copy can be
//! dropped or loaded again at any time.

use dynasmrt::DynasmApi;

use super::emitter::Emitter;
use super::encode::blend;
use super::ranges::Size;
use crate::decode::{Fields, Lanes};

/// The accumulator, numbered after VF31 as it lies in memory.
pub(super) const ACC: u8 = 32;
const _: () = assert!(vu!(regs.acc) == vu!(regs.vf) + 16 * ACC as i32);

/// The number of an `xmm` register.
pub(super) type Xmm = u8;
const FIRST: Xmm = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Copies {
    held: [Option<u8>; 8],
    last_use: [u32; 8],
    uses: u32,
}

impl Copies {
    /// The copy, without counting this as a use of it.
    pub fn peek(&self, register: u8) -> Option<Xmm> {
        Some(FIRST + self.held.iter().position(|&held| held == Some(register))? as u8)
    }

    fn find(&mut self, register: u8) -> Option<Xmm> {
        Some(self.touch((self.peek(register)? - FIRST).into()))
    }

    /// A host register for `register`: its own, or the one unused for longest.
    fn assign(&mut self, register: u8) -> Xmm {
        self.find(register).unwrap_or_else(|| {
            let index = (0..8).min_by_key(|&index| self.last_use[index]).unwrap_or(0);
            self.held[index] = Some(register);
            self.touch(index)
        })
    }

    fn touch(&mut self, index: usize) -> Xmm {
        self.uses += 1;
        self.last_use[index] = self.uses;
        FIRST + index as u8
    }
}

/// The displacement from `rbx`.
pub(super) fn vf_at(register: u8) -> i32 {
    vu!(regs.vf) + 16 * register as i32
}

/// Lanes as `vblendps` and `vmovmskps` count them, with x lowest.
pub(super) fn host_lanes(lanes: Lanes) -> i8 {
    (lanes.0.reverse_bits() >> 4) as i8
}

impl Emitter {
    pub fn vf(&mut self, register: u8) -> Xmm {
        self.copies.find(register).unwrap_or_else(|| {
            let xmm = self.copies.assign(register);
            emit!(self.ops; vmovaps Rx(xmm), [rbx + vf_at(register)]);
            xmm
        })
    }

    pub fn broadcast(&mut self, to: Xmm, register: u8, lane: u8) {
        if let Some(xmm) = self.copies.find(register) {
            emit!(self.ops; vpshufd Rx(to), Rx(xmm), (lane * 0x55) as i8);
        } else {
            emit!(self.ops; vbroadcastss Rx(to), DWORD [rbx + vf_at(register) + 4 * lane as i32]);
        }
    }

    /// Loads one lane into the general register numbered `to`.
    pub fn lane(&mut self, to: u8, register: u8, lane: usize) {
        if let Some(xmm) = self.copies.find(register) {
            emit!(self.ops; vpextrd Rd(to), Rx(xmm), lane as i8);
        } else {
            emit!(self.ops; mov Rd(to), [rbx + vf_at(register) + 4 * lane as i32]);
        }
    }

    pub fn set_vf(&mut self, fields: Fields, value: Xmm, size: Size) {
        if fields.is_none() {
            return;
        }
        self.ranges.set(fields, size);
        let xmm;
        if fields.lanes == Lanes::ALL {
            xmm = self.copies.assign(fields.register);
            emit!(self.ops; vmovaps Rx(xmm), Rx(value));
        } else {
            xmm = self.vf(fields.register);
            blend(&mut self.ops, xmm, xmm, value, host_lanes(fields.lanes));
        }
        emit!(self.ops; vmovaps [rbx + vf_at(fields.register)], Rx(xmm));
    }

    /// Loads the copies again, after a call in an aside.
    pub fn restore_copies(&mut self) {
        for (xmm, register) in (FIRST..).zip(self.copies.held) {
            if let Some(register) = register {
                emit!(self.ops; vmovaps Rx(xmm), [rbx + vf_at(register)]);
            }
        }
    }
}
