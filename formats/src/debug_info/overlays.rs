//! Which overlay a DWARF unit describes. DWARF gives bare addresses, which overlays share, but the
//! symbol table has a section for each name.

use rustc_hash::FxHashMap;

use super::builder::Builder;
use crate::{Elf, Overlay};

/// By name and address, the overlay that each symbol is in.
#[derive(Default)]
pub(super) struct Homes<'a>(FxHashMap<(&'a str, u32), &'a Overlay>);

/// How much a builder held before a unit was read.
pub(super) struct Mark {
    functions: usize,
    globals: usize,
    spans: usize,
}

impl Mark {
    pub fn of(builder: &Builder) -> Self {
        let Builder { functions, globals, lines, .. } = builder;
        Self { functions: functions.len(), globals: globals.len(), spans: lines.spans.len() }
    }
}

impl<'a> Homes<'a> {
    pub fn new(elf: &'a Elf, overlays: &[&'a Overlay]) -> Self {
        let section = |&overlay: &&'a Overlay| Some((elf.overlay_section(overlay)?.index, overlay));
        let by_section: FxHashMap<_, _> = overlays.iter().filter_map(section).collect();
        let homes = elf.symbols.iter().filter_map(|symbol| {
            Some(((symbol.name.as_str(), symbol.address), *by_section.get(&symbol.section?)?))
        });
        Self(homes.collect())
    }

    /// Puts what one unit has added since `mark` in the overlay that its names are in, if any.
    pub fn place_unit(&self, builder: &mut Builder, mark: &Mark) {
        let functions = &mut builder.functions[mark.functions..];
        let globals = &mut builder.globals[mark.globals..];
        let mut names = (functions.iter().map(|it| (&it.linkage_name, &it.name, it.address)))
            .chain(globals.iter().map(|it| (&it.linkage_name, &it.name, it.address)));
        let home = names.find_map(|(linkage_name, name, address)| {
            let overlay = self.0.get(&(linkage_name.as_ref().unwrap_or(name).as_str(), address))?;
            Some((overlay.id, overlay.base..overlay.end()))
        });
        let Some((id, addresses)) = home else { return };
        let spans = builder.lines.spans[mark.spans..].iter_mut();
        let places = (functions.iter_mut().map(|it| (&mut it.overlay, it.address)))
            .chain(globals.iter_mut().map(|it| (&mut it.overlay, it.address)))
            .chain(spans.map(|it| (&mut it.overlay, it.addresses.start)));
        for (overlay, address) in places {
            *overlay = addresses.contains(&address).then_some(id);
        }
    }
}
