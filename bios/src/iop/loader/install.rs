//! Lays a built-in module out in RAM and starts it.

use twinstep_iop::host_call;

use super::link::{self, EXPORT_MAGIC, TABLE_HEADER_BYTES};
use super::{HEADER_BYTES, Status};
use crate::iop::builtin::{self, Entry, Library};
use crate::iop::io::device::{Device, EXTENDED, operation};
use crate::iop::io::ioman;
use crate::iop::sif::server;
use crate::iop::sys::Sys;

/// A patch from the EE replaces a whole quadword of a function.
const STUB_BYTES: u32 = 16;

fn table_bytes(library: &Library) -> u32 {
    TABLE_HEADER_BYTES + 4 * (library.slots() + 1)
}

/// The addresses of new stubs for `entries`.
fn stubs(sys: &mut Sys, module: u32, entries: impl Iterator<Item = Entry>) -> Vec<u32> {
    let entries: Vec<_> = entries.collect();
    let first = sys.kernel_memory(STUB_BYTES * entries.len() as u32);
    let write = |(index, entry): (u32, Entry)| {
        sys.put_word(first + STUB_BYTES * index, host_call(entry.code(module)));
        first + STUB_BYTES * index
    };
    (0..).zip(entries).map(write).collect()
}

/// False if the module does not stay, because it or one of its libraries is there already.
pub fn install(sys: &mut Sys, id: u32) -> bool {
    let modules = &sys.k.modules.loaded;
    let Some(number) = modules.get(&id).and_then(|module| module.builtin) else { return false };
    let Some(module) = builtin::by_number(number) else { return false };
    if modules.values().any(|own| own.builtin == Some(number) && own.status == Status::Resident) {
        return false;
    }
    // Its export tables end its text, and its name is its data.
    let text_size = module.text + module.libraries.iter().map(table_bytes).sum::<u32>();
    let text_size = text_size.next_multiple_of(16);
    let data_size = (module.name.len() as u32 + 1).next_multiple_of(16);
    let header = sys.kernel_memory(HEADER_BYTES + text_size + data_size + module.bss);
    let text = header + HEADER_BYTES;
    sys.put_c_string(text + text_size, module.name.as_bytes());
    if let Some(loaded) = sys.k.modules.loaded.get_mut(&id) {
        (loaded.text, loaded.entry, loaded.name_address) = (text, text, text + text_size);
        (loaded.sizes, loaded.status) = ([text_size, data_size, module.bss], Status::Resident);
        loaded.removable = module.removable;
    }
    let mut table = text + module.text;
    for (index, library) in module.libraries.iter().enumerate() {
        let entries =
            (0..library.slots() as u16).map(|ordinal| Entry::Export { library: index, ordinal });
        let functions = stubs(sys, number, entries);
        sys.put_words(table, &[EXPORT_MAGIC, 0, library.version.into()]);
        sys.put_bytes(table + 12, library.name.as_bytes());
        sys.put_words(table + TABLE_HEADER_BYTES, &functions);
        if link::register(sys, table, true).is_err() {
            sys.k.memory.release(header);
            sys.k.memory.release(functions[0]);
            return false;
        }
        table += table_bytes(library);
    }
    super::publish(sys);
    for (index, own) in module.servers.iter().enumerate() {
        let function = stubs(sys, number, [Entry::Server(index)].into_iter())[0];
        server::start(sys, own, function);
    }
    for (index, device) in module.devices.iter().enumerate() {
        let entries =
            (0..operation::COUNT).map(|operation| Entry::Device { device: index, operation });
        let operations = stubs(sys, number, entries);
        add_device(sys, device, &operations);
    }
    (module.start)(sys);
    true
}

/// A device's record is its name, kind, version, description and operations.
fn add_device(sys: &mut Sys, device: &Device, operations: &[u32]) {
    let record = sys.kernel_memory(20 + 4 * operation::COUNT + device.name.len() as u32 + 1);
    let (table, name) = (record + 20, record + 20 + 4 * operation::COUNT);
    let kind = device.kind | if sys.k.long_stats() { EXTENDED } else { 0 };
    sys.put_words(record, &[name, kind, 1, name, table]);
    sys.put_words(table, operations);
    sys.put_c_string(name, device.name.as_bytes());
    ioman::add_builtin(sys, record);
}
