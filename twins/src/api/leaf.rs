//! The short way into a twin that leaves its [`Guest`](crate::Guest) unnamed.
//!
//! Such a twin sees only its arguments, and stores only after it has returned, so it needs no
//! journal. Generated code calls it directly. Whatever is out of the ordinary (a pointer that is not
//! to plain RAM, a store into code, a panic) is declined untouched and takes the usual way.

use twinstep_ee::{Core, LeafFn, Memory};

use super::declaration::{Arguments, Function};
use super::value::Value;
use crate::sandbox::abi::{Abi, Register};
use crate::sandbox::stop;

pub trait Leaf: Function {
    fn run(memory: LeafMemory<'_>, raw: &Arguments) -> Option<u64>;
}

/// Where the references among a leaf's arguments lead.
pub struct LeafMemory<'a>(&'a mut Memory);

impl LeafMemory<'_> {
    #[inline(always)]
    pub fn read<T: Value>(&self, pointer: u64) -> Option<T> {
        if !(pointer as usize).is_multiple_of(align_of::<T>()) {
            return None;
        }
        Some(bytemuck::pod_read_unaligned(self.0.plain(pointer as u32, size_of::<T>())?))
    }

    #[inline(always)]
    pub fn open<T: Value>(&mut self, pointer: u64) -> Option<&mut T> {
        bytemuck::try_from_bytes_mut(self.0.plain_data_mut(pointer as u32, size_of::<T>())?).ok()
    }
}

/// A leaf's ways in, one for each calling convention.
#[derive(Clone, Copy, Debug)]
pub struct Entries {
    eabi: LeafFn,
    n32: LeafFn,
}

impl Entries {
    pub const fn of<L: Leaf>() -> Self {
        Self { eabi: enter::<L, false>, n32: enter::<L, true> }
    }

    /// `None` on a host that cannot run them.
    pub(crate) fn get(self, abi: Abi) -> Option<LeafFn> {
        twinstep_float::lanes::has_simd().then_some(match abi {
            Abi::Eabi => self.eabi,
            Abi::N32 => self.n32,
        })
    }
}

/// The features let the vector arithmetic be inlined here.
///
/// # Safety
/// The host must have them, as [`Entries::get`] checks.
#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt"))]
unsafe extern "C" fn enter<L: Leaf, const N32: bool>(core: &mut Core) -> bool {
    stop::quietly(|| run::<L, N32>(core)).unwrap_or(false)
}

#[inline(always)]
fn run<L: Leaf, const N32: bool>(core: &mut Core) -> bool {
    // Written out, since a loop over the plan would be left to run time.
    macro_rules! arguments {
        ($($index:literal)*) => {[$(
            match const { if N32 { Abi::N32 } else { Abi::Eabi }.plan(L::DECLARATION.parameters)[$index] } {
                Some(register) => register.get(&core.regs),
                None => 0,
            }
        ),*]};
    }
    let raw = arguments!(0 1 2 3 4 5 6 7);
    let Some(result) = L::run(LeafMemory(&mut core.memory), &raw) else { return false };
    if let Some(register) = const { Register::of_result(L::DECLARATION.result) } {
        register.set(&mut core.regs, result);
    }
    true
}
