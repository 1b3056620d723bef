//! Writing a [`Value`] by a schema, which it has to fit exactly.

use serde_bytes::Bytes;

use crate::schema::{Members, Schema, Type};
use crate::{Value, ZERO, encode};

/// The bytes of `value`, and each place where it does not fit.
pub fn write(schema: &Schema, value: &Value) -> (Vec<u8>, Vec<String>) {
    let mut writer =
        Writer { schema, out: Vec::new(), place: ("the root", ""), faults: Vec::new() };
    writer.value(&schema.root, value);
    (writer.out, writer.faults)
}

struct Writer<'a> {
    schema: &'a Schema,
    out: Vec<u8>,
    /// The innermost named type, and its member.
    place: (&'a str, &'a str),
    faults: Vec<String>,
}

impl<'a> Writer<'a> {
    fn fault(&mut self, fault: &str) {
        let fault = format!("{} `{}`: {fault}", self.place.0, self.place.1);
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    fn value(&mut self, of: &'a Type, value: &Value) {
        let out = &mut self.out;
        match (of, value) {
            (Type::Named(name), _) => {
                let outer = std::mem::replace(&mut self.place, (name, ""));
                self.value(self.schema.resolve(of), value);
                self.place = outer;
            }
            (_, Value::Zero) => self.zero(of),
            (Type::Unit, Value::Nil) => {}
            (Type::Bool, Value::Bool(value)) => encode(value, out),
            (&Type::Integer(integer), &Value::Integer(value, was)) => {
                match (integer.signed, integer.bits) {
                    (_, 8) => out.push(value as u8),
                    (true, _) => encode(&value, out),
                    (false, _) => encode(&(value as u128), out),
                }
                if let Some(was) = was.filter(|&was| !integer.holds_every(was)) {
                    self.fault(&format!("was {was}, and is now {integer}"));
                } else if !integer.holds(value) {
                    self.fault(&format!("{value} is no {integer}"));
                }
            }
            (Type::F32, &Value::Float(value)) => encode(&(value as f32), out),
            (Type::F64, Value::Float(value)) => encode(value, out),
            (Type::String, Value::Text(text)) => encode(text, out),
            (Type::Bytes, Value::Bytes(bytes)) => encode(Bytes::new(bytes), out),
            (Type::Option(_), Value::Nil) => encode(&false, out),
            (Type::Option(item), _) => {
                encode(&true, out);
                self.value(item, value);
            }
            (Type::List(of), Value::List(items)) => {
                encode(&items.len(), out);
                for item in items {
                    self.value(of, item);
                }
            }
            (Type::Map(pair), Value::List(entries)) => {
                encode(&entries.len(), out);
                for entry in entries {
                    self.tuple(&**pair, entry);
                }
            }
            (Type::Array(of, length), Value::List(items)) if items.len() == *length => {
                for item in items {
                    self.value(of, item);
                }
            }
            (Type::Tuple(types), _) => self.tuple(types, value),
            (Type::Struct(members), Value::Struct { fields, rest_is_zero, .. }) => {
                self.fields(members, fields, *rest_is_zero);
            }
            (Type::Enum(variants), Value::Variant { name, data, .. }) => {
                self.variant(variants, name, data);
            }
            (Type::Enum(variants), Value::Text(name)) => self.variant(variants, name, &Value::Nil),
            (Type::Enum(variants), Value::Struct { fields, .. }) if fields.len() == 1 => {
                self.variant(variants, &fields[0].0, &fields[0].1);
            }
            _ => self.fault(&format!("the value does not fit the type ({})", of.kind())),
        }
    }

    fn tuple(&mut self, types: &'a [Type], value: &Value) {
        match value {
            Value::Zero => {
                for of in types {
                    self.zero(of);
                }
            }
            Value::List(items) if items.len() == types.len() => {
                types.iter().zip(items).for_each(|(of, item)| self.value(of, item));
            }
            _ => self.fault(&format!("the value is no tuple of {}", types.len())),
        }
    }

    fn fields(&mut self, members: &'a Members, fields: &[(String, Value)], rest_is_zero: bool) {
        for (name, _) in fields {
            if members.iter().all(|member| member.0 != *name) {
                self.fault(&format!("the old field `{name}` is neither removed nor renamed"));
            }
        }
        let outer = self.place;
        for (name, of) in members {
            self.place.1 = name;
            match fields.iter().find(|field| field.0 == *name) {
                Some((_, value)) => self.value(of, value),
                None if rest_is_zero => self.zero(of),
                None => self.fault("the field gets no value"),
            }
        }
        self.place = outer;
    }

    fn variant(&mut self, variants: &'a Members, name: &str, data: &Value) {
        let Some(index) = variants.iter().position(|variant| variant.0 == name) else {
            return self.fault(&format!("the old variant `{name}` is not replaced"));
        };
        encode(&index, &mut self.out);
        self.place.1 = &variants[index].0;
        self.value(&variants[index].1, data);
    }

    fn zero(&mut self, of: &'a Type) {
        match self.schema.resolve(of) {
            Type::Unit => {}
            Type::F32 => encode(&0_f32, &mut self.out),
            Type::F64 => encode(&0_f64, &mut self.out),
            Type::Array(item, length) => (0..*length).for_each(|_| self.zero(item)),
            of @ (Type::Tuple(_) | Type::Struct(_)) => {
                of.parts().into_iter().for_each(|part| self.zero(part));
            }
            Type::Enum(variants) => self.variant(variants, &variants[0].0, &ZERO),
            _ => self.out.push(0),
        }
    }
}
