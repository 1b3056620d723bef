//! UNPACK: widening packed vectors into quadwords of the unit's data memory.
//!
//! The rules for cycles, masks and modes are those of ps2autotests' vif/stcycl, stmod and unpack.

use serde::{Deserialize, Serialize};

use super::registers::Code;
use super::widen::{Lanes, V4_5, V4_32, lanes, vector_bytes, widen, widen_each};
use super::{BUS_CYCLE, Phase, Vif};
use crate::Vu;

/// An UNPACK in progress. Its data can arrive in any number of pieces.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Unpack {
    address: u16,
    /// Quadwords still to write.
    writes: u16,
    /// Words still to take from the stream, padding included.
    words: u16,
    /// The place in the write cycle.
    position: u16,
    /// The start of a vector whose end has not arrived.
    partial: [u8; 16],
    partial_bytes: u8,
}

impl Unpack {
    pub(super) fn knows(code: Code) -> bool {
        code.format() & 3 != 3 || code.format() == V4_5
    }

    pub(super) fn left(self) -> u32 {
        self.writes.into()
    }

    pub(super) fn needs_data(self) -> bool {
        self.words != 0
    }
}

/// For one row of the mask, which lanes come from where.
#[derive(Clone, Copy, Default)]
struct Sources {
    data: Lanes,
    row: Lanes,
    column: Lanes,
    kept: Lanes,
}

impl Vif {
    /// CL and WL. A WL of zero is 256; a CL of zero reads nothing.
    fn cycle(&self) -> (u16, u16) {
        (self.cycle_length.into(), u16::from(self.write_length.wrapping_sub(1)) + 1)
    }

    /// No fewer quadwords than the rest of `unpack` writes and skips.
    fn reach(&self, unpack: Unpack) -> u32 {
        let (reads, length) = self.cycle();
        let (writes, skip) = (u32::from(unpack.writes), u32::from(reads.saturating_sub(length)));
        if skip == 0 { writes } else { writes + (writes / u32::from(length) + 1) * skip }
    }

    pub(super) fn begin_unpack(&self) -> Unpack {
        let code = self.code;
        let writes = code.count() as u16;
        let (reads, length) = self.cycle();
        let vectors = if reads >= length {
            writes
        } else {
            writes / length * reads + (writes % length).min(reads)
        };
        let base = if code.from_tops() && self.is_vif1 { self.tops } else { 0 };
        Unpack {
            address: code.address().wrapping_add(base),
            writes,
            words: (usize::from(vectors) * vector_bytes(code.format())).div_ceil(4) as u16,
            position: 0,
            partial: [0; 16],
            partial_bytes: 0,
        }
    }

    /// Unpacks from word `at` of the quadwords in `words`, and returns how many words it took.
    pub(super) fn unpack(
        &mut self,
        mut unpack: Unpack,
        words: &[u32],
        at: usize,
        vu: &mut Vu,
    ) -> usize {
        let taken = (words.len() - at).min(unpack.words.into());
        let writes = unpack.writes;
        let bytes = bytemuck::cast_slice(words);
        let memory = vu.data_to_write(unpack.address.into(), self.reach(unpack));
        let memory = bytemuck::cast_slice_mut(memory);
        let run = match self.code.format() {
            0x0 => Self::unpack_as::<0x0>,
            0x1 => Self::unpack_as::<0x1>,
            0x2 => Self::unpack_as::<0x2>,
            0x4 => Self::unpack_as::<0x4>,
            0x5 => Self::unpack_as::<0x5>,
            0x6 => Self::unpack_as::<0x6>,
            0x8 => Self::unpack_as::<0x8>,
            0x9 => Self::unpack_as::<0x9>,
            0xa => Self::unpack_as::<0xa>,
            0xd => Self::unpack_as::<0xd>,
            0xe => Self::unpack_as::<0xe>,
            V4_5 => Self::unpack_as::<V4_5>,
            _ => Self::unpack_as::<V4_32>,
        };
        run(self, &mut unpack, bytes, at * 4, (at + taken) * 4, memory);
        unpack.words -= taken as u16;
        self.clock += u64::from(writes - unpack.writes) * BUS_CYCLE;
        if unpack.needs_data() {
            self.phase = Phase::Unpack(unpack);
        } else {
            self.finish();
        }
        taken
    }

