//! Executable memory.

use std::ptr;

use super::budget::Budget;

/// A fixed region that is filled from the front and emptied all at once.
pub struct Buffer {
    start: *mut u8,
    capacity: usize,
    used: usize,
    pub budget: Budget,
}

// SAFETY: the mapping belongs to this value alone, and to no particular thread.
unsafe impl Send for Buffer {}
// SAFETY: nothing is written through a shared reference.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// `None` if the host does not allow memory that is both writable and executable.
    pub fn new(capacity: usize) -> Option<Self> {
        let protection = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe { libc::mmap(ptr::null_mut(), capacity, protection, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Self {
            start: start.cast(),
            capacity,
            used: 0,
            budget: Budget::default(),
        })
    }

    /// Where the next code will lie.
    pub fn next(&self) -> usize {
        self.start as usize + self.used
    }

    pub fn free(&self) -> usize {
        self.capacity - self.used
    }

    pub fn clear(&mut self) {
        self.used = 0;
        self.budget.add_flush();
    }

    pub fn append(&mut self, code: &[u8]) {
        self.budget.add_block(code.len());
        self.write(self.next(), code);
        self.used = (self.used + code.len()).next_multiple_of(32).min(self.capacity);
    }

    /// Points the jump or call that ends at `end` to `target`.
    pub fn patch(&mut self, end: usize, target: usize) {
        self.write(end - 4, &(target.wrapping_sub(end) as i32).to_le_bytes());
    }

    pub fn leads_to(&mut self, end: usize, target: usize) -> bool {
        *self.bytes(end - 4, 4) == (target.wrapping_sub(end) as i32).to_le_bytes()
    }

    pub fn write(&mut self, address: usize, bytes: &[u8]) {
        self.bytes(address, bytes.len()).copy_from_slice(bytes);
    }

    fn bytes(&mut self, address: usize, count: usize) -> &mut [u8] {
        // SAFETY: the mapping is `capacity` bytes, and no code in it runs while it is borrowed.
        let all = unsafe { std::slice::from_raw_parts_mut(self.start, self.capacity) };
        &mut all[address - self.start as usize..][..count]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: this is the mapping from `new`, and nothing refers to it any more.
        unsafe { libc::munmap(self.start.cast(), self.capacity) };
    }
}
