//! Writing `#[guest_struct]` views from debug information.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{Field, TypeId, TypeKind};

use crate::{Error, Result};

const IMPORTS: [&str; 4] = ["F32", "Mat4", "Ptr", "Vec4"];
const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self static struct super trait true try type typeof unsafe unsized use virtual \
    where while yield _";

/// Rust source for the structs called `names`, or for all, and for those that they hold by value.
pub fn write(info: &DebugInfo, names: &[String]) -> Result<String> {
    let mut views =
        Views { info, names: BTreeMap::new(), taken: BTreeSet::new(), order: Vec::new() };
    views.taken.extend(IMPORTS.into_iter().chain(["Self"]).map(String::from));
    for name in names {
        let id = info.struct_named(name).filter(|&id| views.is_struct(id));
        let id =
            id.ok_or_else(|| Error::of(format!("the debug information has no struct `{name}`")))?;
        views.add(id, name);
    }
    if names.is_empty() {
        for name in info.type_names() {
            info.struct_named(name).into_iter().for_each(|id| views.add(id, name));
        }
    }
    let mut body = String::new();
    for (id, guest_name) in &views.order {
        views.write_struct(&mut body, *id, guest_name).map_err(Error::of)?;
    }
    let is_used = |name: &&str| {
        body.lines()
            .filter(|line| line.starts_with("    pub "))
            .any(|line| line.split(|c: char| !c.is_alphanumeric()).any(|word| word == *name))
    };
    let imports: Vec<_> = IMPORTS.into_iter().filter(is_used).chain(["guest_struct"]).collect();
    Ok(format!("use twinstep_pack::{{{}}};\n{body}", imports.join(", ")))
}

struct Views<'a> {
    info: &'a DebugInfo,
    names: BTreeMap<TypeId, String>,
    taken: BTreeSet<String>,
    order: Vec<(TypeId, String)>,
}

