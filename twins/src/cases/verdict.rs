//! What a differential run found.

use std::fmt;

use serde::Serialize;

use crate::Mismatch;

/// The result of comparing a hook with its original on many cases.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The hook's name.
    pub hook: String,
    /// Cases on which the two agreed.
    pub verified: u64,
    /// Cases that said nothing, mostly because the original faulted or did not return.
    pub not_comparable: u64,
    /// The first few reasons for those, each with its count.
    pub obstacles: Vec<(String, u64)>,
    /// The ways that the original's conditional branches can go: two each.
    pub branch_ways: usize,
    /// The ways that no verified case went, each with its place and its instruction.
    pub missed_ways: Vec<String>,
    /// Why the cases that agreed are not enough for a pass, if they are not.
    pub gaps: Vec<String>,
    /// What else was left out of the comparison, or taken for the same.
    pub notes: Vec<String>,
    /// Whether the twin agreed only when it called the originals of other hooks, not their twins.
    pub needs_originals: bool,
    /// The first case on which the two differed, made as simple as it can be.
    pub mismatch: Option<Mismatch>,
}

impl Verdict {
    /// For a hook that could not be compared at all.
    pub fn unchecked(hook: &str, cause: &impl fmt::Display) -> Self {
        Self { hook: hook.into(), gaps: vec![cause.to_string()], ..Self::default() }
    }

    /// Whether the two agreed on every case that could be compared, there was such a case, and the
    /// others leave no [gap](Self::gaps).
    pub fn passed(&self) -> bool {
        self.mismatch.is_none() && self.verified > 0 && self.gaps.is_empty()
    }

    /// For tests: panics with the whole report unless the hook [passed](Self::passed).
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{self}");
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match (&self.mismatch, self.passed()) {
            (Some(_), _) => "FAILED",
            (None, false) => "UNKNOWN",
            (None, true) => "ok",
        };
        let Self { hook, verified, not_comparable, branch_ways, .. } = self;
        write!(
            f,
            "{word:7} {hook}: {verified} case{} verified",
            if *verified == 1 { "" } else { "s" }
        )?;
        if *not_comparable > 0 {
            write!(f, ", {not_comparable} not comparable")?;
        }
        if let Some(mismatch) = &self.mismatch {
            return mismatch.to_string().lines().try_for_each(|line| write!(f, "\n        {line}"));
        }
        if *branch_ways > 0 {
            write!(
                f,
                ", {} of {branch_ways} branch ways taken",
                branch_ways - self.missed_ways.len()
            )?;
        }
        for (obstacle, count) in &self.obstacles {
            write!(f, "\n        in {count}, {obstacle}")?;
        }
        for gap in &self.gaps {
            write!(f, "\n        not a pass: {gap}")?;
        }
        for note in &self.notes {
            write!(f, "\n        note: {note}")?;
        }
        if self.needs_originals {
            write!(
                f,
                "\n        it passed by calling originals: the twin of a hook that it calls is wrong"
            )?;
        }
        let listed = if *verified > 0 { &self.missed_ways[..] } else { &[] };
        listed.iter().try_for_each(|way| write!(f, "\n        {way}"))
    }
}
