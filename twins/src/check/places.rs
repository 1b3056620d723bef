//! The typed objects that a call can reach from its arguments and its globals.

use twinstep_ee::Core;

use twinstep_pack::__private::{Layout, Parameter, Passing, Shape};
use twinstep_pack::{Ptr, Value};

use super::difference::show_number;
use crate::abi::{Abi, Carried, Slot};
use crate::memory::{Journal, Span, read_number};
use crate::program::bind::Hook;

const MOST_OBJECTS: usize = 256;
/// How far a pointer to plain numbers is taken to point into an array of them.
const LONGEST_ARRAY: u32 = 0x4000;

struct Object {
    name: String,
    span: Span,
    layout: &'static Layout,
    is_pointee: bool,
}

impl Object {
    /// Whether its pointer's type says little of what lies there, as `Ptr<u8>` does.
    fn is_vague(&self) -> bool {
        self.is_pointee && !self.layout.is_aggregate()
    }
}

/// A number or a pointer, in memory or in an argument's slot.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub home: Home,
    pub layout: &'static Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Memory(Span),
    Argument(Slot),
}

pub struct Places {
    objects: Vec<Object>,
    arguments: Vec<Leaf>,
}

/// Visits each pointer inside `layout`, and returns whether there is any. An array of a million pixels
/// takes no time.
fn pointers(
    layout: &'static Layout,
    base: u32,
    visit: &mut impl FnMut(u32, &'static Layout),
) -> bool {
    match layout.shape {
        Shape::Pointer(_) => {
            visit(base, layout);
            true
        }
        Shape::Array(element) => {
            (0..layout.size)
                .step_by(element.size.max(1) as usize)
                .all(|at| pointers(element, base + at, visit))
                && layout.size > 0
        }
        Shape::Struct { fields, .. } => {
            fields.into_iter().filter(|it| pointers(it.layout, base + it.offset, visit)).count() > 0
        }
        _ => false,
    }
}

impl Places {
    /// For the call that is about to start.
    pub fn of(core: &Core, abi: Abi, hook: &Hook) -> Self {
        let mut places = Self { objects: Vec::new(), arguments: Vec::new() };
        abi.walk(hook.function, 0, |Carried { parameter, slot, by_address, .. }| {
            let (name, layout) = (parameter.name.to_string(), parameter.layout);
            let address = slot.get(core) as u32;
            match (parameter.passing, &layout.shape) {
                (Passing::Value, Shape::Pointer(target)) => {
                    places.add(core, name, address, target(), true);
                }
                (Passing::Value, _) if !by_address => {
                    let leaf = Leaf { home: Home::Argument(slot), layout };
                    places.arguments.extend((!layout.is_aggregate()).then_some(leaf));
                }
                _ => places.add(core, name, address, layout, false),
            }
        });
        for &(global, address) in &hook.globals {
            places.add(core, global.symbol.text().into(), address, global.layout, false);
        }
        let mut next = 0;
        while let Some(Object { name, span, layout, .. }) = places.objects.get(next) {
            let (name, span, layout) = (name.clone(), *span, *layout);
            pointers(layout, 0, &mut |offset, leaf| {
                if let (Shape::Pointer(target), Some((path, ..))) =
                    (&leaf.shape, layout.leaf_at(offset))
                {
                    let address = Span { start: span.start + offset, len: 4 }.number(core) as u32;
                    places.add(core, format!("{name}{path}"), address, target(), true);
                }
            });
            next += 1;
        }
        places
    }

    fn add(
        &mut self,
        core: &Core,
        name: String,
        address: u32,
        layout: &'static Layout,
        is_pointee: bool,
    ) {
        let Some(span) = Span::locate(core, address, layout.size).filter(|_| address != 0) else {
            return;
        };
        if layout.size > 0
            && self.objects.len() < MOST_OBJECTS
            && self.objects.iter().all(|o| o.span != span)
        {
            let name = match layout.shape {
                Shape::Struct { name, .. } if !name.get().is_empty() => name.to_string(),
                _ => name,
            };
            self.objects.push(Object { name, span, layout, is_pointee });
        }
    }

    /// The declared number or pointer that a plain address is in.
    pub fn leaf(&self, address: u32) -> Option<(Span, &'static Layout)> {
        let mut inside = self.objects.iter().filter(|it| it.span.range().contains(&address));
        inside.find_map(|object| {
            let (_, start, leaf) = object.layout.leaf_at(address - object.span.start)?;
            (!object.is_vague())
                .then_some((Span { start: object.span.start + start, len: leaf.size }, leaf))
        })
    }

    pub fn is_one_object(&self, a: u32, b: u32) -> bool {
        self.objects.iter().any(|it| it.span.range().contains(&a) && it.span.range().contains(&b))
    }

    /// The field that a plain address is in: `CLOUD.pos.x`, where it lies, and its type. `width` is
    /// that of the original's access to it, if it has made one.
    pub fn field(
        &self,
        address: u32,
        width: Option<u32>,
    ) -> Option<(String, Span, &'static Layout)> {
        let is_telling = |it: &&Object| {
            !it.is_vague()
                || it.layout.size > 1 && width.is_none_or(|width| width == it.layout.size)
        };
        let objects = || self.objects.iter().filter(is_telling);
        let leaf = |object: &Object, index: Option<u32>| {
            let first = object.span.start + index.unwrap_or(0) * object.layout.size;
            let (path, start, leaf) = object.layout.leaf_at(address.checked_sub(first)?)?;
            let index = index.map(|index| format!("[{index}]")).unwrap_or_default();
            Some((
                format!("{}{index}{path}", object.name),
                Span { start: first + start, len: leaf.size },
                leaf,
            ))
        };
        let is_array = |object: &Object| {
            object.is_pointee && !matches!(object.layout.shape, Shape::Struct { .. })
        };
        let inside = objects().find_map(|object| leaf(object, is_array(object).then_some(0)));
        inside.or_else(|| {
            let before = objects().filter(|object| object.span.start <= address);
            let nearest = before.max_by_key(|object| object.span.start)?;
            let offset = address - nearest.span.start;
            if is_array(nearest) && offset < LONGEST_ARRAY {
                return leaf(nearest, Some(offset / nearest.layout.size));
            }
            // Between the declared fields.
            let span = Span { start: address & !3, len: 4 };
            let name =
                format!("{}+{:#x}", nearest.name, span.start.saturating_sub(nearest.span.start));
            (offset < nearest.layout.size).then_some((name, span, WORD))
        })
    }

    /// Every number that can be changed without breaking a pointer.
    pub fn numbers(&self) -> Vec<Leaf> {
        let mut numbers = self.arguments.clone();
        for object in &self.objects {
            object.layout.leaves(object.span.start, &mut |start, layout| {
                if !matches!(layout.shape, Shape::Pointer(_)) {
                    numbers.push(Leaf {
                        home: Home::Memory(Span { start, len: layout.size }),
                        layout,
                    });
                }
            });
        }
        numbers
    }
}

/// The type of bytes that have none: it prints in hex.
pub const WORD: &Layout = Ptr::<()>::LAYOUT;

impl Leaf {
    pub fn get(self, core: &Core) -> u64 {
        self.layout.extend(match self.home {
            Home::Memory(span) => span.number(core),
            Home::Argument(slot) => slot.get(core),
        })
    }

    pub fn set(self, core: &mut Core, journal: &mut Journal, value: u64) {
        match self.home {
            Home::Memory(span) => {
                journal.open(core, span).copy_from_slice(&value.to_le_bytes()[..span.len as usize]);
            }
            Home::Argument(slot) => _ = slot.set(core, journal, self.layout.extend(value)),
        }
    }
}

/// A call's arguments as `name = value`. What a reference points to is shown if it is short.
pub fn show_arguments(core: &Core, abi: Abi, hook: &Hook) -> Vec<String> {
    let mut words = Vec::new();
    abi.arguments(core, hook.function, &mut words, &mut Vec::new());
    let mut words = &words[..];
    let show = |parameter: &Parameter| {
        let own = words.split_off(..parameter.words()).unwrap_or(&[0]);
        let (name, layout, address) = (parameter.name, parameter.layout, own[0] as u32);
        let is_reference = parameter.passing != Passing::Value;
        let mut values = Vec::new();
        layout.leaves(0, &mut |offset, leaf| {
            let value = if is_reference {
                read_number(core, address.wrapping_add(offset), leaf.size)
            } else {
                Some(leaf_in(own, offset, leaf))
            };
            values.extend(value.map(|value| leaf.show_briefly(value)));
        });
        let held = (1..=4).contains(&values.len()).then(|| format!("({})", values.join(", ")));
        match held {
            Some(held) if is_reference => format!("{name} = {address:#010x} -> {held}"),
            None if is_reference => format!("{name} = {address:#010x}"),
            Some(held) if layout.is_aggregate() => format!("{name} = {held}"),
            Some(_) => format!("{name} = {}", show_number(layout, layout.extend(own[0]))),
            None => format!("{name} = ..."),
        }
    };
    hook.function.parameters.iter().map(show).collect()
}

/// A field of a struct that is passed by value, as a register would hold it.
pub fn leaf_in(words: &[u64], offset: u32, leaf: &Layout) -> u64 {
    leaf.extend(words[offset as usize / 8] >> (offset % 8 * 8))
}
