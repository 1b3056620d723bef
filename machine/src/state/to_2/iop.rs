//! Version 1 to 2: the IOP and its kernel.

use twinstep_schema::{State, ZERO};

pub fn migrate(state: &mut State) {
    // Blocks get slack from the next reboot on.
    state.add("bios::iop::sysmem::Memory", "slack", ZERO);
    state.add("bios::iop::sysmem::Memory", "surplus", ZERO);

    state.add("bios::iop::cdvd::State", "guest_stream", ZERO);
    state.add("bios::iop::cdvd::State", "stream_callbacks", ZERO);
    // A running program is not told of a new disc.
    state.add("bios::iop::cdvd::State", "tray_checked", true);

    state.add("iop::drive::registers::Registers", "speed", ZERO);
}
