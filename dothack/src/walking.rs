//! Walking from marker to marker in a town, as the dogs and the Grunties both do.

use twinstep_pack::{Case, F32, Global, Guest, Ptr, Vec4, guest_fn, guest_struct};

use super::angles::{deg2rad, heading, rad2deg, turn};
use super::character::Character;
use super::real;
use super::sprite::{Dummy, find_dummy};
use super::world;

#[guest_struct]
pub struct Course {
    target: Vec4,
    /// Where the walker was when it last made progress.
    saved: Vec4,
}

#[guest_struct]
pub struct Hindrance {
    is_touching: i16,
    frames_touching: i16,
    frames_stuck: i16,
}

/// A place in a route, which is a list of dummies' names that ends with null.
pub type Marker = Ptr<Ptr<u8>>;

#[guest_struct("WORLD_MAN")]
pub struct TownMap {
    #[at(0x420)]
    min: [F32; 2],
    max: [F32; 2],
    town: Ptr<Town>,
}

#[guest_struct]
struct Town {
    #[at(0x1a4)]
    stream: Ptr<()>,
}

pub const TOWN_MAP: Global<Ptr<TownMap>> = Global::new("worldman");

pub const WALKING_SPEED: F32 = real(1.5);
pub const RUNNING_SPEED: F32 = real(12.0);
/// How near to its target a walker stops.
pub const ARRIVAL: F32 = real(80.0);
const MOST_FRAMES_STUCK: i16 = 120;

#[guest_fn("ccGetDist3D")]
pub fn distance(g: &mut Guest, from: &Vec4, to: &Vec4) -> F32;

#[guest_fn("sinf")]
pub fn sinf(g: &mut Guest, angle: F32) -> F32;

#[guest_fn("cosf")]
pub fn cosf(g: &mut Guest, angle: F32) -> F32;

/// The height of the ground under a place.
#[guest_fn("ccLandHitCheck__FPfUi")]
pub fn find_ground(g: &mut Guest, place: &Vec4, mask: u32) -> F32;

/// The kind of the ground that was found last.
#[guest_fn("checkHitResultAttlibute__Fv")]
pub fn ground_kind(g: &mut Guest) -> u32;

/// The parts of a dog or a Grunty that a step works on.
pub struct Walker<'a> {
    pub body: &'a mut Character,
    pub course: &'a mut Course,
    pub hindrance: &'a mut Hindrance,
}

/// Whether wrapping onto the map changes nothing within a step of `pos`. The game wraps a walker's
/// place to find the ground, and whether it keeps the result is not known.
pub fn is_inside_map(g: &Guest, pos: Vec4) -> bool {
    let TownMap { min, max, .. } = g[g[TOWN_MAP]];
    let margin = RUNNING_SPEED + F32::ONE;
    let is_inside = |at: F32, axis: usize| min[axis] + margin < at && at < max[axis] - margin;
    pos.w == F32::ONE && is_inside(pos.x, 0) && is_inside(pos.y, 1)
}

pub fn next_marker(g: &Guest, marker: Marker, first: Marker) -> Marker {
    let next = marker.offset(1);
    if g[next].is_null() { first } else { next }
}

