//! Holds lifted and simplified functions against the interpreter, on random programs.

use bytemuck::cast;
use twinstep_analysis::ControlFlow;
use twinstep_ee::decode::{Cost, Instruction, Op as Opcode, Operand, ROWS, Row};
use twinstep_ee::{Core, DetachedExit, Ee, Observer, Place};
use twinstep_pack::__private::Random;

use super::layout::Code;
use super::{Lifted, Summary, Surroundings, lift};
use crate::ir::evaluate::{Datum, Machine};
use crate::ir::{Callee, Register, Registers, Service};

const CODE: u32 = 0x10_0000;
const DATA: u32 = 0x20_0000;
const STACK: u32 = 0x30_0000;
const CALLER: u32 = 0x40_0000;
const DATA_BYTES: usize = 0x60;
/// Registers that the random instructions leave alone: the data's address, and a loop's counter.
const BASE: u32 = 16;
const COUNTER: u32 = 17;
const SP: u32 = 29;

struct Alone;

impl Surroundings for Alone {
    fn callee(&mut self, _: u32) -> (Callee, Summary) {
        (Callee::Pointer, Summary::unknown())
    }

    fn gp(&self) -> Option<u32> {
        None
    }

    fn data(&self, _: u32) -> Option<(u32, bool)> {
        None
    }

    fn reaches_device(&self, _: u32) -> bool {
        false
    }

    fn stack_objects(&self) -> Vec<std::ops::Range<i32>> {
        Vec::new()
    }
}

struct UntilReturn;

impl Observer for UntilReturn {
    fn load(&mut self, _: &Core, _: Place, _: u32) {}

    fn store(&mut self, _: &Core, _: Place, _: u32, _: u128) {}

    fn vu0(&mut self, _: &mut Core) {}

    fn stops(&mut self, core: &Core) -> bool {
        core.regs.pc == CALLER
    }
}

/// The registers as they were at the entry, and the core that the function then changes.
struct Evaluating<'a>(Vec<u128>, &'a mut Core);

fn register(core: &Core, register: Register) -> u128 {
    let (regs, number) = (&core.regs, register.number());
    let half =
        |whole: u128, upper: bool| if upper { whole >> 64 } else { whole & u128::from(u64::MAX) };
    match register {
        Register::SA => regs.sa.into(),
        Register::FCC => (regs.fcr31 >> 23 & 1).into(),
        Register::ACC => regs.acc.into(),
        Register::VACC => cast(core.vu0.regs.acc),
        Register::Q => core.vu0.regs.q.into(),
        Register::I => core.vu0.regs.i.into(),
        _ if register.is_special() => half([regs.lo, regs.hi][number % 2], number >= 2),
        _ if register.is_float() => regs.fpr[number].into(),
        _ if register.is_vector() => cast(core.vu0.regs.vf[number]),
        _ => half(regs.gpr[number], register.is_upper()),
    }
}

impl Machine for Evaluating<'_> {
    fn register(&self, register: Register) -> Datum {
        Datum::Bits(self.0[usize::from(register.0)])
    }

    fn load(&mut self, address: u32, bytes: u8) -> u128 {
        let mut all = [0; 16];
        self.1.read_bytes(address, &mut all[..bytes.into()]).unwrap();
        u128::from_le_bytes(all)
    }

    fn store(&mut self, address: u32, bytes: u8, value: u128) {
        self.1.write_bytes(address, &value.to_le_bytes()[..bytes.into()]).unwrap();
    }

    fn serve(&mut self, service: Service, arguments: &[Datum]) -> u128 {
        let vu0 = &mut self.1.vu0;
        match service {
            Service::Get(vector) => return cast(vu0.regs.vf[vector.number()]),
            Service::Vu0Control(number) => return vu0.read_control(number.into()).into(),
            Service::Set(vector) => vu0.regs.vf[vector.number()] = cast(arguments[0].bits()),
            Service::SetVu0Control(number) => {
                vu0.write_control(number.into(), arguments[0].bits() as u32);
            }
            Service::Vu0Macro(word) => vu0.execute_macro(word),
            _ => panic!("{service:?} is in no random program"),
        }
        0
    }
}

