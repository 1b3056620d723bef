//! What a state was saved with, and whether this machine can take it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use twinstep_ee::Timing;
use twinstep_formats::{Disc, DiscIdentity};

use crate::program::released_demo;
use crate::{Error, Machine, Result, Stop};

#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    pub fingerprint: u64,
    pub boot_path: String,
    /// The program that `LoadExecPS2` last started, if it did.
    pub chained_path: Option<String>,
    pub stop: Option<Stop>,
    drive: InDrive,
}

#[derive(Serialize, Deserialize)]
enum InDrive {
    /// Version 1 of the state did not say.
    Unknown,
    Nothing,
    /// A [`DiscIdentity`].
    Disc {
        outline: u64,
        read: BTreeMap<u32, u32>,
        hash_of_read: u64,
    },
}

fn refusal<T>(cause: impl std::fmt::Display) -> Result<T> {
    Err(Error::State(format!("the save state {cause}")))
}

impl Machine {
    /// The disc in the drive, which knows what this run has read of it.
    pub fn disc(&self) -> Option<&Disc> {
        self.board.host.disc.as_deref()
    }

    pub(super) fn origin(&self) -> Origin {
        let drive = self.board.host.disc.as_ref().map_or(InDrive::Nothing, |disc| {
            let DiscIdentity { outline, read, hash_of_read } = disc.identity();
            InDrive::Disc { outline, read, hash_of_read }
        });
        Origin {
            fingerprint: self.program.fingerprint(),
            boot_path: self.program.boot_path.clone(),
            chained_path: self.chained_path.clone(),
            stop: self.stop.clone(),
            drive,
        }
    }

    /// Refuses a state of another program, disc or timing. Otherwise the machine takes on the state's
    /// timing and its record of the disc, so nothing may fail after this.
    pub(super) fn accept(&mut self, origin: &Origin, timing: Timing) -> Result<()> {
        if origin.fingerprint != self.program.fingerprint() {
            return match released_demo(origin.fingerprint) {
                Some(demo) => refusal(format_args!("is of {demo}")),
                None => refusal(format_args!(
                    "is of another program ({})",
                    origin.boot_path.replace(char::is_control, "?")
                )),
            };
        }
        if self.options.timing_is_required && timing != self.options.timing {
            let name = if timing == Timing::Full { "full" } else { "pipeline" };
            return refusal(format_args!(
                "was saved under `--timing {name}`, and can go on under no other"
            ));
        }
        match (&origin.drive, &self.board.host.disc) {
            (InDrive::Unknown, _) | (InDrive::Nothing, None) => {}
            (InDrive::Nothing, Some(_)) => return refusal("was saved with no disc in the drive"),
            (InDrive::Disc { .. }, None) => {
                return refusal("needs the disc that it was saved with");
            }
            (&InDrive::Disc { outline, ref read, hash_of_read }, Some(disc)) => {
                let seen = DiscIdentity { outline, read: read.clone(), hash_of_read };
                if !disc.agrees_with(&seen) {
                    return refusal(format_args!(
                        "was saved with another disc: {} has the same program, but its data differs",
                        disc.name()
                    ));
                }
                disc.continue_log(seen);
            }
        }
        self.options.timing = timing;
        Ok(())
    }
}
