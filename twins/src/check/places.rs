//! The typed objects that a call can reach from its arguments and its globals.

use twinstep_ee::Core;

use crate::api::declaration::Passing;
use crate::api::layout::{Layout, Shape};
use crate::program::bind::Hook;
use crate::sandbox::abi::{Abi, Register};
use crate::sandbox::memory::Journal;
use crate::sandbox::memory::{Span, read_number};

const MOST_OBJECTS: usize = 256;
/// How far a pointer to plain numbers is taken to point into an array of them.
const LONGEST_ARRAY: u32 = 0x4000;

struct Object {
    name: String,
    span: Span,
    layout: &'static Layout,
    is_pointee: bool,
}

/// A number or a pointer, in memory or in an argument's register.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub home: Home,
    pub layout: &'static Layout,
}

#[derive(Clone, Copy, Debug)]
pub enum Home {
    Memory(Span),
    Register(Register),
}

pub struct Places {
    objects: Vec<Object>,
    arguments: Vec<Leaf>,
}

impl Places {
    /// For the call that is about to start.
    pub fn of(core: &Core, abi: Abi, hook: &Hook) -> Self {
        let mut places = Self { objects: Vec::new(), arguments: Vec::new() };
        let parameters = hook.function.parameters;
        for (parameter, register) in parameters.iter().zip(abi.registers(parameters)) {
            let (name, address) = (parameter.name.to_owned(), register.get(&core.regs) as u32);
            match (parameter.passing, &parameter.layout.shape) {
                (Passing::Value, Shape::Pointer(target)) => {
                    places.add(core, name, address, target(), true);
                }
                (Passing::Value, _) => places
                    .arguments
                    .push(Leaf { home: Home::Register(register), layout: parameter.layout }),
                _ => places.add(core, name, address, parameter.layout, false),
            }
        }
        for &(global, address) in &hook.globals {
            places.add(core, global.symbol.text.into(), address, global.layout, false);
        }
        let mut next = 0;
        while let Some(Object { name, span, layout, .. }) = places.objects.get(next) {
            let (name, span, layout) = (name.clone(), *span, *layout);
            layout.leaves(0, &mut |offset, leaf| {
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
                Shape::Struct { name: Some(name), .. } => name.into(),
                _ => name,
            };
            self.objects.push(Object { name, span, layout, is_pointee });
        }
    }

    /// The field that a plain address is in: `CLOUD.pos.x`, where it lies, and its type.
    pub fn field(&self, address: u32) -> Option<(String, Span, &'static Layout)> {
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
        let inside =
            self.objects.iter().find_map(|object| leaf(object, is_array(object).then_some(0)));
        inside.or_else(|| {
            let before = self.objects.iter().filter(|object| object.span.start <= address);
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
pub const WORD: &Layout = <crate::Ptr<()> as crate::Value>::LAYOUT;

impl Leaf {
    pub fn get(self, core: &Core) -> u64 {
        self.layout.extend(match self.home {
            Home::Memory(span) => span.number(core),
            Home::Register(register) => register.get(&core.regs),
        })
    }

    pub fn set(self, core: &mut Core, journal: &mut Journal, value: u64) {
        match self.home {
            Home::Memory(span) => {
                journal.open(core, span).copy_from_slice(&value.to_le_bytes()[..span.len as usize]);
            }
            Home::Register(register) => register.set(&mut core.regs, self.layout.extend(value)),
        }
    }
}

/// A call's arguments as `name = value`. What a reference points to is shown if it is short.
pub fn show_arguments(core: &Core, abi: Abi, hook: &Hook) -> Vec<String> {
    let parameters = hook.function.parameters;
    let shown =
        parameters.iter().zip(abi.arguments(&core.regs, parameters)).map(|(parameter, raw)| {
            let (name, layout) = (parameter.name, parameter.layout);
            if parameter.passing == Passing::Value {
                return format!("{name} = {}", layout.show(layout.extend(raw)));
            }
            let mut values = Vec::new();
            layout.leaves(0, &mut |offset, leaf| {
                let value = read_number(core, (raw as u32).wrapping_add(offset), leaf.size);
                values.extend(value.map(|value| leaf.show_briefly(value)));
            });
            let held = if (1..=4).contains(&values.len()) {
                format!(" -> ({})", values.join(", "))
            } else {
                String::new()
            };
            format!("{name} = {:#010x}{held}", raw as u32)
        });
    shown.collect()
}
