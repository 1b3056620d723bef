//! A named set of hooks.

use super::declaration::{Declaration, Function, Twin};

/// A set of hooks, usually for one game.
#[derive(Clone, Debug)]
pub struct Pack {
    pub(crate) name: &'static str,
    pub(crate) hooks: Vec<(&'static Declaration, &'static Twin)>,
    pub(crate) tables: Vec<(u32, &'static [(&'static str, u32)])>,
    pub(crate) signatures: Vec<&'static str>,
}

impl Pack {
    /// An empty pack.
    pub fn new(name: &'static str) -> Self {
        Self { name, hooks: Vec::new(), tables: Vec::new(), signatures: Vec::new() }
    }

    /// Adds a function that is marked with [`hook`](crate::hook). Where two hooks are for one
    /// function, the later one is used, also across packs.
    pub fn hook<F: Function>(mut self) -> Self {
        let twin = const {
            match &F::DECLARATION.twin {
                Some(twin) => twin,
                None => panic!("this function has no twin: it is not marked with #[hook]"),
            }
        };
        self.hooks.push((F::DECLARATION, twin));
        self
    }

    /// Gives the addresses of symbols in the program whose CRC is `crc` (`twinstep info` prints
    /// it). They serve where that program has no symbol of the name, or more than one.
    pub fn addresses(mut self, crc: u32, symbols: &'static [(&'static str, u32)]) -> Self {
        self.tables.push((crc, symbols));
        self
    }

    /// Adds the output of `twinstep signatures`, by which the pack finds its functions and globals
    /// in a stripped program.
    pub fn signatures(mut self, text: &'static str) -> Self {
        self.signatures.push(text);
        self
    }
}
