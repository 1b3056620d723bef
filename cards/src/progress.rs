//! Telling from a card's contents how far a save has come, whichever driver is writing it.

use std::collections::{HashMap, HashSet};

use crate::flash::fails_ecc;
use crate::{ERASED, Flash, Item, Pages, Survey};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// Every file is closed. A save of several files is so between two of them, too.
    Whole,
    /// Nothing is broken that a game could read, but clusters have been taken and not put to use,
    /// or the card has no file system.
    Untidy,
    /// A file is being written.
    FileOpen,
    /// A block or a table is half rewritten.
    Torn,
}

/// What is wrong with `now` that was not wrong with `before`, an earlier state of the same card.
pub fn progress(before: &Flash, now: &Flash) -> Progress {
    let Ok(survey) = Survey::of(now) else { return Progress::Untidy };
    let earlier = Survey::of(before).ok();
    let old_items: HashMap<&str, &Item> =
        earlier.iter().flat_map(|old| &old.items).map(|item| (&item.path[..], item)).collect();
    let old = |item: &Item| old_items.get(&item.path[..]).copied();

    // A written page has check bytes, so it never equals an erased one, whatever its data.
    let is_half_written = |&page: &u32| {
        let page = now.raw_page(page);
        *page == ERASED || fails_ecc(page)
    };
    let half_written: HashSet<u32> = now.differences(before).filter(is_half_written).collect();
    let is_torn = |item: &Item| {
        item.damage.is_some() && old(item).is_none_or(|old| old.damage.is_none())
            || !half_written.is_empty()
                && survey.pages(item).any(|page| half_written.contains(&page))
    };
    // Sony's driver leaves the closed bit clear on a file that was made and never written.
    let is_open = |item: &Item| match old(item) {
        _ if !item.is_unclosed() => false,
        Some(old) if old.entry.length != 0 => !old.is_unclosed(),
        _ => item.entry.length != 0,
    };
    let was_interrupted = earlier.as_ref().and_then(Survey::interrupted_block);
    let is_interrupted = survey.interrupted_block().is_some_and(|at| Some(at) != was_interrupted);
    if is_interrupted || survey.items.iter().any(is_torn) {
        Progress::Torn
    } else if survey.items.iter().any(is_open) {
        Progress::FileOpen
    } else if survey.lost_clusters() > earlier.as_ref().map_or(0, Survey::lost_clusters) {
        Progress::Untidy
    } else {
        Progress::Whole
    }
}
