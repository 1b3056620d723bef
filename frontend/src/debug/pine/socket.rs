//! Where PINE tools look for an emulator on Unix: a socket which only its owner can open.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream as Stream};
use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result};

use crate::logging::say;

/// Removes the socket's file when dropped.
pub struct Socket(PathBuf);

impl Socket {
    /// Runs `serve` on a thread for each tool that connects.
    pub fn listen(slot: u16, serve: impl Fn(Stream) + Clone + Send + 'static) -> Result<Self> {
        let (listener, path) = bind(slot)?;
        say(format_args!("PINE listens at {}", path.display()));
        thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let serve = serve.clone();
                _ = thread::Builder::new().name("pine".into()).spawn(move || serve(stream));
            }
        });
        Ok(Self(path))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

fn bind(slot: u16) -> Result<(UnixListener, PathBuf)> {
    let variable = if cfg!(target_os = "macos") { "TMPDIR" } else { "XDG_RUNTIME_DIR" };
    let folder = std::env::var_os(variable).map_or_else(|| "/tmp".into(), PathBuf::from);
    let suffix = if slot == super::DEFAULT_SLOT { String::new() } else { format!(".{slot}") };
    let path = folder.join(format!("pcsx2.sock{suffix}"));
    let name = || path.display().to_string();
    if path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket()) {
        // One that nobody answers at was left by a process that was killed.
        let is_taken = Stream::connect(&path).is_ok();
        anyhow::ensure!(
            !is_taken,
            "{}: another emulator serves PINE here; use --pine-slot",
            name()
        );
        fs::remove_file(&path).with_context(name)?;
    }
    let listener = UnixListener::bind(&path).with_context(name)?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).with_context(name)?;
    Ok((listener, path))
}
