//! Which pixels a primitive covers.
//!
//! Triangles and sprites sample whole-numbered positions, and keep their top and left edges. Points
//! and lines round to the nearest pixel.

use std::ops::Range;

use super::{DrawState, Point, Primitive, Shape, twice_area};
use crate::memory::Rect;

#[derive(Clone, Copy, Debug)]
pub struct Pixel {
    pub x: i32,
    pub y: i32,
    /// For a pixel of an AA1 edge, how much of it is covered: 0 to 128.
    pub coverage: Option<u8>,
}

/// One side of a triangle. Pixel (x, y) is inside where `a x + b y + c` is not negative.
#[derive(Clone, Copy)]
pub struct Edge {
    pub a: i32,
    pub b: i32,
    pub c: i32,
    /// The sixteenths that `c` leaves out. They count only between pixels.
    pub fraction: i32,
}

impl Edge {
    /// The side from `from` to `to` of a clockwise triangle.
    #[inline]
    fn new(from: Point, to: Point) -> Self {
        let (a, b) = (from.y - to.y, to.x - from.x);
        // A left side has a > 0; a top side a = 0 and b > 0.
        let kept = 2 * a + (b > 0) as i32 > 0;
        let c = -(a as i64 * from.x as i64 + b as i64 * from.y as i64) - !kept as i64;
        Self { a, b, c: (c >> 4) as i32, fraction: c as i32 & 15 }
    }

    #[inline]
    pub fn of_triangle(corners: [Point; 3]) -> [Self; 3] {
        let [a, b, c] = clockwise(corners);
        [Self::new(a, b), Self::new(b, c), Self::new(c, a)]
    }

    /// The part of `columns` that is inside on row `y`.
    #[inline]
    pub fn clip(self, columns: Range<i32>, y: i32) -> Range<i32> {
        let at_zero = self.b * y + self.c;
        match self.a {
            1.. => columns.start.max(-at_zero.div_euclid(self.a))..columns.end,
            ..0 => columns.start..columns.end.min(at_zero.div_euclid(-self.a) + 1),
            0 if at_zero < 0 => columns.start..columns.start,
            0 => columns,
        }
    }
}

#[inline]
pub fn clockwise(corners: [Point; 3]) -> [Point; 3] {
    let [a, b, c] = corners;
    if twice_area(corners) < 0 { [a, c, b] } else { corners }
}

/// Visits the covered pixels in drawing order.
pub fn each_pixel(state: &DrawState, primitive: &Primitive, mut visit: impl FnMut(Pixel)) {
    let (bounds, corners) = (primitive.bounds(), state.corners(primitive));
    if state.shape != Shape::Line {
        let edges = (state.shape == Shape::Triangle).then(|| Edge::of_triangle(corners));
        for y in bounds.top..bounds.bottom {
            let all = bounds.left..bounds.right;
            for x in edges.iter().flatten().fold(all, |columns, edge| edge.clip(columns, y)) {
                visit(Pixel { x, y, coverage: None });
            }
        }
    }
    each_outline_pixel(state, primitive, visit);
}

/// Visits the pixels of a line, or those that AA1 adds around a triangle.
pub fn each_outline_pixel(state: &DrawState, primitive: &Primitive, mut visit: impl FnMut(Pixel)) {
    let (bounds, corners) = (primitive.bounds(), state.corners(primitive));
    let mut clipped = |pixel: Pixel| {
        if bounds.contains(pixel.x, pixel.y) {
            visit(pixel);
        }
    };
    match state.shape {
        Shape::Line => {
            line(&Walk::new(corners[0], corners[1], bounds), state.antialiased(), &mut clipped);
        }
        Shape::Triangle if state.antialiased() => {
            let [a, b, c] = clockwise(corners);
            for (from, to) in [(a, b), (b, c), (c, a)] {
                fringe(&Walk::new(from, to, bounds), &mut clipped);
            }
        }
        _ => {}
    }
}

/// A segment, turned so that x is its major axis.
pub struct Walk {
    from: Point,
    to: Point,
    pub steep: bool,
    /// The pixels of the major axis that can be drawn. The rest are never walked.
    visible: Range<i32>,
}

impl Walk {
    pub fn new(from: Point, to: Point, bounds: Rect) -> Self {
        let steep = (to.y - from.y).abs() > (to.x - from.x).abs();
        let turn = |point: Point| if steep { Point { x: point.y, y: point.x } } else { point };
        let visible = if steep { bounds.top..bounds.bottom } else { bounds.left..bounds.right };
        Self { from: turn(from), to: turn(to), steep, visible }
    }

