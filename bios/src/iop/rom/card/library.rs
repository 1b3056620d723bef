//! `mcman`'s exports.

use twinstep_cards::layout::CARD_FLAGS;
use twinstep_cards::{PAGE_BYTES, PAGES_PER_BLOCK, Pages, checksum};

use super::driver::{Driver, Slot};
use super::{
    NO_CARD, Result, finish, finish_transfer, listed_at, path_at, read_to_iop, write_from_iop,
};
use crate::iop::builtin::{Export, exports};
use crate::iop::sys::{OK, Outcome, Sys, done};

pub const PS2_CARD: u32 = 2;

pub const EXPORTS: &[Export] = exports![
    4 "McInit" => |_| OK,
    5 "McDetectCard" => detect,
    6 "McOpen" => |sys| by_name(sys, Driver::open),
    7 "McClose" => |sys| by_descriptor(sys, Driver::close),
    8 "McRead" => |sys| transfer(sys, read_to_iop),
    9 "McWrite" => |sys| transfer(sys, write_from_iop),
    10 "McSeek" => seek,
    11 "McFormat" => format::<true>,
    12 "McGetDir" => list,
    13 "McDelete" => |sys| by_name(sys, |driver, iop, slot, path, _| driver.delete(iop, slot, path)),
    14 "McFlush" => |sys| by_descriptor(sys, Driver::flush),
    15 "McChDir" => change_directory,
    16 "McSetFileInfo" => change,
    17 "McEraseBlock" => erase,
    18 "McReadPage" => read_page,
    19 "McWritePage" => write_page,
    20 "McDataChecksum" => data_checksum,
    21 "McDetectCard2" => detect,
    22 "McGetFormat" => |sys| done(Driver::is_formatted(sys.iop, slot(sys)).into()),
    23 "McGetEntSpace" => |sys| by_name(sys, |driver, iop, slot, path, _| driver.spare_entries(iop, slot, path)),
    // No block of this flash ever goes bad.
    24 "McReplaceBadBlock" => |_| OK,
    25 "McCloseAll" => close_all,
    29 "McReadPS1PDACard" => |_| Err(NO_CARD),
    30 "McWritePS1PDACard" => |_| Err(NO_CARD),
    36 "McUnformat" => format::<false>,
    37 "McRetOnly" => |_| OK,
    38 "McGetFreeClusters" => |sys| done(Driver::free_clusters(sys.iop, slot(sys))),
    39 "McGetMcType" => |sys| done(slot(sys).card(sys.iop).map_or(0, |_| PS2_CARD)),
    40 "McSetPS1CardFlag" => |_| OK,
    42 "McGetModuleInfo" => module_info,
    43 "McGetCardSpec" => card_spec,
    45 "McCheckBlock" => |_| OK,
    51 "McFlushCache" => |_| OK,
];

type Iop = twinstep_iop::Iop;

fn slot(sys: &Sys) -> Slot {
    Slot::new(sys.arg(0), sys.arg(1))
}

fn by_name(
    sys: &mut Sys,
    run: fn(&mut Driver, &mut Iop, Slot, &[u8], u32) -> Result<u32>,
) -> Outcome {
    let (slot, path, flags) = (slot(sys), path_at(sys, sys.arg(2)), sys.arg(3));
    let result = run(&mut sys.k.rom.cards.driver, sys.iop, slot, &path, flags);
    finish(sys, result, 0)
}

fn by_descriptor(sys: &mut Sys, run: fn(&mut Driver, &mut Iop, u32) -> Result<u32>) -> Outcome {
    let descriptor = sys.arg(0);
    let result = run(&mut sys.k.rom.cards.driver, sys.iop, descriptor);
    finish(sys, result, 0)
}

fn transfer(sys: &mut Sys, run: fn(&mut Sys, u32, u32, u32) -> Result<u32>) -> Outcome {
    let [descriptor, buffer, size] = sys.args();
    let result = run(sys, descriptor, buffer, size);
    finish_transfer(sys, result)
}

fn detect(sys: &mut Sys) -> Outcome {
    let slot = slot(sys);
    let result = sys.k.rom.cards.driver.detect(sys.iop, slot);
    finish(sys, result.map(|()| 0), 0)
}

