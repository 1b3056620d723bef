//! Seeded random programs and register values.

use twinstep_ee::decode::{Cost, Instruction, Op, Operand, ROWS, Row};
use twinstep_ee::host_call;

use crate::asm::{GP, K0, K1, NOP, RA, S0, SP, T1, T8, T9, ZERO, li, op};
use crate::rig::{CODE, DATA, DEVICE};

pub const WORDS: usize = 128;
/// The program crosses a page.
pub const START: u32 = CODE - 0x100;

/// The registers that hold addresses: in the window, the scratchpad, two other mirrors, the
/// program itself and the device.
pub const POINTERS: [(i32, u32); 6] = [
    (S0, DATA),
    (T8, 0x7000_1000),
    (T9, 0x2000_0000 + DATA),
    (SP, 0x8000_0000 + DATA),
    (K1, CODE),
    (GP, DEVICE),
];

/// `TWINSTEP_CASES`, or else `quick`.
pub fn cases(quick: u64) -> u64 {
    std::env::var("TWINSTEP_CASES").map_or(quick, |text| text.parse().unwrap())
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.next() as usize % limit
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Mostly ordinary, but rich in the edges of the float format and of every fast path.
    pub fn float(&mut self) -> u32 {
        let exponent = match self.below(12) {
            0 => self.pick(&[
                0, 0, 1, 2, 24, 25, 31, 32, 63, 64, 65, 157, 158, 188, 189, 190, 253, 254, 255,
            ]),
            1 => self.below(256),
            2 => return self.pick(&[0, 0x8000_0000, 0x3f80_0000, 0xbf80_0000, 0x7fff_ffff]),
            3..6 => 112 + self.below(32),
            _ => 125 + self.below(4),
        };
        let fraction = self.next() as u32 & u32::MAX << self.pick(&[0, 0, 0, 8, 12, 16, 20, 23]);
        fraction & 0x807f_ffff | (exponent as u32) << 23
    }

    /// Near 1, with a sign from `signs`; but one in `wildness` is any [`float`](Self::float).
    pub fn tame_float(&mut self, wildness: usize, signs: u32) -> u32 {
        let tame = 0x3e00_0000 + (self.next() as u32 & (signs | 0x03ff_ffff));
        if self.one_in(wildness) { self.float() } else { tame }
    }

    pub fn word(&mut self) -> u32 {
        match self.below(5) {
            0 => {
                self.pick(&[0, 0, 1, u32::MAX, 0x8000_0000, 0x7fff_ffff, 0x8000_7fff, 0x7f80_8000])
            }
            1 => self.below(70) as u32,
            2 => self.float(),
            _ => self.next() as u32,
        }
    }

    pub fn quad(&mut self) -> u128 {
        let mut words = [(); 4].map(|()| self.word());
        if self.one_in(2) {
            words[1] = (words[0] as i32 >> 31) as u32;
        }
        bytemuck::cast(words)
    }

    /// Few enough to depend on each other, with and without host registers.
    fn register(&mut self) -> u32 {
        self.pick(&[0, 2, 2, 3, 4, 5, 8, 8, 9, 10, 17, 31])
    }

    fn in_program(&mut self) -> u32 {
        START + 4 * self.below(WORDS) as u32
    }

    /// `row` with random operands, for word number `at`.
    fn instruction(&mut self, row: &Row, at: usize) -> u32 {
        let mut word = self.next() as u32;
        let mut set = |shift: u32, bits: u32, value: u32| {
            word = word & !(((1 << bits) - 1) << shift) | (value & ((1 << bits) - 1)) << shift;
        };
        for operand in row.operands {
            use Operand as O;
            match operand {
                O::Rs => set(21, 5, self.register()),
                O::Rt | O::RtOut => set(16, 5, self.register()),
                O::Rd => set(11, 5, self.register()),
                O::Signed | O::Unsigned if self.one_in(2) => set(0, 16, self.word()),
                O::Address => {
                    let base = self.pick(&[S0, S0, S0, S0, T8, T9, SP, GP]);
                    let base =
                        if self.one_in(24) { self.pick(&[K1, K1, ZERO, 2, 8]) } else { base };
                    let far = self.pick(&[0, 0, 0x1000, 0x2000]) * u32::from(base != K1);
                    let align = if self.one_in(12) { 1 } else { alignment(row.op) };
                    set(21, 5, base as u32);
                    set(0, 16, far + (self.below(0x80) as u32 & !(align - 1)));
                }
                O::BranchTarget => {
                    let near = (at + WORDS - 4 + self.below(16)) % WORDS;
                    let target = if self.one_in(4) { self.below(WORDS) } else { near };
                    set(0, 16, (target as u32).wrapping_sub(at as u32 + 1));
                }
                O::JumpTarget => set(0, 26, self.in_program() >> 2),
                O::Control if matches!(row.op, Op::Cfc1 | Op::Ctc1) => {
                    set(11, 5, self.pick(&[0, 16, 31, 31]));
                }
                O::Control if row.op == Op::Mtc0 => {
                    set(11, 5, self.pick(&[2, 3, 5, 9, 10, 11, 14, 25, 30]));
                }
                O::Control => set(11, 5, self.pick(&[1, 8, 9, 9, 12, 13, 14, 25])),
                O::Vis | O::VisOut if matches!(row.op, Op::Cfc2 | Op::Ctc2) => {}
                O::Fields if self.one_in(2) => set(21, 4, 15),
                O::Ft | O::FtOut | O::Vft | O::VftOut | O::VftField | O::VftBroadcast => {
                    set(16, 5, self.below(12) as u32);
                }
                O::Fs | O::FsOut | O::Vfs | O::VfsOut | O::VfsField => {
                    set(11, 5, self.below(12) as u32);
                }
                O::Fd | O::Vfd => set(6, 5, self.below(12) as u32),
                O::MicroAddress => set(6, 15, self.below(16) as u32),
                _ => {}
            }
        }
        word & !row.slot.mask | row.slot.bits
    }

    /// Sequences that single random instructions seldom make.
    fn idiom(&mut self, at: usize) -> Vec<u32> {
        let [a, b] = [(); 2].map(|()| self.pick(&[2, 3, 8, 9]));
        match self.below(13) {
            0 => {
                [&li(a, self.in_program())[..], &[op(Op::Jalr, [self.pick(&[RA, RA, a, ZERO]), a])]]
                    .concat()
            }
            1 if self.one_in(2) => vec![op(Op::Jr, [RA])],
            1 => {
                // A jump with more targets than it can remember.
                let jump = self.pick(&[op(Op::Jalr, [RA, a]), op(Op::Jr, [a])]);
                let table =
                    [op(Op::Mfc0, [a, 9]), op(Op::Andi, [a, a, 0x3c]), op(Op::Addu, [a, a, K1])];
                [&table[..], &[jump]].concat()
            }
            2 => {
                let row = self.pick(&[Op::Lw, Op::Sw, Op::Lq, Op::Sd, Op::Lbu, Op::Swl, Op::Lqc2]);
                let address = self.pick(&POINTERS).1 + self.pick(&[0, 0, 0x10, 0x22, 0x1000_0000]);
                let computed = [op(Op::Addiu, [a, self.pick(&POINTERS).0, 8]), NOP];
                [&self.pick(&[li(a, address), computed])[..], &[op(row, [b, 0, a])]].concat()
            }
            3 => {
                let (poll, mask) = (
                    op(Op::Lw, [a, self.pick(&[0, 0, 0x10]), self.pick(&[GP, S0, T9])]),
                    op(Op::Andi, [a, a, 1]),
                );
                let branch = op(self.pick(&[Op::Beq, Op::Bne, Op::Beql]), [a, ZERO, -3]);
                self.pick(&[[poll, mask, branch, NOP], [NOP, mask, branch, poll]]).to_vec()
            }
            4 => {
                // Overwrites an instruction just ahead with a valid one.
                let offset = START as i32 - CODE as i32 + 4 * (at + 3 + self.below(4)) as i32;
                [
                    &li(a, op(Op::Addiu, [b, b, self.below(9) as i32]))[..],
                    &[op(Op::Sw, [a, offset, K1])],
                ]
                .concat()
            }
            5 => {
                let status =
                    self.pick(&[0x7003_8c11, 0x7003_8c11, 0x7001_0c01, 0x5003_0c11, 0x3001_8c11]);
                [&li(a, status)[..], &[op(Op::Mtc0, [a, 12])]].concat()
            }
            6 => vec![
                op(Op::Mfc0, [a, 9]),
                op(Op::Addiu, [a, a, self.below(200) as i32]),
                op(Op::Mtc0, [a, 11]),
            ],
            7 => vec![
                op(Op::Addiu, [a, ZERO, self.below(4) as i32]),
                op(Op::Addiu, [a, a, -1]),
                op(Op::Bgtz, [a, -2]),
            ],
            8 => li(a, self.word()).to_vec(),
            9 => {
                // An element of an array.
                let mut summands = [a, self.pick(&POINTERS).0];
                summands.rotate_left(self.below(2));
                let load = self.pick(&[Op::Lw, Op::Lw, Op::Lb, Op::Lhu, Op::Ld]);
                let index = [op(Op::Andi, [a, a, 0x7c]), op(Op::Addiu, [a, ZERO, -8]), NOP];
                let shift = op(Op::Sll, [a, self.pick(&[a, a, a, b]), self.below(5) as i32]);
                vec![
                    self.pick(&index),
                    self.pick(&[shift, shift, op(Op::Sra, [a, a, 1])]),
                    op(Op::Addu, [b, summands[0], summands[1]]),
                    op(load, [self.pick(&[a, b]), self.pick(&[0, 8, -8]), b]),
                ]
            }
            10 => self.vector_arithmetic(),
            _ => self.counted_wait(),
        }
    }

    /// Scalar floats, with each step done to several components, more or less in order.
    pub fn vector_arithmetic(&mut self) -> Vec<u32> {
        use Op::{AddS, DivS, MaddS, MsubS, MulS, SubS};
        let (width, mut words) = (2 + self.below(4) as i32, Vec::new());
        for _ in 0..2 + self.below(5) {
            let operands = [(); 3].map(|()| (4 * self.below(6) as i32, i32::from(!self.one_in(5))));
            let (kind, base) = (self.below(14), self.pick(&[S0, S0, S0, S0, 2, 8, T8]));
            let binary = self.pick(&[AddS, AddS, AddS, MulS, MulS, SubS, DivS, MaddS, MsubS]);
            let to_acc = self.pick(&[Op::AddaS, Op::SubaS, Op::MulaS, Op::MaddaS, Op::MsubaS]);
            for lane in 0..width {
                let [d, s, t] = operands.map(|(first, step)| first + step * lane);
                words.push(match if self.one_in(20) { self.below(14) } else { kind } {
                    0 | 1 => op(Op::Lwc1, [d, 4 * s, base]),
                    2 => op(self.pick(&[Op::MovS, Op::CvtWS]), [d, s]),
                    3 => op(to_acc, [s, t]),
                    4 => self.pick(&[op(Op::Mfc1, [2, s]), op(Op::Addiu, [8, S0, 4 * t])]),
                    _ => op(binary, [d, s, t]),
                });
            }
        }
        for _ in 0..self.below(4) {
            let at = self.below(words.len() - 1);
            words.swap(at, at + 1);
        }
        if self.one_in(3) {
            // Scalar code finds some of a run's results in host vectors.
            let [s, t] = [(); 2].map(|()| self.below(24) as i32);
            words.push(op(self.pick(&[Op::CLtS, Op::CLeS, Op::CEqS]), [s, t]));
        }
        if self.one_in(2) { self.looped(words) } else { words }
    }

    /// A few rounds of `body`, with a write to some FPU register anywhere in them.
    fn looped(&mut self, mut body: Vec<u32>) -> Vec<u32> {
        let register = self.below(28) as i32;
        let write = self.pick(&[
            op(Op::Mtc1, [T1, register]),
            op(Op::Lwc1, [register, 8, S0]),
            op(Op::NegS, [register, register]),
        ]);
        let [inside, slot] = self.pick(&[[write, NOP], [NOP, write]]);
        body.insert(self.below(body.len() + 1), inside);
        let back = op(self.pick(&[Op::Bgtz, Op::Bgtzl]), [T1, -2 - body.len() as i32]);
        [&[op(Op::Addiu, [T1, ZERO, 5])], &body[..], &[op(Op::Addiu, [T1, T1, -1]), back, slot]]
            .concat()
    }

    /// A loop that polls, counts and compares, in any order.
    fn counted_wait(&mut self) -> Vec<u32> {
        let (count, limit, copy, flag) =
            (self.pick(&[4, 10]), 5, self.pick(&[2, 8]), self.pick(&[2, 9]));
        let start = self
            .pick(&[0, 0, 0x8000_0000, 0x1234_u32])
            .wrapping_add(self.below(80) as u32)
            .wrapping_sub(40);
        let end = start.wrapping_add(self.below(120) as u32).wrapping_sub(60);
        let compared = self.pick(&[count, copy]);
        let mut body = vec![
            op(Op::Addiu, [count, count, self.pick(&[1, 1, -1, 3, -2])]),
            self.pick(&[op(Op::Daddu, [copy, count, ZERO]), op(Op::Addiu, [copy, count, 5]), NOP]),
            self.pick(&[
                op(Op::Slt, [flag, limit, compared]),
                op(Op::Sltu, [flag, compared, limit]),
                op(Op::Slti, [flag, compared, 20]),
                NOP,
            ]),
            self.pick(&[op(Op::Lw, [3, 0, GP]), op(Op::Lw, [3, 0, S0]), NOP, li(limit, end)[0]]),
        ];
        for place in 0..body.len() {
            body.swap(place, self.below(place + 1));
        }
        let back = self.pick(&[
            op(Op::Bne, [flag, ZERO, -4]),
            op(Op::Beq, [flag, ZERO, -4]),
            op(Op::Bnel, [compared, limit, -4]),
            op(Op::Bgez, [compared, -4]),
        ]);
        body.insert(3, back);
        [&li(count, start)[..], &li(limit, end), &body].concat()
    }

    /// Each program favours one family of instructions, so that their fast paths meet.
    pub fn program(&mut self) -> Vec<u32> {
        let favourite = self.below(6);
        let favoured: Vec<&Row> = ROWS.iter().filter(|row| family(row) == favourite).collect();
        let mut words = Vec::new();
        while words.len() < WORDS {
            let at = words.len();
            let row = match self.below(16) {
                0 => {
                    words.extend(self.idiom(at));
                    continue;
                }
                1 if favourite == 1 => {
                    words.extend(self.vector_arithmetic());
                    continue;
                }
                1..6 => &ROWS[self.below(ROWS.len())],
                6..9 => &ROWS[self.pick(COMMON) as usize],
                _ => self.pick(&favoured),
            };
            words.push(self.instruction(row, at));
        }
        words.truncate(WORDS - 2);
        words.extend([op(Op::J, [START as i32]), NOP]);
        words
    }
}

