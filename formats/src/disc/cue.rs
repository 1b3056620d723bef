//! Cue sheets. Only the first track's file and bounds are taken; its layout is told from content.

use std::fs;
use std::path::{Path, PathBuf};

use super::track::Extent;
use crate::source::Source;
use crate::text::{self, quote};
use crate::{Error, Result, limits};

const SECTORS_PER_SECOND: u64 = 75;
const QUOTES: [char; 3] = ['"', '\u{201c}', '\u{201d}'];

/// The image that `source` names, if it is a cue sheet.
pub(super) fn follow(source: &Source, path: &Path) -> Result<Option<(Source, Extent)>> {
    if source.len > limits::CONFIG_BYTES {
        return Ok(None);
    }
    let text = text::decode(&source.read_whole(limits::CONFIG_BYTES)?);
    if !commands(&text).any(|(_, command, _)| command == "FILE" || command == "TRACK") {
        return Ok(None);
    }
    let (line, file, extent) = first_track(&source.name, &text)?;
    let image = locate(path, file).ok_or_else(|| {
        Error::line(&source.name, line, format!("there is no {} beside the cue sheet", quote(file)))
    })?;
    Ok(Some((Source::open(&image)?, extent)))
}

/// Every file that a cue sheet names and that exists. Anything but a cue sheet names none.
pub fn files_of_cue_sheet(path: &Path) -> Vec<PathBuf> {
    let bytes = crate::read_limited(path, limits::CONFIG_BYTES).unwrap_or_default();
    let text = text::decode(&bytes);
    let files = commands(&text).filter(|(_, command, _)| command == "FILE");
    files.filter_map(|(.., rest)| locate(path, file_name(rest))).collect()
}

fn commands(text: &str) -> impl Iterator<Item = (usize, String, &str)> {
    text::lines(text).filter_map(|(number, line)| {
        let (command, rest) = line.split_once(char::is_whitespace)?;
        Some((number, command.to_ascii_uppercase(), rest.trim()))
    })
}

/// The line that names the track's file, that name, and the track's place in the file.
fn first_track<'a>(name: &str, text: &'a str) -> Result<(usize, &'a str, Extent)> {
    let (mut file, mut tracks, mut extent) = (None, 0, Extent::default());
    for (line, command, rest) in commands(text) {
        let mut words = rest.split_whitespace();
        match command.as_str() {
            "FILE" if tracks > 0 => break,
            "FILE" => file = Some((line, file_name(rest))),
            "TRACK" if file.is_none() => {
                return Err(Error::line(name, line, "a TRACK comes before any FILE"));
            }
            "TRACK" => {
                tracks += 1;
                if tracks == 1 && words.any(|word| word.eq_ignore_ascii_case("AUDIO")) {
                    return Err(Error::line(
                        name,
                        line,
                        "not a PS2 disc: the first track is audio",
                    ));
                }
            }
            "INDEX" => {
                let index = words.next().and_then(|index| index.parse::<u8>().ok());
                let (index, sector) =
                    index.zip(words.next().and_then(sector)).ok_or_else(|| {
                        let cause =
                            format!("{} is not an index such as `01 00:00:00`", quote(rest));
                        Error::line(name, line, cause)
                    })?;
                if tracks > 1 {
                    extent.end = Some(sector);
                    break;
                } else if index == 1 {
                    extent.first = sector;
                }
            }
            _ => {}
        }
    }
    let (line, file) = file.ok_or_else(|| Error::damaged(name, "the cue sheet names no FILE"))?;
    Ok((line, file, extent))
}

/// The name is quoted or not, and the file's type follows it.
fn file_name(rest: &str) -> &str {
    match rest.strip_prefix(QUOTES) {
        Some(quoted) => quoted.split(QUOTES).next().unwrap_or(quoted),
        None => rest.rsplit_once(char::is_whitespace).map_or(rest, |(name, _)| name.trim()),
    }
}

/// Minutes, seconds and sectors.
fn sector(time: &str) -> Option<u64> {
    let parts: Option<Vec<_>> = time.split(':').map(|part| part.parse::<u16>().ok()).collect();
    let [minutes, seconds, sectors] = <[u16; 3]>::try_from(parts?).ok()?.map(u64::from);
    Some((minutes * 60 + seconds) * SECTORS_PER_SECOND + sectors)
}

/// Sheets come from other systems, with their paths and their disregard of case, and people rename
/// the pair without editing the sheet.
fn locate(sheet: &Path, file: &str) -> Option<PathBuf> {
    let folder = sheet.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let as_written = twinstep_support::names::named_in(folder, &file.replace('\\', "/"));
    if as_written.is_file() {
        return Some(as_written);
    }
    let mut beside: Vec<_> =
        fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    beside.sort();
    let named = |wanted: &str| {
        let wanted = wanted.to_lowercase();
        beside.iter().find(|path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase() == wanted)
        })
    };
    named(file.rsplit(['/', '\\']).next()?)
        .or_else(|| named(&sheet.with_extension("bin").file_name()?.to_string_lossy()))
        .cloned()
}
