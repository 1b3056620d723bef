//! Memory that comes straight from the host's system: the guest's, and that of generated code.
//!
//! Each block is one plain allocation, wherever the system puts it. None is mirrored, placed or
//! left to fault, so nothing depends on the size of a page or on Windows's granularity of 64 KB.

use std::ops::Range;

pub use memmap2::{MmapMut as GuestMemory, MmapRaw as SharedGuestMemory};
use region::{Allocation, Protection};

/// Zeroed bytes that start on a page. The guest reaches all over the first `scattered_bytes`.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn for_guest(bytes: usize, scattered_bytes: usize) -> GuestMemory {
    let memory = GuestMemory::map_anon(bytes).unwrap_or_else(|error| {
        panic!("the host has no {} MB for the console's memory: {error}", bytes >> 20)
    });
    // Small pages would miss the host's TLB. This is only a hint. Windows gives large pages only to
    // accounts with a special right.
    #[cfg(target_os = "linux")]
    let _ = memory.advise_range(memmap2::Advice::HugePage, 0, scattered_bytes);
    memory
}

fn allocate(bytes: usize, protection: Protection) -> Option<Allocation> {
    region::alloc(bytes, protection).ok()
}

/// The bytes of `block` at these addresses.
///
/// # Safety
/// The block must be writable, and no code in it may run while they are borrowed.
unsafe fn bytes_at(block: &mut Allocation, addresses: Range<usize>) -> &mut [u8] {
    let start = block.as_range().start;
    // SAFETY: the block is this long, and the caller promises the rest.
    let all = unsafe { std::slice::from_raw_parts_mut(block.as_mut_ptr(), block.len()) };
    &mut all[addresses.start - start..addresses.end - start]
}

/// For code that is patched too often for a change of protection: it is always writable.
pub struct PatchedCode(Allocation);

// SAFETY: the block belongs to this value alone, and to no particular thread.
unsafe impl Send for PatchedCode {}
// SAFETY: nothing is written through a shared reference.
unsafe impl Sync for PatchedCode {}

impl PatchedCode {
    /// `None` if the host does not allow memory that is both writable and executable.
    pub fn new(bytes: usize) -> Option<Self> {
        allocate(bytes, Protection::READ_WRITE_EXECUTE).map(Self)
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.0.as_ptr::<u8>().expose_provenance()
    }

    #[inline]
    pub fn bytes_mut(&mut self, address: usize, count: usize) -> &mut [u8] {
        // SAFETY: it is always writable, and whoever enters its code holds the only reference.
        unsafe { bytes_at(&mut self.0, address..address + count) }
    }
}

/// For code that is written once: it is never writable and executable at the same time.
pub struct SealedCode(Allocation);

// SAFETY: as for `PatchedCode`.
unsafe impl Send for SealedCode {}
// SAFETY: as for `PatchedCode`.
unsafe impl Sync for SealedCode {}

impl SealedCode {
    pub fn new(bytes: usize) -> Option<Self> {
        allocate(bytes, Protection::READ_WRITE).map(Self)
    }

    /// Puts `code` at `offset`, and gives its address. `None` if the host has refused a change of
    /// protection, after which no code in the block may run.
    pub fn write(&mut self, offset: usize, code: &[u8]) -> Option<usize> {
        let (start, bytes) = (self.0.as_ptr::<u8>(), self.0.len());
        let address = start.expose_provenance() + offset;
        // SAFETY: the block is this value's own, and whoever enters its code holds the only reference.
        unsafe {
            region::protect(start, bytes, Protection::READ_WRITE).ok()?;
            bytes_at(&mut self.0, address..address + code.len()).copy_from_slice(code);
            region::protect(start, bytes, Protection::READ_EXECUTE).ok()?;
        }
        Some(address)
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;
    use crate::convention;

    /// `lea eax, [rdi + addend]; ret`
    fn adds(addend: u8) -> [u8; 4] {
        [0x8d, 0x47, addend, 0xc3]
    }

    fn run(address: usize) -> u64 {
        // SAFETY: each caller has put `adds` there.
        unsafe { convention::enter(address, [40, 0, 0, 0]) }
    }

    #[test]
    fn patched_code_runs_as_it_was_last_written() {
        let mut block = PatchedCode::new(100).unwrap();
        let address = block.start() + 32;
        for addend in [1, 2] {
            block.bytes_mut(address, 4).copy_from_slice(&adds(addend));
            assert_eq!(run(address), 40 + u64::from(addend));
        }
    }

    #[test]
    fn sealed_code_runs_and_is_not_writable() {
        let mut block = SealedCode::new(64 << 10).unwrap();
        let addresses = [(0, 1), (4094, 2)].map(|(at, n)| block.write(at, &adds(n)).unwrap());
        assert_eq!(addresses.map(run), [41, 42]);
        let protection = region::query(block.0.as_ptr::<u8>()).unwrap().protection();
        assert_eq!(protection, Protection::READ_EXECUTE);
    }
}
