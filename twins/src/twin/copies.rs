//! Aligned copies of structs that the game keeps at odd addresses. `g[p].x` lends the whole struct,
//! which Rust wants aligned, where the console only minds the field that is reached.

use rustc_hash::FxHashMap;
use twinstep_ee::Core;

use super::Side;
use crate::memory::Span;

#[derive(Default)]
pub struct Copies {
    /// By plain address and length. Several can be in use at once, until the twin next writes.
    lent: FxHashMap<(u32, u32), Box<[u128]>>,
    /// The one that has been lent for writing, and has yet to go back to memory.
    written: Option<Span>,
}

impl Copies {
    #[inline]
    pub fn clear(&mut self) {
        if !self.lent.is_empty() {
            *self = Self::default();
        }
    }

    fn bytes(&mut self, span: Span) -> &mut [u8] {
        let zeroes = || vec![0; span.len.div_ceil(16) as usize].into();
        let copy = self.lent.entry((span.start, span.len)).or_insert_with(zeroes);
        &mut bytemuck::cast_slice_mut(copy)[..span.len as usize]
    }
}

impl Side {
    #[cold]
    pub(super) fn lend_copy(&mut self, core: &Core, span: Span, writes: bool) -> *mut u8 {
        // The next access has to be a request, so that the copy goes back first.
        self.mirror.close();
        self.note_read(span);
        if writes {
            self.copies.clear();
            self.copies.written = Some(span);
        }
        let copy = self.copies.bytes(span);
        if copy != span.bytes(core) {
            copy.copy_from_slice(span.bytes(core));
        }
        copy.as_mut_ptr()
    }

    #[inline]
    pub(super) fn take_copy_back(&mut self, core: &mut Core) {
        if let Some(span) = self.copies.written.take() {
            self.journal.open(core, span).copy_from_slice(self.copies.bytes(span));
        }
    }
}
