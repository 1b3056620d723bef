//! Clouds and puffs of smoke that drift about the player.

use std::ops::RangeInclusive;

use super::camera::{self, FIELD_OF_VIEW, is_in_view};
use super::random::fieldrand;
use super::sprite::{
    FOG, Sprite, draw_sprite, find_chunk, init_sprite, operator_new, set_render_state,
};
use super::volume::Volume;
use super::world::{
    self, PLAYER_WORK, WORLD, ground_height, in_world, player_pos, player_to_world,
    seen_from_player, world_to_player,
};
use super::{float, real};
use twinstep_pack::{Case, F32, Guest, Ptr, Vec4, guest_struct, hook};

#[guest_struct("CLOUD", size = 0x40)]
pub struct Cloud {
    /// In degrees.
    angle: F32,
    step: F32,
    #[name("type")]
    kind: i32,
    pattern: i32,
    speed: i32,
    #[at(0x20)]
    pos: Vec4,
    eff: Ptr<Sprite>,
}

/// Around the player, blown along x.
const MIST: i32 = 0;
/// Far below, blown along y.
const SEA_OF_CLOUD: i32 = 1;
/// Small, and along the ground.
const DUST: i32 = 2;
/// As mist, but closer.
const CLOSE_MIST: i32 = 3;
/// Nobody has described any other type, so those are left to the originals.
const KINDS: RangeInclusive<i32> = MIST..=CLOSE_MIST;

/// Makes the cloud's sprite, and places the cloud.
///
/// Inferred: the sprite comes from `operator new` with no constructor, and before the chunk is
/// looked up; the look-up's last argument is 0.
#[hook(
    "CLOUD::Init",
    cycles = 60,
    uses(set_pos, operator_new, find_chunk),
    calls(init_sprite, set_render_state),
    cases = newborn
)]
pub fn init(g: &mut Guest, cloud: &mut Cloud, stream: Ptr<()>, kind: i32) {
    if !KINDS.contains(&kind) {
        return init::original(g, cloud, stream, kind);
    }
    let (step, name) = if kind == DUST { (5.0, c"EFF_sfsmo1") } else { (0.25, c"EFF_srzsmo1") };
    (cloud.kind, cloud.pattern, cloud.step) = (kind, 0, real(step));
    cloud.eff = operator_new(g, size_of::<Sprite>() as u32).cast();
    let chunk = find_chunk(g, stream, name, false);
    init_sprite(g, cloud.eff, chunk, true);
    set_render_state(g, cloud.eff, 0, 0);
    g[cloud.eff].prim &= !FOG;
    set_pos(g, cloud);
}

/// Puts the cloud at a new random place, with a new speed, angle and pattern.
///
/// Inferred: `pos.w` is left alone. Only type 0 has been compared with the game, by the port.
#[hook("CLOUD::SetPos", cycles = 110, uses(fieldrand, PLAYER_WORK), cases = anywhere)]
pub fn set_pos(g: &mut Guest, cloud: &mut Cloud) {
    if !KINDS.contains(&cloud.kind) {
        return set_pos::original(g, cloud);
    }
    let Cloud { pos, speed, eff, .. } = cloud;
    g[*eff].scale = [real(if cloud.kind == DUST { 0.5 } else { 2.0 }); 2];
    match cloud.kind {
        MIST => {
            let player = player_pos(g);
            g[*eff].transparency = real(0.8);
            pos.x = about_zero(g, 5000) + player.x;
            pos.y = about_zero(g, 5000) + player.y;
            pos.z = about_zero(g, 400) + player.z;
            *speed = below(g, 15) + 5;
        }
        SEA_OF_CLOUD => {
            pos.x = about_zero(g, 25000);
            pos.y = about_zero(g, 25000);
            pos.z = float(-800 - below(g, 300));
            *speed = below(g, 100) + 100;
        }
        DUST => {
            pos.x = about_zero(g, 15000);
            pos.y = about_zero(g, 15000);
            pos.z = F32::ZERO;
            *speed = below(g, 20) + 60;
        }
        CLOSE_MIST => {
            let player = player_pos(g);
            g[*eff].transparency = real(0.8);
            pos.x = to_one_side(g, player.x);
            pos.y = to_one_side(g, player.y);
            pos.z = about_zero(g, 400) + player.z;
            *speed = below(g, 15) + 20;
        }
        _ => {}
    }
    cloud.angle = float(below(g, 360));
    g[cloud.eff].rotate = radians(cloud.angle);
    cloud.pattern = below(g, g[cloud.eff].patterns.into());
}

/// One frame of a cloud's life.
///
/// Inferred: the distance's root rounds to nearest, and `pos.w` is left alone.
/// Only type 0 has been compared with the game, by the port.
#[hook(
    "CLOUD::Move",
    cycles = 900,
    uses(set_pos, world_to_player, player_to_world, ground_height, WORLD),
    cases = drifting
)]
pub fn drift(g: &mut Guest, cloud: &mut Cloud) {
    if KINDS.contains(&cloud.kind) {
        advance(g, cloud, Volume::Earlier);
    } else {
        drift::original(g, cloud);
    }
}

/// The same for Outbreak and Quarantine, whose root truncates.
///
/// Inferred: `pos.w` is left alone.
#[hook(
    "CLOUD::Move",
    cycles = 100,
    uses(set_pos, world_to_player, player_to_world, ground_height, WORLD),
    cases = drifting
)]
pub fn drift_later(g: &mut Guest, cloud: &mut Cloud) {
    if KINDS.contains(&cloud.kind) {
        advance(g, cloud, Volume::Later);
    } else {
        drift_later::original(g, cloud);
    }
}

