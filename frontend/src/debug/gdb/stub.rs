//! The protocol's thread: it turns GDB's packets into questions for a halted machine.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::marker::PhantomData;
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use gdbstub::common::{Signal, Tid};
use gdbstub::stub::run_blocking::{BlockingEventLoop, Event, WaitForStopReasonError};
use gdbstub::stub::{DisconnectReason, GdbStub, MultiThreadStopReason};
use gdbstub::target::ext::base::reverse_exec::{self, ReplayLogPosition};
use gdbstub::target::ext::base::{BaseOps, multithread as threads};
use gdbstub::target::ext::breakpoints::{self, WatchKind};
use gdbstub::target::ext::{monitor_cmd, thread_extra_info};
use gdbstub::target::{Target, TargetError, TargetResult};
use twinstep_hle::debug::{Watch, Watchpoint};

use super::registers::{Mips, Packed};
use super::{Debuggee, Plan, Request, Signals, Why};
use crate::debug::owner::{self, Peer};

/// How often a running guest's debugger is listened to, for Ctrl-C.
const LISTEN_EVERY: Duration = Duration::from_millis(20);

#[derive(Debug, thiserror::Error)]
#[error("the run is over")]
pub struct Over;

pub struct Stub<const EE: bool> {
    signals: Arc<Signals>,
    closing: Arc<AtomicBool>,
    halts: Receiver<Why>,
    requests: Sender<Request>,
    is_halted: bool,
    /// Its breakpoints are those of `break`.
    plan: Plan,
    /// Those of `hbreak`. They work alike, but GDB can have one of each at an address.
    hardware_breakpoints: BTreeSet<u32>,
}

impl<const EE: bool> Stub<EE> {
    pub fn new(
        signals: Arc<Signals>,
        closing: Arc<AtomicBool>,
        halts: Receiver<Why>,
        requests: Sender<Request>,
    ) -> Self {
        let (plan, hardware_breakpoints) = Default::default();
        Self { signals, closing, halts, requests, is_halted: false, plan, hardware_breakpoints }
    }

    /// Serves one debugger after another, until the run is over.
    pub fn serve(mut self, listener: &TcpListener) -> Result<(), Over> {
        // On Windows, a client that gives up before it is accepted shows as an error here.
        let has_left = |error: &std::io::Error| error.kind() == std::io::ErrorKind::ConnectionReset;
        let streams = listener.incoming().filter(|it| !it.as_ref().is_err_and(has_left));
        for stream in streams.map_while(Result::ok) {
            match owner::identify(&stream) {
                Peer::Owner => self.converse(stream)?,
                Peer::Stranger(who) => {
                    tracing::warn!("a debugger of another user ({who}) was refused");
                    continue;
                }
                // What it sent is not read. It counts as a debugger that has come and gone.
                Peer::Unknown => {}
            }
            // However the debugger left, it leaves no breakpoint behind.
            self.halt()?;
            (self.plan, self.hardware_breakpoints) = Default::default();
            self.go_on()?;
        }
        Ok(())
    }

    fn converse(&mut self, stream: TcpStream) -> Result<(), Over> {
        self.halt()?;
        self.signals.connected.store(true, Ordering::Relaxed);
        match GdbStub::new(stream).run_blocking::<EventLoop<EE>>(self) {
            Ok(DisconnectReason::Kill) => self.closing.store(true, Ordering::Relaxed),
            Err(error) if !error.is_connection_error() && !error.is_target_error() => {
                tracing::warn!("the debugger is cut off: {error}");
            }
            _ => {}
        }
        self.signals.connected.store(false, Ordering::Relaxed);
        Ok(())
    }

    fn halt(&mut self) -> Result<(), Over> {
        if !self.is_halted {
            self.signals.halt_wanted.store(true, Ordering::Relaxed);
            self.halts.recv().map_err(|_| Over)?;
            self.is_halted = true;
        }
        Ok(())
    }

