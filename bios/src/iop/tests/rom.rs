//! The pad, serial and sound modules of `rom0:`.

use twinstep_iop::{Buttons, PadState};

use super::rig::{MILLISECOND, Rig};
use crate::iop::memory::bytes_of;

const AREA: u32 = 0x4000;

pub fn with_modules(names: &[&str]) -> Rig {
    let mut rig = Rig::connected();
    for name in names {
        let path = rig.text(&format!("rom0:{name}"));
        assert!(rig.call("LoadStartModule", &[path, 0, 0, 0]) > 0);
    }
    rig
}

fn holding_cross(rig: &mut Rig) {
    rig.iop
        .set_pad(0, Some(PadState { buttons: Buttons::CROSS, left: [3, 4], ..Default::default() }));
}

/// Lets the driver finish its commands, and gives the newer record.
fn settled(rig: &mut Rig, size: u32, frame: u32) -> Vec<u8> {
    rig.run(250 * MILLISECOND);
    let newer = [AREA, AREA + size].into_iter().max_by_key(|at| rig.ee.word(at + frame));
    rig.ee.bytes(newer.unwrap(), size as usize).to_vec()
}

#[test]
fn the_old_pad_driver_reports_changes_mode_and_notices_unplugging() {
    let mut rig = with_modules(&["SIO2MAN", "PADMAN"]);
    let call = |rig: &mut Rig, words: &[u32]| rig.rpc(0x8000_010f, 1, &bytes_of(words))[3];
    holding_cross(&mut rig);
    assert_eq!(call(&mut rig, &[0x8000_0100, 0, 0, 0, AREA]), 1);
    assert_eq!(settled(&mut rig, 64, 0)[4..12], [6, 0, 1, 0, 0, 0x41, 0xff, 0xbf]);
    call(&mut rig, &[0x8000_0105, 0, 0, 1, 3]);
    assert_eq!(settled(&mut rig, 64, 0)[8..16], [0, 0x73, 0xff, 0xbf, 127, 127, 3, 4]);
    assert_eq!(call(&mut rig, &[0x8000_0108, 0, 0]), 0x3_ffff);
    rig.iop.set_pad(0, None);
    assert_eq!(settled(&mut rig, 64, 0)[4], 0);
}

#[test]
fn the_new_pad_driver_has_tables_pressures_and_rumble() {
    let mut rig = with_modules(&["XSIO2MAN", "XPADMAN"]);
    let mut call = |words: &[u32]| {
        rig.rpc(0x8000_0100, 1, &bytes_of(words));
        holding_cross(&mut rig);
        (settled(&mut rig, 128, 88), rig.iop.rumble(0))
    };
    call(&[0x10, 0, 0, 0, 0x5000]);
    let (record, _) = call(&[1, 0, 0, 0, AREA]);
    assert_eq!(record[48..56], [1, 2, 0, 10, 1, 1, 1, 20]);
    assert_eq!((&record[80..84], &record[112..115]), (&[4, 0, 7, 0][..], &[6, 0, 1][..]));
    call(&[6, 0, 0, 1, 3]);
    let (record, _) = call(&[0x0a, 0, 0, 0xfff]);
    assert_eq!((record[1], record[14], record[105]), (0x79, 0xff, 1));
    call(&[8, 0, 0, 0xffff_0100, 0xffff]);
    assert_eq!(call(&[7, 0, 0, 0x9001, 0]).1, [0xff, 0x90]);
}

#[test]
fn a_guest_s_driver_reaches_the_pad_through_sio2man() {
    let mut rig = with_modules(&["SIO2MAN"]);
    let (sent, reply) = (rig.bytes(&[1, 0x42, 0, 0, 0]), rig.buffer(5));
    let mut record = [0; 37];
    record[10] = 5 << 18 | 5 << 8 | 0x40;
    record[27..31].copy_from_slice(&[5, 5, sent, reply]);
    let record = rig.data(&record);
    holding_cross(&mut rig);
    assert_eq!(rig.call("sio2_transfer", &[record]), 1);
    assert_eq!(
        (rig.word(record), rig.iop.copy_from_ram(reply, 5)),
        (0x1100, vec![0xff, 0x41, 0x5a, 0xff, 0xbf])
    );
}

