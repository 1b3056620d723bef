//! Everything that touches local memory, on the caller's thread or behind a queue.

mod bands;
mod batch;
mod director;
mod footprint;
mod painter;
mod palette;
mod supervisor;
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

use crate::memory::{LocalMemory, PageSet};
use crate::renderer::Device;
pub use batch::{Batch, Command, Draw, Primitives, Record, Upload};
pub use footprint::Footprint;
pub use painter::{Band, Covered, Source, Work};
use supervisor::Supervisor;
pub use targets::Targets;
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
    ReadBack(PageSet),
    Finish,
}

impl Message {
    /// Carries it out. All but `Run` have an answer: the work done.
    fn deliver(self, supervisor: &mut Supervisor) -> Option<Stats> {
        match self {
            Self::Run(batch) => {
                supervisor.run(&batch);
                None
            }
            Self::ReadBack(pages) => {
                supervisor.read_back(&pages);
                Some(Stats::default())
            }
            Self::Finish => Some(supervisor.finish()),
        }
    }
}

struct RenderThread {
    messages: Sender<Message>,
    answers: Receiver<Stats>,
    handle: JoinHandle<()>,
}

impl RenderThread {
    fn spawn(mut supervisor: Supervisor) -> std::io::Result<Self> {
        let (messages, inbox) = bounded::<Message>(QUEUE_DEPTH);
        let (outbox, answers) = bounded(1);
        let handle = thread::Builder::new().name("gs".into()).spawn(move || {
            for answer in inbox.iter().filter_map(|message| message.deliver(&mut supervisor)) {
                _ = outbox.send(answer);
            }
        })?;
        Ok(Self { messages, answers, handle })
    }
}

enum Backend {
    Inline(Box<Supervisor>),
    Thread(RenderThread),
}

/// Takes batches to the renderer. It owns local memory, and saves as it.
#[derive(Default)]
pub struct RenderQueue {
    /// The batch being filled.
    pub batch: Batch,
    memory: Arc<LocalMemory>,
    workers: usize,
    rasterizer: Rasterizer,
    /// What draws in place of the software renderer.
    device: Option<Arc<dyn Device>>,
    /// Started by the first batch.
    backend: Option<Backend>,
    /// Submitted batches, oldest first, whose allocations are used again.
    submitted: VecDeque<Arc<Batch>>,
    busy: bool,
    /// The pages that have been read back since the last batch.
    current: PageSet,
    stats: Stats,
}

pub const THREAD_DIED: &str = "the GS thread stopped";

impl RenderQueue {
    /// Current only after [`RenderQueue::drain`], or in part after [`RenderQueue::read_back`].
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

    pub fn set_device(&mut self, device: Option<Arc<dyn Device>>) {
        self.stop();
        self.device = device;
    }

    /// Whether the renderer has samples between pixels, which a triangle can cover though it
    /// covers no pixel.
    pub fn keeps_slivers(&self) -> bool {
        self.device.as_ref().is_some_and(|device| device.scale() > 1)
    }

    pub fn submit(&mut self) {
        if self.batch.commands.is_empty() {
            return self.batch.clear();
        }
        let is_done = |batch: &mut Arc<Batch>| Arc::strong_count(batch) == 1;
        // A new checkpoint lets go of a whole journal, which is more than is worth keeping.
        while self.submitted.len() > 2 * QUEUE_DEPTH
            && self.submitted.pop_front_if(is_done).is_some()
        {}
        let done = self.submitted.pop_front_if(is_done);
        let mut spare = done.and_then(Arc::into_inner).unwrap_or_default();
        spare.clear();
        let batch = Arc::new(std::mem::replace(&mut self.batch, spare));
        self.submitted.push_back(batch.clone());
        (self.busy, self.current) = (true, PageSet::default());
        let supervisor = |workers| {
            Supervisor::new(self.memory.clone(), self.device.clone(), self.rasterizer, workers)
        };
        let backend = self.backend.get_or_insert_with(|| {
            // If the host gives no thread, the caller draws.
            let thread = (self.workers > 0).then(|| RenderThread::spawn(supervisor(self.workers)));
            match thread {
                Some(Ok(thread)) => Backend::Thread(thread),
                _ => Backend::Inline(Box::new(supervisor(0))),
            }
        });
        match backend {
            Backend::Inline(supervisor) => supervisor.run(&batch),
            Backend::Thread(thread) => {
                thread.messages.send(Message::Run(batch)).expect(THREAD_DIED);
            }
        }
    }

    /// Waits until `pages` of local memory hold the result of every command.
    pub fn read_back(&mut self, pages: PageSet) {
        self.submit();
        if self.busy && pages.meets(&!self.current) {
            self.ask(Message::ReadBack(pages));
            self.current |= pages;
        }
    }

    pub fn drain(&mut self) {
        self.submit();
        if std::mem::take(&mut self.busy) {
            let done = self.ask(Message::Finish);
            self.stats += done;
        }
    }

    fn ask(&mut self, message: Message) -> Stats {
        match &mut self.backend {
            Some(Backend::Inline(supervisor)) => message.deliver(supervisor).unwrap_or_default(),
            Some(Backend::Thread(thread)) => {
                thread.messages.send(message).expect(THREAD_DIED);
                thread.answers.recv().expect(THREAD_DIED)
            }
            None => Stats::default(),
        }
    }

    fn stop(&mut self) {
        if let Some(Backend::Thread(RenderThread { messages, handle, .. })) = self.backend.take() {
            drop(messages);
            // A panic there has already been reported.
            _ = handle.join();
        }
    }
}

impl Drop for RenderQueue {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Serialize for RenderQueue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.memory.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RenderQueue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut renderer = Self::default();
        renderer.memory = Arc::new(LocalMemory::deserialize(deserializer)?);
        Ok(renderer)
    }
}
