//! What each instruction does to a traced round. `None` means that the span is no counted loop.

use std::array::from_fn;
use std::mem::offset_of;

use twinstep_float::ONE;

use super::super::super::emitter::vi_at;
use super::super::super::plan::{Issue, Slots, Stream};
use super::super::super::vectors::{ACC, vf_at};
use super::super::graph::{Function, Node, Place, Value};
use super::super::ymm::{Binary, Shift};
use super::{NEXT_P, NEXT_Q, P, Q, Tracer, flags_at};
use crate::FlagSet;
use crate::decode::{Arithmetic, Lanes, Lower, LowerOp, Source, Upper, UpperOp};

const I: Place = Place::word(vu!(regs.i));

/// The fields that an instruction writes.
type Results = [Option<Value>; 4];

fn in_lanes(lanes: Lanes, mut result: impl FnMut(usize) -> Value) -> Results {
    from_fn(|lane| lanes.has(lane).then(|| result(lane)))
}

fn field(register: u8, lane: usize) -> Place {
    Place::word(vf_at(register) + 4 * lane as i32)
}

impl Tracer {
    /// Each half reads the registers as they were before the pair.
    pub(super) fn pair(&mut self, issue: &Issue, keep: Slots) -> Option<()> {
        let (upper, lower) = (&issue.pair.upper, &issue.pair.lower);
        if let Some(slot) = keep.get(Stream::OldVi) {
            let old = self.vi(lower.writes_vi);
            self.old_vi.insert(slot, old);
        }
        let results = self.upper(upper);
        if let Some(slot) = keep.get(Stream::Mac) {
            self.macs.insert(slot, self.formulas.mac(results));
        }
        self.lower(issue)?;
        self.set_vf(if upper.to_acc { ACC } else { upper.writes.register }, results);
        Some(())
    }

    fn constant(&mut self, word: u32) -> Value {
        self.formulas.graph.constant(word)
    }

    fn vf(&mut self, register: u8, lane: usize) -> Value {
        match (register, lane) {
            (0, 3) => self.constant(ONE),
            (0, _) => self.constant(0),
            _ => self.read(field(register, lane)),
        }
    }

    fn set_vf(&mut self, register: u8, results: Results) {
        for (lane, result) in results.into_iter().enumerate().filter(|_| register != 0) {
            self.written.extend(result.map(|value| (field(register, lane), value)));
        }
    }

    /// Integers have zeros for their high halves.
    fn vi(&mut self, register: u8) -> Value {
        if register == 0 { self.constant(0) } else { self.read(Place::half(vi_at(register))) }
    }

    fn set_vi(&mut self, register: u8, value: Value) {
        if register != 0 {
            self.written.insert(Place::half(vi_at(register)), value);
        }
    }

    fn upper(&mut self, upper: &Upper) -> Results {
        if upper.op == UpperOp::Clip {
            let (xyz, w) = (from_fn(|lane| self.vf(upper.fs, lane)), self.vf(upper.ft, 3));
            let [first, second, third, _] = self.newest_clip();
            self.clip = Some([self.formulas.judgement(xyz, w), first, second, third]);
            return [None; 4];
        }
        in_lanes(upper.dest, |lane| {
            let [a, b] = self.operands(upper, lane);
            match upper.op {
                UpperOp::Arithmetic(op) => self.arithmetic(op, [a, b], lane),
                UpperOp::Max => self.formulas.extreme(a, b, true),
                UpperOp::Mini => self.formulas.extreme(a, b, false),
                UpperOp::Abs => self.formulas.magnitude(a),
                UpperOp::Itof(bits) => self.formulas.itof(a, bits.into()),
                UpperOp::Ftoi(bits) => self.formulas.ftoi(a, bits.into()),
                UpperOp::Clip | UpperOp::Nop | UpperOp::Unknown => a,
            }
        })
    }

    fn operands(&mut self, upper: &Upper, lane: usize) -> [Value; 2] {
        let a =
            self.vf(upper.fs, if upper.source == Source::Outer { (lane + 1) % 3 } else { lane });
        let b = match upper.source {
            Source::None => a,
            Source::Vector => self.vf(upper.ft, lane),
            Source::Broadcast(lane) => self.vf(upper.ft, lane.into()),
            Source::I => self.read(I),
            Source::Q => self.read(Q),
            Source::Outer => self.vf(upper.ft, (lane + 2) % 3),
        };
        [a, b]
    }

