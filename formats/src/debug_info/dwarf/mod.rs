//! DWARF 2 to 5 (`.debug_info`), through gimli.

mod entry;
mod frames;
mod lines;
mod places;

use std::ops::Range;
use std::rc::Rc;

use gimli::{AttributeValue, LittleEndian};

use super::builder::{Builder, Key, Reading, is_linked};
use super::overlays::{Homes, Mark};
use super::{Bits, Field, Function, Global, Local, Parameter, Type, TypeId, TypeKind};
use crate::limits;
use entry::{Entry, Units, constant};
use frames::Frames;
use places::Frame;

type Slice<'a> = gimli::EndianSlice<'a, LittleEndian>;
type Die<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;
type Unit<'a, 'u> = gimli::UnitRef<'u, Slice<'a>>;

/// What an entry's children belong to.
enum Scope {
    Type(TypeId),
    Array { key: Key, element: TypeId, counts: Vec<u32> },
    Block(Block),
    Other,
}

/// A function's body, a block in it, or a callee inlined there.
#[derive(Clone)]
struct Block {
    function: usize,
    is_body: bool,
    code: Rc<[Range<u32>]>,
    frame: Rc<Frame>,
}

/// `eh_frame` is that section's address and bytes.
pub(super) fn read<'a>(
    section: &impl Fn(&str) -> Option<&'a [u8]>,
    eh_frame: Option<(u32, &[u8])>,
    homes: &Homes,
    builder: &mut Builder,
) -> Reading {
    let damaged = |cause: gimli::Error| format!("is damaged in .debug_info ({cause})");
    let load =
        |id: gimli::SectionId| Ok(Slice::new(section(id.name()).unwrap_or_default(), LittleEndian));
    let units = gimli::Dwarf::load(load).and_then(Units::new).map_err(damaged)?;
    if units.headers.is_empty() {
        return Ok(());
    }
    let frames = Frames::read(section(".debug_frame").unwrap_or_default(), eh_frame, builder);
    for &header in &units.headers {
        let unit = units.dwarf.unit(header).map_err(damaged)?;
        let unit = unit.unit_ref(&units.dwarf);
        let mark = Mark::of(builder);
        lines::read(unit, builder)?;
        let mut entries = unit.entries();
        let mut scopes: Vec<(isize, Scope)> = Vec::new();
        let mut is_assembly = false;
        loop {
            let die = entries.next_dfs().map_err(damaged)?;
            let depth = die.map_or(isize::MIN, Die::depth);
            while let Some((_, scope)) = scopes.pop_if(|(above, _)| *above >= depth) {
                if let Scope::Array { key, element, counts } = scope {
                    builder.define_array(key, element, &counts);
                }
            }
            let Some(die) = die else { break };
            let entry = Entry::new(&units, unit, die);
            let name = entry.text(gimli::DW_AT_name);
            builder.count(name.as_ref().map_or(0, String::len))?;
            let scope = match (die.tag(), scopes.last_mut().map(|(_, scope)| scope)) {
                (gimli::DW_TAG_compile_unit, _) => {
                    let assembly = AttributeValue::Language(gimli::DW_LANG_Mips_Assembler);
                    is_assembly = die.attr_value(gimli::DW_AT_language) == Some(assembly);
                    Scope::Other
                }
                (gimli::DW_TAG_subprogram, _) => {
                    entry.function(name, is_assembly, &frames, builder)
                }
                (gimli::DW_TAG_variable, parent) => entry.variable(name, parent, builder),
                (_, Some(Scope::Block(block))) => entry.in_block(name, block, builder),
                (_, parent) => entry.of_type(name, parent, builder),
            };
            scopes.push((depth, scope));
        }
        homes.place_unit(builder, &mark);
    }
    Ok(())
}

