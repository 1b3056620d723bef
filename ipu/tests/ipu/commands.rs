use proptest::prelude::*;
use twinstep_ipu::Ipu;

use crate::driver::*;

/// A stream from text of ones and zeros, with a tail of ones.
fn bits(text: &str) -> Vec<u8> {
    let mut digits: Vec<u8> = text.bytes().filter(|&c| c != b' ').map(|c| c - b'0').collect();
    digits.resize(digits.len().next_multiple_of(8) + 64, 1);
    digits.chunks(8).map(|byte| byte.iter().fold(0, |byte, bit| byte << 1 | bit)).collect()
}

fn flat(y: u8, cb: u8, cr: u8) -> Vec<u8> {
    [vec![y; 256], vec![cb; 64], vec![cr; 64]].concat()
}

/// An intra macroblock whose DC terms equal their predictors.
const GREY: &str = "100 10 100 10 100 10 100 10 00 10 00 10";
/// The same, with its luma one level above them.
const BRIGHTER: &str = "00 1 10 100 10 100 10 100 10 00 10 00 10";

#[test]
fn the_fifo_takes_eight_and_the_pointer_accounts_for_every_bit() {
    let mut ipu = Ipu::new();
    let data = quadwords(&(0..=255).collect::<Vec<u8>>());
    ipu.write(0, BCLR | 0x68);
    assert_eq!(ipu.read(TOP) >> 63, 1);
    assert_eq!(ipu.push_input(&data), 8);
    assert_eq!((ipu.read(BP), ipu.read(0)), (0x868, 0x0d0e_0f10));
    ipu.write(0, FDEC | 8);
    assert_eq!((ipu.read(BP), ipu.read(0)), (0x2_0670, 0x0e0f_1011));
    assert_eq!(ipu.push_input(&data[8..]), 2);
    ipu.write(0, FDEC | 0x14);
    assert_eq!((ipu.read(BP), ipu.read(TOP), ipu.read(CTRL)), (0x1_0804, 0x0111_2131, 8));
}

#[test]
fn a_command_waits_for_input_and_a_reset_ends_it() {
    let mut ipu = Ipu::new();
    ipu.write(0, FDEC);
    assert_eq!((ipu.read(4), ipu.read(CTRL), ipu.take_interrupt()), (BUSY, BUSY, false));
    ipu.write(CTRL, 1 << 30);
    assert_eq!((ipu.read(0), ipu.read(CTRL), ipu.take_interrupt()), (0, 0, true));
}

#[test]
fn a_command_is_busy_until_its_output_fits_the_fifo() {
    let mut ipu = Ipu::new();
    ipu.push_input(&quadwords(&bits(GREY)));
    ipu.write(0, BDEC | 3 << 26);
    assert_eq!(ipu.read(CTRL), BUSY | 0x3f80);
    let mut out = [0; 48];
    assert_eq!(ipu.pop_output(&mut out[..39]), 39);
    assert_eq!(ipu.read(CTRL) & BUSY, BUSY);
    assert_eq!(ipu.pop_output(&mut out[39..41]), 2);
    assert_eq!(ipu.read(CTRL), 0x3f70);
    assert_eq!(ipu.pop_output(&mut out[41..]), 7);
    assert_eq!(out, [0x0080_0080_0080_0080_0080_0080_0080_0080; 48]);
    assert!(ipu.take_cycles() > 0);
}

#[test]
fn vdec_gives_length_and_value_or_an_error() {
    for (table, code, result) in [
        (0, "0010", 0x4_0005),
        (0, "0000 0001 000", 0xb_0023),
        // No picture type is set, which counts as I.
        (1, "01", 0x2_0011),
        (2, "1", 0x1_0000),
        (2, "0000 0011 001", 0xb_fff0),
        (3, "11", 0x2_ffff),
        (0, "0000 0000 0000", 0),
    ] {
        let mut driver = Driver::new(&bits(&format!("000 {code}")), 8);
        driver.command(VDEC | table << 26 | 3);
        assert_eq!(driver.ipu.read(0), result);
        assert_eq!(driver.ipu.read(CTRL) & ERROR != 0, result == 0);
        assert_eq!(driver.ipu.read(BP) & 0x7f, 3 + (result >> 16));
    }
}

#[test]
fn a_run_past_the_block_is_an_error() {
    let mut driver = Driver::new(&bits("100 000001 111111 000000000001"), 8);
    assert!(driver.command(BDEC | 3 << 26).is_empty());
    assert_eq!(driver.ipu.read(CTRL) & ERROR, ERROR);
}

#[test]
fn idec_stops_at_a_start_code_after_stuffing_and_can_give_signed_pixels() {
    let stream = format!("1 {GREY} 1 1 {GREY} 00000 {} 1 10110000", "0".repeat(39));
    let mut driver = Driver::new(&bits(&stream), 1);
    assert_eq!(driver.command(IDEC | 1 << 25), [2, 2, 2, 0x80].repeat(512));
    assert_eq!((driver.ipu.read(CTRL) & START_CODE, driver.ipu.read(TOP)), (START_CODE, 0x1b0));
}

#[test]
fn thresholds_choose_the_alpha() {
    let mut driver = Driver::new(&[20, 40, 235].map(|y| flat(y, 128, 128)).concat().repeat(2), 8);
    driver.command(SETTH | 100 << 16 | 0xa);
    let pixels = driver.command(CSC | 3);
    let first = |at: usize| &pixels[at * 1024..][..4];
    assert_eq!([0, 1, 2].map(first), [[0; 4], [28, 28, 28, 0x40], [255, 255, 255, 0x80]]);
    let pixels = driver.command(CSC | 1 << 27 | 3);
    let first = |at: usize| u16::from_le_bytes([pixels[at * 512], pixels[at * 512 + 1]]);
    assert_eq!([0, 1, 2].map(first), [0, 0x8c63, 0x7fff]);
}

