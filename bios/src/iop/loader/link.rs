//! Export and import tables.
//!
//! The lists live in the tables themselves, in RAM, because modules walk and patch them. Both kinds
//! of table start with five words: a magic number, a link, version and flags, and a name. Once an
//! export table is registered its magic becomes the link to the one before, and its second word
//! heads the list of the import tables that are linked to it.

use twinstep_iop::host_call;

use crate::iop::builtin::never_existed;
use crate::iop::error::{self, Code};
use crate::iop::layout::{LOADCORE_DATA, RAM_SIZE};
use crate::iop::memory::{offset, until_nul};
use crate::iop::sys::{Outcome, Sys};

pub const EXPORT_MAGIC: u32 = 0x41c0_0000;
const IMPORT_MAGIC: u32 = 0x41e0_0000;
pub const TABLE_HEADER_BYTES: u32 = 20;

const CLIENTS: u32 = 1;
const VERSION: u32 = 2;

/// Flags, above the version. An export table with the first is not linked to by name; an import
/// table with it stays with its library when a newer one comes.
pub const FIXED: u32 = 1 << 16;
const LINKED: u32 = 2 << 16;

pub const JR_RA: u32 = 0x03e0_0008;
const J: u32 = 0x0800_0000;
/// A stub's second word is `addiu zero, zero, ordinal`.
const ORDINAL: u32 = 0x2400_0000;

/// Longer than any real list or table, so that a damaged one cannot hold the host.
const LONGEST: usize = 512;

/// The nodes of the list that starts at `first` and is linked through word `link`.
fn list(sys: &Sys, first: u32, link: u32) -> Vec<u32> {
    let nodes = std::iter::successors(Some(first), |&node| Some(sys.field(node, link)));
    nodes.take_while(|&node| node != 0).take(LONGEST).collect()
}

/// The registered export tables, newest first.
fn libraries(sys: &Sys) -> Vec<u32> {
    list(sys, sys.word(LOADCORE_DATA), 0)
}

fn clients(sys: &Sys, library: u32) -> Vec<u32> {
    list(sys, sys.field(library, CLIENTS), CLIENTS)
}

fn set_clients(sys: &mut Sys, library: u32, clients: &[u32]) {
    let mut previous = library;
    for &client in clients.iter().chain(&[0]) {
        sys.put_field(previous, CLIENTS, client);
        previous = client;
    }
}

fn name<'a>(sys: &'a Sys, table: u32) -> &'a [u8] {
    until_nul(sys.bytes(table.wrapping_add(12), 8))
}

pub fn rename(sys: &mut Sys, table: u32, name: [u8; 8]) {
    sys.put_bytes(table.wrapping_add(12), &name);
}

fn version(sys: &Sys, table: u32) -> [u8; 2] {
    (sys.field(table, VERSION) as u16).to_be_bytes()
}

/// The same name and the same major version.
fn alike(sys: &Sys, a: u32, b: u32) -> bool {
    name(sys, a) == name(sys, b) && version(sys, a)[0] == version(sys, b)[0]
}

pub fn set_flags(sys: &mut Sys, table: u32, mask: u32, flags: u32) {
    sys.put_field(table, VERSION, sys.field(table, VERSION) & !mask | flags & mask);
}

fn has(sys: &Sys, table: u32, flag: u32) -> bool {
    sys.field(table, VERSION) & flag != 0
}

/// The newest library that `table` could be linked to.
pub fn find(sys: &Sys, table: u32) -> Option<u32> {
    libraries(sys).into_iter().find(|&library| alike(sys, library, table))
}

/// Where a library's function is. A null ends the table.
fn function(sys: &Sys, library: u32, ordinal: u32) -> Option<u32> {
    let entry = |index| sys.field(library.wrapping_add(TABLE_HEADER_BYTES), index);
    (ordinal < LONGEST as u32 && (0..=ordinal).all(|index| entry(index) != 0))
        .then(|| entry(ordinal))
}

/// The address and ordinal of each of an import table's stubs.
fn stubs(sys: &Sys, table: u32) -> Vec<(u32, u32)> {
    let stub = |index: u32| {
        let address = table.wrapping_add(TABLE_HEADER_BYTES + 8 * index);
        let [jump, slot] = sys.words(address);
        let fits = (jump == JR_RA || jump >> 26 == J >> 26) && slot & !0xffff == ORDINAL;
        fits.then_some((address, slot & 0xffff))
    };
    (0..LONGEST as u32).map_while(stub).collect()
}

/// A stub that notes calls past the end of a built-in library. Modules import more than they call.
fn missing(sys: &mut Sys, library: u32, ordinal: u32) -> Option<u32> {
    let first = sys.word(function(sys, library, 0)?);
    if first & !0x03ff_ff00 != host_call(0) || ordinal > 0xff {
        return None;
    }
    let name = String::from_utf8_lossy(name(sys, library));
    if never_existed(&name, ordinal as u16) {
        tracing::warn!("a module imports {name}:{ordinal}, which does nothing on a console too");
        return None;
    }
    let stub = sys.kernel_memory(4);
    sys.put_word(stub, first | ordinal);
    Some(stub)
}

