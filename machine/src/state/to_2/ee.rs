//! Version 1 to 2: the EE, its kernel, timers and interrupts.

use twinstep_schema::{State, ZERO, json};

pub fn migrate(state: &mut State) {
    state.add("machine::intc::Intc", "polling", "No");
    state.add("ee::state::Core", "disabled_at", ZERO);
    state.add("iop::drive::Drive", "locale", json!({"region": "America", "language": "English"}));
    state.add("bios::ee::sif::Sif", "queued_until", ZERO);
    state.add("bios::ee::threads::Threads", "latest_id", ZERO);
    // No thread had its registers on its stack, so the kernel's own copy counts.
    state.add("bios::ee::threads::Thread", "frame", ZERO);
    state.add("bios::ee::threads::Thread", "wait_failed", ZERO);
    join_exception_tables(state.root["ee.memory.ram"].bytes());
}

/// A program's TLB refill routines had a table of their own in the kernel's memory.
fn join_exception_tables(ram: &mut [u8]) {
    const COMMON: usize = 0x1_5400;
    const REFILL: usize = 0x1_5480;
    for entry in [4, 8, 12] {
        let routine = REFILL + entry..REFILL + entry + 4;
        if ram.get(routine.clone()).is_some_and(|routine| routine != [0; 4]) {
            ram.copy_within(routine, COMMON + entry);
        }
    }
}
