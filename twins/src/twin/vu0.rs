//! The two sides of a comparison share one VU0. Each gets its own only once one of them uses it.

use twinstep_ee::{Core, Vu0State};

/// Which copy is VU0 as the twin knows it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum View {
    #[default]
    Real,
    First,
    Own,
}

#[derive(Default)]
pub struct Vu0Views {
    view: View,
    has_first: bool,
    /// The twin's view is in the core, and the real one in `real`.
    is_swapped: bool,
    copies: Option<Box<Copies>>,
}

#[derive(Default)]
struct Copies {
    /// From before either side used it.
    first: Vu0State,
    own: Vu0State,
    real: Vu0State,
}

impl Vu0Views {
    #[inline]
    pub fn clear(&mut self) {
        (self.view, self.has_first, self.is_swapped) = (View::Real, false, false);
    }

    /// Must come before the original uses VU0.
    #[inline]
    pub fn part(&mut self, core: &Core) {
        if self.view == View::Real {
            let copies = self.copies.get_or_insert_default();
            let had_first = std::mem::replace(&mut self.has_first, true);
            core.save_vu0(if had_first { &mut copies.own } else { &mut copies.first });
            self.view = if had_first { View::Own } else { View::First };
        }
    }

    /// Must come before the twin uses VU0.
    #[inline]
    pub fn swap_in(&mut self, core: &mut Core) {
        if !std::mem::replace(&mut self.is_swapped, true) {
            self.part(core);
            let copies = self.copies.get_or_insert_default();
            core.save_vu0(&mut copies.real);
            core.restore_vu0(if self.view == View::First { &copies.first } else { &copies.own });
        }
    }

    /// Ends the twin's turn.
    #[inline]
    pub fn swap_out(&mut self, core: &mut Core) {
        if let (true, Some(copies)) = (std::mem::take(&mut self.is_swapped), &mut self.copies) {
            core.save_vu0(&mut copies.own);
            core.restore_vu0(&copies.real);
            self.view = View::Own;
        }
    }

    /// From now on the twin knows VU0 as it really is.
    pub fn rejoin(&mut self) {
        self.view = View::Real;
    }

    /// Takes back the twin's turns, so that it can start again.
    pub fn restart(&mut self) {
        self.view = if self.has_first { View::First } else { View::Real };
    }

    /// A register as the twin has left it, between its turns.
    pub fn twins(&self, core: &Core, number: usize) -> [u32; 4] {
        match (self.view, &self.copies) {
            (View::First, Some(copies)) => copies.first.vu().regs.vf[number],
            (View::Own, Some(copies)) => copies.own.vu().regs.vf[number],
            _ => core.vu0.regs.vf[number],
        }
    }

    /// VU0 from before the call, if the call has used it.
    pub fn first(&self) -> Option<&Vu0State> {
        self.copies.as_ref().filter(|_| self.has_first).map(|copies| &copies.first)
    }
}
