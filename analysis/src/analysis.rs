//! Every function of a program, and the questions that span functions.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::Code;
use crate::control_flow::{self, Surroundings};
use crate::{ControlFlow, Program, discovery};

/// An address, and which file's it is, since overlays share addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// An index into [`Program::overlays`]; `None` for the main file.
    pub overlay: Option<usize>,
    pub address: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// As the linker saw it. `None` for a function that no symbol names.
    pub name: Option<String>,
    pub address: u32,
    /// In bytes, without the padding that follows.
    pub size: u32,
    /// An index into [`Program::overlays`]; `None` for the main file.
    pub overlay: Option<usize>,
}

impl Function {
    pub fn place(&self) -> Place {
        Place { overlay: self.overlay, address: self.address }
    }

    pub fn range(&self) -> Range<u32> {
        self.address..self.address.saturating_add(self.size)
    }
}

pub struct Analysis {
    program: Program,
    functions: Vec<Function>,
    never_return: OnceLock<FxHashSet<Place>>,
}

impl Analysis {
    pub fn new(program: Program) -> Self {
        Self { functions: discovery::functions(&program), program, never_return: OnceLock::new() }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// From symbols where there are any, and from the code elsewhere. The main file's come first,
    /// then each overlay's, in order of address.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The function's name, or else one made from its place: `func_00504a10`, and in an overlay
    /// `func_00504a10_gcmn`.
    pub fn name_of(&self, function: &Function) -> String {
        let made_up = || match function.overlay {
            Some(index) => {
                format!("func_{:08x}_{}", function.address, self.program.overlays[index].stem())
            }
            None => format!("func_{:08x}", function.address),
        };
        function.name.clone().unwrap_or_else(made_up)
    }

    /// The function that `place` is in.
    pub fn containing(&self, place: Place) -> Option<&Function> {
        let before = &self.functions[..self.functions.partition_point(|it| it.place() <= place)];
        before
            .last()
            .filter(|it| it.overlay == place.overlay && it.range().contains(&place.address))
    }

    /// The function that starts at `place`.
    pub fn function_at(&self, place: Place) -> Option<&Function> {
        self.containing(place).filter(|function| function.address == place.address)
    }

    /// The first function after `place` in the same file.
    pub(crate) fn next_function(&self, place: Place) -> Option<&Function> {
        let next = self.functions.get(self.functions.partition_point(|it| it.place() <= place));
        next.filter(|it| it.overlay == place.overlay)
    }

    /// The code at `place` as a function: one of [`functions`](Self::functions), the rest of one, or
    /// what lies between them.
    pub fn function_from(&self, place: Place) -> Option<Function> {
        let Place { overlay, address } = place;
        let end = match self.containing(place) {
            Some(function) if function.address == address => return Some(function.clone()),
            Some(function) => function.range().end,
            None => {
                let limit = self.next_function(place).map_or(u32::MAX, |next| next.address);
                discovery::end_of_function(&self.program, overlay, address..limit)
            }
        };
        let function = Function { name: None, address, size: end.saturating_sub(address), overlay };
        (function.size > 0 && address.is_multiple_of(4)).then_some(function)
    }

    /// What code in the overlay `from` can mean by `address`. That is several places when the main
    /// file refers to where overlays go, and none when the program has nothing there.
    pub fn places(&self, address: u32, from: Option<usize>) -> Vec<Place> {
        let covers = |&overlay: &Option<usize>| self.program.module(overlay).covers(address);
        let place = |overlay| Place { overlay, address };
        match [from, None].into_iter().find(covers) {
            Some(overlay) => vec![place(overlay)],
            None => self.program.modules().filter(covers).map(place).collect(),
        }
    }

    pub fn control_flow(&self, function: &Function) -> ControlFlow {
        self.walk(function, self.never_return())
    }

    /// Whether no path through the function at `place` comes back to its caller.
    pub fn never_returns(&self, place: Place) -> bool {
        self.never_return().contains(&place)
    }

    fn walk(&self, function: &Function, never_return: &FxHashSet<Place>) -> ControlFlow {
        let overlay = function.overlay;
        let code = Code::of(self.program.module(overlay), function.range());
        control_flow::walk(
            &self.program,
            overlay,
            code,
            &Known { analysis: self, overlay, never_return },
        )
    }

    /// Every function is taken to return until its walk shows otherwise. Then its callers are
    /// walked again.
    fn never_return(&self) -> &FxHashSet<Place> {
        self.never_return.get_or_init(|| {
            let mut found = FxHashSet::default();
            let mut callers = FxHashMap::<u32, Vec<usize>>::default();
            let mut doubted = Vec::new();
            for (index, function) in self.functions.iter().enumerate() {
                let flow = self.walk(function, &found);
                for target in flow.calls.iter().chain(&flow.tail_calls).filter_map(|it| it.target) {
                    callers.entry(target).or_default().push(index);
                }
                doubted.extend((!flow.returns).then_some(index));
            }
            while !doubted.is_empty() {
                doubted.sort_unstable();
                doubted.dedup();
                for function in std::mem::take(&mut doubted).into_iter().map(|i| &self.functions[i])
                {
                    if found.contains(&function.place()) {
                        continue;
                    }
                    let flow = self.walk(function, &found);
                    // A symbol whose code is not in the file shows nothing.
                    if !flow.returns && flow.reaches(function.address) {
                        found.insert(function.place());
                        doubted.extend(callers.get(&function.address).into_iter().flatten());
                    }
                }
            }
            found
        })
    }
}

/// The surroundings of a function whose size is known.
struct Known<'a> {
    analysis: &'a Analysis,
    overlay: Option<usize>,
    never_return: &'a FxHashSet<Place>,
}

impl Surroundings for Known<'_> {
    fn returns(&self, _: u32, target: Option<u32>) -> bool {
        let Some(address) = target else { return true };
        let is_own = self.analysis.program.module(self.overlay).covers(address);
        !self.never_return.contains(&Place { overlay: self.overlay.filter(|_| is_own), address })
    }

    fn is_local_jump(&self, _: u32, _: u32) -> bool {
        true
    }

    fn table_bytes(&self, _: u32, _: Option<u32>) -> u32 {
        u32::MAX
    }
}
