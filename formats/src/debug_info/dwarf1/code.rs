//! What DWARF 1 says of code: its lines (`.line`), and where its variables live.

use crate::bytes::Bytes;
use crate::debug_info::Place;
use crate::debug_info::builder::{Builder, Reading, is_linked};
use crate::debug_info::lines::{FileId, Span};

pub mod op {
    pub const REGISTER: u8 = 1;
    pub const BASE_REGISTER: u8 = 2;
    pub const ADDRESS: u8 = 3;
    pub const CONSTANT: u8 = 4;
    pub const ADD: u8 = 7;
    /// Metrowerks' own.
    pub const FLOAT_REGISTER: u8 = 0x80;
}

/// Metrowerks names v0 for a variable in any register that a call may overwrite.
const ANY_SCRATCH_REGISTER: u8 = 2;
/// A line's number, a position in it, and an offset from the table's address.
const ROW_BYTES: usize = 10;

/// A register and an offset from it.
pub(super) type Based = (u32, i32);

/// Reads the table at the front of `table`. `unit` stands in for the overlay, which is not yet known.
pub(super) fn lines(
    table: &[u8],
    unit: u32,
    file: FileId,
    code_end: Option<u32>,
    builder: &mut Builder,
) -> Reading {
    let Some([len, base]) = table.words_at(0).filter(|&[_, base]| is_linked(base)) else {
        return Ok(());
    };
    let rows = table.get(8..len as usize).unwrap_or_default().chunks_exact(ROW_BYTES);
    builder.count(rows.len() * 64)?;
    let row = |row: &[u8]| Some((base.wrapping_add(row.u32_at(6)?), row.u32_at(0)?));
    let mut rows: Vec<_> = rows.filter_map(row).collect();
    rows.sort_by_key(|&(address, _)| address);
    // A row with line 0 ends the table, and the unit's own end does where that row is wanting.
    let ends = rows.iter().skip(1).map(|&(address, _)| address).chain(code_end);
    for (&(start, number), end) in rows.iter().zip(ends) {
        builder.lines.add(Span { overlay: Some(unit), addresses: start..end, file, number });
    }
    Ok(())
}

/// Reads a register alone, or a register plus a constant.
pub(super) fn based(location: &[u8]) -> Option<Based> {
    match location {
        [op::BASE_REGISTER, _, _, _, _] => Some((location.u32_at(1)?, 0)),
        [op::BASE_REGISTER | op::REGISTER, _, _, _, _, op::CONSTANT, _, _, _, _, op::ADD] => {
            Some((location.u32_at(1)?, location.u32_at(6)? as i32))
        }
        _ => None,
    }
}

/// `entry_sp` is where the function's sp on entry lies once its prologue has run.
pub(super) fn place(location: &[u8], entry_sp: Option<Based>, metrowerks: bool) -> Option<Place> {
    match *location {
        [op::REGISTER, ANY_SCRATCH_REGISTER, 0, 0, 0] if metrowerks => None,
        [op::REGISTER, n @ ..32, 0, 0, 0] => Some(Place::General(n)),
        [op::REGISTER, n @ 32..64, 0, 0, 0] if !metrowerks => Some(Place::Float(n - 32)),
        [op::FLOAT_REGISTER, n @ ..32, 0, 0, 0] => Some(Place::Float(n)),
        _ => {
            let ((register, offset), (frame_register, frame_size)) = (based(location)?, entry_sp?);
            offset.checked_sub(frame_size).filter(|_| register == frame_register).map(Place::Stack)
        }
    }
}
