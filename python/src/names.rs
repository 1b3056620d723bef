//! The program's functions, variables and types. Python knows a type by a number.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use twinstep_hle::{Callable, GuestType, TypeForm};

use crate::engine::Engine;
use crate::errors::{OrRaise, error, printable};

/// A field's name, offset and type, and a bit field's lowest bit and width.
type Field = (String, u32, u128, Option<(u32, u32)>);

#[pyclass(frozen, module = "twinstep._native")]
pub struct Directory {
    directory: twinstep_hle::Directory,
    /// The types that Python has been told of.
    types: Mutex<HashMap<u128, GuestType>>,
}

#[pyclass(frozen, module = "twinstep._native")]
pub struct Function(pub Callable);

#[pymethods]
impl Engine {
    fn directory(&self) -> PyResult<Directory> {
        let directory = self.briefly(|game| game.directory().or_raise())?;
        Ok(Directory { directory, types: Mutex::default() })
    }
}

impl Directory {
    fn types(&self) -> MutexGuard<'_, HashMap<u128, GuestType>> {
        self.types.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn number(&self, ty: GuestType) -> u128 {
        self.types().insert(ty.key(), ty);
        ty.key()
    }

    fn numbered(&self, number: u128) -> PyResult<GuestType> {
        self.types().get(&number).copied().ok_or_else(|| error("the type is another program's"))
    }
}

#[pymethods]
impl Directory {
    fn function(&self, name: &str) -> PyResult<Function> {
        self.directory.function(name).map(Function).or_raise()
    }

    fn declare(
        &self,
        function: &Function,
        parameters: Option<Vec<String>>,
        result: &str,
    ) -> PyResult<Function> {
        let names: Option<Vec<_>> =
            parameters.as_ref().map(|all| all.iter().map(String::as_str).collect());
        self.directory.declare(&function.0, names.as_deref(), result).map(Function).or_raise()
    }

    /// The types of the parameters and of the result, as far as they are known.
    fn prototype(&self, function: &Function) -> (Option<Vec<u128>>, Option<u128>) {
        let numbers = |types: Vec<_>| types.into_iter().map(|ty| self.number(ty)).collect();
        (function.0.parameters().map(numbers), function.0.result().map(|ty| self.number(ty)))
    }

    /// The path's overlay, its offsets and its type.
    fn place(&self, path: &str) -> PyResult<(Option<usize>, Vec<u32>, u128)> {
        let route = self.directory.route(path).or_raise()?;
        Ok((route.overlay, route.offsets, self.number(route.ty)))
    }

    /// Each one's name, its start, its end, and the first bytes of its header.
    fn overlays(&self) -> Vec<(String, u32, u32, Vec<u8>)> {
        let headers = self.directory.image().overlays().iter().map(|file| &file.header);
        let mark = |id: u32| [*b"MWo3", id.to_le_bytes()].concat();
        headers.map(|it| (it.name.clone(), it.base, it.end(), mark(it.id))).collect()
    }

    fn type_named(&self, name: &str) -> PyResult<u128> {
        self.directory.type_named(name).map(|ty| self.number(ty)).or_raise()
    }

    /// Its kind, its name and its size; and for a pointer or an array, the inner type and the count.
    fn describe_type(&self, number: u128) -> PyResult<(&'static str, String, u32, u128, u32)> {
        let ty = self.numbered(number)?;
        let (kind, inner, count) = match self.directory.form(ty) {
            TypeForm::Void => ("void", 0, 0),
            TypeForm::Integer { signed } => (if signed { "signed" } else { "unsigned" }, 0, 0),
            TypeForm::Word => ("word", 0, 0),
            TypeForm::Float => ("float", 0, 0),
            TypeForm::Double => ("double", 0, 0),
            TypeForm::Pointer(target) => ("pointer", self.number(target), 0),
            TypeForm::Array(element, count) => ("array", self.number(element), count),
            TypeForm::Struct(_) => ("struct", 0, 0),
        };
        let name = printable(self.directory.name_of(ty).unwrap_or(kind));
        Ok((kind, name, self.directory.size_of(ty), inner, count))
    }

    fn fields(&self, number: u128) -> PyResult<Vec<Field>> {
        let TypeForm::Struct(members) = self.directory.form(self.numbered(number)?) else {
            return Ok(Vec::new());
        };
        Ok(members
            .into_iter()
            .map(|it| (it.name, it.offset, self.number(it.ty), it.bits))
            .collect())
    }
}

#[pymethods]
impl Function {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Its address, and the index of its overlay.
    #[getter]
    fn key(&self) -> (u32, Option<usize>) {
        (self.0.located().symbol.address, self.0.located().overlay)
    }
}
