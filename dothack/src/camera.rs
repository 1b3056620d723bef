//! The cameras.

use super::angles::{atan2f, rad2deg};
use super::world::{self, seen_from_player, world_to_player};
use twinstep_pack::{Case, Global, Guest, Ptr, Vec4, guest_fn, guest_struct, hook};

#[guest_struct]
pub struct Camera {
    eye: Vec4,
    target: Vec4,
}

const ACTIVE_CAMERA: Global<Ptr<Camera>> = Global::new("activeCamPtr");
pub const CAMERA_ID: Global<i16> = Global::new("camID");

/// 67.5 degrees.
pub const FIELD_OF_VIEW: i16 = 12288;

#[guest_fn("cameraGetPos__FPfi")]
pub fn camera_eye(g: &mut Guest, out: &mut Vec4, camera: i32);

#[guest_fn("cameraGetView__FPfi")]
pub fn camera_target(g: &mut Guest, out: &mut Vec4, camera: i32);

#[guest_fn("cameraGetRot__FPfi")]
pub fn camera_angles(g: &mut Guest, out: &mut Vec4, camera: i32);

/// The angles of the view through the player's eyes.
#[guest_fn("cameraGetRot2")]
pub fn camera_eye_angles(g: &mut Guest, out: &mut Vec4, camera: i32);

#[guest_fn("checkCameraType")]
pub fn camera_type(g: &mut Guest) -> i32;

/// Whether a place is within `half_angle` of where the camera looks, on the ground.
///
/// Inferred: the camera is the one at `activeCamPtr`, and the result is 0 or 1.
#[hook(
    "ccCheckCameraDeg__FPfs",
    cycles = 70,
    uses(ACTIVE_CAMERA, world_to_player, rad2deg, atan2f),
    cases = views
)]
pub fn is_in_view(g: &mut Guest, place: &Vec4, half_angle: i16) -> bool {
    let camera = g[g[ACTIVE_CAMERA]];
    let eye = seen_from_player(g, camera.eye);
    let mut bearing = |place| {
        let place = seen_from_player(g, place);
        let radians = atan2f(g, place.y - eye.y, place.x - eye.x);
        rad2deg(g, radians)
    };
    let from_edge = half_angle.wrapping_add(bearing(*place)).wrapping_sub(bearing(camera.target));
    0 < from_edge && i32::from(from_edge) < 2 * i32::from(half_angle)
}

/// Shapes the world, and puts the camera near the player.
pub fn shape(case: &mut Case) {
    world::place_player(case);
    world::shape_map(case);
    let camera = case[ACTIVE_CAMERA];
    case[camera].eye = world::point_near_player(case, 1000.0);
    case[camera].target = world::point_near_player(case, 1000.0);
}

fn views(case: &mut Case, place: &mut Vec4, half_angle: &mut i16) {
    shape(case);
    *place = world::point(case);
    if case.one_in(2) {
        *half_angle = FIELD_OF_VIEW;
    }
}
