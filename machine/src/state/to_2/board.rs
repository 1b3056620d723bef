//! Version 1 to 2: the machine as a whole.

use twinstep_schema::State;

pub fn migrate(state: &mut State) {
    state.add("machine::state::Identity", "drive", "Unknown");
    let iop_kernel = state.root["board"].remove("iop_kernel");
    state.root.add("iop_kernel", iop_kernel);
}
