//! GS dumps, in PCSX2's format, which `docs/gs-dumps.md` lays out. This is the container: the GS
//! itself reads the frozen state, the privileged registers and the GIF's data.

mod read;
mod write;

pub use write::{Compression, DumpWriter, Preview};

/// The privileged registers: the 8 KB at 0x1200_0000.
pub type PrivilegedPage = [u8; 0x2000];

/// In place of the CRC that older dumps begin with.
const HEADER_MARK: u32 = u32::MAX;

// The byte that each packet begins with.
const TRANSFER: u8 = 0;
const VSYNC: u8 = 1;
const READ_FIFO: u8 = 2;
const REGISTERS: u8 = 3;

pub struct GsDump {
    /// The game's serial number. It is empty in older dumps.
    pub serial: String,
    pub crc: u32,
    /// The frozen GS that the first frame starts from.
    pub state: Vec<u8>,
    pub registers: Box<PrivilegedPage>,
    /// What was left out of a file that ends too soon, with the file's name.
    pub warning: Option<String>,
    /// A hash of all that was read, however it was compressed.
    pub fingerprint: u64,
    packets: Vec<Packet>,
    /// The index in `packets` at which each frame ends. There is at least one.
    frame_ends: Vec<usize>,
}

pub enum Packet {
    Transfer {
        path: DumpPath,
        data: Box<[u128]>,
    },
    /// This many quadwords were read from the GS.
    ReadFifo(u32),
    Registers(Box<PrivilegedPage>),
    /// The end of a frame, with CSR.FIELD.
    Vsync {
        odd_field: bool,
    },
}

/// A transfer's path, by its number in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DumpPath {
    /// PATH1 in old dumps: one XGKICK, which may stop in the middle of its packet.
    Kick = 0,
    Two = 1,
    Three = 2,
    /// PATH1 in name. PCSX2 now merges the paths first, and writes all of them as this one.
    Merged = 3,
}

impl GsDump {
    pub fn frames(&self) -> usize {
        self.frame_ends.len()
    }

    /// The packets of a frame, counted from 0.
    pub fn frame(&self, index: usize) -> &[Packet] {
        let start = index.checked_sub(1).map_or(0, |earlier| self.frame_ends[earlier]);
        &self.packets[start..self.frame_ends[index]]
    }
}
