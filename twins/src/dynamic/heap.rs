//! An allocator in guest memory, for objects that are built by hand and last across calls.
//!
//! All that it knows is in guest memory too. So it goes with snapshots and recordings, a twin can use
//! it, and it is undone with a call that fails.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use twinstep_bios::ee::{INJECTED_EXIT, INJECTED_STACK};
use twinstep_ee::{Core, RAM_BYTES};
use twinstep_pack::__private::ARENA;
use twinstep_pack::{Guest, Ptr};

use crate::memory::Span;
use crate::{Error, Result};

/// It is used from its end down. Made-up cases and typed-in arguments use the arena from its start
/// up, and its last page.
const OWN_ROOM: Range<u32> = ARENA.end - (260 << 10)..ARENA.end - (4 << 10);
/// Between the injected thread's stack and its code.
const CONTROL: u32 = INJECTED_STACK.end + 0x80;
const _: () = assert!(CONTROL + size_of::<Control>() as u32 <= INJECTED_EXIT);
const HEADER_BYTES: u32 = size_of::<Header>() as u32;
const IN_USE: u32 = u32::from_le_bytes(*b"used");
const FREED: u32 = u32::from_le_bytes(*b"free");

/// Reads and writes guest memory by address.
pub trait GuestMemory {
    /// Fills `out`.
    fn read_at(&mut self, address: u32, out: &mut [u8]) -> Result<()>;

    /// Stores `bytes`.
    fn write_at(&mut self, address: u32, bytes: &[u8]) -> Result<()>;
}

/// A bad address ends the twin.
impl GuestMemory for Guest<'_> {
    fn read_at(&mut self, address: u32, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(self.slice(Ptr::new(address), out.len()));
        Ok(())
    }

    fn write_at(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.slice_mut(Ptr::new(address), bytes.len()).copy_from_slice(bytes);
        Ok(())
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Control {
    /// `IN_USE`, once anything has been allocated.
    mark: u32,
    start: u32,
    end: u32,
    /// Nothing below this has been given out.
    floor: u32,
    /// The same for the allocator's own room, after it has moved elsewhere.
    own_floor: u32,
    /// For each power of two, the last block to be freed whose size is at least that.
    freed: [u32; 16],
}

/// Just before each block, where running over the end of the block below damages it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    /// `IN_USE` or `FREED`, mixed with the block's address and size.
    seal: u32,
    bytes: u32,
    next_freed: u32,
    unused: u32,
}

impl Control {
    fn empty(Range { start, end }: Range<u32>) -> Self {
        Self { mark: IN_USE, start, end, floor: end, own_floor: OWN_ROOM.end, freed: [0; 16] }
    }

    fn is_sound(&self) -> bool {
        self.mark == IN_USE && (self.start..=self.end).contains(&self.floor)
    }
}

impl Header {
    fn new(state: u32, address: u32, bytes: u32, next_freed: u32) -> Self {
        Self { seal: state ^ address ^ bytes.rotate_left(16), bytes, next_freed, unused: 0 }
    }
}

/// The list that a freed block of this size joins.
fn class(bytes: u32) -> usize {
    (bytes / 16).max(1).ilog2().min(15) as usize
}

/// Where the part of the arena that nothing has been allocated in ends.
pub fn end_of_free_arena(core: &Core) -> u32 {
    let span = Span { start: CONTROL, len: size_of::<Control>() as u32 };
    let control: Control = bytemuck::pod_read_unaligned(span.bytes(core));
    if control.is_sound() {
        control.own_floor.clamp(OWN_ROOM.start, OWN_ROOM.end)
    } else {
        ARENA.end
    }
}

/// The allocator. It has 256 KB that no program uses, unless it is [moved](Self::move_to).
pub struct Heap<'a>(&'a mut dyn GuestMemory);

impl<'a> Heap<'a> {
    /// The allocator of a game, or of a twin's guest.
    pub fn new(memory: &'a mut dyn GuestMemory) -> Self {
        Self(memory)
    }

