//! Counted loops, which the recompiler postpones and runs in groups, against the interpreter.

use super::equivalence::host_recompiles;
use super::random::Random;
use super::{Twins, cases};
use crate::decode::Lanes;
use crate::vif::Vif;
use crate::{NoPort, Unit};

/// VF01 to this one are only read.
const STEADY: u32 = 4;
const LAST_VECTOR: u32 = 16;
/// VI02 to VI04 are pointers, VI05 counts and VI06 is its bound. These follow.
const FIRST_TEMPORARY: u32 = 7;

/// Makes loops in which a register mostly comes from those with lower numbers, in any order. Values
/// then pass from round to round, and seldom feed themselves.
struct Maker {
    random: Random,
    /// Whether the loop has its own values in Q, and in the flags.
    divides: bool,
    tests_flags: bool,
}

impl Maker {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.below(choices.len() as u32) as usize]
    }

    fn dest(&mut self) -> &'static str {
        self.pick(&["xyzw", "xyzw", "xyzw", "xyz", "xyz", "xy", "w", "yw"])
    }

    fn field(&mut self) -> &'static str {
        self.pick(&["x", "y", "z", "w"])
    }

    /// A register to write, and two to read for it.
    fn vectors(&mut self) -> [u32; 3] {
        let result = STEADY + 1 + self.random.below(LAST_VECTOR - STEADY);
        let limit = if self.random.one_in(60) { LAST_VECTOR + 1 } else { result };
        [result, self.random.below(limit), self.random.below(limit)]
    }

    /// Each multiply-add comes with the instructions that start its sum.
    fn uppers(&mut self) -> Vec<String> {
        let ([d, s, t], dest, field) = (self.vectors(), self.dest(), self.field());
        let second = self.pick(&["", "", field, field, "i", if d > 10 { "q" } else { "" }]);
        let with_two = |name: &str, d| format!("{name}{second}.{dest} {d}, vf{s}, vf{t}");
        let (result, steady) = (format!("vf{d}"), self.random.below(STEADY + 1));
        match self.random.below(12) {
            0..3 => vec![with_two(self.pick(&["add", "sub", "mul"]), result)],
            3..6 => vec![
                format!("{}.{dest} acc, vf{t}, vf{steady}", self.pick(&["mula", "adda", "suba"])),
                with_two(self.pick(&["madda", "msuba"]), "acc".into()),
                with_two(self.pick(&["madd", "msub"]), result),
            ],
            6 => vec![
                format!("opmula.xyz acc, vf{s}, vf{t}"),
                format!("opmsub.xyz vf{d}, vf{t}, vf{s}"),
            ],
            7 if second != "q" => vec![with_two(self.pick(&["max", "mini"]), result)],
            8 => vec![format!("{}.{dest} vf{d}, vf{s}", self.pick(&["abs", "itof0", "itof12"]))],
            9 => vec![format!("{}.{dest} vf17, vf{s}", self.pick(&["ftoi0", "ftoi4", "ftoi15"]))],
            10 => vec![format!("clipw.xyz vf{s}, vf{t}w")],
            _ => vec!["nop".into()],
        }
    }

    fn lower(&mut self) -> String {
        let ([d, s, _], dest, [a, b]) = (self.vectors(), self.dest(), [self.field(), self.field()]);
        let temporary = FIRST_TEMPORARY + self.random.below(16 - FIRST_TEMPORARY);
        let [is, it] = [(); 2].map(|()| self.random.below(temporary));
        let (offset, word) = (self.random.below(8) as i32 - 3, self.random.word());
        let (from, to) = (2 + u32::from(self.random.one_in(8)), 3 + self.random.below(2));
        let (stored, early) = (self.random.below(LAST_VECTOR + 2), self.random.below(11));
        match self.random.below(24) {
            0..4 => format!("lq.{dest} vf{d}, {offset}(vi{from})"),
            4 => format!("{}.{dest} vf{d}, (vi{from})", self.pick(&["lqi", "lqd"])),
            5..8 => format!("sq.{dest} vf{stored}, {offset}(vi{to})"),
            8 => format!("{}.{dest} vf{stored}, (vi{to})", self.pick(&["sqi", "sqd"])),
            9 => format!("isw.{dest} vi{temporary}, {offset}(vi{to})"),
            10 => format!("ilw.{a} vi{temporary}, {offset}(vi{from})"),
            11 => format!("{} vi{temporary}, vi{is}, vi{it}", self.pick(&["iadd", "isub"])),
            12 => format!("{} vi{temporary}, vi{is}, vi{it}", self.pick(&["iand", "ior"])),
            13 => format!("iaddiu vi{temporary}, vi{is}, {}", word >> 17),
            14 => format!("{}.{dest} vf{d}, vf{s}", self.pick(&["move", "mr32"])),
            15 => format!("mtir vi{temporary}, vf{s}{a}"),
            16 => format!("mfir.{dest} vf17, vi{temporary}"),
            17 => format!("loi {:#x}", self.random.float(1000)),
            18 if self.divides => format!("div q, vf00w, vf{early}{b}"),
            19 if self.divides => match word % 5 {
                0 => format!("sqrt q, vf{early}{b}"),
                1 => format!("rsqrt q, vf{early}{a}, vf{early}{b}"),
                2 => format!("{} p, vf{early}{a}", self.pick(&["esqrt", "ercpr"])),
                3 => format!("{} p, vf{early}", self.pick(&["esadd", "esum"])),
                _ => format!("div q, vf{early}{a}, vf{early}{b}"),
            },
            20 if self.divides => format!("mfp.{dest} vf{LAST_VECTOR}, p"),
            21 | 22 if self.tests_flags => match word >> 28 & 3 {
                0 => {
                    let name = self.pick(&["fcand", "fcor", "fceq"]);
                    format!(
                        "{name} vi01, {}",
                        [word, !(1 << (word % 24)), 0][is as usize % 3] << 8 >> 8
                    )
                }
                1 => format!("{} vi15, vi{is}", self.pick(&["fmand", "fmor", "fmeq"])),
                2 => format!("{} vi15, {}", self.pick(&["fsand", "fsor", "fseq"]), word & 0xfff),
                _ => self.pick(&["fcget vi15", "fcset 0x123456", "xtop vi15"]).into(),
            },
            _ => "nop".into(),
        }
    }

    /// How VI05 starts for about so many rounds, how it moves, and the branch.
    fn counting(&mut self, rounds: u32) -> [String; 3] {
        let step = 1 + self.random.below(3);
        let (name, sign) =
            [("ibne", -1), ("ibne", 1), ("ibgtz", -1), ("ibgez", -1), ("ibltz", 1), ("iblez", 1)]
                [self.random.below(6) as usize];
        let [start, bound] = if name == "ibne" { ["vi06", "vi06, "] } else { ["vi00", ""] };
        [
            format!(
                "{} vi05, {start}, {}",
                if sign < 0 { "iaddiu" } else { "isubiu" },
                step * rounds
            ),
            format!("iaddi vi05, vi05, {}", sign * step as i32),
            format!("{name} vi05, {bound}again"),
        ]
    }

    fn program(&mut self) -> String {
        let (length, rounds) = (3 + self.random.below(24) as usize, 2 + self.random.below(70));
        let [start, step, branch] = self.counting(rounds);
        let mut uppers = Vec::new();
        while uppers.len() < length + 5 {
            uppers.extend(self.uppers());
        }
        let mut lowers: Vec<_> = (5..uppers.len()).map(|_| self.lower()).collect();
        let [first, second] = [(); 2].map(|()| self.random.below(7) as i32 - 2);
        let follower = self.pick(&["iaddi vi04, vi04, 3", "iaddiu vi04, vi03, 200", "nop"]);
        let steps = [format!("iaddi vi02, vi02, {first}"), format!("iaddi vi03, vi03, {second}")];
        for lower in steps.into_iter().chain([step, follower.into()]) {
            lowers.insert(self.random.below(lowers.len() as u32 + 1) as usize, lower);
        }
        lowers.insert(lowers.len() - 1, branch);
        let pairs = uppers.iter().zip(lowers).map(|(upper, lower)| format!("{upper} | {lower}\n"));
        let kick = self.pick(&["xgkick vi07", "nop"]);
        format!("nop | {start}\n nop | {kick}\n again:\n{}", pairs.collect::<String>())
    }
}