    fn go_on(&mut self) -> Result<(), Over> {
        self.is_halted = false;
        self.signals.halt_wanted.store(false, Ordering::Relaxed);
        let mut plan = self.plan.clone();
        self.plan.is_backwards = false;
        plan.breakpoints.extend(&self.hardware_breakpoints);
        self.requests.send(Request::Resume(plan)).map_err(|_| Over)
    }

    fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut dyn Debuggee) -> T + Send + 'static,
    ) -> Result<T, Over> {
        let (reply, answer) = mpsc::channel();
        let request = Request::Ask(Box::new(move |debuggee| _ = reply.send(question(debuggee))));
        self.requests.send(request).map_err(|_| Over)?;
        answer.recv().map_err(|_| Over)
    }

    /// As [`Self::ask`], for a question that the machine may refuse.
    fn try_ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut dyn Debuggee) -> Option<T> + Send + 'static,
    ) -> TargetResult<T, Self> {
        self.ask(question).map_err(TargetError::Fatal)?.ok_or(TargetError::NonFatal)
    }

    fn stop_reason(&mut self, why: Why) -> Result<MultiThreadStopReason<u64>, Over> {
        self.is_halted = true;
        if let Why::Exited(status) = why {
            return Ok(MultiThreadStopReason::Exited(status));
        }
        let tid = tid(self.ask(|debuggee| debuggee.threads()[0].0)?);
        let signal = |signal| MultiThreadStopReason::SignalWithThread { tid, signal };
        Ok(match why {
            Why::Asked => signal(Signal::SIGINT),
            Why::Stepped => signal(Signal::SIGTRAP),
            Why::StartOfHistory => {
                MultiThreadStopReason::ReplayLog { tid: Some(tid), pos: ReplayLogPosition::Begin }
            }
            Why::Crashed | Why::Exited(_) => signal(Signal::SIGSEGV),
            Why::Breakpoint(address) if self.hardware_breakpoints.contains(&address) => {
                MultiThreadStopReason::HwBreak(tid)
            }
            Why::Breakpoint(_) => MultiThreadStopReason::SwBreak(tid),
            Why::Watched(Watchpoint { address, kind, .. }) => {
                let kind = match kind {
                    Watch::Read => WatchKind::Read,
                    Watch::Write => WatchKind::Write,
                    Watch::Access => WatchKind::ReadWrite,
                };
                MultiThreadStopReason::Watch { tid, kind, addr: address.into() }
            }
        })
    }
}

fn tid(thread: u32) -> Tid {
    Tid::new(thread as usize).unwrap_or(Tid::MIN)
}

fn watchpoint(address: u64, bytes: u64, kind: WatchKind) -> Watchpoint {
    let kind = match kind {
        WatchKind::Read => Watch::Read,
        WatchKind::Write => Watch::Write,
        WatchKind::ReadWrite => Watch::Access,
    };
    Watchpoint { address: address as u32, bytes: bytes as u32, kind }
}

struct EventLoop<const EE: bool>(PhantomData<Stub<EE>>);

impl<const EE: bool> BlockingEventLoop for EventLoop<EE> {
    type Target = Stub<EE>;
    type Connection = TcpStream;
    type StopReason = MultiThreadStopReason<u64>;

    fn wait_for_stop_reason(
        stub: &mut Stub<EE>,
        stream: &mut TcpStream,
    ) -> Result<Event<Self::StopReason>, WaitForStopReasonError<Over, io::Error>> {
        loop {
            let reason = match stub.halts.recv_timeout(LISTEN_EVERY) {
                Ok(why) => stub.stop_reason(why),
                Err(RecvTimeoutError::Disconnected) => Err(Over),
                Err(RecvTimeoutError::Timeout) => {
                    match waiting_byte(stream).map_err(WaitForStopReasonError::Connection)? {
                        Some(byte) => return Ok(Event::IncomingData(byte)),
                        None => continue,
                    }
                }
            };
            return reason.map(Event::TargetStopped).map_err(WaitForStopReasonError::Target);
        }
    }

