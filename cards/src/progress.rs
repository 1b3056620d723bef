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

/// The paths of files that a program keeps open, and that a save therefore does not wait for.
pub type LeftOpen = HashSet<String>;

/// What is wrong with `now` that was not wrong with `before`, an earlier state of the same card.
/// Also gives the files that are being written, apart from those in `left_open`.
pub fn progress(before: &Flash, now: &Flash, left_open: &LeftOpen) -> (Progress, LeftOpen) {
    let Ok(survey) = Survey::of(now) else { return (Progress::Untidy, LeftOpen::new()) };
    let earlier = Survey::of(before).ok();
    let old_items: HashMap<&str, &Item> =
        earlier.iter().flat_map(|old| &old.items).map(|item| (&item.path[..], item)).collect();
    let old = |item: &Item| old_items.get(&item.path[..]).copied();
    let changed: HashSet<u32> = now.differences(before).collect();
    let has_changed_page = |item: &Item, is_so: &dyn Fn(u32) -> bool| {
        survey.pages(item).any(|page| changed.contains(&page) && is_so(page))
    };

    // A written page has check bytes, so it never equals an erased one, whatever its data.
    let is_half_written = |page| *now.raw_page(page) == ERASED || fails_ecc(now.raw_page(page));
    let is_torn = |item: &Item| {
        item.damage.is_some() && old(item).is_none_or(|old| old.damage.is_none())
            || has_changed_page(item, &is_half_written)
    };
    // The closed bit alone says too little. mymc never sets it, and Sony's driver leaves it clear on
    // a file that was made and never written.
    let has_new_data = |page| now.page(page) != before.page(page);
    let is_written = |item: &Item| match old(item) {
        Some(old) if old.entry.length != 0 => {
            let facts = |it: &Item| (it.entry.length, it.entry.cluster, it.is_unclosed());
            facts(old) != facts(item) || has_changed_page(item, &has_new_data)
        }
        _ => item.entry.length != 0,
    };
    let is_open =
        |item: &&Item| item.is_unclosed() && is_written(item) && !left_open.contains(&item.path);
    let open: LeftOpen =
        survey.items.iter().filter(is_open).map(|item| item.path.clone()).collect();
    let was_interrupted = earlier.as_ref().and_then(Survey::interrupted_block);
    let is_interrupted = survey.interrupted_block().is_some_and(|at| Some(at) != was_interrupted);
    let progress = if is_interrupted || survey.items.iter().any(is_torn) {
        Progress::Torn
    } else if !open.is_empty() {
        Progress::FileOpen
    } else if survey.lost_clusters() > earlier.as_ref().map_or(0, Survey::lost_clusters) {
        Progress::Untidy
    } else {
        Progress::Whole
    };
    (progress, open)
}
