//! The game's functions that either side calls, and what is done with each in a made-up case.
//!
//! A callee is mostly replaced by a stub, whose results the case chooses. It runs if it is pure, if it
//! is given a pointer to a local, or if the case is *deep*; unless it has turned out not to return
//! on made-up memory. One that the other side may have inlined is *followed*: it runs, and its own
//! calls are compared in its place.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinstep_formats::SymbolKind;
use twinstep_pack::__private::Layout;
use twinstep_pack::Value;

use super::Rebuilt;
use super::original::Original;
use super::signature::{self, Argument, Typed};
use super::summary::{RESULTS, Summaries};
use crate::cases::ground;
use crate::program::image::Image;
use crate::program::operands::RegisterSet;
use crate::types::prototype::Prototype;

/// A function that has failed this often, and more often than not, is stubbed from the start.
const FAILURES_TO_STUB: u32 = 3;
/// One that is followed and has never returned is taken not to be inlined after all.
const FAILURES_TO_DOUBT: u32 = 8;
/// A compiler calls these of its own accord.
const SUPPORT: [&str; 5] = ["memcpy", "memset", "memmove", "strlen", "strcpy"];

pub struct Callee {
    pub address: u32,
    pub name: String,
    pub arguments: Vec<Argument>,
    /// It may take more arguments than those.
    pub is_open: bool,
    pub result: &'static Layout,
    pub writes: RegisterSet,
    /// Only its result matters, so a compiler may move or merge its calls.
    pub is_pure: bool,
    pub never_returns: bool,
    pub is_global: bool,
    pub may_be_inlined: bool,
    pub is_followed: bool,
    /// It has done something in a case in which it was followed, and the two sides agreed.
    pub has_acted: bool,
    pub must_run: bool,
    pub was_stubbed: bool,
    pub has_run: bool,
}

#[derive(Clone, Copy, Default)]
struct Record {
    failures: u32,
    returns: u32,
}

pub struct Callees {
    image: Arc<Image>,
    pub rebuilt: Arc<Rebuilt>,
    summaries: Summaries,
    pub all: Vec<Callee>,
    by_address: FxHashMap<u32, usize>,
    /// How the studies that ran each function have gone.
    records: FxHashMap<u32, Record>,
}

impl Callees {
    pub fn new(image: Arc<Image>, rebuilt: &Arc<Rebuilt>) -> Self {
        let (summaries, all, by_address, records) = Default::default();
        let mut callees =
            Self { image, rebuilt: Arc::clone(rebuilt), summaries, all, by_address, records };
        let mut called: Vec<_> =
            rebuilt.linked.calls.values().map(|it| it.function.symbol.address).collect();
        called.sort_unstable();
        for address in called {
            callees.add(address);
        }
        callees.add_callees_of(rebuilt.function.symbol.address);
        for &helper in &rebuilt.linked.helpers {
            callees.add(helper);
            if let Some(index) = callees.find(helper) {
                callees.follow(index);
                callees.all[index].has_acted = true;
            }
        }
        let original = Original { image: &Arc::clone(&callees.image), function: &rebuilt.function };
        let is_function = |it: &&u32| {
            original.function_at(**it).is_some_and(|it| it.symbol.kind == SymbolKind::Function)
        };
        rebuilt
            .linked
            .pointed_to
            .iter()
            .filter(is_function)
            .for_each(|&address| callees.add(address));
        ground::functions().for_each(|address| callees.add(address));
        callees
    }

    #[inline]
    pub fn find(&self, address: u32) -> Option<usize> {
        self.by_address.get(&address).copied()
    }

    fn add_callees_of(&mut self, address: u32) {
        let (image, rebuilt) = (Arc::clone(&self.image), Arc::clone(&self.rebuilt));
        let original = Original { image: &image, function: &rebuilt.function };
        let summary = self.summaries.of(address, &|address| original.code_at(address));
        summary.callees.iter().for_each(|&callee| self.add(callee));
    }

