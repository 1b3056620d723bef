//! Reading a script's text. `docs/file-formats.md` has the language.

use super::conditions::{Drive, Patches};
use super::holds::{Change, HoldId, ScriptedPad};
use super::pad::{Button, reading};
use super::script::{Action, Header, Step, VERSION};
use crate::{IopModules, Mode, parse_clock};

/// Long enough for a game that reads its pad 20 times a second.
const PRESS_FRAMES: u64 = 4;

const DAMAGED: &str = "the line is not as it was recorded; delete it to play without that check";

type Parsed<T> = Result<T, String>;

/// A pad's state depends on the lines of earlier frames, so it is worked out after they are sorted.
enum Item {
    Pad(usize, Change, Option<HoldId>),
    EndOfHold(usize, HoldId),
    Other(Action),
}

#[derive(Default)]
struct Parser {
    header: Header,
    /// Each with its frame and its line.
    items: Vec<(u64, usize, Item)>,
    frame: u64,
    line: usize,
}

/// An error is a line's number and the cause.
pub fn parse(text: &str) -> Result<(Header, Vec<Step>), (usize, String)> {
    let mut parser = Parser::default();
    for (line, text) in (1..).zip(text.lines()) {
        parser.line = line;
        parser.read(without_comment(text).trim()).map_err(|cause| (line, cause))?;
    }
    parser.items.sort_by_key(|(frame, _, item)| (*frame, !matches!(item, Item::EndOfHold(..))));
    let mut pads = <[ScriptedPad; 2]>::default();
    let step = |(frame, line, item)| {
        let port = match item {
            Item::Other(action) => return Step { frame, line, action },
            Item::Pad(port, change, hold) => {
                pads[port].apply(&change, hold);
                port
            }
            Item::EndOfHold(port, hold) => {
                pads[port].end_hold(hold);
                port
            }
        };
        Step { frame, line, action: Action::Pad { port, state: pads[port].state() } }
    };
    Ok((parser.header, parser.items.into_iter().map(step).collect()))
}

impl Parser {
    fn read(&mut self, line: &str) -> Parsed<()> {
        let (first, rest) = split_word(line);
        if first.is_empty() {
            return Ok(());
        }
        if !first.starts_with(|c: char| c.is_ascii_digit() || c == '+') {
            return self.read_header(&first.to_ascii_lowercase(), rest);
        }
        let count: u64 = number(first.trim_end_matches(':'), "a frame number")?;
        self.frame = if first.starts_with('+') { self.frame.saturating_add(count) } else { count };
        let (verb, rest) = split_word(rest);
        let action = match verb.to_ascii_lowercase().as_str() {
            "write" => {
                let (place, value) = rest.split_once('=').unwrap_or_else(|| split_word(rest));
                let (place, value) = (place.trim().to_owned(), value.trim().to_owned());
                if place.is_empty() || value.is_empty() {
                    return Err("write it as `write NAME = VALUE`".into());
                }
                Action::Write { place, value }
            }
            "call" => {
                let mut arguments = words(rest)?.into_iter();
                let function = arguments.next().ok_or("write it as `call NAME ARGUMENT...`")?;
                Action::Call { function, arguments: arguments.collect() }
            }
            "hook" => hook(rest).map(|(name, mode)| Action::Hook { name, mode })?,
            "poke" => poke(rest).ok_or("write it as `poke 0x00100000 01ff`")?,
            "outside-change" if rest.is_empty() => Action::OutsideChange,
            "hash" => Action::Hash(hex(rest)?),
            "registers" => Action::Registers(hex(rest)? as u32),
            "end" if rest.is_empty() => Action::End,
            "pad1" => return self.read_pad(0, split_word(rest)),
            "pad2" => return self.read_pad(1, split_word(rest)),
            _ => return self.read_pad(0, (verb, rest)),
        };
        self.items.push((self.frame, self.line, Item::Other(action)));
        Ok(())
    }

    fn read_pad(&mut self, port: usize, (verb, rest): (&str, &str)) -> Parsed<()> {
        let rest = rest.to_ascii_lowercase();
        let mut words: Vec<_> = rest.split_whitespace().collect();
        let mut length = None;
        if let [.., "for", count] | [.., "for", count, "frame" | "frames"] = words[..] {
            length = Some(number::<std::num::NonZeroU64>(count, "a number of frames")?.get());
            words.truncate(words.iter().rposition(|&word| word == "for").unwrap_or(0));
        }
        let change = match (verb.to_ascii_lowercase().as_str(), &words[..], length) {
            ("press", ..) => {
                length = length.or(Some(PRESS_FRAMES));
                Change::Buttons(buttons(&words)?)
            }
            ("hold", ..) => Change::Buttons(buttons(&words)?),
            ("release", ["all"], None) => Change::ReleaseAll,
            ("release", _, None) => {
                Change::Buttons(buttons(&words)?.into_iter().map(|(it, _)| (it, 0)).collect())
            }
            ("stick", &[side @ ("left" | "right"), x, y], _) => {
                let x = x.strip_suffix(',').unwrap_or(x);
                let position = [reading(fraction(x, -1.0)?), reading(fraction(y, -1.0)?)];
                Change::Stick { right: side == "right", position }
            }
            ("stick", ..) => return Err("write it as `stick left X Y`, each from -1 to 1".into()),
            ("unplug", [], _) => Change::Unplug,
            ("release" | "unplug", ..) => return Err(format!("too much follows {}", quote(verb))),
            _ => {
                return Err(format!(
                    "{} is not an action: use press, hold, release, stick, unplug, write, call, \
                     hook or end",
                    quote(verb)
                ));
            }
        };
        let hold = length.map(|_| (self.frame, self.line));
        if let Some((length, hold)) = length.zip(hold) {
            let end = self.frame.saturating_add(length);
            self.items.push((end, self.line, Item::EndOfHold(port, hold)));
        }
        self.items.push((self.frame, self.line, Item::Pad(port, change, hold)));
        Ok(())
    }

