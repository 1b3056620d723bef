//! Stand-ins for guest functions, which answer both sides of a made-up case alike.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twinstep_ee::Core;
use twinstep_pack::__private::{Declaration, Passing};

use crate::abi::{self, Abi, Slot};
use crate::memory::Span;
use crate::stop::Stop;

/// In [`Stub::outputs`], the number of the first stack slot.
const FIRST_ON_STACK: u8 = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stub {
    pub address: u32,
    /// Returned in turn, over and over, in both v0 and f0.
    pub results: Vec<u64>,
    /// What it stores through the pointer in each of these general registers or stack slots.
    pub outputs: Vec<(u8, Vec<u8>)>,
}

impl Stub {
    /// `outputs` holds the bytes for each `&mut` parameter in turn, or none at all.
    pub fn new(
        abi: Abi,
        function: &Declaration,
        address: u32,
        results: &[u64],
        mut outputs: &[u8],
    ) -> Self {
        let mut stub = Self { address, results: results.to_vec(), outputs: Vec::new() };
        abi.walk(function, 0, |carried| {
            let number = match carried.slot {
                _ if carried.parameter.passing != Passing::InOut => return,
                Slot::Gpr(number) | Slot::Fpr(number) => number as u8,
                Slot::Stack(offset) => FIRST_ON_STACK.saturating_add((offset / 8) as u8),
            };
            let bytes = outputs.split_off(..carried.parameter.layout.size as usize);
            stub.outputs.extend(bytes.map(|bytes| (number, bytes.to_vec())));
        });
        stub
    }
}

/// A case's stubs, and how often one side has called each.
#[derive(Clone, Default)]
pub struct Stubs {
    list: Arc<Vec<Stub>>,
    turns: Vec<usize>,
}

impl Stubs {
    pub fn list(&self) -> &[Stub] {
        &self.list
    }

    pub fn clear(&mut self) {
        if !self.list.is_empty() {
            *self = Self::default();
        }
    }

    /// Adds a stub, in place of any other for its function.
    pub fn set(&mut self, stub: Stub) {
        let list = Arc::make_mut(&mut self.list);
        list.retain(|other| other.address != stub.address);
        list.push(stub);
        self.restart();
    }

    pub fn restart(&mut self) {
        self.turns.clear();
        self.turns.resize(self.list.len(), 0);
    }

    /// Makes each stub carry on, after a restart, from where it is now.
    pub fn advance_scripts(&mut self) {
        for (stub, turn) in Arc::make_mut(&mut self.list).iter_mut().zip(&self.turns) {
            let given = turn.checked_rem(stub.results.len()).unwrap_or(0);
            stub.results.rotate_left(given);
        }
    }

    #[inline]
    pub fn covers(&self, address: u32) -> bool {
        self.list.iter().any(|stub| stub.address == address)
    }

    /// If the function at pc has a stub, does what that does and returns to the caller.
    pub fn answer(
        &mut self,
        core: &mut Core,
        mut write: impl FnMut(&mut Core, Span, &[u8]),
    ) -> Result<bool, Stop> {
        let Some(index) = self.list.iter().position(|stub| stub.address == core.regs.pc) else {
            return Ok(false);
        };
        let (stub, turn) = (&self.list[index], &mut self.turns[index]);
        for (number, bytes) in &stub.outputs {
            let on_stack = number.checked_sub(FIRST_ON_STACK).map(|slot| 8 * u32::from(slot));
            let address =
                on_stack.map_or(Slot::Gpr((*number).into()), Slot::Stack).get(core) as u32;
            let span = Span::locate(core, address, bytes.len() as u32);
            write(core, span.ok_or(Stop::BadPointer(address))?, bytes);
        }
        if let Some(turn) = turn.checked_rem(stub.results.len()) {
            core.regs.set(abi::V0, stub.results[turn]);
            core.regs.fpr[0] = stub.results[turn] as u32;
        }
        *turn += 1;
        core.regs.pc = abi::address_in(&core.regs, abi::RA);
        Ok(true)
    }
}
