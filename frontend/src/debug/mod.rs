//! The servers through which other programs reach a running guest. All are off unless asked for,
//! and take connections from the user who started Twinstep only.

mod gdb;
mod owner;
pub mod pine;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use clap::Args;
use twinstep_hle::Game;

pub use self::gdb::EeServer;
pub use self::pine::{Pine, Served};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Debugging")]
pub struct DebugFlags {
    /// Wait for GDB to connect to the EE on this local port; 0 picks a free one
    #[arg(long, value_name = "PORT")]
    gdb: Option<u16>,
    /// The same for the IOP
    #[arg(long, value_name = "PORT")]
    gdb_iop: Option<u16>,
    /// Start without waiting; GDB can connect later
    #[arg(long)]
    gdb_no_wait: bool,
    /// Serve PCSX2's PINE protocol to local tools
    #[arg(long)]
    pine: bool,
    /// The slot that PINE tools look for
    #[arg(long, value_name = "N", default_value_t = pine::DEFAULT_SLOT, requires = "pine")]
    pine_slot: u16,
}

impl DebugFlags {
    /// `closing` ends a wait for a debugger, and a debugger's `kill` sets it.
    pub fn start(
        &self,
        game: &mut Game,
        closing: &Arc<AtomicBool>,
    ) -> Result<(Option<EeServer>, Option<Pine>)> {
        let waits = !self.gdb_no_wait;
        let ee = self.gdb.map(|port| EeServer::start(port, waits, closing)).transpose()?;
        if let Some(port) = self.gdb_iop {
            game.attach_to_iop(gdb::IopServer::start(port, waits, closing)?);
        }
        Ok((ee, self.pine.then(|| Pine::start(self.pine_slot)).transpose()?))
    }
}
