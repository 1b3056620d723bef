//! MCSERV: libmc's calls.
//!
//! A call's packet either names a path (port, slot, flags, count, EE address, then the path) or a
//! descriptor (descriptor, port, slot, size, offset, origin, EE buffer, EE record, 16 bytes of data).

use serde::{Deserialize, Serialize};
use twinstep_cards::{PAGE_BYTES, PAGES_PER_BLOCK, Pages};

use super::driver::{Driver, Listed, Slot};
use super::library::{PS2_CARD, write_page_from};
use super::{
    CHANGED, MCMAN_X_VERSION, MCSERV_X_VERSION, NOT_FORMATTED, Result, finish, finish_transfer,
    listed_at, path_at, write_from_iop,
};
use crate::iop::cdvd::ee_writer::EeWriter;
use crate::iop::memory::bytes_of;
use crate::iop::sif::server::Request;
use crate::iop::sys::{Outcome, Sys, checked};

pub const REQUEST_BYTES: u32 = 0x440;
pub const PIECE_BYTES: u32 = 0x1000;
const PATH: u32 = 20;
const DATA: u32 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Call {
    Init,
    Open,
    Close,
    Read,
    Write,
    Seek,
    List,
    Format,
    Info,
    Delete,
    Flush,
    ChangeDirectory,
    Change,
    EraseBlock,
    ReadPage,
    WritePage,
    Unformat,
    SpareEntries,
    SetPriority,
    CountSlots,
    CheckBlock,
}

/// Each call's number for MCSERV, and for XMCSERV.
const CALLS: [(Call, Option<u32>, Option<u32>); 21] = [
    (Call::Init, Some(0x70), Some(0xfe)),
    (Call::Open, Some(0x71), Some(0x02)),
    (Call::Close, Some(0x72), Some(0x03)),
    (Call::Read, Some(0x73), Some(0x05)),
    (Call::Write, Some(0x74), Some(0x06)),
    (Call::Seek, Some(0x75), Some(0x04)),
    (Call::List, Some(0x76), Some(0x0d)),
    (Call::Format, Some(0x77), Some(0x10)),
    (Call::Info, Some(0x78), Some(0x01)),
    (Call::Delete, Some(0x79), Some(0x0f)),
    (Call::Flush, Some(0x7a), Some(0x0a)),
    (Call::ChangeDirectory, Some(0x7b), Some(0x0c)),
    (Call::Change, Some(0x7c), Some(0x0e)),
    (Call::EraseBlock, Some(0x7d), None),
    (Call::ReadPage, Some(0x7e), None),
    (Call::WritePage, Some(0x7f), None),
    (Call::Unformat, Some(0x80), Some(0x11)),
    (Call::SpareEntries, None, Some(0x12)),
    (Call::SetPriority, None, Some(0x14)),
    (Call::CountSlots, None, Some(0x15)),
    (Call::CheckBlock, None, Some(0x33)),
];

/// All but the first follow the arrival of bytes from the EE.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Reply,
    /// `written` bytes of the EE's buffer came before this piece.
    Write {
        written: u32,
    },
    Change,
    WritePage,
}

impl From<Step> for crate::iop::Step {
    fn from(step: Step) -> Self {
        crate::iop::rom::Step::Card(step).into()
    }
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        let packet = sys.request().buffer;
        let piece = packet.wrapping_add(REQUEST_BYTES);
        let [first, second, third, size, _, head, address] = sys.words(packet);
        match self {
            Self::Reply => {
                sys.k.rom.cards.last = result;
                sys.reply_words(&[result, MCSERV_X_VERSION.into(), MCMAN_X_VERSION.into()])
            }
            Self::Write { written } => {
                let length = size.saturating_sub(written).min(PIECE_BYTES);
                let written = written + write_from_iop(sys, first, piece, length)?;
                fetch_piece(sys, packet, written, head)
            }
            Self::Change => {
                let (path, new) = (path_at(sys, packet.wrapping_add(PATH)), listed_at(sys, piece));
                let slot = Slot::new(first, second);
                let result = sys.k.rom.cards.driver.change(sys.iop, slot, &path, &new, third);
                finish(sys, result, 0)
            }
            Self::WritePage => {
                let page = piece.wrapping_add(address % 16);
                let result = write_page_from(sys, Slot::new(second, third), first, page);
                finish(sys, result, PAGE_BYTES as u32)
            }
        }
    }
}

/// Asks the EE for the next piece of a write, or ends it.
fn fetch_piece(sys: &mut Sys, packet: u32, written: u32, head: u32) -> Outcome {
    let [_, _, _, size, _, _, address] = sys.words(packet);
    if written >= size || checked(size).is_err() {
        return finish_transfer(sys, Ok(written + head.min(16)));
    }
    let (from, to) = (address.wrapping_add(written), packet.wrapping_add(REQUEST_BYTES));
    sys.then(Step::Write { written }).fetch_from_ee(from, to, (size - written).min(PIECE_BYTES))
}

