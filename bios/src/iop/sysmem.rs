//! `sysmem`: RAM in pages of 256 bytes, first fit from the bottom or from the top.
//!
//! Some games overrun a block, harmlessly in the console's layout, which ours cannot copy. So each
//! block is followed by *slack*, unused pages, for as long as this kernel has more free memory than
//! Sony's would: the *surplus*.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::arena::{Arena, Place};
use super::builtin::{Library, Module, exports};
use super::layout::{KERNEL_END, KERNEL_START, RAM_SIZE, USER_END};
use super::sys::{OK, Outcome, Sys, done};
use super::{error, libc};

pub const PAGE: u32 = 256;

/// The guard with which rickgaiser/neutrino runs .hack//Infection in a changed layout.
const SLACK: u32 = 2048;
/// The last of the surplus goes out a page at a time, so that late blocks get some too.
const RESERVE: u32 = 16 << 10;

/// Marks a gap in the answers of `QueryBlockTopAddress` and `QueryBlockSize`.
const FREE: u32 = 1 << 31;

pub static MODULE: Module = Module {
    file: "SYSMEM",
    name: "System_Memory_Manager",
    libraries: &[Library {
        name: "sysmem",
        version: 0x102,
        exports: exports![
            4 "AllocSysMemory" => allocate,
            5 "FreeSysMemory" => free,
            6 "QueryMemSize" => |_| done(RAM_SIZE),
            7 "QueryMaxFreeMemSize" => |sys| done(sys.k.memory.user.gaps().map(|gap| gap.1).max().unwrap_or(0)),
            8 "QueryTotalFreeMemSize" => |sys| done(sys.k.memory.user.free_bytes()),
            9 "QueryBlockTopAddress" => |sys| query(sys, |start, _| start),
            10 "QueryBlockSize" => |sys| query(sys, |_, size| size),
            14 "Kprintf" => libc::stdio::printf,
            // Kprintf always reaches the terminal, wherever a debugging module would send it.
            15 "KprintfSet" => |_| OK,
        ],
    }],
    ..Module::EMPTY
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    pub user: Arena,
    kernel: Arena,
    /// Which blocks of `user` are slack.
    slack: BTreeSet<u32>,
    /// How many bytes of slack there may be in all.
    pub surplus: u32,
}

impl Default for Memory {
    fn default() -> Self {
        let mut user = Arena::new(0, RAM_SIZE);
        user.allocate(KERNEL_END, Place::Low);
        user.allocate(RAM_SIZE - USER_END, Place::High);
        Self {
            user,
            kernel: Arena::new(KERNEL_START, KERNEL_END),
            slack: BTreeSet::new(),
            surplus: 0,
        }
    }
}

/// The most KiB that Sony's kernels of about this release leave free, rounded up
/// (rickgaiser/neutrino, lab/cdvd/RESULTS.md).
fn free_on_a_console(release: Option<u32>) -> u32 {
    match release {
        None => 1773,
        Some(..1500) => 1791,
        Some(1500..2200) => 1775,
        Some(2200..2340) => 1743,
        Some(2340..2600) => 1728,
        Some(2600..2800) => 1779,
        Some(2800..) => 1749,
    }
}

impl Memory {
    /// Measures the surplus, once the kernel of `release` has all that it needs.
    pub fn count_surplus(&mut self, release: Option<u32>) {
        self.surplus = self.user.free_bytes().saturating_sub(free_on_a_console(release) << 10);
    }

    /// Memory as `AllocSysMemory` gives it.
    pub fn allocate(&mut self, size: u32, place: Place) -> Option<u32> {
        self.allocate_with_slack(size, place, SLACK)
    }

    /// Stacks are many, and grow away from their slack, so they get little.
    pub fn allocate_stack(&mut self, size: u32) -> Option<u32> {
        self.allocate_with_slack(size, Place::High, PAGE)
    }

    /// Room among the built-in modules, for a module that takes the place of one.
    pub fn allocate_in_kernel(&mut self, size: u32) -> Option<u32> {
        self.kernel.allocate(size.checked_next_multiple_of(16)?, Place::Low)
    }

