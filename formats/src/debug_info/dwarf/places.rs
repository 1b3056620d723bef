//! Turns location expressions and lists into registers and offsets from the sp on entry.

use std::ops::Range;

use gimli::{AttributeValue, Operation};

use super::frames::{Frames, Row};
use super::{Slice, Unit};
use crate::debug_info::Place;
use crate::debug_info::builder::Builder;

const EVERYWHERE: Range<u32> = 0..u32::MAX;
const FIRST_FLOAT: u16 = 32;

type Ranged<T> = Vec<(Range<u32>, T)>;

/// An expression of one operation. A longer one has pieces, or computes a value that is nowhere.
#[derive(Clone, Copy)]
enum Location {
    Register(u16),
    FromRegister(u16, i64),
    FromFrameBase(i64),
    EntrySp,
}

/// What the variables of one function are placed by.
pub(super) struct Frame {
    rows: Vec<Row>,
    /// The frame base's offset from the sp on entry.
    base: Ranged<i64>,
}

impl Frame {
    pub fn new<'a>(
        unit: Unit<'a, '_>,
        base: Option<AttributeValue<Slice<'a>>>,
        code: &[Range<u32>],
        frames: &Frames,
        builder: &mut Builder,
    ) -> Self {
        let parts = code.iter().flat_map(|part| frames.starting_at(part.start));
        let rows = parts.take_while(|_| builder.count(0).is_ok()).cloned().collect();
        let mut frame = Self { rows, base: Vec::new() };
        for (addresses, location) in locations(unit, base, builder) {
            let found = match location {
                Location::EntrySp => vec![(addresses, 0)],
                Location::Register(register) => frame.past(register, 0, &addresses),
                Location::FromRegister(register, by) => frame.past(register, by, &addresses),
                Location::FromFrameBase(_) => continue,
            };
            if builder.count(frame.rows.len() + 64 * found.len()).is_err() {
                break;
            }
            frame.base.extend(found);
        }
        frame
    }

    /// Where a variable lives. A single location holds for all of `scope`.
    pub fn places<'a>(
        &self,
        unit: Unit<'a, '_>,
        location: Option<AttributeValue<Slice<'a>>>,
        scope: &[Range<u32>],
        builder: &mut Builder,
    ) -> Ranged<Place> {
        let mut places: Ranged<Place> = Vec::new();
        for (addresses, location) in locations(unit, location, builder) {
            if builder.count(self.rows.len() + self.base.len()).is_err() {
                break;
            }
            let own = std::slice::from_ref(&addresses);
            let limits = if addresses == EVERYWHERE { scope } else { own };
            for (range, place) in self.resolve(location, &addresses) {
                for part in limits.iter().map(|limit| overlap(limit, &range)) {
                    if builder.count(0).is_err() {
                        return places;
                    }
                    match places.last_mut() {
                        _ if part.is_empty() => {}
                        Some((last, same)) if last.end == part.start && *same == place => {
                            last.end = part.end;
                        }
                        _ => places.push((part, place)),
                    }
                }
            }
        }
        places
    }

    fn resolve(&self, location: Location, addresses: &Range<u32>) -> Ranged<Place> {
        let everywhere = |place| vec![(addresses.clone(), place)];
        let offsets = match location {
            Location::Register(n @ ..FIRST_FLOAT) => return everywhere(Place::General(n as u8)),
            Location::Register(n @ FIRST_FLOAT..64) => {
                return everywhere(Place::Float((n - FIRST_FLOAT) as u8));
            }
            Location::Register(_) => return Vec::new(),
            Location::EntrySp => return everywhere(Place::Stack(0)),
            Location::FromRegister(register, by) => self.past(register, by, addresses),
            Location::FromFrameBase(by) => (self.base.iter())
                .map(|(range, base)| (overlap(range, addresses), base.saturating_add(by)))
                .filter(|(range, _)| !range.is_empty())
                .collect(),
        };
        let on_stack = |(range, by)| Some((range, Place::Stack(i32::try_from(by).ok()?)));
        offsets.into_iter().filter_map(on_stack).collect()
    }

    /// `register + by` as an offset from the sp on entry, wherever the register's own is known.
    fn past(&self, register: u16, by: i64, addresses: &Range<u32>) -> Ranged<i64> {
        let rows = || self.rows.iter().filter(move |row| row.register == register);
        // A location for a whole function means the register as it is between prologue and epilogue.
        let settled = rows().map(|row| row.offset).max().filter(|_| *addresses == EVERYWHERE);
        rows()
            .filter(|row| settled.is_none_or(|offset| row.offset == offset))
            .map(|row| (overlap(&row.addresses, addresses), by.saturating_sub(row.offset)))
            .filter(|(range, _)| !range.is_empty())
            .collect()
    }
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    a.start.max(b.start)..a.end.min(b.end)
}

fn locations<'a>(
    unit: Unit<'a, '_>,
    value: Option<AttributeValue<Slice<'a>>>,
    builder: &mut Builder,
) -> Ranged<Location> {
    let mut all = Vec::new();
    let Some(value) = value else { return all };
    if let Some(expression) = value.exprloc_value() {
        all.extend(location(unit, expression).map(|found| (EVERYWHERE, found)));
    } else if let Ok(Some(mut list)) = unit.attr_locations(value) {
        while let Ok(Some(raw)) = list.next_raw()
            && builder.count(0).is_ok()
        {
            if let Ok(Some(entry)) = list.convert_raw(raw) {
                let addresses = entry.range.begin as u32..entry.range.end as u32;
                all.extend(location(unit, entry.data).map(|found| (addresses, found)));
            }
        }
    }
    all
}

fn location<'a>(unit: Unit<'a, '_>, expression: gimli::Expression<Slice<'a>>) -> Option<Location> {
    let mut operations = expression.operations(unit.encoding());
    let location = match operations.next().ok()?? {
        Operation::Register { register } => Location::Register(register.0),
        Operation::RegisterOffset { register, offset, .. } => {
            Location::FromRegister(register.0, offset)
        }
        Operation::FrameOffset { offset } => Location::FromFrameBase(offset),
        Operation::CallFrameCFA => Location::EntrySp,
        _ => return None,
    };
    operations.next().ok()?.is_none().then_some(location)
}
