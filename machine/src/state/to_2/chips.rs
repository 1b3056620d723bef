//! Version 1 to 2: the DMAC, the GS, the vector units and the IPU.

use twinstep_schema::State;

pub fn migrate(_state: &mut State) {}
