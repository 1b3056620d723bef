//! Walks one function along its branches.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashSet;
use twinstep_ee::decode::{Instruction, Op};
use twinstep_ee::{Flow, flow};

use crate::Program;
use crate::code::{Code, RA, is_final_system_call, is_trap};
use crate::values::{Reference, Value, Values};

/// No switch is taken to have more cases than this.
const MOST_CASES: usize = 0x4000;
/// A threaded interpreter reads one table from many jumps, but no function has more entries in all
/// than this for each of its bytes.
const MOST_CASES_FOR_EACH_BYTE: usize = 64;

/// Each list is in order of address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ControlFlow {
    /// The instructions that can run, delay slots included.
    pub reachable: Vec<Range<u32>>,
    pub jump_tables: Vec<JumpTable>,
    pub calls: Vec<Call>,
    /// Every other way out than a return: a jump or a branch to another function, a jump through a
    /// register that is no switch, and running on into the next function.
    pub tail_calls: Vec<Call>,
    pub references: Vec<Reference>,
    /// Whether some path returns to the caller, itself or through a tail call.
    pub returns: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JumpTable {
    /// The address of the JR.
    pub at: u32,
    pub table: u32,
    /// Bytes from one entry to the next.
    pub stride: u32,
    /// By index, so a target may repeat.
    pub targets: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub at: u32,
    /// `None` for a call through a register.
    pub target: Option<u32>,
    /// False if the callee cannot return, or if the compiler left no code to return to.
    pub returns: bool,
}

impl ControlFlow {
    pub fn reaches(&self, address: u32) -> bool {
        let after = self.reachable.partition_point(|range| range.end <= address);
        self.reachable.get(after).is_some_and(|range| range.contains(&address))
    }

    pub fn jump_table(&self, at: u32) -> Option<&JumpTable> {
        let index = self.jump_tables.binary_search_by_key(&at, |table| table.at).ok()?;
        Some(&self.jump_tables[index])
    }
}

/// What a walk cannot tell from the instructions that it follows.
pub trait Surroundings {
    /// Whether control comes back from the call or tail call at `at`.
    fn returns(&self, at: u32, target: Option<u32>) -> bool;

    /// Whether the J at `at` stays in the function, given that `target` is in the walk's code.
    fn is_local_jump(&self, at: u32, target: u32) -> bool;

    /// How many bytes of the table at `table` can be this function's, where a range check lets
    /// `checked` of them through. It matters where the walk's code may run on into other functions.
    fn table_bytes(&self, table: u32, checked: Option<u32>) -> u32;
}

/// Walks the function that `code` starts with.
pub fn walk(
    program: &Program,
    overlay: Option<usize>,
    code: Code,
    surroundings: &dyn Surroundings,
) -> ControlFlow {
    let mut walk = Walk { program, overlay, code, surroundings, found: Found::default() };
    walk.arrive(code.start, &Values::at_entry(program.gp));
    // In order of address, most blocks have heard from all that lead to them before they run.
    while let Some(block) = walk.found.pending.pop_first() {
        walk.run_block(block);
    }
    walk.finish()
}

struct Walk<'a> {
    program: &'a Program,
    overlay: Option<usize>,
    code: Code<'a>,
    surroundings: &'a dyn Surroundings,
    found: Found,
}

#[derive(Default)]
struct Found {
    /// The values at the start of each block.
    blocks: BTreeMap<u32, Box<Values>>,
    pending: BTreeSet<u32>,
    reached: Vec<Range<u32>>,
    /// With how many of the targets a range check vouches for.
    jump_tables: BTreeMap<u32, (JumpTable, usize)>,
    calls: BTreeMap<u32, Call>,
    tail_calls: BTreeMap<u32, Call>,
    references: Vec<Reference>,
    has_return: bool,
    cases_read: usize,
}

