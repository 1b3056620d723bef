//! Decides which values get a statement of their own, and where. The others are written inside the
//! expression that uses them.

use smallvec::SmallVec;

use super::address::{Address, is_call_like, may_change};
use crate::ir::dominators::Dominators;
use crate::ir::{Access, BlockId, Function, Op, Service, Type, Value};

/// An expression of more nodes than this gets a name.
const LONGEST_EXPRESSION: u32 = 12;
/// Through how many blocks a load moves to its use.
const MOST_STEPS: u32 = 4;

/// What has a place in a block: a value's statement, or the block's end with its phis' copies.
#[derive(Clone, Copy, PartialEq, Eq)]
enum User {
    Value(Value),
    End(BlockId),
}

pub struct Schedule {
    /// By block, the values that have a statement.
    pub blocks: Vec<Vec<Value>>,
    /// By value: it is a phi, a parameter, or has a statement.
    pub stands_alone: Vec<bool>,
    pub uses: Vec<u32>,
}

struct Scheduler<'a> {
    f: &'a Function,
    dominators: &'a Dominators,
    schedule: Schedule,
    /// By value: its last user, and the block that it is in.
    user: Vec<Option<User>>,
    block: Vec<Option<BlockId>>,
    /// By value: a user needs it to find where to store, or only on one way of a choice.
    is_in_target: Vec<bool>,
    is_conditional: Vec<bool>,
}

/// Whether a value is so short that it is written out at each use.
fn is_transparent(f: &Function, value: Value) -> bool {
    let node = &f[value];
    match node.op {
        Op::Const(_)
        | Op::Frame(_)
        | Op::Sext
        | Op::Zext
        | Op::Trunc
        | Op::Low
        | Op::High
        | Op::Bits => true,
        Op::Lane(_) | Op::Rd | Op::Hi | Op::Lo => true,
        Op::Not => node.ty == Type::Bool,
        Op::Eq | Op::Lt => node.args.iter().any(|&it| f.as_constant(it).is_some()),
        Op::And => f.aligned_in_frame(value).is_some(),
        // A field of a parameter or of an object in the frame.
        Op::Add => f.with_constant(value, Op::Add).is_some_and(|(base, _)| {
            matches!(f[base].op, Op::Entry(_)) || f.aligned_in_frame(base).is_some()
        }),
        Op::Shl => node.ty == Type::I32 && f.as_constant(node.args[1]).is_some_and(|it| it < 8),
        Op::Build => node.args.iter().all(|&it| it == node.args[0] || f.as_constant(it).is_some()),
        _ => false,
    }
}

fn solid(f: &Function, value: Value, out: &mut SmallVec<[Value; 4]>) {
    if !is_transparent(f, value) {
        return out.push(value);
    }
    let args = &f[value].args;
    let count = if args.iter().all(|it| Some(it) == args.first()) { 1 } else { args.len() };
    args.iter().take(count).for_each(|&it| solid(f, it, out));
}

/// How many of a node's first arguments are addresses, which are always written as a place.
pub fn address_count(op: Op) -> usize {
    match op {
        Op::Load(_) | Op::Store(_) | Op::Ask(Service::Clear(_) | Service::Table) => 1,
        Op::Ask(Service::Copy(_)) => 2,
        _ => 0,
    }
}

/// The values that the text of a node's argument mentions.
fn operands_of(f: &Function, value: Value, index: usize) -> SmallVec<[Value; 4]> {
    let (mut out, argument) = (SmallVec::new(), f[value].args[index]);
    if index < address_count(f[value].op) {
        Address::whole(f, argument)
            .terms
            .into_iter()
            .for_each(|(term, _)| solid(f, term, &mut out));
    } else {
        solid(f, argument, &mut out);
    }
    out
}

pub fn operands(f: &Function, value: Value) -> SmallVec<[Value; 4]> {
    (0..f[value].args.len()).flat_map(|index| operands_of(f, value, index)).collect()
}

/// The phis that a block's end sets, each with its value.
pub fn phi_copies(f: &Function, id: BlockId) -> Vec<(Value, Value)> {
    let next = f.blocks[id].exit.successors().first().map(|&next| &f.blocks[next]);
    let way =
        next.and_then(|next| Some((next, next.predecessors.iter().position(|&it| it == id)?)));
    way.map_or(Vec::new(), |(next, way)| {
        next.phis.iter().map(|&phi| (phi, f[phi].args[way])).collect()
    })
}

pub fn end_operands(f: &Function, id: BlockId) -> SmallVec<[Value; 4]> {
    let mut out = SmallVec::new();
    let values =
        phi_copies(f, id).into_iter().map(|(_, value)| value).chain(f.blocks[id].exit.value());
    values.for_each(|value| solid(f, value, &mut out));
    out
}