    fn on_interrupt(stub: &mut Stub<EE>) -> Result<Option<Self::StopReason>, Over> {
        stub.signals.halt_wanted.store(true, Ordering::Relaxed);
        stub.is_halted.then(|| stub.stop_reason(Why::Asked)).transpose()
    }
}

fn waiting_byte(stream: &mut TcpStream) -> io::Result<Option<u8>> {
    let mut byte = [0];
    stream.set_nonblocking(true)?;
    let read = stream.read_exact(&mut byte);
    stream.set_nonblocking(false)?;
    match read {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        read => read.map(|()| Some(byte[0])),
    }
}

impl<const EE: bool> Target for Stub<EE> {
    type Arch = Mips<EE>;
    type Error = Over;

    fn base_ops(&mut self) -> BaseOps<'_, Self::Arch, Over> {
        BaseOps::MultiThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<breakpoints::BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_monitor_cmd(&mut self) -> Option<monitor_cmd::MonitorCmdOps<'_, Self>> {
        Some(self)
    }
}

impl<const EE: bool> threads::MultiThreadBase for Stub<EE> {
    fn read_registers(&mut self, registers: &mut Packed, tid: Tid) -> TargetResult<(), Self> {
        registers.bytes = self.try_ask(move |debuggee| debuggee.registers(tid.get() as u32))?;
        Ok(())
    }

    fn write_registers(&mut self, registers: &Packed, tid: Tid) -> TargetResult<(), Self> {
        let (bytes, thread) = (registers.bytes.clone(), tid.get() as u32);
        self.try_ask(move |it| (it.threads()[0].0 == thread).then(|| it.set_registers(&bytes))?)
    }

    fn read_addrs(&mut self, address: u64, out: &mut [u8], _: Tid) -> TargetResult<usize, Self> {
        let mut bytes = out.to_vec();
        let read = self.try_ask(move |it| it.peek(address as u32, &mut bytes).then_some(bytes))?;
        out.copy_from_slice(&read);
        Ok(out.len())
    }

    fn write_addrs(&mut self, address: u64, bytes: &[u8], _: Tid) -> TargetResult<(), Self> {
        let bytes = bytes.to_vec();
        self.try_ask(move |debuggee| debuggee.poke(address as u32, &bytes).then_some(()))
    }

    fn list_active_threads(&mut self, found: &mut dyn FnMut(Tid)) -> Result<(), Over> {
        self.ask(|it| it.threads())?.into_iter().map(|(id, _)| tid(id)).for_each(found);
        Ok(())
    }

    fn support_resume(&mut self) -> Option<threads::MultiThreadResumeOps<'_, Self>> {
        Some(self)
    }

    fn support_thread_extra_info(
        &mut self,
    ) -> Option<thread_extra_info::ThreadExtraInfoOps<'_, Self>> {
        Some(self)
    }
}

impl<const EE: bool> thread_extra_info::ThreadExtraInfo for Stub<EE> {
    fn thread_extra_info(&self, wanted: Tid, out: &mut [u8]) -> Result<usize, Over> {
        let thread = self.ask(|it| it.threads())?.into_iter().find(|&(id, _)| tid(id) == wanted);
        Ok(thread.and_then(|(_, text)| text.as_bytes().read(out).ok()).unwrap_or(0))
    }
}

/// The guest's kernel decides which thread runs, so all go on together.
impl<const EE: bool> threads::MultiThreadResume for Stub<EE> {
    fn resume(&mut self) -> Result<(), Over> {
        self.go_on()
    }

    fn clear_resume_actions(&mut self) -> Result<(), Over> {
        self.plan.step = None;
        Ok(())
    }

    fn set_resume_action_continue(&mut self, _: Tid, _: Option<Signal>) -> Result<(), Over> {
        Ok(())
    }

