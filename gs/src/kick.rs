//! The vertex queue: vertices become primitives, and primitives with equal settings a draw.
//!
//! Each vertex is written once, to the batch. While a draw is open the queue is the end of that.

use serde::{Deserialize, Serialize};

use crate::Gs;
use crate::draw::{DrawState, Point, Shape, Vertex, twice_area};
use crate::memory::{Format, Rect};
use crate::render::{Batch, Command, Draw, Record};
use crate::timing::{self, DrawRate, Page};

/// The attribute registers. Their order differs from a vertex's, or the compiler would copy two
/// at a time and stall on the stores that have just set them.
#[derive(Default, Hash, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Attributes {
    pub st: u64,
    pub uv: u32,
    pub rgbaq: u64,
    pub fog: u8,
}

#[derive(Default, Hash, Serialize, Deserialize)]
pub(crate) struct VertexQueue {
    pub current: Attributes,
    /// The first `count` are the queue, while no draw is open.
    pub held: [Vertex; 2],
    pub count: u8,
}

impl VertexQueue {
    pub fn restart(&mut self) {
        (self.held, self.count) = Default::default();
    }
}

/// The draw at the end of the batch, which primitives join until a setting changes.
pub(crate) struct OpenDraw {
    state: DrawState,
    pub scissor: Rect,
    /// What takes a primitive's least and greatest x and y to its bounds, in sixteenths.
    pub reach: Rect,
    pub rate: DrawRate,
    /// Triangles that cover no pixel are recorded too. They cost the guest the same.
    pub keeps_slivers: bool,
    first_record: usize,
    /// The index in the batch of the oldest queued vertex. The newest is the batch's last.
    pub oldest: usize,
}

impl OpenDraw {
    /// Adds the primitive if it can cover a pixel, and returns what it costs.
    #[inline(always)]
    fn add(&self, batch: &mut Batch, vertices: [usize; 3], shape: Shape, open: &mut Page) -> u64 {
        let corner = |index: usize| {
            let xyz = batch.vertices[vertices[index]].xyz;
            Point { x: xyz as u16 as i32, y: (xyz >> 16) as u16 as i32 }
        };
        let [a, b, c] = [corner(0), corner(1), corner(2)];
        let bounds = Rect {
            left: a.x.min(b.x).min(c.x).wrapping_add(self.reach.left) >> 4,
            top: a.y.min(b.y).min(c.y).wrapping_add(self.reach.top) >> 4,
            right: a.x.max(b.x).max(c.x).wrapping_add(self.reach.right) >> 4,
            bottom: a.y.max(b.y).max(c.y).wrapping_add(self.reach.bottom) >> 4,
        }
        .intersection(self.scissor);
        let area = twice_area([a, b, c]).unsigned_abs();
        if bounds.is_empty() || shape == Shape::Triangle && area == 0 {
            if self.keeps_slivers && shape == Shape::Triangle {
                batch.records.push(Record::new(vertices, bounds));
            }
            return self.rate.nothing();
        }
        batch.records.push(Record::new(vertices, bounds));
        match shape {
            Shape::Triangle => self.rate.triangle(bounds, area, open).0,
            Shape::Line => self.rate.line(bounds, open),
            Shape::Point | Shape::Sprite => self.rate.rectangle(bounds, open),
        }
    }
}

