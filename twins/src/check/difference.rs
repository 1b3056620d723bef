//! Finding and naming what differs at a crossing.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use twinstep_ee::{Access, Core, GPR_NAMES, Registers, Vu0State};
use twinstep_pack::__private::{Layout, Register, Shape};
use twinstep_pack::{F32, Value};

use super::Check;
use super::crossing::{Crossing, Label};
use super::naming::{Named, Naming};
use super::places::leaf_in;
use crate::abi::{A0, SAVED_GPRS, V0, V1};
use crate::memory::Span;
use crate::stop::Stop;
use crate::twin::HandSet;

const MOST_DIFFERENCES: usize = 8;
/// How long the original's last microprogram may take to end.
const MICROPROGRAM_CYCLES: u64 = 1 << 20;

/// One place where a twin and its original part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// `CLOUD.pos.x`, `seed`, `result`, `register s0`, `call 2 (ccEff::Draw): pattern`,
    /// `crossing 3`.
    pub place: String,
    /// The address, for a place in memory.
    pub address: Option<u32>,
    /// What the original left there.
    pub original: String,
    /// What the twin left there.
    pub twin: String,
    /// For floats, how many units of the last place lie between the two.
    pub ulps: Option<u64>,
    /// For a place in memory, the original's last store to it: where that is, its source line, and
    /// the instruction.
    pub stored_by: Option<String>,
}

impl Difference {
    pub(crate) fn new(place: impl Into<String>, original: String, twin: String) -> Self {
        Self { place: place.into(), address: None, original, twin, ulps: None, stored_by: None }
    }

    pub(crate) fn between(
        place: impl FnOnce() -> String,
        layout: &Layout,
        original: u64,
        twin: u64,
    ) -> Option<Self> {
        let rank =
            |bits: u64| (bits & 0x7fff_ffff) as i64 * if bits >> 31 & 1 == 0 { 1 } else { -1 };
        let ulps = layout.is_float().then(|| rank(original).abs_diff(rank(twin)));
        (original != twin).then(|| Self {
            ulps,
            ..Self::new(place(), show_number(layout, original), show_number(layout, twin))
        })
    }
}

/// A character as such, and a word that is too large to be a count in hex.
pub fn show_number(layout: &Layout, raw: u64) -> String {
    let (plain, value) = (layout.show(raw), layout.extend(raw));
    let bits = raw & u64::MAX >> (64 - 8 * layout.size.clamp(1, 8));
    match (&layout.shape, layout.size) {
        _ if value != raw && bits != raw => plain,
        (Shape::Signed | Shape::Unsigned, 1) if (0x20..0x7f).contains(&bits) => {
            format!("{plain} {:?}", char::from(bits as u8))
        }
        (Shape::Unsigned, 4..) if bits > 0xffff => format!("{bits:#010x}"),
        (Shape::Signed, 4..) if (value as i64).unsigned_abs() > 0xffff => {
            // A register's upper half says nothing of a word that it only extends.
            let bits = if value == value as i32 as u64 { bits & 0xffff_ffff } else { bits };
            format!("{plain} ({bits:#010x})")
        }
        _ => plain,
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.place)?;
        if let Some(address) = self.address {
            write!(f, " at {address:#010x}")?;
        }
        write!(f, ": original {}, twin {}", self.original, self.twin)?;
        match self.ulps {
            Some(1) => write!(f, ", 1 ulp apart"),
            Some(ulps) => write!(f, ", {ulps} ulps apart"),
            None => Ok(()),
        }
    }
}

impl Check {
    /// What differs between the original, which is at `crossing` with memory as it last saw that,
    /// and the twin, which has reached `twins`. Causes come before effects: the crossing, then
    /// memory in the order of the original's stores, then the result and the registers.
    pub(super) fn differences(
        &mut self,
        core: &mut Core,
        crossing: Crossing,
        twins: Option<Crossing>,
        differing: &[(u32, u8)],
    ) -> Vec<Difference> {
        let mut all = self.differences_in_effect(core, crossing, twins, differing);
        if let Some(calls) = &mut self.side.calls
            && (crossing == Crossing::End || twins.is_none() || !all.is_empty())
        {
            let has_ended = crossing == Crossing::End && twins == Some(Crossing::End);
            all.splice(..0, calls.compare(core, &self.side.links.image, has_ended));
        }
        all
    }

