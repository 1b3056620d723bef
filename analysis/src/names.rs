//! From an address to a name, and from what a person types to places.

use twinstep_formats::{Symbol, SymbolKind, Symbols, plain_name};

use crate::{Analysis, Function, Place, WrittenAddress};

/// A longer string is cut short in a remark.
const MOST_STRING_BYTES: usize = 72;

/// A function, a variable or a bare address that a person asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub place: Place,
    /// 0 where unknown.
    pub size: u32,
}

pub struct Names<'a> {
    pub analysis: &'a Analysis,
    /// In the order of [`Program::modules`](crate::Program::modules).
    tables: Vec<Symbols>,
}

impl<'a> Names<'a> {
    /// `registers` has the hardware registers' names.
    pub fn new(analysis: &'a Analysis, registers: &[Symbol]) -> Self {
        let program = analysis.program();
        // A table's best name for an address is its last.
        let table = |overlay| {
            let registers = registers.iter().filter(|_| Option::is_none(&overlay));
            registers.chain(program.module(overlay).symbols.iter().rev()).cloned().collect()
        };
        Self { analysis, tables: program.modules().map(table).collect() }
    }

    fn table(&self, overlay: Option<usize>) -> &Symbols {
        &self.tables[overlay.map_or(0, |index| index + 1)]
    }

    /// Everything that a name or an address can mean, with any `+0x1c` after it.
    pub fn find(&self, text: &str) -> Vec<Target> {
        let mut found = self.find_whole(text);
        if let (true, Some((base, offset))) = (found.is_empty(), text.rsplit_once('+')) {
            let offset = WrittenAddress::parse(offset).map(|it| it.address).or(offset.parse().ok());
            let moved = |Target { place, .. }| {
                Some(
                    self.target_at(Place { address: place.address.checked_add(offset?)?, ..place }),
                )
            };
            found = self.find_whole(base).into_iter().filter_map(moved).collect();
        }
        found.sort_unstable();
        found.dedup_by_key(|target| target.place);
        found
    }

    fn find_whole(&self, text: &str) -> Vec<Target> {
        let program = self.analysis.program();
        let named = program.modules().flat_map(|overlay| {
            let symbols = self.table(overlay).lookup_all(text);
            symbols.map(move |symbol| Place { overlay, address: symbol.address })
        });
        let mut places: Vec<_> = named.collect();
        if let (true, Some(written)) = (places.is_empty(), WrittenAddress::parse(text)) {
            places = self.analysis.places(written.address, None);
            // A hardware register is in no file.
            if places.is_empty() {
                places.push(Place { overlay: None, address: written.address });
            }
            places.retain(|it| written.may_be_in(it.overlay.map(|i| &*program.overlays[i].name)));
            self.prefer_starts(&mut places);
        }
        places.into_iter().map(|place| self.target_at(place)).collect()
    }

    /// Of several overlays at one address, those where a function starts are the likely ones.
    fn prefer_starts(&self, places: &mut Vec<Place>) {
        let is_start = |place: &Place| self.analysis.function_at(*place).is_some();
        if places.iter().any(is_start) {
            places.retain(is_start);
        }
    }

    fn target_at(&self, place: Place) -> Target {
        let variable = || self.variable(place).filter(|it| it.address == place.address);
        let size = self.analysis.function_at(place).map(|function| function.size);
        Target { place, size: size.or_else(|| Some(variable()?.size)).unwrap_or(0) }
    }

    /// The symbol that `place` is in. One of unknown size holds its own address only.
    pub fn variable(&self, place: Place) -> Option<&Symbol> {
        let is_there = |symbol: &Symbol| symbol.contains(place.address);
        let found = self.table(place.overlay).containing(place.address).filter(|it| is_there(it));
        // A linker script's constants, such as a stack's size, are labels too.
        let module = self.analysis.program().module(place.overlay);
        found.filter(|it| it.kind != SymbolKind::Label || module.covers(it.address))
    }

    pub fn of_function(&self, function: &Function) -> String {
        plain_name(&self.analysis.name_of(function))
    }

    /// `CLOUD::Move+0x1c`, or `seed`.
    pub fn of_place(&self, place: Place) -> Option<String> {
        let function = self.analysis.containing(place).map(|it| (self.of_function(it), it.address));
        let variable = || self.variable(place).map(|it| (it.plain_name(), it.address));
        let (name, start) = function.or_else(variable)?;
        Some(match place.address - start {
            0 => name,
            offset => format!("{name}+{offset:#x}"),
        })
    }

    /// The name of `address` as code in the overlay `from` means it.
    pub fn of_address(&self, address: u32, from: Option<usize>) -> Option<String> {
        let mut places = self.analysis.places(address, from);
        if places.is_empty() {
            places.push(Place { overlay: None, address });
        }
        self.prefer_starts(&mut places);
        let names: Vec<_> = places.into_iter().filter_map(|place| self.of_place(place)).collect();
        (!names.is_empty()).then(|| names.join(" or "))
    }

    /// `0x00504a10`, or `gcmn.prg:0x00504a10`.
    pub fn spell(&self, Place { overlay, address }: Place) -> String {
        match overlay {
            Some(index) => {
                format!("{}:{address:#010x}", self.analysis.program().overlays[index].name)
            }
            None => format!("{address:#010x}"),
        }
    }

    /// The text at `address` in quotes, if it reads as a C string in ASCII, UTF-8 or Shift JIS.
    pub fn string_at(&self, address: u32, from: Option<usize>) -> Option<String> {
        let bytes = self.analysis.program().bytes_from(address, from)?;
        let bytes = &bytes[..bytes.len().min(MOST_STRING_BYTES)];
        let end = bytes.iter().position(|&byte| byte == 0);
        let is_cut = end.is_none();
        let bytes = &bytes[..end.unwrap_or(bytes.len())];
        let decode = |encoding: &'static encoding_rs::Encoding| {
            let (text, _) = encoding.decode_without_bom_handling(bytes);
            let text =
                if is_cut { text.trim_end_matches(char::REPLACEMENT_CHARACTER) } else { &text };
            text.chars().all(is_text).then(|| text.to_owned())
        };
        let text = [encoding_rs::UTF_8, encoding_rs::SHIFT_JIS].into_iter().find_map(decode)?;
        // The bytes of a small number or of a pointer often read as a letter or two.
        let shortest = if text.is_ascii() { 2 } else { 5 };
        let is_code = self
            .analysis
            .places(address, from)
            .iter()
            .any(|&it| self.analysis.containing(it).is_some());
        (bytes.len() >= shortest && !is_code)
            .then(|| format!("{text:?}{}", if is_cut { "..." } else { "" }))
    }
}

/// Half-width katakana are left out, since any byte from 0xa1 to 0xdf is one.
fn is_text(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | '\x1b')
        || !c.is_control() && !matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{ff61}'..)
}
