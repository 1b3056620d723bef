//! `twinstep hooks`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use twinstep_hle::Pack;
use twinstep_hle::analysis::Binding;
use twinstep_hle::files::Output;

use super::files;
use super::names::NameFlags;
use super::progress::{self, Ports};
use crate::machine_flags::open_program;
use crate::status::Status;

#[derive(Args)]
pub struct Arguments {
    /// A disc image, an ELF, or `demo`
    file: PathBuf,
    /// Add each hook's description, which says what in it is inferred
    #[arg(long)]
    notes: bool,
    /// Also write the list as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<Output>,
    #[command(flatten)]
    names: NameFlags,
}

pub fn run(arguments: &Arguments, packs: &[Pack], ports: &Ports) -> Result<Status> {
    let game = arguments.names.power_on(&open_program(&arguments.file)?, packs)?;
    let list = game.bindings();
    let width = list.iter().map(|hook| hook.name.len()).max().unwrap_or(0);
    let (mut text, ports) = (String::new(), ports.progress());
    for (path, progress) in &ports {
        writeln!(text, "{}: {}", path.display(), progress::summary(progress))?;
    }
    let twins: BTreeMap<_, _> =
        ports.iter().flat_map(|(_, it)| &it.twins).map(|it| (&it.hook, it)).collect();
    let mut packs: Vec<Vec<_>> =
        list.chunk_by(|a, b| a.pack == b.pack).map(|hooks| hooks.iter().collect()).collect();
    // What is bound comes first, among the packs and in each.
    packs.sort_by_key(|hooks| hooks.iter().all(|hook| !hook.bound));
    for mut hooks in packs {
        hooks.sort_by_key(|hook| !hook.bound);
        let bound = hooks.iter().filter(|hook| hook.bound).count();
        writeln!(text, "{}: {bound} of {} hooks bound", hooks[0].pack, hooks.len())?;
        for hook in hooks {
            let standing =
                twins.get(&hook.name).filter(|_| hook.bound).map(|it| progress::state(it));
            writeln!(
                text,
                "  {:width$}  {}{}",
                hook.name,
                state(hook),
                standing.unwrap_or_default()
            )?;
            for line in hook.notes.lines().filter(|line| arguments.notes && !line.is_empty()) {
                writeln!(text, "      {line}")?;
            }
        }
    }
    files::print(&text)?;
    files::write_json(
        arguments.json.as_deref(),
        &serde_json::json!({ "hooks": list, "ports": ports.iter().map(|it| &it.1).collect::<Vec<_>>() }),
    )?;
    Ok(Status::Done)
}

fn state(hook: &Binding) -> String {
    let (None, Some(address), Some(by)) = (&hook.reason, hook.address, hook.by) else {
        return format!("not bound: {}", hook.reason.as_deref().unwrap_or_default());
    };
    let overlay = hook.overlay.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
    let kind = if hook.is_mod { "; a mod" } else { "" };
    format!("bound at {address:#010x}{overlay}, by {by}{kind}")
}