    fn unpack_as<const FORMAT: u8>(
        &mut self,
        unpack: &mut Unpack,
        bytes: &[u8],
        mut at: usize,
        end: usize,
        memory: &mut [Lanes],
    ) {
        let size = vector_bytes(FORMAT);
        let held = usize::from(unpack.partial_bytes).min(size);
        if held != 0 {
            let more = (size - held).min(end - at);
            unpack.partial[held..held + more].copy_from_slice(&bytes[at..at + more]);
            unpack.partial_bytes = (held + more) as u8;
            if held + more < size {
                return;
            }
            // Put the two parts on either side of a quadword boundary, as they were in the stream.
            let mut joined = [0; 48];
            let rest = (bytes.len() - at).min(16);
            joined[16 - held..16].copy_from_slice(&unpack.partial[..held]);
            joined[16..16 + rest].copy_from_slice(&bytes[at..at + rest]);
            self.write_vectors::<FORMAT>(unpack, &joined, 16 - held, 16 + more, memory);
            at += more;
        }
        at = self.write_vectors::<FORMAT>(unpack, bytes, at, end, memory);
        let rest = if unpack.writes == 0 { 0 } else { end - at };
        if rest != 0 {
            unpack.partial[..rest].copy_from_slice(&bytes[at..at + rest]);
        }
        unpack.partial_bytes = rest as u8;
    }

    /// Writes until the command or `bytes[at..end]` runs out, and returns where it got to.
    fn write_vectors<const FORMAT: u8>(
        &mut self,
        unpack: &mut Unpack,
        bytes: &[u8],
        mut at: usize,
        end: usize,
        memory: &mut [Lanes],
    ) -> usize {
        let size = vector_bytes(FORMAT);
        let unsigned = self.code.unsigned();
        let (reads, length) = self.cycle();
        let skip = reads.saturating_sub(length);
        let wrap = memory.len() - 1;
        let mode = if FORMAT == V4_5 { 0 } else { self.mode };
        let plain = mode == 0 && !self.code.masked();
        if plain && reads == length && unpack.position < length {
            // One vector to each quadword in turn, as far as the end of memory.
            let places = &mut memory[usize::from(unpack.address) & wrap..];
            let count = places.len().min(unpack.writes.into()).min(end.saturating_sub(at) / size);
            if FORMAT == V4_32 {
                bytemuck::cast_slice_mut(&mut places[..count])
                    .copy_from_slice(&bytes[at..][..count * size]);
            } else {
                widen_each::<FORMAT>(bytes, at, count, unsigned, |index, data| {
                    places[index] = data;
                });
            }
            at += count * size;
            unpack.address = unpack.address.wrapping_add(count as u16);
            unpack.position =
                if length == 1 { 0 } else { (unpack.position + count as u16) % length };
            unpack.writes -= count as u16;
            if unpack.writes == 0 || at + size > end {
                return at;
            }
        }
        if plain && length == 1 && reads > 1 && unpack.position == 0 {
            // One vector to every so many quadwords, as when a vertex's attributes are interleaved.
            let count = usize::from(unpack.writes).min(end.saturating_sub(at) / size);
            let (first, stride) = (usize::from(unpack.address), usize::from(reads));
            widen_each::<FORMAT>(bytes, at, count, unsigned, |index, data| {
                memory[(first + index * stride) & wrap] = data;
            });
            unpack.address = (first + count * stride) as u16;
            unpack.writes -= count as u16;
            return at + count * size;
        }
        let sources = if plain { [Sources::default(); 4] } else { self.sources() };
        let Unpack { mut address, mut writes, mut position, .. } = *unpack;
        while writes != 0 {
            let mut data = [0; 4];
            if position < reads {
                if at + size > end {
                    break;
                }
                data = widen::<FORMAT>(bytes, at, unsigned);
                at += size;
            }
            let place = &mut memory[usize::from(address) & wrap];
            *place = if plain {
                data
            } else {
                let from = &sources[usize::from(position.min(3))];
                mix(data, from, mode, &mut self.row, *place)
            };
            writes -= 1;
            position += 1;
            address = address.wrapping_add(1);
            if position >= length {
                position = 0;
                address = address.wrapping_add(skip);
            }
        }
        (unpack.address, unpack.writes, unpack.position) = (address, writes, position);
        at
    }

    fn sources(&self) -> [Sources; 4] {
        let mask = if self.code.masked() { self.mask } else { 0 };
        let mut sources = [Sources::default(); 4];
        let used = usize::from(self.cycle().1);
        for (row, sources) in sources.iter_mut().enumerate().take(used) {
            let choose = |choice: u32, value: u32| -> Lanes {
                lanes(|lane| if mask >> (8 * row + 2 * lane) & 3 == choice { value } else { 0 })
            };
            *sources = Sources {
                data: choose(0, u32::MAX),
                row: choose(1, u32::MAX),
                column: choose(2, self.column[row]),
                kept: choose(3, u32::MAX),
            };
        }
        sources
    }
}

/// Applies the addition mode and the mask to one vector.
#[inline(always)]
fn mix(data: Lanes, from: &Sources, mode: u8, row: &mut Lanes, old: Lanes) -> Lanes {
    let adds = if matches!(mode, 1 | 2) { u32::MAX } else { 0 };
    let data: Lanes = lanes(|i| data[i].wrapping_add(row[i] & adds) & from.data[i]);
    if mode >= 2 {
        *row = lanes(|i| data[i] | (row[i] & !from.data[i]));
    }
    lanes(|i| data[i] | (row[i] & from.row[i]) | from.column[i] | (old[i] & from.kept[i]))
}
