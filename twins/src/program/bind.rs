//! Tying each hook of some packs to a function of a program, or saying why not.

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use twinstep_analysis::WrittenAddress;
use twinstep_ee::{Core, Flow, flow};
use twinstep_formats::plain_name;
use twinstep_machine::Machine;
use twinstep_pack::__private::{Declaration, Kind, Name, Origin, Parts, Twin, Variable};
use twinstep_pack::Pack;

use super::code;
use super::image::{Image, Located, Names, Source, Wanted};
use super::links::Links;
use super::remedy::port_command;
use super::signature::Signatures;
use super::ways::Ways;
use crate::against::Rebuilt;
use crate::dynamic::closure::compared_calls;
use crate::memory::Span;
use crate::types::{contradiction, member};
use crate::{Error, Result};

/// A hook that is bound.
pub struct Hook {
    /// `CLOUD::Move`, `CLOUD::Move (before)` or `CLOUD::Move+0x1c`.
    pub name: String,
    pub function: &'static Declaration,
    pub twin: &'static Twin,
    pub located: Located,
    /// The original, as its file has it.
    pub code: Vec<u8>,
    /// How far the original moves sp.
    pub frame_bytes: u32,
    pub watched: Arc<[Watched]>,
    /// The globals that it and the twins it calls declare.
    pub globals: Vec<(Variable, u32)>,
    /// The overlay that holds it, or else something that it uses.
    pub needed_overlay: Option<usize>,
    /// Whether it has come with Twinstep, and then whether this program is one that it is for.
    pub is_built_in: bool,
    pub is_at_home: bool,
    /// For a built-in hook, the command that writes a true twin if this one differs.
    pub remedy: Option<String>,
    pub origin: Option<Arc<dyn Origin>>,
    /// For a twin that is a function of another build.
    pub rebuilt: Option<Arc<Rebuilt>>,
    ways: OnceLock<Ways>,
}

/// A function whose calls are compared.
#[derive(Clone, Debug)]
pub struct Watched {
    pub symbol: String,
    pub address: u32,
    /// `None` if no pack declares it, and then its arguments are not known.
    pub function: Option<&'static Declaration>,
}

/// A line of `twinstep hooks`.
#[derive(Clone, Debug, Serialize)]
pub struct Binding {
    pub name: String,
    pub pack: &'static str,
    pub bound: bool,
    #[serde(rename = "mod")]
    pub is_mod: bool,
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
    pub links: Arc<Links>,
    pub hooks: Vec<Arc<Hook>>,
    pub list: Vec<Binding>,
}

/// Bindings in the making.
struct Binder {
    links: Links,
    crc: u32,
    hooks: Vec<Hook>,
    agreeing: contradiction::Agreeing,
    list: Vec<Binding>,
}

impl Hook {
    #[inline]
    pub fn address(&self) -> u32 {
        self.located.symbol.address
    }

    /// The instruction before which it runs.
    pub fn trap_address(&self) -> u32 {
        self.address().wrapping_add(self.twin.offset)
    }

    #[inline]
    pub fn ways(&self, links: &Links) -> &Ways {
        self.ways.get_or_init(|| Ways::of(self, links))
    }

    /// Whether the original is what lies at its address now: not another overlay, and not patched.
    #[inline]
    pub fn is_resident(&self, core: &Core, image: &Image) -> bool {
        self.located.overlay.is_none_or(|overlay| image.is_loaded(core, overlay))
            && Span::locate(core, self.address(), self.code.len() as u32)
                .is_some_and(|span| span.bytes(core) == self.code)
            && !core
                .will_rewrite(self.address()..self.address().saturating_add(self.code.len() as u32))
    }

    pub fn is_called(&self, name: &str) -> bool {
        let symbol = self.function.symbol.text();
        [&self.name, symbol, &self.located.symbol.name].contains(&name)
            || plain_name(symbol) == name
    }
}

impl Bindings {
    /// For the ELF that the machine is running, if it runs one.
    pub fn of(machine: &Machine, packs: &[Pack], names: &Names) -> Option<Self> {
        let elf = machine.elf()?;
        let mut names = names.clone();
        let parts = || packs.iter().map(|pack| &pack.0);
        for (pack, text) in
            parts().flat_map(|pack| pack.signatures.iter().map(move |text| (pack, text)))
        {
            let parsed = Signatures::parse(pack.name, text.get().as_bytes());
            names.signatures.extend(parsed.inspect_err(|error| tracing::warn!("{error}")));
        }
        let known = parts().flat_map(|pack| &pack.addresses).filter(|known| known.crc == elf.crc());
        let known: Vec<_> = known.map(|known| (known.symbol.get(), known.address)).collect();
        let image = Image::new(Arc::clone(elf), machine.program().disc.clone(), names, &known);
        Some(Self::in_image(Arc::new(image), machine, packs))
    }

