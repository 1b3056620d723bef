//! The demo disc: a main file and two overlays at one address.

use twinstep_analysis::Module;
use twinstep_formats::{Disc, Elf, Overlay};
use twinstep_testroms::DEMO_DISC;

use crate::{analyse, found_and_true, without_sections};

#[test]
fn the_demos_functions_are_found_without_symbols_or_sections() {
    let disc = Disc::from_static("demo", DEMO_DISC).unwrap();
    let elf = Elf::parse("demo", disc.read_file(&disc.boot_config().unwrap().boot_path).unwrap())
        .unwrap();
    let files = disc.files().unwrap().into_iter().filter(|(path, _)| path.contains(".PRG"));
    let (mut sections, mut overlays) = (Vec::new(), Vec::new());
    for (path, entry) in files {
        let bytes = disc.read_entry(&entry).unwrap();
        let header = Overlay::parse(&path, &bytes).unwrap();
        sections.push(elf.overlay_section(&header).unwrap().index);
        overlays.push(Module::of_overlay(&header, &bytes));
    }
    assert!(overlays.len() >= 2);
    let analysis = analyse(without_sections(Module::of_elf(&elf)), overlays, elf.gp());

    for (index, &section) in sections.iter().enumerate() {
        let [found, truth] =
            found_and_true(&analysis, Some(index), elf.symbols.in_section(section));
        assert!(truth.len() > 10);
        assert_eq!(found, truth);
    }
    let own = elf.symbols.iter().filter(|it| analysis.program().main.covers(it.address));
    let [found, truth] = found_and_true(&analysis, None, own);
    // Assembly has labels of no size, and code that is no function.
    let right = found.iter().filter(|line| truth.contains(line)).count();
    let wrong: Vec<_> = (found.iter().filter(|it| !truth.contains(it)))
        .chain(truth.iter().filter(|it| !found.contains(it)))
        .collect();
    assert!(right * 100 >= 97 * found.len().max(truth.len()), "{wrong:#?}");
}
