//! Gives variables their plainest names. Each was written under a name of its own, but one that is no
//! longer needed can be shadowed, so `value7` becomes `value` again.

use rustc_hash::FxHashMap;

use super::body::Body;
use super::names::Scope;
use crate::shape::tree::{Head, Statement, visit};

impl Body<'_, '_> {
    pub(super) fn with_plain_names(&self, code: &str, statements: &[Statement]) -> String {
        let mut names = FxHashMap::default();
        self.rename(statements, &mut Vec::new(), &mut names);
        let by_old: FxHashMap<_, _> = names
            .into_iter()
            .filter_map(|(variable, new)| Some((&*self.names[variable].as_ref()?.0, new)))
            .collect();
        super::renamed(code, |word| by_old.get(word).cloned())
    }

    /// `visible` are the variables that have been declared around here.
    fn rename(
        &self,
        body: &[Statement],
        visible: &mut Vec<usize>,
        names: &mut FxHashMap<usize, String>,
    ) {
        let (outer, mut last_mention) = (visible.len(), FxHashMap::default());
        for (index, statement) in body.iter().enumerate() {
            visit(std::slice::from_ref(statement), &mut |it| {
                last_mention.extend(it.mentions().into_iter().map(|variable| (variable, index)));
            });
        }
        for (index, statement) in body.iter().enumerate() {
            // The variable, and the first statement in which it hides others.
            let declared = match statement {
                Statement::Let { variable, .. } => Some((*variable, index + 1)),
                Statement::Loop { head: Head::For(variable, _), .. } => Some((*variable, index)),
                _ => None,
            };
            if let Some((variable, from)) = declared
                && let Some((own, _)) = &self.names[variable]
            {
                let is_needed =
                    |other: &&usize| last_mention.get(other).is_some_and(|&last| last >= from);
                let needed: Vec<_> =
                    visible.iter().filter(is_needed).map(|other| &*names[other]).collect();
                // Parameters and the frame's objects keep their names.
                let is_fixed = |name: &str| {
                    self.scope.has(name) && !self.plain_names.contains_key(name) && name != own
                };
                let is_taken = |name: &str| {
                    needed.contains(&name) || is_fixed(name) || self.writer.items.hides(name)
                };
                let plain = self.plain_names.get(own);
                let counter = plain
                    .filter(|it| *it == "i")
                    .and_then(|_| ["i", "j", "k"].into_iter().find(|it| !is_taken(it)));
                let name = plain.map_or_else(
                    || own.clone(),
                    |plain| Scope::default().take(counter.unwrap_or(plain), is_taken),
                );
                names.insert(variable, name);
                visible.push(variable);
            }
            statement.bodies().into_iter().for_each(|inner| self.rename(inner, visible, names));
        }
        visible.truncate(outer);
    }
}
