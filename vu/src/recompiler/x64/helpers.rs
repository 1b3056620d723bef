//! What generated code calls.
//!
//! The arithmetic here is on integers, or exact under any rounding, so it runs under the guest's
//! MXCSR. Callers restore the host's around the functions that take a port.

#![allow(clippy::mut_mut, reason = "generated code passes the port as one word")]

use std::array::from_fn;

use twinstep_float::{self as float, Outcome};
use twinstep_support::convention::helpers;

use super::context::{Rounds, mac_as_vector};
use crate::decode::{Arithmetic, Efu, Lanes};
use crate::interpreter::{lower, upper};
use crate::{FlagSet, Port, Vector, Vu};

/// The value, with the flags above it.
fn packed(outcome: Outcome) -> u64 {
    outcome.value as u64 | (outcome.flags.0 as u64) << 32
}

/// Leaves the results in the first argument.
fn for_each_round(arguments: &mut [Rounds; 4], function: impl Fn(Vector) -> u32) {
    arguments[0].0 = from_fn(|round| function(from_fn(|number| arguments[number].0[round])));
}

helpers! {
    /// Replaces the operands with the result and its MAC flag, and gives the sticky flags.
    pub(super) fn arithmetic(
        vu: &mut Vu,
        operands: &mut [Vector; 2],
        op: Arithmetic,
        dest: u8,
        to_acc: bool,
    ) -> u32 {
        let (regs, dest, [a, b]) = (&mut vu.regs, Lanes(dest), *operands);
        let computed = upper::arithmetic(op, dest, [a, b, regs.acc], regs.acc_overflow);
        if to_acc {
            regs.acc_overflow = computed.acc_overflow(regs.acc_overflow, dest);
        }
        *operands = [computed.value, mac_as_vector(computed.mac)];
        let mut flags = FlagSet::default();
        flags.record_arithmetic(computed.mac, computed.product);
        (flags.status & FlagSet::STICKY) as u32
    }

    pub(super) fn div(s: u32, t: u32) -> u64 {
        packed(float::div(s, t))
    }

    pub(super) fn reciprocal_word(divisor: u32) -> u64 {
        float::last_bits::reciprocal_word(divisor)
    }

    pub(super) fn sqrt(_: u32, t: u32) -> u64 {
        packed(float::sqrt(t))
    }

    pub(super) fn rsqrt(s: u32, t: u32) -> u64 {
        packed(float::rsqrt(s, t))
    }

    pub(super) fn efu(function: Efu, v: &Vector, field: usize) -> u32 {
        lower::efu(function, *v, field)
    }

    pub(super) fn div_group(arguments: &mut [Rounds; 4]) {
        for_each_round(arguments, |[s, t, ..]| float::div(s, t).value);
    }

    pub(super) fn sqrt_group(arguments: &mut [Rounds; 4]) {
        for_each_round(arguments, |[_, t, ..]| float::sqrt(t).value);
    }

    pub(super) fn rsqrt_group(arguments: &mut [Rounds; 4]) {
        for_each_round(arguments, |[s, t, ..]| float::rsqrt(s, t).value);
    }

    pub(super) fn efu_group(arguments: &mut [Rounds; 4], function: Efu, field: usize) {
        for_each_round(arguments, |v| lower::efu(function, v, field));
    }

    pub(super) fn catch_up(vu: &mut Vu, port: &mut &mut dyn Port, now: u64) {
        vu.catch_up(now, *port);
    }

    pub(super) fn read_vu1(
        window: &mut Vector,
        port: &mut &mut dyn Port,
        address: u32,
    ) {
        *window = bytemuck::cast(port.read_vu1(address & 63));
    }

    pub(super) fn write_vu1(window: &Vector, port: &mut &mut dyn Port, address: u32) {
        port.write_vu1(address & 63, bytemuck::cast(*window));
    }
}
