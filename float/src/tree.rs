//! The multiplier's tree on four lanes, as one routine that both recompilers call.
//!
//! It is `multiply::shortfall` in assembly, so that its callers need save few registers. Only 16
//! columns matter, so each word holds two Booth rows.

use std::mem::offset_of;

use crate::lanes::Vector;
use crate::word::HIDDEN_BIT;

#[repr(C, align(16))]
struct Constants {
    hidden_bit: Vector,
    borrow_path: Vector,
    exponent: Vector,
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
    [[1 << (14 - 2 * low) | 1 << (30 - 2 * high); 4], [1 << (2 * low) | 1 << (16 + 2 * high); 4]]
}

static CONSTANTS: Constants = Constants {
    hidden_bit: [HIDDEN_BIT; 4],
    borrow_path: [0x007f_8000; 4],
    exponent: [0x7f80_0000; 4],
    twos: [0x0002_0002; 4],
    rows: [rows(0, 7), rows(1, 4), rows(2, 5), rows(3, 6)],
    columns: [[0xf800_ffff; 4], [0xf000_ffff; 4]],
    bits: [[1 << 26; 4], [1 << 27; 4], [1 << 28; 4], [1 << 29; 4], [1 << 30; 4]],
};

/// Two rows into `$to`, from the low halves of the operands doubled up in `xmm0` and `xmm1`. `xmm7`
/// gets ones where the digit is negative. Rounding the top three bits to two is Booth's recoding.
#[rustfmt::skip]
macro_rules! booth_rows {
    ($to:literal, $pair:literal) => {
        concat!(
            "vpmullw ", $to, ", xmm1, [rip + {all} + {rows} + 32 * ", $pair, "]\n",
            "vpmulhrsw ", $to, ", ", $to, ", [rip + {all} + {twos}]\n",
            "vpsraw xmm7, ", $to, ", 15\n",
            "vpmullw ", $to, ", ", $to, ", xmm0\n",
            "vpaddw ", $to, ", ", $to, ", xmm7\n",
            "vpmullw ", $to, ", ", $to, ", [rip + {all} + {rows} + 32 * ", $pair, " + 16]",
        )
    };
}

/// Leaves the sum in `$x` and the carries in `$y`. Uses `xmm7`.
#[rustfmt::skip]
macro_rules! carry_save {
    ($x:literal, $y:literal, $z:literal) => {
        concat!(
            "vpxor xmm7, ", $x, ", ", $y, "\n",
            "vpand ", $y, ", ", $x, ", ", $y, "\n",
            "vpxor ", $x, ", xmm7, ", $z, "\n",
            "vpand xmm7, xmm7, ", $z, "\n",
            "vpor ", $y, ", ", $y, ", xmm7\n",
            "vpaddw ", $y, ", ", $y, ", ", $y,
        )
    };
}

/// Takes fs in `xmm0`, ft in `xmm1` and their product rounded toward zero in `xmm2`, which it turns
/// into the console's wherever it is in range. It uses `xmm3` to `xmm7`, and keeps the flags.
///
/// # Safety
/// The host must have AVX, and the caller must be assembly that follows the convention above.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn correct_products() {
    std::arch::naked_asm!(
        "lea rsp, [rsp - 72]",
        "vmovups [rsp], xmm0",
        "vmovups [rsp + 16], xmm1",
        "vmovups [rsp + 32], xmm2",
        "vpslld xmm3, xmm0, 16",
        "vpslld xmm4, xmm1, 16",
        "vpblendw xmm0, xmm0, xmm3, 0xaa",
        "vpblendw xmm1, xmm1, xmm4, 0xaa",
        booth_rows!("xmm3", 2),
        // What rows 5 and 6 send straight to the second adders: xmm6 beside row 7, xmm5 beside c1.
        "vpand xmm7, xmm7, [rip + {all} + {bits}]",
        "vpand xmm6, xmm3, [rip + {all} + {bits}]",
        "vpaddd xmm6, xmm6, xmm7",
        "vpand xmm5, xmm3, [rip + {all} + {bits} + 16]",
        "vpand xmm3, xmm3, [rip + {all} + {columns} + 16]",
        booth_rows!("xmm4", 3),
        "vpand xmm7, xmm7, [rip + {all} + {bits} + 32]",
        "vpor xmm5, xmm5, xmm7",
        booth_rows!("xmm2", 1),
        "vpand xmm2, xmm2, [rip + {all} + {columns}]",
        // (s0, s1) and (c0, c1).
        carry_save!("xmm2", "xmm3", "xmm4"),
        "vpor xmm3, xmm3, xmm5",
        booth_rows!("xmm4", 0),
        "vpand xmm7, xmm7, [rip + {all} + {bits} + 64]",
        "vmovups [rsp + 48], xmm7",
        "vpor xmm4, xmm4, xmm6",
        // (s2, s3) and (c2, c3). From here on only the high halves count.
        carry_save!("xmm4", "xmm2", "xmm3"),
        "vpslld xmm5, xmm4, 16",
        "vpslld xmm6, xmm2, 16",
        carry_save!("xmm4", "xmm2", "xmm6"),
        carry_save!("xmm5", "xmm4", "xmm2"),
        "vpaddw xmm4, xmm4, [rsp + 48]",
        "vpmullw xmm3, xmm0, xmm1",
        "vpxor xmm5, xmm5, xmm3",
        "vpxor xmm5, xmm5, xmm4",
        // 1 where the tree falls short.
        "vpsrld xmm5, xmm5, 31",
        "vmovups xmm0, [rsp]",
        "vmovups xmm1, [rsp + 16]",
        "vmovups xmm2, [rsp + 32]",
        "lea rsp, [rsp + 72]",
        // The borrow must pass bits 15-22, and bit 23 too if the product carried, as the parity of
        // the three exponents tells.
        "vmovaps xmm7, [rip + {all} + {hidden_bit}]",
        "vpor xmm3, xmm0, xmm7",
        "vpor xmm4, xmm1, xmm7",
        "vpmulld xmm3, xmm3, xmm4",
        "vpxor xmm4, xmm0, xmm1",
        "vpxor xmm4, xmm4, xmm2",
        "vpandn xmm4, xmm4, xmm7",
        "vpor xmm4, xmm4, [rip + {all} + {borrow_path}]",
        "vpand xmm3, xmm3, xmm4",
        "vpxor xmm4, xmm4, xmm4",
        "vpcmpeqd xmm3, xmm3, xmm4",
        "vpand xmm4, xmm2, [rip + {all} + {exponent}]",
        "vpsignd xmm3, xmm3, xmm4",
        "vpand xmm5, xmm5, xmm3",
        "vpsubd xmm2, xmm2, xmm5",
        "ret",
        all = sym CONSTANTS,
        hidden_bit = const offset_of!(Constants, hidden_bit),
        borrow_path = const offset_of!(Constants, borrow_path),
        exponent = const offset_of!(Constants, exponent),
        twos = const offset_of!(Constants, twos),
        rows = const offset_of!(Constants, rows),
        columns = const offset_of!(Constants, columns),
        bits = const offset_of!(Constants, bits),
    );
}
