//! A guest function with whatever is known of its prototype, and calls of it.

use std::sync::Arc;

use twinstep_formats::{Elf, plain_name};
use twinstep_pack::__private::{Declaration, Kind, Layout, Passing, Shape, Target};
use twinstep_pack::{F32, Guest, Value};

use super::directory::{Directory, GuestType};
use super::layouts::{self, Described, UNTYPED_POINTER};
use super::value::AnyValue;
use crate::live::session::Session;
use crate::program::image::{Located, Wanted};
use crate::types::path::Type;
use crate::types::prototype::{Certainty, Class, Passed, Prototype};
use crate::{Error, Result};

/// Their slots and their copies must fit the call's stack, with room to spare.
const MOST_ARGUMENTS: usize = 1000;
const MOST_COPIED: usize = 64 << 10;

/// A guest function that has been looked up, to call or to hook.
#[derive(Clone)]
pub struct Callable(Arc<Known>);

struct Known {
    elf: Arc<Elf>,
    located: Located,
    /// A name that means only this function, and the same without its mangling.
    symbol: String,
    name: String,
    signature: Signature,
    /// For a call with exactly the signature's parameters.
    declaration: &'static Declaration,
}

#[derive(Clone)]
pub(super) struct Signature {
    /// `None` if nothing is known of them.
    pub parameters: Option<Vec<(String, GuestType)>>,
    pub is_variadic: bool,
    pub certainty: Certainty,
    pub result: Option<GuestType>,
}

/// A call whose arguments have been checked.
pub struct PreparedCall {
    callable: Callable,
    declaration: &'static Declaration,
    arguments: Vec<AnyValue>,
    words: Vec<u64>,
    /// For each argument that is passed by the address of a copy, its index and that of its word.
    copied: Vec<(usize, usize)>,
}

/// How a twin calls a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// By its name, and so through any hook that it has.
    Function,
    /// Past its hooks.
    Original,
    /// As through a pointer that the twin has read.
    Pointer,
}

/// What a call gave back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Returned {
    /// Its result; an `i32` if the type of that is not known.
    pub value: AnyValue,
    /// The arguments, with what it has written to those that were passed by address.
    pub arguments: Vec<AnyValue>,
}

fn basic(layout: &'static Layout) -> GuestType {
    Type::Declared(layout).into()
}

fn type_of(passed: Passed) -> GuestType {
    let known = match passed.class {
        Class::Void => Some(<()>::LAYOUT),
        Class::Integer { signed } => layouts::integer(passed.size, signed),
        Class::Float => Some(F32::LAYOUT),
        Class::Double => Some(f64::LAYOUT),
        Class::Pointer => Some(UNTYPED_POINTER),
        Class::Aggregate | Class::Unknown => None,
    };
    let described = passed.id.filter(|_| passed.class != Class::Unknown).map(Type::Described);
    described.or(known.map(Type::Declared)).unwrap_or(Type::Bytes(4)).into()
}

impl From<Prototype> for Signature {
    fn from(Prototype { parameters, is_variadic, certainty, result, .. }: Prototype) -> Self {
        // That is all that an assembler says of a function.
        let is_unknown = parameters.is_empty() && certainty == Certainty::MayHaveMore;
        let typed = parameters.into_iter().map(|it| (it.name, type_of(it.ty)));
        let parameters = (!is_unknown).then(|| typed.collect());
        let result = result.filter(|it| it.class != Class::Unknown);
        Self { parameters, is_variadic, certainty, result: result.map(type_of) }
    }
}

impl From<&'static Declaration> for Signature {
    fn from(function: &'static Declaration) -> Self {
        let named =
            function.parameters.iter().filter(|it| !matches!(it.layout.shape, Shape::Variable));
        let parameters: Vec<_> = named
            .map(|it| {
                let indirections = u8::from(it.passing != Passing::Value);
                (it.name.get().into(), GuestType { indirections, ..basic(it.layout) })
            })
            .collect();
        let is_variadic = parameters.len() < function.parameters.len();
        let (certainty, result) = (Certainty::Whole, Some(basic(function.result)));
        Self { parameters: Some(parameters), is_variadic, certainty, result }
    }
}

impl Directory {
    /// Finds a function by its name, mangled or not, or as `0x19c460` or `GCMN.PRG:0x504a10`. Its
    /// prototype comes from the debug information, else from a pack, else from its C++ name.
    pub fn function(&self, name: &str) -> Result<Callable> {
        let image = self.image();
        let find = |name: &str| image.resolve(name, Wanted::Function, |_| false);
        let found = find(name)?;
        let is_it =
            |it: &Located| (it.symbol.address, it.overlay) == (found.symbol.address, found.overlay);
        // An address is known by its function's name, where that is unique.
        let named =
            image.containing(found.symbol.address, |at| Some(at) == found.overlay).filter(is_it);
        let named = named.filter(|_| name.contains("0x"));
        let unique = named.as_ref().filter(|it| find(&it.symbol.name).is_ok_and(|it| is_it(&it)));
        let symbol = unique.map_or(name, |it| &it.symbol.name).to_owned();

        let located = named.unwrap_or_else(|| found.clone());
        let prototype = Prototype::of(image, &located);
        let is_whole = prototype
            .as_ref()
            .is_some_and(|it| it.result.is_some() && it.certainty == Certainty::Whole);
        let declared = self.declared(&located).filter(|_| !is_whole).map(Signature::from);
        let unknown = Signature {
            parameters: None,
            is_variadic: false,
            certainty: Certainty::Whole,
            result: None,
        };
        self.callable(
            located,
            symbol,
            declared.or(prototype.map(Signature::from)).unwrap_or(unknown),
        )
    }

