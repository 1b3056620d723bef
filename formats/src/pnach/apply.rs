//! Carrying patches out.

use super::{Action, Cpu, Group, Operator, Test};

/// A machine's memory, by virtual address and with no side effects.
pub trait PatchMemory {
    /// Returns whether all of it is memory.
    fn read(&mut self, cpu: Cpu, address: u32, out: &mut [u8]) -> bool;
    /// Called only for bytes that have been read and differ, so compiled code is rarely dropped.
    fn write(&mut self, cpu: Cpu, address: u32, bytes: &[u8]);
}

impl Group {
    /// Carries out the patches of one place. Returns the lines of those that missed memory.
    pub(super) fn apply(&self, place: u8, memory: &mut dyn PatchMemory) -> Vec<usize> {
        let mut missed = Vec::new();
        let mut skip = 0u32;
        for patch in self.patches.iter().filter(|patch| patch.place == place) {
            if skip > 0 && patch.extended_lines > 0 {
                skip = skip.saturating_sub(patch.extended_lines);
            } else if (Target { memory, cpu: patch.cpu }).run(&patch.action, &mut skip).is_none() {
                missed.push(patch.line);
            }
        }
        missed
    }
}

/// Each method gives `None` where there is no memory.
struct Target<'a> {
    memory: &'a mut dyn PatchMemory,
    cpu: Cpu,
}

impl Target<'_> {
    fn run(&mut self, action: &Action, skip: &mut u32) -> Option<()> {
        match *action {
            Action::Write { address, ref bytes } => self.put(address, bytes),
            Action::Change { address, width, operator, value } => {
                let old = self.get(address, width)?;
                let new = match operator {
                    Operator::Add => old.wrapping_add(value),
                    Operator::Or => old | value,
                    Operator::And => old & value,
                    Operator::Xor => old ^ value,
                };
                self.put(address, &new.to_le_bytes()[..width])
            }
            Action::Fill { address, count, stride, value, step } => (0..count).try_for_each(|n| {
                let value = value.wrapping_add(n.wrapping_mul(step));
                self.put(address.wrapping_add(n.wrapping_mul(stride)), &value.to_le_bytes())
            }),
            // A byte at a time, so that an overlapping copy repeats its start.
            Action::Copy { from, to, len } => (0..len).try_for_each(|n| {
                let byte = self.get(from.wrapping_add(n), 1)?;
                self.put(to.wrapping_add(n), &[byte as u8])
            }),
            Action::Indirect { mut address, ref offsets, width, value } => {
                for &offset in offsets {
                    match self.get(address, 4)? {
                        // The object does not exist yet.
                        pointer if pointer & 0x0fff_fffc == 0 => return Some(()),
                        pointer => address = pointer.wrapping_add(offset),
                    }
                }
                self.put(address, &value.to_le_bytes()[..width])
            }
            Action::Require { address, width, test, value, lines } => {
                let found = self.get(address, width);
                *skip = if found.is_some_and(|found| test.holds(found, value)) { 0 } else { lines };
                found.map(drop)
            }
            Action::Nothing => Some(()),
        }
    }

    fn get(&mut self, address: u32, width: usize) -> Option<u32> {
        let mut bytes = [0; 4];
        self.memory.read(self.cpu, address, &mut bytes[..width]).then(|| u32::from_le_bytes(bytes))
    }

    fn put(&mut self, mut address: u32, bytes: &[u8]) -> Option<()> {
        let mut old = [0; 64];
        for new in bytes.chunks(old.len()) {
            let old = &mut old[..new.len()];
            self.memory.read(self.cpu, address, old).then_some(())?;
            if old != new {
                self.memory.write(self.cpu, address, new);
            }
            address = address.wrapping_add(new.len() as u32);
        }
        Some(())
    }
}

impl Test {
    fn holds(self, found: u32, value: u32) -> bool {
        match self {
            Self::Equal => found == value,
            Self::Unequal => found != value,
            Self::Less => found < value,
            Self::Greater => found > value,
            Self::AndIsZero => found & value == 0,
            Self::AndIsNotZero => found & value != 0,
            Self::OrIsZero => found | value == 0,
            Self::OrIsNotZero => found | value != 0,
        }
    }
}
