//! Closures as twins.
//!
//! A twin's entry is a plain function, with no room for what a closure has captured. So all closures
//! have an entry that is never called, and [`enter`] finds each by the address of its [`Twin`].

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use twinstep_pack::__private::{
    self as interface, Declaration, HostRef, Kind, List, ListMut, Maker, Name, Origin, Parameter,
    Parts, Text, Twin, Variable,
};
use twinstep_pack::{Case, Guest, Pack, Value};

use super::callable::{Callable, Signature};
use super::directory::Directory;
use super::layouts::{Described, lasting};
use super::value::AnyValue;
use crate::types::path::Type;
use crate::{Error, Mode, Result};

/// The name of the pack that each closure has to itself.
pub const PACK: &str = "closure";
/// How deep a made-up case follows the pointers of an argument or a global.
const TYPED_DEPTH: u32 = 3;
/// The words that a twin is given in the place of `...`.
const VARIABLE_ARGUMENTS: usize = 16;

/// A closure's twin is known by having this very text as its notes.
static NOTES: [u8; 10] = *b"A closure.";
static CLOSURES: RwLock<BTreeMap<usize, Weak<Closure>>> = RwLock::new(BTreeMap::new());

/// Takes the arguments, and gives the result or says why it has failed.
pub type Body = dyn Fn(&mut Guest<'_>, Vec<AnyValue>) -> Result<AnyValue, String> + Send + Sync;

/// Narrows a made-up case. It takes the arguments, and gives those to use or says why it has failed.
pub type CaseShaper =
    dyn Fn(&mut Case<'_>, Vec<AnyValue>) -> Result<Vec<AnyValue>, String> + Send + Sync;

/// When a closure runs. All but the first are mods, which are never compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum When {
    /// In place of the function.
    #[default]
    Instead,
    /// Before it. The closure's result is not used.
    Before,
    /// After it. If there is a result, that is the last argument, and the closure gives the new one.
    After,
    /// Before the instruction at this offset, with no arguments.
    At(u32),
}

/// How a closure is hooked. The fields are as the options of `#[hook]`.
#[derive(Clone)]
pub struct ClosureHook {
    /// When it runs.
    pub when: When,
    /// `verify` unless it is stated.
    pub mode: Mode,
    /// What a native call charges the guest.
    pub cycles: u32,
    /// The globals that made-up cases fill, each perhaps with a `:type`.
    pub uses: Vec<String>,
    /// The callees whose calls are compared, by their order and their arguments. In a made-up case
    /// they are stubs.
    pub calls: Vec<Callable>,
    /// What narrows its made-up cases.
    pub cases: Option<Arc<CaseShaper>>,
}

impl Default for ClosureHook {
    fn default() -> Self {
        let (uses, calls, cases) = Default::default();
        Self { when: When::Instead, mode: Mode::Verify, cycles: 20, uses, calls, cases }
    }
}

struct Closure {
    body: Box<Body>,
    cases: Option<Arc<CaseShaper>>,
    calls: Vec<&'static Declaration>,
    function: &'static Declaration,
    twin: &'static Twin,
    /// How many of the function's first parameters the closure is not given.
    hidden: usize,
    /// Nobody can tell whether two closures are the same, so each earns its own trust.
    build: u64,
}

fn address_of(twin: &Twin) -> usize {
    std::ptr::from_ref(twin).addr()
}

pub fn is_closure(twin: &Twin) -> bool {
    std::ptr::eq(twin.notes.get().as_ptr(), NOTES.as_ptr())
}

/// Two twins are the same if this is.
pub fn identity(twin: &Twin) -> usize {
    let shares_entry = is_closure(twin) || crate::against::is_rebuilt(twin);
    if shares_entry { address_of(twin) } else { twin.enter as usize }
}

/// Runs any twin. Returns whether it ended well.
#[inline]
pub fn enter(twin: &Twin, host: HostRef<'_>, words: &mut [u64]) -> bool {
    if !is_closure(twin) {
        return (twin.enter)(host, ListMut::new(words));
    }
    closure_of(twin)
        .is_some_and(|closure| interface::enter(host, |guest| closure.run(guest, words)))
}

/// Runs any twin's function for narrowing a case. Returns whether it ended well.
#[inline]
pub fn shape(twin: &Twin, host: HostRef<'_>, maker: &mut Maker, words: &mut [u64]) -> bool {
    if !is_closure(twin) {
        return twin.shape.is_none_or(|shape| shape(host, maker, ListMut::new(words)));
    }
    closure_of(twin).is_some_and(|it| interface::shape(host, maker, |case| it.shape(case, words)))
}

/// The callees whose calls any twin has compared.
pub fn compared_calls(twin: &Twin) -> Vec<&'static Declaration> {
    let declared = || twin.calls.iter().map(|callee| callee()).collect();
    closure_of(twin).map_or_else(declared, |closure| closure.calls.clone())
}

fn closure_of(twin: &Twin) -> Option<Arc<Closure>> {
    CLOSURES.read().unwrap_or_else(PoisonError::into_inner).get(&address_of(twin))?.upgrade()
}

extern "C" fn never_shaped(_: HostRef<'_>, _: &mut Maker, _: ListMut<'_, u64>) -> bool {
    false
}

extern "C" fn never_entered(_: HostRef<'_>, _: ListMut<'_, u64>) -> bool {
    false
}

impl Closure {
    fn arguments(&self, mut words: &[u64]) -> Vec<AnyValue> {
        let load = |parameter: &Parameter| {
            let own = words.split_off(..parameter.words()).unwrap_or_default();
            AnyValue::load(parameter.layout, own)
        };
        self.function.parameters.iter().map(load).collect()
    }

