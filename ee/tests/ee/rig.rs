//! A processor on a toy bus.

use std::hash::Hasher;

use rustc_hash::FxHasher;
use twinstep_ee::{Backend, Bus, Core, Ee, Exit, Timing, host_call};
use twinstep_vu::{Unit, Vu};

pub const CODE: u32 = 0x10_0000;
pub const DATA: u32 = 0x20_0000;
/// Its word at +0 is steady, +0x10 is the clock, +0x20 sets the interrupt lines, +0x30 lowers the
/// deadline, and +0x40 writes into the code as a DMA transfer would.
pub const DEVICE: u32 = 0x1000_0000;
pub const BACKENDS: [Backend; 2] = [Backend::Interpreter, Backend::Recompiler];
pub const TIMINGS: [Timing; 2] = [Timing::Pipeline, Timing::Full];

pub struct Device {
    pub steady: u32,
    /// Covers every access with an effect, with its time and origin.
    pub log: u64,
    pub vu1: Vu,
    /// Events that are taken in passing come this often, until `last_event`.
    pub event_period: u64,
    pub last_event: u64,
}

impl Device {
    fn note(&mut self, core: &Core, paddr: u32, value: u128) {
        let mut hasher = FxHasher::with_seed(self.log as usize);
        hasher.write_u128(value ^ u128::from(core.cycle) << 64 ^ u128::from(core.regs.pc));
        hasher.write_u32(paddr);
        self.log = hasher.finish();
    }
}

impl Bus for Device {
    fn read(&mut self, core: &mut Core, paddr: u32, _bytes: u32) -> u128 {
        if self.steady(paddr) {
            return self.steady.into();
        }
        self.note(core, paddr, 0);
        core.cycle.into()
    }

    fn write(&mut self, core: &mut Core, paddr: u32, _bytes: u32, value: u128) {
        self.note(core, paddr, value);
        match paddr & 0x70 {
            0x00 => self.steady = value as u32,
            0x20 => core.set_interrupt_lines(value & 1 != 0, value & 2 != 0),
            0x30 => core.deadline = core.deadline.min(core.cycle + value as u64 % 64),
            0x40 => {
                let at = CODE as usize + (value as usize & 0x1fc);
                core.memory.ram_mut(at..at + 4).fill(0);
            }
            0x50 => core.cycle += value as u64 % 100,
            _ => core.cpcond0 = value & 1 != 0,
        }
    }

    fn steady(&self, paddr: u32) -> bool {
        paddr == DEVICE
    }

    /// Half of the events also do what a store to the device would, and some write to `DATA`.
    fn pass_events(&mut self, core: &mut Core) {
        if core.cycle < self.last_event {
            core.deadline = self.last_event.min(core.cycle + self.event_period);
            self.note(core, 0, 0);
            if let offset @ (0x00 | 0x20 | 0x40 | 0x60) = self.log as u32 & 0x70 {
                self.write(core, DEVICE + offset, 4, u128::from(self.log >> 32));
            } else if self.log & 0x70 == 0x10 {
                let word = (self.log >> 32 & 1) as u32;
                let at = DATA as usize + (self.log >> 40 & 0xc) as usize;
                core.memory.ram_mut(at..at + 4).copy_from_slice(&word.to_le_bytes());
            }
        }
    }

    fn vu1(&mut self) -> &mut Vu {
        &mut self.vu1
    }

    fn start_vu1(&mut self, core: &mut Core, pair_index: u32) {
        self.note(core, 0, pair_index.into());
    }
}

pub struct Rig {
    pub ee: Ee,
    pub bus: Device,
}

impl Rig {
    /// Each exception vector makes a host call with its own offset.
    pub fn new(backend: Backend, timing: Timing) -> Self {
        let mut ee = Ee::new();
        ee.set_backend(backend);
        ee.set_timing(timing);
        ee.core.map_like_kernel();
        ee.core.always_compile = true;
        ee.core.vu0.set_recompiler(false);
        let bus =
            Device { steady: 0, log: 0, vu1: Vu::new(Unit::Vu1), event_period: 0, last_event: 0 };
        let mut rig = Self { ee, bus };
        for vector in [0, 0x180, 0x200] {
            rig.write(0x8000_0000 + vector, &[host_call(vector)]);
        }
        rig
    }

    pub fn write(&mut self, vaddr: u32, words: &[u32]) {
        self.ee.core.write_bytes(vaddr, bytemuck::cast_slice(words)).unwrap();
    }

    pub fn run_for(&mut self, cycles: u64) -> Exit {
        self.ee.core.deadline = self.ee.core.cycle + cycles;
        self.ee.run(&mut self.bus)
    }

    /// All state but memory.
    pub fn hash(&self) -> u64 {
        let mut hasher = FxHasher::with_seed(self.bus.log as usize);
        self.ee.core.hash_processor(&mut hasher);
        hasher.finish()
    }
}

/// The host call that ends a test's program.
pub const DONE: u32 = 1;

impl Rig {
    /// Puts `program` at `CODE`, followed by the `DONE` call, and points `pc` at it.
    pub fn load(&mut self, program: &[u32]) {
        self.write(CODE, &[program, &[host_call(DONE)]].concat());
        self.ee.core.regs.pc = CODE;
    }

    pub fn run(&mut self, program: &[u32]) -> Exit {
        self.load(program);
        self.run_for(1_000_000)
    }

    pub fn finish(&mut self, program: &[u32]) {
        assert_eq!(self.run(program), Exit::HostCall(DONE));
    }

    pub fn get(&self, register: i32) -> u32 {
        self.ee.core.regs.get(register as usize) as u32
    }

    pub fn set(&mut self, register: i32, value: u32) {
        self.ee.core.regs.set_word(register as usize, value);
    }
}

/// One on each back end.
pub fn rigs(timing: Timing) -> [Rig; 2] {
    BACKENDS.map(|backend| Rig::new(backend, timing))
}
