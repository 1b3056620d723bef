//! Guest cycles and calls, by function and by chain of callers.

mod stacks;
mod tree;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use serde::Serialize;
use twinstep_ee::Ee;
use twinstep_formats::{Elf, printable};

use self::stacks::Stacks;
use self::tree::{CallTree, Node, ROOT, TOO_DEEP};
use super::session::Session;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProfileLine {
    /// For code that is in no function of the program's files, its address.
    pub function: String,
    /// Its own, without its callees'.
    pub cycles: u64,
    /// Of the cycles that were not spent asleep, from 0 to 1.
    pub share: f64,
    /// With its callees', but not with what other threads and handlers did meanwhile.
    pub inclusive_cycles: u64,
    pub inclusive_share: f64,
    pub calls: u64,
    /// The one that it has spent most cycles for comes first.
    pub callers: Vec<Caller>,
    pub hooked: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Caller {
    pub function: String,
    pub calls: u64,
    /// The callee's inclusive cycles in those calls. Recursive calls add none.
    pub cycles: u64,
}

/// Counts every call and every cycle.
pub struct Profile {
    /// For each node of the tree so far, its place in `names`.
    named: Vec<usize>,
    names: Vec<String>,
    places: BTreeMap<String, usize>,
    /// The program and the overlays that addresses are now named by.
    code: Option<(Arc<Elf>, Vec<usize>)>,
}

/// Call when the game has been put back to another moment.
pub(super) fn forget_place(ee: &mut Ee) {
    ee.follower_mut().into_iter().for_each(Stacks::forget_place);
}

fn tree(session: &Session) -> Option<&CallTree> {
    session.machine().ee.follower().map(|stacks: &Stacks| &stacks.tree)
}

fn nodes(session: &Session) -> &[Node] {
    tree(session).map_or(&[], |tree| &tree.nodes)
}

impl Profile {
    pub fn start(session: &mut Session) -> Self {
        session.machine_mut().ee.set_follower(Some(Box::new(Stacks::default())));
        let names = vec!["(kernel and idle)".into(), "(too deep)".into()];
        let mut profile =
            Self { named: vec![ROOT, TOO_DEEP], names, places: BTreeMap::new(), code: None };
        profile.gather(session);
        profile
    }

    /// Call at each frame: an address is named by the overlay that is in memory.
    pub fn gather(&mut self, session: &mut Session) {
        let (core, image) = (&session.machine().ee.core, session.image().ok());
        for node in nodes(session).iter().skip(self.named.len()) {
            let found =
                image.and_then(|it| it.containing(node.address, |at| it.is_loaded(core, at)));
            let name = found
                .map_or_else(|| format!("{:#010x}", node.address), |it| it.symbol.plain_name());
            let place = self.places.entry(name).or_insert_with_key(|name| {
                self.names.push(name.clone());
                self.names.len() - 1
            });
            self.named.push(*place);
        }
        let Some(image) = image else { return };
        let loaded: Vec<_> = image.loaded_overlays(core).collect();
        if self
            .code
            .as_ref()
            .is_some_and(|(elf, was)| Arc::ptr_eq(elf, &image.elf) && *was == loaded)
        {
            return;
        }
        let functions = image.functions().into_iter();
        let here =
            functions.filter(|it| it.overlay.is_none_or(|overlay| loaded.contains(&overlay)));
        let starts = here.map(|function| function.symbol.address).collect();
        self.code = Some((Arc::clone(&image.elf), loaded));
        if let Some(stacks) = session.machine_mut().ee.follower_mut::<Stacks>() {
            stacks.starts = starts;
            stacks.tree.forget_addresses();
        }
    }

    /// The functions of a node's chain, innermost first.
    fn chain<'a>(&'a self, nodes: &'a [Node], node: usize) -> impl Iterator<Item = usize> + 'a {
        let parent = |&node: &usize| Some(nodes[node].parent).filter(|&parent| parent != ROOT);
        std::iter::successors(Some(node), parent).map(|node| self.named[node])
    }

    fn named_nodes<'a>(&self, session: &'a Session) -> &'a [Node] {
        nodes(session).get(..self.named.len()).unwrap_or_default()
    }

    /// As of the last [`Self::gather`], the busiest first.
    pub fn lines(&self, session: &Session) -> Vec<ProfileLine> {
        let nodes = self.named_nodes(session);
        let mut inclusive: Vec<_> = nodes.iter().map(|node| node.own_cycles).collect();
        let total = inclusive.iter().sum::<u64>().max(1) as f64;
        for (id, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.parent != ROOT) {
            inclusive[node.parent] += inclusive[id];
        }
        let mut lines = vec![ProfileLine::default(); self.names.len()];
        let mut callers = BTreeMap::<_, (u64, u64)>::new();
        for (id, node) in nodes.iter().enumerate() {
            let function = self.named[id];
            let is_recursive = self.chain(nodes, id).skip(1).any(|outer| outer == function);
            let (line, cycles) =
                (&mut lines[function], if is_recursive { 0 } else { inclusive[id] });
            line.cycles += node.own_cycles;
            line.inclusive_cycles += cycles;
            let sums = callers.entry((function, self.named[node.parent])).or_default();
            *sums = (sums.0 + node.calls, sums.1 + cycles);
        }
        for (&(caller, callee), calls) in tree(session).iter().flat_map(|it| &it.repeated_calls) {
            if let Some((&callee, &caller)) = self.named.get(callee).zip(self.named.get(caller)) {
                callers.entry((callee, caller)).or_default().0 += calls;
            }
        }
        for ((function, caller), (calls, cycles)) in callers.into_iter().filter(|it| it.1.0 > 0) {
            lines[function].calls += calls;
            let caller = Caller { function: self.names[caller].clone(), calls, cycles };
            lines[function].callers.push(caller);
        }
        // A hook may be declared by its address, and so have another name than its function.
        let bound = session.list().iter().filter(|hook| hook.bound);
        let hooked: Vec<_> = bound
            .filter_map(|hook| hook.symbol.as_deref().map(twinstep_formats::plain_name))
            .collect();
        for (line, name) in lines.iter_mut().zip(&self.names) {
            line.function.clone_from(name);
            line.share = line.cycles as f64 / total;
            line.inclusive_share = line.inclusive_cycles as f64 / total;
            line.hooked = hooked.contains(name);
            line.callers.sort_by_key(|caller| std::cmp::Reverse((caller.cycles, caller.calls)));
        }
        lines.retain(|line| line.inclusive_cycles > 0 || line.calls > 0);
        lines.sort_by_key(|line| std::cmp::Reverse(line.cycles));
        lines
    }

    /// The input of a flame graph: for each chain, a line such as `main;draw;sinf 1200`.
    pub fn folded_stacks(&self, session: &Session) -> String {
        let nodes = self.named_nodes(session);
        let names: Vec<_> = self.names.iter().map(|it| printable(it).replace(';', ":")).collect();
        let mut chains = BTreeMap::<_, u64>::new();
        for (id, node) in nodes.iter().enumerate().filter(|(_, node)| node.own_cycles > 0) {
            let mut chain: Vec<_> = self.chain(nodes, id).map(|name| &*names[name]).collect();
            chain.reverse();
            *chains.entry(chain).or_default() += node.own_cycles;
        }
        let mut text = String::new();
        for (chain, cycles) in chains {
            _ = writeln!(text, "{} {cycles}", chain.join(";"));
        }
        text
    }
}
