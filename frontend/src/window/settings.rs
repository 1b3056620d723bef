//! The player's settings: a TOML file that they may edit, or change from the menus.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::controls::{Bindings, Choices};
use super::deinterlace::Method;
use crate::folders;

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// The video mode's, or a widescreen patch's.
    Auto,
    #[serde(rename = "4:3")]
    Standard,
    #[serde(rename = "16:9")]
    Wide,
    Stretch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    version: u32,
    pub aspect: Aspect,
    pub deinterlace: Method,
    pub smooth: bool,
    pub full_screen: bool,
    /// In percent.
    pub volume: u8,
    pub rumble: bool,
    pub real_clock: bool,
    pub rewind_megabytes: u16,
    pub keyboard: Choices,
    pub gamepad: Choices,
    /// A later version's settings are kept for it.
    #[serde(flatten)]
    unknown: toml::Table,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION,
            aspect: Aspect::Auto,
            deinterlace: Method::Adaptive,
            smooth: true,
            full_screen: false,
            volume: 100,
            rumble: true,
            real_clock: false,
            rewind_megabytes: 512,
            keyboard: Choices::new(),
            gamepad: Choices::new(),
            unknown: toml::Table::new(),
        }
    }
}

impl Settings {
    /// A missing or empty file means the defaults.
    pub fn load(path: &Path) -> Result<Self> {
        let is_absent = std::fs::metadata(path).map_or_else(
            |error| error.kind() == std::io::ErrorKind::NotFound,
            |found| found.is_file() && found.len() == 0,
        );
        if is_absent {
            return Ok(Self::default());
        }
        let text = twinstep_formats::read_text(path, "a settings file")?;
        let settings = Self::parse(&text).with_context(|| path.display().to_string())?;
        for name in settings.unknown.keys() {
            tracing::warn!("{}: there is no setting `{name}`", path.display());
        }
        Ok(settings)
    }

    fn parse(text: &str) -> Result<Self> {
        let settings: Self = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            anyhow!("line {}: {}", before.matches('\n').count() + 1, error.message().trim())
        })?;
        ensure!(settings.version <= VERSION, "the settings are from a newer Twinstep");
        ensure!(settings.volume <= 100, "`volume` goes from 0 to 100");
        settings.bindings()?;
        Ok(settings)
    }

    pub fn bindings(&self) -> Result<Bindings> {
        Bindings::new(&self.keyboard, &self.gamepad)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        folders::write(path, toml::to_string(self)?.as_bytes())
    }
}

/// Whatever is accepted can be saved and read again. The property test and the fuzzer share this.
#[cfg(any(test, fuzzing))]
pub fn exercise(text: &str) {
    if let Ok(settings) = Settings::parse(text) {
        Settings::parse(&toml::to_string(&settings).unwrap()).unwrap();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = "aspect = \"16:9\"\nvolume = 40\nlater = 3\n[keyboard]\ncross = \"Z\"\n";

    #[test]
    fn saving_keeps_everything_including_a_later_versions_settings() {
        let folder = tempfile::tempdir().unwrap();
        let (path, settings) = (folder.path().join("new/s.toml"), Settings::parse(SAMPLE).unwrap());
        assert_eq!(Settings::load(&path).unwrap(), Settings::default());
        settings.save(&path).unwrap();
        assert_eq!((settings.aspect, settings.volume), (Aspect::Wide, 40));
        assert_eq!(Settings::load(&path).unwrap(), settings);
        assert!(std::fs::read_to_string(path).unwrap().contains("later = 3"));
    }

    #[test]
    fn notepads_encodings_are_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
        let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(Settings::load(file.path()).unwrap(), Settings::parse(SAMPLE).unwrap());
    }

    #[test]
    fn faults_are_named() {
        for (text, cause) in [
            ("smooth = true\naspect = \"5:4\"", "line 2: unknown variant `5:4`"),
            ("volume = 101", "0 to 100"),
            ("version = 2", "newer"),
            ("[keyboard]\ncross = \"Any\"", "[keyboard]: cross: `Any` is not a key"),
        ] {
            let error = format!("{:#}", Settings::parse(text).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }

    proptest! {
        #[test]
        fn whatever_is_accepted_can_be_saved(at in 0..SAMPLE.len(), junk in ".{0,6}") {
            exercise(&[&SAMPLE[..at], &junk, &SAMPLE[at..]].concat());
        }
    }
}
