//! The SIMD way gives what the scalar operations give. `TWINSTEP_CASES` sets how many are tried.

use super::*;

#[cfg(target_arch = "x86_64")]
fn by_value(vector: &Vector) -> std::arch::x86_64::__m128i {
    bytemuck::cast(*vector)
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit) as u32
    }

    /// Rich in zeros, in short and full fractions, and so in products that the tree shortens.
    fn vector(&mut self, (least, span): (u32, u64)) -> Vector {
        from_fn(|_| {
            let bits = self.below(1 << 32);
            let fraction = match self.below(8) {
                0 => return bits & SIGN,
                1 => 0,
                2 => bits | u32::MAX << self.below(23),
                3 | 4 => bits << self.below(24),
                _ => bits,
            };
            bits & SIGN | (least + self.below(span)) << 23 | fraction & 0x7f_ffff
        })
    }
}

#[test]
fn simd_agrees_with_the_scalar_operations() {
    const EXPONENTS: [(u32, u64); 12] = [
        (126, 2),
        (120, 12),
        (110, 32),
        (88, 100),
        (88, 2),
        (186, 2),
        (76, 16),
        (186, 8),
        (0, 256),
        (0, 30),
        (26, 2),
        (250, 6),
    ];
    if !has_simd() {
        return twinstep_testing::skip("this host has no SIMD way");
    }
    let cases = std::env::var("TWINSTEP_CASES").map_or(60_000, |text| text.parse().unwrap());
    let mut random = Random(0);
    for exponents in EXPONENTS.into_iter().cycle().take(cases) {
        let [m, n]: [Matrix; 2] = from_fn(|_| from_fn(|_| random.vector(exponents)));
        assert_eq!(compose(&m, &n), plain::compose(m, n), "{m:x?} {n:x?}");
        for (a, b) in m.into_iter().zip(n) {
            assert_eq!(add(&a, &b), plain::add(a, b), "{a:x?} {b:x?}");
            assert_eq!(mul(&a, &b), plain::mul(a, b), "{a:x?} {b:x?}");
            assert_eq!(sub(&a, &b), from_fn(|lane| crate::sub(a[lane], b[lane]).value));
            assert_eq!(apply(&m, &b), plain::apply(m, b), "{m:x?} {b:x?}");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn simd_takes_ordinary_numbers() {
    let mut random = Random(1);
    let m: Matrix = from_fn(|_| random.vector((100, 60)));
    if has_simd() {
        // SAFETY: the host has SIMD.
        unsafe {
            let (a, b) = (by_value(&m[0]), by_value(&m[1]));
            assert!(avx2::try_add(a, b).and(avx2::try_mul(a, b)).is_some());
            assert!(avx2::try_apply(&m, &m[0]).and(avx2::try_compose(&m, &m)).is_some());
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn truncated_products_are_corrected() {
    let mut random = Random(2);
    for case in 0..if has_simd() { 200_000 } else { 0 } {
        let [mut a, mut b] = from_fn(|_| random.vector((100, 60)));
        if case < 1 << 16 {
            // An fs with a low half of zero takes a shortcut, here with every low half of ft.
            a = [crate::ONE, crate::ONE | 1 << 22, a[2] >> 16 << 16, a[3] >> 20 << 20];
            b = b.map(|word| word & 0x807f_0000 | crate::ONE | case);
        }
        let truncated = from_fn(|lane| {
            let exact = f64::from(f32::from_bits(a[lane])) * f64::from(f32::from_bits(b[lane]));
            (f64::from_bits(exact.to_bits() >> 29 << 29) as f32).to_bits()
        });
        let mut product = by_value(&truncated);
        // SAFETY: the host has AVX2, and this is the routine's convention.
        unsafe {
            std::arch::asm!(
                "call {}",
                sym crate::tree::correct_products,
                in("xmm0") by_value(&a),
                in("xmm1") by_value(&b),
                inout("xmm2") product,
                clobber_abi("sysv64"),
            );
        }
        let corrected: Vector = bytemuck::cast(product);
        assert_eq!(corrected, plain::mul(a, b), "{a:x?} {b:x?}");
    }
}