/// Ordinary numbers, but for one in `wildness`. Few of the quadwords end a packet.
fn fill(twins: &mut Twins, random: &mut Random, wildness: u32) {
    let mut vector = |may_be_zero: bool| {
        let mut vector = random.vector(wildness);
        vector = vector.map(|word| if may_be_zero || word << 1 != 0 { word } else { 0x4049_0fdb });
        vector[0] &= if random.one_in(200) { !0 } else { !0x8000 };
        vector
    };
    let data: Vec<u128> = (0..1024).map(|at| bytemuck::cast(vector(at % 64 == 0))).collect();
    let vf: [_; 31] = std::array::from_fn(|at| vector(at < 2));
    let mut vi = [(); 15].map(|()| random.word() as u16);
    if random.one_in(4) {
        vi[2] = vi[1].wrapping_add(random.below(24) as u16).wrapping_sub(12);
    }
    twins.both(|vu| {
        vu.reset();
        vu.data_mut().copy_from_slice(&data);
        vu.regs.vf[1..].copy_from_slice(&vf);
        vu.regs.vi[1..].copy_from_slice(&vi);
        (vu.regs.acc, vu.regs.q, vu.regs.i) = (vf[30], vf[29][0], vf[29][1]);
        vu.regs.acc_overflow = Lanes::NONE;
        vu.write_control(16, 0xc0);
    });
}