const COMMON: &[Op] = &[
    Op::Addiu,
    Op::Addu,
    Op::Sll,
    Op::Lw,
    Op::Sw,
    Op::Lui,
    Op::Or,
    Op::Beq,
    Op::Bne,
    Op::Bnel,
    Op::Jal,
    Op::Slt,
    Op::Lwc1,
    Op::Lq,
    Op::Sd,
    Op::Daddu,
];

fn family(row: &Row) -> usize {
    match (Instruction::decode(row.slot.bits).coprocessor(), row.cost) {
        (_, Cost::Load | Cost::Store | Cost::CopLoad | Cost::CopStore) => 0,
        (_, Cost::Branch | Cost::FloatBranch) | (Some(0), _) => 6,
        (Some(1), _) => 1,
        (Some(_), _) => 2,
        _ if row.name.starts_with('t') || row.operands.is_empty() => 6,
        (_, Cost::Alu | Cost::Shift | Cost::ConditionalMove) => 3,
        (_, Cost::Mmi | Cost::Funnel) => 4,
        _ => 5,
    }
}

fn alignment(op: Op) -> u32 {
    match op {
        Op::Lh | Op::Lhu | Op::Sh => 2,
        Op::Lw | Op::Lwu | Op::Sw | Op::Lwc1 | Op::Swc1 => 4,
        Op::Ld | Op::Sd => 8,
        _ => 1,
    }
}

/// Resumes two words after the fault, within the program.
pub fn exception_handler() -> Vec<u32> {
    let offset = (START & 0x1ff) as i32;
    vec![
        op(Op::Mfc0, [K0, 14]),
        op(Op::Addiu, [K0, K0, 8 - offset]),
        op(Op::Andi, [K0, K0, 4 * WORDS as i32 - 4]),
        op(Op::Addu, [K0, K0, K1]),
        op(Op::Addiu, [K0, K0, START as i32 - CODE as i32]),
        op(Op::Mtc0, [K0, 14]),
        op(Op::Eret, []),
    ]
}

pub fn interrupt_handler() -> Vec<u32> {
    vec![op(Op::Sw, [ZERO, 0x20, GP]), op(Op::Mtc0, [ZERO, 11]), host_call(7), op(Op::Eret, [])]
}
