//! Version 1 to 2: the DMAC, the GS, the vector units and the IPU.

use twinstep_schema::{State, ZERO};

pub fn migrate(state: &mut State) {
    state.add("machine::dmac::Dmac", "ring_empty_raised", ZERO);
    state.add("gs::Gs", "open_page", ZERO);
    state.add("gs::Gs", "restarts", false);
    state.add("gs::paths::Gif", "gs_fifo", ZERO);
    state.add("gs::paths::Gif", "window_end", ZERO);

    // The GS's sync came with the start of the blank, so in a blank it is past.
    state.remove("machine::video::Beam", "odd_field");
    state.add("machine::video::Beam", "before_sync", false);

    // SMODE1 and SYNCV become what SetGsCrt writes for the mode.
    state.each("gs::privileged::Privileged", |gs| {
        let (mode, interlaced) = (gs["mode"].int(), gs["smode2"].int() & 1);
        let cmod = match mode {
            1 | 3 | 0x73 | 0x83 => 3,
            0x1a..=0x53 => 0,
            _ => 2,
        };
        gs.add("smode1", cmod << 13).add("syncv", interlaced);
    });

    // What a download had put in VIF1's FIFO is read from the GS again.
    let held = state.root["board.transfers"].remove("download").items().len();
    let done = &mut state.root["board.gs.transfer.bytes_done"];
    *done = (done.int() - 16 * held as i128).max(0).into();
}
