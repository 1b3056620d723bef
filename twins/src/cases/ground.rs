//! The memory that made-up cases stand on: room for their objects, functions for their pointers to
//! call, and which of the program's own words are variables.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use twinstep_ee::decode::{Cost, Instruction, Op};
use twinstep_ee::{Core, RAM_BYTES};
use twinstep_pack::__private::{ARENA, Random};

use crate::abi::GP;
use crate::dynamic::heap;
use crate::memory::Span;
use crate::program::code;
use crate::program::image::Image;

/// An object whose size is not known takes this much, and starts after a margin, for code that looks
/// at a header before it.
pub const OBJECT_BYTES: u32 = 0x1000;
pub const OBJECT_MARGIN: u32 = 0x100;
const MOST_ROOM: usize = 8 << 20;
const LOWEST_PROGRAM: usize = 0x10_0000;
/// Memory below this is the kernel's.
const KERNEL_END: u32 = 0x8_0000;

/// The made-up functions, and then their data.
pub const FUNCTIONS: Range<u32> = ARENA.end - 0x1000..ARENA.end - 0x800;
const FUNCTION_BYTES: u32 = 0x80;
/// Each call of one mixes its number and its arguments into this word.
pub const CALL_LOG: u32 = ARENA.end - 4;
pub const LOGGED_ARGUMENTS: u32 = 4;

pub struct Ground {
    pub room: Range<u32>,
    /// For the main file and then each overlay, the addresses that its code stores to by name.
    stored: Vec<OnceCell<BTreeSet<u32>>>,
}

impl Ground {
    /// Prepares a private copy of the EE.
    pub fn lay(core: &mut Core, image: &Image) -> Self {
        // What has been built by hand stays, since a global may point to it.
        for free in [ARENA.start..heap::end_of_free_arena(core), FUNCTIONS.start..ARENA.end] {
            core.memory.ram_mut(free.start as usize..free.end as usize).fill(0);
        }
        for address in functions() {
            let code = function_code(address);
            let span = Span { start: address, len: size_of_val(&code[..]) as u32 };
            span.bytes_mut(core).copy_from_slice(bytemuck::cast_slice(&code));
        }
        // A store that only one side makes shows only if it changes something. These words are plain
        // floats, and as pointers they fault.
        let room = find_room(core, image);
        let mut random = Random::for_case(0, 1);
        let pattern: Vec<u32> =
            (0..1021).map(|_| random.bits() as u32 & 0x81ff_ffff | 0x4200_0000).collect();
        let pattern: &[u8] = bytemuck::cast_slice(&pattern);
        if room.start >= ARENA.end {
            for chunk in core
                .memory
                .ram_mut(room.start as usize..room.end as usize)
                .chunks_mut(pattern.len())
            {
                chunk.copy_from_slice(&pattern[..chunk.len()]);
            }
        }
        Self { room, stored: vec![OnceCell::new(); image.overlays().len() + 1] }
    }

    /// Whether a case may choose what lies at a plain address. It may not if the program's file has
    /// put something there that nothing is known to change: code, a literal or a table.
    pub fn is_variable(&self, core: &Core, image: &Image, span: Span) -> bool {
        let address = span.start;
        if address < KERNEL_END || FUNCTIONS.contains(&address) {
            return false;
        }
        let Some(in_file) = image.initial_bytes(core, address) else { return true };
        if !in_file.starts_with(span.bytes(core)) {
            return true;
        }
        let symbol = image.containing(address, |overlay| image.is_loaded(core, overlay));
        let whole = symbol.map(|found| found.symbol).filter(|symbol| symbol.size > 0);
        let whole = whole.map_or(address & !3..span.range().end, |symbol| {
            symbol.address..symbol.address.saturating_add(symbol.size)
        });
        // Any overlay may store to the main file's variables.
        let is_in_main = image.is_in_main(address);
        let overlays =
            (0..image.overlays().len()).filter(|&it| is_in_main || image.is_loaded(core, it));
        [None].into_iter().chain(overlays.map(Some)).any(|part| {
            let stored = &self.stored[part.map_or(0, |overlay| overlay + 1)];
            stored.get_or_init(|| stored_to(image, part)).range(whole.clone()).next().is_some()
        })
    }
}

/// Whether a word may be the address of something in RAM.
pub fn looks_like_pointer(core: &Core, value: u64) -> bool {
    value as u32 & 0x0fff_ffff >= KERNEL_END && Span::locate(core, value as u32, 1).is_some()
}

