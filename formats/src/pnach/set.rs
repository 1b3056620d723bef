//! Which groups of some patch files apply to which program.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Deinterlacing, Group, Moment, PatchMemory, Pnach, Rewrite};

/// Patch files, and the names of the groups that have been chosen from them.
#[derive(Clone, Debug, Default)]
pub struct PatchSet {
    files: Vec<Pnach>,
    /// By a program's CRC, the file and group of each that applies, in order. `None` is for a
    /// program that no file is named for.
    in_use: FxHashMap<Option<u32>, Vec<(usize, usize)>>,
}

/// The groups that apply to one program.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    files: &'a [Pnach],
    in_use: &'a [(usize, usize)],
}

impl Group {
    /// PCSX2 drops a group that does not, with its settings for the picture.
    pub fn changes_memory(&self) -> bool {
        !self.patches.is_empty() || !self.rewrites.is_empty()
    }
}

impl PatchSet {
    /// A name in `chosen` may be in any case. The error is for one that no file has.
    pub fn new(files: Vec<Pnach>, chosen: &[String]) -> Result<Self, String> {
        let names = names(files.iter());
        let spell = |wanted: &String| {
            let exact = names.iter().find(|name| *name == wanted);
            let found = exact.or_else(|| names.iter().find(|it| it.eq_ignore_ascii_case(wanted)));
            found.copied().ok_or_else(|| {
                let known = if names.is_empty() { "none".into() } else { names.join(", ") };
                format!("the patches have no group `{wanted}`; they have {known}")
            })
        };
        let chosen = chosen.iter().map(spell).collect::<Result<_, _>>()?;
        let programs: FxHashSet<_> = files.iter().map(|file| file.crc).chain([None]).collect();
        let in_use = programs.into_iter().map(|crc| (crc, select(&files, crc, &chosen))).collect();
        Ok(Self { files, in_use })
    }

    pub fn files(&self) -> &[Pnach] {
        &self.files
    }

    /// The names of the groups that could be chosen for a program.
    pub fn names(&self, crc: Option<u32>) -> Vec<&str> {
        names(self.files.iter().filter(|file| file.is_for(crc)))
    }

    /// A hash of what the patches in use do to memory, and to which programs. `None` if none is in use.
    pub fn fingerprint(&self) -> Option<u64> {
        let mut programs: Vec<_> = self.in_use.keys().copied().collect();
        programs.sort_unstable();
        let for_any = self.for_program(None).in_use;
        programs.retain(|&crc| crc.is_none() || self.for_program(crc).in_use != for_any);
        let mut bytes = Vec::new();
        for crc in programs {
            for (_, group) in self.for_program(crc).groups() {
                bytes.extend(crc.map_or(u64::MAX, u64::from).to_le_bytes());
                bytes.extend(group.fingerprint.to_le_bytes());
            }
        }
        (!bytes.is_empty()).then(|| xxhash_rust::xxh3::xxh3_64(&bytes))
    }

    pub fn for_program(&self, crc: Option<u32>) -> Selection<'_> {
        let in_use = self.in_use.get(&crc).or(self.in_use.get(&None));
        Selection { files: &self.files, in_use: in_use.map_or(&[], Vec::as_slice) }
    }
}

impl Pnach {
    pub fn is_for(&self, crc: Option<u32>) -> bool {
        self.crc.is_none() || self.crc == crc
    }
}

fn names<'a>(files: impl Iterator<Item = &'a Pnach>) -> Vec<&'a str> {
    let mut seen = FxHashSet::default();
    let names = files.flat_map(|file| &file.groups).filter_map(|group| group.name.as_deref());
    names.filter(|name| seen.insert(*name)).collect()
}

fn select(files: &[Pnach], crc: Option<u32>, chosen: &FxHashSet<&str>) -> Vec<(usize, usize)> {
    let (mut wanted, mut in_use) = (chosen.clone(), Vec::new());
    // Every file's lines outside a group go together, where the first such lines are.
    let mut after_unnamed = None;
    for (file, pnach) in files.iter().enumerate().filter(|(_, pnach)| pnach.is_for(crc)) {
        for (index, group) in pnach.groups.iter().enumerate().filter(|it| it.1.changes_memory()) {
            if let Some(name) = group.name.as_deref() {
                // Of two groups with one name, the first stands.
                in_use.extend(wanted.remove(name).then_some((file, index)));
            } else {
                let at = after_unnamed.unwrap_or(in_use.len());
                in_use.insert(at, (file, index));
                after_unnamed = Some(at + 1);
            }
        }
    }
    in_use
}

impl<'a> Selection<'a> {
    /// Each with its file's name.
    pub fn groups(self) -> impl DoubleEndedIterator<Item = (&'a str, &'a Group)> {
        let files = self.files;
        self.in_use
            .iter()
            .map(move |&(file, index)| (&*files[file].file, &files[file].groups[index]))
    }

    /// Carries out the patches that are due. Returns the file and line of those that missed memory.
    pub fn apply(self, moment: Moment, memory: &mut dyn PatchMemory) -> Vec<(&'a str, usize)> {
        let mut missed = Vec::new();
        for &place in moment.places() {
            for (file, group) in self.groups() {
                missed.extend(group.apply(place, memory).into_iter().map(|line| (file, line)));
            }
        }
        missed
    }

    /// Whether any line applies only when a program starts.
    pub fn needs_start(self) -> bool {
        self.groups()
            .flat_map(|(_, group)| &group.patches)
            .any(|patch| matches!(patch.place, 0 | 3))
    }

    pub fn rewrites(self) -> impl Iterator<Item = &'a Rewrite> {
        self.groups().flat_map(|(_, group)| &group.rewrites)
    }

    pub fn aspect_ratio(self) -> Option<f32> {
        self.groups().rev().find_map(|(_, group)| group.aspect_ratio)
    }

    pub fn deinterlacing(self) -> Option<Deinterlacing> {
        self.groups().rev().find_map(|(_, group)| group.deinterlacing)
    }
}
