//! The list of lights that a scene is lit by.

pub mod colour;
pub mod matrix;

use twinstep_pack::{Case, Guest, Mat4, Member, Ptr, guest_struct, hook};

#[guest_struct("ccLight")]
pub struct Light {
    world: Mat4,
    /// Whether the world matrix is out of date.
    #[at(0x8d)]
    is_stale: u8,
    #[at(0x94)]
    #[name("type")]
    kind: i16,
    priority: i8,
}

/// A list in falling order of priority, which is empty when zeroed.
#[guest_struct("ccLightGrp")]
pub struct LightGroup {}

// No description gives the links' offsets or their names. A list with more links than these two is
// of another kind, and then the hooks are refused.
const FIRST: Member<LightGroup, Ptr<Light>> = Member::new("ccLightGrp.(ccLight *)");
const NEXT: Member<Light, Ptr<Light>> = Member::new("ccLight.(ccLight *)");

fn members(g: &Guest, group: Ptr<LightGroup>) -> impl Iterator<Item = Ptr<Light>> {
    let unless_null = |light: Ptr<Light>| (!light.is_null()).then_some(light);
    let first = unless_null(g[FIRST.of(group)]);
    std::iter::successors(first, move |&light| unless_null(g[NEXT.of(light)]))
}

/// Adds a light after the last one of equal or higher priority.
///
/// The links come from the debug information. A light that is in the group already is left to the
/// original. Inferred: nothing.
#[hook("AddGrp__10ccLightGrpFP7ccLight", cycles = 30, uses(FIRST, NEXT), cases = groups)]
pub fn add_light(g: &mut Guest, group: Ptr<LightGroup>, light: Ptr<Light>) {
    if members(g, group).any(|member| member == light) {
        return add_light::original(g, group, light);
    }
    let before = members(g, group).filter(|&member| g[member].priority >= g[light].priority).last();
    let link = match before {
        Some(before) => &mut g[NEXT.of(before)],
        None => &mut g[FIRST.of(group)],
    };
    g[NEXT.of(light)] = std::mem::replace(link, light);
}

fn groups(case: &mut Case, group: &mut Ptr<LightGroup>, light: &mut Ptr<Light>) {
    let mut priority = case.int(-3..=1) as i8;
    for _ in 0..case.int(0..=6) {
        let member = case.alloc(&[Light { priority, ..Light::default() }]);
        case[NEXT.of(member)] = std::mem::replace(&mut case[FIRST.of(*group)], member);
        priority += case.int(0..=1) as i8;
    }
    if !case.one_in(8) {
        case[*light].priority = case.int(-4..=4) as i8;
    }
}
