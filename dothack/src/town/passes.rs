//! The passes that draw the town's ground and buildings.

use twinstep_pack::{Case, Guest, Ptr, guest_fn, guest_struct, hook};

use super::{ACTIVE_LAYER, Town};

/// A `STATICMODEL` or a `STATICOBJECT`.
#[guest_struct]
pub struct Piece {
    pass: i32,
}

/// Drawn by the town itself, after its map.
pub const LAST: i32 = 0;
const FLOOR: i32 = 1;
const OBJECTS: i32 = 2;
const MORE_OBJECTS: i32 = 3;

#[guest_fn("Draw__11STATICMODELFv")]
pub fn draw_model(g: &mut Guest, model: Ptr<Piece>);

#[guest_fn("Draw__12STATICOBJECTFv")]
fn draw_object(g: &mut Guest, object: Ptr<Piece>);

#[guest_fn("LockBlt__13ccBltGrpChunkFv")]
fn lock(g: &mut Guest, textures: Ptr<()>);

#[guest_fn("UnlockBlt__13ccBltGrpChunkFv")]
fn unlock(g: &mut Guest, textures: Ptr<()>);

#[guest_fn("MakePacketLoadData__13ccBltGrpChunkFP7ccLayer")]
fn upload(g: &mut Guest, textures: Ptr<()>, layer: Ptr<()>);

/// Draws the models of type 1.
///
/// Inferred: the textures are uploaded on the active layer. The order of the calls is that of the
/// port's listing of Outbreak's code.
#[hook(
    "ROOTTOWN02::DrawFloor",
    cycles = 130,
    uses(ACTIVE_LAYER),
    calls(lock, draw_model, unlock, upload),
    cases = mixed_pieces
)]
pub fn draw_floor(g: &mut Guest, town: Ptr<Town>) {
    let town = g[town];
    draw_pass(g, FLOOR, town.floor_textures, &town.models, &[]);
}

/// Draws the models of type 2, and then the objects.
///
/// Inferred: as for `DrawFloor`.
#[hook(
    "ROOTTOWN02::DrawObj",
    cycles = 240,
    uses(ACTIVE_LAYER),
    calls(lock, draw_model, draw_object, unlock, upload),
    cases = mixed_pieces
)]
pub fn draw_objects(g: &mut Guest, town: Ptr<Town>) {
    let town = g[town];
    draw_pass(g, OBJECTS, town.object_textures, &town.models, &town.objects);
}

/// Draws the models of type 3, and then the objects.
///
/// Inferred: as for `DrawFloor`.
#[hook(
    "ROOTTOWN02::DrawObj2",
    cycles = 220,
    uses(ACTIVE_LAYER),
    calls(lock, draw_model, draw_object, unlock, upload),
    cases = mixed_pieces
)]
pub fn draw_more_objects(g: &mut Guest, town: Ptr<Town>) {
    let town = g[town];
    draw_pass(g, MORE_OBJECTS, town.more_object_textures, &town.models, &town.objects);
}

fn draw_pass(
    g: &mut Guest,
    pass: i32,
    textures: Ptr<()>,
    models: &[Ptr<Piece>],
    objects: &[Ptr<Piece>],
) {
    lock(g, textures);
    draw_each(g, models, pass, draw_model);
    draw_each(g, objects, pass, draw_object);
    unlock(g, textures);
    upload(g, textures, g[ACTIVE_LAYER]);
}

pub fn draw_each(
    g: &mut Guest,
    pieces: &[Ptr<Piece>],
    pass: i32,
    draw: fn(&mut Guest, Ptr<Piece>),
) {
    for &piece in pieces {
        if g[piece].pass == pass {
            draw(g, piece);
        }
    }
}

pub fn mixed_pieces(case: &mut Case, town: &mut Ptr<Town>) {
    let Town { models, objects, .. } = case[*town];
    for piece in models.into_iter().chain(objects) {
        case[piece].pass = case.int(LAST..=MORE_OBJECTS);
    }
}
