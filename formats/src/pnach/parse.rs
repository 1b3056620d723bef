//! The lines of a patch file.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Action, Cpu, Deinterlacing, Group, Patch, Pnach, Rewrite, extended};
use crate::identify::stranger;
use crate::text::{self, hex, quote};
use crate::{Error, Result};

const MOST_WARNINGS: usize = 100;

type Parsed<T> = std::result::Result<T, String>;

#[derive(Default)]
struct Parser {
    line: usize,
    pnach: Pnach,
    group: Group,
    /// For each place, the first line's number and the lines so far of an extended code that has more.
    codes: [(usize, Vec<[u32; 2]>); 4],
}

impl Pnach {
    /// A faulty line is left out with a warning, as PCSX2 leaves it out, unless no patch remains.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let text = text::decode_file(name, bytes, "a patch file")?;
        let pnach = Self { file: name.into(), crc: crc_in(name), ..Self::default() };
        let mut parser = Parser { pnach, ..Parser::default() };
        let mut first_fault = None;
        for (number, line) in text::lines(&text) {
            parser.line = number;
            let heading =
                line.strip_prefix('[').and_then(|rest| rest.split("//").next()?.rsplit_once(']'));
            if let Some((heading, _)) = heading {
                parser.begin_group(Some(heading.trim()).filter(|name| !name.is_empty()));
            } else if let Err(cause) = parser.read(line) {
                parser.warn(format!("left out: {cause}"));
                first_fault.get_or_insert(Error::line(name, number, cause));
            }
        }
        parser.begin_group(None);
        let pnach = parser.pnach;
        match first_fault {
            _ if pnach.groups.iter().any(Group::changes_memory) => Ok(pnach),
            Some(fault) => Err(fault),
            None if pnach.title.is_none() && !pnach.warnings.is_empty() => {
                Err(stranger(name, bytes, "a patch file"))
            }
            None => Ok(pnach),
        }
    }
}

/// PCSX2 finds a program's files by their names' start: `SLUS-20267_38A894C6` or `38A894C6`.
fn crc_in(path: &str) -> Option<u32> {
    let name = path.rsplit(['/', '\\']).next()?;
    let is_serial = |text: &str| {
        text.split_once('-').is_some_and(|(letters, digits)| {
            letters.len() == 4 && digits.len() == 5 && digits.parse::<u32>().is_ok()
        })
    };
    let after_serial = name.split_once('_').filter(|(start, _)| is_serial(start)).map(|it| it.1);
    let digits = after_serial.unwrap_or(name).split(|c: char| !c.is_ascii_hexdigit()).next()?;
    // Some names lack the CRC's leading zero.
    let is_whole = digits.len() == 8 || digits.len() == 7 && after_serial.is_some();
    u32::from_str_radix(digits, 16).ok().filter(|_| is_whole)
}

impl Parser {
    fn begin_group(&mut self, name: Option<&str>) {
        let line = self.line;
        for (first, _) in std::mem::take(&mut self.codes).iter().filter(|code| !code.1.is_empty()) {
            self.line = *first;
            self.warn("left out: the extended code lacks a line");
        }
        self.line = line;
        let next = Group { name: name.map(Into::into), ..Group::default() };
        let done = std::mem::replace(&mut self.group, next);
        if done.name.is_some() || done.changes_memory() {
            self.pnach.groups.push(done);
        }
    }

    fn warn(&mut self, cause: impl Into<String>) {
        if self.pnach.warnings.len() < MOST_WARNINGS {
            self.pnach.warnings.push(Error::line(&self.pnach.file, self.line, cause).to_string());
        }
    }

