//! GIF packets: tags, and the PACKED, REGLIST and IMAGE data that follow them.

use serde::{Deserialize, Serialize};

use crate::Gs;
use crate::registers::{Tag, address};
use crate::timing::EE_CYCLES_PER_GS_CYCLE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Path {
    One,
    Two,
    Three,
}

/// How far [`Gs::feed`] got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fed {
    pub taken: usize,
    /// The last quadword taken ended a packet.
    pub ended: bool,
}

pub(crate) const PACKED: u32 = 0;
pub(crate) const REGLIST: u32 = 1;

/// The descriptor whose quadword carries its own register address.
pub(crate) const ADDRESS_AND_DATA: u8 = 0xe;

/// Where one path stands in its packet.
#[derive(Clone, Copy, Default, Hash, Serialize, Deserialize)]
pub(crate) struct PathState {
    pub tag: Tag,
    pub descriptors: u64,
    pub loops: u32,
    pub index: u32,
    /// The Q of the last PACKED ST, which goes out with the next PACKED RGBA.
    pub q: u32,
    pub in_packet: bool,
}

impl PathState {
    #[inline(always)]
    pub fn after_tag(quadword: u128) -> Self {
        let (tag, descriptors) = (Tag(quadword as u64), (quadword >> 64) as u64);
        Self { tag, descriptors, loops: tag.nloop(), index: 0, q: 1f32.to_bits(), in_packet: false }
    }

    /// An NREG of 0 means 16.
    #[inline(always)]
    pub fn registers(&self) -> u32 {
        (self.tag.nreg() + 15) % 16 + 1
    }

    /// The descriptors from the next one on, round and round.
    #[inline(always)]
    pub fn upcoming(&self) -> impl Iterator<Item = u8> + use<> {
        let (all, end, mut shift) = (self.descriptors, self.registers() * 4, self.index % 16 * 4);
        std::iter::repeat_with(move || {
            let descriptor = all.wrapping_shr(shift) as u8 & 15;
            shift = shift.wrapping_add(4);
            shift = if shift >= end { 0 } else { shift };
            descriptor
        })
    }

    /// How many register writes the tag has still to make.
    #[inline(always)]
    pub fn writes_left(&self) -> usize {
        (self.loops as usize * self.registers() as usize).saturating_sub(self.index as usize).max(1)
    }

    #[inline(always)]
    pub fn advance(&mut self, writes: usize) {
        if writes >= self.writes_left() {
            (self.loops, self.index) = (0, 0);
        } else {
            let done = self.index + writes as u32;
            (self.loops, self.index) =
                (self.loops - done / self.registers(), done % self.registers());
        }
    }
}

impl Gs {
    /// Takes quadwords up to the end of a packet, or until a second SIGNAL stalls the GS.
    pub fn feed(&mut self, path: Path, data: &[u128]) -> Fed {
        self.feed_within(path, data, u64::MAX)
    }

    /// As [`Gs::feed`], but also stops once the drawing would take more than `ee_cycles`.
    pub fn feed_within(&mut self, path: Path, data: &[u128], ee_cycles: u64) -> Fed {
        let most_cycles = self.cycles.saturating_add(ee_cycles / EE_CYCLES_PER_GS_CYCLE);
        let mut state = self.paths[path as usize];
        let mut fed = Fed { taken: 0, ended: false };
        while fed.taken < data.len() && !fed.ended && !self.stalled() && self.cycles <= most_cycles
        {
            let rest = &data[fed.taken..];
            fed.taken += match state.tag.flg() {
                _ if state.loops == 0 => self.read_tag(&mut state, rest[0]),
                PACKED => self.read_packed(&mut state, rest, most_cycles),
                REGLIST => self.read_reglist(&mut state, rest, most_cycles),
                _ => self.read_image(&mut state, rest),
            };
            fed.ended = state.loops == 0 && state.tag.eop();
            // Programs pad their lists with zeros, which begin no packet.
            state.in_packet = !fed.ended && (state.in_packet || state.tag.0 != 0);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.note(path as usize, self.paths[path as usize], &data[..fed.taken]);
        }
        self.paths[path as usize] = state;
        fed
    }

    #[inline]
    pub fn in_packet(&self, path: Path) -> bool {
        self.paths[path as usize].in_packet
    }

    /// Whether the path's last quadword was a tag of zeros between packets.
    #[inline]
    pub fn after_padding(&self, path: Path) -> bool {
        !self.in_packet(path) && self.paths[path as usize].tag.0 == 0
    }

    /// Whether the path's next quadword is IMAGE data.
    #[inline]
    pub fn in_image(&self, path: Path) -> bool {
        let state = &self.paths[path as usize];
        state.loops > 0 && state.tag.flg() > REGLIST
    }

    /// The path's last tag, the loops left of it, and the index of its next descriptor.
    pub fn tag(&self, path: Path) -> (u128, u32, u32) {
        let state = &self.paths[path as usize];
        ((state.descriptors as u128) << 64 | state.tag.0 as u128, state.loops, state.index)
    }

