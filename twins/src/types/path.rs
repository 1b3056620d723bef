//! Paths to guest variables that a person can type: `seed`, `plw.player->pos[0]`, `ccSys->0x358:u32`,
//! `0x730340:CLOUD.pos`.
//!
//! Types come from a `:type`, else from the debug information, else from a pack's globals, else from
//! the symbol's size.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use twinstep_analysis::WrittenAddress;
use twinstep_ee::Core;
use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{TypeId, TypeKind};

use twinstep_pack::__private::{Layout, Shape};
use twinstep_pack::{F32, Mat4, Ptr, Value, Vec4};

use crate::live::arguments::{Typed, parse_argument, parse_integer};
use crate::live::session::Session;
use crate::memory::{Span, read_number};
use crate::program::bind::Bindings;
use crate::program::image::{Image, Wanted};
use crate::{Error, Result};

/// Nothing larger is shown whole.
const MOST_BYTES: u32 = 0x1_0000;

const NAMED_TYPES: [(&str, &Layout); 13] = [
    ("i8", i8::LAYOUT),
    ("i16", i16::LAYOUT),
    ("i32", i32::LAYOUT),
    ("i64", i64::LAYOUT),
    ("u8", u8::LAYOUT),
    ("u16", u16::LAYOUT),
    ("u32", u32::LAYOUT),
    ("u64", u64::LAYOUT),
    ("f32", F32::LAYOUT),
    ("f64", f64::LAYOUT),
    ("ptr", Ptr::<()>::LAYOUT),
    ("vec4", Vec4::LAYOUT),
    ("mat4", Mat4::LAYOUT),
];

#[derive(Clone, Copy, Debug)]
pub enum Type {
    Declared(&'static Layout),
    Described(TypeId),
    /// This many bytes of which nothing is known.
    Bytes(u32),
}

pub enum Form {
    Number(&'static Layout),
    Pointer(Type),
    Array(Type, u32),
    Struct(Vec<(String, u32, Type)>),
}

impl Type {
    pub fn size(self, info: &DebugInfo) -> u32 {
        match self {
            Self::Declared(layout) => layout.size,
            Self::Described(id) => info[id].size,
            Self::Bytes(size) => size,
        }
    }

    pub fn form(self, info: &DebugInfo) -> Form {
        let size = self.size(info);
        let number = |letter: char| {
            let named = NAMED_TYPES
                .iter()
                .find(|(name, layout)| name.starts_with(letter) && layout.size == size);
            let unit = if size.is_multiple_of(4) { u32::LAYOUT } else { u8::LAYOUT };
            named.map_or(Form::Array(Self::Declared(unit), size / unit.size), |(_, layout)| {
                Form::Number(layout)
            })
        };
        match self {
            Self::Bytes(_) => number('u'),
            Self::Declared(layout) => match layout.shape {
                Shape::Pointer(target) => Form::Pointer(Self::Declared(target())),
                Shape::Array(element) => {
                    Form::Array(Self::Declared(element), size / element.size.max(1))
                }
                Shape::Struct { fields, .. } => Form::Struct(
                    fields
                        .iter()
                        .map(|f| (f.name.get().into(), f.offset, Self::Declared(f.layout)))
                        .collect(),
                ),
                _ => Form::Number(layout),
            },
            Self::Described(id) => match &info[id].kind {
                TypeKind::Int { signed: true } | TypeKind::Enum { .. } => number('i'),
                TypeKind::Float => number('f'),
                TypeKind::Pointer(target) => Form::Pointer(Self::Described(*target)),
                TypeKind::Array { element, count } => {
                    Form::Array(Self::Described(*element), *count)
                }
                TypeKind::Struct { fields, .. } => {
                    let whole = fields.iter().filter(|field| field.bits.is_none());
                    let members = whole.flat_map(|field| match Self::Described(field.ty) {
                        inner if field.name.is_empty() => match inner.form(info) {
                            Form::Struct(inherited) => inherited
                                .into_iter()
                                .map(|(name, at, ty)| (name, at.wrapping_add(field.offset), ty))
                                .collect(),
                            _ => Vec::new(),
                        },
                        ty => vec![(field.name.clone(), field.offset, ty)],
                    });
                    Form::Struct(members.collect())
                }
                _ => number('u'),
            },
        }
    }

