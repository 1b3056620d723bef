//! The thread that the host can add to a program, to call a function that waits.

use twinstep_ee::Registers;

use crate::Machine;

impl Machine {
    /// As the kernel's `inject_thread`.
    pub fn inject_thread(&mut self, regs: &Registers) -> bool {
        let devices = &mut self.board.with(&mut self.iop_kernel);
        self.kernel.inject_thread(&mut self.ee.core, devices, regs)
    }

    /// As the kernel's `run_injected_thread`.
    pub fn run_injected_thread(&mut self) {
        let devices = &mut self.board.with(&mut self.iop_kernel);
        self.kernel.run_injected_thread(&mut self.ee.core, devices);
        self.ee.jump(self.ee.core.regs.pc);
    }
}
