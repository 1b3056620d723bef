//! Finding the inputs at which one of the original's comparisons turns, by bisection.
//!
//! A twin that compares with 401 in place of 400 differs only on a thin slice of its inputs. A study
//! can aim at that slice if the compared value follows one input steadily. This needs no such thing.
//! When a changed draft *parts* from its parent at a comparison, the threshold lies between the two.
//! Halving the changes leaves one input, and halving its values leaves two neighbours. A twin whose
//! threshold is elsewhere differs on one of those. Each *probe* is compared as any other case is.

use std::collections::BTreeMap;

use super::draft::{Draft, Input, Role};
use super::lessons::Lessons;

/// One comparison is bisected this often. A search may end at a jump in the compared value, or at a
/// case in which the outcome has no effect.
const MOST_SEARCHES: u32 = 200;
/// A loop's later rounds are left out, so that what follows the loop still fits.
const MOST_VISITS: u8 = 48;
const MOST_DECISIONS: usize = 4096;

/// How the original's comparisons have come out in one case, in order.
pub struct Decisions {
    /// Each is an instruction's address, plus one if its condition held.
    pub list: Vec<u32>,
    /// By the low bits of that address.
    visits: [u8; 512],
}

impl Default for Decisions {
    fn default() -> Self {
        Self { list: Vec::new(), visits: [0; _] }
    }
}

impl Decisions {
    pub fn clear(&mut self) {
        self.list.clear();
        self.visits.fill(0);
    }

    #[inline]
    pub fn note(&mut self, pc: u32, holds: bool) {
        let visits = &mut self.visits[pc as usize / 4 % self.visits.len()];
        if *visits < MOST_VISITS && self.list.len() < MOST_DECISIONS {
            *visits += 1;
            self.list.push(pc | u32::from(holds));
        }
    }
}

/// Two cases with a threshold between them.
struct Bracket {
    near: Draft,
    /// What `near` decides, up to and with the comparison in question.
    decisions: Vec<u32>,
    /// The inputs in which the far case differs, by index.
    changes: Vec<(usize, Input)>,
    /// How many values of the last input have been tried.
    values_tried: u32,
}

#[derive(Default)]
struct Comparison {
    searches: u32,
    waiting: Option<Bracket>,
}

#[derive(Default)]
pub struct Thresholds {
    by_address: BTreeMap<u32, Comparison>,
    current: Option<Bracket>,
    waiting: usize,
}

impl Thresholds {
    /// Takes a changed draft and its parent, each with its decisions.
    pub fn offer(&mut self, (parent, known): (&Draft, &[u32]), (draft, made): (&Draft, &[u32])) {
        let Some(at) = known.iter().zip(made).position(|(a, b)| a != b) else { return };
        if known[at] ^ made[at] != 1 || parent.stubbed != draft.stubbed {
            return;
        }
        let comparison = self.by_address.entry(known[at] & !1).or_default();
        if comparison.waiting.is_some() || comparison.searches >= MOST_SEARCHES {
            return;
        }
        let changed = draft.inputs.iter().copied().enumerate().zip(&parent.inputs);
        let changes = changed.filter(|((_, new), old)| new.value != old.value).map(|it| it.0);
        let (near, decisions) = (parent.clone(), known[..=at].to_vec());
        comparison.waiting =
            Some(Bracket { near, decisions, changes: changes.collect(), values_tried: 0 });
        self.waiting += 1;
    }

    /// Makes `draft` the next probe, if there is a threshold to look for.
    pub fn probe(&mut self, draft: &mut Draft, lessons: &Lessons) -> bool {
        loop {
            if self.current.as_mut().is_some_and(|bracket| bracket.probe(draft, lessons)) {
                return true;
            }
            self.current = None;
            if self.waiting == 0 {
                return false;
            }
            let waiting = self.by_address.values_mut().filter(|it| it.waiting.is_some());
            let Some(next) = waiting.min_by_key(|it| it.searches) else { return false };
            next.searches += 1;
            (self.current, self.waiting) = (next.waiting.take(), self.waiting - 1);
        }
    }

    /// Takes the last probe with its decisions, or with none if it could not be compared.
    pub fn narrow(&mut self, probe: &Draft, decisions: Option<&[u32]>) {
        match (&mut self.current, decisions) {
            (Some(bracket), Some(decisions)) => bracket.narrow(probe, decisions),
            _ => self.current = None,
        }
    }
}

impl Bracket {
    /// Returns whether any case lies between the two.
    fn probe(&mut self, draft: &mut Draft, lessons: &Lessons) -> bool {
        draft.copy(&self.near);
        let [(index, far)] = self.changes[..] else {
            for &(index, input) in &self.changes[..self.changes.len() / 2] {
                draft.inputs[index] = input;
            }
            return !self.changes.is_empty();
        };
        let input = &mut draft.inputs[index];
        let sign = lessons.is_float(input).then(|| 1 << (8 * input.layout.size - 1));
        let (from, to) = (rank(input.value, sign), rank(far.value, sign));
        if input.role != Role::Number || far.role != Role::Number || from.abs_diff(to) < 2 {
            return false;
        }
        // A test for equality turns right beside one of the two.
        let between = match self.values_tried {
            0 => from + (to - from).signum(),
            1 => to - (to - from).signum(),
            _ => from.midpoint(to),
        };
        self.values_tried += 1;
        input.set(value_of_rank(between, sign));
        true
    }

    fn narrow(&mut self, probe: &Draft, decisions: &[u32]) {
        let half = self.changes.len() / 2;
        if decisions.starts_with(&self.decisions) {
            self.near.copy(probe);
            self.changes.drain(..half);
        } else if let [(index, far)] = &mut self.changes[..] {
            *far = probe.inputs[*index];
        } else {
            self.changes.truncate(half);
        }
    }
}

/// A value's place among all the values of its type. `sign` is a float's sign bit.
fn rank(value: u64, sign: Option<u64>) -> i128 {
    match sign {
        None => (value as i64).into(),
        Some(sign) if value & sign == 0 => (value & (sign - 1)).into(),
        Some(sign) => -i128::from(value & (sign - 1)),
    }
}

fn value_of_rank(rank: i128, sign: Option<u64>) -> u64 {
    match sign {
        Some(sign) if rank < 0 => sign | -rank as u64,
        _ => rank as u64,
    }
}
