//! The source line of each address.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// As the compiler was given it, with control characters escaped.
    pub file: &'a str,
    pub number: u32,
}

/// A place in [`LineTable::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FileId(u32);

/// The code of one line, or a part of it.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub overlay: Option<u32>,
    pub addresses: Range<u32>,
    pub file: FileId,
    pub number: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct LineTable {
    pub spans: Vec<Span>,
    files: Vec<String>,
    ids: FxHashMap<String, FileId>,
}

impl LineTable {
    pub fn file(&mut self, path: &str) -> FileId {
        *self.ids.entry(path.into()).or_insert_with(|| {
            self.files.push(printable(path).into_owned());
            FileId(self.files.len() as u32 - 1)
        })
    }

    pub fn name(&self, file: FileId) -> &str {
        &self.files[file.0 as usize]
    }

    /// Line 0 is how compilers say that code belongs to no line.
    pub fn add(&mut self, span: Span) {
        if span.number != 0 && !span.addresses.is_empty() {
            self.spans.push(span);
        }
    }

    /// Must come between the last [`add`](Self::add) and the first [`at`](Self::at).
    pub fn sort(&mut self) {
        self.spans.sort_by_key(|span| (span.overlay, span.addresses.start));
    }

    pub fn at(&self, address: u32, overlay: Option<u32>) -> Option<Line<'_>> {
        let is_before = |span: &Span| (span.overlay, span.addresses.start) <= (overlay, address);
        let span = self.spans[..self.spans.partition_point(is_before)].last()?;
        (span.overlay == overlay && span.addresses.contains(&address))
            .then(|| Line { file: self.name(span.file), number: span.number })
    }
}
