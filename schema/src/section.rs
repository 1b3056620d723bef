//! A section of a save state, in each of its versions.

use std::sync::OnceLock;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Serialize};

use crate::Value;
use crate::read::{Encoding, read};
use crate::schema::Schema;
use crate::write::write;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("has version {found}, from a newer Twinstep; this one reads up to {newest}")]
    Newer { found: u32, newest: u32 },

    #[error("is from an unreleased build of Twinstep, which laid out version {0} differently")]
    Layout(u32),

    #[error("{0}")]
    Damaged(String),
}

/// Says how the bytes of a stored section are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub version: u32,
    /// A hash of the schema without its names. None for the MessagePack of a file of format 1.
    pub layout: Option<u64>,
}

impl Stamp {
    pub const FORMAT_1: Self = Self { version: 1, layout: None };
}

/// Changes a section's contents from one version to the next.
pub type Migration = fn(&mut State);

/// A section's contents, on their way from one version to the next.
pub struct State<'a> {
    pub root: Value,
    pub(crate) schema: &'a Schema,
}

impl State<'_> {
    /// Changes every value of a struct or an enum, named as in the older schema.
    #[track_caller]
    pub fn each<T>(&mut self, type_name: &str, mut change: impl FnMut(&mut Value) -> T) {
        assert!(self.schema.types.contains_key(type_name), "the old schema has no `{type_name}`");
        self.root.each(type_name, &mut |value| _ = change(value));
    }

    /// Gives every value of a struct a new field.
    #[track_caller]
    pub fn add(&mut self, type_name: &str, field: &str, value: impl Into<Value>) {
        let value = value.into();
        self.each(type_name, |holder| _ = holder.add(field, value.clone()));
    }

    #[track_caller]
    pub fn remove(&mut self, type_name: &str, field: &str) {
        self.each(type_name, |holder| holder.remove(field));
    }

    /// Renames a struct's field or an enum's variant.
    #[track_caller]
    pub fn rename(&mut self, type_name: &str, old: &str, new: &str) {
        self.each(type_name, |holder| _ = holder.rename(old, new));
    }
}

pub struct Section {
    pub name: &'static str,
    pub(crate) schemas: &'static [&'static str],
    pub(crate) migrations: &'static [Migration],
    stamp: OnceLock<Stamp>,
}

impl Section {
    /// `schemas` has the text of each version from 1 on, and `migrations` the steps between them.
    pub const fn new(
        name: &'static str,
        schemas: &'static [&'static str],
        migrations: &'static [Migration],
    ) -> Self {
        assert!(schemas.len() == migrations.len() + 1, "each new version takes one migration");
        Self { name, schemas, migrations, stamp: OnceLock::new() }
    }

    /// The stamp of the current version.
    pub fn stamp(&self) -> Stamp {
        *self.stamp.get_or_init(|| {
            let version = self.schemas.len() as u32;
            Stamp { version, layout: Some(self.schema(version).layout()) }
        })
    }

    pub(crate) fn schema(&self, version: u32) -> Schema {
        Schema::parse(self.schemas[version as usize - 1])
            .unwrap_or_else(|fault| panic!("section `{}`, version {version}: {fault}", self.name))
    }

    /// Bytes of any version, as a tree of the current one.
    pub fn to_value(&self, stamp: Stamp, bytes: &[u8]) -> Result<Value, Error> {
        let newest = self.stamp().version;
        match stamp.version {
            0 => return Err(Error::Damaged("there is no version 0".into())),
            found if found > newest => return Err(Error::Newer { found, newest }),
            _ => {}
        }
        let mut schema = self.schema(stamp.version);
        let encoding = match stamp.layout {
            None => Encoding::MessagePack,
            Some(layout) if layout == schema.layout() => Encoding::Postcard,
            Some(_) => return Err(Error::Layout(stamp.version)),
        };
        let mut root = read(&schema, encoding, bytes).map_err(Error::Damaged)?;
        for version in stamp.version..newest {
            let mut state = State { root, schema: &schema };
            self.migrations[version as usize - 1](&mut state);
            let migrated = state.root;
            // Reading it back gives the next migration its own schema's names, and no `ZERO`.
            schema = self.schema(version + 1);
            let bytes = write_exactly(&schema, &migrated)?;
            root = read(&schema, Encoding::Postcard, &bytes).map_err(Error::Damaged)?;
        }
        Ok(root)
    }

    /// A tree of the current version, as bytes for [`decode`].
    pub fn to_bytes(&self, value: &Value) -> Result<Vec<u8>, Error> {
        write_exactly(&self.schema(self.stamp().version), value)
    }
}

fn write_exactly(schema: &Schema, value: &Value) -> Result<Vec<u8>, Error> {
    let (bytes, faults) = write(schema, value);
    faults.into_iter().next().map_or(Ok(bytes), |fault| Err(Error::Damaged(fault)))
}

/// Appends `value` to `out`.
pub fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) {
    postcard::serialize_with_flavor(value, Append(out)).expect("plain data, written to memory");
}

pub fn to_bytes<T: Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(value, &mut bytes);
    bytes
}

pub fn decode<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<T, Error> {
    let (value, rest) =
        postcard::take_from_bytes(bytes).map_err(explain).map_err(Error::Damaged)?;
    expect_end(rest).map_err(Error::Damaged)?;
    Ok(value)
}

#[expect(clippy::needless_pass_by_value, reason = "for `map_err`")]
pub(crate) fn explain(error: postcard::Error) -> String {
    match error {
        postcard::Error::DeserializeUnexpectedEnd => "it is cut short".into(),
        _ => "it holds a value that cannot be".into(),
    }
}

pub(crate) fn expect_end(rest: &[u8]) -> Result<(), String> {
    if rest.is_empty() { Ok(()) } else { Err(format!("{} bytes are left over", rest.len())) }
}

/// Output to a buffer that the caller keeps, with a whole memory in one copy.
struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
