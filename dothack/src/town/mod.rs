//! Drawing Dun Loireag, the second town. The twins order the drawing, and the game does it.

pub mod background;
pub mod passes;

use std::ffi::CStr;

use twinstep_pack::{Case, F32, Global, Guest, Ptr, Vec4, guest_fn, guest_struct, hook};

use self::background::{Clump, draw_background};
use self::passes::{Piece, draw_floor, draw_model, draw_more_objects, draw_objects};
use super::camera::{CAMERA_ID, camera_eye};
use super::real;

#[guest_struct("ROOTTOWN02")]
pub struct Town {
    #[at(0x04)]
    has_clouds: i32,
    #[at(0x70)]
    crisis_sky: [Ptr<Clump>; 3],
    /// The textures of each pass.
    #[at(0x90)]
    object_textures: Ptr<()>,
    more_object_textures: Ptr<()>,
    floor_textures: Ptr<()>,
    #[at(0xa0)]
    models: [Ptr<Piece>; 20],
    /// The pieces that move.
    #[at(0x168)]
    objects: [Ptr<Piece>; 9],
    #[at(0x1a4)]
    stream: Ptr<()>,
    #[at(0x1ac)]
    methods: Ptr<Methods>,
    /// The water that shows the frame through itself, and two that scroll.
    water: [Ptr<Animation>; 3],
    #[at(0x1d4)]
    water_texture: Ptr<()>,
    clouds: [Ptr<()>; 25],
    flare: Ptr<()>,
    sprites: Ptr<()>,
    sky: Ptr<Clump>,
    cloud_layers: [Ptr<Clump>; 2],
    sun: Ptr<Clump>,
}

/// The addresses of the town's virtual functions.
#[guest_struct]
struct Methods {
    #[at(0x0c)]
    background: u32,
    objects: u32,
    more_objects: u32,
    floor: u32,
    map: u32,
}

#[guest_struct("ccAnm")]
struct Animation {
    #[at(0x9c)]
    speed: u16,
    #[at(0xac)]
    is_set: u32,
}

/// The lists that the frame's packets are sorted into.
#[guest_struct("WORLD_MAN")]
struct Layers {
    #[at(0x494)]
    backgrounds: [Ptr<()>; 10],
    objects: Ptr<()>,
    others: [Ptr<()>; 5],
}

const LAYERS: Global<Ptr<Layers>> = Global::new("worldman");
const ACTIVE_LAYER: Global<Ptr<()>> = Global::new("active__7ccLayer");
const METHODS: Global<Methods> = Global::new("__vt__10ROOTTOWN02");
/// A static local, and the flag that says whether it has been initialised.
const WATER_SCROLL: Global<F32> = Global::new("u$1777");
const HAS_WATER_SCROLL: Global<u8> = Global::new("init$1778");

const SYSTEM_LAYER: i32 = 0;
const OBJECT_LAYER: i32 = 1;
const EFFECT_LAYER: i32 = 3;
const SUN_DUMMY: &CStr = c"DMY_sr2lig_1point";

#[guest_fn("SetActiveLayer__9WORLD_MANFi")]
fn set_layer(g: &mut Guest, world: Ptr<Layers>, layer: i32);

#[guest_fn("GetSubstAdrsF__5ccAnmFPCcb")]
fn find_part(g: &mut Guest, of: Ptr<Animation>, name: &CStr, optional: bool) -> Ptr<()>;

#[guest_fn("SetUV__5ccAnmFiiP15ccMaterialChunki")]
fn set_uv(g: &mut Guest, of: Ptr<Animation>, u: i32, v: i32, material: Ptr<()>, mode: i32);

#[guest_fn("_AnimateForward__5ccAnmFUi")]
fn animate(g: &mut Guest, animation: Ptr<Animation>, speed: u32);

#[guest_fn("Draw__5ccAnmFv")]
fn draw_animation(g: &mut Guest, animation: Ptr<Animation>);

#[guest_fn("MakePacketDrawBuffTrans__7ccLayerFP10ccTexChunk")]
fn copy_frame(g: &mut Guest, layer: Ptr<()>, to: Ptr<()>);

#[guest_fn("DrawMap__10ROOTTOWN02Fv")]
fn draw_map(g: &mut Guest, town: Ptr<Town>);

#[guest_fn]
fn method(g: &mut Guest, town: Ptr<Town>);

// These have twins of their own, which take references. The town has only pointers to give.

#[guest_fn("waterUVModifi2")]
fn map_water(g: &mut Guest, object: Ptr<()>, eye: &Vec4, reach: F32);

#[guest_fn("LENSFLARE::Draw")]
fn draw_flare(g: &mut Guest, flare: Ptr<()>, stream: Ptr<()>, sun: &CStr, mode: i32);