    fn read(self, core: &Core, info: &DebugInfo, address: u32) -> Json {
        let number = |layout: &Layout| {
            let raw = read_number(core, address, layout.size)?;
            Some(match layout.shape {
                // The shortest decimal that gives the same 32 bits, where there is one.
                Shape::Float => json!(F32::from_bits(raw as u32).to_string().parse::<f64>().ok()),
                Shape::Double => json!(f64::from_bits(raw)),
                Shape::Signed => json!(layout.extend(raw) as i64),
                _ => json!(raw),
            })
        };
        match self.form(info) {
            Form::Number(layout) => number(layout).unwrap_or_default(),
            Form::Pointer(_) => {
                json!(read_number(core, address, 4).map(|to| format!("{to:#010x}")))
            }
            Form::Array(element, count) => {
                let step = element.size(info);
                let count = count.min(MOST_BYTES.checked_div(step).unwrap_or(0));
                (0..count)
                    .map(|index| element.read(core, info, address.wrapping_add(index * step)))
                    .collect()
            }
            Form::Struct(fields) => fields
                .into_iter()
                .map(|(name, at, ty)| (name, ty.read(core, info, address.wrapping_add(at))))
                .collect(),
        }
    }
}

const MARKS: [&str; 5] = ["->", ".", "[", "+", ":"];

/// Splits before the next mark. `::` is part of a name.
pub fn split_word(text: &str) -> (&str, &str) {
    let ends_word = |&(at, c): &(usize, char)| match c {
        ':' => !text[..at].ends_with(':') && !text[at..].starts_with("::"),
        _ => ".-[+".contains(c),
    };
    let (word, rest) =
        text.split_at(text.char_indices().find(ends_word).map_or(text.len(), |it| it.0));
    (word.trim(), rest)
}

/// Splits after a name, or after an address and its overlay: `GCMN.PRG:0x730340`.
fn split_root(text: &str) -> (&str, &str) {
    let rest = text.split_once(':').map_or("", |(_, after)| split_word(after).1);
    let root = text[..text.len() - rest.len()].trim();
    if WrittenAddress::parse(root).is_some() { (root, rest) } else { split_word(text) }
}

/// A basic type, one of the program's, or a view that a hook uses.
pub fn type_named(bindings: &Bindings, name: &str) -> Result<Type> {
    let basic = NAMED_TYPES.iter().find(|(known, _)| *known == name);
    (basic.map(|(_, layout)| Type::Declared(layout)))
        .or_else(|| bindings.image().debug_info().type_named(name).map(Type::Described))
        .or_else(|| view_named(bindings, name).map(Type::Declared))
        .ok_or_else(|| {
            let known = NAMED_TYPES.map(|(name, _)| name).join(", ");
            Error::of(format!("`{name}` is not one of the program's types, nor {known}"))
        })
}

fn view_named(bindings: &Bindings, wanted: &str) -> Option<&'static Layout> {
    let mut left: Vec<&'static Layout> = Vec::new();
    for hook in &bindings.hooks {
        left.extend(hook.function.parameters.into_iter().map(|parameter| parameter.layout));
        left.extend(hook.globals.iter().map(|(global, _)| global.layout));
    }
    // A constant has no one address, so a struct that points to itself is known by its name.
    let mut seen = BTreeSet::new();
    while let Some(layout) = left.pop() {
        match layout.shape {
            Shape::Struct { name, .. } if name.get() == wanted => return Some(layout),
            Shape::Struct { name, fields, .. } => {
                let first = fields.get().first().map(|field| field.name.get());
                if seen.insert((name.get(), layout.size, first)) {
                    left.extend(fields.into_iter().map(|field| field.layout));
                }
            }
            Shape::Pointer(target) => left.push(target()),
            Shape::Array(element) => left.push(element),
            _ => {}
        }
    }
    None
}

#[derive(Clone, Debug)]
pub struct Path {
    pub overlay: Option<usize>,
    /// The first is an address. Each later one is added to the pointer that the sum so far holds.
    pub offsets: Vec<u32>,
    pub ty: Type,
}

impl Path {
    pub fn parse(bindings: &Bindings, text: &str) -> Result<Self> {
        let path = Self::parse_whole(bindings, text)?;
        if path.ty.size(bindings.image().debug_info()) > MOST_BYTES {
            return Err(Error::about(text, "it is larger than 64 KB; choose a part of it"));
        }
        Ok(path)
    }

