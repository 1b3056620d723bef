//! Finding, for each address that a rebuilt function forms, what it means in the game.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;
use twinstep_ee::decode::{Instruction, Op};
use twinstep_ee::{Flow, flow};
use twinstep_formats::{Symbol, SymbolKind};

use super::build::{Relocation, View, is_nameless};
use super::original::{Original, References};
use super::summary::{RESULTS, Summaries};
use super::{OWN_DATA, in_own_code};
use crate::cases::ground::stored_to;
use crate::program::code;
use crate::program::image::{Located, Wanted};
use crate::program::operands::RegisterSet;
use crate::{Error, Result};

const MOST_FUNCTIONS: usize = 256;
/// How much is copied of data that has no symbol, and so no size.
const NAMELESS_BYTES: usize = 0x800;
/// How far outside an object an address may be that a compiler has formed for it.
const NEAR: u32 = 0x100;
/// How far before an address its symbol is looked for.
const LARGEST_OBJECT: u32 = 0x100_0000;
const MOST_CANDIDATES: usize = 16;
/// A shorter string is not looked for in the whole game, since it may be a table.
const SURE_TEXT: usize = 4;

/// Addresses of the build that move together.
#[derive(Clone, Debug)]
pub struct Piece {
    pub from: Range<u32>,
    /// What is added to them.
    pub shift: u32,
    /// For the build's own data, which is copied to [`OWN_DATA`]: its name, and its bytes.
    pub copy: Option<(String, Vec<u8>)>,
}

pub struct OwnFunction {
    pub name: String,
    /// In the segment that the build's code runs in.
    pub start: u32,
    pub words: Vec<u32>,
    /// The index of its first word among those of all the functions.
    pub first_word: usize,
}

/// A function of the game that the build calls.
#[derive(Clone)]
pub struct Outside {
    pub function: Located,
    pub declared: Symbol,
    /// The result registers that the build's own version leaves alone, as its compiler may know.
    pub keeps: RegisterSet,
}

#[derive(Default)]
pub struct Linked {
    /// The function itself, and then the helpers that the game has no say in.
    pub functions: Vec<OwnFunction>,
    pub pieces: Vec<Piece>,
    /// By an instruction and the address that it forms, that address's piece.
    pub sites: FxHashMap<(u32, u32), u16>,
    /// By the delay slot of each call that leaves the build.
    pub calls: FxHashMap<u32, Outside>,
    /// The game's variables that the build does not take for constants.
    pub variables: Vec<Range<u32>>,
    /// The game's own versions of the helpers.
    pub helpers: Vec<u32>,
    /// Addresses that either side forms, some of which may be functions that it calls through them.
    pub pointed_to: Vec<u32>,
    /// Its copies share their room with another function's.
    pub is_crowded: bool,
}

pub struct Linker<'a> {
    original: Original<'a>,
    references: References,
    view: View<'a>,
    /// How much of [`OWN_DATA`] all functions have taken.
    taken: &'a mut u32,
    first_taken: u32,
    stored: OnceCell<BTreeSet<u32>>,
    summaries: Summaries,
    linked: Linked,
    /// The addresses that the function being linked forms.
    targets: BTreeSet<u32>,
    work: Vec<&'a Symbol>,
}

impl<'a> Linker<'a> {
    pub fn link(
        original: Original<'a>,
        view: View<'a>,
        function: &'a Symbol,
        taken: &'a mut u32,
    ) -> Result<Linked> {
        let (stored, summaries, linked, targets) = Default::default();
        let (references, first_taken, work) = (original.references(), *taken, vec![function]);
        let mut linker = Self {
            original,
            references,
            view,
            taken,
            first_taken,
            stored,
            summaries,
            linked,
            targets,
            work,
        };
        for index in 0.. {
            let Some(&next) = linker.work.get(index) else { break };
            if index == MOST_FUNCTIONS {
                return Err(Error::of(
                    "it reaches more than 256 functions that the game has no names for",
                ));
            }
            linker.add_function(next)?;
        }
        linker.add_variables();
        linker.linked.pointed_to.extend(&linker.references.own);
        Ok(linker.linked)
    }

