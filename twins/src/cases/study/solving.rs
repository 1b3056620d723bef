//! Values for an input that would bring the two sides of a comparison together.

use twinstep_float::F32;

use super::taint::{Side, Test};

/// Values for the input that `own` has come from, which now is `now`. The first makes `own` equal
/// to `goal`, if the one changes with the other as steadily as its slope says.
pub fn solve(test: Test, own: Side, goal: u64, now: u64, is_float: bool) -> Vec<u64> {
    let slope = own.taint.slope;
    let float = |bits: u64| F32::from_bits(bits as u32).to_f64();
    if slope == 0.0 || !slope.is_finite() {
        return Vec::new();
    }
    if is_float && !own.taint.is_plain || test == Test::Float {
        let gap = match test {
            Test::Float => float(goal) - float(own.value),
            _ => goal.wrapping_sub(own.value) as i64 as f64,
        };
        if !is_float {
            let exact = now.wrapping_add((gap / slope).round() as i64 as u64);
            return vec![exact, exact.wrapping_add(1), exact.wrapping_sub(1)];
        }
        let bits = |value: f64| u64::from(F32::from_f32(value as f32).to_bits());
        let exact = if own.taint.is_plain { goal } else { bits(float(now) + gap / slope) };
        let beyond = bits(float(now) + 1.5 * gap / slope);
        return vec![
            exact,
            exact.wrapping_add(1),
            exact.wrapping_sub(1),
            beyond,
            bits(float(exact) + 1.0),
        ];
    }
    let unscaled = |value: u64| match slope.abs() {
        1.0 => value,
        slope if slope < 1.0 => value.wrapping_mul((1.0 / slope) as u64),
        slope => value / slope as u64,
    };
    let reach = |goal: u64| now.wrapping_add(divide(goal.wrapping_sub(own.value), slope));
    let (exact, step) = (reach(goal), unscaled(1).max(1));
    match test {
        Test::Bits => vec![now ^ unscaled(goal), now & !unscaled(goal), now | unscaled(goal)],
        Test::Range => (0..=goal).rev().chain([u64::MAX]).map(reach).collect(),
        Test::Equal if own.value == goal => vec![exact, exact.wrapping_add(step)],
        Test::Equal => vec![exact, now ^ unscaled(own.value ^ goal)],
        _ => vec![exact, exact.wrapping_add(step), exact.wrapping_sub(step)],
    }
}

/// `gap / slope`. A product wraps, so an odd slope divides any gap exactly.
fn divide(gap: u64, slope: f64) -> u64 {
    let whole = slope as i64;
    if slope.fract() == 0.0 && whole % 2 != 0 && (gap as i64).wrapping_rem(whole) != 0 {
        // Each round of Newton's method doubles the bits of the inverse that are right.
        let odd = whole as u64;
        let round = |x: u64, _| x.wrapping_mul(2_u64.wrapping_sub(odd.wrapping_mul(x)));
        return gap.wrapping_mul((0..5).fold(odd, round));
    }
    match whole {
        _ if slope.fract() != 0.0 => (gap as i64 as f64 / slope).round() as i64 as u64,
        whole => (gap as i64).wrapping_div(whole) as u64,
    }
}

#[cfg(test)]
mod tests {
    use super::super::taint::Taint;
    use super::*;

    fn first(slope: f64, now: u32, code: impl Fn(u32) -> u32, goal: u32) -> u32 {
        let wide = |word: u32| word as i32 as u64;
        let own = Side { taint: Taint::of(0).times(slope), value: wide(code(now)) };
        solve(Test::Equal, own, wide(goal), wide(now), false)[0] as u32
    }

    #[test]
    fn sums_products_and_fields_are_undone() {
        let hash = |x: u32| x.wrapping_mul(109).wrapping_add(1021);
        assert_eq!(hash(first(109.0, 0x7654_3210, hash, 0xdead_beef)), 0xdead_beef);
        let field = |x: u32| x >> 8 & 0xfff;
        assert_eq!(field(first(1.0 / 256.0, 0x1234_5678, field, 0xabc)), 0xabc);
        assert_eq!(first(-1.0, 5, |x| 100 - x, 1), 99);
    }
}
