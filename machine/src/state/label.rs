//! What can be told of a save state without a machine to load it into.

use serde::{Deserialize, Serialize};
use twinstep_gs::Picture;
use twinstep_schema::Section;

use super::{MACHINE, Saved, Snapshot};
use crate::Result;

/// A [`Thumbnail`]. Only states that are written to a file have one.
pub static PICTURE: Section =
    Section::new("picture", &[include_str!("../../schema/picture-1.txt")], &[]);

const THUMBNAIL_HEIGHT: usize = 120;

/// A small copy of the picture, in the screen's shape.
#[derive(Serialize, Deserialize)]
pub struct Thumbnail {
    pub width: u16,
    pub height: u16,
    #[serde(with = "serde_bytes")]
    pub rgb: Vec<u8>,
}

impl Thumbnail {
    /// Each pixel is the mean of those that it covers.
    pub fn of(picture: &Picture) -> Self {
        let height = THUMBNAIL_HEIGHT;
        let width = (height as f32 * picture.aspect).round() as usize;
        let covered = |at: usize, of: usize, side: u32| {
            let first = at * side as usize / of;
            first..((at + 1) * side as usize / of).max(first + 1)
        };
        let mut rgb = Vec::with_capacity(width * height * 3);
        for (y, x) in (0..height).flat_map(|y| (0..width).map(move |x| (y, x))) {
            let (rows, columns) =
                (covered(y, height, picture.height), covered(x, width, picture.width));
            let (count, mut sums) = (rows.len() * columns.len(), [0; 3]);
            for row in rows {
                let start = row * picture.width as usize;
                let pixels = picture.rgba.as_chunks::<4>().0;
                for pixel in pixels.get(start + columns.start..start + columns.end).unwrap_or(&[]) {
                    sums =
                        std::array::from_fn(|channel| sums[channel] + usize::from(pixel[channel]));
                }
            }
            rgb.extend(sums.map(|sum| (sum / count) as u8));
        }
        Self { width: width as u16, height: height as u16, rgb }
    }
}

impl Snapshot {
    /// `None` if it has none, or one that makes no sense.
    pub fn thumbnail(&self) -> Option<Thumbnail> {
        self.get(&PICTURE).ok()?.filter(|Thumbnail { width, height, rgb }| {
            let is_small = [width, height].iter().all(|side| (1..=1024).contains(*side));
            is_small && rgb.len() == usize::from(*width) * usize::from(*height) * 3
        })
    }

    /// The [`fingerprint`](crate::Program::fingerprint) and the boot path of its program.
    pub fn program(&self) -> Result<(u64, String)> {
        let Saved { program, .. } = self.require(&MACHINE)?;
        Ok((program.fingerprint, program.boot_path))
    }
}
