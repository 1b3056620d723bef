//! Making one stream of whole tags from what the three paths send.
//!
//! PCSX2 plays a dump's transfers through one path, whichever they name. So a tag's data must not be
//! interrupted there, though on a console PATH1 can interrupt an image, and a dump can begin
//! anywhere. Images therefore get new tags that fit what has arrived, and a PACKED or REGLIST tag
//! that is cut short is written *loose*: each of its writes under a tag of its own.

use super::Traffic;
use crate::Gs;
use crate::gif::{ADDRESS_AND_DATA, PACKED, PathState, REGLIST};
use crate::registers::{Tag, address};

const IMAGE: u32 = 2;
const MOST_LOOPS: usize = 0x7fff;

#[derive(Default)]
pub(crate) struct Recorder {
    traffic: Vec<Traffic>,
    /// What has come since the last entry of `traffic`.
    gif: Vec<u128>,
    /// The index in `gif` of a PACKED or REGLIST tag whose data is still coming, and its path.
    open: Option<(usize, usize)>,
    /// The index in `gif` of the latest IMAGE tag, which grows while its data is last.
    image: Option<usize>,
}

fn tag(format: u32, loops: usize, descriptor: u8) -> u128 {
    let tag = Tag(0).with_flg(format).with_nloop(loops as u32).with_nreg(1).with_eop(true);
    u128::from(descriptor) << 64 | u128::from(tag.0)
}

impl Recorder {
    /// `state` is where the path stood before it took `data`.
    #[inline(never)]
    pub fn note(&mut self, path: usize, mut state: PathState, mut data: &[u128]) {
        if !data.is_empty() && self.open.is_some_and(|(_, open)| open != path || state.loops == 0) {
            self.loosen_open_tag();
        }
        while let Some(&first) = data.first() {
            let count = if state.loops == 0 {
                state = PathState::after_tag(first);
                if state.loops > 0 && state.tag.flg() <= REGLIST {
                    self.open = Some((self.gif.len(), path));
                    self.gif.push(first);
                }
                1
            } else if state.tag.flg() > REGLIST {
                let count = data.len().min(state.loops as usize);
                self.push_image(&data[..count]);
                state.loops -= count as u32;
                count
            } else {
                self.note_writes(&mut state, data)
            };
            data = &data[count..];
        }
    }

    /// Returns how many quadwords belong to the tag.
    fn note_writes(&mut self, state: &mut PathState, data: &[u128]) -> usize {
        let per_quadword = if state.tag.flg() == PACKED { 1 } else { 2 };
        let data = &data[..data.len().min(state.writes_left().div_ceil(per_quadword))];
        if self.open.is_some() {
            self.gif.extend(data);
        } else {
            self.push_loose(*state, data);
        }
        state.advance(data.len() * per_quadword);
        self.open.take_if(|_| state.loops == 0);
        data.len()
    }

    fn loosen_open_tag(&mut self) {
        let Some((index, _)) = self.open.take() else { return };
        let cut = self.gif.split_off(index);
        let state = PathState::after_tag(cut[0]);
        if state.tag.pre() && state.tag.flg() == PACKED {
            self.push_writes(&[(address::PRIM, state.tag.prim())]);
        }
        self.push_loose(state, &cut[1..]);
    }

    fn push_loose(&mut self, state: PathState, data: &[u128]) {
        if state.tag.flg() == REGLIST {
            let values = data.iter().flat_map(|&pair| [pair as u64, (pair >> 64) as u64]);
            for (value, descriptor) in values.zip(state.upcoming()).take(state.writes_left()) {
                self.gif.extend([tag(REGLIST, 1, descriptor), value.into()]);
            }
            return;
        }
        let mut q = state.q;
        for (&quadword, descriptor) in data.iter().zip(state.upcoming()) {
            if descriptor == address::ST {
                q = (quadword >> 64) as u32;
            }
            // A new tag would set Q back to 1.
            if descriptor == address::RGBAQ {
                let rgba = [0, 32, 64, 96].map(|shift| (quadword >> shift) as u8);
                let rgbaq = u64::from(q) << 32 | u64::from(u32::from_le_bytes(rgba));
                self.push_writes(&[(address::RGBAQ, rgbaq)]);
            } else {
                self.gif.extend([tag(PACKED, 1, descriptor), quadword]);
            }
        }
    }

    pub(super) fn push_writes(&mut self, writes: &[(u8, u64)]) {
        self.loosen_open_tag();
        self.gif.push(tag(PACKED, writes.len(), ADDRESS_AND_DATA));
        let quadword = |&(register, value)| u128::from(register) << 64 | u128::from(value);
        self.gif.extend(writes.iter().map(quadword));
    }

    pub(super) fn push_image(&mut self, data: &[u128]) {
        for part in data.chunks(MOST_LOOPS) {
            let loops = |index: usize| Tag(self.gif[index] as u64).nloop() as usize;
            let can_grow = |&index: &usize| {
                index + 1 + loops(index) == self.gif.len()
                    && loops(index) + part.len() <= MOST_LOOPS
            };
            if let Some(index) = self.image.filter(can_grow) {
                self.gif[index] += part.len() as u128;
            } else {
                self.image = Some(self.gif.len());
                self.gif.push(tag(IMAGE, part.len(), 0));
            }
            self.gif.extend(part);
        }
    }

    pub(super) fn push_download(&mut self, quadwords: u32) {
        self.end_gif();
        match self.traffic.last_mut() {
            Some(Traffic::Download(earlier)) => *earlier += quadwords,
            _ => self.traffic.push(Traffic::Download(quadwords)),
        }
    }

    fn end_gif(&mut self) {
        self.loosen_open_tag();
        self.image = None;
        if !self.gif.is_empty() {
            self.traffic.push(Traffic::Gif(std::mem::take(&mut self.gif)));
        }
    }

    pub(super) fn take(&mut self) -> Vec<Traffic> {
        self.end_gif();
        std::mem::take(&mut self.traffic)
    }
}

impl Gs {
    pub(crate) fn record_download(&mut self, quadwords: usize) {
        if let Some(recorder) = self.recorder.as_mut().filter(|_| quadwords > 0) {
            recorder.push_download(quadwords as u32);
        }
    }
}
