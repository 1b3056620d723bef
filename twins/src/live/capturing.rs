//! Recording real calls as cases.
//!
//! A call is recorded by the comparison that follows it. So a function with no hook gets a
//! *placeholder*: a hook that is always off, whose twin does nothing.

use twinstep_pack::__private::{
    Declaration, HostRef, Kind, List, ListMut, Name, Parts, Text, Twin,
};
use twinstep_pack::{Pack, Value};

use super::session::Session;
use crate::check::recording::Recording;
use crate::program::bind::Hook;
use crate::program::image::{Located, Wanted};
use crate::{Error, Result};

extern "C" fn do_nothing(_: HostRef<'_>, _: ListMut<'_, u64>) -> bool {
    true
}

static PLACEHOLDER: Twin = Twin {
    enter: do_nothing,
    shape: None,
    kind: Kind::Instead,
    offset: 0,
    is_mod: false,
    aliasing: false,
    compares_every_call: false,
    has_frame: false,
    cycles: 0,
    globals: List::new(&[]),
    functions: List::new(&[]),
    calls: List::new(&[]),
    vu0: List::new(&[]),
    notes: Text::new("Only records calls."),
};

impl Hook {
    #[inline]
    pub fn is_placeholder(&self) -> bool {
        std::ptr::eq(self.twin, &raw const PLACEHOLDER)
    }

    fn records(&self, function: &Located) -> bool {
        self.located.place() == function.place() && !self.twin.is_mod
    }
}

impl Session {
    /// Records the next `calls` calls of each hook for `all`; else of a hook, whatever its mode, or of
    /// any functions that [`Self::trace`] would take.
    pub fn capture(&mut self, name: &str, calls: usize) -> Result<()> {
        let bindings = self.bindings()?;
        let functions = match bindings.find(name) {
            _ if name == "all" => {
                let own = bindings.hooks.iter().filter(|hook| !hook.twin.is_mod);
                own.map(|hook| hook.located.clone()).collect()
            }
            Ok(index) => vec![bindings.hooks[index].located.clone()],
            Err(_) => bindings.image().select(name)?,
        };
        self.add_placeholders(&functions)?;
        for function in &functions {
            let slot = self.hooks.slots.iter_mut().find(|slot| slot.hook.records(function));
            let lacks_code =
                || Error::about(function.symbol.plain_name(), "its code is not in a file");
            slot.ok_or_else(lacks_code)?.to_capture = calls;
        }
        self.hooks.arm(&mut self.machine.ee);
        Ok(())
    }

    fn add_placeholders(&mut self, functions: &[Located]) -> Result<()> {
        let bindings = self.bindings()?;
        let declare = |function: &Located| {
            let (image, name) = (bindings.image(), &function.symbol.name);
            let found = image.resolve(name, Wanted::Function, |_| false);
            let symbol = if found.is_ok_and(|found| found.place() == function.place()) {
                name.clone()
            } else {
                let overlay = image.overlay_name(function.overlay).map(|name| name + ":");
                format!("{}{:#x}", overlay.unwrap_or_default(), function.symbol.address)
            };
            &*Box::leak(Box::new(Declaration {
                symbol: Name::new(symbol.leak()),
                parameters: List::new(&[]),
                result: <()>::LAYOUT,
                twin: Some(&PLACEHOLDER),
            }))
        };
        let has_none = |function: &&Located| !bindings.hooks.iter().any(|it| it.records(function));
        let hooks: Vec<_> = functions.iter().filter(has_none).map(declare).collect();
        if !hooks.is_empty() {
            self.add_fallback_pack(Pack(Parts { name: "capture", hooks, ..Parts::default() }));
        }
        Ok(())
    }

    pub fn take_captures(&mut self) -> Vec<Recording> {
        std::mem::take(&mut self.hooks.findings.captures)
    }
}