#[guest_fn("CLOUD::Init")]
fn init_cloud(g: &mut Guest, cloud: Ptr<()>, sprites: Ptr<()>, kind: i32);

#[guest_fn("CLOUD::Move")]
fn move_cloud(g: &mut Guest, cloud: Ptr<()>);

#[guest_fn("CLOUD::Draw")]
fn draw_cloud(g: &mut Guest, cloud: Ptr<()>);

/// One frame of the town: its water, its passes, the flare and the clouds.
///
/// Water that has no animation yet is left to the original. Inferred: the name of the first water's
/// object is looked up in its animation, with a last argument of 0.
#[hook(
    "ROOTTOWN02::Draw",
    cycles = 430,
    uses(LAYERS, CAMERA_ID, WATER_SCROLL, HAS_WATER_SCROLL, set_layer, camera_eye, find_part),
    calls(
        init_cloud, set_uv, map_water, animate, draw_animation, copy_frame, draw_background,
        draw_more_objects, draw_objects, draw_floor, draw_map, draw_model, draw_flare, move_cloud,
        draw_cloud
    ),
    cases = frames
)]
pub fn draw(g: &mut Guest, this: Ptr<Town>) {
    let town = g[this];
    if town.water.iter().any(|&water| g[water].is_set == 0) {
        return draw::original(g, this);
    }
    if town.has_clouds == 0 {
        g[this].has_clouds = 1;
        for cloud in town.clouds {
            init_cloud(g, cloud, town.sprites, 0);
        }
    }
    draw_water(g, &town);

    let Methods { background, objects, more_objects, floor, map, .. } = g[town.methods];
    method::at(g, background, this);
    draw_on(g, OBJECT_LAYER);
    for pass in [more_objects, objects, floor, map] {
        method::at(g, pass, this);
    }
    passes::draw_each(g, &town.models, passes::LAST, draw_model);

    draw_on(g, EFFECT_LAYER);
    draw_flare(g, town.flare, town.stream, SUN_DUMMY, 0);
    for cloud in town.clouds {
        move_cloud(g, cloud);
        draw_cloud(g, cloud);
    }
    draw_on(g, SYSTEM_LAYER);
}

fn draw_water(g: &mut Guest, town: &Town) {
    const STEP: F32 = F32::from_bits(0x3ba3_d70a);
    let ([clear, along_u, along_v], mut eye) = (town.water, Vec4::default());
    camera_eye(g, &mut eye, g[CAMERA_ID].into());
    initialise_once(g, WATER_SCROLL, HAS_WATER_SCROLL);
    let scroll = g[WATER_SCROLL];
    draw_on(g, OBJECT_LAYER);
    set_uv(g, along_u, texture_offset(scroll), 0, Ptr::NULL, 2);
    set_uv(g, along_v, 0, texture_offset(scroll), Ptr::NULL, 1);

    draw_on(g, EFFECT_LAYER);
    let surface = find_part(g, clear, c"OBJ_sr2wat00", false);
    map_water(g, surface, &eye, real(32000.0));
    play(g, along_v);
    play(g, along_u);
    draw_on(g, OBJECT_LAYER);
    play(g, clear);
    copy_frame(g, g[g[LAYERS]].objects, town.water_texture);
    g[WATER_SCROLL] = if scroll + STEP < F32::ONE { scroll + STEP } else { F32::ZERO };
}

fn play(g: &mut Guest, animation: Ptr<Animation>) {
    animate(g, animation, g[animation].speed.into());
    draw_animation(g, animation);
}

fn draw_on(g: &mut Guest, layer: i32) {
    set_layer(g, g[LAYERS], layer);
}

/// In 4096ths of a texture.
fn texture_offset(scroll: F32) -> i32 {
    scroll.to_fixed::<12>()
}

/// What the compiler does for a static local that starts at 0.
fn initialise_once(g: &mut Guest, value: Global<F32>, is_initialised: Global<u8>) {
    if g[is_initialised] == 0 {
        (g[value], g[is_initialised]) = (F32::ZERO, 1);
    }
}

/// A scroll that is often about to wrap.
fn make_up_scroll(case: &mut Case) -> F32 {
    if case.one_in(2) { case.float(0.97..=1.0) } else { case.float(0.0..=1.0) }
}

fn frames(case: &mut Case, town: &mut Ptr<Town>) {
    passes::mixed_pieces(case, town);
    case[*town].methods = case.pointer_to(METHODS);
    case[*town].has_clouds = (!case.one_in(8)).into();
    let is_ready = !case.one_in(16);
    for water in case[*town].water {
        case[water].is_set = (is_ready || case.one_in(2)).into();
    }
    case[WATER_SCROLL] = make_up_scroll(case);
    case[HAS_WATER_SCROLL] = (!case.one_in(8)).into();
    case.stub::<camera_eye>();
    case.stub::<find_part>();
}