impl Views<'_> {
    fn is_struct(&self, id: TypeId) -> bool {
        self.info[id].size > 0
            && matches!(self.info[id].kind, TypeKind::Struct { is_union: false, .. })
    }

    /// Each source file has its own copy of a struct. The first stands for all.
    fn first_copy(&self, id: TypeId) -> TypeId {
        let first = self.info[id].name.as_ref().and_then(|name| self.info.struct_named(name));
        first
            .filter(|&first| [0, self.info[first].size].contains(&self.info[id].size))
            .unwrap_or(id)
    }

    fn add(&mut self, id: TypeId, fallback: &str) {
        let (info, id) = (self.info, self.first_copy(id));
        match &info[id].kind {
            TypeKind::Array { element, .. } => self.add(*element, fallback),
            TypeKind::Struct { fields, .. }
                if self.is_struct(id) && !self.names.contains_key(&id) =>
            {
                let guest_name = info[id].name.as_deref().unwrap_or(fallback);
                self.names.insert(id, unique(&camel_case(guest_name), "", &mut self.taken));
                self.order.push((id, guest_name.into()));
                for field in fields {
                    self.add(field.ty, &format!("{guest_name}_{}", field.name));
                }
            }
            _ => {}
        }
    }

    /// The Rust type and its alignment, or `None` for what only bytes can stand for.
    fn rust_type(&self, id: TypeId) -> Option<(String, u32)> {
        let id = self.first_copy(id);
        let size = self.info[id].size;
        let integer = |letter| match size {
            1 | 2 | 4 | 8 => Some((format!("{letter}{}", 8 * size), size)),
            16 => Some(("[u64; 2]".into(), 8)),
            _ => None,
        };
        match &self.info[id].kind {
            TypeKind::Int { signed: true } | TypeKind::Enum { .. } => integer('i'),
            TypeKind::Int { signed: false } | TypeKind::Bool => integer('u'),
            TypeKind::Float if size == 4 => Some(("F32".into(), 4)),
            TypeKind::Float if size == 8 => Some(("f64".into(), 8)),
            TypeKind::Pointer(target) if size == 4 => {
                let target = self.rust_type(*target).map_or("()".into(), |(name, _)| name);
                Some((format!("Ptr<{target}>"), 4))
            }
            TypeKind::Array { element, count }
                if u64::from(self.info[*element].size) * u64::from(*count) == u64::from(size) =>
            {
                let (element, alignment) = self.rust_type(*element)?;
                Some(match (element.as_str(), count) {
                    ("F32", 4) => ("Vec4".into(), 4),
                    ("Vec4", 4) => ("Mat4".into(), 4),
                    _ => (format!("[{element}; {count}]"), alignment),
                })
            }
            TypeKind::Struct { .. } => Some((self.names.get(&id)?.clone(), self.alignment(id))),
            _ => None,
        }
    }

    /// At least the alignment that the view of `id` has in Rust.
    fn alignment(&self, id: TypeId) -> u32 {
        let size = self.info[id].size;
        let widest = match &self.info[id].kind {
            TypeKind::Array { element, .. } => self.alignment(*element),
            TypeKind::Struct { fields, .. } => {
                fields.iter().map(|field| self.alignment(field.ty)).max().unwrap_or(1)
            }
            _ => 8,
        };
        widest.min(1 << size.trailing_zeros().min(3))
    }

    fn write_struct(&self, out: &mut String, id: TypeId, guest_name: &str) -> std::fmt::Result {
        let (size, TypeKind::Struct { fields, .. }) = (self.info[id].size, &self.info[id].kind)
        else {
            return Ok(());
        };
        writeln!(
            out,
            "\n#[guest_struct({guest_name:?}, size = {size:#x})]\npub struct {} {{",
            self.names[&id]
        )?;
        let mut fields: Vec<&Field> = fields.iter().collect();
        fields.sort_by_key(|field| field.offset);
        let (mut end, mut taken) = (0, KEYWORDS.split(' ').map(String::from).collect());
        for Field { name, offset, ty, bits, is_base } in fields {
            let bytes = self.info[*ty].size;
            if let Some(bits) = bits {
                writeln!(
                    out,
                    "    // {name:?}: {} bits from bit {} of {offset:#x}",
                    bits.width, bits.offset
                )?;
                continue;
            }
            if bytes == 0 || *offset < end || offset.saturating_add(bytes) > size {
                continue;
            }
            let typed = self
                .rust_type(*ty)
                .filter(|(_, alignment)| offset % alignment == 0 && size % alignment == 0);
            let rust_type = typed.map_or_else(|| format!("[u8; {bytes}]"), |(name, _)| name);
            let rust_name =
                unique(&snake_case(if *is_base { "base" } else { name }), "_", &mut taken);
            if let TypeKind::Pointer(target) = self.info[*ty].kind
                && let (Some(target), "Ptr<()>") = (&self.info[target].name, rust_type.as_str())
            {
                writeln!(out, "    /// Points to `{}`.", target.escape_debug())?;
            }
            writeln!(out, "    #[at({offset:#04x})]")?;
            if rust_name != *name && !name.is_empty() {
                writeln!(out, "    #[name({name:?})]")?;
            }
            writeln!(out, "    pub {rust_name}: {rust_type},")?;
            end = offset + bytes;
        }
        writeln!(out, "}}")
    }
}

fn unique(wanted: &str, joint: &str, taken: &mut BTreeSet<String>) -> String {
    let mut name = wanted.to_owned();
    for number in 1.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = if number == 1 && !joint.is_empty() {
            format!("{wanted}{joint}")
        } else {
            format!("{wanted}{joint}{}", number + 1)
        };
    }
    name
}

/// `patNum` is `pat_num`, and `TEX0` is `tex0`.
fn snake_case(name: &str) -> String {
    let (mut words, mut after_lower) = (String::new(), false);
    for c in name.chars() {
        if !c.is_ascii_alphanumeric() || after_lower && c.is_ascii_uppercase() {
            words.push(' ');
        }
        words.extend(c.is_ascii_alphanumeric().then(|| c.to_ascii_lowercase()));
        after_lower = c.is_ascii_lowercase();
    }
    let name = words.split_whitespace().collect::<Vec<_>>().join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("field{name}") }
}

fn camel_case(name: &str) -> String {
    snake_case(name).split('_').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect()
}
