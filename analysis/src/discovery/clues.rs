//! What one pass over a program's words tells of where its functions start.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;
use twinstep_ee::decode::Op;
use twinstep_ee::{Flow, flow};
use twinstep_formats::SymbolKind;

use crate::code::{Code, RA, is_plausible};
use crate::values::{Access, Values};
use crate::{Module, Program};

const ELF_MAGIC: &[u8] = b"\x7fELF\x01\x01";
/// Fewer calls than this say nothing of how functions are aligned.
const STARTS_FOR_ALIGNMENT: usize = 8;

#[derive(Default)]
pub struct Clues<'a> {
    /// Where there may be code that no symbol covers.
    pub unclaimed: Vec<Code<'a>>,
    /// Sure to start a function: the entry, symbols, and the targets of calls.
    pub starts: BTreeSet<u32>,
    /// The addresses that the module's code builds or indexes. One table ends where the next starts.
    pub arrays: BTreeSet<u32>,
    /// Addresses in `unclaimed` that data holds, that code builds, or that code jumps to.
    pointed_to: FxHashSet<u32>,
    /// Where a range of code starts, or a function with a symbol ends.
    next_to_code: FxHashSet<u32>,
}

impl<'a> Clues<'a> {
    /// In the order of [`Program::modules`].
    pub fn of_each_module(program: &'a Program) -> Vec<Self> {
        let mut all: Vec<_> = program.modules().map(|it| Self::new(program.module(it))).collect();
        for (index, overlay) in program.modules().enumerate() {
            let module = program.module(overlay);
            module.entries.iter().for_each(|&entry| all[index].add_start(entry));
            let mentions = Mentions::of(module);
            all[index].arrays = mentions.pointers.iter().copied().collect();
            // An overlay's addresses are its own or the main file's. The main file's may be any
            // overlay's, so they are no clue to one.
            for clues in BTreeSet::from([0, index]) {
                for &target in &mentions.calls {
                    all[clues].add_start(target);
                }
                let clues = &mut all[clues];
                let bounds = clues.bounds();
                let pointers =
                    mentions.pointers.iter().copied().chain(module.pointers().map(|(_, to)| to));
                clues.pointed_to.extend(pointers.filter(|it| it % 4 == 0 && bounds.contains(it)));
            }
        }
        all
    }

    fn new(module: &'a Module) -> Self {
        let mut clues = Self::default();
        let mut claimed = embedded_files(module);
        for symbol in &module.symbols {
            let end = symbol.address.saturating_add(symbol.size);
            if symbol.kind == SymbolKind::Function {
                clues.starts.insert(symbol.address);
                clues.next_to_code.insert(end);
            }
            if symbol.kind != SymbolKind::Label && symbol.size > 0 {
                claimed.push(symbol.address..end);
            }
        }
        clues.next_to_code.extend(module.code.iter().map(|range| range.start));
        clues.unclaimed = code_outside(module, claimed);
        clues
    }

    fn bounds(&self) -> Range<u32> {
        let ends = self.unclaimed.first().zip(self.unclaimed.last());
        ends.map_or(0..0, |(first, last)| first.start..last.end())
    }

    fn add_start(&mut self, address: u32) {
        let code = self.unclaimed.get(self.unclaimed.partition_point(|it| it.end() <= address));
        let first = code.filter(|it| it.contains(address)).and_then(|it| it.instruction(address));
        if first.is_some_and(is_plausible) {
            self.starts.insert(address);
        }
    }

    pub fn is_pointed_to(&self, address: u32) -> bool {
        self.pointed_to.contains(&address)
    }

    pub fn is_next_to_code(&self, address: u32) -> bool {
        self.next_to_code.contains(&address)
    }

