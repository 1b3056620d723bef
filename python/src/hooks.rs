//! Hooks, and comparing them.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use serde_json::json;
use twinstep_hle::analysis::{Bench, Paired, Plan};
use twinstep_hle::{AnyValue, CaseShaper, ClosureHook, Mismatch, When, packs};

use crate::engine::Engine;
use crate::errors::{OrRaise, choose, printable};
use crate::names::Function;
use crate::{files, options, twin};

/// Its fields as JSON, its text, and its case file.
type MismatchParts = (String, String, String);
/// A function's name, and the name of its hook or else why it has none.
type PairedParts = (String, Option<String>, Option<String>);
/// Cases, seed, steps, captures, stubs, compared calls, and whether to shrink.
type PlanParts =
    (Option<u64>, u64, u64, Vec<String>, Vec<(String, Vec<String>)>, Vec<String>, bool);

/// What a comparison is unwound with. It works on a copy of the game, which is then dropped.
struct Interrupted;

fn parts(mismatch: &Mismatch) -> MismatchParts {
    (json!(mismatch).to_string(), printable(mismatch), mismatch.case_file())
}

/// Python's side takes a seed for its random numbers before the arguments.
fn shaper(cases: Py<PyWeakrefReference>) -> Arc<CaseShaper> {
    Arc::new(move |case, mut arguments| {
        let seed = (0..4).fold(0, |seed, _| seed << 16 | i128::from(case.int(0..=0xffff)));
        arguments.insert(0, AnyValue::Integer(seed));
        twin::run(&cases, case, arguments)
    })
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
        calls: Vec<PyRef<'_, Function>>,
        cases: Option<Py<PyWeakrefReference>>,
    ) -> PyResult<String> {
        let times = [("instead", When::Instead), ("before", When::Before), ("after", When::After)];
        let when = at.map_or_else(|| choose("when", when, &times), |at| Ok(When::At(at)))?;
        let (calls, cases) = (calls.iter().map(|it| it.0.clone()).collect(), cases.map(shaper));
        let how = ClosureHook { when, mode: options::mode(mode)?, cycles, uses, calls, cases };
        self.without_gil(py, |game| {
            let body = move |guest: &mut twinstep_hle::Guest<'_>, arguments| {
                twin::run(&twin, guest, arguments)
                    .map(|mut it| it.pop().unwrap_or(AnyValue::Nothing))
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

    fn pair(
        &self,
        py: Python<'_>,
        build: PathBuf,
        functions: Vec<String>,
    ) -> PyResult<Vec<PairedParts>> {
        let paired = self.without_gil(py, |game| game.pair(build, &functions).or_raise())?;
        let parts = |it: Paired| (it.name, it.hook.clone().ok(), it.hook.err().map(printable));
        Ok(paired.into_iter().map(parts).collect())
    }

    fn set_mode(&self, hook: &str, mode: &str) -> PyResult<()> {
        self.changing(|game| game.set_mode(hook, options::mode(mode)?).or_raise())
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
        let (is_limited, cases) = (cases.is_none(), cases.unwrap_or(Plan::default().cases));
        let plan = Plan { cases, seed, steps, recorded, stubs, compared_calls, shrink };
        let verdict = self.without_gil(py, |game| {
            let (mut bench, mut interruptions) = (game.bench().or_raise()?, self.interruptions());
            if is_limited {
                bench.limit_instructions(Bench::USUAL_INSTRUCTIONS);
            }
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
