//! Finding the schema of a Rust type from what its `Deserialize` asks for.
//!
//! A *route* says which part to enter at each level. A [`Probe`] follows one, and then gives up with
//! the request that it met there as its error. So it builds no value, and a type that checks its
//! contents is no obstacle. `serde-reflection` needs a valid value of each such type, and cannot
//! tell two types of one name apart.

use std::any::type_name;
use std::collections::BTreeMap;
use std::fmt::Display;

use serde::de::value::{BorrowedStrDeserializer, U32Deserializer};
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use crate::schema::{Integer, Members, Schema, Type};

type Names = &'static [&'static str];

#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
enum Request {
    Plain(Type),
    Option,
    List,
    Map,
    Array(usize),
    Tuple(usize),
    Struct(&'static str, Names),
    Enum(&'static str, Names),
    StructVariant(Names),
    Unsupported(String),
}

impl de::Error for Request {
    fn custom<T: Display>(message: T) -> Self {
        Self::Unsupported(message.to_string())
    }
}

pub fn trace<T: DeserializeOwned>() -> Result<Schema, String> {
    let mut tracer = Tracer {
        follow: |route| T::deserialize(Probe(route)).err().expect("a probe builds no value"),
        route: Vec::new(),
        open: Vec::new(),
        types: BTreeMap::new(),
    };
    Ok(Schema { root: tracer.here()?, types: tracer.types })
}

struct Tracer {
    follow: fn(&[usize]) -> Request,
    route: Vec<usize>,
    /// The named types on the route.
    open: Vec<String>,
    types: BTreeMap<String, Type>,
}

impl Tracer {
    fn here(&mut self) -> Result<Type, String> {
        Ok(match (self.follow)(&self.route) {
            Request::Plain(of) => of,
            Request::Option => match self.part(0)? {
                Type::Option(_) | Type::Unit => {
                    return Err(self.fault("a migration could not tell its `Some` from `None`"));
                }
                item => Type::Option(item.into()),
            },
            Request::List => Type::List(self.part(0)?.into()),
            Request::Map => Type::Map([self.part(0)?, self.part(1)?].into()),
            Request::Array(length) => Type::Array(self.part(0)?.into(), length),
            Request::Tuple(length) => {
                Type::Tuple((0..length).map(|at| self.part(at)).collect::<Result<_, _>>()?)
            }
            Request::Struct(name, fields) => self.named(name, fields, Type::Struct)?,
            Request::Enum(name, variants) => self.named(name, variants, Type::Enum)?,
            Request::StructVariant(fields) => Type::Struct(self.members(fields)?),
            Request::Unsupported(cause) => return Err(self.fault(&cause)),
        })
    }

    fn fault(&self, cause: &str) -> String {
        format!("a part of {} cannot be saved: {cause}", self.open.join(" > "))
    }

    fn part(&mut self, index: usize) -> Result<Type, String> {
        self.route.push(index);
        let part = self.here();
        self.route.pop();
        part
    }

    fn members(&mut self, names: Names) -> Result<Members, String> {
        names.iter().enumerate().map(|(at, &name)| Ok((name.into(), self.part(at)?))).collect()
    }

    fn named(
        &mut self,
        path: &str,
        names: Names,
        kind: fn(Members) -> Type,
    ) -> Result<Type, String> {
        let name = (path.replace("twinstep_", "").replace("<'_>", ""))
            .replace(|c: char| !c.is_alphanumeric() && c != ':', "_");
        if self.open.contains(&name) {
            return Err(self.fault("it contains itself, so a file could overflow the stack"));
        }
        if !self.types.contains_key(&name) {
            self.open.push(name.clone());
            let members = self.members(names)?;
            self.open.pop();
            self.types.insert(name.clone(), kind(members));
        }
        Ok(Type::Named(name))
    }
}

/// Holds the rest of a route.
#[derive(Clone, Copy)]
struct Probe<'a>(&'a [usize]);

impl<'a> Probe<'a> {
    /// Enters the next part of the route, or ends with `request`.
    fn enter(self, request: Request, names: Names) -> Result<Part<'a>, Request> {
        let (&index, rest) = self.0.split_first().ok_or(request)?;
        Ok(Part { index, names, probe: Self(rest) })
    }
}

macro_rules! plain {
    ($($method:ident: $of:expr,)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Request> {
            Err(Request::Plain($of))
        }
    )*};
}

