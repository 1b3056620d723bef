//! `.debug_line`: a unit's source files, and the lines of its code.

use super::Unit;
use crate::bytes::Bytes;
use crate::debug_info::builder::{Builder, Reading, is_linked};
use crate::debug_info::lines::{FileId, Span};

/// The file with this number in the unit's table. Directory 0 is the compiler's own, and is left off.
pub(super) fn file(unit: Unit, number: u64, builder: &mut Builder) -> Option<FileId> {
    let header = unit.line_program.as_ref()?.header();
    let file = header.file(number)?;
    let text = |value| unit.attr_string(value).ok()?.slice().string_at(0);
    let name = text(file.path_name())?;
    let is_absolute = name.starts_with(['/', '\\']) || name.get(1..2) == Some(":");
    let directory = file.directory(header).filter(|_| file.directory_index() != 0 && !is_absolute);
    let path = match directory.and_then(text) {
        Some(directory) => format!("{}/{name}", directory.trim_end_matches('/')),
        None => name,
    };
    builder.count(path.len()).ok()?;
    Some(builder.lines.file(&path))
}

/// Keeps the rows that come before any damage.
pub(super) fn read(unit: Unit, builder: &mut Builder) -> Reading {
    let Some(program) = unit.line_program.clone() else { return Ok(()) };
    builder.count(program.header().unit_length())?;
    let mut files = rustc_hash::FxHashMap::default();
    let mut rows = program.rows();
    let (mut previous, mut is_kept) = (None::<gimli::LineRow>, false);
    while let Ok(Some((_, &row))) = rows.next_row() {
        builder.count(0)?;
        match previous {
            None => is_kept = is_linked(row.address() as u32),
            Some(from) if is_kept => {
                let number = from.file_index();
                let found = *files.entry(number).or_insert_with(|| file(unit, number, builder));
                if let Some((file, line)) = found.zip(from.line()) {
                    let addresses = from.address() as u32..row.address() as u32;
                    let number = line.get() as u32;
                    builder.lines.add(Span { overlay: None, addresses, file, number });
                }
            }
            Some(_) => {}
        }
        previous = Some(row).filter(|row| !row.end_sequence());
    }
    Ok(())
}
