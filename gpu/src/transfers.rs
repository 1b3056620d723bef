//! Uploads and local copies. One that meets nothing of the open pass goes ahead of it.

use bytemuck::{Pod, Zeroable};
use twinstep_gs::renderer::{Area, COPY_BURST, LocalCopy, PageSet, Upload};

use crate::kernels::{Kernel, RUN_THREADS};
use crate::layout::packed_buffer;
use crate::pages::keep_earlier;
use crate::recorder::SERIAL_WORK;
use crate::renderer::GpuRenderer;

/// The pixels of one job of a copy in bursts. Mesa's software driver ends loops at 65,535 turns.
const MOST_SERIAL_PIXELS: u32 = 4096 * COPY_BURST;

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct TransferFlags: u32 {
        const LEFTWARDS = 1;
        const UPWARDS = 1 << 1;
        const FROM_EARLIER = 1 << 2;
        const HIGH_HALVES = 1 << 3;
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Job {
    source_corner: [u32; 2],
    corner: [u32; 2],
    size: [u32; 2],
    source: u32,
    destination: u32,
    start: u32,
    end: u32,
    data: u32,
    data_start: u32,
    flags: u32,
}

impl Job {
    fn new(from: &Area, to: &Area) -> Self {
        Self {
            source_corner: [from.x, from.y],
            corner: [to.x, to.y],
            size: [to.width, to.height],
            source: packed_buffer(&from.buffer),
            destination: packed_buffer(&to.buffer),
            end: to.pixels(),
            ..Self::default()
        }
    }

    /// With a thread for each pixel.
    fn groups(&self) -> [u32; 2] {
        [(self.end - self.start).div_ceil(RUN_THREADS), 1]
    }
}

/// Whether the area's pixels can be written in any order.
fn is_one_to_one(area: &Area) -> bool {
    area.x + area.width <= 2048 && area.y + area.height <= 2048 && area.has_distinct_pixels()
}

impl GpuRenderer {
    pub fn upload(&mut self, upload: &Upload, bytes: &[u8]) {
        let (area, pixels) = (&upload.area, upload.pixels());
        if pixels.is_empty() {
            return;
        }
        self.before_transfer(&PageSet::default(), PageSet::of_area(area));
        let words = &mut self.recorder.words;
        let data = words.len();
        // The kernel reads one word past each pixel's first.
        words.resize(data + bytes.len() / 4 + 2, 0);
        bytemuck::cast_slice_mut(&mut words[data..])[..bytes.len()].copy_from_slice(bytes);

        let mut job = Job { data: data as u32, data_start: upload.first, ..Job::new(area, area) };
        job.start = pixels.start;
        while job.start < pixels.end {
            // Where rows of pages overlap, each has a job, so that the last one wins.
            let page_height = 1 << area.buffer.format.layout().page_height;
            let next_row = (area.y + job.start / area.width + 1).next_multiple_of(page_height);
            let next =
                if is_one_to_one(area) { u32::MAX } else { (next_row - area.y) * area.width };
            job.end = pixels.end.min(next);
            self.recorder.add_job(Kernel::Upload, &job, job.groups());
            job.start = job.end;
        }
    }

    pub fn copy(&mut self, copy: &LocalCopy) {
        let LocalCopy { from, to, upwards, leftwards } = copy;
        if to.pixels() == 0 {
            return;
        }
        let (read, written) = (PageSet::of_area(from), PageSet::of_area(to));
        self.before_transfer(&read, written);
        let (overlaps, stored_bits) = (read.meets(&written), to.buffer.format.stored_bits());
        let moves_samples = read.meets(&self.pages.with_samples)
            && is_one_to_one(to)
            && from.buffer.format.stored_bits() == stored_bits
            && ![from, to].iter().any(|area| area.buffer.format.is_indexed());
        if moves_samples && overlaps {
            keep_earlier(&mut self.recorder, read);
        }
        let mut flags = TransferFlags::empty();
        flags.set(TransferFlags::LEFTWARDS, *leftwards);
        flags.set(TransferFlags::UPWARDS, *upwards);
        flags.set(TransferFlags::FROM_EARLIER, overlaps);
        let job = Job { flags: flags.bits(), ..Job::new(from, to) };
        if overlaps || !is_one_to_one(to) {
            for start in (0..job.end).step_by(MOST_SERIAL_PIXELS as usize) {
                let end = job.end.min(start + MOST_SERIAL_PIXELS);
                self.recorder.add_job(Kernel::CopyInBursts, &Job { start, end, ..job }, [1, 1]);
            }
            self.recorder.work += u64::from(job.end / COPY_BURST) * SERIAL_WORK;
        } else {
            self.recorder.add_job(Kernel::Copy, &job, job.groups());
            self.recorder.work += u64::from(job.end / 64);
        }
        if moves_samples {
            self.recorder.add_job(Kernel::CopySamples, &job, job.groups());
            if stored_bits == 16 {
                let high = Job { flags: (flags | TransferFlags::HIGH_HALVES).bits(), ..job };
                self.recorder.add_job(Kernel::CopySamples, &high, job.groups());
            }
            self.recorder.work += u64::from(job.end / 64 * self.recorder.scale().pow(2));
            self.pages.with_samples |= written;
        }
    }

    fn before_transfer(&mut self, read: &PageSet, written: PageSet) {
        if self.pass.writes(read) || self.pass.touches(&written) {
            self.close_pass();
        }
        self.cluts.before_transfer(&mut self.recorder, &written);
        self.pages.note_transfer(written);
    }
}
