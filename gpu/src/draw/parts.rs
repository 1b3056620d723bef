//! Cutting a primitive into parts, each of which draws a pixel at most once.

use std::ops::{Range, RangeInclusive};

use bytemuck::{Pod, Zeroable};
use twinstep_gs::renderer::{Edge, Primitive, Rect, Shape, Walk, clockwise, twice_area};

use super::Setup;
use super::rectangle::is_half_rectangle;

/// The farthest that a sample lies from its pixel along x or y, in sixteenths.
const SAMPLE_REACH: i32 = 7;

// Which pixels an outline draws, by how far they lie past it along its minor axis, in 256ths.
const LINE: RangeInclusive<i32> = -127..=128;
const SMOOTH_LINE: RangeInclusive<i32> = -255..=256;
const FRINGE_BEFORE: RangeInclusive<i32> = -256..=-1;
const FRINGE_AFTER: RangeInclusive<i32> = 0..=255;

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct PartFlags: u32 {
        /// Part of a line, or of what AA1 adds to a triangle's side.
        const OUTLINE = 1;
        /// Its major axis is y.
        const STEEP = 1 << 1;
        /// Its pixels are AA1's, which have a coverage.
        const FADES = 1 << 2;
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Part {
    bounds: [i16; 4],
    attributes: u32,
    flags: u32,
    /// The fields of three [`Edge`]s; one that is all zeros keeps everything. For an outline: its
    /// minor coordinate in 256ths at each of eight majors, then the range that it draws, and its slope.
    data: [[i32; 4]; 3],
}

fn packed(Rect { left, top, right, bottom }: Rect) -> [i16; 4] {
    [left, top, right, bottom].map(|side| side as i16)
}

impl Part {
    pub fn bounds(&self) -> Rect {
        let [left, top, right, bottom] = self.bounds.map(i32::from);
        Rect { left, top, right, bottom }
    }

    pub fn within(self, bounds: Rect) -> Self {
        Self { bounds: packed(bounds), ..self }
    }

    /// `None` for an outline.
    pub fn edges(&self) -> Option<[Edge; 3]> {
        (self.flags == 0).then(|| self.data.map(|[a, b, c, fraction]| Edge { a, b, c, fraction }))
    }
}

/// The primitive with bounds around all the pixels whose samples it can cover, if there are any.
pub fn reach<'a>(setup: &Setup<'_>, primitive: Primitive<'a>) -> Option<Primitive<'a>> {
    let state = setup.state;
    if !setup.is_upscaled || state.shape != Shape::Triangle {
        return Some(primitive);
    }
    if state.antialiased() || is_half_rectangle(setup, &primitive) {
        return (!state.is_sliver(&primitive)).then_some(primitive);
    }
    let corners @ [a, b, c] = state.corners(&primitive);
    let bounds = Rect {
        left: (a.x.min(b.x).min(c.x) - SAMPLE_REACH + 15) >> 4,
        top: (a.y.min(b.y).min(c.y) - SAMPLE_REACH + 15) >> 4,
        right: (a.x.max(b.x).max(c.x) + SAMPLE_REACH + 15) >> 4,
        bottom: (a.y.max(b.y).max(c.y) + SAMPLE_REACH + 15) >> 4,
    }
    .intersection(state.scissor());
    (!bounds.is_empty() && twice_area(corners) != 0)
        .then(|| Primitive { bounds: packed(bounds), ..primitive })
}

/// Visits the parts in drawing order.
pub fn each(
    setup: &Setup<'_>,
    primitive: &Primitive<'_>,
    attributes: u32,
    mut visit: impl FnMut(Part),
) {
    let (state, bounds) = (setup.state, primitive.bounds());
    let mut whole = Part { bounds: primitive.bounds, attributes, ..Part::zeroed() };
    let corners = state.corners(primitive);
    let mut flags = PartFlags::OUTLINE;
    flags.set(PartFlags::FADES, state.antialiased());
    let outline = Outline { whole, flags, is_upscaled: setup.is_upscaled };
    match state.shape {
        Shape::Point | Shape::Sprite => visit(whole),
        Shape::Line => {
            let walk = Walk::new(corners[0], corners[1], bounds);
            let band = if state.antialiased() { SMOOTH_LINE } else { LINE };
            let centre = |major| 2 * walk.minor_at(major).0;
            let pieces = eights(walk.line_majors())
                .filter_map(|majors| outline.piece(&walk, majors, &band, centre));
            if walk.direction() < 0 { pieces.rev().for_each(visit) } else { pieces.for_each(visit) }
        }
        Shape::Triangle => {
            // The upright sides of half a rectangle are its bounds, which cover whole pixels.
            let is_snapped = setup.is_upscaled && is_half_rectangle(setup, primitive);
            whole.data = Edge::of_triangle(corners).map(|Edge { a, b, c, fraction }| {
                if is_snapped && (a == 0 || b == 0) { [0; 4] } else { [a, b, c, fraction] }
            });
            visit(whole);
            if !state.antialiased() {
                return;
            }
            let [a, b, c] = clockwise(corners);
            for walk in [(a, b), (b, c), (c, a)].map(|(from, to)| Walk::new(from, to, bounds)) {
                let band = if walk.outside_is_before() { FRINGE_BEFORE } else { FRINGE_AFTER };
                // A side that is not at a whole 128th lies between that and the next.
                let centre = |major| {
                    let (minor, is_exact) = walk.minor_at(major);
                    2 * minor + i32::from(!is_exact)
                };
                eights(walk.side_majors())
                    .filter_map(|majors| outline.piece(&walk, majors, &band, centre))
                    .for_each(&mut visit);
            }
        }
    }
}

/// Cuts `majors` at each multiple of eight.
fn eights(majors: Range<i32>) -> impl DoubleEndedIterator<Item = Range<i32>> {
    let tiles = if majors.is_empty() { 0..0 } else { majors.start / 8..(majors.end + 7) / 8 };
    tiles.map(move |tile| majors.start.max(8 * tile)..majors.end.min(8 * tile + 8))
}

struct Outline {
    whole: Part,
    flags: PartFlags,
    is_upscaled: bool,
}

impl Outline {
    fn piece(
        &self,
        walk: &Walk,
        majors: Range<i32>,
        band: &RangeInclusive<i32>,
        centre: impl Fn(i32) -> i32,
    ) -> Option<Part> {
        let mut centres = [0; 8];
        for major in majors.clone() {
            centres[major as usize % 8] = centre(major);
        }
        let [first, last] = [majors.start, majors.end - 1].map(|major| centres[major as usize % 8]);
        let margin = if self.is_upscaled { 2 * 16 * SAMPLE_REACH } else { 0 };
        let top = (first.min(last) + band.start() - margin + 255) >> 8;
        let bottom = ((first.max(last) + band.end() + margin) >> 8) + 1;
        let (left, right, mut flags) = (majors.start, majors.end, self.flags);
        flags.set(PartFlags::STEEP, walk.steep);
        let bounds = if walk.steep {
            Rect { left: top, top: left, right: bottom, bottom: right }
        } else {
            Rect { left, top, right, bottom }
        }
        .intersection(self.whole.bounds());
        let [low, high] = bytemuck::cast(centres);
        let slope = centre(majors.start + 1) - first;
        let data = [low, high, [*band.start(), *band.end(), slope, 0]];
        (!bounds.is_empty())
            .then(|| Part { flags: flags.bits(), data, ..self.whole }.within(bounds))
    }
}
