//! Twins that keep their original's stack frame, as ported ones do.
//!
//! Such a twin moves the guest's stack pointer exactly as its original would, so that an address on
//! the stack is the same on both sides wherever it ends up. It counts its cycles as it goes, and lets
//! the machine catch up now and then.

use std::ops::Range;

use crate::declaration::Declaration;
use crate::guest::Guest;
use crate::interface::Request;
use crate::pages::Pages;
use crate::value::Ptr;

/// A native twin lets interrupts in after this many cycles, about one line of the picture.
const CYCLES_OF_A_TURN: u32 = 16_384;

#[derive(Clone, Copy, Default)]
pub struct Frame {
    /// The stack pointer now. It is 0 in a twin that has no `frame`.
    pub sp: u32,
    /// The stack pointer at the function's entry, and after its prologue.
    entry: u32,
    base: u32,
}

/// What Twinstep tells a twin with a `frame` as it starts.
#[repr(C)]
pub struct Start {
    pub sp: u32,
    pub is_native: bool,
    /// Null, or a table that lasts as long as the twin.
    pub pages: *const Pages,
}

impl Guest<'_> {
    /// The object in these bytes of the twin's frame, which are counted from its bottom. Only a hook
    /// with `frame = ..` has one. The bytes are compared with the original's at each crossing.
    #[inline]
    pub fn stack<T>(&self, bytes: Range<u32>) -> Ptr<T> {
        let address = self.frame.base.wrapping_add(bytes.start);
        if !self.is_native {
            self.ask(Request::StackObject { address, bytes: bytes.len() as u32 });
        }
        Ptr::new(address)
    }

    /// The same, for an object that the function puts at the first quadword of these bytes.
    #[inline]
    pub fn aligned_stack<T>(&self, bytes: Range<u32>) -> Ptr<T> {
        self.stack::<T>(bytes).at(15).aligned()
    }

    /// Gives up the twin's frame, as the original does before a tail call.
    #[inline]
    pub fn pop_frame(&mut self) {
        self.frame.sp = self.frame.entry;
    }

    /// Moves the stack pointer for the calls that follow, as `alloca` does.
    #[inline]
    pub fn set_stack_pointer<T>(&mut self, to: Ptr<T>) {
        self.frame.sp = to.address();
    }

    /// Charges the guest `cycles` more for this call, for work that grows with its input. In a hook
    /// with `frame = ..`, the machine may run meanwhile.
    #[inline]
    pub fn charge(&mut self, cycles: u32) {
        self.unpaid = self.unpaid.saturating_add(cycles);
        if self.unpaid >= CYCLES_OF_A_TURN {
            self.breathe();
        }
    }

    #[cold]
    fn breathe(&mut self) {
        self.wait(Request::Breathe);
    }

    /// Tells Twinstep what it needs before the twin waits or ends.
    #[inline]
    pub(crate) fn settle(&mut self) -> Option<u128> {
        let (cycles, sp) = (std::mem::take(&mut self.unpaid), self.frame.sp);
        if cycles | sp == 0 { Some(0) } else { self.host.serve(Request::Settle { cycles, sp }) }
    }
}

/// What the attributes' code calls.
#[doc(hidden)]
impl Guest<'_> {
    pub fn __start_frames(&mut self) {
        let mut start = Start { sp: 0, is_native: false, pages: std::ptr::null() };
        self.ask(Request::Start(&mut start));
        (self.frame.sp, self.is_native) = (start.sp, start.is_native);
        // SAFETY: the host keeps the table for as long as the twin runs, which `'a` is within.
        self.pages = unsafe { start.pages.as_ref() }.unwrap_or(self.pages);
    }

    #[inline]
    pub fn __push_frame(&mut self, bytes: u32, cycles: u32) -> Frame {
        let (outer, base) = (self.frame, self.frame.sp.wrapping_sub(bytes));
        self.frame = Frame { sp: base, entry: outer.sp, base };
        self.charge(cycles);
        outer
    }

    #[inline]
    pub fn __return_to(&mut self, outer: Frame) {
        self.frame = outer;
    }

    /// Whether a twin's call to another hook runs that hook's twin directly.
    #[inline]
    pub fn __enters_twin(&mut self, function: &'static Declaration) -> bool {
        self.pages.has_twin(function) || self.asks_to_enter(function)
    }

    #[inline(never)]
    fn asks_to_enter(&self, function: &'static Declaration) -> bool {
        self.ask(Request::EntersTwin(function)) != 0
    }
}