fn seek(sys: &mut Sys) -> Outcome {
    let [descriptor, offset, whence] = sys.args();
    done(sys.k.rom.cards.driver.seek(sys.iop, descriptor, offset as i32, whence)?)
}

fn format<const FORMATTED: bool>(sys: &mut Sys) -> Outcome {
    let slot = slot(sys);
    let result = sys.k.rom.cards.driver.format(sys.iop, slot, FORMATTED);
    finish(sys, result, 0)
}

fn close_all(sys: &mut Sys) -> Outcome {
    sys.k.rom.cards.driver.close_all(sys.iop);
    OK
}

fn list(sys: &mut Sys) -> Outcome {
    let [_, _, path, continues, most, table] = sys.args();
    let (slot, path) = (slot(sys), path_at(sys, path));
    let path = (continues as u16 == 0).then_some(&path[..]);
    let entries = sys.k.rom.cards.driver.list(sys.iop, slot, path, most as usize)?;
    if most as i32 > 0 {
        sys.put_bytes(table, bytemuck::cast_slice(&entries));
    }
    finish(sys, Ok(entries.len() as u32), 0)
}

fn change_directory(sys: &mut Sys) -> Outcome {
    let (slot, path) = (slot(sys), path_at(sys, sys.arg(2)));
    let current = sys.k.rom.cards.driver.change_directory(sys.iop, slot, &path)?;
    sys.put_c_string(sys.arg(3), &current);
    finish(sys, Ok(0), 0)
}

fn change(sys: &mut Sys) -> Outcome {
    let [_, _, path, new, fields] = sys.args();
    let (slot, path, new) = (slot(sys), path_at(sys, path), listed_at(sys, new));
    let result = sys.k.rom.cards.driver.change(sys.iop, slot, &path, &new, fields);
    finish(sys, result, 0)
}

/// The old form, with no slot.
fn erase(sys: &mut Sys) -> Outcome {
    let [port, block] = sys.args();
    Slot::new(port, 0).card(sys.iop)?.erase_block(block);
    finish(sys, Ok(0), 0)
}

fn read_page(sys: &mut Sys) -> Outcome {
    let [_, _, page, buffer] = sys.args();
    let data = slot(sys).card(sys.iop)?.page(page).to_vec();
    sys.put_bytes(buffer, &data);
    finish(sys, Ok(0), PAGE_BYTES as u32)
}

fn write_page(sys: &mut Sys) -> Outcome {
    let [_, _, page, buffer] = sys.args();
    let result = write_page_from(sys, slot(sys), page, buffer);
    finish(sys, result, PAGE_BYTES as u32)
}

pub fn write_page_from(sys: &mut Sys, slot: Slot, page: u32, buffer: u32) -> Result<u32> {
    let data = bytemuck::pod_read_unaligned(&sys.iop.copy_from_ram(buffer, PAGE_BYTES));
    slot.card(sys.iop)?.write_page(page, &data);
    Ok(0)
}

fn data_checksum(sys: &mut Sys) -> Outcome {
    let [data, code] = sys.args();
    sys.put_bytes(code, &checksum(sys.bytes(data, 128)));
    OK
}

/// A name and a version.
fn module_info(sys: &mut Sys) -> Outcome {
    let record = sys.k.rom.cards.identity.unwrap_or_else(|| sys.kernel_memory(16));
    sys.put_words(record, &[record + 8, super::MCMAN_X_VERSION.into()]);
    sys.put_c_string(record + 8, b"mcman");
    done(*sys.k.rom.cards.identity.insert(record))
}

fn card_spec(sys: &mut Sys) -> Outcome {
    let [_, _, page_bytes, block_pages, pages, flags] = sys.args();
    let count = slot(sys).card(sys.iop)?.page_count();
    sys.put_bytes(page_bytes, &(PAGE_BYTES as u16).to_le_bytes());
    sys.put_bytes(block_pages, &(PAGES_PER_BLOCK as u16).to_le_bytes());
    sys.put_word(pages, count);
    sys.put_bytes(flags, &[CARD_FLAGS]);
    OK
}
