//! What the host knows of each page on the device, and the jobs that work on whole pages.

use twinstep_gs::renderer::{PAGE_WORDS, PAGES, PageSet};

use crate::kernels::{Kernel, RUN_THREADS};
use crate::recorder::Recorder;

pub struct Pages {
    /// Changed on the device since the host last read them.
    pub unread: PageSet,
    /// Some of their words may have samples.
    pub with_samples: PageSet,
    /// Their samples hold all of their bits, and not only those in the masks.
    filled: PageSet,
    /// For a filled page, bits that are in the mask of every word.
    marked: [u32; PAGES as usize],
}

impl Default for Pages {
    fn default() -> Self {
        let none = PageSet::default();
        Self { unread: none, with_samples: none, filled: none, marked: [0; PAGES as usize] }
    }
}

impl Pages {
    pub fn note_transfer(&mut self, pages: PageSet) {
        self.unread |= pages;
        self.filled = self.filled & !pages;
    }

    /// Readies the samples of `pages` for a pass that reads them, and can change `bits` of a word.
    pub fn fill_samples(&mut self, recorder: &mut Recorder, pages: PageSet, bits: u32) {
        let first = recorder.words.len() as u32;
        for page in pages.iter() {
            let (is_filled, marked) = (self.filled.contains(page), &mut self.marked[page as usize]);
            if !is_filled || bits & !*marked != 0 {
                *marked = bits | if is_filled { *marked } else { 0 };
                recorder.words.extend([page, bits]);
            }
        }
        self.filled |= pages;
        self.with_samples |= pages;
        let count = (recorder.words.len() as u32 - first) / 2;
        if count > 0 {
            recorder.add_job(Kernel::FillSamples, &first, [PAGE_WORDS / RUN_THREADS, count]);
            recorder.work += u64::from(count * recorder.scale().pow(2));
        }
    }
}

/// Copies `pages` to where the next jobs can read them while they write the pages themselves.
pub fn keep_earlier(recorder: &mut Recorder, pages: PageSet) {
    if !pages.is_empty() {
        let first = recorder.add_words(pages.iter());
        recorder.add_job(Kernel::KeepEarlier, &first, [PAGE_WORDS / RUN_THREADS, pages.len()]);
        recorder.work += u64::from(pages.len() * recorder.scale().pow(2));
    }
}