    pub fn reset_paths(&mut self) {
        self.paths = Default::default();
    }

    #[inline(always)]
    fn read_tag(&mut self, state: &mut PathState, quadword: u128) -> usize {
        *state = PathState { in_packet: state.in_packet, ..PathState::after_tag(quadword) };
        let tag = state.tag;
        if tag.nloop() > 0 && tag.pre() && tag.flg() == PACKED {
            self.write_register(address::PRIM, tag.prim());
        }
        1
    }

    #[inline(always)]
    fn read_packed(&mut self, state: &mut PathState, data: &[u128], most_cycles: u64) -> usize {
        let data = &data[..data.len().min(state.writes_left())];
        // Nearly all of a game's vertices come as ST, a colour and a position.
        let taken = match (state.tag.nreg(), state.descriptors & 0xfff) {
            (3, _) if state.index != 0 || data.len() < 3 => {
                let rest_of_vertex = 3 - state.index as usize % 3;
                self.read_any(state, &data[..data.len().min(rest_of_vertex)], most_cycles)
            }
            (3, 0x412) => self.read_vertices::<{ address::XYZF2 }>(state, data, most_cycles),
            (3, 0x512) => self.read_vertices::<{ address::XYZ2 }>(state, data, most_cycles),
            _ => self.read_any(state, data, most_cycles),
        };
        state.advance(taken);
        taken
    }

    #[inline(never)]
    fn read_vertices<const POSITION: u8>(
        &mut self,
        state: &mut PathState,
        data: &[u128],
        most_cycles: u64,
    ) -> usize {
        let (vertices, mut taken) = (data.as_chunks().0, 0);
        #[cfg(target_arch = "x86_64")]
        if matches!(self.environment.prim.kind(), 3..=5) {
            let fog = POSITION == address::XYZF2;
            taken = 3 * self.kick_triangles(vertices, fog, &mut state.q, most_cycles);
            if taken > 0 {
                return taken;
            }
        }
        let mut q = state.q;
        for &[st, colour, position] in vertices {
            self.write_packed(address::ST, st, &mut q);
            self.write_packed(address::RGBAQ, colour, &mut q);
            self.write_packed(POSITION, position, &mut q);
            taken += 3;
            if self.cycles > most_cycles {
                break;
            }
        }
        state.q = q;
        taken
    }

    /// Stops early only at a stall or past `most_cycles`.
    #[inline(never)]
    fn read_any(&mut self, state: &mut PathState, data: &[u128], most_cycles: u64) -> usize {
        for (index, (&quadword, descriptor)) in data.iter().zip(state.upcoming()).enumerate() {
            self.write_packed(descriptor, quadword, &mut state.q);
            if self.cycles > most_cycles || descriptor == ADDRESS_AND_DATA && self.stalled() {
                return index + 1;
            }
        }
        data.len()
    }

    #[inline(always)]
    fn write_packed(&mut self, descriptor: u8, quadword: u128, q: &mut u32) {
        let (low, high) = (quadword as u64, (quadword >> 64) as u64);
        let pair = || low & 0xffff | low >> 16 & 0xffff_0000;
        let current = &mut self.vertices.current;
        match descriptor {
            address::RGBAQ => {
                let two = |half: u64| half & 0xff | half >> 24 & 0xff00;
                current.rgbaq = two(low) | two(high) << 16 | (*q as u64) << 32;
            }
            address::ST => (current.st, *q) = (low, high as u32),
            address::UV => current.uv = pair() as u32,
            address::FOG => current.fog = (high >> 36) as u8,
            address::XYZF2 | address::XYZ2 => {
                let mut z = high & 0xffff_ffff;
                if descriptor == address::XYZF2 {
                    current.fog = (high >> 36) as u8;
                    z = z >> 4 & 0xff_ffff;
                }
                let adc = high >> 47 & 1 != 0;
                self.kick(pair() | z << 32, !adc);
            }
            ADDRESS_AND_DATA => self.write_register(high as u8, low),
            address::NOP => {}
            _ => self.write_register(descriptor, low),
        }
    }

    fn read_reglist(&mut self, state: &mut PathState, data: &[u128], most_cycles: u64) -> usize {
        let values: &[u64] = bytemuck::cast_slice(data);
        let (values, mut writes) = (&values[..values.len().min(state.writes_left())], 0);
        for (&value, descriptor) in values.iter().zip(state.upcoming()) {
            if descriptor < ADDRESS_AND_DATA {
                self.write_register(descriptor, value);
            }
            writes += 1;
            if writes % 2 == 0 && self.cycles > most_cycles {
                break;
            }
        }
        state.advance(writes);
        writes.div_ceil(2)
    }

    #[inline(always)]
    fn read_image(&mut self, state: &mut PathState, data: &[u128]) -> usize {
        let count = data.len().min(state.loops as usize);
        self.upload(bytemuck::cast_slice(&data[..count]));
        state.loops -= count as u32;
        count
    }
}
