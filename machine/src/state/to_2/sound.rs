//! Version 1 to 2: the SPU2 and its drivers.

use twinstep_schema::State;

pub fn migrate(_state: &mut State) {}
