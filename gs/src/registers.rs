//! The GS's registers and the GIF tag, field by field.

use serde::{Deserialize, Serialize};

/// Addresses of the registers that the GIF reaches. Context 2's follows context 1's.
pub mod address {
    pub const PRIM: u8 = 0x00;
    pub const RGBAQ: u8 = 0x01;
    pub const ST: u8 = 0x02;
    pub const UV: u8 = 0x03;
    pub const XYZF2: u8 = 0x04;
    pub const XYZ2: u8 = 0x05;
    pub const TEX0_1: u8 = 0x06;
    pub const TEX0_2: u8 = 0x07;
    pub const CLAMP_1: u8 = 0x08;
    pub const CLAMP_2: u8 = 0x09;
    pub const FOG: u8 = 0x0a;
    pub const XYZF3: u8 = 0x0c;
    pub const XYZ3: u8 = 0x0d;
    pub const NOP: u8 = 0x0f;
    pub const TEX1_1: u8 = 0x14;
    pub const TEX1_2: u8 = 0x15;
    pub const TEX2_1: u8 = 0x16;
    pub const TEX2_2: u8 = 0x17;
    pub const XYOFFSET_1: u8 = 0x18;
    pub const XYOFFSET_2: u8 = 0x19;
    pub const PRMODECONT: u8 = 0x1a;
    pub const PRMODE: u8 = 0x1b;
    pub const TEXCLUT: u8 = 0x1c;
    pub const SCANMSK: u8 = 0x22;
    pub const MIPTBP1_1: u8 = 0x34;
    pub const MIPTBP1_2: u8 = 0x35;
    pub const MIPTBP2_1: u8 = 0x36;
    pub const MIPTBP2_2: u8 = 0x37;
    pub const TEXA: u8 = 0x3b;
    pub const FOGCOL: u8 = 0x3d;
    pub const TEXFLUSH: u8 = 0x3f;
    pub const SCISSOR_1: u8 = 0x40;
    pub const SCISSOR_2: u8 = 0x41;
    pub const ALPHA_1: u8 = 0x42;
    pub const ALPHA_2: u8 = 0x43;
    pub const DIMX: u8 = 0x44;
    pub const DTHE: u8 = 0x45;
    pub const COLCLAMP: u8 = 0x46;
    pub const TEST_1: u8 = 0x47;
    pub const TEST_2: u8 = 0x48;
    pub const PABE: u8 = 0x49;
    pub const FBA_1: u8 = 0x4a;
    pub const FBA_2: u8 = 0x4b;
    pub const FRAME_1: u8 = 0x4c;
    pub const FRAME_2: u8 = 0x4d;
    pub const ZBUF_1: u8 = 0x4e;
    pub const ZBUF_2: u8 = 0x4f;
    pub const BITBLTBUF: u8 = 0x50;
    pub const TRXPOS: u8 = 0x51;
    pub const TRXREG: u8 = 0x52;
    pub const TRXDIR: u8 = 0x53;
    pub const HWREG: u8 = 0x54;
    pub const SIGNAL: u8 = 0x60;
    pub const FINISH: u8 = 0x61;
    pub const LABEL: u8 = 0x62;
}

/// Physical addresses of the registers that the EE reaches.
pub mod privileged {
    pub const PMODE: u32 = 0x1200_0000;
    pub const SMODE1: u32 = 0x1200_0010;
    pub const SMODE2: u32 = 0x1200_0020;
    pub const SRFSH: u32 = 0x1200_0030;
    pub const SYNCH1: u32 = 0x1200_0040;
    pub const SYNCH2: u32 = 0x1200_0050;
    pub const SYNCV: u32 = 0x1200_0060;
    pub const DISPFB1: u32 = 0x1200_0070;
    pub const DISPLAY1: u32 = 0x1200_0080;
    pub const DISPFB2: u32 = 0x1200_0090;
    pub const DISPLAY2: u32 = 0x1200_00a0;
    pub const EXTBUF: u32 = 0x1200_00b0;
    pub const EXTDATA: u32 = 0x1200_00c0;
    pub const EXTWRITE: u32 = 0x1200_00d0;
    pub const BGCOLOR: u32 = 0x1200_00e0;
    pub const CSR: u32 = 0x1200_1000;
    pub const IMR: u32 = 0x1200_1010;
    pub const BUSDIR: u32 = 0x1200_1040;
    pub const SIGLBLID: u32 = 0x1200_1080;
}