    fn add_function(&mut self, function: &Symbol) -> Result<()> {
        let (name, start) = (function.plain_name(), function.address);
        let words = self.view.build.code(function);
        let words =
            words.ok_or_else(|| Error::of(format!("the code of `{name}` is not in the file")))?;
        let address_of = |index: usize| start.wrapping_add(4 * index as u32);
        let mut sites = Vec::new();
        for site in code::sites(&words, start).into_iter().filter(|site| !site.is_jump(&words)) {
            let (pc, op) = (address_of(site.at), Instruction::decode(words[site.at]).op);
            let relocation = self.view.relocation(pc);
            // A compiler completes a number with ORI, and an address with anything else.
            if op == Op::Ori || relocation == Some(Relocation::None) {
                continue;
            }
            let target = site.target(&words, start, self.view.build.image.gp());
            let target = target.ok_or_else(|| Error::of("it uses gp, and has no symbol `_gp`"))?;
            sites.push((pc, target, relocation, matches!(op, Op::Addiu | Op::Daddiu)));
        }
        self.targets = sites.iter().map(|site| site.1).collect();
        for (pc, target, relocation, is_taken) in sites {
            if let Some(piece) = self.address(target, relocation, is_taken)? {
                self.linked.sites.insert((in_own_code(pc), target), piece);
            }
        }
        for (index, &word) in words.iter().enumerate() {
            let pc = address_of(index);
            let (target, is_call) = match flow(word, pc) {
                Flow::Call(target) => (target, true),
                Flow::Jump(target) | Flow::Branch { target, .. } => (target, false),
                _ => continue,
            };
            // A function that is only declared may have an address inside this one.
            let is_declared = || {
                let mut here = self.view.symbols(target..target.saturating_add(1));
                word >> 26 == 2 && here.any(|it| it.section.is_none())
            };
            if is_call || target.wrapping_sub(start) as usize >= 4 * words.len() || is_declared() {
                let outside = self.call(target, self.view.relocation(pc))?;
                self.linked.calls.extend(outside.map(|it| (in_own_code(pc.wrapping_add(4)), it)));
            }
        }
        let first_word =
            self.linked.functions.last().map_or(0, |last| last.first_word + last.words.len());
        self.linked.functions.push(OwnFunction {
            name,
            start: in_own_code(start),
            words,
            first_word,
        });
        Ok(())
    }

    /// `None` for a call that stays in the build.
    fn call(&mut self, target: u32, relocation: Option<Relocation<'_>>) -> Result<Option<Outside>> {
        let here: Vec<_> = self.view.symbols(target..target.saturating_add(1)).collect();
        let is_named = |it: &&Symbol| relocation == Some(Relocation::Symbol(&it.name));
        let rank = |it: &&Symbol| {
            let paired = self.pair(it, Wanted::Function).ok().flatten();
            (is_named(it), paired.map(|found| self.rank(&found)), it.kind)
        };
        let Some(symbol) = here.into_iter().filter(|_| target != 0).max_by_key(rank) else {
            return self.call_without_symbol(target).map(Some);
        };
        let has_code = self.view.build.code(symbol).is_some();
        let paired = self.pair(symbol, Wanted::Function);
        // A static function is part of its caller, whether either compiler has inlined it or not.
        let is_own =
            !symbol.is_global || self.work[0].address == target || !matches!(paired, Ok(Some(_)));
        if has_code && is_own {
            self.linked.helpers.extend(paired.ok().flatten().map(|found| found.symbol.address));
            if self.work.iter().all(|known| known.address != target) {
                self.work.push(symbol);
            }
            return Ok(None);
        }
        let function = paired?.ok_or_else(|| lacks(symbol))?;
        let keeps = self.kept_by(symbol, &function);
        Ok(Some(Outside { function, declared: symbol.clone(), keeps }))
    }

    /// The source has called an address of the game's by its number.
    fn call_without_symbol(&self, target: u32) -> Result<Outside> {
        let function =
            self.original.function_at(target).filter(|_| self.view.region(target).is_none());
        let Some(function) = function else {
            let hint =
                if target == 0 { "; link it with --emit-relocs, which keeps the name" } else { "" };
            return Err(Error::of(format!("it calls {target:#010x}, which has no symbol{hint}")));
        };
        let declared = function.symbol.clone();
        Ok(Outside { function, declared, keeps: 0 })
    }

    fn kept_by(&mut self, own: &Symbol, games: &Located) -> RegisterSet {
        let (view, size) = (self.view, self.original.image.code(games).map_or(0, <[u8]>::len));
        let code = |address: u32| {
            view.symbols(address..address.saturating_add(1)).find_map(|it| view.build.code(it))
        };
        let keeps = !self.summaries.of(own.address, &code).writes;
        // A body that only stands in for the game's says nothing of the result.
        if (own.size as usize) < size / 2 { keeps & !RESULTS } else { keeps }
    }

