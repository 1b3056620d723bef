//! The front end is a client of the engine, like any other program.

use std::fs;
use std::path::Path;

/// The engine; and parsers, file helpers and the demo's image, which know of no running machine.
const ALLOWED: [&str; 4] =
    ["twinstep-hle", "twinstep-formats", "twinstep-support", "twinstep-testroms"];

fn sources(folder: &Path) -> Vec<(String, String)> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| match fs::read_to_string(&path) {
            Ok(text) => vec![(path.display().to_string(), text)],
            Err(_) if path.is_dir() => sources(&path),
            Err(_) => Vec::new(),
        })
        .collect()
}

#[test]
fn the_front_end_reaches_a_machine_only_through_the_engines_public_items() {
    let (manifest, _) = include_str!("../../Cargo.toml").split_once("[dev-dependencies]").unwrap();
    let ours = manifest.lines().filter(|line| line.starts_with("twinstep-"));
    let ours: Vec<_> = ours.filter_map(|line| line.split(['.', ' ']).next()).collect();
    assert!(
        ours.contains(&"twinstep-hle") && ours.iter().all(|it| ALLOWED.contains(it)),
        "{ours:?}"
    );

    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (file, text) in sources(&root.join("src")) {
        for inside in ["::internal", "__private", "twinstep_machine", "twinstep_twins"] {
            assert!(!text.contains(inside), "{file} uses {inside}");
        }
    }
    for (file, text) in sources(&root.join("../hle/src")) {
        for door in ["mod internal", "-> &mut Session", "-> &Session", "-> &mut Machine"] {
            let is_open = |line: &str| line.trim().starts_with("pub ") && line.contains(door);
            assert!(!text.lines().any(is_open), "{file} has {door}");
        }
    }
}
