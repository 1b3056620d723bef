//! What a recorded run depended on and a recording cannot bring along: its patches and its disc.

use std::fmt;
use std::path::Path;

use twinstep_formats::pnach::PatchSet;
use twinstep_formats::{Disc, DiscIdentity};

const NONE: &str = "none";

/// The patches in use, as in the line `patches-used HASH "FLAGS"`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patches {
    /// `None` if no patch changes memory.
    fingerprint: Option<u64>,
    /// The flags that chose them, without the files' folders, for a message.
    flags: String,
}

impl Patches {
    pub fn of(set: &PatchSet, groups: &[String]) -> Self {
        let name = |file: &str| Path::new(file).file_name().unwrap_or_default().to_owned();
        let files = set.files().iter().map(|it| format!("--patch {}", name(&it.file).display()));
        let groups = groups.iter().map(|group| format!("--patch-group '{group}'"));
        let flags = files.chain(groups).collect::<Vec<_>>().join(" ");
        Self { fingerprint: set.fingerprint(), flags }
    }

    pub fn parse(text: &str) -> Option<Self> {
        if text == NONE {
            return Some(Self::default());
        }
        let (hash, flags) = text.split_once(char::is_whitespace)?;
        let fingerprint = Some(u64::from_str_radix(hash, 16).ok()?);
        Some(Self { fingerprint, flags: serde_json::from_str(flags).ok()? })
    }

    /// How the run that had these differs from one that has `now`, as a clause.
    pub fn difference(&self, now: &Self) -> Option<String> {
        let flags = twinstep_formats::printable(&self.flags);
        Some(match (self.fingerprint, now.fingerprint) {
            (recorded, now) if recorded == now => return None,
            (None, _) => "it was recorded with no patches".into(),
            (_, None) => format!("it was recorded with {flags}"),
            _ => format!("it was recorded with other patches: {flags}, as they were then"),
        })
    }
}

impl fmt::Display for Patches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(hash) = self.fingerprint else { return f.write_str(NONE) };
        write!(f, "{hash:016x} {}", serde_json::Value::from(self.flags.as_str()))
    }
}

/// What a run has seen in the drive, as in the line `disc-data OUTLINE HASH START-END...`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Drive(Option<DiscIdentity>);

impl Drive {
    pub fn of(disc: Option<&Disc>) -> Self {
        Self(disc.map(Disc::identity))
    }

    pub fn parse(text: &str) -> Option<Self> {
        if text == NONE {
            return Some(Self(None));
        }
        let mut words = text.split_whitespace();
        let mut hash = || u64::from_str_radix(words.next()?, 16).ok();
        let (outline, hash_of_read) = (hash()?, hash()?);
        let range = |word: &str| {
            let (start, end) = word.split_once('-')?;
            Some((start.parse().ok()?, end.parse().ok()?))
        };
        let read = words.map(range).collect::<Option<_>>()?;
        Some(Self(Some(DiscIdentity { outline, read, hash_of_read })))
    }

    /// How the run that saw this differs from one that has the disc `now`, as a clause.
    pub fn difference(&self, now: Option<&Disc>) -> Option<String> {
        match (&self.0, now) {
            (None, None) => None,
            (None, Some(_)) => Some("it was recorded with no disc in the drive".into()),
            (Some(_), None) => Some("it was recorded with a disc, which --disc names".into()),
            (Some(seen), Some(disc)) => (!disc.agrees_with(seen)).then(|| {
                format!("it was recorded with a disc whose data differs from {}", disc.name())
            }),
        }
    }
}

impl fmt::Display for Drive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(seen) = &self.0 else { return f.write_str(NONE) };
        write!(f, "{:016x} {:016x}", seen.outline, seen.hash_of_read)?;
        seen.read.iter().try_for_each(|(start, end)| write!(f, " {start}-{end}"))
    }
}
