//! SYSTEM.CNF, which names the program that a disc starts.

use crate::{Error, Result, text};

pub(super) const PS1_DISC: &str = "not a PS2 disc: it is a PlayStation 1 disc";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BootConfig {
    /// As written, which is the program's `argv[0]`: `cdrom0:\SLUS_202.67;1`.
    pub boot_path: String,
    /// `SLUS-20267`, where the program's name has that form.
    pub serial: Option<String>,
    pub version: Option<String>,
    pub video: Option<VideoMode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VideoMode {
    Ntsc,
    Pal,
}

impl BootConfig {
    /// `name` is the disc's. Lines that mean nothing here are skipped, as the console skips them.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        // A NUL is padding here, and ends a value.
        let text = text::tidy(&text::to_unicode(bytes).replace('\0', " "));
        let value = |wanted: &str| {
            text::lines(&text).find_map(|(_, line)| {
                let (key, value) = line.split_once('=')?;
                let value = value.split(|c: char| c.is_whitespace() || !c.is_ascii_graphic());
                let value = value.into_iter().find(|word| !word.is_empty());
                value.filter(|_| key.trim().eq_ignore_ascii_case(wanted))
            })
        };
        let Some(boot_path) = value("BOOT2") else {
            return Err(match value("BOOT") {
                Some(_) => Error::wrong_kind(name, PS1_DISC),
                None => Error::damaged(name, "SYSTEM.CNF has no BOOT2 line to name the program"),
            });
        };
        let video = value("VMODE").and_then(|mode| match mode.to_ascii_uppercase().as_str() {
            "NTSC" => Some(VideoMode::Ntsc),
            "PAL" => Some(VideoMode::Pal),
            _ => None,
        });
        Ok(Self {
            boot_path: boot_path.into(),
            serial: serial(boot_path),
            version: value("VER").map(Into::into),
            video,
        })
    }
}

/// Four letters, a separator and five digits with a dot among them.
fn serial(boot_path: &str) -> Option<String> {
    let file = boot_path.rsplit(['\\', '/', ':']).next()?.split(';').next()?;
    let (letters, digits) = file.split_once(['_', '-'])?;
    let digits = digits.replace('.', "");
    let fits = letters.len() == 4
        && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
        && digits.len() == 5
        && digits.bytes().all(|byte| byte.is_ascii_digit());
    fits.then(|| format!("{}-{digits}", letters.to_ascii_uppercase()))
}
