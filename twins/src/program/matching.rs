//! Carrying names to a stripped program by signature.
//!
//! A function that matches in one place only, and is the only one to match there, gets its name.
//! Its references then name what it calls and uses, which settles the functions that look alike.
//! A name for which two places speak is refused.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use twinstep_formats::{Symbol, SymbolKind, Symbols};

use super::code::{self, Site};
use super::image::Image;
use super::signature::{Identity, Signature, Signatures};

/// A shorter function looks like too many others to be named by its code alone.
const KEY_WORDS: usize = 4;

/// An overlay's index, or `None` for the main file, and an address there.
type Place = (Option<usize>, u32);

pub fn carry(image: &Image, sets: &[Signatures]) -> Symbols {
    let carried = sets.iter().flat_map(|set| Matcher::new(image, set).run());
    carried.collect()
}

struct Matcher<'a> {
    image: &'a Image,
    signatures: BTreeMap<&'a Identity, &'a Signature>,
}

impl<'a> Matcher<'a> {
    fn new(image: &'a Image, set: &'a Signatures) -> Self {
        let signatures = set.functions.iter().map(|signature| (&signature.symbol, signature));
        Self { image, signatures: signatures.collect() }
    }

    fn run(&self) -> Vec<Symbol> {
        let mut work = self.unique_matches();
        let mut places = BTreeMap::<&Identity, BTreeSet<Place>>::new();
        let mut matched = BTreeSet::new();
        while let Some((symbol, place)) = work.pop() {
            if !places.entry(symbol).or_default().insert(place) {
                continue;
            }
            let Some(signature) = self.signatures.get(symbol) else { continue };
            let bytes = self.image.bytes_from(place.1, place.0).unwrap_or_default();
            let words: Vec<_> = code::words(bytes).take(signature.code.0.len()).collect();
            if signature.code.starts(&words) {
                matched.insert(symbol);
                for reference in &signature.references {
                    let site = Site { at: reference.at, high: reference.high };
                    let target = site.target(&words, place.1, self.image.gp());
                    let address = target.map(|target| target.wrapping_sub(reference.offset));
                    let found =
                        address.and_then(|at| self.place_of(&reference.symbol, at, place.0));
                    work.extend(found.map(|found| (&reference.symbol, found)));
                }
            }
        }
        let settled = places.into_iter().filter(|(_, places)| places.len() == 1);
        let named = settled.filter_map(|(symbol, places)| {
            let &(overlay, address) = places.first()?;
            let kind = if symbol.is_function { SymbolKind::Function } else { SymbolKind::Object };
            Some(Symbol {
                size: if !symbol.is_function || matched.contains(symbol) { symbol.size } else { 0 },
                section: overlay.map(|overlay| overlay as u16),
                ..Symbol::new(&symbol.name, address, kind)
            })
        });
        named.collect()
    }

    /// Which file `address` is in, for a symbol that a function of `from` refers to.
    fn place_of(&self, symbol: &Identity, address: u32, from: Option<usize>) -> Option<Place> {
        if self.image.is_in_main(address) || symbol.overlay.is_none() {
            return Some((None, address));
        }
        let overlays = self.image.overlays();
        let same_id = overlays.iter().position(|file| Some(file.header.id) == symbol.overlay);
        let overlay =
            from.into_iter().chain(same_id).find(|&index| overlays[index].covers(address))?;
        Some((Some(overlay), address))
    }

    fn unique_matches(&self) -> Vec<(&'a Identity, Place)> {
        let key = |words: &mut dyn Iterator<Item = u32>| -> [u32; KEY_WORDS] {
            std::array::from_fn(|_| code::fixed_bits(words.next().unwrap_or(0)))
        };
        let mut by_start = FxHashMap::<_, Vec<&Signature>>::default();
        for signature in self.signatures.values().filter(|s| s.code.0.len() >= KEY_WORDS) {
            let start = key(&mut signature.code.0.iter().map(|&(fixed, _)| fixed));
            by_start.entry(start).or_default().push(signature);
        }
        let main = self.image.elf.segments().map(|segment| (None, segment.vaddr));
        let overlays = self.image.overlays().iter().enumerate();
        let mut matches = BTreeMap::<&Identity, Vec<(Place, bool)>>::new();
        for (overlay, base) in main
            .chain(overlays.map(|(index, file)| (Some(index), file.header.base)))
            .collect::<BTreeSet<_>>()
        {
            let words: Vec<_> =
                code::words(self.image.bytes_from(base, overlay).unwrap_or_default()).collect();
            for at in 0..words.len() {
                let Some(alike) = by_start.get(&key(&mut words[at..].iter().copied())) else {
                    continue;
                };
                let address = base.wrapping_add(4 * at as u32);
                let fitting: Vec<_> =
                    alike.iter().filter(|s| s.code.starts(&words[at..])).collect();
                if !fitting.is_empty() && self.image.starts_function(address, overlay) {
                    for signature in &fitting {
                        matches
                            .entry(&signature.symbol)
                            .or_default()
                            .push(((overlay, address), fitting.len() == 1));
                    }
                }
            }
        }
        let unique = matches.into_iter().filter_map(|(symbol, found)| match found[..] {
            [(place, true)] => Some((symbol, place)),
            _ => None,
        });
        unique.collect()
    }
}