    fn clip(&self, majors: Range<i32>) -> Range<i32> {
        majors.start.max(self.visible.start)..majors.end.min(self.visible.end)
    }

    /// 1 if it runs towards greater major coordinates, -1 if towards lesser, and 0 for a point.
    pub fn direction(&self) -> i32 {
        (self.to.x - self.from.x).signum()
    }

    /// Where it draws as a line: each pixel whose diamond it leaves.
    pub fn line_majors(&self) -> Range<i32> {
        let direction = self.direction();
        let next_exit = |point: Point| {
            let off_centre = |value: i32| (value + 8).rem_euclid(16) - 8;
            let (along, across) = (off_centre(point.x), off_centre(point.y));
            let has_left = along * direction > 0 && along.abs() + across.abs() >= 8;
            ((point.x + 8) >> 4) + direction * has_left as i32
        };
        let (first, past) = (next_exit(self.from), next_exit(self.to));
        match direction {
            1 => self.clip(first..past),
            -1 => self.clip(past + 1..first + 1),
            _ => 0..0,
        }
    }

    /// Where it draws as a side of an AA1 triangle.
    pub fn side_majors(&self) -> Range<i32> {
        let (from, to) = (self.from.x, self.to.x);
        self.clip((from.min(to) + 15) >> 4..(from.max(to) + 15) >> 4)
    }

    /// Whether a clockwise triangle with this side lies at greater minor coordinates.
    pub fn outside_is_before(&self) -> bool {
        (self.to.x > self.from.x) != self.steep
    }

    /// The minor coordinate at pixel `major`, in 128ths of a pixel, and whether that is exact.
    pub fn minor_at(&self, major: i32) -> (i32, bool) {
        let (run, rise) = ((self.to.x - self.from.x) as i64, (self.to.y - self.from.y) as i64);
        let scaled = (major * 16 - self.from.x) as i64 * rise * 8 * run.signum();
        (self.from.y * 8 + scaled.div_euclid(run.abs()) as i32, scaled % run == 0)
    }

    fn pixel(&self, major: i32, minor: i32, coverage: Option<i32>) -> Pixel {
        let (x, y) = if self.steep { (minor, major) } else { (major, minor) };
        Pixel { x, y, coverage: coverage.map(|coverage| coverage as u8) }
    }
}

fn line(walk: &Walk, antialiased: bool, visit: &mut impl FnMut(Pixel)) {
    let (majors, direction) = (walk.line_majors(), walk.direction());
    for step in 0..majors.end - majors.start {
        let major = if direction > 0 { majors.start + step } else { majors.end - 1 - step };
        let (minor, _) = walk.minor_at(major);
        if antialiased {
            visit(walk.pixel(major, minor >> 7, Some(128 - (minor & 127))));
            visit(walk.pixel(major, (minor >> 7) + 1, Some(minor & 127)));
        } else {
            visit(walk.pixel(major, (minor + 64) >> 7, None));
        }
    }
}

/// AA1 widens a side of a clockwise triangle by one pixel along the side's minor axis.
fn fringe(walk: &Walk, visit: &mut impl FnMut(Pixel)) {
    for major in walk.side_majors() {
        let (minor, exact) = walk.minor_at(major);
        // The first pixel at or after the side, which a top or left side keeps.
        let after = (minor + !exact as i32 + 127) >> 7;
        let outside = after - walk.outside_is_before() as i32;
        visit(walk.pixel(major, outside, Some(128 - (outside * 128 - minor).abs())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_part_of_a_line_or_a_side_inside_its_bounds_is_walked() {
        let (a, b) = (Point { x: -30_000, y: -900 }, Point { x: 30_000, y: 1000 });
        let bounds = Rect { left: 5, top: 0, right: 8, bottom: 10 };
        for (from, to, order) in [(a, b, [5, 6, 7]), (b, a, [7, 6, 5])] {
            let (walk, mut walked) = (Walk::new(from, to, bounds), Vec::new());
            line(&walk, false, &mut |pixel| walked.push(pixel.x));
            fringe(&walk, &mut |pixel| walked.push(pixel.x));
            assert_eq!(walked, [order, [5, 6, 7]].concat());
        }
    }
}