    /// The same function with this type of result and, if they are given, these parameters, of which
    /// the last can be `...`.
    pub fn declare(
        &self,
        function: &Callable,
        parameters: Option<&[&str]>,
        result: &str,
    ) -> Result<Callable> {
        let Known { located, symbol, signature, .. } = &*function.0;
        let mut signature =
            Signature { result: Some(self.type_named(result)?), ..signature.clone() };
        if let Some(all) = parameters {
            let named = all.strip_suffix(&["..."]).unwrap_or(all);
            let typed =
                (1..).zip(named).map(|(n, name)| Ok((format!("#{n}"), self.type_named(name)?)));
            signature.parameters = Some(typed.collect::<Result<_>>()?);
            (signature.is_variadic, signature.certainty) =
                (named.len() < all.len(), Certainty::Whole);
        }
        self.callable(located.clone(), symbol.clone(), signature)
    }

    fn declared(&self, function: &Located) -> Option<&'static Declaration> {
        let packs = self.0.hooks.iter().filter(|hook| !super::closure::is_closure(hook.twin));
        let packs = packs.filter(|hook| !hook.is_placeholder());
        let mut all = packs.flat_map(|hook| hook.function.family());
        all.find(|it| {
            let link = self.0.links.function(it.symbol);
            it.twin.is_none_or(|twin| twin.kind == Kind::Instead)
                && link.is_some_and(|it| {
                    (it.address, it.overlay) == (function.symbol.address, function.overlay)
                })
        })
    }

    fn callable(&self, located: Located, symbol: String, signature: Signature) -> Result<Callable> {
        let (elf, name) = (Arc::clone(&self.image().elf), plain_name(&symbol));
        let declaration =
            self.declaration(&symbol, &signature, 0).map_err(|it| Error::about(&name, it))?;
        Ok(Callable(Arc::new(Known { elf, located, symbol, name, signature, declaration })))
    }

    /// Pointers in it are typed `depth` deep.
    pub(super) fn declaration(
        &self,
        symbol: &str,
        signature: &Signature,
        depth: u32,
    ) -> Result<&'static Declaration> {
        let mut described = Described::new(self.info());
        let mut layout = |ty: GuestType| {
            let layout = ty.layout(&mut described, depth);
            if layout.size == 16
                && matches!(self.form(ty), super::directory::TypeForm::Integer { .. })
            {
                return Err(Error::of(
                    "a 128-bit integer cannot be passed: declare it as u64, and use the registers",
                ));
            }
            if layout.size as usize > MOST_COPIED {
                return Err(Error::of("it passes a struct of more than 64 KB by value"));
            }
            Ok(layout)
        };
        let parameters = signature.parameters.iter().flatten();
        let parameters: Vec<_> = parameters
            .map(|(name, ty)| Ok((name.as_str(), layout(*ty)?)))
            .collect::<Result<_>>()?;
        let result = signature.result.map_or(Ok(i32::LAYOUT), layout)?;
        Ok(layouts::declaration(symbol, &parameters, result))
    }
}

impl Callable {
    /// Without its mangling.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its symbol and its overlay.
    pub fn located(&self) -> &Located {
        &self.0.located
    }

    /// `this` first; `None` if nothing is known of them.
    pub fn parameters(&self) -> Option<Vec<GuestType>> {
        Some(self.0.signature.parameters.as_ref()?.iter().map(|&(_, ty)| ty).collect())
    }

    /// The type of its result, if that is known.
    pub fn result(&self) -> Option<GuestType> {
        self.0.signature.result
    }

    pub(crate) fn symbol(&self) -> &str {
        &self.0.symbol
    }

    pub(super) fn signature(&self) -> &Signature {
        &self.0.signature
    }

    /// Whether a twin of it can return `value`.
    pub fn check_result(&self, value: &AnyValue) -> Result<()> {
        let layout = self.0.declaration.result;
        let stored = value.store(layout, &mut vec![0; layout.words()]);
        stored.map_err(|clause| Error::about(self.name(), format!("its result {clause}")))
    }

