//! `.pnach` patches on a running machine.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use twinstep_formats::Pnach;
use twinstep_formats::pnach::{Cpu, Group, Moment, PatchMemory};
use twinstep_machine::Machine;

#[derive(Default)]
pub struct Patches {
    /// Each with its file's name.
    groups: Vec<(String, Group)>,
    /// The groups and lines that have been said to miss memory.
    told: BTreeSet<(usize, usize)>,
}

impl Patches {
    /// Patches outside any group always apply. With no `chosen` groups, all do.
    pub fn load(files: &[PathBuf], chosen: &[String]) -> Result<Self> {
        let mut groups = Vec::new();
        for path in files {
            let pnach = Pnach::open(path)?;
            pnach.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            groups
                .extend(pnach.groups.into_iter().map(|group| (path.display().to_string(), group)));
        }
        let names: Vec<_> = groups.iter().filter_map(|(_, group)| group.name.clone()).collect();
        let has = |list: &[String], name: &str| list.iter().any(|n| n.eq_ignore_ascii_case(name));
        if let Some(missing) = chosen.iter().find(|name| !has(&names, name)) {
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            bail!("--patch-group: the patches have no group `{missing}`; they have {known}");
        }
        if !chosen.is_empty() {
            groups.retain(|(_, group)| group.name.as_ref().is_none_or(|name| has(chosen, name)));
        } else if names.len() > 1 {
            tracing::info!("applying every group ({}); --patch-group picks", names.join(", "));
        }
        Ok(Self { groups, told: BTreeSet::new() })
    }

    pub fn apply(&mut self, moment: Moment, machine: &mut Machine) {
        for (index, (file, group)) in self.groups.iter().enumerate() {
            for line in group.apply(moment, &mut Memory(machine)) {
                if self.told.insert((index, line)) {
                    tracing::warn!(
                        "{file}: line {line}: the address is not in the console's memory"
                    );
                }
            }
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().map(|(_, group)| group)
    }
}

struct Memory<'a>(&'a mut Machine);

impl PatchMemory for Memory<'_> {
    fn read(&mut self, cpu: Cpu, address: u32, out: &mut [u8]) -> bool {
        self.0.peek(processor(cpu), address, out)
    }

    fn write(&mut self, cpu: Cpu, address: u32, bytes: &[u8]) {
        self.0.poke(processor(cpu), address, bytes);
    }
}

fn processor(cpu: Cpu) -> twinstep_machine::Processor {
    match cpu {
        Cpu::Ee => twinstep_machine::Processor::Ee,
        Cpu::Iop => twinstep_machine::Processor::Iop,
    }
}
