//! Colours that are packed in a word.

use twinstep_pack::{Case, F32, Guest, Vec4, hook};

use crate::{float, real};

const ONE_255TH: F32 = F32::from_bits(0x3b80_8081);

/// Unpacks red, green and blue; or, if the top byte is not 0, hue, saturation and value.
///
/// Inferred: w becomes 0 in the first form and is kept in the second, which the port has read and
/// not compared.
#[hook("ccSetColor__FPfUif", cycles = 80, cases = colours)]
pub fn unpack(_: &mut Guest, out: &mut Vec4, packed: u32, strength: F32) {
    let unit = strength / real(255.0);
    match packed.to_le_bytes() {
        [red, green, blue, 0] => {
            let unit = if strength == F32::ONE { ONE_255TH } else { unit };
            [out.x, out.y, out.z] = [red, green, blue].map(|byte| float(byte.into()) * unit);
            out.w = F32::ZERO;
        }
        [hue, saturation, value, _] => {
            let saturation = float(saturation.into()) * ONE_255TH;
            [out.x, out.y, out.z] = from_hue(hue, saturation, float(value.into()) * unit);
        }
    }
}

fn from_hue(hue: u8, saturation: F32, value: F32) -> [F32; 3] {
    let [fraction, sixth] = (6 * u16::from(hue)).to_le_bytes();
    let passed = saturation * (float(fraction.into()) * real(1.0 / 256.0));
    let least = value * (F32::ONE - saturation);
    let falling = value * (F32::ONE - passed);
    let rising = value * (F32::ONE + passed - saturation);
    match sixth {
        0 => [value, rising, least],
        1 => [falling, value, least],
        2 => [least, value, rising],
        3 => [least, falling, value],
        4 => [rising, least, value],
        _ => [value, least, falling],
    }
}

fn colours(case: &mut Case, _out: &mut Vec4, packed: &mut u32, strength: &mut F32) {
    *packed = case.int(0..=0xff_ffff) as u32 | case.pick(&[0, 0, 0, 1, 0x80, 0xff]) << 24;
    if !case.one_in(8) {
        *strength = case.float(0.0..=1.0);
    }
}
