//! A schema and its text.
//!
//! ```text
//! root list<iop::Timer>
//!
//! struct iop::Timer
//!     targets: [u32; 2]
//!     gate: option<iop::Gate>
//!
//! enum iop::Gate
//!     Closed
//!     Until: {cycle: u64, repeats: bool}
//! ```

use std::collections::BTreeMap;
use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub signed: bool,
    pub bits: u32,
}

impl Integer {
    /// A `u128` is kept in an `i128` bit for bit, so the widest types hold anything.
    pub(crate) fn holds(self, value: i128) -> bool {
        self.bits == 128
            || match value >> (self.bits - u32::from(self.signed)) {
                0 => true,
                -1 => self.signed,
                _ => false,
            }
    }

    pub(crate) fn holds_every(self, other: Self) -> bool {
        if self.signed == other.signed {
            self.bits >= other.bits
        } else {
            self.signed && self.bits > other.bits
        }
    }
}

/// The fields of a struct, or the variants of an enum with the data of each.
pub type Members = Vec<(String, Type)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Unit,
    Bool,
    Integer(Integer),
    F32,
    F64,
    String,
    Bytes,
    Option(Box<Type>),
    List(Box<Type>),
    Map(Box<[Type; 2]>),
    Array(Box<Type>, usize),
    Tuple(Vec<Type>),
    Struct(Members),
    Enum(Members),
    /// A struct or an enum in [`Schema::types`].
    Named(String),
}

/// No type contains itself, which bounds the depth of any value.
#[derive(Clone, Debug)]
pub struct Schema {
    pub root: Type,
    pub types: BTreeMap<String, Type>,
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut root = None;
        let mut types = BTreeMap::new();
        let mut open = String::new();
        for (index, line) in text.lines().enumerate() {
            let mut words = Words(line);
            let mut take_line = || {
                let is_member = line.starts_with(' ');
                match (is_member, words.next()) {
                    (_, "" | "#") => return Some(()),
                    (false, "root") => root = Some(words.a_type()?),
                    (false, kind @ ("struct" | "enum")) => {
                        open = words.next().into();
                        let empty = if kind == "enum" { Type::Enum } else { Type::Struct };
                        types.insert(open.clone(), empty(Vec::new())).is_none().then_some(())?;
                    }
                    (false, _) => return None,
                    (true, name) => {
                        let (Type::Struct(members) | Type::Enum(members)) = types.get_mut(&open)?
                        else {
                            return None;
                        };
                        let data = if words.skip(":") { words.a_type()? } else { Type::Unit };
                        members.push((name.into(), data));
                    }
                }
                words.next().is_empty().then_some(())
            };
            take_line()
                .ok_or_else(|| format!("line {} of the schema is not understood", index + 1))?;
        }
        Ok(Self { root: root.ok_or("the schema has no root")?, types })
    }

    pub fn resolve<'a>(&'a self, of: &'a Type) -> &'a Type {
        match of {
            Type::Named(name) => {
                self.types.get(name).unwrap_or_else(|| panic!("the schema lacks `{name}`"))
            }
            _ => of,
        }
    }

    /// A hash of all that decides the bytes of a value, which no name does.
    pub fn layout(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.shape(&self.root).as_bytes())
    }

    fn shape(&self, of: &Type) -> String {
        let of = self.resolve(of);
        let parts: Vec<_> = of.parts().into_iter().map(|part| self.shape(part)).collect();
        format!("{}({})", of.kind(), parts.join(","))
    }
}

