//! The SDK's vector and matrix functions, which are VU0 macro code.
//!
//! Inferred for all of them: no caller reads the vector registers that they leave behind, and they
//! read their operands before they store, so that a result may be an operand.

use super::angles::HALF_PI;
use twinstep_pack::{F32, Guest, Mat4, Vec4, hook};

const ZERO: F32 = F32::ZERO;

/// All four lanes. Inferred: nothing.
#[hook("sceVu0AddVector", cycles = 10, aliasing)]
pub fn add_vector(_: &mut Guest, out: &mut Vec4, a: &Vec4, b: &Vec4) {
    *out = *a + *b;
}

/// All four lanes. Inferred: nothing.
#[hook("sceVu0SubVector", cycles = 10, aliasing)]
pub fn sub_vector(_: &mut Guest, out: &mut Vec4, a: &Vec4, b: &Vec4) {
    *out = *a - *b;
}

/// All four lanes. Inferred: the order of the factors.
#[hook("sceVu0MulVector", cycles = 10, aliasing)]
pub fn mul_vector(_: &mut Guest, out: &mut Vec4, a: &Vec4, b: &Vec4) {
    *out = *a * *b;
}

/// All four lanes. Inferred: nothing.
#[hook("sceVu0ScaleVector", cycles = 12, aliasing)]
pub fn scale_vector(_: &mut Guest, out: &mut Vec4, v: &Vec4, scale: F32) {
    *out = *v * scale;
}

/// Over x, y and z. Inferred: the order of the factors.
#[hook("sceVu0InnerProduct", cycles = 20, aliasing)]
pub fn inner_product(_: &mut Guest, a: &Vec4, b: &Vec4) -> F32 {
    a.dot3(*b)
}

/// The cross product, with w = 0. Inferred: it is VOPMULA of a and b, then VOPMSUB of b and a.
#[hook("sceVu0OuterProduct", cycles = 16, aliasing)]
pub fn outer_product(_: &mut Guest, out: &mut Vec4, a: &Vec4, b: &Vec4) {
    let lane = |a1, b2, b1: F32, a2| sum_of_products([(a1, b2), (-b1, a2)]);
    *out = Vec4::new(
        lane(a.y, b.z, b.y, a.z),
        lane(a.z, b.x, b.z, a.x),
        lane(a.x, b.y, b.x, a.y),
        ZERO,
    );
}

/// x, y and z times the reciprocal of their length, with w = 0. Inferred: nothing.
#[hook("sceVu0Normalize", cycles = 45, aliasing)]
pub fn normalize(_: &mut Guest, out: &mut Vec4, v: &Vec4) {
    *out = unit(*v);
}

/// A vector through a matrix. Inferred: nothing.
#[hook("sceVu0ApplyMatrix", cycles = 16, aliasing)]
pub fn apply_matrix(_: &mut Guest, out: &mut Vec4, m: &Mat4, v: &Vec4) {
    *out = *m * *v;
}

/// The matrix that does `b` and then `a`. Inferred: nothing.
#[hook("sceVu0MulMatrix", cycles = 50, aliasing)]
pub fn mul_matrix(_: &mut Guest, out: &mut Mat4, a: &Mat4, b: &Mat4) {
    *out = *a * *b;
}

/// Inferred: every zero is positive.
#[hook("sceVu0UnitMatrix", cycles = 20)]
pub fn unit_matrix(_: &mut Guest, out: &mut Mat4) {
    *out = Mat4::IDENTITY;
}

/// Inferred: it moves bits and does no arithmetic.
#[hook("sceVu0TransposeMatrix", cycles = 18, aliasing)]
pub fn transpose_matrix(_: &mut Guest, out: &mut Mat4, m: &Mat4) {
    *out = transposed(*m);
}

/// Adds x, y and z to the translation. Inferred: nothing.
#[hook("sceVu0TransMatrix", cycles = 14, aliasing)]
pub fn trans_matrix(_: &mut Guest, out: &mut Mat4, m: &Mat4, by: &Vec4) {
    let [a, b, c, translation] = m.0;
    *out = Mat4([a, b, c, Vec4 { w: translation.w, ..translation + *by }]);
}

/// The inverse of a rotation and a translation.
///
/// Inferred: the first three vectors get w = 0.
#[hook("sceVu0InversMatrix", cycles = 35, aliasing)]
pub fn invers_matrix(_: &mut Guest, out: &mut Mat4, m: &Mat4) {
    let [a, b, c, t] = m.0;
    let back = |axis: Vec4| ZERO - sum_of_products([(axis.x, t.x), (axis.y, t.y), (axis.z, t.z)]);
    *out = transposed(Mat4([a, b, c, Vec4::default()]));
    out.0[3] = Vec4::new(back(a), back(b), back(c), t.w);
}

