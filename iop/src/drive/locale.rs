//! Where the console was sold, and the language that its owner chose. The drive's controller keeps
//! both, and the ROM and the EE's kernel repeat them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A language of the console, in the order of the numbers that programs see.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    Japanese,
    #[default]
    English,
    French,
    Spanish,
    German,
    Italian,
    Dutch,
    Portuguese,
    Russian,
    Korean,
    TraditionalChinese,
    SimplifiedChinese,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Region {
    Japan,
    #[default]
    America,
    Europe,
    Asia,
    Korea,
    China,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Locale {
    pub region: Region,
    pub language: Language,
}

impl Region {
    pub const COUNT: usize = Self::China as usize + 1;

    /// The region of a disc, by its video mode and the third letter of its serial (`SLUS-20267`).
    pub fn of_disc(serial: Option<&str>, pal: bool) -> Self {
        match serial.and_then(|serial| serial.chars().nth(2)) {
            _ if pal => Self::Europe,
            Some('E') => Self::Europe,
            Some('P') => Self::Japan,
            Some('A') => Self::Asia,
            Some('K') => Self::Korea,
            Some('C') => Self::China,
            _ => Self::America,
        }
    }

    /// The language of a console that nobody has set up.
    pub fn language(self) -> Language {
        match self {
            Self::Japan => Language::Japanese,
            Self::Korea => Language::Korean,
            Self::China => Language::SimplifiedChinese,
            Self::America | Self::Europe | Self::Asia => Language::English,
        }
    }

    /// The fifth character of `rom0:ROMVER`.
    pub fn rom_letter(self) -> u8 {
        b"JAEHHC"[self as usize]
    }

    /// The first byte of the controller's version.
    pub(super) fn number(self) -> u8 {
        [0, 1, 2, 4, 4, 6][self as usize]
    }

    /// The model's name, whose last digit tells the region.
    pub(super) fn model(self) -> [u8; 16] {
        let mut name = *b"SCPH-3000?\0\0\0\0\0\0";
        name[9] = b"014659"[self as usize];
        name
    }
}

impl Language {
    /// Each language, with its name in flags and recordings.
    pub const NAMES: [(Self, &str); 12] = [
        (Self::Japanese, "japanese"),
        (Self::English, "english"),
        (Self::French, "french"),
        (Self::Spanish, "spanish"),
        (Self::German, "german"),
        (Self::Italian, "italian"),
        (Self::Dutch, "dutch"),
        (Self::Portuguese, "portuguese"),
        (Self::Russian, "russian"),
        (Self::Korean, "korean"),
        (Self::TraditionalChinese, "traditional-chinese"),
        (Self::SimplifiedChinese, "simplified-chinese"),
    ];

    /// The block of the controller's settings that holds the language, on a console that is set up.
    pub(super) fn settings_block(self) -> [u8; 16] {
        const NOT_JAPANESE: u8 = 0x10;
        const SECOND_LAYOUT: u8 = 0x20;
        let first = if self == Self::Japanese { 0 } else { NOT_JAPANESE };
        let mut block = [0; 16];
        block[..6].copy_from_slice(&[0x20 | first, SECOND_LAYOUT | self as u8, 0x80, 0, 0, 0x70]);
        block[15] = block.iter().fold(0, |sum: u8, &byte| sum.wrapping_add(byte));
        block
    }
}

impl fmt::Display for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
        found.map(|&(language, _)| language).ok_or_else(|| {
            format!("the console's languages are {}", Self::NAMES.map(|(_, name)| name).join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_is_named_in_any_case_and_a_wrong_name_lists_them() {
        for (language, name) in Language::NAMES {
            assert_eq!(
                (name.to_uppercase().parse(), language.to_string()),
                (Ok(language), name.into())
            );
        }
        assert!("elvish".parse::<Language>().unwrap_err().contains("english, french"));
    }
}
