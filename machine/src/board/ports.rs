//! The adapters through which DMA, the VIFs and the vector units see their neighbours.

use twinstep_ee::Memory;
use twinstep_gs::Gs;
use twinstep_gs::paths::Gif;
use twinstep_ipu::Ipu;
use twinstep_vu::vif::{Outlet, Vif};
use twinstep_vu::{Kicked, Port, Vu};

use crate::debug::{Activity, Unit};
use crate::dmac::{Sink, Store};

/// What VU1 and VIF1 reach.
pub(super) struct ToGif<'a> {
    pub gif: &'a mut Gif,
    pub gs: &'a mut Gs,
    pub activity: &'a Activity,
    pub until: u64,
}

impl Port for ToGif<'_> {
    fn path1(&mut self, data: &[u128], now: u64) -> Kicked {
        let fed = self.activity.during(Unit::Gs, || self.gif.path1(self.gs, data, now, self.until));
        Kicked { taken: fed.taken, ended: fed.ended }
    }
}

impl Outlet for ToGif<'_> {
    fn direct(&mut self, data: &[u128], yields_to_image: bool, now: u64) -> usize {
        self.activity
            .during(Unit::Gs, || self.gif.path2(self.gs, data, yields_to_image, now, self.until))
    }

    fn mask_path3(&mut self, masked: bool, now: u64) -> bool {
        self.gif.mask_path3(self.gs, masked, now, self.until)
    }

    fn path3_idle_since(&self) -> Option<u64> {
        (!self.gif.path3_busy(self.gs)).then_some(self.gif.clock.min(self.until))
    }
}

/// What VU0 reaches.
pub(super) struct ToVu1<'a>(pub &'a mut Vu);

impl Port for ToVu1<'_> {
    fn read_vu1(&mut self, index: u32) -> u128 {
        self.0.read_mapped(index)
    }

    fn write_vu1(&mut self, index: u32, value: u128) {
        self.0.write_mapped(index, value);
    }
}

impl Outlet for ToVu1<'_> {}

pub(super) struct ToVif<'a, O> {
    pub vif: &'a mut Vif,
    pub vu: &'a mut Vu,
    pub outlet: O,
    pub until: u64,
}

impl<O: Outlet> ToVif<'_, O> {
    pub fn drain(&mut self) -> bool {
        self.vif.drain(self.vu, &mut self.outlet, self.until)
    }

    /// Runs the unit to the end of the slice, and returns whether it got anywhere.
    pub fn run_unit(&mut self) -> bool {
        // The VIF's next command may be meant for the program's first instructions.
        if self.vif.clock >= self.until && self.vif.is_close_ahead_of(self.vu) {
            return false;
        }
        let state = |vu: &Vu| (vu.cycle, vu.running(), vu.kicking());
        let before = state(self.vu);
        if (self.vu.running() || self.vu.kicking()) && self.vu.cycle < self.until {
            self.vu.run(self.until, &mut self.outlet);
        }
        before != state(self.vu)
    }
}

impl<O: Outlet> Sink for ToVif<'_, O> {
    fn take(&mut self, data: &[u128]) -> usize {
        self.take_slices(data, 0)
    }

    fn take_slices(&mut self, data: &[u128], rest_of_slice: usize) -> usize {
        self.vif.push_slices(data, rest_of_slice, self.vu, &mut self.outlet, self.until)
    }

    fn take_tag(&mut self, tag: u128) -> bool {
        self.drain();
        self.vif.push_tag(tag)
    }
}

pub(super) struct ToIpu<'a> {
    pub ipu: &'a mut Ipu,
    pub activity: &'a Activity,
}

impl Sink for ToIpu<'_> {
    fn take(&mut self, data: &[u128]) -> usize {
        self.activity.during(Unit::Ipu, || self.ipu.push_input(data))
    }

    fn asks(&self) -> bool {
        self.ipu.wants_input()
    }
}

/// A device that never sees tags.
pub(super) struct Plain<F>(pub F);

impl<F: FnMut(&[u128]) -> usize> Sink for Plain<F> {
    fn take(&mut self, data: &[u128]) -> usize {
        self.0(data)
    }
}

/// What the channel to the scratchpad has read, tags included.
impl Sink for Vec<u128> {
    fn take(&mut self, data: &[u128]) -> usize {
        self.extend_from_slice(data);
        data.len()
    }

    fn take_tag(&mut self, tag: u128) -> bool {
        self.push(tag);
        true
    }
}

/// A unit has two windows of 16 KB: its code, and then its data.
fn is_data(address: u32) -> bool {
    address & 0x4000 != 0
}

/// The quadword at an address in a unit's windows.
pub(super) fn read_unit(vu: &Vu, address: u32) -> u128 {
    let index = (address as usize / 16) % vu.data().len();
    if is_data(address) {
        return vu.data()[index];
    }
    u128::from(vu.code()[index * 2]) | u128::from(vu.code()[index * 2 + 1]) << 64
}

pub(super) fn write_unit(vu: &mut Vu, address: u32, value: u128) {
    let index = (address as usize / 16) % vu.data_mut().len();
    if is_data(address) {
        vu.data_mut()[index] = value;
    } else {
        vu.write_code(index * 16, &value.to_le_bytes());
    }
}

/// The scratchpad's channels also reach the vector units' memories.
pub(super) struct WithUnits<'a> {
    pub memory: &'a mut Memory,
    pub units: [&'a mut Vu; 2],
}

impl WithUnits<'_> {
    /// The unit that `address` lies in, and the quadword in its code or its data.
    fn place(&self, address: u32) -> Option<(usize, usize)> {
        let unit = (address >> 15 & 1) as usize;
        (address >> 16 == 0x1100)
            .then(|| (unit, address as usize / 16 % (self.units[unit].unit().memory_bytes() / 16)))
    }
}

impl Store for WithUnits<'_> {
    fn quadwords(&mut self, address: u32) -> &[u128] {
        match self.place(address) {
            Some((unit, index)) if is_data(address) => &self.units[unit].data_mut()[index..],
            Some((unit, index)) => bytemuck::cast_slice(&self.units[unit].code()[index * 2..]),
            None => self.memory.quadwords(address),
        }
    }

    fn put(&mut self, address: u32, data: &[u128]) {
        match self.place(address) {
            Some((unit, index)) if is_data(address) => {
                self.units[unit].data_mut()[index..][..data.len()].copy_from_slice(data);
            }
            Some((unit, index)) => {
                self.units[unit].write_code(index * 16, bytemuck::cast_slice(data));
            }
            None => self.memory.put(address, data),
        }
    }
}
