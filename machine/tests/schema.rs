//! The machine's saved state against its declared schemas. A program of its own, to build quickly.

use twinstep_machine::{HOST_LAYER, MACHINE, STARTING_FILES, Saved, StartingFiles};

#[test]
fn the_machine_matches_its_schema_and_every_change_has_a_migration() {
    twinstep_schema::check::<Saved>(&MACHINE, "schema/2.txt");
}

#[test]
fn the_layer_and_a_recording_s_files_match_their_schemas() {
    twinstep_schema::check::<twinstep_bios::host::Layer>(&HOST_LAYER, "schema/host-1.txt");
    twinstep_schema::check::<StartingFiles>(&STARTING_FILES, "schema/starting-files-1.txt");
}

#[test]
fn a_state_s_picture_matches_its_schema() {
    use twinstep_machine::{PICTURE, Thumbnail};
    twinstep_schema::check::<Thumbnail>(&PICTURE, "schema/picture-1.txt");
}
