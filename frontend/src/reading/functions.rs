//! `twinstep functions`.

use std::fmt::Write;

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;
use twinstep_formats::demangle;
use twinstep_hle::Pack;
use twinstep_hle::analysis::{Analysis, Export, Function};
use twinstep_hle::files::Output;

use super::subject::SubjectFlags;
use super::{emit, emit_json};
use crate::workbench::files;

#[derive(Args)]
#[expect(clippy::option_option, reason = "clap's type for a flag whose value may be left out")]
pub struct Arguments {
    #[command(flatten)]
    subject: SubjectFlags,
    /// Write the list as JSON, to PATH or else to standard output
    #[arg(long, value_name = "PATH", group = "format", num_args = 0..=1)]
    json: Option<Option<Output>>,
    /// Write a .sym file for PCSX2
    #[arg(long, value_name = "PATH", group = "format", num_args = 0..=1)]
    sym: Option<Option<Output>>,
    /// Write a symbol_addrs.txt for splat
    #[arg(long, value_name = "PATH", group = "format", num_args = 0..=1)]
    splat: Option<Option<Output>>,
    /// Write a list for Ghidra's ImportSymbolsScript
    #[arg(long, value_name = "PATH", group = "format", num_args = 0..=1)]
    ghidra: Option<Option<Output>>,
    /// The main file and this overlay only [default: every overlay, but none for --sym and --ghidra]
    #[arg(long, value_name = "NAME")]
    overlay: Option<String>,
}

#[derive(Serialize)]
struct Line<'a> {
    name: String,
    address: u32,
    size: u32,
    overlay: Option<&'a str>,
    /// False for a name that is made from the address.
    named: bool,
}

pub fn run(arguments: &Arguments, packs: &[Pack]) -> Result<()> {
    let subject = arguments.subject.open_mips(packs)?;
    let analysis = subject.analysis()?;
    let overlays = &analysis.program().overlays;
    let names = || overlays.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ");
    let find = |name: &String| {
        overlays.iter().position(|overlay| overlay.is_called(name)).with_context(|| {
            let known = if overlays.is_empty() { "none".into() } else { names() };
            format!("{}: no overlay is called `{name}`; it has {known}", subject.name)
        })
    };
    let chosen = arguments.overlay.as_ref().map(find).transpose()?;
    let is_chosen = |overlay: Option<usize>| overlay.is_none() || overlay == chosen;

    let exports = [
        (&arguments.sym, Export::Pcsx2),
        (&arguments.splat, Export::Splat),
        (&arguments.ghidra, Export::Ghidra),
    ];
    if let Some((Some(output), export)) = exports.into_iter().find(|(flag, _)| flag.is_some()) {
        let has_all = chosen.is_none() && export.tells_overlays_apart();
        if chosen.is_none() && !has_all && !overlays.is_empty() {
            tracing::warn!("this format holds one overlay; add one with --overlay: {}", names());
        }
        return emit(
            output.as_ref(),
            &export.write(analysis, |it| has_all || is_chosen(it.overlay)),
        );
    }
    let functions = analysis.functions().iter();
    let functions = functions.filter(|function| chosen.is_none() || is_chosen(function.overlay));
    let lines: Vec<_> = functions.map(|function| Line::of(analysis, function)).collect();
    if let Some(output) = &arguments.json {
        return emit_json(output.as_ref(), &lines);
    }
    files::print(&table(&lines))?;
    let unnamed = lines.iter().filter(|line| !line.named).count();
    eprintln!("{} functions, {unnamed} of them without a symbol", lines.len());
    Ok(())
}

impl<'a> Line<'a> {
    fn of(analysis: &'a Analysis, function: &Function) -> Self {
        Self {
            name: analysis.name_of(function),
            address: function.address,
            size: function.size,
            overlay: function.overlay.map(|it| analysis.program().overlays[it].name.as_str()),
            named: function.name.is_some(),
        }
    }
}

fn table(lines: &[Line]) -> String {
    let mut text = String::from("address      size  name\n");
    for Line { name, address, size, overlay, .. } in lines {
        let name = demangle(name).unwrap_or_else(|| name.clone());
        let overlay = overlay.map(|overlay| format!("  in {overlay}")).unwrap_or_default();
        _ = writeln!(text, "{address:#010x} {size:6}  {name}{overlay}");
    }
    text
}