    /// `image` has all the names that the packs bring.
    pub fn in_image(image: Arc<Image>, machine: &Machine, packs: &[Pack]) -> Self {
        let (elf, parts) = (Arc::clone(&image.elf), || packs.iter().map(|pack| &pack.0));
        let (hooks, agreeing, list) = Default::default();
        let mut binder = Binder { links: Links::new(image), crc: elf.crc(), hooks, agreeing, list };
        let boot_path = machine.program().boot_path.to_ascii_uppercase();
        // Backwards, since the later of two hooks for one function is used.
        for pack in parts().rev() {
            let is_at_home =
                pack.home.is_none_or(|home| home.iter().any(|file| boot_path.contains(file)))
                    || pack.addresses.iter().any(|known| known.crc == elf.crc());
            for function in pack.hooks.iter().rev().map(|hook| pack.variant(hook, &boot_path)) {
                function.twin.inspect(|twin| binder.add(pack, is_at_home, function, twin));
            }
        }
        for hook in binder.hooks.iter_mut().filter(|hook| hook.is_built_in) {
            hook.remedy = port_command(&machine.program().name, &binder.links.image, &hook.located);
        }
        let hooks = binder.hooks.into_iter().rev().map(Arc::new).collect();
        binder.list.reverse();
        Self { links: Arc::new(binder.links), hooks, list: binder.list }
    }

    pub fn image(&self) -> &Image {
        &self.links.image
    }

