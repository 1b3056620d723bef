//! A twin's view of the running game.

use std::cell::Cell;
use std::ffi::CString;
use std::ops::{Index, IndexMut};

use twinstep_ee::{Core, FastPaths};
use twinstep_float::F32;

use super::declaration::{Argument, Arguments, Declaration, Name, Twin};
use super::value::{Global, Ptr, Value};
use super::vector::Vec4;
use crate::program::links::Links;
use crate::sandbox::abi::{self, Register};
use crate::sandbox::memory::{Span, read_string};
use crate::sandbox::{RETURN_ADDRESS, Sandbox, Stop, stop};

/// A twin that reaches into memory more often than this, or journals more bytes, is in a loop.
const MOST_ACCESSES: u32 = 2_000_000;
const MOST_JOURNALLED: usize = 256 << 20;

/// The game, as a twin sees it.
///
/// Index it with a [`Ptr`] or a [`Global`] to read and write guest memory: `g[SEED] = 13`,
/// `g[cloud.eff].rotate = turn`. Pass it to a [`guest_fn`](crate::guest_fn) or another
/// [`hook`](crate::hook) to call that.
///
/// Nothing here returns an error. A bad pointer, or a callee that cannot be run apart from the rest
/// of the machine, ends the twin by unwinding; all that it did is taken back, and the original runs.
pub struct Guest<'a> {
    pub(crate) core: &'a mut Core,
    pub(crate) links: &'a Links,
    pub(crate) sandbox: &'a mut Sandbox,
    fast: FastPaths<'a>,
    accesses: Cell<u32>,
    charged: u64,
}

/// The copies that stand behind a twin's `&T` and `&mut T` arguments.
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

impl Loans {
    #[inline]
    pub fn clear(&mut self) {
        self.all.clear();
        self.pristine.clear();
    }

    /// The guest address of part of a copy, and what that held.
    #[inline]
    fn find(&mut self, part: &[u8]) -> Option<(u32, &mut [u8])> {
        self.all
            .iter()
            .rev()
            .find_map(|loan| {
                let offset = part.as_ptr().addr().checked_sub(loan.host)?;
                (offset + part.len() <= loan.len).then_some((loan, offset))
            })
            .map(|(loan, offset)| {
                let pristine = &mut self.pristine[loan.pristine + offset..][..part.len()];
                (loan.address.wrapping_add(offset as u32), pristine)
            })
    }
}

impl<'a> Guest<'a> {
    #[inline]
    pub(crate) fn new(core: &'a mut Core, links: &'a Links, sandbox: &'a mut Sandbox) -> Self {
        Self {
            core,
            links,
            sandbox,
            fast: FastPaths::default(),
            accesses: Cell::new(0),
            charged: 0,
        }
    }

    /// Lets guest callees run recompiled. Their journal is then good only for taking them back.
    #[inline]
    pub(crate) fn with_fast_paths(self, fast: FastPaths<'a>) -> Self {
        Self { fast, ..self }
    }

    /// Runs a twin in place of the function at pc. Returns the cycles that it charges.
    #[inline]
    pub(crate) fn run_twin(mut self, function: &Declaration, twin: &Twin) -> Result<u64, Stop> {
        let arguments = self.sandbox.abi.arguments(&self.core.regs, function.parameters);
        let result = stop::catch(|| (twin.enter)(&mut self, &arguments))?;
        if let Some(register) = Register::of_result(function.result) {
            register.set(&mut self.core.regs, result);
        }
        Ok(self.charged + u64::from(twin.cycles))
    }

    /// The address of a global.
    #[inline]
    pub fn pointer_to<T: Value>(&self, global: Global<T>) -> Ptr<T> {
        Ptr::new(self.links.variable(global.name, T::LAYOUT).unwrap_or_else(|stop| stop.raise()))
    }

    /// The `count` values that start at `first`.
    #[inline]
    pub fn slice<T: Value>(&self, first: Ptr<T>, count: usize) -> &[T] {
        self.span(first, count).map_or(&[], |span| bytemuck::cast_slice(span.bytes(self.core)))
    }

