//! Calling the guest from outside.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat};
use twinstep_hle::{AnyValue, Invocation, Invoked, PreparedCall, Returned, Step, Write};

use crate::engine::Engine;
use crate::errors::{OrRaise, printable};
use crate::logging;
use crate::names::Function;
use crate::registers::CallRegisters;

/// `None`, an int, a float or bytes.
#[derive(Clone)]
pub struct Any(pub AnyValue);

impl FromPyObject<'_, '_> for Any {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(if let Ok(float) = value.cast::<PyFloat>() {
            AnyValue::Float(float.value())
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            AnyValue::Bytes(bytes.as_bytes().into())
        } else if value.is_none() {
            AnyValue::Nothing
        } else {
            AnyValue::Integer(value.extract::<i64>().map(i128::from).or_else(|_| value.extract())?)
        }))
    }
}

impl<'py> IntoPyObject<'py> for Any {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        use pyo3::IntoPyObjectExt;
        match self.0 {
            AnyValue::Nothing => Ok(py.None().into_bound(py)),
            AnyValue::Integer(number) => match i64::try_from(number) {
                Ok(small) => small.into_bound_py_any(py),
                Err(_) => number.into_bound_py_any(py),
            },
            AnyValue::Float(number) => number.into_bound_py_any(py),
            AnyValue::Bytes(bytes) => bytes.into_bound_py_any(py),
        }
    }
}

/// The arguments after a call, if it can have changed any.
pub type After = Option<Vec<Any>>;
type Writes = Vec<(u32, u32, u32)>;

pub fn type_error(cause: twinstep_hle::Error) -> PyErr {
    PyTypeError::new_err(printable(cause))
}

pub fn prepare(function: &Function, arguments: Vec<Any>) -> PyResult<PreparedCall> {
    function.0.prepare(arguments.into_iter().map(|Any(value)| value).collect()).map_err(type_error)
}

pub fn split(Returned { value, arguments, .. }: Returned) -> (Any, After) {
    let has_buffers = arguments.iter().any(|it| matches!(it, AnyValue::Bytes(_)));
    (Any(value), has_buffers.then(|| arguments.into_iter().map(Any).collect()))
}

fn tuples(writes: &[Write]) -> Writes {
    writes.iter().map(|write| (write.address, write.old, write.new)).collect()
}

impl Engine {
    fn run_call(
        &self,
        py: Python<'_>,
        call: PreparedCall,
        (limit, hooks, keeps_vu0): (Option<u64>, bool, bool),
        on_step: Option<Py<PyAny>>,
    ) -> PyResult<Invoked<Returned>> {
        self.without_gil(py, |game| {
            let (mut interruptions, mut raised) = (self.interruptions(), None);
            let mut tell_step = on_step.as_ref().map(|on_step| {
                |step: &Step| {
                    let told =
                        (step.pc, tuples(&step.writes), CallRegisters(step.registers.clone()));
                    raised = Python::attach(|py| on_step.call1(py, told).err());
                    raised.is_none()
                }
            });
            let mut is_cancelled = || interruptions.has_any();
            let how = Invocation {
                limit,
                ignores_hooks: !hooks,
                keeps_vu0,
                on_step: tell_step.as_mut().map(|it| it as _),
                is_cancelled: Some(&mut is_cancelled),
            };
            let invoked = game.invoke_call(call, how);
            interruptions.finish()?;
            raised.map_or_else(|| invoked.or_raise(), Err)
        })
    }
}

#[pymethods]
impl Engine {
    /// Also returns whether there is nothing for Python to catch up with.
    fn call(
        &self,
        py: Python<'_>,
        function: &Function,
        arguments: Vec<Any>,
        limit: Option<u64>,
        hooks: bool,
        keeps_vu0: bool,
    ) -> PyResult<(Any, After, bool)> {
        let call = prepare(function, arguments)?;
        let invoked = self.run_call(py, call, (limit, hooks, keeps_vu0), None)?;
        let is_quiet = invoked.was_time_held && !self.is_interrupted() && !logging::has_warnings();
        let (result, after) = split(invoked.result);
        Ok((result, after, is_quiet))
    }

    #[expect(clippy::too_many_arguments)]
    fn invoke(
        &self,
        py: Python<'_>,
        function: &Function,
        arguments: Vec<Any>,
        limit: Option<u64>,
        hooks: bool,
        keeps_vu0: bool,
        on_step: Option<Py<PyAny>>,
    ) -> PyResult<(Any, After, u64, u64, Writes, CallRegisters)> {
        let call = prepare(function, arguments)?;
        let Invoked { result, instructions, cycles, writes, registers, .. } =
            self.run_call(py, call, (limit, hooks, keeps_vu0), on_step)?;
        let (result, after) = split(result);
        Ok((result, after, instructions, cycles, tuples(&writes), CallRegisters(registers)))
    }
}
