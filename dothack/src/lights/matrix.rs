//! Choosing the three lights that a model is lit by.

use twinstep_pack::{Case, F32, Guest, Mat4, Ptr, Vec4, guest_fn, guest_struct, hook};

use super::{FIRST, Light, LightGroup, NEXT, add_light, members};
use crate::sprite::operator_new;
use crate::volume::Volume;
use crate::vu0::{normal_light_matrix, normalize};
use crate::{field, real, world};

#[guest_struct("ccDrawEnv")]
pub struct Environment {
    #[at(0x30)]
    ambient: Vec4,
    #[at(0x80)]
    lights: LightGroup,
}

#[guest_struct("ccDistantLight")]
struct Distant {
    #[at(0xb0)]
    intensity: F32,
    #[at(0xc0)]
    colour: Vec4,
    direction: Vec4,
}

/// It shines all round from its world matrix's translation.
#[guest_struct("ccOmniLight")]
struct Omni {
    light: Light,
    #[at(0xb0)]
    colour: Vec4,
    intensity: F32,
    fade_start: F32,
    /// 0 for a light that does not fade.
    fade_end: F32,
    fade_end_squared: F32,
}

const DISTANT: i16 = 1;
const OMNI: i16 = 4;
/// A light that is no stronger than this lights nothing.
const TOO_DIM: F32 = real(1.0 / 128.0);

/// What a light brings to one point.
struct Ray {
    direction: Vec4,
    colour: Vec4,
    strength: F32,
}

/// The directions and colours of the three lights of highest priority that reach `point`.
///
/// The list's links come from the debug information. The lights' virtual `CheckRange` has no public
/// signature, so this does the work of the distant and the omni one, and leaves a group with a beam
/// or a light that has just moved to the original. Inferred: the w lanes, which the port has read
/// and not compared.
#[hook(
    "ccDrawEnv::SetLightMatrix",
    cycles = 1900,
    uses(FIRST, NEXT, normalize, normal_light_matrix),
    cases = scenes
)]
pub fn light(
    g: &mut Guest,
    env: Ptr<Environment>,
    normals: &mut Mat4,
    colours: &mut Mat4,
    at: &Vec4,
) {
    match choose(g, env, *at, Volume::Earlier) {
        Some(chosen) => (*normals, *colours) = chosen,
        None => light::original(g, env, normals, colours, at),
    }
}

/// The same for Outbreak and Quarantine, whose root truncates.
///
/// Inferred: as for Infection.
#[hook(
    "ccDrawEnv::SetLightMatrix",
    cycles = 600,
    uses(FIRST, NEXT, normalize, normal_light_matrix),
    cases = scenes
)]
pub fn light_later(
    g: &mut Guest,
    env: Ptr<Environment>,
    normals: &mut Mat4,
    colours: &mut Mat4,
    at: &Vec4,
) {
    match choose(g, env, *at, Volume::Later) {
        Some(chosen) => (*normals, *colours) = chosen,
        None => light_later::original(g, env, normals, colours, at),
    }
}

/// The matrices of normals and of colours, unless the group has a light that is not described.
fn choose(g: &mut Guest, env: Ptr<Environment>, at: Vec4, volume: Volume) -> Option<(Mat4, Mat4)> {
    let lights: Vec<_> = members(g, field!(env, Environment.lights)).collect();
    if lights
        .iter()
        .any(|&light| g[light].is_stale != 0 || ![DISTANT, OMNI].contains(&g[light].kind))
    {
        return None;
    }
    let (mut directions, mut colours) = (Mat4::IDENTITY.0, Mat4::default());
    colours.0[3] = g[env].ambient;
    // Each vector of the matrices with its light's priority, the highest first.
    let mut ranking = [0, 1, 2].map(|vector| (i8::MIN, vector));
    for light in lights {
        let (priority, (lowest, vector)) = (g[light].priority, ranking[2]);
        if priority > lowest
            && let Some(ray) = ray(g, light, at, volume).filter(|ray| ray.strength > TOO_DIM)
        {
            ranking[2].0 = priority;
            ranking.sort_by_key(|&(priority, _)| std::cmp::Reverse(priority));
            directions[vector] = Vec4 { w: F32::ONE, ..ray.direction };
            colours.0[vector] = Vec4 { w: F32::ZERO, ..ray.colour * ray.strength };
        }
    }
    let mut normals = Mat4::default();
    normal_light_matrix(g, &mut normals, &directions[0], &directions[1], &directions[2]);
    Some((normals, colours))
}

