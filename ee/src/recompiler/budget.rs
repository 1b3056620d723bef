//! A limit on how much is compiled in a span of guest time.
//!
//! A guest can make its code obsolete every few cycles, by rewriting it or by remapping it, and
//! compiling takes the host thousands of times longer than that. So compiling runs up a debt which
//! guest cycles pay off, and above a limit the interpreter runs instead. The guest cannot tell.

/// In guest cycles. A block and a byte of code are priced at a twentieth or so of their host time.
const BLOCK_COST: u64 = 128;
const BYTES_PER_CYCLE: usize = 4;
const FLUSH_COST: u64 = 8192;

/// Enough for about 10,000 blocks at once, as when a game starts or loads an overlay.
const MOST_DEBT: u64 = 4 << 20;

#[derive(Default)]
pub struct Budget {
    debt: u64,
    /// The cycle up to which the debt has been paid off.
    paid_until: u64,
}

impl Budget {
    pub fn add_block(&mut self, code_bytes: usize) {
        self.debt += BLOCK_COST + (code_bytes / BYTES_PER_CYCLE) as u64;
    }

    pub fn add_flush(&mut self) {
        self.debt += FLUSH_COST;
    }

    /// `now` goes backwards when a state is loaded, which pays as well.
    #[inline]
    pub fn is_spent(&mut self, now: u64) -> bool {
        self.debt = self.debt.saturating_sub(now.abs_diff(self.paid_until));
        self.paid_until = now;
        self.debt > MOST_DEBT
    }
}
