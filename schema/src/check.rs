//! The test that a section's Rust type, its schemas and its migrations agree.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;

use crate::schema::{Members, Schema, Type};
use crate::trace::trace;
use crate::write::write;
use crate::{Section, State, Value};

/// Panics unless `T` is the section's current version and the migrations lead to it.
///
/// With `TWINSTEP_UPDATE` set, it first writes the current version's schema to `path`.
pub fn check<T: DeserializeOwned>(section: &Section, path: &str) {
    let fault = if std::env::var_os("TWINSTEP_UPDATE").is_some() {
        let text = schema_of::<T>();
        if std::fs::read_to_string(path).ok().as_ref() != Some(&text) {
            std::fs::write(path, &text).unwrap_or_else(|error| panic!("{path}: {error}"));
        }
        find_fault_with::<T>(section, &text)
    } else {
        find_fault::<T>(section)
    };
    if let Some(fault) = fault {
        panic!(
            "section `{}` ({path}): {fault}\nSee \"Changing what is saved\" in docs/file-formats.md.",
            section.name
        );
    }
}

/// The text of the schema that `T` has.
pub fn schema_of<T: DeserializeOwned>() -> String {
    trace::<T>().unwrap_or_else(|fault| panic!("{fault}")).to_string()
}

/// Why [`check`] would fail.
pub fn find_fault<T: DeserializeOwned>(section: &Section) -> Option<String> {
    find_fault_with::<T>(section, section.schemas[section.migrations.len()])
}

fn find_fault_with<T: DeserializeOwned>(section: &Section, current: &str) -> Option<String> {
    let run = || {
        let (declared, code) = (Schema::parse(current)?, trace::<T>()?);
        compare([&declared, &code], [&declared.root, &code.root], "the root")?;
        let older = (1..section.schemas.len()).map(|version| section.schema(version as u32));
        let schemas: Vec<_> = older.chain([declared]).collect();
        for (index, migrate) in section.migrations.iter().enumerate() {
            let mut faults = BTreeSet::new();
            for root in samples(&schemas[index]) {
                let mut state = State { root, schema: &schemas[index] };
                migrate(&mut state);
                faults.extend(write(&schemas[index + 1], &state.root).1);
            }
            if !faults.is_empty() {
                let faults = Vec::from_iter(faults).join("\n  ");
                return Err(format!(
                    "the migration to version {} falls short:\n  {faults}",
                    index + 2
                ));
            }
        }
        Ok(())
    };
    run().err()
}

/// Compares a declared type with the code's. Names may differ, but none may have moved.
fn compare(schemas: [&Schema; 2], types: [&Type; 2], place: &str) -> Result<(), String> {
    let place = if let Type::Named(name) = types[1] { name } else { place };
    let [declared, code] = [0, 1].map(|side| schemas[side].resolve(types[side]));
    let has_moved = |old: &Members, new: &Members| {
        let is_declared = |name: &String| old.iter().any(|member| member.0 == *name);
        old.iter().zip(new).any(|(old, new)| old.0 != new.0 && is_declared(&new.0))
    };
    let same = declared.kind() == code.kind()
        && declared.parts().len() == code.parts().len()
        && match (declared, code) {
            (Type::Struct(old), Type::Struct(new)) | (Type::Enum(old), Type::Enum(new)) => {
                !has_moved(old, new)
            }
            _ => true,
        };
    if !same {
        return Err(format!(
            "in {place}, the schema has\n  {declared}\nand the code has\n  {code}"
        ));
    }
    let mut parts = declared.parts().into_iter().zip(code.parts());
    parts.try_for_each(|(declared, code)| compare(schemas, [declared, code], place))
}

/// Values of the schema that between them have every variant, with options and lists full and empty.
fn samples(schema: &Schema) -> Vec<Value> {
    let mut sampler = Sampler { schema, full: false, turns: BTreeMap::new() };
    let mut samples = vec![sampler.sample(&schema.root)];
    (sampler.full, sampler.turns) = (true, BTreeMap::new());
    loop {
        samples.push(sampler.sample(&schema.root));
        if sampler.turns.iter().all(|(&name, &turns)| turns >= schema.types[name].parts().len()) {
            return samples;
        }
    }
}

struct Sampler<'a> {
    schema: &'a Schema,
    /// Each option and list has an item.
    full: bool,
    /// How many values of each enum have been made. They take its variants in turn.
    turns: BTreeMap<&'a str, usize>,
}

impl<'a> Sampler<'a> {
    fn sample(&mut self, of: &'a Type) -> Value {
        let type_name = if let Type::Named(name) = of { name } else { "" };
        match self.schema.resolve(of) {
            Type::Bool => self.full.into(),
            &Type::Integer(integer) => Value::Integer(self.full.into(), Some(integer)),
            Type::F32 | Type::F64 => Value::Float(0.0),
            Type::String => "".into(),
            Type::Bytes => Value::Bytes(Vec::new()),
            Type::Option(item) if self.full => self.sample(item),
            Type::List(item) if self.full => [self.sample(item)].into(),
            Type::Map(pair) if self.full => [pair.each_ref().map(|of| self.sample(of))].into(),
            Type::List(_) | Type::Map(_) => Value::List(Vec::new()),
            Type::Unit | Type::Option(_) | Type::Named(_) => Value::Nil,
            Type::Array(item, length) => {
                Value::List((0..*length).map(|_| self.sample(item)).collect())
            }
            Type::Tuple(items) => Value::List(items.iter().map(|of| self.sample(of)).collect()),
            Type::Struct(fields) => Value::Struct {
                of: type_name.into(),
                fields: fields.iter().map(|(name, of)| (name.clone(), self.sample(of))).collect(),
                rest_is_zero: false,
            },
            Type::Enum(variants) => {
                let turns = self.turns.entry(type_name).or_default();
                let (name, of) = &variants[*turns % variants.len()];
                *turns += 1;
                let data = self.sample(of).into();
                Value::Variant { of: type_name.into(), name: name.clone(), data }
            }
        }
    }
}
