//! What a draw consists of: the settings, and primitives made of vertices.

use serde::{Deserialize, Serialize};

use crate::memory::{Buffer, Format, Rect};
use crate::registers::{
    Alpha, Clamp, Frame, Prim, Scissor, Test, Tex0, Tex1, TexA, XyOffset, Zbuf,
};

/// The attribute registers as a vertex kick found them, and its position.
#[derive(
    Clone, Copy, Debug, Default, Hash, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable,
)]
#[repr(C, align(32))]
pub struct Vertex {
    pub st: u64,
    pub rgbaq: u64,
    pub xyz: u64,
    pub uv: u32,
    pub fog: u32,
}

impl Vertex {
    #[inline]
    pub fn z(&self) -> u32 {
        (self.xyz >> 32) as u32
    }

    #[inline]
    pub fn rgba(&self) -> [u8; 4] {
        (self.rgbaq as u32).to_le_bytes()
    }

    /// U and V, in sixteenths of a texel.
    #[inline]
    pub fn uv(&self) -> [i32; 2] {
        [self.uv as i32 & 0x3fff, self.uv as i32 >> 16 & 0x3fff]
    }

    /// The bits of S, T and Q.
    #[inline]
    pub fn stq(&self) -> [u32; 3] {
        [self.st as u32, (self.st >> 32) as u32, (self.rgbaq >> 32) as u32]
    }
}

/// A position in the window, in sixteenths of a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

/// Positive when the corners run clockwise on the screen.
#[inline]
pub fn twice_area([a, b, c]: [Point; 3]) -> i64 {
    (b.x - a.x) as i64 * (c.y - a.y) as i64 - (c.x - a.x) as i64 * (b.y - a.y) as i64
}

/// Shapes with fewer vertices repeat their last, so the flat colour is always the third's.
#[derive(Clone, Copy, Debug)]
pub struct Primitive<'a> {
    pub vertices: [&'a Vertex; 3],
    pub bounds: [i16; 4],
}

impl Primitive<'_> {
    /// Left, top, right and bottom, 16 bits each.
    #[inline]
    pub fn packed_bounds(&self) -> u64 {
        bytemuck::cast(self.bounds)
    }

    /// Inside the scissor, never empty, and around every pixel that is drawn.
    #[inline]
    pub fn bounds(&self) -> Rect {
        let [left, top, right, bottom] = self.bounds;
        Rect { left: left as i32, top: top as i32, right: right as i32, bottom: bottom as i32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Point,
    Line,
    Triangle,
    Sprite,
}

/// The registers that exist twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Context {
    pub xyoffset: XyOffset,
    pub scissor: Scissor,
    pub frame: Frame,
    pub zbuf: Zbuf,
    pub test: Test,
    pub alpha: Alpha,
    pub tex0: Tex0,
    pub tex1: Tex1,
    pub clamp: Clamp,
    /// Three levels each: 14 bits of base and 6 of width.
    pub miptbp: [u64; 2],
    pub fba: bool,
}

impl Context {
    pub fn is_trilinear(&self) -> bool {
        self.tex1.mxl() > 0 && matches!(self.tex1.mmin(), 3 | 5)
    }
}

/// The drawing registers that both contexts share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Settings {
    pub texa: TexA,
    pub dimx: u64,
    pub fogcol: u32,
    pub scanmsk: u8,
    pub dthe: bool,
    pub colclamp: bool,
    pub pabe: bool,
}

impl Settings {
    /// What dithering adds at a pixel: -4 to 3.
    pub fn dither(&self, x: u32, y: u32) -> i32 {
        let entry = (self.dimx >> (y % 4 * 16 + x % 4 * 4)) as i32;
        if self.dthe { entry << 29 >> 29 } else { 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DrawState {
    pub shape: Shape,
    /// The attributes; the kind of primitive is in `shape`.
    pub mode: Prim,
    pub context: Context,
    pub settings: Settings,
}

impl DrawState {
    pub fn new(mode: Prim, context: Context, settings: Settings) -> Self {
        let shape = match mode.kind() {
            0 => Shape::Point,
            1 | 2 => Shape::Line,
            3..=5 => Shape::Triangle,
            _ => Shape::Sprite,
        };
        Self { shape, mode: mode.with_kind(0), context, settings }
    }

    #[inline]
    pub fn position(&self, vertex: &Vertex) -> Point {
        let offset = self.context.xyoffset;
        Point {
            x: vertex.xyz as u16 as i32 - offset.ofx() as i32,
            y: (vertex.xyz >> 16) as u16 as i32 - offset.ofy() as i32,
        }
    }

    #[inline]
    pub fn corners(&self, primitive: &Primitive) -> [Point; 3] {
        let [a, b, c] = primitive.vertices;
        [self.position(a), self.position(b), self.position(c)]
    }

    /// Whether it is a triangle that cannot cover a pixel. Only an upscaling renderer gets those.
    pub fn is_sliver(&self, primitive: &Primitive) -> bool {
        self.shape == Shape::Triangle
            && (primitive.bounds().is_empty() || twice_area(self.corners(primitive)) == 0)
    }

    /// About how many pixels the primitive covers.
    pub fn pixels(&self, primitive: &Primitive) -> u64 {
        let bounds = primitive.bounds();
        let length = bounds.width().max(bounds.height()) as u64;
        match self.shape {
            Shape::Point | Shape::Sprite => bounds.area(),
            Shape::Line => length,
            Shape::Triangle => {
                let area = twice_area(self.corners(primitive)).unsigned_abs() / 512;
                (area + length).min(bounds.area())
            }
        }
    }

    pub fn scissor(&self) -> Rect {
        let scissor = self.context.scissor;
        Rect {
            left: scissor.scax0() as i32,
            top: scissor.scay0() as i32,
            right: scissor.scax1() as i32 + 1,
            bottom: scissor.scay1() as i32 + 1,
        }
    }

    /// SCANMSK 2 leaves out the even rows, and 3 the odd ones.
    #[inline]
    pub fn draws_row(&self, y: i32) -> bool {
        self.settings.scanmsk != 2 + (y & 1) as u8
    }

    #[inline]
    pub fn antialiased(&self) -> bool {
        self.mode.aa1() && matches!(self.shape, Shape::Line | Shape::Triangle)
    }

    pub fn blends(&self) -> bool {
        self.mode.abe() || self.antialiased()
    }

    /// The frame buffer. A format that cannot be drawn to acts as PSMCT32.
    pub fn frame(&self) -> Buffer {
        let frame = self.context.frame;
        let psm = if Format::from_psm(frame.psm()).is_indexed() { 0 } else { frame.psm() };
        Buffer::new(frame.fbp() * 32, frame.fbw(), psm)
    }

    /// The Z buffer. Its blocks are in the order that the frame buffer's are not (ps2tek).
    pub fn zbuffer(&self) -> Buffer {
        let Context { zbuf, frame, .. } = self.context;
        let buffer = Buffer::new(zbuf.zbp() * 32, frame.fbw(), zbuf.psm());
        Buffer { z_order: frame.psm() & 0x30 != 0x30, ..buffer }
    }

    /// With ZTE off, Z is neither tested nor written.
    pub fn writes_z(&self) -> bool {
        self.context.test.zte() && !self.context.zbuf.zmsk()
    }
}
