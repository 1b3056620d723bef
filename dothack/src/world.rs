//! The player, and a map whose edges wrap.

use super::real;
use twinstep_pack::{Case, F32, Global, Guest, Ptr, Vec4, guest_fn, guest_struct, hook};

#[guest_struct("ccPlayer")]
pub struct Player {
    #[at(0x40)]
    pos: Vec4,
}

#[guest_struct]
pub struct PlayerWork {
    #[at(0x20)]
    player: Ptr<Player>,
}

#[guest_struct("WORLD_MAN")]
pub struct World {
    #[at(0x420)]
    min_x: F32,
    min_y: F32,
    max_x: F32,
    max_y: F32,
}

pub const PLAYER_WORK: Global<PlayerWork> = Global::new("plw");
pub const WORLD: Global<Ptr<World>> = Global::new("worldman");

#[guest_fn("WORLD_MAN::GetHeight")]
pub fn ground_height(g: &mut Guest, world: Ptr<World>, x: F32, y: F32) -> F32;

pub fn player_pos(g: &Guest) -> Vec4 {
    g[g[PLAYER_WORK].player].pos
}

/// The map along x or y.
#[derive(Clone, Copy)]
struct Extent {
    min: F32,
    max: F32,
    middle: F32,
}

impl Extent {
    fn both(g: &Guest) -> [Self; 2] {
        let World { min_x, min_y, max_x, max_y, .. } = g[g[WORLD]];
        [(min_x, max_x), (min_y, max_y)].map(|(min, max)| Self {
            min,
            max,
            middle: (min + max) / real(2.0),
        })
    }

    /// What brings an offset that is more than half the map behind the player round to the front.
    fn if_behind(self, offset: F32) -> Option<F32> {
        (offset < self.min - self.middle).then(|| self.max - self.min)
    }

    fn if_ahead(self, offset: F32) -> Option<F32> {
        (offset > self.max - self.middle).then(|| self.min - self.max)
    }
}

fn wrap(out: &mut Vec4, [x, y]: [F32; 2], z: F32, shifts: [Option<F32>; 2]) -> bool {
    let shifted = |value, shift: Option<F32>| shift.map_or(value, |shift| value + shift);
    *out = Vec4::new(shifted(x, shifts[0]), shifted(y, shifts[1]), z, F32::ONE);
    shifts.iter().any(Option::is_some)
}

/// A place as seen from the player, the short way round the map. Returns whether that wraps.
///
/// Inferred: the result reaches the caller through this wrapper of `ccPlayer::W2PPos`.
#[hook("ccTransPosW2P__FPfPf", cycles = 110, uses(PLAYER_WORK, WORLD), cases = places, aliasing)]
pub fn world_to_player(g: &mut Guest, out: &mut Vec4, place: &Vec4) -> bool {
    let (player, [along_x, along_y]) = (player_pos(g), Extent::both(g));
    let (x, y) = (place.x - player.x, place.y - player.y);
    let shift = |along: Extent, offset| along.if_behind(offset).or_else(|| along.if_ahead(offset));
    wrap(out, [x, y], place.z, [shift(along_x, x), shift(along_y, y)])
}

/// The way back, wrapping towards the middle of the map only.
///
/// Inferred: the result reaches the caller through this wrapper of `ccPlayer::P2WPos`.
#[hook("ccTransPosP2W__FPfPf", cycles = 110, uses(PLAYER_WORK, WORLD), cases = places, aliasing)]
pub fn player_to_world(g: &mut Guest, out: &mut Vec4, offset: &Vec4) -> bool {
    let (player, [along_x, along_y]) = (player_pos(g), Extent::both(g));
    let shift = |along: Extent, player, offset| {
        if player < along.middle { along.if_ahead(offset) } else { along.if_behind(offset) }
    };
    let shifts = [shift(along_x, player.x, offset.x), shift(along_y, player.y, offset.y)];
    wrap(out, [offset.x + player.x, offset.y + player.y], offset.z, shifts)
}

pub fn seen_from_player(g: &mut Guest, place: Vec4) -> Vec4 {
    let mut offset = Vec4::default();
    world_to_player(g, &mut offset, &place);
    offset
}

pub fn in_world(g: &mut Guest, offset: Vec4) -> Vec4 {
    let mut place = Vec4::default();
    player_to_world(g, &mut place, &offset);
    place
}

/// A place in a town or a little outside it.
pub fn point(case: &mut Case) -> Vec4 {
    let mut across = || case.float(-30_000.0..=30_000.0);
    Vec4::new(across(), across(), case.float(-2000.0..=2000.0), F32::ONE)
}

/// A place within `reach` of the player along x and y.
pub fn point_near_player(case: &mut Case, reach: f32) -> Vec4 {
    let mut offset = || case.float(-reach..=reach);
    let offset = Vec4::new(offset(), offset(), offset(), F32::ZERO);
    player_pos(case) + offset
}

pub fn place_player(case: &mut Case) {
    let player = case[PLAYER_WORK].player;
    case[player].pos = point(case);
}

/// Makes the map a town's or a field's.
pub fn shape_map(case: &mut Case) {
    let (world, is_town) = (case[WORLD], case.one_in(2));
    let mut edge = |town, field| if is_town { real(town) } else { case.float(field) };
    let (min_x, min_y) = (edge(-24_000.0, -30_000.0..=0.0), edge(-24_000.0, -30_000.0..=0.0));
    let (max_x, max_y) = (edge(24_000.0, 1000.0..=30_000.0), edge(24_000.0, 1000.0..=30_000.0));
    let world = &mut case[world];
    (world.min_x, world.min_y, world.max_x, world.max_y) = (min_x, min_y, max_x, max_y);
}

fn places(case: &mut Case, _out: &mut Vec4, place: &mut Vec4) {
    place_player(case);
    shape_map(case);
    if !case.one_in(8) {
        *place = point(case) * real(case.pick(&[1.0, 2.0]));
    }
}
