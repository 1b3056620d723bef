//! Twins that are another build's functions.

use std::path::Path;

use twinstep_twins::{Paired, Session};

use super::{Game, Options, open_program};
use crate::{Error, Mode, Result};

impl Game {
    /// Makes hooks whose twins are the functions of another build, such as a decompiler's own C. With
    /// no `functions`, that is every one that the game has too. A name can be `GAME=OTHER`.
    ///
    /// Their modes are set, and they are compared, as any hook's.
    pub fn pair(&mut self, build: impl AsRef<Path>, functions: &[String]) -> Result<Vec<Paired>> {
        self.session.pair(&open_program(build, None)?, functions, functions.is_empty())
    }
}

/// Carries [`Options::against`] out. A mode's name that the build lacks may be a pack's hook.
pub(super) fn pair_for_play(session: &mut Session, options: &Options) -> Result<()> {
    let Some(path) = &options.against else { return Ok(()) };
    let (for_all, named): (Vec<_>, Vec<_>) = options.modes.iter().partition(|it| it.0 == "all");
    let wants_all = named.is_empty() || for_all.iter().any(|it| it.1 != Mode::Off);
    let named: Vec<_> = named.into_iter().map(|it| it.0.clone()).collect();
    let paired = session.pair(&open_program(path, None)?, &named, wants_all)?;
    for Paired { name, hook, is_found, .. } in &paired {
        match hook {
            Err(error) if *is_found && named.contains(name) => return Err(error.clone()),
            Err(error) => tracing::warn!("{error}"),
            Ok(_) => {}
        }
    }
    if paired.iter().any(|it| it.hook.is_ok()) {
        return Ok(());
    }
    Err(Error::about(path.display(), "none of its functions is paired with one of the game's"))
}
