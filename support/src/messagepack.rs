//! Reads the MessagePack that `rmp_serde` writes with field names.
//!
//! `rmp_serde`'s own reader offers every kind of value to every type and field name, and for a whole
//! machine that is more code to compile than the emulation. This one reads only the kind that a type
//! asks for.

use rmp::decode;
use serde::de::value::{BorrowedStrDeserializer, Error, MapAccessDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

type Result<T> = std::result::Result<T, Error>;

const NIL: u8 = 0xc0;

pub fn from_messagepack<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<T> {
    T::deserialize(&mut Reader(bytes))
}

#[cold]
fn expected(what: &str) -> Error {
    de::Error::custom(format_args!("expected {what}"))
}

/// The bytes that are left.
struct Reader<'de>(&'de [u8]);

impl<'de> Reader<'de> {
    fn unsigned(&mut self) -> Result<u64> {
        decode::read_int(&mut self.0).map_err(|_| expected("an unsigned integer"))
    }

    fn signed(&mut self) -> Result<i64> {
        decode::read_int(&mut self.0).map_err(|_| expected("an integer"))
    }

    fn boolean(&mut self) -> Result<bool> {
        decode::read_bool(&mut self.0).map_err(|_| expected("true or false"))
    }

    fn text(&mut self) -> Result<&'de str> {
        let text;
        (text, self.0) = decode::read_str_from_slice(self.0).map_err(|_| expected("a string"))?;
        Ok(text)
    }

    fn bytes(&mut self) -> Result<&'de [u8]> {
        let length = decode::read_bin_len(&mut self.0).map_err(|_| expected("bytes"))?;
        self.0.split_off(..length as usize).ok_or_else(|| expected("more bytes"))
    }

    fn list(&mut self) -> Result<Items<'_, 'de>> {
        let left = decode::read_array_len(&mut self.0).map_err(|_| expected("a list"))?;
        Ok(Items { reader: self, left })
    }

    fn map(&mut self) -> Result<Items<'_, 'de>> {
        let left = decode::read_map_len(&mut self.0).map_err(|_| expected("a map"))?;
        Ok(Items { reader: self, left })
    }
}

/// Methods that read one scalar and hand it to the visitor.
macro_rules! scalars {
    ($read:ident => $visit:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.$read()?)
        }
    )*};
}

/// Methods that too few types call for their size to matter.
macro_rules! left_to_rmp_serde {
    ($($method:ident($($name:ident)?))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($name: &'static str,)? visitor: V) -> Result<V::Value> {
            let value = rmp_serde::Deserializer::new(&mut self.0).$method($($name,)? visitor);
            value.map_err(de::Error::custom)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Reader<'de> {
    type Error = Error;

    scalars!(unsigned => visit_u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    scalars!(signed => visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    scalars!(boolean => visit_bool: deserialize_bool);
    scalars!(text => visit_borrowed_str: deserialize_str deserialize_string deserialize_identifier);
    scalars!(bytes => visit_borrowed_bytes: deserialize_bytes deserialize_byte_buf);
    left_to_rmp_serde! {
        deserialize_any() deserialize_ignored_any() deserialize_unit() deserialize_unit_struct(name)
        deserialize_char() deserialize_f32() deserialize_f64() deserialize_i128() deserialize_u128()
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let [NIL, rest @ ..] = self.0 else { return visitor.visit_some(self) };
        self.0 = rest;
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.list()?.read_all(|items| visitor.visit_seq(items))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.map()?.read_all(|items| visitor.visit_map(items))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }

    /// A variant is its name, or a map from its name to its data.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.text() {
            Ok(name) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            _ => {
                self.map()?.read_all(|items| visitor.visit_enum(MapAccessDeserializer::new(items)))
            }
        }
    }
}

/// The rest of a list or a map.
struct Items<'a, 'de> {
    reader: &'a mut Reader<'de>,
    left: u32,
}

impl Items<'_, '_> {
    fn read_all<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(&mut self)?;
        if self.left == 0 { Ok(value) } else { Err(expected("fewer items")) }
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(&mut *self.reader).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.reader.0.len().min(self.left as usize))
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_key_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value> {
        seed.deserialize(&mut *self.reader)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use serde::{Deserialize, Serialize};
    use serde_bytes::ByteBuf;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Marker;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Wrapper(Option<i16>);

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Variant {
        Unit,
        One(Wrapper),
        Two(u8, bool),
        Named { wide: u128, signed: i64 },
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Everything {
        variants: Vec<Variant>,
        map: BTreeMap<u32, String>,
        bytes: ByteBuf,
        others: ([u8; 3], f32, f64, char, (), Marker),
        last: u64,
    }

    fn everything() -> Everything {
        Everything {
            variants: vec![
                Variant::Unit,
                Variant::One(Wrapper(None)),
                Variant::One(Wrapper(Some(-300))),
                Variant::Two(200, true),
                Variant::Named { wide: u128::MAX - 1, signed: 7 },
            ],
            map: [(70_000, "é".into())].into(),
            bytes: ByteBuf::from([1, 2, 3]),
            others: ([0, 128, 255], 1.5, -0.1, 'x', (), Marker),
            last: u64::MAX,
        }
    }

    fn written(value: &impl Serialize) -> Vec<u8> {
        rmp_serde::to_vec_named(value).unwrap()
    }

    #[test]
    fn every_kind_of_value_reads_back() {
        assert_eq!(from_messagepack(&written(&everything())), Ok(everything()));
    }

    #[test]
    fn unknown_fields_are_passed_over_and_new_ones_default() {
        #[derive(Debug, PartialEq, Deserialize)]
        struct Other {
            last: u64,
            #[serde(default)]
            new: u8,
        }
        assert_eq!(from_messagepack(&written(&everything())), Ok(Other { last: u64::MAX, new: 0 }));
    }

    #[test]
    fn values_that_do_not_fit_are_refused() {
        assert!(from_messagepack::<u8>(&written(&256)).is_err());
        assert!(from_messagepack::<u32>(&written(&-1)).is_err());
        assert!(from_messagepack::<[u8; 2]>(&written(&[1, 2, 3])).is_err());
        assert!(from_messagepack::<[u8; 4]>(&written(&[1, 2, 3])).is_err());
        let whole = written(&everything());
        for length in 0..whole.len() {
            assert!(from_messagepack::<Everything>(&whole[..length]).is_err());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn damage_is_refused_or_read_as_rmp_serde_reads_it(place: prop::sample::Index, byte: u8) {
            let mut bytes = written(&everything());
            *place.get_mut(&mut bytes) = byte;
            if let Ok(ours) = from_messagepack::<Everything>(&bytes) {
                let theirs: Everything = rmp_serde::from_slice(&bytes).unwrap();
                prop_assert_eq!(written(&ours), written(&theirs));
            }
        }
    }
}