fn row(name: &str) -> &'static Row {
    ROWS.iter().find(|row| row.name == name).unwrap()
}

fn encode(name: &str, rs: u32, rt: u32, low: i32) -> u32 {
    row(name).slot.bits | rs << 21 | rt << 16 | low as u32 & 0xffff
}

fn three(name: &str, rd: i32, rs: u32, rt: u32) -> u32 {
    encode(name, rs, rt, rd << 11)
}

fn shift(name: &str, rd: i32, rt: u32, amount: i32) -> u32 {
    encode(name, 0, rt, rd << 11 | amount << 6)
}

/// An instruction of this row on a few registers, so that each is likely to meet another's result.
fn instance(row: &Row, random: &mut Random) -> u32 {
    let mut small = || random.pick(&[0, 2, 2, 3, 3, 4, 4, 5]);
    let mut word = small() << 21 | small() << 16 | small() << 11 | small() << 6;
    let has = |operand| row.operands.contains(&operand);
    if has(Operand::Address) {
        let align = match row.name {
            "lh" | "lhu" | "sh" => 2,
            "lw" | "lwu" | "sw" | "lwc1" | "swc1" => 4,
            "ld" | "sd" => 8,
            _ => 1,
        };
        let (base, offset) = random.pick(&[(BASE, 1), (BASE, 8), (SP, 8), (SP, 16)]);
        word = base << 21
            | word & 31 << 16
            | ((random.below(0x40 / offset) * offset) & !(align - 1)) as u32;
    } else if has(Operand::Signed) || has(Operand::Unsigned) {
        let any = random.bits() as u32 & 0xffff;
        word = word & !0xffff | random.pick(&[0, 1, 1, 0xff, 0xffff, 0x8000, any]);
    } else if has(Operand::Amount) {
        let any = random.below(32) as u32;
        word = word & !(31 << 6) | random.pick(&[0, 0, 1, 16, 24, 31, any]) << 6;
    } else if matches!(row.op, Opcode::Cfc2 | Opcode::Ctc2) {
        word = word & 31 << 16 | random.pick(&[21, 22, 21, 22, 16, 17, 18, 2]) << 11;
    } else if row.slot.bits >> 25 == 0x25 {
        let any = random.below(16) as u32;
        word = word & !(15 << 21) | random.pick(&[15, 14, any]) << 21 | random.below(4) as u32;
    }
    word & !row.slot.mask | row.slot.bits
}

