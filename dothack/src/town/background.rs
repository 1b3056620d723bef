//! The town's sky, sun and layers of cloud, and what covers them in a crisis.

use std::ffi::CStr;

use twinstep_pack::{Case, F32, Global, Guest, Mat4, Ptr, guest_fn, guest_struct, hook};

use super::{
    ACTIVE_LAYER, EFFECT_LAYER, LAYERS, SUN_DUMMY, Town, draw_on, initialise_once, make_up_scroll,
    set_layer, texture_offset,
};
use crate::save::{self, SAVE, Save};
use crate::sprite::{Dummy, find_chunk};
use crate::vu0::trans_matrix;
use crate::{field, world};

/// Models that are placed and drawn as one.
#[guest_struct("ccClump")]
pub struct Clump {
    #[at(0x40)]
    local: Mat4,
    /// Whether the world matrix is out of date.
    #[at(0x8d)]
    is_stale: u8,
}

#[guest_struct("ccMaterial")]
struct Material {
    #[at(0x0c)]
    chunk: Ptr<MaterialChunk>,
    #[at(0x14)]
    offset: [u16; 2],
}

#[guest_struct("ccMaterialChunk", size = 0x18)]
struct MaterialChunk {
    /// `cropU` and `cropV`.
    #[at(0x14)]
    crop: [u16; 2],
}

const U: usize = 0;
const V: usize = 1;

const CLOUD_SCROLLS: Global<[F32; 2]> = Global::new("v$1346");
const CRISIS_SCROLL: Global<F32> = Global::new("v2$1347");
const HAS_CRISIS_SCROLL: Global<u8> = Global::new("init$1348");

#[guest_fn("GetSubstAdrsF__8ccStreamFPCci")]
fn find_material(g: &mut Guest, stream: Ptr<()>, name: &CStr, optional: bool) -> Ptr<Material>;

#[guest_fn("Draw__7ccClumpFv")]
fn draw_clump(g: &mut Guest, clump: Ptr<Clump>);

/// Scrolls and draws all that lies behind the town.
///
/// Inferred: the look-ups' last argument is 0, and placing the sun sets only its local matrix and
/// the flag that this has changed.
#[hook(
    "ROOTTOWN02::DrawBG",
    cycles = 180,
    uses(
        LAYERS, ACTIVE_LAYER, SAVE, CLOUD_SCROLLS, CRISIS_SCROLL, HAS_CRISIS_SCROLL, set_layer,
        find_material, find_chunk, trans_matrix
    ),
    calls(draw_clump),
    cases = skies
)]
pub fn draw_background(g: &mut Guest, town: Ptr<Town>) {
    let town = g[town];
    initialise_once(g, CRISIS_SCROLL, HAS_CRISIS_SCROLL);
    let [first, second] = g[CLOUD_SCROLLS];
    let scrolls = [advanced(first, 0x3c23_d70a), advanced(second, 0x3ca3_d70a)];
    g[CLOUD_SCROLLS] = scrolls;
    g[CRISIS_SCROLL] = advanced(g[CRISIS_SCROLL], 0x3a83_126f);
    shift(g, &town, c"MAT_sr2clo_1", &[V], scrolls[0]);
    shift(g, &town, c"MAT_sr2clo_2", &[V], scrolls[1]);

    draw_behind(g, town.sky, 0);
    place_sun(g, &town);
    draw_behind(g, town.sun, 1);
    draw_on(g, EFFECT_LAYER);
    for layer in town.cloud_layers {
        draw_clump(g, layer);
    }

    if g[field!(g[SAVE], Save.crisis)] != 0 {
        shift(g, &town, c"MAT_sr2dat1_2", &[U], g[CRISIS_SCROLL]);
        shift(g, &town, c"MAT_sr2dat1_3", &[U, V], g[CRISIS_SCROLL]);
        for (clump, depth) in town.crisis_sky.into_iter().zip(2..) {
            draw_behind(g, clump, depth);
        }
    }
}

fn advanced(scroll: F32, step_bits: u32) -> F32 {
    let scroll = scroll + F32::from_bits(step_bits);
    if scroll > F32::ONE { F32::ZERO } else { scroll }
}

fn shift(g: &mut Guest, town: &Town, name: &CStr, axes: &[usize], scroll: F32) {
    let material = find_material(g, town.stream, name, false);
    let crop = g[g[material].chunk].crop;
    for &axis in axes {
        g[material].offset[axis] = (texture_offset(scroll) as u16).wrapping_sub(crop[axis]);
    }
}

fn place_sun(g: &mut Guest, town: &Town) {
    let dummy = find_chunk(g, town.stream, SUN_DUMMY, false).cast::<Dummy>();
    let (place, mut local) = (g[dummy].pos, Mat4::default());
    trans_matrix(g, &mut local, &Mat4::IDENTITY, &place);
    (g[town.sun].local, g[town.sun].is_stale) = (local, 1);
}

/// On one of the background's layers, of which 0 is the furthest.
fn draw_behind(g: &mut Guest, clump: Ptr<Clump>, layer: usize) {
    g[ACTIVE_LAYER] = g[g[LAYERS]].backgrounds[layer];
    draw_clump(g, clump);
}

fn skies(case: &mut Case, _town: &mut Ptr<Town>) {
    let save = save::blank(case);
    (case[SAVE], case[field!(save, Save.crisis)]) = (save, case.int(0..=1) as u8);
    case[CLOUD_SCROLLS] = [(); 2].map(|()| make_up_scroll(case));
    case[CRISIS_SCROLL] = make_up_scroll(case);
    case[HAS_CRISIS_SCROLL] = (!case.one_in(8)).into();
    let (materials, sun) = (case.any::<[Ptr<Material>; 4]>(), case.any::<Ptr<Dummy>>());
    case[sun].pos = world::point(case);
    case.script::<find_material>(&materials);
    case.script::<find_chunk>(&[sun.cast()]);
}