impl Walk<'_> {
    fn arrive(&mut self, address: u32, values: &Values) {
        let is_news = if let Some(known) = self.found.blocks.get_mut(&address) {
            known.merge(values)
        } else {
            self.found.blocks.insert(address, Box::new(values.clone()));
            true
        };
        if is_news {
            self.found.pending.insert(address);
        }
    }

    /// Control passes from the instruction `at` to `target`, in this function or in another.
    fn go(&mut self, at: u32, target: u32, values: &Values) {
        if self.code.contains(target) {
            self.arrive(target, values);
        } else {
            self.leave(at, Some(target));
        }
    }

    fn leave(&mut self, at: u32, target: Option<u32>) {
        let returns = self.surroundings.returns(at, target);
        self.found.tail_calls.insert(at, Call { at, target, returns });
    }

    fn run_block(&mut self, start: u32) {
        let mut values = Values::clone(&self.found.blocks[&start]);
        let next_block = self.found.blocks.range(start + 4..).next().map(|(&address, _)| address);
        let mut pc = start;
        while let Some(i) = self.code.instruction(pc) {
            self.found.references.extend(values.step(i, pc));
            if i.is_branch() {
                self.found.reached.push(start..self.code.end().min(pc + 8));
                return self.branch(i, pc, &values);
            }
            pc += 4;
            let is_last = pc == self.code.end();
            let is_final = i.op == Op::Eret || is_final_system_call(self.code, pc - 4);
            if is_final || is_last && is_trap(i) {
                break;
            }
            if is_last || Some(pc) == next_block {
                self.go(pc - 4, pc, &values);
                break;
            }
        }
        self.found.reached.push(start..pc);
    }

    fn branch(&mut self, i: Instruction, pc: u32, before_slot: &Values) {
        let mut values = before_slot.clone();
        if let Some(slot) = self.code.instruction(pc + 4) {
            self.found.references.extend(values.step(slot, pc + 4));
        }
        match flow(i.word, pc) {
            Flow::Next => {}
            Flow::Branch { target, likely, always } => {
                self.go(pc, target, &values);
                if !always {
                    self.go(pc + 4, pc + 8, if likely { before_slot } else { &values });
                }
            }
            Flow::Jump(target) => {
                if self.code.contains(target) && self.surroundings.is_local_jump(pc, target) {
                    self.arrive(target, &values);
                } else {
                    self.leave(pc, Some(target));
                }
            }
            // This only finds out its own address.
            Flow::Call(target) if target == pc + 8 && i.op != Op::Jal => {
                self.go(pc, target, &values);
            }
            Flow::Call(target) => self.call(i, pc, Some(target), values),
            Flow::CallRegister => self.call(i, pc, None, values),
            Flow::JumpRegister(RA) => self.found.has_return = true,
            Flow::JumpRegister(register) => {
                if let Some((table, checked)) = self.read_table(pc, register, before_slot) {
                    values.bound = None;
                    self.found.cases_read += table.targets.len();
                    let mut seen = FxHashSet::default();
                    for &target in table.targets.iter().filter(|&&target| seen.insert(target)) {
                        if self.code.contains(target) {
                            self.arrive(target, &values);
                        }
                    }
                    self.found.jump_tables.insert(pc, (table, checked));
                } else {
                    self.leave(pc, None);
                }
            }
        }
    }

    fn call(&mut self, i: Instruction, at: u32, target: Option<u32>, mut values: Values) {
        let has_sequel = self.code.contains(self.code.skip_padding(at + 8));
        let returns = has_sequel && self.surroundings.returns(at, target);
        self.found.calls.insert(at, Call { at, target, returns });
        let is_conditional = i.op != Op::Jal && target.is_some() && i.rs() != 0;
        if returns || is_conditional {
            values.return_from_call();
            self.go(at, at + 8, &values);
        }
    }

    /// The switch that jumps through `register`, and how many of its cases are range-checked.
    fn read_table(&self, at: u32, register: usize, values: &Values) -> Option<(JumpTable, usize)> {
        let Value::Element { table, stride, added } = values.registers[register] else {
            return None;
        };
        let size = (self.code.end() - self.code.start) as usize;
        if self.found.cases_read > MOST_CASES + MOST_CASES_FOR_EACH_BYTE * size {
            return None;
        }
        let stride = u32::from(stride);
        let entries = (0..MOST_CASES as u32).map_while(|index| {
            let entry = self.program.word(table.checked_add(index * stride)?, self.overlay)?;
            Some(entry.wrapping_add(added))
        });
        let is_inside = |target: u32| target != self.code.start && self.code.contains(target);
        let bound = values.bound.map_or(0, |bound| bound as usize);
        // A case that cannot happen may have a label after the function's last instruction.
        let is_case = |&(index, target): &(usize, u32)| {
            is_inside(target) || index < bound && target == self.code.end()
        };
        let mut targets: Vec<_> = entries.enumerate().take_while(is_case).map(|it| it.1).collect();
        let checked = if bound <= targets.len() { bound } else { 0 };
        let bytes =
            self.surroundings.table_bytes(table, (checked > 0).then_some(checked as u32 * stride));
        targets.truncate(bytes.div_ceil(stride) as usize);
        let is_switch = targets.iter().any(|&target| is_inside(target));
        is_switch.then_some((JumpTable { at, table, stride, targets }, checked))
    }

    fn finish(self) -> ControlFlow {
        let Found { mut reached, jump_tables, calls, mut tail_calls, mut references, .. } =
            self.found;
        reached.sort_by_key(|range| range.start);
        reached.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        references.sort_by_key(|reference| reference.at);
        references.dedup_by_key(|reference| reference.at);
        // A jump may have been met before its table's address was known.
        tail_calls.retain(|at, _| !jump_tables.contains_key(at));
        // One table's entries run on into the next one's.
        let starts: BTreeSet<_> = jump_tables.values().map(|(it, _)| it.table).collect();
        let trim = |(mut it, checked): (JumpTable, usize)| {
            if let Some(next) = starts.range(it.table..).nth(1) {
                it.targets.truncate(checked.max((next - it.table).div_ceil(it.stride) as usize));
            }
            it
        };
        ControlFlow {
            reachable: reached,
            jump_tables: jump_tables.into_values().map(trim).collect(),
            calls: calls.into_values().collect(),
            returns: self.found.has_return || tail_calls.values().any(|call| call.returns),
            tail_calls: tail_calls.into_values().collect(),
            references,
        }
    }
}