fn with_sound() -> Rig {
    let mut rig = with_modules(&["LIBSD"]);
    rig.call("sceSdInit", &[0]);
    for entry in [0x980, 0xa80, 0x981, 0xa81] {
        rig.call("sceSdSetParam", &[entry, 0x3fff]);
    }
    rig
}

/// Rising edges in the next tenth of a second.
fn waves(rig: &mut Rig) -> usize {
    rig.run(50 * MILLISECOND);
    rig.iop.take_samples();
    rig.run(130 * MILLISECOND);
    rig.iop.take_samples()[..4800]
        .windows(2)
        .filter(|pair| pair[0][0] < 0 && pair[1][0] >= 0)
        .count()
}

#[test]
fn libsd_starts_with_every_voice_silent_and_parked() {
    let mut rig = with_sound();
    rig.run(10 * MILLISECOND);
    for voice in 0..48 {
        let [level, place] =
            rig.calls([("sceSdGetParam", &[0x500 | voice]), ("sceSdGetAddr", &[0x2240 | voice])]);
        assert_eq!((level, place & !15), (0, 0x5000));
    }
}

#[test]
fn a_voice_plays_at_the_pitch_of_its_note() {
    let mut rig = with_sound();
    // One looping block: a square wave of 28 samples.
    let block = rig.bytes(&[[0x02, 7].as_slice(), &[0x44; 7], &[0xcc; 7]].concat());
    let handler = rig.function(&[], 0);
    let results = rig.calls([
        ("sceSdSetTransIntrHandler", &[1, handler.address, 77]),
        ("sceSdVoiceTrans", &[1, 0, block, 0x6000, 64]),
        ("sceSdVoiceTransStatus", &[1, 1]),
        ("sceSdNote2Pitch", &[60, 0, 48, 0]),
    ]);
    assert_eq!((results, &rig.arguments(handler)[..2]), ([0, 64, 1, 0x800], &[1, 77][..]));
    let set = |function: u32, kind: u32, value| [(kind << 8 | 0x3e) << 16 | function, value];
    let batch = [
        set(1, 0, 0x3fff),
        set(1, 2, 0x800),
        set(1, 3, 0xf),
        set(1, 4, 0x1fc0),
        set(3, 0x20, 0x6000),
    ];
    let batch = rig.data(batch.as_flattened());
    let started = rig.calls([
        ("sceSdProcBatchEx", &[batch, 0, 5, 1 << 9]),
        ("sceSdSetSwitch", &[0x1500, 1 << 9]),
    ]);
    assert_eq!(started[0], 5);
    assert!((85..=86).contains(&waves(&mut rig)));
}

#[test]
fn a_looping_block_transfer_plays_on_and_interrupts_at_each_half() {
    let mut rig = with_sound();
    let square: Vec<i16> =
        (0..4096).map(|index| if index & 32 == 0 { 9000 } else { -9000 }).collect();
    let (ring, handler) = (rig.bytes(bytemuck::cast_slice(&square)), rig.function(&[], 0));
    rig.calls([
        ("sceSdSetParam", &[0xf80, 0x7fff]),
        ("sceSdSetTransCallback", &[0, handler.address]),
        ("sceSdBlockTrans", &[0, 0x10, ring, 8192]),
    ]);
    assert!((74..=75).contains(&waves(&mut rig)));
    assert_eq!(rig.runs(handler), 8);
    let position = rig.call("sceSdBlockTrans", &[0, 2, 0, 0]) as u32;
    assert!((ring..ring + 4096).contains(&position));
}

#[test]
fn a_reverb_mode_takes_its_area_from_the_end_of_memory() {
    let mut rig = with_sound();
    let (hall, back) = (rig.data(&[0, 0x105, 0x2000_1000, 0, 0]), rig.buffer(20));
    let results = rig.calls([
        ("sceSdSetEffectAttr", &[1, hall]),
        ("sceSdGetEffectAttr", &[1, back]),
        ("sceSdGetAddr", &[0x1c01]),
        ("sceSdGetParam", &[0xc81]),
    ]);
    assert_eq!(
        (results, rig.words(back)),
        ([0, 0, 0x20_0000 - 0xade0, 0x2000], [1, 5, 0x2000_1000])
    );
}
