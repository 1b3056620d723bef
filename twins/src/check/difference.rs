//! Naming what differs. This runs only after a comparison has failed, so it may be slow.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use twinstep_ee::{Core, GPR_NAMES};

use super::places::{Places, WORD};
use super::{Checker, Effects};
use crate::api::layout::Layout;
use crate::program::bind::Hook;
use crate::program::image::Image;
use crate::sandbox::Stop;
use crate::sandbox::abi::SAVED_GPRS;
use crate::sandbox::callee::Watched;
use crate::sandbox::memory::{Journal, Span};
use crate::{F32, Value};

const MOST_DIFFERENCES: usize = 8;

/// One place where a twin and its original part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// `CLOUD.pos.x`, `seed`, `result`, `register s0`, `call 2 (ccEff::Draw): pattern`.
    pub place: String,
    /// The address, for a place in memory.
    pub address: Option<u32>,
    /// What the original left there.
    pub original: String,
    /// What the twin left there.
    pub twin: String,
    /// For floats, how many units of the last place lie between the two.
    pub ulps: Option<u64>,
}

impl Difference {
    fn new(place: impl Into<String>, original: String, twin: String) -> Self {
        Self { place: place.into(), address: None, original, twin, ulps: None }
    }

    fn between(
        place: impl Into<String>,
        layout: &Layout,
        original: u64,
        twin: u64,
    ) -> Option<Self> {
        let rank =
            |bits: u64| (bits & 0x7fff_ffff) as i64 * if bits >> 31 & 1 == 0 { 1 } else { -1 };
        let ulps = layout.is_float().then(|| rank(original).abs_diff(rank(twin)));
        (original != twin)
            .then(|| Self { ulps, ..Self::new(place, layout.show(original), layout.show(twin)) })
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

impl Checker {
    /// What differed in the last comparison. Causes come before effects: calls out, then memory in
    /// the order of the original's stores, then the result and the registers.
    pub fn differences(
        &self,
        core: &Core,
        image: &Image,
        hook: &Hook,
        stop: Option<&Stop>,
    ) -> Vec<Difference> {
        if let Some(stop) = stop {
            let twin = stop.describe(|address| image.describe(core, address));
            return vec![Difference::new("outcome", "returns".into(), twin)];
        }
        let (original, twin) = (&self.original, &self.twin);
        let mut all: Vec<_> =
            first_call(&self.sandbox.watched, original, twin).into_iter().collect();
        all.extend(self.memory(core, image, hook));
        all.extend(Difference::between(
            "result",
            hook.function.result,
            original.result,
            twin.result,
        ));
        for (index, number) in SAVED_GPRS.into_iter().enumerate() {
            let [a, b] = [original, twin].map(|side| format!("{:#x}", side.gprs[index]));
            all.extend(
                (a != b).then(|| Difference::new(format!("register {}", GPR_NAMES[number]), a, b)),
            );
        }
        let float =
            |place, a: u32, b: u32| Difference::between(place, F32::LAYOUT, a.into(), b.into());
        for number in (0..32).filter(|&number| self.sandbox.abi.saves_fpr(number)) {
            all.extend(float(
                format!("register f{number}"),
                original.fprs[number],
                twin.fprs[number],
            ));
        }
        for (number, (a, b)) in hook.twin.vu0.iter().zip(original.vfs.iter().zip(&twin.vfs)) {
            for (lane, name) in ["x", "y", "z", "w"].into_iter().enumerate() {
                all.extend(float(format!("register vf{number}.{name}"), a[lane], b[lane]));
            }
        }
        all.truncate(MOST_DIFFERENCES);
        all
    }

    fn memory(&self, core: &Core, image: &Image, hook: &Hook) -> Vec<Difference> {
        let sides = [&self.original.writes, &self.twin.writes];
        let written = sides.map(|writes: &Journal| -> BTreeMap<u32, u8> {
            writes
                .iter()
                .flat_map(|(span, bytes)| span.range().zip(bytes.iter().copied()))
                .collect()
        });
        let value = |side: usize, span: Span| {
            let byte = |start| {
                written[side]
                    .get(&start)
                    .map_or_else(|| Span { start, len: 1 }.number(core), |&b| b.into())
            };
            span.range().rev().fold(0, |value, at| value << 8 | byte(at))
        };
        let places = Places::of(core, self.sandbox.abi, hook);
        let mut all = Vec::<Difference>::new();
        for start in sides.into_iter().flat_map(Journal::iter).flat_map(|(span, _)| span.range()) {
            let byte = Span { start, len: 1 };
            if value(0, byte) == value(1, byte) {
                continue;
            }
            let (place, span, layout) = places.field(start).unwrap_or_else(|| {
                (image.describe(core, start & !3), Span { start: start & !3, len: 4 }, WORD)
            });
            if all.iter().all(|known| known.address != Some(span.start)) {
                let found = Difference::between(place, layout, value(0, span), value(1, span));
                all.extend(found.map(|found| Difference { address: Some(span.start), ..found }));
            }
            if all.len() == MOST_DIFFERENCES {
                break;
            }
        }
        all
    }
}

fn first_call(watched: &[Watched], original: &Effects, twin: &Effects) -> Option<Difference> {
    let (mut a, mut b) = (original.calls.iter(), twin.calls.iter());
    let name = |index: Option<&u64>| {
        index.map_or("no call".into(), |&i| watched[i as usize].symbol.clone())
    };
    for number in 1_u32.. {
        let callees = (a.next(), b.next());
        if callees.0 != callees.1 {
            return Some(Difference::new(
                format!("call {number}"),
                name(callees.0),
                name(callees.1),
            ));
        }
        let callee = &watched[*callees.0? as usize];
        for (column, layout) in callee.columns() {
            let place = format!("call {number} ({}): {column}", callee.symbol);
            if let Some(found) = Difference::between(place, layout, *a.next()?, *b.next()?) {
                return Some(found);
            }
        }
    }
    None
}