macro_rules! registers {
    ($($(#[$doc:meta])* $name:ident { $($fields:tt)* })*) => {$(
        proc_bitfield::bitfield! {
            $(#[$doc])*
            #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
            pub struct $name(pub u64): Debug { $($fields)* }
        }
    )*};
}

registers! {
    /// The low half of a GIF tag. The high half lists the register descriptors.
    Tag {
        pub nloop: u32 @ 0..15,
        pub eop: bool @ 15,
        pub pre: bool @ 46,
        pub prim: u64 @ 47..58,
        pub flg: u32 @ 58..60,
        pub nreg: u32 @ 60..64,
    }
    /// PRIM, and PRMODE, which has no `kind`.
    Prim {
        pub kind: u32 @ 0..3,
        pub iip: bool @ 3,
        pub tme: bool @ 4,
        pub fge: bool @ 5,
        pub abe: bool @ 6,
        pub aa1: bool @ 7,
        pub fst: bool @ 8,
        pub ctxt: bool @ 9,
        pub fix: bool @ 10,
    }
    /// TEX0, and TEX2, which sets `psm` and the CLUT fields only.
    Tex0 {
        pub tbp0: u32 @ 0..14,
        pub tbw: u32 @ 14..20,
        pub psm: u32 @ 20..26,
        pub tw: u32 @ 26..30,
        pub th: u32 @ 30..34,
        pub tcc: bool @ 34,
        pub tfx: u32 @ 35..37,
        pub cbp: u32 @ 37..51,
        pub cpsm: u32 @ 51..55,
        pub csm2: bool @ 55,
        pub csa: u32 @ 56..61,
        pub cld: u32 @ 61..64,
    }
    Tex1 {
        pub lcm: bool @ 0,
        pub mxl: u32 @ 2..5,
        pub mmag: bool @ 5,
        pub mmin: u32 @ 6..9,
        pub mtba: bool @ 9,
        pub l: u32 @ 19..21,
        pub k: i32 @ 32..44,
    }
    Clamp {
        pub wms: u32 @ 0..2,
        pub wmt: u32 @ 2..4,
        pub minu: u32 @ 4..14,
        pub maxu: u32 @ 14..24,
        pub minv: u32 @ 24..34,
        pub maxv: u32 @ 34..44,
    }
    TexClut {
        pub cbw: u32 @ 0..6,
        pub cou: u32 @ 6..12,
        pub cov: u32 @ 12..22,
    }
    TexA {
        pub ta0: u32 @ 0..8,
        pub aem: bool @ 15,
        pub ta1: u32 @ 32..40,
    }
    XyOffset {
        pub ofx: u32 @ 0..16,
        pub ofy: u32 @ 32..48,
    }
    Scissor {
        pub scax0: u32 @ 0..11,
        pub scax1: u32 @ 16..27,
        pub scay0: u32 @ 32..43,
        pub scay1: u32 @ 48..59,
    }
    Alpha {
        pub a: u32 @ 0..2,
        pub b: u32 @ 2..4,
        pub c: u32 @ 4..6,
        pub d: u32 @ 6..8,
        pub fix: u32 @ 32..40,
    }
    Test {
        pub ate: bool @ 0,
        pub atst: u32 @ 1..4,
        pub aref: u32 @ 4..12,
        pub afail: u32 @ 12..14,
        pub date: bool @ 14,
        pub datm: bool @ 15,
        pub zte: bool @ 16,
        pub ztst: u32 @ 17..19,
    }
    Frame {
        pub fbp: u32 @ 0..9,
        pub fbw: u32 @ 16..22,
        pub psm: u32 @ 24..30,
        pub fbmsk: u32 @ 32..64,
    }
    Zbuf {
        pub zbp: u32 @ 0..9,
        pub psm: u32 @ 24..28,
        pub zmsk: bool @ 32,
    }
    BitBltBuf {
        pub sbp: u32 @ 0..14,
        pub sbw: u32 @ 16..22,
        pub spsm: u32 @ 24..30,
        pub dbp: u32 @ 32..46,
        pub dbw: u32 @ 48..54,
        pub dpsm: u32 @ 56..62,
    }
    TrxPos {
        pub ssax: u32 @ 0..11,
        pub ssay: u32 @ 16..27,
        pub dsax: u32 @ 32..43,
        pub dsay: u32 @ 48..59,
        pub upwards: bool @ 59,
        pub leftwards: bool @ 60,
    }
    TrxReg {
        pub rrw: u32 @ 0..12,
        pub rrh: u32 @ 32..44,
    }
    Pmode {
        pub en1: bool @ 0,
        pub en2: bool @ 1,
        pub mmod: bool @ 5,
        pub amod: bool @ 6,
        pub slbg: bool @ 7,
        pub alp: u32 @ 8..16,
    }
    Smode1 {
        /// The divider of the video clock's PLL.
        pub lc: u32 @ 3..10,
        /// The colour system: 2 for NTSC, 3 for PAL, and 0 for a mode that has none.
        pub cmod: u32 @ 13..15,
        pub sint: bool @ 17,
    }
    Syncv {
        /// The low bit of VFP, the front porch in half lines.
        pub half_line: bool @ 0,
    }
    Smode2 {
        pub int: bool @ 0,
        pub ffmd: bool @ 1,
        pub dpms: u32 @ 2..4,
    }
    DispFb {
        pub fbp: u32 @ 0..9,
        pub fbw: u32 @ 9..15,
        pub psm: u32 @ 15..20,
        pub dbx: u32 @ 32..43,
        pub dby: u32 @ 43..54,
    }
    Display {
        pub dx: u32 @ 0..12,
        pub dy: u32 @ 12..23,
        pub magh: u32 @ 23..27,
        pub magv: u32 @ 27..29,
        pub dw: u32 @ 32..44,
        pub dh: u32 @ 44..55,
    }
    Csr {
        pub causes: u8 @ 0..5,
        pub reset: bool @ 9,
        pub nfield: bool @ 12,
        pub field: bool @ 13,
        pub fifo: u32 @ 14..16,
        pub rev: u32 @ 16..24,
        pub id: u32 @ 24..32,
    }
}
