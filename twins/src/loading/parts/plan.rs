//! Shares a crate's modules out among parts, and writes each part's root.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use super::outline::{Linkable, Outline};

/// A part takes modules until it has this many functions. An edit of one does not change the count, so
/// it moves no module to another part.
const FUNCTIONS_IN_A_PART: usize = 64;

pub struct Plan<'a> {
    outlines: &'a BTreeMap<String, Outline>,
    /// The modules of types, constants and declarations, which are one crate below all the parts.
    pub shared: BTreeSet<&'a str>,
    pub parts: Vec<BTreeSet<&'a str>>,
}

impl<'a> Plan<'a> {
    /// `None` if the modules cannot be built apart.
    pub fn of(outlines: &'a BTreeMap<String, Outline>) -> Option<Self> {
        let named = |it: &'a Outline| it.imports.values().chain(&it.reached).map(String::as_str);
        let is_plain =
            |it: &'a Outline| !it.is_entangled && named(it).all(|it| outlines.contains_key(it));
        outlines.values().all(is_plain).then_some(())?;
        let mut shared: BTreeSet<_> =
            outlines.iter().filter(|(_, it)| it.only_declares).map(|(name, _)| &**name).collect();
        while let Some(&name) =
            shared.iter().find(|&&it| !named(&outlines[it]).all(|it| shared.contains(it)))
        {
            shared.remove(name);
        }
        let mut plan = Self { outlines, shared, parts: Vec::new() };
        let own = || outlines.iter().filter(|(name, _)| !plan.shared.contains(name.as_str()));
        own().all(|(_, it)| !it.extends_others).then_some(())?;

        // Two modules stay together if one needs more of the other than to call it.
        let mut tied: BTreeMap<_, _> = own().map(|(name, _)| (&**name, Vec::new())).collect();
        for (name, outline) in own() {
            let unlinked = outline.imports.iter().filter(|(item, module)| {
                outline.not_only_called.contains(*item) || plan.linkable(module, item).is_none()
            });
            let others = unlinked.map(|(_, module)| module).chain(&outline.reached);
            for other in others.filter(|it| !plan.shared.contains(it.as_str())) {
                tied.get_mut(name.as_str())?.push(&**other);
                tied.get_mut(other.as_str())?.push(name);
            }
        }
        let mut functions = FUNCTIONS_IN_A_PART;
        while let Some((&first, _)) = tied.first_key_value() {
            if functions + outlines[first].functions.len() / 2 >= FUNCTIONS_IN_A_PART {
                plan.parts.push(BTreeSet::new());
                functions = 0;
            }
            let mut work = vec![first];
            while let Some(name) = work.pop() {
                let Some(others) = tied.remove(name) else { continue };
                plan.parts.last_mut()?.insert(name);
                functions += outlines[name].functions.len();
                work.extend(others);
            }
        }
        Some(plan)
    }

    /// A function whose types mean the same in every part.
    fn linkable(&self, module: &str, name: &str) -> Option<&'a Linkable> {
        let outline = &self.outlines[module];
        let is_shared = |ty: &String| self.shared.contains(outline.imports[ty].as_str());
        outline.functions.get(name).filter(|it| it.types.iter().all(is_shared))
    }

    /// The modules of a part, which are the user's own files in `sources`, with a stand-in for each other
    /// module that they call into.
    pub fn root_of(&self, part: &BTreeSet<&str>, sources: &Path) -> Option<String> {
        let mut text = modules(part, sources)? + "pub use twinstep_shared::*;\n";
        let mut called = BTreeMap::<&str, BTreeSet<&str>>::new();
        for (name, module) in part.iter().flat_map(|&it| &self.outlines[it].imports) {
            if !part.contains(module.as_str()) && !self.shared.contains(module.as_str()) {
                called.entry(module).or_default().insert(name);
            }
        }
        for (module, names) in called {
            text += &self.stand_in(module, &names)?;
        }
        text +=
            "#[repr(transparent)]\nstruct Exported(*const ());\nunsafe impl Sync for Exported {}\n";
        for (module, name) in part
            .iter()
            .flat_map(|&it| self.outlines[it].functions.keys().map(move |name| (it, name)))
        {
            let symbol = symbol(module, name);
            _ = writeln!(
                text,
                "const _: () = {{ #[unsafe(export_name = {symbol:?})] static F: Exported = Exported({module}::{name} as *const ()); }};"
            );
        }
        Some(text)
    }

    fn stand_in(&self, module: &str, names: &BTreeSet<&str>) -> Option<String> {
        let (outline, mut types) = (&self.outlines[module], BTreeSet::new());
        let mut text = format!("#[allow(warnings)]\nmod {module} {{\n{}\n", outline.prelude);
        for name in names {
            let Linkable { parameters, result, types: own } = self.linkable(module, name)?;
            types.extend(own);
            let arguments: Vec<_> =
                (0..parameters.len()).map(|index| format!("a{index}")).collect();
            let named: Vec<_> =
                arguments.iter().zip(parameters).map(|(a, ty)| format!("{a}: {ty}")).collect();
            let (symbol, named, parameters, arguments) = (
                symbol(module, name),
                named.join(", "),
                parameters.join(", "),
                arguments.join(", "),
            );
            _ = writeln!(
                text,
                "#[inline(always)] pub fn {name}({named}) {result} {{ \
                 unsafe extern \"Rust\" {{ #[link_name = {symbol:?}] safe static F: fn({parameters}) {result}; }} \
                 F({arguments}) }}"
            );
        }
        for ty in types {
            _ = writeln!(text, "use crate::{}::{ty};", outline.imports[ty]);
        }
        Some(text + "}\n")
    }
}

/// `None` if the folder's name is not Unicode.
pub fn modules(names: &BTreeSet<&str>, sources: &Path) -> Option<String> {
    let declaration = |name: &&str| {
        let path = proc_macro2::Literal::string(sources.join(format!("{name}.rs")).to_str()?);
        Some(format!("#[path = {path}]\npub mod {name};\n"))
    };
    names.iter().map(declaration).collect()
}

fn symbol(module: &str, name: &str) -> String {
    format!("twinstep_{:032x}", xxhash_rust::xxh3::xxh3_128(format!("{module}::{name}").as_bytes()))
}