    /// As [`Self::parse`], however large the variable is.
    pub fn parse_whole(bindings: &Bindings, text: &str) -> Result<Self> {
        Self::follow(bindings, text).map_err(|cause| Error::about(text, cause))
    }

    fn follow(bindings: &Bindings, text: &str) -> Result<Self> {
        let info = bindings.image().debug_info();
        let (root, mut rest) = split_root(text.trim());
        let mut path = Self::root(bindings, root)?;
        while let Some(mark) = MARKS.into_iter().find(|mark| rest.starts_with(mark)) {
            let word;
            (word, rest) = split_word(&rest[mark.len()..]);
            if mark == ":" {
                path.ty = type_named(bindings, word)?;
            } else {
                path.step(info, mark, word)?;
            }
        }
        if !rest.is_empty() {
            return Err(Error::of(format!("`{rest}` is not a field, an index or an offset")));
        }
        Ok(path)
    }

    fn root(bindings: &Bindings, name: &str) -> Result<Self> {
        let image = bindings.image();
        let written = WrittenAddress::parse(name).filter(|it| it.may_be_in(None) && !it.is_name);
        if let Some(address) = written.map(|it| it.address.into()).or_else(|| parse_integer(name)) {
            return Ok(Self { overlay: None, offsets: vec![address as u32], ty: Type::Bytes(4) });
        }
        let mut declared = bindings.hooks.iter().flat_map(|hook| &hook.globals);
        let declared = declared.find(|(global, _)| global.symbol.text() == name);
        let found = image.resolve(name, Wanted::Data(0), |at| {
            declared.is_some_and(|&(_, address)| address == at)
        });
        let found = match found {
            Ok(found) => found,
            Err(error) => return Self::function_static(image, name).ok_or(error),
        };
        let (address, id) =
            (found.symbol.address, found.overlay.map(|at| image.overlays()[at].header.id));
        let mut described =
            image.debug_info().globals.iter().filter(|global| global.address == address);
        let described = described.find(|global| {
            global.overlay.map_or_else(
                || id.is_none() || name.ends_with(&global.name),
                |own| id.is_none_or(|id| id == own),
            )
        });
        let ty = (described.map(|global| Type::Described(global.ty)))
            .or(declared.map(|(global, _)| Type::Declared(global.layout)))
            .unwrap_or(Type::Bytes(if found.symbol.size == 0 { 4 } else { found.symbol.size }));
        Ok(Self { overlay: found.overlay, offsets: vec![address], ty })
    }

    /// A static variable of a function, whose symbol has a number after its name.
    fn function_static(image: &Image, name: &str) -> Option<Self> {
        let mut named = image.debug_info().globals.iter().filter(|global| global.name == name);
        let global = named.next()?;
        let is_only = named.all(|other| other.address == global.address);
        let overlay = match global.overlay {
            Some(id) => Some(image.overlays().iter().position(|file| file.header.id == id)?),
            None if image.is_in_main(global.address) => None,
            None => return None,
        };
        let (offsets, ty) = (vec![global.address], Type::Described(global.ty));
        is_only.then_some(Self { overlay, offsets, ty })
    }

