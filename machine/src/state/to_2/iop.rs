//! Version 1 to 2: the IOP and its kernel.

use twinstep_schema::State;

pub fn migrate(_state: &mut State) {}
