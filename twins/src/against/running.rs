//! Running a rebuilt function among the game's code and data.

use rustc_hash::FxHashMap;
use twinstep_ee::decode::{Instruction, Op};
use twinstep_ee::{Core, DetachedExit, Exception, Flow, Registers, disassemble, flow};

use super::calls::{Arrival, TWIN, scrub_stack};
use super::linking::{OwnFunction, Piece};
use super::summary::{FLOAT_RESULT, INTEGER_RESULT, moved_from};
use super::{IN_SEGMENT, OWN_CODE, OWN_DATA, Rebuilt, in_own_code};
use crate::abi::{self, Frame, GP, RA, SP, TRAMPOLINE, V0, V1};
use crate::memory::{Journal, Span, read_number};
use crate::program::operands::{self, FIRST_FPR, RegisterSet};
use crate::stop::Stop;
use crate::twin::host::Serving;
use crate::twin::step::step;
use crate::twin::{Side, Wait};

/// After this many instructions it may be waiting for an interrupt handler.
const SPIN: u64 = 50_000;
const JR_RA: u32 = 0x03e0_0008;

/// What a register of the build's code holds.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Tag {
    #[default]
    Plain,
    /// This high half of what may become an address, perhaps with an index added.
    High(u16),
    /// An address that has been moved as this piece is.
    Piece(u16),
    /// A word of the build's own data, which may be a case of a switch.
    Loaded,
}

/// What is to be done once an instruction has run, or has been refused.
#[derive(Default)]
pub struct Prepared {
    /// Registers that hold something else for this instruction only, and their own values.
    borrowed: [(usize, u64); 2],
    tag: Tag,
}

/// A call into the game that is under way.
struct Pending {
    before: Box<Registers>,
    keeps: RegisterSet,
}

pub struct Runner<'a> {
    rebuilt: &'a Rebuilt,
    current: &'a OwnFunction,
    tags: [Tag; 32],
    /// The tagged words that it has stored, by address.
    stored: FxHashMap<u32, (u32, Tag)>,
    pending: Vec<Pending>,
}

pub fn is_own_code(pc: u32) -> bool {
    pc & !IN_SEGMENT == OWN_CODE
}

impl OwnFunction {
    fn index_of(&self, pc: u32) -> Option<usize> {
        let index = pc.wrapping_sub(self.start) as usize / 4;
        (index < self.words.len() && pc.is_multiple_of(4)).then_some(index)
    }
}

impl Rebuilt {
    fn function_at(&self, pc: u32) -> Option<&OwnFunction> {
        self.linked.functions.iter().find(|it| it.index_of(pc).is_some())
    }

    pub fn word_at(&self, core: &Core, pc: u32) -> Option<u32> {
        match self.function_at(pc) {
            Some(function) => Some(function.words[function.index_of(pc)?]),
            None => {
                read_number(core, pc, 4).filter(|_| pc.is_multiple_of(4)).map(|word| word as u32)
            }
        }
    }

    /// `CLOUD::Move+0x1c of mine.elf, cloud.c:84`, for an address in its code.
    pub fn describe(&self, pc: u32) -> Option<String> {
        let function = self.function_at(pc)?;
        let line = self.build.image.debug_info().line_at(pc & IN_SEGMENT, None);
        let line = line.map(|line| format!(", {}:{}", line.file, line.number)).unwrap_or_default();
        Some(format!("{}+{:#x} of {}{line}", function.name, pc - function.start, self.build.name()))
    }

    /// Each of its instructions has two ways, whether it is a branch or not.
    pub fn way_count(&self) -> usize {
        self.linked.functions.iter().map(|it| 2 * it.words.len()).sum()
    }

    /// A line for each way of the function's own branches that `taken` lacks.
    pub fn missed_ways(&self, taken: &[bool]) -> Vec<String> {
        let (function, mut lines) = (&self.linked.functions[0], Vec::new());
        for (index, &word) in function.words.iter().enumerate() {
            let pc = function.start + 4 * index as u32;
            let ways = &taken[2 * index..][..2];
            if matches!(flow(word, pc), Flow::Branch { always: false, .. }) && ways[0] != ways[1] {
                let (what, place) = (if ways[0] { "taken" } else { "passed" }, self.describe(pc));
                lines.push(format!(
                    "never {what}: {}  {}",
                    place.unwrap_or_default(),
                    disassemble(word, pc & IN_SEGMENT)
                ));
            }
        }
        lines
    }

