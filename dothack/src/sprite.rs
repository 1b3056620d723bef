//! Sprites that face the camera, and the archives that they come from.

use std::ffi::CStr;

use twinstep_pack::{F32, Guest, Ptr, Vec4, guest_fn, guest_struct};

#[guest_struct("ccEff", size = 0x70)]
pub struct Sprite {
    #[at(0x20)]
    pub scale: [F32; 2],
    pub rotate: F32,
    #[at(0x30)]
    #[name("patNum")]
    pub patterns: u16,
    pub transparency: F32,
    #[at(0x62)]
    #[name("PRIM")]
    pub prim: u16,
}

/// PRIM's FGE bit.
pub const FOG: u16 = 0x20;

#[guest_fn("Init__5ccEffFP10ccEffChunki")]
pub fn init_sprite(g: &mut Guest, sprite: Ptr<Sprite>, chunk: Ptr<()>, fogged: bool);

#[guest_fn("ccEff::SetRenderState")]
pub fn set_render_state(g: &mut Guest, sprite: Ptr<Sprite>, state: i32, value: i32);

#[guest_fn("Draw__5ccEffFPfUs")]
pub fn draw_sprite(g: &mut Guest, sprite: Ptr<Sprite>, pos: &Vec4, pattern: u16);

#[guest_fn("__nw__FUi")]
pub fn operator_new(g: &mut Guest, bytes: u32) -> Ptr<()>;

#[guest_fn("GetChunkAdrsF__8ccStreamFPCci")]
pub fn find_chunk(g: &mut Guest, stream: Ptr<()>, name: &CStr, optional: bool) -> Ptr<()>;

/// A named point in an archive.
#[guest_struct]
pub struct Dummy {
    #[at(0x10)]
    pub pos: Vec4,
}

/// [`find_chunk`], for a name that is in the guest's memory.
#[guest_fn("GetChunkAdrsF__8ccStreamFPCci")]
pub fn find_dummy(g: &mut Guest, stream: Ptr<()>, name: Ptr<u8>, optional: bool) -> Ptr<Dummy>;
