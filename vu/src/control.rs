//! Control from outside: COP2's control registers, FBRST, and VU0's window on VU1.

use serde::{Deserialize, Serialize};

use crate::decode::{Fields, Lanes};
use crate::interpreter::Flow;
use crate::kick::Kick;
use crate::pipeline::Pipeline;
use crate::{FlagSet, Vu};

/// Bits of a unit's byte in VPU_STAT.
pub(crate) mod status {
    pub const BUSY: u8 = 0x01;
    pub const D_BIT: u8 = 0x02;
    pub const T_BIT: u8 = 0x04;
    pub const FORCE_BREAK: u8 = 0x08;
    pub const WAITING_FOR_GIF: u8 = 0x10;
    pub const DIVIDER: u8 = 0x20;
    pub const EFU: u8 = 0x40;
}

const STATUS: u32 = 16;
const MAC: u32 = 17;
const CLIP: u32 = 18;
/// Undocumented; a console reads the processor's revision here.
const REVISION: u32 = 19;
const R: u32 = 20;
const I: u32 = 21;
const Q: u32 = 22;
const P: u32 = 23;
/// Undocumented; a console keeps the bits here that FBRST keeps.
const SPARE: u32 = 24;
const TPC: u32 = 26;
const CMSAR0: u32 = 27;
const FBRST: u32 = 28;
const VPU_STAT: u32 = 29;
const CMSAR1: u32 = 31;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Control {
    /// Which of `status::D_BIT` and `status::T_BIT` stop a program.
    pub stop_enables: u8,
    /// The `status` bits that say why the last program stopped.
    pub stopped_by: u8,
    pub interrupt: bool,
    cmsar0: u16,
    cmsar1: u16,
    spare: u16,
}

impl Vu {
    /// FBRST's reset: stops the program and its transfer. VF, VI and the memories stay.
    pub fn reset(&mut self) {
        self.settle();
        self.running = false;
        self.m_bit_seen = false;
        self.flow = Flow::default();
        self.pipeline = Pipeline::default();
        self.kick = Kick::default();
        self.regs.flags = FlagSet::default();
        self.control = Control { stop_enables: 0, stopped_by: 0, interrupt: false, ..self.control };
    }

    /// FBRST's force break.
    pub fn force_break(&mut self) {
        if self.running {
            self.settle();
            self.finish();
        }
        self.control.stopped_by |= status::FORCE_BREAK;
    }

    /// FBRST's DE and TE.
    pub fn set_stop_enables(&mut self, d: bool, t: bool) {
        self.control.stop_enables = (d as u8 * status::D_BIT) | (t as u8 * status::T_BIT);
    }

    /// Whether a D or T bit has stopped a program since the last call.
    #[inline]
    pub fn take_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.control.interrupt)
    }

    /// Whether the last program stopped at a T bit, and has not been started again.
    #[inline]
    pub fn stopped_at_t_bit(&self) -> bool {
        self.control.stopped_by & status::T_BIT != 0
    }

    /// This unit's byte of VPU_STAT.
    pub fn status(&self) -> u8 {
        let schedule = &self.pipeline.schedule;
        self.control.stopped_by
            | (self.running as u8 * status::BUSY)
            | (self.kick.queued as u8 * status::WAITING_FOR_GIF)
            | ((schedule.q_wait != 0) as u8 * status::DIVIDER)
            | ((schedule.p_wait != 0) as u8 * status::EFU)
    }

    /// CFC2. FBRST and VPU_STAT give this unit's half, in the low byte. The registers that a
    /// program writes need a settled unit.
    pub fn read_control(&self, register: u32) -> u32 {
        let regs = &self.regs;
        match register & 31 {
            vi @ 0..16 => regs.vi(vi as u8) as u32,
            STATUS => regs.flags.status as u32,
            MAC => regs.flags.mac as u32,
            CLIP => regs.flags.clip,
            REVISION => 0x2e30,
            R => regs.r,
            I => regs.i,
            Q => regs.q,
            P => regs.p,
            SPARE => self.control.spare as u32,
            TPC => self.pc(),
            CMSAR0 => self.control.cmsar0 as u32,
            FBRST => (self.control.stop_enables as u32) << 1,
            VPU_STAT => self.status() as u32,
            CMSAR1 => self.control.cmsar1 as u32,
            _ => 0,
        }
    }

    /// CTC2. FBRST acts on this unit by its low byte; CMSAR1 is only stored.
    pub fn write_control(&mut self, register: u32, value: u32) {
        self.settle();
        match register & 31 {
            vi @ 0..16 => self.regs.set_vi(vi as u8, value as u16),
            STATUS => self.edit_flags(|flags| flags.set_sticky(value as u16)),
            CLIP => self.edit_flags(|flags| flags.clip = value & 0xff_ffff),
            R => self.regs.r = value & 0x7f_ffff,
            I => self.regs.i = value,
            Q => self.regs.q = value,
            SPARE => self.control.spare = value as u16 & 0x0c0c,
            CMSAR0 => self.control.cmsar0 = value as u16,
            FBRST => {
                self.set_stop_enables(value & 4 != 0, value & 8 != 0);
                if value & 1 != 0 {
                    self.force_break();
                }
                if value & 2 != 0 {
                    self.reset();
                }
            }
            CMSAR1 => self.control.cmsar1 = value as u16,
            _ => {}
        }
    }

    fn edit_flags(&mut self, edit: impl Fn(&mut FlagSet)) {
        edit(&mut self.regs.flags);
        if self.running {
            self.pipeline.flags.iter_mut().for_each(edit);
        }
    }

    /// A register as VU0 sees it from quadword 0x400 on: VF, then VI, then the control registers.
    pub fn read_mapped(&mut self, index: u32) -> u128 {
        self.settle();
        match index & 63 {
            vf @ 0..32 => bytemuck::cast(self.regs.vf(vf as u8)),
            control => self.read_control(control - 32) as u128,
        }
    }

    pub fn write_mapped(&mut self, index: u32, value: u128) {
        self.settle();
        match index & 63 {
            vf @ 0..32 => {
                self.regs.set_vf(Fields::new(vf as u8, Lanes::ALL), bytemuck::cast(value));
            }
            control if control - 32 <= Q => self.write_control(control - 32, value as u32),
            _ => {}
        }
    }
}
