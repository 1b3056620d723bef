//! Hooks for .hack//Infection.
//!
//! They are written from published descriptions of the game, chiefly those of Toyz/piney_apples,
//! and have never met its disc. Each one's documentation ends with what in it is inferred.
//!
//! Where a fact is not public, a twin takes it from the program's debug information, or leaves that
//! call to its original.
//!
//! The last bit of a product depends on the order of its operands. Every product here has the order
//! that the descriptions give.

// A twin's references mirror the original's pointers.
#![allow(clippy::trivially_copy_pass_by_ref)]

mod addresses;
mod angles;
mod camera;
mod character;
mod cloud;
mod dog;
mod drain;
mod flare;
mod gorre;
mod grunty;
mod lights;
mod projection;
mod random;
mod save;
mod sprite;
mod town;
mod volume;
mod vu0;
mod walking;
mod water;
mod world;

use twinstep_pack::{F32, Function, Pack, Ptr};

/// The boot files of the four volumes in the US, of Infection in Japan, and of the demo.
const HOME: [&str; 6] =
    ["SLUS_202.67", "SLUS_205.62", "SLUS_205.63", "SLUS_205.64", "SLPS_251.21", "TWIN_000.01"];

/// Hooks for .hack//Infection, which also bind on the demo disc.
pub fn dothack() -> Pack {
    let mut pack = Pack::new("dothack")
        .addresses(addresses::US_INFECTION_CRC, addresses::US_INFECTION)
        .addresses(addresses::US_OUTBREAK_CRC, addresses::US_OUTBREAK)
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
        .hook::<lights::matrix::light>()
        .hook::<lights::colour::unpack>()
        .hook::<town::draw>()
        .hook::<town::background::draw_background>()
        .hook::<town::passes::draw_objects>()
        .hook::<town::passes::draw_more_objects>()
        .hook::<town::passes::draw_floor>()
        .hook::<dog::walk>()
        .hook::<dog::react>()
        .hook::<grunty::placing::populate>()
        .hook::<grunty::walk>()
        .hook::<grunty::feeding::digest>()
        .hook::<grunty::follow_with_camera>()
        .hook::<grunty::react_as_adult>()
        .hook::<drain::infect>()
        .hook::<drain::level_down>()
        .hook::<gorre::idle>()
        .hook::<gorre::idle_after_drain>()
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
        .hook::<vu0::rot_matrix>()
        .hook::<vu0::normal_light_matrix>();
    pack.0.home = Some(&HOME);
    let later = [
        water::water_uv_later::DECLARATION,
        cloud::drift_later::DECLARATION,
        lights::matrix::light_later::DECLARATION,
    ];
    pack.0.variants = later.map(|hook| (&volume::LATER_BOOT_FILES[..], hook)).into();
    pack
}

const fn real(literal: f32) -> F32 {
    F32::from_f32(literal)
}

const fn float(number: i32) -> F32 {
    F32::from_i32(number)
}

/// A pointer to one field of the object at a pointer: `field!(save, Save.crisis)`. A twin that goes
/// through it touches that field alone, where `g[save]` lends all of a struct of many kilobytes.
macro_rules! field {
    ($object:expr, $view:ident.$field:ident) => {
        $crate::field_at($object, std::mem::offset_of!($view, $field), |it: &$view| &it.$field)
    };
}
use field;

fn field_at<S, T>(object: Ptr<S>, offset: usize, _type_of_field: fn(&S) -> &T) -> Ptr<T> {
    object.cast::<u8>().offset(offset as i32).cast()
}
