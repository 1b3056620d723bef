//! The stray dogs of the second town. The port has read their code, and has not compared it.

use twinstep_pack::{Case, Guest, guest_struct, hook};

use super::angles::{deg2rad, heading, rad2deg, turn};
use super::character::{Character, MENU_OPENS, MENU_SHUTS, SPOKEN_TO};
use super::random::rand;
use super::sprite::find_dummy;
use super::walking::{
    ARRIVAL, Course, Hindrance, Marker, RUNNING_SPEED, TOWN_MAP, WALKING_SPEED, Walker, cosf,
    distance, find_ground, ground_kind, is_inside_map, next_marker, sinf,
};
use super::world::PLAYER_WORK;

#[guest_struct("ccDog", size = 0x240)]
pub struct Dog {
    body: Character,
    #[at(0x1e0)]
    course: Course,
    #[at(0x204)]
    #[name("actNum")]
    act: i32,
    /// What follows a pause.
    #[at(0x20c)]
    #[name("actChange")]
    next_act: i32,
    #[name("actProcess")]
    phase: i32,
    #[at(0x218)]
    hindrance: Hindrance,
    #[at(0x228)]
    marker: Marker,
    first_marker: Marker,
    previous_marker: Marker,
}

const FACE_PLAYER: i32 = 1;
const LISTEN: i32 = 2;
const RUN: i32 = 3;
const WALK: i32 = 4;
const PAUSE: i32 = 5;

impl Dog {
    fn walker(&mut self) -> Walker<'_> {
        Walker { body: &mut self.body, course: &mut self.course, hindrance: &mut self.hindrance }
    }
}

/// One step along the route. At a marker the dog chooses its pace; when stuck, it turns back.
///
/// A dog at the map's edge is left to the original. Inferred: the look-up's last argument is 0.
#[hook(
    "ccDog::move",
    cycles = 110,
    uses(
        TOWN_MAP, PLAYER_WORK, distance, heading, rad2deg, deg2rad, turn, sinf, cosf, rand,
        find_dummy
    ),
    calls(find_ground, ground_kind),
    cases = strays
)]
pub fn walk(g: &mut Guest, dog: &mut Dog) {
    if !is_inside_map(g, dog.body.pos) {
        return walk::original(g, dog);
    }
    let speed = if dog.act == WALK { WALKING_SPEED } else { RUNNING_SPEED };
    if let Some(way_left) = dog.walker().approach(g, speed) {
        let mut marker = dog.previous_marker;
        if way_left < ARRIVAL {
            choose_pace(g, dog);
            marker = next_marker(g, dog.marker, dog.first_marker);
        }
        dog.previous_marker = std::mem::replace(&mut dog.marker, marker);
        dog.walker().head_for(g, marker);
    }
    dog.walker().land(g);
}

fn choose_pace(g: &mut Guest, dog: &mut Dog) {
    let pace = if rand(g) % 2 == 1 { WALK } else { RUN };
    if pace != dog.act {
        (dog.act, dog.next_act, dog.phase) = (PAUSE, pace, 0);
    }
}

fn strays(case: &mut Case, dog: &mut Dog) {
    let route = dog.walker().make_up(case);
    dog.first_marker = route[0];
    (dog.marker, dog.previous_marker) = (case.pick(&route), case.pick(&route));
    dog.act = case.pick(&[RUN, WALK]);
}

/// What a dog does when the player's menu affects it.
///
/// The Grunties have a function of the same name. Inferred: nothing.
#[hook("dogAction", cycles = 14, cases = greetings)]
pub fn react(_: &mut Guest, dog: &mut Dog) {
    dog.act = match dog.body.affect {
        MENU_SHUTS => WALK,
        MENU_OPENS => FACE_PLAYER,
        SPOKEN_TO => LISTEN,
        _ => return,
    };
    dog.phase = 0;
}

fn greetings(case: &mut Case, dog: &mut Dog) {
    if !case.one_in(4) {
        dog.body.affect = case.pick(&[MENU_SHUTS, MENU_OPENS, SPOKEN_TO]);
    }
}
