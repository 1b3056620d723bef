//! Twins that are guest code: the functions of another *build*, such as a decompiler's own C.
//!
//! A *rebuilt* function is linked for other addresses than the game's, which it may overlap. So its
//! code is not loaded. It runs one instruction at a time in a segment that has no memory, and each
//! address that it forms is moved to where the game has the symbol of that name. Memory thus only ever
//! holds the game's addresses, and the rest of Twinstep treats it as any other twin.

mod build;
pub mod callees;
pub mod calls;
mod linking;
mod original;
mod products;
pub mod running;
mod signature;
mod summary;

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use twinstep_ee::Core;
use twinstep_formats::Symbol;
use twinstep_machine::Program;
use twinstep_pack::__private::{
    ARENA, Declaration, HostRef, Kind, Layout, List, ListMut, Name, Origin, Parts, Text, Twin,
};
use twinstep_pack::{Pack, Value};

use self::build::Build;
use self::linking::{Linked, Linker};
use self::original::Original;
use self::signature::Typed;
use self::summary::{RESULTS, Summaries};
use crate::cases::ground::FUNCTIONS;
use crate::program::image::{Image, Located, Wanted};
use crate::program::operands::RegisterSet;
use crate::types::prototype::Prototype;
use crate::{Error, Result, Session};

/// The name of the pack that each rebuilt function has to itself.
const PACK: &str = "against";
/// Where the constants that only the build has are copied to.
pub const OWN_DATA: Range<u32> = ARENA.end - 0x2_1000..FUNCTIONS.start;
/// The kernel maps nothing here.
const OWN_CODE: u32 = 0x4000_0000;
const IN_SEGMENT: u32 = 0x0fff_ffff;

fn in_own_code(address: u32) -> u32 {
    OWN_CODE | address & IN_SEGMENT
}

/// A function of another build, linked to the game.
pub struct Rebuilt {
    build: Arc<Build>,
    linked: Linked,
    /// Its hook's.
    pub name: String,
    /// The original.
    pub function: Located,
    result: &'static Layout,
    /// Result registers that it hands on although they are not compared.
    handed_on: RegisterSet,
    /// Whether nothing tells if it has a result, so that none is compared.
    has_unknown_result: bool,
}

impl Rebuilt {
    pub fn of(origin: Option<&Arc<dyn Origin>>) -> Option<Arc<Self>> {
        let any: Arc<dyn Any + Send + Sync> = origin?.clone();
        any.downcast().ok()
    }

    /// The size that the build gives to the game's object at an address.
    pub fn extent(&self, address: u32) -> Option<Range<u32>> {
        let moved = self.linked.pieces.iter().filter(|it| it.copy.is_none() && it.from.len() > 1);
        let mut moved = moved
            .map(|it| it.from.start.wrapping_add(it.shift)..it.from.end.wrapping_add(it.shift));
        moved.find(|it| it.contains(&address))
    }

    /// Whether the build shows that this initialised data is no constant.
    pub fn has_variable(&self, address: u32) -> bool {
        self.linked.variables.iter().any(|it| it.contains(&address))
    }
}

impl Origin for Rebuilt {
    fn build(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.build.image.elf.bytes())
    }

    fn newer(&self) -> Option<Pack> {
        None
    }
}

impl fmt::Debug for Rebuilt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.function.symbol.name, self.build.name())
    }
}

/// What has become of one function that was to be paired with another build's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Paired {
    /// As it was asked for.
    pub name: String,
    /// The name of its new hook, or why it has none.
    pub hook: Result<String>,
    /// Whether both programs have a function of that name.
    pub is_found: bool,
}

impl Session {
    /// Makes hooks whose twins are functions of `build`: those that are `named`, and with `all` every
    /// one that the game has too.
    pub fn pair(&mut self, build: &Program, named: &[String], all: bool) -> Result<Vec<Paired>> {
        let elf =
            build.elf.as_ref().ok_or_else(|| Error::about(&build.name, "it has no EE code"))?;
        let build = Build::new(elf, build.disc.clone())?;
        let mut pairing = Pairing::new(self.image()?, &self.machine().ee.core, build)?;
        let others = if all { pairing.common_names() } else { Vec::new() };
        let (mut paired, mut packs) = (Vec::<Paired>::new(), Vec::new());
        for name in named.iter().cloned().chain(others) {
            let hook = pairing.pack(&name).map(|(hook, pack)| {
                packs.extend(paired.iter().all(|it| it.hook.as_ref() != Ok(&hook)).then_some(pack));
                hook
            });
            paired.push(Paired {
                is_found: hook.is_ok() || pairing.find(&name).is_ok(),
                name,
                hook,
            });
        }
        self.add_packs(packs);
        Ok(paired)
    }
}

