//! SIO2MAN: the serial controller, for pad and card drivers that a program brings.
//!
//! A transfer happens in one piece and its caller then waits out the wire's time, so the lock that
//! the console's module keeps between drivers is not needed.

use crate::iop::Step;
use crate::iop::builtin::{Export, Library, Module, exports};
use crate::iop::sys::{OK, Outcome, Sys, done};

const COMMANDS: u32 = 0x1f80_8200;
const PORT_CONTROL: u32 = 0x1f80_8240;
const FIFO_IN: u32 = 0x1f80_8260;
const FIFO_OUT: u32 = 0x1f80_8264;
const CONTROL: u32 = 0x1f80_8268;
const STATUS: u32 = 0x1f80_826c;
const PORT_STATUS: u32 = 0x1f80_8270;
const FIFO_STATUS: u32 = 0x1f80_8274;
const SEND_POINTER: u32 = 0x1f80_8278;
const RECEIVE_POINTER: u32 = 0x1f80_827c;
const INTERRUPTS: u32 = 0x1f80_8280;
/// More than sixteen commands can move.
const MOST_BYTES: u32 = 0x2400;

pub const SIO2MAN: Module = Module {
    file: "SIO2MAN",
    name: "sio2man",
    version: 0x101,
    libraries: &[Library { name: "sio2man", version: 0x101, exports: EXPORTS.split_at(22).0 }],
    ..Module::EMPTY
};

pub const XSIO2MAN: Module = Module {
    file: "XSIO2MAN",
    version: 0x201,
    libraries: &[Library { name: "sio2man", version: 0x102, exports: EXPORTS }],
    ..SIO2MAN
};

const EXPORTS: &[Export] = exports![
    4 "sio2_ctrl_set" => set::<CONTROL>,
    5 "sio2_ctrl_get" => get::<CONTROL>,
    6 "sio2_stat6c_get" => get::<STATUS>,
    7 "sio2_portN_ctrl1_set" => set_nth::<PORT_CONTROL, 8>,
    8 "sio2_portN_ctrl1_get" => get_nth::<PORT_CONTROL, 8>,
    9 "sio2_portN_ctrl2_set" => set_nth::<{ PORT_CONTROL + 4 }, 8>,
    10 "sio2_portN_ctrl2_get" => get_nth::<{ PORT_CONTROL + 4 }, 8>,
    11 "sio2_stat70_get" => get::<PORT_STATUS>,
    12 "sio2_regN_set" => set_nth::<COMMANDS, 4>,
    13 "sio2_regN_get" => get_nth::<COMMANDS, 4>,
    14 "sio2_stat74_get" => get::<FIFO_STATUS>,
    15 "sio2_unkn78_set" => set::<SEND_POINTER>,
    16 "sio2_unkn78_get" => get::<SEND_POINTER>,
    17 "sio2_unkn7c_set" => set::<RECEIVE_POINTER>,
    18 "sio2_unkn7c_get" => get::<RECEIVE_POINTER>,
    19 "sio2_data_out" => send_byte,
    20 "sio2_data_in" => receive_byte,
    21 "sio2_stat_set" => set::<INTERRUPTS>,
    22 "sio2_stat_get" => get::<INTERRUPTS>,
    23 "sio2_pad_transfer_init" => |_| OK,
    24 "sio2_mc_transfer_init" => |_| OK,
    25 "sio2_transfer" => transfer,
    26 "sio2_transfer_reset" => |_| OK,
    27 "sio2_ctrl_set2" => set::<CONTROL>,
    28 "sio2_ctrl_get2" => get::<CONTROL>,
    29 "sio2_stat6c_get2" => get::<STATUS>,
    30 "sio2_portN_ctrl1_set2" => set_nth::<PORT_CONTROL, 8>,
    31 "sio2_portN_ctrl1_get2" => get_nth::<PORT_CONTROL, 8>,
    32 "sio2_portN_ctrl2_set2" => set_nth::<{ PORT_CONTROL + 4 }, 8>,
    33 "sio2_portN_ctrl2_get2" => get_nth::<{ PORT_CONTROL + 4 }, 8>,
    34 "sio2_stat70_get2" => get::<PORT_STATUS>,
    35 "sio2_regN_set2" => set_nth::<COMMANDS, 4>,
    36 "sio2_regN_get2" => get_nth::<COMMANDS, 4>,
    37 "sio2_stat74_get2" => get::<FIFO_STATUS>,
    38 "sio2_unkn78_set2" => set::<SEND_POINTER>,
    39 "sio2_unkn78_get2" => get::<SEND_POINTER>,
    40 "sio2_unkn7c_set2" => set::<RECEIVE_POINTER>,
    41 "sio2_unkn7c_get2" => get::<RECEIVE_POINTER>,
    42 "sio2_data_out2" => send_byte,
    43 "sio2_data_in2" => receive_byte,
    44 "sio2_stat_set2" => set::<INTERRUPTS>,
    45 "sio2_stat_get2" => get::<INTERRUPTS>,
    46 "sio2_pad_transfer_init2" => |_| OK,
    47 "sio2_mc_transfer_init2" => |_| OK,
    48 "sio2_mtap_transfer_init" => |_| OK,
    49 "sio2_transfer2" => transfer,
    50 "sio2_transfer_reset2" => |_| OK,
    // With no multitap fitted, a multitap driver's handlers could only agree with the defaults.
    51 "sio2_mtap_change_slot_set" => |_| OK,
    52 "sio2_mtap_get_slot_max_set" => |_| OK,
    53 "sio2_mtap_get_slot_max2_set" => |_| OK,
    54 "sio2_mtap_update_slots_set" => |_| OK,
    55 "sio2_mtap_change_slot" => change_slot,
    56 "sio2_mtap_get_slot_max" => |_| done(1),
    57 "sio2_mtap_get_slot_max2" => |_| done(1),
    58 "sio2_mtap_update_slots" => |_| OK,
];

