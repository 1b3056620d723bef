//! VU0's flags and Q, read before they have arrived. The sequences have the shapes that PCSX2's
//! `GameIndex.yaml` rearranges in the games named.

use twinstep_ee::Timing;
use twinstep_ee::decode::Op;

use crate::asm::{NOP, T0, V0, V1, XYZW, ZERO, op};
use crate::rig::rigs;

const STATUS: i32 = 16;
const MAC: i32 = 17;
const CLIP: i32 = 18;

/// V0 and V1 after `program`, on both back ends. VF1 is all 1, VF2 all 2 and VF3 all 4.
fn results(program: &[&[u32]]) -> [u32; 2] {
    let [plain, fast] = rigs(Timing::Pipeline).map(|mut rig| {
        for (register, value) in [(1, 1.0_f32), (2, 2.0), (3, 4.0)] {
            rig.ee.core.vu0.regs.vf[register] = [value.to_bits(); 4];
        }
        rig.finish(&program.concat());
        ([rig.get(V0), rig.get(V1)], rig.hash())
    });
    assert_eq!(plain, fast);
    plain.0
}

fn idle(cycles: usize) -> Vec<u32> {
    vec![op(Op::Vnop, []); cycles]
}

/// The MAC flag's four signs, and its four zeros.
const NEGATIVE: u32 = 0xf0;
const ZEROS: u32 = 0x0f;

fn negative() -> u32 {
    op(Op::Vsub, [XYZW, 4, 1, 2])
}

fn zeros() -> u32 {
    op(Op::Vsub, [XYZW, 5, 1, 1])
}

/// Kessen II, Test Drive Unlimited, Ace Combat 5.
#[test]
fn the_flags_of_a_macro_instruction_arrive_after_four_more() {
    for (gap, mac, status) in [(0, NEGATIVE, 0x82), (3, NEGATIVE, 0x82), (4, ZEROS, 0xc1)] {
        for (register, expected) in [(MAC, mac), (STATUS, status)] {
            let read = [op(Op::Cfc2, [V0, register])];
            let found = results(&[&[negative()], &idle(4), &[zeros()], &idle(gap), &read]);
            assert_eq!(found[0], expected, "register {register} after {gap}");
        }
    }
    let reads = [op(Op::Cfc2, [V0, MAC]), op(Op::Cfc2, [V1, MAC])];
    assert_eq!(results(&[&[negative(), zeros()], &idle(3), &reads]), [NEGATIVE, ZEROS]);
}

/// Ape Escape 2, The Mark of Kri.
#[test]
fn the_next_clip_test_can_start_before_the_last_is_read() {
    let (outside, inside) = (op(Op::Vclipw, [14, 2, 1]), op(Op::Vclipw, [14, 1, 2]));
    let read = |register| [op(Op::Cfc2, [register, CLIP]) | 1];
    let found = results(&[&[outside], &idle(3), &[inside], &read(V0), &idle(3), &read(V1)]);
    assert_eq!(found, [0x15, 0x15 << 6]);
}

#[test]
fn a_stall_a_store_to_the_register_or_a_taken_branch_brings_the_flags_up_to_date() {
    let read = [op(Op::Cfc2, [V0, MAC])];
    assert_eq!(results(&[&[zeros(), op(Op::Qmfc2, [T0, 5])], &read])[0], ZEROS);
    assert_eq!(results(&[&[zeros(), op(Op::Beq, [ZERO, ZERO, 2]), NOP, NOP], &read])[0], ZEROS);
    let clear = [op(Op::Vclipw, [14, 2, 1]), op(Op::Ori, [T0, ZERO, 7]), op(Op::Ctc2, [T0, CLIP])];
    assert_eq!(results(&[&clear, &[op(Op::Cfc2, [V0, CLIP])]])[0], 7);
}

/// Everblue 2, Hot Wheels: Velocity X, Twisted Metal: Head-On.
#[test]
fn q_keeps_the_last_quotient_while_the_next_is_under_way() {
    let (half, quarter) = (op(Op::Vdiv, [1, 2]), op(Op::Vdiv, [1, 3]));
    let take_q = [op(Op::Vmulq, [XYZW, 4, 1]), op(Op::Qmfc2, [V0, 4])];
    for (second, gap, expected) in [
        (quarter, idle(0), 0.5_f32),
        (quarter, idle(5), 0.5),
        (quarter, idle(6), 0.25),
        (quarter, vec![op(Op::Vwaitq, [])], 0.25),
        (op(Op::Vrsqrt, [3, 3]), idle(11), 0.5),
        (op(Op::Vrsqrt, [3, 3]), idle(12), 2.0),
    ] {
        assert_eq!(results(&[&[half, second], &gap, &take_q])[0], expected.to_bits(), "{gap:x?}");
    }
}