impl Entry<'_, '_> {
    fn function(
        &self,
        name: Option<String>,
        is_assembly: bool,
        frames: &Frames,
        builder: &mut Builder,
    ) -> Scope {
        let code = self.code(builder);
        let Some(first) = code.first() else { return Scope::Other };
        let function = Function {
            name: name.unwrap_or_default(),
            linkage_name: self.linkage_name(),
            address: first.start,
            size: first.end.saturating_sub(first.start),
            parameters: Vec::new(),
            may_lack_parameters: is_assembly,
            is_variadic: false,
            result: if is_assembly { builder.id(Key::Unknown) } else { self.ty(builder) },
            overlay: None,
            file: self.file(builder),
            locals: Vec::new(),
        };
        builder.functions.push(function);
        let base = self.die.attr_value(gimli::DW_AT_frame_base);
        let frame = Frame::new(self.unit, base, &code, frames, builder).into();
        let function = builder.functions.len() - 1;
        Scope::Block(Block { function, is_body: true, code: code.into(), frame })
    }

    fn variable(
        &self,
        name: Option<String>,
        parent: Option<&mut Scope>,
        builder: &mut Builder,
    ) -> Scope {
        match (name, self.fixed_address(), parent) {
            (Some(name), Some(address), _) if is_linked(address) => {
                let (ty, linkage_name) = (self.ty(builder), self.linkage_name());
                builder.globals.push(Global { name, linkage_name, address, ty, overlay: None });
            }
            (Some(name), None, Some(Scope::Block(block)))
                if self.get(gimli::DW_AT_external).is_none() =>
            {
                self.add_local(name, block, builder);
            }
            _ => {}
        }
        Scope::Other
    }

    fn in_block(&self, name: Option<String>, block: &Block, builder: &mut Builder) -> Scope {
        match self.die.tag() {
            gimli::DW_TAG_lexical_block | gimli::DW_TAG_inlined_subroutine => {
                let code = self.code(builder).into();
                return Scope::Block(Block { is_body: false, code, ..block.clone() });
            }
            gimli::DW_TAG_GNU_formal_parameter_pack => return Scope::Block(block.clone()),
            gimli::DW_TAG_formal_parameter => {
                if block.is_body {
                    let (name, ty) = (name.clone().unwrap_or_default(), self.ty(builder));
                    builder.functions[block.function].parameters.push(Parameter { name, ty });
                }
                if let Some(name) = name {
                    self.add_local(name, block, builder);
                }
            }
            gimli::DW_TAG_unspecified_parameters => {
                builder.functions[block.function].is_variadic |= block.is_body;
            }
            _ => return self.of_type(name, None, builder),
        }
        Scope::Other
    }

    fn add_local(&self, name: String, block: &Block, builder: &mut Builder) {
        let location = self.die.attr_value(gimli::DW_AT_location);
        let places = block.frame.places(self.unit, location, &block.code, builder);
        let local = Local { name, ty: self.ty(builder), places };
        builder.functions[block.function].locals.push(local);
    }

