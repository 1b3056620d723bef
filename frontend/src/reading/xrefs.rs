//! `twinstep xrefs`.

use std::fmt::Write;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use twinstep_hle::Pack;
use twinstep_hle::analysis::{Place, PlaceNames, Target, Use, Xref};
use twinstep_hle::files::Output;

use super::subject::SubjectFlags;
use crate::workbench::files;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: SubjectFlags,
    /// A function, a variable or a hardware register: its name or its address
    #[arg(value_name = "NAME|ADDRESS")]
    target: String,
    /// Write the references as JSON, to PATH or else to standard output
    #[arg(long, value_name = "PATH", num_args = 0..=1)]
    #[expect(clippy::option_option, reason = "clap's type for a flag whose value may be left out")]
    json: Option<Option<Output>>,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    target: End,
    size: u32,
    incoming: Vec<Line>,
    /// Empty unless the target is a function.
    outgoing: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    kind: &'static str,
    from: End,
    /// `None` for a call through a register.
    to: Option<End>,
    indexed: bool,
    #[serde(skip)]
    heading: &'static str,
}

#[derive(Serialize)]
struct End {
    name: Option<String>,
    address: u32,
    overlay: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    string: Option<String>,
    #[serde(skip)]
    spelled: String,
}

pub fn run(arguments: &Arguments, packs: &[Pack]) -> Result<()> {
    let subject = arguments.subject.open_mips(packs)?;
    let names = subject.names()?;
    let targets = subject.find(&names, &arguments.target)?;
    let reports: Vec<_> = targets.into_iter().map(|target| Report::of(&names, target)).collect();
    match &arguments.json {
        Some(output) => super::emit_json(output.as_ref(), &reports),
        None => files::print(&reports.iter().map(Report::text).collect::<Vec<_>>().join("\n")),
    }
}

/// A kind's name in JSON, and its heading among incoming and among outgoing references.
fn words(kind: Use) -> [&'static str; 3] {
    match kind {
        Use::Call => ["call", "callers", "calls"],
        Use::TailCall => ["tail_call", "tail callers", "tail calls"],
        Use::Read => ["read", "readers", "reads"],
        Use::Write => ["write", "writers", "writes"],
        Use::Address => ["address", "address taken by", "takes the address of"],
        Use::Pointer => ["pointer", "pointers in data", "points to"],
    }
}

impl End {
    fn at(names: &PlaceNames, place: Place) -> Self {
        let overlay =
            place.overlay.map(|index| names.analysis.program().overlays[index].name.clone());
        let (name, spelled) = (names.of_place(place), names.spell(place));
        Self { name, address: place.address, overlay, string: None, spelled }
    }

    fn meant_by(names: &PlaceNames, xref: &Xref) -> Option<Self> {
        let (address, from) = (xref.to?, xref.from.overlay);
        let place = match names.analysis.places(address, from)[..] {
            [place] => place,
            _ => Place { overlay: None, address },
        };
        let string = names.string_at(address, from).filter(|_| xref.kind == Use::Address);
        Some(Self { name: names.of_address(address, from), string, ..Self::at(names, place) })
    }

    fn text(&self) -> String {
        let parts = [Some(&self.spelled), self.name.as_ref(), self.string.as_ref()];
        parts.into_iter().flatten().cloned().collect::<Vec<_>>().join("  ")
    }
}

impl Report {
    fn of(names: &PlaceNames, target: Target) -> Self {
        let analysis = names.analysis;
        let line = |xref: Xref, is_outgoing: bool| {
            let [kind, incoming, outgoing] = words(xref.kind);
            let (from, to) = (End::at(names, xref.from), End::meant_by(names, &xref));
            let heading = if is_outgoing { outgoing } else { incoming };
            Line { kind, from, to, indexed: xref.is_indexed, heading }
        };
        let outgoing = analysis.function_at(target.place).map(|it| analysis.xrefs_from(it));
        Self {
            target: End::at(names, target.place),
            size: target.size,
            incoming: analysis.xrefs_to(target).into_iter().map(|it| line(it, false)).collect(),
            outgoing: outgoing.into_iter().flatten().map(|it| line(it, true)).collect(),
        }
    }

    fn text(&self) -> String {
        let size = if self.size > 0 { format!(", {} bytes", self.size) } else { String::new() };
        let mut text = format!("{}{size}\n", self.target.text());
        if self.incoming.is_empty() {
            text += "\nno code or data has this address; one that is computed at run time does not show\n";
        }
        for group in self.incoming.chunk_by(|a, b| a.kind == b.kind) {
            _ = writeln!(text, "\n{}", group[0].heading);
            for Line { from, to, indexed, .. } in group {
                let offset =
                    to.as_ref().map_or(0, |to| to.address.wrapping_sub(self.target.address) as i32);
                let offset =
                    if offset == 0 { String::new() } else { format!("  (at offset {offset})") };
                _ = writeln!(
                    text,
                    "  {}{offset}{}",
                    from.text(),
                    if *indexed { "  (indexed)" } else { "" }
                );
            }
        }
        for group in self.outgoing.chunk_by(|a, b| a.kind == b.kind) {
            _ = writeln!(text, "\n{}", group[0].heading);
            let mut group: Vec<_> = group.iter().collect();
            let target = |line: &Line| line.to.as_ref().map(|to| to.address);
            group.sort_by_key(|line| target(line));
            for same in group.chunk_by(|a, b| target(a) == target(b)) {
                let to = same[0].to.as_ref().map_or("through a register".into(), End::text);
                let offsets =
                    same.iter().map(|it| format!("+{:#x}", it.from.address - self.target.address));
                _ = writeln!(text, "  {to}  (from {})", offsets.collect::<Vec<_>>().join(", "));
            }
        }
        text
    }
}