impl Type {
    /// The types directly inside this one.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Option(item) | Self::List(item) | Self::Array(item, _) => vec![item],
            Self::Map(pair) => pair.iter().collect(),
            Self::Tuple(items) => items.iter().collect(),
            Self::Struct(all) | Self::Enum(all) => all.iter().map(|member| &member.1).collect(),
            _ => Vec::new(),
        }
    }

    /// The type without its parts.
    pub fn kind(&self) -> String {
        match self {
            Self::Option(_) => "option".into(),
            Self::List(_) => "list".into(),
            Self::Map(_) => "map".into(),
            Self::Array(_, length) => format!("array of {length}"),
            Self::Tuple(_) => "tuple".into(),
            Self::Struct(_) => "struct".into(),
            Self::Enum(_) => "enum".into(),
            _ => self.to_string(),
        }
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed { 'i' } else { 'u' }, self.bits)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => f.write_str("unit"),
            Self::Bool => f.write_str("bool"),
            Self::Integer(integer) => integer.fmt(f),
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
            Self::String => f.write_str("string"),
            Self::Bytes => f.write_str("bytes"),
            Self::Option(item) => write!(f, "option<{item}>"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Map(pair) => write!(f, "map<{}, {}>", pair[0], pair[1]),
            Self::Array(item, length) => write!(f, "[{item}; {length}]"),
            Self::Tuple(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "({})", items.join(", "))
            }
            Self::Struct(all) | Self::Enum(all) => {
                let all: Vec<_> = all.iter().map(|(name, of)| format!("{name}: {of}")).collect();
                write!(f, "{{{}}}", all.join(", "))
            }
            Self::Named(name) => f.write_str(name),
        }
    }
}

impl Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "root {}", self.root)?;
        for (name, of) in &self.types {
            let (Type::Struct(members) | Type::Enum(members)) = of else { continue };
            writeln!(f, "\n{} {name}", of.kind())?;
            for member in members {
                match member {
                    (name, Type::Unit) => writeln!(f, "    {name}")?,
                    (name, of) => writeln!(f, "    {name}: {of}")?,
                }
            }
        }
        Ok(())
    }
}

/// The rest of a line. A word is a name, which may have `::` inside, or one other character.
#[derive(Clone, Copy)]
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    fn next(&mut self) -> &'a str {
        let line = self.0.trim_start();
        let end = line.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
        let name = line[..end.unwrap_or(line.len())].trim_end_matches(':');
        let word;
        (word, self.0) = line.split_at(name.len().max(line.ceil_char_boundary(1)));
        word
    }

    fn skip(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.next() == word;
        if found {
            *self = ahead;
        }
        found
    }

    fn after(&mut self, word: &str) -> Option<&mut Self> {
        self.skip(word).then_some(self)
    }

    fn up_to<T>(&mut self, end: &str, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.skip(end) {
            items.push(item(self)?);
            self.skip(",");
        }
        Some(items)
    }

    fn arguments<const N: usize>(&mut self) -> Option<[Type; N]> {
        self.after("<")?.up_to(">", Self::a_type)?.try_into().ok()
    }

    fn a_type(&mut self) -> Option<Type> {
        Some(match self.next() {
            "" => return None,
            "unit" => Type::Unit,
            "bool" => Type::Bool,
            "f32" => Type::F32,
            "f64" => Type::F64,
            "string" => Type::String,
            "bytes" => Type::Bytes,
            "option" => self.arguments().map(|[item]| Type::Option(item.into()))?,
            "list" => self.arguments().map(|[item]| Type::List(item.into()))?,
            "map" => Type::Map(self.arguments()?.into()),
            "(" => Type::Tuple(self.up_to(")", Self::a_type)?),
            "{" => Type::Struct(
                self.up_to("}", |words| Some((words.next().into(), words.after(":")?.a_type()?)))?,
            ),
            "[" => {
                let (item, length) = (self.a_type()?, self.after(";")?.next().parse().ok()?);
                self.after("]")?;
                Type::Array(item.into(), length)
            }
            name => match name.strip_prefix(['u', 'i']).map(str::parse) {
                Some(Ok(bits)) => Type::Integer(Integer { signed: name.starts_with('i'), bits }),
                _ => Type::Named(name.into()),
            },
        })
    }
}