    /// Puts its own constants in memory, unless they are there. `dead` gets where.
    pub fn place_data(&self, core: &mut Core, journal: &mut Journal, dead: &mut Vec<Span>) {
        for Piece { from, shift, copy } in &self.linked.pieces {
            let Some((_, bytes)) = copy else { continue };
            let span = Span { start: from.start.wrapping_add(*shift), len: bytes.len() as u32 };
            if span.bytes(core) != bytes {
                journal.open(core, span).copy_from_slice(bytes);
                dead.extend((!dead.contains(&span)).then_some(span));
            }
        }
    }

    fn copy_at(&self, address: u32) -> Option<&str> {
        let is_it = |it: &&Piece| it.from.contains(&address.wrapping_sub(it.shift));
        self.linked.pieces.iter().filter(is_it).find_map(|it| Some(&*it.copy.as_ref()?.0))
    }
}

impl<'a> Runner<'a> {
    /// Takes the call that is about to enter the original.
    pub fn start(rebuilt: &'a Rebuilt, core: &mut Core) -> Self {
        let current = &rebuilt.linked.functions[0];
        core.regs.pc = current.start;
        Self {
            rebuilt,
            current,
            tags: Default::default(),
            stored: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    /// The build's instruction at pc, and its index among all of them.
    #[inline]
    pub fn fetch(&mut self, pc: u32) -> Option<(u32, usize)> {
        if self.current.index_of(pc).is_none() {
            self.current = self.rebuilt.function_at(pc)?;
        }
        let index = self.current.index_of(pc)?;
        Some((self.current.words[index], self.current.first_word + index))
    }

    fn piece(&self, index: u16) -> &'a Piece {
        &self.rebuilt.linked.pieces[usize::from(index)]
    }

    /// The piece of the address that an instruction completes, and what its base register lacks of
    /// the build's own address.
    fn site(&self, i: Instruction, regs: &Registers) -> Option<(u16, u32)> {
        let (high, lack) = match self.tags[i.rs()] {
            _ if i.rs() == GP => {
                let gp = self.rebuilt.build.image.gp()?;
                (gp, gp.wrapping_sub(abi::address_in(regs, GP)))
            }
            Tag::High(high) => (u32::from(high) << 16, 0),
            _ => return None,
        };

        Some((
            *self.rebuilt.linked.sites.get(&(regs.pc, high.wrapping_add_signed(i.signed())))?,
            lack,
        ))
    }

    /// Sets the registers so that the build's instruction at pc, run as it is, uses the game's addresses.
    #[inline]
    pub fn prepare(&mut self, core: &mut Core, i: Instruction) -> Prepared {
        let (regs, mut prepared) = (&mut core.regs, Prepared::default());
        let (s, t) = (self.tags[i.rs()], self.tags[i.rt()]);
        let mut shift = |regs: &mut Registers, slot: usize, register: usize, by: u32| {
            prepared.borrowed[slot] = (register, regs.get(register));
            regs.set_word(register, abi::address_in(regs, register).wrapping_add(by));
        };
        let tag = if let Some(transfer) = operands::transfer(i) {
            let address = abi::address_in(regs, i.rs()).wrapping_add_signed(i.signed());
            let moved = match s {
                Tag::Piece(piece) => Some((piece, self.piece(piece).shift.wrapping_neg())),
                _ => self.site(i, regs),
            };
            let mut tag = Tag::Plain;
            if let Some((piece, lack)) = moved {
                // The address may have been formed beside the object that it is for.
                let (own, guessed) = (address.wrapping_add(lack), self.piece(piece));
                let mut all = [guessed].into_iter().chain(&self.rebuilt.linked.pieces);
                let piece = all.find(|it| it.from.contains(&own)).unwrap_or(guessed);
                shift(regs, 0, i.rs(), lack.wrapping_add(piece.shift));
                tag = if piece.copy.is_some() { Tag::Loaded } else { tag };
            }
            if matches!(i.op, Op::Sw | Op::Sd | Op::Sq) && moved.is_none() {
                if t != Tag::Plain {
                    self.stored.insert(address, (abi::address_in(regs, i.rt()), t));
                } else if !self.stored.is_empty() {
                    self.stored.remove(&address);
                }
            } else if !transfer.is_store
                && transfer.bytes >= 4
                && moved.is_none()
                && !self.stored.is_empty()
            {
                let is_intact =
                    |it: &&(u32, Tag)| read_number(core, address, 4) == Some(it.0.into());
                tag = self.stored.get(&address).filter(is_intact).map_or(tag, |it| it.1);
            }
            tag
        } else {
            match (i.op, s, t) {
                (Op::Lui, ..) => Tag::High(i.unsigned() as u16),
                (Op::Addiu | Op::Daddiu, Tag::Piece(_), _) => s,
                (Op::Addiu | Op::Daddiu, ..) => {
                    self.site(i, regs).map_or(Tag::Plain, |(piece, lack)| {
                        shift(regs, 0, i.rs(), lack.wrapping_add(self.piece(piece).shift));
                        Tag::Piece(piece)
                    })
                }
                // Two addresses are compared as the build has them.
                (
                    Op::Beq
                    | Op::Bne
                    | Op::Beql
                    | Op::Bnel
                    | Op::Slt
                    | Op::Sltu
                    | Op::Subu
                    | Op::Xor,
                    Tag::Piece(a),
                    Tag::Piece(b),
                ) if a != b => {
                    shift(regs, 0, i.rs(), self.piece(a).shift.wrapping_neg());
                    shift(regs, 1, i.rt(), self.piece(b).shift.wrapping_neg());
                    Tag::Plain
                }
                (Op::Jr, Tag::Loaded, _) => {
                    let target = abi::address_in(regs, i.rs());
                    if self.current.index_of(in_own_code(target)).is_some() {
                        shift(regs, 0, i.rs(), in_own_code(target).wrapping_sub(target));
                    }
                    Tag::Plain
                }
                (Op::Movz | Op::Movn, ..) if (regs.get(i.rt()) == 0) == (i.op == Op::Movz) => s,
                (Op::Movz | Op::Movn, ..) => self.tags[i.rd()],
                (Op::Addu | Op::Daddu, Tag::Piece(_), _)
                | (Op::Subu, Tag::Piece(_), Tag::Plain) => s,
                (Op::Addu | Op::Daddu, _, Tag::Piece(_)) => t,
                (Op::Addu | Op::Daddu, Tag::High(_), _) => s,
                (Op::Addu | Op::Daddu, _, Tag::High(_)) => t,
                _ => moved_from(i).map_or(Tag::Plain, |from| self.tags[from]),
            }
        };
        Prepared { tag, ..prepared }
    }

    /// `exit` is how the instruction has ended.
    #[inline]
    pub fn finish(
        &mut self,
        core: &mut Core,
        i: Instruction,
        prepared: &Prepared,
        exit: DetachedExit,
    ) {
        let has_run = matches!(exit, DetachedExit::Budget | DetachedExit::Stopped);
        let written = if has_run { i.gpr_written() } else { 0 };
        for &(register, value) in prepared.borrowed.iter().rev().filter(|it| it.0 != written) {
            core.regs.set(register, value);
        }
        if written != 0 {
            self.tags[written] = prepared.tag;
        }
    }

    /// Takes the end of a jump, which may leave the build's code or come back to it. Returns whether
    /// it has left it.
    pub fn arrive(&mut self, core: &mut Core, has_jumped: bool) -> bool {
        let here = Frame::here(&core.regs);
        if let Some(call) = self.pending.pop_if(|call| Frame::of_caller(&call.before) == here) {
            self.come_back(core, &call);
            return false;
        }
        let outside = self.rebuilt.linked.calls.get(&core.came_from()).filter(|_| has_jumped);
        core.regs.pc = outside.map_or(here.pc, |it| it.function.symbol.address);
        let is_return =
            || self.rebuilt.word_at(core, core.came_from().wrapping_sub(4)) == Some(JR_RA);
        let leaves = has_jumped
            && is_own_code(core.came_from())
            && !is_own_code(core.regs.pc)
            && !is_return();
        if leaves {
            let keeps = outside.map_or(0, |it| it.keeps);
            self.pending.push(Pending { before: Box::new(core.regs), keeps });
        }
        leaves
    }

    /// Only the results have changed, since a compiler may know what else its callee leaves alone.
    fn come_back(&mut self, core: &mut Core, call: &Pending) {
        let (after, regs) = (core.regs, &mut core.regs);
        *regs = Registers { pc: after.pc, ..*call.before };
        for gpr in [V0, V1].into_iter().filter(|gpr| call.keeps >> gpr & 1 == 0) {
            (regs.gpr[gpr], self.tags[gpr]) = (after.gpr[gpr], Tag::Plain);
        }
        for fpr in [0, 2].into_iter().filter(|fpr| call.keeps >> (FIRST_FPR + fpr) & 1 == 0) {
            regs.fpr[fpr] = after.fpr[fpr];
        }
    }
}

impl Serving<'_> {
    /// Runs it as a twin: from the registers of the call, to its result in the side's words.
    /// Returns whether it has ended well.
    pub fn run_rebuilt(&mut self, rebuilt: &Rebuilt) -> bool {
        let Err(stop) = self.call_rebuilt(rebuilt) else { return true };
        _ = self.parts().map(|(_, side)| side.stop = Some(stop));
        false
    }

