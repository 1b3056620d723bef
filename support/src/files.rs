//! Writing a user's files without ever leaving half of one.
//!
//! A new file is written as a *draft* beside the old one and then renamed over it. A process holds
//! a lock on its draft, so one that nobody has locked was left by a process that was killed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::names::is_windows_device;

const DRAFT_PREFIX: &str = ".twinstep-";
const DRAFT_RANDOM_LETTERS: usize = 6;

/// As in Linux.
const MOST_LINKS: usize = 40;

/// The pauses before a rename is tried again on Windows. They add up to two seconds.
const RENAME_PAUSES_MS: [u64; 8] = [5, 15, 30, 50, 100, 300, 500, 1000];

/// The folder that holds `path`, which for a bare name is the current one.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `path`, then what each symbolic link on the way leads to. The last need not exist.
pub fn links_from(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS)
}

/// The same for every way of naming one file, whether or not it exists yet.
pub fn resolve(path: &Path) -> PathBuf {
    if is_windows_device(path) {
        return path.to_owned();
    }
    fs::canonicalize(path).unwrap_or_else(|_| {
        let target = links_from(path).last().unwrap_or_default();
        // On Windows this drops a name's last dots and spaces, as creating the file would.
        let target = std::path::absolute(&target).unwrap_or(target);
        let in_folder = || Some(folder_of(&target).canonicalize().ok()?.join(target.file_name()?));
        in_folder().unwrap_or(target)
    })
}

/// Replaces `path` with `bytes`. After a crash or a full disk the file is either old or new.
pub fn write_atomically(path: &Path, mut bytes: &[u8]) -> io::Result<()> {
    copy_atomically(path, &mut bytes)
}

/// As [`write_atomically`], with all that is left in `contents`.
pub fn copy_atomically(path: &Path, contents: &mut impl Read) -> io::Result<()> {
    let is_device = is_windows_device(path);
    let old = if is_device { None } else { fs::metadata(path).ok() };
    if is_device || old.as_ref().is_some_and(|old| !old.is_file()) {
        // Devices and pipes are written to, never replaced.
        return io::copy(contents, &mut File::create(path)?).map(drop);
    }
    // A link keeps pointing at the same file.
    let path = resolve(path);
    let mut draft = draft_in(folder_of(&path))?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    io::copy(contents, draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    // Unlike `persist`, this replaces a file that is open on Windows, if its reader allows that.
    rename(draft.path(), &path)?;
    draft.disable_cleanup(true);
    Ok(())
}

/// As [`fs::rename`]. Windows refuses while another program has one of the files open, as virus
/// scanners and indexers do for a moment after each write, so there it waits a little.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    // ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION.
    let may_pass =
        |error: &io::Error| cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32));
    for pause in RENAME_PAUSES_MS {
        match fs::rename(&from, &to) {
            Err(error) if may_pass(&error) => std::thread::sleep(Duration::from_millis(pause)),
            outcome => return outcome,
        }
    }
    fs::rename(from, to)
}

/// An empty, locked draft, which is deleted when it is dropped.
pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(DRAFT_PREFIX).rand_bytes(DRAFT_RANDOM_LETTERS);
    builder.make_in(folder, |name| {
        let draft = File::create_new(name)?;
        // On a file system with no locks, nobody can take the draft for abandoned either.
        _ = draft.lock();
        // Another process may have cleared it before the lock. This error asks for another name.
        if name.exists() { Ok(draft) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    })
}

/// Deletes the drafts that killed processes have left in `folder`.
pub fn clear_abandoned_drafts(folder: &Path) {
    let is_random = |rest: &str| {
        rest.len() == DRAFT_RANDOM_LETTERS && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.to_str().and_then(|name| name.strip_prefix(DRAFT_PREFIX)).is_some_and(is_random)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(draft) = File::open(entry.path())
            && draft.try_lock().is_ok()
        {
            _ = fs::remove_file(entry.path());
        }
    }
}

#[test]
fn only_abandoned_drafts_are_cleared() {
    let folder = tempfile::tempdir().unwrap();
    let [abandoned, notes] = [".twinstep-a1B2c3", ".twinstep-notes"].map(|n| folder.path().join(n));
    fs::write(&abandoned, "half").and(fs::write(&notes, "mine")).unwrap();
    let in_use = draft_in(folder.path()).unwrap();
    clear_abandoned_drafts(folder.path());
    assert_eq!([&abandoned, &notes, in_use.path()].map(Path::exists), [false, true, true]);
}

#[cfg(windows)]
#[test]
fn a_file_that_another_program_holds_is_replaced_once_it_is_free_or_else_left_whole() {
    use std::os::windows::fs::OpenOptionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("card");
    write_atomically(&path, b"old").unwrap();
    // FILE_SHARE_READ alone.
    let held = File::options().read(true).share_mode(1).open(&path).unwrap();
    assert!(write_atomically(&path, b"lost").is_err());
    assert_eq!(fs::read(&path).unwrap(), b"old");
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(50));
        drop(held);
    });
    write_atomically(&path, b"new").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