#[test]
fn a_reset_clears_the_thresholds_and_the_dc_predictors() {
    let mut driver = Driver::new(&flat(235, 128, 128).repeat(3), 1);
    driver.command(SETTH | 0x100 << 16);
    assert_eq!(driver.command(CSC | 1)[..4], [255, 255, 255, 0x40]);
    driver.ipu.write(CTRL, 1 << 30);
    assert_eq!(driver.command(CSC | 1)[3], 0x80);

    let mut ipu = Ipu::new();
    for (stream, resets_dc, luma) in [(BRIGHTER, 1, 129), (GREY, 0, 128)] {
        ipu.push_input(&quadwords(&bits(stream)));
        ipu.write(0, BDEC | 1 << 27 | resets_dc << 26);
        let mut out = [0; 48];
        assert_eq!((ipu.pop_output(&mut out), out[0] as u16), (48, luma));
        ipu.write(CTRL, 1 << 30);
    }
}

#[test]
fn zeros_that_lead_to_no_start_code_are_an_error() {
    let mut driver = Driver::new(&bits(&format!("{GREY} 0000 {} 10", "0".repeat(22))), 8);
    assert_eq!(driver.command(BDEC | 3 << 26).len(), 768);
    assert_eq!(driver.ipu.read(CTRL) & (ERROR | START_CODE), ERROR);
}

#[test]
fn setiq_skips_its_leading_bits_once_although_it_has_to_wait() {
    let mut driver = Driver::new(&(0..96).collect::<Vec<u8>>(), 1);
    driver.command(SETIQ | 8);
    assert_eq!(driver.show(8), 65);
}

#[test]
fn a_field_dct_interleaves_the_upper_and_lower_blocks() {
    // The lower two blocks of luma are one level brighter.
    let blocks = "100 10 100 10 00 1 10 100 10 00 10 00 10";
    let rows = |samples: Vec<u8>, stride: usize| [0, 1, 2, 8].map(|row| samples[row * stride]);
    for (field, brighter) in [(0, [0, 0, 0, 1]), (1, [0, 1, 0, 0])] {
        let luma = Driver::new(&bits(blocks), 8).command(BDEC | 3 << 26 | field << 25);
        assert_eq!(rows(luma, 32), brighter.map(|step| 128 + step));
        let slice = bits(&format!("1 {field} {blocks} {} 1", "0".repeat(24)));
        let pixels = Driver::new(&slice, 8).command(IDEC | 1 << 24);
        assert_eq!(rows(pixels, 64).map(|red| u8::from(red > 130)), brighter);
    }
}

#[test]
fn pack_dithers_and_finds_the_nearest_colour() {
    let grey = [84, 84, 84, 0x80].repeat(256);
    let dithered = Driver::new(&[82, 0, 0, 0].repeat(256), 8).command(PACK | 3 << 26 | 1);
    assert_eq!(dithered[..8], [9, 0, 10, 0, 9, 0, 10, 0]);

    let palette: Vec<u8> = (0..16u16).flat_map(|i| (i * 2 * 0x421).to_le_bytes()).collect();
    let mut driver = Driver::new(&[&palette[..], &[255; 4], &grey[4..]].concat(), 8);
    driver.command(SETVQ);
    let indices = driver.command(PACK | 1);
    assert_eq!((indices.len(), indices[0], indices[1]), (128, 0x5f, 0x55));
}

proptest! {
    #[test]
    fn csc_is_bt601(y in 16..=235u8, cb: u8, cr: u8) {
        let pixels = Driver::new(&flat(y, cb, cr), 64).command(CSC | 1);
        let [y, cb, cr] = [(y, 16.0), (cb, 128.0), (cr, 128.0)].map(|(v, zero)| f64::from(v) - zero);
        let chroma = [1.596 * cr, -0.813 * cr - 0.392 * cb, 2.017 * cb];
        for (&got, chroma) in pixels.iter().zip(chroma) {
            prop_assert!((f64::from(got) - (1.164 * y + chroma).clamp(0.0, 255.0)).abs() < 1.6);
        }
    }

    /// Whatever a guest does, the counts stay in range and a saved chip goes on the same.
    #[test]
    fn random_use_survives_a_snapshot(
        turns in prop::collection::vec(
            (0..6u32, any::<u32>(), prop::collection::vec(any::<u128>(), 0..30), 0..70usize),
            1..40,
        ),
    ) {
        let mut ipu = Ipu::new();
        for (register, value, input, wanted) in turns {
            let copy: Ipu = twinstep_schema::decode(&twinstep_schema::to_bytes(&ipu)).unwrap();
            let [a, b] = [ipu, copy].map(|mut ipu| {
                ipu.write(register.saturating_sub(3) * 16, value);
                ipu.push_input(&input);
                let mut out = vec![0; wanted];
                ipu.pop_output(&mut out);
                (ipu, out)
            });
            prop_assert!(a == b);
            ipu = a.0;
            let pointer = ipu.read(BP);
            prop_assert!(pointer & 0xff < 128 && pointer >> 8 & 0xff <= 8 && pointer >> 16 <= 2);
        }
    }
}