impl Gs {
    /// Adds a vertex at `xyz`, and draws the primitive that it completes if `drawing`.
    #[inline(always)]
    pub(crate) fn kick(&mut self, xyz: u64, drawing: bool) {
        if self.open_draw.is_none() {
            self.begin_draw();
        }
        let Some(draw) = &mut self.open_draw else { return };
        let (queue, batch) = (&mut self.vertices, &mut self.renderer.batch);
        let Attributes { st, uv, rgbaq, fog } = queue.current;
        let new = batch.vertices.len();
        batch.vertices.push(Vertex { st, rgbaq, xyz, uv, fog: fog as u32 });
        match (self.environment.prim.kind(), queue.count) {
            (kind @ 3..=5, 2..) => {
                if drawing {
                    let corners = [draw.oldest, new - 1, new];
                    self.cycles += draw.add(batch, corners, Shape::Triangle, &mut self.open_page);
                }
                match kind {
                    3 => queue.count = 0,
                    4 => draw.oldest = new - 1,
                    _ => {}
                }
            }
            (1..=6, 0) => (queue.count, draw.oldest) = (1, new),
            (3..=5, _) => queue.count = 2,
            (7, _) => {}
            (kind, _) => {
                if drawing {
                    let first = if kind == 0 { new } else { new - 1 };
                    let (corners, shape) = ([first, new, new], draw.state.shape);
                    self.cycles += draw.add(batch, corners, shape, &mut self.open_page);
                }
                (queue.count, draw.oldest) = ((kind == 2) as u8, new);
            }
        }
        if batch.has_enough_vertices() {
            self.submit();
        }
    }

    #[inline(never)]
    pub(crate) fn begin_draw(&mut self) {
        let mode = self.environment.mode();
        let context = self.environment.contexts[mode.ctxt() as usize];
        let state = DrawState::new(mode, context, self.environment.settings);
        if std::mem::take(&mut self.restarts) {
            self.cycles += timing::restart(&state);
        }
        if Format::exact(context.frame.psm()).is_none_or(Format::is_indexed) {
            self.unknowns.note(format!("GS frame format {:#04x}", context.frame.psm()));
        }
        if mode.tme() {
            self.check_format(context.tex0.psm());
        }
        let batch = &mut self.renderer.batch;
        let mut first_record = batch.records.len();
        // Settings often change and change back, or change in the other context.
        if let Some(Command::Draw(last)) = batch.commands.last()
            && last.state == state
        {
            first_record = last.records.start;
            batch.commands.pop();
        }
        let oldest = batch.vertices.len();
        batch.vertices.extend(self.vertices.held.iter().take(self.vertices.count as usize));
        let (before, after) = match state.shape {
            Shape::Point => (8, 24),
            // A line's end pixels lie up to half a pixel beyond its ends, and AA1 adds another.
            Shape::Line => (-16, 48),
            Shape::Triangle if state.antialiased() => (-1, 31),
            Shape::Triangle | Shape::Sprite => (15, 15),
        };
        let (x, y) = (context.xyoffset.ofx() as i32, context.xyoffset.ofy() as i32);
        self.open_draw = Some(OpenDraw {
            state,
            scissor: state.scissor(),
            reach: Rect { left: before - x, top: before - y, right: after - x, bottom: after - y },
            rate: DrawRate::new(&state),
            keeps_slivers: self.renderer.keeps_slivers(),
            first_record,
            oldest,
        });
    }

    /// Closes the draw because the guest has changed something, which costs it time.
    #[inline]
    pub(crate) fn interrupt_draw(&mut self) {
        self.restarts = true;
        self.close_draw();
    }

    #[inline]
    pub(crate) fn close_draw(&mut self) {
        let Some(draw) = &self.open_draw else { return };
        let (queue, batch) = (&mut self.vertices, &mut self.renderer.batch);
        queue.held = match queue.count {
            0 => Default::default(),
            1 => [batch.vertices[draw.oldest], Vertex::default()],
            _ => [draw.oldest, batch.vertices.len() - 1].map(|index| batch.vertices[index]),
        };
        let records = draw.first_record..batch.records.len();
        if !records.is_empty() {
            batch.commands.push(Command::Draw(Draw { state: draw.state, records }));
        }
        self.open_draw = None;
    }

    pub(crate) fn queue(&mut self, command: Command) {
        self.close_draw();
        self.renderer.batch.commands.push(command);
        if self.renderer.batch.is_full() {
            self.submit();
        }
    }

    /// Hands what is queued to the renderer.
    #[inline(never)]
    pub fn submit(&mut self) {
        self.close_draw();
        self.renderer.submit();
    }

    pub(crate) fn check_format(&mut self, psm: u32) {
        if Format::exact(psm).is_none() {
            self.unknowns.note(format!("GS pixel format {psm:#04x}"));
        }
    }
}