    fn differences_in_effect(
        &mut self,
        core: &mut Core,
        crossing: Crossing,
        twins: Option<Crossing>,
        differing: &[(u32, u8)],
    ) -> Vec<Difference> {
        let Some(twins) = twins else { return Vec::new() };
        if !crossing.is_like(twins) {
            return vec![self.other_crossing(crossing, twins)];
        }
        let mut all = self.argument_differences(crossing, twins);
        if crossing.shows_memory() && !differing.is_empty() {
            let when = if crossing == Crossing::End {
                String::new()
            } else {
                format!(", before {}", self.name_of(crossing))
            };
            all.extend(self.memory_differences(core, differing, &when));
        }
        if let Crossing::Call(_) = crossing {
            all.extend(self.register_differences(core, false));
        }
        if crossing == Crossing::End {
            all.extend(self.result_differences(core));
            all.extend(self.register_differences(core, true));
        }
        all.truncate(MOST_DIFFERENCES);
        all
    }

    pub(super) fn outcome_difference(
        &self,
        core: &Core,
        crossing: Crossing,
        stop: &Stop,
    ) -> Difference {
        let original = match crossing {
            Crossing::End => "returns".into(),
            _ => format!("reaches {}", self.name_of(crossing)),
        };
        Difference::new(
            "outcome",
            original,
            stop.describe(|at| self.side.links.image.describe(core, at)),
        )
    }

    /// `call 2 (ccEff::Draw)`, or `crossing 5 (system call 100 (FlushCache))`.
    fn name_of(&self, crossing: Crossing) -> String {
        let what = self.describe(crossing);
        match crossing {
            Crossing::Declared(_) | Crossing::Call(_) => {
                format!("call {} ({what})", self.declared_calls + 1)
            }
            _ => format!("crossing {} ({what})", self.crossings + 1),
        }
    }

    fn describe(&self, crossing: Crossing) -> String {
        let Crossing::Call(address) = crossing else {
            return crossing.describe(&self.side.watched);
        };
        self.side.links.image.describe_in(address, |it| Some(it) == self.hook.located.overlay)
    }

    fn other_crossing(&self, original: Crossing, twin: Crossing) -> Difference {
        let is_about_calls = [original, twin]
            .iter()
            .all(|it| matches!(it, Crossing::End | Crossing::Declared(_) | Crossing::Call(_)));
        let describe = |crossing: Crossing| match crossing {
            Crossing::End if is_about_calls => "no call".into(),
            Crossing::End => "none: it returns".into(),
            _ => self.describe(crossing),
        };
        let place = if is_about_calls {
            format!("call {}", self.declared_calls + 1)
        } else {
            format!("crossing {}", self.crossings + 1)
        };
        Difference::new(place, describe(original), describe(twin))
    }

    fn argument_differences(&self, original: Crossing, twin: Crossing) -> Vec<Difference> {
        if let (
            Crossing::Outside(Access { written: Some(a), .. }),
            Crossing::Outside(Access { written: Some(b), .. }),
        ) = (original, twin)
            && a != b
        {
            return vec![Difference::new(
                self.name_of(original),
                format!("{a:#x}"),
                format!("{b:#x}"),
            )];
        }
        let pairs = self.shown[0].columns.iter().zip(&self.shown[1].columns);
        let differs = pairs.filter_map(|(a, b)| {
            let is_untouched = matches!(b.label, Label::Argument(n, _) if self.entry.get(A0 + n) as u32 == b.value as u32);
            let place = || format!("{}: {}", self.name_of(original), a.label.name());
            Difference::between(place, a.layout, a.value, b.value).filter(|_| !(b.is_optional && is_untouched))
        });
        differs.take(MOST_DIFFERENCES).collect()
    }

    fn memory_differences(
        &self,
        core: &mut Core,
        differing: &[(u32, u8)],
        when: &str,
    ) -> Vec<Difference> {
        let naming = Naming::of(self, core);
        let twins: BTreeMap<u32, u8> = differing.iter().copied().collect();
        let mut all = Vec::<(Difference, Span)>::new();
        for &(start, _) in differing {
            if all.iter().all(|known| !known.1.range().contains(&start)) {
                let Named { path: place, span, layout, .. } = naming.name(core, start);
                let bytes = span
                    .range()
                    .zip(span.bytes(core))
                    .map(|(at, real)| twins.get(&at).unwrap_or(real));
                let twin = bytes.rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
                let found = Difference::between(|| place + when, layout, span.number(core), twin);
                let (address, stored_by) = (Some(span.start), naming.store_to(core, start));
                all.extend(found.map(|found| (Difference { address, stored_by, ..found }, span)));
            }
            if all.len() == MOST_DIFFERENCES {
                break;
            }
        }
        all.into_iter().map(|(difference, _)| difference).collect()
    }

