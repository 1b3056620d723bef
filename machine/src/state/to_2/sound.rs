//! Version 1 to 2: the SPU2 and its drivers.

use twinstep_schema::{State, Value, ZERO};

pub fn migrate(state: &mut State) {
    state.add("spu2::Spu2", "written", ZERO);
    state.add("spu2::mixer::Core", "key_requests", ZERO);
    state.remove("spu2::transfer::Transfer", "finished");
    // A voice held its last four samples, the newest first. It now holds 16, the oldest first, and
    // the oldest of the four stands in for the rest.
    state.each("spu2::voice::Voice", |voice| {
        let mut history = voice.remove("history");
        let history = history.items();
        let sample = |age: usize| history.get(age.min(3)).cloned().unwrap_or(ZERO);
        voice.add("queue", Value::from((0..16).rev().map(sample).collect::<Vec<_>>()));
    });
}
