//! The registers at 0x1f40_2000, and the N commands: those that move the head and take time.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{COMMAND_CYCLES, DMA_CYCLES_PER_WORD, Drive, SectorFormat, Spindle, error, status};
use crate::dma::Channel;
use crate::{Iop, Irq, NEVER};

const MOST_PARAMETERS: usize = 16;
/// The drive waits for DMA when it has this much undelivered.
const BUFFER_BYTES: usize = 32 * 2352;
const READY: u8 = 0x48;
const BUSY: u8 = 0x88;
/// Beside [`READY`]: the last command ended with an error.
const FAILED: u8 = 0x01;
const NO_RESULT: u8 = 0x40;
const COMMAND_COMPLETE: u8 = 0x01;
/// From the end of a command's DMA to its interrupt. Drivers rely on that order.
const AFTER_DMA_CYCLES: u64 = 128;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Work {
    /// The command ends when its time is up and its data has gone.
    Finishing,
    /// This sector is passing under the head.
    Reading { lba: u32, left: u32, format: SectorFormat },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Registers {
    n_command: u8,
    n_parameters: Vec<u8>,
    s_command: u8,
    s_parameters: Vec<u8>,
    s_result: VecDeque<u8>,
    /// What the command in progress is going to end with.
    error: u8,
    /// Reading it clears it, but not `failed`.
    error_register: u8,
    failed: bool,
    /// The bits of each status since the driver last asked about the tray.
    pub past_status: u8,
    interrupts: u8,
    work: Option<Work>,
    due: Option<u64>,
    data: VecDeque<u8>,
}

impl Drive {
    #[inline]
    pub(crate) fn due(&self) -> u64 {
        self.registers.due.unwrap_or(NEVER)
    }

    /// Drops the command in progress.
    pub fn abort(&mut self, now: u64) {
        self.registers = Registers::default();
        self.mechanism.interrupt(now);
    }

    fn status(&self, now: u64) -> u8 {
        match self.registers.work {
            Some(Work::Reading { .. }) if now < self.mechanism.arrival => status::SEEKING,
            Some(Work::Reading { .. }) => status::READING,
            Some(Work::Finishing) if matches!(self.registers.n_command, 0x02 | 0x05) => {
                status::SEEKING
            }
            _ => self.resting_status(),
        }
    }

    /// After a read error, cdvdman tries again more slowly until the low four bits are 0.
    fn speed_register(&self) -> u8 {
        match (self.mechanism.spindle.step(), self.holds_dvd()) {
            _ if self.resting_status() != status::PAUSED => 0,
            (0, true) => 0x12,
            (0, false) => 4,
            (speed, true) => speed + 0x0f,
            (speed, false) => speed - 1,
        }
    }

    fn finish_at(&mut self, time: u64, error: u8) {
        let registers = &mut self.registers;
        (registers.work, registers.due, registers.error) =
            (Some(Work::Finishing), Some(time), error);
    }

    fn read_next(&mut self, lba: u32, left: u32, format: SectorFormat, now: u64) {
        if left == 0 || self.check(lba) != error::NONE {
            return self.finish_at(now, if left == 0 { error::NONE } else { self.check(lba) });
        }
        self.registers.work = Some(Work::Reading { lba, left, format });
        self.registers.due = Some(self.time_read(lba, 1, now));
    }

    /// Returns whether the command is known.
    fn n_command(&mut self, command: u8, now: u64) -> bool {
        let mut p = std::mem::take(&mut self.registers.n_parameters);
        p.resize(MOST_PARAMETERS, 0);
        let [lba, count] =
            [0, 4].map(|at| u32::from_le_bytes([p[at], p[at + 1], p[at + 2], p[at + 3]]));
        self.registers.n_command = command;
        self.registers.data.clear();
        let (given, now) = (now, now + COMMAND_CYCLES);
        let (time, error) = match command {
            0x01..=0x0f if self.medium().is_none() => (now, self.check(0)),
            0x07 if self.holds_dvd() => (now, error::WRONG_KIND_OF_DISC),
            0x08 if !self.holds_dvd() => (now, error::WRONG_KIND_OF_DISC),
            // A DVD has one size of sector, and a CD three.
            0x06 | 0x08 if p[10] > if self.holds_dvd() { 0 } else { 2 } => (now, error::PARAMETER),
            // No operation, pause, and spindle control.
            0x00 | 0x01 | 0x04 | 0x0f => (now, error::NONE),
            0x02 => (self.time_seek(0, now), self.check(0)),
            0x03 => (self.time_stop(now), error::NONE),
            0x05 => (self.time_seek(lba, now), self.check(lba)),
            0x06..=0x08 => {
                let format = match (command, p[10]) {
                    (0x08, _) => SectorFormat::Dvd2064,
                    (0x07, _) => SectorFormat::Cd2352,
                    (_, 1) => SectorFormat::Cd2328,
                    (_, 2) => SectorFormat::Cd2340,
                    _ => SectorFormat::Data,
                };
                self.set_spindle(Spindle(p[9]));
                match self.check_read(lba) {
                    error::NONE if count == 0 => (now, error::SECTOR_COUNT),
                    error::NONE => {
                        self.read_next(lba, count, format, now);
                        self.registers.past_status |= self.status(given) | status::READING;
                        return true;
                    }
                    error => (now, error),
                }
            }
            0x09 => {
                self.registers.data.extend(self.table_of_contents().unwrap_or_default());
                (now, self.check(0))
            }
            _ => (now, error::COMMAND),
        };
        self.finish_at(time, error);
        self.registers.past_status |= self.status(given);
        error != error::COMMAND
    }
}

fn push_parameter(parameters: &mut Vec<u8>, value: u8) {
    if parameters.len() < MOST_PARAMETERS {
        parameters.push(value);
    }
}

impl Iop {
    pub(crate) fn read_drive(&mut self, offset: u32) -> u8 {
        let drive = &mut self.drive;
        match offset {
            0x04 => drive.registers.n_command,
            0x05 if drive.registers.work.is_some() => BUSY,
            0x05 if drive.registers.failed => READY | FAILED,
            0x05 => READY,
            0x06 => {
                self.poll.forget();
                std::mem::take(&mut drive.registers.error_register)
            }
            0x08 => drive.registers.interrupts,
            0x0a => {
                // A seek turns into a read with no event.
                if self.cycle < drive.mechanism.arrival {
                    self.poll.forget();
                }
                drive.status(self.cycle)
            }
            0x0b => {
                drive.resting_status() | drive.registers.past_status | u8::from(drive.tray_moved)
            }
            0x0c..=0x0e => super::cd_position(drive.mechanism.head)[offset as usize - 0x0c],
            0x0f => drive.disc_type(),
            0x13 => drive.speed_register(),
            0x16 => drive.registers.s_command,
            0x17 if drive.registers.s_result.is_empty() => NO_RESULT,
            0x18 => {
                self.poll.forget();
                drive.registers.s_result.pop_front().unwrap_or(0)
            }
            _ => 0,
        }
    }

    pub(crate) fn write_drive(&mut self, offset: u32, value: u8) {
        let (drive, now) = (&mut self.drive, self.cycle);
        match offset {
            0x04 if drive.registers.work.is_some() => {
                drive.registers.n_parameters.clear();
                self.report_command(error::NOT_READY);
            }
            0x04 if !drive.n_command(value, now) => {
                self.unknowns.note(format!("drive N command {value:#04x}"));
            }
            0x05 => push_parameter(&mut drive.registers.n_parameters, value),
            0x07 if drive.registers.work.is_some() => {
                drive.abort(now);
                drive.finish_at(now + COMMAND_CYCLES, error::ABORTED);
            }
            0x08 => drive.registers.interrupts &= !value,
            0x16 => {
                let parameters = std::mem::take(&mut drive.registers.s_parameters);
                let result = drive.s_command(value, &parameters, now).unwrap_or_else(|| {
                    self.unknowns.note(format!("drive S command {value:#04x}"));
                    vec![0x80]
                });
                (drive.registers.s_command, drive.registers.s_result) = (value, result.into());
            }
            0x17 => push_parameter(&mut drive.registers.s_parameters, value),
            _ => {}
        }
    }

    pub(crate) fn advance_drive(&mut self) {
        let (drive, now) = (&mut self.drive, self.cycle);
        drive.registers.due = None;
        match drive.registers.work {
            Some(Work::Reading { lba, left, format })
                if drive.registers.data.len() < BUFFER_BYTES =>
            {
                match drive.sector(lba, format) {
                    Ok(sector) => {
                        drive.registers.data.extend(sector);
                        drive.read_next(lba + 1, left - 1, format, now);
                    }
                    Err(error) => drive.finish_at(now, error),
                }
            }
            Some(Work::Finishing) if drive.registers.data.is_empty() => {
                drive.registers.work = None;
                self.report_command(self.drive.registers.error);
            }
            _ => {}
        }
        self.request_dma(Channel::Drive);
    }

    fn report_command(&mut self, error: u8) {
        let registers = &mut self.drive.registers;
        (registers.error_register, registers.failed) = (error, error != error::NONE);
        // The line is a level: it gives no new edge until the driver has acknowledged the last.
        if registers.interrupts & COMMAND_COMPLETE == 0 {
            self.intc.raise(Irq::Drive);
        }
        registers.interrupts |= COMMAND_COMPLETE;
    }

    /// Returns how many bytes were delivered.
    pub(crate) fn drive_to_ram(&mut self, span: Range<usize>) -> usize {
        let registers = &mut self.drive.registers;
        let count = span.len().min(registers.data.len());
        for (slot, byte) in self.ram[span].iter_mut().zip(registers.data.drain(..count)) {
            *slot = byte;
        }
        let moved = self.cycle + count as u64 / 4 * DMA_CYCLES_PER_WORD;
        match registers.work {
            _ if count == 0 => {}
            Some(Work::Finishing) => {
                registers.due = registers.due.max(Some(moved + AFTER_DMA_CYCLES));
            }
            Some(Work::Reading { .. }) => registers.due = registers.due.or(Some(moved)),
            None => {}
        }
        count
    }
}
