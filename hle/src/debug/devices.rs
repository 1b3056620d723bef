//! The EE's devices and the vector units, for a debugger.

use crate::game::no_memory;
use crate::{Game, Result};

/// A vector unit's registers, by their hardware names. Floats are given by their bits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VuRegisters {
    pub vf: [[u32; 4]; 32],
    pub vi: [u16; 16],
    pub acc: [u32; 4],
    pub q: u32,
    pub p: u32,
    pub i: u32,
    pub mac: u16,
    pub status: u16,
    pub clip: u32,
    /// As the unit counts it.
    pub pc: u32,
    pub is_running: bool,
}

const CHANNELS: [(&str, u32); 10] = [
    ("D0", 0x1000_8000),
    ("D1", 0x1000_9000),
    ("D2", 0x1000_a000),
    ("D3", 0x1000_b000),
    ("D4", 0x1000_b400),
    ("D5", 0x1000_c000),
    ("D6", 0x1000_c400),
    ("D7", 0x1000_c800),
    ("D8", 0x1000_d000),
    ("D9", 0x1000_d400),
];
const CHANNEL: &str = "CHCR MADR QWC TADR ASR0 ASR1 - - SADR";
const TIMER: &str = "COUNT MODE COMP HOLD";
const VIF: &str = "STAT - ERR MARK CYCLE MODE NUM MASK CODE ITOPS BASE OFST TOPS ITOP TOP - \
    R0 R1 R2 R3 C0 C1 C2 C3";

/// Each device's prefix, its first address, and its registers from there, a quadword apart. The names
/// are ps2tek's. A dash stands for one that is not there, or cannot be read.
const DEVICES: [(&str, u32, &str); 13] = [
    ("T0", 0x1000_0000, TIMER),
    ("T1", 0x1000_0800, TIMER),
    ("T2", 0x1000_1000, "COUNT MODE COMP"),
    ("T3", 0x1000_1800, "COUNT MODE COMP"),
    ("IPU", 0x1000_2000, "CMD CTRL BP TOP"),
    ("GIF", 0x1000_3000, "- - STAT - TAG0 TAG1 TAG2 TAG3 CNT P3CNT P3TAG"),
    ("VIF0", 0x1000_3800, VIF),
    ("VIF1", 0x1000_3c00, VIF),
    ("D", 0x1000_e000, "CTRL STAT PCR SQWC RBSR RBOR STADR"),
    ("D", 0x1000_f520, "ENABLER"),
    ("INTC", 0x1000_f000, "STAT MASK"),
    ("SIF", 0x1000_f200, "MSCOM SMCOM MSFLG SMFLG CTRL - BD6"),
    ("GS", 0x1200_1000, "CSR - - - - - - - SIGLBLID"),
];

/// For debuggers.
impl Game {
    /// As [`Self::read_memory`], which also reaches the vector units' memories and the devices'
    /// registers. It has no effect on them, and so it does not reach a FIFO.
    pub fn inspect_memory(&self, address: u32, out: &mut [u8]) -> Result<()> {
        let is_device = |out: &mut [u8]| self.session.machine().peek_devices(address, out);
        self.read_memory(address, out).or_else(|error| is_device(out).then_some(()).ok_or(error))
    }

    /// As [`Self::write_memory`], which also reaches the vector units' memories.
    pub fn alter_memory(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        if self.read_memory(address, &mut vec![0; bytes.len()]).is_ok() {
            return self.write_memory(address, bytes);
        }
        if !self.session.machine_mut().poke_vu_memory(address, bytes) {
            return Err(no_memory(address, bytes.len()));
        }
        self.input.note_outside_change(&self.session);
        Ok(())
    }

    /// Each device register that can be read: its name, its address and its value.
    pub fn device_registers(&self) -> Vec<(String, u32, u64)> {
        const KSEG1: u32 = 0xa000_0000;
        let channels = CHANNELS.map(|(prefix, first)| (prefix, first, CHANNEL));
        let mut all = Vec::new();
        for (prefix, first, names) in DEVICES.into_iter().chain(channels) {
            for (name, address) in names.split(' ').zip((first..).step_by(16)) {
                let mut value = [0; 8];
                if name != "-" && self.session.machine().peek_devices(address | KSEG1, &mut value) {
                    all.push((format!("{prefix}_{name}"), address, u64::from_le_bytes(value)));
                }
            }
        }
        all.sort_by_key(|&(_, address, _)| address);
        all
    }

    /// The registers of VU0 and of VU1, as far as each has run. They run behind the EE.
    pub fn vu_registers(&self) -> [VuRegisters; 2] {
        self.session.machine().vector_units().map(|unit| {
            let regs = &unit.regs;
            VuRegisters {
                vf: regs.vf,
                vi: regs.vi,
                acc: regs.acc,
                q: regs.q,
                p: regs.p,
                i: regs.i,
                mac: regs.flags.mac,
                status: regs.flags.status,
                clip: regs.flags.clip,
                pc: unit.pc(),
                is_running: unit.running(),
            }
        })
    }
}
