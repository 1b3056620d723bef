//! Passes over a whole function that keep what it does.

use super::{Arguments, Block, BlockId, Exit, Function, Op, Type, Value};

/// A choice between two ways becomes a choice between values if it decides no more values than this.
const MOST_SELECTS: usize = 1;
/// A phi whose one value still changes after this many rounds is taken to have several.
const MOST_ROUNDS: u32 = 16;

impl Function {
    /// Has the next [`simplify`](Self::simplify) put `new` wherever `old` is used.
    pub fn replace(&mut self, old: Value, new: Value) {
        if old != new {
            self.replacements.insert(old, new);
        }
    }

    /// Simplifies until nothing changes, and drops what nothing needs.
    pub fn simplify(&mut self) {
        loop {
            self.remake();
            let has_changed = self.fold_branches() | self.drop_unreached();
            self.drop_unused();
            if !has_changed && !self.find_plain_phis() {
                return;
            }
        }
    }

    /// Builds each floating node again, from its replaced arguments.
    fn remake(&mut self) {
        let mut made = vec![None; self.nodes.len()];
        for id in 0..self.blocks.len() {
            let mut block = std::mem::take(&mut self.blocks[id]);
            for pinned in [&mut block.phis, &mut block.effects] {
                pinned.retain(|value| !self.replacements.contains_key(value));
                for &value in &*pinned {
                    self[value].args = self.remade_arguments(value, &mut made);
                }
            }
            if let Exit::Branch(value, ..) | Exit::Switch(value, _) = &mut block.exit {
                *value = self.remade(*value, &mut made);
            }
            self.blocks[id] = block;
        }
        for index in 0..self.homes.len() {
            self.homes[index].value = self.remade(self.homes[index].value, &mut made);
        }
        for index in 0..self.stack_pointers.len() {
            self.stack_pointers[index] = self.remade(self.stack_pointers[index], &mut made);
        }
        self.replacements.clear();
    }

    fn remade_arguments(&mut self, value: Value, made: &mut [Option<Value>]) -> Arguments {
        self[value].args.clone().into_iter().map(|it| self.remade(it, made)).collect()
    }

    fn remade(&mut self, value: Value, made: &mut [Option<Value>]) -> Value {
        match made.get(value.index()) {
            None => return value,
            Some(Some(new)) => return *new,
            Some(None) => {}
        }
        let (op, ty) = (self[value].op, self[value].ty);
        let new = match self.replacements.get(&value) {
            Some(&new) => self.remade(new, made),
            None if op.is_pinned() => value,
            None => {
                let args = self.remade_arguments(value, made);
                if args == self[value].args { value } else { self.make(op, ty, &args) }
            }
        };
        made[value.index()] = Some(new);
        new
    }

    /// Finds the phis that have one value only, by taking each to have until it is shown not to, and
    /// those that repeat another. Returns whether there are any.
    fn find_plain_phis(&mut self) -> bool {
        let order = self.dominators().order;
        let phis: Vec<_> = order.iter().flat_map(|&id| self.blocks[id].phis.clone()).collect();
        let mut is: Vec<_> = (0..self.nodes.len() as u32).map(|index| Some(Value(index))).collect();
        for phi in &phis {
            is[phi.index()] = None;
        }
        let (mut has_changed, mut rounds) = (true, 0);
        while std::mem::take(&mut has_changed) {
            rounds += 1;
            for &phi in &phis {
                let values = self[phi].args.iter().filter_map(|it| is[it.index()]);
                let mut values = values.filter(|&it| it != phi);
                let first = values.next();
                let old = is[phi.index()];
                let is_restless = rounds > MOST_ROUNDS && old.is_some() && old != first;
                let is_mixed = is_restless || values.any(|it| Some(it) != first);
                is[phi.index()] = if is_mixed { Some(phi) } else { first };
                has_changed |= is[phi.index()] != old;
            }
        }
        for &phi in &phis {
            self.replace(phi, is[phi.index()].unwrap_or(phi));
        }
        if self.replacements.is_empty() {
            for id in order {
                let phis = self.blocks[id].phis.clone();
                for (index, &phi) in phis.iter().enumerate() {
                    let twin = phis[..index].iter().find(|&&earlier| self[earlier] == self[phi]);
                    twin.inspect(|&&twin| self.replace(phi, twin));
                }
            }
        }
        !self.replacements.is_empty()
    }

    fn fold_branches(&mut self) -> bool {
        let mut has_changed = false;
        for id in 0..self.blocks.len() {
            let Exit::Branch(condition, yes, no) = self.blocks[id].exit else { continue };
            let Some(holds) = self.as_constant(condition).or((yes == no).then_some(1)) else {
                continue;
            };
            let (kept, dropped) = if holds == 1 { (yes, no) } else { (no, yes) };
            self.blocks[id].exit = Exit::Jump(kept);
            if kept != dropped {
                self.remove_edge(id, dropped);
            }
            has_changed = true;
        }
        has_changed
    }

    /// Takes `from` out of the predecessors of `to`, with its arguments to the phis there.
    pub fn remove_edge(&mut self, from: BlockId, to: BlockId) {
        if let Some(index) = self.blocks[to].predecessors.iter().position(|&it| it == from) {
            self.blocks[to].predecessors.remove(index);
            for phi in self.blocks[to].phis.clone() {
                self[phi].args.remove(index);
            }
        }
    }

