//! The copies that stand behind a twin's `&T` and `&mut T` arguments.

use std::cell::Cell;

#[derive(Default)]
pub struct Loans {
    all: Vec<Loan>,
    /// What guest memory was last known to hold, so that only changes are stored.
    pristine: Vec<u8>,
}

struct Loan {
    /// The copy's address on the host. It is compared and never followed.
    host: usize,
    address: u32,
    len: usize,
    pristine: usize,
}

thread_local! {
    /// The last call's buffers, so that the next allocates nothing.
    static SPARE: Cell<Loans> = const { Cell::new(Loans { all: Vec::new(), pristine: Vec::new() }) };
}

impl Loans {
    #[inline]
    pub fn add(&mut self, address: u32, copy: &[u8]) {
        if self.all.capacity() == 0 {
            *self = SPARE.take();
        }
        let (host, pristine) = (copy.as_ptr().addr(), self.pristine.len());
        self.all.push(Loan { host, address, len: copy.len(), pristine });
        self.pristine.extend_from_slice(copy);
    }

    /// The guest address of part of a copy, and what that held.
    #[inline]
    pub fn find(&mut self, part: &[u8]) -> Option<(u32, &mut [u8])> {
        let (loan, offset) = self.all.iter().rev().find_map(|loan| {
            let offset = part.as_ptr().addr().checked_sub(loan.host)?;
            (offset + part.len() <= loan.len).then_some((loan, offset))
        })?;
        let pristine = &mut self.pristine[loan.pristine + offset..][..part.len()];
        Some((loan.address.wrapping_add(offset as u32), pristine))
    }

    #[inline]
    pub fn end(&mut self) {
        if self.all.capacity() > 0 {
            self.all.clear();
            self.pristine.clear();
            SPARE.set(std::mem::take(self));
        }
    }
}