/// Points an import table's stubs at a library. A function that it lacks just returns.
fn bind(sys: &mut Sys, table: u32, library: u32) {
    for (address, ordinal) in stubs(sys, table) {
        let target = function(sys, library, ordinal).or_else(|| missing(sys, library, ordinal));
        sys.put_word(address, target.map_or(JR_RA, |target| J | target >> 2 & 0x03ff_ffff));
    }
    sys.put_field(table, CLIENTS, sys.field(library, CLIENTS));
    sys.put_field(library, CLIENTS, table);
    set_flags(sys, table, LINKED, LINKED);
}

/// Adds a library. A newer minor version takes over the clients of older ones.
pub fn register(sys: &mut Sys, table: u32, by_name: bool) -> Result<(), Code> {
    if table == 0 || sys.word(table) != EXPORT_MAGIC {
        return Err(error::ILLEGAL_LIBRARY);
    }
    let mut older = libraries(sys);
    older.retain(|&library| by_name && alike(sys, library, table));
    if older.iter().any(|&library| version(sys, library) >= version(sys, table)) {
        return Err(error::LIBRARY_FOUND);
    }
    sys.put_field(table, CLIENTS, 0);
    for library in older {
        let (staying, moving): (Vec<_>, _) =
            clients(sys, library).into_iter().partition(|&client| has(sys, client, FIXED));
        set_clients(sys, library, &staying);
        for client in moving {
            bind(sys, client, table);
        }
    }
    set_flags(sys, table, FIXED, if by_name { 0 } else { FIXED });
    sys.put_word(table, sys.word(LOADCORE_DATA));
    sys.put_word(LOADCORE_DATA, table);
    Ok(())
}

pub fn release(sys: &mut Sys, table: u32) -> Result<(), Code> {
    let all = libraries(sys);
    let index = all.iter().position(|&library| library == table).ok_or(error::LIBRARY_NOTFOUND)?;
    if sys.field(table, CLIENTS) != 0 {
        return Err(error::LIBRARY_INUSE);
    }
    sys.put_word(index.checked_sub(1).map_or(LOADCORE_DATA, |newer| all[newer]), sys.word(table));
    sys.put_word(table, EXPORT_MAGIC);
    Ok(())
}

/// Links every import table in a range, or none. The error names a missing library.
pub fn link(sys: &mut Sys, start: u32, size: u32) -> Result<(), String> {
    let words = (0..size.min(RAM_SIZE) / 4).map(|index| start.wrapping_add(4 * index));
    let is_import = |&at: &u32| sys.word(at) == IMPORT_MAGIC && !has(sys, at, 7 << 16);
    let tables = words.filter(is_import).filter(|&table| !stubs(sys, table).is_empty());
    let open = |library: &u32| !has(sys, *library, FIXED);
    let with_library = |table| {
        let library = libraries(sys).into_iter().filter(open).find(|&own| alike(sys, own, table));
        let [major, minor] = version(sys, table);
        let missing = || format!("{} {major}.{minor}", String::from_utf8_lossy(name(sys, table)));
        Ok((table, library.ok_or_else(missing)?))
    };
    let pairs: Result<Vec<_>, String> = tables.take(LONGEST).map(with_library).collect();
    for (table, library) in pairs? {
        bind(sys, table, library);
    }
    Ok(())
}

/// Unlinks the import tables in a range, and releases the libraries there that nothing else uses.
pub fn unlink(sys: &mut Sys, start: u32, size: u32) {
    let inside = |table: u32| (offset(table).wrapping_sub(offset(start))) < size as usize;
    for library in libraries(sys) {
        let (leaving, staying): (Vec<_>, _) =
            clients(sys, library).into_iter().partition(|&c| inside(c));
        if !leaving.is_empty() {
            set_clients(sys, library, &staying);
        }
        for table in leaving {
            set_flags(sys, table, 7 << 16, 0);
            sys.put_field(table, CLIENTS, 0);
            for (address, _) in stubs(sys, table) {
                sys.put_word(address, JR_RA);
            }
        }
        if inside(library) {
            _ = release(sys, library);
        }
    }
}

/// Whether a module outside the range uses a library inside it.
pub fn is_used(sys: &Sys, start: u32, size: u32) -> bool {
    let inside = |table: &u32| table.wrapping_sub(start) < size;
    libraries(sys)
        .into_iter()
        .filter(inside)
        .any(|library| !clients(sys, library).iter().all(inside))
}

impl Sys<'_> {
    /// Where a function of the newest library of that name is.
    pub fn export_address(&self, library: &str, ordinal: u16) -> Option<u32> {
        let table =
            libraries(self).into_iter().find(|&own| name(self, own) == library.as_bytes())?;
        function(self, table, ordinal.into())
    }

    /// Calls a function as a module that imports it would: a guest may have replaced or patched it.
    pub fn call_export(&mut self, library: &str, ordinal: u16, args: &[u32]) -> Outcome {
        self.call(self.export_address(library, ordinal).ok_or(error::EUNSUP)?, args)
    }
}
