//! LIBSD: the SPU2's registers by name, its transfers and its reverb settings.

mod effects;
mod pitch;
mod registers;
mod transfers;

use serde::{Deserialize, Serialize};

use crate::iop::builtin::{Library, Module, exports};
use crate::iop::sys::{Callback, OK, Outcome, Sys, done};
use registers::{self as reg, Entry, read, write};
pub use transfers::Step;

pub const LIBSD: Module = Module {
    file: "LIBSD",
    name: "Sound_Device_Library",
    version: 0x104,
    libraries: &[Library {
        name: "libsd",
        version: 0x104,
        exports: exports![
            2 "sceSdQuit" => quit,
            4 "sceSdInit" => |sys| init(sys, sys.arg(0) & 1 == 0),
            5 "sceSdSetParam" => single::<0x01>,
            6 "sceSdGetParam" => single::<0x11>,
            7 "sceSdSetSwitch" => single::<0x02>,
            8 "sceSdGetSwitch" => single::<0x12>,
            9 "sceSdSetAddr" => single::<0x03>,
            10 "sceSdGetAddr" => single::<0x13>,
            11 "sceSdSetCoreAttr" => single::<0x04>,
            12 "sceSdGetCoreAttr" => single::<0x14>,
            13 "sceSdNote2Pitch" => |sys| done(pitch::of_note(sys.args().map(|arg| arg as u16))),
            14 "sceSdPitch2Note" => |sys| done(pitch::to_note(sys.args().map(|arg| arg as u16))),
            15 "sceSdProcBatch" => |sys| batch(sys, None),
            16 "sceSdProcBatchEx" => |sys| batch(sys, Some(sys.arg(3))),
            17 "sceSdVoiceTrans" => transfers::voice,
            18 "sceSdBlockTrans" => transfers::block,
            19 "sceSdVoiceTransStatus" => transfers::voice_status,
            20 "sceSdBlockTransStatus" => |sys| done(transfers::block_status(sys, sys.arg(0) & 1)),
            21 "sceSdSetTransCallback" => |sys| transfers::set_handler(sys, false),
            22 "sceSdSetIRQCallback" => |sys| set_irq_handler(sys, false),
            23 "sceSdSetEffectAttr" => effects::set,
            24 "sceSdGetEffectAttr" => effects::get,
            25 "sceSdClearEffectWorkArea" => |sys| effects::clear(sys, sys.arg(0) & 1, sys.arg(2)),
            26 "sceSdSetTransIntrHandler" => |sys| transfers::set_handler(sys, true),
            27 "sceSdSetSpu2IntrHandler" => |sys| set_irq_handler(sys, true),
        ],
    }],
    ..Module::EMPTY
};

pub const CLEARSPU: Module =
    Module { file: "CLEARSPU", name: "clearspu", start: silence, ..Module::EMPTY };

/// A block that loops on itself in silence, where idle voices rest.
const SILENT_BLOCK: u32 = 0x5000;
const ALL_VOICES: u32 = 0xff_ffff;
/// A batch entry's voice that stands for each voice of a mask.
const EACH_VOICE: u16 = 0x3e;
const LONGEST_BATCH: u32 = 0x4000;

/// A guest's handler. The later kind is told which core it is for, before its own argument.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Listener {
    callback: Callback,
    told_core: bool,
}

