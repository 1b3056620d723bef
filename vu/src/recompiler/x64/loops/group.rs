//! The code that runs a loop's rounds in groups, while `Context::rounds` has any left.
//!
//! It starts with its constants. `r14d` has the number of rounds in the group, and `ymm15` the
//! greatest value that has been checked. The lanes beyond the last round are worked out too, from
//! whatever memory holds, and count for nothing.

use std::array::from_fn;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};
use rustc_hash::FxHashMap;
use twinstep_float::tree;

use super::super::emitter::vi_at;
use super::super::encode::fit_jump;
use super::super::{Assembler, helpers};
use super::allocate::Allocator;
use super::formulas::MOST_CHECKED;
use super::graph::{Function, Node, Place, Round, Value};
use super::order::Order;
use super::ymm::{Binary, Opcode, Operand, Ymm, narrow, wide};
use super::{GROUP, Linear};

const CHECKED: Ymm = 15;
/// The tree overwrites the registers below this.
const KEPT_BY_TREE: Ymm = 8;

type Words = [u32; GROUP];

/// For each lane, the one before it.
const EARLIER: Words = [0, 0, 1, 2, 3, 4, 5, 6];

/// How far a counter has moved in each lane.
fn ramp(step: i16) -> Words {
    from_fn(|lane| (step as u16).wrapping_mul(lane as u16).into())
}

/// What a rare case calls.
enum Routine {
    Tree,
    Helper(Function),
}

/// A call that gives a node its value, placed after the rest of the code.
struct Aside {
    from: DynamicLabel,
    back: DynamicLabel,
    routine: Routine,
    arguments: Vec<Operand>,
    result: Ymm,
    in_use: Vec<Ymm>,
}

struct Group<'a> {
    ops: Assembler,
    round: &'a Round,
    values: Allocator,
    /// Each constant's offset in the code.
    constants: FxHashMap<Words, usize>,
    /// Each output's displacement from `r13`.
    outputs: FxHashMap<Value, i32>,
    /// The VI register that `edx` has 16 times.
    base: Option<u8>,
    asides: Vec<Aside>,
}

/// The code and its entry, unless the loop is too large.
pub(super) fn compile(round: &Round, order: &Order) -> Option<(Vec<u8>, usize)> {
    let steps = [&order.once[..], &order.each_group].concat();
    let mut group = Group {
        ops: Assembler::new(0),
        round,
        values: Allocator::new(&round.graph, &steps),
        constants: FxHashMap::default(),
        outputs: FxHashMap::default(),
        base: None,
        asides: Vec::new(),
    };
    group.place_constants();
    let entry = group.ops.offset().0;
    let [again, done] = from_fn(|_| group.ops.new_dynamic_label());
    group.binary(Binary::Xor, [CHECKED; 2], Operand::Register(CHECKED));
    for (step, &value) in order.once.iter().enumerate() {
        group.node(step, value);
    }
    group.values.evict_all(&mut group.ops);
    emit!(group.ops; =>again);
    for (step, &value) in steps.iter().enumerate().skip(order.once.len()) {
        group.node(step, value);
    }
    group.leave_if_failed(done);
    group.store_quadwords();
    group.store_registers();
    emit!(group.ops
        ; sub [r13 + context!(rounds)], r14d
        ; jnz =>again
        ; =>done
        ; vzeroupper
        ; jmp QWORD [r13 + context!(routines.leave)]
    );
    for aside in std::mem::take(&mut group.asides) {
        group.aside(&aside);
    }
    let code = group.ops.finalize().expect("every label is placed");
    group.values.has_fitted().then_some((code, entry))
}