    /// The `count` values that start at `first`, for writing.
    #[inline]
    pub fn slice_mut<T: Value>(&mut self, first: Ptr<T>, count: usize) -> &mut [T] {
        let Some(span) = self.span(first, count) else { return &mut [] };
        if self.sandbox.journal.size() > MOST_JOURNALLED {
            Stop::Endless.raise();
        }
        bytemuck::cast_slice_mut(self.sandbox.journal.open(self.core, span))
    }

    /// The C string at `text`.
    pub fn string(&self, text: Ptr<u8>) -> CString {
        let len = read_string(self.core, text.address()).count();
        CString::new(&self.slice(text, len + 1)[..len]).unwrap_or_default()
    }

    /// Stores the changes made so far to a `&mut` argument of the twin, and reads it afresh.
    ///
    /// Such an argument is a copy, which is stored when the twin returns or passes it to the guest.
    /// Call this around a guest function that reaches the same object in some other way.
    pub fn sync<T: Value>(&mut self, argument: &mut T) {
        if let Some(address) = self.store_changes(bytemuck::bytes_of(argument)) {
            self.reload(address, bytemuck::bytes_of_mut(argument));
        }
    }

    /// Charges the guest `cycles` more for this call, for work that grows with its input.
    #[inline]
    pub fn charge(&mut self, cycles: u32) {
        self.charged += u64::from(cycles);
    }

    /// A general register, 0 to 31, for a function that does not keep to the calling convention.
    pub fn gpr(&self, number: usize) -> u128 {
        self.core.regs.gpr[number]
    }

    /// Sets a general register, 1 to 31.
    pub fn set_gpr(&mut self, number: usize, value: u128) {
        self.sandbox.save_cpu(self.core);
        self.core.regs.gpr[1..][number.wrapping_sub(1)] = value;
    }

    /// A register of the FPU, 0 to 31.
    pub fn fpr(&self, number: usize) -> F32 {
        F32::from_bits(self.core.regs.fpr[number])
    }

    /// Sets a register of the FPU.
    pub fn set_fpr(&mut self, number: usize, value: F32) {
        self.sandbox.save_cpu(self.core);
        self.core.regs.fpr[number] = value.to_bits();
    }

    /// A vector register of VU0, 0 to 31.
    pub fn vf(&self, number: usize) -> Vec4 {
        bytemuck::cast(self.core.vu0.regs.vf[number])
    }

    /// Sets a vector register of VU0, 1 to 31. List it in the hook's `vu0(..)` to have it compared.
    pub fn set_vf(&mut self, number: usize, value: Vec4) {
        self.sandbox.save_vu0(self.core);
        self.core.vu0.regs.vf[1..][number.wrapping_sub(1)] = bytemuck::cast(value);
    }

    /// `None` for no bytes at all, wherever they are.
    #[inline(always)]
    fn span<T: Value>(&self, first: Ptr<T>, count: usize) -> Option<Span> {
        self.accesses.set(self.accesses.get() + 1);
        if self.accesses.get() > MOST_ACCESSES {
            Stop::Endless.raise();
        }
        let len = Some(count.saturating_mul(size_of::<T>())).filter(|&len| len > 0)?;
        let span = u32::try_from(len)
            .ok()
            .filter(|_| (first.address() as usize).is_multiple_of(align_of::<T>()))
            .and_then(|len| Span::locate(self.core, first.address(), len))
            .unwrap_or_else(|| Stop::BadPointer(first.address()).raise());
        self.sandbox.note_read(span);
        Some(span)
    }