const fn integer(signed: bool, bits: u32) -> Type {
    Type::Integer(Integer { signed, bits })
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Request;

    plain! {
        deserialize_u8: integer(false, 8), deserialize_i8: integer(true, 8),
        deserialize_u16: integer(false, 16), deserialize_i16: integer(true, 16),
        deserialize_u32: integer(false, 32), deserialize_i32: integer(true, 32),
        deserialize_u64: integer(false, 64), deserialize_i64: integer(true, 64),
        deserialize_u128: integer(false, 128), deserialize_i128: integer(true, 128),
        deserialize_f32: Type::F32, deserialize_f64: Type::F64,
        deserialize_bool: Type::Bool, deserialize_unit: Type::Unit,
        deserialize_str: Type::String, deserialize_string: Type::String,
        deserialize_char: Type::String,
        deserialize_bytes: Type::Bytes, deserialize_byte_buf: Type::Bytes,
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Request> {
        Err(Request::Unsupported("it has no fixed layout (`untagged`, `tag`, `flatten`)".into()))
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, v: V) -> Result<V::Value, Request> {
        self.deserialize_unit(v)
    }

    fn deserialize_newtype_struct<V>(self, _: &str, visitor: V) -> Result<V::Value, Request>
    where
        V: Visitor<'de>,
    {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Request> {
        visitor.visit_some(self.enter(Request::Option, &[])?.probe)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Request> {
        visitor.visit_seq(self.enter(Request::List, &[])?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Request> {
        visitor.visit_map(Entry(self.enter(Request::Map, &[])?))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, v: V) -> Result<V::Value, Request> {
        let is_array = type_name::<V::Value>().starts_with('[');
        let request = if is_array { Request::Array(length) } else { Request::Tuple(length) };
        v.visit_seq(self.enter(request, &[])?)
    }

    fn deserialize_tuple_struct<V>(self, _: &str, length: usize, v: V) -> Result<V::Value, Request>
    where
        V: Visitor<'de>,
    {
        self.deserialize_tuple(length, v)
    }

    fn deserialize_struct<V>(self, _: &str, fields: Names, v: V) -> Result<V::Value, Request>
    where
        V: Visitor<'de>,
    {
        v.visit_map(self.enter(Request::Struct(type_name::<V::Value>(), fields), fields)?)
    }

    fn deserialize_enum<V>(self, _: &str, variants: Names, v: V) -> Result<V::Value, Request>
    where
        V: Visitor<'de>,
    {
        v.visit_enum(self.enter(Request::Enum(type_name::<V::Value>(), variants), variants)?)
    }
}

/// Offers a visitor the one element, field or variant that is on the route.
struct Part<'a> {
    index: usize,
    names: Names,
    probe: Probe<'a>,
}

/// Elements before the wanted one cannot be left out, so they are made of zeros.
impl<'de> SeqAccess<'de> for Part<'_> {
    type Error = Request;

    fn next_element_seed<T>(&mut self, seed: T) -> Result<Option<T::Value>, Request>
    where
        T: DeserializeSeed<'de>,
    {
        static ZEROS: [u8; 4096] = [0; 4096];
        let Some(index) = self.index.checked_sub(1) else {
            return seed.deserialize(self.probe).map(Some);
        };
        self.index = index;
        (seed.deserialize(&mut postcard::Deserializer::from_bytes(&ZEROS)).map(Some))
            .map_err(|_| Request::Unsupported("only a tuple's last part may refuse zeros".into()))
    }
}

impl<'de> MapAccess<'de> for Part<'_> {
    type Error = Request;

    fn next_key_seed<T>(&mut self, seed: T) -> Result<Option<T::Value>, Request>
    where
        T: DeserializeSeed<'de>,
    {
        seed.deserialize(BorrowedStrDeserializer::new(self.names[self.index])).map(Some)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Request> {
        seed.deserialize(self.probe)
    }
}

impl<'de, 'a> EnumAccess<'de> for Part<'a> {
    type Error = Request;
    type Variant = Probe<'a>;

    fn variant_seed<T>(self, seed: T) -> Result<(T::Value, Probe<'a>), Request>
    where
        T: DeserializeSeed<'de>,
    {
        Ok((seed.deserialize(U32Deserializer::<Request>::new(self.index as u32))?, self.probe))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = Request;

    fn unit_variant(self) -> Result<(), Request> {
        Err(Request::Plain(Type::Unit))
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Request> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, v: V) -> Result<V::Value, Request> {
        self.deserialize_tuple(length, v)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, v: V) -> Result<V::Value, Request> {
        v.visit_map(self.enter(Request::StructVariant(fields), fields)?)
    }
}

/// A map's entry, which is a tuple of its key and its value.
struct Entry<'a>(Part<'a>);

impl<'de> MapAccess<'de> for Entry<'_> {
    type Error = Request;

    fn next_key_seed<T>(&mut self, seed: T) -> Result<Option<T::Value>, Request>
    where
        T: DeserializeSeed<'de>,
    {
        self.0.next_element_seed(seed)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Request> {
        seed.deserialize(self.0.probe)
    }
}
