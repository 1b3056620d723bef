//! DWARF 1 (`.debug`), as the standard has it and as Metrowerks writes it.
//!
//! The section is a flat list of entries; an entry's children are those before its sibling.
//! Metrowerks' departures, recorded by chaoticgd/ccc and Toyz/piney_apples: unions are classes, bit
//! offsets count from the lowest bit, an enum's values are as wide as the enum, each function is a
//! compile unit, and an entry of its own lists each overlay's units.

mod code;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::builder::{Builder, Key, Reading, is_linked};
use super::lines::FileId;
use super::{Bits, Field, Function, Global, Local, Parameter, Place, Type, TypeId, TypeKind};
use crate::bytes::Bytes;
use crate::limits;
use code::{Based, op};

mod tag {
    pub const ARRAY: u16 = 0x01;
    pub const CLASS: u16 = 0x02;
    pub const ENUM: u16 = 0x04;
    pub const PARAMETER: u16 = 0x05;
    pub const GLOBAL_FUNCTION: u16 = 0x06;
    pub const GLOBAL_VARIABLE: u16 = 0x07;
    pub const BLOCK: u16 = 0x0b;
    pub const LOCAL_VARIABLE: u16 = 0x0c;
    pub const MEMBER: u16 = 0x0d;
    pub const POINTER: u16 = 0x0f;
    pub const REFERENCE: u16 = 0x10;
    pub const UNIT: u16 = 0x11;
    pub const STRUCT: u16 = 0x13;
    pub const FUNCTION: u16 = 0x14;
    pub const FUNCTION_TYPE: u16 = 0x15;
    pub const TYPEDEF: u16 = 0x16;
    pub const UNION: u16 = 0x17;
    pub const MORE_PARAMETERS: u16 = 0x18;
    pub const INHERITANCE: u16 = 0x1c;
    pub const INLINED_FUNCTION: u16 = 0x1d;
    pub const OVERLAY: u16 = 0x4080;
}

/// Attribute codes without their last four bits, which give the form.
mod at {
    pub const SIBLING: u16 = 0x001;
    pub const LOCATION: u16 = 0x002;
    pub const NAME: u16 = 0x003;
    pub const FUNDAMENTAL: u16 = 0x005;
    pub const MODIFIED_FUNDAMENTAL: u16 = 0x006;
    pub const DEFINED: u16 = 0x007;
    pub const MODIFIED_DEFINED: u16 = 0x008;
    pub const SUBSCRIPTS: u16 = 0x00a;
    pub const BYTE_SIZE: u16 = 0x00b;
    pub const BIT_OFFSET: u16 = 0x00c;
    pub const BIT_SIZE: u16 = 0x00d;
    pub const ELEMENTS: u16 = 0x00f;
    pub const LINES: u16 = 0x010;
    pub const LOW_PC: u16 = 0x011;
    pub const HIGH_PC: u16 = 0x012;
    pub const LANGUAGE: u16 = 0x013;
    pub const MEMBER: u16 = 0x014;
    pub const PRODUCER: u16 = 0x025;
    pub const LINKAGE_NAME: u16 = 0x200;
    pub const ENTRY_SP: u16 = 0x201;
    pub const OVERLAY_ID: u16 = 0x229;
}

/// The EE passes this many integers in registers, and as many floats.
const REGISTER_PARAMETERS: usize = 8;
/// Metrowerks' number for the language.
const ASSEMBLY: u32 = 0x8000;
const ELEMENT_TYPE: u8 = 8;
/// A shorter entry is padding.
const SHORTEST: usize = 8;

type Attribute<'a> = (u16, &'a [u8]);

