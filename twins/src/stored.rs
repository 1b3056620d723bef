//! JSON files that say what they are. A reader passes over fields that it does not know.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MOST_BYTES: u64 = 256 << 20;

pub struct Format {
    pub name: &'static str,
    pub version: u32,
    pub what: &'static str,
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize)]
struct File<'a, T> {
    format: &'a str,
    version: u32,
    #[serde(flatten)]
    body: &'a T,
}

pub fn to_json<T: Serialize>(body: &T, format: &Format, pretty: bool) -> String {
    let file = File { format: format.name, version: format.version, body };
    let text =
        if pretty { serde_json::to_string_pretty(&file) } else { serde_json::to_string(&file) };
    text.expect("plain data with string keys") + "\n"
}

pub fn parse<T: DeserializeOwned>(name: &str, text: &[u8], format: &Format) -> Result<T> {
    let what = format.what;
    let damaged = |cause| Error::about(name, format!("the {what} is damaged ({cause})"));
    let header: Header = match serde_json::from_slice(text) {
        Err(cause)
            if String::from_utf8_lossy(&text[..text.len().min(80)]).contains(format.name) =>
        {
            return Err(damaged(cause));
        }
        header => header.ok().filter(|header: &Header| header.format == format.name),
    }
    .ok_or_else(|| Error::about(name, format!("not a Twinstep {what}")))?;
    if header.version > format.version {
        let version = header.version;
        return Err(Error::about(
            name,
            format!("the {what} has format {version}, from a newer Twinstep"),
        ));
    }
    serde_json::from_slice(text).map_err(damaged)
}

pub fn open<T: DeserializeOwned>(path: &Path, format: &Format) -> Result<T> {
    let text = twinstep_formats::read_limited(path, MOST_BYTES).map_err(Error::of)?;
    parse(&path.display().to_string(), twinstep_formats::decode_marked(&text).as_bytes(), format)
}

/// Bytes as a string of hex digits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Hex(pub Vec<u8>);

impl From<Hex> for String {
    fn from(hex: Hex) -> Self {
        let digits = hex.0.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
    }
}

impl TryFrom<String> for Hex {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let digit = |c: u8| char::from(c).to_digit(16).map(|digit| digit as u8);
        let pairs = text
            .as_bytes()
            .chunks(2)
            .map(|pair| Some(digit(pair[0])? << 4 | digit(*pair.get(1)?)?));
        pairs.collect::<Option<_>>().map(Self).ok_or("not pairs of hex digits")
    }
}
