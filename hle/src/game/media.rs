//! What the console puts out: picture, sound and text.

use twinstep_machine::{PendingPicture, Picture};

use super::Game;
use crate::{Error, Result};

/// Stereo samples in a second of sound.
pub const SAMPLE_RATE: u32 = 48_000;

/// Of sound that nobody takes, the last minute is kept.
const MOST_SAMPLES: usize = 60 * SAMPLE_RATE as usize;

/// The picture as a television shows it: at the renderer's scale, with a field's lines doubled.
#[derive(Clone, PartialEq, Eq)]
pub struct Screenshot {
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Red, green and blue, row by row from the top.
    pub rgb: Vec<u8>,
}

impl Screenshot {
    pub(crate) fn of(picture: Picture) -> Self {
        let Picture { width, height, rgba, field_only, .. } = picture;
        let repeats = if field_only { 2 } else { 1 };
        let rows = rgba.chunks_exact(width as usize * 4);
        let rows = rows.flat_map(|row| std::iter::repeat_n(row, repeats));
        let mut rgb = Vec::with_capacity(rgba.len() / 4 * repeats);
        for row in rows {
            rgb.extend(row.as_chunks().0.iter().map(|&[red, green, blue, _]| [red, green, blue]));
        }
        Self { width, height: height * repeats as u32, rgb: rgb.into_flattened() }
    }

    /// The contents of a PNG file.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header().map_err(Error::of)?;
        writer.write_image_data(&self.rgb).and_then(|()| writer.finish()).map_err(Error::of)?;
        Ok(file)
    }
}

impl Game {
    /// What is on the screen.
    pub fn screenshot(&mut self) -> Screenshot {
        Screenshot::of(self.upscaled_picture_later().wait())
    }

    /// The video signal's last field or frame, before deinterlacing.
    pub fn picture(&mut self) -> Picture {
        self.session.machine_mut().picture()
    }

    /// As [`Self::picture`], for another thread to wait for while the game runs on.
    pub fn picture_later(&mut self) -> PendingPicture {
        self.session.machine_mut().picture_later()
    }

    /// As [`Self::picture_later`], at the renderer's scale. It is for showing: only the console's
    /// own picture is the same on every renderer.
    pub fn upscaled_picture_later(&mut self) -> PendingPicture {
        self.session.machine_mut().upscaled_picture_later()
    }

    /// A hash of [`Self::picture`], as in the report.
    pub fn frame_hash(&mut self) -> u64 {
        self.session.machine_mut().frame_hash()
    }

    /// The width over the height that a widescreen patch draws for.
    pub fn patched_aspect(&self) -> Option<f32> {
        self.session.machine().patches()?.aspect_ratio()
    }

    /// How the patches that are in use want fields to be made into pictures.
    pub fn patched_deinterlacing(&self) -> Option<twinstep_formats::pnach::Deinterlacing> {
        self.session.machine().patches()?.deinterlacing()
    }

    /// The sound since the last call, or its last minute, up to the latest vertical blank.
    pub fn take_samples(&mut self) -> Vec<[i16; 2]> {
        std::mem::take(&mut self.sound).into()
    }

    /// What the guest has printed since the last call.
    pub fn take_console(&mut self) -> Vec<u8> {
        self.session.machine_mut().take_console()
    }

    pub(super) fn collect_sound(&mut self) {
        self.sound.extend(self.session.machine_mut().take_samples());
        self.sound.drain(..self.sound.len().saturating_sub(MOST_SAMPLES));
    }
}