/// Takes an attribute off the front of `bytes`.
fn attribute<'a>(bytes: &mut &'a [u8]) -> Option<Attribute<'a>> {
    let code = bytes.u16_at(0)?;
    let (start, len, after) = match code & 15 {
        1 | 2 | 6 => (2, 4, 0),
        3 => (4, bytes.u16_at(2)?.into(), 0),
        4 => (6, bytes.u32_at(2)? as usize, 0),
        5 => (2, 2, 0),
        7 => (2, 8, 0),
        8 => (2, bytes[2..].iter().position(|&byte| byte == 0)?, 1),
        _ => return None,
    };
    let (value, rest) = bytes.get(start..)?.split_at_checked(len)?;
    *bytes = &rest[after..];
    Some((code >> 4, value))
}

fn number(bytes: &[u8]) -> u32 {
    bytes.iter().take(4).rev().fold(0, |number, &byte| number << 8 | u32::from(byte))
}

struct Entry<'a> {
    offset: u32,
    tag: u16,
    attributes: Vec<Attribute<'a>>,
}

impl<'a> Entry<'a> {
    fn get(&self, wanted: u16) -> Option<&'a [u8]> {
        self.attributes.iter().find(|(code, _)| *code == wanted).map(|&(_, value)| value)
    }

    fn number(&self, code: u16) -> Option<u32> {
        self.get(code).map(number)
    }

    fn text(&self, code: u16) -> Option<String> {
        self.get(code)?.string_at(0).filter(|text| !text.is_empty())
    }

    /// The operand of a location that begins with `operation`.
    fn location(&self, operation: u8) -> Option<u32> {
        self.get(at::LOCATION)?.strip_prefix(&[operation])?.u32_at(0)
    }

    fn ty(&self, builder: &mut Builder) -> TypeId {
        self.attributes.iter().find_map(|&found| type_of(found, builder)).unwrap_or(TypeId::VOID)
    }
}

/// What an entry's children belong to.
#[derive(Clone)]
enum Scope {
    Type(TypeId),
    Block(Block),
    Other,
}

/// A function's body, a block in it, or a callee inlined there.
#[derive(Clone)]
struct Block {
    function: usize,
    is_body: bool,
    code: Range<u32>,
    entry_sp: Option<Based>,
}

#[derive(Default)]
struct Reader {
    unit: u32,
    file: Option<FileId>,
    metrowerks: bool,
    is_assembly: bool,
    /// Overlay ids by unit.
    overlays: FxHashMap<u32, u32>,
}

pub(super) fn read(section: &[u8], lines: &[u8], builder: &mut Builder) -> Reading {
    let mut reader = Reader::default();
    let mut entry = Entry { offset: 0, tag: 0, attributes: Vec::new() };
    let mut scopes: Vec<(usize, Scope)> = Vec::new();
    let mut offset = 0;
    while let Some(len) = section.u32_at(offset) {
        let len = len as usize;
        if len < SHORTEST {
            offset += len.max(4);
            continue;
        }
        let damaged = || format!("is damaged at {offset:#x} in .debug");
        let (tag, mut rest) = section.span(offset, len).ok_or_else(damaged)?[4..].split_at(2);
        (entry.offset, entry.tag) = (offset as u32, number(tag) as u16);
        entry.attributes.clear();
        // The length lets an entry be passed over from an attribute of unknown form.
        entry.attributes.extend(std::iter::from_fn(|| attribute(&mut rest)));

        while scopes.pop_if(|(end, _)| *end <= offset).is_some() {}
        let parent = scopes.last().map_or(Scope::Other, |(_, scope)| scope.clone());
        builder.count(0)?;
        let scope = reader.entry(&entry, parent, builder).ok_or_else(damaged)?;
        if let (tag::UNIT, Some(file), Some(at)) = (entry.tag, reader.file, entry.number(at::LINES))
        {
            let table = lines.get(at as usize..).unwrap_or_default();
            code::lines(table, reader.unit, file, entry.number(at::HIGH_PC), builder)?;
        }
        offset += len;
        match entry.number(at::SIBLING) {
            Some(end) if end as usize > offset => scopes.push((end as usize, scope)),
            _ => {}
        }
    }
    if reader.metrowerks {
        builder.find_unions();
    }
    // Until here, `overlay` held the unit.
    let functions = builder.functions.iter_mut().map(|function| &mut function.overlay);
    let globals = builder.globals.iter_mut().map(|global| &mut global.overlay);
    let spans = builder.lines.spans.iter_mut().map(|span| &mut span.overlay);
    for overlay in functions.chain(globals).chain(spans) {
        *overlay = overlay.and_then(|unit| reader.overlays.get(&unit).copied());
    }
    Ok(())
}

