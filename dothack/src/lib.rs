//! Hooks for .hack//Infection.
//!
//! They are written from published descriptions of the game, chiefly those of Toyz/piney_apples,
//! and have never met its disc. Each one's documentation ends with what in it is inferred.
//!
//! The last bit of a product depends on the order of its operands. Every product here has the order
//! that the descriptions give.

// A twin's references mirror the original's pointers.
#![allow(clippy::trivially_copy_pass_by_ref)]

mod addresses;
mod angles;
mod camera;
mod cloud;
mod flare;
mod lights;
mod projection;
mod random;
mod sprite;
mod vu0;
mod water;
mod world;

use twinstep_pack::{F32, Pack};

/// The boot files of the four volumes in the US, of Infection in Japan, and of the demo.
const HOME: [&str; 6] =
    ["SLUS_202.67", "SLUS_205.62", "SLUS_205.63", "SLUS_205.64", "SLPS_251.21", "TWIN_000.01"];

/// Hooks for .hack//Infection, which also bind on the demo disc.
pub fn dothack() -> Pack {
    let mut pack = Pack::new("dothack")
        .addresses(addresses::US_INFECTION_CRC, addresses::US_INFECTION)
        .hook::<random::fieldrand>()
        .hook::<random::rand>()
        .hook::<random::srand>()
        .hook::<random::genrand>()
        .hook::<random::cc_rand>()
        .hook::<random::cc_rand_f>()
        .hook::<random::cc_rand_s>()
        .hook::<water::fptoui>()
        .hook::<water::water_uv>()
        .hook::<cloud::init>()
        .hook::<cloud::set_pos>()
        .hook::<cloud::drift>()
        .hook::<cloud::draw>()
        .hook::<flare::draw>()
        .hook::<world::world_to_player>()
        .hook::<world::player_to_world>()
        .hook::<camera::is_in_view>()
        .hook::<angles::rad2deg>()
        .hook::<angles::deg2rad>()
        .hook::<angles::heading>()
        .hook::<angles::turn>()
        .hook::<angles::turn_towards>()
        .hook::<angles::approach>()
        .hook::<lights::add_light>()
        .hook::<vu0::add_vector>()
        .hook::<vu0::sub_vector>()
        .hook::<vu0::mul_vector>()
        .hook::<vu0::scale_vector>()
        .hook::<vu0::inner_product>()
        .hook::<vu0::outer_product>()
        .hook::<vu0::normalize>()
        .hook::<vu0::apply_matrix>()
        .hook::<vu0::mul_matrix>()
        .hook::<vu0::unit_matrix>()
        .hook::<vu0::transpose_matrix>()
        .hook::<vu0::trans_matrix>()
        .hook::<vu0::invers_matrix>()
        .hook::<vu0::rot_matrix_x>()
        .hook::<vu0::rot_matrix_y>()
        .hook::<vu0::rot_matrix_z>()
        .hook::<vu0::rot_matrix>();
    pack.0.home = Some(&HOME);
    pack
}

const fn real(literal: f32) -> F32 {
    F32::from_f32(literal)
}

const fn float(number: i32) -> F32 {
    F32::from_i32(number)
}
