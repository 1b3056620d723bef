//! One line for each instruction of the main set.

use super::access::Side;
use super::multiply::{half, signed_division, signed_product, unsigned_division, unsigned_product};
use super::{Detour, Environment, Executed};
use crate::decode::{Instruction, Op};
use crate::{Core, Exception};

#[inline(always)]
fn trap_if(condition: bool) -> Executed {
    if condition { Err(Exception::Trap.into()) } else { Ok(()) }
}

#[inline(always)]
fn unless_overflow(result: Option<impl Into<i64>>) -> Result<u64, Detour> {
    result.map(|value| value.into() as u64).ok_or(Exception::Overflow.into())
}

impl Core {
    /// Carries out an instruction that has issued. `regs.pc` is its address.
    #[inline(always)]
    pub(crate) fn execute<E: Environment>(&mut self, i: Instruction, env: &mut E) -> Executed {
        let regs = &mut self.regs;
        let (rt, rd) = (i.rt(), i.rd());
        let (s, t, signed) = (regs.get(i.rs()), regs.get(rt), i.signed() as u64);
        let (s32, t32) = (s as u32, t as u32);
        let address = s32.wrapping_add(signed as u32);
        macro_rules! load {
            ($type:ty) => {{
                let value = self.load::<{ size_of::<$type>() }>(address, env)?;
                self.regs.set(rt, value as $type as u64);
                // An interrupt that comes during a slow load is taken as soon as the load is done.
                if self.interrupt_ready() && self.memory.page(address).io() {
                    return Err(Detour::Event);
                }
            }};
        }
        match i.op {
            Op::Addiu => regs.set_word(rt, address),
            Op::Daddiu => regs.set(rt, s.wrapping_add(signed)),
            Op::Addi => regs.set(rt, unless_overflow((s as i32).checked_add(i.signed()))?),
            Op::Daddi => regs.set(rt, unless_overflow((s as i64).checked_add(signed as i64))?),
            Op::Slti => regs.set(rt, compared(env, regs.pc, (s as i64) < signed as i64)),
            Op::Sltiu => regs.set(rt, compared(env, regs.pc, s < signed)),
            Op::Andi => regs.set(rt, s & u64::from(i.unsigned())),
            Op::Ori => regs.set(rt, s | u64::from(i.unsigned())),
            Op::Xori => regs.set(rt, s ^ u64::from(i.unsigned())),
            Op::Lui => regs.set_word(rt, i.unsigned() << 16),

            Op::Addu => regs.set_word(rd, s32.wrapping_add(t32)),
            Op::Subu => regs.set_word(rd, s32.wrapping_sub(t32)),
            Op::Daddu => regs.set(rd, s.wrapping_add(t)),
            Op::Dsubu => regs.set(rd, s.wrapping_sub(t)),
            Op::Add => regs.set(rd, unless_overflow((s as i32).checked_add(t as i32))?),
            Op::Sub => regs.set(rd, unless_overflow((s as i32).checked_sub(t as i32))?),
            Op::Dadd => regs.set(rd, unless_overflow((s as i64).checked_add(t as i64))?),
            Op::Dsub => regs.set(rd, unless_overflow((s as i64).checked_sub(t as i64))?),
            Op::And => regs.set(rd, s & t),
            Op::Or => regs.set(rd, s | t),
            Op::Xor => regs.set(rd, s ^ t),
            Op::Nor => regs.set(rd, !(s | t)),
            Op::Slt => regs.set(rd, compared(env, regs.pc, (s as i64) < t as i64)),
            Op::Sltu => regs.set(rd, compared(env, regs.pc, s < t)),
            Op::Movz | Op::Movn => {
                let moves = (t == 0) == (i.op == Op::Movz);
                env.condition(regs.pc, moves);
                regs.set(rd, if moves { s } else { regs.get(rd) });
            }

            Op::Sll => regs.set_word(rd, t32 << i.sa()),
            Op::Srl => regs.set_word(rd, t32 >> i.sa()),
            Op::Sra => regs.set_word(rd, (t as i32 >> i.sa()) as u32),
            Op::Sllv => regs.set_word(rd, t32 << (s & 31)),
            Op::Srlv => regs.set_word(rd, t32 >> (s & 31)),
            Op::Srav => regs.set_word(rd, (t as i32 >> (s & 31)) as u32),
            Op::Dsll => regs.set(rd, t << i.sa()),
            Op::Dsrl => regs.set(rd, t >> i.sa()),
            Op::Dsra => regs.set(rd, (t as i64 >> i.sa()) as u64),
            Op::Dsll32 => regs.set(rd, t << (i.sa() + 32)),
            Op::Dsrl32 => regs.set(rd, t >> (i.sa() + 32)),
            Op::Dsra32 => regs.set(rd, (t as i64 >> (i.sa() + 32)) as u64),
            Op::Dsllv => regs.set(rd, t << (s & 63)),
            Op::Dsrlv => regs.set(rd, t >> (s & 63)),
            Op::Dsrav => regs.set(rd, (t as i64 >> (s & 63)) as u64),

            Op::Mult => regs.multiply(i, 0, signed_product(s32, t32)),
            Op::Mult1 => regs.multiply(i, 1, signed_product(s32, t32)),
            Op::Multu => regs.multiply(i, 0, unsigned_product(s32, t32)),
            Op::Multu1 => regs.multiply(i, 1, unsigned_product(s32, t32)),
            Op::Madd => regs.multiply_add(i, 0, signed_product(s32, t32)),
            Op::Madd1 => regs.multiply_add(i, 1, signed_product(s32, t32)),
            Op::Maddu => regs.multiply_add(i, 0, unsigned_product(s32, t32)),
            Op::Maddu1 => regs.multiply_add(i, 1, unsigned_product(s32, t32)),
            Op::Div => regs.set_hi_lo(0, signed_division(s32, t32)),
            Op::Div1 => regs.set_hi_lo(1, signed_division(s32, t32)),
            Op::Divu => regs.set_hi_lo(0, unsigned_division(s32, t32)),
            Op::Divu1 => regs.set_hi_lo(1, unsigned_division(s32, t32)),
            Op::Mfhi => regs.set(rd, regs.hi as u64),
            Op::Mflo => regs.set(rd, regs.lo as u64),
            Op::Mfhi1 => regs.set(rd, (regs.hi >> 64) as u64),
            Op::Mflo1 => regs.set(rd, (regs.lo >> 64) as u64),
            Op::Mthi => *half(&mut regs.hi, 0) = s,
            Op::Mtlo => *half(&mut regs.lo, 0) = s,
            Op::Mthi1 => *half(&mut regs.hi, 1) = s,
            Op::Mtlo1 => *half(&mut regs.lo, 1) = s,
            Op::Mfsa => regs.set(rd, regs.sa.into()),
            Op::Mtsa => regs.sa = s32 & 15,
            Op::Mtsab => regs.sa = (s32 ^ i.unsigned()) & 15,
            Op::Mtsah => regs.sa = ((s32 ^ i.unsigned()) & 7) * 2,

            Op::Lb => load!(i8),
            Op::Lbu => load!(u8),
            Op::Lh => load!(i16),
            Op::Lhu => load!(u16),
            Op::Lw => load!(i32),
            Op::Lwu => load!(u32),
            Op::Ld => load!(u64),
            Op::Lq => {
                let value = self.load::<16>(address & !15, env)?;
                self.regs.set_quad(rt, value);
            }
            Op::Lwl => self.load_part::<4>(i, Side::Left, env)?,
            Op::Lwr => self.load_part::<4>(i, Side::Right, env)?,
            Op::Ldl => self.load_part::<8>(i, Side::Left, env)?,
            Op::Ldr => self.load_part::<8>(i, Side::Right, env)?,
            Op::Sb => self.store::<1>(address, t.into(), env)?,
            Op::Sh => self.store::<2>(address, t.into(), env)?,
            Op::Sw => self.store::<4>(address, t.into(), env)?,
            Op::Sd => self.store::<8>(address, t.into(), env)?,
            Op::Sq => self.store::<16>(address & !15, self.regs.gpr[rt], env)?,
            Op::Swl => self.store_part::<4>(i, Side::Left, env)?,
            Op::Swr => self.store_part::<4>(i, Side::Right, env)?,
            Op::Sdl => self.store_part::<8>(i, Side::Left, env)?,
            Op::Sdr => self.store_part::<8>(i, Side::Right, env)?,
            Op::Lwc1 => {
                self.require(1)?;
                self.regs.fpr[rt] = self.load::<4>(address, env)? as u32;
            }
            Op::Swc1 => {
                self.require(1)?;
                self.store::<4>(address, self.regs.fpr[rt].into(), env)?;
            }

            Op::Teq => trap_if(s == t)?,
            Op::Tne => trap_if(s != t)?,
            Op::Tge => trap_if(s as i64 >= t as i64)?,
            Op::Tlt => trap_if((s as i64) < t as i64)?,
            Op::Tgeu => trap_if(s >= t)?,
            Op::Tltu => trap_if(s < t)?,
            Op::Teqi => trap_if(s == signed)?,
            Op::Tnei => trap_if(s != signed)?,
            Op::Tgei => trap_if(s as i64 >= signed as i64)?,
            Op::Tlti => trap_if((s as i64) < signed as i64)?,
            Op::Tgeiu => trap_if(s >= signed)?,
            Op::Tltiu => trap_if(s < signed)?,
            Op::Syscall => return Err(Exception::Syscall.into()),
            Op::Break => return Err(Exception::Breakpoint.into()),
            Op::HostCall => return Err(Detour::HostCall(i.word & 0x03ff_ffff)),
            Op::Sync | Op::Pref => {}
            Op::Reserved => self.reserved(i, E::DETACHED)?,

            // The common branches are named singly, so that each is compiled for its own case.
            Op::Beq => self.branch(Instruction { op: Op::Beq, ..i }, env)?,
            Op::Bne => self.branch(Instruction { op: Op::Bne, ..i }, env)?,
            Op::Jal => self.branch(Instruction { op: Op::Jal, ..i }, env)?,
            Op::Jr => self.branch(Instruction { op: Op::Jr, ..i }, env)?,
            _ if i.is_branch() => self.branch(i, env)?,
            _ => match i.coprocessor() {
                Some(0) => self.execute_cop0(i, env)?,
                Some(1) => {
                    self.require(1)?;
                    self.regs.execute_fpu(i);
                }
                Some(_) => self.execute_cop2(i, env)?,
                None => regs.execute_mmi(i),
            },
        }
        Ok(())
    }
}

#[inline(always)]
fn compared(env: &mut impl Environment, pc: u32, holds: bool) -> u64 {
    env.comparison(pc, holds);
    holds.into()
}
