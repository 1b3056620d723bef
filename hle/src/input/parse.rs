//! Reading a script's text. `docs/file-formats.md` has the language.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::conditions::{Drive, Patches};
use super::holds::Change;
use super::pad::{Button, reading};
use super::script::{Action, Header, Line, Order, VERSION, Wait};
use crate::{IopModules, Mode, parse_clock};

/// Long enough for a game that reads its pad 20 times a second.
const PRESS_FRAMES: u64 = 4;

/// How long a wait may last unless it says: a minute of NTSC.
const WAIT_FRAMES: u64 = 3600;

/// Each after those that begin with it.
const COMPARISONS: [(&str, &[Ordering]); 7] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("=", &[Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

const DAMAGED: &str = "the line is not as it was recorded; delete it to play without that check";

type Parsed<T> = Result<T, String>;

#[derive(Default)]
struct Parser {
    header: Header,
    lines: Vec<Line>,
    frame: u64,
    line: usize,
}

/// An error is a line's number and the cause.
pub fn parse(text: &str) -> Result<(Header, Vec<Line>), (usize, String)> {
    let mut parser = Parser::default();
    for (line, text) in (1..).zip(text.lines()) {
        parser.line = line;
        parser.read(without_comment(text).trim()).map_err(|cause| (line, cause))?;
    }
    let Parser { header, mut lines, .. } = parser;
    lines.sort_by_key(|line| line.frame);
    let is_hash =
        |line: &Line| matches!(line.order, Order::Act(Action::Hash(_) | Action::Registers(_)));
    let checked = &lines[..lines.iter().rposition(is_hash).unwrap_or(0)];
    match checked.iter().find(|line| matches!(line.order, Order::Wait(_))) {
        Some(wait) => Err((wait.number, "a wait would move the recorded hashes after it".into())),
        None => Ok((header, lines)),
    }
}

impl Parser {
    fn read(&mut self, line: &str) -> Parsed<()> {
        let (first, rest) = split_word(line);
        if first.is_empty() {
            return Ok(());
        }
        // These may leave out `+0`.
        if ["wait", "screenshot", "save"].iter().any(|verb| first.eq_ignore_ascii_case(verb)) {
            return self.read_order(first, rest);
        }
        if !first.starts_with(|c: char| c.is_ascii_digit() || c == '+') {
            return self.read_header(&first.to_ascii_lowercase(), rest);
        }
        let count: u64 = number(first.trim_end_matches(':'), "a frame number")?;
        self.frame = if first.starts_with('+') { self.frame.saturating_add(count) } else { count };
        let (verb, rest) = split_word(rest);
        self.read_order(verb, rest)
    }

    fn read_order(&mut self, verb: &str, rest: &str) -> Parsed<()> {
        let action = match verb.to_ascii_lowercase().as_str() {
            "wait" => return wait(rest).map(|wait| self.add(Order::Wait(wait))),
            "screenshot" => Action::Screenshot(file_name(rest, "png")?),
            "save" => Action::Save(file_name(rest, "state")?),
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
        self.add(Order::Act(action));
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
        if words.contains(&"for") {
            return Err("`for N` must end the line; a comment begins with #".into());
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
                     hook, wait until, screenshot, save or end",
                    quote(verb)
                ));
            }
        };
        self.add(Order::Pad { port, change, frames: length });
        Ok(())
    }

    fn add(&mut self, order: Order) {
        self.lines.push(Line { frame: self.frame, number: self.line, order });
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
            _ if header.program.is_some() && self.lines.is_empty() && key.contains('-') => {}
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

fn wait(text: &str) -> Parsed<Wait> {
    const FORM: &str = "write it as `wait until NAME == VALUE`, perhaps with `within 600`";
    let words: Vec<_> = text.split_whitespace().collect();
    let lower: Vec<_> = words.iter().map(|word| word.to_ascii_lowercase()).collect();
    let (len, most_frames) = match &lower.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["until", condition @ .., "within", count]
        | ["until", condition @ .., "within", count, "frame" | "frames"] => {
            (condition.len(), number(count, "a number of frames")?)
        }
        ["until", condition @ ..] => (condition.len(), WAIT_FRAMES),
        _ => return Err(FORM.into()),
    };
    let condition = words[1..=len].join(" ");
    // The `>` of `->` compares nothing.
    let starts = |&(at, _): &(usize, &str)| !condition[..at].ends_with('-');
    let split = condition.match_indices(['=', '!', '<', '>']).find(starts);
    let (place, test) = split.map_or((&*condition, "!= 0"), |(at, _)| condition.split_at(at));
    let comparison =
        COMPARISONS.iter().find_map(|&(sign, it)| Some((it, test.strip_prefix(sign)?)));
    let (wanted, value) = comparison.ok_or(FORM)?;
    let (place, value) = (place.trim().to_owned(), value.trim().to_owned());
    if place.is_empty() || value.is_empty() || value.contains([' ', '=', '<', '>']) {
        return Err(FORM.into());
    }
    Ok(Wait { place, wanted, value, most_frames })
}

/// Scripts are passed around, so one can write only its own kinds of file, in its own folder.
fn file_name(text: &str, extension: &str) -> Parsed<String> {
    let bare = text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text);
    let name = bare.replace('\\', "/");
    let parts: Vec<_> = name.split('/').filter(|part| *part != ".").collect();
    let leaves = |part: &&str| matches!(*part, "" | "..") || part.contains(':');
    let ending = name.rsplit_once('.').map(|(_, ending)| ending);
    if !ending.is_some_and(|ending| ending.eq_ignore_ascii_case(extension)) {
        Err(format!("name a file that ends in .{extension}"))
    } else if parts.iter().any(leaves) {
        Err(format!(
            "{} is not in the script's folder, where alone a script may write",
            quote(bare)
        ))
    } else if name.contains(|c: char| c.is_control() || c == '"') {
        Err(format!("{} has a quote or a control character in it", quote(bare)))
    } else {
        Ok(parts.join("/"))
    }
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
