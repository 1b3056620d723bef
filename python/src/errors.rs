//! The engine's errors as Python's. Their text can hold a guest's, so it is made printable.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use twinstep_formats::printable_lines;
use twinstep_hle::{Game, Stop, describe_stop};

pyo3::import_exception!(twinstep.errors, Error);
pyo3::import_exception!(twinstep.errors, GuestError);

pub fn printable(text: impl std::fmt::Display) -> String {
    printable_lines(&text.to_string()).into_owned()
}

pub fn error(cause: impl std::fmt::Display) -> PyErr {
    Error::new_err(printable(cause))
}

pub fn from_engine(cause: twinstep_hle::Error) -> PyErr {
    if cause.is_guest_failure() { GuestError::new_err(printable(cause)) } else { error(cause) }
}

/// For a result of the engine's.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for twinstep_hle::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(from_engine)
    }
}

pub fn guest_ended(game: &Game, stop: &Stop) -> PyErr {
    let (kind, status) = match stop {
        Stop::Exited(status) => ("exit", Some(*status)),
        Stop::NoThreads => ("no_threads", None),
        Stop::PoweredOff => ("power_off", None),
        Stop::Crashed(_) => ("crash", None),
        Stop::Hung(_) => ("hang", None),
    };
    let message =
        format!("{}: at {} it {}", game.program().name, game.frame(), describe_stop(stop));
    let (message, diagnosis) = match stop {
        Stop::Hung(threads) => (format!("{message}\n{threads}"), threads.clone()),
        Stop::Crashed(cause) => (message, format!("{cause}\n{}", game.diagnosis())),
        _ => (message, String::new()),
    };
    GuestError::new_err((printable(message), kind, printable(diagnosis), status))
}

/// What `word` stands for among `choices`. `subject` is the parameter's name.
pub fn choose<T: Copy>(subject: &str, word: &str, choices: &[(&str, T)]) -> PyResult<T> {
    choices.iter().find(|(name, _)| *name == word).map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        PyValueError::new_err(format!("{subject} is one of {}, and not {word:?}", names.join(", ")))
    })
}
