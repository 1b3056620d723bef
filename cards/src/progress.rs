//! Telling from a card's contents how far a save has come, whichever driver is writing it.

use std::collections::{HashMap, HashSet};

use crate::flash::fails_ecc;
use crate::{ERASED, Flash, Item, Pages, Survey};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// Every save that has changed has had all its files rewritten and closed, icons aside.
    Whole,
    /// Every file is closed, but more may be to come: a save is new, or only some of it has changed.
    BetweenFiles,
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
    let is_rewritten = |item: &Item| {
        old(item).is_none_or(|old| old.entry != item.entry) || has_changed_page(item, &has_new_data)
    };
    let is_whole = |items: &[Item]| {
        let mut data = items.iter().filter(|item| holds_data(item));
        let is_filled = |item: &Item| item.entry.length != 0 && is_rewritten(item);
        !items.iter().any(is_rewritten) || data.all(is_filled)
    };
    let has_same_files =
        survey.items.len() == old_items.len() && survey.items.iter().all(|it| old(it).is_some());
    let was_interrupted = earlier.as_ref().and_then(Survey::interrupted_block);
    let is_interrupted = survey.interrupted_block().is_some_and(|at| Some(at) != was_interrupted);
    let progress = if is_interrupted || survey.items.iter().any(is_torn) {
        Progress::Torn
    } else if !open.is_empty() {
        Progress::FileOpen
    } else if survey.lost_clusters() > earlier.as_ref().map_or(0, Survey::lost_clusters) {
        Progress::Untidy
    } else if has_same_files && survey.saves().all(is_whole) {
        Progress::Whole
    } else {
        Progress::BetweenFiles
    };
    (progress, open)
}

/// Games write a save's title and its icons' models once, and the rest at each save.
fn holds_data(item: &Item) -> bool {
    let name = item.entry.name().to_ascii_lowercase();
    let is_icon = name == b"icon.sys" || name.ends_with(b".ico") || name.ends_with(b".icn");
    !item.entry.is_directory() && !is_icon
}
