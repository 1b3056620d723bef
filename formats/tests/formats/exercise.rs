//! Each parser and all that can be asked of its result, with what must hold for any input. The
//! property tests and the fuzzers share it.

use twinstep_formats::debug_info::TypeKind;
use twinstep_formats::gs_dump::GsDump;
use twinstep_formats::pnach::{Cpu, Moment, PatchMemory, PatchSet};
use twinstep_formats::{
    BootConfig, DebugInfo, Disc, Elf, Irx, Overlay, Pnach, Result, Romdir, SymbolFile, Symbols,
    limits, plain_name,
};

const NAME: &str = "input";

/// The EE's and the IOP's, with a count of writes.
pub struct Memory {
    pub ram: [Vec<u8>; 2],
    pub writes: usize,
}

impl Memory {
    pub fn new(bytes: usize) -> Self {
        Self { ram: [vec![0; bytes], vec![0; bytes]], writes: 0 }
    }
}

impl PatchMemory for Memory {
    fn read(&mut self, cpu: Cpu, address: u32, out: &mut [u8]) -> bool {
        let bytes = self.ram[cpu as usize].get(address as usize..address as usize + out.len());
        bytes.map(|bytes| out.copy_from_slice(bytes)).is_some()
    }

    fn write(&mut self, cpu: Cpu, address: u32, bytes: &[u8]) {
        self.ram[cpu as usize][address as usize..][..bytes.len()].copy_from_slice(bytes);
        self.writes += 1;
    }
}

/// Every error is one line that begins with the file's name.
fn accepted<T>(name: &str, result: Result<T>) -> Option<T> {
    let check = |message: String| {
        assert!(message.starts_with(name) && !message.contains('\n'), "{message}");
    };
    result.map_err(|error| check(error.to_string())).ok()
}

pub fn disc(bytes: &[u8]) {
    let Some(disc) = accepted(NAME, Disc::from_bytes(NAME, bytes.into())) else { return };
    accepted(NAME, disc.boot_config());
    for lba in (0..disc.sectors()).take(64) {
        accepted(NAME, disc.read_sector(lba, &mut [0; 2048]));
    }
    for (path, entry) in accepted(NAME, disc.files()).into_iter().flatten().take(16) {
        accepted(NAME, disc.lookup(1, &path));
        if entry.size < 1 << 20 {
            let data = accepted(NAME, disc.read_entry(&entry));
            assert!(data.is_none_or(|data| data.len() == entry.size as usize));
        }
    }
}

pub fn cue_sheet(bytes: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let sheet = folder.path().join("a.cue");
    std::fs::write(&sheet, bytes).unwrap();
    std::fs::write(folder.path().join("a.bin"), vec![0; 2352 * 20]).unwrap();
    accepted("", Disc::open(sheet));
}

pub fn boot_config(bytes: &[u8]) {
    assert!(
        accepted(NAME, BootConfig::parse(NAME, bytes))
            .is_none_or(|config| !config.boot_path.is_empty())
    );
}

fn symbols(symbols: &Symbols) {
    for symbol in symbols.iter().take(64) {
        assert!(symbols.lookup(&symbol.name).is_some());
        assert!(
            symbols.containing(symbol.address).is_none_or(|found| found.address <= symbol.address)
        );
    }
}

pub fn elf(bytes: &[u8]) {
    let Some(elf) = accepted(NAME, Elf::parse(NAME, bytes.into())) else { return };
    assert!(elf.segments().all(|segment| segment.data.len() <= segment.mem_size as usize));
    assert!(elf.relocations().len() <= bytes.len() / 8 && elf.gp() != Some(0));
    symbols(&elf.symbols);
    types(DebugInfo::parse(&elf));
}

pub fn dwarf1(bytes: &[u8]) {
    types(DebugInfo::from_sections(NAME, |name| (name == ".debug").then_some(bytes)));
}

fn types(info: Result<DebugInfo>) {
    let Some(info) = accepted(NAME, info) else { return };
    for function in &info.functions {
        let line = info.line_at(function.address, function.overlay);
        assert!(line.is_none_or(|line| line.number > 0 && !line.file.contains('\n')));
        for local in &function.locals {
            assert!((local.ty.0 as usize) < info.types.len());
            assert!(local.places.iter().all(|(range, _)| !range.is_empty()));
        }
    }
    for ty in &info.types {
        if let TypeKind::Array { element, count } = ty.kind {
            assert_eq!(ty.size, info[element].size.saturating_mul(count));
        }
    }
}

pub fn irx(bytes: &[u8]) {
    let Some(irx) = accepted(NAME, Irx::parse(NAME, bytes)) else { return };
    assert_eq!(irx.relocate(0x1234_5600).image.len(), irx.memory_size() as usize);
    assert!(
        irx.imports
            .iter()
            .flat_map(|import| &import.stubs)
            .all(|stub| stub.offset + 8 <= irx.memory_size())
    );
}

pub fn overlay(bytes: &[u8]) {
    assert!(
        accepted(NAME, Overlay::parse(NAME, bytes))
            .is_none_or(|overlay| overlay.base <= overlay.end())
    );
}

pub fn romdir(bytes: &[u8]) {
    let Some(romdir) = accepted(NAME, Romdir::parse(NAME, bytes)) else { return };
    assert!(romdir.files.iter().map(|file| file.data.len()).sum::<usize>() <= bytes.len());
}

/// `bytes` as a whole file, which may be compressed, and as the packets after a sound start.
pub fn gs_dump(bytes: &[u8]) {
    use std::io::{Read, repeat};
    const STATE_BYTES: u32 = 4 << 20;
    let start = [0, STATE_BYTES, 9].map(u32::to_le_bytes);
    let start = start.as_flattened().chain(repeat(0).take(u64::from(STATE_BYTES) - 4 + 0x2000));
    for dump in [GsDump::read(NAME, bytes), GsDump::read(NAME, start.chain(bytes))] {
        let Some(dump) = accepted(NAME, dump) else { continue };
        assert!(dump.frames() > 0);
        assert!(
            (0..dump.frames()).map(|at| dump.frame(at).len()).sum::<usize>() as u64
                <= limits::GS_DUMP_PACKETS
        );
    }
}

pub fn symbol_file(bytes: &[u8]) {
    if let Some(file) = accepted(NAME, SymbolFile::parse(NAME, bytes)) {
        symbols(&file.symbols(None));
    }
}

pub fn mangled_name(bytes: &[u8]) {
    assert!(plain_name(&String::from_utf8_lossy(bytes)).len() <= 20_000.max(3 * bytes.len()));
}

pub fn pnach(bytes: &[u8]) {
    let Some(pnach) = accepted(NAME, Pnach::parse(NAME, bytes)) else { return };
    let mut memory = Memory::new(256);
    let names: Vec<_> = pnach.groups.iter().filter_map(|group| group.name.clone()).collect();
    let lines: usize = pnach.groups.iter().map(|group| group.patches.len()).sum();
    let set = PatchSet::new(vec![pnach], &names).unwrap();
    for moment in [Moment::Start, Moment::VerticalBlank] {
        assert!(set.for_program(None).apply(moment, &mut memory).len() <= lines);
    }
}
