//! A draw's registers, texture and buffers, for a person to look at.

use std::fmt::Debug;

use super::draws::Draw;
use crate::Gs;
use crate::draw::DrawState;
use crate::draw::texture::Texture;
use crate::memory::{Buffer, Format, Rect, widen_16};

const OPAQUE: u32 = 0xff00_0000;

/// Pixels from local memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Bitmap {
    pub width: u32,
    pub height: u32,
    /// Row by row. Alpha is twice the GS's, whose 128 is opaque, and stops at 255.
    pub rgba: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterText {
    pub name: &'static str,
    pub value: u64,
    /// As in `FBP=0 FBW=10 PSM=CT32`.
    pub fields: String,
}

#[derive(Clone)]
pub struct DrawView {
    pub registers: Vec<RegisterText>,
    /// Each level that can be sampled, through the CLUT and TEXA. Empty if the draw has no texture.
    pub texture: Vec<Bitmap>,
    /// The frame buffer, as far as the scissor reaches.
    pub target: Bitmap,
    /// The Z buffer in greys, from its least value to its greatest; `None` while ZTE is off.
    pub depth: Option<Bitmap>,
    /// Left, top, right and bottom of the rectangle around what was drawn.
    pub bounds: [u32; 4],
}

impl Bitmap {
    fn new([width, height]: [u32; 2], pixels: impl IntoIterator<Item = u32>) -> Self {
        let bytes = |pixel: u32| {
            let [red, green, blue, alpha] = pixel.to_le_bytes();
            [red, green, blue, alpha.saturating_mul(2)]
        };
        Self { width, height, rgba: pixels.into_iter().flat_map(bytes).collect() }
    }
}

impl Gs {
    fn stored_pixels(&mut self, buffer: &Buffer, [width, height]: [u32; 2]) -> Vec<u32> {
        self.drain();
        let mut pixels = vec![0; (width * height) as usize];
        for (y, row) in (0..).zip(pixels.chunks_mut(width as usize)) {
            self.renderer.memory().read_row(buffer, 0, y, row);
        }
        pixels
    }

    pub(super) fn read_texture(&mut self, state: &DrawState) -> Vec<Bitmap> {
        if !state.mode.tme() {
            return Vec::new();
        }
        let (texture, tex0, mut palette) = (Texture::new(state), state.context.tex0, [0; 256]);
        self.drain();
        self.renderer.memory().read_palette(tex0, texture.texa, &mut palette);
        let unused_alpha = if tex0.tcc() { 0 } else { OPAQUE };
        let read_level = |index: u32| {
            let level = texture.levels[index as usize];
            // A region can reach beyond the texture's size.
            let side = |axis: usize| {
                (1 << texture.log2_size[axis].saturating_sub(index))
                    .max(level.wrap[axis].last() + 1)
            };
            let size = [side(0) as u32, side(1) as u32];
            let colour = |stored| texture.colour(stored, level.buffer.format, &palette);
            let stored = self.stored_pixels(&level.buffer, size);
            Bitmap::new(size, stored.into_iter().map(|stored| colour(stored) | unused_alpha))
        };
        (0..=texture.last_level).map(read_level).collect()
    }

    pub(super) fn view_draw(&mut self, draw: &Draw, texture: Vec<Bitmap>) -> DrawView {
        let (state, Rect { left, top, right, bottom }) = (&draw.state, draw.bounds);
        let (frame, scissor) = (state.frame(), state.scissor());
        let width = scissor.right.min(64 * state.context.frame.fbw() as i32).max(right);
        let size = [width as u32, scissor.bottom as u32];
        let colour = |stored: u32| match frame.format {
            Format::Ct32 => stored,
            Format::Ct24 => stored | OPAQUE,
            _ => widen_16(stored),
        };
        let target = Bitmap::new(size, self.stored_pixels(&frame, size).into_iter().map(colour));
        let depth = state.context.test.zte().then(|| {
            let depths = self.stored_pixels(&state.zbuffer(), size);
            let least = depths.iter().copied().min().unwrap_or_default();
            let range = depths.iter().map(|z| z - least).max().unwrap_or_default().max(1);
            let grey = |z: &u32| (u64::from(z - least) * 255 / u64::from(range)) as u32;
            Bitmap::new(size, depths.iter().map(|z| (grey(z) * 0x01_0101) | OPAQUE))
        });
        let bounds = [left, top, right, bottom].map(|side| side as u32);
        DrawView { registers: registers(state), texture, target, depth, bounds }
    }
}

