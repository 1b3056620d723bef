//! Fits the arguments that a person has typed to what is known of a function, and gives each its slot.

use twinstep_float::F32;
use twinstep_formats::DebugInfo;
use twinstep_formats::debug_info::{TypeId, TypeKind};
use twinstep_pack::__private::{ARENA, Declaration, Passing, Shape};

use super::arguments::{Typed, conform, parse_argument, parse_integer, parse_words};
use crate::abi::{A0, Slot};
use crate::program::code;
use crate::program::image::{Image, Located};
use crate::types::prototype::{Certainty, Class, Parameter, Prototype};
use crate::{Error, Result};

/// Their slots must fit above the call's stack.
const MOST_ARGUMENTS: usize = 1000;
/// A buffer is made as large as what its parameter points to, up to this.
const MOST_PADDING: u32 = 0x1_0000;

/// What goes into one slot.
pub struct Filled {
    pub slot: Slot,
    pub value: Typed,
    /// The index of the argument that it is, or is part of. `None` is the room for a large result.
    pub argument: Option<usize>,
}

/// The arguments of one call.
pub struct Fitter<'a> {
    pub image: &'a Image,
    pub function: &'a Located,
    /// The function as the person has named it.
    pub name: &'a str,
    pub texts: &'a [&'a str],
}

