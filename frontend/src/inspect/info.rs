//! `twinstep info`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use twinstep_formats::{DebugInfo, Irx, SymbolKind, printable};
use twinstep_hle::Program;
use twinstep_hle::analysis::Inventory;

use crate::machine_flags::open_program;
use crate::status::Status;

#[derive(Args)]
pub struct Arguments {
    /// A disc image, an ELF, an IRX, or `demo`
    file: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let program = open_program(&arguments.file)?;
    super::print(&describe(&program, &Inventory::take(&program)?));
    Ok(Status::Done)
}

fn module_name(module: &Irx) -> String {
    let [minor, major] = module.version.to_le_bytes();
    format!("{} {major}.{minor}", if module.name.is_empty() { "(unnamed)" } else { &module.name })
}

/// Names, sizes and addresses only, so that it can go in a bug report.
pub(super) fn describe(program: &Program, inventory: &Inventory) -> String {
    let mut text = String::new();
    let mut line =
        |label: &str, value: String| _ = writeln!(text, "{label:<13}{}", printable(&value));
    if let Some(disc) = &program.disc {
        let medium = match (disc.is_dvd(), disc.layer_break()) {
            (false, _) => "CD",
            (true, None) => "DVD",
            (true, Some(_)) => "dual-layer DVD",
        };
        line("format", format!("{}, {medium}, {} sectors", disc.format(), disc.sectors()));
        // A disc that is only in the drive beside an ELF need not boot.
        if let Ok(config) = disc.boot_config() {
            line("serial", config.serial.unwrap_or_else(|| "none".into()));
            config.version.inspect(|version| line("version", version.clone()));
            config.video.inspect(|video| line("video", format!("{video:?}").to_uppercase()));
        }
    } else if let Some(dump) = &program.gs_dump {
        line("format", format!("GS dump, {} frames", dump.frames()));
        line("serial", if dump.serial.is_empty() { "none".into() } else { dump.serial.clone() });
        line("CRC", format!("{:08X}", dump.crc));
        dump.warning.as_ref().inspect(|_| line("damage", "it is cut short".into()));
    } else {
        line("format", if program.elf.is_some() { "ELF" } else { "IRX" }.into());
    }
    if let Some(elf) = &program.elf {
        line("boot", format!("{}, entry {:#010x}", program.boot_path, elf.entry));
        line("CRC", format!("{:08X}", elf.crc()));
        let functions = elf.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Function);
        line("symbols", format!("{}, of which {} functions", elf.symbols.len(), functions.count()));
        let kinds = DebugInfo::kinds(elf).join(", ");
        line("debug info", if kinds.is_empty() { "none".into() } else { kinds });
        for damage in &elf.damage {
            line("damage", damage.clone());
        }
    }
    for (path, elf) in inventory.programs.iter().skip(1) {
        line("program", format!("{path}, CRC {:08X}", elf.crc()));
    }
    for (path, overlay, _) in &inventory.overlays {
        line(
            "overlay",
            format!("{path}: id {}, {:#010x} to {:#010x}", overlay.id, overlay.base, overlay.end()),
        );
    }
    for (path, module) in &inventory.modules {
        line("module", format!("{path}: {}", module_name(module)));
    }
    for image in &inventory.reboot_images {
        let modules: Vec<_> = image.modules.iter().map(module_name).collect();
        let holds = if modules.is_empty() { "no modules".into() } else { modules.join(", ") };
        line("reboot image", format!("{}: {holds}", image.path));
    }
    for cause in &inventory.unreadable {
        line("unreadable", cause.clone());
    }
    text
}
