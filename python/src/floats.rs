//! The console's arithmetic on Python's floats, each of which holds one single exactly.

use pyo3::exceptions::{PyOverflowError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyFloat;
use twinstep_hle::{AnyValue, F32};

use crate::calls::Any;

/// A float, rounded to the nearest single; or an int, as `cvt.s.w` converts it.
struct Single(F32);

impl FromPyObject<'_, '_> for Single {
    type Error = PyErr;

    fn extract(number: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let value = match number.cast::<PyFloat>() {
            Ok(float) => AnyValue::Float(float.value()),
            _ => match number.extract() {
                Ok(Any(integer @ AnyValue::Integer(_))) => integer,
                _ => AnyValue::Float(number.extract()?),
            },
        };
        value.to_single().map(Self).ok_or_else(|| {
            PyOverflowError::new_err(format!("the console has no float for {}", &*number))
        })
    }
}

macro_rules! operations {
    ($($name:ident($($operand:ident),*) $result:expr;)*) => {
        $(
            #[pyfunction]
            fn $name($($operand: Single),*) -> f64 {
                $(let $operand = $operand.0;)*
                AnyValue::exact($result)
            }
        )*

        fn add_operations(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($name, module)?)?;)*
            Ok(())
        }
    };
}

operations! {
    f32_add(a, b) a + b;
    f32_sub(a, b) a - b;
    f32_mul(a, b) a * b;
    f32_div(a, b) a / b;
    f32_sqrt(a) a.sqrt();
    f32_rsqrt(a, b) a.rsqrt(b);
    f32_madd(sum, a, b) sum.madd(a, b);
    f32_msub(sum, a, b) sum.msub(a, b);
    f32_max(a, b) a.max(b);
    f32_min(a, b) a.min(b);
}

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(f32_bits, module)?)?;
    module.add_function(wrap_pyfunction!(f32_from_bits, module)?)?;
    module.add_function(wrap_pyfunction!(f32_compare, module)?)?;
    module.add_function(wrap_pyfunction!(f32_to_fixed, module)?)?;
    module.add_function(wrap_pyfunction!(f32_from_fixed, module)?)?;
    module.add_function(wrap_pyfunction!(f32_text, module)?)?;
    add_operations(module)
}

#[pyfunction]
fn f32_bits(value: Single) -> u32 {
    value.0.to_bits()
}

#[pyfunction]
fn f32_from_bits(bits: u32) -> f64 {
    AnyValue::exact(F32::from_bits(bits))
}

/// -1, 0 or 1; or `None` if the console has no float for `b`.
#[pyfunction]
fn f32_compare(a: Single, b: Bound<'_, PyAny>) -> Option<i8> {
    a.0.partial_cmp(&b.extract::<Single>().ok()?.0).map(|order| order as i8)
}

fn no_such_format() -> PyErr {
    PyValueError::new_err("a fixed-point number has 0, 4, 12 or 15 bits of fraction")
}

#[pyfunction]
fn f32_to_fixed(value: Single, fraction_bits: u32) -> PyResult<i32> {
    Ok(match fraction_bits {
        0 => value.0.to_i32(),
        4 => value.0.to_fixed::<4>(),
        12 => value.0.to_fixed::<12>(),
        15 => value.0.to_fixed::<15>(),
        _ => return Err(no_such_format()),
    })
}

#[pyfunction]
fn f32_from_fixed(value: i32, fraction_bits: u32) -> PyResult<f64> {
    let number = match fraction_bits {
        0 => F32::from_i32(value),
        4 => F32::from_fixed::<4>(value),
        12 => F32::from_fixed::<12>(value),
        15 => F32::from_fixed::<15>(value),
        _ => return Err(no_such_format()),
    };
    Ok(AnyValue::exact(number))
}

#[pyfunction]
fn f32_text(value: Single) -> String {
    let exact = AnyValue::exact(value.0);
    let host = value.0.to_f32();
    if host.is_finite() { format!("{host:?}") } else { format!("{exact:?}") }
}