    /// The address of `bytes` zeroes. `align` is a power of two; a block is always aligned to 16.
    pub fn alloc(&mut self, bytes: u32, align: u32) -> Result<u32> {
        if !align.is_power_of_two() {
            return Err(Error::of(format!("the alignment {align} is not a power of two")));
        }
        let mut control = self.control()?;
        let left = control.floor - control.start;
        let no_room = || {
            let advice = "free some, or give the heap more of the game's memory";
            Error::of(format!("there is no room for {bytes} bytes, only {left}: {advice}"))
        };
        let size = bytes.max(1).checked_next_multiple_of(16).ok_or_else(no_room)?;
        let (address, size) = if let Some(block) = self.reuse(&mut control, size, align)? {
            block
        } else {
            let address = control.floor.checked_sub(size).ok_or_else(no_room)? & !(align - 1);
            let floor = address.checked_sub(HEADER_BYTES).filter(|&it| it >= control.start);
            control.floor = floor.ok_or_else(no_room)?;
            (address, size)
        };
        let mut block = bytemuck::bytes_of(&Header::new(IN_USE, address, size, 0)).to_vec();
        block.resize((HEADER_BYTES + size) as usize, 0);
        self.0.write_at(address - HEADER_BYTES, &block)?;
        self.keep(control).map(|()| address)
    }

    /// Gives a block back.
    pub fn free(&mut self, address: u32) -> Result<()> {
        let mut control = self.control()?;
        let refusal = || {
            let cause = "is not allocated, or something has written over the 16 bytes before it";
            Error::of(format!("{address:#010x} {cause}"))
        };
        let is_given = |floor: u32, end| (floor + HEADER_BYTES..end).contains(&address);
        let is_current = is_given(control.floor, control.end);
        if !is_current && !is_given(control.own_floor, OWN_ROOM.end) {
            return Err(refusal());
        }
        let bytes = self.header(address, IN_USE)?.ok_or_else(refusal)?.bytes;
        let list = &mut control.freed[class(bytes)];
        let header = Header::new(FREED, address, bytes, *list);
        if address - HEADER_BYTES == control.floor {
            control.floor = address + bytes;
        } else {
            *list = address;
        }
        self.0.write_at(address - HEADER_BYTES, bytemuck::bytes_of(&header))?;
        self.keep(control)
    }

    /// Frees every block.
    pub fn free_all(&mut self) -> Result<()> {
        let Control { start, end, .. } = self.control()?;
        self.keep(Control::empty(start..end))
    }

    /// Takes new blocks from this RAM, which the game must leave alone. Those that are in use stay.
    pub fn move_to(&mut self, room: Range<u32>) -> Result<()> {
        const PROGRAMS_START: u32 = 0x10_0000;
        if room.start < PROGRAMS_START || room.end > RAM_BYTES as u32 || room.is_empty() {
            return Err(Error::of("a heap lies between 0x100000 and 0x2000000, and is not empty"));
        }
        let (old, room) = (self.control()?, room.start & !15..room.end & !15);
        if old.floor < old.end && room.start < old.end && old.floor < room.end {
            return Err(Error::of("the heap has blocks there that are in use"));
        }
        self.keep(Control { own_floor: old.own_floor, ..Control::empty(room) })
    }

    /// Takes a freed block that will do off its list, and returns its address and size.
    fn reuse(
        &mut self,
        control: &mut Control,
        size: u32,
        align: u32,
    ) -> Result<Option<(u32, u32)>> {
        for list in control.freed[class(size)..].iter_mut().filter(|list| **list != 0) {
            let address = *list;
            let header = self.header(address, FREED)?.ok_or_else(|| {
                Error::of(format!("something has written over the heap before {address:#010x}"))
            })?;
            if header.bytes >= size && address.is_multiple_of(align) {
                *list = header.next_freed;
                return Ok(Some((address, header.bytes)));
            }
        }
        Ok(None)
    }

    fn header(&mut self, address: u32, state: u32) -> Result<Option<Header>> {
        let mut header = Header::zeroed();
        self.0.read_at(address.wrapping_sub(HEADER_BYTES), bytemuck::bytes_of_mut(&mut header))?;
        let is_sealed = header.seal == Header::new(state, address, header.bytes, 0).seal;
        Ok((is_sealed && header.bytes < RAM_BYTES as u32).then_some(header))
    }

    fn control(&mut self) -> Result<Control> {
        let mut control = Control::zeroed();
        self.0.read_at(CONTROL, bytemuck::bytes_of_mut(&mut control))?;
        let is_in_ram = control.end.max(control.own_floor) <= RAM_BYTES as u32;
        Ok(if control.is_sound() && is_in_ram { control } else { Control::empty(OWN_ROOM) })
    }

    fn keep(&mut self, mut control: Control) -> Result<()> {
        if control.end == OWN_ROOM.end {
            control.own_floor = control.floor;
        }
        self.0.write_at(CONTROL, bytemuck::bytes_of(&control))
    }
}
