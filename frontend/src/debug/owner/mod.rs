//! Who is at the other end of a local connection.
//!
//! A debugger or a tool can make the guest read and write `host:`, so only the user who started
//! Twinstep may connect. TCP carries no identity, but the system lists each socket with its maker.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use self::system::identify;

#[derive(Debug, PartialEq, Eq)]
pub enum Peer {
    Owner,
    /// With what the system knows it by, such as "uid 1001".
    Stranger(String),
    /// It has closed its end and so has no owner any more, or this user may not see its socket.
    Unknown,
}
