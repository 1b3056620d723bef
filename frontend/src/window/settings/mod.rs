//! The player's settings: a TOML file that they may edit, or change from the menus.

mod read;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use twinstep_hle::Renderer;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RendererKind {
    /// The GPU for a scale above 1, as on the command line.
    Auto,
    Software,
    Gpu,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    version: u32,
    renderer: RendererKind,
    scale: u32,
    pub aspect: Aspect,
    pub deinterlace: Method,
    pub smooth: bool,
    pub full_screen: bool,
    /// In percent.
    pub volume: u8,
    pub rumble: bool,
    pub real_clock: bool,
    pub rewind_megabytes: u16,
    /// Empty for the usual card in slot 1, and for none in slot 2.
    pub card1: String,
    pub card2: String,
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
            renderer: RendererKind::Auto,
            scale: 1,
            aspect: Aspect::Auto,
            deinterlace: Method::Adaptive,
            smooth: true,
            full_screen: false,
            volume: 100,
            rumble: true,
            real_clock: false,
            rewind_megabytes: 512,
            card1: String::new(),
            card2: String::new(),
            keyboard: Choices::new(),
            gamepad: Choices::new(),
            unknown: toml::Table::new(),
        }
    }
}

impl Settings {
    /// A missing or empty file means the defaults. The list says which values were set aside.
    pub fn load(path: &Path) -> Result<(Self, Vec<String>)> {
        let is_absent = std::fs::metadata(path).map_or_else(
            |error| error.kind() == std::io::ErrorKind::NotFound,
            |found| found.is_file() && found.len() == 0,
        );
        if is_absent {
            return Ok(Default::default());
        }
        let text = twinstep_formats::read_text(path, "a settings file")?;
        let (settings, faults) = read::parse(&text).with_context(|| path.display().to_string())?;
        for name in settings.unknown.keys() {
            tracing::warn!("{}: there is no setting `{name}`", path.display());
        }
        Ok((settings, faults.iter().map(|fault| format!("{}: {fault}", path.display())).collect()))
    }

    pub fn renderer(&self) -> Renderer {
        match (self.renderer, self.scale) {
            (RendererKind::Software, _) | (RendererKind::Auto, 1) => Renderer::Software,
            (_, scale) => Renderer::Gpu { scale },
        }
    }

    pub fn set_renderer(&mut self, renderer: Renderer) {
        (self.renderer, self.scale) = match renderer {
            Renderer::Software => (RendererKind::Auto, 1),
            Renderer::Gpu { scale } => (RendererKind::Gpu, scale),
        };
    }

    /// A name with no folder is beside the `usual` card, wherever Twinstep is started.
    pub fn cards(&self, usual: &Path) -> [Option<PathBuf>; 2] {
        let path = |name: &str| (!name.is_empty()).then(|| usual.with_file_name(name));
        [path(&self.card1).or_else(|| Some(usual.into())), path(&self.card2)]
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
    if let Ok((settings, _)) = read::parse(text) {
        settings.bindings().unwrap();
        let (_, faults) = read::parse(&toml::to_string(&settings).unwrap()).unwrap();
        assert!(faults.is_empty(), "{faults:?}");
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = "aspect = \"16:9\"\nvolume = 40\nlater = 3\n[keyboard]\ncross = \"Z\"\n";

    #[track_caller]
    fn clean(text: &str) -> Settings {
        let (settings, faults) = read::parse(text).unwrap();
        assert!(faults.is_empty(), "{faults:?}");
        settings
    }

    #[test]
    fn saving_keeps_everything_including_a_later_versions_settings() {
        let folder = tempfile::tempdir().unwrap();
        let (path, settings) = (folder.path().join("new/s.toml"), clean(SAMPLE));
        assert_eq!(Settings::load(&path).unwrap().0, Settings::default());
        settings.save(&path).unwrap();
        assert_eq!((settings.aspect, settings.volume), (Aspect::Wide, 40));
        assert_eq!(Settings::load(&path).unwrap().0, settings);
        assert!(std::fs::read_to_string(path).unwrap().contains("later = 3"));
    }

    #[test]
    fn a_cards_name_keeps_its_case_and_a_scale_means_the_gpu() {
        let settings = clean("Card2 = \"/Cards/Mine.ps2\"\nscale = \"3\"\n");
        assert_eq!(settings.card2, "/Cards/Mine.ps2");
        assert_eq!(settings.renderer(), Renderer::Gpu { scale: 3 });
        assert_eq!(clean("renderer = Software\nscale = 3").renderer(), Renderer::Software);
        assert_eq!(clean("renderer = GPU").renderer(), Renderer::Gpu { scale: 1 });
        assert_eq!(clean(SAMPLE).renderer(), Renderer::Software);
        assert!(read::parse("scale = 9").unwrap().1[0].contains("1 to 8"));
    }

    #[test]
    fn notepads_encodings_are_read() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
        let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(Settings::load(file.path()).unwrap().0, clean(SAMPLE));
    }

    #[test]
    fn case_and_quotes_do_not_matter() {
        let typed = clean(
            "Aspect = 16:9 # wide\nDEINTERLACE = \"Bob\"\nFullScreen = True\nvolume = \"40\"\n\
             [Keyboard]\nCross = arrowup\nstart = 1\n[GAMEPAD]\ncross = \"leftstickx+\"\n",
        );
        let exact = clean(
            "aspect = \"16:9\"\ndeinterlace = \"bob\"\nfull_screen = true\nvolume = 40\n\
             [keyboard]\ncross = \"ArrowUp\"\nstart = \"Digit1\"\n[gamepad]\ncross = \"LeftStickX+\"\n",
        );
        let [left, right] = [&typed, &exact].map(|settings| settings.bindings().unwrap());
        assert_eq!((left.keys, left.sources), (right.keys, right.sources));
        let (keyboard, gamepad) = (exact.keyboard.clone(), exact.gamepad.clone());
        assert_eq!(Settings { keyboard, gamepad, ..typed }, exact);
    }

    #[test]
    fn a_faulty_value_is_named_and_only_it_is_set_aside() {
        for (line, cause) in [
            ("deinterlace = \"sharp\"", "line 1: deinterlace: unknown variant `sharp`"),
            ("rumble = maybe", "line 1: rumble: invalid type"),
            ("rewind_megabytes = 99999", "line 1: rewind_megabytes: invalid value"),
            ("stray words", "line 1: "),
            ("gamepad = 3", "line 1: gamepad: invalid type"),
        ] {
            let (settings, faults) = read::parse(&format!("{line}\n{SAMPLE}")).unwrap();
            assert_eq!((settings, faults.len()), (clean(SAMPLE), 1));
            assert!(faults[0].starts_with(cause), "{faults:?}");
        }
        let (settings, faults) = read::parse(&format!("{SAMPLE}start = \"Any\"")).unwrap();
        assert_eq!(settings, clean(SAMPLE));
        assert!(
            faults[0].starts_with("line 6: [keyboard]: start: `Any` is not a key"),
            "{faults:?}"
        );
        assert!(read::parse("volume = 101").unwrap().1[0].contains("0 to 100"));
        assert!(read::parse("version = 2").unwrap_err().to_string().contains("newer"));
    }

    proptest! {
        #[test]
        fn whatever_is_accepted_can_be_saved(at in 0..SAMPLE.len(), junk in ".{0,6}") {
            exercise(&[&SAMPLE[..at], &junk, &SAMPLE[at..]].concat());
        }
    }
}
