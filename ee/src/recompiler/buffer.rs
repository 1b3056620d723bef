//! Where the generated code lies.

use twinstep_support::memory::PatchedCode;

use super::budget::Budget;

/// A fixed region that is filled from the front and emptied all at once.
pub struct Buffer {
    code: PatchedCode,
    capacity: usize,
    used: usize,
    pub budget: Budget,
}

impl Buffer {
    /// `None` if the host does not allow memory that is both writable and executable.
    pub fn new(capacity: usize) -> Option<Self> {
        Some(Self {
            code: PatchedCode::new(capacity)?,
            capacity,
            used: 0,
            budget: Budget::default(),
        })
    }

    /// Where the next code will lie.
    pub fn next(&self) -> usize {
        self.code.start() + self.used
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
        *self.code.bytes_mut(end - 4, 4) == (target.wrapping_sub(end) as i32).to_le_bytes()
    }

    pub fn write(&mut self, address: usize, bytes: &[u8]) {
        self.code.bytes_mut(address, bytes.len()).copy_from_slice(bytes);
    }
}
