//! Code that runs apart from the machine.

use twinstep_ee::decode::Op;
use twinstep_ee::{Access, Core, CpuState, DetachedExit, Exception, Observer, Place, Port, Timing};

use crate::asm::{A0, NOP, RA, S0, T0, V0, ZERO, op};
use crate::rig::{CODE, DATA, DEVICE, Rig, rigs};

const RETURN: u32 = CODE + 0x800;

#[derive(Default)]
struct Log(Vec<String>);

impl Observer for Log {
    fn load(&mut self, _: &Core, place: Place, bytes: u32) {
        self.0.push(format!("load {place:x?} {bytes}"));
    }

    fn store(&mut self, core: &Core, place: Place, bytes: u32, value: u128) {
        self.0.push(format!(
            "store {place:x?} {bytes}: {value} over {}",
            core.memory.ram()[DATA as usize]
        ));
    }

    fn vu0(&mut self, _: &mut Core) {
        self.0.push("vu0".to_owned());
    }

    fn condition(&mut self, _: u32, taken: bool) {
        self.0.push(format!("taken {taken}"));
    }

    fn stops(&mut self, core: &Core) -> bool {
        core.regs.pc == RETURN
    }
}

fn rig_with(program: &[u32]) -> Rig {
    let [_, mut rig] = rigs(Timing::Pipeline);
    for (register, value) in [(RA, RETURN), (S0, DATA), (T0, DEVICE), (A0, 9)] {
        rig.set(register, value);
    }
    rig.load(program);
    rig
}

#[test]
fn the_observer_hears_of_each_effect_beforehand_and_the_processor_can_go_back() {
    let (store, load) = (op(Op::Swr, [A0, 0, S0]), op(Op::Lh, [V0, 0, S0]));
    let mut rig =
        rig_with(&[store, op(Op::Beq, [A0, ZERO, 7]), op(Op::Vnop, []), op(Op::Jr, [RA]), load]);
    let (before, mut saved, mut log, mut budget) =
        (rig.hash(), CpuState::default(), Log::default(), 100);
    rig.ee.core.save_cpu(&mut saved);
    assert_eq!(rig.ee.core.run_detached(&mut budget, None, &mut log), DetachedExit::Stopped);
    assert_eq!(
        log.0,
        ["store Ram(200000) 4: 9 over 0", "taken false", "vu0", "load Ram(200000) 2"]
    );
    assert_eq!((rig.get(V0), rig.ee.core.regs.pc, budget), (9, RETURN, 95));
    rig.ee.core.restore_cpu(&saved);
    assert_eq!(rig.hash(), before);
}

#[test]
fn it_stops_before_anything_that_leaves_it() {
    let read = |port| DetachedExit::Outside(Access::read(port));
    let cases = [
        (op(Op::Syscall, []), DetachedExit::Exception { cause: Exception::Syscall, address: 0 }),
        (
            op(Op::Sw, [A0, 0x20, T0]),
            DetachedExit::Outside(Access::write(
                Port::Device { address: DEVICE + 0x20, bytes: 4 },
                9,
            )),
        ),
        (
            op(Op::Lw, [V0, 8, ZERO]),
            DetachedExit::Exception { cause: Exception::TlbLoad, address: 8 },
        ),
        (op(Op::Mfc0, [V0, 9]), read(Port::Cop0 { register: 9, select: 0 })),
        (op(Op::Cfc2, [V0, 29]), read(Port::Vu1Status)),
        (op(Op::Eret, []), DetachedExit::Privileged),
        (op(Op::Beq, [ZERO, ZERO, -1]), DetachedExit::Budget),
    ];
    for (word, exit) in cases {
        let mut rig = rig_with(&[op(Op::Di, []), word, NOP]);
        assert_eq!(rig.ee.core.run_detached(&mut 101, None, &mut Log::default()), exit);
        assert_eq!((rig.ee.core.regs.pc, rig.bus.log), (CODE + 4, 0));
    }
}

#[test]
fn an_answer_stands_in_for_the_device_also_in_a_delay_slot() {
    let mut rig = rig_with(&[op(Op::Jr, [RA]), op(Op::Lw, [V0, 0, T0])]);
    let [asked, answered] = [None, Some(77)]
        .map(|answer| rig.ee.core.run_detached(&mut 9, answer, &mut Log::default()));
    assert!(matches!(asked, DetachedExit::Outside(_)));
    assert_eq!((answered, rig.get(V0), rig.bus.log), (DetachedExit::Stopped, 77, 0));
}
