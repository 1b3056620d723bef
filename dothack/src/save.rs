//! The save, and where in the world the game is.

use twinstep_pack::{Case, Global, Ptr, guest_struct};

#[guest_struct("ccSaveData")]
pub struct Save {
    /// The Grunty of each town.
    #[at(0x2194)]
    pub growth: [Growth; 5],
    /// How far Data Drain has infected the player, to 100.
    #[at(0x676e)]
    pub infection: i16,
    /// Whether the towns are corrupted.
    #[at(0x6772)]
    pub crisis: u8,
}

#[guest_struct("GROWTH_PARAM", size = 0x18)]
pub struct Growth {
    pub level: i16,
    pub size: i16,
    pub stats: [i16; 5],
    /// Whether each of the town's three kinds of adult has been raised.
    pub raised: [i16; 3],
    /// The line with which it asks for food.
    pub food_line: i32,
}

#[guest_struct]
pub struct Whereabouts {
    /// 0 in a town.
    #[at(0x14)]
    pub area: i32,
    #[at(0x20)]
    pub town: i32,
}

pub const SAVE: Global<Ptr<Save>> = Global::new("saveData");
pub const GAME: Global<Ptr<Whereabouts>> = Global::new("game");

/// A save of zeroes. A case leaves a pointer to anything so large null.
pub fn blank(case: &mut Case) -> Ptr<Save> {
    case.alloc(std::slice::from_ref(&Save::default()))
}
