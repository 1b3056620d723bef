//! Turns a plan into code: the order within a pair, the pipeline's events, and the ways out.

use std::collections::VecDeque;
use std::mem::offset_of;

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::Assembler;
use super::cache::{Cache, Key, Shape};
use super::context::{Context, Slot};
use super::loops::Count;
use super::plan::{Cycle, Issue, Plan, Slots, Stream};
use super::ranges::{Ranges, wanted_lanes, written_registers};
use super::span::Exit;
use super::vectors::Copies;
use crate::Unit;
use crate::decode::{Fields, LowerOp, UpperOp};

type Aside = Box<dyn FnOnce(&mut Emitter)>;

pub(super) struct Emitter {
    pub ops: Assembler,
    pub unit: Unit,
    pub copies: Copies,
    /// See [`Shape::settled`].
    pub settled: bool,
    /// Cycles since the span began.
    pub elapsed: i32,
    /// Q is known to have its last bit.
    pub q_finished: bool,
    /// Which of a span's two copies this is; see [`super::ranges`].
    pub quick: bool,
    pub ranges: Ranges,
    /// For each arithmetic instruction of the quick copy, its place in the careful one.
    pub crossings: VecDeque<DynamicLabel>,
    /// The span's own key, and its first instruction.
    top: (Key, DynamicLabel),
    asides: Vec<(DynamicLabel, Copies, Aside)>,
}

/// The displacement from `r13` of a stream's value in a slot.
pub(super) fn slot_at(stream: Stream, slot: usize) -> i32 {
    let field = match stream {
        Stream::Mac => offset_of!(Slot, mac),
        Stream::Clip => offset_of!(Slot, clip),
        Stream::Status => offset_of!(Slot, status),
        Stream::OldVi => offset_of!(Slot, old_vi),
    };
    context!(slots) + (slot * size_of::<Slot>() + field) as i32
}

/// The displacement of a VI register from `rbx`.
pub(super) fn vi_at(register: u8) -> i32 {
    vu!(regs.vi) + 2 * register as i32
}

/// Gives the code, which other spans enter at its start, and the offset of its first instruction.
/// `count` is that of a counted loop.
pub(super) fn compile(
    plan: &Plan,
    key: Key,
    count: Option<&Count>,
    cache: &mut Cache,
    context: &mut Context,
) -> (Vec<u8>, usize) {
    let mut ops = Assembler::new(0);
    let top = ops.new_dynamic_label();
    if let Some(count) = count {
        leave_unless_short(&mut ops, count, top);
    }
    emit!(ops; =>top);
    let start = ops.offset().0;
    let mut emitter = Emitter {
        ops,
        top: (key, top),
        unit: plan.unit,
        copies: Copies::default(),
        settled: plan.settled,
        elapsed: 0,
        q_finished: false,
        quick: false,
        ranges: Ranges::default(),
        crossings: VecDeque::new(),
        asides: Vec::new(),
    };
    let written = written_registers(plan);
    if written != 0 {
        emit!(emitter.ops; and DWORD [r13 + context!(factors)], !written as i32);
    }
    if plan.issues().any(|issue| matches!(issue.pair.upper.op, UpperOp::Arithmetic(_))) {
        let careful = emitter.ops.new_dynamic_label();
        emitter.require_steady(!written, &wanted_lanes(plan)[0], careful);
        emitter.span(plan, true, cache, context);
        emit!(emitter.ops; =>careful);
    }
    emitter.span(plan, false, cache, context);
    for (label, copies, aside) in std::mem::take(&mut emitter.asides) {
        emit!(emitter.ops; =>label);
        emitter.copies = copies;
        aside(&mut emitter);
    }
    (emitter.ops.finalize().expect("every label is placed"), start)
}

/// A counted loop with many rounds to go is left to the engine, which postpones them.
fn leave_unless_short(ops: &mut Assembler, count: &Count, top: DynamicLabel) {
    let [left, right] = count.sides;
    let near = count.step().abs() * count.fewest as i32;
    emit!(ops
        ; movzx ecx, WORD [rbx + vi_at(left.register)]
        ; sub cx, [rbx + vi_at(right.register)]
        ; add ecx, i32::from(left.offset) - i32::from(right.offset) + near
        ; movzx ecx, cx
        ; cmp ecx, 2 * near
        ; jbe =>top
        ; jmp QWORD [r13 + context!(routines.leave)]
    );
}

