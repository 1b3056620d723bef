//! The EE's `monitor` commands.

use std::fmt::Write;

use twinstep_hle::debug::VuRegisters;
use twinstep_hle::{F32, Game};

const HELP: &str = "monitor read PATH    a variable, as --watch shows it
monitor where ADDRESS    the function at a hexadecimal address, by the overlay in memory
monitor frame    vertical blanks and cycles since power-on
monitor diagnose    what the threads of both processors are doing
monitor devices [PREFIX]    the device registers, or those whose names begin so, as D1 or VIF1_STAT
monitor vu0, monitor vu1    a vector unit's registers
";

pub fn answer(game: &Game, command: &str) -> String {
    let address = |text: &str| u32::from_str_radix(text.trim().trim_start_matches("0x"), 16);
    let text = match command.split_once(' ').unwrap_or((command, "")) {
        ("read", path) => {
            game.read(path.trim()).map_or_else(|e| format!("{e}\n"), |value| format!("{value}\n"))
        }
        ("where", text) if let Ok(address) = address(text) => game.describe(address) + "\n",
        ("frame", "") => format!("{}, cycle {}\n", game.frame(), game.cycles()),
        ("diagnose", "") => game.diagnosis(),
        ("devices", prefix) => devices(game, &prefix.trim().to_ascii_uppercase()),
        ("vu0", "") => vector_unit(&game.vu_registers()[0]),
        ("vu1", "") => vector_unit(&game.vu_registers()[1]),
        _ => HELP.into(),
    };
    twinstep_formats::printable_lines(&text).to_string()
}

fn devices(game: &Game, prefix: &str) -> String {
    let mut text = String::new();
    for (name, address, value) in game.device_registers() {
        if name.starts_with(prefix) {
            _ = writeln!(text, "{address:#010x}  {name:12} {value:#010x}");
        }
    }
    if text.is_empty() { format!("no register's name begins with {prefix}\n") } else { text }
}

fn vector_unit(registers: &VuRegisters) -> String {
    let VuRegisters { pc, mac, status, clip, .. } = registers;
    let lanes = |bits: &[u32; 4]| {
        let floats = bits.map(|lane| F32::from_bits(lane).to_string()).join(", ");
        format!("{}  ({floats})", bits.map(|lane| format!("{lane:08x}")).join(" "))
    };
    let state = if registers.is_running { "running" } else { "stopped" };
    let mut text =
        format!("{state}, pc {pc:#x}, mac {mac:#06x}, status {status:#05x}, clip {clip:#08x}\n");
    let [q, p, i] = [registers.q, registers.p, registers.i].map(F32::from_bits);
    _ = writeln!(text, "q {q}, p {p}, i {i}\nacc   {}", lanes(&registers.acc));
    for (number, vector) in registers.vf.iter().enumerate() {
        _ = writeln!(text, "vf{number:<3} {}", lanes(vector));
    }
    text + "vi0-15 " + &registers.vi.map(|word| format!("{word:04x}")).join(" ") + "\n"
}
