//! Layouts and declarations that are made at run time.
//!
//! They have to last for ever, as a pack's do. Each distinct one is made once for the whole process,
//! so opening a game many times costs no more memory than opening it once.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{TypeId, TypeKind};
use twinstep_pack::__private::{
    Declaration, Field, Layout, List, Name, Parameter, Passing, Shape, Text,
};
use twinstep_pack::{F32, Ptr, Value};

pub const UNTYPED_POINTER: &Layout = Ptr::<()>::LAYOUT;
/// A pointer to a number is taken to point to as many as a matrix has.
const NUMBERS_BEHIND_POINTER: u32 = 16;
/// What is larger than this is no part of a made-up case.
const LARGEST_TARGET: u32 = 0x4000;

/// Things that are made once each, by a text that says all about them.
pub struct Interned<T: 'static>(Mutex<BTreeMap<String, &'static T>>);

impl<T> Interned<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, key: String, make: impl FnOnce() -> T) -> &'static T {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry(key).or_insert_with(|| Box::leak(Box::new(make())))
    }
}

static LAYOUTS: Interned<Layout> = Interned::new();

pub fn lasting(text: &str) -> &'static str {
    static TEXTS: Interned<String> = Interned::new();
    TEXTS.get(text.into(), || text.into())
}

pub fn integer(size: u32, signed: bool) -> Option<&'static Layout> {
    let all = if signed {
        [i8::LAYOUT, i16::LAYOUT, i32::LAYOUT, i64::LAYOUT]
    } else {
        [u8::LAYOUT, u16::LAYOUT, u32::LAYOUT, u64::LAYOUT]
    };
    all.into_iter().find(|layout| layout.size == size)
}

pub fn array(element: &'static Layout, count: u32) -> &'static Layout {
    let size = element.size.saturating_mul(count);
    LAYOUTS.get(format!("{element:p}[{count}]"), || Layout { size, shape: Shape::Array(element) })
}

/// A layout names its pointer's target through a function with no arguments, so each target needs a
/// function of its own. Once these have run out, a pointer is untyped.
static TARGETS: Mutex<usize> = Mutex::new(0);
static TARGET_LAYOUTS: [OnceLock<&Layout>; 1024] = [const { OnceLock::new() }; _];

extern "C" fn target<const INDEX: usize>() -> &'static Layout {
    TARGET_LAYOUTS[INDEX].get().unwrap_or(&<()>::LAYOUT)
}

macro_rules! target_functions {
    ($($digit:literal)*) => { target_functions!([$($digit)*] $($digit)*) };
    ($low:tt $($high:literal)*) => { [$(target_functions!(row $high $low)),*] };
    (row $high:literal [$($low:literal)*]) => { [$(target::<{ 32 * $high + $low }>),*] };
}

