//! Gathers jobs and their inputs, and hands them to the device many at a time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, bytes_of, cast_slice};
use twinstep_gs::renderer::{Fault, LocalMemory, PAGES, log2_fraction};
use wgpu::{CommandEncoder, PollType, SubmissionIndex};

use crate::context::Context;
use crate::draw::{Attributes, Part, State};
use crate::kernels::Kernel;
use crate::layout::{CLUTS, JOB_BYTES, MASKS, RECENT_TRIANGLES};
use crate::storage::Storage;

// A submission ends once it has this much of anything. That is enough to make its own cost small,
// and little enough that the GPU works while the host sets up the next.
const ENOUGH_PRIMITIVES: usize = RECENT_TRIANGLES as usize / 2;
const ENOUGH_PARTS: usize = 1 << 16;
const ENOUGH_WORDS: usize = 1 << 20;
const ENOUGH_JOBS: usize = 1024;
/// A driver resets a GPU that spends about two seconds on one submission.
const ENOUGH_WORK: u64 = 1 << 21;
/// What one step of a kernel that runs on a single group counts as: it leaves the rest idle.
pub const SERIAL_WORK: u64 = 64;

/// How many submissions the host may be ahead of the device.
const MOST_IN_FLIGHT: usize = 4;

const TABLE_WORDS: usize = 4 * 128;

/// A buffer that the host can read from.
#[derive(Clone, Copy)]
pub enum Output {
    Memory,
    Counters,
    Picture,
}

pub struct Recorder {
    context: Arc<Context>,
    storage: Storage,
    pub words: Vec<u32>,
    pub states: Vec<State>,
    pub attributes: Vec<Attributes>,
    pub parts: Vec<Part>,
    /// How many times a group of threads draws a part.
    pub work: u64,
    parameters: Vec<u8>,
    jobs: Vec<(Kernel, [u32; 2])>,
    in_flight: VecDeque<SubmissionIndex>,
}

impl Recorder {
    /// The device's memory starts as `memory`, with no samples. The CLUT buffer is version 0.
    pub fn new(context: Arc<Context>, memory: &LocalMemory) -> Self {
        let storage = context.take_storage();
        let words: Vec<u32> = (0..PAGES).flat_map(|page| memory.page(page)).collect();
        context.queue.write_buffer(&storage.memory, 0, cast_slice(&words));
        context.queue.write_buffer(&storage.memory, u64::from(4 * CLUTS), bytes_of(&memory.clut()));
        let table =
            (0..TABLE_WORDS).map(|index| log2_fraction(index % 128, index as u32 / 128) as u32);
        let recorder = Self {
            context,
            storage,
            words: table.collect(),
            states: Vec::new(),
            attributes: Vec::new(),
            parts: Vec::new(),
            work: 0,
            parameters: Vec::new(),
            jobs: Vec::new(),
            in_flight: VecDeque::new(),
        };
        let (mut encoder, masks) = (recorder.encoder(), u64::from(4 * MASKS));
        encoder.clear_buffer(&recorder.storage.memory, masks, Some(masks));
        encoder.clear_buffer(&recorder.storage.counters, 0, None);
        recorder.context.queue.submit([encoder.finish()]);
        recorder
    }

    pub fn scale(&self) -> u32 {
        self.context.scale
    }

    /// How many pixels one job can make of a picture.
    pub fn picture_capacity(&self) -> u32 {
        self.storage.picture.size() as u32 / 4
    }

    /// Adds to the list of words, and says where they start.
    pub fn add_words(&mut self, words: impl IntoIterator<Item = u32>) -> u32 {
        let first = self.words.len() as u32;
        self.words.extend(words);
        first
    }

    /// Adds a job of `groups`, across and down. It sees the results of every job before it.
    pub fn add_job(&mut self, kernel: Kernel, parameters: &impl Pod, groups: [u32; 2]) {
        self.jobs.push((kernel, groups));
        self.parameters.extend_from_slice(bytes_of(parameters));
        self.parameters.resize(self.jobs.len() * JOB_BYTES, 0);
    }

