//! The driver's side of one pad: one command on the wire each field, and the record that the EE reads.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use twinstep_iop::Iop;

use crate::iop::memory::bytes_of;

const POLL: u8 = 0x42;
const CONFIGURE: u8 = 0x43;
pub const SET_REFERENCE: u8 = 0x40;
pub const QUERY_MASK: u8 = 0x41;
pub const SET_MODE: u8 = 0x44;
pub const QUERY_MODEL: u8 = 0x45;
const QUERY_MOTOR: u8 = 0x46;
const QUERY_COMBINATION: u8 = 0x47;
const QUERY_MODE: u8 = 0x4c;
pub const MAP_MOTORS: u8 = 0x4d;
pub const SET_MASK: u8 = 0x4f;

const DISCONNECTED: u8 = 0;
const EXECUTING: u8 = 5;
const STABLE: u8 = 6;
const REQUEST_COMPLETE: u8 = 0;
const REQUEST_FAILED: u8 = 1;
const REQUEST_BUSY: u8 = 2;
const TASK_POLLING: u8 = 1;
const TASK_QUERYING: u8 = 2;
const CONFIGURABLE: u8 = 2;

/// A command and its six arguments.
pub type Order = (u8, [u8; 6]);

pub fn order(command: u8, first: u8) -> Order {
    (command, [first, 0, 0, 0, 0, 0])
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Port {
    /// The EE's two records, which are written in turn.
    area: u32,
    frame: u32,
    /// What is still to be sent before polling goes on.
    orders: VecDeque<Order>,
    request: u8,
    /// The last poll's reply from its ID on; empty with no pad.
    report: Vec<u8>,
    /// Model, modes, current mode, motors, and combinations of motors.
    model: [u8; 5],
    motors: [[u8; 4]; 4],
    combinations: [[u8; 4]; 4],
    modes: [u16; 4],
    mask: u32,
    motor_map: [u8; 6],
    pub motor_speeds: [u8; 6],
}

impl Port {
    pub fn new(area: u32) -> Self {
        Self { area, ..Self::default() }
    }

    pub fn is_stable(&self) -> bool {
        !self.report.is_empty() && self.orders.is_empty()
    }

    /// Queues commands that need the pad's configuration mode. Gives 1 if they were taken.
    pub fn request(&mut self, orders: impl IntoIterator<Item = Order>) -> u32 {
        if !self.is_stable() {
            return 0;
        }
        self.orders.push_back(order(CONFIGURE, 1));
        self.orders.extend(orders);
        self.orders.extend([order(CONFIGURE, 0), order(POLL, 0)]);
        self.request = REQUEST_BUSY;
        1
    }

    /// A field's exchange with the pad.
    pub fn tick(&mut self, iop: &mut Iop, port: usize, slot: usize) {
        let queued = self.orders.pop_front();
        let (command, arguments) = queued.unwrap_or((POLL, self.motor_speeds));
        let mut sent = [&[0x01, command, 0], &arguments[..]].concat();
        sent.resize(21, 0);
        let Some(reply) = iop.sio2.exchange(port, &sent).filter(|_| slot == 0) else {
            let request = if self.request == REQUEST_BUSY { REQUEST_FAILED } else { self.request };
            *self = Self { frame: self.frame, request, ..Self::new(self.area) };
            return;
        };
        let (id, index) = (reply[1], arguments[0] as usize % 4);
        let [a, b, c, d, e, f] = std::array::from_fn(|at| reply[3 + at]);
        match command {
            POLL => {
                let is_new = queued.is_none() && self.report.first() != Some(&id);
                self.report = [&[id], &reply[3..3 + (2 * (id as usize & 15)).min(18)]].concat();
                self.request = REQUEST_COMPLETE;
                if is_new {
                    self.learn();
                }
            }
            QUERY_MODEL => self.model = [a, b, c, d, e],
            QUERY_MOTOR => self.motors[index] = [c, d, e, f],
            QUERY_COMBINATION => self.combinations[index] = [c, d, e, f],
            QUERY_MODE => self.modes[index] = u16::from_be_bytes([c, d]),
            QUERY_MASK => self.mask = u32::from_le_bytes([a, b, c, d]),
            MAP_MOTORS => self.motor_map = arguments,
            _ => {}
        }
    }

    /// A pad has come, or changed its mode by itself.
    fn learn(&mut self) {
        self.motor_map = [0xff; 6];
        self.request([
            order(QUERY_MODEL, 0),
            order(QUERY_MOTOR, 0),
            order(QUERY_MOTOR, 1),
            order(QUERY_COMBINATION, 0),
            order(QUERY_MODE, 0),
            order(QUERY_MODE, 1),
            order(QUERY_MASK, 0),
        ]);
    }

    pub fn button_mask(&self) -> u32 {
        if self.is_stable() { self.mask } else { 0 }
    }

    /// With index -1, the number of motors; else a motor's property, counted from 1.
    pub fn motor_info(&self, index: u32, property: u32) -> u32 {
        self.table_info(
            &self.motors[..self.model[3].min(4) as usize],
            index,
            property.wrapping_sub(1),
        )
    }

    /// With index -1, the number of combinations; else its size (-1) or a motor in it.
    pub fn combination_info(&self, index: u32, place: u32) -> u32 {
        let combinations = &self.combinations[..self.model[4].min(4) as usize];
        self.table_info(combinations, index, place.wrapping_add(1))
    }

    fn table_info(&self, table: &[[u8; 4]], row: u32, column: u32) -> u32 {
        match table.get(row as usize).and_then(|row| row.get(column as usize)) {
            _ if !self.is_stable() => 0,
            _ if row == !0 => table.len() as u32,
            cell => cell.map_or(!0, |&cell| cell.into()),
        }
    }

    /// The current type (1), its long form (2), the current mode (3) or the table of modes (4).
    pub fn mode_info(&self, what: u32, index: u32) -> u32 {
        let mode = |index: u32| self.modes.get(index as usize).map_or(0, |&mode| mode.into());
        match what {
            _ if !self.is_stable() => 0,
            1 => u32::from(self.report[0] >> 4),
            2 => mode(self.model[2].into()),
            3 => self.model[2].into(),
            4 if index == !0 => self.model[1].into(),
            4 => mode(index),
            _ => !0,
        }
    }

    /// The next record, in the old 64-byte form or the 128-byte one, and where it goes.
    pub fn record(&mut self, long: bool) -> (u32, Vec<u8>) {
        self.frame = self.frame.wrapping_add(1);
        let ready = self.is_stable();
        let state = match (ready, self.report.is_empty()) {
            (true, _) => STABLE,
            (false, true) => DISCONNECTED,
            (false, false) => EXECUTING,
        };
        let mut data = if ready { [&[0], &self.report[..]].concat() } else { vec![0xff] };
        data.resize(32, 0);
        let length = if ready { 32 } else { 0 };
        let [model, modes, mode, motors, combinations] = self.model;
        let configurable = if model == 0 { 0 } else { CONFIGURABLE };
        let mut record = if long {
            let id = self.report.first().copied().unwrap_or(0);
            let task = if ready { TASK_POLLING } else { TASK_QUERYING };
            [
                &data[..],
                &self.motor_speeds,
                &[0; 2],
                &self.motor_map,
                &[0; 2],
                self.motors.as_flattened(),
                self.combinations.as_flattened(),
                self.modes.map(u16::to_le_bytes).as_flattened(),
                &bytes_of(&[self.frame, 0, length]),
                &[configurable, id, model, ready.into(), modes, mode, motors, combinations],
                &[0, mode, 0, 6, state, self.request, task],
            ]
            .concat()
        } else {
            [
                &self.frame.to_le_bytes()[..],
                &[state, self.request, ready.into(), 0],
                &data,
                &length.to_le_bytes(),
                &[0, configurable, model, 1],
            ]
            .concat()
        };
        record.resize(if long { 128 } else { 64 }, 0);
        (self.area.wrapping_add(self.frame % 2 * record.len() as u32), record)
    }
}