#[allow(clippy::erasing_op, clippy::identity_op)]
static TARGET_FUNCTIONS: [[extern "C" fn() -> &'static Layout; 32]; 32] = target_functions!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
);

pub fn pointer(to: &'static Layout) -> &'static Layout {
    if !(1..LARGEST_TARGET).contains(&to.size) {
        return UNTYPED_POINTER;
    }
    let to = if to.is_aggregate() { to } else { array(to, NUMBERS_BEHIND_POINTER) };
    LAYOUTS.get(format!("{to:p}*"), || {
        let mut used = TARGETS.lock().unwrap_or_else(PoisonError::into_inner);
        let index = (*used).min(TARGET_LAYOUTS.len() - 1);
        // The last is never set.
        if index < TARGET_LAYOUTS.len() - 1 {
            _ = TARGET_LAYOUTS[index].set(to);
        }
        *used += 1;
        Layout { size: 4, shape: Shape::Pointer(TARGET_FUNCTIONS[index / 32][index % 32]) }
    })
}

/// Makes the layouts of a program's types.
pub struct Described<'a> {
    info: &'a DebugInfo,
    made: FxHashMap<(TypeId, u32), &'static Layout>,
}

impl<'a> Described<'a> {
    pub fn new(info: &'a DebugInfo) -> Self {
        Self { info, made: FxHashMap::default() }
    }

    /// Pointers are typed `depth` deep. A union is plain bytes, and a bit field is left out.
    pub fn layout(&mut self, id: TypeId, depth: u32) -> &'static Layout {
        if let Some(layout) = self.made.get(&(id, depth)) {
            return layout;
        }
        let (info, size) = (self.info, self.info[id].size);
        let bytes = || array(u8::LAYOUT, size);
        let whole = |signed| integer(size, signed).or((size == 16).then_some(u128::LAYOUT));
        let layout = match &info[id].kind {
            _ if size == 0 => <()>::LAYOUT,
            TypeKind::Int { signed } => whole(*signed).unwrap_or_else(bytes),
            TypeKind::Enum { .. } => whole(true).unwrap_or_else(bytes),
            TypeKind::Bool => whole(false).unwrap_or_else(bytes),
            TypeKind::Float if size == 4 => F32::LAYOUT,
            TypeKind::Float if size == 8 => f64::LAYOUT,
            TypeKind::Pointer(to) if size == 4 && depth > 0 => pointer(self.layout(*to, depth - 1)),
            TypeKind::Pointer(_) if size == 4 => UNTYPED_POINTER,
            TypeKind::Array { element, count }
                if info[*element].size.checked_mul(*count) == Some(size) =>
            {
                array(self.layout(*element, depth), *count)
            }
            TypeKind::Struct { is_union: false, .. } => self.structure(id, depth),
            _ => bytes(),
        };
        self.made.entry((id, depth)).or_insert(layout)
    }

    fn structure(&mut self, id: TypeId, depth: u32) -> &'static Layout {
        let (info, size, mut end) = (self.info, self.info[id].size, 0);
        let TypeKind::Struct { fields: described, .. } = &info[id].kind else {
            return <()>::LAYOUT;
        };
        let (mut fields, mut key) = (Vec::new(), Vec::new());
        for field in described.iter().filter(|field| field.bits.is_none()) {
            let (layout, offset) = (self.layout(field.ty, depth), field.offset);
            let next = offset.saturating_add(layout.size);
            if layout.size > 0 && offset >= end && next <= size {
                fields.push(Field { name: Text::new(lasting(&field.name)), offset, layout });
                key.push((&field.name, offset, std::ptr::from_ref(layout)));
                end = next;
            }
        }
        // A name is held against the program's first struct of that name, which may be another.
        let is_first = |name: &&str| {
            let fields_of = |id: TypeId| match &info[id].kind {
                TypeKind::Struct { fields, .. } => {
                    fields.iter().map(|it| (&it.name, it.offset)).collect()
                }
                _ => Vec::new(),
            };
            let first = info.struct_named(name);
            first.is_some_and(|first| info[first].size == size && fields_of(first) == fields_of(id))
        };
        let name = lasting(info[id].name.as_deref().filter(is_first).unwrap_or_default());
        LAYOUTS.get(format!("{name:?} {size} {key:?}"), || {
            let (name, fields) = (Text::new(name), List::new(fields.leak()));
            Layout { size, shape: Shape::Struct { name, whole: true, align: 0, fields } }
        })
    }
}

/// Of a function with no twin, whose parameters are all passed by value.
pub fn declaration(
    symbol: &str,
    parameters: &[(&str, &'static Layout)],
    result: &'static Layout,
) -> &'static Declaration {
    static DECLARATIONS: Interned<Declaration> = Interned::new();
    let listed: Vec<_> =
        parameters.iter().map(|&(name, it)| (name, std::ptr::from_ref(it))).collect();
    DECLARATIONS.get(format!("{symbol:?} {listed:?} {result:p}"), || {
        let by_value = |&(name, layout): &(&str, _)| Parameter {
            name: Text::new(lasting(name)),
            passing: Passing::Value,
            layout,
        };
        let parameters = List::new(parameters.iter().map(by_value).collect::<Vec<_>>().leak());
        Declaration { symbol: Name::new(lasting(symbol)), parameters, result, twin: None }
    })
}
