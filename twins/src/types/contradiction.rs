//! Holding a hook's views against the debug information.
//!
//! A view may leave fields out and name them as it likes, and a compiler may leave fields
//! undescribed, so only a positive disagreement counts.

use rustc_hash::FxHashSet;
use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{TypeId, TypeKind};

use twinstep_pack::__private::{Declaration, Field, Layout, Shape};

use crate::{Error, Result};

/// The views that agree with the program, with all that they lead to, by where their fields are.
#[derive(Default)]
pub struct Agreeing(FxHashSet<usize>);

/// Checks every named struct that a twin can reach from its arguments, its globals and its callees.
pub fn check(
    info: &DebugInfo,
    function: &'static Declaration,
    agreeing: &mut Agreeing,
) -> Result<()> {
    let Some(twin) = function.twin.filter(|_| !info.is_empty()) else { return Ok(()) };
    let callees = twin.functions.into_iter().chain(twin.calls).map(|callee| callee());
    let signatures = callees
        .chain([function])
        .flat_map(|f| f.parameters.iter().map(|p| p.layout).chain([f.result]));
    let mut work: Vec<&Layout> =
        twin.globals.iter().map(|global| global.layout).chain(signatures).collect();
    let mut seen = FxHashSet::default();
    while let Some(layout) = work.pop() {
        match layout.shape {
            Shape::Pointer(target) => work.push(target()),
            Shape::Array(element) => work.push(element),
            Shape::Struct { name, whole, fields, .. }
                if !agreeing.0.contains(&fields.as_ptr().addr())
                    && seen.insert(fields.as_ptr().addr()) =>
            {
                work.extend(fields.iter().map(|field| field.layout));
                if let Some(id) = info.struct_named(name.get()).filter(|_| !name.get().is_empty()) {
                    check_struct(info, id, whole.then_some(layout.size), &fields).map_err(
                        |cause| {
                            Error::of(format!("the debug information contradicts {name}{cause}"))
                        },
                    )?;
                }
            }
            _ => {}
        }
    }
    agreeing.0.extend(seen);
    Ok(())
}

fn check_struct(
    info: &DebugInfo,
    id: TypeId,
    size: Option<u32>,
    fields: &[Field],
) -> Result<(), String> {
    let (true_size, TypeKind::Struct { fields: true_fields, .. }) = (info[id].size, &info[id].kind)
    else {
        return Ok(());
    };
    if true_size == 0 {
        return Ok(());
    }
    for Field { name, offset, layout } in fields {
        if offset + layout.size > true_size {
            return Err(format!(
                ".{name}: it ends at {:#x}, and the struct at {true_size:#x}",
                offset + layout.size
            ));
        }
        // A namesake of another type is a coincidence.
        let namesake = true_fields.iter().find(|other| {
            other.name == name.get()
                && info[other.ty].size == layout.size
                && clash(info, other.ty, 0, layout).is_none()
        });
        if let Some(other) = namesake.filter(|other| other.offset != *offset) {
            return Err(format!(".{name}: it is at {:#x}, not {offset:#x}", other.offset));
        }
        if let Some(cause) = clash(info, id, *offset, layout) {
            return Err(format!(".{name}{cause}"));
        }
    }
    match size {
        Some(size) if size != true_size => {
            Err(format!(": its size is {true_size:#x}, not {size:#x}"))
        }
        _ => Ok(()),
    }
}

/// The first number of `layout`, lying at `offset` in type `id`, that is something else there.
fn clash(info: &DebugInfo, id: TypeId, offset: u32, layout: &'static Layout) -> Option<String> {
    let mut first = None;
    layout.leaves(0, &mut |within, leaf| {
        // Plain bytes claim nothing.
        let is_filler = leaf.size == 1 && layout.size > 1;
        if let (None, false, Err((path, truth))) =
            (&first, is_filler, fits(info, id, offset + within, leaf))
        {
            let own = layout.leaf_at(within).map(|(path, ..)| path).unwrap_or_default();
            let (at, view, path) = (offset + within, describe(leaf), path.trim_start_matches('.'));
            first = Some(format!(
                "{own}: at {at:#x} the view has {view}, and the program {truth} ({path})"
            ));
        }
    });
    first
}

/// On a disagreement, the path to what the program has there, and what that is.
fn fits(info: &DebugInfo, id: TypeId, offset: u32, leaf: &Layout) -> Result<(), (String, String)> {
    let (size, is_float) = (info[id].size, matches!(leaf.shape, Shape::Float | Shape::Double));
    let is_exact = offset == 0 && size == leaf.size;
    let (agrees, what) = match &info[id].kind {
        TypeKind::Array { element, .. } if info[*element].size > 1 => {
            let step = info[*element].size;
            return fits(info, *element, offset % step, leaf)
                .map_err(|(path, what)| (format!("[{}]{path}", offset / step), what));
        }
        TypeKind::Struct { fields, .. } => {
            let mut covering = fields
                .iter()
                .filter(|field| offset.wrapping_sub(field.offset) < info[field.ty].size);
            let mut verdict = Ok(());
            // Several fields cover one place in a union, and any of them will do.
            let any = covering.any(|field| {
                let inside = if field.bits.is_some() {
                    Ok(())
                } else {
                    fits(info, field.ty, offset - field.offset, leaf)
                };
                let name =
                    if field.name.is_empty() { String::new() } else { format!(".{}", field.name) };
                verdict = inside.map_err(|(path, what)| (name + &path, what));
                verdict.is_ok()
            });
            return if any { Ok(()) } else { verdict };
        }
        TypeKind::Float => (is_exact && is_float, "float"),
        TypeKind::Pointer(_) => (is_exact && !is_float, "pointer"),
        // A register of the GS or a quadword is one wide integer, which code reaches into.
        TypeKind::Int { .. } if size >= 8 && size > leaf.size => return Ok(()),
        TypeKind::Int { .. } | TypeKind::Bool | TypeKind::Enum { .. } => {
            (is_exact && !is_float, "integer")
        }
        _ => return Ok(()),
    };
    let part = if offset == 0 { "" } else { "part of " };
    if agrees { Ok(()) } else { Err((String::new(), format!("{part}a {size}-byte {what}"))) }
}

fn describe(leaf: &Layout) -> String {
    let what = match leaf.shape {
        Shape::Float | Shape::Double => "float",
        Shape::Pointer(_) => "pointer",
        _ => "integer",
    };
    format!("a {}-byte {what}", leaf.size)
}
