//! Which Grunties a town has.

use twinstep_pack::{Case, Guest, Ptr, guest_fn, hook};

use super::{ADULT_LEVEL, FIRST_ADULT_ROW, TOWNS};
use crate::field;
use crate::save::{self, GAME, Growth, SAVE, Save, Whereabouts};

/// A young Grunty's row is this plus its level.
const FIRST_YOUNG_ROW: i32 = 154;

#[guest_fn("setDog__Fi")]
fn add_grunty(g: &mut Guest, row: i32);

/// Places the adults that have been raised in this town, and a young one while a kind is missing.
///
/// Anywhere but in the four towns that have Grunties, it is left to the original. Inferred: nothing.
#[hook("ccSetChibiGuso", cycles = 50, uses(GAME, SAVE), calls(add_grunty), cases = towns)]
pub fn populate(g: &mut Guest) {
    let Whereabouts { area, town, .. } = g[g[GAME]];
    if area != 0 || !TOWNS.contains(&town) {
        return populate::original(g);
    }
    let record = record_of(g, town);
    // The first kind is the same in every town.
    let rows = [FIRST_ADULT_ROW, FIRST_ADULT_ROW + 2 * town - 1, FIRST_ADULT_ROW + 2 * town];
    for (kind, row) in rows.into_iter().enumerate() {
        if g[record].raised[kind] != 0 {
            add_grunty(g, row);
        }
    }
    let growth = &mut g[record];
    if growth.level == ADULT_LEVEL && growth.raised.contains(&0) {
        (growth.level, growth.size, growth.stats) = Default::default();
    }
    if let level @ 0..ADULT_LEVEL = growth.level {
        add_grunty(g, FIRST_YOUNG_ROW + i32::from(level));
    }
}

fn record_of(g: &Guest, town: i32) -> Ptr<Growth> {
    field!(g[SAVE], Save.growth).cast().offset(town)
}

fn towns(case: &mut Case) {
    let (game, town) = (case[GAME], if case.one_in(16) { 0 } else { case.int(TOWNS) });
    (case[game].area, case[game].town) = (case.one_in(16).into(), town);
    case[SAVE] = save::blank(case);
    let raised = std::array::from_fn(|_| case.int(0..=1) as i16);
    let (record, level) = (record_of(case, town), case.pick(&[-1, 0, 1, 2, 3, 4, 4, 4, 5]));
    case[record] = Growth { level, raised, ..case.any() };
}
