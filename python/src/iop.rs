//! Debugging the IOP.
//!
//! The IOP cannot return to Python in the middle of the EE's instruction, so a breakpoint calls
//! Python instead. The game is taken then, and so the halted IOP is lent through an [`IopLink`].

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use twinstep_hle::debug::{HaltedIop, IopDebugger};

use crate::engine::Engine;
use crate::errors::{error, printable};
use crate::memory::check_size;
use crate::{inspect, twin};

/// The bits of an address that do not choose its segment.
const PHYSICAL: u32 = 0x1fff_ffff;

#[derive(Default)]
pub struct IopLink {
    /// Whether the game was recording when it last began to run.
    pub is_recording: AtomicBool,
    /// Where Python is called, and whether it is at every instruction.
    stops: Mutex<(BTreeSet<u32>, bool)>,
    /// There only while Python is being called.
    halted: Mutex<Option<HaltedIop<'static>>>,
    is_attached: AtomicBool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the IOP back from the link, also after a panic.
struct Loan<'a>(&'a IopLink);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        *lock(&self.0.halted) = None;
    }
}

struct Follower {
    link: Arc<IopLink>,
    listener: Py<PyWeakrefReference>,
}

impl IopDebugger for Follower {
    fn poll(&mut self, _: &mut HaltedIop<'_>) -> bool {
        let (addresses, is_stepping) = &*lock(&self.link.stops);
        *is_stepping || !addresses.is_empty()
    }

    fn before_instruction(&mut self, iop: &mut HaltedIop<'_>) {
        let (stops, address) = (lock(&self.link.stops), iop.pc() & PHYSICAL);
        if !stops.1 && !stops.0.contains(&address) {
            return;
        }
        drop(stops);
        // SAFETY: `_loan` takes it out again before this function ends, and `iop` is not used
        // meanwhile. `Engine::with_iop` lends it on only while it holds the lock.
        let lent =
            unsafe { std::mem::transmute::<HaltedIop<'_>, HaltedIop<'static>>(iop.reborrow()) };
        let _loan = Loan(&self.link);
        *lock(&self.link.halted) = Some(lent);
        twin::in_python(|py| {
            let told =
                self.listener.bind(py).upgrade().map(|it| it.call_method1("_hear", (address,)));
            if let Some(Err(cause)) = told {
                cause.write_unraisable(py, None);
            }
        });
    }
}

impl Engine {
    /// `verb` is also told whether input is being recorded.
    fn with_iop<R>(&self, verb: impl FnOnce(HaltedIop<'_>, bool) -> PyResult<R>) -> PyResult<R> {
        if let Some(iop) = &mut *lock(&self.iop.halted) {
            return verb(iop.reborrow(), self.iop.is_recording.load(Relaxed));
        }
        self.briefly(|game| {
            let is_recording = game.is_recording();
            verb(game.iop(), is_recording)
        })
    }

    fn change_iop(&self, verb: impl FnOnce(HaltedIop<'_>) -> PyResult<()>) -> PyResult<()> {
        let refusal = "a recording cannot hold a change to the IOP: finish the recording first";
        self.with_iop(
            |iop, is_recording| if is_recording { Err(error(refusal)) } else { verb(iop) },
        )
    }
}

fn no_memory(address: u32, bytes: usize) -> PyErr {
    error(format!("the {bytes} bytes at {address:#010x} are not all the IOP's RAM or scratchpad"))
}

#[pymethods]
impl Engine {
    fn follow_iop(
        &self,
        listener: Py<PyWeakrefReference>,
        addresses: BTreeSet<u32>,
        is_stepping: bool,
    ) -> PyResult<()> {
        if !self.iop.is_attached.load(Relaxed) {
            self.state()?.game()?.attach_to_iop(Follower { link: Arc::clone(&self.iop), listener });
            self.iop.is_attached.store(true, Relaxed);
        }
        *lock(&self.iop.stops) = (addresses, is_stepping);
        Ok(())
    }

    fn read_iop(&self, address: u32, bytes: u32) -> PyResult<Vec<u8>> {
        let mut out = vec![0; check_size(bytes)?];
        let is_there = self.with_iop(|iop, _| Ok(iop.read_memory(address, &mut out)))?;
        if is_there { Ok(out) } else { Err(no_memory(address, out.len())) }
    }

    fn write_iop(&self, address: u32, bytes: &[u8]) -> PyResult<()> {
        self.change_iop(|mut iop| {
            iop.write_memory(address, bytes)
                .then_some(())
                .ok_or_else(|| no_memory(address, bytes.len()))
        })
    }

    /// The general registers, and then lo, hi, pc, status, cause and badvaddr.
    fn iop_registers(&self, thread: Option<u32>) -> PyResult<Option<Vec<u32>>> {
        self.with_iop(|iop, _| {
            let registers =
                thread.map_or_else(|| Some(iop.registers()), |it| iop.saved_registers(it));
            Ok(registers.map(|it| {
                let others = [it.lo, it.hi, it.pc, it.cop0.status, it.cop0.cause, it.cop0.badvaddr];
                it.gpr.into_iter().chain(others).collect()
            }))
        })
    }

    /// `index` is a place in what [`Self::iop_registers`] gives.
    fn set_iop_register(&self, index: usize, value: u32) -> PyResult<()> {
        self.change_iop(|mut iop| {
            let mut registers = iop.registers();
            *match index {
                1..32 => &mut registers.gpr[index],
                32 => &mut registers.lo,
                33 => &mut registers.hi,
                34 => &mut registers.pc,
                _ => {
                    return Err(PyAttributeError::new_err(
                        "zero and COP0's registers cannot be set",
                    ));
                }
            } = value;
            iop.set_registers(&registers);
            Ok(())
        })
    }

    fn iop_threads(&self) -> PyResult<String> {
        self.with_iop(|iop, _| Ok(inspect::threads(&iop.threads()).to_string()))
    }

    fn iop_modules(&self) -> PyResult<Vec<String>> {
        self.with_iop(|iop, _| Ok(iop.modules().iter().map(printable).collect()))
    }

    fn describe_iop(&self, address: u32) -> PyResult<String> {
        self.with_iop(|iop, _| Ok(printable(iop.describe(address))))
    }
}
