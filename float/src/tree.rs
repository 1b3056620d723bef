//! The multiplier's tree on eight lanes, as one routine that both recompilers call.
//!
//! It is `multiply::shortfall` in assembly, so that its callers need save few registers. Only 16
//! columns matter, so each word holds two Booth rows.

use std::mem::offset_of;

use crate::word::HIDDEN_BIT;

type Vector = [u32; 8];

#[repr(C, align(32))]
struct Constants {
    hidden_bit: Vector,
    borrow_path: Vector,
    exponent: Vector,
    ones: Vector,
    /// The top bits of the first five Booth digits, and of the eighth.
    digit_signs: [Vector; 2],
    twos: Vector,
    /// For rows 0 and 7, 1 and 4, 2 and 5, 3 and 6: what brings their digits to the top, and their
    /// weights.
    rows: [[Vector; 2]; 4],
    /// The columns of rows 4 and 5 that enter the first adders.
    columns: [Vector; 2],
    /// Bits 10 to 14 of the second row.
    bits: [Vector; 5],
}

const fn rows(low: u32, high: u32) -> [Vector; 2] {
    [[1 << (14 - 2 * low) | 1 << (30 - 2 * high); 8], [1 << (2 * low) | 1 << (16 + 2 * high); 8]]
}

static CONSTANTS: Constants = Constants {
    hidden_bit: [HIDDEN_BIT; 8],
    borrow_path: [0x007f_8000; 8],
    exponent: [0x7f80_0000; 8],
    ones: [1; 8],
    digit_signs: [[0x2aa; 8], [0x8000; 8]],
    twos: [0x0002_0002; 8],
    rows: [rows(0, 7), rows(1, 4), rows(2, 5), rows(3, 6)],
    columns: [[0xf800_ffff; 8], [0xf000_ffff; 8]],
    bits: [[1 << 26; 8], [1 << 27; 8], [1 << 28; 8], [1 << 29; 8], [1 << 30; 8]],
};

/// Two rows into `$to`, from the low halves of the operands doubled up in `ymm0` and `ymm1`. `ymm7`
/// gets ones where the digit is negative. Rounding the top three bits to two is Booth's recoding.
#[rustfmt::skip]
macro_rules! booth_rows {
    ($to:literal, $pair:literal) => {
        concat!(
            "vpmullw ", $to, ", ymm1, [rip + {all} + {rows} + 64 * ", $pair, "]\n",
            "vpmulhrsw ", $to, ", ", $to, ", [rip + {all} + {twos}]\n",
            "vpsraw ymm7, ", $to, ", 15\n",
            "vpmullw ", $to, ", ", $to, ", ymm0\n",
            "vpaddw ", $to, ", ", $to, ", ymm7\n",
            "vpmullw ", $to, ", ", $to, ", [rip + {all} + {rows} + 64 * ", $pair, " + 32]",
        )
    };
}

/// Leaves the sum in `$x` and the carries in `$y`. Uses `ymm7`.
#[rustfmt::skip]
macro_rules! carry_save {
    ($x:literal, $y:literal, $z:literal) => {
        concat!(
            "vpxor ymm7, ", $x, ", ", $y, "\n",
            "vpand ", $y, ", ", $x, ", ", $y, "\n",
            "vpxor ", $x, ", ymm7, ", $z, "\n",
            "vpand ymm7, ymm7, ", $z, "\n",
            "vpor ", $y, ", ", $y, ", ymm7\n",
            "vpaddw ", $y, ", ", $y, ", ", $y,
        )
    };
}

