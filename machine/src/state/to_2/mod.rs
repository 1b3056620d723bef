//! The migration from version 1 of the machine's state to version 2.
//!
//! Types and fields have the names that `schema/1.txt` gives them.

mod board;
mod cards;
mod chips;
mod ee;
mod iop;
mod sound;

use twinstep_schema::State;

pub fn migrate(state: &mut State) {
    cards::migrate(state);
    chips::migrate(state);
    ee::migrate(state);
    iop::migrate(state);
    sound::migrate(state);
    // Last, so that the others find every part at its old path.
    board::migrate(state);
}