    fn read(&mut self, line: &str) -> Parsed<()> {
        let line = line.split("//").next().unwrap_or(line).trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            return Ok(());
        }
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        let value = value.trim();
        match key.trim().to_ascii_lowercase().as_str() {
            "patch" => self.patch(value)?,
            "dpatch" => self.pattern_patch(value)?,
            "gametitle" => self.pnach.title = Some(value.into()),
            "author" => self.group.author = Some(value.into()),
            "description" => self.group.description = Some(value.into()),
            "comment" => _ = self.group.description.get_or_insert_with(|| value.into()),
            "gsaspectratio" => match aspect_ratio(value) {
                Some(ratio) => self.group.aspect_ratio = Some(ratio),
                None => self.warn(format!("{} is not a ratio such as 16:9", quote(value))),
            },
            "gsinterlacemode" => self.group.deinterlacing = Some(deinterlacing(value)?),
            _ if line.to_ascii_uppercase().replace(' ', "").contains(",EE,") => {
                return Err(format!("{} does not begin with `patch=`", quote(line)));
            }
            _ => self.warn(format!("passed over {}", quote(line))),
        }
        Ok(())
    }

    /// `when,cpu,address,kind,value`
    fn patch(&mut self, text: &str) -> Parsed<()> {
        let fields: Vec<_> = text.trim_end_matches(',').splitn(6, ',').map(str::trim).collect();
        let [when, cpu, address, kind, value] = fields[..] else {
            return Err("a patch has five fields, as in `patch=1,EE,00100000,word,00000000`".into());
        };
        let place = (when.parse::<u8>().ok().filter(|&place| place < 4))
            .ok_or_else(|| format!("{} is not 0, 1, 2 or 3", quote(when)))?;
        let cpu = match cpu.to_ascii_uppercase().as_str() {
            "EE" => Cpu::Ee,
            "IOP" => Cpu::Iop,
            _ => return Err(format!("{} is not EE or IOP", quote(cpu))),
        };
        let address = word(address)?;
        let mut patch =
            Patch { line: self.line, cpu, place, extended_lines: 0, action: Action::Nothing };
        let kind = kind.to_ascii_lowercase();
        if cpu == Cpu::Iop && !["byte", "short", "word", "bytes"].contains(&kind.as_str()) {
            return Err(format!("the IOP takes byte, short, word and bytes, not {}", quote(&kind)));
        }
        let bytes = match kind.as_str() {
            "extended" => {
                let value = self.number(value, 4)?;
                let value = u32::from_le_bytes(std::array::from_fn(|index| value[index]));
                self.add_to_fingerprint([b'e', place], &[address, value], &[]);
                return self.extended(&patch, [address, value]);
            }
            "byte" => self.number(value, 1)?,
            "short" => self.number(value, 2)?,
            "word" => self.number(value, 4)?,
            "double" => self.number(value, 8)?,
            "beshort" | "leshort" => self.number(value, 2)?.into_iter().rev().collect(),
            "beword" | "leword" => self.number(value, 4)?.into_iter().rev().collect(),
            "bedouble" | "ledouble" => self.number(value, 8)?.into_iter().rev().collect(),
            "bytes" => byte_string(value)?,
            _ => {
                return Err(format!(
                    "{} is not a kind of patch, such as word or extended",
                    quote(&kind)
                ));
            }
        };
        self.add_to_fingerprint([cpu as u8, place], &[address], &bytes);
        patch.action = Action::Write { address, bytes };
        self.group.patches.push(patch);
        Ok(())
    }

    /// Recordings hold the result, so it must stay the same on every host and in every release.
    fn add_to_fingerprint(&mut self, kind: [u8; 2], words: &[u32], bytes: &[u8]) {
        let words = words.iter().flat_map(|word| word.to_le_bytes());
        let line: Vec<_> = kind.into_iter().chain(words).chain(bytes.iter().copied()).collect();
        self.group.fingerprint = xxh3_64_with_seed(&line, self.group.fingerprint);
    }

    fn extended(&mut self, patch: &Patch, words: [u32; 2]) -> Parsed<()> {
        let (first, lines) = &mut self.codes[usize::from(patch.place)];
        if lines.is_empty() {
            *first = patch.line;
        }
        lines.push(words);
        let Some(action) = extended::decode(lines).transpose() else { return Ok(()) };
        let (line, lines) = (*first, std::mem::take(lines));
        let action = action?;
        if action == Action::Nothing {
            self.warn(format!("the extended code {:08X} has no effect", lines[0][0]));
        }
        let extended_lines = lines.len() as u32;
        self.group.patches.push(Patch { line, extended_lines, action, ..*patch });
        Ok(())
    }

    /// `0,n,m`, then n pairs to look for and m pairs to write.
    fn pattern_patch(&mut self, text: &str) -> Parsed<()> {
        let words = text.split(',').map(|field| word(field.trim())).collect::<Parsed<Vec<_>>>()?;
        match &words[..] {
            [0, found @ (1..), written, rest @ ..]
                if rest.len() as u64 == 2 * (u64::from(*found) + u64::from(*written)) =>
            {
                let (pattern, replacement) = rest.as_chunks().0.split_at(*found as usize);
                let rewrite = Rewrite { pattern: pattern.into(), replacement: replacement.into() };
                self.group.rewrites.push(rewrite);
                self.add_to_fingerprint([b'd', 0], &words, &[]);
                Ok(())
            }
            _ => Err("a dpatch is 0, two counts, and that many pairs of offset and word".into()),
        }
    }

    fn number(&mut self, text: &str, width: usize) -> Parsed<Vec<u8>> {
        let bytes = hex(text).ok_or_else(|| not_hex(text))?.to_le_bytes();
        if bytes[width..].iter().any(|&byte| byte != 0) {
            self.warn(format!("only the low {} bits of {} are written", width * 8, quote(text)));
        }
        Ok(bytes[..width].into())
    }
}

fn aspect_ratio(text: &str) -> Option<f32> {
    let (width, height) = text.split_once(':')?;
    let ratio = width.trim().parse::<f32>().ok()? / height.trim().parse::<f32>().ok()?;
    (0.1..=10.0).contains(&ratio).then_some(ratio)
}

fn deinterlacing(text: &str) -> Parsed<Deinterlacing> {
    Ok(match text.parse::<u8>() {
        Ok(0) => Deinterlacing::Automatic,
        Ok(1) => Deinterlacing::Off,
        Ok(2 | 3) => Deinterlacing::Weave,
        Ok(4 | 5) => Deinterlacing::Bob,
        Ok(6 | 7) => Deinterlacing::Blend,
        Ok(8 | 9) => Deinterlacing::Adaptive,
        _ => return Err(format!("{} is not an interlace mode from 0 to 9", quote(text))),
    })
}

fn not_hex(text: &str) -> String {
    let hint = if text.contains(char::is_whitespace) { "; a comment begins with //" } else { "" };
    format!("{} is not a hexadecimal number{hint}", quote(text))
}

fn word(text: &str) -> Parsed<u32> {
    let value = hex(text).ok_or_else(|| not_hex(text))?;
    value.try_into().map_err(|_| format!("{} has more than 32 bits", quote(text)))
}

fn byte_string(text: &str) -> Parsed<Vec<u8>> {
    let digit = |c: u8| char::from(c).to_digit(16);
    let (pairs, odd) = text.as_bytes().as_chunks();
    let bytes = pairs.iter().map(|&[high, low]| Some((digit(high)? << 4 | digit(low)?) as u8));
    (bytes.collect::<Option<Vec<_>>>().filter(|bytes| !bytes.is_empty() && odd.is_empty()))
        .ok_or_else(|| format!("{} is not pairs of hexadecimal digits", quote(text)))
}
