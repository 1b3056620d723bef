//! Finding a variable in RAM: by its value, and then by how that changes.

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    U8,
    U16,
    #[default]
    U32,
    F32,
    Text,
    Bytes,
}

impl Kind {
    pub const ALL: [Self; 6] = [Self::U8, Self::U16, Self::U32, Self::F32, Self::Text, Self::Bytes];

    /// That of a number is its type in a watch's path.
    pub fn name(self) -> &'static str {
        ["u8", "u16", "u32", "f32", "text", "bytes"][self as usize]
    }

    /// The size of a number, which is also its alignment.
    pub fn size(self) -> Option<usize> {
        [Some(1), Some(2), Some(4), Some(4), None, None][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// As the user typed it. For a first search of numbers, nothing means any value.
    Equals(String),
    Changed,
    Unchanged,
    Increased,
    Decreased,
}

enum Wanted {
    Bytes(Vec<u8>),
    /// A float matches to as many decimals as were typed.
    Near {
        value: f64,
        tolerance: f64,
    },
}

impl Wanted {
    fn parse(kind: Kind, text: &str) -> Result<Self> {
        let bytes = match (kind, kind.size()) {
            (Kind::F32, _) => return Self::float(text.trim()),
            (_, Some(size)) => integer(text.trim(), size)?.to_le_bytes()[..size].to_vec(),
            (Kind::Bytes, _) => hex_bytes(text)?,
            _ => text.as_bytes().to_vec(),
        };
        ensure!(!bytes.is_empty(), "type what to search for");
        Ok(Self::Bytes(bytes))
    }

    fn float(text: &str) -> Result<Self> {
        let value = text.parse::<f64>().ok().filter(|value| value.is_finite());
        let value = value.with_context(|| format!("`{text}` is not a number"))?;
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let last_digit = 10f64.powf(exponent.parse::<f64>().unwrap_or(0.0) - decimals as f64);
        let tolerance = (last_digit / 2.0).max(value.abs() * f64::from(f32::EPSILON));
        Ok(Self::Near { value, tolerance })
    }

    fn is_at(&self, memory: &[u8]) -> bool {
        match *self {
            Self::Bytes(ref bytes) => memory.starts_with(bytes),
            Self::Near { value, tolerance } => {
                (number(Kind::F32, memory) - value).abs() <= tolerance
            }
        }
    }
}

/// Decimal or `0x`, signed or not.
fn integer(text: &str, size: usize) -> Result<i64> {
    let value = match text.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let value = value.ok().with_context(|| format!("`{text}` is not a whole number"))?;
    let bits = 8 * size;
    ensure!((-1 << (bits - 1)..1 << bits).contains(&value), "{text} does not fit in {bits} bits");
    Ok(value)
}

/// As in `de ad 0xBE EF` or `deadbeef`.
pub fn hex_bytes(text: &str) -> Result<Vec<u8>> {
    let words = text.split([' ', '\t', ',']).map(|word| word.trim_start_matches("0x"));
    let digits = words.flat_map(str::chars).map(|digit| digit.to_digit(16));
    let digits = digits.collect::<Option<Vec<_>>>().filter(|digits| digits.len() % 2 == 0);
    let digits = digits.with_context(|| format!("`{text}` is not pairs of hex digits"))?;
    Ok(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8).collect())
}

/// The number that `memory` starts with.
fn number(kind: Kind, memory: &[u8]) -> f64 {
    let word = || u32::from_le_bytes([memory[0], memory[1], memory[2], memory[3]]);
    match kind {
        Kind::U16 => u16::from_le_bytes([memory[0], memory[1]]).into(),
        Kind::U32 => word().into(),
        Kind::F32 => f32::from_bits(word()).into(),
        _ => memory[0].into(),
    }
}

pub struct Search {
    pub kind: Kind,
    /// The bytes of each match.
    pub width: usize,
    /// RAM at the last step.
    before: Vec<u8>,
    /// A bit for each aligned address, set while it matches.
    matches: Vec<u64>,
}

impl Search {
    pub fn start(kind: Kind, text: &str, ram: Vec<u8>) -> Result<Self> {
        let width = kind.size().unwrap_or(1);
        let matches = vec![u64::MAX; ram.len() / width / 64];
        if kind.size().is_some() && text.trim().is_empty() {
            return Ok(Self { kind, width, before: ram, matches });
        }
        let mut search = Self { kind, width, before: Vec::new(), matches };
        search.narrow(&Test::Equals(text.into()), ram)?;
        Ok(search)
    }

