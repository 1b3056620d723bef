//! Finding files by name.

use twinstep_formats::Entry;
use twinstep_iop::IOP_HZ;

use super::disc;
use crate::iop::memory::bytes_of;
use crate::iop::sys::Sys;

/// The driver keeps the directories that it has read, so a search seldom moves the head.
pub const SEARCH_CYCLES: u64 = IOP_HZ / 500;
/// Of `sceCdlFILE`, without the flags that later releases add.
pub const RECORD_BYTES: usize = 32;

pub fn find(sys: &mut Sys, layer: u32, path: &str) -> Option<Entry> {
    let found = disc(sys)?.lookup(layer as usize, path.trim_end_matches(' '));
    tracing::debug!(target: "cdvd", "search for {path}: {found:?}");
    let entry = found.inspect_err(|error| tracing::warn!("{error}")).ok()??;
    let offset = if layer == 0 { 0 } else { super::second_layer_offset(sys) };
    Some(Entry { lba: entry.lba.saturating_add(offset), ..entry })
}

pub fn time_of(entry: &Entry) -> [u8; 8] {
    let date = entry.date;
    let [low, high] = date.year.to_le_bytes();
    [0, date.second, date.minute, date.hour, date.day, date.month, low, high]
}

/// Sector, size, name, date and the directory record's flags.
pub fn record(entry: &Entry) -> Vec<u8> {
    let mut bytes = bytes_of(&[entry.lba, entry.size]);
    bytes.extend(entry.name.bytes().take(15));
    bytes.resize(24, 0);
    bytes.extend(time_of(entry));
    bytes.extend(bytes_of(&[2 * u32::from(entry.is_dir)]));
    bytes
}