impl Reader {
    fn entry(&mut self, entry: &Entry, parent: Scope, builder: &mut Builder) -> Option<Scope> {
        let key = Key::Dwarf1(entry.offset);
        let size = entry.number(at::BYTE_SIZE).unwrap_or(0);
        let name = || entry.text(at::NAME).unwrap_or_default();
        let define = |builder: &mut Builder, kind| {
            // Metrowerks makes up names such as `@anon3`.
            let name = entry.text(at::NAME).filter(|name| !name.starts_with('@'));
            Scope::Type(builder.define(key, Type { name, size, kind }))
        };
        match (entry.tag, parent) {
            (tag::UNIT, _) => {
                self.unit = entry.offset;
                self.is_assembly = entry.number(at::LANGUAGE) == Some(ASSEMBLY);
                self.file = entry.text(at::NAME).map(|name| builder.lines.file(&name));
                let producer = entry.get(at::PRODUCER).unwrap_or_default();
                self.metrowerks |=
                    producer.starts_with(b"MW") || producer.starts_with(b"Metrowerks");
            }
            (tag::OVERLAY, _) => {
                let units = entry.attributes.iter().filter(|(code, _)| *code == at::MEMBER);
                let id = entry.number(at::OVERLAY_ID);
                self.overlays.extend(units.filter_map(|(_, unit)| Some((number(unit), id?))));
            }
            (tag::CLASS | tag::STRUCT | tag::UNION, _) => {
                let is_union = entry.tag == tag::UNION;
                return Some(define(builder, TypeKind::Struct { fields: Vec::new(), is_union }));
            }
            (tag::FUNCTION_TYPE, _) => {
                let result = entry.ty(builder);
                return Some(define(
                    builder,
                    TypeKind::Function { parameters: Vec::new(), result, is_variadic: false },
                ));
            }
            (tag::ENUM, _) => {
                let list = entry.get(at::ELEMENTS).unwrap_or_default();
                let width =
                    if self.metrowerks && matches!(size, 1 | 2) { size as usize } else { 4 };
                let values = enumerators(list, width).or_else(|| enumerators(list, 4));
                define(builder, TypeKind::Enum { values: values.unwrap_or_default() });
            }
            (tag::ARRAY, _) => {
                if let Some((element, counts)) = subscripts(entry.get(at::SUBSCRIPTS)?, builder) {
                    builder.define_array(key, element, &counts);
                }
            }
            (tag::POINTER | tag::REFERENCE, _) => {
                let target = entry.ty(builder);
                let pointer = builder.pointer_to(target);
                builder.alias(key, None, pointer);
            }
            (tag::TYPEDEF, _) => {
                let target = entry.ty(builder);
                builder.alias(key, entry.text(at::NAME), target);
            }
            // A static member has no place in the object.
            (tag::MEMBER | tag::INHERITANCE, Scope::Type(owner)) => {
                if let Some(offset) = entry.location(op::CONSTANT) {
                    let (ty, is_base) = (entry.ty(builder), entry.tag == tag::INHERITANCE);
                    let bits = self.bits(entry);
                    builder.add_field(owner, Field { name: name(), offset, ty, bits, is_base });
                }
            }
            (tag::PARAMETER, Scope::Type(owner)) => {
                let ty = entry.ty(builder);
                if let TypeKind::Function { parameters, .. } = builder.kind_mut(owner) {
                    parameters.push(ty);
                }
            }
            (tag::MORE_PARAMETERS, Scope::Type(owner)) => builder.make_variadic(owner),
            (_, parent) => return Some(self.of_code(entry, parent, builder)),
        }
        Some(Scope::Other)
    }