    fn step(&mut self, info: &DebugInfo, mark: &str, word: &str) -> Result<()> {
        let word = if mark == "[" {
            word.strip_suffix(']').ok_or_else(|| Error::of("a `[` has no `]`"))?
        } else {
            word
        };
        let number = parse_integer(word).map(|number| number as u32);
        let mut form = self.ty.form(info);
        match (&form, mark) {
            (Form::Pointer(target), "[") => {
                self.offsets.push(0);
                form = Form::Array(*target, 0);
            }
            (Form::Pointer(target), "." | "->") => {
                self.offsets.push(0);
                form = target.form(info);
            }
            (_, "->") => self.offsets.push(0),
            _ => {}
        }
        let (offset, ty) = match (form, mark, number) {
            (_, "+" | "->", Some(offset)) => (offset, Type::Bytes(4)),
            (Form::Array(element, count), "[", Some(index)) if index < count || count == 0 => {
                (index.wrapping_mul(element.size(info)), element)
            }
            (Form::Array(_, count), "[", _) => {
                return Err(Error::of(format!("`{word}` is not an index below {count}")));
            }
            (Form::Struct(fields), "." | "->", _) => {
                let found =
                    fields.iter().find(|(name, ..)| name == word).map(|&(_, at, ty)| (at, ty));
                let names: Vec<_> = fields.iter().map(|(name, ..)| name.as_str()).collect();
                found.ok_or_else(|| {
                    Error::of(format!("there is no field `{word}`, only {}", names.join(", ")))
                })?
            }
            _ => {
                return Err(Error::of(format!(
                    "what comes before `{mark}{word}` has no such part that is known"
                )));
            }
        };
        self.offsets.last_mut().into_iter().for_each(|last| *last = last.wrapping_add(offset));
        self.ty = ty;
        Ok(())
    }

    /// `None` while its overlay is away or a pointer on the way is null.
    fn address(&self, core: &Core, bindings: &Bindings) -> Option<u32> {
        let image = bindings.image();
        if self.overlay.is_some_and(|at| !image.is_loaded(core, at)) {
            return None;
        }
        self.offsets[1..].iter().try_fold(self.offsets[0], |address, offset| {
            let pointer = read_number(core, address, 4).filter(|&pointer| pointer != 0)?;
            Some((pointer as u32).wrapping_add(*offset))
        })
    }

    /// The pointers that it goes through at present, up to a null one.
    pub fn pointers(&self, core: &Core) -> Vec<Span> {
        let mut base = 0_u32;
        let follow = |offset: &u32| {
            let pointer = Span::locate(core, base.wrapping_add(*offset), 4)?;
            base = pointer.number(core) as u32;
            Some(pointer)
        };
        self.offsets[..self.offsets.len() - 1].iter().map_while(follow).collect()
    }

    /// The bytes that it leads to at present.
    pub fn span(&self, core: &Core, bindings: &Bindings) -> Option<Span> {
        let size = self.ty.size(bindings.image().debug_info());
        Span::locate(core, self.address(core, bindings)?, size)
    }

    pub fn read(&self, core: &Core, bindings: &Bindings) -> Json {
        let info = bindings.image().debug_info();
        self.address(core, bindings).map(|at| self.ty.read(core, info, at)).unwrap_or_default()
    }
}

impl Session {
    fn path(&self, text: &str) -> Result<Path> {
        Path::parse(self.bindings()?, text)
    }

    /// `None` where the path leads nowhere at present.
    pub fn address_of(&self, text: &str) -> Result<Option<u32>> {
        Ok(self.path(text)?.address(&self.machine().ee.core, self.bindings()?))
    }

    /// Null where the path leads nowhere at present.
    pub fn read(&self, text: &str) -> Result<Json> {
        Ok(self.path(text)?.read(&self.machine().ee.core, self.bindings()?))
    }

