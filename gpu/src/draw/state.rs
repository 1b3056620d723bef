//! A draw's settings, as the kernels read them.

use bytemuck::{Pod, Zeroable};
use twinstep_gs::renderer::{
    self, AlphaTest, DepthTest, DrawState, MOST_LEVELS, Texture, Wrap, has_wide_entries,
};

use super::Setup;
use crate::layout::{packed_buffer, packed_pair};

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct StateFlags: u32 {
        const TEXTURED = 1;
        const FOGGED = 1 << 1;
        const ANTIALIASED = 1 << 2;
        /// ABE, PABE, COLCLAMP and FBA.
        const ALPHA_BLENDS = 1 << 3;
        const BLENDS_ONLY_OPAQUE = 1 << 4;
        const CLAMPS_COLOUR = 1 << 5;
        const SETS_ALPHA_BIT = 1 << 6;
        /// The destination alpha test.
        const NEEDS_ALPHA_SET = 1 << 7;
        const NEEDS_ALPHA_CLEAR = 1 << 8;
        /// The depth test.
        const FAILS_IF_FARTHER = 1 << 9;
        const FAILS_IF_LEVEL = 1 << 10;
        const WRITES_Z = 1 << 11;
        /// The alpha test.
        const FAILING_WRITES_Z = 1 << 12;
        const ALPHA_TEST_INVERTED = 1 << 13;
        /// FST, TCC and AEM.
        const AFFINE = 1 << 14;
        const TEXTURE_ALPHA = 1 << 15;
        const BLACK_IS_CLEAR = 1 << 16;
        const WIDE_CLUT = 1 << 17;
        const LOD_VARIES = 1 << 18;
        const MAGNIFIES_BILINEARLY = 1 << 19;
        const MINIFIES_BILINEARLY = 1 << 20;
        const BLENDS_LEVELS = 1 << 21;
    }
}

/// A level's buffer, and each field of [`Wrap`] for U and V.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Level {
    buffer: u32,
    least: u32,
    most: u32,
    mask: u32,
    fix: u32,
}

impl Level {
    fn new(level: renderer::Level) -> Self {
        let both = |field: fn(Wrap) -> i32| packed_pair(level.wrap.map(field));
        Self {
            buffer: packed_buffer(&level.buffer),
            least: both(|wrap| wrap.min),
            most: both(|wrap| wrap.max),
            mask: both(|wrap| wrap.mask),
            fix: both(|wrap| wrap.fix),
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct State {
    flags: u32,
    /// SCANMSK.
    skipped_rows: u32,
    frame_format_bits: u32,
    frame_bits: u32,
    failing_frame_bits: u32,
    passing_alphas: u32,
    z_mask: u32,
    /// ALPHA's A, B, C and D, and its FIX.
    blend_inputs: u32,
    blend_factor: u32,
    fog_colour: u32,
    dither: [u32; 2],
    texture_function: u32,
    /// TA0 and TA1, a byte each.
    texa: u32,
    log2_size: u32,
    reciprocal_rounding: u32,
    lod_k: i32,
    lod_l: u32,
    last_level: u32,
    /// Where its version of the CLUT buffer lies, and CSA's place in that.
    clut: u32,
    first_entry: u32,
    levels: [Level; MOST_LEVELS],
}

fn flags_of(conditions: &[(StateFlags, bool)]) -> u32 {
    conditions.iter().fold(0, |all, &(flag, is_set)| all | (flag.bits() * u32::from(is_set)))
}

impl State {
    pub fn new(setup: &Setup<'_>, clut: u32) -> Self {
        let (state @ DrawState { mode, context, settings, .. }, effects) =
            (setup.state, setup.effects);
        let alpha_test = effects.alpha_test.unwrap_or(AlphaTest {
            low: 0,
            high: 255,
            inverted: false,
            failing_frame_bits: 0,
            failing_writes_z: false,
        });
        let mut packed = Self {
            flags: flags_of(&[
                (StateFlags::TEXTURED, mode.tme()),
                (StateFlags::FOGGED, mode.fge()),
                (StateFlags::ANTIALIASED, state.antialiased()),
                (StateFlags::ALPHA_BLENDS, mode.abe()),
                (StateFlags::BLENDS_ONLY_OPAQUE, settings.pabe),
                (StateFlags::CLAMPS_COLOUR, settings.colclamp),
                (StateFlags::SETS_ALPHA_BIT, context.fba),
                (StateFlags::NEEDS_ALPHA_SET, effects.destination_test == Some(true)),
                (StateFlags::NEEDS_ALPHA_CLEAR, effects.destination_test == Some(false)),
                (StateFlags::FAILS_IF_FARTHER, effects.depth_test != DepthTest::Always),
                (StateFlags::FAILS_IF_LEVEL, effects.depth_test == DepthTest::Greater),
                (StateFlags::WRITES_Z, effects.writes_z),
                (StateFlags::FAILING_WRITES_Z, alpha_test.failing_writes_z),
                (StateFlags::ALPHA_TEST_INVERTED, alpha_test.inverted),
            ]),
            skipped_rows: settings.scanmsk.into(),
            frame_format_bits: state.frame().format.bits(),
            frame_bits: effects.frame_bits,
            failing_frame_bits: alpha_test.failing_frame_bits,
            passing_alphas: packed_pair([alpha_test.low, alpha_test.high]),
            z_mask: state.zbuffer().format.mask(),
            blend_inputs: context.alpha.0 as u32,
            blend_factor: context.alpha.fix(),
            fog_colour: settings.fogcol,
            dither: bytemuck::cast(if settings.dthe { settings.dimx } else { 0 }),
            clut,
            ..Self::zeroed()
        };
        if let Some(texture) = &setup.texture {
            packed.set_texture(state, texture);
        }
        packed
    }

    fn set_texture(&mut self, state: &DrawState, texture: &Texture) {
        let (tex0, Texture { tex1, texa, .. }) = (state.context.tex0, *texture);
        let fixed_lod = texture.fixed_lod();
        self.flags |= flags_of(&[
            (StateFlags::AFFINE, texture.affine),
            (StateFlags::TEXTURE_ALPHA, tex0.tcc()),
            (StateFlags::BLACK_IS_CLEAR, texa.aem()),
            (StateFlags::WIDE_CLUT, has_wide_entries(tex0)),
            (StateFlags::LOD_VARIES, fixed_lod.is_none()),
            (StateFlags::MAGNIFIES_BILINEARLY, texture.filter(0).bilinear),
            (StateFlags::MINIFIES_BILINEARLY, texture.filter(1).bilinear),
            (StateFlags::BLENDS_LEVELS, tex1.mmin() & 1 != 0),
        ]);
        self.texture_function = tex0.tfx();
        self.texa = texa.ta0() | texa.ta1() << 8;
        self.log2_size = packed_pair(texture.log2_size.map(u32::cast_signed));
        self.reciprocal_rounding = texture.reciprocal_rounding;
        // A level of detail that is fixed is either 0 or K.
        self.lod_k = if fixed_lod == Some(texture.filter(0)) { 0 } else { tex1.k() };
        self.lod_l = tex1.l();
        self.last_level = texture.last_level;
        self.first_entry = tex0.csa() * 16;
        self.levels = texture.levels.map(Level::new);
    }
}
