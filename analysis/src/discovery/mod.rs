//! Finds the functions that no symbol gives.
//!
//! A compiler writes each function in one piece, and a linker puts them end to end. So the search
//! starts from the addresses that are sure to be starts ([`clues`]), finds where the function at
//! each one ends ([`extent`]), and takes what follows as the next function, until it meets data.
//! The hard part is to tell a new function from more of the last one ([`shape`]).

mod clues;
mod extent;
mod shape;

use std::collections::BTreeMap;
use std::ops::Range;

use twinstep_formats::{Symbol, SymbolKind};

use self::clues::Clues;
use self::extent::Extent;
use self::shape::Shape;
use crate::code::{Code, is_plausible, stack_step};
use crate::{Function, Program};

/// How often the words of a stretch may be read for functions that turn out to be data. This keeps
/// the time in proportion to the file's size, whatever is in it.
const MOST_REREADINGS: u64 = 8;

pub fn functions(program: &Program) -> Vec<Function> {
    let mut all = Vec::new();
    for (overlay, clues) in program.modules().zip(Clues::of_each_module(program)) {
        let symbols = &program.module(overlay).symbols;
        let mut sizes = stated_sizes(symbols);
        let search = Search { program, overlay, clues: &clues };
        for &code in &clues.unclaimed {
            search.sweep(code, &mut sizes);
        }
        // A symbol knows better than the file's headers where there is code.
        let unsized_symbols: Vec<_> =
            sizes.iter().filter(|it| *it.1 == 0).map(|it| *it.0).collect();
        for start in unsized_symbols {
            let limit = sizes.range(start..).nth(1).map_or(u32::MAX, |(&next, _)| next);
            sizes.insert(start, search.end_of(start..limit).saturating_sub(start));
        }
        let mut names = BTreeMap::new();
        for symbol in symbols.iter().rev().filter(|symbol| symbol.kind != SymbolKind::Object) {
            names.insert(symbol.address, &symbol.name);
        }
        all.extend(sizes.into_iter().map(|(address, size)| {
            let name = names.get(&address).map(|&name| name.clone());
            Function { name, address, size, overlay }
        }));
    }
    all
}

/// Where the function that starts `range` ends.
pub fn end_of_function(program: &Program, overlay: Option<usize>, range: Range<u32>) -> u32 {
    Search { program, overlay, clues: &Clues::default() }.end_of(range)
}

/// By address, the size of each function that a symbol gives; 0 where none has one.
fn stated_sizes(symbols: &[Symbol]) -> BTreeMap<u32, u32> {
    let mut sizes = BTreeMap::new();
    for symbol in symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function) {
        let size = sizes.entry(symbol.address).or_insert(0);
        if *size == 0 {
            *size = symbol.size;
        }
    }
    sizes
}

/// Functions that follow each other with no data between them.
#[derive(Default)]
struct Run {
    /// The address and the size of each.
    functions: Vec<(u32, u32)>,
    /// It touches something that is sure to be code.
    is_anchored: bool,
    /// The sum of [`Extent::belonging`].
    belonging: i32,
}

impl Run {
    fn own_functions(self) -> Vec<(u32, u32)> {
        if self.is_anchored || self.belonging > 0 { self.functions } else { Vec::new() }
    }
}

/// The search of one module.
struct Search<'a> {
    program: &'a Program,
    overlay: Option<usize>,
    clues: &'a Clues<'a>,
}

impl Search<'_> {
    fn end_of(&self, range: Range<u32>) -> u32 {
        let code = Code::of(self.program.module(self.overlay), range);
        Extent::of(self, code).end
    }

    /// Adds the functions in `code` to `sizes`.
    fn sweep(&self, code: Code, sizes: &mut BTreeMap<u32, u32>) {
        let mut rereading_left = MOST_REREADINGS * u64::from(code.end() - code.start);
        let mut run = Run { is_anchored: self.clues.is_next_to_code(code.start), ..Run::default() };
        let mut at = code.start;
        while let Some(first) = code.instruction(at) {
            let is_sure = self.clues.starts.contains(&at);
            if !is_sure && first.word == 0 {
                at += 4;
                continue;
            }
            let next_start = self.clues.starts.range(at + 4..).next();
            let rest = code.part(at..next_start.map_or(code.end(), |&next| next));
            let follows_code = run.is_anchored || !run.functions.is_empty();
            let is_tried =
                is_sure || is_plausible(first) && (follows_code || self.may_resume(rest));
            match is_tried.then(|| Extent::of(self, rest)) {
                Some(extent) if is_sure || extent.is_sound => {
                    run.functions.push((at, extent.end - at));
                    run.belonging += extent.belonging;
                    run.is_anchored |= is_sure;
                    at = extent.end;
                }
                rejected => {
                    sizes.extend(std::mem::take(&mut run).own_functions());
                    let read = rejected.map_or(4, |extent| (extent.end - at).max(4));
                    rereading_left = rereading_left.saturating_sub(read.into());
                    at += if rereading_left == 0 { read } else { 4 };
                }
            }
        }
        run.is_anchored |= self.clues.starts.contains(&code.end());
        sizes.extend(run.own_functions());
    }

    /// Whether it is worth looking for a function at the start of `code`, which is among data.
    fn may_resume(&self, code: Code) -> bool {
        let step = code.instruction(code.start).and_then(stack_step);
        let opens_frame = step.is_some_and(|step| step < 0);
        (opens_frame || self.clues.is_pointed_to(code.start))
            && matches!(Shape::of(code, code.start..code.start), Shape::Framed | Shape::Leaf)
    }
}
