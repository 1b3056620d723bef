//! The table of behaviours names only tests that exist.

use std::fs;
use std::path::Path;

#[test]
fn every_row_of_the_table_names_a_test_or_is_not_modelled() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files =
        walkdir::WalkDir::new(&root).into_iter().filter_entry(|it| it.file_name() != "target");
    let sources =
        files.flatten().filter(|file| file.path().extension().is_some_and(|it| it == "rs"));
    let mut tests = Vec::new();
    for source in sources {
        let text = fs::read_to_string(source.path()).unwrap();
        let name = |test: &str| Some(test.split_once("fn ")?.1.split_once('(')?.0.to_owned());
        tests.extend(text.split("#[test]").skip(1).filter_map(name));
    }

    let table = fs::read_to_string(root.join("docs/behaviours.md")).unwrap();
    let rows =
        table.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| Behaviour |"));
    let cells: Vec<_> = rows.filter_map(|row| row.rsplit('|').nth(1)).map(str::trim).collect();
    let is_sound = |cell: &str| {
        let mut names = cell.split('`').skip(1).step_by(2);
        cell == "not modelled"
            || cell.contains('`') && names.all(|name| tests.iter().any(|test| test == name))
    };
    let unsound: Vec<_> = cells.iter().filter(|cell| !is_sound(cell)).collect();
    assert!(cells.len() >= 200 && unsound.is_empty(), "{unsound:#?}");
}
