//! What the host's system makes of a file's name.

use std::path::{self, Component, Path, PathBuf, Prefix};

/// Whether the usual file system takes two names that differ only in case for the same.
pub const HOST_IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// Equal for all spellings of one path, where the host ignores case.
pub fn folded(path: &Path) -> PathBuf {
    match path.to_str() {
        Some(text) if HOST_IGNORES_CASE => text.to_lowercase().into(),
        _ => path.to_owned(),
    }
}

/// Whether Windows takes `name` for a file of just that name. It takes others for a device, a drive,
/// a stream of another file or a pattern, or drops their last dots and spaces. The rules are from
/// Microsoft's "Naming Files, Paths, and Namespaces".
pub fn suits_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end_matches(' ');
    let stem = stem.to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_port = port.is_some_and(|n| n.chars().count() == 1 && "0123456789¹²³".contains(n));
    let is_device = is_port || ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&&*stem);
    let is_special = |c: char| c < ' ' || r#"<>:"/\|?*"#.contains(c);
    !(name.is_empty() || is_device || name.ends_with(['.', ' ']) || name.contains(is_special))
}

/// Whether `path` is one of Windows's devices or named pipes, such as `NUL` or `\\.\pipe\log`. Their
/// metadata cannot tell: asking for it fails, or connects to the pipe.
pub fn is_windows_device(path: &Path) -> bool {
    cfg!(windows) && path::absolute(path).is_ok_and(|path| {
        let Some(Component::Prefix(prefix)) = path.components().next() else { return false };
        // `\\.\C:\file` is an ordinary file.
        matches!(prefix.kind(), Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":"))
    })
}

/// The file that another file in `folder` means by `name`. Windows would sign in to the computer in
/// `\\computer\share\file` with the user's password, so such a name stands for its last part.
pub fn named_in(folder: &Path, name: &str) -> PathBuf {
    let mut start = name.chars();
    let may_be_remote = start.next().is_some_and(path::is_separator)
        && start.next().is_some_and(|c| path::is_separator(c) || c == '?');
    let last = name.rsplit(path::is_separator).next().filter(|_| cfg!(windows) && may_be_remote);
    folder.join(last.unwrap_or(name))
}

#[cfg(windows)]
#[test]
fn a_file_cannot_name_another_computer() {
    let folder = Path::new(r"C:\games");
    for name in
        ["a.bin", r"\\far\b\a.bin", "//far/b/a.bin", r"\\?\UNC\far\b\a.bin", r"\??\UNC\far\a.bin"]
    {
        assert_eq!(named_in(folder, name), folder.join("a.bin"), "{name}");
    }
    assert_eq!(named_in(folder, r"D:\a.bin"), Path::new(r"D:\a.bin"));
}

#[test]
fn names_that_windows_takes_for_something_else_are_known() {
    let devices = ["NUL", "con.txt", "Aux .tar.gz", "COM1", "lpt².x", "CONIN$"];
    for name in devices.into_iter().chain(["", "..", ".. ", "a.", "ab:c", "C:", "a\\b", "*", "\n"])
    {
        assert!(!suits_windows(name), "{name:?}");
    }
    for name in ["COM", "COM12", "console", "a.nul", ".hidden", "SLUS_202.67;1", "é"] {
        assert!(suits_windows(name), "{name:?}");
    }
}
