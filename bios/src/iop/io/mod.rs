//! Files: the switch between devices, and the devices that need no hardware.

pub mod device;
pub mod hostfs;
pub mod ioman;
pub mod rom_image;
pub mod romdrv;
pub mod whole;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// An open file or folder of `host:` or `rom0:`. It holds nothing of the host's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Open {
    path: String,
    /// In a folder of `rom0:`, the entries read. In one of `host:`, those to pass over after `last`.
    position: u64,
    /// In a folder of `host:`, the name that was listed last.
    last: String,
    flags: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// By [`device::File::key`].
    open: BTreeMap<u32, Open>,
}

/// A path's device, its unit and the rest: `mc1:/a` is `mc`, 1 and `/a`.
pub fn split(path: &[u8]) -> Option<(&[u8], u32, &[u8])> {
    let colon = path.iter().position(|&byte| byte == b':')?;
    let device = path[..colon].trim_ascii_start();
    let digits = device.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let (name, unit) = device.split_at(device.len() - digits);
    let unit = str::from_utf8(unit).ok().and_then(|unit| unit.parse().ok()).unwrap_or(0);
    Some((name, unit, &path[colon + 1..]))
}
