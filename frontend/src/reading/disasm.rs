//! `twinstep disasm`.

use anyhow::{Context, Result, ensure};
use clap::Args;
use twinstep_formats::DebugInfo;
use twinstep_hle::Pack;
use twinstep_hle::analysis::{Microcode, PlaceNames, Target, WrittenAddress, lister};

use super::subject::{SubjectFlags, Unit};
use crate::workbench::files;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    subject: SubjectFlags,
    /// A function or a microprogram: its name or its address, perhaps with `+0x1c` after it
    #[arg(value_name = "NAME|ADDRESS", required = true)]
    targets: Vec<String>,
    /// Show this many instructions [default: to the function's end]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    count: Option<u32>,
}

pub fn run(arguments: &Arguments, packs: &[Pack]) -> Result<()> {
    let subject = arguments.subject.open(packs)?;
    let (unit, count) = (arguments.subject.unit, arguments.count);
    let is_vector_unit = matches!(unit, Some(Unit::Vu0 | Unit::Vu1));
    let mut pages = Vec::new();
    if is_vector_unit && subject.is_memory {
        let memory = subject.game.microcode(unit == Some(Unit::Vu1))?;
        for text in &arguments.targets {
            pages.push(in_micro_memory(&memory, text, count)?);
        }
        return files::print(&pages.join("\n"));
    }
    let (names, no_types) = (subject.names()?, DebugInfo::default());
    let lister = lister(&names, subject.debug_info().unwrap_or(&no_types));
    for text in &arguments.targets {
        for target in subject.find(&names, text)? {
            let (place, name) = (target.place, &subject.name);
            let module = names.analysis.program().module(place.overlay);
            let is_microcode = module.microcode.iter().any(|range| range.contains(&place.address));
            let is_microcode = is_vector_unit || unit.is_none() && is_microcode;
            let (at, bytes) = (names.spell(place), if is_microcode { 8 } else { 4 });
            ensure!(
                place.address % bytes == 0,
                "{name}: {at} is not a multiple of {bytes}, so it is no instruction"
            );
            let page = if is_microcode {
                in_file(&names, target, count)
            } else {
                lister.listing(place, count)
            };
            pages.push(page.with_context(|| format!("{name}: it has no code at {at}"))?);
        }
    }
    files::print(&pages.join("\n"))
}

fn in_file(names: &PlaceNames, target: Target, count: Option<u32>) -> Option<String> {
    let Target { place, size } = target;
    let bytes = names.analysis.program().module(place.overlay).bytes_from(place.address)?;
    let count = count.or((size >= 8).then_some(size / 8)).map(|count| count as usize);
    let listing = Microcode { bytes, address: place.address, index: 0 }.listing(count);
    let name = names.of_place(place).unwrap_or_else(|| names.spell(place));
    (!listing.is_empty()).then(|| format!("{name}:  ; microcode\n{listing}"))
}

fn in_micro_memory(memory: &[u8], text: &str, count: Option<u32>) -> Result<String> {
    let address = WrittenAddress::parse(text).map(|it| it.address).or(text.parse().ok());
    let address =
        address.filter(|&at| at % 8 == 0 && (at as usize) < memory.len()).with_context(|| {
            format!(
                "`{text}` is no address in this unit: a multiple of 8 below {:#x}",
                memory.len()
            )
        })?;
    let microcode = Microcode { bytes: &memory[address as usize..], address, index: address / 8 };
    Ok(microcode.listing(count.map(|count| count as usize)))
}