    /// The index of the bound hook called `name`.
    pub fn find(&self, name: &str) -> Result<usize> {
        let exact = self.hooks.iter().position(|hook| hook.name == name);
        let called = || self.hooks.iter().position(|hook| hook.is_called(name));
        let at_address = || {
            let written = WrittenAddress::parse(name)?;
            self.hooks.iter().position(|hook| {
                let overlay = self.image().overlay_name(hook.located.overlay);
                hook.address() == written.address && written.may_be_in(overlay.as_deref())
            })
        };
        exact.or_else(called).or_else(at_address).ok_or_else(|| {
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
}

impl Binder {
    fn image(&self) -> &Image {
        &self.links.image
    }

    fn add(
        &mut self,
        pack: &Parts,
        is_at_home: bool,
        function: &'static Declaration,
        twin: &'static Twin,
    ) {
        let rebuilt = Rebuilt::of(pack.origin.as_ref());
        let name =
            rebuilt.as_ref().map_or_else(|| self.name_of(function, twin), |it| it.name.clone());
        let found = match (pack.only_for.filter(|&crc| crc != self.crc), &rebuilt) {
            (Some(crc), _) => {
                Err(Error::of(format!("its pack is only for the program with CRC {crc:08X}")))
            }
            (None, Some(rebuilt)) => Ok(rebuilt.function.clone()),
            _ => self.image().resolve(function.symbol.text(), Wanted::Function, |_| false),
        };
        let hook = found.clone().and_then(|located| self.bind(function, twin, located));
        let (is_built_in, origin) = (pack.home.is_some(), pack.origin.clone());
        let hook = hook.map(|hook| Hook {
            name: name.clone(),
            is_built_in,
            is_at_home,
            origin,
            rebuilt,
            ..hook
        });
        let found = found.ok();
        self.list.push(Binding {
            name,
            pack: pack.name,
            bound: hook.is_ok(),
            is_mod: twin.is_mod,
            symbol: found.as_ref().map(|found| found.symbol.name.clone()),
            address: found.as_ref().map(|found| found.symbol.address),
            overlay: found.as_ref().and_then(|found| self.image().overlay_name(found.overlay)),
            by: found.map(|found| found.source),
            reason: hook.as_ref().err().map(Error::to_string),
            notes: twin.notes.get(),
        });
        self.hooks.extend(hook);
    }

    /// Several mods can share a place, and then all but the last get a number.
    fn name_of(&self, function: &Declaration, twin: &Twin) -> String {
        let plain = plain_name(function.symbol.text());
        let name = match twin.kind {
            Kind::Instead => return plain,
            Kind::Before => format!("{plain} (before)"),
            Kind::After => format!("{plain} (after)"),
            Kind::At => format!("{plain}+{:#x}", twin.offset),
        };
        let mut numbered = (1..).map(|n| if n == 1 { name.clone() } else { format!("{name} {n}") });
        numbered.find(|name| self.list.iter().all(|line| line.name != *name)).unwrap_or_default()
    }

    fn bind(
        &mut self,
        function: &'static Declaration,
        twin: &'static Twin,
        located: Located,
    ) -> Result<Hook> {
        let (image, address) = (Arc::clone(&self.links.image), located.symbol.address);
        let same = |other: &&Hook| {
            (other.address(), other.located.overlay) == (address, located.overlay)
                && (other.twin.kind, twin.kind) == (Kind::Instead, Kind::Instead)
        };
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
        if twin.kind == Kind::At {
            check_instruction(&image, &located, twin.offset, words.len())?;
        }
        let sites = code::sites(&words, address).into_iter();
        let targets: Vec<_> = sites.filter_map(|s| s.target(&words, address, image.gp())).collect();
        self.require(function, &targets, &mut Vec::new())?;
        contradiction::check(image.debug_info(), function, &mut self.agreeing)?;
        self.links.enter(function.symbol, &located);
        self.links.enter_twin(twin);

        let data = |global: Variable| Some((global, self.links.data(&global)?));
        let globals: Vec<_> = function.globals().into_iter().filter_map(data).collect();
        let callees = function.family().into_iter().filter_map(|f| self.links.function(f.symbol));
        let needed_overlay =
            callees.chain(globals.iter().map(|&(_, link)| link)).find_map(|link| link.overlay);
        let watch = |callee: &'static Declaration| {
            let address = self.links.function(callee.symbol)?.address;
            Some(Watched {
                symbol: plain_name(callee.symbol.text()),
                address,
                function: Some(callee),
            })
        };
        Ok(Hook {
            name: String::new(),
            function,
            twin,
            code: code.to_vec(),
            frame_bytes: if twin.kind == Kind::Instead { code::frame_bytes(&words) } else { 0 },
            located,
            watched: compared_calls(twin).into_iter().filter_map(watch).collect(),
            globals: globals.into_iter().map(|(global, link)| (global, link.address)).collect(),
            needed_overlay,
            is_built_in: false,
            is_at_home: true,
            remedy: None,
            origin: None,
            rebuilt: None,
            ways: OnceLock::new(),
        })
    }

    /// Checks that the program has what a twin declares. Of two symbols with one name, the twin
    /// means the one among its original's `targets`.
    fn require(
        &mut self,
        function: &'static Declaration,
        targets: &[u32],
        seen: &mut Vec<u64>,
    ) -> Result<()> {
        let Some(twin) = function.twin.filter(|_| !seen.contains(&function.symbol.key)) else {
            return Ok(());
        };
        seen.push(function.symbol.key);
        for global in twin.globals {
            if global.is_member {
                let offset = member::offset(self.image().debug_info(), global)?;
                self.links.enter_member(global, offset);
            } else {
                self.link(global.symbol, Wanted::Data(global.layout.size), targets)?;
            }
        }
        for callee in compared_calls(twin) {
            self.link(callee.symbol, Wanted::Function, targets)?;
        }
        for callee in twin.functions.iter().map(|callee| callee()) {
            match self.link(callee.symbol, Wanted::Function, targets) {
                // The program may have it inlined only. Then its twin is all there is.
                Err(_) if callee.twin.is_some() => self.require(callee, targets, seen)?,
                linked => linked?,
            }
        }
        Ok(())
    }

    fn link(&mut self, name: Name, wanted: Wanted, targets: &[u32]) -> Result<()> {
        let found =
            self.image().resolve(name.text(), wanted, |address| targets.contains(&address))?;
        self.links.enter(name, &found);
        Ok(())
    }
}

/// A hook can wait before any instruction but one in a delay slot, whose branch would be lost.
fn check_instruction(image: &Image, function: &Located, offset: u32, words: usize) -> Result<()> {
    if !offset.is_multiple_of(4) || offset as usize / 4 >= words {
        return Err(Error::of(format!("the function has no instruction at +{offset:#x}")));
    }
    let before = function.symbol.address.wrapping_add(offset).wrapping_sub(4);
    let word =
        image.bytes_from(before, function.overlay).and_then(|bytes| code::words(bytes).next());
    match word.map(|word| flow(word, before)) {
        None | Some(Flow::Next) => Ok(()),
        _ => Err(Error::of("the instruction is in a delay slot: hook its branch instead")),
    }
}