    /// Reads an entry that is a function, a variable or a part of a function.
    fn of_code(&self, entry: &Entry, parent: Scope, builder: &mut Builder) -> Scope {
        let name = || entry.text(at::NAME).unwrap_or_default();
        let code = entry.number(at::LOW_PC).filter(|&start| is_linked(start));
        let code = code.map(|start| start..entry.number(at::HIGH_PC).unwrap_or(start));
        match (entry.tag, parent, entry.location(op::ADDRESS)) {
            (tag::GLOBAL_FUNCTION | tag::FUNCTION, ..) => {
                let Some(code) = code else { return Scope::Other };
                let file = self.file.map(|file| builder.lines.name(file).to_owned());
                _ = builder.count(file.as_ref().map_or(0, String::len));
                let function = Function {
                    name: name(),
                    linkage_name: entry.text(at::LINKAGE_NAME),
                    address: code.start,
                    size: code.end.saturating_sub(code.start),
                    parameters: Vec::new(),
                    may_lack_parameters: self.metrowerks || self.is_assembly,
                    is_variadic: false,
                    result: if self.is_assembly {
                        builder.id(Key::Unknown)
                    } else {
                        entry.ty(builder)
                    },
                    overlay: Some(self.unit),
                    file,
                    locals: Vec::new(),
                };
                builder.functions.push(function);
                let entry_sp = entry.get(at::ENTRY_SP).and_then(code::based);
                let function = builder.functions.len() - 1;
                return Scope::Block(Block { function, is_body: true, code, entry_sp });
            }
            (tag::BLOCK | tag::INLINED_FUNCTION, Scope::Block(outer), _) => {
                let code = code.unwrap_or(outer.code);
                return Scope::Block(Block { is_body: false, code, ..outer });
            }
            (tag::MORE_PARAMETERS, Scope::Block(block), _) => {
                builder.functions[block.function].is_variadic |= block.is_body;
            }
            (tag::GLOBAL_VARIABLE | tag::LOCAL_VARIABLE, _, Some(address))
                if is_linked(address) =>
            {
                let (ty, linkage_name) = (entry.ty(builder), entry.text(at::LINKAGE_NAME));
                let overlay = Some(self.unit);
                builder.globals.push(Global { name: name(), linkage_name, address, ty, overlay });
            }
            (tag::PARAMETER | tag::LOCAL_VARIABLE, Scope::Block(block), None) => {
                self.add_local(entry, block, builder);
            }
            _ => {}
        }
        Scope::Other
    }

    fn add_local(&self, entry: &Entry, block: Block, builder: &mut Builder) {
        let (name, ty) = (entry.text(at::NAME), entry.ty(builder));
        let function = &mut builder.functions[block.function];
        let is_parameter = entry.tag == tag::PARAMETER && block.is_body;
        if is_parameter {
            function.parameters.push(Parameter { name: name.clone().unwrap_or_default(), ty });
        }
        // Only a late parameter lies above the frame. Any other variable there has no home.
        let may_lie_above = is_parameter && function.parameters.len() > REGISTER_PARAMETERS;
        let place = (entry.get(at::LOCATION))
            .and_then(|location| code::place(location, block.entry_sp, self.metrowerks))
            .filter(|place| may_lie_above || !matches!(place, Place::Stack(0..)))
            .filter(|_| !block.code.is_empty());
        let places = place.map(|place| (block.code, place)).into_iter().collect();
        function.locals.extend(name.map(|name| Local { name, ty, places }));
    }

    fn bits(&self, entry: &Entry) -> Option<Bits> {
        let (offset, width) = (entry.number(at::BIT_OFFSET)?, entry.number(at::BIT_SIZE)?);
        let unit = entry.number(at::BYTE_SIZE).unwrap_or(4).saturating_mul(8);
        let from_top = unit.saturating_sub(offset).saturating_sub(width);
        Some(Bits { offset: if self.metrowerks { offset } else { from_top }, width })
    }
}