    fn read_header(&mut self, key: &str, value: &str) -> Parsed<()> {
        let header = &mut self.header;
        match (key, value) {
            ("twinstep-input", _) if number::<u32>(value, "a version")? > VERSION => {
                return Err(format!(
                    "it is from a newer Twinstep; this one reads format {VERSION}"
                ));
            }
            ("twinstep-input", _) => {}
            ("program", _) => header.program = Some(hex(value)?),
            ("timing-revision", _) => header.timing_revision = Some(number(value, "a revision")?),
            ("hash-version", _) => header.hash_version = Some(number(value, "a version")?),
            ("timing", "pipeline" | "full") => header.full_timing = value == "full",
            ("timing", _) => return Err("the timing is `pipeline` or `full`".into()),
            ("iop-modules", "builtin") => header.iop_modules = IopModules::Builtin,
            ("iop-modules", "disc") => header.iop_modules = IopModules::Disc,
            ("iop-modules", _) => return Err("the IOP's modules are `builtin` or `disc`".into()),
            ("clock", _) => header.clock = Some(parse_clock(value).map_err(|it| it.to_string())?),
            ("language", _) => header.language = Some(value.parse()?),
            ("argument", _) => header.arguments.push(string(value)?),
            ("state", _) => header.state = Some(string(value)?),
            ("starting-files", _) => header.starting_files = Some(string(value)?),
            ("patches-used", _) => header.patches = Some(Patches::parse(value).ok_or(DAMAGED)?),
            ("disc-data", _) => header.drive = Some(Drive::parse(value).ok_or(DAMAGED)?),
            ("hook", _) => header.hooks.push(hook(value)?),
            // A later recorder may say more about a run.
            _ if header.program.is_some() && self.items.is_empty() && key.contains('-') => {}
            _ => {
                return Err(format!(
                    "{} is not a frame number: a line reads like `120 press START`",
                    quote(key)
                ));
            }
        }
        Ok(())
    }
}

fn buttons(words: &[&str]) -> Parsed<Vec<(Button, u8)>> {
    let button = |word: &str| {
        let (name, force) = word.split_once('=').unwrap_or((word, "1"));
        Ok((name.parse()?, (fraction(force, 0.0)? * 255.0).round() as u8))
    };
    let words = words.iter().flat_map(|word| word.split([',', '+'])).filter(|w| !w.is_empty());
    let list = words.map(button).collect::<Parsed<Vec<_>>>()?;
    if list.is_empty() { Err(format!("name a button: {}", Button::names())) } else { Ok(list) }
}

fn poke(text: &str) -> Option<Action> {
    let (address, digits) = split_word(text);
    let address = u32::from_str_radix(address.to_ascii_lowercase().strip_prefix("0x")?, 16).ok()?;
    let digits: Vec<_> = digits.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
    let (pairs @ [_, ..], []) = digits.as_chunks() else { return None };
    let bytes = pairs.iter().map(|&[high, low]| (high << 4 | low) as u8).collect();
    Some(Action::Poke { address, bytes })
}

fn hook(text: &str) -> Parsed<(String, Mode)> {
    let (name, mode) = text.rsplit_once('=').ok_or("write it as `hook CLOUD::Move=verify`")?;
    let mode = mode.trim().to_ascii_lowercase().parse().map_err(|error| format!("{error}"))?;
    Ok((name.trim().into(), mode))
}

fn number<T: std::str::FromStr>(text: &str, what: &str) -> Parsed<T> {
    text.parse().map_err(|_| format!("{} is not {what}", quote(text)))
}

fn fraction(text: &str, least: f32) -> Parsed<f32> {
    let value = text.parse().ok().filter(|value| (least..=1.0).contains(value));
    value.ok_or_else(|| format!("{} is not a number from {least} to 1, such as 0.5", quote(text)))
}

fn hex(text: &str) -> Parsed<u64> {
    u64::from_str_radix(text, 16).map_err(|_| format!("{} is not a hexadecimal hash", quote(text)))
}

/// Bare, or quoted as in JSON.
fn string(text: &str) -> Parsed<String> {
    if !text.starts_with('"') {
        return Ok(text.into());
    }
    serde_json::from_str(text).map_err(|_| format!("{} is badly quoted", quote(text)))
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

/// Splits at spaces and commas that are outside quotes and brackets.
fn words(text: &str) -> Parsed<Vec<String>> {
    let (mut depth, mut quoted) = (0, false);
    let is_gap = |c: char| {
        quoted ^= c == '"';
        depth += i64::from(!quoted && "[(".contains(c)) - i64::from(!quoted && "])".contains(c));
        !quoted && depth == 0 && (c == ',' || c.is_whitespace())
    };
    let words = text.split(is_gap).filter(|word| !word.is_empty()).map(str::to_owned).collect();
    if quoted || depth != 0 { Err("a quote or a bracket is not closed".into()) } else { Ok(words) }
}

fn without_comment(line: &str) -> &str {
    let (mut quoted, mut escaped) = (false, false);
    let starts_comment = |&(at, c): &(usize, char)| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        !quoted && (c == '#' || line[at..].starts_with("//"))
    };
    line.char_indices().find(starts_comment).map_or(line, |(at, _)| &line[..at])
}

/// A piece of the line, short and printable.
pub(super) fn quote(text: &str) -> String {
    format!("`{}`", text.chars().take(40).filter(|c| !c.is_control()).collect::<String>())
}
