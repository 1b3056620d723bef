//! What the EE and its kernel see: the board, with the IOP's kernel lent to it.

use twinstep_bios::ee::Devices;
use twinstep_bios::iop::IopKernel;
use twinstep_ee::{Bus, Core};
use twinstep_vu::Vu;

use super::Board;

pub struct Wiring<'a> {
    board: &'a mut Board,
    kernel: &'a mut IopKernel,
}

impl Board {
    pub fn with<'a>(&'a mut self, kernel: &'a mut IopKernel) -> Wiring<'a> {
        Wiring { board: self, kernel }
    }
}

impl Bus for Wiring<'_> {
    fn read(&mut self, core: &mut Core, address: u32, bytes: u32) -> u128 {
        self.board.read(self.kernel, core, address, bytes)
    }

    fn write(&mut self, core: &mut Core, address: u32, bytes: u32, value: u128) {
        self.board.write(self.kernel, core, address, bytes, value);
    }

    fn steady(&self, address: u32) -> bool {
        self.board.steady(address)
    }

    fn pass_events(&mut self, core: &mut Core) {
        self.board.pass_events(self.kernel, core);
    }

    fn vu1(&mut self) -> &mut Vu {
        &mut self.board.vu1
    }

    fn catch_up_vu1(&mut self, core: &mut Core) {
        self.board.catch_up_vu1(self.kernel, core);
    }

    fn start_vu1(&mut self, core: &mut Core, pair_index: u32) {
        self.board.start_vu1(self.kernel, core, pair_index);
    }
}

impl Devices for Wiring<'_> {
    fn locale(&self) -> twinstep_iop::Locale {
        self.board.iop.drive.locale
    }

    fn intc_requests(&self) -> u32 {
        self.board.intc.stat & self.board.intc.mask
    }

    fn set_crt(&mut self, interlaced: bool, mode: u32, frame_mode: bool) {
        self.board.gs.set_crt(interlaced, mode, frame_mode);
    }

    fn print(&mut self, text: &[u8]) {
        self.board.host.print(text);
    }
}
