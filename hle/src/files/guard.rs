//! Finding out, before anything runs, that its files can be written and would destroy nothing.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use twinstep_formats::Kind;
use twinstep_support::files::{clear_abandoned_drafts, draft_in, folder_of, resolve};
use twinstep_support::names::{folded, is_windows_device};

use super::is_stream;
use crate::{Error, Result, Script};

/// How a formatted memory card starts.
const CARD_MAGIC: &[u8] = b"Sony PS2 Memory Card Format";

/// What is done with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is read. If it is a cue sheet, so are its tracks.
    Input,
    /// A script, which is read with the files that it names, and may write others.
    Script,
    /// It is read, or if it is a folder, the JSON files in it are.
    Cases,
    /// A save state that is read. Only [`Self::StateToSave`] may replace it.
    StateToLoad,
    /// A memory card, which is read and written.
    Card,
    /// It is written.
    Output,
    /// A save state that is written.
    StateToSave,
}

impl Role {
    fn is_written(self) -> bool {
        matches!(self, Self::Card | Self::Output | Self::StateToSave)
    }
}

/// Every file that some work will read or write.
#[derive(Default)]
pub struct Guard {
    files: Vec<Claim>,
}

struct Claim {
    role: Role,
    /// What the user knows it by, such as `--report`.
    label: String,
    path: PathBuf,
    /// A script may write thousands of files, which it has told apart itself.
    is_scripted: bool,
}

impl Guard {
    /// Adds a file, and those that it leads to. `label` names it in an error.
    pub fn add(&mut self, role: Role, label: &str, path: &Path) {
        // A file that cannot be read is left for its own reader to explain.
        let mut paths = match role {
            Role::Input => twinstep_formats::files_of_cue_sheet(path),
            Role::Script => {
                let script = Script::open(path).unwrap_or_default();
                self.add_outputs_of(&script);
                script.companions()
            }
            Role::Cases => json_files(path),
            _ => Vec::new(),
        };
        paths.push(path.to_owned());
        let claim = |path| Claim { role, label: label.into(), path, is_scripted: false };
        self.files.extend(paths.into_iter().map(claim));
    }

    pub(crate) fn add_outputs_of(&mut self, script: &Script) {
        let claim = |path| Claim {
            role: Role::Output,
            label: "the script".into(),
            path,
            is_scripted: true,
        };
        self.files.extend(script.outputs().into_iter().map(claim));
    }

    /// Refuses a file that cannot be written, that is also another of these under any name, or that
    /// holds a disc image, a program or a memory card. Clears the drafts that a killed process has
    /// left beside the others.
    pub fn check(mut self) -> Result<()> {
        self.files.sort_by_key(|file| {
            (file.is_scripted, file.role.is_written(), file.role != Role::Card)
        });
        let named = self.files.partition_point(|file| !file.is_scripted);
        for (index, file) in self.files.iter().enumerate().filter(|(_, it)| it.role.is_written()) {
            if let Some(other) =
                self.files[..index.min(named)].iter().find(|other| file.destroys(other))
            {
                let cause = format!("{} would overwrite a file of {}", file.label, other.label);
                return Err(Error::about(file.path.display(), cause));
            }
            let fault = match file.role {
                Role::Card => card_fault(&file.path),
                _ => check_replaceable(&file.path).map(|()| writing_fault(&file.path))?,
            };
            fault.map_or(Ok(()), |cause| Err(Error::about(file.path.display(), cause)))?;
        }
        Ok(())
    }
}

impl Claim {
    fn destroys(&self, other: &Self) -> bool {
        let takes_turns = other.role.is_written() && is_stream(&self.path);
        if takes_turns || (other.role, self.role) == (Role::StateToLoad, Role::StateToSave) {
            return false;
        }
        let (ours, theirs) = (resolve(&self.path), resolve(&other.path));
        let is_in_folder_card = other.role == Role::Card && ours.starts_with(&theirs);
        if folded(&ours) == folded(&theirs) || is_in_folder_card {
            return true;
        }
        // Opening a pipe to compare it would wait for its other end.
        is_plain_file(&ours)
            && is_plain_file(&theirs)
            && same_file::is_same_file(&ours, &theirs).unwrap_or(false)
    }
}

fn is_plain_file(path: &Path) -> bool {
    !is_windows_device(path) && path.is_file()
}

fn json_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
}

/// No output is a disc image, a program or a card, so replacing one is always a slip of the hand.
pub(super) fn check_replaceable(path: &Path) -> Result<()> {
    if !is_plain_file(path) {
        return Ok(());
    }
    let what = match twinstep_formats::resembles(path) {
        Some(Kind::Disc) => "a disc image",
        Some(Kind::Elf | Kind::Irx) => "a program",
        None if is_locked_card(path) => "a memory card that is in use",
        None if is_formatted_card(path) => "a memory card",
        None => return Ok(()),
    };
    Err(Error::about(path.display(), format!("this is {what}, which no output may overwrite")))
}

fn is_formatted_card(path: &Path) -> bool {
    let mut start = [0; CARD_MAGIC.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == CARD_MAGIC
}

fn is_locked_card(path: &Path) -> bool {
    let card = resolve(path);
    let mut lock = OsString::from(".");
    lock.extend([card.file_name().unwrap_or_default(), ".lock".as_ref()]);
    File::open(card.with_file_name(lock))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn card_fault(path: &Path) -> Option<String> {
    if path.is_symlink() && !path.exists() {
        // The real card may be on a drive that is not plugged in.
        return Some(format!(
            "this is a link to {}, which does not exist",
            resolve(path).display()
        ));
    }
    if path.is_dir() { None } else { writing_fault(path) }
}

fn writing_fault(path: &Path) -> Option<String> {
    let names_folder = path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    if is_stream(path) {
        return None;
    }
    match fs::metadata(path) {
        _ if names_folder || path.is_dir() || path.file_name().is_none() => {
            return Some("this is a folder; name a file in it".into());
        }
        Ok(found) if found.permissions().readonly() => return Some("the file is read-only".into()),
        Err(error) if error.kind() != ErrorKind::NotFound => return Some(error.to_string()),
        _ => {}
    }
    let path = resolve(path);
    let folder = folder_of(&path);
    if !folder.is_dir() {
        return Some("its folder does not exist".into());
    }
    clear_abandoned_drafts(folder);
    draft_in(folder).err().map(|error| format!("cannot write here: {}", error.kind()))
}
