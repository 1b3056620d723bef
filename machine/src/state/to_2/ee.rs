//! Version 1 to 2: the EE, its kernel, timers and interrupts.

use twinstep_schema::State;

pub fn migrate(state: &mut State) {
    state.add("machine::intc::Intc", "polling", "No");
}
