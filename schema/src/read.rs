//! Reading bytes into a [`Value`], by a schema.

use std::cell::Cell;
use std::fmt;

use serde::Deserialize;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use serde_bytes::ByteBuf;

use crate::Value;
use crate::schema::{Members, Schema, Type};

/// A value takes far more memory than its byte in a file. A whole machine has some tens of thousands.
const MOST_VALUES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Postcard,
    /// With the names of fields and variants, as files of format 1 have it.
    MessagePack,
}

pub fn read(schema: &Schema, encoding: Encoding, bytes: &[u8]) -> Result<Value, String> {
    let reading = Reading { schema, encoding, values: Cell::new(0) };
    let root = Reader { reading: &reading, of: &schema.root };
    match encoding {
        Encoding::MessagePack => (root
            .deserialize(&mut rmp_serde::Deserializer::from_read_ref(bytes)))
        .map_err(|error| error.to_string()),
        Encoding::Postcard => {
            let mut input = postcard::Deserializer::from_bytes(bytes);
            let value = root.deserialize(&mut input).map_err(crate::section::explain)?;
            crate::section::expect_end(input.finalize().map_err(crate::section::explain)?)?;
            Ok(value)
        }
    }
}

struct Reading<'a> {
    schema: &'a Schema,
    encoding: Encoding,
    values: Cell<usize>,
}

/// Reads one value of type `of`.
#[derive(Clone, Copy)]
struct Reader<'a> {
    reading: &'a Reading<'a>,
    of: &'a Type,
}

impl<'a> Reader<'a> {
    fn inner(self, of: &'a Type) -> Self {
        Self { of, ..self }
    }

    fn resolved(self) -> &'a Type {
        self.reading.schema.resolve(self.of)
    }

    fn type_name(self) -> String {
        if let Type::Named(name) = self.of { name.clone() } else { String::new() }
    }

    fn a_struct(self, members: &Members, values: Vec<Value>) -> Value {
        let fields = members.iter().map(|member| member.0.clone()).zip(values).collect();
        Value::Struct { of: self.type_name(), fields, rest_is_zero: false }
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        if self.reading.values.replace(self.reading.values.get() + 1) == MOST_VALUES {
            return Err(Error::custom(format_args!("more than {MOST_VALUES} values")));
        }
        match self.resolved() {
            Type::Unit => <()>::deserialize(input).map(|()| Value::Nil),
            Type::Bool => bool::deserialize(input).map(Value::Bool),
            &Type::Integer(integer) => {
                let value = match (integer.signed, integer.bits) {
                    (false, 8) => u8::deserialize(input)?.into(),
                    (true, 8) => i8::deserialize(input)?.into(),
                    (false, 128) => u128::deserialize(input)? as i128,
                    (true, 128) => i128::deserialize(input)?,
                    (false, _) => u64::deserialize(input)?.into(),
                    (true, _) => i64::deserialize(input)?.into(),
                };
                if !integer.holds(value) {
                    return Err(Error::custom(format_args!("{value} is no {integer}")));
                }
                Ok(Value::Integer(value, Some(integer)))
            }
            Type::F32 => f32::deserialize(input).map(|value| Value::Float(value.into())),
            Type::F64 => f64::deserialize(input).map(Value::Float),
            Type::String => String::deserialize(input).map(Value::Text),
            Type::Bytes => ByteBuf::deserialize(input).map(|bytes| Value::Bytes(bytes.into_vec())),
            Type::Option(_) => input.deserialize_option(self),
            Type::List(_) => input.deserialize_seq(self),
            Type::Map(_) => input.deserialize_map(self),
            Type::Array(_, length) => input.deserialize_tuple(*length, self),
            Type::Tuple(items) => input.deserialize_tuple(items.len(), self),
            Type::Struct(fields) => match self.reading.encoding {
                Encoding::Postcard => input.deserialize_tuple(fields.len(), self),
                Encoding::MessagePack => input.deserialize_map(self),
            },
            Type::Enum(_) => input.deserialize_enum("", &[], self),
            Type::Named(_) => unreachable!("a name stands for a struct or an enum"),
        }
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.of)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        self.inner(self.resolved().parts()[0]).deserialize(input)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        let types = match self.resolved() {
            Type::List(item) => {
                while let Some(item) = input.next_element_seed(self.inner(item))? {
                    items.push(item);
                }
                return Ok(Value::List(items));
            }
            Type::Array(item, length) => vec![&**item; *length],
            of @ (Type::Tuple(_) | Type::Struct(_)) => of.parts(),
            _ => return Err(Error::custom(format_args!("a list in place of {}", self.of))),
        };
        for of in types {
            let item = input.next_element_seed(self.inner(of))?;
            items.push(item.ok_or_else(|| Error::invalid_length(items.len(), &self))?);
        }
        Ok(match self.resolved() {
            Type::Struct(fields) => self.a_struct(fields, items),
            _ => Value::List(items),
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        match self.resolved() {
            Type::Map(pair) => {
                let (key, value) = (self.inner(&pair[0]), self.inner(&pair[1]));
                while let Some((key, value)) = input.next_entry_seed(key, value)? {
                    items.push([key, value].into());
                }
                Ok(Value::List(items))
            }
            Type::Struct(fields) => {
                for (name, of) in fields {
                    if input.next_key::<&str>()? != Some(name) {
                        return Err(Error::custom(format_args!("{} lacks `{name}`", self.of)));
                    }
                    items.push(input.next_value_seed(self.inner(of))?);
                }
                Ok(self.a_struct(fields, items))
            }
            _ => Err(Error::custom(format_args!("a map in place of {}", self.of))),
        }
    }

    fn visit_enum<A: EnumAccess<'de>>(self, input: A) -> Result<Value, A::Error> {
        let Type::Enum(variants) = self.resolved() else { unreachable!("only asked of an enum") };
        let (variant, data) = match self.reading.encoding {
            Encoding::Postcard => {
                let (index, data) = input.variant::<u32>()?;
                (variants.get(index as usize), data)
            }
            Encoding::MessagePack => {
                let (name, data) = input.variant::<&str>()?;
                (variants.iter().find(|variant| variant.0 == name), data)
            }
        };
        let (name, of) =
            variant.ok_or_else(|| Error::custom(format_args!("no such variant of {}", self.of)))?;
        let data = match of {
            Type::Unit => data.unit_variant().map(|()| Value::Nil)?,
            _ => data.newtype_variant_seed(self.inner(of))?,
        };
        Ok(Value::Variant { of: self.type_name(), name: name.clone(), data: data.into() })
    }
}