impl Schedule {
    /// `is_named` are the values that the source had in a variable.
    pub fn of(f: &Function, dominators: &Dominators, is_named: &dyn Fn(Value) -> bool) -> Self {
        let count = f.nodes.len();
        let schedule = Self {
            blocks: vec![Vec::new(); f.blocks.len()],
            stands_alone: vec![false; count],
            uses: vec![0; count],
        };
        let (user, block, flags) = (vec![None; count], vec![None; count], vec![false; count]);
        let mut scheduler = Scheduler {
            f,
            dominators,
            schedule,
            user,
            block,
            is_in_target: flags.clone(),
            is_conditional: flags,
        };
        let floating = scheduler.place(is_named);
        scheduler.order(&floating);
        for &id in dominators.order.iter().rev() {
            scheduler.fold(
                id,
                &|it| {
                    !is_named(it) && matches!(f[it].op, Op::Load(Access { is_volatile: false, .. }))
                },
                Scheduler::can_fold_load,
            );
        }
        for &id in &dominators.order {
            scheduler.fold(
                id,
                &|it| !is_named(it) && is_call_like(f[it].op),
                Scheduler::can_fold_call,
            );
        }
        scheduler.schedule
    }

    /// The values with a variable that the text of `value` mentions, given that it has none itself.
    pub fn mentioned(&self, f: &Function, operands: &[Value], out: &mut Vec<Value>) {
        for &operand in operands {
            if self.stands_alone[operand.index()] {
                out.push(operand);
            } else {
                self.mentioned(f, &self::operands(f, operand), out);
            }
        }
    }

    pub fn mentioned_by_copy(&self, f: &Function, value: Value) -> Vec<Value> {
        let (mut operands, mut out) = (SmallVec::new(), Vec::new());
        solid(f, value, &mut operands);
        self.mentioned(f, &operands, &mut out);
        out
    }
}

