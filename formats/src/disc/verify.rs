//! Reading a whole image, to find damage before a game does.

use super::{Disc, ImageFormat};
use crate::{Error, Result};

const PIECE_BYTES: u64 = 1 << 20;

/// How much a reading of the whole image that found no fault has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checked {
    /// Every byte agrees with the checksum that the file states.
    Checksum,
    /// Every block unpacks. CSO and ZSO have no checksum, so a changed byte may go unseen.
    Unpacks,
    /// Every byte can be read. The file has no checksum.
    Readable,
    /// The caller stopped it.
    Partly,
}

impl Checked {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Checksum => "The whole image agrees with its checksum.",
            Self::Unpacks => "The whole image unpacks. It has no checksum to compare it with.",
            Self::Readable => "The whole image can be read. It has no checksum to compare it with.",
            Self::Partly => "The image was not read to its end.",
        }
    }
}

impl Disc {
    /// Reads all of the image, and gives its first fault as the error. `go_on` is told how many
    /// bytes have been read and how many there are, and returns false to stop.
    pub fn verify(&self, mut go_on: impl FnMut(u64, u64) -> bool) -> Result<Checked> {
        let container = self.image.container();
        let (stated, size) = (container.stated_sha1()?, container.size());
        let mut sha1 = sha1_smol::Sha1::new();
        let mut piece = vec![0; PIECE_BYTES as usize];
        for offset in (0..size).step_by(PIECE_BYTES as usize) {
            if !go_on(offset, size) {
                return Ok(Checked::Partly);
            }
            let piece = &mut piece[..PIECE_BYTES.min(size - offset) as usize];
            container.read_at(offset, piece)?;
            if stated.is_some() {
                sha1.update(piece);
            }
        }
        match (stated, self.format()) {
            (Some(stated), _) if stated == sha1.digest().bytes() => Ok(Checked::Checksum),
            (Some(_), _) => Err(Error::damaged(&self.name, "the data differs from its checksum")),
            (None, ImageFormat::Cso | ImageFormat::Zso) => Ok(Checked::Unpacks),
            (None, _) => Ok(Checked::Readable),
        }
    }
}