    /// Whether `address` is as well aligned as the `previous` function and the sure starts around it.
    /// A program's libraries may
    /// come from another compiler than its own code, so only the neighbours count.
    pub fn is_aligned_like_neighbours(&self, address: u32, previous: u32) -> bool {
        let before = self.starts.range(..address).rev().take(STARTS_FOR_ALIGNMENT);
        let near: Vec<_> =
            before.chain(self.starts.range(address..).take(STARTS_FOR_ALIGNMENT)).collect();
        let alignment = near
            .iter()
            .map(|start| start.trailing_zeros())
            .fold(previous.trailing_zeros(), u32::min);
        near.len() < STARTS_FOR_ALIGNMENT || address.trailing_zeros() >= alignment.min(4)
    }
}

/// The addresses in a module's instructions.
#[derive(Default)]
struct Mentions {
    calls: Vec<u32>,
    pointers: Vec<u32>,
}

impl Mentions {
    /// Only a run of plausible words that has a return in it counts as instructions.
    fn of(module: &Module) -> Self {
        let mut all = Self::default();
        for code in code_outside(module, embedded_files(module)) {
            let (mut run, mut has_return, mut values) = (Self::default(), false, Values::default());
            for pc in (code.start..=code.end()).step_by(4) {
                let Some(i) = code.instruction(pc).filter(|&i| is_plausible(i)) else {
                    if std::mem::take(&mut has_return) {
                        all.calls.append(&mut run.calls);
                        all.pointers.append(&mut run.pointers);
                    }
                    run = Self::default();
                    continue;
                };
                let built =
                    values.step(i, pc).filter(|it| it.access == Access::Address || it.is_indexed);
                run.pointers.extend(built.map(|it| it.target));
                match flow(i.word, pc) {
                    Flow::Call(target) if i.op == Op::Jal => run.calls.push(target),
                    Flow::Call(target) | Flow::Jump(target) => run.pointers.push(target),
                    Flow::JumpRegister(RA) => has_return = true,
                    _ => {}
                }
            }
        }
        all
    }
}

/// The module's ranges of code without `holes`, in order and with no address twice.
fn code_outside(module: &Module, mut holes: Vec<Range<u32>>) -> Vec<Code<'_>> {
    let mut ranges = module.code.clone();
    ranges.sort_by_key(|range| range.start);
    holes.sort_by_key(|hole| hole.start);
    let (mut holes, mut pieces, mut at) = (holes.into_iter().peekable(), Vec::new(), 0);
    for range in ranges {
        at = range.start.max(at);
        while let Some(hole) = holes.next_if(|hole| hole.start < range.end) {
            pieces.push(Code::of(module, at..hole.start));
            at = hole.end.max(at);
        }
        pieces.push(Code::of(module, at..range.end));
        at = range.end.max(at);
    }
    pieces.retain(|code| code.end() > code.start);
    pieces
}

/// The IOP modules and other programs that this one carries as data. Their code is not its own.
fn embedded_files(module: &Module) -> Vec<Range<u32>> {
    let mut files = Vec::new();
    for segment in &module.segments {
        // A segment may start with its own file's header.
        for offset in (4..segment.bytes.len()).step_by(4) {
            if let Some(size) = elf_size(&segment.bytes[offset..]) {
                let start = segment.address.saturating_add(offset as u32);
                files.push(start..start.saturating_add(size));
            }
        }
    }
    files
}

/// If `bytes` starts with an ELF file, how far its loaded parts reach.
fn elf_size(bytes: &[u8]) -> Option<u32> {
    const MOST_SEGMENTS: usize = 16;
    if !bytes.starts_with(ELF_MAGIC) {
        return None;
    }
    let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
    // `e_phoff` and `e_phnum`, then each program header's `p_offset` and `p_filesz`.
    let (table, count) = (word(0x1c)? as usize, word(0x2c)? as usize & 0xffff);
    let headers = (0..count.min(MOST_SEGMENTS)).map(|index| table + 32 * index);
    let ends = headers.filter_map(|header| word(header + 4)?.checked_add(word(header + 16)?));
    ends.max().filter(|&end| end as usize <= bytes.len())
}
