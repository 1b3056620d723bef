//! `mc0:` and `mc1:`.

use twinstep_cards::layout::Entry;

use super::driver::{CREATE_DIRECTORY, Listed, Slot};
use super::{
    CHANGED, DAMAGED, DENIED, FULL, NO_ENTRY, NOT_EMPTY, NOT_FORMATTED, Result, TOO_MANY_FILES,
    finish, read_to_iop, write_from_iop,
};
use crate::iop::error::{self, Code};
use crate::iop::io::device::{self, Device, File, Operation};
use crate::iop::memory::{bytes_of, until_nul};
use crate::iop::sys::{Outcome, Sys};

pub const DEVICE: Device = Device { name: "mc", kind: device::FILE_SYSTEM, run };

const ENXIO: Code = Code(-6);
const EFORMAT: Code = Code(-47);
/// The bits of a card's mode that a `stat` shows.
const SHOWN_MODE: u16 = 0x183f;
/// Bits of `chstat`'s mask, and the fields that they name.
const CHANGES: [(u32, u32); 3] =
    [(0x1, Listed::MODE), (0x8, Listed::CREATED), (0x20, Listed::MODIFIED)];

fn errno(code: Code) -> Code {
    match code {
        NOT_FORMATTED => EFORMAT,
        FULL => error::ENOSPC,
        NO_ENTRY => error::ENOENT,
        DENIED => error::EACCES,
        NOT_EMPTY => error::EEXIST,
        TOO_MANY_FILES => error::EMFILE,
        DAMAGED => error::EIO,
        _ => ENXIO,
    }
}

/// This device has the short `stat` in every release.
fn stat_of(entry: &Listed) -> Vec<u8> {
    let kind = if entry.mode & Entry::DIRECTORY == 0 { Entry::FILE } else { 0 };
    let words = bytes_of(&[(entry.mode & SHOWN_MODE | kind).into(), 0, entry.size]);
    [&words[..], &entry.created.0, &[0; 8], &entry.modified.0, &[0; 4]].concat()
}

fn run(sys: &mut Sys, file: File, operation: Operation) -> Outcome {
    let moves_bytes = matches!(operation, Operation::Read { .. } | Operation::Write { .. });
    let result = operate(sys, file, operation).map_err(errno);
    finish(sys, result, if moves_bytes { result.unwrap_or(0) } else { 0 })
}

fn operate(sys: &mut Sys, file: File, operation: Operation) -> Result<u32> {
    let slot = Slot::new(file.unit, file.unit >> 1 & 3);
    let state = &mut sys.k.rom.cards;
    let driver = &mut state.driver;
    // A new card is no obstacle here.
    match driver.detect(sys.iop, slot) {
        Ok(()) | Err(CHANGED) => {}
        Err(_) if matches!(operation, Operation::Format | Operation::Close) => {}
        Err(code) => return Err(code),
    }
    let descriptor = state.descriptors.get(&file.key).copied().ok_or(DENIED);
    match operation {
        Operation::Open { path, flags } => {
            let descriptor = driver.open(sys.iop, slot, path.as_bytes(), flags)?;
            state.descriptors.insert(file.key, descriptor);
            Ok(0)
        }
        Operation::OpenFolder { path } => {
            let path = if path.is_empty() { "." } else { &path };
            state.descriptors.insert(file.key, driver.open(sys.iop, slot, path.as_bytes(), 0)?);
            Ok(0)
        }
        Operation::Close => {
            state.descriptors.remove(&file.key);
            driver.close(sys.iop, descriptor?)
        }
        Operation::Read { buffer, size } => read_to_iop(sys, descriptor?, buffer, size),
        Operation::Write { buffer, size } => write_from_iop(sys, descriptor?, buffer, size),
        Operation::Seek { offset, whence } => {
            driver.seek(sys.iop, descriptor?, offset as i32, whence)
        }
        Operation::Remove { path } | Operation::RemoveFolder { path } => {
            driver.delete(sys.iop, slot, path.as_bytes())
        }
        Operation::MakeFolder { path } => {
            driver.open(sys.iop, slot, path.as_bytes(), CREATE_DIRECTORY)
        }
        Operation::ReadFolder { entry: record } => {
            let Some(entry) = driver.read_directory(sys.iop, descriptor?)? else { return Ok(0) };
            sys.put_c_string(record, &[&stat_of(&entry), until_nul(&entry.name)].concat());
            Ok(1)
        }
        Operation::GetStat { path, stat } => {
            let entry = driver.describe(sys.iop, slot, path.as_bytes())?;
            sys.put_bytes(stat, &stat_of(&entry));
            Ok(0)
        }
        Operation::ChangeStat { path, stat, mask } => {
            let [mode, _, _, created @ .., _, _, low, high]: [u32; 9] = sys.words(stat);
            let mut new = Listed::default();
            (new.mode, new.created) = (mode as u16, bytemuck::cast(created));
            new.modified = bytemuck::cast([low, high]);
            let fields =
                CHANGES.iter().filter(|(bit, _)| mask & bit != 0).map(|(_, field)| field).sum();
            sys.k.rom.cards.driver.change(sys.iop, slot, path.as_bytes(), &new, fields)
        }
        Operation::Format => driver.format(sys.iop, slot, true),
        _ => Err(DENIED),
    }
}
