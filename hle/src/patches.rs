//! Giving the machine a run's `.pnach` patches, and saying which of them will do nothing.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use twinstep_formats::Pnach;
use twinstep_formats::pnach::{Moment, PatchSet};
use twinstep_machine::Machine;

use crate::Notice;

pub fn load(files: &[PathBuf], chosen: &[String]) -> Result<Option<PatchSet>> {
    let files = files.iter().map(Pnach::open).collect::<Result<Vec<_>, _>>()?;
    let set = PatchSet::new(files, chosen).map_err(|cause| anyhow!("--patch-group: {cause}"))?;
    Ok((!set.files().is_empty()).then_some(set))
}

/// As in PCSX2, a save state is past its program's start, so the lines for that do not apply to it.
pub fn start(set: PatchSet, machine: &mut Machine, at_state: bool) -> Vec<Notice> {
    let crc = machine.crc();
    let mut warnings = Vec::new();
    for file in set.files() {
        warnings.extend_from_slice(&file.warnings);
        if let Some(wanted) = file.crc.filter(|_| !file.is_for(crc)) {
            warnings.push(format!(
                "{}: it is named for the program whose CRC is {wanted:08X}, and this one's is \
                 {:08X}; it applies only if the game starts that program",
                file.file,
                crc.unwrap_or(0),
            ));
        }
    }
    let (selection, names) = (set.for_program(crc), set.names(crc));
    if !names.is_empty() && selection.groups().all(|(_, group)| group.name.is_none()) {
        let names = names.join(", ");
        warnings
            .push(format!("no named group of the patches applies; --patch-group picks: {names}"));
    }
    if at_state && selection.needs_start() {
        warnings
            .push("patch=0 and patch=3 lines apply to no save state: it keeps what it had".into());
    }
    machine.set_patches(set);
    if !at_state {
        machine.apply_patches(Moment::Start);
    }
    warnings.into_iter().map(Notice::Warning).collect()
}
