//! Tying each hook of some packs to a function of a program, or saying why not.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use twinstep_ee::Core;
use twinstep_formats::plain_name;
use twinstep_machine::Machine;

use super::code;
use super::image::{Image, Located, Names, Source, Wanted};
use super::links::Links;
use super::signature::Signatures;
use crate::api::declaration::{Declaration, Name, Twin, Variable};
use crate::sandbox::callee::Watched;
use crate::sandbox::memory::Span;
use crate::types::contradiction;
use crate::{Error, Pack, Result};

/// A hook that is bound.
#[derive(Clone)]
pub struct Hook {
    /// `CLOUD::Move`.
    pub name: String,
    pub function: &'static Declaration,
    pub twin: &'static Twin,
    pub located: Located,
    /// The original, as its file has it.
    pub code: Vec<u8>,
    pub watched: Vec<Watched>,
    /// The globals that it and the twins it calls declare.
    pub globals: Vec<(Variable, u32)>,
    /// The overlay that holds it, or else something that it uses.
    pub needed_overlay: Option<usize>,
}

/// A line of `twinstep hooks`.
#[derive(Clone, Debug, Serialize)]
pub struct Binding {
    pub name: String,
    pub pack: &'static str,
    pub bound: bool,
    pub symbol: Option<String>,
    pub address: Option<u32>,
    pub overlay: Option<String>,
    pub by: Option<Source>,
    /// Why it is not bound.
    pub reason: Option<String>,
    pub notes: &'static str,
}

#[derive(Clone)]
pub struct Bindings {
    pub links: Links,
    pub hooks: Vec<Hook>,
    pub list: Vec<Binding>,
}

impl Hook {
    #[inline]
    pub fn address(&self) -> u32 {
        self.located.symbol.address
    }

    /// Whether the original is what lies at its address now: not another overlay, and not patched.
    #[inline]
    pub fn is_resident(&self, core: &Core, image: &Image) -> bool {
        self.located.overlay.is_none_or(|overlay| image.is_loaded(core, overlay))
            && Span::locate(core, self.address(), self.code.len() as u32)
                .is_some_and(|span| span.bytes(core) == self.code)
    }

    /// The addresses that [`is_resident`](Self::is_resident) looks at.
    pub fn residence(&self, image: &Image) -> [Range<u32>; 2] {
        let header = self.located.overlay.map_or(0..0, |overlay| image.identity(overlay));
        [self.address()..self.address().saturating_add(self.code.len() as u32), header]
    }

    pub fn is_called(&self, name: &str) -> bool {
        [&self.name, self.function.symbol.text, &self.located.symbol.name].contains(&name)
    }
}

impl Bindings {
    /// For the ELF that the machine is running, if it runs one.
    pub fn of(machine: &Machine, packs: &[Pack], names: &Names) -> Option<Self> {
        let elf = machine.elf()?;
        let mut names = names.clone();
        for (pack, text) in packs.iter().flat_map(|p| p.signatures.iter().map(move |s| (p, s))) {
            let parsed = Signatures::parse(pack.name, text.as_bytes());
            names.signatures.extend(parsed.inspect_err(|error| tracing::warn!("{error}")));
        }
        let tables =
            packs.iter().flat_map(|pack| &pack.tables).filter(|(crc, _)| *crc == elf.crc());
        let known: Vec<_> = tables.flat_map(|(_, table)| *table).copied().collect();
        let image = Image::new(Arc::clone(elf), machine.program().disc.clone(), names, &known);
        Some(Self::new(image, packs))
    }

    pub fn new(image: Image, packs: &[Pack]) -> Self {
        let mut this =
            Self { links: Links::new(Arc::new(image)), hooks: Vec::new(), list: Vec::new() };
        // Backwards, since the later of two hooks for one function is used.
        for pack in packs.iter().rev() {
            for &(function, twin) in pack.hooks.iter().rev() {
                this.add(pack.name, function, twin);
            }
        }
        this.hooks.reverse();
        this.list.reverse();
        for hook in &this.hooks {
            this.links.allow_twin(hook.function.symbol, true);
        }
        this
    }

    pub fn image(&self) -> &Image {
        &self.links.image
    }