    fn call_rebuilt(&mut self, rebuilt: &Rebuilt) -> Result<(), Stop> {
        let (core, side) = self.parts()?;
        if side.is_native && rebuilt.linked.is_crowded {
            return Err(Stop::Rebuilt(
                "has no room for its constants beside those of the others".into(),
            ));
        }
        let (entry, mut runner) = (core.regs, Runner::start(rebuilt, core));
        let ran = self.run_until_return(&mut runner, &entry);
        let (core, side) = self.parts()?;
        let (start, first) = (side.words.len() - rebuilt.result.words(), side.first_argument());
        side.abi().result(core, first, rebuilt.result, &mut side.words[start..]);
        let after = std::mem::replace(&mut core.regs, entry);
        if rebuilt.handed_on & INTEGER_RESULT != 0 {
            core.regs.gpr[V0] = after.gpr[V0];
        }
        if rebuilt.handed_on & FLOAT_RESULT != 0 {
            core.regs.fpr[0] = after.fpr[0];
        }
        ran.map_err(|stop| match stop {
            Stop::Exception { pc, .. } if is_own_code(pc) => Stop::Rebuilt(
                stop.describe(|pc| rebuilt.describe(pc).unwrap_or(format!("{pc:#010x}"))),
            ),
            // A made-up case has a budget to spare. In play, slow code can run out of it.
            Stop::Budget { .. } if side.calls.is_some() => Stop::Endless,
            stop => stop,
        })
    }

