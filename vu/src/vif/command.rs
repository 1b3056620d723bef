//! Decoding and carrying out VIF commands.

use super::registers::Code;
use super::unpack::Unpack;
use super::{BUS_CYCLE, Outlet, Phase, Vif};
use crate::Vu;

const NOP: u8 = 0x00;
const STCYCL: u8 = 0x01;
const OFFSET: u8 = 0x02;
const BASE: u8 = 0x03;
const ITOP: u8 = 0x04;
const STMOD: u8 = 0x05;
pub(super) const MSKPATH3: u8 = 0x06;
const MARK: u8 = 0x07;
const FLUSHE: u8 = 0x10;
const FLUSH: u8 = 0x11;
const FLUSHA: u8 = 0x13;
const MSCAL: u8 = 0x14;
const MSCALF: u8 = 0x15;
const MSCNT: u8 = 0x17;
const STMASK: u8 = 0x20;
const STROW: u8 = 0x30;
const STCOL: u8 = 0x31;
const MPG: u8 = 0x4a;
const DIRECT: u8 = 0x50;
const DIRECTHL: u8 = 0x51;
const UNPACK: u8 = 0x60;

/// The most PATH2 data offered at once, so that the VIF's clock stays near the machine's.
const DIRECT_BURST: usize = 256;

impl Vif {
    /// Works through `data` from word `self.word`, and returns how many quadwords it finished.
    pub(super) fn process(
        &mut self,
        data: &[u128],
        vu: &mut Vu,
        out: &mut impl Outlet,
        until: u64,
    ) -> usize {
        let words: &[u32] = bytemuck::cast_slice(data);
        let mut at = usize::from(self.word);
        while self.clock < until && !self.stat.halted() {
            if matches!(self.phase, Phase::Waiting) {
                if !self.wait(vu, out, until) {
                    break;
                }
                continue;
            }
            let Some(&word) = words.get(at) else { break };
            match self.phase {
                Phase::Idle | Phase::Waiting => {
                    if self.stat.interrupt_stall() && Code(word).command() != MARK {
                        break;
                    }
                    at += 1;
                    self.decode(Code(word));
                }
                Phase::Mask => {
                    at += 1;
                    self.mask = word;
                    self.finish();
                }
                Phase::Row(lane) => {
                    at += 1;
                    self.row[usize::from(lane & 3)] = word;
                    if lane < 3 { self.phase = Phase::Row(lane + 1) } else { self.finish() }
                }
                Phase::Column(lane) => {
                    at += 1;
                    self.column[usize::from(lane & 3)] = word;
                    if lane < 3 { self.phase = Phase::Column(lane + 1) } else { self.finish() }
                }
                Phase::Microprogram { byte, words: left } => {
                    at += self.load_program(&words[at..], byte, left, vu);
                }
                // The data follows its command directly, and the half of a DMA tag counts too.
                Phase::Direct { quadwords } if !at.is_multiple_of(4) => {
                    self.phase = Phase::DirectWords { quadwords, words: [0; 3], count: 0 };
                }
                Phase::DirectWords { quadwords, mut words, count: count @ ..3 } => {
                    at += 1;
                    words[usize::from(count)] = word;
                    self.phase = Phase::DirectWords { quadwords, words, count: count + 1 };
                }
                // The last word stays in the FIFO until the GIF has taken its quadword.
                waiting @ Phase::DirectWords { quadwords, words: [x, y, z], .. } => {
                    let quadword = bytemuck::cast([x, y, z, word]);
                    if self.direct(&[quadword], quadwords, vu, out, until) == 0 {
                        self.phase = waiting;
                        break;
                    }
                    at += 1;
                }
                Phase::Direct { quadwords } => {
                    match self.direct(&data[at / 4..], quadwords, vu, out, until) {
                        0 => break,
                        taken => at += taken * 4,
                    }
                }
                Phase::Unpack(unpack) => {
                    self.run_unit_before_unpack(vu, out);
                    at += self.unpack(unpack, words, at, vu);
                }
            }
        }
        // An UNPACK that only fills needs no more data.
        if let Phase::Unpack(unpack) = self.phase
            && !unpack.needs_data()
        {
            self.run_unit_before_unpack(vu, out);
            self.unpack(unpack, &[], 0, vu);
        }
        self.word = (at % 4) as u8;
        at / 4
    }

    fn decode(&mut self, code: Code) {
        self.code = code;
        self.clock += BUS_CYCLE;
        let vif1 = self.is_vif1;
        match code.command() {
            NOP => {}
            STCYCL => [self.cycle_length, self.write_length] = code.immediate().to_le_bytes(),
            OFFSET if vif1 => {
                self.offset = code.address();
                self.stat.set_second_buffer(false);
                self.tops = self.base;
            }
            BASE if vif1 => self.base = code.address(),
            ITOP => self.itops = code.address() & if vif1 { 0x3ff } else { 0xff },
            STMOD => self.mode = code.immediate() as u8 & 3,
            MARK => {
                self.mark = code.immediate();
                self.stat.set_marked(true);
            }
            FLUSHE | MSCAL | MSCALF | MSCNT | MPG => self.phase = Phase::Waiting,
            FLUSH | FLUSHA | MSKPATH3 if vif1 => self.phase = Phase::Waiting,
            STMASK => self.phase = Phase::Mask,
            STROW => self.phase = Phase::Row(0),
            STCOL => self.phase = Phase::Column(0),
            DIRECT | DIRECTHL if vif1 => {
                let quadwords = u32::from(code.immediate().wrapping_sub(1)) + 1;
                self.phase = Phase::Direct { quadwords };
            }
            UNPACK.. if Unpack::knows(code) => self.phase = Phase::Unpack(self.begin_unpack()),
            command => {
                if !self.errors.ignore_bad_code() {
                    self.unknowns.note(format!("VIF{} command {command:#04x}", u8::from(vif1)));
                    self.stat.set_bad_code(true);
                    self.interrupt = true;
                }
                // The top bit of a word that is no command is no interrupt bit (PCSX2).
                return;
            }
        }
        if matches!(self.phase, Phase::Idle) {
            self.finish();
        }
    }

