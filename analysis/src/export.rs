//! A program's functions and variables as symbol files for other tools.

use std::fmt::Write;

use rustc_hash::FxHashSet;
use twinstep_formats::SymbolKind;

use crate::{Analysis, Place};

/// PCSX2 reads 255 bytes of a line.
const MOST_NAME_BYTES: usize = 230;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    /// A `.sym` file.
    Pcsx2,
    /// A `symbol_addrs.txt`.
    Splat,
    /// The input of Ghidra's `ImportSymbolsScript`.
    Ghidra,
}

struct Entry {
    place: Place,
    name: String,
    size: u32,
    is_function: bool,
}

impl Export {
    /// Whether one file can hold several overlays that share addresses.
    pub fn tells_overlays_apart(self) -> bool {
        self == Self::Splat
    }

    /// A line for each function and named variable whose place is `wanted`.
    pub fn write(self, analysis: &Analysis, wanted: impl Fn(Place) -> bool) -> String {
        let (mut text, mut taken) = (String::new(), FxHashSet::default());
        for Entry { place, name, size, is_function } in entries(analysis, wanted) {
            let (address, mut name) = (place.address, self.spell(&name));
            _ = match self {
                // With a size, PCSX2 takes a symbol for a function.
                Self::Pcsx2 if is_function && size > 1 => {
                    writeln!(text, "{address:08X} {name},{size:04X}")
                }
                Self::Pcsx2 => writeln!(text, "{address:08X} {name}"),
                Self::Ghidra if is_function => writeln!(text, "{name} {address:#010x} f"),
                Self::Ghidra => writeln!(text, "{name} {address:#010x} l"),
                Self::Splat => {
                    // splat refuses a name that repeats.
                    while !taken.insert(name.clone()) {
                        _ = write!(name, "_{address:08x}");
                    }
                    let overlay = place.overlay.map(|it| analysis.program().overlays[it].stem());
                    let options = [
                        is_function.then(|| " type:func".to_owned()),
                        (size > 0).then(|| format!(" size:{size:#x}")),
                        overlay.filter(|it| !it.is_empty()).map(|it| format!(" segment:{it}")),
                    ];
                    let options: String = options.into_iter().flatten().collect();
                    let remark = if options.is_empty() { "" } else { " //" };
                    writeln!(text, "{name} = {address:#010x};{remark}{options}")
                }
            };
        }
        text
    }

    /// `name` with `_` for each character that would mean something else in the file.
    fn spell(self, name: &str) -> String {
        let name = &name[..name.floor_char_boundary(MOST_NAME_BYTES)];
        // Metrowerks mangles a template's arguments as `<int,float>`.
        let is_template = name.matches('<').count() == name.matches('>').count();
        let mut depth = 0_u32;
        let spell = |(index, c): (usize, char)| {
            let is_kept = match c {
                '<' if is_template => {
                    depth += 1;
                    true
                }
                '>' if depth > 0 => {
                    depth -= 1;
                    true
                }
                ',' => depth > 0 && self != Self::Pcsx2,
                ':' => index > 0 && self != Self::Splat,
                '.' | '0'..='9' => index > 0,
                _ => c.is_ascii_alphabetic() || matches!(c, '_' | '$' | '@'),
            };
            if is_kept { c } else { '_' }
        };
        let spelled: String = name.char_indices().map(spell).collect();
        if depth == 0 { spelled } else { spelled.replace(['<', '>', ','], "_") }
    }
}

/// One for each place, in order.
fn entries(analysis: &Analysis, wanted: impl Fn(Place) -> bool) -> Vec<Entry> {
    let program = analysis.program();
    let functions = analysis.functions().iter().map(|function| Entry {
        place: function.place(),
        name: analysis.name_of(function),
        size: function.size,
        is_function: true,
    });
    let variables = program.modules().flat_map(|overlay| {
        let module = program.module(overlay);
        let mut symbols: Vec<_> = module.symbols.iter().collect();
        symbols.sort_by_key(|symbol| symbol.kind == SymbolKind::Label);
        // A linker script's constants are symbols too, and are the address of nothing.
        symbols.retain(|symbol| symbol.kind == SymbolKind::Object || module.covers(symbol.address));
        symbols.into_iter().map(move |symbol| Entry {
            place: Place { overlay, address: symbol.address },
            name: symbol.name.clone(),
            size: symbol.size,
            is_function: false,
        })
    });
    let variables = variables.filter(|entry| analysis.containing(entry.place).is_none());
    let mut all: Vec<_> = functions.chain(variables).filter(|entry| wanted(entry.place)).collect();
    all.sort_by_key(|entry| entry.place);
    all.dedup_by_key(|entry| entry.place);
    all
}