fn ray(g: &mut Guest, light: Ptr<Light>, at: Vec4, volume: Volume) -> Option<Ray> {
    if g[light].kind == DISTANT {
        let Distant { intensity, colour, direction, .. } = g[light.cast()];
        return Some(Ray { direction, colour, strength: intensity });
    }
    let omni = g[light.cast::<Omni>()];
    let away = at - omni.light.world.0[3];
    let strength =
        omni.strength_at(away.z * away.z + (away.x * away.x + away.y * away.y), volume)?;
    let mut direction = Vec4::default();
    normalize(g, &mut direction, &away);
    Some(Ray { direction, colour: omni.colour, strength })
}

impl Omni {
    fn strength_at(&self, distance_squared: F32, volume: Volume) -> Option<F32> {
        let &Self { intensity, fade_start, fade_end, .. } = self;
        let fades = fade_end != F32::ZERO;
        if intensity <= TOO_DIM || fades && distance_squared > self.fade_end_squared {
            return None;
        }
        let distance = volume.root(distance_squared);
        let faded = || intensity * (fade_end - distance) / (fade_end - fade_start);
        Some(if fades && distance > fade_start { faded() } else { intensity })
    }
}

#[guest_struct]
struct LightChunk {
    #[at(0x0c)]
    kind: i16,
}

/// Only the game can give a made-up light its virtual functions.
#[guest_fn("ccCreateLight__FP12ccLightChunk")]
fn create_light(g: &mut Guest, chunk: Ptr<LightChunk>) -> Ptr<Light>;

fn scenes(case: &mut Case, env: &mut Ptr<Environment>, _: &mut Mat4, _: &mut Mat4, at: &mut Vec4) {
    *at = world::point(case);
    for _ in 0..case.int(0..=6) {
        let light = make_up_light(case, *at);
        add_light::original(case, field!(*env, Environment.lights), light);
    }
    // The game's groups are in order, but its code does not rely on that.
    if case.one_in(4) {
        for light in members(case, field!(*env, Environment.lights)).collect::<Vec<_>>() {
            case[light].priority = case.pick(&[i8::MIN, -1, 0, 1, 2]);
        }
    }
}

fn make_up_light(case: &mut Case, near: Vec4) -> Ptr<Light> {
    let kind = case.pick(&[DISTANT, OMNI, OMNI]);
    let chunk = case.alloc(&[LightChunk { kind, ..LightChunk::default() }]);
    let room = case.alloc(&[Distant::default()]);
    case.script::<operator_new>(&[room.cast()]);
    let light = create_light(case, chunk);
    (case[light].priority, case[light].is_stale) = (case.int(-1..=1) as i8, case.one_in(64).into());

    let mut vector = |reach: f32| {
        let mut lane = || case.float(-reach..=reach);
        Vec4::new(lane(), lane(), lane(), lane())
    };
    let (colour, direction, pos) = (vector(1.0), vector(1.0), near + vector(1500.0));
    let intensity = if case.one_in(8) { TOO_DIM } else { case.float(0.0..=1.0) };
    if kind == DISTANT {
        let distant = &mut case[light.cast::<Distant>()];
        (distant.intensity, distant.colour, distant.direction) = (intensity, colour, direction);
    } else {
        let start = case.float(0.0..=1500.0);
        let end = if case.one_in(4) { F32::ZERO } else { start + case.float(1.0..=2000.0) };
        let omni = &mut case[light.cast::<Omni>()];
        (omni.light.world.0[3], omni.colour, omni.intensity) = (pos, colour, intensity);
        (omni.fade_start, omni.fade_end, omni.fade_end_squared) = (start, end, end * end);
    }
    light
}
