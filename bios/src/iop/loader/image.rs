//! Puts a module's file into RAM: placed, relocated and linked.

use twinstep_formats::Irx;

use super::{HEADER_BYTES, Loaded, link};
use crate::iop::arena::Place;
use crate::iop::memory::{offset, until_nul};
use crate::iop::sys::Sys;
use crate::iop::sysmem::PAGE;
use crate::iop::{ModuleError, Want, builtin};

/// A built-in module's file in `rom0:` is this and its name, so that it can be copied and loaded.
pub const BUILTIN_MARK: &[u8] = b"Twinstep built-in module ";

/// Loaded and never started, modules could otherwise pile up without using any guest memory.
const MOST_MODULES: usize = 1024;

/// Where a relocatable module goes.
#[derive(Clone, Copy)]
pub enum Destination {
    /// In a new block.
    Block(Place),
    /// With its text at this address, in the caller's own memory.
    Text(u32),
    /// In the kernel's area if there is room, so that it takes nothing from the program.
    Kernel,
}

impl Destination {
    pub const ANYWHERE: Self = Self::Block(Place::Low);
}

/// Gives the module's id.
pub fn load(
    sys: &mut Sys,
    file: &str,
    bytes: &[u8],
    destination: Destination,
) -> Result<u32, ModuleError> {
    let no_room = || ModuleError::Memory { file: file.to_owned() };
    if sys.k.modules.loaded.len() >= MOST_MODULES {
        return Err(no_room());
    }
    let marked =
        bytes.strip_prefix(BUILTIN_MARK).and_then(|rest| str::from_utf8(until_nul(rest)).ok());
    if let Some((number, module)) = marked.and_then(builtin::by_file) {
        return Ok(sys.k.modules.add_builtin(number, module));
    }
    let irx = Irx::parse(file, bytes)?;
    if let Some(want) = Want::of_module(&irx) {
        sys.want(want);
    }
    let size = irx.memory_size();
    let memory = &mut sys.k.memory;
    let with_header = |block: Option<u32>| block.map(|block| (Some(block), block + HEADER_BYTES));
    let found = match (irx.fixed_base.map(|fixed| offset(fixed) as u32), destination) {
        (Some(text), _) => {
            let first = text.saturating_sub(HEADER_BYTES) / PAGE * PAGE;
            memory.allocate(text - first + size, Place::At(first)).map(|block| (Some(block), text))
        }
        (None, Destination::Text(text)) => Some((None, offset(text) as u32)),
        (None, Destination::Block(place)) => {
            with_header(memory.allocate(HEADER_BYTES + size, place))
        }
        (None, Destination::Kernel) => {
            let own = memory.allocate_in_kernel(HEADER_BYTES + size);
            with_header(own.or_else(|| memory.allocate(HEADER_BYTES + size, Place::Low)))
        }
    };
    let (block, text) = found.ok_or_else(no_room)?;
    let placed = irx.relocate(text);
    sys.put_bytes(text, &placed.image);
    sys.charge(size.into());
    let name_address = placed.module_info.map_or(0, |info| sys.word(info));
    let (name, version) = match placed.module_info {
        Some(info) => (sys.string(name_address), sys.half(info.wrapping_add(4))),
        None => (irx.name.clone(), irx.version),
    };
    let module = Loaded {
        name,
        file: file.to_owned(),
        version,
        block,
        name_address,
        entry: placed.entry,
        gp: placed.gp,
        text,
        sizes: [irx.text_size, irx.data_size, irx.bss_size],
        ..Loaded::default()
    };
    if matches!(destination, Destination::Kernel) && sys.export_address("iomanx", 0).is_none() {
        // ps2sdk's kernel modules import `iomanx`, which has the ordinals of the later `ioman`.
        for import in irx.imports.iter().filter(|import| import.library == "iomanx") {
            link::rename(sys, text + import.offset, *b"ioman\0\0\0");
        }
    }
    if let Err(library) = link::link(sys, text, irx.text_size) {
        sys.k.memory.release(block.unwrap_or(0));
        return Err(ModuleError::Library { file: file.to_owned(), library });
    }
    tracing::debug!("IOP module {module}");
    let id = sys.k.modules.add(module);
    super::publish(sys);
    Ok(id)
}