impl Listener {
    fn call(self, sys: &mut Sys, core: u32) -> Outcome {
        match self.callback {
            Callback { function: 0, .. } => done(1),
            callback if self.told_core => {
                sys.then(crate::iop::Step::Give(1)).set_reg(crate::iop::sys::GP, callback.gp);
                sys.call(callback.function, &[core, callback.argument])
            }
            callback => sys.then(crate::iop::Step::Give(1)).call_back(callback),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    channels: [transfers::Channel; 2],
    effects: [effects::Settings; 2],
    irq_listener: Listener,
    digital_output: u16,
}

fn set_irq_handler(sys: &mut Sys, told_core: bool) -> Outcome {
    let callback = sys.callback(sys.arg(0), if told_core { sys.arg(1) } else { 0 });
    let new = Listener { callback, told_core };
    done(std::mem::replace(&mut sys.k.rom.sound.irq_listener, new).callback.function)
}

/// Stops every voice and stream.
fn silence(sys: &mut Sys) {
    for core in 0..2 {
        transfers::stop(sys, core);
        write(sys, core, reg::ATTR, reg::ATTR_ON);
        transfers::put(sys, core, SILENT_BLOCK, &[7; 16]);
        for voice in 0..24 {
            let entry = |kind: u16| Entry(kind << 8 | voice << 1 | core as u16);
            for (kind, value) in [(0, 0), (1, 0), (2, 0x3fff), (3, 0), (4, 0), (5, 0)] {
                entry(kind).set_parameter(sys, value);
            }
            // ps2sdk's libsd parks the voices by keying them on, waiting, and keying them off. This
            // call takes no time, in which a key-off would be lost.
            for kind in [reg::START_ADDRESS, reg::LOOP_ADDRESS, reg::NEXT_ADDRESS] {
                entry(kind).set_address(sys, SILENT_BLOCK);
            }
        }
        let switches = [(0x13, 0), (0x14, 0), (0x16, ALL_VOICES), (0x17, 0)];
        for (kind, voices) in switches {
            Entry(kind << 8 | core as u16).set_switch(sys, voices);
        }
    }
}

/// A warm start keeps the reverb and the master volumes.
fn init(sys: &mut Sys, cold: bool) -> Outcome {
    silence(sys);
    let effects = if cold { Default::default() } else { sys.k.rom.sound.effects };
    sys.k.rom.sound = State { effects, ..State::default() };
    for (offset, value) in [(0x7c0, 0xc032), (0x7c6, 0x900), (0x7c8, 0x200), (0x7ca, 8)] {
        write(sys, 0, offset, value);
    }
    for core in 0..2 {
        let entry = |kind: u16| Entry(kind << 8 | core as u16);
        // Core 1 mixes core 0's output in.
        let (input, mix) = if core == 1 { (0x7fff, 0xffc) } else { (0, 0xff0) };
        let effect = if cold { 0 } else { reg::ATTR_EFFECT };
        write(sys, core, reg::ATTR, reg::ATTR_ON | reg::ATTR_UNMUTED | effect | core as u16);
        for kind in 0x18..=0x1b {
            entry(kind).set_switch(sys, ALL_VOICES);
        }
        for (kind, value) in [(0x08, mix), (0x0d, input), (0x0e, input), (0x0f, 0), (0x10, 0)] {
            entry(kind).set_parameter(sys, value);
        }
        if cold {
            (0x09..=0x0c).for_each(|kind| entry(kind).set_parameter(sys, 0));
            entry(reg::EFFECT_END).set_address(sys, (0xe + core) << 17);
            effects::place(sys, core, 0);
        }
    }
    transfers::take_interrupts(sys);
    OK
}

fn quit(sys: &mut Sys) -> Outcome {
    (0..2).for_each(|core| transfers::stop(sys, core));
    sys.k.rom.sound = State::default();
    OK
}

/// One call, by its number in a batch.
fn apply(sys: &mut Sys, function: u16, entry: Entry, value: u32) -> Option<u32> {
    match function {
        0x01 => entry.set_parameter(sys, value as u16),
        0x02 => entry.set_switch(sys, value),
        0x03 => entry.set_address(sys, value),
        0x04 => entry.set_attribute(sys, value as u16),
        0x11 => return Some(entry.parameter(sys).into()),
        0x12 => return Some(entry.switch(sys)),
        0x13 => return Some(entry.address(sys)),
        0x14 => return Some(entry.attribute(sys).into()),
        _ => return None,
    }
    Some(0)
}

fn single<const FUNCTION: u16>(sys: &mut Sys) -> Outcome {
    let [entry, value] = sys.args();
    done(apply(sys, FUNCTION, Entry(entry as u16), value).unwrap_or(0))
}

/// Gives the number of calls made, or its complement if one was not understood.
fn batch(sys: &mut Sys, voices: Option<u32>) -> Outcome {
    let [list, results, count] = sys.args();
    let mut made = 0u32;
    for index in 0..count.min(LONGEST_BATCH) {
        let [head, value] = sys.words(list.wrapping_add(8 * index));
        let (function, entry) = (head as u16, (head >> 16) as u16);
        let entries: Vec<u16> = match voices {
            Some(mask) if entry & EACH_VOICE == EACH_VOICE && matches!(function & !0x10, 1 | 3) => {
                let chosen = (0..24).filter(|voice| mask >> voice & 1 != 0);
                chosen.map(|voice| entry & !EACH_VOICE | voice << 1).collect()
            }
            _ => vec![entry],
        };
        for entry in entries {
            let mut result = 0;
            match function {
                0x05 => sys.put_word(value, entry.into()),
                0x06 => sys.send_to_ee(value, entry.to_le_bytes()),
                0x07 => {
                    let bytes = sys.bytes(results, entry.into()).to_vec();
                    sys.send_to_ee(value, &bytes);
                }
                _ => match apply(sys, function, Entry(entry), value) {
                    Some(value) => result = value,
                    None => return done(!made),
                },
            }
            if results != 0 {
                sys.put_field(results, made, result);
            }
            made += 1;
        }
    }
    done(made)
}

/// The SPU2's own interrupt: an IRQ address was reached.
fn interrupt(sys: &mut Sys) -> Outcome {
    let cores = u32::from(read(sys, 0, reg::IRQ_INFO) >> 2 & 3);
    for core in (0..2).filter(|core| cores >> core & 1 != 0) {
        reg::change_attr(sys, core, reg::ATTR_IRQ, 0);
    }
    if cores == 0 { done(1) } else { sys.k.rom.sound.irq_listener.call(sys, cores) }
}