    fn arithmetic(&mut self, op: Arithmetic, [a, b]: [Value; 2], lane: usize) -> Value {
        match op {
            Arithmetic::Add | Arithmetic::Sub => self.formulas.sum(a, b, op == Arithmetic::Sub),
            Arithmetic::Mul => self.formulas.product(a, b),
            Arithmetic::Madd | Arithmetic::Msub => {
                let (acc, product) = (self.vf(ACC, lane), self.formulas.product(a, b));
                self.formulas.sum(acc, product, op == Arithmetic::Msub)
            }
        }
    }

    fn lower(&mut self, issue: &Issue) -> Option<()> {
        use LowerOp as Op;
        let lower = &issue.pair.lower;
        match lower.op {
            Op::Lq | Op::Lqi | Op::Lqd | Op::Ilw | Op::Sq | Op::Sqi | Op::Sqd | Op::Isw => {
                self.access(lower)?;
            }
            Op::Iadd | Op::Isub | Op::Iand | Op::Ior | Op::Iaddi | Op::Isubi => self.integer(lower),
            Op::Mtir | Op::Xtop | Op::Xitop => self.integer(lower),
            Op::Fceq | Op::Fcand | Op::Fcor | Op::Fcget => self.flag_test(issue),
            Op::Fseq | Op::Fsand | Op::Fsor | Op::Fmeq | Op::Fmand | Op::Fmor => {
                self.flag_test(issue);
            }
            Op::Move | Op::Mr32 | Op::Mfir | Op::Mfp => self.transfer(lower),
            Op::Fcset => {
                self.clip = Some(from_fn(|n| self.constant(lower.immediate >> (6 * n) & 63)));
            }
            Op::Div => self.divide(Function::Div, lower),
            Op::Sqrt => self.divide(Function::Sqrt, lower),
            Op::Rsqrt => self.divide(Function::Rsqrt, lower),
            Op::Efu(function) => {
                if issue.efu_busy {
                    self.copy(NEXT_P, P);
                }
                let is_read = |lane| lower.fs() == 0 || lower.reads[0].lanes.has(lane);
                let arguments =
                    from_fn(|lane| self.vf(if is_read(lane) { lower.fs() } else { 0 }, lane));
                let function = Function::Efu(function, lower.fsf() as u8);
                let call = Node::Call { function, arguments, shortcut: None };
                self.written.insert(NEXT_P, self.formulas.graph.add(call));
            }
            Op::BranchIf(condition) => {
                let [left, right] = from_fn(|side| {
                    let value = match issue.overtaken[side] {
                        Some(slot) => *self.old_vi.get(&slot)?,
                        None => self.vi(lower.reads_vi[side]),
                    };
                    self.as_sum(value)
                });
                self.branch = Some((condition, [left?, right?]));
            }
            Op::Loi => _ = self.written.insert(I, self.formulas.graph.constant(lower.word)),
            Op::Waitq | Op::Waitp => {}
            Op::Fsset | Op::Rnext | Op::Rget | Op::Rinit | Op::Rxor => return None,
            Op::Branch | Op::Jump | Op::Xgkick | Op::Unknown => return None,
        }
        Some(())
    }

    fn access(&mut self, lower: &Lower) -> Option<()> {
        use LowerOp as Op;
        let base = self.vi(lower.base);
        let (offset, step) = match lower.op {
            Op::Lqi | Op::Sqi => (0, 1),
            Op::Lqd | Op::Sqd if lower.base != 0 => (u16::MAX, u16::MAX),
            _ => (lower.immediate as u16, 0),
        };
        let (address, stepped) = (self.plus(base, offset), self.plus(base, step));
        let address = self.as_sum(address)?;
        self.set_vi(lower.base, stepped);
        match lower.op {
            Op::Ilw => {
                let word = self.load(address)[lower.dest().first()];
                let value = self.formulas.graph.with_constant(Binary::And, word, 0xffff);
                self.set_vi(lower.writes_vi, value);
            }
            Op::Lq | Op::Lqi | Op::Lqd => {
                let fields = self.load(address);
                self.set_vf(lower.writes.register, in_lanes(lower.dest(), |lane| fields[lane]));
            }
            _ => {
                let fields = in_lanes(lower.dest(), |lane| match lower.op {
                    Op::Isw => self.vi(lower.reads_vi[1]),
                    _ => self.vf(lower.fs(), lane),
                });
                self.store(address, fields);
            }
        }
        Some(())
    }