    fn drop_unreached(&mut self) -> bool {
        let (dominators, mut has_changed) = (self.dominators(), false);
        for id in (0..self.blocks.len()).filter(|&id| !dominators.is_reached(id)) {
            for next in std::mem::take(&mut self.blocks[id]).exit.successors() {
                self.remove_edge(id, next);
                has_changed = true;
            }
        }
        has_changed
    }

    /// For each node, whether anything that the function does depends on it.
    pub fn used(&self) -> Vec<bool> {
        let effects = self.effects().map(|(_, value)| value).filter(|&it| self[it].op.has_effect());
        self.reached_from(effects.chain(self.blocks.iter().filter_map(|block| block.exit.value())))
    }

    /// For each node, how many of those have it as an argument, or how many blocks end by it.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut uses = vec![0; self.nodes.len()];
        let used = self.nodes.iter().zip(self.used()).filter(|(_, is_used)| *is_used);
        let exits = self.blocks.iter().filter_map(|block| block.exit.value());
        used.flat_map(|(node, _)| node.args.iter().copied())
            .chain(exits)
            .for_each(|it| uses[it.index()] += 1);
        uses
    }

    /// For each node, whether it is one of `roots` or an argument of one, at any depth.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = Value>) -> Vec<bool> {
        let (mut reached, mut work) = (vec![false; self.nodes.len()], Vec::from_iter(roots));
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut reached[value.index()], true) {
                work.extend(&self[value].args);
            }
        }
        reached
    }

    fn drop_unused(&mut self) {
        let used = self.used();
        for block in &mut self.blocks {
            block.phis.retain(|value| used[value.index()]);
            block.effects.retain(|value| used[value.index()]);
        }
    }

    /// Makes each block that has one way in, which leads nowhere else, a part of the block before it.
    pub fn join_straight_blocks(&mut self) {
        for id in self.dominators().order {
            while let Exit::Jump(next) = self.blocks[id].exit
                && self.blocks[next].predecessors == [id]
                && self.blocks[next].phis.is_empty()
            {
                let Block { effects, exit, cycles, .. } = std::mem::take(&mut self.blocks[next]);
                for after in exit.successors() {
                    let ways = self.blocks[after].predecessors.iter_mut();
                    ways.filter(|it| **it == next).for_each(|it| *it = id);
                }
                let block = &mut self.blocks[id];
                block.effects.extend(effects);
                (block.exit, block.cycles) = (exit, block.cycles + cycles);
            }
        }
    }

    /// Turns a branch whose ways do nothing but choose a value into a [`Op::Select`].
    pub fn make_selects(&mut self) {
        while self.dominators().order.into_iter().rev().filter(|&id| self.make_select(id)).count()
            > 0
        {
            self.simplify();
        }
    }

    fn make_select(&mut self, id: BlockId) -> bool {
        let Exit::Branch(condition, yes, no) = self.blocks[id].exit else { return false };
        // Where a way leads, and the last block on it.
        let follow = |mut to: BlockId| {
            let mut last = id;
            while let Block { predecessors, phis, effects, exit: Exit::Jump(next), .. } =
                &self.blocks[to]
                && predecessors.len() == 1
                && phis.len() + effects.len() == 0
            {
                (last, to) = (to, *next);
            }
            (to, last)
        };
        let ((join, from_yes), (other, from_no)) = (follow(yes), follow(no));
        let position = |from| self.blocks[join].predecessors.iter().position(|&it| it == from);
        let (Some(first), Some(second)) = (position(from_yes), position(from_no)) else {
            return false;
        };
        let phis = self.blocks[join].phis.clone();
        let differing = phis.iter().filter(|&&it| self[it].args[first] != self[it].args[second]);
        if join != other || first == second || differing.count() > MOST_SELECTS {
            return false;
        }
        for phi in phis {
            let (ty, args) =
                (self[phi].ty, [condition, self[phi].args[first], self[phi].args[second]]);
            self[phi].args[first] = self.make(Op::Select, ty, &args);
        }
        self.remove_edge(from_no, join);
        self.blocks[id].exit = Exit::Jump(yes);
        true
    }

    /// Gives each way into a block that only returns a return of its own.
    pub fn spread_returns(&mut self) {
        for id in self.dominators().order.into_iter().rev() {
            let Block { predecessors, phis, effects, exit, cycles, .. } = self.blocks[id].clone();
            let ([only], Exit::Return) = (&effects[..], exit) else { continue };
            let args = self[*only].args.clone();
            let is_short = |it: &Value| {
                phis.contains(it) || self[*it].args.is_empty() || self[*it].op.is_pinned()
            };
            if !args.iter().all(is_short) {
                continue;
            }
            for (index, &from) in predecessors.iter().enumerate() {
                let is_only_way = matches!(self.blocks[from].exit, Exit::Jump(_));
                let own = if is_only_way { from } else { self.split_edge(from, id) };
                let on_this_way =
                    |&it: &Value| if phis.contains(&it) { self[it].args[index] } else { it };
                let args: Arguments = args.iter().map(on_this_way).collect();
                self.pin(own, Op::Return, Type::Nothing, &args);
                (self.blocks[own].exit, self.blocks[own].cycles) =
                    (Exit::Return, self.blocks[own].cycles + cycles);
            }
        }
        self.simplify();
    }
}
