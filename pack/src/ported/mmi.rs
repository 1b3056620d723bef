//! The multimedia instructions, under their own names. Operands are in the assembler's order.

use std::array::from_fn;

use bytemuck::{Pod, cast};

use super::Divide;

/// `name(s, t) -> lane`: a function of quadwords that gives lane `n` of each kind of operand.
macro_rules! lanewise {
    ($($name:ident: [$lane:ty; $count:literal] = |$n:pat_param, $s:pat_param, $t:pat_param| $result:expr;)*) => {
        $(
            #[inline]
            pub fn $name(s: u128, t: u128) -> u128 {
                let ($s, $t): ([$lane; $count], [$lane; $count]) = (cast(s), cast(t));
                cast::<[$lane; $count], _>(from_fn(|$n| $result))
            }
        )*

        /// Each instruction of two quadwords, by its name.
        #[doc(hidden)]
        pub const OF_TWO: &[(&str, fn(u128, u128) -> u128)] = &[$((stringify!($name), $name)),*];
    };
}

lanewise! {
    paddb: [u8; 16] = |n, s, t| s[n].wrapping_add(t[n]);
    paddh: [u16; 8] = |n, s, t| s[n].wrapping_add(t[n]);
    paddw: [u32; 4] = |n, s, t| s[n].wrapping_add(t[n]);
    psubb: [u8; 16] = |n, s, t| s[n].wrapping_sub(t[n]);
    psubh: [u16; 8] = |n, s, t| s[n].wrapping_sub(t[n]);
    psubw: [u32; 4] = |n, s, t| s[n].wrapping_sub(t[n]);
    paddsb: [i8; 16] = |n, s, t| s[n].saturating_add(t[n]);
    paddsh: [i16; 8] = |n, s, t| s[n].saturating_add(t[n]);
    paddsw: [i32; 4] = |n, s, t| s[n].saturating_add(t[n]);
    psubsb: [i8; 16] = |n, s, t| s[n].saturating_sub(t[n]);
    psubsh: [i16; 8] = |n, s, t| s[n].saturating_sub(t[n]);
    psubsw: [i32; 4] = |n, s, t| s[n].saturating_sub(t[n]);
    paddub: [u8; 16] = |n, s, t| s[n].saturating_add(t[n]);
    padduh: [u16; 8] = |n, s, t| s[n].saturating_add(t[n]);
    padduw: [u32; 4] = |n, s, t| s[n].saturating_add(t[n]);
    psubub: [u8; 16] = |n, s, t| s[n].saturating_sub(t[n]);
    psubuh: [u16; 8] = |n, s, t| s[n].saturating_sub(t[n]);
    psubuw: [u32; 4] = |n, s, t| s[n].saturating_sub(t[n]);
    padsbh: [u16; 8] = |n, s, t| s[n].wrapping_add(if n < 4 { t[n].wrapping_neg() } else { t[n] });
    pmaxh: [i16; 8] = |n, s, t| s[n].max(t[n]);
    pmaxw: [i32; 4] = |n, s, t| s[n].max(t[n]);
    pminh: [i16; 8] = |n, s, t| s[n].min(t[n]);
    pminw: [i32; 4] = |n, s, t| s[n].min(t[n]);
    pceqb: [i8; 16] = |n, s, t| -i8::from(s[n] == t[n]);
    pceqh: [i16; 8] = |n, s, t| -i16::from(s[n] == t[n]);
    pceqw: [i32; 4] = |n, s, t| -i32::from(s[n] == t[n]);
    pcgtb: [i8; 16] = |n, s, t| -i8::from(s[n] > t[n]);
    pcgth: [i16; 8] = |n, s, t| -i16::from(s[n] > t[n]);
    pcgtw: [i32; 4] = |n, s, t| -i32::from(s[n] > t[n]);
    psllvw: [u64; 2] = |n, t, s| ((t[n] as u32) << (s[n] & 31)) as i32 as u64;
    psrlvw: [u64; 2] = |n, t, s| (t[n] as u32 >> (s[n] & 31)) as i32 as u64;
    psravw: [u64; 2] = |n, t, s| (t[n] as i32 >> (s[n] & 31)) as u64;
    pextlb: [u8; 16] = |n, s, t| [t, s][n % 2][n / 2];
    pextlh: [u16; 8] = |n, s, t| [t, s][n % 2][n / 2];
    pextlw: [u32; 4] = |n, s, t| [t, s][n % 2][n / 2];
    pextub: [u8; 16] = |n, s, t| [t, s][n % 2][8 + n / 2];
    pextuh: [u16; 8] = |n, s, t| [t, s][n % 2][4 + n / 2];
    pextuw: [u32; 4] = |n, s, t| [t, s][n % 2][2 + n / 2];
    pinth: [u16; 8] = |n, s, t| [t[n / 2], s[4 + n / 2]][n % 2];
    pinteh: [u16; 8] = |n, s, t| [t, s][n % 2][n & !1];
    ppacb: [u8; 16] = |n, s, t| [t, s][n / 8][n % 8 * 2];
    ppach: [u16; 8] = |n, s, t| [t, s][n / 4][n % 4 * 2];
    ppacw: [u32; 4] = |n, s, t| [t, s][n / 2][n % 2 * 2];
}

