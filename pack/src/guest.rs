//! A twin's view of the running game.

use std::ffi::CString;
use std::ops::{Index, IndexMut};

use twinstep_float::F32;

use crate::declaration::Declaration;
use crate::frame::Frame;
use crate::interface::{HostRef, List, ListMut, Register, Request, Target, Text};
use crate::loans::Loans;
use crate::pages::Pages;
use crate::unwind;
use crate::value::{Global, Ptr, Scalar, Value};
use crate::vector::Vec4;

/// What a local leaves free below it in a twin with a frame, for the arguments of its calls.
const ARGUMENT_ROOM: u32 = 0x100;

/// The game, as a twin sees it.
///
/// Index it with a [`Ptr`] or a [`Global`] to read and write guest memory: `g[SEED] = 13`,
/// `g[cloud.eff].rotate = turn`. Pass it to a [`guest_fn`](crate::guest_fn) or another
/// [`hook`](crate::hook) to call that.
///
/// A twin *waits* while it calls guest code, makes a system call, touches a device or pauses. The
/// rest of the machine runs meanwhile, with its interrupts and its other threads.
///
/// Nothing here returns an error. A bad pointer ends the twin by unwinding.
pub struct Guest<'a> {
    pub(crate) host: HostRef<'a>,
    loans: Loans,
    pub(crate) pages: &'a Pages,
    pub(crate) frame: Frame,
    /// Cycles that Twinstep has yet to hear of.
    pub(crate) unpaid: u32,
    /// Known only to a twin that has a frame.
    pub(crate) is_native: bool,
}

/// Runs `body` as a twin. Returns whether it reached its end.
#[inline]
pub fn enter<'a>(host: HostRef<'a>, body: impl FnOnce(&mut Guest<'a>)) -> bool {
    let mut body = Some(body);
    enter_once(host, &mut |guest| _ = body.take().map(|body| body(guest)))
}

/// It is not generic, since a port has thousands of twins, and each would get a copy.
#[inline(never)]
fn enter_once<'a>(host: HostRef<'a>, body: &mut dyn FnMut(&mut Guest<'a>)) -> bool {
    let mut guest = Guest::new(host);
    let ended = unwind::catch(|| body(&mut guest));
    guest.finish(&ended)
}

impl<'a> Guest<'a> {
    #[inline]
    pub(crate) fn new(host: HostRef<'a>) -> Self {
        let (loans, frame, unpaid, is_native) = Default::default();
        Self { host, loans, pages: Pages::none(), frame, unpaid, is_native }
    }

    #[inline]
    pub(crate) fn finish(mut self, ended: &Result<(), Option<String>>) -> bool {
        self.loans.end();
        self.settle();
        if let Err(Some(message)) = ended {
            self.host.serve(Request::Panicked(Text::new(message)));
        }
        ended.is_ok()
    }

    /// The address of a global.
    #[inline]
    pub fn pointer_to<T: Value>(&self, global: Global<T>) -> Ptr<T> {
        Ptr::new(self.ask(Request::Global(&global.__declaration())) as u32)
    }

    /// The `count` values that start at `first`.
    #[inline]
    pub fn slice<T: Value>(&self, first: Ptr<T>, count: usize) -> &[T] {
        // SAFETY: the host lends that many bytes, aligned for `T`, which any bytes are a value of.
        // Nothing can change them without `&mut self`.
        unsafe { std::slice::from_raw_parts(self.lend(first, count, false), count) }
    }

    /// The `count` values that start at `first`, for writing.
    #[inline]
    pub fn slice_mut<T: Value>(&mut self, first: Ptr<T>, count: usize) -> &mut [T] {
        // SAFETY: as in `slice`, and `&mut self` ends every other loan.
        unsafe { std::slice::from_raw_parts_mut(self.lend(first, count, true), count) }
    }

