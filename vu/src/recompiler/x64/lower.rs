//! Code for the lower instructions, other than loads and stores.

use dynasmrt::DynasmApi;
use twinstep_float::ONE;

use super::context::Constant;
use super::emitter::{Emitter, slot_at, vi_at};
use super::encode::{byte_signs, lane_signs};
use super::helpers;
use super::plan::{Issue, Stream};
use super::ranges::{I, Size};
use super::vectors::{Copies, vf_at};
use crate::decode::{Condition, Fields, Lanes, Lower, LowerOp};

const EAX: u8 = 0;
const ECX: u8 = 1;

impl Emitter {
    pub fn lower(&mut self, issue: &Issue) {
        use LowerOp as Op;
        let lower = &issue.pair.lower;
        match lower.op {
            Op::Lq | Op::Lqi | Op::Lqd | Op::Ilw => self.load(lower),
            Op::Sq | Op::Sqi | Op::Sqd | Op::Isw => self.store(lower),
            Op::Iadd | Op::Isub | Op::Iand | Op::Ior | Op::Iaddi | Op::Isubi => self.integer(lower),
            Op::Mtir | Op::Xtop | Op::Xitop => self.integer(lower),
            Op::Fceq | Op::Fcand | Op::Fcor | Op::Fcget => self.flag_test(issue),
            Op::Fseq | Op::Fsand | Op::Fsor | Op::Fmeq | Op::Fmand | Op::Fmor => {
                self.flag_test(issue);
            }
            Op::Move | Op::Mr32 | Op::Mfir | Op::Mfp | Op::Rget => self.transfer(lower),
            Op::Branch | Op::Jump | Op::BranchIf(_) => self.branch(issue),
            Op::Fcset => emit!(self.ops; mov r14d, lower.immediate as i32),
            Op::Fsset => {
                emit!(self.ops
                    ; and r15d, 0x30
                    ; or r15d, lower.immediate as i32 & 0xfc0
                );
                self.settled = false;
            }
            Op::Div => self.divide(lower),
            Op::Sqrt => self.root(lower, helpers::sqrt as *const ()),
            Op::Rsqrt => self.root(lower, helpers::rsqrt as *const ()),
            Op::Efu(function) => {
                if issue.efu_busy {
                    self.copy_word(vu!(pipeline.next_p), vu!(regs.p));
                }
                emit!(self.ops
                    ; mov edi, function as i32
                    ; lea rsi, [rbx + vf_at(lower.fs())]
                    ; mov edx, lower.fsf() as i32
                );
                self.call(helpers::efu as *const ());
                self.copies = Copies::default();
                emit!(self.ops; mov [rbx + vu!(pipeline.next_p)], eax);
            }
            Op::Rnext => {
                emit!(self.ops
                    ; mov eax, [rbx + vu!(regs.r)]
                    ; mov ecx, eax
                    ; shr ecx, 22 - 4
                    ; xor ecx, eax
                    ; bt ecx, 4
                    ; adc eax, eax
                    ; and eax, 0x7f_ffff
                    ; mov [rbx + vu!(regs.r)], eax
                );
                self.transfer(lower);
            }
            Op::Rinit | Op::Rxor => {
                self.lane(EAX, lower.fs(), lower.fsf());
                emit!(self.ops; and eax, 0x7f_ffff);
                if lower.op == Op::Rxor {
                    emit!(self.ops; xor eax, [rbx + vu!(regs.r)]);
                }
                emit!(self.ops; mov [rbx + vu!(regs.r)], eax);
            }
            Op::Xgkick => emit!(self.ops
                ; movzx eax, WORD [rbx + vi_at(lower.reads_vi[0])]
                ; and eax, 1023
                ; mov [rbx + vu!(kick.queued_address)], ax
                ; mov BYTE [rbx + vu!(kick.queued)], 1
            ),
            Op::Loi => {
                emit!(self.ops; mov DWORD [rbx + vu!(regs.i)], lower.word as i32);
                self.ranges.set(Fields::new(I, Lanes::ALL), Size::of_word(lower.word));
            }
            Op::Waitq | Op::Waitp | Op::Unknown => {}
        }
    }

    /// Writes `ax`.
    pub fn set_vi(&mut self, register: u8) {
        if register != 0 {
            emit!(self.ops; mov [rbx + vi_at(register)], ax);
        }
    }

    fn integer(&mut self, lower: &Lower) {
        if lower.writes_vi == 0 {
            return;
        }
        let [is, it] = lower.reads_vi.map(vi_at);
        match lower.op {
            LowerOp::Mtir => self.lane(EAX, lower.fs(), lower.fsf()),
            LowerOp::Xtop => emit!(self.ops; movzx eax, WORD [rbx + vu!(top)]),
            LowerOp::Xitop => emit!(self.ops; movzx eax, WORD [rbx + vu!(itop)]),
            _ => emit!(self.ops; movzx eax, WORD [rbx + is]),
        }
        match lower.op {
            LowerOp::Iadd => emit!(self.ops; add ax, [rbx + it]),
            LowerOp::Isub => emit!(self.ops; sub ax, [rbx + it]),
            LowerOp::Iand => emit!(self.ops; and ax, [rbx + it]),
            LowerOp::Ior => emit!(self.ops; or ax, [rbx + it]),
            LowerOp::Iaddi => emit!(self.ops; add eax, lower.immediate as i32),
            LowerOp::Isubi => emit!(self.ops; sub eax, lower.immediate as i32),
            _ => {}
        }
        self.set_vi(lower.writes_vi);
    }

