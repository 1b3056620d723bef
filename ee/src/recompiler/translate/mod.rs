//! From guest instructions to one block of host code, in one pass.

mod caches;
mod control;
mod divider;
mod floats;
mod fpu;
mod idle;
mod indirect;
mod integer;
mod memory;
mod mmi;
mod multiply;
mod registers;
mod runs;
mod vector;

use std::ops::Range;

use dynasmrt::DynamicLabel;
use memory::Summands;
pub use memory::{plain_load, shape};
use registers::Known;

use super::blocks::{Block, Records, Site, Step};
use super::host::{Assembler, Flag, JUMP_BYTES, emit, gpr_offset};
use super::thunks::Thunks;
use super::workspace::Key;
use crate::debug::Traps;
use crate::decode::{Condition, Cost, Instruction, Op};
use crate::state::Delay;
use crate::timing::{Issue, Pipeline};
use crate::{Core, Place, Timing};

/// With the slowest instructions, a block's cycles still fit the counter's addend.
const MOST_INSTRUCTIONS: u32 = 128;

/// What is known at one point in a block. A branch gives each of its ways a copy.
#[derive(Clone)]
struct Path {
    pipeline: Pipeline,
    /// Since the block's entry.
    cycles: u32,
    instructions: u32,
    /// The end of the steps that lead here.
    steps: u32,
    /// The instruction cache line last looked up.
    line: Option<u32>,
    /// Where a register jump's target is while its slot runs.
    target_register: Option<u8>,
    known: Known,
}

/// A comparison whose code ends at `end`.
#[derive(Clone, Copy)]
struct Comparison {
    end: usize,
    /// Where its result went: a register, or else the FPU's condition bit.
    register: Option<usize>,
    holds: Flag,
}

type Later<'a> = Box<dyn FnOnce(&mut Translator<'a>) + 'a>;

pub struct Translator<'a> {
    asm: Assembler,
    core: &'a mut Core,
    traps: &'a Traps,
    thunks: &'a Thunks,
    records: &'a mut Records,
    key: Key,
    first_step: u32,
    source: [Range<u32>; 2],
    path: Path,
    /// The instructions along the straight path.
    body: Vec<Instruction>,
    /// Where the current instruction goes if it needs the interpreter.
    slow: Option<DynamicLabel>,
    /// An address is being worked out, for a load that can do without it.
    summands_held: Option<Summands>,
    /// The straight path has no run worth packing before this many instructions.
    scalar_until: u32,
    /// The block's first instruction.
    top: DynamicLabel,
    /// Known from the first run of floats on.
    in_loop: Option<runs::Loop>,
    reentry: Option<runs::Reentry>,
    /// The last comparison, if the host's flags may still hold it.
    compared: Option<Comparison>,
    /// Code to place after the straight path: first the taken branches, then the rare cases.
    taken: Vec<Later<'a>>,
    rare: Vec<Later<'a>>,
}

impl<'a> Translator<'a> {
    pub fn new(
        mut asm: Assembler,
        core: &'a mut Core,
        traps: &'a Traps,
        thunks: &'a Thunks,
        records: &'a mut Records,
        key: Key,
    ) -> Self {
        let first_step = records.steps.len() as u32;
        let pipeline = records.residue(key.residue()).clone().into();
        let known = Known::default();
        Self {
            top: asm.ops.new_dynamic_label(),
            in_loop: None,
            reentry: None,
            compared: None,
            asm,
            core,
            traps,
            thunks,
            records,
            key,
            first_step,
            source: [0..0, 0..0],
            path: Path {
                pipeline,
                cycles: 0,
                instructions: 0,
                steps: first_step,
                line: None,
                target_register: None,
                known,
            },
            body: Vec::new(),
            slow: None,
            scalar_until: 0,
            summands_held: None,
            taken: Vec::new(),
            rare: Vec::new(),
        }
    }

    pub fn translate(mut self) -> (Block, Vec<u8>) {
        let (start, top) = (self.asm.here(), self.top);
        emit!(self; =>top);
        self.straight_path();
        self.summands_held = None;
        let is_empty = self.path.instructions == 0;
        while let Some(later) = self.taken.pop().or_else(|| self.rare.pop()) {
            later(&mut self);
        }
        let code = (!is_empty).then(|| self.enter_loop().unwrap_or(start));
        (Block { code, source: self.source, incoming: Vec::new() }, self.asm.finish())
    }

