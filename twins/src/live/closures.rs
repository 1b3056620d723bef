//! Adding closures to a session's hooks.

use super::session::Session;
use super::trust::Mode;
use crate::dynamic::callable::Callable;
use crate::dynamic::closure::{Body, ClosureHook, identity, is_closure};
use crate::program::bind::Hook;
use crate::{Error, Result};

impl Session {
    /// Binds a closure in place of any earlier one there, and returns its name as a hook. On an
    /// error the hooks are as they were.
    pub fn add_closure(
        &mut self,
        function: &Callable,
        how: &ClosureHook,
        body: Box<Body>,
    ) -> Result<String> {
        self.check_is_current(function)?;
        let pack = self.directory()?.pack_of(function, how, body)?;
        let (twin, located) =
            (pack.0.hooks[0].twin.expect("a hook has a twin"), function.located());
        let is_on_function = |hook: &Hook| {
            (hook.address(), hook.located.overlay) == (located.symbol.address, located.overlay)
        };
        let is_replaced = |hook: &Hook| {
            is_on_function(hook) && (hook.twin.kind, hook.twin.offset) == (twin.kind, twin.offset)
        };
        let slots = || self.hooks.slots.iter();
        let replaced = slots().find(|slot| is_closure(slot.hook.twin) && is_replaced(&slot.hook));
        let replaced = replaced.map(|slot| identity(slot.hook.twin));
        // A function's name stands for its mods too, whose modes are to stay.
        let mods = slots().filter(|it| is_on_function(&it.hook) && it.hook.twin.kind != twin.kind);
        let mods = mods.filter(|it| it.hook.twin.is_mod && !twin.is_mod);
        let mod_modes: Vec<(String, Mode)> =
            mods.map(|it| (it.hook.name.clone(), it.mode())).collect();

        let before = self.packs.clone();
        self.packs.retain(|pack| {
            pack.0
                .hooks
                .first()
                .and_then(|it| it.twin)
                .is_none_or(|it| Some(identity(it)) != replaced)
        });
        self.packs.push(pack);
        self.bind_again();
        let line = self.list().last().expect("each hook has its line").clone();
        if let Some(reason) = line.reason {
            self.packs = before;
            self.bind_again();
            return Err(Error::about(line.name, reason));
        }
        // Overloads share a plain name.
        self.set_mode(if twin.is_mod { &line.name } else { function.symbol() }, how.mode)?;
        mod_modes.iter().try_for_each(|(name, mode)| self.set_mode(name, *mode))?;
        Ok(line.name)
    }
}
