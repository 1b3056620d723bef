//! The JSON report of a run. Its fields are public: they can be added to, never changed.

use serde::Serialize;
use twinstep_hle::{
    Game, HookReport, Replay, STATE_HASH_VERSION, Stop, TIMING_REVISION, Unimplemented, Work,
};

use crate::driver::Ending;

#[derive(Serialize)]
pub struct Report {
    /// `frames`, `closed`, `interrupted`, `error`, `exit`, `no_threads`, `power_off`, `crash` or
    /// `hang`.
    stop: &'static str,
    exit_status: Option<i32>,
    /// For a crash, a hang or an error, what happened.
    diagnosis: Option<String>,
    /// The vertical blanks of this run.
    frames: u64,
    /// The frames at which the run began and ended, from power-on.
    first_frame: u64,
    last_frame: u64,
    ee_cycles: u64,
    state_hash: String,
    state_hash_version: u32,
    frame_hash: String,
    timing_revision: u32,
    /// `matched`, `unfinished`, `desync` or `unchecked`, if a recording with hashes was played.
    replay: Option<&'static str>,
    /// The first frame at which the run differed from its recording, as the recording counts them.
    desync_frame: Option<u64>,
    unimplemented: Vec<Unimplemented>,
    wants: Vec<String>,
    hooks: Vec<HookReport>,
    #[serde(flatten)]
    work: Work,
}

impl Report {
    pub fn new(game: &mut Game, ending: &Ending) -> Self {
        let (stop, exit_status, diagnosis) = match ending {
            Ending::Frames => ("frames", None, None),
            Ending::Closed => ("closed", None, None),
            Ending::Interrupted => ("interrupted", None, None),
            Ending::Error(text) => ("error", None, Some(text.clone())),
            &Ending::Guest(Stop::Exited(status)) => ("exit", Some(status), None),
            Ending::Guest(Stop::NoThreads) => ("no_threads", None, None),
            Ending::Guest(Stop::PoweredOff) => ("power_off", None, None),
            Ending::Guest(Stop::Crashed(text)) => ("crash", None, Some(text.clone())),
            Ending::Guest(Stop::Hung(text)) => ("hang", None, Some(text.clone())),
        };
        let (replay, desync_frame) = match game.replay() {
            None => (None, None),
            Some(Replay::Matched) => (Some("matched"), None),
            Some(Replay::Unfinished) => (Some("unfinished"), None),
            Some(Replay::Desync(frame)) => (Some("desync"), frame.in_run),
            Some(Replay::Unchecked(_)) => (Some("unchecked"), None),
        };
        Self {
            stop,
            exit_status,
            diagnosis,
            frames: game.frames_run(),
            first_frame: game.first_frame(),
            last_frame: game.frame().since_power_on,
            ee_cycles: game.cycles(),
            state_hash: format!("{:016x}", game.state_hash()),
            state_hash_version: STATE_HASH_VERSION,
            frame_hash: format!("{:016x}", game.frame_hash()),
            timing_revision: TIMING_REVISION,
            replay,
            desync_frame,
            unimplemented: game.unimplemented().to_vec(),
            wants: game.wants().iter().map(ToString::to_string).collect(),
            hooks: game.hooks(),
            work: game.work(),
        }
    }
}