pub fn functions() -> impl Iterator<Item = u32> {
    FUNCTIONS.step_by(FUNCTION_BYTES as usize)
}

/// The address of a made-up function.
pub fn function(number: u32) -> u32 {
    FUNCTIONS.start + number % (FUNCTIONS.len() as u32 / FUNCTION_BYTES) * FUNCTION_BYTES
}

/// The address of a made-up function's masks: for each argument, the bits that it logs. Its two
/// results follow them.
pub fn masks_of(function: u32) -> u32 {
    FUNCTIONS.end + (function - FUNCTIONS.start) / 4
}

fn function_code(address: u32) -> Vec<u32> {
    let offset = |address: u32| address.wrapping_sub(ARENA.end) & 0xffff;
    let data = |word: u32| offset(masks_of(address) + 4 * word);
    // lui at, ARENA.end; lw v0, CALL_LOG
    let mut code = vec![0x3c01_0000 | ARENA.end >> 16, 0x8c22_0000 | offset(CALL_LOG)];
    for argument in 0..LOGGED_ARGUMENTS {
        // sll v1, v0, 5; addu v0, v0, v1; lw v1, mask; and v1, v1, aN; addu v0, v0, v1
        let (load, and) = (0x8c23_0000 | data(argument), 0x0060_1824 | (4 + argument) << 16);
        code.extend([0x0002_1940, 0x0043_1021, load, and, 0x0043_1021]);
    }
    // addiu v0, v0, address; sw v0, CALL_LOG; lwc1 f0, result; jr ra; lw v0, result
    code.extend([0x2442_0000 | offset(address), 0xac22_0000 | offset(CALL_LOG)]);
    code.extend([0xc420_0000 | data(4), 0x03e0_0008, 0x8c22_0000 | data(5)]);
    code
}

/// The middle of the longest stretch of RAM that is zero and no part of the program, since a heap
/// and a stack grow in from its ends.
fn find_room(core: &Core, image: &Image) -> Range<u32> {
    const PAGE: usize = 0x1000;
    let segments = image.elf.segments().filter(|segment| !segment.data.is_empty());
    let mut used: Vec<_> =
        segments.map(|it| it.vaddr..it.vaddr.saturating_add(it.mem_size)).collect();
    used.extend(image.overlays().iter().map(|file| file.header.base..file.header.end()));
    let (mut longest, mut start) = (0..0, LOWEST_PROGRAM);
    for page in (LOWEST_PROGRAM..RAM_BYTES).step_by(PAGE) {
        let is_used = |it: &Range<u32>| (it.start as usize) < page + PAGE && page < it.end as usize;
        if used.iter().any(is_used) || core.memory.ram()[page..page + PAGE] != [0; PAGE] {
            start = page + PAGE;
        } else if page + PAGE - start > longest.len() {
            longest = start..page + PAGE;
        }
    }
    let len = (longest.len() / 2).min(MOST_ROOM) / PAGE * PAGE;
    if len < ARENA.len() / 2 {
        return ARENA.start.midpoint(ARENA.end)..FUNCTIONS.start;
    }
    let start = (longest.start + (longest.len() - len) / 2) / PAGE * PAGE;
    start as u32..(start + len) as u32
}

/// Reads the code straight through, for stores by way of gp or of a LUI.
pub fn stored_to(image: &Image, overlay: Option<usize>) -> BTreeSet<u32> {
    let parts: Vec<&[u8]> = match overlay {
        Some(overlay) => vec![image.overlays()[overlay].bytes(image.disc.as_deref())],
        None => image.elf.segments().map(|segment| segment.data).collect(),
    };
    let (mut stored, mut highs) = (BTreeSet::new(), [None::<u32>; 32]);
    for instruction in parts.into_iter().flat_map(code::words).map(Instruction::decode) {
        highs[GP] = image.gp();
        if matches!(instruction.row().cost, Cost::Store | Cost::CopStore) {
            let high = highs[instruction.rs()];
            stored.extend(high.map(|high| high.wrapping_add_signed(instruction.signed())));
        }
        highs[instruction.gpr_written()] =
            (instruction.op == Op::Lui).then(|| instruction.unsigned() << 16);
    }
    stored
}

impl Image {
    /// What the program's file, or an overlay that is loaded, has from `address` on.
    pub fn initial_bytes(&self, core: &Core, address: u32) -> Option<&[u8]> {
        let mut parts = [None].into_iter().chain(self.loaded_overlays(core).map(Some));
        parts.find_map(|overlay| self.bytes_from(address, overlay))
    }
}