    /// The C string at `text`.
    pub fn string(&self, text: Ptr<u8>) -> CString {
        let len = self.ask(Request::StringLength(text.address())) as usize;
        CString::new(&self.slice(text, len + 1)[..len]).unwrap_or_default()
    }

    /// Puts `value` on the guest's stack until the twin returns, on a quadword boundary. This is a
    /// C local whose address the game keeps for a while, as a buffer for DMA.
    pub fn local<T: Value>(&mut self, value: T) -> Ptr<T> {
        let local = self.local_bytes(size_of::<T>() as u32).cast();
        self[local] = value;
        local
    }

    /// As [`local`](Self::local), for a size that is known only at run time. The bytes are not set.
    pub fn local_bytes(&mut self, bytes: u32) -> Ptr<u8> {
        Ptr::new(if self.frame.sp == 0 {
            self.ask(Request::Reserve { bytes, is_lasting: true }) as u32
        } else {
            self.frame.sp = self.frame.sp.wrapping_sub(bytes + ARGUMENT_ROOM) & !15;
            self.frame.sp.wrapping_add(ARGUMENT_ROOM)
        })
    }

    /// Stores the changes made so far to a `&mut` argument of the twin, and reads it afresh.
    ///
    /// Such an argument is a copy, which is stored when the twin returns or passes it to the guest.
    /// Call this around anything that reaches the same object in some other way: a guest function,
    /// a system call or a device.
    pub fn sync<T: Value>(&mut self, argument: &mut T) {
        if let Some(address) = self.store_changes(bytemuck::bytes_of(argument)) {
            self.reload(address, bytemuck::bytes_of_mut(argument));
        }
    }

    /// Declares that nothing reads these values after the call, so that the original's scratch
    /// work in them is not compared.
    pub fn mark_dead<T: Value>(&mut self, first: Ptr<T>, count: usize) {
        let bytes = u32::try_from(count.saturating_mul(size_of::<T>())).unwrap_or(u32::MAX);
        self.ask(Request::Dead { address: first.address(), bytes });
    }

    /// Makes a system call of the EE's kernel, with at most eight arguments.
    #[track_caller]
    pub fn syscall(&mut self, number: i32, arguments: &[u32]) -> i32 {
        assert!(arguments.len() <= 8, "a system call has at most eight arguments");
        self.wait(Request::SystemCall { number, arguments: List::new(arguments) }) as i32
    }

    /// Loads 1, 2, 4, 8 or 16 bytes from a hardware register.
    pub fn read_device<T: Value>(&mut self, address: u32) -> T {
        let value = self.wait(Request::ReadDevice { address, bytes: access_bytes::<T>() });
        bytemuck::pod_read_unaligned(&value.to_le_bytes()[..size_of::<T>()])
    }