fn program(random: &mut Random) -> Vec<u32> {
    use Opcode::{Break, Cfc1, Ctc1, HostCall, Reserved, Syscall, Vcallms, Vcallmsr};
    let kind = random.below(6);
    let is_wanted = |row: &&Row| {
        let i = Instruction::decode(row.slot.bits);
        let is_of_kind = match (kind, i.coprocessor()) {
            (0 | 1, unit) => unit.is_none() && !row.name.starts_with('p'),
            (2, unit) => unit.is_none(),
            (3, unit) => unit == Some(1) || matches!(row.cost, Cost::Load | Cost::Store),
            (4, unit) => unit == Some(2) && !super::vector::keeps_unit(i),
            (_, unit) => unit == Some(2),
        };
        let reaches_vu1 =
            row.name.starts_with("vl") || ["vsqi", "vsqd", "vilwr", "viswr"].contains(&row.name);
        is_of_kind
            && !(i.is_branch() || reaches_vu1 || row.name.starts_with('t'))
            && ![Break, Cfc1, Ctc1, HostCall, Reserved, Syscall, Vcallms, Vcallmsr]
                .contains(&row.op)
    };
    let rows: Vec<_> = ROWS.iter().filter(is_wanted).collect();
    let mut body: Vec<_> =
        (0..=random.below(24)).map(|_| instance(random.pick(&rows), random)).collect();
    let length = body.len() as u64;
    if let Some(at) = body.iter().position(|&word| Instruction::decode(word).op == Opcode::Ldl) {
        body[(at + 1).min(length as usize - 1)] =
            encode("ldr", body[at] >> 21 & 31, body[at] >> 16 & 31, (body[at] as i32 & 0xff) - 7);
    }
    // When a late result of VU0 arrives is worked out within straight code only.
    for at in (0..length - 1).step_by(2).filter(|_| kind < 4) {
        if random.below(5) == 0 {
            let name = random.pick(&[
                "beq", "bne", "beql", "bnel", "bltz", "bgezl", "blez", "bgtzl", "bc1t", "bc1fl",
            ]);
            body[at as usize] =
                instance(row(name), random) & !0xffff | random.below(length - at) as u32;
        }
    }
    if kind < 4 && random.below(2) == 0 {
        body.extend([
            0,
            encode("addiu", COUNTER, COUNTER, -1),
            encode("bgtz", COUNTER, 0, -(length as i32) - 3),
            0,
        ]);
    }
    // An accumulator has no value to begin with that a datum could stand for.
    let start = [
        encode("addiu", SP, SP, -0x60),
        three("mula.s", 2, 0, 3),
        three("vmula", 2, 15, 3),
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
    ];
    [&start[..], &body, &[0, encode("jr", 31, 0, 0), encode("addiu", SP, SP, 0x60)]].concat()
}

fn lifted(words: &[u32]) -> Lifted {
    let word = |address: u32| words.get(address.checked_sub(CODE)? as usize / 4).copied();
    let (range, flow) = (CODE..CODE + 4 * words.len() as u32, ControlFlow::default());
    let mut lifted = lift(
        &mut Code { range, word: &word, flow: &flow, followed: <_>::default() },
        &mut Alone,
        false,
    )
    .unwrap();
    crate::shape::prepare(&mut lifted.function, &<_>::default());
    lifted
}

fn set_up(core: &mut Core, words: &[u32], mut random: Random) {
    let mut word = || {
        let any = random.bits() as u32;
        random.pick(&[
            0,
            1,
            u32::MAX,
            1 << 31,
            0x7fff_ffff,
            0x3f80_0000,
            any,
            any,
            any >> 20,
            any & 0x81ff_ffff | 0x3e00_0000,
        ])
    };
    let mut quad = || match [word(), word(), word(), word()] {
        [low, high, ..] if high % 2 == 0 => u128::from(low as i32 as u64),
        all => cast(all),
    };
    for number in 1..8 {
        (core.regs.gpr[number], core.regs.fpr[number], core.vu0.regs.vf[number]) =
            (quad(), quad() as u32, cast(quad()));
    }
    (core.regs.hi, core.regs.lo, core.regs.sa, core.regs.pc) =
        (quad(), quad(), quad() as u32 % 16, CODE);
    for (number, value) in [(BASE, DATA), (COUNTER, 3), (SP, STACK), (31, CALLER)] {
        core.regs.set_word(number as usize, value);
    }
    for start in [DATA - 0x10, STACK - 0x70] {
        core.write_bytes(start, bytemuck::cast_slice(&[(); 7].map(|()| quad()))).unwrap();
    }
    core.write_bytes(CODE, bytemuck::cast_slice(words)).unwrap();
}