/// The same for one quadword, with or without a shift's amount.
macro_rules! of_one {
    (
        $($name:ident: [$lane:ty; $count:literal] = |$n:pat_param, $t:pat_param| $result:expr;)*
        => $($shift:ident: [$shifted:ty; $lanes:literal] $direction:tt;)*
    ) => {
        $(
            #[inline]
            pub fn $name(t: u128) -> u128 {
                let $t: [$lane; $count] = cast(t);
                cast::<[$lane; $count], _>(from_fn(|$n| $result))
            }
        )*
        $(
            #[inline]
            pub fn $shift(t: u128, amount: u32) -> u128 {
                let lanes: [$shifted; $lanes] = cast(t);
                cast(lanes.map(|lane| lane $direction (amount % <$shifted>::BITS)))
            }
        )*

        #[doc(hidden)]
        pub const OF_ONE: &[(&str, fn(u128) -> u128)] = &[$((stringify!($name), $name)),*];
        #[doc(hidden)]
        pub const SHIFTS: &[(&str, fn(u128, u32) -> u128)] = &[$((stringify!($shift), $shift)),*];
    };
}

of_one! {
    pabsh: [i16; 8] = |n, t| t[n].saturating_abs();
    pabsw: [i32; 4] = |n, t| t[n].saturating_abs();
    pexeh: [u16; 8] = |n, t| t[if n % 2 == 0 { n ^ 2 } else { n }];
    pexch: [u16; 8] = |n, t| t[n & 4 | [0, 2, 1, 3][n % 4]];
    prevh: [u16; 8] = |n, t| t[n ^ 3];
    pcpyh: [u16; 8] = |n, t| t[n & 4];
    pexew: [u32; 4] = |n, t| t[[2, 1, 0, 3][n]];
    pexcw: [u32; 4] = |n, t| t[[0, 2, 1, 3][n]];
    prot3w: [u32; 4] = |n, t| t[[1, 2, 0, 3][n]];
    pext5: [u32; 4] = |n, t| (0..3).fold(t[n] >> 15 << 31, |all, c| all | (t[n] >> (5 * c) & 31) << (8 * c + 3));
    ppac5: [u32; 4] = |n, t| (0..3).fold(t[n] >> 31 << 15, |all, c| all | (t[n] >> (8 * c + 3) & 31) << (5 * c));
    plzcw: [i32; 4] = |n, t| t[n].leading_zeros().max(t[n].leading_ones()) as i32 - 1;
    =>
    psllh: [u16; 8] <<;
    psrlh: [u16; 8] >>;
    psrah: [i16; 8] >>;
    psllw: [u32; 4] <<;
    psrlw: [u32; 4] >>;
    psraw: [i32; 4] >>;
}

/// The quadword of these two doublewords.
#[inline]
pub const fn join(low: u64, high: u64) -> u128 {
    (high as u128) << 64 | low as u128
}

/// The sixteen bytes from byte `sa` on, of `t` and then `s`.
#[inline]
pub fn qfsrv(s: u128, t: u128, sa: u32) -> u128 {
    let bits = 8 * (sa % 16);
    t >> bits | s.checked_shl(128 - bits).unwrap_or(0)
}

/// HI and LO, with what an instruction that writes them also leaves in `rd`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Products {
    pub rd: u128,
    pub hi: u128,
    pub lo: u128,
}

impl Products {
    #[inline]
    pub const fn new(hi: u128, lo: u128) -> Self {
        Self { rd: 0, hi, lo }
    }

    /// The eight words, in the order of the halfwords whose products they take.
    fn words(self) -> [i32; 8] {
        let (lo, hi): ([i32; 4], [i32; 4]) = (cast(self.lo), cast(self.hi));
        from_fn(|n| [lo, hi][n / 2 % 2][n / 4 * 2 + n % 2])
    }

    fn from_words(words: [i32; 8]) -> Self {
        let pick = |order: [usize; 4]| cast(order.map(|n| words[n]));
        Self { rd: pick([0, 2, 4, 6]), hi: pick([2, 3, 6, 7]), lo: pick([0, 1, 4, 5]) }
    }

    /// What each of the two multipliers holds.
    fn doublewords(self) -> [i64; 2] {
        let words = self.words();
        [0, 4].map(|n| i64::from(words[n + 2]) << 32 | i64::from(words[n] as u32))
    }

