//! Memory cards that no game has.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;
use twinstep_hle::cards::{self, MemoryCard, SaveFormat, SaveInfo};

use crate::errors::{OrRaise, choose};

#[pyclass(frozen, module = "twinstep._native")]
pub struct Card(MemoryCard);

#[pymethods]
impl Card {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| MemoryCard::read(path)).map(Self).or_raise()
    }

    #[staticmethod]
    fn import_saves(
        py: Python<'_>,
        card: PathBuf,
        saves: Vec<PathBuf>,
        replace: bool,
    ) -> PyResult<Vec<String>> {
        py.detach(|| cards::import(card, &saves, replace)).or_raise()
    }

    /// As JSON.
    fn listing(&self) -> PyResult<String> {
        let listing = self.0.list().or_raise()?;
        let fields = |it: &SaveInfo| {
            json!({
                "name": it.name, "title": it.title, "kilobytes": it.kilobytes,
                "modified": it.modified.map(|time| time.to_string()),
                "is_folder": it.is_folder, "is_damaged": it.is_damaged,
            })
        };
        let saves: Vec<_> = listing.saves.iter().map(fields).collect();
        Ok(json!({"saves": saves, "free_kilobytes": listing.free_kilobytes}).to_string())
    }

    fn check(&self) -> PyResult<Vec<String>> {
        self.0.check().or_raise()
    }

    fn export(&self, name: String, format: &str) -> PyResult<Vec<u8>> {
        let formats = [SaveFormat::Psu, SaveFormat::Max].map(|it| (it.extension(), it));
        let format = choose("a save's extension", format, &formats)?;
        Ok(self.0.export(&[name], format).or_raise()?.concat())
    }
}
