//! The modules and files that programs load from `rom0:`.
//!
//! The drivers are native, and work the same pads, cards and SPU2 as a disc's own would.

mod card;
mod font;
mod multitap;
mod pad;
mod sio2man;
mod sound;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::builtin::Module;
use super::sys::{Outcome, Sys};

/// A module whose work is already done, or that is for hardware that is not fitted.
const fn inert(file: &'static str, name: &'static str) -> Module {
    Module { file, name, ..Module::EMPTY }
}

/// Loaded when a program asks for them.
pub const MODULES: &[&Module] = &[
    &sio2man::SIO2MAN,
    &sio2man::XSIO2MAN,
    &pad::PADMAN,
    &pad::XPADMAN,
    &card::MCMAN,
    &card::XMCMAN,
    &card::MCSERV,
    &card::XMCSERV,
    &sound::LIBSD,
    &sound::CLEARSPU,
    &multitap::XMTAPMAN,
    // The resident drive modules have everything that these add.
    &inert("XCDVDMAN", "xcdvd_driver"),
    &inert("XCDVDFSV", "xcdvd_ee_driver"),
    // The DVD player's ROM, and the remote control.
    &inert("ADDDRV", "adddrv"),
    &inert("RMRESET", "rmreset"),
];

/// The names of the files that are not modules.
pub const FILES: &[&str] = &["ROMVER", "FONTM", "KROM"];

/// The contents of one of [`FILES`].
pub fn file(name: &str, region: twinstep_iop::Region) -> Option<Cow<'static, [u8]>> {
    Some(Cow::Borrowed(match name {
        // Version, region, kind (retail) and date.
        "ROMVER" => {
            return Some([b"0160", &[region.rom_letter()][..], b"C20020207\n\0"].concat().into());
        }
        "FONTM" => &font::FONTM,
        "KROM" => &font::KROM,
        _ => return None,
    }))
}

/// Starts afresh at every boot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    pads: pad::State,
    cards: card::State,
    sound: sound::State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    PadTick,
    Card(card::Step),
    Sound(sound::Step),
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        match self {
            Self::PadTick => pad::tick(sys),
            Self::Card(step) => step.resume(sys, result),
            Self::Sound(step) => step.resume(sys),
        }
    }
}
