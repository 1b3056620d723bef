//! Where the generated code lies.

use twinstep_support::memory::SealedCode;

const MOST_BYTES: usize = 8 << 20;
/// Each addition changes the protection of a whole chunk twice, at a cost that grows with its size.
/// Windows hands out addresses in steps of this size too.
const CHUNK_BYTES: usize = 64 << 10;

/// Code is only ever appended, and never moves.
#[derive(Default)]
pub(super) struct Arena {
    chunks: Vec<SealedCode>,
    /// How much of the last chunk is taken.
    used: usize,
    /// The size of the last chunk, and of all of them.
    last_bytes: usize,
    bytes: usize,
    lost: bool,
}

impl Arena {
    /// Also true once the host has refused memory or a change of protection: no code here may run then.
    pub fn is_full(&self) -> bool {
        self.lost || self.bytes > MOST_BYTES
    }

    /// Adds position-independent code, and gives its address.
    pub fn push(&mut self, code: &[u8]) -> Option<usize> {
        let address = self.append(code);
        self.lost |= address.is_none();
        address
    }

    fn append(&mut self, code: &[u8]) -> Option<usize> {
        let mut start = self.used.next_multiple_of(64);
        if start + code.len() > self.last_bytes {
            (start, self.last_bytes) = (0, code.len().next_multiple_of(CHUNK_BYTES));
            self.chunks.push(SealedCode::new(self.last_bytes)?);
            self.bytes += self.last_bytes;
        }
        self.used = start + code.len();
        self.chunks.last_mut()?.write(start, code)
    }
}
