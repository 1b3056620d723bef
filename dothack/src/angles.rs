//! Angles. The game's "degree" is 1/65536 of a turn, and heading 0 is along -y.

use super::{float, real};
use twinstep_pack::{Case, F32, Guest, Vec4, guest_fn, hook};

const PI: F32 = F32::from_bits(0x4049_0fdb);
pub const HALF_PI: F32 = F32::from_bits(0x3fc9_0fdb);
const TWO_PI: F32 = F32::from_bits(0x40c9_0fdb);
const HALF_TURN: F32 = real(32768.0);

/// The game's own, since its results follow the EE's arithmetic at every step.
#[guest_fn("atan2f")]
pub fn atan2f(g: &mut Guest, y: F32, x: F32) -> F32;

/// Radians to 16-bit degrees.
///
/// Inferred: the result is sign-extended by the callee.
#[hook("RAD2DEG", cycles = 30)]
pub fn rad2deg(_: &mut Guest, radians: F32) -> i16 {
    (HALF_TURN * (PI + radians) / PI - HALF_TURN).to_i32() as i16
}

/// 16-bit degrees to radians.
///
/// Inferred: nothing.
#[hook("DEG2RAD", cycles = 24)]
pub fn deg2rad(_: &mut Guest, degrees: i16) -> F32 {
    PI * float(degrees.into()) / HALF_TURN
}

/// The heading from one point to another on the ground, within pi either way.
///
/// Inferred: it calls `atan2f`, and not `__ieee754_atan2f` directly.
#[hook("ccGetDirc__FPfPf", cycles = 40, uses(atan2f), cases = points)]
pub fn heading(g: &mut Guest, from: &Vec4, to: &Vec4) -> F32 {
    let mut heading = HALF_PI + atan2f(g, to.y - from.y, to.x - from.x);
    if heading > PI {
        heading -= TWO_PI;
    }
    if heading < -PI {
        heading += TWO_PI;
    }
    heading
}

fn points(case: &mut Case, from: &mut Vec4, to: &mut Vec4) {
    (*from, *to) = (super::world::point(case), super::world::point(case));
}

/// One step of a turn, the short way round: 16/`rate` of the way, and at most 24576.
///
/// The original traps on a rate of 0, so that case is left to it. Inferred: the result is an `int`.
#[hook("ccGetDircChg", cycles = 120, cases = rates)]
pub fn turn(g: &mut Guest, from: i16, to: i16, rate: i32) -> i32 {
    let ahead = 16 * i32::from(to.wrapping_sub(from) as u16);
    let (way, sign) = if ahead > 0x8_0000 { (0x10_0000 - ahead, -1) } else { (ahead, 1) };
    let step = match rate & 0xf_ffff {
        _ if way == 0 => 0,
        0 => return turn::original(g, from, to, rate),
        divisor @ ..=0xffff => (way / divisor).max(1),
        _ => way,
    };
    sign * step.min(24576)
}

fn rate(case: &mut Case) -> i32 {
    let rate = if case.one_in(2) { case.int(1..=256) } else { case.any() };
    if rate & 0xf_ffff == 0 { 64 } else { rate }
}

fn rates(case: &mut Case, from: &mut i16, to: &mut i16, chosen: &mut i32) {
    *chosen = if case.one_in(256) { 0 } else { rate(case) };
    if case.one_in(8) {
        *to = from.wrapping_add(case.pick(&[0, 1, -1, i16::MAX, i16::MIN]));
    }
}

/// Turns a heading one step towards another.
///
/// Inferred: nothing.
#[hook("ccSetDirc__FPffi", cycles = 30, uses(rad2deg, deg2rad, turn), cases = headings)]
pub fn turn_towards(g: &mut Guest, heading: &mut F32, to: F32, rate: i32) {
    let (from, to) = (rad2deg(g, *heading), rad2deg(g, to));
    let step = turn(g, from, to, rate);
    *heading = deg2rad(g, from.wrapping_add(step as i16));
}

fn headings(case: &mut Case, heading: &mut F32, to: &mut F32, chosen: &mut i32) {
    (*heading, *to, *chosen) = (case.float(-4.0..=4.0), case.float(-4.0..=4.0), rate(case));
}

/// Moves a value by `rate` of the way to another.
///
/// Inferred: nothing.
#[hook("ccSetDist__FPfff", cycles = 20, cases = arrivals)]
pub fn approach(_: &mut Guest, value: &mut F32, to: F32, rate: F32) {
    let way = to - *value;
    if way != F32::ZERO {
        *value += way * rate;
    }
}

fn arrivals(case: &mut Case, value: &mut F32, to: &mut F32, _rate: &mut F32) {
    if case.one_in(8) {
        *to = *value;
    }
}
