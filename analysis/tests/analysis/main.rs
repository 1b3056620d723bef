//! Programs are analysed without their symbols, and the symbols say what is right.

mod demo;
mod habits;
mod noise;

use twinstep_analysis::{Analysis, Module, Processor, Program};
use twinstep_formats::{Symbol, SymbolKind};

fn analyse(main: Module, overlays: Vec<Module>, gp: Option<u32>) -> Analysis {
    let processor = Processor::Ee { counts_floats_apart: true };
    Analysis::new(Program { processor, gp, main, overlays })
}

/// As in a file with one segment and no section table.
fn without_sections(mut module: Module) -> Module {
    module.code = module.segments.iter().map(|it| it.address..it.address + it.size).collect();
    module
}

/// Each function that was found in one file, and each that its symbols have, as lines to compare.
fn found_and_true<'a>(
    analysis: &Analysis,
    overlay: Option<usize>,
    symbols: impl Iterator<Item = &'a Symbol>,
) -> [Vec<String>; 2] {
    let mut symbols: Vec<_> = symbols.filter(|it| it.kind == SymbolKind::Function).collect();
    symbols.dedup_by_key(|symbol| symbol.address);
    let line = |address: u32, size: u32| {
        let symbol = symbols.iter().find(|symbol| symbol.address == address);
        format!("{address:x} {size} {}", symbol.map_or("?", |it| &it.name))
    };
    let found = analysis.functions().iter().filter(|function| function.overlay == overlay);
    [
        found.map(|it| line(it.address, it.size)).collect(),
        symbols.iter().map(|it| line(it.address, it.size)).collect(),
    ]
}