    fn size_of(&self, block: u32) -> u32 {
        self.user.size_of(block).unwrap_or(0)
    }

    fn allocate_with_slack(&mut self, size: u32, place: Place, wanted: u32) -> Option<u32> {
        let size = size.checked_next_multiple_of(PAGE)?;
        let Some(first_fit) = self.user.allocate(size, place) else {
            return self.allocate_over_slack(size, place);
        };
        // Slack never moves a block to another gap, so it wastes no more than it takes.
        self.user.free(first_fit);
        let (start, length, _) = self.user.span(first_fit)?;
        let room = match place {
            Place::High => length - size,
            Place::Low | Place::At(_) => start + length - first_fit - size,
        };
        let spent: u32 = self.slack.iter().map(|&slack| self.size_of(slack)).sum();
        let left = self.surplus.saturating_sub(spent) / PAGE * PAGE;
        let slack = if left > RESERVE { wanted } else { PAGE }.min(left).min(room);
        let address = if matches!(place, Place::High) { first_fit - slack } else { first_fit };
        self.user.allocate(size, Place::At(address));
        self.slack.extend(self.user.allocate(slack, Place::At(address + size)));
        Some(address)
    }

    /// Gives up the slack that is in a block's way.
    fn allocate_over_slack(&mut self, size: u32, place: Place) -> Option<u32> {
        let sizes: Vec<_> = self.slack.iter().map(|&slack| (slack, self.size_of(slack))).collect();
        for &(slack, _) in &sizes {
            self.user.free(slack);
        }
        let address = self.user.allocate(size, place);
        let restore = |(slack, size)| self.user.allocate(size, Place::At(slack));
        self.slack = sizes.into_iter().filter_map(restore).collect();
        address
    }

    pub fn free(&mut self, address: u32) -> bool {
        let end = address.wrapping_add(self.size_of(address));
        let is_guests = (KERNEL_END..USER_END).contains(&address) && !self.slack.contains(&address);
        let freed = is_guests && self.user.free(address);
        if freed && self.slack.remove(&end) {
            self.user.free(end);
        }
        freed
    }

    /// Frees any block, in the kernel's area or outside it.
    pub fn release(&mut self, address: u32) {
        if !self.kernel.free(address) {
            self.free(address);
        }
    }
}

impl Sys<'_> {
    /// Zeroed, quadword-aligned RAM for a built-in module, away from guest allocations while there
    /// is room. It lasts until the next reboot.
    pub fn kernel_memory(&mut self, size: u32) -> u32 {
        let size = size.max(1).next_multiple_of(16);
        let memory = &mut self.k.memory;
        let own = memory.kernel.allocate(size, Place::Low);
        let Some(address) = own.or_else(|| memory.allocate(size, Place::High)) else {
            self.halt("no memory is left for the kernel");
            return KERNEL_END;
        };
        self.bytes_mut(address, size).fill(0);
        address
    }
}

/// The place that one of `AllocSysMemory`'s modes asks for.
pub fn place(mode: u32, address: u32) -> Option<Place> {
    match mode {
        0 => Some(Place::Low),
        1 => Some(Place::High),
        2 if address.is_multiple_of(PAGE) => Some(Place::At(address)),
        _ => None,
    }
}

fn allocate(sys: &mut Sys) -> Outcome {
    let [mode, size, address] = sys.args();
    done(place(mode, address).and_then(|place| sys.k.memory.allocate(size, place)).unwrap_or(0))
}

fn free(sys: &mut Sys) -> Outcome {
    let address = sys.arg(0);
    if sys.k.memory.free(address) { OK } else { Err(error::ERROR) }
}

fn query(sys: &Sys, pick: fn(u32, u32) -> u32) -> Outcome {
    let (start, size, free) = sys.k.memory.user.span(sys.arg(0)).ok_or(error::ERROR)?;
    done(pick(start, size) | if free { FREE } else { 0 })
}