impl Fitter<'_> {
    /// A pack's declaration comes first, then the prototype. With neither, each argument has the
    /// type that it is written in.
    pub fn fit(
        &self,
        declared: Option<&Declaration>,
        prototype: Option<&Prototype>,
    ) -> Result<Vec<Filled>> {
        let given = self.texts.len();
        if given > MOST_ARGUMENTS {
            return Err(Error::about(self.name, "at most 1000 arguments can be passed"));
        }
        match (declared, prototype) {
            (Some(declared), _) => self.as_declared(declared),
            (_, Some(prototype)) => match prototype.certainty {
                Certainty::MayLackThis if given + 1 == prototype.parameters.len() => {
                    let parameters = prototype.parameters[1..].to_vec();
                    self.as_described(&Prototype { parameters, ..prototype.clone() })
                }
                Certainty::MayHaveMore if given == 0 && prototype.parameters.is_empty() => {
                    self.as_written()
                }
                Certainty::MayHaveMore if given > prototype.parameters.len() => self.as_written(),
                _ => self.as_described(prototype),
            },
            _ => self.as_written(),
        }
    }

    fn in_order(&self, values: Vec<Typed>) -> Vec<Filled> {
        let mut free = self.image.abi.slots();
        let fill = |(index, value)| Filled {
            slot: free.next(matches!(value, Typed::Float(_))),
            value,
            argument: Some(index),
        };
        values.into_iter().enumerate().map(fill).collect()
    }

    fn as_declared(&self, declared: &Declaration) -> Result<Vec<Filled>> {
        let parse = |(index, text): (usize, &&str)| {
            let parameter = declared.parameters.get().get(index);
            let target = parameter.and_then(|it| match (it.passing, &it.layout.shape) {
                (Passing::Value, Shape::Pointer(target)) => Some(target()),
                (Passing::Value, _) => None,
                _ => Some(it.layout),
            });
            let is_float_at = |offset: u32| {
                let leaf = target.and_then(|it| it.leaf_at(offset.checked_rem(it.size)?));
                leaf.is_some_and(|(.., leaf)| leaf.is_float())
            };
            parse_words(self.image, text, &is_float_at)
        };
        let values = self.texts.iter().enumerate().map(parse).collect::<Result<_>>()?;
        Ok(self.in_order(conform(self.name, values, declared)?))
    }

    fn as_written(&self) -> Result<Vec<Filled>> {
        let values = self.texts.iter().map(|text| parse_argument(self.image, text));
        let filled = self.in_order(values.collect::<Result<_>>()?);
        let words: Vec<_> = code::words(self.image.code(self.function).unwrap_or(&[])).collect();
        let is_given = |&number: &usize| filled.iter().any(|it| it.slot == Slot::Fpr(number));
        match float_arguments(&words).into_iter().find(|number| !is_given(number)) {
            Some(number) => Err(Error::about(
                self.name,
                format!("it reads a float from f{number} and is given none; write 5 as 5.0"),
            )),
            None => Ok(filled),
        }
    }

    fn as_described(&self, prototype: &Prototype) -> Result<Vec<Filled>> {
        let (info, abi) = (self.image.debug_info(), self.image.abi);
        let extra = self.texts.len().checked_sub(prototype.parameters.len());
        let Some(extra) = extra.filter(|&extra| extra == 0 || prototype.is_variadic) else {
            let names = prototype.parameters.iter().map(|parameter| parameter.name.as_str());
            let names: Vec<_> = names.chain(prototype.is_variadic.then_some("...")).collect();
            let (name, names, given) = (self.name, names.join(", "), self.texts.len());
            return Err(Error::of(format!(
                "{name} takes ({names}), and {given} arguments were given"
            )));
        };
        let mut filled = Vec::new();
        if let Some(result) = prototype.result.filter(|result| result.size > 16) {
            let value = Typed::Buffer(self.padded(Vec::new(), result.size)?);
            filled.push(Filled { slot: Slot::Gpr(A0), value, argument: None });
        }
        let carriages = prototype.carriages(info, abi, extra);
        for (index, (text, carriage)) in self.texts.iter().zip(carriages).enumerate() {
            let parameter = prototype.parameters.get(index);
            let value = match parameter {
                Some(parameter) => self.typed(text.trim(), parameter)?,
                None => promoted(text, parse_argument(self.image, text)?),
            };
            let is_struct = parameter.is_some_and(|it| it.ty.class == Class::Aggregate);
            let values = match value {
                Typed::Buffer(bytes) if is_struct && !carriage.by_address => {
                    let word =
                        |bytes: &[u8]| bytes.iter().rfold(0, |n, &it| n << 8 | u64::from(it));
                    bytes.chunks(8).map(word).map(Typed::Integer).collect()
                }
                value => vec![value],
            };
            let values = values.into_iter().chain(std::iter::repeat(Typed::Integer(0)));
            let fill = |(slot, value)| Filled { slot, value, argument: Some(index) };
            filled.extend(carriage.slots.into_iter().zip(values).map(fill));
        }
        Ok(filled)
    }

    fn typed(&self, text: &str, parameter: &Parameter) -> Result<Typed> {
        let (info, ty) = (self.image.debug_info(), parameter.ty);
        let refuse = |cause: &str| {
            Err(Error::about(self.name, format!("its parameter `{}` {cause}", parameter.name)))
        };
        let contents = ty.id.map(|id| match info[id].kind {
            TypeKind::Pointer(target) => target,
            _ => id,
        });
        let is_float_at = |offset: u32| {
            contents.is_some_and(|id| has_float_at(info, id, offset % info[id].size.max(1)))
        };
        let written = parse_words(self.image, text, &is_float_at)?;
        match (ty.class, written, parse_integer(text)) {
            (Class::Float, _, Some(number)) => Ok(Typed::Float(F32::from_f32(number as f32))),
            (Class::Double, _, Some(number)) => Ok(Typed::Integer((number as f64).to_bits())),
            (Class::Float, float @ Typed::Float(_), _) => Ok(float),
            (Class::Double, float @ Typed::Float(_), _) => Ok(promoted(text, float)),
            (Class::Float | Class::Double, ..) => refuse("is a float"),
            (Class::Aggregate, Typed::Buffer(bytes), _) => {
                if bytes.len() > ty.size.next_multiple_of(4) as usize {
                    return refuse(&format!("has only {} bytes", ty.size));
                }
                self.padded(bytes, ty.size).map(Typed::Buffer)
            }
            (Class::Aggregate, ..) => refuse("is a struct: give its words, as in [1,2.5]"),
            (_, Typed::Float(_), _) => refuse("is not a float"),
            (Class::Integer { signed }, _, Some(number)) => match fit(number, ty.size, signed) {
                Some(register) => Ok(Typed::Integer(register)),
                None => refuse(&format!("has {} bits, too few for {text}", ty.size * 8)),
            },
            (Class::Pointer, Typed::Buffer(bytes), _) => {
                let size = contents.map_or(0, |id| info[id].size);
                self.padded(bytes, size.min(MOST_PADDING)).map(Typed::Buffer)
            }
            (_, written, _) => Ok(written),
        }
    }

    fn padded(&self, mut bytes: Vec<u8>, size: u32) -> Result<Vec<u8>> {
        if size as usize > ARENA.len() {
            return Err(Error::about(self.name, "the arguments take more than 320 KB"));
        }
        bytes.resize(bytes.len().max(size as usize), 0);
        Ok(bytes)
    }
}

