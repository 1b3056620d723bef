//! The report of one call on which a twin is wrong.

use std::fmt;

use serde::Serialize;
use twinstep_ee::Core;

use super::Check;
use super::difference::Difference;
use super::recording::{CaseFile, Recording};

const INPUTS_IN_A_LINE: usize = 3;

/// A call on which a twin and its original differ.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// The hook's name.
    pub hook: String,
    /// Which call of the hook it was, or which case, counting from 1.
    pub call: u64,
    /// The vertical blanks before it, for a call that the running game made.
    pub frame: Option<u64>,
    /// Which step of a sequence it was, counting from 1.
    pub step: Option<u64>,
    /// Each argument, as `name = value`.
    pub arguments: Vec<String>,
    /// The variables and fields that the original has read, as `name = value`. Pointers and zeroes
    /// are left out.
    pub inputs: Vec<String>,
    /// The first few places that differ; never empty.
    pub differences: Vec<Difference>,
    /// For a built-in twin, the command that writes a true one from the game.
    pub remedy: Option<String>,
    #[serde(skip)]
    pub(crate) case: Recording,
}

impl Mismatch {
    /// The text of a case file, which `twinstep diff --replay` runs.
    pub fn case_file(&self) -> String {
        let mut case = self.case.clone();
        case.frame = self.frame;
        CaseFile { cases: vec![case] }.to_json()
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} differs from its original in ", self.hook)?;
        match self.frame {
            Some(frame) => write!(f, "call {}, frame {frame}", self.call)?,
            None => write!(f, "case {}", self.call)?,
        }
        if let Some(step) = self.step {
            write!(f, ", step {step}")?;
        }
        if !self.arguments.is_empty() {
            write!(f, "\n  with {}", self.arguments.join(", "))?;
        }
        for (index, line) in self.inputs.chunks(INPUTS_IN_A_LINE).enumerate() {
            write!(
                f,
                "\n  {} {}",
                if index == 0 { "reading" } else { "       " },
                line.join(", ")
            )?;
        }
        let mut last_store = None;
        self.differences.iter().try_for_each(|difference| {
            write!(f, "\n  {difference}")?;
            let is_new = last_store.replace(&difference.stored_by) != Some(&difference.stored_by);
            let store = difference.stored_by.as_ref().filter(|_| is_new);
            store.map_or(Ok(()), |store| write!(f, "\n    the original stores it at {store}"))
        })?;
        self.remedy.iter().try_for_each(|remedy| write!(f, "\n  to write the true twin: {remedy}"))
    }
}

impl Check {
    /// Describes the call on which the two have just differed.
    pub fn mismatch(&self, core: &Core, differences: Vec<Difference>, call: u64) -> Mismatch {
        let (hook, arguments) = (self.hook.name.clone(), self.arguments.clone());
        Mismatch {
            hook,
            call,
            frame: None,
            step: None,
            arguments,
            inputs: self.inputs.clone(),
            differences,
            remedy: self.hook.remedy.clone(),
            case: self.recording(core),
        }
    }
}
