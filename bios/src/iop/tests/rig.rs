//! An IOP with its kernel, and guest functions made to order.

use twinstep_iop::{IOP_HZ, Iop};

use super::ee::Ee;
use crate::host::Host;
use crate::iop::arena::Place;
use crate::iop::memory::bytes_of;
use crate::iop::sys::{Callback, Sys};
use crate::iop::{IopKernel, Step, builtin};

pub const MILLISECOND: u64 = IOP_HZ / 1000;
const SLICE: u64 = 2048;
const FIELD: u64 = IOP_HZ / 60;
const BLANK: u64 = FIELD / 12;

const ZERO: u32 = 0;
const V0: u32 = 2;
const A0: u32 = 4;
const T0: u32 = 8;
const T1: u32 = 9;
const SP: u32 = 29;
const RA: u32 = 31;
pub const JR_RA: u32 = 0x03e0_0008;

fn immediate(opcode: u32, rt: u32, offset: u32, rs: u32) -> u32 {
    opcode << 26 | rs << 21 | rt << 16 | offset & 0xffff
}

fn li(register: u32, value: u32) -> [u32; 2] {
    [immediate(0xf, register, value >> 16, ZERO), immediate(0xd, register, value, register)]
}

fn sw(register: u32, offset: u32, base: u32) -> u32 {
    immediate(0x2b, register, offset, base)
}

fn lw(register: u32, offset: u32, base: u32) -> u32 {
    immediate(0x23, register, offset, base)
}

fn addiu(register: u32, source: u32, value: i32) -> u32 {
    immediate(9, register, value as u32, source)
}

/// A guest function. It records how often it has run, its arguments and its callees' results.
#[derive(Clone, Copy)]
pub struct Function {
    pub address: u32,
    record: u32,
}

/// A kernel function by name, and its arguments.
pub type Call<'a> = (&'a str, &'a [u32]);

pub struct Rig {
    pub k: IopKernel,
    pub iop: Iop,
    pub host: Host,
    pub ee: Ee,
    /// Saves and restores the kernel between any two slices.
    pub reloading: bool,
    /// The free part of the memory that holds generated code and data.
    next: u32,
}

impl Rig {
    pub fn new() -> Self {
        let mut iop = Iop::new();
        let k = IopKernel::new(&mut iop);
        Self { k, iop, host: Host::default(), ee: Ee::default(), reloading: false, next: 0 }
    }

