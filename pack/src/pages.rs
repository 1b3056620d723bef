//! What a native twin may reach without asking Twinstep, until its turn ends.

use std::cell::Cell;

use crate::declaration::Declaration;

/// The pages of guest memory that are open to a twin, and the twins that it may call directly.
#[repr(C)]
pub struct Pages {
    /// For reading, and then for writing.
    open: [[Cell<Page>; PAGE_SLOTS]; 2],
    twins: [Cell<usize>; TWIN_SLOTS],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Page {
    address: u32,
    /// Where guest address 0 would be on the host.
    origin: *mut u8,
}

const PAGE_SLOTS: usize = 256;
const TWIN_SLOTS: usize = 1024;
/// No page starts here, even with the low bits of a misaligned address.
const CLOSED: Page = Page { address: 0x800, origin: std::ptr::null_mut() };

impl Pages {
    pub const BYTES: u32 = 0x1000;
    /// An open page lends this much of the next one, so that no small struct lies across its end.
    pub const OVERHANG: u32 = 0x200;

    pub const fn closed() -> Self {
        Self {
            open: [const { [const { Cell::new(CLOSED) }; PAGE_SLOTS] }; 2],
            twins: [const { Cell::new(0) }; TWIN_SLOTS],
        }
    }

    #[inline(always)]
    fn slot(&self, address: u32, writes: bool) -> &Cell<Page> {
        &self.open[usize::from(writes)][(address / Self::BYTES) as usize % PAGE_SLOTS]
    }

    /// `align` is at most 16, and the value is no larger than [`OVERHANG`](Self::OVERHANG).
    #[inline(always)]
    pub(crate) fn find(&self, address: u32, align: u32, writes: bool) -> Option<*mut u8> {
        let page = self.slot(address, writes).get();
        (page.address == address & (!(Self::BYTES - 1) | (align - 1)))
            .then(|| page.origin.wrapping_add(address as usize))
    }

    /// # Safety
    /// `host` must lend the page at `address` and its overhang, until [`close`](Self::close).
    pub unsafe fn open(&self, address: u32, host: *mut u8, writes: bool) {
        let origin = host.wrapping_sub(address as usize);
        self.slot(address, writes).set(Page { address, origin });
    }

    pub fn close(&self, address: u32) {
        self.slot(address, false).set(CLOSED);
        self.slot(address, true).set(CLOSED);
    }

    #[inline(always)]
    fn twin_slot(&self, function: &Declaration) -> &Cell<usize> {
        &self.twins[std::ptr::from_ref(function).addr() / size_of::<Declaration>() % TWIN_SLOTS]
    }

    #[inline(always)]
    pub(crate) fn has_twin(&self, function: &Declaration) -> bool {
        self.twin_slot(function).get() == std::ptr::from_ref(function).addr()
    }

    pub fn set_twin(&self, function: &Declaration, is_open: bool) {
        self.twin_slot(function).set(if is_open { std::ptr::from_ref(function).addr() } else { 0 });
    }

    /// For a twin that has to ask for everything.
    pub(crate) fn none() -> &'static Self {
        struct Shared(Pages);
        // SAFETY: only Twinstep writes to a table, and it never sees this one.
        unsafe impl Sync for Shared {}
        static NONE: Shared = Shared(Pages::closed());
        &NONE.0
    }
}

// SAFETY: the pointers are used only by the twin whose turn it is, on the thread that gives the turn.
unsafe impl Send for Pages {}
