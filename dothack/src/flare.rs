//! The lens flare: six sprites on a line from the sun to a point before the eye.

use super::camera::{
    self, CAMERA_ID, FIELD_OF_VIEW, camera_angles, camera_eye, camera_eye_angles, camera_target,
    camera_type, is_in_view,
};
use super::real;
use super::sprite::{Dummy, Sprite, draw_sprite, find_dummy};
use super::vu0::rot_matrix;
use super::world::{self, in_world, player_to_world, seen_from_player, world_to_player};
use twinstep_pack::{Case, F32, Global, Guest, Mat4, Ptr, Vec4, guest_struct, hook};

#[guest_struct("LENSFLARE")]
pub struct LensFlare {
    eff: [Ptr<Sprite>; 6],
}

#[guest_struct]
struct Events {
    #[at(0x78c)]
    #[name("puppetShow")]
    puppet_show: i32,
}

const EVENTS: Global<Ptr<Events>> = Global::new("eventMng");

/// How far along the line each sprite is.
const STATIONS: [f32; 6] = [0.2, 0.3, 0.5, 0.55, 0.75, 0.8];

const IN_TOWN: i32 = 0;
const IN_FIELD: i32 = 1;
const THROUGH_EYES: i32 = 1;

/// Draws the flare of the sun at the dummy `name`.
///
/// Modes other than 0 and 1 are left to the original. Inferred: which functions fetch the camera, and
/// that the look-up's last argument is 0.
#[hook(
    "LENSFLARE::Draw",
    cycles = 3000,
    uses(
        EVENTS, CAMERA_ID, find_dummy, is_in_view, camera_eye, camera_target, camera_type,
        camera_angles, camera_eye_angles, rot_matrix, world_to_player, player_to_world
    ),
    calls(draw_sprite),
    cases = skies
)]
pub fn draw(g: &mut Guest, flare: &LensFlare, stream: Ptr<()>, name: Ptr<u8>, mode: i32) {
    if ![IN_TOWN, IN_FIELD].contains(&mode) {
        return draw::original(g, flare, stream, name, mode);
    }
    if g[g[EVENTS]].puppet_show == 1 {
        return;
    }
    let dummy = find_dummy(g, stream, name, false);
    let mut sun = g[dummy].pos;
    let mut eye = Vec4::default();
    camera_eye(g, &mut eye, g[CAMERA_ID].into());
    // In a field, the game asks whether the eye itself is in view.
    if !is_in_view(g, if mode == IN_TOWN { &sun } else { &eye }, FIELD_OF_VIEW) {
        return;
    }
    if mode == IN_FIELD {
        sun = in_world(g, sun);
    }
    let ahead = ahead_of(g, eye);
    let Vec4 { x, y, w, .. } = sun - ahead;
    let mirrored = Vec4::new(x * real(-0.2), y * real(-0.2), F32::ZERO, w) + ahead;
    let line = Vec4 { z: real(-200.0), ..mirrored } - sun;
    for (sprite, station) in flare.eff.into_iter().zip(STATIONS) {
        let mut pos = line * real(station) + sun;
        if mode == IN_FIELD {
            let offset = seen_from_player(g, pos);
            pos = in_world(g, offset);
        }
        draw_sprite(g, sprite, &pos, 0);
    }
}

fn ahead_of(g: &mut Guest, eye: Vec4) -> Vec4 {
    let [mut target, mut angles] = [Vec4::default(); 2];
    camera_target(g, &mut target, g[CAMERA_ID].into());
    if camera_type(g) == THROUGH_EYES {
        camera_eye_angles(g, &mut angles, 1);
    } else {
        camera_angles(g, &mut angles, 1);
    }
    let mut turn = Mat4::default();
    rot_matrix(g, &mut turn, &Mat4::IDENTITY, &angles);
    let mut ahead = turn * Vec4::new(F32::ZERO, real(-2500.0), F32::ZERO, target.w) + eye;
    ahead.z += real(500.0);
    ahead
}

fn skies(
    case: &mut Case,
    _: &mut LensFlare,
    _stream: &mut Ptr<()>,
    _name: &mut Ptr<u8>,
    mode: &mut i32,
) {
    camera::shape(case);
    *mode = if case.one_in(64) { 2 } else { case.pick(&[IN_TOWN, IN_FIELD]) };
    let (events, dummy) = (case[EVENTS], case.any::<Ptr<Dummy>>());
    case[events].puppet_show = case.pick(&[0, 0, 0, 0, 0, 0, 1, 2]);
    case[dummy].pos = world::point(case);
    case[CAMERA_ID] = 1;
    case.script::<find_dummy>(&[dummy]);
    let kind = case.int(0..=2);
    case.script::<camera_type>(&[kind]);
    case.stub::<camera_eye>();
    case.stub::<camera_target>();
    case.stub::<camera_angles>();
    case.stub::<camera_eye_angles>();
}
