//! Works out what must be added to a crate for some more twins.
//!
//! A twin needs types, constants and callees. One that the crate has already is used, unless the user
//! has changed it so that the new code would not compile. That gets a copy under another name.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::source::{Declared, File};
use crate::rust::{identifiers, renamed};
use crate::{Function, Port};

pub struct Addition<'a> {
    port: &'a Port,
    existing: FxHashMap<&'a str, &'a Declared>,
    /// For each item that new code names: what it is called in the crate, and its module.
    resolved: FxHashMap<&'a str, (String, String)>,
    /// By module, the new items with their names.
    pub new: BTreeMap<String, Vec<(String, String)>>,
}

impl<'a> Addition<'a> {
    /// `twins` take the place of any declarations of them.
    pub fn of(port: &'a Port, files: &'a BTreeMap<String, File>, twins: &[&'a Function]) -> Self {
        let existing =
            files.values().flat_map(|file| &file.declared).map(|it| (&*it.name, it)).collect();
        let mut addition =
            Self { port, existing, resolved: FxHashMap::default(), new: BTreeMap::new() };
        for twin in twins {
            let is_free = addition.existing.get(&*twin.rust_name).is_none_or(|it| {
                it.kind == super::Kind::GuestFunction && addition.is_usable(&twin.rust_name)
            });
            let name =
                if is_free { twin.rust_name.clone() } else { addition.other_name(&twin.rust_name) };
            let module =
                addition.existing.get(&*name).map_or(&twin.module, |it| &it.module).clone();
            addition.resolved.insert(&twin.rust_name, (name, module));
        }
        for twin in twins {
            addition.add(&twin.rust_name, twin.twin.as_deref().unwrap_or_default());
        }
        addition
    }

    fn other_name(&self, name: &str) -> String {
        let suffix = match name.chars().next() {
            Some('a'..='z') => "_as_ported",
            _ if name.contains(char::is_lowercase) => "AsPorted",
            _ => "_AS_PORTED",
        };
        let names = (1..).map(|number| {
            format!(
                "{name}{suffix}{}",
                if number == 1 { String::new() } else { number.to_string() }
            )
        });
        names
            .into_iter()
            .find(|it| !self.existing.contains_key(&**it) && !self.port.items.all.contains_key(it))
            .unwrap_or_default()
    }

    /// Whether the crate's item of this name, and each that its type leads to, is as it would be written.
    fn is_usable(&self, name: &'a str) -> bool {
        let (mut seen, mut work) = (BTreeSet::from([name]), vec![name]);
        while let Some(name) = work.pop() {
            let (Some(item), Some(existing)) =
                (self.port.items.all.get(name), self.existing.get(name))
            else {
                continue;
            };
            let fresh = File::parse("", "".into(), &item.code)
                .ok()
                .and_then(|file| file.declared.into_iter().next());
            if fresh.is_none_or(|fresh| fresh.interface != existing.interface) {
                return false;
            }
            work.extend(identifiers(&item.code).filter(|&word| seen.insert(word)));
        }
        true
    }

    /// Adds an item whose name is settled, and all that it needs.
    fn add(&mut self, name: &'a str, code: &'a str) {
        let mut work = vec![(name, code)];
        while let Some((name, code)) = work.pop() {
            let text = renamed(code, |word| {
                let item = self.port.items.all.get(word)?;
                if !self.resolved.contains_key(word) {
                    let place = match self.existing.get(word) {
                        Some(existing) if self.is_usable(word) => {
                            (word.into(), existing.module.clone())
                        }
                        existing => {
                            work.push((word, &item.code));
                            (
                                if existing.is_some() {
                                    self.other_name(word)
                                } else {
                                    word.into()
                                },
                                item.module.clone(),
                            )
                        }
                    };
                    self.resolved.insert(word, place);
                }
                Some(self.resolved[word].0.clone())
            });
            let (name, module) = self.resolved[name].clone();
            self.new.entry(module).or_default().push((name, text));
        }
    }

    /// The `use` lines that the new items of a module need beyond those that its file has.
    pub fn imports(&self, module: &str, file: Option<&File>) -> String {
        let homes: FxHashMap<_, _> =
            self.resolved.values().map(|(name, module)| (&**name, &**module)).collect();
        let words = || self.new[module].iter().flat_map(|(_, code)| identifiers(code));
        let mut by_module = BTreeMap::<&str, BTreeSet<&str>>::new();
        for word in words().filter(|&word| file.is_none_or(|file| !file.imported.contains(word))) {
            homes
                .get(word)
                .filter(|&&home| home != module)
                .inspect(|&&home| _ = by_module.entry(home).or_default().insert(word));
        }
        let needs_prelude = words().any(|word| ["Ptr", "Guest", "guest_struct"].contains(&word));
        let mut text = String::new();
        if needs_prelude && file.is_none_or(|file| !file.imported.contains("ported")) {
            text += "use twinstep_pack::ported::*;\n\n";
        }
        for (home, names) in by_module {
            let path = if home.is_empty() { String::new() } else { format!("{home}::") };
            _ = writeln!(text, "use crate::{path}{{{}}};", Vec::from_iter(names).join(", "));
        }
        text
    }
}