    fn add(&mut self, address: u32) {
        let (image, rebuilt) = (Arc::clone(&self.image), Arc::clone(&self.rebuilt));
        if self.find(address).is_some() || address == rebuilt.function.symbol.address {
            return;
        }
        let (original, build) =
            (Original { image: &image, function: &rebuilt.function }, &rebuilt.build);
        let summary = self.summaries.of(address, &|address| original.code_at(address));
        let function = original.function_at(address);
        let declared =
            rebuilt.linked.calls.values().find(|it| it.function.symbol.address == address);
        let named = || build.symbols.lookup(&function.as_ref()?.symbol.name);
        let own = declared.map(|it| &it.declared).or_else(named);
        let prototypes = [
            function.as_ref().and_then(|it| Prototype::of(&image, it)),
            // A body that only stands in for the game's may have any prototype.
            own.filter(|it| build.view(it).is_none() || it.size > 0x20)
                .and_then(|it| build.prototype(it)),
        ];
        let typed = [(&prototypes[0], &*image), (&prototypes[1], &build.image)].map(
            |(prototype, image)| {
                prototype.as_ref().map(|prototype| Typed { prototype, info: image.debug_info() })
            },
        );
        let best = Typed::best(&typed, &summary, image.abi);
        let is_made_up = ground::FUNCTIONS.contains(&address);
        let name = match &function {
            _ if is_made_up => "a function pointer".into(),
            Some(function) => function.symbol.plain_name(),
            None => format!("{address:#010x}"),
        };
        let is_support =
            name.starts_with("__") && !name.contains("::") || SUPPORT.contains(&&*name);
        let described = Typed::result(&typed).filter(|_| best.is_some());
        let has_result = described.map_or(summary.writes & RESULTS != 0, |it| it.size > 0);
        let callee = Callee {
            address,
            arguments: best
                .map_or_else(|| signature::arguments_in(&summary), |it| it.arguments(image.abi)),
            is_open: best.is_none_or(|it| it.prototype.is_variadic),
            result: described
                .filter(|it| !it.is_aggregate() && has_result)
                .or(summary.narrow_result)
                .unwrap_or(i32::LAYOUT),
            writes: summary.writes,
            is_pure: summary.is_pure && has_result,
            never_returns: function
                .as_ref()
                .is_some_and(|it| image.analysis().never_returns(it.place())),
            is_global: function.as_ref().is_some_and(|it| it.symbol.is_global),
            may_be_inlined: !is_made_up
                && (is_support || own.is_none_or(|it| build.view(it).is_some())),
            is_followed: false,
            has_acted: is_support,
            must_run: is_made_up || is_support || described.is_some_and(Layout::is_aggregate),
            was_stubbed: false,
            has_run: false,
            name,
        };
        // A system call is compared as such, and a clone takes other arguments in each build.
        let is_followed = summary.is_system_call || callee.name.contains('.');
        self.by_address.insert(address, self.all.len());
        self.all.push(Callee { has_acted: callee.has_acted || is_followed, ..callee });
        if is_followed {
            self.follow(self.all.len() - 1);
        }
    }

    pub fn follow(&mut self, index: usize) {
        (self.all[index].is_followed, self.all[index].never_returns) = (true, false);
        self.add_callees_of(self.all[index].address);
    }

    fn is_hopeless(&self, address: u32) -> bool {
        let Record { failures, returns } = self.records.get(&address).copied().unwrap_or_default();
        failures >= FAILURES_TO_STUB && failures > returns
    }

    /// Whether a draft that has stubbed this function may still do so.
    pub fn may_stub(&self, address: u32) -> bool {
        self.find(address).map(|index| &self.all[index]).is_none_or(|it| {
            !it.is_followed
                && (!it.must_run || self.records.get(&address).is_some_and(|it| it.failures > 0))
        })
    }

    /// What a new draft stubs. With `roots`, that includes pure functions that give a float, through
    /// which no comparison can be solved.
    pub fn to_stub(&self, is_deep: bool, roots: bool) -> Vec<u32> {
        let is_plain = |it: &&Callee| {
            let may_be_stub = !it.is_pure || roots && it.result.is_float();
            !is_deep && may_be_stub && !it.must_run && !it.never_returns
        };
        let plain = self.all.iter().filter(is_plain).map(|it| it.address);
        let hopeless = self.records.keys().copied().filter(|&address| self.is_hopeless(address));
        let mut all: Vec<_> =
            plain.chain(hopeless).filter(|&address| self.may_stub(address)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn note_return(&mut self, address: u32) {
        self.records.entry(address).or_default().returns += 1;
    }

    /// Takes a study that has failed inside `chain`, outermost function first. Returns the one to stub.
    pub fn blame(&mut self, chain: &[u32]) -> Option<u32> {
        let known = |address: &u32| self.find(*address).map(|index| &self.all[index]);
        let first = chain.iter().position(|it| known(it).is_some_and(|it| !it.is_followed));
        let Some(first) = first else {
            let index = chain.iter().rev().find_map(|&address| self.find(address))?;
            let (callee, record) =
                (&mut self.all[index], self.records.entry(*chain.last()?).or_default());
            record.failures += 1;
            if record.failures >= FAILURES_TO_DOUBT && record.returns == 0 && !callee.has_acted {
                (callee.is_followed, callee.may_be_inlined) = (false, false);
            }
            return None;
        };
        // What is given a local is worth running without the part that fails.
        let is_worth_running = known(&chain[first]).is_some_and(|it| it.must_run);
        let blamed = *chain.get(first + usize::from(is_worth_running)).unwrap_or(&chain[first]);
        self.records.entry(blamed).or_default().failures += 1;
        Some(blamed).filter(|&it| self.may_stub(it) && !ground::FUNCTIONS.contains(&it))
    }

    /// What a reader of the verdict should know, and why it is no pass.
    pub fn notes_and_gaps(&self) -> (Vec<String>, Vec<String>) {
        let list = |wanted: &dyn Fn(&Callee) -> bool| {
            let names: Vec<_> =
                self.all.iter().filter(|it| wanted(it)).map(|it| &*it.name).collect();
            (!names.is_empty()).then(|| names.join(", "))
        };
        let notes = [
            self.rebuilt.has_unknown_result.then(|| {
                "nothing tells whether it has a result, so none was compared; -g would".into()
            }),
            list(&|it| it.was_stubbed && !it.has_run && !it.is_followed).map(|names| {
                format!("only the calls were compared, and not the effects, of {names}")
            }),
        ];
        let gap = list(&|it| it.is_followed && !it.has_acted)
            .map(|names| format!("only one side calls {names}, which did nothing in any case"));
        (notes.into_iter().flatten().collect(), gap.into_iter().collect())
    }
}