/// `m`, and then a turn about x. Inferred: the series' coefficients, which are not read from memory.
#[hook("sceVu0RotMatrixX", cycles = 130, aliasing)]
pub fn rot_matrix_x(_: &mut Guest, out: &mut Mat4, m: &Mat4, angle: F32) {
    *out = turn(Y, Z, angle) * *m;
}

/// `m`, and then a turn about y. Inferred: as for x.
#[hook("sceVu0RotMatrixY", cycles = 130, aliasing)]
pub fn rot_matrix_y(_: &mut Guest, out: &mut Mat4, m: &Mat4, angle: F32) {
    *out = turn(Z, X, angle) * *m;
}

/// `m`, and then a turn about z. Inferred: as for x.
#[hook("sceVu0RotMatrixZ", cycles = 130, aliasing)]
pub fn rot_matrix_z(_: &mut Guest, out: &mut Mat4, m: &Mat4, angle: F32) {
    *out = turn(X, Y, angle) * *m;
}

/// `m`, and then turns about z, y and x. Inferred: as for x.
#[hook("sceVu0RotMatrix", cycles = 410, aliasing)]
pub fn rot_matrix(_: &mut Guest, out: &mut Mat4, m: &Mat4, angles: &Vec4) {
    *out = turn(Y, Z, angles.x) * (turn(Z, X, angles.y) * (turn(X, Y, angles.z) * *m));
}

/// What turns a normal into how squarely it faces each of three lights. Inferred: the order of the
/// factors.
#[hook("sceVu0NormalLightMatrix", cycles = 210, aliasing)]
pub fn normal_light_matrix(_: &mut Guest, out: &mut Mat4, a: &Vec4, b: &Vec4, c: &Vec4) {
    let [a, b, c] = [a, b, c].map(|&way| unit(way * -F32::ONE));
    *out = transposed(Mat4([a, b, c, Mat4::IDENTITY.0[3]]));
}

fn unit(v: Vec4) -> Vec4 {
    Vec4 { w: ZERO, ..v * (F32::ONE / v.dot3(v).sqrt()) }
}

const X: usize = 0;
const Y: usize = 1;
const Z: usize = 2;

fn transposed(m: Mat4) -> Mat4 {
    let cells: [[F32; 4]; 4] = bytemuck::cast(m);
    bytemuck::cast([0, 1, 2, 3].map(|lane| cells.map(|vector| vector[lane])))
}

/// The matrix that turns axis `from` towards axis `to`.
#[inline(always)]
fn turn(from: usize, to: usize, angle: F32) -> Mat4 {
    let (sine, cosine) = sine_and_cosine(angle);
    let mut cells: [[F32; 4]; 4] = bytemuck::cast(Mat4::IDENTITY);
    (cells[from][from], cells[from][to]) = (ZERO + cosine, ZERO + sine);
    (cells[to][from], cells[to][to]) = (ZERO - sine, ZERO + cosine);
    bytemuck::cast(cells)
}

/// The cosine is the sine's series at pi/2 - |angle|, and the sine follows from it.
#[inline(always)]
fn sine_and_cosine(angle: F32) -> (F32, F32) {
    const SERIES: [u32; 4] = [0xbe2a_aaa4, 0x3c08_873e, 0xb94f_b21f, 0x362e_9c14];
    let is_negative = angle < ZERO;
    let t = if is_negative { HALF_PI + angle } else { HALF_PI - angle };
    let square = t * t;
    let cubic = bytemuck::cast::<_, Vec4>(SERIES) * t * square;
    let fifth = cubic * square;
    let seventh = fifth * square;
    let cosine = ZERO + t + cubic.x + fifth.y + seventh.z + seventh.w * square;
    let magnitude = (F32::ONE - cosine * cosine).sqrt();
    (if is_negative { ZERO - magnitude } else { magnitude }, cosine)
}

/// A chain through the accumulator, which stays saturated once it has overflowed.
#[inline]
pub fn sum_of_products<const N: usize>(terms: [(F32, F32); N]) -> F32 {
    F32::from_bits(twinstep_float::lanes::sum_of_products(
        terms.map(|(a, b)| (a.to_bits(), b.to_bits())),
    ))
}