    /// The instructions that write a VF register from another register.
    fn transfer(&mut self, lower: &Lower) {
        if lower.writes.is_none() {
            return;
        }
        let (mut value, mut size) = (0, Size::default());
        match lower.op {
            LowerOp::Move => (value, size) = (self.vf(lower.fs()), self.ranges.of(lower.fs())),
            LowerOp::Mr32 => {
                let fs = self.vf(lower.fs());
                emit!(self.ops; vpshufd xmm0, Rx(fs), 0b00_11_10_01);
            }
            LowerOp::Mfp => emit!(self.ops; vbroadcastss xmm0, DWORD [rbx + vu!(regs.p)]),
            _ => {
                if lower.op == LowerOp::Mfir {
                    emit!(self.ops; movsx eax, WORD [rbx + vi_at(lower.reads_vi[0])]);
                } else {
                    emit!(self.ops
                        ; mov eax, [rbx + vu!(regs.r)]
                        ; or eax, ONE as i32
                    );
                }
                emit!(self.ops
                    ; vmovd xmm0, eax
                    ; vpshufd xmm0, xmm0, 0
                );
            }
        }
        self.set_vf(lower.writes, value, size);
    }

    fn flag_test(&mut self, issue: &Issue) {
        use LowerOp as Op;
        let lower = &issue.pair.lower;
        self.visible_flags(issue);
        let (immediate, is) = (lower.immediate as i32, vi_at(lower.reads_vi[0]));
        match lower.op {
            Op::Fceq | Op::Fseq => emit!(self.ops; cmp eax, immediate; sete al; movzx eax, al),
            Op::Fcand => emit!(self.ops; test eax, immediate; setnz al; movzx eax, al),
            Op::Fcor => {
                emit!(self.ops; or eax, immediate; cmp eax, 0xff_ffff; sete al; movzx eax, al);
            }
            Op::Fcget => emit!(self.ops; and eax, 0xfff),
            Op::Fsand => emit!(self.ops; and eax, immediate),
            Op::Fsor => emit!(self.ops; or eax, immediate),
            Op::Fmeq => emit!(self.ops; cmp ax, [rbx + is]; sete al; movzx eax, al),
            Op::Fmand => emit!(self.ops; and ax, [rbx + is]),
            _ => emit!(self.ops; or ax, [rbx + is]),
        }
        self.set_vi(lower.writes_vi);
    }

    /// Puts the flag register that the instruction tests in `eax`.
    fn visible_flags(&mut self, issue: &Issue) {
        let at = |stream| issue.visible.get(stream).map(|slot| slot_at(stream, slot));
        let word = at(Stream::Clip).or(at(Stream::Status));
        let Some(mac) = at(Stream::Mac) else {
            return emit!(self.ops; mov eax, [r13 + word.unwrap_or_default()]);
        };
        emit!(self.ops
            ; vpshufd xmm0, [r13 + mac], 0b00_01_10_11
            ; vpand xmm1, xmm0, [r13 + Constant::Exponent.at()]
            ; vpand xmm2, xmm0, [r13 + Constant::Magnitude.at()]
            ; vpcmpeqd xmm3, xmm1, [r13 + Constant::Zero.at()]
            ; vpcmpeqd xmm2, xmm2, [r13 + Constant::LowBit.at()]
            ; vpcmpeqd xmm1, xmm1, [r13 + Constant::Exponent.at()]
            ; vpackssdw xmm0, xmm3, xmm0
            ; vpackssdw xmm1, xmm2, xmm1
            ; vpacksswb xmm0, xmm0, xmm1
        );
        let Some(status) = word else { return byte_signs(&mut self.ops, 0) };
        // Each word now holds one flag's four lanes, as signs of its bytes.
        emit!(self.ops
            ; vpxor xmm1, xmm1, xmm1
            ; vpcmpgtb xmm0, xmm1, xmm0
            ; vpcmpeqd xmm0, xmm0, xmm1
        );
        lane_signs(&mut self.ops, 0);
        emit!(self.ops
            ; xor eax, 15
            ; or eax, [r13 + status]
        );
    }

    /// Decides the branch, for the span's exit to act on after the delay slot.
    fn branch(&mut self, issue: &Issue) {
        let lower = &issue.pair.lower;
        let outcome = context!(branch);
        if let LowerOp::BranchIf(condition) = lower.op {
            for (operand, to) in [EAX, ECX].into_iter().enumerate() {
                match issue.overtaken[operand] {
                    Some(slot) => emit!(self.ops; mov Rd(to), [r13 + slot_at(Stream::OldVi, slot)]),
                    None => {
                        emit!(self.ops; movzx Rd(to), WORD [rbx + vi_at(lower.reads_vi[operand])]);
                    }
                }
            }
            // A comparison with zero has VI00 as its second operand.
            emit!(self.ops; cmp ax, cx);
            match condition {
                Condition::Equal => emit!(self.ops; sete BYTE [r13 + outcome]),
                Condition::NotEqual => emit!(self.ops; setne BYTE [r13 + outcome]),
                Condition::Negative => emit!(self.ops; setl BYTE [r13 + outcome]),
                Condition::Positive => emit!(self.ops; setg BYTE [r13 + outcome]),
                Condition::NotPositive => emit!(self.ops; setle BYTE [r13 + outcome]),
                Condition::NotNegative => emit!(self.ops; setge BYTE [r13 + outcome]),
            }
        } else if lower.op == LowerOp::Jump {
            emit!(self.ops
                ; movzx eax, WORD [rbx + vi_at(lower.reads_vi[0])]
                ; and eax, self.unit.pc_mask() as i32
                ; mov [r13 + outcome], eax
            );
        }
        if lower.writes_vi != 0 {
            emit!(self.ops; mov eax, ((issue.pc + 1) & self.unit.pc_mask()) as i32 + 1);
            self.set_vi(lower.writes_vi);
        }
    }
}
