//! A program's types, globals and functions, from STABS, DWARF 1 or any later DWARF.
//!
//! Typedefs and qualifiers are resolved away, and references are pointers. No type holds itself,
//! and a walk that stops at pointers, or one that stops at structs, goes at most
//! [`TYPE_DEPTH`](crate::limits::TYPE_DEPTH) deep.

mod builder;
mod dwarf;
mod dwarf1;
mod stabs;

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::{Elf, Error, Result, Symbols};
use builder::Builder;

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    /// Each source file describes its own copy of a type, so names repeat.
    pub types: Vec<Type>,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    /// How many STABS entries could not be read. GCC cuts one short at a NUL in a template's name.
    pub unread: usize,
    by_name: FxHashMap<String, TypeId>,
}

/// A place in [`DebugInfo::types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u32);

impl TypeId {
    pub const VOID: Self = Self(0);
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Type {
    pub name: Option<String>,
    /// 0 for a struct that is declared and never defined.
    pub size: u32,
    pub kind: TypeKind,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Bool,
    Int {
        signed: bool,
    },
    Float,
    Enum {
        values: Vec<(String, i64)>,
    },
    Pointer(TypeId),
    /// `count` is 0 where the length is open.
    Array {
        element: TypeId,
        count: u32,
    },
    /// Bytes that no field covers may be in use all the same.
    Struct {
        fields: Vec<Field>,
        is_union: bool,
    },
    Function {
        parameters: Vec<TypeId>,
        result: TypeId,
    },
    /// A complex number, a pointer to a member, or a type that the file does not describe.
    #[default]
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Empty for a base class or an unnamed member.
    pub name: String,
    pub offset: u32,
    pub ty: TypeId,
    pub bits: Option<Bits>,
    pub is_base: bool,
}

/// A bit field, counted from the lowest bit of the byte at its field's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub offset: u32,
    pub width: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub name: String,
    pub linkage_name: Option<String>,
    pub address: u32,
    pub ty: TypeId,
    /// The id in its overlay's header.
    pub overlay: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Without its class: `Move`.
    pub name: String,
    /// `Move__5CLOUDFv`.
    pub linkage_name: Option<String>,
    pub address: u32,
    pub size: u32,
    /// `this` first.
    pub parameters: Vec<Parameter>,
    /// Metrowerks leaves out the parameters that a function does not use.
    pub may_lack_parameters: bool,
    pub result: TypeId,
    pub overlay: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub ty: TypeId,
}

impl DebugInfo {
    /// Empty for a program that has none.
    pub fn parse(elf: &Elf) -> Result<Self> {
        Self::read(&elf.name, &elf.symbols, |name| Some(elf.section_data(elf.section(name)?)))
    }

    /// The kinds of debug information that a program has sections for.
    pub fn kinds(elf: &Elf) -> Vec<&'static str> {
        let all = [
            (".debug", "DWARF 1"),
            (".debug_info", "DWARF"),
            (".mdebug", "STABS (.mdebug)"),
            (".stab", "STABS (.stab)"),
        ];
        let is_there = |name| elf.section(name).is_some_and(|section| section.size > 0);
        all.into_iter().filter(|(name, _)| is_there(name)).map(|(_, kind)| kind).collect()
    }

    /// `section` gives the bytes of `.debug`, `.debug_info`, `.mdebug` and their companions.
    pub fn from_sections<'a>(
        file: &str,
        section: impl Fn(&str) -> Option<&'a [u8]>,
    ) -> Result<Self> {
        Self::read(file, &Symbols::default(), section)
    }

    fn read<'a>(
        file: &str,
        symbols: &Symbols,
        section: impl Fn(&str) -> Option<&'a [u8]>,
    ) -> Result<Self> {
        let read = || -> builder::Reading<Self> {
            let mut builder = Builder::new();
            dwarf1::read(section(".debug").unwrap_or_default(), &mut builder)?;
            dwarf::read(&section, &mut builder)?;
            let leftovers = stabs::read(&section, symbols, &mut builder)?;
            let mut info = builder.finish()?;
            leftovers.settle(&mut info);
            Ok(info)
        };
        read().map_err(|cause| Error::damaged(file, format!("the debug information {cause}")))
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty() && self.globals.is_empty() && self.functions.is_empty()
    }

    /// The first definition of the struct, class, union, enum or typedef called `name`.
    pub fn type_named(&self, name: &str) -> Option<TypeId> {
        self.by_name.get(name).copied()
    }

    pub fn struct_named(&self, name: &str) -> Option<TypeId> {
        self.type_named(name).filter(|&id| matches!(self[id].kind, TypeKind::Struct { .. }))
    }

    /// Each name that [`type_named`](Self::type_named) knows, in order.
    pub fn type_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.by_name.keys().map(String::as_str).collect();
        names.sort_unstable();
        names
    }
}

impl Index<TypeId> for DebugInfo {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0 as usize]
    }
}
