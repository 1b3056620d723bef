//! Making whole pictures of fields.
//!
//! A game that draws all its lines needs nothing. One that draws half of them each field, shifted
//! by half a line in turn, would shake if the fields were shown as they are.

use serde::{Deserialize, Serialize};
use twinstep_formats::pnach::Deinterlacing;
use twinstep_hle::Picture;

/// Opaque RGBA.
pub type Pixel = [u8; 4];

/// A channel that changes by more than this has moved; less is dither or noise.
const STILL: u8 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Weaves what is still, and interpolates what moves.
    Adaptive,
    /// Interpolates the missing lines.
    Bob,
    /// Takes the missing lines from the field before.
    Weave,
    /// Doubles each line.
    Off,
}

impl Method {
    /// A patch's `gsinterlacemode` stands while the player has kept the default.
    pub fn unless_patched(self, patched: Option<Deinterlacing>) -> Self {
        match patched.filter(|_| self == Self::Adaptive) {
            Some(Deinterlacing::Off) => Self::Off,
            Some(Deinterlacing::Weave) => Self::Weave,
            Some(Deinterlacing::Bob) => Self::Bob,
            // Blending is there to steady a picture, as the adaptive method does with less blur.
            _ => self,
        }
    }
}

#[test]
fn a_patch_chooses_only_for_a_player_who_has_not() {
    let patched =
        [Method::Adaptive, Method::Bob].map(|it| it.unless_patched(Some(Deinterlacing::Off)));
    assert_eq!(patched, [Method::Off, Method::Bob]);
}

pub struct Image {
    pub size: [usize; 2],
    pub pixels: Vec<Pixel>,
}

#[derive(Default)]
pub struct Deinterlacer {
    /// Up to four fields in a row, latest first.
    fields: Vec<Picture>,
    /// Above zero if odd fields hold the upper lines. Which do depends on how the game shifts its
    /// drawing, so it is judged from which order makes the smoother picture.
    odd_above: i64,
}

impl Deinterlacer {
    pub fn next(&mut self, picture: Picture, method: Method) -> Image {
        let (width, height) = (picture.width as usize, picture.height as usize);
        if !picture.field_only || width == 0 {
            self.fields.clear();
            return Image { size: [width, height], pixels: pixels(&picture).to_vec() };
        }
        let follows = |last: &Picture| {
            (last.width, last.height, !last.odd_field)
                == (picture.width, picture.height, picture.odd_field)
        };
        self.fields.truncate(if self.fields.first().is_some_and(follows) { 3 } else { 0 });
        self.fields.insert(0, picture);
        self.judge_order();
        let is_upper = self.fields[0].odd_field == (self.odd_above > 0);
        let mut pixels = Vec::with_capacity(width * height * 2);
        for y in 0..height {
            let own = row(&self.fields[0], y);
            if is_upper {
                pixels.extend(own);
                self.fill_in(&mut pixels, y, (y + 1).min(height - 1), method);
            } else {
                self.fill_in(&mut pixels, y, y.saturating_sub(1), method);
                pixels.extend(own);
            }
        }
        Image { size: [width, height * 2], pixels }
    }

    /// Appends the other field's line `y`, which lies between this field's `y` and `neighbour`.
    fn fill_in(&self, out: &mut Vec<Pixel>, y: usize, neighbour: usize, method: Method) {
        let rows: Vec<_> = self.fields.iter().map(|field| row(field, y)).collect();
        let other = row(&self.fields[0], neighbour);
        let between = |x: usize| std::array::from_fn(|c| rows[0][x][c].midpoint(other[x][c]));
        match (method, &rows[..]) {
            (Method::Off, [own, ..]) | (Method::Weave, [_, own, ..]) => out.extend(*own),
            (Method::Adaptive, [own, last, own_before, last_before]) => {
                let is_still =
                    |x: usize| same(own[x], own_before[x]) && same(last[x], last_before[x]);
                out.extend((0..own.len()).map(|x| if is_still(x) { last[x] } else { between(x) }));
            }
            _ => out.extend((0..other.len()).map(between)),
        }
    }

    fn judge_order(&mut self) {
        let [latest, last, ..] = &self.fields[..] else { return };
        let (odd, even) = if latest.odd_field { (latest, last) } else { (last, latest) };
        let roughness = |upper: &Picture, lower: &Picture| -> i64 {
            let pairs = pixels(lower).iter().zip(pixels(upper).iter().skip(upper.width as usize));
            pairs.step_by(7).map(|(a, b)| i64::from(a[1].abs_diff(b[1]))).sum()
        };
        self.odd_above += roughness(even, odd) - roughness(odd, even) - self.odd_above / 32;
    }
}

fn pixels(picture: &Picture) -> &[Pixel] {
    picture.rgba.as_chunks().0
}

fn row(picture: &Picture, y: usize) -> &[Pixel] {
    &pixels(picture)[y * picture.width as usize..][..picture.width as usize]
}

fn same(a: Pixel, b: Pixel) -> bool {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2])) <= STILL
}

#[cfg(test)]
mod tests {
    use super::*;

    const WIDTH: usize = 8;
    const LINES: usize = 16;

    fn field(odd_field: bool, first_line: usize, shade: impl Fn(usize) -> u8) -> Picture {
        let lines = (first_line..LINES).step_by(2);
        let rgba = lines.flat_map(|y| [[shade(y); 4]; WIDTH]).flatten().collect();
        let (width, height) = (WIDTH as u32, LINES as u32 / 2);
        Picture {
            width,
            height,
            rgba,
            interlaced: true,
            field_only: true,
            odd_field,
            aspect: 1.0,
            scale: 1,
        }
    }

    fn shades(image: &Image) -> Vec<u8> {
        image.pixels.iter().step_by(WIDTH).map(|pixel| pixel[0]).collect()
    }

    #[test]
    fn a_still_picture_gets_every_line_back_in_either_order_of_fields() {
        let shade = |y: usize| (y * y) as u8;
        for shift in 0..2 {
            let mut deinterlacer = Deinterlacer::default();
            let images = (0..6).map(|n| {
                deinterlacer.next(field(n % 2 == 1, (n + shift) % 2, shade), Method::Adaptive)
            });
            for image in images.skip(3) {
                assert_eq!(shades(&image), (0..LINES).map(shade).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn what_moves_is_not_combed() {
        for (method, is_flat) in [(Method::Adaptive, true), (Method::Weave, false)] {
            let mut deinterlacer = Deinterlacer::default();
            let show =
                |n: usize| deinterlacer.next(field(n % 2 == 1, n % 2, |_| 40 * n as u8), method);
            let images: Vec<_> = (0..5).map(show).collect();
            assert_eq!(shades(&images[4]) == [160; LINES], is_flat);
        }
    }
}
