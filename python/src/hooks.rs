//! Hooks, and comparing them.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use serde_json::json;
use twinstep_hle::analysis::Plan;
use twinstep_hle::{ClosureHook, Mismatch, When, packs};

use crate::engine::Engine;
use crate::errors::{OrRaise, choose, printable};
use crate::names::Function;
use crate::{files, options, twin};

/// Its fields as JSON, its text, and its case file.
type MismatchParts = (String, String, String);
/// Cases, seed, steps, captures, stubs, compared calls, and whether to shrink.
type PlanParts = (u64, u64, u64, Vec<String>, Vec<(String, Vec<String>)>, Vec<String>, bool);

/// What a comparison is unwound with. It works on a copy of the game, which is then dropped.
struct Interrupted;

fn parts(mismatch: &Mismatch) -> MismatchParts {
    (json!(mismatch).to_string(), printable(mismatch), mismatch.case_file())
}

#[pymethods]
impl Engine {
    #[expect(clippy::too_many_arguments)]
    fn hook(
        &self,
        py: Python<'_>,
        function: &Function,
        twin: Py<PyWeakrefReference>,
        mode: &str,
        when: &str,
        at: Option<u32>,
        cycles: u32,
        uses: Vec<String>,
    ) -> PyResult<String> {
        let times = [("instead", When::Instead), ("before", When::Before), ("after", When::After)];
        let when = at.map_or_else(|| choose("when", when, &times), |at| Ok(When::At(at)))?;
        let how = ClosureHook { when, mode: options::mode(mode)?, cycles, uses };
        self.without_gil(py, |game| {
            let body = move |guest: &mut twinstep_hle::Guest<'_>, arguments| {
                twin::run(&twin, guest, arguments)
            };
            game.hook_closure(&function.0, &how, body).or_raise()
        })
    }

    fn unhook(&self, py: Python<'_>, hook: &str) -> PyResult<()> {
        self.without_gil(py, |game| game.unhook(hook).or_raise())
    }

    fn load_pack(&self, py: Python<'_>, path: PathBuf, mode: &str) -> PyResult<()> {
        let mode = options::mode(mode)?;
        self.without_gil(py, |game| {
            packs::load(&path).and_then(|pack| game.hook(pack, mode)).or_raise()
        })
    }

    fn set_mode(&self, hook: &str, mode: &str) -> PyResult<()> {
        self.briefly(|game| game.set_mode(hook, options::mode(mode)?).or_raise())
    }

    fn set_budget(&self, instructions: u64) -> PyResult<()> {
        self.state()?.game()?.set_budget(instructions);
        Ok(())
    }

    fn mismatches(&self) -> PyResult<Vec<MismatchParts>> {
        self.briefly(|game| Ok(game.mismatches().iter().map(parts).collect()))
    }

    fn capture(&self, py: Python<'_>, hook: &str, calls: usize) -> PyResult<()> {
        self.without_gil(py, |game| game.capture(hook, calls).or_raise())
    }

    fn take_captures(&self) -> PyResult<Vec<(String, String)>> {
        self.briefly(|game| Ok(files::split(game.take_captures())))
    }

    /// The verdict's fields as JSON, its text, whether it is a pass, and its mismatch.
    fn diff(
        &self,
        py: Python<'_>,
        hook: &str,
        plan: PlanParts,
    ) -> PyResult<(String, String, bool, Option<MismatchParts>)> {
        let (cases, seed, steps, captures, stubs, compared_calls, shrink) = plan;
        let recorded = files::join(&captures)?;
        let plan = Plan { cases, seed, steps, recorded, stubs, compared_calls, shrink };
        let verdict = self.without_gil(py, |game| {
            let (mut bench, mut interruptions) = (game.bench().or_raise()?, self.interruptions());
            let mut progress = |_| {
                if interruptions.has_any() {
                    panic::resume_unwind(Box::new(Interrupted));
                }
            };
            let ran =
                panic::catch_unwind(AssertUnwindSafe(|| bench.run(hook, &plan, &mut progress)));
            interruptions.finish()?;
            match ran {
                Ok(verdict) => verdict.or_raise(),
                Err(cause) if cause.is::<Interrupted>() => Err(crate::errors::error("interrupted")),
                Err(cause) => panic::resume_unwind(cause),
            }
        })?;
        let mismatch = verdict.mismatch.as_ref().map(parts);
        Ok((json!(verdict).to_string(), printable(&verdict), verdict.passed(), mismatch))
    }
}
