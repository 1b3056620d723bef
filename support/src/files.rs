//! Writing a user's files without ever leaving half of one.
//!
//! A new file is written as a *draft* beside the old one and then renamed over it. A process holds
//! a lock on its draft, so one that nobody has locked was left by a process that was killed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const DRAFT_PREFIX: &str = ".twinstep-";
const DRAFT_RANDOM_LETTERS: usize = 6;

/// As in Linux.
const MOST_LINKS: usize = 40;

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
    fs::canonicalize(path).unwrap_or_else(|_| {
        let target = links_from(path).last().unwrap_or_default();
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
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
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
    draft.persist(&path)?;
    Ok(())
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
