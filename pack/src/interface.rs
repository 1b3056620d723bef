//! The C interface between a pack and Twinstep, which may come from different compilers.
//!
//! Everything that crosses it is `repr(C)`, and neither side unwinds into the other: Twinstep
//! refuses a request, and the pack then leaves its twin by itself.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::{self, AssertUnwindSafe};

use crate::declaration::{Declaration, Variable};
use crate::frame::Start;
use crate::ported::Tlb;

/// Goes up with any change to a `repr(C)` type of this crate, or to what a request means.
pub const INTERFACE_VERSION: u32 = 3;

/// A `&[T]`.
#[repr(C)]
pub struct List<'a, T>(*const T, usize, PhantomData<&'a [T]>);

/// A `&mut [T]`.
#[repr(C)]
pub struct ListMut<'a, T>(*mut T, usize, PhantomData<&'a mut [T]>);

/// A `&str`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text<'a>(List<'a, u8>);

/// A register that a twin can read and set by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Register {
    General(u8),
    Float(u8),
    Vector(u8),
    /// The bit of Status that EI and DI change.
    InterruptsEnabled,
}

/// Where a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Target {
    /// To the declared function, and so to any hook that it has.
    Function,
    /// To its own code.
    Original,
    Address(u32),
}

/// What a twin asks of Twinstep. The answer is a number, which most leave at 0.
#[repr(C)]
pub enum Request<'a> {
    /// The address of a global.
    Global(&'a Variable),
    /// The length of the C string at an address.
    StringLength(u32),
    /// The address of room on the guest's stack: until the twin returns, or for its next call only.
    Reserve {
        bytes: u32,
        is_lasting: bool,
    },
    Dead {
        address: u32,
        bytes: u32,
    },
    /// Cycles to charge, and the stack pointer of a twin that has a frame, or else 0.
    Settle {
        cycles: u32,
        sp: u32,
    },
    /// The first request of a twin that has a frame.
    Start(&'a mut Start),
    StackObject {
        address: u32,
        bytes: u32,
    },
    /// The twin has charged enough for the machine to have something to do.
    Breathe,
    IsDevice(u32),
    Get(Register),
    Set(Register, u128),
    /// Whether a call of this hook runs its twin directly.
    EntersTwin(&'static Declaration),
    /// `words` holds the arguments, and then room for the result.
    Call {
        function: &'static Declaration,
        target: Target,
        words: ListMut<'a, u64>,
    },
    SystemCall {
        number: i32,
        arguments: List<'a, u32>,
    },
    ReadDevice {
        address: u32,
        bytes: u32,
    },
    WriteDevice {
        address: u32,
        bytes: u32,
        value: u128,
    },
    ReadCop0 {
        number: u8,
        select: u16,
    },
    WriteCop0 {
        number: u8,
        select: u16,
        value: u32,
    },
    Tlb(Tlb),
    Vu0Macro(u32),
    ReadVu0Control(u8),
    WriteVu0Control(u8, u32),
    DmaCondition,
    Vu1Status,
    Pause,
    /// `outputs` holds what the stub leaves behind each `&mut` parameter, if it leaves anything.
    Stub {
        function: &'static Declaration,
        results: List<'a, u64>,
        outputs: List<'a, u8>,
    },
    /// The twin has panicked with this message.
    Panicked(Text<'a>),
}

/// Twinstep's side.
///
/// # Safety
/// What `memory` lends must stay valid until the host is next asked to write or to serve. Reading
/// through other calls of `memory`, and the requests that [`Guest`](crate::Guest) makes through a
/// shared reference, must leave it as it is.
pub unsafe trait Host {
    /// `bytes` of guest memory, aligned on the host as `address` is, to 16. `None` ends the twin.
    fn memory(&mut self, address: u32, bytes: u32, align: u32, writes: bool) -> Option<*mut u8>;

    /// `None` ends the twin.
    fn serve(&mut self, request: Request<'_>) -> Option<u128>;
}

/// A `&mut dyn Host`.
#[repr(C)]
pub struct HostRef<'a> {
    host: *mut c_void,
    memory: unsafe extern "C" fn(*mut c_void, u32, u32, u32, bool) -> *mut u8,
    serve: unsafe extern "C" fn(*mut c_void, Request<'_>, &mut u128) -> bool,
    borrow: PhantomData<&'a mut ()>,
}

impl<'a> HostRef<'a> {
    pub fn new<H: Host>(host: &'a mut H) -> Self {
        unsafe extern "C" fn memory<H: Host>(
            host: *mut c_void,
            address: u32,
            bytes: u32,
            align: u32,
            writes: bool,
        ) -> *mut u8 {
            // SAFETY: `new` made the pointer from a `&mut H`, and calls do not overlap.
            let host = unsafe { &mut *host.cast::<H>() };
            host.memory(address, bytes, align, writes).unwrap_or_default()
        }

        unsafe extern "C" fn serve<H: Host>(
            host: *mut c_void,
            request: Request<'_>,
            answer: &mut u128,
        ) -> bool {
            // SAFETY: as in `memory`.
            let host = unsafe { &mut *host.cast::<H>() };
            let served = panic::catch_unwind(AssertUnwindSafe(|| host.serve(request)));
            let fault = Text::new("Twinstep failed while it served the twin");
            let served = served.unwrap_or_else(|_| host.serve(Request::Panicked(fault)).and(None));
            served.map(|value| *answer = value).is_some()
        }

        let host = std::ptr::from_mut(host).cast();
        Self { host, memory: memory::<H>, serve: serve::<H>, borrow: PhantomData }
    }

    /// Null if the host refuses.
    #[inline]
    pub(crate) fn memory(&self, address: u32, bytes: u32, align: u32, writes: bool) -> *mut u8 {
        // SAFETY: the function was made for this host, which is borrowed for `'a`.
        unsafe { (self.memory)(self.host, address, bytes, align, writes) }
    }

    #[inline]
    pub(crate) fn serve(&self, request: Request<'_>) -> Option<u128> {
        let mut answer = 0;
        // SAFETY: as in `memory`.
        unsafe { (self.serve)(self.host, request, &mut answer) }.then_some(answer)
    }
}

impl<'a, T> List<'a, T> {
    pub const fn new(items: &'a [T]) -> Self {
        Self(items.as_ptr(), items.len(), PhantomData)
    }

    pub const fn get(self) -> &'a [T] {
        // SAFETY: the parts are those of a slice that lives for `'a`.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

impl<T> Clone for List<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<'_, T> {}

impl<T> Deref for List<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.get()
    }
}

impl<'a, T> IntoIterator for List<'a, T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.get().iter()
    }
}

impl<T: fmt::Debug> fmt::Debug for List<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Send for List<'_, T> {}
// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Sync for List<'_, T> {}

impl<'a, T> ListMut<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self(items.as_mut_ptr(), items.len(), PhantomData)
    }
}

impl<T> Deref for ListMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the parts are those of a slice that this borrows exclusively.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

impl<T> DerefMut for ListMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.0, self.1) }
    }
}

impl<'a> Text<'a> {
    pub const fn new(text: &'a str) -> Self {
        Self(List::new(text.as_bytes()))
    }

    pub const fn get(self) -> &'a str {
        // SAFETY: the bytes are those of a `str`.
        unsafe { std::str::from_utf8_unchecked(self.0.get()) }
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.get())
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.get(), f)
    }
}
