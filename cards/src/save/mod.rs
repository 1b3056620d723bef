//! One save: a directory of a card, and the files that carry it between cards.

mod lzari;
mod max;
mod psu;

use std::path::Path;

use crate::error::InFile;
use crate::store::read_whole;
use crate::tree::check_names;
use crate::volume::{Place, Volume};
use crate::{Contents, Fault, Flash, Item, Node, Result, Stamp, Survey};

/// Other kinds of save, and cards, by their first bytes.
const STRANGERS: [(&[u8], &str); 7] = [
    (b"Sony PS2 Memory Card", ": it is a whole memory card"),
    (b"CFU\0", ": it is a CodeBreaker save"),
    (b"\x0d\0\0\0SharkPortSave", ": it is a SharkPort or X-Port save"),
    (b"\0VSP", ": it is a PlayStation 3's .psv"),
    (b"PK\x03\x04", ": it is a zip archive; unpack it first"),
    (b"7z\xbc\xaf", ": it is a 7z archive; unpack it first"),
    (b"Rar!", ": it is a RAR archive; unpack it first"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveFormat {
    /// Of the EMS adapter and wLaunchELF.
    Psu,
    /// Of Action Replay MAX.
    Max,
}

impl SaveFormat {
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        (bytes.starts_with(max::MAGIC).then_some(Self::Max))
            .or(psu::is_one(bytes).then_some(Self::Psu))
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Psu => "psu",
            Self::Max => "max",
        }
    }
}

/// A directory that holds only files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Save(Node);

impl Save {
    pub fn new(directory: Node) -> std::result::Result<Self, Fault> {
        let Contents::Directory(children) = &directory.contents else {
            return Err(Fault::NoSuchSave(directory.entry.shown_name()));
        };
        if children.iter().any(|child| child.entry.is_directory()) {
            return Err(Fault::Nested(directory.entry.shown_name()));
        }
        Ok(Self(directory))
    }

    /// The format is told from the contents. `now` dates the files of one that keeps no dates.
    pub fn open(path: &Path, now: Stamp) -> Result<Self> {
        read_whole(path).and_then(|bytes| Self::from_bytes(&bytes, now)).in_file(path)
    }

    pub fn from_bytes(bytes: &[u8], now: Stamp) -> std::result::Result<Self, Fault> {
        let directory = match SaveFormat::of(bytes) {
            Some(SaveFormat::Psu) => psu::read(bytes)?,
            Some(SaveFormat::Max) => max::read(bytes, now)?,
            None => {
                let known = STRANGERS.iter().find(|(magic, _)| bytes.starts_with(magic));
                return Err(Fault::NotSave(known.map_or("", |(_, what)| what)));
            }
        };
        check_names(std::slice::from_ref(&directory))?;
        Self::new(directory)
    }

    pub fn to_bytes(&self, format: SaveFormat) -> Vec<u8> {
        match format {
            SaveFormat::Psu => psu::write(self),
            SaveFormat::Max => max::write(self),
        }
    }

    pub fn directory(&self) -> &Node {
        &self.0
    }

    fn files(&self) -> impl Iterator<Item = (&Node, &[u8])> {
        let children = match &self.0.contents {
            Contents::Directory(children) => &children[..],
            Contents::File(_) => &[],
        };
        children.iter().filter_map(|child| match &child.contents {
            Contents::File(bytes) => Some((child, &bytes[..])),
            Contents::Directory(_) => None,
        })
    }

    fn title(&self) -> Option<String> {
        title(self.files().find(|(file, _)| file.entry.name() == b"icon.sys")?.1)
    }

    /// Puts the save on a card. With `replace`, one of the same name makes way. On an error the card
    /// is as it was.
    pub fn put_on(&self, flash: &mut Flash, replace: bool) -> std::result::Result<(), Fault> {
        let mut changed = flash.clone();
        Volume::mount(&mut changed)?.recover();
        let before = changed.clone();
        let survey = Survey::of(&before)?;
        // A cluster that a damaged file still needs may be marked as free.
        if let Some((item, damage)) = survey.items.iter().find_map(|it| Some((it, it.damage?))) {
            return Err(Fault::Damaged(format!("{}: {damage}", item.path)));
        }
        let mut volume = Volume::mount(&mut changed)?;
        match survey.saves().find(|items| items[0].entry.name() == self.0.entry.name()) {
            Some(items) if replace => volume.remove(items)?,
            Some(_) => return Err(Fault::Exists(self.0.entry.shown_name())),
            None => {}
        }
        volume.add(Place::default(), std::slice::from_ref(&self.0))?;
        *flash = changed;
        Ok(())
    }
}

impl Survey<'_> {
    /// What the console's browser calls one of [`Self::saves`]; safe to print.
    pub fn title(&self, save: &[Item]) -> Option<String> {
        let icon = save.iter().position(|it| it.depth == 2 && it.entry.name() == b"icon.sys")?;
        match self.read(&save[icon..=icon]).ok()?.contents {
            Contents::File(bytes) => title(&bytes),
            Contents::Directory(_) => None,
        }
    }
}

/// `icon.sys` has the title in Shift JIS at 0xc0, and at 6 the byte where its second line starts.
/// Most are written in full-width letters, which become plain ones here.
fn title(icon_sys: &[u8]) -> Option<String> {
    let text = icon_sys.get(0xc0..0xc0 + 68).filter(|_| icon_sys.starts_with(b"PS2D"))?;
    let text = text.split(|&byte| byte == 0).next()?;
    let lines: [_; 2] = text.split_at(text.len().min(icon_sys[6].into())).into();
    let narrow = |c: char| match c {
        '\u{ff01}'..='\u{ff5e}' => char::from((c as u32 - 0xfee0) as u8),
        _ if c.is_control() => ' ',
        _ => c,
    };
    let lines = lines.map(|line| encoding_rs::SHIFT_JIS.decode_without_bom_handling(line).0);
    let title: String = lines.join(" ").chars().map(narrow).collect();
    Some(title.split_whitespace().collect::<Vec<_>>().join(" "))
}
