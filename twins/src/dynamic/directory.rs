//! A program's names and types, apart from the machine that runs it.

use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{TypeId, TypeKind};
use twinstep_pack::__private::{Layout, Shape};
use twinstep_pack::Value;

use super::layouts::{self, Described};
use crate::live::session::Session;
use crate::program::bind::Bindings;
use crate::program::image::Image;
use crate::types::path::{Form, Path, Type, type_named};
use crate::{Error, Result};

/// Looks up the functions, variables and types of one ELF. It does not borrow the game, so a closure
/// that is a twin can keep one.
#[derive(Clone)]
pub struct Directory(pub(super) Bindings);

/// One of a program's types, or a basic one. [`Directory::form`] says what it is.
#[derive(Clone, Copy, Debug)]
pub struct GuestType {
    pub(super) base: Type,
    /// How many `*` follow that.
    pub(super) indirections: u8,
}

/// What a [`GuestType`] is.
#[derive(Clone, Debug)]
pub enum TypeForm {
    /// `void`, a function, or a struct that is never defined.
    Void,
    /// An integer, a `bool` or an enum.
    Integer {
        /// Whether it can be negative.
        signed: bool,
    },
    /// Four bytes of which nothing is known.
    Word,
    /// One of the console's floats.
    Float,
    /// A double, which the console works out in software.
    Double,
    /// A pointer or a reference to this.
    Pointer(GuestType),
    /// So many of this; 0 where the length is open.
    Array(GuestType, u32),
    /// A struct, a class or a union. Its base classes' fields are among its own.
    Struct(Vec<TypeField>),
}

/// A field of a struct.
#[derive(Clone, Debug)]
pub struct TypeField {
    /// The program's name for it.
    pub name: String,
    /// In bytes, from the start of the struct.
    pub offset: u32,
    /// Its type.
    pub ty: GuestType,
    /// For a bit field, its lowest bit from `offset`, and its width.
    pub bits: Option<(u32, u32)>,
}

/// A path to a variable, which has been parsed.
#[derive(Clone, Debug)]
pub struct Route {
    /// The index of the overlay that has to be in memory.
    pub overlay: Option<usize>,
    /// The first is an address. Each later one is added to the pointer that the sum so far holds.
    pub offsets: Vec<u32>,
    /// What is at its end.
    pub ty: GuestType,
}

impl From<Type> for GuestType {
    fn from(base: Type) -> Self {
        Self { base, indirections: 0 }
    }
}

impl GuestType {
    /// Two types of one program with the same key are the same type.
    pub fn key(self) -> u128 {
        let (kind, number) = match self.base {
            Type::Declared(layout) => (0, std::ptr::from_ref(layout).addr() as u64),
            Type::Described(id) => (1, id.0.into()),
            Type::Bytes(size) => (2, size.into()),
        };
        u128::from(number) << 16 | kind << 8 | u128::from(self.indirections)
    }

    /// Pointers in it are typed `depth` deep.
    pub(super) fn layout(self, described: &mut Described<'_>, depth: u32) -> &'static Layout {
        match (self.base, self.indirections) {
            (base, 1) if depth > 0 => {
                layouts::pointer(Self::from(base).layout(described, depth - 1))
            }
            (_, 1..) => layouts::UNTYPED_POINTER,
            (Type::Declared(layout), _) => layout,
            (Type::Described(id), _) => described.layout(id, depth),
            (Type::Bytes(size), _) => {
                layouts::integer(size, false).unwrap_or_else(|| layouts::array(u8::LAYOUT, size))
            }
        }
    }
}

impl Session {
    pub fn directory(&self) -> Result<Directory> {
        self.bindings().cloned().map(Directory)
    }
}

impl Directory {
    /// The ELF with its overlays and all its names.
    pub fn image(&self) -> &Image {
        self.0.image()
    }

    pub(super) fn info(&self) -> &DebugInfo {
        self.image().debug_info()
    }

    /// A type as a path names it, or `void`; with any number of `*` after it.
    pub fn type_named(&self, name: &str) -> Result<GuestType> {
        let bare = name.trim_end_matches(['*', ' ']);
        let indirections = u8::try_from(name[bare.len()..].matches('*').count())
            .map_err(|_| Error::about(name, "it has too many `*`"))?;
        let base = match bare.trim() {
            "void" => Type::Declared(<()>::LAYOUT),
            bare => type_named(&self.0, bare)?,
        };
        Ok(GuestType { base, indirections })
    }

    /// Parses a path, as `Game::read` takes one, of any size.
    pub fn route(&self, path: &str) -> Result<Route> {
        let Path { overlay, offsets, ty } = Path::parse_whole(&self.0, path)?;
        Ok(Route { overlay, offsets, ty: ty.into() })
    }

    /// In bytes.
    pub fn size_of(&self, ty: GuestType) -> u32 {
        if ty.indirections > 0 { 4 } else { ty.base.size(self.info()) }
    }

    /// The program's name for a type, if it has one.
    pub fn name_of(&self, ty: GuestType) -> Option<&str> {
        match ty.base {
            _ if ty.indirections > 0 => None,
            Type::Described(id) => self.info()[id].name.as_deref(),
            Type::Declared(Layout { shape: Shape::Struct { name, .. }, .. }) => Some(name.get()),
            _ => None,
        }
        .filter(|name| !name.is_empty())
    }

    /// What a type is.
    pub fn form(&self, ty: GuestType) -> TypeForm {
        if let Some(indirections) = ty.indirections.checked_sub(1) {
            return TypeForm::Pointer(GuestType { indirections, ..ty });
        }
        let (info, size) = (self.info(), self.size_of(ty));
        let described =
            if let Type::Described(id) = ty.base { Some((id, &info[id].kind)) } else { None };
        match (described, ty.base.form(info)) {
            (Some((_, TypeKind::Array { .. })), Form::Array(element, count)) => {
                TypeForm::Array(element.into(), count)
            }
            _ if size == 0 => TypeForm::Void,
            _ if matches!(ty.base, Type::Bytes(4)) => TypeForm::Word,
            (Some((id, TypeKind::Struct { .. })), _) => TypeForm::Struct(members(info, id)),
            (Some((_, &TypeKind::Int { signed })), _) => TypeForm::Integer { signed },
            (_, Form::Number(layout)) => match layout.shape {
                Shape::Float => TypeForm::Float,
                Shape::Double => TypeForm::Double,
                _ => TypeForm::Integer { signed: matches!(layout.shape, Shape::Signed) },
            },
            (_, Form::Pointer(target)) => TypeForm::Pointer(target.into()),
            (_, Form::Array(element, count)) => TypeForm::Array(element.into(), count),
            (_, Form::Struct(fields)) => {
                let member = |(name, offset, ty): (_, _, Type)| TypeField {
                    name,
                    offset,
                    ty: ty.into(),
                    bits: None,
                };
                TypeForm::Struct(fields.into_iter().map(member).collect())
            }
        }
    }
}

fn members(info: &DebugInfo, id: TypeId) -> Vec<TypeField> {
    let TypeKind::Struct { fields, .. } = &info[id].kind else { return Vec::new() };
    let mut all = Vec::new();
    for field in fields {
        let (name, offset) = (field.name.clone(), field.offset);
        if name.is_empty() {
            let moved =
                |inner: TypeField| TypeField { offset: inner.offset.wrapping_add(offset), ..inner };
            all.extend(members(info, field.ty).into_iter().map(moved));
        } else {
            let bits = field.bits.map(|bits| (bits.offset, bits.width));
            all.push(TypeField { name, offset, ty: Type::Described(field.ty).into(), bits });
        }
    }
    all
}
