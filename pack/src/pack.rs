//! A named set of hooks, and its way out of a shared library.

use std::fmt;
use std::sync::Arc;

use crate::declaration::{Declaration, Function};
use crate::interface::{List, Text};
use crate::unwind;

/// A set of hooks, usually for one game.
#[derive(Clone, Debug)]
pub struct Pack(#[doc(hidden)] pub Parts);

#[derive(Clone, Debug, Default)]
pub struct Parts {
    pub name: &'static str,
    /// Each has a twin.
    pub hooks: Vec<&'static Declaration>,
    pub addresses: Vec<Known>,
    pub signatures: Vec<Text<'static>>,
    pub only_for: Option<u32>,
    /// For a pack that comes with Twinstep: the boot files of the games that it binds to unasked.
    pub home: Option<&'static [&'static str]>,
    /// For such a pack: hooks that take the place of their namesakes in the games with these boot
    /// files.
    pub variants: Vec<(&'static [&'static str], &'static Declaration)>,
    /// `None` for a pack that is linked in.
    pub origin: Option<Arc<dyn Origin>>,
}

impl Parts {
    /// The form of `hook` for the game that boots from `boot_path`, which is in capitals.
    pub fn variant(&self, hook: &'static Declaration, boot_path: &str) -> &'static Declaration {
        let fitting = self.variants.iter().find(|(files, variant)| {
            variant.symbol.key == hook.symbol.key && files.iter().any(|it| boot_path.contains(it))
        });
        fitting.map_or(hook, |&(_, variant)| variant)
    }
}

/// Where a symbol is in the program that has this CRC.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Known {
    pub crc: u32,
    pub symbol: Text<'static>,
    pub address: u32,
}

/// The shared library that a pack was loaded from.
pub trait Origin: std::any::Any + fmt::Debug + Send + Sync {
    /// A hash of the library.
    fn build(&self) -> u64;

    /// The pack that has been built from its crate since, if one has.
    fn newer(&self) -> Option<Pack>;
}

impl Pack {
    /// An empty pack.
    pub fn new(name: &'static str) -> Self {
        Self(Parts { name, ..Parts::default() })
    }

    /// Adds a function that is marked with [`hook`](crate::hook). Where two hooks replace one
    /// function, the later one is used, also across packs.
    pub fn hook<F: Function>(mut self) -> Self {
        const {
            assert!(F::DECLARATION.twin.is_some(), "this function is not marked with #[hook]");
        }
        self.0.hooks.push(F::DECLARATION);
        self
    }

    #[doc(hidden)]
    pub fn __hooks(mut self, hooks: &[&'static Declaration]) -> Self {
        self.0.hooks.extend(hooks.iter().filter(|function| function.twin.is_some()));
        self
    }

    /// Binds the pack only to the program with this CRC, as one whose twins hold addresses must be.
    pub fn only_for(mut self, crc: u32) -> Self {
        self.0.only_for = Some(crc);
        self
    }

    /// Gives the addresses of symbols in the program whose CRC is `crc` (`twinstep info` prints
    /// it). They serve where that program has no symbol of the name, or more than one.
    pub fn addresses(mut self, crc: u32, symbols: &'static [(&'static str, u32)]) -> Self {
        let address = |&(symbol, address)| Known { crc, symbol: Text::new(symbol), address };
        self.0.addresses.extend(symbols.iter().map(address));
        self
    }

    /// Adds the output of `twinstep signatures`, by which the pack finds its functions and globals
    /// in a stripped program.
    pub fn signatures(mut self, text: &'static str) -> Self {
        self.0.signatures.push(Text::new(text));
        self
    }
}

/// A [`Pack`] of this name with these hooks: `pack!("autumn", [fall, sway])`.
#[macro_export]
macro_rules! pack {
    ($name:expr, [$($hook:path),* $(,)?]) => {
        $crate::Pack::new($name).__hooks(const { &[$(<$hook as $crate::Function>::DECLARATION),*] })
    };
}

/// Makes a crate loadable with `twinstep --pack`. The argument is its [`Pack`].
#[macro_export]
macro_rules! export {
    ($pack:expr) => {
        #[cfg(panic = "abort")]
        ::core::compile_error!(
            "a twin is left by unwinding, so a pack cannot use panic = \"abort\""
        );

        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn twinstep_pack_interface() -> u32 {
                $crate::__private::INTERFACE_VERSION
            }

            #[unsafe(no_mangle)]
            extern "C" fn twinstep_pack() -> $crate::__private::Exported {
                $crate::__private::export(|| $pack)
            }
        };
    };
}

/// What a shared library's `twinstep_pack` returns.
#[repr(C)]
pub enum Exported {
    Pack {
        name: Text<'static>,
        hooks: List<'static, &'static Declaration>,
        addresses: List<'static, Known>,
        signatures: List<'static, Text<'static>>,
        /// A CRC, or nothing for a pack that binds to any program.
        only_for: List<'static, u32>,
    },
    Panicked(Text<'static>),
}

/// A library is never unloaded, so what this leaks stays valid.
pub fn export(make: impl FnOnce() -> Pack) -> Exported {
    let mut parts = Parts::default();
    match unwind::catch(|| parts = make().0) {
        Ok(()) => Exported::Pack {
            name: Text::new(parts.name),
            hooks: List::new(parts.hooks.leak()),
            addresses: List::new(parts.addresses.leak()),
            signatures: List::new(parts.signatures.leak()),
            only_for: List::new(Vec::from_iter(parts.only_for).leak()),
        },
        Err(message) => Exported::Panicked(Text::new(message.unwrap_or_default().leak())),
    }
}
