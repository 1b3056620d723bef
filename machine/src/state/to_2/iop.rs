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
    state.add("bios::iop::cdvd::State", "numbers_as_the_image", true);
    state.add("bios::iop::cdvd::command::Command", "spindle", ZERO);
    state.add("bios::iop::cdvd::stream::Stream", "spindle", ZERO);

    state.add("bios::iop::sif::command::State", "table", ZERO);

    state.add("iop::Iop", "ilink", ZERO);
    state.add("iop::drive::mechanism::Mechanism", "arrival", ZERO);
    state.add("iop::drive::mechanism::Mechanism", "spindle", ZERO);
    for field in ["error_register", "failed", "past_status"] {
        state.add("iop::drive::registers::Registers", field, ZERO);
    }
}
