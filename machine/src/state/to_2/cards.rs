//! Version 1 to 2: memory cards and `host:`.

use twinstep_schema::{State, Value, ZERO};

/// The notes of version 2 for a page that a state has brought: an erased one, and one with data.
const ERASED: u8 = 0x41;
const DATA: u8 = 0x43;
/// One more than the largest card has, so that a larger count is refused without being allocated.
const TOO_MANY_PAGES: i128 = (1 << 18) + 1;

pub fn migrate(state: &mut State) {
    // A listing's position is now the number of names to pass over, after the empty name.
    state.add("bios::iop::io::Open", "last", "");
    // Version 1 has every page that is not erased, and does not say which the guest has seen.
    state.each("iop::sio2::card::Card", |card| {
        let mut notes = vec![ERASED; card.remove("pages").int().min(TOO_MANY_PAGES) as usize];
        let (mut flash, mut data) = (card.remove("flash"), Vec::new());
        flash.items().sort_by_key(|page| page["0"].int());
        for page in flash.items() {
            if let Some(note) = notes.get_mut(page["0"].int() as usize) {
                *note = DATA;
                data.append(page["1"].bytes());
            }
        }
        card.remove("file_has_ecc");
        card.add("notes", Value::Bytes(notes)).add("data", Value::Bytes(data));
        card.add("before_save", ZERO);
    });
}
