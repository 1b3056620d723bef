use twinstep_iop::{Buttons, Iop, Irq, PadState};

use crate::wait_for;

/// Sends one command through the registers, and gives the reply if there was one.
fn send(iop: &mut Iop, port: u32, bytes: &[u8]) -> Option<Vec<u8>> {
    let length = bytes.len() as u32;
    iop.write32(0x1f80_8268, 0x3bc);
    iop.write32(0x1f80_8240 + 8 * port, 0xffc0_0505);
    iop.write32(0x1f80_8200, length << 18 | length << 8 | 0x40 | port);
    for &byte in bytes {
        iop.write8(0x1f80_8260, byte);
    }
    iop.write32(0x1f80_8268, 0x3b1);
    // At 250 kHz a byte takes 36 microseconds.
    assert_eq!(wait_for(iop, Irq::Sio2) / 1327, u64::from(length));
    let status = iop.read32(0x1f80_826c);
    assert!(matches!(status, 0x1100 | 0x1_d100));
    (status == 0x1100).then(|| bytes.iter().map(|_| iop.read8(0x1f80_8264)).collect())
}

fn configure(iop: &mut Iop, command: u8, arguments: [u8; 6]) {
    send(iop, 0, &[1, 0x43, 0, 1, 0]).unwrap();
    assert_eq!(send(iop, 0, &[&[1, command, 0], &arguments[..]].concat()).unwrap()[1], 0xf3);
    send(iop, 0, &[1, 0x43, 0, 0, 0x5a, 0x5a, 0x5a, 0x5a, 0x5a]).unwrap();
}

fn poll(iop: &mut Iop, length: usize, motors: [u8; 2]) -> Vec<u8> {
    let mut bytes = vec![1, 0x42, 0, motors[0], motors[1]];
    bytes.resize(length, 0);
    send(iop, 0, &bytes).unwrap()
}

#[test]
fn a_pad_goes_from_digital_to_analog_to_pressures() {
    let mut iop = Iop::new();
    let mut state =
        PadState { buttons: Buttons::CROSS | Buttons::UP, left: [1, 2], ..Default::default() };
    state.pressure[6] = 40;
    iop.set_pad(0, Some(state));
    assert_eq!(poll(&mut iop, 5, [0; 2]), [0xff, 0x41, 0x5a, 0xef, 0xbf]);
    configure(&mut iop, 0x44, [1, 3, 0, 0, 0, 0]);
    assert_eq!(poll(&mut iop, 9, [0; 2]), [0xff, 0x73, 0x5a, 0xef, 0xbf, 127, 127, 1, 2]);
    configure(&mut iop, 0x4f, [0xff, 0xff, 3, 0, 0, 0]);
    let report = poll(&mut iop, 21, [0; 2]);
    assert_eq!((report[1], &report[9..]), (0x79, &[0, 0, 255, 0, 0, 0, 40, 0, 0, 0, 0, 0][..]));
}

#[test]
fn motors_run_only_once_mapped() {
    let mut iop = Iop::new();
    poll(&mut iop, 5, [1, 200]);
    assert_eq!(iop.rumble(0), [0, 0]);
    configure(&mut iop, 0x4d, [0, 1, 0xff, 0xff, 0xff, 0xff]);
    poll(&mut iop, 5, [1, 200]);
    assert_eq!(iop.rumble(0), [255, 200]);
}

#[test]
fn the_analog_button_works_until_the_mode_is_locked() {
    let mut iop = Iop::new();
    let press = |iop: &mut Iop| {
        iop.set_pad(0, Some(PadState { analog_button: true, ..Default::default() }));
        iop.set_pad(0, Some(PadState::default()));
        poll(iop, 5, [0; 2])[1]
    };
    assert_eq!(press(&mut iop), 0x73);
    configure(&mut iop, 0x44, [1, 3, 0, 0, 0, 0]);
    assert_eq!(press(&mut iop), 0x73);
}

#[test]
fn an_empty_port_and_a_multitap_do_not_answer() {
    let mut iop = Iop::new();
    assert_eq!(send(&mut iop, 1, &[1, 0x42, 0, 0, 0]), None);
    assert_eq!(send(&mut iop, 0, &[0x21, 0x12, 0, 0, 0, 0]), None);
}

#[test]
fn only_an_analog_pad_says_which_bytes_it_can_report() {
    let mut iop = Iop::new();
    for (analog, mask) in [(0, [0, 0, 0]), (1, [0xff, 0xff, 3])] {
        configure(&mut iop, 0x44, [analog, 0, 0, 0, 0, 0]);
        send(&mut iop, 0, &[1, 0x43, 0, 1, 0]).unwrap();
        assert_eq!(send(&mut iop, 0, &[1, 0x41, 0, 0, 0, 0, 0, 0, 0]).unwrap()[3..6], mask);
    }
}

#[test]
fn motors_can_be_swapped_and_the_small_one_reads_one_bit() {
    let mut iop = Iop::new();
    configure(&mut iop, 0x4d, [1, 0, 0xff, 0xff, 0xff, 0xff]);
    for (speeds, motors) in [([0x40, 2], [0, 0x40]), ([0x80, 3], [0xff, 0x80])] {
        poll(&mut iop, 5, speeds);
        assert_eq!(iop.rumble(0), motors);
    }
}

#[test]
fn the_controller_interrupts_again_only_once_acknowledged() {
    let mut iop = Iop::new();
    for (acknowledged, raised) in [(0, true), (1, false), (0, true)] {
        iop.write32(0x1f80_8268, 0x3b1);
        iop.idle(iop.cycle + 1000);
        assert_eq!((iop.read32(0x1f80_8280), iop.intc.stat != 0), (1, raised));
        iop.write32(0x1f80_1070, 0);
        iop.write32(0x1f80_8280, acknowledged);
    }
}