#[test]
fn a_lifted_function_does_what_the_interpreter_does() {
    let cases = std::env::var("TWINSTEP_CASES").map_or(6000, |count| count.parse().unwrap());
    let [mut real, mut other] = [(); 2].map(|()| Ee::new().core);
    for core in [&mut real, &mut other] {
        core.map_like_kernel();
        core.cop0.status.0 = 0x7000_0000;
    }
    let (mut cpu, mut vu0, mut compared) =
        (twinstep_ee::CpuState::default(), twinstep_ee::Vu0State::default(), 0);
    real.save_cpu(&mut cpu);
    real.save_vu0(&mut vu0);
    for case in 0..cases {
        let mut random = Random::for_case(17, case);
        let words = program(&mut random);
        for core in [&mut real, &mut other] {
            let cycle = core.cycle;
            core.restore_cpu(&cpu);
            core.restore_vu0(&vu0);
            core.cycle = cycle + 100;
            set_up(core, &words, random.clone());
        }
        // An original that overflows is never compared.
        if real.run_detached(&mut 10_000, None, &mut UntilReturn) != DetachedExit::Stopped {
            continue;
        }
        let f = lifted(&words).function;
        let mut machine =
            Evaluating(Registers::all().map(|it| register(&other, it)).collect(), &mut other);
        let outputs = f.evaluate(&mut machine, 1000).unwrap();
        let listing = || {
            words.iter().map(|&word| twinstep_ee::disassemble(word, 0) + "\n").collect::<String>()
        };
        for it in Registers::all().filter(|&it| it != Register::RA) {
            let output = f
                .outputs
                .iter()
                .position(|&output| output == it)
                .map(|index| outputs[index].bits());
            assert_eq!(
                output.unwrap_or_else(|| register(&other, it)),
                register(&real, it),
                "{it} in case {case}:\n{}\n{f}",
                listing()
            );
        }
        let [ours, theirs] =
            [&other, &real].map(|core| &core.memory.ram()[DATA as usize - 0x10..][..DATA_BYTES]);
        assert_eq!(ours, theirs, "memory in case {case}:\n{}\n{f}", listing());
        compared += 1;
    }
    assert!(compared > cases * 3 / 4, "only {compared} cases were compared");
}

/// The text form of the value that these instructions leave in v0.
fn result_of(words: &[u32]) -> String {
    let mut f = lifted(&[words, &[encode("jr", 31, 0, 0), 0]].concat()).function;
    let (only, value) = (f.returns().next().unwrap(), f.returned(Register::V0)[0]);
    (f[only].args, f.outputs) = ([value][..].into(), vec![Register::V0]);
    f.simplify();
    f.to_string()
        .lines()
        .skip_while(|line| !line.contains('%'))
        .map(str::trim)
        .collect::<Vec<_>>()
        .join("; ")
}

#[test]
fn a_magic_multiplier_is_a_division_only_if_it_is_exact() {
    let by_seven = |low: i32| {
        let magic = [
            encode("lui", 0, 2, 0x9249),
            encode("ori", 2, 2, low),
            three("mult", 0, 4, 2),
            three("mfhi", 2, 0, 0),
        ];
        let rest = [
            three("addu", 2, 2, 4),
            shift("sra", 2, 2, 2),
            shift("sra", 3, 4, 31),
            three("subu", 2, 2, 3),
        ];
        result_of(&[magic, rest].concat())
    };
    assert_eq!(
        by_seven(0x2493),
        "%0: i32 = trunc a0; %1: i32 = div %0, 7; %2: i64 = sext %1; return v0=%2"
    );
    assert!(!by_seven(0x2492).contains("div"));
    assert!(!by_seven(0x2494).contains("div"));
}

#[test]
fn shifts_and_sums_are_a_product() {
    let words = [shift("sll", 2, 4, 1), three("addu", 2, 2, 4), shift("sll", 2, 2, 2)];
    assert_eq!(
        result_of(&words),
        "%0: i32 = trunc a0; %1: i32 = mul %0, 12; %2: i64 = sext %1; return v0=%2"
    );
}

#[test]
fn a_spill_and_a_move_by_paddub_leave_no_trace() {
    let words = [
        encode("addiu", SP, SP, -16),
        encode("sq", SP, 4, 0),
        encode("lq", SP, 3, 0),
        encode("addiu", SP, SP, 16),
        three("paddub", 3, 3, 0),
        encode("lb", 3, 2, 4),
    ];
    assert_eq!(
        result_of(&words),
        "%0: i32 = trunc a0; %1: i32 = add %0, 4; %2: i32 = load.s8 %1; %3: i64 = sext %2; return v0=%3"
    );
}
