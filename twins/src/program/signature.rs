//! A function's code with the fields that a linker fills in left open, and what those referred to.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use twinstep_formats::SymbolKind;

use super::code::{self, Site};
use super::image::{Image, Located};
use crate::stored::{self, Format};
use crate::{Error, Result};

const FORMAT: Format = Format { name: "twinstep-signatures", version: 1, what: "signature file" };
const JUMP_FIELD: u32 = 0x03ff_ffff;
const HALF_FIELD: u32 = 0xffff;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Signatures {
    pub(super) functions: Vec<Signature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    pub symbol: Identity,
    pub code: Pattern,
    pub references: Vec<Reference>,
}

/// A symbol of the program that the signatures were made from. Names alone repeat.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub address: u32,
    pub size: u32,
    pub is_function: bool,
    /// The overlay's id.
    pub overlay: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reference {
    pub at: usize,
    pub high: Option<usize>,
    pub symbol: Identity,
    pub offset: u32,
}

/// Each word with its open bits cleared, and those bits. Written as `27bdffe0 3c02____ 0c______`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Pattern(pub Vec<(u32, u32)>);

impl Signatures {
    /// The signatures of the named functions of `image` that pass `wanted`.
    pub fn of(image: &Image, wanted: impl Fn(&Located) -> bool) -> Self {
        let mut functions = image.named_functions();
        functions.retain(wanted);
        Self::of_functions(image, &functions)
    }

    pub fn of_functions(image: &Image, functions: &[Located]) -> Self {
        Self { functions: functions.iter().filter_map(|f| Signature::of(image, f)).collect() }
    }

    pub fn len(&self) -> usize {
        self.functions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    pub fn parse(name: &str, text: &[u8]) -> Result<Self> {
        stored::parse(name, text, &FORMAT)
    }

    pub fn open(path: &Path) -> Result<Self> {
        stored::open(path, &FORMAT)
    }

    pub fn to_json(&self) -> String {
        stored::to_json(self, &FORMAT, false)
    }
}

impl Signature {
    fn of(image: &Image, function: &Located) -> Option<Self> {
        let start = function.symbol.address;
        let words: Vec<_> = code::words(image.code(function)?).collect();
        let mut open = vec![0; words.len()];
        let mut references = Vec::new();
        for site in code::sites(&words, start) {
            let target = site.target(&words, start, image.gp());
            let is_address = |target| {
                image.is_in_main(target)
                    || image.overlays().iter().any(|file| file.covers(target))
                    || image.elf.symbols.containing(target).is_some_and(|s| s.address == target)
            };
            // A LUI also starts a float or a hardware register's address, which no linker moves.
            if site.high.is_some() && !target.is_some_and(is_address) {
                continue;
            }
            open[site.at] = if site.is_jump(&words) { JUMP_FIELD } else { HALF_FIELD };
            site.high.inspect(|&high| open[high] = HALF_FIELD);
            references
                .extend(target.and_then(|target| Reference::of(image, function, site, target)));
        }
        // Two paths may each load the high half for one use.
        for (at, &word) in words.iter().enumerate() {
            if word >> 26 == 0x0f
                && (0..words.len()).any(|other| open[other] != 0 && words[other] == word)
            {
                open[at] = HALF_FIELD;
            }
        }
        let code =
            Pattern(words.iter().zip(open).map(|(word, open)| (word & !open, open)).collect());
        Some(Self { symbol: Identity::of(image, function), code, references })
    }
}

impl Reference {
    fn of(image: &Image, function: &Located, site: Site, target: u32) -> Option<Self> {
        let find =
            |overlay: Option<usize>| image.symbol_before(target, |other| Some(other) == overlay);
        let found =
            find(function.overlay).filter(|found| found.symbol.contains(target)).or_else(|| {
                // The main file refers to an overlay by a bare address, so only one may fit.
                let all = (0..image.overlays().len()).filter_map(|overlay| find(Some(overlay)));
                let mut fitting = all.filter(|found| found.symbol.contains(target));
                fitting.next().filter(|_| fitting.next().is_none())
            })?;
        let (symbol, offset) = (Identity::of(image, &found), target - found.symbol.address);
        (found != *function).then_some(Self { at: site.at, high: site.high, symbol, offset })
    }
}

impl Identity {
    fn of(image: &Image, found: &Located) -> Self {
        Self {
            name: found.symbol.name.clone(),
            address: found.symbol.address,
            size: found.symbol.size,
            is_function: match found.symbol.kind {
                SymbolKind::Label => {
                    image.code(found).is_some()
                        && image.starts_function(found.symbol.address, found.overlay)
                }
                kind => kind == SymbolKind::Function,
            },
            overlay: found.overlay.map(|overlay| image.overlays()[overlay].header.id),
        }
    }
}

impl Pattern {
    pub fn starts(&self, code: &[u32]) -> bool {
        code.len() >= self.0.len()
            && self.0.iter().zip(code).all(|(&(fixed, open), word)| word & !open == fixed)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, &(fixed, open)) in self.0.iter().enumerate() {
            let space = if index == 0 { "" } else { " " };
            match open {
                JUMP_FIELD => write!(f, "{space}{:02x}______", fixed >> 24)?,
                HALF_FIELD => write!(f, "{space}{:04x}____", fixed >> 16)?,
                _ => write!(f, "{space}{fixed:08x}")?,
            }
        }
        Ok(())
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.to_string()
    }
}

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let word = |text: &str| {
            let digits = text.trim_end_matches('_');
            let open = match (text.len(), digits.len()) {
                (8, 2) => JUMP_FIELD,
                (8, 4) => HALF_FIELD,
                (8, 8) => 0,
                _ => return None,
            };
            let fixed = u32::from_str_radix(digits, 16).ok()? << (32 - 4 * digits.len());
            Some((fixed & !open, open))
        };
        let words = text.split_whitespace().map(word).collect::<Option<_>>();
        words.map(Self).ok_or_else(|| Error::of("a word of code is not like 3c02____"))
    }
}
