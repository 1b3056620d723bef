//! Rust's types for the program's, and the views of its structs.

use std::fmt::Write;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{TypeId, TypeKind};

use super::Items;
use super::names::{Scope, camel_case, constant_case, snake_case};
use crate::ir::{Access, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Unit,
    Bool,
    Int {
        bytes: u8,
        is_signed: bool,
    },
    /// An `i32` whose values have names. A place in [`Types::enums`].
    Enum(usize),
    Float,
    /// A software double, which the code handles as its bits.
    Double,
    Vector,
    Ptr(Rc<Ty>),
    Array(Rc<Ty>, u32),
    Struct(usize),
    Sum(Rc<Ty>),
    Products,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    /// The program's name for it.
    pub own_name: Option<String>,
    pub offset: u32,
    pub ty: Ty,
}

pub struct Struct {
    pub name: String,
    /// The name under which it is held against the debug information.
    pub own_name: Option<String>,
    pub size: u32,
    pub align: u32,
    pub fields: Vec<Field>,
    /// The debug information's struct, until its fields have been read.
    unread: Option<TypeId>,
    /// Made from how the code uses a pointer, so it covers only some of the object.
    pub is_inferred: bool,
}

pub struct Enum {
    pub name: String,
    /// Each value with the name of its constant.
    pub values: Vec<(i32, String)>,
}

pub struct Types<'a> {
    info: &'a DebugInfo,
    pub structs: Vec<Struct>,
    pub enums: Vec<Enum>,
    known: FxHashMap<TypeId, Ty>,
}

impl Ty {
    pub const I32: Self = Self::int(4, true);
    pub const U32: Self = Self::int(4, false);
    pub const I64: Self = Self::int(8, true);
    pub const U64: Self = Self::int(8, false);
    pub const U128: Self = Self::int(16, false);
    pub const U8: Self = Self::int(1, false);

    pub const fn int(bytes: u8, is_signed: bool) -> Self {
        Self::Int { bytes, is_signed }
    }

    pub fn pointer_to(self) -> Self {
        Self::Ptr(Rc::new(self))
    }

    /// The usual one for a value of the IR.
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::Nothing => Self::Unit,
            Type::Bool => Self::Bool,
            Type::I32 => Self::I32,
            Type::I64 => Self::I64,
            Type::I128 => Self::U128,
            Type::Float => Self::Float,
            Type::Vector => Self::Vector,
            Type::Sum => Self::Sum(Rc::new(Self::Float)),
            Type::VectorSum => Self::Sum(Rc::new(Self::Vector)),
            Type::Products => Self::Products,
        }
    }

    /// What memory holds where it is reached so.
    pub fn in_memory(access: Access, ty: Type) -> Self {
        match (ty, access.bytes) {
            (Type::I32, bytes @ (1 | 2)) => Self::int(bytes, access.is_signed),
            _ => Self::of(ty),
        }
    }

    /// Its width and sign, if it is an integer.
    pub fn as_int(&self) -> Option<(u8, bool)> {
        match *self {
            Self::Int { bytes, is_signed } => Some((bytes, is_signed)),
            Self::Enum(_) => Some((4, true)),
            _ => None,
        }
    }

    pub fn pointee(&self) -> Option<&Self> {
        if let Self::Ptr(pointee) = self { Some(pointee) } else { None }
    }

    /// Its size, if one load or store can move it.
    pub fn scalar_bytes(&self) -> Option<u8> {
        match self {
            Self::Float | Self::Ptr(_) => Some(4),
            Self::Double => Some(8),
            Self::Vector => Some(16),
            _ => self.as_int().map(|(bytes, _)| bytes),
        }
    }

    pub fn is_narrow(&self) -> bool {
        self.as_int().is_some_and(|(bytes, _)| bytes < 4)
    }

    /// Whether a variable of this type can hold every value of `ty`.
    pub fn holds(&self, ty: Type) -> bool {
        match ty {
            Type::I32 => self.scalar_bytes() == Some(4),
            Type::I64 => self.scalar_bytes() == Some(8),
            Type::I128 => self.scalar_bytes() == Some(16),
            _ => *self == Self::of(ty),
        }
    }
}

