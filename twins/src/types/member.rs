//! Finding a field that a twin declares as a [`Member`](twinstep_pack::Member).

use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{Field, TypeId, TypeKind};
use twinstep_pack::__private::{Shape, Variable};

use crate::{Error, Result};

/// How far into its struct the debug information puts `member`.
pub fn offset(info: &DebugInfo, member: &Variable) -> Result<u32> {
    let path = member.symbol.text();
    find(info, member).map_err(|cause| {
        Error::of(format!("it needs the offset of `{path}` from debug information, {cause}"))
    })
}

fn find(info: &DebugInfo, member: &Variable) -> Result<u32, String> {
    let (owner, wanted) = (member.symbol.text().split_once('.'))
        .ok_or("but that is neither `Struct.field` nor `Struct.(Target *)`")?;
    if info.is_empty() {
        return Err("and the program has none".into());
    }
    let id = info.struct_named(owner).ok_or_else(|| format!("which has no struct `{owner}`"))?;
    let target = wanted.strip_prefix('(').and_then(|it| it.strip_suffix("*)")).map(str::trim);
    let is_wanted = |field: &Field| match (target, &info[field.ty].kind) {
        (Some(target), TypeKind::Pointer(to)) => info[*to].name.as_deref() == Some(target),
        (Some(_), _) => false,
        (None, _) => field.name == wanted,
    };
    let mut found = fields(info, id, 0);
    found.retain(|(_, field)| is_wanted(field));
    match found[..] {
        [] => Err("which has no such field".into()),
        [(offset, field)] => check_type(info, field, member).map(|()| offset),
        _ => {
            let names: Vec<_> = found.iter().map(|(_, field)| field.name.as_str()).collect();
            Err(format!("where it can be any of {}", names.join(", ")))
        }
    }
}

/// Each named field with its offset, those of base classes and of unnamed members included.
fn fields(info: &DebugInfo, id: TypeId, start: u32) -> Vec<(u32, &Field)> {
    let TypeKind::Struct { fields: own, .. } = &info[id].kind else { return Vec::new() };
    let mut all = Vec::new();
    for field in own {
        let offset = start.wrapping_add(field.offset);
        if field.name.is_empty() {
            all.extend(fields(info, field.ty, offset));
        } else {
            all.push((offset, field));
        }
    }
    all
}

fn check_type(info: &DebugInfo, field: &Field, member: &Variable) -> Result<(), String> {
    let (size, wanted) = (info[field.ty].size, member.layout.size);
    let wants_float = matches!(member.layout.shape, Shape::Float | Shape::Double);
    match (info[field.ty].kind == TypeKind::Float, wants_float) {
        _ if field.bits.is_some() => Err("where it is a bit field".into()),
        _ if size != wanted => Err(format!("where it has {size} bytes, not {wanted}")),
        (true, false) => Err("where it is a float".into()),
        (false, true) => Err("where it is no float".into()),
        _ => Ok(()),
    }
}