    fn run_until_return(&mut self, runner: &mut Runner<'_>, entry: &Registers) -> Result<(), Stop> {
        let (mut answer, mut since_wait) = (None, 0);
        loop {
            let (core, side) = self.parts()?;
            let pc = core.regs.pc;
            side.spend(1).ok_or(Stop::Budget { pc })?;
            let exit = run_one(runner, core, side, answer.take())?;
            since_wait += 1;
            match exit {
                DetachedExit::Budget => {}
                DetachedExit::Stopped => {
                    if self.follow_jump(runner, entry)? {
                        return Ok(());
                    }
                    let (core, side) = self.parts()?;
                    if since_wait > SPIN && !core.in_delay_slot() {
                        let wait = if side.is_native { Wait::Pause } else { Wait::Spin };
                        self.wait_aside(wait)?;
                        since_wait = 0;
                    }
                }
                DetachedExit::Outside(access) => {
                    let is_in_slot = core.in_delay_slot();
                    let read = self.wait_aside(Wait::Outside(access))?.0;
                    let (core, side) = self.parts()?;
                    // The machine has run meanwhile, and has forgotten the branch.
                    if is_in_slot && side.is_native {
                        core.regs.pc = pc.wrapping_sub(4);
                        run_one(runner, core, side, None)?;
                    }
                    answer = Some(read);
                }
                DetachedExit::Exception { cause: Exception::Syscall, .. }
                    if !core.in_delay_slot() =>
                {
                    let results = self.wait_aside(Wait::SystemCall)?.1;
                    let regs = &mut self.parts()?.0.regs;
                    abi::set_results(regs, results);
                    regs.pc = pc.wrapping_add(4);
                }
                DetachedExit::Exception { cause, address } => {
                    return Err(Stop::Exception { pc, cause, address });
                }
                DetachedExit::Privileged => return Err(Stop::Privileged { pc }),
            }
        }
    }

    /// Waits, and puts the registers back. Returns what an access has read, and what a call has left.
    fn wait_aside(&mut self, wait: Wait) -> Result<(u128, abi::Results), Stop> {
        let (core, side) = self.parts()?;
        let (before, sp) = (core.regs, abi::address_in(&core.regs, SP));
        // A native twin is known by the stack pointer that it waits with, so that must be its own.
        if side.is_native && sp == side.stack.entry && !matches!(wait, Wait::Call { .. }) {
            abi::set_address(&mut core.regs, SP, sp.wrapping_sub(16));
        }
        if side.is_native && matches!(wait, Wait::Call { .. }) {
            abi::set_address(&mut core.regs, RA, TRAMPOLINE);
        }
        let read = self.wait(wait)?;
        let core = self.parts()?.0;
        let results = abi::results(core);
        core.regs = before;
        Ok((read, results))
    }