/// Makes twins of one build's functions.
struct Pairing<'a> {
    image: &'a Image,
    core: &'a Core,
    build: Arc<Build>,
    /// How much of [`OWN_DATA`] they have taken.
    taken: u32,
}

impl<'a> Pairing<'a> {
    pub fn new(image: &'a Image, core: &'a Core, build: Build) -> Result<Self> {
        if build.image.abi != image.abi {
            let (own, games) = (build.image.abi, image.abi);
            let cause = format!("its calling convention is {own:?}, and the game's is {games:?}");
            return Err(Error::about(build.name(), cause));
        }
        Ok(Self { image, core, build: Arc::new(build), taken: 0 })
    }

    /// A name for each function that both have.
    pub fn common_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for own in self.build.functions().filter(|it| !it.name.contains('.')) {
            let found = self.image.candidates(&own.name, Wanted::Function);
            let found = found.iter().filter(|it| self.image.code(it).is_some());
            let is_one = found.clone().count() == 1;
            let best = found.max_by_key(|it| self.likeness(it, own));
            names
                .extend(best.map(|it| if is_one { own.name.clone() } else { self.address_of(it) }));
        }
        names.sort();
        names.dedup();
        names
    }

    fn address_of(&self, function: &Located) -> String {
        let overlay = self.image.overlay_name(function.overlay).map(|name| name + ":");
        format!("{}{:#x}", overlay.unwrap_or_default(), function.symbol.address)
    }

    /// How many callees the two have in common.
    fn likeness(&self, function: &Located, own: &Symbol) -> usize {
        let original = Original { image: self.image, function };
        let references = original.references().all;
        let names: Vec<_> = references.iter().filter_map(|&it| original.function_at(it)).collect();
        let words = self.build.code(own).unwrap_or_default();
        let targets = crate::program::code::sites(&words, own.address).into_iter();
        let targets =
            targets.filter_map(|site| site.target(&words, own.address, self.build.image.gp()));
        let view = self.build.view(own);
        let mut symbols: Vec<_> = targets
            .flat_map(|at| {
                view.into_iter().flat_map(move |it| it.symbols(at..at.saturating_add(1)))
            })
            .collect();
        symbols.sort_by_key(|it| it.address);
        symbols.dedup();
        symbols.iter().filter(|own| names.iter().any(|it| it.symbol.name == own.name)).count()
    }

    /// `name` is that of both functions, or `GAME=BUILD`. Of several with one name, the two that are
    /// most alike are meant, if one side has only one.
    fn find(&self, name: &str) -> Result<(Located, &Symbol)> {
        let split = name.rsplit_once('=').filter(|(games, own)| {
            !games.contains("operator") || own.starts_with(|c: char| c.is_alphabetic() || c == '_')
        });
        let (games, own) = split.unwrap_or((name, name));
        let defined = |name: &str| -> Vec<_> {
            let mut all: Vec<_> = self.build.symbols.lookup_all(name).collect();
            all.retain(|it| self.build.code(it).is_some());
            all.dedup_by_key(|it| (it.section, it.address));
            all
        };
        let function = match (self.image.function(self.core, games), &defined(own)[..]) {
            (Ok(function), _) => function,
            (Err(error), [one]) => {
                let all = self.image.candidates(games, Wanted::Function).into_iter();
                all.max_by_key(|it| (it.symbol.name == one.name, self.likeness(it, one)))
                    .ok_or(error)?
            }
            (Err(error), _) => return Err(error),
        };
        let original = Original { image: self.image, function: &function };
        let named = original.function_at(function.symbol.address).unwrap_or(function.clone());
        let by_address = format!("func_{:08X}", function.symbol.address);
        let names = [own, &named.symbol.name, &by_address];
        let mut all = names.into_iter().take(if split.is_some() { 1 } else { 3 }).map(defined);
        let all = all.find(|all| !all.is_empty()).unwrap_or_default().into_iter();
        let best = all.max_by_key(|it| (it.name == named.symbol.name, self.likeness(&named, it)));
        let missing = || {
            let cause =
                format!("it has no code for `{own}`, which may have been inlined everywhere");
            Error::about(self.build.name(), cause)
        };
        Ok((named.clone(), best.ok_or_else(missing)?))
    }

    /// A pack whose one hook has the build's function as its twin, and that hook's name.
    fn pack(&mut self, name: &str) -> Result<(String, Pack)> {
        let (image, build) = (self.image, Arc::clone(&self.build));
        let (function, own) = self.find(name).map(|(function, own)| (function, own.clone()))?;
        let refusal = |cause: &dyn fmt::Display| {
            Error::of(format!("{} of {} cannot be paired: {cause}", own.plain_name(), build.name()))
        };
        let view = build.view(&own).ok_or_else(|| refusal(&"it has no code"))?;
        let original = Original { image, function: &function };
        let linked =
            Linker::link(original, view, &own, &mut self.taken).map_err(|it| refusal(&it))?;

        let own_code = |address: u32| {
            view.symbols(address..address.saturating_add(1)).find_map(|it| build.code(it))
        };
        let summaries = [
            Summaries::default().of(function.symbol.address, &|address| original.code_at(address)),
            Summaries::default().of(own.address, &own_code),
        ];
        let summaries = [&*summaries[0], &*summaries[1]];
        let prototypes = [Prototype::of(image, &function), build.prototype(&own)];
        let typed =
            [(&prototypes[0], image), (&prototypes[1], &build.image)].map(|(prototype, image)| {
                prototype.as_ref().map(|prototype| Typed { prototype, info: image.debug_info() })
            });
        let parameters = Typed::best(&typed, summaries[0], image.abi)
            .map_or_else(|| signature::parameters_in(summaries, image.abi), Typed::parameters);
        let described = Typed::result(&typed);
        let result =
            described.or_else(|| signature::result_in(summaries, original.results_in_use()));
        let by_name = image.resolve(&function.symbol.plain_name(), Wanted::Function, |_| false);
        let is_named = by_name.is_ok_and(|it| it.place() == function.place());
        let symbol =
            if is_named { function.symbol.name.clone() } else { self.address_of(&function) };
        let plain = function.symbol.plain_name();
        let rebuilt = Rebuilt {
            linked,
            name: if is_named { plain } else { format!("{plain} at {symbol}") },

            result: result.unwrap_or(<()>::LAYOUT),
            handed_on: if described.is_some() { 0 } else { summaries[0].writes & RESULTS },
            has_unknown_result: result.is_none(),
            function: function.clone(),
            build: Arc::clone(&build),
        };
        let declaration = Box::leak(Box::new(Declaration {
            symbol: Name::new(symbol.leak()),
            parameters: List::new(parameters.leak()),
            result: rebuilt.result,
            twin: Some(Box::leak(Box::new(empty_twin()))),
        }));
        let name = rebuilt.name.clone();
        let origin: Option<Arc<dyn Origin>> = Some(Arc::new(rebuilt));
        Ok((
            name,
            Pack(Parts {
                name: PACK,
                hooks: vec![declaration],
                origin,
                only_for: Some(image.elf.crc()),
                ..Parts::default()
            }),
        ))
    }
}

/// Its address marks a twin as a rebuilt function's.
static NOTES: [u8; 28] = *b"A function of another build.";

pub fn is_rebuilt(twin: &Twin) -> bool {
    std::ptr::eq(twin.notes.get().as_ptr(), NOTES.as_ptr())
}

/// The emulator runs a rebuilt function itself, which then takes the cycles of its own instructions.
fn empty_twin() -> Twin {
    extern "C" fn never_entered(_: HostRef<'_>, _: ListMut<'_, u64>) -> bool {
        false
    }
    Twin {
        enter: never_entered,
        shape: None,
        kind: Kind::Instead,
        offset: 0,
        is_mod: false,
        aliasing: false,
        has_frame: false,
        compares_every_call: false,
        cycles: 0,
        globals: List::new(&[]),
        functions: List::new(&[]),
        calls: List::new(&[]),
        vu0: List::new(&[]),
        notes: Text::new(str::from_utf8(&NOTES).unwrap_or_default()),
    }
}
