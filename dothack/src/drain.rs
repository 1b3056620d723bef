//! What a Data Drain costs the player.

use twinstep_pack::{Case, F32, Global, Guest, Ptr, hook};

use super::character::{Character, Power};
use super::save::{self, Save};
use super::{field, float, real};

/// By the target's level less the player's, from -5 to 10.
const INFECTION_GAINS: Global<[i32; 16]> = Global::new("erosionTbl");
/// The first row of a table that has one for each party member.
const LEVEL_GAINS: Global<Power> = Global::new("LevelUpParamTbl");

/// Infects the player for a drain of a target that is `levels_above` him.
///
/// Inferred: no caller reads a result.
#[hook("ccSaveData::AddLvErosion", cycles = 60, uses(INFECTION_GAINS), cases = drains)]
pub fn infect(g: &mut Guest, save: Ptr<Save>, levels_above: i32, factor: F32) {
    let gain = g[INFECTION_GAINS][(levels_above.clamp(-5, 10) + 5) as usize];
    let infection = &mut g[field!(save, Save.infection)];
    *infection = infection.wrapping_add((factor * float(gain)).to_i32() as i16).min(100);
}

fn drains(case: &mut Case, save: &mut Ptr<Save>, levels_above: &mut i32, factor: &mut F32) {
    *save = save::blank(case);
    case[field!(*save, Save.infection)] = case.int(0..=100) as i16;
    if !case.one_in(8) {
        case[INFECTION_GAINS] = std::array::from_fn(|_| case.int(0..=40));
        (*levels_above, *factor) = (case.int(-8..=13), real(case.pick(&[1.0, 1.5, 3.0])));
    }
}

/// Takes a level, and what it gave, from a party member.
///
/// A character whose base and parameters are two records is left to the original. Inferred: nothing.
#[hook("ccChar::LevelDown", cycles = 300, uses(LEVEL_GAINS), cases = members)]
pub fn level_down(g: &mut Guest, member: &mut Character) {
    if member.base != member.param {
        return level_down::original(g, member);
    }
    let record = member.base;
    let level = g[record].level.wrapping_sub(1);
    g[record].level = level.max(1);
    if level <= 0 {
        return;
    }
    let loss = g[g.pointer_to(LEVEL_GAINS).offset(g[record].id.into())];
    let power = &mut g[record].power;
    for (stat, loss) in power.stats.iter_mut().zip(loss.stats) {
        *stat = stat.wrapping_sub(loss).clamp(0, 999);
    }
    power.max_hp = power.max_hp.wrapping_sub(loss.max_hp).clamp(1, 9999);
    power.max_sp = power.max_sp.wrapping_sub(loss.max_sp).clamp(1, 999);
    (member.max_hp, member.max_sp) = (power.max_hp, power.max_sp);
    (member.hp, member.sp) = (member.hp.min(member.max_hp), member.sp.min(member.max_sp));
}

fn members(case: &mut Case, member: &mut Character) {
    if !case.one_in(64) {
        member.param = member.base;
    }
    case[member.base].id = case.int(0..=3) as i16;
    case[member.param].id = case[member.base].id;
    case[member.base].level = case.int(0..=99) as i16;
    if !case.one_in(4) {
        let mut up_to = |most| case.int(0..=most) as i16;
        let stats = std::array::from_fn(|_| up_to(1010));
        (member.hp, member.sp) = (up_to(9999), up_to(999));
        let power = Power { max_hp: up_to(10_050), max_sp: up_to(1010), stats, ..Power::default() };
        case[member.param].power = power;
    }
}
