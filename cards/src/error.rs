//! What can be wrong with a card or a save.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

/// A fault, and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", .file.display().to_string().replace(char::is_control, "\u{fffd}"))]
pub struct Error {
    pub file: PathBuf,
    pub fault: Fault,
}

/// Names from a card or a save are already escaped here.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("this is a PS1 memory card, not a PS2 one")]
    FirstPlayStation,
    #[error("this is one save, not a memory card; `twinstep card import` puts it on a card")]
    SaveAsCard,
    #[error("not a PS2 memory card: {0} bytes is not the size of a card of 1 to 128 MB")]
    Size(u64),
    #[error("not a PS2 memory card: it is neither formatted nor blank")]
    Foreign,
    #[error("the card is cut short: it is formatted for {0} MB")]
    CutShort(u32),
    #[error("not a PS2 memory card: a folder card has a file called _pcsx2_superblock")]
    ForeignFolder,
    #[error("a memory card has to be a plain file or a folder card")]
    Stream,
    #[error("this link leads to nothing; no card was made in its place")]
    DanglingLink,
    #[error("a folder card holds only plain files and folders")]
    NotPlain,
    #[error("another Twinstep is using this card")]
    Locked,
    #[error("the card is not formatted")]
    NotFormatted,
    #[error("there is no room on the card")]
    Full,
    #[error("the card is damaged: {0}")]
    Damaged(String),
    #[error("`{0}` cannot be a name on a card")]
    Name(String),
    #[error("the name `{0}` is there twice")]
    Duplicate(String),
    #[error("not a .psu or .max save{0}")]
    NotSave(&'static str),
    #[error("the save is damaged: {0}")]
    DamagedSave(&'static str),
    #[error("it is larger than any card")]
    TooLarge,
    #[error("the card has no save called `{0}`")]
    NoSuchSave(String),
    #[error("the card already has `{0}`")]
    Exists(String),
    #[error("`{0}` holds a folder, which a .psu or .max file cannot")]
    Nested(String),
}

impl Fault {
    pub fn of(self, file: &Path) -> Error {
        Error { file: file.to_owned(), fault: self }
    }
}

pub(crate) trait InFile<T> {
    fn in_file(self, file: &Path) -> Result<T>;
}

impl<T, E: Into<Fault>> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, file: &Path) -> Result<T> {
        self.map_err(|fault| fault.into().of(file))
    }
}