impl Emitter {
    /// Puts code for a rare case after the span, and gives its label. It sees `copies` as it is now.
    pub fn aside(&mut self, code: impl FnOnce(&mut Self) + 'static) -> DynamicLabel {
        let label = self.ops.new_dynamic_label();
        self.asides.push((label, self.copies, Box::new(code)));
        label
    }

    /// Calls a helper, which may overwrite every vector register.
    pub fn call(&mut self, helper: *const ()) {
        emit!(self.ops
            ; mov rax, QWORD helper.expose_provenance() as i64
            ; call rax
        );
    }

    fn span(&mut self, plan: &Plan, quick: bool, cache: &mut Cache, context: &mut Context) {
        (self.quick, self.settled, self.copies) = (quick, plan.settled, Copies::default());
        (self.elapsed, self.q_finished) = (0, false);
        let mut wanted = wanted_lanes(plan).into_iter();
        for cycle in &plan.cycles {
            if let Some(wanted) = cycle.issue.as_ref().and_then(|_| wanted.next()) {
                self.ranges.wanted = wanted;
            }
            self.cycle(cycle);
        }
        self.carry(&plan.carried);
        self.leave(plan, cache, context);
    }

    fn cycle(&mut self, cycle: &Cycle) {
        if let Some(issue) = &cycle.issue {
            self.pair(issue, cycle.keep);
        }
        if cycle.tick.divider_flags {
            emit!(self.ops
                ; movzx eax, BYTE [rbx + vu!(pipeline.next_q_flags)]
                ; and r15d, !0x30
                ; imul eax, eax, 0x41
                ; or r15d, eax
            );
        }
        if cycle.tick.q_lands {
            self.land_q();
        }
        if cycle.tick.p_lands {
            self.copy_word(vu!(pipeline.next_p), vu!(regs.p));
        }
        if let Some(slot) = cycle.keep.get(Stream::Clip) {
            emit!(self.ops; mov [r13 + slot_at(Stream::Clip, slot)], r14d);
        }
        if let Some(slot) = cycle.keep.get(Stream::Status) {
            emit!(self.ops; mov [r13 + slot_at(Stream::Status, slot)], r15d);
        }
        self.elapsed += 1;
    }

    pub fn copy_word(&mut self, from: i32, to: i32) {
        emit!(self.ops
            ; mov eax, [rbx + from]
            ; mov [rbx + to], eax
        );
    }

    /// Each half reads the registers as they were before the pair.
    fn pair(&mut self, issue: &Issue, keep: Slots) {
        let (upper, lower) = (&issue.pair.upper, &issue.pair.lower);
        if let Some(slot) = keep.get(Stream::OldVi) {
            emit!(self.ops
                ; movzx eax, WORD [rbx + vi_at(lower.writes_vi)]
                ; mov [r13 + slot_at(Stream::OldVi, slot)], eax
            );
        }
        let needs = |reads: [Fields; 2], written| reads.iter().any(|read| read.overlaps(written));
        let mac = keep.get(Stream::Mac);
        if !needs(lower.reads, upper.writes) {
            let (result, size) = self.upper(upper, mac);
            self.set_vf(upper.writes, result, size);
            self.lower(issue);
        } else if !needs(upper.reads, lower.writes) {
            self.lower(issue);
            let (result, size) = self.upper(upper, mac);
            self.set_vf(upper.writes, result, size);
        } else {
            let (result, size) = self.upper(upper, mac);
            emit!(self.ops; vmovaps [r13 + context!(held)], Rx(result));
            self.lower(issue);
            emit!(self.ops; vmovaps xmm0, [r13 + context!(held)]);
            self.set_vf(upper.writes, 0, size);
        }
        if issue.pair.marks.release() {
            emit!(self.ops; mov BYTE [rbx + vu!(m_bit_seen)], 1);
        }
    }

