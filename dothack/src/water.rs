//! Water that shows the picture behind it.

use std::sync::LazyLock;

use super::projection::{Projection, Vertex};
use super::volume::Volume;
use super::{float, real};
use twinstep_pack::{Case, F32, Global, Guest, Mat4, Ptr, Vec4, guest_fn, guest_struct, hook};

#[guest_struct("ccObj")]
pub struct Object {
    world: Mat4,
    local: Mat4,
    #[at(0x94)]
    model: Ptr<Model>,
}

#[guest_struct("ccModel")]
struct Model {
    #[at(0x08)]
    mmat: Ptr<Mesh>,
    /// The length of 4096 units of a vertex.
    scale: F32,
}

/// The vertices that share a material.
#[guest_struct("mmat")]
struct Mesh {
    #[at(0x04)]
    count: i32,
    #[at(0x10)]
    xyz: Ptr<Vertex>,
    #[at(0x1c)]
    st: Ptr<[u16; 2]>,
}

#[guest_struct("ccLayer")]
struct Layer {
    #[at(0x2c)]
    view: Ptr<View>,
}

#[guest_struct("ccView")]
struct View {
    #[at(0xd0)]
    world_to_screen: Mat4,
}

const SYSTEM_LAYER: Global<Layer> = Global::new("sysLayer");

/// Brings the world matrix up to date, and culls on VU0.
#[guest_fn("ccObj::CheckBoundingBox")]
fn check_bounding_box(g: &mut Guest, object: Ptr<Object>) -> bool;

/// A float as an unsigned integer, truncated and saturated.
///
/// Inferred: exponent 255 is a large number, as it is to the EE, and not IEEE's NaN.
#[hook("fptoui", cycles = 40)]
pub fn fptoui(_: &mut Guest, x: F32) -> u32 {
    to_unsigned(x)
}

fn to_unsigned(x: F32) -> u32 {
    x.to_f64() as u32
}

/// Gives each vertex the texture coordinates of its own place on the screen. Returns whether the
/// water is in sight and within `reach`.
///
/// Inferred: the distance's root rounds to nearest, and the projection is `sceVu0RotTransPers`.
#[hook(
    "waterUVModifi2",
    cycles = 1000,
    uses(SYSTEM_LAYER),
    calls(check_bounding_box),
    cases = pools
)]
pub fn water_uv(g: &mut Guest, object: Ptr<Object>, eye: &Vec4, reach: F32) -> bool {
    map_to_screen(g, object, eye, reach, Volume::Earlier)
}

/// The same for Outbreak and Quarantine, which keep the coordinates on the picture, and whose root
/// truncates.
///
/// Inferred: the projection is `sceVu0RotTransPers`.
#[hook(
    "waterUVModifi2",
    cycles = 100,
    uses(SYSTEM_LAYER),
    calls(check_bounding_box),
    cases = pools
)]
pub fn water_uv_later(g: &mut Guest, object: Ptr<Object>, eye: &Vec4, reach: F32) -> bool {
    map_to_screen(g, object, eye, reach, Volume::Later)
}

fn map_to_screen(
    g: &mut Guest,
    object: Ptr<Object>,
    eye: &Vec4,
    reach: F32,
    volume: Volume,
) -> bool {
    if !check_bounding_box(g, object) {
        return false;
    }
    let Object { world, local, model, .. } = g[object];
    let origin = local.0[3];
    if volume.length(eye.x - origin.x, eye.y - origin.y) > reach {
        return false;
    }
    let (mesh, unit) = (g[g[model].mmat], g[model].scale / real(4096.0));
    let screen = g[g[SYSTEM_LAYER].view].world_to_screen;
    let vertices = g.slice(mesh.xyz, mesh.count.max(0) as usize);
    let mut pixels = Projection { unit, world, screen }.pixels(vertices);
    let (across, down) = (&*ACROSS, &*DOWN);
    if volume == Volume::Later {
        for [x, y] in &mut pixels {
            (*x, *y) = (across.clamp(*x), down.clamp(*y));
        }
    }
    for (st, &[x, y]) in g.slice_mut(mesh.st, pixels.len()).iter_mut().zip(&pixels) {
        *st = [across.texel(x), down.texel(y)];
    }
    g.charge(200 * pixels.len() as u32);
    true
}

static ACROSS: LazyLock<Axis> = LazyLock::new(|| Axis::new(1792.0, 512.0));
static DOWN: LazyLock<Axis> = LazyLock::new(|| Axis::new(1824.0, 448.0));

/// The picture along x or y, in the GS's pixels.
struct Axis {
    first_pixel: F32,
    pixels: F32,
    /// For each pixel that the GS has.
    texels: Vec<u16>,
}

impl Axis {
    fn new(first_pixel: f32, pixels: f32) -> Self {
        let axis =
            Self { first_pixel: real(first_pixel), pixels: real(pixels), texels: Vec::new() };
        Self { texels: (0..4096).map(|pixel| axis.work_out(pixel)).collect(), ..axis }
    }

    fn clamp(&self, pixel: i32) -> i32 {
        pixel.clamp(self.first_pixel.to_i32(), (self.first_pixel + self.pixels).to_i32())
    }

    /// In 256ths of the picture.
    #[inline]
    fn texel(&self, pixel: i32) -> u16 {
        self.texels.get(pixel as usize).copied().unwrap_or_else(|| self.work_out(pixel))
    }

    fn work_out(&self, pixel: i32) -> u16 {
        to_unsigned(real(256.0) * ((float(pixel) - self.first_pixel) / self.pixels)) as u16
    }
}

fn pools(case: &mut Case, object: &mut Ptr<Object>, eye: &mut Vec4, reach: &mut F32) {
    let in_sight = !case.one_in(8);
    case.script::<check_bounding_box>(&[in_sight]);
    (*eye, *reach) = (super::world::point(case), real(case.pick(&[9000.0, 32000.0])));
    case[*object].local.0[3] = super::world::point(case);
    if case.one_in(8) {
        // At the very edge, the last bit of the root decides.
        let way = *eye - case[*object].local.0[3];
        *reach = Volume::Later.length(way.x, way.y);
    }

    let (model, count) = (case[*object].model, case.int(0..=12));
    let vertices: Vec<Vertex> = (0..count).map(|_| case.any()).collect();
    let old: Vec<[u16; 2]> = (0..count).map(|_| case.any()).collect();
    let mesh = Mesh { count, xyz: case.alloc(&vertices), st: case.alloc(&old), ..Mesh::default() };
    case[model].mmat = case.alloc(&[mesh]);
    if case.one_in(4) {
        return;
    }
    // Most cases put the water on or about the screen.
    case[model].scale = case.float(1.0..=900.0);
    let (view, depth) = (case[SYSTEM_LAYER].view, case.float(500.0..=20_000.0));
    let (mut world, mut screen) = (Mat4::IDENTITY, Mat4::IDENTITY);
    for axis in 0..3 {
        let mut lane = |reach: f32| case.float(-reach..=reach);
        world.0[axis] = Vec4::new(lane(1.0), lane(1.0), lane(1.0), F32::ZERO);
        screen.0[axis] = Vec4::new(lane(450.0), lane(450.0), lane(1.0), lane(0.1));
    }
    screen.0[3] = Vec4::from_f32(2048.0, 2048.0, 1.0, 1.0) * depth;
    case[*object].world = world;
    case[view].world_to_screen = screen;
}
