//! Version 1 to 2: the machine as a whole.

use twinstep_schema::State;

pub fn migrate(state: &mut State) {
    state.add("machine::state::Identity", "drive", "Unknown");
}
