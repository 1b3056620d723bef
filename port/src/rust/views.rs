//! Finds the struct behind a pointer that the compiler has given no variable, or only that of its base.
//! The candidates are the structs that the function's own variables point to.

use super::body::Body;
use super::expr::Expr;
use super::types::Ty;

impl Body<'_, '_> {
    fn candidates(&mut self) -> Vec<Ty> {
        let info = self.writer.program.image.debug_info();
        let locals = self.unit.debug.iter().flat_map(|function| &function.locals);
        let mut all = Vec::new();
        for local in locals.filter(|it| info[it.ty].size == 4) {
            let ty = self.writer.types.described(local.ty, &local.name, &mut self.writer.items);
            let view = ty.pointee().filter(|it| matches!(it, Ty::Struct(_)) && !all.contains(*it));
            all.extend(view.cloned());
        }
        all
    }

    /// What lies in `whole` at `offset`, from the outermost object that begins there inwards.
    fn objects_at(&mut self, whole: &Ty, offset: i32) -> Vec<Ty> {
        let (mut ty, mut offset, mut found) = (whole.clone(), offset as u32, Vec::new());
        while offset < self.writer.types.size(&ty) {
            found.extend((offset == 0).then(|| ty.clone()));
            (ty, offset) = match &ty {
                Ty::Struct(index) => {
                    let fields = &self.writer.types.read(*index, &mut self.writer.items).fields;
                    let Some(field) = fields.iter().rfind(|it| it.offset <= offset) else { break };
                    (field.ty.clone(), offset - field.offset)
                }
                Ty::Array(element, _) => {
                    (Ty::clone(element), offset % self.writer.types.size(element))
                }
                Ty::Vector => (Ty::Float, offset % 4),
                _ => break,
            };
        }
        found
    }

    /// The only struct that has a field for most of these loads and stores.
    pub(super) fn struct_with(&mut self, accesses: &[(i32, Ty)]) -> Option<Ty> {
        accesses.iter().any(|it| it.0 != accesses[0].0).then_some(())?;
        let mut fitting = self.candidates();
        fitting.retain(|view| {
            let size = self.writer.types.size(view);
            let has_field = |(offset, ty): &&(i32, Ty)| {
                self.objects_at(view, *offset)
                    .iter()
                    .any(|it| it.scalar_bytes() == ty.scalar_bytes())
            };
            accesses.iter().all(|it| (it.0 as u32) < size)
                && 2 * accesses.iter().filter(has_field).count() > accesses.len()
        });
        fitting.pop().filter(|_| fitting.is_empty())
    }

    /// `pointer` as one to the only struct that begins with its own and goes on past `offset`.
    pub(super) fn as_derived(&mut self, pointer: &Expr, offset: i32) -> Option<Expr> {
        let base = pointer.ty.pointee().filter(|it| matches!(it, Ty::Struct(_)))?;
        (offset >= self.writer.types.size(base) as i32).then_some(())?;
        let mut fitting = self.candidates();
        fitting.retain(|view| {
            (offset as u32) < self.writer.types.size(view)
                && self.objects_at(view, 0).contains(base)
        });
        let derived = fitting.pop().filter(|_| fitting.is_empty())?;
        Some(pointer.clone().to(&derived.pointer_to(), &self.writer.types))
    }
}
