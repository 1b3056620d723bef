//! What a meal does to a Grunty.

use std::cmp::Reverse;

use twinstep_pack::{Case, Function, Global, Guest, guest_fn, guest_struct, hook};

use super::{ADULT_LEVEL, GROW_UP, Grunty, TOWNS};
use crate::random::rand;
use crate::save::{GAME, Growth};

/// What one helping adds.
#[guest_struct]
struct Food {
    size: i16,
    stats: [i16; 5],
}

const FOODS: Global<[Food; 16]> = Global::new("foodTbl");
/// For each town, the stats that a Grunty should come to.
const MODEL_ADULTS: Global<[Growth; 4]> = Global::new("adultGusoParam");
/// For each town, the sizes at which levels 1 to 4 start.
const LEVEL_SIZES: Global<[[i8; 4]; 4]> = Global::new("pgSizeParam");
/// For each stat, the foods that a Grunty asks for.
const FOODS_IF_TOO_LOW: Global<[[i8; 4]; 5]> = Global::new("needFoodTbl1");
const FOODS_IF_TOO_HIGH: Global<[[i8; 4]; 5]> = Global::new("needFoodTbl2");

/// The phase of a meal in which the Grunty grows a level.
const GROWING: i32 = 2;
const WANTS_NOTHING: i8 = 33;

#[guest_fn("ccPGuso::changeAnmPG")]
fn play_clip(g: &mut Guest, grunty: &mut Grunty, clip: i32, level: i32);

#[guest_fn("ccPGuso::adultSetup")]
fn make_adult(g: &mut Guest, grunty: &mut Grunty);

/// Digests a meal: the Grunty may grow, chooses the food that it asks for next, and is saved.
///
/// A food or a town that the tables lack is left to the original. Inferred: it stores to no field
/// beyond those that the port has compared.
#[hook(
    "ccPGuso::paramCalc",
    cycles = 260,
    uses(GAME, FOODS, MODEL_ADULTS, LEVEL_SIZES, FOODS_IF_TOO_LOW, FOODS_IF_TOO_HIGH, rand),
    calls(play_clip, make_adult),
    cases = meals
)]
pub fn digest(g: &mut Guest, grunty: &mut Grunty) {
    let town = g[g[GAME]].town;
    let Some(&food) = g[FOODS].get(grunty.food as usize).filter(|_| TOWNS.contains(&town)) else {
        return digest::original(g, grunty);
    };
    let (growth, town) = (&mut grunty.growth, town as usize - 1);
    let fed = |before: i16, each: i16| before.wrapping_add(each.wrapping_mul(grunty.amount));
    growth.size = fed(growth.size, food.size);
    for (stat, model) in g[MODEL_ADULTS][town].stats.into_iter().enumerate() {
        growth.stats[stat] = fed(growth.stats[stat], food.stats[stat]);
        grunty.gaps[stat] = model.wrapping_sub(growth.stats[stat]);
    }
    play_clip(g, grunty, 0, grunty.shown_level.into());
    grow(g, grunty, g[LEVEL_SIZES][town]);
    grunty.line = craving(g, grunty.gaps);
    grunty.growth.food_line = grunty.line.into();
    g[grunty.saved_growth] = grunty.growth;
}

fn grow(g: &mut Guest, grunty: &mut Grunty, sizes: [i8; 4]) {
    match sizes.into_iter().filter(|&size| grunty.growth.size >= size.into()).count() as i16 {
        ADULT_LEVEL => {
            grunty.adult_kind = match grunty.gaps.iter().map(|gap| gap.unsigned_abs()).max() {
                Some(..=7) => 1,
                Some(..=10) => 2,
                _ => 0,
            };
            make_adult(g, grunty);
            (grunty.act, grunty.phase, grunty.growing_phase) = (GROW_UP, 0, 0);
        }
        level @ 1.. if level > grunty.growth.level => {
            (grunty.next_level, grunty.phase) = (level.into(), GROWING);
            (grunty.growing_phase, grunty.frames_growing) = (0, 0);
        }
        _ => {}
    }
}

/// The line that asks for a food for the first of the stats that are furthest off.
fn craving(g: &mut Guest, gaps: [i16; 5]) -> i8 {
    let off = |stat: &usize| gaps[*stat].wrapping_abs();
    let furthest = (0..gaps.len()).min_by_key(|stat| Reverse(off(stat)));
    let Some(stat) = furthest.filter(|stat| off(stat) >= 7) else { return WANTS_NOTHING };
    let foods = g[if gaps[stat] >= 0 { FOODS_IF_TOO_LOW } else { FOODS_IF_TOO_HIGH }][stat];
    let food = foods[rand(g) as usize & 3];
    food.wrapping_sub(1).wrapping_mul(2).wrapping_add(3)
}

fn meals(case: &mut Case, grunty: &mut Grunty) {
    let (game, town) = (case[GAME], case.int(0..=3) as usize);
    case[game].town = town as i32 + 1;
    let mut size = 0;
    case[LEVEL_SIZES][town] = std::array::from_fn(|_| {
        size += case.int(1..=12) as i8;
        size
    });
    (grunty.food, grunty.growth.level) = (case.int(0..=15) as i16, case.int(0..=3) as i16);
    leave_alone::<play_clip>(case);
    leave_alone::<make_adult>(case);
    if case.one_in(8) {
        return;
    }
    // Most meals end near the model adult, where the choices are.
    let (model, spread) = (case[MODEL_ADULTS][town].stats, case.int(4..=14));
    let mut about = |reach: i32| case.int(-reach..=reach) as i16;
    grunty.growth.stats = model.map(|stat| stat.wrapping_add(about(spread)));
    (grunty.growth.size, grunty.amount) = (20 + about(20), 1 + about(1));
    let food = Food { size: 1, stats: [(); 5].map(|()| about(1)), ..Food::default() };
    case[FOODS][grunty.food as usize] = food;
}

/// A plain stub would fill the whole Grunty with made-up values.
fn leave_alone<F: Function<Result = ()>>(case: &mut Case) {
    case.script::<F>(&[()]);
}
