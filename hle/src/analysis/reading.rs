//! Code to read that is not in an EE program's file: an IOP module's, and what is in memory now.

use twinstep_analysis::{Analysis, Lister, Module, Names, Processor, Program, Segment};
use twinstep_bios::iop::IopKernel;
use twinstep_ee::RAM_BYTES;
use twinstep_formats::{DebugInfo, Irx};

use crate::{Game, Result};

/// Below this address the EE's memory is the kernel's.
const FIRST_USER_ADDRESS: u32 = 0x8_2000;
/// Where the EE sees each vector unit's microcode, and how many bytes that is.
const MICROCODE: [(u32, usize); 2] = [(0x1100_0000, 0x1000), (0x1100_8000, 0x4000)];

/// An IOP module's functions. Its imports have the names that the built-in kernel knows.
pub fn analyse_module(
    module: &Irx,
    symbols: impl IntoIterator<Item = twinstep_formats::Symbol>,
) -> Analysis {
    let mut program = Program::of_irx(module, IopKernel::export_name);
    program.main.symbols.splice(..0, symbols);
    Analysis::new(program)
}

/// Writes code as text, with the names of the built-in kernel's system calls.
pub fn lister<'a>(names: &'a Names<'a>, debug_info: &'a DebugInfo) -> Lister<'a> {
    Lister::new(names, debug_info, twinstep_bios::ee::call_name)
}

impl Game {
    /// The functions in the EE's memory as it is now, with the names of the program and of the
    /// overlays that are loaded. This finds code that a program unpacks or loads by itself.
    pub fn analyse_ee_memory(&self) -> Result<Analysis> {
        let (image, core) = (self.image()?, &self.session.machine().ee.core);
        let mut bytes = vec![0; RAM_BYTES - FIRST_USER_ADDRESS as usize];
        self.read_memory(FIRST_USER_ADDRESS, &mut bytes)?;
        let mut main = whole_memory(FIRST_USER_ADDRESS, bytes);
        let on_file = image.analysis().program();
        for overlay in [None].into_iter().chain(image.loaded_overlays(core).map(Some)) {
            main.symbols.extend_from_slice(&on_file.module(overlay).symbols);
            main.id = on_file.module(overlay).id;
        }
        // A packed program's gp is that of the program inside it.
        let gp = Some(self.registers().gpr[28] as u32).filter(|&gp| gp != 0).or(on_file.gp);
        Ok(Analysis::new(Program { processor: on_file.processor, gp, main, overlays: Vec::new() }))
    }

    /// The functions in the IOP's memory as it is now.
    pub fn analyse_iop_memory(&self) -> Analysis {
        let main = whole_memory(0, self.session.machine().iop().ram().to_vec());
        Analysis::new(Program { processor: Processor::Iop, gp: None, main, overlays: Vec::new() })
    }

    /// All of the microcode in VU0, or with `is_vu1` in VU1.
    pub fn microcode(&self, is_vu1: bool) -> Result<Vec<u8>> {
        let (address, size) = MICROCODE[usize::from(is_vu1)];
        let mut bytes = vec![0; size];
        self.inspect_memory(address, &mut bytes)?;
        Ok(bytes)
    }
}

fn whole_memory(address: u32, bytes: Vec<u8>) -> Module {
    let size = bytes.len() as u32;
    let code = std::iter::once(address..address + size).collect();
    Module { segments: vec![Segment { address, bytes, size }], code, ..Module::default() }
}