    fn rank(&self, found: &Located) -> u8 {
        let Symbol { address, size, .. } = found.symbol;
        self.references.rank(address..address.saturating_add(size.max(1)))
    }

    /// The game's symbol of the same name. Of several, that which the original refers to.
    fn pair(&self, symbol: &Symbol, wanted: Wanted) -> Result<Option<Located>> {
        let (image, name) = (self.original.image, &*symbol.name);
        let mut found = image.candidates(name, wanted);
        if wanted == Wanted::Function {
            // A compiler's clone, as `draw.constprop.0`, may take other arguments in each build.
            found.retain(|_| !name.contains('.'));
        } else if stem(name) != name || found.is_empty() {
            // A function's static variable has a number after its name, which each build chooses.
            let named = self.references.all.iter().filter_map(|&address| {
                image.containing(address, |overlay| self.original.sees(Some(overlay)))
            });
            found = named.filter(|it| stem(&it.symbol.name) == stem(name)).collect();
            found.dedup_by_key(|it| it.symbol.address);
        }
        if found.is_empty() && symbol.kind == SymbolKind::Label {
            found = image.candidates(name, Wanted::Function);
        }
        if let Some(address) = splat_address(name).filter(|_| found.is_empty()) {
            found = image.candidates(&format!("{address:#x}"), wanted);
        }
        found.retain(|it| self.original.sees(it.overlay));
        let score = |it: &Located| {
            let own = &it.symbol;
            let is_same_size = own.size == symbol.size && wanted != Wanted::Function;
            (self.rank(it), is_same_size, own.name == name, own.is_global == symbol.is_global)
        };
        let best = found.iter().map(score).max();
        found.retain(|it| Some(score(it)) == best);
        found.dedup_by_key(|it| it.symbol.address);
        match found.len() {
            0 | 1 => Ok(found.pop()),
            _ => Err(Error::of(format!(
                "the game has several symbols `{name}`, and its original does not tell which"
            ))),
        }
    }

    /// The piece of an address, or `None` if it is no address in the build. `is_taken` says that it
    /// may be passed on, and is not only loaded from or stored to.
    fn address(
        &mut self,
        target: u32,
        relocation: Option<Relocation<'_>>,
        is_taken: bool,
    ) -> Result<Option<u16>> {
        let view = self.view;
        if let Some(Relocation::Symbol(name)) = relocation {
            let named = view
                .build
                .symbols
                .lookup_all(name)
                .filter(|it| it.name == name && (it.section.is_none() || !is_nameless(it)));
            if let Some(symbol) = named.min_by_key(|it| it.address.abs_diff(target)) {
                return self.named(symbol).map(Some);
            }
        }
        let paired = |symbol: &Symbol| self.pair(symbol, wanted(symbol)).ok().flatten();
        let end_of = |symbol: &Symbol| {
            let size = if symbol.size > 0 {
                symbol.size
            } else {
                paired(symbol).map_or(0, |it| it.symbol.size)
            };
            symbol.address.saturating_add(size.max(1))
        };
        let rank = |symbol: &&Symbol| paired(symbol).map_or(0, |found| self.rank(&found));
        let before = view.symbols(target.saturating_sub(LARGEST_OBJECT)..target.saturating_add(1));
        let before: Vec<_> = before.rev().take(MOST_CANDIDATES).collect();
        let is_nameless_data = !view.bytes_from(target).is_empty();
        // An absolute symbol may lie anywhere, also among the build's own literals.
        let own_text = text(view.bytes_from(target)).filter(|text| is_taken && text.len() > 2);
        let is_text = own_text
            .is_some_and(|text| text.len() > SURE_TEXT || self.same_in_game(text).is_some());
        let is_plausible = |it: &&Symbol| {
            let is_function =
                || paired(it).is_some_and(|found| found.symbol.kind == SymbolKind::Function);
            it.section.is_some()
                || (!is_nameless_data || rank(it) > 0 && !is_text)
                    && (it.address == target || !is_function())
        };
        let inside = before.iter().copied().filter(|it| target < end_of(it)).filter(is_plausible);
        let inside = inside.rev().max_by_key(|it| (rank(it), it.section.is_some()));
        // The end of an array, or the place before it from which `array[i - 1]` is reached.
        let ending = before.iter().copied().filter(|it| target.wrapping_sub(end_of(it)) < NEAR);
        let after = view.symbols(target.saturating_add(1)..target.saturating_add(NEAR));
        let near = ending.chain(after).filter(|it| it.kind != SymbolKind::Function && rank(it) > 0);
        let near: Vec<_> = near.take(4).collect();
        // A symbol that is only declared has no size, unless the game's has.
        let sizeless = before.first().copied().filter(|it| {
            it.size == 0
                && paired(it).is_some_and(|found| found.symbol.size == 0)
                && (target - it.address < 0x1_0000 && view.region(target).is_none()
                    || it.section.is_some())
        });
        let is_referred = inside.as_ref().is_some_and(|it| rank(it) > 0);
        let near: Vec<_> = near.into_iter().filter_map(|it| self.named(it).ok()).collect();
        match (inside.or(sizeless), near.first().copied()) {
            (Some(symbol), Some(near))
                if !is_referred && symbol.size > 0 && symbol.kind == SymbolKind::Object =>
            {
                // A load or a store finds the right one of the two, and so does a comparison.
                let own =
                    if is_taken { self.named(symbol).ok() } else { Some(self.named(symbol)?) };
                Ok(own
                    .filter(|&piece| self.linked.pieces[usize::from(piece)].copy.is_some())
                    .or(Some(near)))
            }
            (Some(symbol), _) => self.named(symbol).map(Some),
            (None, _) if is_nameless_data => self.nameless(target, is_taken).map(Some),
            (None, Some(near)) => Ok(Some(near)),
            (None, None) if view.region(target).is_some() => {
                Err(Error::of(format!("it uses a variable at {target:#010x} that has no symbol")))
            }
            (None, None) if target.wrapping_add(0x8000) < 0x1_0000 && relocation.is_none() => {
                Err(Error::of(
                    "it uses an undefined symbol; link it with --emit-relocs, which keeps the name",
                ))
            }
            (None, None) => Ok(None),
        }
    }

