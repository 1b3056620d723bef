//! The list of lights that a scene is lit by.

use twinstep_pack::{Case, Guest, Ptr, guest_struct, hook};

#[guest_struct("ccLight")]
pub struct Light {
    #[at(0x90)]
    next: Ptr<Light>,
    #[at(0x96)]
    priority: i8,
}

#[guest_struct("ccLightGrp")]
pub struct LightGroup {
    first: Ptr<Light>,
}

/// Adds a light after the last one of equal or higher priority, unless it is in the group.
///
/// Inferred, and likely wrong on the game: that the list is singly linked, from the group's first
/// word through offset 0x90 of each light. No description gives the links.
#[hook("AddGrp__10ccLightGrpFP7ccLight", cycles = 30, cases = groups)]
pub fn add_light(g: &mut Guest, group: &mut LightGroup, light: Ptr<Light>) {
    let (mut before, mut member) = (Ptr::NULL, group.first);
    while !member.is_null() {
        if member == light {
            return;
        }
        if g[member].priority >= g[light].priority {
            before = member;
        }
        member = g[member].next;
    }
    let link = if before.is_null() { &mut group.first } else { &mut g[before].next };
    g[light].next = std::mem::replace(link, light);
}

/// A group is in falling order of priority.
fn groups(case: &mut Case, group: &mut LightGroup, light: &mut Ptr<Light>) {
    let mut priority = case.int(-3..=1) as i8;
    group.first = Ptr::NULL;
    for _ in 0..case.int(0..=6) {
        group.first = case.alloc(&[Light { next: group.first, priority, ..Light::default() }]);
        priority += case.int(0..=1) as i8;
    }
    if !case.one_in(8) {
        case[*light].priority = case.int(-4..=4) as i8;
    }
}
