//! One call with everything that it reads, so that it can be run again anywhere: a case file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use twinstep_ee::{Core, GPR_NAMES, Vu0State};

use super::Check;
use crate::abi::Results;
use crate::memory::{Journal, Span};
use crate::stored::{self, Format, Hex};
use crate::twin::stubs::{Stub, Stubs};
use crate::{Error, Result};

const FORMAT: Format = Format { name: "twinstep-cases", version: 2, what: "case file" };

/// The contents of a case file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CaseFile {
    pub cases: Vec<Recording>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recording {
    pub hook: String,
    /// Of the program's ELF, in hex. The code is not in the file.
    pub crc: String,
    /// The ids of the overlays that were in memory.
    pub overlays: Vec<u32>,
    pub frame: Option<u64>,
    /// Each register that is not zero, in hex.
    registers: BTreeMap<String, String>,
    memory: Vec<Chunk>,
    stubs: Vec<Stub>,
    /// Functions whose calls are compared although the hook does not declare them.
    pub compared_calls: Vec<String>,
    /// Present if the call uses VU0.
    vu0: Option<Vu0>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) crossings: Vec<Crossed>,
}

/// What came back from one crossing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Crossed {
    /// As a mismatch names it. An answer is given only to the same crossing.
    pub what: String,
    /// What a read has read, without its trailing zeroes.
    read: Hex,
    /// v0, v1, f0 and f2 after a system call, or after a call that was not followed.
    pub results: Option<Results>,
    /// What others have changed in memory meanwhile.
    memory: Vec<Chunk>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Chunk {
    address: u32,
    bytes: Hex,
}

/// Each without its trailing zeroes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Vu0 {
    vf: Hex,
    vi: Hex,
    code: Hex,
    data: Hex,
}

impl CaseFile {
    pub fn open(path: &Path) -> Result<Self> {
        stored::open(path, &FORMAT)
    }

    pub fn parse(name: &str, text: &[u8]) -> Result<Self> {
        stored::parse(name, text, &FORMAT)
    }

    pub fn to_json(&self) -> String {
        stored::to_json(self, &FORMAT, true)
    }
}

impl Check {
    /// The call that has just been compared, if that has kept it.
    pub fn recording(&self, core: &Core) -> Recording {
        let (hook, image) = (&self.hook, &self.side.links.image);
        let mut stages = self.memory_by_stage(core).into_iter().map(chunks);
        let gprs = GPR_NAMES.iter().map(|&name| name.to_owned()).zip(self.entry.gpr);
        let fprs =
            self.entry.fpr.iter().enumerate().map(|(n, &bits)| (format!("f{n}"), bits.into()));
        let trimmed = |bytes: &[u8]| {
            Hex(bytes[..bytes.iter().rposition(|&b| b != 0).map_or(0, |at| at + 1)].to_vec())
        };
        Recording {
            hook: hook.name.clone(),
            crc: format!("{:08X}", image.elf.crc()),
            overlays: image
                .loaded_overlays(core)
                .map(|at| image.overlays()[at].header.id)
                .collect(),
            frame: None,
            registers: gprs
                .chain(fprs)
                .filter(|&(_, value)| value != 0)
                .map(|(name, value)| (name, format!("{value:x}")))
                .collect(),
            memory: stages.next().unwrap_or_default(),
            crossings: (self.passed.iter().zip(stages))
                .map(|(passed, memory)| Crossed {
                    what: passed.crossing.describe(&self.side.watched),
                    read: trimmed(&passed.read.to_le_bytes()),
                    results: passed.results,
                    memory,
                })
                .collect(),
            stubs: self.side.stubs.list().to_vec(),
            compared_calls: self
                .side
                .watched
                .iter()
                .skip(hook.watched.len())
                .map(|w| w.symbol.clone())
                .collect(),
            vu0: self.side.vu0.first().map(Vu0State::vu).map(|vu0| Vu0 {
                vf: trimmed(bytemuck::bytes_of(&vu0.regs.vf)),
                vi: trimmed(bytemuck::bytes_of(&vu0.regs.vi)),
                code: trimmed(bytemuck::cast_slice(vu0.code())),
                data: trimmed(bytemuck::cast_slice(vu0.data())),
            }),
        }
    }