    fn support_single_step(&mut self) -> Option<threads::MultiThreadSingleStepOps<'_, Self>> {
        Some(self)
    }

    fn support_reverse_step(&mut self) -> Option<reverse_exec::ReverseStepOps<'_, Tid, Self>> {
        if EE { Some(self) } else { None }
    }

    fn support_reverse_cont(&mut self) -> Option<reverse_exec::ReverseContOps<'_, Tid, Self>> {
        if EE { Some(self) } else { None }
    }

    fn support_scheduler_locking(
        &mut self,
    ) -> Option<threads::MultiThreadSchedulerLockingOps<'_, Self>> {
        Some(self)
    }
}

impl<const EE: bool> threads::MultiThreadSingleStep for Stub<EE> {
    fn set_resume_action_step(&mut self, tid: Tid, _: Option<Signal>) -> Result<(), Over> {
        self.plan.step = Some(tid.get() as u32);
        Ok(())
    }
}

impl<const EE: bool> reverse_exec::ReverseStep<Tid> for Stub<EE> {
    fn reverse_step(&mut self, tid: Tid) -> Result<(), Over> {
        (self.plan.step, self.plan.is_backwards) = (Some(tid.get() as u32), true);
        self.go_on()
    }
}

impl<const EE: bool> reverse_exec::ReverseCont<Tid> for Stub<EE> {
    fn reverse_cont(&mut self) -> Result<(), Over> {
        (self.plan.step, self.plan.is_backwards) = (None, true);
        self.go_on()
    }
}

/// GDB asks for this to step over a breakpoint, and one instruction runs one thread anyway.
impl<const EE: bool> threads::MultiThreadSchedulerLocking for Stub<EE> {
    fn set_resume_action_scheduler_lock(&mut self) -> Result<(), Over> {
        Ok(())
    }
}

impl<const EE: bool> breakpoints::Breakpoints for Stub<EE> {
    fn support_sw_breakpoint(&mut self) -> Option<breakpoints::SwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_breakpoint(&mut self) -> Option<breakpoints::HwBreakpointOps<'_, Self>> {
        Some(self)
    }

    fn support_hw_watchpoint(&mut self) -> Option<breakpoints::HwWatchpointOps<'_, Self>> {
        Some(self)
    }
}

impl<const EE: bool> breakpoints::SwBreakpoint for Stub<EE> {
    fn add_sw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        self.plan.breakpoints.insert(address as u32);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        Ok(self.plan.breakpoints.remove(&(address as u32)))
    }
}

impl<const EE: bool> breakpoints::HwBreakpoint for Stub<EE> {
    fn add_hw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        self.hardware_breakpoints.insert(address as u32);
        Ok(true)
    }

    fn remove_hw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        Ok(self.hardware_breakpoints.remove(&(address as u32)))
    }
}

impl<const EE: bool> breakpoints::HwWatchpoint for Stub<EE> {
    fn add_hw_watchpoint(
        &mut self,
        at: u64,
        bytes: u64,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        self.plan.watchpoints.push(watchpoint(at, bytes, kind));
        Ok(true)
    }

    fn remove_hw_watchpoint(
        &mut self,
        at: u64,
        bytes: u64,
        kind: WatchKind,
    ) -> TargetResult<bool, Self> {
        let found = self.plan.watchpoints.iter().position(|it| *it == watchpoint(at, bytes, kind));
        Ok(found.map(|index| self.plan.watchpoints.remove(index)).is_some())
    }
}

impl<const EE: bool> monitor_cmd::MonitorCmd for Stub<EE> {
    fn handle_monitor_cmd(
        &mut self,
        command: &[u8],
        mut out: monitor_cmd::ConsoleOutput<'_>,
    ) -> Result<(), Over> {
        let command = String::from_utf8_lossy(command).trim().to_owned();
        out.write_raw(self.ask(move |debuggee| debuggee.monitor(&command))?.as_bytes());
        Ok(())
    }
}
