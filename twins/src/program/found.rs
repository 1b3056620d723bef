//! An image's functions, named or not: where symbols say nothing, the analysis of the code does.

use twinstep_analysis::{Analysis, Function, Module, Place, Processor, Program, WrittenAddress};
use twinstep_formats::{Symbol, SymbolKind};

use super::image::{Image, Located, Source, Wanted};
use crate::abi::Abi;
use crate::live::trace::selects;
use crate::{Error, Result};

impl Located {
    pub fn place(&self) -> Place {
        Place { overlay: self.overlay, address: self.symbol.address }
    }
}

impl Image {
    pub(super) fn analyse(&self) -> Analysis {
        let disc = self.disc.as_deref();
        let overlays = self.overlays().iter();
        let mut program = Program {
            processor: Processor::Ee { counts_floats_apart: self.abi == Abi::Eabi },
            gp: self.gp(),
            main: Module::of_elf(&self.elf),
            overlays: overlays.map(|it| Module::of_overlay(&it.header, it.bytes(disc))).collect(),
        };
        for Located { symbol, overlay, .. } in self.symbols() {
            let module = overlay.map_or(&mut program.main, |index| &mut program.overlays[index]);
            module.symbols.push(symbol);
        }
        Analysis::new(program)
    }

    /// Every function, with its size. One that no symbol names is called `func_00504a10`.
    pub fn functions(&self) -> Vec<Located> {
        let named = self.named_functions();
        let with_size = |function: &Function| match named
            .binary_search_by_key(&function.place(), Located::place)
        {
            Ok(index) => sized(named[index].clone(), function),
            Err(_) => self.located(function),
        };
        self.analysis().functions().iter().map(with_size).collect()
    }

    /// The functions at an address, or those whose name fits a pattern in which `*` is any text.
    pub fn select(&self, pattern: &str) -> Result<Vec<Located>> {
        let mut found = self.functions();
        found.retain(|function| selects(pattern, function));
        if found.is_empty() {
            found = self.candidates(pattern, Wanted::Function);
            found.retain(|function| self.code(function).is_some());
            // An address where a function starts means that function, whatever other overlays have there.
            let start = |it: &Located| {
                self.containing(it.symbol.address, |at| Some(at) == it.overlay)
                    .filter(|whole| whole.place() == it.place())
            };
            let starts: Vec<_> = found.iter().filter_map(start).collect();
            found = if starts.is_empty() { found } else { starts };
        }
        match (found.is_empty(), WrittenAddress::parse(pattern)) {
            (false, _) => Ok(found),
            (true, Some(_)) => Err(Error::of(format!("there is no code at `{pattern}`"))),
            (true, None) => Err(Error::of(format!("no function is called `{pattern}`"))),
        }
    }

    /// The function or variable that `address` is in, among those of the main file and of the
    /// overlays that pass `loaded`.
    pub fn containing(&self, address: u32, loaded: impl Fn(usize) -> bool) -> Option<Located> {
        let named = self.symbol_before(address, &loaded);
        if named.as_ref().is_some_and(|named| named.symbol.size > 0) {
            return named;
        }
        let analysis = self.analysis();
        let mut modules = analysis.program().modules().filter(|it| it.is_none_or(&loaded));
        match (modules.find_map(|overlay| analysis.containing(Place { overlay, address })), named) {
            (Some(found), Some(named)) if named.place() == found.place() => {
                Some(sized(named, found))
            }
            (Some(found), _) => Some(self.located(found)),
            // A name of unknown size reaches no further than the function that it is in.
            (None, named) => named.filter(|named| analysis.containing(named.place()).is_none()),
        }
    }

    fn located(&self, function: &Function) -> Located {
        let name = self.analysis().name_of(function);
        let symbol = Symbol::new(&name, function.address, SymbolKind::Function);
        let source = if function.name.is_some() { Source::Symbol } else { Source::Code };
        sized(Located { symbol, overlay: function.overlay, source }, function)
    }
}

fn sized(located: Located, function: &Function) -> Located {
    let symbol = Symbol { size: function.size, kind: SymbolKind::Function, ..located.symbol };
    Located { symbol, ..located }
}