impl Group<'_> {
    fn place_constants(&mut self) {
        let mut place = |words: Words| {
            *self.constants.entry(words).or_insert_with(|| {
                let at = self.ops.offset().0;
                self.ops.extend(bytemuck::cast_slice::<_, u8>(&words));
                at
            })
        };
        place(EARLIER);
        place([MOST_CHECKED; GROUP]);
        for (at, &node) in self.round.graph.nodes.iter().enumerate() {
            match node {
                Node::Constant(word) => {
                    self.values.set_home(Value(at), Operand::Code(place([word; GROUP])));
                }
                Node::Counter(_, step) => _ = place(ramp(step)),
                _ => {}
            }
        }
    }

    fn constant(&self, words: Words) -> Operand {
        Operand::Code(self.constants[&words])
    }

    fn plain(&mut self, opcode: Opcode, register: Ymm, last: Operand) {
        wide(&mut self.ops, opcode, [register, 0], last, None);
    }

    fn binary(&mut self, op: Binary, registers: [Ymm; 2], last: Operand) {
        wide(&mut self.ops, op.encoding().0, registers, last, None);
    }

    fn load(&mut self, value: Value) -> Ymm {
        self.values.load(&mut self.ops, value)
    }

    /// For a node of one instruction: where its `last` operand is, and a register for its value.
    fn last_and_result(&mut self, step: usize, value: Value, last: Value) -> (Operand, Ymm) {
        let last = self.values.operand(last);
        self.values.release(step, &self.round.graph.nodes[value.0].operands());
        (last, self.values.assign(&mut self.ops, value))
    }

    fn node(&mut self, step: usize, value: Value) {
        let node = self.round.graph.nodes[value.0];
        match node {
            Node::Constant(_) => {}
            Node::Entry(place) => {
                let result = self.values.assign(&mut self.ops, value);
                self.broadcast(result, place);
            }
            Node::Counter(place, by) => {
                let result = self.values.assign(&mut self.ops, value);
                self.broadcast(result, place);
                self.binary(Binary::AddHalves, [result; 2], self.constant(ramp(by)));
            }
            Node::Carried(place, last) => {
                let (last, result) = self.last_and_result(step, value, last);
                self.plain(Opcode::LOAD, 0, self.constant(EARLIER));
                self.plain(Opcode::PERMD, result, last);
                self.broadcast(0, place);
                wide(&mut self.ops, Opcode::BLENDPS, [result; 2], Operand::Register(0), Some(1));
            }
            Node::Quadwords { load, round } => {
                let result = self.values.assign(&mut self.ops, value);
                self.point_at(self.round.loads[load], round);
                narrow(&mut self.ops, Opcode::LOAD, [result, 0], Operand::Data, None);
                self.point_at(self.round.loads[load], round + GROUP / 2);
                wide(&mut self.ops, Opcode::INSERTF128, [result; 2], Operand::Data, Some(1));
            }
            Node::Binary(op, mut a, mut b) => {
                if op.encoding().1 && self.values.register_of(a).is_none() {
                    (a, b) = (b, a);
                }
                let a = self.load(a);
                let (b, result) = self.last_and_result(step, value, b);
                self.binary(op, [result, a], b);
            }
            Node::Shift(op, a, bits) => {
                self.load(a);
                let (a, result) = self.last_and_result(step, value, a);
                wide(&mut self.ops, Opcode::SHIFT, [op as u8, result], a, Some(bits));
            }
            Node::FromInteger(a) => {
                let (a, result) = self.last_and_result(step, value, a);
                self.plain(Opcode::CVTDQ2PS, result, a);
            }
            Node::ToInteger(a) => {
                let (a, result) = self.last_and_result(step, value, a);
                self.plain(Opcode::CVTTPS2DQ, result, a);
            }
            Node::Select([a, b, mask]) => {
                let (a, mask) = (self.load(a), self.load(mask));
                let (b, result) = self.last_and_result(step, value, b);
                wide(&mut self.ops, Opcode::BLENDVPS, [result, a], b, Some(mask << 4));
            }
            Node::Product { factors, doubts } => self.product(value, factors, doubts),
            Node::Prefetched(indices) => {
                let (indices, result) = self.last_and_result(step, value, indices);
                self.plain(Opcode::LOAD, result, indices);
                self.plain(Opcode::STORE, result, Operand::Context(context!(arguments)));
                emit!(self.ops; mov rax, [r13 + context!(reciprocals)]);
                for lane in 0..GROUP as i32 {
                    emit!(self.ops
                        ; mov ecx, [r13 + context!(arguments) + 4 * lane]
                        ; prefetcht0 [rax + rcx * 4]
                    );
                }
            }
            Node::LastBits(indices) => {
                let indices = self.load(indices);
                let result = self.values.assign(&mut self.ops, value);
                emit!(self.ops; mov rax, [r13 + context!(reciprocals)]);
                self.binary(Binary::Equal, [0, 0], Operand::Register(0));
                self.binary(Binary::Xor, [result; 2], Operand::Register(result));
                self.plain(Opcode::GATHERDD, result, Operand::Words(indices));
            }
            Node::Call { function, arguments, shortcut } => {
                self.call(value, function, arguments, shortcut);
            }
            Node::Check(a) => {
                self.binary(Binary::GreaterUnsigned, [CHECKED; 2], self.values.operand(a));
            }
            Node::Output(a) => {
                let (register, home) = (self.load(a), self.values.new_home());
                self.plain(Opcode::STORE, register, Operand::Context(home));
                self.values.set_home(a, Operand::Context(home));
                self.outputs.insert(value, home);
            }
        }
        self.values.release(step, &node.operands());
    }

    fn broadcast(&mut self, result: Ymm, Place { at, shift, bits }: Place) {
        match bits {
            32 => return self.plain(Opcode::BROADCASTSS, result, Operand::Unit(at)),
            16 => emit!(self.ops; movzx eax, WORD [rbx + at]),
            _ => {
                emit!(self.ops; mov eax, [rbx + at]; shr eax, shift as i8; and eax, (1 << bits) - 1);
            }
        }
        emit!(self.ops; vmovd Rx(result), eax);
        self.plain(Opcode::BROADCASTSS, result, Operand::Register(result));
    }

    /// Makes [`Operand::Data`] the quadword at `address` in one of the group's rounds.
    fn point_at(&mut self, address: Linear, round: usize) {
        if self.base.replace(address.register) != Some(address.register) {
            emit!(self.ops; movzx edx, WORD [rbx + vi_at(address.register)]; shl edx, 4);
        }
        let offset = i32::from(address.offset as i16) + i32::from(address.step) * round as i32;
        emit!(self.ops; lea ecx, [rdx + 16 * offset]; and ecx, 0x3ff0);
    }

    fn product(&mut self, value: Value, factors: [Value; 2], doubts: [Value; 2]) {
        let in_register = usize::from(self.values.register_of(factors[0]).is_none());
        let (first, doubt) = (self.load(factors[in_register]), self.load(doubts[0]));
        let result = self.values.assign(&mut self.ops, value);
        let second = self.values.operand(factors[1 - in_register]);
        self.binary(Binary::MultiplyFloats, [result, first], second);
        self.plain(Opcode::TESTPS, doubt, self.values.operand(doubts[1]));
        self.set_aside(true, Routine::Tree, &[factors[0], factors[1], value], result);
    }

    fn call(
        &mut self,
        value: Value,
        function: Function,
        arguments: [Value; 4],
        shortcut: Option<[Value; 2]>,
    ) {
        let result = self.values.assign(&mut self.ops, value);
        if let Some([usual, unless]) = shortcut {
            let unless = self.load(unless);
            self.plain(Opcode::LOAD, result, self.values.operand(usual));
            self.plain(Opcode::TESTPS, unless, Operand::Register(unless));
        }
        self.set_aside(shortcut.is_some(), Routine::Helper(function), &arguments, result);
        self.base = None;
    }

    /// Goes to a call of `routine`: always, or if `is_tested` when the zero flag is clear.
    fn set_aside(&mut self, is_tested: bool, routine: Routine, arguments: &[Value], result: Ymm) {
        let [from, back] = from_fn(|_| self.ops.new_dynamic_label());
        fit_jump(&mut self.ops, 0);
        if is_tested {
            emit!(self.ops; jnz =>from; =>back);
        } else {
            emit!(self.ops; jmp =>from; =>back);
        }
        let arguments = arguments.iter().map(|&value| self.values.operand(value)).collect();
        let in_use = self.values.in_use().chain([CHECKED]).filter(|&it| it != result).collect();
        self.asides.push(Aside { from, back, routine, arguments, result, in_use });
    }

    fn aside(&mut self, aside: &Aside) {
        let is_lost = |&&ymm: &&Ymm| ymm < KEPT_BY_TREE || !matches!(aside.routine, Routine::Tree);
        let saved = |ymm: Ymm| Operand::Context(context!(saved) + 32 * i32::from(ymm));
        let argument = |number: u8| Operand::Context(context!(arguments) + 32 * i32::from(number));
        emit!(self.ops; =>aside.from);
        for &ymm in aside.in_use.iter().filter(is_lost) {
            self.plain(Opcode::STORE, ymm, saved(ymm));
        }
        let arguments = (0..).zip(aside.arguments.iter().copied());
        let (routine, outcome) = match aside.routine {
            Routine::Tree => {
                arguments.for_each(|(ymm, operand)| self.plain(Opcode::LOAD, ymm, operand));
                (tree::correct_eight_products as *const (), Operand::Register(2))
            }
            Routine::Helper(function) => {
                for (number, operand) in arguments {
                    self.plain(Opcode::LOAD, 0, operand);
                    self.plain(Opcode::STORE, 0, argument(number));
                }
                emit!(self.ops; vzeroupper; lea rdi, [r13 + context!(arguments)]);
                (self.helper(function), argument(0))
            }
        };
        emit!(self.ops; mov rax, QWORD routine.expose_provenance() as i64; call rax);
        self.plain(Opcode::LOAD, aside.result, outcome);
        for &ymm in aside.in_use.iter().filter(is_lost) {
            self.plain(Opcode::LOAD, ymm, saved(ymm));
        }
        emit!(self.ops; jmp =>aside.back);
    }

    /// Sets any arguments after the first.
    fn helper(&mut self, function: Function) -> *const () {
        match function {
            Function::Div => helpers::div_group as *const (),
            Function::Sqrt => helpers::sqrt_group as *const (),
            Function::Rsqrt => helpers::rsqrt_group as *const (),
            Function::Efu(function, field) => {
                emit!(self.ops; mov esi, function as i32; mov edx, i32::from(field));
                helpers::efu_group as *const ()
            }
        }
    }

    /// It also sets `r14d`.
    fn leave_if_failed(&mut self, done: DynamicLabel) {
        self.binary(Binary::LesserUnsigned, [0, CHECKED], self.constant([MOST_CHECKED; GROUP]));
        self.binary(Binary::Equal, [0, 0], Operand::Register(CHECKED));
        self.plain(Opcode::MOVMSKPS, 0, Operand::Register(0));
        emit!(self.ops
            ; mov r14d, [r13 + context!(rounds)]
            ; mov ecx, GROUP as i32
            ; cmp r14d, ecx
            ; cmova r14d, ecx
            ; not eax
            ; bsf eax, eax
            ; cmp eax, r14d
            ; jb =>done
        );
    }

    /// A round at a time, since a later one may overwrite what an earlier one has stored.
    fn store_quadwords(&mut self) {
        let stored = self.ops.new_dynamic_label();
        for round in 0..GROUP {
            if round != 0 {
                emit!(self.ops; cmp r14d, round as i32; je =>stored);
            }
            for store in &self.round.stores {
                let home = self.outputs[&store.quadwords[round % 4]] + 16 * (round / 4) as i32;
                self.point_at(store.address, round);
                narrow(&mut self.ops, Opcode::LOAD, [0, 0], Operand::Context(home), None);
                if store.lanes != 15 {
                    let kept = Some(!store.lanes as u8 & 15);
                    narrow(&mut self.ops, Opcode::BLENDPS, [0, 0], Operand::Data, kept);
                }
                narrow(&mut self.ops, Opcode::STORE, [0, 0], Operand::Data, None);
            }
        }
        emit!(self.ops; =>stored);
    }

    fn store_registers(&mut self) {
        let mut carried = self.round.carried.clone();
        carried.sort_by_key(|(place, _)| place.at);
        for fields in carried.chunk_by(|a, b| a.0.at == b.0.at) {
            let (Place { at, bits, .. }, output) = fields[0];
            // With `r14`, this leads to the group's last round.
            let last = |output: Value| self.outputs[&output] - 4;
            if bits >= 16 {
                emit!(self.ops; mov eax, [r13 + r14 * 4 + last(output)]);
            } else {
                let replaced: i32 = fields.iter().map(|it| ((1 << bits) - 1) << it.0.shift).sum();
                emit!(self.ops; mov eax, [rbx + at]; and eax, !replaced);
                for &(Place { shift, .. }, output) in fields {
                    emit!(self.ops
                        ; mov ecx, [r13 + r14 * 4 + last(output)]
                        ; shl ecx, shift as i8
                        ; or eax, ecx
                    );
                }
            }
            if bits == 16 {
                emit!(self.ops; mov [rbx + at], ax);
            } else {
                emit!(self.ops; mov [rbx + at], eax);
            }
        }
        for &(Place { at, .. }, step) in &self.round.counters {
            emit!(self.ops; imul eax, r14d, i32::from(step); add [rbx + at], ax);
        }
    }
}
