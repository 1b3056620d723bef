//! `.pnach` patches. The machine applies them itself, since a program that `LoadExecPS2` starts must
//! have its own before its first instruction. They are no part of a save state.

use std::collections::BTreeSet;

use twinstep_ee::Rewrite;
use twinstep_formats::pnach::{Cpu, Moment, PatchMemory, PatchSet, Selection};

use crate::{Machine, Processor};

#[derive(Clone)]
pub(crate) struct Patches {
    set: PatchSet,
    /// The files and lines that have been said to miss memory.
    told: BTreeSet<(String, usize)>,
}

impl Machine {
    /// The lines for a program's start apply when the next one starts, or at [`Self::apply_patches`].
    pub fn set_patches(&mut self, set: PatchSet) {
        self.patches = Some(Box::new(Patches { set, told: BTreeSet::new() }));
        self.renew_rewrites();
    }

    /// Gives the EE the `dpatch` lines of the program that is running.
    pub(crate) fn renew_rewrites(&mut self) {
        let rewrites = self.patches().into_iter().flat_map(Selection::rewrites);
        let rewrites = rewrites
            .map(|it| Rewrite { pattern: it.pattern.clone(), replacement: it.replacement.clone() });
        self.ee.core.set_rewrites(rewrites.collect());
    }

    /// The groups that apply to the program that is running.
    pub fn patches(&self) -> Option<Selection<'_>> {
        Some(self.patches.as_ref()?.set.for_program(self.crc()))
    }

    /// The CRC of the ELF that is running.
    pub fn crc(&self) -> Option<u32> {
        self.elf().map(|elf| elf.crc())
    }

    pub fn apply_patches(&mut self, moment: Moment) {
        let Some(mut patches) = self.patches.take() else { return };
        for (file, line) in patches.set.for_program(self.crc()).apply(moment, self) {
            if patches.told.insert((file.into(), line)) {
                tracing::warn!("{file}: line {line}: the address is not in the console's memory");
            }
        }
        self.patches = Some(patches);
    }
}

impl PatchMemory for Machine {
    fn read(&mut self, cpu: Cpu, address: u32, out: &mut [u8]) -> bool {
        self.peek(processor(cpu), address, out)
    }

    fn write(&mut self, cpu: Cpu, address: u32, bytes: &[u8]) {
        self.poke(processor(cpu), address, bytes);
    }
}

fn processor(cpu: Cpu) -> Processor {
    match cpu {
        Cpu::Ee => Processor::Ee,
        Cpu::Iop => Processor::Iop,
    }
}