/// Something that the machine does to a unit while it runs.
fn disturb(twins: &mut Twins, random: &mut Random) {
    let (vector, word) = (random.vector(1000), random.word());
    match random.below(16) {
        0..4 => {
            // STCYCL, and an UNPACK of three vectors.
            let commands = [0, 0, 0x0100_0101 + word % 40, 0x6c03_0000 | word >> 22];
            let packet = [commands, vector, vector, vector].map(bytemuck::cast);
            twins.both(|vu| assert_eq!(Vif::vif1().push(&packet, vu, &mut NoPort, 1 << 40), 4));
        }
        4 => twins.both(|vu| vu.write_mapped(word % 20, bytemuck::cast(vector))),
        5 => assert_eq!(twins.units[0].read_mapped(word), twins.units[1].read_mapped(word)),
        6 => twins.both(|vu| vu.data_mut()[word as usize % 1024] = bytemuck::cast(vector)),
        7 => twins.outside.iter_mut().for_each(|outside| outside.busy = word % 3 == 0),
        8 => twins.both(|vu| vu.write_code(8000, &word.to_le_bytes())),
        9 => twins.both(|vu| vu.run_exactly(vu.cycle + u64::from(word % 50), &mut NoPort)),
        _ => {}
    }
}

#[test]
fn random_counted_loops() {
    let mut twins = Twins::new(Unit::Vu1);
    let first = std::env::var("TWINSTEP_FIRST_CASE").map_or(0, |case| case.parse().unwrap());
    let count = cases(3000) / 6;
    for seed in first..first + count {
        let (divides, tests_flags) = (seed & 1 != 0, seed & 2 != 0);
        let mut maker = Maker { random: Random(seed), divides, tests_flags };
        let (source, random) = (maker.program(), &mut maker.random);
        for wildness in [u32::MAX, 2000] {
            fill(&mut twins, random, wildness);
            twins.outside = Default::default();
            twins.start(&source);
            for _ in 0..12 {
                let longest = [20, 300, 3000][random.below(3) as usize];
                let until = twins.units[0].cycle + 1 + u64::from(random.below(longest));
                if let Err(difference) = twins.try_run(until) {
                    panic!("seed {seed}, {difference}\n{source}");
                }
                disturb(&mut twins, random);
            }
        }
    }
    // Of the 72 rounds that a case has on average.
    let grouped = twins.units[1].recompiler.grouped_rounds;
    assert!(!host_recompiles() || grouped > 10 * count, "{grouped} rounds ran in groups");
}

/// Projects 100 vertices from quadword 0 to 200 on, in a loop that is pipelined in software.
const PROJECT: &str = "
    nop | iaddiu vi02, vi00, 0
    nop | iaddiu vi03, vi00, 100
    again:
    mulq.xyz vf12, vf11, q         | lq.xyzw vf13, 0(vi02)
    mulax.xyzw acc, vf01, vf10x    | iaddiu vi02, vi02, 1
    madday.xyzw acc, vf02, vf10y   | fcand vi01, 0x3ffff
    maddz.xyzw vf11, vf03, vf10z   | move.xyzw vf10, vf13
    ftoi4.xyz vf14, vf12           | iaddiu vi01, vi01, 0x7fff
    clipw.xyz vf11, vf11w          | div q, vf00w, vf11w
    nop                            | sq.xyz vf14, 200(vi02)
    nop                            | isw.w vi01, 200(vi02)
    nop                            | nop
    nop                            | nop
    nop                            | nop
    nop                            | ibne vi02, vi03, again
    nop                            | nop";

fn start_projecting() -> Twins {
    let (mut twins, mut random) = (Twins::new(Unit::Vu1), Random(5));
    let mut vector = || [(); 4].map(|()| 0x3f80_0000 + random.below(1 << 25));
    let (data, vf) = ([(); 100].map(|()| bytemuck::cast(vector())), [(); 13].map(|()| vector()));
    twins.both(|vu| {
        vu.data_mut()[..100].copy_from_slice(&data);
        vu.regs.vf[1..14].copy_from_slice(&vf);
        vu.write_control(16, 0xc0);
    });
    twins.start(PROJECT);
    twins
}

#[test]
fn a_loop_that_is_run_in_short_slices_still_runs_in_groups() {
    let mut twins = start_projecting();
    for until in (16..3000).step_by(16) {
        twins.run(until);
    }
    assert!(!twins.units[1].running());
    assert!(!host_recompiles() || twins.units[1].recompiler.grouped_rounds >= 97);
}

#[test]
fn a_vertex_out_of_range_ends_the_groups() {
    for (vertex, word) in [(50, 0x7fff_ffff), (51, 1 << 23), (98, 0x7f00_0000)] {
        let mut twins = start_projecting();
        twins.both(|vu| vu.data_mut()[vertex] = bytemuck::cast([word; 4]));
        assert!(!twins.run(3000).running());
        let grouped = twins.units[1].recompiler.grouped_rounds as usize;
        assert!(!host_recompiles() || (vertex - 9..=vertex).contains(&grouped), "{grouped}");
    }
}

#[test]
fn a_reset_or_a_new_program_finds_the_rounds_done() {
    let actions: [fn(&mut crate::Vu); 4] = [
        crate::Vu::reset,
        crate::Vu::force_break,
        |vu| vu.start(Some(0), 0),
        |vu| vu.copy_state_from(&vu.clone()),
    ];
    for action in actions {
        let mut twins = start_projecting();
        twins.run(700);
        assert_eq!(twins.units[1].is_settled(), !host_recompiles());
        twins.both(action);
        twins.run(800);
    }
}