fn advance(g: &mut Guest, cloud: &mut Cloud, volume: Volume) {
    cloud.pattern = cloud.pattern.wrapping_add(1);
    if cloud.pattern == i32::from(g[cloud.eff].patterns) {
        cloud.pattern = 0;
    }
    cloud.angle += cloud.step;
    if cloud.angle == real(360.0) {
        cloud.angle = F32::ZERO;
    }
    g[cloud.eff].rotate = radians(cloud.angle);

    let speed = float(cloud.speed);
    match cloud.kind {
        MIST | CLOSE_MIST => {
            cloud.pos.x += speed;
            let reach = real(if cloud.kind == MIST { 5000.0 } else { 3000.0 });
            if distance_from_player(g, cloud.pos, volume) > reach {
                set_pos(g, cloud);
            }
        }
        SEA_OF_CLOUD => {
            cloud.pos.y -= speed;
            if cloud.pos.y < real(-25000.0) {
                set_pos(g, cloud);
            }
        }
        DUST => {
            cloud.pos.x -= speed;
            cloud.pos.y -= speed;
            let offset = seen_from_player(g, cloud.pos);
            cloud.pos = Vec4 { w: cloud.pos.w, ..in_world(g, offset) };
            let height = ground_height(g, g[WORLD], cloud.pos.x, cloud.pos.y);
            cloud.pos.z = if height < F32::ZERO { F32::ZERO } else { height };
        }
        _ => {}
    }
}

/// Draws a cloud that is near and in view. At this reach, every volume's root gives the same answer.
///
/// Inferred: the distance's root rounds to nearest.
#[hook("CLOUD::Draw", cycles = 900, uses(is_in_view, world_to_player), calls(draw_sprite), cases = in_sight)]
pub fn draw(g: &mut Guest, cloud: &Cloud) {
    if is_in_view(g, &cloud.pos, FIELD_OF_VIEW)
        && distance_from_player(g, cloud.pos, Volume::Earlier) < real(7000.0)
    {
        draw_sprite(g, cloud.eff, &cloud.pos, cloud.pattern as u16);
    }
}

fn below(g: &mut Guest, n: u32) -> i32 {
    fieldrand(g, n) as i32
}

fn about_zero(g: &mut Guest, width: u32) -> F32 {
    float(below(g, width).wrapping_sub(width as i32 / 2))
}

fn to_one_side(g: &mut Guest, of: F32) -> F32 {
    let distance = float(below(g, 1000) + 500);
    if below(g, 100) > 50 { of + distance } else { of - distance }
}

/// By way of the game's 16-bit degrees.
fn radians(degrees: F32) -> F32 {
    const TO_16_BITS: F32 = F32::from_bits(0x4336_0b61);
    const TO_RADIANS: F32 = F32::from_bits(0x38c9_0fdb);
    TO_RADIANS * float(((TO_16_BITS * degrees).to_i32() as i16).into())
}

fn distance_from_player(g: &mut Guest, place: Vec4, volume: Volume) -> F32 {
    let offset = seen_from_player(g, place);
    volume.length(offset.x, offset.y)
}

fn anywhere(case: &mut Case, cloud: &mut Cloud) {
    world::place_player(case);
    cloud.kind = case.pick(&[MIST, MIST, SEA_OF_CLOUD, DUST, CLOSE_MIST, CLOSE_MIST, 4, -1]);
    cloud.angle = case.float(0.0..=360.0);
}

fn newborn(case: &mut Case, cloud: &mut Cloud, _stream: &mut Ptr<()>, kind: &mut i32) {
    anywhere(case, cloud);
    *kind = case.int(KINDS);
    let sprite = case.any::<Ptr<Sprite>>();
    case.script::<operator_new>(&[sprite.cast()]);
    case.stub::<find_chunk>();
}

fn drifting(case: &mut Case, cloud: &mut Cloud) {
    anywhere(case, cloud);
    world::shape_map(case);
    cloud.step = real(case.pick(&[0.25, 5.0]));
    cloud.speed = case.int(0..=200);
    if case.one_in(8) {
        cloud.angle = real(360.0) - cloud.step;
    }
    if case.one_in(8) {
        cloud.pattern = i32::from(case[cloud.eff].patterns) - 1;
    }
    let pos =
        if case.one_in(4) { world::point(case) } else { world::point_near_player(case, 4500.0) };
    cloud.pos = Vec4 { w: cloud.pos.w, ..pos };
    if case.one_in(8) {
        (cloud.speed, cloud.pos) =
            (0, at_the_edge(case, if cloud.kind == MIST { 5000.0 } else { 3000.0 }));
    }
    if cloud.kind == DUST {
        case.stub::<ground_height>();
    }
}

fn in_sight(case: &mut Case, cloud: &mut Cloud) {
    camera::shape(case);
    let is_at_edge = case.one_in(8);
    cloud.pos =
        if is_at_edge { at_the_edge(case, 7000.0) } else { world::point_near_player(case, 7500.0) };
}

/// A place so nearly `reach` from the player that the last bit of the root can decide.
fn at_the_edge(case: &mut Case, reach: f32) -> Vec4 {
    let x = case.float(-reach..=reach);
    let y = (real(reach) * real(reach) - x * x).sqrt();
    let offset =
        Vec4::new(x, F32::from_bits(y.to_bits() + case.int(0..=2) as u32), F32::ZERO, F32::ZERO);
    player_pos(case) + offset
}