    fn add(&mut self, piece: Piece) -> Result<u16> {
        let pieces = &mut self.linked.pieces;
        let known = pieces.iter().position(|it| it.from == piece.from && it.shift == piece.shift);
        let index = known.unwrap_or_else(|| {
            pieces.push(piece);
            pieces.len() - 1
        });
        u16::try_from(index).map_err(|_| Error::of("it uses more than 65536 symbols"))
    }

    fn named(&mut self, symbol: &'a Symbol) -> Result<u16> {
        let paired = self.pair(symbol, wanted(symbol))?;
        // What only stands in for the game's variable may be smaller than that.
        let size = symbol.size.max(paired.as_ref().map_or(0, |it| it.symbol.size));
        let from = symbol.address..symbol.address.saturating_add(size.max(1));
        let region = self.view.region(symbol.address).filter(|_| symbol.section.is_some());
        let bytes = self.view.bytes_from(symbol.address);
        let bytes =
            bytes.get(..symbol.size as usize).filter(|_| region.is_some()).unwrap_or_default();
        let is_function = symbol.kind == SymbolKind::Function;
        match paired {
            Some(found) if is_function || !self.has_other_contents(symbol, bytes, &found) => {
                let start = found.symbol.address;
                self.linked.pointed_to.push(start);
                // No compiler folds a number that another file may change.
                let is_number = size <= 8 && region.is_none_or(|it| it.is_writable);
                if symbol.is_global && !is_function && is_number {
                    self.linked.variables.push(start..start.saturating_add(size));
                }
                self.add(Piece { shift: start.wrapping_sub(from.start), from, copy: None })
            }
            _ if bytes.is_empty() => Err(lacks(symbol)),
            _ if is_function => {
                if self.work.iter().all(|known| known.address != symbol.address) {
                    self.work.push(symbol);
                }
                self.add(Piece {
                    shift: in_own_code(from.start).wrapping_sub(from.start),
                    from,
                    copy: None,
                })
            }
            _ => match self.same_in_game(bytes).filter(|_| bytes.iter().any(|&byte| byte != 0)) {
                Some(found) => {
                    self.add(Piece { shift: found.wrapping_sub(from.start), from, copy: None })
                }
                None => self.copy(symbol.plain_name(), from.start, bytes, bytes.len()),
            },
        }
    }