/// `None` unless the attribute is one of the four that give a type.
fn type_of((code, value): Attribute, builder: &mut Builder) -> Option<TypeId> {
    let (base_bytes, is_fundamental) = match code {
        at::FUNDAMENTAL | at::MODIFIED_FUNDAMENTAL => (2, true),
        at::DEFINED | at::MODIFIED_DEFINED => (4, false),
        _ => return None,
    };
    let (modifiers, base) = value.split_at_checked(value.len().checked_sub(base_bytes)?)?;
    let base = if is_fundamental {
        fundamental(number(base) as u16, builder)
    } else {
        builder.id(Key::Dwarf1(number(base)))
    };
    // 1 and 2 are "pointer to" and "reference to"; the others qualify.
    let pointers = modifiers.iter().filter(|modifier| matches!(modifier, 1 | 2));
    Some(pointers.take(limits::TYPE_DEPTH + 1).fold(base, |ty, _| builder.pointer_to(ty)))
}

/// On the EE, `long` has 64 bits.
fn fundamental(code: u16, builder: &mut Builder) -> TypeId {
    let (signed, unsigned) = (TypeKind::Int { signed: true }, TypeKind::Int { signed: false });
    let (name, size, kind) = match code {
        0x01 | 0x02 => ("char", 1, signed),
        0x03 => ("unsigned char", 1, unsigned),
        0x04 | 0x05 => ("short", 2, signed),
        0x06 => ("unsigned short", 2, unsigned),
        0x07 | 0x08 => ("int", 4, signed),
        0x09 => ("unsigned int", 4, unsigned),
        0x0a | 0x0b => ("long", 8, signed),
        0x0c => ("unsigned long", 8, unsigned),
        0x0d => return builder.pointer_to(TypeId::VOID),
        0x0e => ("float", 4, TypeKind::Float),
        0x0f => ("double", 8, TypeKind::Float),
        0x10 => ("long double", 8, TypeKind::Float),
        0x14 => return TypeId::VOID,
        0x15 => ("bool", 1, TypeKind::Bool),
        0x8008 | 0x8108 => ("long long", 8, signed),
        0x8208 => ("unsigned long long", 8, unsigned),
        0xa510 => ("u_long128", 16, unsigned),
        _ => return builder.id(Key::Fundamental(code)),
    };
    builder.id_or(Key::Fundamental(code), || Type { name: Some(name.into()), size, kind })
}

/// Each dimension is a format byte, the index's type and two bounds; the element's type comes last.
fn subscripts(mut bytes: &[u8], builder: &mut Builder) -> Option<(TypeId, Vec<u32>)> {
    let mut counts = Vec::new();
    while counts.len() <= limits::TYPE_DEPTH {
        let format = *bytes.split_off_first()?;
        if format == ELEMENT_TYPE {
            return Some((type_of(attribute(&mut bytes)?, builder)?, counts));
        }
        bytes = bytes.get(if format & 4 == 0 { 2 } else { 4 }..)?;
        let mut bounds = [None; 2];
        for (bound, computed) in bounds.iter_mut().zip([format & 2 != 0, format & 1 != 0]) {
            let len = if computed { 2 + usize::from(bytes.u16_at(0)?) } else { 4 };
            *bound = Some(number(bytes.split_off(..len)?)).filter(|_| !computed);
        }
        let count =
            bounds[0].zip(bounds[1]).map(|(low, high)| high.wrapping_sub(low).wrapping_add(1));
        counts.push(count.unwrap_or(0));
    }
    None
}

/// Values of `width` bytes, each followed by a name. `None` if the list does not read so.
fn enumerators(mut list: &[u8], width: usize) -> Option<Vec<(String, i64)>> {
    let mut values = Vec::new();
    while !list.is_empty() {
        let value = number(list.split_off(..width)?);
        let len = list.iter().position(|&byte| byte == 0).filter(|&len| len > 0)?;
        values.push((list.split_off(..=len)?.string_at(0)?, i64::from(value as i32)));
    }
    Some(values)
}