    pub(super) fn finish(&mut self) {
        self.phase = Phase::Idle;
        if self.code.interrupt() && !self.errors.ignore_interrupt_bit() {
            self.interrupt = true;
            self.stat.set_interrupted(true);
            // MARK interrupts without stalling (ps2autotests, vif/intstall).
            if self.code.command() != MARK {
                self.stat.set_interrupt_stall(true);
            }
        }
        if std::mem::take(&mut self.stop_requested) {
            self.stat.set_stopped(true);
        }
    }

    fn run_unit(&self, vu: &mut Vu, out: &mut impl Outlet) {
        if (vu.running() || vu.kicking()) && vu.cycle < self.clock {
            vu.run(self.clock, out);
        }
    }

    /// Some games start a program and then unpack what it is about to read. Only an UNPACK outside
    /// the double buffers can race with a program so, and for that the unit must not run past it.
    fn run_unit_before_unpack(&self, vu: &mut Vu, out: &mut impl Outlet) {
        let is_double_buffered = self.code.from_tops() && self.offset != 0;
        if !is_double_buffered && self.is_close_ahead_of(vu) {
            vu.run_exactly(self.clock, out);
        } else {
            self.run_unit(vu, out);
        }
    }

    /// As [`Self::process`] begins: whether a command waits, and still does once it has been tried.
    #[inline]
    pub(super) fn keeps_waiting(&mut self, vu: &mut Vu, out: &mut impl Outlet, until: u64) -> bool {
        matches!(self.phase, Phase::Waiting)
            && (self.clock >= until || self.stat.halted() || !self.wait(vu, out, until))
    }

    /// Carries on with a command that waits for the unit or the GIF. False while it still must.
    fn wait(&mut self, vu: &mut Vu, out: &mut impl Outlet, until: u64) -> bool {
        let command = self.code.command();
        if command == MSKPATH3 {
            return self.mask_path3(vu, out);
        }
        let needs_gif = matches!(command, FLUSH | FLUSHA | MSCALF);
        if needs_gif {
            vu.run(until, out);
        } else {
            vu.run_to_end(until, out);
        }
        let path3_idle = if command == FLUSHA { out.path3_idle_since() } else { Some(0) };
        // A program that has stopped at a T bit has not ended: the EE restarts or resets it.
        self.stat.set_waiting_for_unit(vu.running() || vu.stopped_at_t_bit());
        self.stat.set_waiting_for_gif((needs_gif && vu.kicking()) || path3_idle.is_none());
        if self.stat.waiting_for_unit() || self.stat.waiting_for_gif() {
            return false;
        }
        self.clock = self.clock.max(vu.cycle).max(path3_idle.unwrap_or(0));
        match command {
            MPG => {
                let byte = u32::from(self.code.immediate()) * 8;
                self.phase = Phase::Microprogram { byte, words: self.code.count() * 2 };
                return true;
            }
            MSCAL | MSCALF => self.start(vu, Some(self.code.immediate().into())),
            MSCNT => self.start(vu, None),
            _ => {}
        }
        self.finish();
        true
    }

    fn mask_path3(&mut self, vu: &mut Vu, out: &mut impl Outlet) -> bool {
        self.run_unit(vu, out);
        let done = out.mask_path3(self.code.masks_path3(), self.clock);
        self.stat.set_waiting_for_gif(!done);
        if done {
            self.finish();
        }
        done
    }

    fn start(&mut self, vu: &mut Vu, pair: Option<u32>) {
        self.itop = self.itops;
        if self.is_vif1 {
            self.top = self.tops;
            let second = !self.stat.second_buffer();
            self.stat.set_second_buffer(second);
            self.tops = self.base.wrapping_add(if second { self.offset } else { 0 }) & 0x3ff;
        }
        (vu.top, vu.itop) = (self.top, self.itop);
        vu.start(pair, self.clock);
    }

    fn load_program(&mut self, words: &[u32], byte: u32, left: u32, vu: &mut Vu) -> usize {
        let size = vu.code().len() * 8;
        let byte = (byte as usize % size) & !3;
        let count = words.len().min(left as usize).min((size - byte) / 4);
        vu.write_code(byte, bytemuck::cast_slice(&words[..count]));
        self.clock += count as u64 * BUS_CYCLE / 2;
        match left - count as u32 {
            0 => self.finish(),
            words => self.phase = Phase::Microprogram { byte: (byte + count * 4) as u32, words },
        }
        count
    }

    fn direct(
        &mut self,
        data: &[u128],
        left: u32,
        vu: &mut Vu,
        out: &mut impl Outlet,
        until: u64,
    ) -> usize {
        let data = &data[..data.len().min(left as usize).min(DIRECT_BURST)];
        let yields_to_image = self.code.command() == DIRECTHL;
        self.run_unit(vu, out);
        let mut taken = out.direct(data, yields_to_image, self.clock);
        if taken == 0 && vu.kicking() && vu.cycle < until {
            vu.run(until, out);
            taken = out.direct(data, yields_to_image, self.clock);
        }
        self.stat.set_waiting_for_gif(taken == 0);
        self.clock += taken as u64 * BUS_CYCLE;
        match left - taken as u32 {
            0 => self.finish(),
            quadwords => self.phase = Phase::Direct { quadwords },
        }
        taken
    }
}
