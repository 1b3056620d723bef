//! Where a card is kept: one writer at a time, each write whole or not at all, and a few earlier
//! versions beside it.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use twinstep_support::files::{clear_abandoned_drafts, rename};
use twinstep_support::names::is_windows_device;
use twinstep_support::write_atomically;

use crate::error::InFile;
use crate::folder::{self, Folder};
use crate::{Fault, Flash, Result, Spare, from_image, image, to_image};

const EARLIER_VERSIONS: u32 = 5;
/// Among the versions: a folder card as last written. A folder does not say where on the card its
/// files lie, and a save state is only the same with the same layout.
const LAYOUT: &str = "layout.ps2";
/// Among the versions: the card with a save that its game never finished.
const UNFINISHED: &str = "unfinished.ps2";
/// Among the versions: the one that is about to become the latest.
const NEXT: &str = "next.ps2";

enum Form {
    Image(Spare),
    Folder(Folder),
}

pub struct Store {
    /// As the user named it.
    path: PathBuf,
    versions: PathBuf,
    form: Form,
    flash: Flash,
    _lock: File,
}

/// Reads a card file or a folder card, and neither locks nor changes anything.
pub fn read_card(path: &Path) -> Result<Flash> {
    read(path).map(|(flash, _)| flash)
}

fn read(path: &Path) -> Result<(Flash, Form)> {
    if path.is_dir() {
        let folder = Folder::open(path)?;
        return Ok((folder.to_flash()?, Form::Folder(folder)));
    }
    let (flash, spare) = read_whole(path).and_then(|bytes| from_image(&bytes)).in_file(path)?;
    Ok((flash, Form::Image(spare)))
}

/// Refuses pipes, which could block for ever, and files that no card could hold.
pub(crate) fn read_whole(path: &Path) -> std::result::Result<Vec<u8>, Fault> {
    if is_windows_device(path) {
        return Err(Fault::Stream);
    }
    match fs::metadata(path)? {
        about if about.is_dir() => Err(io::Error::from(io::ErrorKind::IsADirectory).into()),
        about if !about.is_file() => Err(Fault::Stream),
        about if about.len() > image::MOST_BYTES => Err(Fault::TooLarge),
        _ => Ok(fs::read(path)?),
    }
}

impl Store {
    /// Locks a card and reads it. A missing one is made: formatted, and of 8 MB.
    pub fn open(path: &Path) -> Result<Self> {
        if is_windows_device(path) {
            return Err(Fault::Stream.of(path));
        }
        let is_missing = !path.try_exists().in_file(path)?;
        if is_missing && path.components().as_path().is_symlink() {
            return Err(Fault::DanglingLink.of(path));
        }
        if !is_missing && !path.is_file() && !path.is_dir() {
            return Err(Fault::Stream.of(path));
        }
        let real = if is_missing { std::path::absolute(path) } else { fs::canonicalize(path) };
        let real = real.in_file(path)?;
        let beside = |before: &str, after: &str| {
            let mut name = OsString::from(before);
            name.extend([real.file_name().unwrap_or_default(), after.as_ref()]);
            real.with_file_name(name)
        };
        let lock = lock(&beside(".", ".lock")).in_file(path)?;
        if path.is_dir() {
            folder::finish_change(path)?;
        } else if !path.exists() {
            write_atomically(path, &to_image(&Flash::formatted(8), Spare::Kept)).in_file(path)?;
        }
        let (versions, (mut flash, form)) = (beside("", ".earlier"), read(path)?);
        if let Form::Folder(folder) = &form {
            flash = read_card(&versions.join(LAYOUT))
                .ok()
                .filter(|it| folder.is_on(it))
                .unwrap_or(flash);
        }
        Ok(Self { path: path.to_owned(), versions, form, flash, _lock: lock })
    }

    /// The card as it is kept.
    pub fn flash(&self) -> &Flash {
        &self.flash
    }

    /// Replaces the card. What it held becomes the latest of the earlier versions.
    pub fn write(&mut self, flash: &Flash) -> Result<()> {
        if *flash == self.flash {
            return Ok(());
        }
        // A version that cannot be kept is no reason to lose the save.
        let next = self.versions.join(NEXT);
        let is_set_aside = self.set_aside(&next).is_ok();
        let written = match &mut self.form {
            Form::Image(spare) => {
                write_atomically(&self.path, &to_image(flash, *spare)).in_file(&self.path)
            }
            Form::Folder(folder) => folder.write(flash),
        };
        if written.is_ok() && is_set_aside {
            _ = self.make_latest_version(&next);
        } else {
            _ = fs::remove_file(next);
        }
        written?;
        self.flash = flash.clone();
        if let Form::Folder(_) = self.form {
            _ = write_atomically(&self.versions.join(LAYOUT), &to_image(flash, Spare::Kept));
        }
        Ok(())
    }

    /// Keeps a card whose save was never finished apart from the card itself, and says where.
    pub fn keep_unfinished(&self, flash: &Flash) -> Result<PathBuf> {
        let path = self.versions.join(UNFINISHED);
        fs::create_dir_all(&self.versions).in_file(&self.versions)?;
        write_atomically(&path, &to_image(flash, Spare::Kept)).in_file(&path)?;
        Ok(path)
    }

    fn set_aside(&self, next: &Path) -> io::Result<()> {
        fs::create_dir_all(&self.versions)?;
        clear_abandoned_drafts(&self.versions);
        _ = fs::remove_file(next);
        match self.form {
            // A write replaces the card's file, so a second name for it costs no copy.
            Form::Image(spare) => fs::hard_link(fs::canonicalize(&self.path)?, next)
                .or_else(|_| write_atomically(next, &to_image(&self.flash, spare))),
            Form::Folder(_) => write_atomically(next, &to_image(&self.flash, Spare::Kept)),
        }
    }

    fn make_latest_version(&self, next: &Path) -> io::Result<()> {
        let version = |number: u32| self.versions.join(format!("{number}.ps2"));
        for number in (1..EARLIER_VERSIONS).rev().filter(|&number| version(number).exists()) {
            rename(version(number), version(number + 1))?;
        }
        rename(next, version(1))
    }
}

/// The lock is a file beside the card, since every write replaces the card's own.
fn lock(path: &Path) -> std::result::Result<File, Fault> {
    // Windows locks no file that is open only for appending.
    let file = File::options().create(true).write(true).truncate(false).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Fault::Locked),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
