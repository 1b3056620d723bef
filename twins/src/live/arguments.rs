//! The arguments of a call, as a person types them.

use twinstep_float::F32;
use twinstep_pack::__private::{ARENA, Declaration, Passing};

use crate::program::image::{Image, Wanted};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    Integer(u64),
    Float(F32),
    /// Passed by its address.
    Buffer(Vec<u8>),
}

impl Typed {
    pub fn register(&self) -> u64 {
        match self {
            Self::Integer(value) => *value,
            Self::Float(value) => value.to_bits() as i32 as u64,
            Self::Buffer(_) => 0,
        }
    }
}

/// `12`, `-0x1f`, `1.5`, a symbol for its address, `"text"`, `[1.0,2.0,3]` for words in a buffer, or
/// `[0;64]` for 64 zeroed words.
pub fn parse_argument(image: &Image, text: &str) -> Result<Typed> {
    parse_words(image, text, &|_| false)
}

/// As [`parse_argument`]. In a list, `2` is a float where `is_float_at` its offset; `0x2` stays bits.
pub fn parse_words(image: &Image, text: &str, is_float_at: &dyn Fn(u32) -> bool) -> Result<Typed> {
    let text = text.trim();
    if let Some(string) = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
        return Ok(Typed::Buffer([string.as_bytes(), &[0]].concat()));
    }
    let Some(list) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) else {
        return parse_scalar(image, text);
    };
    let (list, times) = list.split_once(';').unwrap_or((list, "1"));
    let times: u16 =
        times.trim().parse().map_err(|_| Error::of(format!("`{times}` is not a count")))?;
    let word = |text: &str| {
        let as_float = text.trim().parse::<i32>().ok().map(|it| F32::from_i32(it).to_bits());
        Ok((parse_scalar(image, text.trim())?.register() as u32, as_float))
    };
    let words = list.split(',').map(word).collect::<Result<Vec<_>>>()?;
    let count = words.len() * usize::from(times);
    if 4 * count > ARENA.len() {
        return Err(Error::of("the arguments take more than 320 KB"));
    }
    let bytes = (0..).step_by(4).zip(words.into_iter().cycle().take(count));
    let bytes = bytes.flat_map(|(offset, (word, as_float))| {
        as_float.filter(|_| is_float_at(offset)).unwrap_or(word).to_le_bytes()
    });
    Ok(Typed::Buffer(bytes.collect()))
}

pub fn parse_integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let magnitude = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    magnitude.ok().map(|magnitude| sign * i128::from(magnitude))
}

fn parse_scalar(image: &Image, text: &str) -> Result<Typed> {
    if let Some(number) = parse_integer(text) {
        // A number that fits 32 bits is an int or an unsigned, which the EE keeps sign-extended.
        return Ok(Typed::Integer(
            u32::try_from(number).map_or(number as u64, |n| n as i32 as u64),
        ));
    }
    if let Some(number) = text.parse::<f32>().ok().filter(|number| number.is_finite()) {
        return Ok(Typed::Float(F32::from_f32(number)));
    }
    let data = image.resolve(text, Wanted::Data(0), |_| false);
    let found = data.or_else(|_| image.resolve(text, Wanted::Function, |_| false));
    let found =
        found.map_err(|_| Error::of(format!("`{text}` is neither a number nor a symbol")))?;
    Ok(Typed::Integer(found.symbol.address as i32 as u64))
}

/// Where a pack declares the function, `2` may stand for a float, and the count is checked.
pub fn conform(
    name: &str,
    mut arguments: Vec<Typed>,
    declared: &Declaration,
) -> Result<Vec<Typed>> {
    let parameters = &declared.parameters;
    if arguments.len() != parameters.len() {
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.get()).collect();
        return Err(Error::of(format!(
            "{name} takes ({}), and {} arguments were given",
            names.join(", "),
            arguments.len()
        )));
    }
    for (argument, parameter) in arguments.iter_mut().zip(*parameters) {
        match argument {
            Typed::Integer(number) if parameter.is_float() => {
                *argument = Typed::Float(F32::from_i32(*number as i32));
            }
            Typed::Buffer(bytes) if parameter.passing != Passing::Value => {
                bytes.resize(bytes.len().max(parameter.layout.size as usize), 0);
            }
            _ if parameter.is_float() != matches!(argument, Typed::Float(_)) => {
                let kind = if parameter.is_float() { "a" } else { "not a" };
                return Err(Error::about(
                    name,
                    format!("its parameter `{}` is {kind} float", parameter.name),
                ));
            }
            _ => {}
        }
    }
    Ok(arguments)
}