impl Walker<'_> {
    /// Turns towards the target, and steps once it faces that. If it has arrived or is stuck
    /// instead, returns how far off the target is.
    pub fn approach(&mut self, g: &mut Guest, speed: F32) -> Option<F32> {
        let way = distance(g, &self.body.pos, &self.course.target);
        let direction = heading(g, &self.body.pos, &self.course.target);
        if !self.turn_to(g, direction) {
            return None;
        }
        if way <= ARRIVAL || self.hindrance.frames_stuck > MOST_FRAMES_STUCK {
            return Some(way);
        }
        let direction = self.swerve(direction);
        self.body.pos.x += speed * sinf(g, direction);
        self.body.pos.y -= speed * cosf(g, direction);
        None
    }

    pub fn head_for(&mut self, g: &mut Guest, marker: Marker) {
        let stream = g[g[g[TOWN_MAP]].town].stream;
        let dummy = find_dummy(g, stream, g[marker], false);
        self.course.target = g[dummy].pos;
        self.hindrance.frames_stuck = 0;
    }

    /// Stands on the ground, and notes whether it is getting anywhere.
    pub fn land(&mut self, g: &mut Guest) {
        self.body.pos.z = find_ground(g, &self.body.pos, 0x2000_0002);
        self.body.ground = ground_kind(g);
        let (pos, saved, stuck) =
            (self.body.pos, self.course.saved, &mut self.hindrance.frames_stuck);
        let moved = [pos.x - saved.x, pos.y - saved.y, pos.z - saved.z];
        if *stuck == MOST_FRAMES_STUCK && moved.iter().any(|way| way.abs() > real(50.0)) {
            *stuck = 0;
        }
        if *stuck == 0 {
            self.course.saved = pos;
        }
        *stuck = stuck.wrapping_add(1);
    }

    /// Returns whether it is then within a sixteenth of a turn of `direction`.
    fn turn_to(&mut self, g: &mut Guest, direction: F32) -> bool {
        let (from, to) = (rad2deg(g, self.body.heading), rad2deg(g, direction));
        let facing = from.wrapping_add(turn(g, from, to, 256) as i16);
        self.body.heading = deg2rad(g, facing);
        (-4096..4096).contains(&to.wrapping_sub(facing))
    }

    /// Round what it touches: first one way, then the other, and then it starts again.
    fn swerve(&mut self, direction: F32) -> F32 {
        match self.hindrance.frames_touching {
            _ if self.hindrance.is_touching == 0 => {}
            ..40 => return direction - real(0.5),
            60..100 => return direction + real(0.5),
            120.. => self.hindrance.frames_touching = 0,
            _ => {}
        }
        direction
    }

    /// Makes it a walker in a town, near its target or far from it, and returns a route.
    pub fn make_up(&mut self, case: &mut Case) -> Vec<Marker> {
        let map = case[TOWN_MAP];
        (case[map].min, case[map].max) = ([real(-24_000.0); 2], [real(24_000.0); 2]);
        let pos = world::point(case) * real(0.81);
        self.body.pos = Vec4 { w: if case.one_in(64) { F32::ZERO } else { F32::ONE }, ..pos };
        let reach = case.pick(&[70.0, 3000.0]);
        let mut near = |reach: f32| {
            let mut offset = || case.float(-reach..=reach);
            self.body.pos + Vec4::new(offset(), offset(), offset(), F32::ZERO)
        };
        (self.course.target, self.course.saved) = (near(reach), near(60.0));
        if case.one_in(16) {
            self.body.pos.x = F32::ZERO;
            self.course.target = Vec4 { x: ARRIVAL, ..self.body.pos };
        }
        let direction = heading(case, &self.body.pos, &self.course.target);
        self.body.heading = direction + case.float(-0.6..=0.6);

        self.hindrance.is_touching = case.int(0..=1) as i16;
        self.hindrance.frames_touching = case.int(0..=130) as i16;
        // A dog's count is never initialised, so any value can occur.
        if !case.one_in(8) {
            self.hindrance.frames_stuck = case.pick(&[0, 1, 119, 120, 120, 121]);
        }
        let height = self.body.pos.z + case.float(-20.0..=20.0);
        case.script::<find_ground>(&[height]);
        let dummy = case.any::<Ptr<Dummy>>();
        case.script::<find_dummy>(&[dummy]);

        let count = case.int(1..=4);
        let names: Vec<Ptr<u8>> = (0..count).map(|_| case.any()).chain([Ptr::NULL]).collect();
        let first = case.alloc(&names);
        (0..count).map(|index| first.offset(index)).collect()
    }
}
