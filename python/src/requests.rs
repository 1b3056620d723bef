//! What a Python twin asks of its guest. A request is checked when it is made, inside the twin, so
//! that a mistake is raised where it was written.

use std::sync::{Mutex, PoisonError};

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use twinstep_hle::{AnyValue, F32, Guest, Heap, Ptr, Returned, Vec4, Way};

use crate::calls::{self, Any};
use crate::errors::{choose, from_engine};
use crate::memory::check_size;
use crate::names::Function;
use crate::registers::out_of_reach;

pub enum Need {
    Errand(Box<dyn FnOnce(&mut Guest<'_>) -> Answer + Send>),
    /// With a twin's result, or with the arguments of a case.
    Finish(Vec<AnyValue>),
    Fail(String),
}

pub enum Answer {
    Value(AnyValue),
    Bits(u128),
    Returned(Returned),
    /// To be raised in the twin.
    Error(twinstep_hle::Error),
}

impl Answer {
    pub fn nothing() -> Self {
        Self::Value(AnyValue::Nothing)
    }
}

impl From<()> for Answer {
    fn from((): ()) -> Self {
        Self::nothing()
    }
}

impl<'py> IntoPyObject<'py> for Answer {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self {
            Self::Value(value) => Any(value).into_pyobject(py),
            Self::Bits(bits) => bits.into_bound_py_any(py),
            Self::Returned(returned) => calls::split(returned).into_bound_py_any(py),
            Self::Error(cause) => from_engine(cause).into_bound_py_any(py),
        }
    }
}

#[pyclass(frozen, module = "twinstep._native")]
pub struct Request(Mutex<Option<Need>>);

impl Request {
    fn of(need: Need) -> Self {
        Self(Mutex::new(Some(need)))
    }