    /// Whether the build has a constant of its own under this name. Zeroes only stand in for the
    /// game's data, and what a variable starts as is no part of a function.
    fn has_other_contents(&self, symbol: &Symbol, own: &[u8], found: &Located) -> bool {
        let is_writable = self.view.region(symbol.address).is_some_and(|it| it.is_writable);
        if own.is_empty() || is_writable && own.iter().all(|&byte| byte == 0) {
            return false;
        }
        let image = self.original.image;
        let games = image.bytes_from(found.symbol.address, found.overlay).unwrap_or_default();
        let is_same = |(index, own): (usize, &[u8])| {
            let zeroes = &[0; 4][..own.len()];
            let games = games.get(4 * index..4 * index + own.len()).unwrap_or(zeroes);
            own == games
                || code::words(own).zip(code::words(games)).any(|(a, b)| self.is_same_pointer(a, b))
        };
        let stored = || {
            let parts = [None, self.original.function.overlay].into_iter();
            parts.flat_map(|part| stored_to(image, part)).collect()
        };
        let addresses = found.symbol.address..found.symbol.address.saturating_add(symbol.size);
        !own.chunks(4).enumerate().all(is_same)
            && self.stored.get_or_init(stored).range(addresses).next().is_none()
    }

    fn is_same_pointer(&self, own: u32, games: u32) -> bool {
        let before = self.view.symbols(own.saturating_sub(LARGEST_OBJECT)..own.saturating_add(1));
        let is_paired =
            before.rev().take(MOST_CANDIDATES).filter(|it| it.contains(own)).any(|symbol| {
                let all = [Wanted::Function, Wanted::Data(0)]
                    .map(|it| self.original.image.candidates(&symbol.name, it));
                all.iter()
                    .flatten()
                    .any(|it| it.symbol.address == games.wrapping_sub(own - symbol.address))
            });
        let own = text(self.view.bytes_from(own));
        is_paired
            || own.is_some_and(|own| {
                self.original.bytes_from(games).is_some_and(|it| it.starts_with(own))
            })
    }

    /// Where the original refers to these bytes.
    fn same_in_game(&self, bytes: &[u8]) -> Option<u32> {
        let has_it =
            |at: &u32| self.original.bytes_from(*at).is_some_and(|it| it.starts_with(bytes));
        let all = self.references.all.iter().copied().filter(has_it);
        all.max_by_key(|&at| self.references.rank(at..at.saturating_add(1)))
    }

    /// Notes the variables that the original uses and the build defines, whether it uses them or not.
    fn add_variables(&mut self) {
        let (original, build) = (self.original, self.view.build);
        for &address in &self.references.all {
            let Some(found) = original.image.containing(address, |it| original.sees(Some(it)))
            else {
                continue;
            };
            let Symbol { address, size, ref name, .. } = found.symbol;
            let own = build
                .symbols
                .lookup(name)
                .filter(|it| it.is_global && it.kind == SymbolKind::Object);
            let region = own.and_then(|it| build.view(it)?.region(it.address));
            let is_variable = region.is_some_and(|it| it.is_variables);
            self.linked
                .variables
                .extend(is_variable.then_some(address..address.saturating_add(size)));
        }
    }

    /// A literal or a jump table. If the game has the same, that is used, so that pointers to it agree.
    fn nameless(&mut self, target: u32, is_taken: bool) -> Result<u16> {
        let bytes = self.view.bytes_from(target);
        let following = target.saturating_add(1)..target.saturating_add(NAMELESS_BYTES as u32);
        let next_symbol = self.view.symbols(following.clone()).find(|it| it.section.is_some());
        let len = next_symbol.map_or(NAMELESS_BYTES, |it| (it.address - target) as usize);
        let bytes = &bytes[..len.min(bytes.len())];
        let next_target = self.targets.range(following).next();
        let used = next_target.map_or(len, |next| (next - target) as usize).min(bytes.len());
        let has = |wanted: &[u8]| self.same_in_game(wanted);
        let anywhere = |wanted: &[u8]| {
            self.original.parts().find_map(|(start, part)| {
                let is_it = |it: &[u8]| it[0] == wanted[0] && it == wanted;
                Some(start.wrapping_add(part.windows(wanted.len()).position(is_it)? as u32))
            })
        };
        let is_table = code::words(bytes).next().is_some_and(|word| self.view.is_in_function(word));
        let as_text = text(bytes).filter(|_| is_taken && !is_table).and_then(|text| {
            let found = has(text).or_else(|| (text.len() > SURE_TEXT).then(|| anywhere(text))?);
            Some((found?, text.len()))
        });
        let as_whole = || Some((has(bytes).filter(|_| is_taken && !is_table)?, bytes.len()));
        let copy =
            |this: &mut Self| this.copy(format!("the data at {target:#010x}"), target, bytes, used);
        let Some((found, len)) = as_whole().or(as_text) else { return copy(self) };
        let piece = self.add(Piece {
            from: target..target + len as u32,
            shift: found.wrapping_sub(target),
            copy: None,
        });
        if len <= SURE_TEXT && len < bytes.len() {
            copy(self)?;
        }
        piece
    }

