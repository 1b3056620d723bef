//! `twinstep call`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use twinstep_hle::Pack;
use twinstep_hle::files::Output;

use super::files;
use super::names::NameFlags;
use crate::machine_flags::open_program;
use crate::status::Status;

#[derive(Args)]
pub struct Arguments {
    /// A disc image, an ELF, or `demo`
    file: PathBuf,
    /// The function: its name, mangled or not, or its address
    symbol: String,
    /// 12, 0x1f, 1.5, a symbol for its address, "text" with its quotes, [1.0,2.0,3] for a pointer to
    /// those words, or [0;16] for one to 16 zeroed words
    #[arg(value_name = "ARG", allow_negative_numbers = true)]
    values: Vec<String>,
    /// Start from this save state, not from `main`
    #[arg(long, value_name = "FILE")]
    load_state: Option<PathBuf>,
    /// Also write the outcome as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<Output>,
    #[command(flatten)]
    names: NameFlags,
}

pub fn run(arguments: &Arguments, packs: &[Pack]) -> Result<Status> {
    let program = open_program(&arguments.file)?;
    let mut game = arguments.names.game(&program, packs, arguments.load_state.as_deref())?;
    let values: Vec<_> = arguments.values.iter().map(String::as_str).collect();
    let called = match game.call(&arguments.symbol, &values) {
        Err(error) if error.is_guest_failure() => {
            eprintln!("twinstep: {error}");
            return Ok(Status::GuestFailed);
        }
        outcome => outcome?,
    };
    files::print(&format!("{called}\n"))?;
    files::write_json(arguments.json.as_deref(), &called)?;
    Ok(Status::Done)
}