    /// Keeps the matches that pass `test`. On an error all are kept.
    pub fn narrow(&mut self, test: &Test, ram: Vec<u8>) -> Result<()> {
        let Self { kind, width, ref before, ref mut matches } = *self;
        let mut retain = |keeps: &dyn Fn(usize) -> bool| {
            let step = kind.size().unwrap_or(1);
            for (index, bits) in matches.iter_mut().enumerate() {
                for bit in set_bits(*bits).filter(|bit| !keeps((64 * index + bit) * step)) {
                    *bits &= !(1 << bit);
                }
            }
        };
        let is_same = |at: usize| before[at..at + width] == ram[at..at + width];
        let rise = |at: usize| number(kind, &ram[at..]) - number(kind, &before[at..]);
        match test {
            Test::Equals(text) => {
                let wanted = Wanted::parse(kind, text)?;
                retain(&|at| wanted.is_at(&ram[at..]));
                if let Wanted::Bytes(bytes) = wanted {
                    self.width = bytes.len();
                }
            }
            Test::Changed => retain(&|at| !is_same(at)),
            Test::Unchanged => retain(&is_same),
            _ if kind.size().is_none() => bail!("only a number goes up or down"),
            Test::Increased => retain(&|at| rise(at) > 0.0),
            Test::Decreased => retain(&|at| rise(at) < 0.0),
        }
        self.before = ram;
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.matches.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    pub fn addresses(&self) -> impl Iterator<Item = u32> {
        let step = self.kind.size().unwrap_or(1);
        let each = self.matches.iter().enumerate();
        each.flat_map(move |(index, &bits)| {
            set_bits(bits).map(move |bit| ((64 * index + bit) * step) as u32)
        })
    }

    /// A match's bytes, for a person.
    pub fn show(&self, bytes: &[u8]) -> String {
        match self.kind {
            Kind::Text => twinstep_formats::printable(&String::from_utf8_lossy(bytes)).into(),
            Kind::Bytes => {
                bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
            }
            Kind::F32 => format!("{:?}", number(self.kind, bytes) as f32),
            _ => number(self.kind, bytes).to_string(),
        }
    }
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ram(values: &[(usize, &[u8])]) -> Vec<u8> {
        let mut ram = vec![0; 1024];
        for &(at, bytes) in values {
            ram[at..at + bytes.len()].copy_from_slice(bytes);
        }
        ram
    }

    fn found(search: &Search) -> Vec<u32> {
        assert_eq!(search.count(), search.addresses().count());
        search.addresses().collect()
    }

    #[test]
    fn values_are_found_as_people_type_them() {
        let pi = std::f32::consts::PI.to_le_bytes();
        let ram = ram(&[(6, &[0xfe, 0xff]), (301, &[0xfe, 0xff]), (512, &pi), (1021, b"Elk")]);
        for (kind, text, expected) in [
            (Kind::U16, " -2 ", &[6][..]),
            (Kind::U16, "0XFFFE", &[6]),
            (Kind::U8, "254", &[6, 301]),
            (Kind::Bytes, "0xFE, ff", &[6, 301]),
            (Kind::F32, "3.14", &[512]),
            (Kind::F32, "3.14159265358979", &[512]),
            (Kind::F32, "3.15", &[]),
            (Kind::Text, "Elk", &[1021]),
            (Kind::Text, "Elks", &[]),
        ] {
            assert_eq!(found(&Search::start(kind, text, ram.clone()).unwrap()), expected, "{text}");
        }
        for (kind, text, cause) in [
            (Kind::U8, "256", "does not fit in 8 bits"),
            (Kind::U32, "1.5", "not a whole number"),
            (Kind::F32, "nan", "not a number"),
            (Kind::Bytes, "abc", "pairs of hex digits"),
            (Kind::Text, "", "type what"),
        ] {
            let error = Search::start(kind, text, ram.clone()).err().unwrap();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn an_unknown_value_is_narrowed_by_how_it_changes() {
        let at =
            |values: [u8; 3]| ram(&[(0, &[values[0]]), (400, &[values[1]]), (1020, &[values[2]])]);
        let mut search = Search::start(Kind::U32, "", at([5, 5, 5])).unwrap();
        assert_eq!(search.count(), 256);
        assert!(search.narrow(&Test::Equals("five".into()), at([6, 4, 6])).is_err());
        for (test, values, expected) in [
            (Test::Changed, [6, 4, 6], &[0, 400, 1020][..]),
            (Test::Unchanged, [6, 4, 6], &[0, 400, 1020]),
            (Test::Increased, [6, 5, 9], &[400, 1020]),
            (Test::Decreased, [1, 5, 8], &[1020]),
            (Test::Equals("7".into()), [7, 7, 8], &[]),
        ] {
            search.narrow(&test, at(values)).unwrap();
            assert_eq!(found(&search), expected, "{test:?}");
        }
    }
}
