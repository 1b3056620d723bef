//! Pictures and cases as files.

use std::path::PathBuf;

use pyo3::prelude::*;
use twinstep_hle::Screenshot;
use twinstep_hle::analysis::{CaseFile, Recording};
use twinstep_hle::files::Output;

use crate::errors::OrRaise;

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_file, module)?)?;
    module.add_function(wrap_pyfunction!(encode_png, module)?)?;
    module.add_function(wrap_pyfunction!(load_cases, module)?)?;
    module.add_function(wrap_pyfunction!(join_cases, module)?)
}

/// All of it, or nothing.
#[pyfunction]
fn write_file(py: Python<'_>, path: PathBuf, data: &[u8]) -> PyResult<()> {
    py.detach(|| Output::new(path).write(data)).or_raise()
}

#[pyfunction]
fn encode_png(py: Python<'_>, width: u32, height: u32, rgb: &[u8]) -> PyResult<Vec<u8>> {
    py.detach(|| Screenshot { width, height, rgb: rgb.into() }.to_png()).or_raise()
}

/// Each case's hook, and a case file that holds it alone.
pub fn split(cases: Vec<Recording>) -> Vec<(String, String)> {
    let alone = |case: Recording| (case.hook.clone(), CaseFile { cases: vec![case] }.to_json());
    cases.into_iter().map(alone).collect()
}

pub fn join(files: &[String]) -> PyResult<Vec<Recording>> {
    let mut cases = Vec::new();
    for text in files {
        cases.extend(CaseFile::parse("a case", text.as_bytes()).or_raise()?.cases);
    }
    Ok(cases)
}

#[pyfunction]
fn load_cases(path: PathBuf) -> PyResult<Vec<(String, String)>> {
    Ok(split(CaseFile::open(&path).or_raise()?.cases))
}

#[pyfunction]
fn join_cases(files: Vec<String>) -> PyResult<String> {
    Ok(CaseFile { cases: join(&files)? }.to_json())
}