    fn to<A: Into<Answer>>(errand: impl FnOnce(&mut Guest<'_>) -> A + Send + 'static) -> Self {
        Self::of(Need::Errand(Box::new(|guest| errand(guest).into())))
    }

    pub fn take(&self) -> Option<Need> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

fn bits(number: impl Into<u128>) -> Answer {
    Answer::Bits(number.into())
}

fn check(is_right: bool, rule: &'static str) -> PyResult<()> {
    if is_right { Ok(()) } else { Err(PyValueError::new_err(rule)) }
}

/// A load or a store of the width of `T`.
fn reach_device<T>(address: u32, written: Option<u128>) -> Request
where
    T: twinstep_hle::Value + Into<u128>,
{
    let Some(value) = written else {
        return Request::to(move |g| bits(g.read_device::<T>(address)));
    };
    Request::to(move |g| {
        g.write_device::<T>(
            address,
            bytemuck::pod_read_unaligned(&value.to_le_bytes()[..size_of::<T>()]),
        );
    })
}

#[pymethods]
impl Request {
    /// The twin has returned. `function` is there if it has a result.
    #[staticmethod]
    fn finish(function: Option<&Function>, result: Any) -> PyResult<Self> {
        function.map(|it| it.0.check_result(&result.0)).transpose().map_err(calls::type_error)?;
        Ok(Self::of(Need::Finish(vec![result.0])))
    }

    #[staticmethod]
    fn finish_case(arguments: Vec<Any>) -> Self {
        Self::of(Need::Finish(arguments.into_iter().map(|Any(value)| value).collect()))
    }

    #[staticmethod]
    fn fail(cause: String) -> Self {
        Self::of(Need::Fail(cause))
    }

    #[staticmethod]
    fn read(address: u32, bytes: u32) -> PyResult<Self> {
        let bytes = check_size(bytes)?;
        Ok(Self::to(move |g| {
            Answer::Value(AnyValue::Bytes(g.slice(Ptr::new(address), bytes).to_vec()))
        }))
    }

    #[staticmethod]
    fn write(address: u32, bytes: &[u8]) -> Self {
        let bytes = bytes.to_vec();
        Self::to(move |g| g.slice_mut(Ptr::new(address), bytes.len()).copy_from_slice(&bytes))
    }

    #[staticmethod]
    fn call(function: &Function, arguments: Vec<Any>, way: &str) -> PyResult<Self> {
        let ways =
            [("function", Way::Function), ("original", Way::Original), ("pointer", Way::Pointer)];
        let (call, way) = (calls::prepare(function, arguments)?, choose("way", way, &ways)?);
        Ok(Self::to(move |g| Answer::Returned(call.make(g, way))))
    }

    #[staticmethod]
    fn reserve(bytes: u32) -> PyResult<Self> {
        check(bytes <= 0x1_0000, "a local has at most 64 KB")?;
        Ok(Self::to(move |g| bits(g.local_bytes(bytes).address())))
    }

    #[staticmethod]
    fn alloc(bytes: u32, align: u32) -> Self {
        Self::to(move |g| Heap::new(g).alloc(bytes, align).map_or_else(Answer::Error, bits))
    }

    #[staticmethod]
    fn free(address: u32) -> Self {
        Self::to(move |g| Heap::new(g).free(address).map_or_else(Answer::Error, Answer::from))
    }

    #[staticmethod]
    fn get_register(bank: &str, number: usize) -> PyResult<Self> {
        Ok(match (bank, number % 32) {
            ("gpr", number) => Self::to(move |g| bits(g.gpr(number))),
            ("fpr", number) => Self::to(move |g| bits(g.fpr(number).to_bits())),
            ("vf", number) => Self::to(move |g| bits(bytemuck::cast::<Vec4, u128>(g.vf(number)))),
            _ => return Err(out_of_reach(bank, "read")),
        })
    }

    #[staticmethod]
    fn set_register(bank: &str, number: usize, value: u128) -> PyResult<Self> {
        Ok(match (bank, number % 32) {
            ("gpr", number @ 1..) => Self::to(move |g| g.set_gpr(number, value)),
            ("fpr", number) => Self::to(move |g| g.set_fpr(number, F32::from_bits(value as u32))),
            ("vf", number @ 1..) => Self::to(move |g| g.set_vf(number, bytemuck::cast(value))),
            ("gpr" | "vf", _) => return Err(out_of_reach("a constant register", "set")),
            _ => return Err(out_of_reach(bank, "set")),
        })
    }

    #[staticmethod]
    fn syscall(number: i32, arguments: Vec<u32>) -> PyResult<Self> {
        check(arguments.len() <= 8, "a system call has at most eight arguments")?;
        Ok(Self::to(move |g| {
            Answer::Value(AnyValue::Integer(g.syscall(number, &arguments).into()))
        }))
    }

    #[staticmethod]
    fn device(address: u32, bytes: u32, written: Option<u128>) -> PyResult<Self> {
        Ok(match bytes {
            1 => reach_device::<u8>(address, written),
            2 => reach_device::<u16>(address, written),
            4 => reach_device::<u32>(address, written),
            8 => reach_device::<u64>(address, written),
            16 => reach_device::<u128>(address, written),
            _ => return Err(PyValueError::new_err("an access has 1, 2, 4, 8 or 16 bytes")),
        })
    }

    #[staticmethod]
    fn cop0(number: usize, written: Option<u32>) -> PyResult<Self> {
        check(number < 32, "a register is from 0 to 31")?;
        Ok(match written {
            Some(value) => Self::to(move |g| g.set_cop0(number, value)),
            None => Self::to(move |g| bits(g.cop0(number))),
        })
    }

    #[staticmethod]
    fn enable_interrupts(enable: bool) -> Self {
        Self::to(move |g| bits(g.enable_interrupts(enable)))
    }

    #[staticmethod]
    fn dma_condition() -> Self {
        Self::to(|g| bits(g.dma_condition()))
    }

    #[staticmethod]
    fn vu1_status() -> Self {
        Self::to(|g| bits(g.vu1_status()))
    }

    #[staticmethod]
    fn pause() -> Self {
        #[expect(clippy::redundant_closure_for_method_calls, reason = "it is for any lifetime")]
        Self::to(|g| g.pause())
    }

    #[staticmethod]
    fn charge(cycles: u32) -> Self {
        Self::to(move |g| g.charge(cycles))
    }

    #[staticmethod]
    fn mark_dead(address: u32, bytes: usize) -> Self {
        Self::to(move |g| g.mark_dead(Ptr::<u8>::new(address), bytes))
    }
}
