use proptest::prelude::*;
use twinstep_iop::{Cop0, Exit, Iop, host_call};

const START: u32 = 0x1000;
const STOP: u32 = host_call(1);

const fn immediate(op: u32, rs: u32, rt: u32, value: i16) -> u32 {
    op << 26 | rs << 21 | rt << 16 | value as u16 as u32
}

const fn special(function: u32, rs: u32, rt: u32, rd: u32) -> u32 {
    rs << 21 | rt << 16 | rd << 11 | function
}

const fn lw(rt: u32, address: i16) -> u32 {
    immediate(0x23, 0, rt, address)
}

const fn copy(to: u32, from: u32) -> u32 {
    special(0x25, from, 0, to)
}

fn load(program: &[u32], registers: &[(usize, u32)]) -> Iop {
    let mut iop = Iop::new();
    iop.copy_to_ram(START, bytemuck::cast_slice(program));
    iop.copy_to_ram(0x100, &[1, 2, 3, 4, 5, 6, 7, 8]);
    iop.write32(Cop0::VECTOR, host_call(2));
    iop.cpu.pc = START;
    for &(index, value) in registers {
        iop.cpu.gpr[index] = value;
    }
    iop
}

fn run(program: &[u32], registers: &[(usize, u32)]) -> Iop {
    let mut iop = load(&[program, &[STOP]].concat(), registers);
    assert_eq!(iop.run(1000), Exit::HostCall(1));
    iop
}

#[test]
fn a_load_lands_one_instruction_late() {
    let iop = run(&[lw(8, 0x100), copy(9, 8), copy(10, 8)], &[(8, 77)]);
    assert_eq!(iop.cpu.gpr[9..11], [77, 0x0403_0201]);
}

#[test]
fn a_write_in_the_load_slot_wins_and_a_second_load_cancels_the_first() {
    assert_eq!(run(&[lw(8, 0x100), immediate(0x0d, 0, 8, 5)], &[]).cpu.gpr[8], 5);
    let iop = run(&[lw(8, 0x100), lw(8, 0x104), copy(9, 8)], &[(8, 77)]);
    assert_eq!(iop.cpu.gpr[8..10], [0x0807_0605, 77]);
}

#[test]
fn unaligned_pairs_need_no_gap() {
    let loads = [immediate(0x22, 0, 8, 0x104), immediate(0x26, 0, 8, 0x101), 0];
    let stores = [immediate(0x2a, 0, 8, 0x206), immediate(0x2e, 0, 8, 0x203)];
    let iop = run(&[&loads[..], &stores].concat(), &[]);
    assert_eq!(iop.cpu.gpr[8], 0x0504_0302);
    assert_eq!(iop.ram()[0x202..0x208], [0, 2, 3, 4, 5, 0]);
}

#[test]
fn reading_a_quotient_waits_for_the_divider() {
    let iop = run(&[special(0x1a, 8, 9, 0), special(0x12, 0, 0, 10)], &[(8, -53i32 as u32)]);
    assert_eq!((iop.cpu.gpr[10], iop.cpu.hi as i32, iop.cycle), (1, -53, 38));
}

#[test]
fn an_exception_in_a_delay_slot_points_at_the_branch() {
    let mut iop = load(&[immediate(4, 0, 0, 8), immediate(8, 8, 9, 1)], &[(8, i32::MAX as u32)]);
    assert_eq!(iop.run(1000), Exit::HostCall(2));
    assert_eq!((iop.cpu.cop0.epc, iop.cpu.cop0.cause, iop.cpu.gpr[9]), (START, 0x8000_0030, 0));
}

/// Waits for a word that never changes, until timer 5 interrupts.
fn polling(target: u32) -> Iop {
    let mut iop =
        load(&[lw(8, 0x200), immediate(0x2b, 0, 9, 0x204), immediate(4, 8, 0, -3), 0], &[]);
    iop.write32(0x1f80_14a8, target);
    iop.write16(0x1f80_14a4, 0x10);
    (iop.intc.mask, iop.intc.enabled, iop.cpu.cop0.status) = (1 << 16, true, 0x401);
    iop
}

#[test]
fn polling_costs_next_to_nothing() {
    let mut iop = polling(30_000_000);
    assert_eq!(iop.run(u64::MAX), Exit::HostCall(2));
    assert!(iop.cycle.abs_diff(30_000_000) < 12 && iop.instructions < 100);
}

#[test]
fn tracing_stops_before_each_instruction() {
    let mut iop = polling(100_000);
    iop.tracing = true;
    assert_eq!((iop.run(1000), iop.cpu.pc), (Exit::Traced, START));
    for count in 1..12 {
        assert_eq!((iop.resume(1000), iop.instructions), (Exit::Traced, count));
    }
}

fn saved(iop: &Iop) -> Vec<u8> {
    twinstep_schema::to_bytes(iop)
}

fn instruction() -> impl Strategy<Value = u32> {
    let register = || 0..4u32;
    prop_oneof![
        (0..0x2cu32, register(), register(), register())
            .prop_map(|(f, s, t, d)| special(f, s, t, d)),
        (8..0x10u32, register(), register(), -2..3i16)
            .prop_map(|(o, s, t, v)| immediate(o, s, t, v)),
        (0x20..0x2fu32, register(), 0x100..0x108i16).prop_map(|(o, t, a)| immediate(
            o,
            0,
            t,
            a & !3
        )),
        (4..8u32, register(), register(), -6..2i16).prop_map(|(o, s, t, v)| immediate(o, s, t, v)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, failure_persistence: None, ..Default::default() })]

    /// Tracing turns the skipping off.
    #[test]
    fn skipping_changes_nothing(body in prop::collection::vec(instruction(), 1..7), until in 1..4000u64) {
        let program = [&body[..], &[immediate(4, 0, 0, -1 - body.len() as i16), 0, STOP]].concat();
        let [mut fast, mut plain] = [(); 2].map(|()| load(&program, &[(1, 1), (2, 0x100)]));
        plain.tracing = true;
        let mut exit = plain.run(until);
        while exit == Exit::Traced {
            exit = plain.resume(until);
        }
        prop_assert_eq!(fast.run(until), exit);
        prop_assert_eq!((&fast.cpu, fast.cycle), (&plain.cpu, plain.cycle));
        prop_assert!(fast.ram() == plain.ram());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_register_traffic_is_survived_and_restores_alike(
        accesses in prop::collection::vec((0..9usize, 0..0x84u32, any::<u32>(), 0..6u8), 400),
    ) {
        const DEVICES: [u32; 9] = [
            0x1d00_0000, 0x1f40_2000, 0x1f80_1070, 0x1f80_1100, 0x1f80_1480, 0x1f80_1500,
            0x1f80_8200, 0x1f90_0180, 0x1f80_1600,
        ];
        let apply = |iop: &mut Iop, accesses: &[(usize, u32, u32, u8)]| {
            for &(device, offset, value, kind) in accesses {
                let address = DEVICES[device] + offset;
                match kind {
                    0 => iop.write8(address, value as u8),
                    1 => iop.write16(address, value as u16),
                    2 | 3 => iop.write32(address, value),
                    4 => iop.cpu.gpr[1] ^= iop.read32(address),
                    _ => iop.idle(iop.cycle + u64::from(value % 5000)),
                }
            }
        };
        let mut iop = Iop::new();
        apply(&mut iop, &accesses[..200]);
        let mut restored: Iop = twinstep_schema::decode(&saved(&iop)).unwrap();
        apply(&mut iop, &accesses[200..]);
        apply(&mut restored, &accesses[200..]);
        prop_assert!(saved(&iop) == saved(&restored));
    }
}