    /// Moves the last four cycles' values to where the next span looks for them.
    fn carry(&mut self, carried: &[Slots; 4]) {
        for stream in Stream::ALL {
            let mut loaded = None;
            // Oldest first, since a short span only moves values to older places.
            for (age, slots) in carried.iter().enumerate().rev() {
                let Some(slot) = slots.get(stream).filter(|&slot| slot != age) else { continue };
                let (from, to) = (slot_at(stream, slot), slot_at(stream, age));
                let fresh = loaded.replace(slot) != Some(slot);
                if stream == Stream::Mac {
                    if fresh {
                        emit!(self.ops; vmovaps xmm0, [r13 + from]);
                    }
                    emit!(self.ops; vmovaps [r13 + to], xmm0);
                } else {
                    if fresh {
                        emit!(self.ops; mov eax, [r13 + from]);
                    }
                    emit!(self.ops; mov [r13 + to], eax);
                }
            }
        }
    }

    fn leave(&mut self, plan: &Plan, cache: &mut Cache, context: &mut Context) {
        emit!(self.ops
            ; add rbp, self.elapsed
            ; add QWORD [rbx + vu!(instructions)], plan.issues().count() as i32
        );
        if !self.settled {
            let unsettled = self.ops.new_dynamic_label();
            emit!(self.ops
                ; mov eax, r15d
                ; not eax
                ; test eax, Shape::STICKY_ZERO_AND_SIGN as i32
                ; jnz =>unsettled
            );
            self.follow(plan, true, cache, context);
            emit!(self.ops; =>unsettled);
        }
        self.follow(plan, self.settled, cache, context);
    }

    /// Goes on to whichever span is next, with its key in `eax`.
    fn follow(&mut self, plan: &Plan, settled: bool, cache: &mut Cache, context: &mut Context) {
        let base = cache.key(0, Shape { schedule: plan.schedule, settled }).0;
        let out = self.aside(|emitter| {
            emit!(emitter.ops; jmp QWORD [r13 + context!(routines.leave)]);
        });
        let (returns, (own_key, top)) = (plan.exit != Exit::Onward, self.top);
        let mut go_to = |ops: &mut Assembler, pc: u16| {
            let key = base | pc as u32;
            if returns {
                emit!(ops
                    ; mov eax, (key | Key::mark(plan.exit)) as i32
                    ; jmp =>out
                );
            } else if Key(key) == own_key {
                emit!(ops
                    ; cmp rbp, [r13 + context!(until)]
                    ; jb =>top
                    ; mov eax, key as i32
                    ; jmp =>out
                );
            } else {
                let link = context!(links) + 8 * cache.link_for(Key(key), context) as i32;
                emit!(ops
                    ; mov eax, key as i32
                    ; cmp rbp, [r13 + context!(until)]
                    ; jae =>out
                    ; jmp QWORD [r13 + link]
                );
            }
        };
        let Some(branch) = plan.issues().find(|issue| issue.pair.lower.is_branch()) else {
            return go_to(&mut self.ops, plan.next_pc);
        };
        let target = plan.target().unwrap_or_default();
        match branch.pair.lower.op {
            LowerOp::BranchIf(_) => {
                let untaken = self.ops.new_dynamic_label();
                emit!(self.ops
                    ; cmp BYTE [r13 + context!(branch)], 0
                    ; je =>untaken
                );
                go_to(&mut self.ops, target);
                emit!(self.ops; =>untaken);
                go_to(&mut self.ops, plan.next_pc);
            }
            LowerOp::Jump => {
                emit!(self.ops
                    ; mov edx, [r13 + context!(branch)]
                    ; lea eax, [rdx + base as i32]
                );
                if returns {
                    return emit!(self.ops; jmp =>out);
                }
                emit!(self.ops
                    ; cmp rbp, [r13 + context!(until)]
                    ; jae =>out
                    ; cmp eax, [r13 + rdx * 8 + context!(jumps)]
                    ; jne =>out
                    ; mov edx, [r13 + rdx * 8 + context!(jumps) + 4]
                    ; jmp QWORD [r13 + rdx * 8 + context!(links)]
                );
            }
            _ => go_to(&mut self.ops, target),
        }
    }
}