impl<'a> Types<'a> {
    pub fn new(info: &'a DebugInfo) -> Self {
        Self { info, structs: Vec::new(), enums: Vec::new(), known: FxHashMap::default() }
    }

    pub fn size(&self, ty: &Ty) -> u32 {
        match ty {
            Ty::Array(element, count) => self.size(element).saturating_mul(*count),
            Ty::Struct(index) => self.structs[*index].size,
            _ => ty.scalar_bytes().map_or(0, u32::from),
        }
    }

    fn align(&mut self, ty: &Ty, items: &mut Items) -> u32 {
        match ty {
            Ty::Array(element, _) => self.align(element, items),
            Ty::Struct(index) => self.read(*index, items).align,
            Ty::Vector => 4,
            _ => self.size(ty).max(1),
        }
    }

    pub fn name(&self, ty: &Ty) -> String {
        match ty {
            Ty::Unit => "()".into(),
            Ty::Bool => "bool".into(),
            Ty::Int { bytes, is_signed } => {
                format!("{}{}", if *is_signed { 'i' } else { 'u' }, 8 * u32::from(*bytes))
            }
            Ty::Enum(index) => self.enums[*index].name.clone(),
            Ty::Float => "F32".into(),
            Ty::Double => "f64".into(),
            Ty::Vector => "Vec4".into(),
            Ty::Ptr(pointee) => format!("Ptr<{}>", self.name(pointee)),
            Ty::Array(element, count) => format!("[{}; {count}]", self.name(element)),
            Ty::Struct(index) => self.structs[*index].name.clone(),
            Ty::Sum(of) => format!("Sum<{}>", self.name(of)),
            Ty::Products => "mmi::Products".into(),
        }
    }

    /// [`Ty::Unit`] for what has no view. `hint` names a struct that has no name of its own.
    pub fn described(&mut self, id: TypeId, hint: &str, items: &mut Items) -> Ty {
        let info = self.info;
        // Each source file has its own copy of a type. The first stands for all.
        let first =
            info[id].name.as_deref().and_then(|name| info.type_named(name)).filter(|&first| {
                let is_same_kind = std::mem::discriminant(&info[first].kind)
                    == std::mem::discriminant(&info[id].kind);
                is_same_kind
                    && [0, info[first].size].contains(&info[id].size)
                    && matches!(info[id].kind, TypeKind::Struct { .. } | TypeKind::Enum { .. })
            });
        let id = first.unwrap_or(id);
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let (size, name) = (info[id].size, info[id].name.as_deref());
        let ty = match (&info[id].kind, size) {
            (TypeKind::Enum { values }, 4) => {
                let mut constant = |name: &str| items.reserve(&constant_case(name));
                let values =
                    values.iter().map(|(name, value)| (*value as i32, constant(name))).collect();
                self.enums
                    .push(Enum { name: items.reserve(&camel_case(name.unwrap_or(hint))), values });
                Ty::Enum(self.enums.len() - 1)
            }
            (TypeKind::Int { signed }, 1 | 2 | 4 | 8) => Ty::int(size as u8, *signed),
            (TypeKind::Int { .. } | TypeKind::Bool | TypeKind::Enum { .. }, 1 | 2 | 4 | 8 | 16) => {
                Ty::int(size as u8, false)
            }
            (TypeKind::Float, 4) => Ty::Float,
            (TypeKind::Float, 8) => Ty::Double,
            (TypeKind::Pointer(target), 4) => self.described(*target, hint, items).pointer_to(),
            (TypeKind::Array { element, count }, _) => {
                match (self.described(*element, hint, items), count) {
                    (Ty::Float, 4) => Ty::Vector,
                    (element, _) if self.size(&element) == 0 => Ty::Unit,
                    (element, _) => Ty::Array(Rc::new(element), *count),
                }
            }
            (TypeKind::Struct { .. }, 1..) => {
                let (rust_name, own_name) = (
                    items.reserve(&camel_case(name.unwrap_or(hint))),
                    first.and(name).map(String::from),
                );
                let fields = Vec::new();
                self.structs.push(Struct {
                    name: rust_name,
                    own_name,
                    size,
                    align: 1,
                    fields,
                    unread: Some(id),
                    is_inferred: false,
                });
                Ty::Struct(self.structs.len() - 1)
            }
            _ => Ty::Unit,
        };
        self.known.insert(id, ty.clone());
        ty
    }