    pub fn has_enough(&self) -> bool {
        self.attributes.len() >= ENOUGH_PRIMITIVES
            || self.parts.len() >= ENOUGH_PARTS
            || self.words.len() >= ENOUGH_WORDS
            || self.jobs.len() >= ENOUGH_JOBS
            || self.work >= ENOUGH_WORK
    }

    pub fn submit(&mut self) -> Result<(), Fault> {
        let encoder = self.encode();
        self.send(encoder, MOST_IN_FLIGHT)
    }

    /// Submits, waits, and gives `take` these runs of words, one after another.
    pub fn read<T>(
        &mut self,
        runs: &[(Output, Range<u32>)],
        take: impl FnOnce(&[u32]) -> T,
    ) -> Result<T, Fault> {
        let (mut encoder, mut length) = (self.encode(), 0);
        let Storage { memory, counters, picture, readback, .. } = self.storage.clone();
        for (output, words) in runs {
            let source = [&memory, &counters, &picture][*output as usize];
            let (start, bytes) = (u64::from(4 * words.start), 4 * words.len() as u64);
            encoder.copy_buffer_to_buffer(source, start, &readback, length, bytes);
            if matches!(output, Output::Counters) {
                encoder.clear_buffer(source, start, Some(bytes));
            }
            length += bytes;
        }
        let (sender, mapped) = std::sync::mpsc::channel();
        let mode = wgpu::MapMode::Read;
        encoder
            .map_buffer_on_submit(&readback, mode, ..length, move |result| _ = sender.send(result));
        self.send(encoder, 0)?;
        let context = &self.context;
        // Another renderer's wait on this device may be what runs the callback, a moment later.
        mapped.recv().map_err(|error| context.fail(error))?.map_err(|error| context.fail(error))?;
        let view = readback.get_mapped_range(..length).map_err(|error| context.fail(error))?;
        context.check()?;
        let taken = take(cast_slice(&view));
        drop(view);
        readback.unmap();
        context.traffic().bytes_read += length;
        Ok(taken)
    }

    fn encoder(&self) -> CommandEncoder {
        self.context.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    fn encode(&mut self) -> CommandEncoder {
        let mut encoder = self.encoder();
        let Context { device, queue, kernels, .. } = &*self.context;
        let inputs = [
            &self.parameters[..],
            cast_slice(&self.words),
            cast_slice(&self.states),
            cast_slice(&self.attributes),
            cast_slice(&self.parts),
        ];
        self.storage.write_inputs((device, queue, &kernels.layout), inputs);
        let mut traffic = self.context.traffic();
        traffic.submissions += 1;
        traffic.jobs += self.jobs.len() as u64;
        traffic.bytes_sent += inputs.iter().map(|bytes| bytes.len() as u64).sum::<u64>();
        drop(traffic);

        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        for (index, (kernel, [across, down])) in self.jobs.drain(..).enumerate() {
            pass.set_pipeline(kernels.pipeline(kernel));
            pass.set_bind_group(0, &self.storage.bindings, &[(index * JOB_BYTES) as u32]);
            pass.dispatch_workgroups(across, down, 1);
        }
        drop(pass);
        self.parameters.clear();
        self.words.truncate(TABLE_WORDS);
        self.states.clear();
        self.attributes.clear();
        self.parts.clear();
        self.work = 0;
        encoder
    }

    /// Submits, and waits until no more than `in_flight` submissions are unfinished.
    fn send(&mut self, encoder: CommandEncoder, in_flight: usize) -> Result<(), Fault> {
        self.in_flight.push_back(self.context.queue.submit([encoder.finish()]));
        self.context.check()?;
        let excess = self.in_flight.len().saturating_sub(in_flight);
        if let Some(index) = self.in_flight.drain(..excess).next_back() {
            let wait = PollType::Wait { submission_index: Some(index), timeout: None };
            self.context.device.poll(wait).map_err(|error| self.context.fail(error))?;
        }
        self.context.check()
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.context.return_storage(self.storage.clone());
    }
}
