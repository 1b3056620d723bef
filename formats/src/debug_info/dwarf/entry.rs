//! An entry's attributes, with those that it takes over from the entry that it completes.

use std::cell::OnceCell;
use std::ops::Range;

use gimli::{AttributeValue, DwAt};

use super::{Die, Slice, Unit, lines};
use crate::bytes::Bytes;
use crate::debug_info::TypeId;
use crate::debug_info::builder::{Builder, Key, is_linked};

/// A concrete instance leads to an abstract one, and that to a declaration.
const MOST_ORIGINS: usize = 4;

type Value<'a> = AttributeValue<Slice<'a>>;

/// Every unit. After link-time optimisation, code is described in one unit and named in another.
pub(super) struct Units<'a> {
    pub dwarf: gimli::Dwarf<Slice<'a>>,
    pub headers: Vec<gimli::UnitHeader<Slice<'a>>>,
    /// For each header, its unit, once another has referred to it.
    referred_to: Vec<OnceCell<Option<Box<gimli::Unit<Slice<'a>>>>>>,
}

impl<'a> Units<'a> {
    pub fn new(dwarf: gimli::Dwarf<Slice<'a>>) -> gimli::Result<Self> {
        let (mut headers, mut rest) = (Vec::new(), dwarf.units());
        while let Some(header) = rest.next()? {
            headers.push(header);
        }
        let referred_to = headers.iter().map(|_| OnceCell::new()).collect();
        Ok(Self { dwarf, headers, referred_to })
    }

    fn entry(&self, offset: gimli::DebugInfoOffset) -> Option<(Unit<'a, '_>, Die<'a>)> {
        let after = self.headers.partition_point(|header| header.offset().0 <= offset.0);
        let index = after.checked_sub(1)?;
        let load = || self.dwarf.unit(self.headers[index]).ok().map(Box::new);
        let unit = self.referred_to[index].get_or_init(load).as_ref()?;
        let die = unit.entry(offset.to_unit_offset(&unit.header)?).ok()?;
        Some((unit.unit_ref(&self.dwarf), die))
    }
}

pub(super) struct Entry<'a, 'u> {
    pub unit: Unit<'a, 'u>,
    pub die: &'u Die<'a>,
    /// The entries that this one completes, nearest first.
    origins: Vec<(Unit<'a, 'u>, Die<'a>)>,
}

impl<'a, 'u> Entry<'a, 'u> {
    pub fn new(units: &'u Units<'a>, unit: Unit<'a, 'u>, die: &'u Die<'a>) -> Self {
        let origin = |unit: Unit<'a, 'u>, die: &Die<'a>| {
            let links = [gimli::DW_AT_specification, gimli::DW_AT_abstract_origin];
            match links.into_iter().find_map(|link| die.attr_value(link))? {
                AttributeValue::UnitRef(offset) => Some((unit, unit.entry(offset).ok()?)),
                AttributeValue::DebugInfoRef(offset) => units.entry(offset),
                _ => None,
            }
        };
        let origins = std::iter::successors(origin(unit, die), |(unit, die)| origin(*unit, die));
        Self { unit, die, origins: origins.take(MOST_ORIGINS).collect() }
    }

    /// An attribute, and the unit that its offsets and numbers belong to.
    fn find(&self, name: DwAt) -> Option<(Unit<'a, 'u>, Value<'a>)> {
        let origins = self.origins.iter().map(|(unit, die)| (*unit, die));
        let mut all = [(self.unit, self.die)].into_iter().chain(origins);
        all.find_map(|(unit, die)| Some((unit, die.attr_value(name)?)))
    }

    pub fn get(&self, name: DwAt) -> Option<Value<'a>> {
        self.find(name).map(|(_, value)| value)
    }

    pub fn number(&self, name: DwAt) -> Option<u32> {
        constant(&self.get(name)?).map(|value| value as u32)
    }

    pub fn text(&self, name: DwAt) -> Option<String> {
        let (unit, value) = self.find(name)?;
        unit.attr_string(value).ok()?.slice().string_at(0)
    }

    pub fn linkage_name(&self) -> Option<String> {
        self.text(gimli::DW_AT_linkage_name).or_else(|| self.text(gimli::DW_AT_MIPS_linkage_name))
    }

    pub fn key(&self) -> Key {
        key(self.unit, self.die.offset())
    }

    pub fn ty(&self, builder: &mut Builder) -> TypeId {
        match self.find(gimli::DW_AT_type) {
            None => TypeId::VOID,
            Some((unit, AttributeValue::UnitRef(offset))) => builder.id(key(unit, offset)),
            Some((_, AttributeValue::DebugInfoRef(to))) => builder.id(Key::Dwarf(to.0 as u64)),
            Some(_) => builder.id(Key::Unknown),
        }
    }

    /// The file that declares the entry, or else its unit's.
    pub fn file(&self, builder: &mut Builder) -> Option<String> {
        let declared = match self.find(gimli::DW_AT_decl_file) {
            Some((unit, AttributeValue::FileIndex(number))) => lines::file(unit, number, builder),
            _ => None,
        };
        let file = declared
            .or_else(|| Some(builder.lines.file(&self.unit.name?.slice().string_at(0)?)))?;
        Some(builder.lines.name(file).into())
    }

    /// The addresses of the entry's code. Empty where the linker has dropped it.
    pub fn code(&self, builder: &mut Builder) -> Vec<Range<u32>> {
        let mut code = Vec::new();
        if let Ok(mut ranges) = self.unit.die_ranges(self.die) {
            while let Ok(Some(range)) = ranges.next()
                && is_linked(range.begin as u32)
                && builder.count(0).is_ok()
            {
                code.push(range.begin as u32..range.end as u32);
            }
        }
        code
    }

    pub fn fixed_address(&self) -> Option<u32> {
        let expression = self.die.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
        let mut operations = expression.operations(self.unit.encoding());
        let address = match operations.next().ok()?? {
            gimli::Operation::Address { address } => address,
            gimli::Operation::AddressIndex { index } => self.unit.address(index).ok()?,
            _ => return None,
        };
        operations.next().ok()?.is_none().then_some(address as u32)
    }
}

fn key(unit: Unit, offset: gimli::UnitOffset) -> Key {
    Key::Dwarf((unit.header.offset().0 as u64).wrapping_add(offset.0 as u64))
}

pub(super) fn constant(value: &Value) -> Option<i64> {
    value.udata_value().map(|value| value as i64).or_else(|| value.sdata_value())
}