/// A float as C passes it for `...`: as a double.
fn promoted(text: &str, value: Typed) -> Typed {
    match value {
        Typed::Float(float) => {
            Typed::Integer(text.trim().parse().unwrap_or(float.to_f64()).to_bits())
        }
        other => other,
    }
}

/// An integer of `size` bytes as a register holds it. It may be written with either sign.
fn fit(number: i128, size: u32, signed: bool) -> Option<u64> {
    let width = size.clamp(1, 8) * 8;
    let high = (number as u64) << (64 - width);
    // The EE keeps every 32-bit value sign-extended, unsigned ones too.
    let extends_sign = signed || width == 32;
    let register =
        if extends_sign { (high as i64 >> (64 - width)) as u64 } else { high >> (64 - width) };
    (-(1 << (width - 1))..1 << width).contains(&number).then_some(register)
}

fn has_float_at(info: &DebugInfo, id: TypeId, offset: u32) -> bool {
    match &info[id].kind {
        TypeKind::Array { element, .. } => {
            has_float_at(info, *element, offset % info[*element].size.max(1))
        }
        TypeKind::Struct { fields, .. } => {
            let inside = fields.iter().find_map(|field| {
                let within = offset.checked_sub(field.offset)?;
                (within < info[field.ty].size).then_some((field.ty, within))
            });
            inside.is_some_and(|(id, within)| has_float_at(info, id, within))
        }
        kind => *kind == TypeKind::Float && info[id].size == 4,
    }
}

/// The float argument registers that a function surely takes: those that it reads in its first
/// straight run of code before setting them, or reads anywhere and never sets.
fn float_arguments(code: &[u32]) -> Vec<usize> {
    const ARGUMENTS: u32 = 0xff << 12;
    let (mut written, mut stored, mut read, mut read_first) = (0_u32, 0, 0, 0);
    let mut straight_left = usize::MAX;
    for &word in code {
        let [ft, fs, fd] = [16, 11, 6].map(|at| 1 << (word >> at & 31));
        let (reads, writes) = match (word >> 26, word >> 21 & 31, word & 63) {
            // LWC1, SWC1, MFC1 and MTC1.
            (0x31, ..) => (0, ft),
            (0x39, ..) => (ft, 0),
            (0x11, 0, _) => (fs, 0),
            (0x11, 4, _) => (0, fs),
            // SQRT; then ABS, MOV, NEG and the conversions; then those that set ACC or the flag.
            (0x11, 16, 4) => (ft, fd),
            (0x11, 16, 5..=7 | 0x24) | (0x11, 20, _) => (fs, fd),
            (0x11, 16, 0x18..=0x1a | 0x1e | 0x1f | 0x30..) => (fs | ft, 0),
            (0x11, 16, _) => (fs | ft, fd),
            _ => (0, 0),
        };
        stored |= if word >> 26 == 0x39 { ft & !written } else { 0 };
        read_first |= if straight_left > 0 { reads & !written } else { 0 };
        (read, written) = (read | reads, written | writes);
        let is_straight = matches!(twinstep_ee::flow(word, 0), twinstep_ee::Flow::Next);
        straight_left =
            straight_left.saturating_sub(1).min(if is_straight { usize::MAX } else { 1 });
    }
    // A function with `...` stores the last of the registers, whatever it is given.
    let is_variadic = stored & 0b11 << 18 != 0;
    let taken = if is_variadic { 0 } else { (read_first | read & !written) & ARGUMENTS };
    (0..32).filter(|number| taken >> number & 1 != 0).collect()
}
