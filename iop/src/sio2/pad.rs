//! A DualShock 2, as seen on the wire.

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// Set means pressed. The bits are in the pad's own order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Buttons: u16 {
        const SELECT = 1 << 0;
        const L3 = 1 << 1;
        const R3 = 1 << 2;
        const START = 1 << 3;
        const UP = 1 << 4;
        const RIGHT = 1 << 5;
        const DOWN = 1 << 6;
        const LEFT = 1 << 7;
        const L2 = 1 << 8;
        const R2 = 1 << 9;
        const L1 = 1 << 10;
        const R1 = 1 << 11;
        const TRIANGLE = 1 << 12;
        const CIRCLE = 1 << 13;
        const CROSS = 1 << 14;
        const SQUARE = 1 << 15;
    }
}

/// What the player's hands are doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PadState {
    pub buttons: Buttons,
    /// x and y; 0 is left and up.
    pub left: [u8; 2],
    pub right: [u8; 2],
    /// In the order of [`Self::PRESSURE_ORDER`]. A pressed button left at 0 is fully pressed.
    pub pressure: [u8; 12],
    /// The ANALOG button, which switches modes unless the program has locked them.
    pub analog_button: bool,
}

impl PadState {
    /// Some programs take 128 for a push.
    pub const CENTRE: u8 = 127;
    pub const PRESSURE_ORDER: [Buttons; 12] = [
        Buttons::RIGHT,
        Buttons::LEFT,
        Buttons::UP,
        Buttons::DOWN,
        Buttons::TRIANGLE,
        Buttons::CIRCLE,
        Buttons::CROSS,
        Buttons::SQUARE,
        Buttons::L1,
        Buttons::R1,
        Buttons::L2,
        Buttons::R2,
    ];

    /// The eighteen bytes of a full report.
    fn report(&self) -> impl Iterator<Item = u8> {
        let pressures =
            Self::PRESSURE_ORDER.iter().zip(self.pressure).map(|(&button, pressure)| {
                match (self.buttons.contains(button), pressure) {
                    (false, _) => 0,
                    (true, 0) => 0xff,
                    (true, _) => pressure,
                }
            });
        let released = (!self.buttons.bits()).to_le_bytes();
        released.into_iter().chain(self.right).chain(self.left).chain(pressures)
    }
}

impl Default for PadState {
    fn default() -> Self {
        Self {
            buttons: Buttons::empty(),
            left: [Self::CENTRE; 2],
            right: [Self::CENTRE; 2],
            pressure: [0; 12],
            analog_button: false,
        }
    }
}

/// Masks of the report's bytes.
const DIGITAL_REPORT: u32 = 0x3;
const ANALOG_REPORT: u32 = 0x3f;
const FULL_REPORT: u32 = 0x3_ffff;
const CONFIGURATION_ID: u8 = 0xf3;
const UNMAPPED: [u8; 6] = [0xff; 6];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pad {
    state: PadState,
    analog: bool,
    locked: bool,
    configuring: bool,
    report_mask: u32,
    /// Which motor each of a poll's first six bytes drives.
    motor_map: [u8; 6],
    motors: [u8; 2],
}

impl Default for Pad {
    fn default() -> Self {
        Self {
            state: PadState::default(),
            analog: false,
            locked: false,
            configuring: false,
            report_mask: DIGITAL_REPORT,
            motor_map: UNMAPPED,
            motors: [0; 2],
        }
    }
}

impl Pad {
    pub fn motors(&self) -> [u8; 2] {
        self.motors
    }

    pub fn state(&self) -> PadState {
        self.state
    }

    pub fn set_state(&mut self, state: PadState) {
        if state.analog_button && !self.state.analog_button && !self.locked {
            self.set_mode(!self.analog);
            (self.motor_map, self.motors) = (UNMAPPED, [0; 2]);
        }
        self.state = state;
    }