    fn straight_path(&mut self) {
        let mut pc = self.key.pc();
        while let Some(i) = self.next_instruction(pc) {
            if i.is_branch() {
                let Some(slot) = self.delay_slot(i, pc) else { break };
                if !self.branch(i, slot, pc) {
                    return;
                }
                pc = pc.wrapping_add(8);
            } else if let Some(length) = self.float_run(i, pc) {
                pc = pc.wrapping_add(4 * length);
            } else {
                let indexes = self.hold_summands(i, pc);
                self.summands_held = indexes.or(self.summands_held);
                self.instruction(i, pc, None);
                self.summands_held = indexes;
                self.record(i);
                if self.never_continues(i) {
                    return emit!(self; ud2);
                }
                pc = pc.wrapping_add(4);
            }
        }
        if self.path.instructions != 0 {
            self.run_on(pc);
        }
    }

    fn next_instruction(&mut self, pc: u32) -> Option<Instruction> {
        let within = self.path.instructions < MOST_INSTRUCTIONS && pc >> 12 == self.key.pc() >> 12;
        if within { self.read(pc) } else { None }
    }

    /// `None` leaves the branch to the interpreter.
    fn delay_slot(&mut self, branch: Instruction, pc: u32) -> Option<Instruction> {
        let is_outside = matches!(branch.branch(pc)?.condition, Condition::Coprocessor(2, _));
        let slot = self.read(pc.wrapping_add(4))?;
        (self.usable(branch) && !is_outside && !slot.is_branch()).then_some(slot)
    }

    /// The block now depends on this word, even if a trap there keeps it out.
    fn read(&mut self, pc: u32) -> Option<Instruction> {
        let Some(Place::Ram(offset)) = self.core.memory.rely_on_page(pc).place(pc) else {
            return None;
        };
        self.core.memory.mark_code(offset);
        let source = &mut self.source[usize::from(pc >> 12 != self.key.pc() >> 12)];
        let start = if Range::is_empty(source) { offset } else { source.start };
        *source = start..source.end.max(offset + 4);
        if pc != self.key.pc() && self.core.is_rewrite_due(pc) {
            return None;
        }
        let word = self.core.memory.read::<4>(offset) as u32;
        (!self.traps.contains(pc)).then(|| Instruction::decode(word))
    }

    /// EI and DI have their own rule.
    fn usable(&self, i: Instruction) -> bool {
        matches!(i.op, Op::Ei | Op::Di) || i.coprocessor().is_none_or(|n| self.key.can_use(n))
    }

    fn never_continues(&self, i: Instruction) -> bool {
        matches!(i.op, Op::Syscall | Op::Break | Op::HostCall | Op::Reserved | Op::Eret | Op::Ei)
            || (i.op == Op::Mtc0 && i.rd() == 12)
            || !self.usable(i)
    }

    /// Adds an instruction to the straight path.
    fn record(&mut self, i: Instruction) {
        self.body.push(i);
        self.add_step(Step::Issue(Issue::of(i)));
    }

    fn add_step(&mut self, step: Step) {
        self.records.steps.push(step);
        self.path.steps += 1;
    }

    fn issue(&mut self, i: Instruction, pc: u32) {
        if self.core.timing == Timing::Full && self.path.line.replace(pc >> 6) != Some(pc >> 6) {
            self.look_up_line(pc);
        }
        self.path.cycles += self.path.pipeline.issue(Issue::of(i));
        self.path.instructions += 1;
    }

    /// Anything but a branch.
    fn instruction(&mut self, i: Instruction, pc: u32, delay: Option<Delay>) {
        self.issue(i, pc);
        let narrow = self.path.known.narrow;
        let native = !self.never_continues(i) && !self.core.is_read_early(i, pc) && self.native(i);
        if !native {
            self.path.known.overwrite(i.gpr_written());
            self.path.known.in_rdx = None;
            if matches!(i.op, Op::Cache) {
                self.path.line = None;
            }
            let site = self.site(i, pc, delay, narrow);
            if let Some(slow) = self.slow.take() {
                emit!(self; =>slow);
            }
            self.store_unstored();
            self.call_site(site);
        } else if let Some(slow) = self.slow.take() {
            let site = self.site(i, pc, delay, narrow);
            self.call_site_from(slow, site);
        }
    }

