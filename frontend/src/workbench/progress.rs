//! How far the ports among the `--pack` folders have come.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use twinstep_hle::analysis::port::{Folder, Progress, Standing};

/// The packs that `twinstep port` has written, each with its path.
pub struct Ports(Vec<(PathBuf, Folder)>);

impl Ports {
    pub fn among(packs: &[PathBuf]) -> Result<Self> {
        let open = |path: &PathBuf| Ok(Folder::open(path)?.map(|folder| (path.clone(), folder)));
        let opened =
            packs.iter().filter(|path| path.is_dir()).map(open).collect::<Result<Vec<_>>>()?;
        Ok(Self(opened.into_iter().flatten().collect()))
    }

    /// Keeps, for each hook, whether it has passed.
    pub fn note(&mut self, verdicts: &BTreeMap<String, bool>) -> Result<()> {
        Ok(self.0.iter_mut().try_for_each(|(_, folder)| folder.note_verdicts(verdicts))?)
    }

    pub fn progress(&self) -> Vec<(&PathBuf, Progress)> {
        self.0.iter().map(|(path, folder)| (path, folder.progress())).collect()
    }
}

pub fn summary(Progress { functions, twins }: &Progress) -> String {
    let part = |is_counted: fn(&Standing) -> bool| {
        let counted = twins.iter().filter(|it| is_counted(it));
        (counted.clone().count(), 100.0 * counted.fold(0.0, |sum, it| sum + it.share))
    };
    let [(ported, all), (edited, _), (verified, proved)] =
        [part(|_| true), part(|it| it.edited), part(|it| it.verified)];
    format!(
        "{ported} of {functions} functions ported ({all:.1}% of the run's time), {edited} edited, {verified} verified ({proved:.1}%)"
    )
}

pub fn state(twin: &Standing) -> String {
    let (edited, verified) = (
        if twin.edited { "edited" } else { "ported" },
        if twin.verified { "verified" } else { "not verified" },
    );
    format!("; {edited}, {verified}, {:.1}% of the run's time", 100.0 * twin.share)
}