    /// Stores 1, 2, 4, 8 or 16 bytes to a hardware register.
    pub fn write_device<T: Value>(&mut self, address: u32, value: T) {
        let mut wide = [0; 16];
        wide[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        let value = u128::from_le_bytes(wide);
        self.wait(Request::WriteDevice { address, bytes: access_bytes::<T>(), value });
    }

    /// MFC0.
    #[track_caller]
    pub fn cop0(&mut self, number: usize) -> u32 {
        self.cop0_at(numbered(number, 0), 0)
    }

    /// MTC0.
    #[track_caller]
    pub fn set_cop0(&mut self, number: usize, value: u32) {
        self.set_cop0_at(numbered(number, 0), 0, value);
    }

    /// EI or DI. Returns whether interrupts were enabled.
    pub fn enable_interrupts(&mut self, enable: bool) -> bool {
        let were_enabled = self.ask(Request::Get(Register::InterruptsEnabled)) != 0;
        self.ask(Request::Set(Register::InterruptsEnabled, enable.into()));
        were_enabled
    }

    /// What BC0T tests: whether the DMA channels that D_PCR chooses have ended.
    pub fn dma_condition(&mut self) -> bool {
        self.wait(Request::DmaCondition) != 0
    }

    /// VU1's byte of VPU_STAT. BC2T tests its lowest bit.
    pub fn vu1_status(&mut self) -> u8 {
        self.wait(Request::Vu1Status) as u8
    }

    /// Lets the machine run for a moment. Call it in a loop that waits for an interrupt handler or
    /// a transfer to change memory.
    pub fn pause(&mut self) {
        self.wait(Request::Pause);
    }

    /// A general register, 0 to 31, for a function that does not keep to the calling convention.
    #[track_caller]
    pub fn gpr(&self, number: usize) -> u128 {
        self.ask(Request::Get(Register::General(numbered(number, 0))))
    }

    /// Sets a general register, 1 to 31. It is compared with the original's at the end.
    #[track_caller]
    pub fn set_gpr(&mut self, number: usize, value: u128) {
        self.ask(Request::Set(Register::General(numbered(number, 1)), value));
    }

    /// A register of the FPU, 0 to 31.
    #[track_caller]
    pub fn fpr(&self, number: usize) -> F32 {
        F32::from_bits(self.ask(Request::Get(Register::Float(numbered(number, 0)))) as u32)
    }

    /// Sets a register of the FPU. It is compared with the original's at the end.
    #[track_caller]
    pub fn set_fpr(&mut self, number: usize, value: F32) {
        self.ask(Request::Set(Register::Float(numbered(number, 0)), value.to_bits().into()));
    }

    /// A vector register of VU0, 0 to 31.
    #[track_caller]
    pub fn vf(&self, number: usize) -> Vec4 {
        bytemuck::cast(self.ask(Request::Get(Register::Vector(numbered(number, 0)))))
    }

    /// Sets a vector register of VU0, 1 to 31. It is compared with the original's at the end.
    #[track_caller]
    pub fn set_vf(&mut self, number: usize, value: Vec4) {
        self.ask(Request::Set(Register::Vector(numbered(number, 1)), bytemuck::cast(value)));
    }

    #[inline]
    pub(crate) fn ask(&self, request: Request<'_>) -> u128 {
        self.host.serve(request).unwrap_or_else(|| unwind::refused())
    }

    /// For a request during which memory can change.
    pub(crate) fn wait(&mut self, request: Request<'_>) -> u128 {
        let answer = self.settle().and_then(|_| unwind::outside(|| self.host.serve(request)));
        answer.unwrap_or_else(|| unwind::refused())
    }

    #[inline(always)]
    fn lend<T: Value>(&self, first: Ptr<T>, count: usize, writes: bool) -> *mut T {
        const { assert!(align_of::<T>() <= 16) };
        let (address, align) = (first.address(), align_of::<T>() as u32);
        let bytes = u32::try_from(count.saturating_mul(size_of::<T>())).unwrap_or(u32::MAX);
        if bytes == 0 {
            return std::ptr::dangling_mut();
        }
        let open = self.pages.find(address, align, writes);
        let open = open.filter(|_| bytes <= Pages::OVERHANG);
        open.unwrap_or_else(|| ask_for_memory(&self.host, address, bytes, align, writes)).cast()
    }

    /// If `bytes` is part of an argument's copy, stores the words that have changed.
    #[inline]
    fn store_changes(&mut self, bytes: &[u8]) -> Option<u32> {
        let (address, pristine) = self.loans.find(bytes)?;
        if pristine != bytes {
            let first = ask_for_memory(&self.host, address, bytes.len() as u32, 1, true);
            // SAFETY: as in `slice_mut`.
            let memory = unsafe { std::slice::from_raw_parts_mut(first, bytes.len()) };
            if memory == pristine {
                memory.copy_from_slice(bytes);
            } else {
                let words = memory.chunks_mut(4).zip(pristine.chunks(4).zip(bytes.chunks(4)));
                for (word, (_, new)) in words.filter(|(_, (old, new))| old != new) {
                    word.copy_from_slice(new);
                }
            }
            pristine.copy_from_slice(bytes);
        }
        Some(address)
    }

    fn reload(&mut self, address: u32, bytes: &mut [u8]) {
        bytes.copy_from_slice(self.slice(Ptr::new(address), bytes.len()));
        if let Some((_, pristine)) = self.loans.find(bytes) {
            pristine.copy_from_slice(bytes);
        }
    }
}

/// An argument that the guest is to write to: its address there, and the twin's own bytes.
pub type Reference<'a> = (Ptr<()>, &'a mut [u8]);

