//! Everything that touches local memory, on the caller's thread or behind a queue.

mod bands;
mod batch;
mod director;
mod footprint;
mod painter;
mod palette;
mod targets;
mod texels;
mod texture_cache;
mod undecoded;

use std::collections::VecDeque;
use std::ops::AddAssign;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use crossbeam_channel::{Receiver, Sender, bounded};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::memory::LocalMemory;
pub use batch::{Batch, Command, Draw, Primitives, Record, Upload};
use director::Director;
pub use painter::{Band, Covered, Source, Work};
pub use texels::Texels;
pub use undecoded::Undecoded;

/// How many batches the emulation thread may run ahead: about one heavy frame.
const QUEUE_DEPTH: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rasterizer {
    /// A pixel at a time, straight from local memory: the specification.
    Plain,
    /// Whole blocks and decoded textures, with AVX2 if the host has it.
    #[default]
    Fast,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Triangles that cover a pixel.
    pub triangles: u64,
    /// Pixels that any primitive covers, before the tests.
    pub pixels: u64,
}

impl AddAssign for Stats {
    fn add_assign(&mut self, other: Self) {
        self.triangles += other.triangles;
        self.pixels += other.pixels;
    }
}

enum Message {
    Run(Arc<Batch>),
    Finish,
}

struct DirectorThread {
    messages: Sender<Message>,
    finished: Receiver<Stats>,
    handle: JoinHandle<()>,
}

impl DirectorThread {
    fn spawn(mut director: Director) -> std::io::Result<Self> {
        let (messages, inbox) = bounded(QUEUE_DEPTH);
        let (outbox, finished) = bounded(1);
        let handle = thread::Builder::new().name("gs".into()).spawn(move || {
            for message in inbox {
                match message {
                    Message::Run(batch) => director.run(&batch),
                    Message::Finish => _ = outbox.send(director.finish()),
                }
            }
        })?;
        Ok(Self { messages, finished, handle })
    }
}

enum Backend {
    Inline(Box<Director>),
    Thread(DirectorThread),
}

/// Owns local memory, and saves as it.
#[derive(Default)]
pub struct Renderer {
    /// The batch being filled.
    pub batch: Batch,
    memory: Arc<LocalMemory>,
    workers: usize,
    rasterizer: Rasterizer,
    /// Started by the first batch.
    backend: Option<Backend>,
    /// Submitted batches, oldest first, whose allocations are used again.
    submitted: VecDeque<Arc<Batch>>,
    busy: bool,
    stats: Stats,
}

pub const THREAD_DIED: &str = "the GS thread stopped";

impl Renderer {
    /// Current only after [`Renderer::drain`].
    pub fn memory(&self) -> &LocalMemory {
        &self.memory
    }

    pub fn stats(&self) -> Stats {
        self.stats
    }

    pub fn set_workers(&mut self, workers: usize) {
        self.stop();
        self.workers = workers;
    }

    pub fn set_rasterizer(&mut self, rasterizer: Rasterizer) {
        self.stop();
        self.rasterizer = rasterizer;
    }

    pub fn submit(&mut self) {
        if self.batch.commands.is_empty() {
            return self.batch.clear();
        }
        let done = self.submitted.pop_front_if(|batch| Arc::strong_count(batch) == 1);
        let mut spare = done.and_then(Arc::into_inner).unwrap_or_default();
        spare.clear();
        let batch = Arc::new(std::mem::replace(&mut self.batch, spare));
        self.submitted.push_back(batch.clone());
        self.busy = true;
        let director = |workers| Director::new(self.memory.clone(), self.rasterizer, workers);
        let backend = self.backend.get_or_insert_with(|| {
            // If the host gives no thread, the caller draws.
            let thread = (self.workers > 0).then(|| DirectorThread::spawn(director(self.workers)));
            match thread {
                Some(Ok(thread)) => Backend::Thread(thread),
                _ => Backend::Inline(Box::new(director(0))),
            }
        });
        match backend {
            Backend::Inline(director) => director.run(&batch),
            Backend::Thread(thread) => {
                thread.messages.send(Message::Run(batch)).expect(THREAD_DIED);
            }
        }
    }

    pub fn drain(&mut self) {
        self.submit();
        if !std::mem::take(&mut self.busy) {
            return;
        }
        self.stats += match &mut self.backend {
            Some(Backend::Inline(director)) => director.finish(),
            Some(Backend::Thread(thread)) => {
                thread.messages.send(Message::Finish).expect(THREAD_DIED);
                thread.finished.recv().expect(THREAD_DIED)
            }
            None => Stats::default(),
        };
    }

    fn stop(&mut self) {
        if let Some(Backend::Thread(DirectorThread { messages, handle, .. })) = self.backend.take()
        {
            drop(messages);
            // A panic there has already been reported.
            _ = handle.join();
        }
    }
}

impl Drop for Renderer {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Serialize for Renderer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.memory.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Renderer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut renderer = Self::default();
        renderer.memory = Arc::new(LocalMemory::deserialize(deserializer)?);
        Ok(renderer)
    }
}
