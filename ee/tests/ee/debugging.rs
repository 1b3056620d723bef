//! Traps, single steps, watchpoints and the profile.

use twinstep_ee::decode::Op;
use twinstep_ee::{Exit, Timing, Watch, Watchpoint};

use crate::asm::{NOP, RA, S0, V0, V1, ZERO, op};
use crate::rig::{CODE, DATA, DONE, rigs};

fn count_to_five() -> [u32; 4] {
    [op(Op::Addiu, [V0, V0, 1]), op(Op::Slti, [V1, V0, 5]), op(Op::Bne, [V1, ZERO, -3]), NOP]
}

#[test]
fn a_trap_on_compiled_code_stops_each_pass_and_costs_no_cycle() {
    for offset in [0, 4, 8, 12] {
        let [mut plain, mut fast] = rigs(Timing::Full);
        for rig in [&mut plain, &mut fast] {
            rig.finish(&count_to_five());
            rig.set(V0, 0);
            rig.ee.core.regs.pc = CODE;
        }
        fast.ee.set_trap(CODE + offset, true);
        for _ in 0..5 {
            assert_eq!((fast.run_for(1000), fast.ee.core.regs.pc), (Exit::Trap, CODE + offset));
        }
        assert_eq!([plain.run_for(1000), fast.run_for(1000)], [Exit::HostCall(DONE); 2]);
        assert_eq!(plain.hash(), fast.hash());
    }
}

#[test]
fn a_step_is_one_instruction() {
    for mut rig in rigs(Timing::Pipeline) {
        rig.load(&count_to_five());
        let visited = [(); 5].map(|()| {
            rig.ee.step(&mut rig.bus);
            rig.ee.core.regs.pc - CODE
        });
        assert_eq!(visited, [4, 8, 12, 0, 4]);
    }
}

#[test]
fn a_watchpoint_sees_its_kind_of_access_through_a_mirror() {
    for mut rig in rigs(Timing::Pipeline) {
        rig.set(S0, 0x2000_0000 + DATA);
        rig.ee.set_watchpoints(&[Watchpoint { address: DATA + 6, bytes: 1, kind: Watch::Write }]);
        let exit =
            rig.run(&[op(Op::Lw, [V0, 4, S0]), op(Op::Sw, [V0, 0, S0]), op(Op::Sd, [V0, 0, S0])]);
        assert_eq!(exit, Exit::Watchpoint { address: DATA + 6, write: true, pc: CODE + 8 });
        assert_eq!(rig.run_for(100), Exit::HostCall(DONE));
    }
}

#[test]
fn a_follower_hears_of_every_jump() {
    const SLOW: u32 = CODE + 0x100;
    for mut rig in rigs(Timing::Pipeline) {
        rig.write(SLOW, &[op(Op::Div, [S0, S0]), op(Op::Mflo, [V0]), op(Op::Jr, [RA]), NOP]);
        rig.load(&[op(Op::Jal, [SLOW as i32]), NOP, op(Op::J, [CODE as i32]), NOP]);
        rig.ee.set_follower(Some(Box::new(Jumps::default())));
        rig.run_for(20_000);
        let Jumps(jumps) = rig.ee.follower().unwrap();
        let round = [(CODE + 4, SLOW), (SLOW + 12, CODE + 8), (CODE + 12, CODE)];
        assert!(jumps.len() > 900, "{}", jumps.len());
        assert!(jumps.iter().zip(round.iter().cycle()).all(|(a, b)| a == b), "{:x?}", &jumps[..6]);
    }
}

#[derive(Default)]
struct Jumps(Vec<(u32, u32)>);

impl twinstep_ee::Follower for Jumps {
    fn jumped(&mut self, core: &twinstep_ee::Core) {
        self.0.push((core.came_from(), core.regs.pc));
    }

    fn paused(&mut self, _: &twinstep_ee::Core) {}

    fn resumed(&mut self, _: &twinstep_ee::Core) {}
}