    fn shape(&self, case: &mut Case<'_>, mut words: &mut [u64]) {
        let Some(cases) = &self.cases else { return };
        let (parameters, made) = (self.function.parameters, self.arguments(words));
        let stored = cases(case, made).and_then(|arguments| {
            if arguments.len() > parameters.len() {
                return Err(format!(
                    "it gave {} arguments, and not {}",
                    arguments.len(),
                    parameters.len()
                ));
            }
            arguments.iter().zip(parameters).try_for_each(|(value, parameter)| {
                let own = words.split_off_mut(..parameter.words()).unwrap_or_default();
                let stored = value.store(parameter.layout, own);
                stored.map_err(|clause| format!("its parameter `{}` {clause}", parameter.name))
            })
        });
        stored.unwrap_or_else(|cause| case.__fail(&cause));
    }

    fn run(&self, guest: &mut Guest<'_>, words: &mut [u64]) {
        let (result, mut arguments) = (self.function.result, self.arguments(words));
        let words = &mut words[self.function.words() - result.words()..];
        arguments.drain(..self.hidden);
        if self.twin.kind == Kind::After && result.size > 0 {
            arguments.push(AnyValue::load(result, words));
        }
        let stored = (self.body)(guest, arguments).and_then(|value| {
            value.store(result, words).map_err(|clause| format!("its result {clause}"))
        });
        stored.unwrap_or_else(|cause| guest.__fail(&cause));
    }
}

impl Origin for Closure {
    fn build(&self) -> u64 {
        self.build
    }

    fn newer(&self) -> Option<Pack> {
        None
    }
}

impl fmt::Debug for Closure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a closure for {}", self.function.symbol.text())
    }
}

impl Drop for Closure {
    fn drop(&mut self) {
        CLOSURES.write().unwrap_or_else(PoisonError::into_inner).remove(&address_of(self.twin));
    }
}

fn unknown_prototype(function: &Callable) -> Error {
    Error::about(function.name(), "its prototype is not known: declare it first")
}

impl Directory {
    /// A pack with the closure as its one hook. The closure goes with the pack; about 200 bytes stay.
    pub(crate) fn pack_of(
        &self,
        function: &Callable,
        how: &ClosureHook,
        body: Box<Body>,
    ) -> Result<Pack> {
        let mut signature = function.signature().clone();
        let (Some(parameters), Some(result)) = (&mut signature.parameters, &mut signature.result)
        else {
            return Err(unknown_prototype(function));
        };
        if signature.is_variadic && how.when != When::After {
            let word = ("...".into(), Type::Declared(i64::LAYOUT).into());
            parameters.extend(std::iter::repeat_n(word, VARIABLE_ARGUMENTS));
        }
        let (kind, offset) = match how.when {
            When::Instead => (Kind::Instead, 0),
            When::Before => (Kind::Before, 0),
            When::After => (Kind::After, 0),
            When::At(offset) => (Kind::At, offset),
        };
        if kind == Kind::At {
            parameters.clear();
        }
        // The address for a large result comes before the arguments, and is none of the closure's.
        let hidden = usize::from(kind == Kind::Before && self.size_of(*result) > 16);
        parameters.splice(..0, vec![("result".into(), Type::Bytes(4).into()); hidden]);
        if matches!(kind, Kind::At | Kind::Before) {
            *result = Type::Declared(<()>::LAYOUT).into();
        }
        let plain = self.declaration(function.symbol(), &signature, TYPED_DEPTH)?;
        let globals =
            how.uses.iter().map(|path| self.variable(path)).collect::<Result<Vec<_>>>()?;
        if kind != Kind::Instead && (how.cases.is_some() || !how.calls.is_empty()) {
            return Err(Error::about(
                function.name(),
                "a mod is not compared, so it has no `cases` or `calls`",
            ));
        }
        let declare = |callee: &Callable| match callee.signature() {
            Signature { parameters: None, .. } => Err(unknown_prototype(callee)),
            signature => self.declaration(callee.symbol(), signature, TYPED_DEPTH),
        };
        let calls = how.calls.iter().map(declare).collect::<Result<_>>()?;
        let twin = Box::leak(Box::new(Twin {
            enter: never_entered,
            shape: how.cases.as_ref().map(|_| never_shaped as _),
            kind,
            offset,
            is_mod: kind != Kind::Instead,
            aliasing: false,
            has_frame: false,
            compares_every_call: false,
            cycles: how.cycles,
            globals: List::new(globals.leak()),
            functions: List::new(&[]),
            calls: List::new(&[]),
            vu0: List::new(&[]),
            notes: Text::new(str::from_utf8(&NOTES).unwrap_or_default()),
        }));
        let function = Box::leak(Box::new(Declaration { twin: Some(twin), ..*plain }));
        let build = RandomState::new().hash_one(std::process::id());
        let cases = how.cases.clone();
        let closure = Arc::new(Closure { body, cases, calls, function, twin, hidden, build });
        let mut closures = CLOSURES.write().unwrap_or_else(PoisonError::into_inner);
        closures.insert(address_of(twin), Arc::downgrade(&closure));
        Ok(Pack(Parts {
            name: PACK,
            hooks: vec![function],
            origin: Some(closure),
            ..Parts::default()
        }))
    }

    fn variable(&self, path: &str) -> Result<Variable> {
        let (route, root) = (self.route(path)?, crate::types::path::split_word(path.trim()).0);
        if self.route(root)?.offsets != route.offsets {
            return Err(Error::about(path, "a hook uses a whole variable, not a part of one"));
        }
        let layout = route.ty.layout(&mut Described::new(self.info()), TYPED_DEPTH);
        Ok(Variable { symbol: Name::new(lasting(root)), layout, is_member: false })
    }
}
