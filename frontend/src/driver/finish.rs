//! The end of a run: its files, and its exit status.

use anyhow::{Result, ensure};
use twinstep_hle::{Game, Replay, Stop};

use super::{Driver, Ending, Wav};
use crate::logging::say;
use crate::report::Report;
use crate::status::Status;
use crate::{interrupt, screenshot};

impl Driver {
    /// Writes every card and output, even if some fail.
    pub fn finish(self) -> Result<Status> {
        let Self { mut game, workbench, wav, outputs, ending, .. } = self;
        let unasked = if interrupt::requested() { Ending::Interrupted } else { Ending::Closed };
        let ending = ending.unwrap_or(unasked);
        let mut written = Vec::from_iter(wav.map(Wav::finish));
        // Before the cards, which leave a save in progress to the state.
        if let Some(path) = &outputs.save_state {
            written.push(game.save_state(path).map_err(Into::into));
        }
        written.push(game.finish().map_err(Into::into));
        if let Some(path) = &outputs.screenshot {
            written.push(screenshot::save(&game.screenshot(), path));
        }
        if let Some(path) = &outputs.report {
            let report = serde_json::to_string_pretty(&Report::new(&mut game, &ending))?;
            let report = twinstep_formats::printable_lines(&report).into_owned();
            written.push(path.write(report + "\n").map_err(Into::into));
        }
        // A GPU can be lost during these last pictures.
        game.take_notices().iter().for_each(say);
        let mut status = judge_replay(&game);
        match workbench.finish(&mut game) {
            Ok(Status::Done) => {}
            Ok(verdict) => status = verdict,
            Err(error) => written.push(Err(error)),
        }
        if let Some(failure) = describe_failure(&ending, &game) {
            say(failure.trim_end());
            status = Status::GuestFailed;
        } else if outputs.diagnose {
            crate::logging::print_error(&game.diagnosis());
        }
        let mut errors: Vec<_> =
            written.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
        if let Ending::Error(error) = ending {
            errors.insert(0, error);
        }
        errors.dedup();
        ensure!(errors.is_empty(), errors.join("\n").replace('\n', "\ntwinstep: "));
        Ok(status)
    }
}

/// A desync was told when it happened, and a recording that cannot be checked at the start.
fn judge_replay(game: &Game) -> Status {
    match game.replay() {
        None | Some(Replay::Matched) => Status::Done,
        Some(Replay::Unfinished) => {
            say(format_args!(
                "the recording matched up to {}; the rest was not played",
                game.frame()
            ));
            Status::Done
        }
        Some(Replay::Unchecked(_) | Replay::Desync(_)) => Status::Failed,
    }
}

fn describe_failure(ending: &Ending, game: &Game) -> Option<String> {
    match ending {
        Ending::Guest(Stop::Crashed(cause)) => {
            Some(format!("the guest crashed: {cause}\n{}", game.diagnosis()))
        }
        Ending::Guest(Stop::Hung(diagnosis)) => Some(format!("the guest has hung\n{diagnosis}")),
        _ => None,
    }
}