impl Scheduler<'_> {
    /// Counts uses, and puts each floating value in the last block that comes before all of them.
    /// Returns those values, each after its operands.
    fn place(&mut self, is_named: &dyn Fn(Value) -> bool) -> Vec<Value> {
        let f = self.f;
        let (mut floating, mut seen) = (Vec::new(), vec![false; f.nodes.len()]);
        for &id in &self.dominators.order {
            for &pinned in f.blocks[id].phis.iter().chain(&f.blocks[id].effects) {
                (self.block[pinned.index()], self.schedule.stands_alone[pinned.index()]) =
                    (Some(id), true);
            }
            for &effect in &f.blocks[id].effects {
                self.note_operands(effect);
                operands(f, effect)
                    .into_iter()
                    .for_each(|it| sort(f, it, &mut seen, &mut floating));
            }
            for operand in end_operands(f, id) {
                self.note_use(operand, User::End(id), id);
                sort(f, operand, &mut seen, &mut floating);
            }
        }
        floating.iter().rev().for_each(|&value| self.note_operands(value));
        let mut size = vec![1; f.nodes.len()];
        for &value in &floating {
            let inner = operands(f, value).into_iter().map(|it| size[it.index()]).sum::<u32>();
            let is_parameter = matches!(f[value].op, Op::Entry(_));
            let stands = is_parameter
                || self.schedule.uses[value.index()] > 1
                || is_named(value)
                || inner >= LONGEST_EXPRESSION;
            (self.schedule.stands_alone[value.index()], size[value.index()]) =
                (stands, if stands { 1 } else { inner + 1 });
        }
        floating
    }

    fn note_operands(&mut self, value: Value) {
        let (f, id) = (self.f, self.block[value.index()].unwrap_or(0));
        for index in 0..f[value].args.len() {
            for operand in operands_of(f, value, index) {
                self.note_use(operand, User::Value(value), id);
                self.is_in_target[operand.index()] |=
                    index == 0 && matches!(f[value].op, Op::Store(_));
                self.is_conditional[operand.index()] |= index > 0
                    && (f[value].op == Op::Select
                        || f[value].ty == Type::Bool && matches!(f[value].op, Op::And | Op::Or));
            }
        }
    }

    fn note_use(&mut self, value: Value, user: User, id: BlockId) {
        self.schedule.uses[value.index()] += 1;
        self.user[value.index()] = Some(user);
        if !self.f[value].op.is_pinned() {
            let block = &mut self.block[value.index()];
            *block = Some(block.map_or(id, |earlier| self.dominators.common(earlier, id)));
        }
    }

    /// Lists each block's statements. A floating value comes just before its first use.
    fn order(&mut self, floating: &[Value]) {
        let (f, mut is_listed) = (self.f, vec![false; self.f.nodes.len()]);
        let mut of_block = vec![Vec::new(); f.blocks.len()];
        for &it in floating {
            of_block[self.block[it.index()].unwrap_or(0)].push(it);
        }
        for &id in &self.dominators.order {
            for &effect in &f.blocks[id].effects {
                operands(f, effect).into_iter().for_each(|it| self.list(id, it, &mut is_listed));
                self.schedule.blocks[id].push(effect);
            }
            of_block[id].iter().for_each(|&it| self.list(id, it, &mut is_listed));
        }
    }

    fn list(&mut self, id: BlockId, value: Value, is_listed: &mut [bool]) {
        let is_here = self.block[value.index()] == Some(id) && !self.f[value].op.is_pinned();
        if is_here && !std::mem::replace(&mut is_listed[value.index()], true) {
            operands(self.f, value).into_iter().for_each(|it| self.list(id, it, is_listed));
            if self.schedule.stands_alone[value.index()]
                && !matches!(self.f[value].op, Op::Entry(_))
            {
                self.schedule.blocks[id].push(value);
            }
        }
    }

    /// Moves the pinned values that have one use into the statement that has it, last first.
    fn fold(
        &mut self,
        id: BlockId,
        is_candidate: &dyn Fn(Value) -> bool,
        can_fold: fn(&Self, BlockId, usize, &[Value], User) -> bool,
    ) {
        for index in (0..self.schedule.blocks[id].len()).rev() {
            let value = self.schedule.blocks[id][index];
            if self.schedule.uses[value.index()] != 1 || !is_candidate(value) {
                continue;
            }
            // The expressions that it is inside, up to their statement.
            let (mut path, mut root) = (vec![value], self.user[value.index()]);
            while let Some(User::Value(user)) = root.filter(
                |it| matches!(it, User::Value(user) if !self.schedule.stands_alone[user.index()]),
            ) {
                path.push(user);
                root = self.user[user.index()];
            }
            // Rust cannot read the guest to find where in it to store.
            let is_free = path.iter().all(|it| !self.is_in_target[it.index()])
                && path.len() < LONGEST_EXPRESSION as usize;
            if root.is_some_and(|root| is_free && can_fold(self, id, index, &path, root)) {
                self.schedule.blocks[id].remove(index);
                self.schedule.stands_alone[value.index()] = false;
            }
        }
    }

    fn can_fold_load(&self, id: BlockId, index: usize, path: &[Value], root: User) -> bool {
        let (mut block, user) = match root {
            User::Value(user) => (self.block[user.index()].unwrap_or(0), Some(user)),
            User::End(block) => (block, None),
        };
        for _ in 0..MOST_STEPS {
            let from = if block == id { index + 1 } else { 0 };
            let mut passed =
                self.schedule.blocks[block][from..].iter().take_while(|&&it| Some(it) != user);
            match self.f.blocks[block].predecessors[..] {
                _ if passed.any(|&it| may_change(self.f, it, path[0])) => return false,
                _ if block == id => return true,
                [only] => block = only,
                _ => return false,
            }
        }
        false
    }

    /// A call moves only into the next statement, and only if it then reaches the guest first.
    fn can_fold_call(&self, id: BlockId, index: usize, path: &[Value], root: User) -> bool {
        let (f, next) = (self.f, self.schedule.blocks[id].get(index + 1));
        let operands = match root {
            User::Value(user)
                if next == Some(&user)
                    && !is_call_like(f[user].op)
                    && !matches!(
                        f[user].op,
                        Op::Load(_) | Op::Store(Access { is_unaligned: true, .. })
                    ) =>
            {
                operands(f, user)
            }
            User::End(block) if block == id && next.is_none() && phi_copies(f, id).len() <= 1 => {
                end_operands(f, id)
            }
            _ => return false,
        };
        // A sum may be written with its pointer first.
        let is_first = |pair: &[Value]| {
            let (all, keeps_order) =
                (self::operands(f, pair[1]), !matches!(f[pair[1]].op, Op::Add | Op::Load(_)));
            let others = all
                .iter()
                .take_while(|&&it| it != pair[0] || !keeps_order)
                .filter(|&&it| it != pair[0]);
            !f[pair[1]].op.is_pinned() && others.into_iter().all(|&it| !self.reaches_guest(it))
        };
        let is_only_outer =
            operands.iter().all(|it| path.last() == Some(it) || !self.reaches_guest(*it));
        path.iter().all(|it| !self.is_conditional[it.index()])
            && path.windows(2).all(is_first)
            && is_only_outer
    }

    fn reaches_guest(&self, value: Value) -> bool {
        !self.schedule.stands_alone[value.index()]
            && (self.f[value].op.is_pinned()
                || operands(self.f, value).into_iter().any(|it| self.reaches_guest(it)))
    }
}

fn sort(f: &Function, value: Value, seen: &mut [bool], out: &mut Vec<Value>) {
    if !f[value].op.is_pinned() && !std::mem::replace(&mut seen[value.index()], true) {
        operands(f, value).into_iter().for_each(|it| sort(f, it, seen, out));
        out.push(value);
    }
}