    /// Reads an entry that is a type, or part of one.
    fn of_type(
        &self,
        name: Option<String>,
        parent: Option<&mut Scope>,
        builder: &mut Builder,
    ) -> Scope {
        let key = self.key();
        let size = self.number(gimli::DW_AT_byte_size).unwrap_or(0);
        let define = |builder: &mut Builder, name, kind| {
            Scope::Type(builder.define(key, Type { name, size, kind }))
        };
        match (self.die.tag(), parent) {
            (gimli::DW_TAG_base_type, _) => return define(builder, name, self.base_kind()),
            (gimli::DW_TAG_ptr_to_member_type, _) => {
                return define(builder, name, TypeKind::Opaque);
            }
            (
                tag @ (gimli::DW_TAG_structure_type
                | gimli::DW_TAG_class_type
                | gimli::DW_TAG_union_type),
                _,
            ) => {
                let is_union = tag == gimli::DW_TAG_union_type;
                return define(builder, name, TypeKind::Struct { fields: Vec::new(), is_union });
            }
            (gimli::DW_TAG_enumeration_type, _) => {
                return define(builder, name, TypeKind::Enum { values: Vec::new() });
            }
            (gimli::DW_TAG_subroutine_type, _) => {
                let result = self.ty(builder);
                return define(
                    builder,
                    name,
                    TypeKind::Function { parameters: Vec::new(), result, is_variadic: false },
                );
            }
            (gimli::DW_TAG_array_type, _) => {
                return Scope::Array { key, element: self.ty(builder), counts: Vec::new() };
            }
            (gimli::DW_TAG_subrange_type, Some(Scope::Array { counts, .. })) => {
                let from_bound = || Some(self.number(gimli::DW_AT_upper_bound)?.wrapping_add(1));
                if counts.len() <= limits::TYPE_DEPTH {
                    counts.push(self.number(gimli::DW_AT_count).or_else(from_bound).unwrap_or(0));
                }
            }
            (
                gimli::DW_TAG_pointer_type
                | gimli::DW_TAG_reference_type
                | gimli::DW_TAG_rvalue_reference_type,
                _,
            ) => {
                let target = self.ty(builder);
                let pointer = builder.pointer_to(target);
                builder.alias(key, None, pointer);
            }
            (
                gimli::DW_TAG_typedef
                | gimli::DW_TAG_const_type
                | gimli::DW_TAG_volatile_type
                | gimli::DW_TAG_restrict_type
                | gimli::DW_TAG_atomic_type,
                _,
            ) => {
                let target = self.ty(builder);
                builder.alias(key, name, target);
            }
            (gimli::DW_TAG_member | gimli::DW_TAG_inheritance, Some(&mut Scope::Type(owner))) => {
                if let Some(field) = self.field(name, builder) {
                    builder.add_field(owner, field);
                }
            }
            (gimli::DW_TAG_enumerator, Some(&mut Scope::Type(owner))) => {
                let value = self.get(gimli::DW_AT_const_value).as_ref().and_then(constant);
                if let TypeKind::Enum { values } = builder.kind_mut(owner) {
                    values.extend(name.zip(value));
                }
            }
            (gimli::DW_TAG_formal_parameter, Some(&mut Scope::Type(owner))) => {
                let ty = self.ty(builder);
                if let TypeKind::Function { parameters, .. } = builder.kind_mut(owner) {
                    parameters.push(ty);
                }
            }
            (gimli::DW_TAG_unspecified_parameters, Some(&mut Scope::Type(owner))) => {
                builder.make_variadic(owner);
            }
            _ => {}
        }
        Scope::Other
    }

    fn base_kind(&self) -> TypeKind {
        let Some(AttributeValue::Encoding(encoding)) = self.get(gimli::DW_AT_encoding) else {
            return TypeKind::Opaque;
        };
        match encoding {
            gimli::DW_ATE_boolean => TypeKind::Bool,
            gimli::DW_ATE_float => TypeKind::Float,
            gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => TypeKind::Int { signed: true },
            gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF => {
                TypeKind::Int { signed: false }
            }
            _ => TypeKind::Opaque,
        }
    }

    /// `None` for a static member, and for a virtual base, whose place is computed.
    fn field(&self, name: Option<String>, builder: &mut Builder) -> Option<Field> {
        let mut offset = match self.get(gimli::DW_AT_data_member_location) {
            None if self.die.attr_value(gimli::DW_AT_declaration).is_some() => return None,
            None => 0,
            Some(AttributeValue::Exprloc(expression)) => {
                match expression.operations(self.unit.encoding()).next().ok()?? {
                    gimli::Operation::PlusConstant { value } => value as u32,
                    _ => return None,
                }
            }
            Some(value) => constant(&value)? as u32,
        };
        let bits = self.number(gimli::DW_AT_bit_size).map(|width| {
            // Before version 4, the offset counts from the top bit of a unit of storage.
            let first = self.number(gimli::DW_AT_data_bit_offset).unwrap_or_else(|| {
                let unit = self.number(gimli::DW_AT_byte_size).unwrap_or(4).wrapping_mul(8);
                unit.wrapping_sub(self.number(gimli::DW_AT_bit_offset).unwrap_or(0))
                    .wrapping_sub(width)
            });
            offset = offset.wrapping_add(first / 8);
            Bits { offset: first % 8, width }
        });
        let is_base = self.die.tag() == gimli::DW_TAG_inheritance;
        Some(Field { name: name.unwrap_or_default(), offset, ty: self.ty(builder), bits, is_base })
    }
}
