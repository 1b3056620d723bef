//! What the party, the animals and the bosses have in common.

use twinstep_pack::{F32, Ptr, Vec4, guest_struct};

#[guest_struct("ccChar")]
pub struct Character {
    pub base: Ptr<Record>,
    pub param: Ptr<Record>,
    /// The second of its conditions.
    #[at(0x0a)]
    pub held: i16,
    #[at(0x40)]
    pub pos: Vec4,
    /// As seen from the player.
    #[name("posP")]
    pub pos_from_player: Vec4,
    #[at(0x68)]
    pub heading: F32,
    #[at(0x70)]
    pub hp: i16,
    pub sp: i16,
    pub max_hp: i16,
    pub max_sp: i16,
    /// What kind of ground it stands on.
    #[at(0x80)]
    pub ground: u32,
    /// What has just been done to it.
    #[at(0x9c)]
    #[name("affectType")]
    pub affect: i16,
}

/// A party member's level and stats.
#[guest_struct]
pub struct Record {
    #[at(0x0c)]
    pub id: i16,
    pub level: i16,
    #[at(0x24)]
    pub power: Power,
}

/// What grows with each level.
#[guest_struct]
pub struct Power {
    pub max_hp: i16,
    pub max_sp: i16,
    pub stats: [i16; 16],
}

/// The affects of the player's menu for an animal.
pub const MENU_SHUTS: i16 = 0;
pub const MENU_OPENS: i16 = 14;
pub const SPOKEN_TO: i16 = 15;
