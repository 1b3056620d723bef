//! The command that replaces a built-in twin which is wrong for the user's game.

use twinstep_formats::printable;

use super::image::{Image, Located, Source, Wanted};

/// `twinstep port FILE NAME --out my-twins`, quoted for a shell.
pub fn port_command(file: &str, image: &Image, function: &Located) -> Option<String> {
    let file = if file.starts_with('-') { format!("./{file}") } else { file.into() };
    let name = unique_name(image, function);
    let words = ["twinstep", "port", &file, &name, "--out", "my-twins"];
    Some(printable(&shlex::try_join(words).ok()?).into_owned())
}

/// The function's name if the program itself gives that to no other, and else its address.
fn unique_name(image: &Image, function: &Located) -> String {
    let (name, address) = (function.symbol.plain_name(), function.symbol.address);
    if function.source == Source::Symbol && image.candidates(&name, Wanted::Function).len() == 1 {
        return name;
    }
    match image.overlay_name(function.overlay) {
        Some(overlay) => format!("{overlay}:{address:#x}"),
        None => format!("{address:#x}"),
    }
}