    /// If `bytes` is part of an argument's copy, stores the words that have changed.
    #[inline]
    fn store_changes(&mut self, bytes: &[u8]) -> Option<u32> {
        let (address, pristine) = self.sandbox.loans.find(bytes)?;
        if pristine != bytes {
            let span = Span::locate(self.core, address, bytes.len() as u32)?;
            let memory = self.sandbox.journal.open(self.core, span);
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
        if let Some((_, pristine)) = self.sandbox.loans.find(bytes) {
            pristine.copy_from_slice(bytes);
        }
    }

    /// A guest address that holds `bytes`: their own, or else a new one below `sp`.
    fn place(&mut self, bytes: &[u8], sp: &mut u32) -> u32 {
        self.store_changes(bytes).unwrap_or_else(|| {
            *sp = sp.wrapping_sub(bytes.len() as u32) & !15;
            self.slice_mut(Ptr::new(*sp), bytes.len()).copy_from_slice(bytes);
            *sp
        })
    }
}

/// What the attributes' code calls.
#[doc(hidden)]
impl Guest<'_> {
    #[inline]
    pub fn __borrow<T: Value>(&mut self, from: Ptr<T>, copy: &mut T) {
        *copy = self[from];
        let (loans, bytes) = (&mut self.sandbox.loans, bytemuck::bytes_of(copy));
        let (host, pristine) = (bytes.as_ptr().addr(), loans.pristine.len());
        loans.all.push(Loan { host, address: from.address(), len: bytes.len(), pristine });
        loans.pristine.extend_from_slice(bytes);
    }

    #[inline]
    pub fn __write_back<T: Value>(&mut self, copy: &T) {
        self.store_changes(bytemuck::bytes_of(copy));
    }

    /// Whether a twin's call to another hook runs that hook's twin, and not its original.
    #[inline]
    pub fn __enters_twin(&mut self, function: &'static Declaration) -> bool {
        let enters = self.links.function(function.symbol).is_none_or(|link| {
            link.has_twin && !self.sandbox.originals_only && !self.sandbox.intercepts(link.address)
        });
        if enters {
            self.sandbox.nested = true;
            self.charge(function.twin.as_ref().map_or(0, |twin| twin.cycles));
        }
        enters
    }

    pub fn __call(
        &mut self,
        function: &'static Declaration,
        arguments: &mut [Argument<'_>],
    ) -> u64 {
        let entry = self.entry_of(function.symbol);
        let mut sp = abi::address_in(&self.core.regs, abi::SP);
        let mut raw = Arguments::default();
        for (raw, argument) in raw.iter_mut().zip(arguments.iter()) {
            *raw = match argument {
                Argument::Value(value) => *value,
                Argument::In(bytes) => self.place(bytes, &mut sp) as i32 as u64,
                Argument::InOut(bytes) => self.place(bytes, &mut sp) as i32 as u64,
            };
        }
        self.sandbox.note_stack(sp);
        self.sandbox.save_cpu(self.core);
        // A compiler may know which registers the original leaves alone, so a twin leaves them all.
        let before = self.core.regs;
        self.sandbox.abi.pass(&mut self.core.regs, function.parameters, &raw);
        abi::set_address(&mut self.core.regs, abi::SP, sp);
        abi::set_address(&mut self.core.regs, abi::RA, RETURN_ADDRESS);
        self.core.regs.pc = entry;
        self.sandbox.run_callee(self.core, &mut self.fast).unwrap_or_else(|stop| stop.raise());
        let result = abi::result(&self.core.regs, function.result);
        self.core.regs = before;
        for (raw, argument) in raw.iter().zip(arguments) {
            if let Argument::InOut(bytes) = argument {
                self.reload(*raw as u32, bytes);
            }
        }
        result
    }

    fn entry_of(&self, symbol: Name) -> u32 {
        let link =
            self.links.function(symbol).unwrap_or_else(|| Stop::Missing(symbol.text).raise());
        match link.overlay {
            Some(overlay) if !self.links.image.is_loaded(self.core, overlay) => {
                Stop::NotResident(overlay).raise()
            }
            _ => link.address,
        }
    }
}

impl<T: Value> Index<Ptr<T>> for Guest<'_> {
    type Output = T;

    #[inline]
    fn index(&self, pointer: Ptr<T>) -> &T {
        &self.slice(pointer, 1)[0]
    }
}

impl<T: Value> IndexMut<Ptr<T>> for Guest<'_> {
    #[inline]
    fn index_mut(&mut self, pointer: Ptr<T>) -> &mut T {
        &mut self.slice_mut(pointer, 1)[0]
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