    /// All that the call finds in memory; and then, for each crossing, what others changed during it.
    fn memory_by_stage(&self, core: &Core) -> Vec<BTreeMap<u32, u8>> {
        let bytes = |stage: &Journal| -> Vec<(u32, u8)> {
            stage.iter().flat_map(|(span, bytes)| span.range().zip(bytes.iter().copied())).collect()
        };
        let [starts, ends] =
            [&self.stages, &self.stage_ends].map(|it| it.list().unwrap_or_default());
        let (mut known, stack) = (BTreeMap::new(), self.side.stack.used(core));
        let mut stages = vec![BTreeMap::new(); starts.len()];
        for (index, start) in starts.iter().enumerate() {
            for (at, byte) in bytes(start) {
                match known.get(&at) {
                    None if !stack.contains(&at) => _ = stages[0].insert(at, byte),
                    left if left != Some(&byte) => _ = stages[index].insert(at, byte),
                    _ => {}
                }
            }
            known.extend(ends.get(index).map(bytes).unwrap_or_default());
        }
        stages
    }
}

fn chunks(bytes: BTreeMap<u32, u8>) -> Vec<Chunk> {
    let mut chunks = Vec::<Chunk>::new();
    for (address, byte) in bytes {
        match chunks.last_mut() {
            Some(last) if last.address + last.bytes.0.len() as u32 == address => {
                last.bytes.0.push(byte);
            }
            _ => chunks.push(Chunk { address, bytes: Hex(vec![byte]) }),
        }
    }
    chunks
}

impl Crossed {
    pub fn read(&self) -> u128 {
        self.read.0.iter().take(16).rev().fold(0, |value, &byte| value << 8 | u128::from(byte))
    }

    /// Makes the changes to memory. [`Recording::load`] has checked it.
    pub fn load(&self, core: &mut Core, journal: &mut Journal) {
        for Chunk { address, bytes } in &self.memory {
            if let Some(span) = Span::checked(*address, bytes.0.len()) {
                journal.open(core, span).copy_from_slice(&bytes.0);
            }
        }
    }
}

impl Recording {
    pub(crate) fn at_frame(self, frame: u64) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Puts the call's state in place. Memory goes through the journal.
    pub(crate) fn load(
        &self,
        core: &mut Core,
        journal: &mut Journal,
        stubs: &mut Stubs,
    ) -> Result<()> {
        let damaged =
            |cause: String| Error::of(format!("a case of {} is damaged: {cause}", self.hook));
        (core.regs.gpr, core.regs.fpr) = ([0; 32], [0; 32]);
        for (name, value) in &self.registers {
            let value = u128::from_str_radix(value, 16)
                .map_err(|_| damaged(format!("{name} is not in hex")))?;
            let fpr = name.strip_prefix('f').and_then(|number| number.parse::<usize>().ok());
            match (GPR_NAMES.iter().position(|gpr| gpr == name), fpr) {
                (Some(number @ 1..), _) => core.regs.gpr[number] = value,
                (_, Some(number @ 0..32)) => core.regs.fpr[number] = value as u32,
                _ => {}
            }
        }
        let locate = |Chunk { address, bytes }: &Chunk| {
            Span::checked(*address, bytes.0.len())
                .ok_or_else(|| damaged(format!("{address:#x} is outside memory")))
        };
        for chunk in &self.memory {
            journal.open(core, locate(chunk)?).copy_from_slice(&chunk.bytes.0);
        }
        self.crossings
            .iter()
            .flat_map(|crossed| &crossed.memory)
            .try_for_each(|chunk| locate(chunk).map(drop))?;
        self.stubs.iter().for_each(|stub| stubs.set(stub.clone()));
        if let Some(vu0) = &self.vu0 {
            fn fill(to: &mut [u8], from: &Hex) {
                let padded = from.0.iter().chain(std::iter::repeat(&0));
                to.iter_mut().zip(padded).for_each(|(to, from)| *to = *from);
            }
            let regs = &mut core.vu0.regs;
            let (vf0, vi0) = (regs.vf[0], regs.vi[0]);
            fill(bytemuck::bytes_of_mut(&mut regs.vf), &vu0.vf);
            fill(bytemuck::bytes_of_mut(&mut regs.vi), &vu0.vi);
            (regs.vf[0], regs.vi[0]) = (vf0, vi0);
            fill(bytemuck::cast_slice_mut(core.vu0.data_mut()), &vu0.data);
            let mut code = vec![0; size_of_val(core.vu0.code())];
            fill(&mut code, &vu0.code);
            core.vu0.write_code(0, &code);
        }
        Ok(())
    }

    /// Whether the call reads or writes this plain address.
    pub(crate) fn touches(&self, address: u32) -> bool {
        self.memory
            .iter()
            .any(|chunk| (address.wrapping_sub(chunk.address) as usize) < chunk.bytes.0.len())
    }
}