    /// Gives the build's own data a place in the game. Pointers among its first `used` bytes are linked.
    fn copy(&mut self, name: String, start: u32, bytes: &[u8], used: usize) -> Result<u16> {
        let end = start.saturating_add(bytes.len() as u32);
        let has_it = |it: &Piece| {
            it.copy.is_some()
                && it.from.start <= start
                && (end <= it.from.end || start + 0x400 <= it.from.end)
        };
        if let Some(known) = self.linked.pieces.iter().position(has_it) {
            let is_new = self.linked.pieces[known].from.start != start;
            return Ok(self.link_pointers(known as u16, start, if is_new { used } else { 0 }));
        }
        let (room, len) =
            (OWN_DATA.len() as u32, (bytes.len() as u32 + start % 64).next_multiple_of(64));
        if *self.taken % room + len > room {
            *self.taken = self.taken.next_multiple_of(room);
        }
        let address = OWN_DATA.start + *self.taken % room + start % 64;
        *self.taken = self.taken.saturating_add(len);
        if len > room || *self.taken - self.first_taken > room {
            return Err(Error::of(format!(
                "its constants that the game lacks take more than {} KB",
                room >> 10
            )));
        }
        self.linked.is_crowded |= *self.taken > room;
        let copy = Some((name, bytes.to_vec()));
        let piece =
            self.add(Piece { from: start..end, shift: address.wrapping_sub(start), copy })?;
        Ok(self.link_pointers(piece, start, used))
    }

    fn link_pointers(&mut self, piece: u16, start: u32, len: usize) -> u16 {
        let (view, first) = (self.view, start.next_multiple_of(4));
        let end = self.linked.pieces[usize::from(piece)].from.end;
        for (at, word) in
            (first..).step_by(4).zip(code::words(view.bytes_from(first))).take(len / 4)
        {
            let (relocation, here) = (view.relocation(at), word..word.saturating_add(1));
            let is_text = view.bytes_from(word.wrapping_sub(1)).first() == Some(&0)
                && text(view.bytes_from(word)).is_some_and(|text| text.len() > 1);
            let is_symbol = word != 0
                && view
                    .symbols(here.clone())
                    .any(|it| it.section.is_some() || it.address > 0x10_0000);
            let is_pointer = relocation.map_or(is_symbol || is_text, |it| it != Relocation::None);
            // A jump table's addresses stay as they are.
            if at + 4 > end || !is_pointer || view.is_in_function(word) {
                continue;
            }
            // It may be a neighbour's, which the function never reads.
            let Ok(Some(to)) = self.address(word, relocation, true) else { continue };
            let linked = word.wrapping_add(self.linked.pieces[usize::from(to)].shift);
            if let Piece { from, copy: Some((_, bytes)), .. } =
                &mut self.linked.pieces[usize::from(piece)]
            {
                bytes[(at - from.start) as usize..][..4].copy_from_slice(&linked.to_le_bytes());
            }
        }
        piece
    }
}

fn lacks(symbol: &Symbol) -> Error {
    let name = symbol.plain_name();
    Error::of(format!(
        "it uses `{name}`, and the game has no symbol of that name; --symbols gives it more"
    ))
}

fn wanted(symbol: &Symbol) -> Wanted {
    if symbol.kind == SymbolKind::Function { Wanted::Function } else { Wanted::Data(0) }
}

/// `count` of GCC's `count.3`, and of Metrowerks' `count$127`.
fn stem(name: &str) -> &str {
    let numbered = name.rsplit_once(['.', '$']).filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(name, |(stem, _)| stem)
}

/// The address in a name that splat gives to what has none: `D_00378A80`.
fn splat_address(name: &str) -> Option<u32> {
    let digits = name.strip_prefix("D_").or_else(|| name.strip_prefix("func_"))?;
    u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() >= 6)
}

/// The C string that starts `bytes`, with its zero, if it may be one. Shift JIS and UTF-8 are.
pub fn text(bytes: &[u8]) -> Option<&[u8]> {
    let len = bytes.iter().take(NAMELESS_BYTES).position(|&byte| byte == 0)?;
    let is_text = bytes[..len].iter().all(|byte| *byte >= 0x20 || b"\t\n\r\x1b".contains(byte));
    is_text.then(|| &bytes[..=len])
}