    pub fn sys(&mut self) -> Sys<'_> {
        Sys { k: &mut self.k, iop: &mut self.iop, host: &mut self.host }
    }

    /// To be called after a reboot.
    pub fn forget_memory(&mut self) {
        self.next = 0;
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> u32 {
        if self.next == 0 {
            self.next = self.k.memory.allocate(0x2_0000, Place::At(0x10_0000)).unwrap();
        }
        let address = self.next;
        self.next += (bytes.len() as u32 + 1).next_multiple_of(16);
        self.sys().put_bytes(address, bytes);
        address
    }

    pub fn data(&mut self, words: &[u32]) -> u32 {
        self.bytes(&bytes_of(words))
    }

    pub fn text(&mut self, text: &str) -> u32 {
        self.bytes(text.as_bytes())
    }

    pub fn buffer(&mut self, size: usize) -> u32 {
        self.bytes(&vec![0; size])
    }

    pub fn word(&mut self, address: u32) -> u32 {
        self.sys().word(address)
    }

    pub fn words<const N: usize>(&mut self, address: u32) -> [u32; N] {
        self.sys().words(address)
    }

    pub fn string(&mut self, address: u32) -> String {
        self.sys().string(address)
    }

    pub fn printed(&mut self) -> String {
        String::from_utf8(std::mem::take(&mut self.host.console)).unwrap()
    }

    pub fn export(&mut self, name: &str) -> u32 {
        let mut all = builtin::libraries().flat_map(|l| l.exports.iter().map(move |e| (l, e)));
        let (library, export) = all.find(|(_, export)| export.name == name).expect(name);
        self.sys().export_address(library.name, export.ordinal).expect(name)
    }

    /// A function that makes `calls` and returns `result`.
    pub fn function(&mut self, calls: &[Call], result: u32) -> Function {
        let calls: Vec<_> = calls.iter().map(|&(name, args)| (self.export(name), args)).collect();
        self.function_calling(&calls, result)
    }

    pub fn function_calling(&mut self, calls: &[(u32, &[u32])], result: u32) -> Function {
        let record = self.buffer(20 + 4 * calls.len());
        let mut code = vec![addiu(SP, SP, -56), sw(RA, 48, SP)];
        code.extend(li(T0, record));
        code.extend((0..4).map(|index| sw(A0 + index, 4 + 4 * index, T0)));
        for (index, &(function, args)) in (0..).zip(calls) {
            for (place, &value) in (0..).zip(args) {
                code.extend(li(if place < 4 { A0 + place } else { T0 }, value));
                code.extend((place >= 4).then(|| sw(T0, 4 * place, SP)));
            }
            code.extend([0x0c00_0000 | function >> 2 & 0x03ff_ffff, 0]);
            code.extend(li(T0, record));
            code.push(sw(V0, 20 + 4 * index, T0));
        }
        code.extend([lw(T1, 0, T0), lw(RA, 48, SP), addiu(T1, T1, 1), sw(T1, 0, T0)]);
        code.extend(li(V0, result));
        code.extend([JR_RA, addiu(SP, SP, 56)]);
        Function { address: self.data(&code), record }
    }

    /// How often it has run to its end.
    pub fn runs(&mut self, function: Function) -> u32 {
        self.word(function.record)
    }

    pub fn arguments(&mut self, function: Function) -> [u32; 4] {
        self.words(function.record + 4)
    }

    pub fn result(&mut self, function: Function, call: u32) -> i32 {
        self.word(function.record + 20 + 4 * call) as i32
    }

    /// Runs a function on a new thread, and gives the thread.
    pub fn spawn(&mut self, function: Function, priority: u32) -> u32 {
        let call = Step::Call(Callback { function: function.address, ..Callback::default() });
        let mut sys = self.sys();
        let id = sys.spawn("test", priority, 0x800, call);
        if !sys.k.interrupts.active {
            sys.schedule(false);
        }
        id
    }

    /// Starts a call that is expected to wait.
    pub fn begin(&mut self, priority: u32, name: &str, args: &[u32]) -> Function {
        let function = self.function(&[(name, args)], 0);
        self.spawn(function, priority);
        self.run(MILLISECOND / 4);
        function
    }

    /// The result of a call from [`Self::begin`], if it has ended.
    pub fn ended(&mut self, call: Function) -> Option<i32> {
        self.run(MILLISECOND / 4);
        (self.runs(call) != 0).then(|| self.result(call, 0))
    }

    /// Makes the calls on one thread at priority 50.
    pub fn calls<const N: usize>(&mut self, calls: [Call; N]) -> [i32; N] {
        let function = self.function(&calls, 0);
        self.spawn(function, 50);
        self.run_until(|rig| rig.runs(function) != 0);
        std::array::from_fn(|index| self.result(function, index as u32))
    }

    pub fn call(&mut self, name: &str, args: &[u32]) -> i32 {
        self.calls([(name, args)])[0]
    }

    /// Makes the calls in an interrupt handler.
    pub fn interrupt_calls<const N: usize>(&mut self, calls: [Call; N]) -> [i32; N] {
        let function = self.function(&calls, 0);
        self.sys()
            .after(1, Step::Call(Callback { function: function.address, ..Callback::default() }));
        self.run_until(|rig| rig.runs(function) != 0);
        std::array::from_fn(|index| self.result(function, index as u32))
    }

    /// Calls one of the `Create` functions with a struct.
    pub fn create(&mut self, name: &str, fields: &[u32]) -> u32 {
        let parameters = self.data(fields);
        let id = self.call(name, &[parameters]);
        assert!(id > 0, "{name} gave {id}");
        id as u32
    }

    /// Calls one of the `Refer` functions.
    pub fn refer<const N: usize>(&mut self, name: &str, id: u32) -> [u32; N] {
        let info = self.buffer(128);
        assert_eq!(self.call(name, &[id, info, 128]), 0, "{name}");
        self.words(info)
    }

    pub fn slice(&mut self) {
        let before = self.iop.cycle;
        self.k.run(&mut self.iop, &mut self.host, (before / SLICE + 1) * SLICE);
        let crossed = |phase: u64| (before + phase) / FIELD != (self.iop.cycle + phase) / FIELD;
        if let Some(start) =
            [true, false].into_iter().find(|&start| crossed(if start { BLANK } else { 0 }))
        {
            self.iop.vblank(start);
        }
        self.ee.exchange(&mut self.iop);
        if self.reloading {
            self.k = twinstep_schema::decode(&twinstep_schema::to_bytes(&self.k)).unwrap();
        }
    }

    pub fn run(&mut self, cycles: u64) {
        let end = self.iop.cycle + cycles;
        self.run_until(|rig| rig.iop.cycle >= end);
    }

    pub fn run_until(&mut self, mut done: impl FnMut(&mut Self) -> bool) {
        let end = self.iop.cycle + 10 * IOP_HZ;
        while !done(self) {
            assert_eq!(self.k.crash(), None);
            assert!(self.iop.cycle < end, "stuck: {:#?}", self.k.describe_threads(&self.iop));
            self.slice();
        }
    }

    /// Reboots with an image that holds these files and has the mark of `release`.
    pub fn reboot_with(&mut self, release: u32, files: &[(&str, &[u8])]) {
        let mark = format!("PsIIsysmem  {release}");
        let image = super::irx::image(&[files, &[("SYSMEM", mark.as_bytes())]].concat());
        let _folder = self.host_folder(&[("IOPRP.IMG", &image)]);
        self.reboot("rom0:UDNL host:IOPRP.IMG");
    }

    /// A new folder as `host:`.
    pub fn host_folder(&mut self, files: &[(&str, &[u8])]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, contents) in files {
            std::fs::write(folder.path().join(name), contents).unwrap();
        }
        self.host.files = crate::host::Files::new(folder.path(), crate::host::Writes::ToFolder);
        folder
    }
}

/// Bytes with no short period.
pub fn pattern(length: usize) -> Vec<u8> {
    (0..length as u32).map(|index| (index.wrapping_mul(2654435761) >> 24) as u8).collect()
}