    fn integer(&mut self, lower: &Lower) {
        let [is, it] = lower.reads_vi.map(|register| self.vi(register));
        let graph = &mut self.formulas.graph;
        let value = match (lower.op, graph.as_constant(is), graph.as_constant(it)) {
            (LowerOp::Iadd, _, Some(word)) => self.plus(is, word as u16),
            (LowerOp::Iadd, Some(word), _) => self.plus(it, word as u16),
            (LowerOp::Ior, _, Some(0)) => is,
            (LowerOp::Ior, Some(0), _) => it,
            (LowerOp::Iadd, ..) => graph.binary(Binary::AddHalves, is, it),
            (LowerOp::Isub, ..) => graph.binary(Binary::SubtractHalves, is, it),
            (LowerOp::Iand, ..) => graph.binary(Binary::And, is, it),
            (LowerOp::Ior, ..) => graph.binary(Binary::Or, is, it),
            (LowerOp::Iaddi, ..) => self.plus(is, lower.immediate as u16),
            (LowerOp::Isubi, ..) => self.plus(is, (lower.immediate as u16).wrapping_neg()),
            (LowerOp::Xtop, ..) => self.read(Place::half(vu!(top))),
            (LowerOp::Xitop, ..) => self.read(Place::half(vu!(itop))),
            _ => {
                let word = self.vf(lower.fs(), lower.fsf());
                self.formulas.graph.with_constant(Binary::And, word, 0xffff)
            }
        };
        self.set_vi(lower.writes_vi, value);
    }

    /// The instructions that write a VF register from another register.
    fn transfer(&mut self, lower: &Lower) {
        let results = in_lanes(lower.writes.lanes, |lane| match lower.op {
            LowerOp::Move => self.vf(lower.fs(), lane),
            LowerOp::Mr32 => self.vf(lower.fs(), (lane + 1) % 4),
            LowerOp::Mfp => self.read(P),
            _ => {
                let (integer, graph) = (self.vi(lower.reads_vi[0]), &mut self.formulas.graph);
                let at_top = graph.shift(Shift::Left, integer, 16);
                graph.shift(Shift::RightWithSign, at_top, 16)
            }
        });
        self.set_vf(lower.writes.register, results);
    }

    fn flag_test(&mut self, issue: &Issue) {
        use LowerOp as Op;
        let (lower, flags) = (&issue.pair.lower, self.visible_flags(issue.visible));
        let operand = match lower.op {
            Op::Fmeq | Op::Fmand | Op::Fmor => self.vi(lower.reads_vi[0]),
            Op::Fcget => self.constant(0xfff),
            _ => self.constant(lower.immediate),
        };
        let formulas = &mut self.formulas;
        let value = match lower.op {
            Op::Fceq | Op::Fseq | Op::Fmeq => formulas.equals(flags, operand),
            Op::Fcand => formulas.has_any(flags, lower.immediate),
            Op::Fcor => {
                let all = formulas.graph.constant(0xff_ffff);
                let either = formulas.graph.binary(Binary::Or, flags, operand);
                formulas.equals(either, all)
            }
            Op::Fcget | Op::Fsand | Op::Fmand => formulas.graph.binary(Binary::And, flags, operand),
            _ => formulas.graph.binary(Binary::Or, flags, operand),
        };
        self.set_vi(lower.writes_vi, value);
    }

    /// The flag register that an instruction tests.
    fn visible_flags(&mut self, visible: Slots) -> Value {
        let mut parts = Vec::new();
        if let Some(slot) = visible.get(Stream::Clip) {
            for (number, judgement) in (0..).zip(self.clip_in(slot)) {
                parts.push(self.formulas.graph.shift(Shift::Left, judgement, 6 * number));
            }
        }
        let mac = visible.get(Stream::Mac).map(|slot| self.mac_in(slot));
        if visible.get(Stream::Status).is_none() {
            parts.extend(mac);
            return self.formulas.graph.union(parts);
        }
        // A group leaves the bits above the summary of the MAC flag as they are.
        let status = self.read(Place::half(flags_at(0) + offset_of!(FlagSet, status) as i32));
        parts.push(self.formulas.graph.with_constant(Binary::And, status, 0xff0));
        for (mac, flag) in mac.into_iter().flat_map(|mac| (0..4).map(move |flag| (mac, flag))) {
            let in_any_lane = self.formulas.has_any(mac, 15 << (4 * flag));
            parts.push(self.formulas.graph.shift(Shift::Left, in_any_lane, flag));
        }
        self.formulas.graph.union(parts)
    }

    fn divide(&mut self, function: Function, lower: &Lower) {
        let t = self.vf(lower.ft(), lower.ftf());
        let s = if function == Function::Sqrt { t } else { self.vf(lower.fs(), lower.fsf()) };
        self.written.insert(NEXT_Q, self.formulas.divide(function, s, t));
    }
}
