//! A program's types, globals, functions and lines, from STABS, DWARF 1 or any later DWARF.
//!
//! Typedefs and qualifiers are resolved away, and references are pointers. No type holds itself,
//! and a walk that stops at pointers, or one that stops at structs, goes at most
//! [`TYPE_DEPTH`](crate::limits::TYPE_DEPTH) deep.

mod builder;
mod dwarf;
mod dwarf1;
mod lines;
mod overlays;
mod stabs;

use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use crate::{Elf, Error, Overlay, Result, Symbols};
use builder::Builder;
pub use lines::Line;
use lines::LineTable;
use overlays::Homes;

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    /// Each source file describes its own copy of a type, so names repeat.
    pub types: Vec<Type>,
    /// Functions' static variables too.
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    /// How many STABS entries could not be read. GCC cuts one short at a NUL in a template's name.
    pub unread: usize,
    by_name: FxHashMap<String, TypeId>,
    lines: LineTable,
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
        /// It ends in `...`, or is declared without its parameters.
        is_variadic: bool,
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
    /// Metrowerks leaves out the parameters that a function does not use. An assembler knows none,
    /// and its functions have an opaque result.
    pub may_lack_parameters: bool,
    /// It ends in `...`. STABS says so only through a C++ name.
    pub is_variadic: bool,
    pub result: TypeId,
    pub overlay: Option<u32>,
    /// Its source file, spelled as in [`Line`].
    pub file: Option<String>,
    /// Its named parameters and variables, with those of inner blocks and inlined callees.
    pub locals: Vec<Local>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Local {
    pub name: String,
    pub ty: TypeId,
    /// Where it lives while pc is in each range. Empty where no [`Place`] says it.
    ///
    /// Only DWARF's location lists follow a variable from place to place. Otherwise the range is
    /// the variable's whole block, though its register may hold other values for part of that.
    pub places: Vec<(Range<u32>, Place)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    General(u8),
    Float(u8),
    /// An offset from sp as it was on entry to the function.
    Stack(i32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub ty: TypeId,
}

impl DebugInfo {
    /// Empty for a program that has none.
    pub fn parse(elf: &Elf) -> Result<Self> {
        Self::parse_with_overlays(elf, &[])
    }

    /// As [`parse`](Self::parse), for a program whose `overlays` share addresses.
    pub fn parse_with_overlays(elf: &Elf, overlays: &[&Overlay]) -> Result<Self> {
        let eh_frame = elf.section(".eh_frame").map(|it| (it.address, elf.section_data(it)));
        let section = |name: &str| Some(elf.section_data(elf.section(name)?));
        Self::read(&elf.name, &elf.symbols, &Homes::new(elf, overlays), eh_frame, section)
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
        Self::read(file, &Symbols::default(), &Homes::default(), None, section)
    }

    fn read<'a>(
        file: &str,
        symbols: &Symbols,
        homes: &Homes,
        eh_frame: Option<(u32, &[u8])>,
        section: impl Fn(&str) -> Option<&'a [u8]>,
    ) -> Result<Self> {
        let read = || -> builder::Reading<Self> {
            let mut builder = Builder::new();
            let [entries, lines] = [".debug", ".line"].map(|it| section(it).unwrap_or_default());
            dwarf1::read(entries, lines, &mut builder)?;
            dwarf::read(&section, eh_frame, homes, &mut builder)?;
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

    /// The source line of the code at `address`, in the overlay with this id or else in the program.
    pub fn line_at(&self, address: u32, overlay: Option<u32>) -> Option<Line<'_>> {
        self.lines.at(address, overlay).or_else(|| self.lines.at(address, None))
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
