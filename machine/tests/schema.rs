//! The machine's saved state against its declared schemas. A program of its own, to build quickly.

use twinstep_machine::{MACHINE, Saved};

#[test]
fn the_machine_matches_its_schema_and_every_change_has_a_migration() {
    twinstep_schema::check::<Saved>(&MACHINE, "schema/2.txt");
}
