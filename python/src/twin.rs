//! The engine's side of a Python twin. `twinstep/twins.py` has the other side, and the reasons.
//!
//! This code runs on a twin's own stack, where it can wait and be unwound. The interpreter is entered
//! only on the thread's stack, and has always been left again before anything is asked of the guest.
//! While a greenlet runs, part of the thread's stack may be swapped out, so nothing that Python can
//! reach points into the engine: requests and answers are owned values.

use std::panic::{self, AssertUnwindSafe};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use twinstep_hle::{AnyValue, Guest, on_thread_stack};

use crate::calls::Any;
use crate::requests::{Answer, Need, Request};

/// `None` while the interpreter is shutting down.
pub fn in_python<R>(work: impl FnOnce(Python<'_>) -> R + Send) -> Option<R> {
    on_thread_stack(|| Python::try_attach(work))
}

/// Runs one call of the `Twin` that `twin` refers to. The error says why it has failed.
pub fn run(
    twin: &Py<PyWeakrefReference>,
    guest: &mut Guest<'_>,
    arguments: Vec<AnyValue>,
) -> Result<Vec<AnyValue>, String> {
    let mut run = Run(None);
    let mut need = in_python(|py| run.begin(twin.bind(py), arguments));
    loop {
        let errand = match need.flatten().ok_or("its Python function has been interrupted")? {
            Need::Finish(result) => return Ok(result),
            Need::Fail(cause) => return Err(cause),
            Need::Errand(errand) => errand,
        };
        // Python must not run while this thread is unwinding, since it could start another twin.
        let answer =
            panic::catch_unwind(AssertUnwindSafe(|| errand(guest))).unwrap_or_else(|cause| {
                in_python(|py| run.abandon(py));
                panic::resume_unwind(cause)
            });
        need = in_python(|py| run.resume(py, answer));
    }
}

/// Python's `Run`, until that has ended.
struct Run(Option<Py<PyAny>>);

impl Run {
    fn begin(
        &mut self,
        twin: &Bound<'_, PyWeakrefReference>,
        given: Vec<AnyValue>,
    ) -> Option<Need> {
        let (py, arguments) = (twin.py(), given.into_iter().map(Any).collect::<Vec<_>>());
        let begun = twin.upgrade()?.call_method1(intern!(py, "begin"), (arguments,));
        self.0 = Some(begun.map_err(|cause| cause.write_unraisable(py, None)).ok()?.unbind());
        self.resume(py, Answer::nothing())
    }

    fn resume(&mut self, py: Python<'_>, answer: Answer) -> Option<Need> {
        let run = self.0.as_ref()?.bind(py);
        let asked = run.call_method1(intern!(py, "resume"), (answer,));
        let need = asked.and_then(|asked| Ok(asked.cast::<Request>()?.get().take()));
        let need = need.unwrap_or_else(|cause| {
            _ = run.call_method1("note", (cause.into_value(py),));
            None
        });
        match need {
            Some(Need::Errand(_)) => {}
            Some(_) => self.0 = None,
            None => self.abandon(py),
        }
        need
    }

    fn abandon(&mut self, py: Python<'_>) {
        let Some(run) = self.0.take() else { return };
        // The game may be going because of an exception, which is still on its way.
        let passing = PyErr::take(py);
        if let Err(cause) = run.call_method0(py, "abandon") {
            cause.write_unraisable(py, None);
        }
        if let Some(passing) = passing {
            passing.restore(py);
        }
    }
}