    /// A struct with its fields. Of several that share bytes, as in a union, the first is kept.
    pub fn read(&mut self, index: usize, items: &mut Items) -> &Struct {
        if let Some(id) = self.structs[index].unread.take() {
            let (mut described, size) = (Vec::new(), self.structs[index].size);
            flatten(self.info, id, 0, "", &mut described);
            described.sort_by_key(|&(offset, ..)| offset);
            let (mut names, mut end) = (Scope::default(), 0);
            for (offset, own_name, id) in described {
                let plain = own_name.rsplit('.').next().unwrap_or_default();
                let ty =
                    self.described(id, &format!("{} {plain}", self.structs[index].name), items);
                let (bytes, align) = (self.size(&ty), self.align(&ty, items));
                let fits = offset >= end
                    && offset.saturating_add(bytes) <= size
                    && offset % align == 0
                    && size % align == 0;
                if fits && (bytes > 0 || matches!(ty, Ty::Array(..))) {
                    let name = names.take(&snake_case(plain, "field"), |_| false);
                    let view = &mut self.structs[index];
                    view.fields.push(Field { name, own_name: Some(own_name), offset, ty });
                    (view.align, end) = (view.align.max(align), offset + bytes);
                }
            }
        }
        &self.structs[index]
    }

    /// A view with these fields, which are in order and aligned.
    pub fn infer(&mut self, name: String, fields: Vec<(u32, Ty)>) -> Ty {
        let align = fields.iter().map(|(_, ty)| self.size(ty)).max().unwrap_or(1);
        let size =
            fields.last().map_or(0, |(offset, ty)| offset + self.size(ty)).next_multiple_of(align);
        let field =
            |(offset, ty)| Field { name: format!("field_{offset:x}"), own_name: None, offset, ty };
        let fields = fields.into_iter().map(field).collect();
        self.structs.push(Struct {
            name,
            own_name: None,
            size,
            align,
            fields,
            unread: None,
            is_inferred: true,
        });
        Ty::Struct(self.structs.len() - 1)
    }

    pub fn declaration(&self, view: &Struct) -> String {
        let name = view.own_name.as_ref().map(|name| format!("{name:?}, ")).unwrap_or_default();
        let mut text = format!("#[guest_struct({name}size = {:#x})]\n", view.size);
        if view.is_inferred {
            text = "#[guest_struct]\n".into();
        }
        _ = writeln!(text, "pub struct {} {{", view.name);
        let mut end = 0;
        for Field { name, own_name, offset, ty } in &view.fields {
            if *offset != end {
                _ = writeln!(text, "    #[at({offset:#x})]");
            }
            if let Some(own) = own_name.as_ref().filter(|own| *own != name) {
                _ = writeln!(text, "    #[name({own:?})]");
            }
            _ = writeln!(text, "    pub {name}: {},", self.name(ty));
            end = offset + self.size(ty);
        }
        text + "}\n"
    }
}

/// The fields of a struct with those of its bases and unnamed members, whose names get a prefix.
fn flatten(
    info: &DebugInfo,
    id: TypeId,
    start: u32,
    prefix: &str,
    out: &mut Vec<(u32, String, TypeId)>,
) {
    let TypeKind::Struct { fields, .. } = &info[id].kind else { return };
    for field in fields.iter().filter(|field| field.bits.is_none()) {
        let offset = start.saturating_add(field.offset);
        if field.name.is_empty() {
            flatten(
                info,
                field.ty,
                offset,
                &format!("{}.", info[field.ty].name.as_deref().unwrap_or_default()),
                out,
            );
        } else {
            out.push((offset, format!("{prefix}{}", field.name), field.ty));
        }
    }
}
