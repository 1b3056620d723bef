//! The Grunties, which the player raises in the towns.

pub mod feeding;
pub mod placing;

use twinstep_pack::{Case, F32, Global, Guest, Ptr, Vec4, guest_fn, guest_struct, hook};

use super::angles::{approach, deg2rad, heading, rad2deg, turn};
use super::camera::CAMERA_ID;
use super::character::{Character, MENU_OPENS, SPOKEN_TO};
use super::random::{self, cc_rand, rand};
use super::real;
use super::save::Growth;
use super::sprite::find_dummy;
use super::walking::{
    Course, Hindrance, Marker, RUNNING_SPEED, TOWN_MAP, WALKING_SPEED, Walker, cosf, distance,
    find_ground, ground_kind, is_inside_map, next_marker, sinf,
};
use super::world::{self, PLAYER_WORK};

#[guest_struct("ccPGuso", size = 0x330)]
pub struct Grunty {
    body: Character,
    #[at(0x200)]
    course: Course,
    #[at(0x260)]
    #[name("camView")]
    camera_target: Vec4,
    /// Its row in the game's table of characters.
    #[name("inuID")]
    row: i32,
    #[at(0x278)]
    #[name("actNum")]
    act: i32,
    #[at(0x284)]
    #[name("actProcess")]
    phase: i32,
    #[name("actCnt")]
    frames_in_act: i32,
    #[at(0x294)]
    hindrance: Hindrance,
    #[name("foodKind")]
    food: i16,
    #[name("foodNum")]
    amount: i16,
    /// How far each stat is below that of the town's model adult.
    #[name("gpSub")]
    gaps: [i16; 5],
    #[name("adultType")]
    adult_kind: i16,
    #[name("dmylevel")]
    shown_level: i16,
    /// What it says next.
    #[at(0x2af)]
    #[name("msgNum")]
    line: i8,
    #[at(0x2c4)]
    marker: Marker,
    first_marker: Marker,
    #[at(0x2d0)]
    growth: Growth,
    saved_growth: Ptr<Growth>,
    #[at(0x2f4)]
    #[name("evolevel")]
    next_level: i32,
    #[name("evonum")]
    growing_phase: i32,
    #[name("evocnt")]
    frames_growing: i32,
}

const REST: i32 = 1;
const WALK: i32 = 3;
const GROW_UP: i32 = 7;

const ADULT_LEVEL: i16 = 4;
const FIRST_ADULT_ROW: i32 = 145;
/// The towns that have Grunties.
const TOWNS: std::ops::RangeInclusive<i32> = 1..=4;

/// What each kind of adult can say. The table has no name in the game, where it binds by address.
const ADULT_LINES: Global<[[i32; 4]; 9]> = Global::new("adultLineTbl");

#[guest_fn("cameraSetView__FPfi")]
fn aim_camera(g: &mut Guest, target: &Vec4, camera: i32);

impl Grunty {
    fn walker(&mut self) -> Walker<'_> {
        Walker { body: &mut self.body, course: &mut self.course, hindrance: &mut self.hindrance }
    }
}

/// One step along the route. At a marker, or when stuck, it rests or goes one or two markers on.
///
/// A Grunty at the map's edge is left to the original. Inferred: the look-up's last argument is 0.
#[hook(
    "ccPGuso::move",
    cycles = 110,
    uses(
        TOWN_MAP, PLAYER_WORK, distance, heading, rad2deg, deg2rad, turn, sinf, cosf, rand,
        find_dummy
    ),
    calls(find_ground, ground_kind),
    cases = wanderers
)]
pub fn walk(g: &mut Guest, grunty: &mut Grunty) {
    if !is_inside_map(g, grunty.body.pos) {
        return walk::original(g, grunty);
    }
    let speed = if grunty.act == WALK { WALKING_SPEED } else { RUNNING_SPEED };
    if grunty.walker().approach(g, speed).is_some() {
        let mut marker = grunty.marker;
        match rand(g) & 3 {
            0 | 3 => (grunty.act, grunty.phase, grunty.frames_in_act) = (REST, 0, 0),
            count => (0..count).for_each(|_| marker = next_marker(g, marker, grunty.first_marker)),
        }
        grunty.marker = marker;
        grunty.walker().head_for(g, marker);
    }
    grunty.walker().land(g);
}

fn wanderers(case: &mut Case, grunty: &mut Grunty) {
    let route = grunty.walker().make_up(case);
    (grunty.first_marker, grunty.marker) = (route[0], case.pick(&route));
    grunty.act = case.pick(&[WALK, WALK, GROW_UP]);
}

/// Eases the camera towards a Grunty that eats.
///
/// Inferred: nothing.
#[hook(
    "ccPGuso::moveCam",
    cycles = 50,
    uses(CAMERA_ID, approach),
    calls(aim_camera),
    cases = close_ups
)]
pub fn follow_with_camera(g: &mut Guest, grunty: &mut Grunty) {
    let (pos, target) = (grunty.body.pos, &mut grunty.camera_target);
    let mut ease = |x, height| {
        approach(g, &mut target.x, x, real(0.1));
        approach(g, &mut target.y, pos.y, real(0.1));
        approach(g, &mut target.z, real(height) + pos.z, real(0.1));
    };
    if grunty.growth.level == 0 {
        ease(pos.x, 50.0);
    }
    match grunty.growth.level {
        0 | 1 => ease(pos.x - real(10.0), 50.0),
        2 | 3 => ease(pos.x - real(20.0), 80.0),
        _ => {}
    }
    aim_camera(g, &grunty.camera_target, g[CAMERA_ID].into());
}

fn close_ups(case: &mut Case, grunty: &mut Grunty) {
    grunty.growth.level = case.int(-1..=4) as i16;
    grunty.body.pos = world::point(case);
    let offset = Vec4::new(case.float(-200.0..=200.0), F32::ZERO, real(50.0), F32::ZERO);
    grunty.camera_target =
        if case.one_in(2) { grunty.body.pos + offset } else { world::point(case) };
}

/// Chooses an adult's line when the player's menu affects it.
///
/// A row that is no adult's is left to the original. From Mutation on, the game's does more.
/// Inferred: the table's entries have four bytes.
#[hook("dogAction2", cycles = 20, uses(ADULT_LINES, cc_rand), cases = greetings)]
pub fn react_as_adult(g: &mut Guest, grunty: &mut Grunty) {
    match grunty.body.affect {
        MENU_OPENS => grunty.line = 7,
        SPOKEN_TO => match g[ADULT_LINES].get(grunty.row.wrapping_sub(FIRST_ADULT_ROW) as usize) {
            Some(&lines) => grunty.line = lines[cc_rand(g) as usize & 3] as i8,
            None => react_as_adult::original(g, grunty),
        },
        _ => {}
    }
}

fn greetings(case: &mut Case, grunty: &mut Grunty) {
    random::twisters(case);
    grunty.row = FIRST_ADULT_ROW + case.int(0..=8);
    if !case.one_in(4) {
        grunty.body.affect = case.pick(&[MENU_OPENS, SPOKEN_TO, SPOKEN_TO]);
    }
}
