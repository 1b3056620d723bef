//! Names from a card, which may be any bytes, as text and as the names of files.

/// Windows takes these for devices, with any extension.
const DEVICES: [&str; 8] = ["CON", "PRN", "AUX", "NUL", "COM", "LPT", "CONIN$", "CONOUT$"];

/// With every byte that is not printable ASCII written as `\xNN`.
pub(crate) fn shown(name: &[u8]) -> String {
    let show = |&byte: &u8| match byte {
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    name.iter().map(show).collect()
}

/// Whether a game could have given a file this name.
pub(crate) fn is_valid(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..")
        && !name.iter().any(|byte| *byte < b' ' || b"/*?".contains(byte))
}

/// One plain, visible name that every system can hold, with `_` for whatever it cannot.
pub fn file_name(name: &[u8]) -> String {
    let is_safe = |at: usize, byte: u8| match byte {
        b'.' => at != 0 && name[at..].iter().any(|byte| !b". ".contains(byte)),
        b' ' => name[at..].iter().any(|byte| !b". ".contains(byte)),
        b'-' => at != 0,
        _ => byte.is_ascii_graphic() && !br#"/\%:|"<>?*"#.contains(&byte),
    };
    let bytes = name.iter().enumerate();
    let text: String =
        bytes.map(|(at, &byte)| if is_safe(at, byte) { char::from(byte) } else { '_' }).collect();
    let stem = text.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_device = DEVICES.contains(&stem.trim_end_matches(|c: char| c.is_ascii_digit()));
    if text.is_empty() || is_device { format!("_{text}") } else { text }
}