    /// How a variable compares with a number, which is written as for [`Self::write`]. `None` where
    /// the path leads nowhere at present.
    pub fn compare(&self, text: &str, value: &str) -> Result<Option<Ordering>> {
        let (path, bindings, core) = (self.path(text)?, self.bindings()?, &self.machine().ee.core);
        let layout = match path.ty.form(bindings.image().debug_info()) {
            Form::Number(layout) => layout,
            Form::Pointer(_) => u32::LAYOUT,
            _ => return Err(Error::about(text, "it is not a single number")),
        };
        let value = match value.trim() {
            "true" => "1",
            "false" | "null" => "0",
            other => other,
        };
        let (integer, float) = match parse_argument(bindings.image(), value)? {
            Typed::Integer(n) => {
                let integer = parse_integer(value).unwrap_or((n as u32).into());
                (Some(integer), integer as f64)
            }
            Typed::Float(x) => (None, value.parse().unwrap_or(x.to_f64())),
            Typed::Buffer(_) => return Err(Error::about(text, format!("{value} is not a number"))),
        };
        let Some(raw) = path.span(core, bindings).map(|span| span.number(core)) else {
            return Ok(None);
        };
        let signed = i128::from(layout.extend(raw) as i64);
        // A variable with no type is whatever it is compared with.
        let is_untyped = matches!(path.ty, Type::Bytes(_));
        let unused = 128 - 8 * layout.size.clamp(1, 8);
        let own = match (&layout.shape, integer) {
            (Shape::Signed, _) => signed,
            (_, Some(..0)) if is_untyped => i128::from(raw) << unused >> unused,
            _ => raw.into(),
        };
        let single = || F32::from_bits(raw as u32).to_f64().partial_cmp(&f64::from(float as f32));
        Ok(match (&layout.shape, integer) {
            (Shape::Float, _) => single(),
            (Shape::Double, _) => f64::from_bits(raw).partial_cmp(&float),
            (_, Some(integer)) => Some(own.cmp(&integer)),
            _ if is_untyped && layout.size == 4 => single(),
            _ => (own as f64).partial_cmp(&float),
        })
    }

    /// Stores a number, written as an argument of [`call`](Self::call) is, in the path's type.
    pub fn write(&mut self, text: &str, value: &str) -> Result<()> {
        let path = self.path(text)?;
        let (core, bindings) = self.parts()?;
        let form = path.ty.form(bindings.image().debug_info());
        let layout = if let Form::Number(layout) = form { layout } else { u32::LAYOUT };
        let bytes = match (parse_argument(bindings.image(), value)?, form, &layout.shape) {
            (Typed::Buffer(bytes), ..) => bytes,
            (_, Form::Array(..) | Form::Struct(_), _) => {
                return Err(Error::about(text, "it is not a single number"));
            }
            (Typed::Integer(n), _, Shape::Float) => {
                F32::from_i32(n as i32).to_bits().to_le_bytes().into()
            }
            (Typed::Integer(n), _, Shape::Double) => (n as i64 as f64).to_le_bytes().into(),
            (Typed::Float(x), _, Shape::Double) => {
                value.trim().parse().unwrap_or(x.to_f64()).to_le_bytes().into()
            }
            (Typed::Float(_), _, Shape::Signed | Shape::Unsigned)
                if !matches!(path.ty, Type::Bytes(4)) =>
            {
                return Err(Error::about(text, format!("it is an integer, and {value} is not")));
            }
            (number, ..) => number.register().to_le_bytes()[..layout.size as usize].into(),
        };
        let span =
            path.address(core, bindings).and_then(|at| Span::locate(core, at, bytes.len() as u32));
        let span = span.ok_or_else(|| Error::about(text, "it is not in memory at present"))?;
        span.bytes_mut(core).copy_from_slice(&bytes);
        Ok(())
    }
}