/// What the attributes' code calls.
#[doc(hidden)]
impl Guest<'_> {
    #[inline]
    pub fn __borrow<T: Value>(&mut self, from: Ptr<T>, copy: &mut T) {
        *copy = self[from];
        self.loans.add(from.address(), bytemuck::bytes_of(copy));
    }

    #[inline]
    pub fn __write_back<T: Value>(&mut self, copy: &T) {
        self.store_changes(bytemuck::bytes_of(copy));
    }

    /// Ends the twin as a panic with this message would.
    pub fn __fail(&mut self, message: &str) -> ! {
        self.host.serve(Request::Panicked(Text::new(message)));
        unwind::refused()
    }

    /// A guest address that holds `bytes` for the next call: their own, or else one on the stack.
    pub fn __place(&mut self, bytes: &[u8]) -> Ptr<()> {
        Ptr::new(self.store_changes(bytes).unwrap_or_else(|| {
            self.settle();
            let request = Request::Reserve { bytes: bytes.len() as u32, is_lasting: false };
            let address = self.ask(request) as u32;
            self.slice_mut(Ptr::new(address), bytes.len()).copy_from_slice(bytes);
            address
        }))
    }

    pub fn __call(
        &mut self,
        function: &'static Declaration,
        target: Target,
        words: &mut [u64],
        outputs: &mut [Reference<'_>],
    ) {
        self.wait(Request::Call { function, target, words: ListMut::new(words) });
        for (address, bytes) in outputs {
            self.reload(address.to_register() as u32, bytes);
        }
    }
}

#[inline(never)]
fn ask_for_memory(host: &HostRef, address: u32, bytes: u32, align: u32, writes: bool) -> *mut u8 {
    let lent = host.memory(address, bytes, align, writes);
    if lent.is_null() { unwind::refused() } else { lent }
}

const fn access_bytes<T>() -> u32 {
    const {
        assert!(matches!(size_of::<T>(), 1 | 2 | 4 | 8 | 16), "no load or store has this size");
    };
    size_of::<T>() as u32
}

#[track_caller]
fn numbered(number: usize, lowest: usize) -> u8 {
    assert!((lowest..32).contains(&number), "the register must be from {lowest} to 31");
    number as u8
}

impl<T: Value> Index<Ptr<T>> for Guest<'_> {
    type Output = T;

    #[inline]
    fn index(&self, pointer: Ptr<T>) -> &T {
        // SAFETY: as in `slice`.
        unsafe { &*self.lend(pointer, 1, false) }
    }
}

impl<T: Value> IndexMut<Ptr<T>> for Guest<'_> {
    #[inline]
    fn index_mut(&mut self, pointer: Ptr<T>) -> &mut T {
        // SAFETY: as in `slice_mut`.
        unsafe { &mut *self.lend(pointer, 1, true) }
    }
}

impl<T: Value> Index<Global<T>> for Guest<'_> {
    type Output = T;

    #[inline]
    fn index(&self, global: Global<T>) -> &T {
        &self[self.pointer_to(global)]
    }
}

impl<T: Value> IndexMut<Global<T>> for Guest<'_> {
    #[inline]
    fn index_mut(&mut self, global: Global<T>) -> &mut T {
        let pointer = self.pointer_to(global);
        &mut self[pointer]
    }
}
