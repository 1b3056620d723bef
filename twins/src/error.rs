//! The crate's error.

use std::fmt;

/// Why a game could not be opened, or a call or a comparison could not be made. It prints as one
/// line that names the file or the function, and the cause.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    text: String,
    is_guest_failure: bool,
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error that prints as `cause`.
    pub fn of(cause: impl fmt::Display) -> Self {
        Self { text: cause.to_string(), is_guest_failure: false }
    }

    /// An error that prints as `subject: cause`.
    pub fn about(subject: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::of(format_args!("{subject}: {cause}"))
    }

    /// A [failure of the guest](Self::is_guest_failure), which prints as `subject clause`.
    pub fn stopped(subject: &str, clause: &str) -> Self {
        Self { text: format!("{subject} {clause}"), is_guest_failure: true }
    }

    /// Whether a call was made and did not end well: it faulted, or did not return.
    pub fn is_guest_failure(&self) -> bool {
        self.is_guest_failure
    }
}

/// A test that returns the error prints this.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
