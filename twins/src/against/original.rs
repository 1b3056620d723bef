//! The game's side of a pairing: what an original refers to, and what its callers expect of it.

use std::collections::BTreeSet;
use std::ops::Range;

use twinstep_ee::{Flow, flow};

use super::summary::{FLOAT_RESULT, Function, INTEGER_RESULT, RESULTS};
use crate::program::code;
use crate::program::image::{Image, Located};
use crate::program::operands::RegisterSet;

/// What callees refer to counts too, since the other build may have inlined them.
const MOST_FUNCTIONS: usize = 64;
const MOST_CALLERS: usize = 32;
const CALLER_WORDS: usize = 48;

/// The program as one of its functions sees it.
#[derive(Clone, Copy)]
pub struct Original<'a> {
    pub image: &'a Image,
    pub function: &'a Located,
}

/// The addresses that an original refers to.
pub struct References {
    pub own: BTreeSet<u32>,
    pub all: BTreeSet<u32>,
}

impl References {
    /// 2 if the original itself refers to any of the addresses, 1 if a callee does, or else 0.
    pub fn rank(&self, addresses: Range<u32>) -> u8 {
        let has = |set: &BTreeSet<u32>| u8::from(set.range(addresses.clone()).next().is_some());
        has(&self.own) + has(&self.all)
    }
}

impl<'a> Original<'a> {
    /// Whether something in this overlay, or in the main file, can be in memory beside it.
    pub fn sees(self, overlay: Option<usize>) -> bool {
        let (Some(own), Some(other)) = (self.function.overlay, overlay) else { return true };
        let [own, other] = [own, other].map(|index| &self.image.overlays()[index].header);
        own.id == other.id || own.end() <= other.base || other.end() <= own.base
    }

    pub fn function_at(self, address: u32) -> Option<Located> {
        let found = self.image.containing(address, |overlay| self.sees(Some(overlay)));
        found.filter(|found| found.symbol.address == address)
    }

    pub fn code_at(self, address: u32) -> Option<Vec<u32>> {
        let named = self.function_at(address).and_then(|found| self.image.code(&found));
        let bytes = named.or_else(|| self.image.code_from(address, self.function.overlay))?;
        Some(code::words(bytes).collect())
    }

    pub fn bytes_from(self, address: u32) -> Option<&'a [u8]> {
        [None, self.function.overlay]
            .into_iter()
            .find_map(|part| self.image.bytes_from(address, part))
    }

    /// The bytes of the main file and of its own overlay, each with their address.
    pub fn parts(self) -> impl Iterator<Item = (u32, &'a [u8])> {
        let overlay = self.function.overlay.map(|index| &self.image.overlays()[index]);
        let overlay =
            overlay.map(|file| (file.header.base, file.bytes(self.image.disc.as_deref())));
        overlay.into_iter().chain(self.image.elf.segments().map(|it| (it.vaddr, it.data)))
    }

    pub fn references(self) -> References {
        let (mut functions, mut own, mut all) =
            (vec![self.function.symbol.address], None, BTreeSet::new());
        for index in 0..MOST_FUNCTIONS {
            let Some(&start) = functions.get(index) else { break };
            let words = self.code_at(start).unwrap_or_default();
            for site in code::sites(&words, start) {
                let Some(target) = site.target(&words, start, self.image.gp()) else { continue };
                let is_inside = (target.wrapping_sub(start) as usize) < 4 * words.len();
                if site.is_jump(&words) && !is_inside && !functions.contains(&target) {
                    functions.push(target);
                }
                all.insert(target);
            }
            own.get_or_insert_with(|| all.clone());
        }
        References { own: own.unwrap_or_default(), all }
    }

    /// The result registers that its callers read. `None` if it has no caller that shows this.
    pub fn results_in_use(self) -> Option<RegisterSet> {
        let address = self.function.symbol.address;
        let (mut used, mut shows) = (0, false);
        let calls = self.parts().flat_map(|(start, bytes)| {
            let is_call =
                move |word: u32| word >> 26 == 3 && flow(word, start) == Flow::Call(address);
            let found = code::words(bytes).enumerate().filter(move |&(_, word)| is_call(word));
            found.map(move |(index, _)| (start.wrapping_add(4 * index as u32), &bytes[4 * index..]))
        });
        for (start, bytes) in calls.take(MOST_CALLERS) {
            let words: Vec<_> = code::words(bytes).take(CALLER_WORDS).collect();
            if words.len() < 3 {
                continue;
            }
            // The delay slot runs before the call.
            let words = [&words[..1], &[0], &words[2..]].concat();
            let fates = [INTEGER_RESULT, FLOAT_RESULT]
                .map(|it| (it, Function { words: &words, start }.fate(1, it)));
            used |= fates.iter().filter(|it| it.1.is_read).fold(0, |all, it| all | it.0);
            shows |= fates.iter().any(|it| it.1.is_read) || !fates[0].1.is_returned;
        }
        shows.then_some(used & RESULTS)
    }
}
