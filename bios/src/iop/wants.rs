//! What a program looks for that this console does not have, in words that its user can act on.

use std::fmt;

use twinstep_formats::Irx;

use super::sys::Sys;
use super::{IopKernel, io};

/// A guest can name files without end.
const MOST_WANTS: usize = 16;

/// The longest name in a ROM's directory.
const ROM_NAME_BYTES: usize = 10;

/// Programs ask for these to learn what they run on, and an ordinary console lacks them too.
const NOT_IN_SONYS_ROM: [&str; 2] = ["PSXVER", "DAEMON"];

/// The libraries that only a driver or a user of the network imports.
const NETWORK_LIBRARIES: [&str; 6] = ["netman", "ps2ip", "smap", "inet", "inetctl", "netdev"];

/// The modules that register some well-known RPC servers.
const SERVER_MODULES: [(u32, &str); 9] = [
    (0x8000_0100, "PADMAN"),
    (0x8000_010f, "PADMAN"),
    (0x8000_0400, "MCSERV"),
    (0x8000_0701, "SDRDRV"),
    (0x8000_0901, "MTAPMAN"),
    (0x0870_884e, "audsrv"),
    (0x0b0b_0b00, "fileXio"),
    (0x0b01_25f2, "ps2ips"),
    (0x0909_0900, "poweroff"),
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Want {
    UsbStorage,
    HardDisk,
    Network,
    Disc,
    /// A file that only Sony's ROM has, by its path.
    SonysRom(String),
    /// An RPC server that none of the program's modules has registered.
    Server(u32),
}

impl Want {
    /// What a path's device would need, whether or not a driver for it is loaded. Whether the
    /// drive is empty is for the caller to know.
    pub fn of_path(path: &[u8]) -> Option<Self> {
        let (device, unit, rest) = io::split(path)?;
        match device {
            b"mass" | b"usb" => Some(Self::UsbStorage),
            b"hdd" | b"pfs" => Some(Self::HardDisk),
            b"smb" | b"http" => Some(Self::Network),
            b"cdrom" | b"cdfs" => Some(Self::Disc),
            b"rom" | b"erom" => {
                let name = rest.iter().skip_while(|byte| b"/\\".contains(byte));
                let name =
                    name.take(ROM_NAME_BYTES).take_while(|byte| byte.is_ascii_alphanumeric());
                let name: String = name.map(|&byte| char::from(byte)).collect();
                let is_ours = device == b"rom" && unit == 0 && IopKernel::has_rom_file(&name);
                let is_sonys = !is_ours && !name.is_empty() && !NOT_IN_SONYS_ROM.contains(&&*name);
                is_sonys.then(|| Self::SonysRom(format!("{}{unit}:{name}", device.escape_ascii())))
            }
            _ => None,
        }
    }

    /// The hardware that a module drives or needs a driver of.
    pub fn of_module(irx: &Irx) -> Option<Self> {
        let imports = irx.imports.iter().map(|import| &import.library[..]);
        let exports = irx.exports.iter().map(|export| &export.library[..]);
        let libraries: Vec<_> = imports.chain(exports).collect();
        let has = |library: &str| libraries.contains(&library);
        if has("usbd") && (has("bdm") || irx.name.to_ascii_lowercase().contains("mass")) {
            Some(Self::UsbStorage)
        } else if has("atad") {
            Some(Self::HardDisk)
        } else {
            NETWORK_LIBRARIES.into_iter().any(has).then_some(Self::Network)
        }
    }
}

/// Completes "the program wants ...".
impl fmt::Display for Want {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UsbStorage => write!(f, "USB storage, which Twinstep does not have"),
            Self::HardDisk => write!(f, "a hard disk, which Twinstep does not have"),
            Self::Network => write!(f, "a network, which Twinstep does not have"),
            Self::Disc => {
                write!(f, "a disc, and the drive is empty; give it one with --disc IMAGE")
            }
            Self::SonysRom(path) => write!(f, "{path} of Sony's ROM, which Twinstep does not have"),
            Self::Server(id) => {
                write!(f, "RPC server {id:#x}, and has started no IOP module that provides it")?;
                let module = SERVER_MODULES.iter().find(|(own, _)| own == id);
                module.map_or(Ok(()), |(_, name)| write!(f, " (usually {name})"))
            }
        }
    }
}

impl IopKernel {
    /// Each thing that the program has looked for in vain, oldest first.
    pub fn wants(&self) -> &[Want] {
        &self.history.wants
    }
}

impl Sys<'_> {
    /// Tells the user, once.
    pub fn want(&mut self, want: Want) {
        let wants = &mut self.k.history.wants;
        if !wants.contains(&want) && wants.len() < MOST_WANTS {
            tracing::warn!("the program wants {want}");
            wants.push(want);
        }
    }

    /// Looks at a path that the program is about to use.
    pub fn notice_path(&mut self, address: u32) {
        match Want::of_path(super::memory::until_nul(self.bytes(address, 32))) {
            Some(Want::Disc) if self.host.disc.is_some() => {}
            Some(want) => self.want(want),
            None => {}
        }
    }
}