    /// The index of the bound hook called `name`.
    pub fn find(&self, name: &str) -> Result<usize> {
        self.hooks.iter().position(|hook| hook.is_called(name)).ok_or_else(|| {
            let refused =
                self.list.iter().find(|line| line.name == name || line.name == plain_name(name));
            match refused.and_then(|line| line.reason.as_ref()) {
                Some(reason) => Error::of(format!("the hook {name} is not bound: {reason}")),
                None => Error::of(format!(
                    "there is no hook called `{name}`; `twinstep hooks` lists them"
                )),
            }
        })
    }

    fn add(&mut self, pack: &'static str, function: &'static Declaration, twin: &'static Twin) {
        let found = self.image().resolve(function.symbol.text, Wanted::Function, |_| false);
        let hook = found.clone().and_then(|located| self.bind(function, twin, located));
        let found = found.ok();
        self.list.push(Binding {
            name: plain_name(function.symbol.text),
            pack,
            bound: hook.is_ok(),
            symbol: found.as_ref().map(|found| found.symbol.name.clone()),
            address: found.as_ref().map(|found| found.symbol.address),
            overlay: found.as_ref().and_then(|found| self.image().overlay_name(found.overlay)),
            by: found.map(|found| found.source),
            reason: hook.as_ref().err().map(Error::to_string),
            notes: twin.notes,
        });
        self.hooks.extend(hook);
    }

    fn bind(
        &self,
        function: &'static Declaration,
        twin: &'static Twin,
        located: Located,
    ) -> Result<Hook> {
        let (image, address) = (self.image(), located.symbol.address);
        let same =
            |other: &&Hook| other.address() == address && other.located.overlay == located.overlay;
        if let Some(other) = self.hooks.iter().find(same) {
            return Err(Error::of(format!(
                "a later hook, {}, is for the same function",
                other.name
            )));
        }
        let code = image.code(&located).ok_or_else(|| {
            Error::of("its code is neither in the ELF nor in an overlay on the disc")
        })?;
        let words: Vec<_> = code::words(code).collect();
        let sites = code::sites(&words, address).into_iter();
        let targets: Vec<_> = sites.filter_map(|s| s.target(&words, address, image.gp())).collect();
        self.require(function, &targets, &mut Vec::new())?;
        contradiction::check(image.debug_info(), function)?;
        self.links.enter(function.symbol, &located);

        let data =
            |global: Variable| Some((global, self.links.data(global.symbol, global.layout)?));
        let globals: Vec<_> = function.globals().into_iter().filter_map(data).collect();
        let callees = function.family().into_iter().filter_map(|f| self.links.function(f.symbol));
        let needed_overlay =
            callees.chain(globals.iter().map(|&(_, link)| link)).find_map(|link| link.overlay);
        let watch = |callee: &Declaration| {
            let address = self.links.function(callee.symbol)?.address;
            Some(Watched {
                symbol: plain_name(callee.symbol.text),
                address,
                parameters: callee.parameters,
            })
        };
        Ok(Hook {
            name: plain_name(function.symbol.text),
            function,
            twin,
            code: code.to_vec(),
            located,
            watched: twin.calls.iter().filter_map(|callee| watch(callee())).collect(),
            globals: globals.into_iter().map(|(global, link)| (global, link.address)).collect(),
            needed_overlay,
        })
    }

    /// Checks that the program has what a twin declares. Of two symbols with one name, the twin
    /// means the one among its original's `targets`.
    fn require(
        &self,
        function: &'static Declaration,
        targets: &[u32],
        seen: &mut Vec<u64>,
    ) -> Result<()> {
        let Some(twin) = function.twin.as_ref().filter(|_| !seen.contains(&function.symbol.key))
        else {
            return Ok(());
        };
        seen.push(function.symbol.key);
        let link = |name: Name, wanted| {
            let found =
                self.image().resolve(name.text, wanted, |address| targets.contains(&address))?;
            self.links.enter(name, &found);
            Ok::<_, Error>(())
        };
        for global in twin.globals {
            link(global.symbol, Wanted::Data(global.layout.size))?;
        }
        for callee in twin.calls {
            link(callee().symbol, Wanted::Function)?;
        }
        for callee in twin.functions.iter().map(|callee| callee()) {
            match link(callee.symbol, Wanted::Function) {
                // The program may have it inlined only. Then its twin is all there is.
                Err(_) if callee.twin.is_some() => self.require(callee, targets, seen)?,
                linked => linked?,
            }
        }
        Ok(())
    }
}
