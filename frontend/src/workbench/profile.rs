//! The table that `--profile` prints.

use twinstep_hle::analysis::ProfileLine;

const LINES: usize = 25;
const CALLERS: usize = 3;

pub fn print(lines: &[ProfileLine]) {
    eprintln!(" share        cycles  inclusive      calls  function <- callers");
    for line in lines.iter().take(LINES) {
        let ProfileLine { function, cycles, calls, .. } = line;
        let (own, inclusive) = (100.0 * line.share, 100.0 * line.inclusive_share);
        let mut callers: Vec<_> = line.callers.iter().map(|it| it.function.as_str()).collect();
        if callers.len() > CALLERS {
            callers.splice(CALLERS.., ["..."]);
        }
        let callers =
            if callers.is_empty() { String::new() } else { format!("  <- {}", callers.join(", ")) };
        let note = if line.hooked { "  (hooked)" } else { "" };
        let row = format!(
            "{own:5.1}% {cycles:13} {inclusive:9.1}% {calls:10}  {function}{note}{callers}"
        );
        eprintln!("{}", twinstep_formats::printable(&row));
    }
}
