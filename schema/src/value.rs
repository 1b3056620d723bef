//! A saved value with its names, as a migration sees it.
//!
//! A value has been checked against its schema before a migration gets it, so the methods here panic
//! only where the migration is wrong about that schema. The schema does not fix numbers, or the
//! length of a list or of bytes: a migration copes with any.

use std::ops::{Index, IndexMut};

use crate::schema::Integer;

/// Zero, false, empty, `None` or the first variant, in every part of whatever type the new schema has.
pub const ZERO: Value = Value::Zero;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// See [`ZERO`].
    Zero,
    /// `None`, or the data of a variant that has none. `Some(x)` is just `x`.
    Nil,
    Bool(bool),
    /// With the type that it was read as, so that narrowing a field takes a migration.
    Integer(i128, Option<Integer>),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// A list, array or tuple. A map is a list of `[key, value]`.
    List(Vec<Value>),
    Struct {
        /// The name of its type in the schema that it was read by, or nothing.
        of: String,
        fields: Vec<(String, Value)>,
        /// Fields that it lacks are [`ZERO`].
        rest_is_zero: bool,
    },
    Variant {
        of: String,
        name: String,
        data: Box<Value>,
    },
}

impl Value {
    /// A new struct with these fields, given as `json!({...})`, and [`ZERO`] in the others.
    pub fn zero_but(fields: impl Into<Self>) -> Self {
        let fields = std::mem::take(fields.into().fields());
        Self::Struct { of: String::new(), fields, rest_is_zero: true }
    }

    /// A new struct with exactly these fields.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self::Struct { of: String::new(), fields, rest_is_zero: false }
    }

    /// A variant with data. One without can be given as its name alone.
    pub fn variant(name: &str, data: impl Into<Self>) -> Self {
        Self::Variant { of: String::new(), name: name.into(), data: Box::new(data.into()) }
    }

    #[track_caller]
    pub fn add(&mut self, name: &str, value: impl Into<Self>) -> &mut Self {
        let fields = self.fields();
        assert!(fields.iter().all(|field| field.0 != name), "there is a field `{name}` already");
        fields.push((name.into(), value.into()));
        self
    }

    #[track_caller]
    pub fn set(&mut self, name: &str, value: impl Into<Self>) -> &mut Self {
        self[name] = value.into();
        self
    }

    #[track_caller]
    pub fn remove(&mut self, name: &str) -> Self {
        let at = self.position(name);
        self.fields().remove(at).1
    }

    /// Renames a field of a struct. Of an enum, it renames the variant if the value is that one.
    #[track_caller]
    pub fn rename(&mut self, old: &str, new: &str) -> &mut Self {
        if let Self::Variant { name, .. } = self {
            if name == old {
                *name = new.into();
            }
            return self;
        }
        let value = self.remove(old);
        self.add(new, value)
    }

    /// The data of an enum's value, if it is the variant `wanted`.
    pub fn data_of(&mut self, wanted: &str) -> Option<&mut Self> {
        match self {
            Self::Variant { name, data, .. } if name == wanted => Some(data),
            _ => None,
        }
    }

    /// An option's contents.
    pub fn some(&mut self) -> Option<&mut Self> {
        (!matches!(self, Self::Nil)).then_some(self)
    }

    #[track_caller]
    pub fn items(&mut self) -> &mut Vec<Self> {
        let Self::List(items) = self else { panic!("not a list") };
        items
    }

    #[track_caller]
    pub fn bytes(&mut self) -> &mut Vec<u8> {
        let Self::Bytes(bytes) = self else { panic!("not bytes") };
        bytes
    }

    #[track_caller]
    pub fn int(&self) -> i128 {
        let Self::Integer(value, _) = self else { panic!("not an integer") };
        *value
    }

    #[track_caller]
    pub fn is_true(&self) -> bool {
        let Self::Bool(value) = self else { panic!("not a bool") };
        *value
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        let Self::Text(text) = self else { panic!("not a string") };
        text
    }

    /// The value at a path of fields and indices, such as `iop.cards.0.pages`.
    pub fn get(&self, path: &str) -> Option<&Self> {
        path.split('.').try_fold(self, |value, step| match value {
            Self::List(items) => items.get(step.parse::<usize>().ok()?),
            Self::Struct { fields, .. } => Some(&fields.iter().find(|field| field.0 == step)?.1),
            _ => None,
        })
    }

    /// Visits the values of one type, inner ones first.
    pub fn each(&mut self, wanted: &str, visit: &mut dyn FnMut(&mut Self)) {
        match self {
            Self::List(items) => items.iter_mut().for_each(|item| item.each(wanted, visit)),
            Self::Struct { fields, .. } => fields.iter_mut().for_each(|f| f.1.each(wanted, visit)),
            Self::Variant { data, .. } => data.each(wanted, visit),
            _ => {}
        }
        if matches!(self, Self::Struct { of, .. } | Self::Variant { of, .. } if of == wanted) {
            visit(self);
        }
    }

    #[track_caller]
    fn fields(&mut self) -> &mut Vec<(String, Self)> {
        let Self::Struct { fields, .. } = self else { panic!("not a struct") };
        fields
    }

    #[track_caller]
    fn position(&self, name: &str) -> usize {
        let Self::Struct { fields, .. } = self else { panic!("no struct, so no field `{name}`") };
        let Some(at) = fields.iter().position(|field| field.0 == name) else {
            panic!("no field `{name}`")
        };
        at
    }
}

/// By a path, as for [`Value::get`].
impl Index<&str> for Value {
    type Output = Self;

    #[track_caller]
    fn index(&self, path: &str) -> &Self {
        let Some(value) = self.get(path) else { panic!("there is no `{path}`") };
        value
    }
}

impl IndexMut<&str> for Value {
    #[track_caller]
    fn index_mut(&mut self, path: &str) -> &mut Self {
        let mut value = self;
        for step in path.split('.') {
            value = if let Ok(at) = step.parse::<usize>() {
                &mut value.items()[at]
            } else {
                let at = value.position(step);
                &mut value.fields()[at].1
            };
        }
        value
    }
}

macro_rules! from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Value {
            fn from(value: $integer) -> Self {
                Self::Integer(value as i128, None)
            }
        }
    )*};
}
from_integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128);

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nil, T::into)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(T::into).collect())
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

/// An object is a struct, or a variant with its data: `{"Until": {"cycle": 0}}`.
impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Nil,
            Json::Bool(value) => value.into(),
            Json::Number(number) => (number.as_i128())
                .map_or_else(|| Self::Float(number.as_f64().unwrap_or(f64::NAN)), Self::from),
            Json::String(text) => Self::Text(text),
            Json::Array(items) => items.into(),
            Json::Object(fields) => {
                Self::record(fields.iter().map(|(name, value)| (&**name, value.clone().into())))
            }
        }
    }
}