    /// Returns false, having changed nothing, if the instruction has no native code.
    fn native(&mut self, i: Instruction) -> bool {
        let cost = i.row().cost;
        // Only these take care of `rdx`.
        if !matches!(
            cost,
            Cost::Alu
                | Cost::Shift
                | Cost::ConditionalMove
                | Cost::Load
                | Cost::Store
                | Cost::CopLoad
                | Cost::CopStore
        ) {
            self.path.known.in_rdx = None;
        }
        match (i.coprocessor(), cost) {
            (_, Cost::Load | Cost::Store | Cost::CopLoad | Cost::CopStore) => self.access(i),
            (Some(0), _) => self.system(i),
            (Some(1), _) => self.fpu(i),
            (Some(_), _) => self.vector(i),
            (_, Cost::Alu | Cost::Shift | Cost::ConditionalMove) => self.integer(i),
            (_, Cost::Mmi | Cost::Funnel) => self.mmi(i),
            _ => matches!(i.op, Op::Sync | Op::Pref) || self.units(i),
        }
    }

    fn site(
        &mut self,
        instruction: Instruction,
        pc: u32,
        delay: Option<Delay>,
        narrow: u32,
    ) -> i32 {
        let Path { cycles, instructions, steps, target_register, ref known, .. } = self.path;
        self.records.sites.push(Site {
            pc,
            instruction,
            delay,
            target_register,
            cycles,
            instructions,
            entry: self.key.residue(),
            steps: self.first_step..steps,
            narrow,
            copies: known.copies,
            has_copies: known.copies.iter().any(Option::is_some),
            range_causes_clear: known.range_causes_clear,
            left: None,
        });
        self.records.sites.len() as i32 - 1
    }

    fn call_site(&mut self, site: i32) {
        emit!(self; mov edx, site);
        self.asm.call(self.thunks.site);
    }

    fn call_site_from(&mut self, from: DynamicLabel, site: i32) {
        let (back, in_rdx) = (self.label_here(), self.path.known.in_rdx);
        let unstored = self.path.known.unstored.clone();
        self.rarely(from, move |this| {
            this.store_lanes(&unstored);
            this.call_site(site);
            this.reload_lanes(&unstored);
            if let Some(register) = in_rdx {
                emit!(this; mov rdx, [rbp + gpr_offset(register)]);
            }
            emit!(this; jmp =>back);
        });
    }

    fn label(&mut self) -> DynamicLabel {
        self.asm.ops.new_dynamic_label()
    }

    fn label_here(&mut self) -> DynamicLabel {
        let label = self.label();
        self.compared = None;
        emit!(self; =>label);
        label
    }

    /// Jumping here has the interpreter run the current instruction from the start.
    fn slow(&mut self) -> DynamicLabel {
        let label = self.slow.unwrap_or_else(|| self.label());
        *self.slow.insert(label)
    }

    fn slow_if(&mut self, flag: Flag) {
        let slow = self.slow();
        self.jump_if(flag, slow);
    }

    /// Places code under `label`, out of line.
    fn rarely(&mut self, label: DynamicLabel, code: impl FnOnce(&mut Self) + 'a) {
        self.rare.push(Box::new(move |this| {
            emit!(this; =>label);
            code(this);
        }));
    }

    fn jump_if(&mut self, flag: Flag, label: DynamicLabel) {
        macro_rules! jumps {
            ($($number:literal $jump:ident)*) => {
                match flag.0 {
                    $($number => emit!(self; $jump =>label),)*
                    _ => unreachable!("no flag has this number"),
                }
            };
        }
        self.asm.fit_jump(JUMP_BYTES);
        jumps!(0 jo 1 jno 2 jb 3 jae 4 je 5 jne 8 js 9 jns 12 jl 13 jge 14 jle 15 jg);
    }
}
