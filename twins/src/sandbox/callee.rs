//! Calls out of a function under test: answered by a stub, written to a log, or both.

use serde::{Deserialize, Serialize};
use twinstep_ee::Core;

use super::abi::{self, Abi, Register};
use super::memory::{Span, read_number, read_string};
use super::{Sandbox, Stop};
use crate::api::declaration::{Name, Parameter, Passing};
use crate::api::layout::{Layout, Shape};

/// Stands in for a guest function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stub {
    pub address: u32,
    /// Returned in turn, over and over, in both v0 and f0.
    pub results: Vec<u64>,
    /// What it stores through the pointer in each of these general registers.
    pub outputs: Vec<(u8, Vec<u8>)>,
}

/// A function whose calls are compared.
#[derive(Clone, Debug)]
pub struct Watched {
    pub symbol: String,
    pub address: u32,
    pub parameters: &'static [Parameter],
}

/// The calls of one run, each as its function's index and then its arguments' numbers.
pub type CallLog = Vec<u64>;

impl Watched {
    /// The names and types of the numbers that one call adds to a log after its index.
    pub fn columns(&self) -> Vec<(String, &'static Layout)> {
        let mut columns = Vec::new();
        for Parameter { name, passing, layout } in self.parameters {
            match passing {
                Passing::Value => columns.push(((*name).into(), *layout)),
                Passing::In => layout.leaves(0, &mut |offset, leaf| {
                    let path = layout.leaf_at(offset).map(|(path, ..)| path).unwrap_or_default();
                    columns.push((format!("{name}{path}"), leaf));
                }),
                Passing::InOut => columns.push(((*name).into(), ADDRESS)),
                Passing::Text => columns.push((format!("{name} (its hash)"), ADDRESS)),
            }
        }
        columns
    }
}

const ADDRESS: &Layout = <crate::Ptr<()> as crate::Value>::LAYOUT;

impl Sandbox {
    /// Logs the call that is about to enter `watched[index]`.
    ///
    /// The two sides keep their locals at different addresses. So a `&T` is logged by what it
    /// holds, and any other pointer into the function's own stack as null.
    pub(super) fn log_call(&mut self, core: &Core, abi: Abi, index: usize) {
        let parameters = self.watched[index].parameters;
        let locals = abi::address_in(&core.regs, abi::SP)..self.entry_sp;
        let pointer =
            |raw: u64| if locals.contains(&(raw as u32)) { 0 } else { ADDRESS.extend(raw) };
        self.calls.push(index as u64);
        for (parameter, raw) in parameters.iter().zip(abi.arguments(&core.regs, parameters)) {
            match (parameter.passing, &parameter.layout.shape) {
                (Passing::InOut, _) | (Passing::Value, Shape::Pointer(_)) => {
                    self.calls.push(pointer(raw));
                }
                (Passing::Value, _) => self.calls.push(parameter.layout.extend(raw)),
                (Passing::In, _) => parameter.layout.leaves(0, &mut |offset, leaf| {
                    let value = read_number(core, (raw as u32).wrapping_add(offset), leaf.size);
                    self.calls.push(leaf.extend(value.unwrap_or(0)));
                }),
                (Passing::Text, _) => {
                    let hash = read_string(core, raw as u32).fold(Name::new("").key, Name::mix);
                    self.calls.push(ADDRESS.extend(hash));
                }
            }
        }
    }

    /// Makes each stub carry on, in the next run, from where this run has left it.
    pub fn advance_scripts(&mut self) {
        for (stub, turn) in self.stubs.iter_mut().zip(&self.turns) {
            let given = turn.checked_rem(stub.results.len()).unwrap_or(0);
            stub.results.rotate_left(given);
        }
    }

    /// Does what `stubs[index]` does, and returns to the caller.
    pub(super) fn answer(&mut self, core: &mut Core, index: usize) -> Result<(), Stop> {
        let (stub, turn) = (&self.stubs[index], &mut self.turns[index]);
        for (gpr, bytes) in &stub.outputs {
            let address = abi::address_in(&core.regs, *gpr as usize % 32);
            let span = Span::locate(core, address, bytes.len() as u32);
            self.journal.open(core, span.ok_or(Stop::BadPointer(address))?).copy_from_slice(bytes);
        }
        if let Some(turn) = turn.checked_rem(stub.results.len()) {
            Register::Gpr(abi::V0).set(&mut core.regs, stub.results[turn]);
            Register::Fpr(0).set(&mut core.regs, stub.results[turn]);
        }
        *turn += 1;
        self.note_stack(abi::address_in(&core.regs, abi::SP));
        core.regs.pc = abi::address_in(&core.regs, abi::RA);
        Ok(())
    }
}