    fn set_mode(&mut self, analog: bool) {
        self.analog = analog;
        self.report_mask = if analog { ANALOG_REPORT } else { DIGITAL_REPORT };
    }

    /// The type in the high four bits, and the report's length in halfwords.
    fn id(&self) -> u8 {
        let halfwords = self.report_mask.count_ones().div_ceil(2) as u8;
        match (self.configuring, self.analog) {
            (true, _) => CONFIGURATION_ID,
            (false, true) => 0x70 | halfwords,
            (false, false) => 0x40 | halfwords,
        }
    }

    fn report(&self) -> Vec<u8> {
        let mask = if self.configuring { ANALOG_REPORT } else { self.report_mask };
        let mut state = self.state;
        if !self.analog {
            state.buttons -= Buttons::L3 | Buttons::R3;
        }
        let wanted = state.report().enumerate().filter(|(index, _)| mask >> index & 1 != 0);
        let mut report: Vec<u8> = wanted.map(|(_, byte)| byte).collect();
        report.resize(report.len().next_multiple_of(2), 0);
        report
    }

    pub(super) fn exchange(&mut self, sent: &[u8]) -> Option<Vec<u8>> {
        let arguments: [u8; 6] = std::array::from_fn(|i| sent.get(3 + i).copied().unwrap_or(0));
        let header = [0xff, self.id(), 0x5a];
        let body = match (*sent.get(1)?, self.configuring) {
            (0x42, _) => {
                self.drive_motors(arguments);
                self.report()
            }
            (0x43, false) => {
                let report = self.report();
                self.configuring = arguments[0] == 1;
                report
            }
            (command, true) => self.configure(command, arguments)?.to_vec(),
            (_, false) => return None,
        };
        Some([&header, &body[..]].concat())
    }

    fn drive_motors(&mut self, speeds: [u8; 6]) {
        for (motor, speed) in self.motor_map.into_iter().zip(speeds) {
            match motor {
                0 => self.motors[0] = (speed & 1) * 0xff,
                1 => self.motors[1] = speed,
                _ => {}
            }
        }
    }

    fn configure(&mut self, command: u8, arguments: [u8; 6]) -> Option<[u8; 6]> {
        let [first, second, third, ..] = arguments;
        let [mask0, mask1, mask2, _] = FULL_REPORT.to_le_bytes();
        Some(match (command, first) {
            // Sets a pressure sensor's reference level.
            (0x40, _) => [0, 0, 2, 0, 0, 0x5a],
            // Which bytes a report can have.
            (0x41, _) if self.analog => [mask0, mask1, mask2, 0, 0, 0x5a],
            (0x43, _) => {
                self.configuring = first == 1;
                [0; 6]
            }
            (0x44, _) => {
                if first < 2 {
                    self.set_mode(first == 1);
                }
                self.locked = second == 3;
                [0; 6]
            }
            // Model, modes, current mode, motors, motor combinations.
            (0x45, _) => [3, 2, self.analog.into(), 2, 1, 0],
            // A motor's function, subfunction, data size and current.
            (0x46, 0) => [0, 0, 1, 2, 0, 10],
            (0x46, 1) => [0, 0, 1, 1, 1, 20],
            // The motors that can run together.
            (0x47, 0) => [0, 0, 2, 0, 1, 0],
            // A mode's type.
            (0x4c, 0) => [0, 0, 0, 4, 0, 0],
            (0x4c, 1) => [0, 0, 0, 7, 0, 0],
            (0x4d, _) => {
                self.motors = [0; 2];
                std::mem::replace(&mut self.motor_map, arguments)
            }
            (0x4f, _) => {
                if self.analog {
                    let mask = u32::from_le_bytes([first, second, third, 0]);
                    self.report_mask = mask & FULL_REPORT | DIGITAL_REPORT;
                }
                [0, 0, 0, 0, 0, 0x5a]
            }
            (0x40..=0x4f, _) => [0; 6],
            _ => return None,
        })
    }
}
