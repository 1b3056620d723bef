//! Rectangles that face the screen, which upscaling must not pull apart.
//!
//! Sprites and text are laid out for the console's pixels. Sampled between those, they would leave
//! gaps and show their neighbours in the texture. So a rectangle covers all the samples of the
//! pixels that it covers on the console, and reads no texel beyond the ones that the console reads.

use twinstep_gs::renderer::{DepthTest, Planes, Primitive, Shape};

use super::Setup;

bitflags::bitflags! {
    /// These share a word with the number of a state.
    #[derive(Clone, Copy)]
    pub struct RectangleFlags: u32 {
        /// U depends only on x, and V only on y.
        const RECTANGLE = 1 << 16;
        /// A pixel is a texel, so each of its samples is the same sample of that texel.
        const ONE_TO_ONE_U = 1 << 17;
        const ONE_TO_ONE_V = 1 << 18;
        /// The console's pixels already show about every texel.
        const MAGNIFIES_U = 1 << 19;
        const MAGNIFIES_V = 1 << 20;
        const FLIPS_U = 1 << 21;
        const FLIPS_V = 1 << 22;
    }
}

const ONE: u32 = 1f32.to_bits();

/// Whether a triangle is half of a rectangle in a flat overlay. A wall that happens to face the
/// camera is not: it must go on meeting the walls beside it.
pub fn is_half_rectangle(setup: &Setup<'_>, primitive: &Primitive<'_>) -> bool {
    let ([a, b, c], mode) = (setup.state.corners(primitive), setup.state.mode);
    let has_upright_sides =
        (a.x == b.x || b.x == c.x || c.x == a.x) && (a.y == b.y || b.y == c.y || c.y == a.y);
    if !has_upright_sides || setup.state.antialiased() {
        return false;
    }
    let [a, b, c] = primitive.vertices;
    let has_no_perspective = mode.fst() || [a, b, c].iter().all(|vertex| vertex.stq()[2] == ONE);
    let has_one_q =
        !mode.tme() || mode.fst() || a.stq()[2] == b.stq()[2] && b.stq()[2] == c.stq()[2];
    let is_overlay =
        setup.effects.depth_test == DepthTest::Always || mode.tme() && has_no_perspective;
    a.z() == b.z() && b.z() == c.z() && has_one_q && is_overlay
}

/// How a primitive's samples find their texels.
pub struct Mapping {
    pub flags: RectangleFlags,
    /// The range of U and V at the console's pixels, in sixteenths of a texel.
    pub least: [i32; 2],
    pub most: [i32; 2],
}

impl Mapping {
    /// Each sample reads where it lies.
    const FREE: Self =
        Self { flags: RectangleFlags::empty(), least: [-0x8000; 2], most: [0x7fff; 2] };

    pub fn of(setup: &Setup<'_>, primitive: &Primitive<'_>, planes: &Planes) -> Self {
        let is_rectangle = || match setup.state.shape {
            Shape::Point | Shape::Sprite => true,
            Shape::Line => false,
            Shape::Triangle => is_half_rectangle(setup, primitive),
        };
        let Some(texture) = setup.texture.as_ref().filter(|_| setup.is_upscaled && is_rectangle())
        else {
            return Self::FREE;
        };
        let bounds = primitive.bounds();
        let first = texture.coordinates(planes, bounds.left, bounds.top);
        let ends = [
            texture.coordinates(planes, bounds.right - 1, bounds.top),
            texture.coordinates(planes, bounds.left, bounds.bottom - 1),
        ];
        if (ends[0][1] - first[1]).abs().max((ends[1][0] - first[0]).abs()) > 1 {
            return Self::FREE;
        }
        let mut mapping = Self { flags: RectangleFlags::RECTANGLE, ..Self::FREE };
        let axes = [
            (
                bounds.width() - 1,
                RectangleFlags::ONE_TO_ONE_U,
                RectangleFlags::MAGNIFIES_U,
                RectangleFlags::FLIPS_U,
            ),
            (
                bounds.height() - 1,
                RectangleFlags::ONE_TO_ONE_V,
                RectangleFlags::MAGNIFIES_V,
                RectangleFlags::FLIPS_V,
            ),
        ];
        for (axis, (steps, one_to_one, magnifies, flips)) in axes.into_iter().enumerate() {
            let (first, last) = (first[axis], ends[axis][axis]);
            let span = (last - first).abs();
            mapping.flags.set(one_to_one, (span - 16 * steps).abs() <= 2);
            mapping.flags.set(magnifies, span < 20 * steps);
            mapping.flags.set(flips, last < first);
            (mapping.least[axis], mapping.most[axis]) = (first.min(last), first.max(last));
        }
        mapping
    }
}