fn get<const REGISTER: u32>(sys: &mut Sys) -> Outcome {
    done(sys.iop.read32(REGISTER))
}

fn set<const REGISTER: u32>(sys: &mut Sys) -> Outcome {
    sys.iop.write32(REGISTER, sys.arg(0));
    OK
}

fn get_nth<const FIRST: u32, const STRIDE: u32>(sys: &mut Sys) -> Outcome {
    done(sys.iop.read32(FIRST + sys.arg(0) % 16 * STRIDE))
}

fn set_nth<const FIRST: u32, const STRIDE: u32>(sys: &mut Sys) -> Outcome {
    sys.iop.write32(FIRST + sys.arg(0) % 16 * STRIDE, sys.arg(1));
    OK
}

fn send_byte(sys: &mut Sys) -> Outcome {
    sys.iop.write8(FIFO_IN, sys.arg(0) as u8);
    OK
}

fn receive_byte(sys: &mut Sys) -> Outcome {
    done(sys.iop.read8(FIFO_OUT).into())
}

/// Four wanted slots (-1 for no change), then four results. Only slot 0 exists.
fn change_slot(sys: &mut Sys) -> Outcome {
    let slots = sys.arg(0);
    let reached = sys.words::<4>(slots).map(|slot| u32::from(slot == 0 || slot == !0));
    sys.put_words(slots.wrapping_add(16), &reached);
    done((reached == [1; 4]).into())
}

/// Word indices in the caller's record.
mod field {
    pub const STATUS: u32 = 0;
    pub const PORT_CONTROL: u32 = 1;
    pub const PORT_STATUS: u32 = 9;
    pub const COMMANDS: u32 = 10;
    pub const FIFO_STATUS: u32 = 26;
    pub const BUFFERS: u32 = 27;
}

fn transfer(sys: &mut Sys) -> Outcome {
    let record = sys.arg(0);
    let [
        in_size,
        out_size,
        input,
        output,
        in_dma,
        in_words,
        in_blocks,
        out_dma,
        out_words,
        out_blocks,
    ] = sys.words(record.wrapping_add(4 * field::BUFFERS));
    let span = |address: u32, words: u32, blocks: u32| {
        let block = 4 * words.clamp(1, MOST_BYTES / 4);
        (
            block as usize,
            if address == 0 { 0 } else { block.saturating_mul(blocks).min(MOST_BYTES) },
        )
    };
    sys.iop.write32(CONTROL, 0x3bc);
    for index in 0..8 {
        let register = PORT_CONTROL + index % 4 * 8 + index / 4 * 4;
        sys.iop.write32(register, sys.field(record, field::PORT_CONTROL + index));
    }
    for index in 0..16 {
        sys.iop.write32(COMMANDS + 4 * index, sys.field(record, field::COMMANDS + index));
    }
    let bytes = sys.bytes(input, in_size.min(MOST_BYTES)).to_vec();
    sys.iop.sio2.write_fifo(&bytes);
    let (block, length) = span(in_dma, in_words, in_blocks);
    let bytes = sys.bytes(in_dma, length).to_vec();
    sys.iop.sio2.write_blocks(&bytes, block);

    let cycles = sys.iop.sio2.queue_cycles();
    sys.iop.sio2.run_queue();

    let bytes: Vec<u8> = (0..out_size.min(MOST_BYTES)).map(|_| sys.iop.read8(FIFO_OUT)).collect();
    sys.put_bytes(output, &bytes);
    let (block, length) = span(out_dma, out_words, out_blocks);
    let mut bytes = vec![0; length as usize];
    sys.iop.sio2.read_blocks(&mut bytes, block);
    sys.put_bytes(out_dma, &bytes);
    for (field, register) in [
        (field::STATUS, STATUS),
        (field::PORT_STATUS, PORT_STATUS),
        (field::FIFO_STATUS, FIFO_STATUS),
    ] {
        let value = sys.iop.read32(register);
        sys.put_field(record, field, value);
    }
    sys.then(Step::Give(1)).delay(cycles)
}
