//! A table of symbols, by name and by address.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::{demangle, limits, plain_name, printable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    /// An address with no stated type.
    Label,
    Object,
    Function,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// As the linker saw it: `Move__5CLOUDFv`.
    pub name: String,
    pub address: u32,
    /// 0 where unknown.
    pub size: u32,
    pub kind: SymbolKind,
    /// The ELF section's index. In an ELF, nothing else tells which overlay a symbol belongs to.
    pub section: Option<u16>,
    /// The segment or overlay that a symbol file puts it in: `gcmn`.
    pub segment: Option<Arc<str>>,
    pub is_global: bool,
}

impl Symbol {
    /// A global of unknown size, in no particular section.
    pub fn new(name: &str, address: u32, kind: SymbolKind) -> Self {
        let name = printable(&name[..name.floor_char_boundary(limits::NAME_BYTES)]).into_owned();
        Self { name, address, size: 0, kind, section: None, segment: None, is_global: true }
    }

    /// `CLOUD::Move()`, or the name itself if it is not mangled.
    pub fn demangled(&self) -> String {
        demangle(&self.name).unwrap_or_else(|| self.name.clone())
    }

    /// `CLOUD::Move`.
    pub fn plain_name(&self) -> String {
        plain_name(&self.name)
    }

    pub fn contains(&self, address: u32) -> bool {
        address.checked_sub(self.address).is_some_and(|offset| offset < self.size.max(1))
    }
}

/// Symbols in order of address.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    all: Vec<Symbol>,
    /// For each symbol, the highest end among it and those before it.
    reach: Vec<u32>,
    /// Built on first use: a run that binds no hook demangles nothing.
    by_name: OnceLock<HashMap<String, Vec<u32>>>,
}

/// How far past a symbol of unknown size an address is still named after it.
const UNSIZED_REACH: u32 = 0x1_0000;

impl Symbols {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Symbol> {
        self.all.iter()
    }

    /// The best of [`lookup_all`](Self::lookup_all): an exact spelling first, then a global.
    pub fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.lookup_all(name).min_by_key(|symbol| (symbol.name != name, !symbol.is_global))
    }

    /// Every symbol called `name`: `Move__5CLOUDFv`, `CLOUD::Move` or `CLOUD::Move()`. Overloads,
    /// statics and overlays all give several.
    pub fn lookup_all(&self, name: &str) -> impl Iterator<Item = &Symbol> + use<'_> {
        let found = self.by_name.get_or_init(|| self.index_names()).get(&key(name));
        found.into_iter().flatten().map(|&index| &self.all[index as usize])
    }

    /// The symbol that `address` is in, whatever its section.
    pub fn containing(&self, address: u32) -> Option<&Symbol> {
        self.containing_where(address, |_| true)
    }

    /// The symbol that `address` is in, among those that pass `resident`. One of unknown size
    /// reaches to the next symbol.
    pub fn containing_where(
        &self,
        address: u32,
        resident: impl Fn(&Symbol) -> bool,
    ) -> Option<&Symbol> {
        let before = &self.all[..self.all.partition_point(|symbol| symbol.address <= address)];
        let sized = (before.iter().zip(&self.reach).rev())
            .take_while(|&(_, &reach)| reach > address)
            .map(|(symbol, _)| symbol)
            .find(|symbol| symbol.size > 0 && symbol.contains(address) && resident(symbol));
        sized.or_else(|| {
            (before.iter().rev())
                .take_while(|symbol| address - symbol.address < UNSIZED_REACH)
                .find(|symbol| resident(symbol))
                .filter(|symbol| symbol.size == 0)
        })
    }

    /// `CLOUD::Move+0x1c`.
    pub fn describe(&self, address: u32) -> Option<String> {
        let symbol = self.containing(address)?;
        Some(match address - symbol.address {
            0 => symbol.plain_name(),
            offset => format!("{}+{offset:#x}", symbol.plain_name()),
        })
    }

    pub fn in_section(&self, index: u16) -> impl Iterator<Item = &Symbol> {
        self.iter().filter(move |symbol| symbol.section == Some(index))
    }

    fn index_names(&self) -> HashMap<String, Vec<u32>> {
        let mut names = HashMap::<_, Vec<_>>::with_capacity(self.len());
        for (symbol, index) in self.iter().zip(0..) {
            let mut keys = vec![key(&symbol.name)];
            if let Some(demangled) = demangle(&symbol.name) {
                keys.extend([key(&demangled), key(demangle::without_parameters(&demangled))]);
                keys.dedup();
            }
            for key in keys {
                names.entry(key).or_default().push(index);
            }
        }
        names
    }
}

/// Demanglers and people space a signature differently.
fn key(name: &str) -> String {
    name.replace(' ', "").replace("(void)", "()")
}

impl FromIterator<Symbol> for Symbols {
    fn from_iter<I: IntoIterator<Item = Symbol>>(symbols: I) -> Self {
        let mut all: Vec<_> = symbols.into_iter().collect();
        // Searches go backwards, so the best name for an address comes last.
        all.sort_by_key(|symbol| (symbol.address, symbol.kind, symbol.is_global));
        let ends = all.iter().scan(0, |reach: &mut u32, symbol| {
            *reach = symbol.address.saturating_add(symbol.size).max(*reach);
            Some(*reach)
        });
        Self { reach: ends.collect(), all, by_name: OnceLock::new() }
    }
}

impl<'a> IntoIterator for &'a Symbols {
    type Item = &'a Symbol;
    type IntoIter = std::slice::Iter<'a, Symbol>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