    /// Runs any function of the game's that a jump has led to. Returns whether the call has ended.
    fn follow_jump(&mut self, runner: &mut Runner<'_>, entry: &Registers) -> Result<bool, Stop> {
        let (core, side) = self.parts()?;
        let leaves = runner.arrive(core, true);
        let here = Frame::here(&core.regs);
        if here == Frame::of_caller(entry) || is_own_code(here.pc) {
            return Ok(!is_own_code(here.pc));
        }
        side.stack.note(here.sp);
        if leaves && !runner.rebuilt.linked.calls.contains_key(&core.came_from()) {
            if Span::locate(core, here.pc, 4).is_none() || !here.pc.is_multiple_of(4) {
                return Err(Stop::BadPointer(here.pc));
            }
            side.pointer_targets.extend((!side.is_native).then_some(here.pc));
        }
        let mut arrival = Arrival::Other;
        if let Some(calls) = &mut side.calls {
            arrival = calls.arrive(TWIN, core, side.stack.entry, side.stubs.covers(here.pc));
            if arrival != Arrival::Other {
                scrub_stack(core, &side.stack, |core, span, bytes| {
                    side.journal.open(core, span).copy_from_slice(bytes);
                });
            }
        }
        match arrival {
            Arrival::Final => {
                core.regs = *entry;
                return Ok(true);
            }
            // Its own calls are compared, so it runs here, as the build's code does.
            Arrival::Inlined => return Ok(false),
            Arrival::Other if (!leaves || side.calls.is_some()) && !side.intercepts(here.pc) => {
                return Ok(false);
            }
            _ => {}
        }
        if side.is_native {
            let results = self.wait_aside(Wait::Call { passes_hook: false })?.1;
            let regs = &mut self.parts()?.0.regs;
            abi::set_results(regs, results);
            regs.pc = abi::address_in(regs, RA);
        } else {
            self.run_callee()?;
        }
        let (core, side) = self.parts()?;
        side.calls.iter_mut().for_each(|calls| calls.leave(TWIN));
        runner.arrive(core, false);
        Ok(Frame::here(&core.regs) == Frame::of_caller(entry))
    }
}

/// Runs the instruction at pc, which is the build's, or the game's in a function that is followed.
#[inline]
fn run_one(
    runner: &mut Runner<'_>,
    core: &mut Core,
    side: &mut Side,
    answer: Option<u128>,
) -> Result<DetachedExit, Stop> {
    let (pc, sp) = (core.regs.pc, abi::address_in(&core.regs, SP));
    let own = runner.fetch(pc);
    let word = own.map(|own| own.0).or_else(|| runner.rebuilt.word_at(core, pc));
    let mut i = Instruction::decode(word.ok_or(Stop::BadPointer(pc))?);
    if i.coprocessor() == Some(2) && !side.is_native {
        side.vu0.swap_in(core);
    }
    if let (Some(calls), Op::MulS, Some(_)) = (&mut side.calls, i.op, own) {
        i = calls.products.order_as_original(i, &core.regs);
    }
    let prepared = own.map(|_| runner.prepare(core, i));
    let done = step(core, i.word, answer, &mut side.journal);
    prepared.inspect(|prepared| runner.finish(core, i, prepared, done.exit));
    if let (Some((_, index)), Some(holds), Some(calls)) = (own, done.condition, &mut side.calls) {
        calls.own_ways[2 * index + usize::from(holds)] = true;
    }
    let is_local = |span: &Span| (sp..side.stack.entry).contains(&span.start);
    if let Some(span) = done.loaded.filter(|span| side.is_native || !is_local(span)) {
        side.note_read(span);
    }
    side.has_written |= done.stored.is_some();
    let in_own_data = done.stored.filter(|span| OWN_DATA.contains(&span.start));
    if let Some(name) = in_own_data.and_then(|span| runner.rebuilt.copy_at(span.start)) {
        return Err(Stop::Rebuilt(format!(
            "writes to {name}, which the game lacks or has with other contents"
        )));
    }
    let new_sp = abi::address_in(&core.regs, SP);
    if new_sp > sp && side.calls.is_some() {
        scrub_stack(core, &side.stack, |core, span, bytes| {
            side.journal.open(core, span).copy_from_slice(bytes);
        });
    }
    side.stack.note(new_sp);
    Ok(done.exit)
}