/// The registers that bear on a draw.
fn registers(state: &DrawState) -> Vec<RegisterText> {
    let DrawState { mode, context, settings, .. } = state;
    let with_fields = |name, value, register: &dyn Debug| RegisterText {
        name,
        value,
        fields: fields(name, register),
    };
    let plain = |name, value| RegisterText { name, value, fields: String::new() };
    let mut all = vec![
        with_fields("PRMODE", mode.0, mode),
        with_fields("FRAME", context.frame.0, &context.frame),
        with_fields("ZBUF", context.zbuf.0, &context.zbuf),
        with_fields("XYOFFSET", context.xyoffset.0, &context.xyoffset),
        with_fields("SCISSOR", context.scissor.0, &context.scissor),
        with_fields("TEST", context.test.0, &context.test),
    ];
    if state.blends() {
        all.push(with_fields("ALPHA", context.alpha.0, &context.alpha));
        all.push(plain("PABE", settings.pabe.into()));
    }
    if mode.tme() {
        all.push(with_fields("TEX0", context.tex0.0, &context.tex0));
        all.push(with_fields("TEX1", context.tex1.0, &context.tex1));
        all.push(with_fields("CLAMP", context.clamp.0, &context.clamp));
        all.push(with_fields("TEXA", settings.texa.0, &settings.texa));
    }
    if mode.tme() && context.tex1.mxl() > 0 {
        all.extend([plain("MIPTBP1", context.miptbp[0]), plain("MIPTBP2", context.miptbp[1])]);
    }
    all.extend(mode.fge().then(|| plain("FOGCOL", settings.fogcol.into())));
    all.push(plain("DTHE", settings.dthe.into()));
    all.extend(settings.dthe.then(|| plain("DIMX", settings.dimx)));
    all.push(plain("COLCLAMP", settings.colclamp.into()));
    all.push(plain("FBA", context.fba.into()));
    all.push(plain("SCANMSK", settings.scanmsk.into()));
    all
}

/// A register's fields are declared once, so they are taken from its `Debug` text, which is as in
/// `Frame { 0: 655360, fbp: 0, fbw: 10, psm: 0, fbmsk: 0 }`.
fn fields(register_name: &str, register: &dyn Debug) -> String {
    let text = format!("{register:?}").replace("true", "1").replace("false", "0");
    let pairs = text.trim_end_matches(" }").split(", ").skip(1);
    let field = |(name, value): (&str, &str)| {
        let number = value.parse::<i64>().ok()?;
        let value = match name {
            // A draw keeps neither: its shape is shown apart, and its CLUT has been loaded.
            "kind" | "cld" => return None,
            "psm" if register_name == "ZBUF" => format_name(number as u32 | 0x30),
            "psm" | "cpsm" => format_name(number as u32),
            "fbp" | "zbp" | "tbp0" | "cbp" | "fbmsk" => format!("{number:#x}"),
            _ => value.into(),
        };
        Some(format!("{}={value}", name.to_uppercase()))
    };
    pairs.filter_map(|pair| field(pair.split_once(": ")?)).collect::<Vec<_>>().join(" ")
}

fn format_name(psm: u32) -> String {
    let Some(format) = Format::exact(psm) else { return format!("{psm:#x}") };
    format!("{format:?}").to_uppercase().replace("CT", if psm >= 0x30 { "Z" } else { "CT" })
}