    fn from_doublewords(both: [i64; 2]) -> Self {
        let (hi, lo) = (both.map(|it| it >> 32), both.map(|it| i64::from(it as i32)));
        Self { rd: cast(both), hi: cast(hi), lo: cast(lo) }
    }
}

fn halfword_products(s: u128, t: u128) -> [i32; 8] {
    let (s, t): ([i16; 8], [i16; 8]) = (cast(s), cast(t));
    from_fn(|n| i32::from(s[n]) * i32::from(t[n]))
}

/// Gives each multiplier the even word of its half of `s` and `t`.
fn by_unit<T: Pod>(s: u128, t: u128, result: impl Fn(usize, T, T) -> i64) -> Products
where
    [T; 4]: Pod,
{
    let (s, t): ([T; 4], [T; 4]) = (cast(s), cast(t));
    Products::from_doublewords(from_fn(|unit| result(unit, s[2 * unit], t[2 * unit])))
}

fn signed(s: i32, t: i32) -> i64 {
    i64::from(s) * i64::from(t)
}

fn unsigned(s: u32, t: u32) -> i64 {
    (u64::from(s) * u64::from(t)) as i64
}

fn divided(quotient: u32, remainder: u32) -> i64 {
    i64::from(remainder) << 32 | i64::from(quotient)
}

macro_rules! with_hi_and_lo {
    (
        $($name:ident($s:ident, $t:ident) = $result:expr;)*
        => $($adding:ident($old:ident, $a:ident, $b:ident) = $sum:expr;)*
        => $($reading:ident($from:ident) = $read:expr;)*
    ) => {
        $(pub fn $name($s: u128, $t: u128) -> Products { $result })*
        $(pub fn $adding($old: Products, $a: u128, $b: u128) -> Products { $sum })*
        $(pub fn $reading($from: Products) -> u128 { $read })*

        #[doc(hidden)]
        pub const MULTIPLYING: &[(&str, fn(u128, u128) -> Products)] = &[$((stringify!($name), $name)),*];
        #[doc(hidden)]
        pub const ADDING: &[(&str, fn(Products, u128, u128) -> Products)] = &[$((stringify!($adding), $adding)),*];
        #[doc(hidden)]
        pub const READING: &[(&str, fn(Products) -> u128)] = &[$((stringify!($reading), $reading)),*];
    };
}

with_hi_and_lo! {
    pmultw(s, t) = by_unit(s, t, |_, s, t| signed(s, t));
    pmultuw(s, t) = by_unit(s, t, |_, s, t| unsigned(s, t));
    pdivw(s, t) = by_unit(s, t, |_, s: i32, t| divided(s.quotient(t) as u32, s.remainder(t) as u32));
    pdivuw(s, t) = by_unit(s, t, |_, s: u32, t| divided(s.quotient(t), s.remainder(t)));
    pdivbw(s, t) = {
        let (s, t): ([i32; 4], _) = (cast(s), i32::from(t as i16));
        Products::new(cast(s.map(|s| s.remainder(t))), cast(s.map(|s| s.quotient(t))))
    };
    pmulth(s, t) = Products::from_words(halfword_products(s, t));
    phmadh(s, t) = {
        let p = halfword_products(s, t);
        Products::from_words(from_fn(|n| p[n | 1].wrapping_add(if n % 2 == 0 { p[n] } else { 0 })))
    };
    phmsbh(s, t) = {
        let p = halfword_products(s, t);
        Products::from_words(from_fn(|n| if n % 2 == 0 { p[n + 1].wrapping_sub(p[n]) } else { !p[n] }))
    };
    =>
    pmaddw(old, s, t) = by_unit(s, t, |n, s, t| old.doublewords()[n].wrapping_add(signed(s, t)));
    pmadduw(old, s, t) = by_unit(s, t, |n, s, t| old.doublewords()[n].wrapping_add(unsigned(s, t)));
    pmsubw(old, s, t) = by_unit(s, t, |n, s, t| old.doublewords()[n].wrapping_sub(signed(s, t)));
    pmaddh(old, s, t) = Products::from_words(from_fn(|n| old.words()[n].wrapping_add(halfword_products(s, t)[n])));
    pmsubh(old, s, t) = Products::from_words(from_fn(|n| old.words()[n].wrapping_sub(halfword_products(s, t)[n])));
    =>
    pmfhl_lw(from) = Products::from_words(from.words()).rd;
    pmfhl_uw(from) = cast([1, 3, 5, 7].map(|n| from.words()[n]));
    pmfhl_slw(from) = cast(from.doublewords().map(|it| it.clamp(i32::MIN.into(), i32::MAX.into())));
    pmfhl_lh(from) = cast(from.words().map(|word| word as i16));
    pmfhl_sh(from) = cast(from.words().map(|word| word.clamp(-0x8000, 0x7fff) as i16));
}