    /// A result that goes to memory is compared with the rest of that.
    fn result_differences(&mut self, core: &mut Core) -> Vec<Difference> {
        let (layout, mut all) = (self.hook.function.result, Vec::new());
        if !(1..=16).contains(&layout.size) {
            return all;
        }
        let mut sides = [[0; 2]; 2];
        for words in &mut sides {
            self.side.abi().result(core, 0, layout, &mut words[..layout.words()]);
            swap_results(&mut core.regs, self.twin_cpu.registers());
        }
        if !layout.is_aggregate() {
            return Vec::from_iter(Difference::between(
                || "result".into(),
                layout,
                sides[0][0],
                sides[1][0],
            ));
        }
        layout.leaves(0, &mut |offset, leaf| {
            let place =
                || format!("result{}", layout.leaf_at(offset).map(|it| it.0).unwrap_or_default());
            let [a, b] = sides.map(|words| leaf_in(&words, offset, leaf));
            all.extend(Difference::between(place, leaf, a, b));
        });
        all
    }

    /// Those that the hook lists or its twin has set by hand; and at the end, the saved ones.
    pub(super) fn register_differences(
        &mut self,
        core: &mut Core,
        is_end: bool,
    ) -> Vec<Difference> {
        let (mut gprs, mut fprs, mut vfs) = (0_u32, 0_u32, 0_u32);
        let twin = &*self.twin_cpu.registers();
        for &HandSet { register, old, is_after_last_call } in &self.side.hand_set {
            let (set, number, value) = match register {
                Register::General(n) => (&mut gprs, n % 32, twin.gpr[usize::from(n % 32)]),
                Register::Float(n) => (&mut fprs, n % 32, twin.fpr[usize::from(n % 32)].into()),
                Register::Vector(n) => {
                    (&mut vfs, n % 32, bytemuck::cast(self.side.vu0.twins(core, (n % 32).into())))
                }
                Register::InterruptsEnabled => continue,
            };
            *set |= u32::from(is_after_last_call || value != old) << number;
        }
        vfs |= self.hook.twin.vu0.iter().fold(0, |all, number| all | 1 << (number % 32));
        // Saved registers nearly always agree, so only those that do not are looked at.
        let saved = (SAVED_GPRS.into_iter())
            .filter(|&n| is_end && core.regs.gpr[n] != twin.gpr[n])
            .fold(0, |all, n| all | 1 << n);
        fprs |= (20..32)
            .filter(|&n| core.regs.fpr[n] != twin.fpr[n] && is_end && self.side.abi().saves_fpr(n))
            .fold(0, |all, n| all | 1 << n);

        let mut all = Vec::new();
        for number in bits(gprs | saved) {
            let (a, b) = (core.regs.gpr[number], twin.gpr[number]);
            // Most instructions leave the upper half, which `set_gpr` is seldom given.
            let is_low_only =
                saved >> number & 1 == 0 && b >> 64 == 0 && a >> 64 == self.entry.gpr[number] >> 64;
            if a != b && !(is_low_only && a as u64 == b as u64) {
                all.push(Difference::new(
                    format!("register {}", GPR_NAMES[number]),
                    format!("{a:#x}"),
                    format!("{b:#x}"),
                ));
            }
        }
        let mut floats = |place: &dyn Fn() -> String, a: u32, b: u32| {
            all.extend(Difference::between(place, F32::LAYOUT, a.into(), b.into()));
        };
        for number in bits(fprs) {
            floats(&|| format!("register f{number}"), core.regs.fpr[number], twin.fpr[number]);
        }
        if vfs != 0 {
            let originals = settled_vectors(core);
            for number in bits(vfs) {
                let twins = self.side.vu0.twins(core, number);
                for (lane, name) in ["x", "y", "z", "w"].into_iter().enumerate() {
                    floats(
                        &|| format!("register vf{number}.{name}"),
                        originals[number][lane],
                        twins[lane],
                    );
                }
            }
        }
        let enabled = [core.cop0.status.eie(), self.twin_cpu.status().eie()];
        if is_end && enabled[0] != enabled[1] {
            let [a, b] = enabled.map(|it| if it { "enabled" } else { "disabled" }.into());
            all.push(Difference::new("interrupts", a, b));
        }
        all
    }
}

fn swap_results(a: &mut Registers, b: &mut Registers) {
    a.gpr[V0..=V1].swap_with_slice(&mut b.gpr[V0..=V1]);
    a.fpr[..3].swap_with_slice(&mut b.fpr[..3]);
}

/// VU0's vector registers as they will be once its microprogram has ended.
fn settled_vectors(core: &mut Core) -> [[u32; 4]; 32] {
    if !core.vu0.running {
        return core.vu0.regs.vf;
    }
    let mut running = Vu0State::default();
    core.save_vu0(&mut running);
    core.finish_microprogram(MICROPROGRAM_CYCLES);
    let settled = core.vu0.regs.vf;
    core.restore_vu0(&running);
    settled
}

#[inline]
fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}