pub fn serve<const EXTENDED: bool>(sys: &mut Sys, request: Request) -> Outcome {
    let number = Some(request.function);
    let found = CALLS.iter().find(|(_, old, new)| *old == number || *new == number);
    let Some(&(call, old, _)) = found else { return sys.unknown_call() };
    sys.then(Step::Reply);
    let is_new = old != number;
    if is_new && !EXTENDED {
        // Libraries tell the two servers apart by the old one's repeating its last result.
        return crate::iop::sys::done(sys.k.rom.cards.last);
    }
    let packet = request.buffer;
    let piece = packet.wrapping_add(REQUEST_BYTES);
    let [port, slot, flags, most, table] = sys.words(packet);
    let (named, path) = (Slot::new(port, slot), path_at(sys, packet.wrapping_add(PATH)));
    let [descriptor, port, slot, size, offset, origin, address, record] = sys.words(packet);
    let slot = Slot::new(port, slot);
    let driver = &mut sys.k.rom.cards.driver;
    let result = match call {
        Call::Init | Call::CheckBlock | Call::SetPriority => Ok(0),
        // There is no multitap.
        Call::CountSlots => Ok(1),
        Call::Open => driver.open(sys.iop, named, &path, flags),
        Call::Close => driver.close(sys.iop, descriptor),
        Call::Flush => driver.flush(sys.iop, descriptor),
        Call::Seek => driver.seek(sys.iop, descriptor, offset as i32, origin),
        Call::Delete => driver.delete(sys.iop, named, &path),
        Call::Format | Call::Unformat => driver.format(sys.iop, slot, call == Call::Format),
        Call::SpareEntries => driver.spare_entries(sys.iop, named, &path),
        Call::Info => info(sys, slot, record, is_new),
        Call::Read => {
            let read = driver.read(sys.iop, descriptor, size);
            let mut writer = EeWriter::new(address);
            writer.write(sys, read.as_deref().unwrap_or_default());
            writer.finish(sys, record, is_new);
            return finish_transfer(sys, read.map(|bytes| bytes.len() as u32));
        }
        Call::Write => {
            // The bytes up to the first quadword boundary come in the packet.
            write_from_iop(sys, descriptor, packet.wrapping_add(DATA), origin.min(16))?;
            return fetch_piece(sys, packet, 0, origin);
        }
        Call::List => {
            let path = (flags as u16 == 0).then_some(&path[..]);
            let entries = driver.list(sys.iop, named, path, most as usize)?;
            // A negative limit asks only how many there are.
            if most as i32 > 0 {
                EeWriter::new(table).write(sys, bytemuck::cast_slice(&entries));
            }
            Ok(entries.len() as u32)
        }
        Call::ChangeDirectory => {
            let mut current = driver.change_directory(sys.iop, named, &path)?;
            current.push(0);
            sys.send_to_ee(table, &current);
            Ok(0)
        }
        Call::Change => {
            return sys.then(Step::Change).fetch_from_ee(table, piece, size_of::<Listed>() as u32);
        }
        Call::EraseBlock => {
            let card = slot.card(sys.iop)?;
            card.erase_block(offset);
            for page in (0..PAGES_PER_BLOCK).filter(|_| origin != !0) {
                let page = offset.saturating_mul(PAGES_PER_BLOCK).saturating_add(page);
                card.write_page(page, &[origin as u8; PAGE_BYTES]);
            }
            Ok(0)
        }
        Call::ReadPage => {
            // The library takes the sixteen ragged bytes of an unaligned page from one field.
            let (page, head) =
                (slot.card(sys.iop)?.page(descriptor).to_vec(), address.wrapping_neg() % 16);
            EeWriter::new(address).write(sys, &page);
            let ends = [&page[..head as usize], &page[PAGE_BYTES - 16 + head as usize..]].concat();
            sys.send_to_ee(record, [bytes_of(&[0, 0, address, 0]), ends].concat());
            Ok(0)
        }
        Call::WritePage => {
            return sys.then(Step::WritePage).fetch_from_ee(
                address & !15,
                piece,
                PAGE_BYTES as u32 + 16,
            );
        }
    };
    finish(sys, result, 0)
}

/// Sends the card's type, its free clusters and (in the long record) whether it is formatted.
fn info(sys: &mut Sys, slot: Slot, record: u32, long: bool) -> Result<u32> {
    const FORMATTED_WORD: usize = 36;
    let result = sys.k.rom.cards.driver.detect(sys.iop, slot);
    let mut words = vec![0; if long { FORMATTED_WORD + 1 } else { 2 }];
    if matches!(result, Ok(()) | Err(CHANGED | NOT_FORMATTED)) {
        words[..2].copy_from_slice(&[PS2_CARD, Driver::free_clusters(sys.iop, slot)]);
    }
    if let Some(formatted) = words.get_mut(FORMATTED_WORD) {
        *formatted = Driver::is_formatted(sys.iop, slot).into();
    }
    sys.send_to_ee(record, bytes_of(&words));
    result.map(|()| 0)
}