    /// Checks the arguments against the prototype. Where there is none, a float is passed as a
    /// `float`, and an integer in 32 bits if it fits them.
    pub fn prepare(&self, arguments: Vec<AnyValue>) -> Result<PreparedCall> {
        let declaration = self.declaration_for(&arguments)?;
        let (mut words, mut copied) = (vec![0; declaration.words()], Vec::new());
        let (mut at, mut copied_bytes) = (0, 0);
        for (index, (value, parameter)) in arguments.iter().zip(declaration.parameters).enumerate()
        {
            let layout = parameter.layout;
            copied_bytes += if let AnyValue::Bytes(bytes) = value { bytes.len() } else { 0 };
            if let (AnyValue::Bytes(_), Shape::Pointer(_)) = (value, &layout.shape) {
                copied.push((index, at));
            } else if let Err(clause) = value.store(layout, &mut words[at..]) {
                return Err(Error::about(
                    self.name(),
                    format!("its parameter `{}` {clause}", parameter.name),
                ));
            }
            at += layout.words();
        }
        if copied_bytes > MOST_COPIED {
            return Err(Error::about(
                self.name(),
                "its arguments take more than 64 KB: allocate them",
            ));
        }
        Ok(PreparedCall { callable: self.clone(), declaration, arguments, words, copied })
    }

    fn declaration_for(&self, arguments: &[AnyValue]) -> Result<&'static Declaration> {
        let Known { symbol, name, signature, declaration, .. } = &*self.0;
        let (given, all) = (arguments.len(), declaration.parameters.get());
        let known = match signature.certainty {
            _ if given == all.len() => return Ok(declaration),
            _ if given > MOST_ARGUMENTS => {
                return Err(Error::about(name, "at most 1000 arguments can be passed"));
            }
            _ if given > all.len() && (signature.is_variadic || signature.parameters.is_none()) => {
                all
            }
            Certainty::MayLackThis if given + 1 == all.len() => &all[1..],
            Certainty::MayHaveMore if given > all.len() => &[],
            _ => {
                let names: Vec<_> = all.iter().map(|parameter| parameter.name.get()).collect();
                let names = names.join(", ");
                return Err(Error::of(format!(
                    "{name} takes ({names}), and {given} arguments were given"
                )));
            }
        };
        let as_given = |value: &AnyValue| match *value {
            // C passes a float in the place of `...` as a double.
            AnyValue::Float(_) if signature.is_variadic => f64::LAYOUT,
            AnyValue::Float(_) => F32::LAYOUT,
            AnyValue::Integer(number) if u32::try_from(number).is_err() => i64::LAYOUT,
            _ => UNTYPED_POINTER,
        };
        let others = arguments[known.len()..].iter().map(|value| ("...", as_given(value)));
        let parameters: Vec<_> =
            known.iter().map(|it| (it.name.get(), it.layout)).chain(others).collect();
        Ok(layouts::declaration(symbol, &parameters, declaration.result))
    }
}

impl PreparedCall {
    /// The function that it calls.
    pub fn callable(&self) -> &Callable {
        &self.callable
    }

    /// Makes the call from inside a twin.
    pub fn make(self, guest: &mut Guest<'_>, way: Way) -> Returned {
        let Self { callable, declaration, mut arguments, mut words, copied } = self;
        let mut outputs = Vec::new();
        let buffers = arguments.iter_mut().enumerate().filter_map(|(index, value)| {
            let &(_, word) = copied.iter().find(|(copy, _)| *copy == index)?;
            if let AnyValue::Bytes(bytes) = value { Some((word, bytes)) } else { None }
        });
        for (word, bytes) in buffers {
            let address = guest.__place(bytes);
            words[word] = address.address() as i32 as u64;
            outputs.push((address, &mut bytes[..]));
        }
        let target = match way {
            Way::Function => Target::Function,
            Way::Original => Target::Original,
            Way::Pointer => Target::Address(callable.located().symbol.address),
        };
        guest.__call(declaration, target, &mut words, &mut outputs);
        let result = declaration.result;
        Returned {
            value: AnyValue::load(result, &words[words.len() - result.words()..]),
            arguments,
        }
    }
}

impl Session {
    /// Puts a function's overlay in memory. Returns whether that was needed.
    pub fn make_resident(&mut self, function: &Callable) -> Result<bool> {
        self.check_is_current(function)?;
        function.located().overlay.map_or(Ok(false), |overlay| self.place_overlay(overlay))
    }

    /// Returns whether it was not in memory already.
    pub fn place_overlay(&mut self, overlay: usize) -> Result<bool> {
        let (core, bindings) = self.parts()?;
        let is_away = !bindings.image().is_loaded(core, overlay);
        bindings.links.place(core, overlay).map(|()| is_away)
    }

    pub(crate) fn check_is_current(&self, function: &Callable) -> Result<()> {
        if Arc::ptr_eq(&self.image()?.elf, &function.0.elf) {
            return Ok(());
        }
        Err(Error::about(
            function.name(),
            "it was looked up in another ELF than the one that runs now",
        ))
    }
}