/// Takes fs in `ymm0`, ft in `ymm1` and their product rounded toward zero in `ymm2`, which it turns
/// into the console's wherever it is in range. It uses `rax`, the flags and `ymm3` to `ymm7`.
///
/// # Safety
/// The host must have AVX2, and the caller must be assembly that follows the convention above.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn correct_eight_products() {
    std::arch::naked_asm!(
        // The borrow must pass bits 15-22, and bit 23 too if the product carried, as the parity of
        // the three exponents tells.
        "vmovaps ymm7, [rip + {all} + {hidden_bit}]",
        "vpor ymm3, ymm0, ymm7",
        "vpor ymm4, ymm1, ymm7",
        "vpmulld ymm3, ymm3, ymm4",
        "vpxor ymm4, ymm0, ymm1",
        "vpxor ymm4, ymm4, ymm2",
        "vpandn ymm4, ymm4, ymm7",
        "vpor ymm4, ymm4, [rip + {all} + {borrow_path}]",
        "vpand ymm3, ymm3, ymm4",
        "vpxor ymm4, ymm4, ymm4",
        "vpcmpeqd ymm3, ymm3, ymm4",
        "vpand ymm4, ymm2, [rip + {all} + {exponent}]",
        "vpsignd ymm3, ymm3, ymm4",
        // 1 where a shortfall would show. There is none if ft's low half is zero.
        "vpminuw ymm4, ymm1, [rip + {all} + {ones}]",
        "vpand ymm3, ymm3, ymm4",
        "vpslld ymm4, ymm0, 16",
        "vpsignd ymm4, ymm4, ymm3",
        "vptest ymm4, ymm4",
        "jnz 2f",
        // An fs with a low half of zero, such as 1.0 or 255.0, is common and nearly always in doubt.
        // The tree then falls short if any of ft's first five Booth digits is negative, or else if
        // exactly one of the sixth and the eighth is.
        "vpslld ymm4, ymm1, 1",
        "vpslld ymm5, ymm1, 2",
        "vpslld ymm6, ymm1, 4",
        "vpand ymm4, ymm4, ymm5",
        "vpandn ymm4, ymm4, ymm1",
        "vpxor ymm4, ymm4, ymm6",
        "vpand ymm4, ymm4, [rip + {all} + {digit_signs} + 32]",
        "vpand ymm5, ymm1, [rip + {all} + {digit_signs}]",
        "vpor ymm4, ymm4, ymm5",
        "vpminud ymm4, ymm4, ymm3",
        "vpsubd ymm2, ymm2, ymm4",
        "ret",
        "2:",
        "sub rsp, 200",
        "lea rax, [rsp + 31]",
        "and rax, -32",
        "vmovaps [rax + 128], ymm3",
        "vmovaps [rax], ymm0",
        "vmovaps [rax + 32], ymm1",
        "vmovaps [rax + 64], ymm2",
        "vpslld ymm3, ymm0, 16",
        "vpslld ymm4, ymm1, 16",
        "vpblendw ymm0, ymm0, ymm3, 0xaa",
        "vpblendw ymm1, ymm1, ymm4, 0xaa",
        booth_rows!("ymm3", 2),
        // What rows 5 and 6 send straight to the second adders: ymm6 beside row 7, ymm5 beside c1.
        "vpand ymm7, ymm7, [rip + {all} + {bits}]",
        "vpand ymm6, ymm3, [rip + {all} + {bits}]",
        "vpaddd ymm6, ymm6, ymm7",
        "vpand ymm5, ymm3, [rip + {all} + {bits} + 32]",
        "vpand ymm3, ymm3, [rip + {all} + {columns} + 32]",
        booth_rows!("ymm4", 3),
        "vpand ymm7, ymm7, [rip + {all} + {bits} + 64]",
        "vpor ymm5, ymm5, ymm7",
        booth_rows!("ymm2", 1),
        "vpand ymm2, ymm2, [rip + {all} + {columns}]",
        // (s0, s1) and (c0, c1).
        carry_save!("ymm2", "ymm3", "ymm4"),
        "vpor ymm3, ymm3, ymm5",
        booth_rows!("ymm4", 0),
        "vpand ymm7, ymm7, [rip + {all} + {bits} + 128]",
        "vmovaps [rax + 96], ymm7",
        "vpor ymm4, ymm4, ymm6",
        // (s2, s3) and (c2, c3). From here on only the high halves count.
        carry_save!("ymm4", "ymm2", "ymm3"),
        "vpslld ymm5, ymm4, 16",
        "vpslld ymm6, ymm2, 16",
        carry_save!("ymm4", "ymm2", "ymm6"),
        carry_save!("ymm5", "ymm4", "ymm2"),
        "vpaddw ymm4, ymm4, [rax + 96]",
        "vpmullw ymm3, ymm0, ymm1",
        "vpxor ymm5, ymm5, ymm3",
        "vpxor ymm5, ymm5, ymm4",
        // 1 where the tree falls short.
        "vpsrld ymm5, ymm5, 31",
        "vmovaps ymm0, [rax]",
        "vmovaps ymm1, [rax + 32]",
        "vmovaps ymm2, [rax + 64]",
        "vpand ymm5, ymm5, [rax + 128]",
        "add rsp, 200",
        "vpsubd ymm2, ymm2, ymm5",
        "ret",
        all = sym CONSTANTS,
        hidden_bit = const offset_of!(Constants, hidden_bit),
        borrow_path = const offset_of!(Constants, borrow_path),
        exponent = const offset_of!(Constants, exponent),
        ones = const offset_of!(Constants, ones),
        digit_signs = const offset_of!(Constants, digit_signs),
        twos = const offset_of!(Constants, twos),
        rows = const offset_of!(Constants, rows),
        columns = const offset_of!(Constants, columns),
        bits = const offset_of!(Constants, bits),
    );
}

/// As [`correct_eight_products`], for code that uses only the `xmm` halves of the registers.
///
/// # Safety
/// As for that routine.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn correct_products() {
    std::arch::naked_asm!("call {eight}", "vzeroupper", "ret", eight = sym correct_eight_products);
}
