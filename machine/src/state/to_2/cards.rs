//! Version 1 to 2: memory cards and `host:`.

use twinstep_schema::State;

pub fn migrate(_state: &mut State) {}
