//! Stepping through a frame's draws, on a GS of its own.
//!
//! A *draw* is a run of primitives with the same settings, and no transfer or CLUT load among them.

use std::ops::Range;

use super::{Bitmap, DrawView, Traffic};
use crate::draw::DrawState;
use crate::memory::{ClutLoad, Rect};
use crate::render::Command;
use crate::{Gs, Path};

/// A draw, as a line in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DrawSummary {
    /// `point`, `line`, `triangle` or `sprite`.
    pub shape: String,
    /// Those that are inside the scissor.
    pub primitives: usize,
    /// The first block of the frame buffer.
    pub target: u32,
    /// The first block of the texture.
    pub texture: Option<u32>,
}

pub(super) struct Draw {
    pub state: DrawState,
    /// Around all of its primitives.
    pub bounds: Rect,
    primitives: usize,
    /// From the quadword that completes its first primitive, to the one that completes its last.
    quadwords: Range<usize>,
    /// A REGLIST quadword has two writes, so the first one can load the CLUT as well.
    clut_load: Option<ClutLoad>,
}

pub struct FrameDraws {
    frozen: Vec<u8>,
    data: Vec<u128>,
    draws: Vec<Draw>,
    gs: Gs,
    /// How much of `data` the GS has drawn; `None` if it has to start again.
    drawn: Option<usize>,
}

impl FrameDraws {
    /// `frozen` is from [`Gs::freeze`], and the traffic begins with [`Gs::prologue`].
    pub fn new(frozen: Vec<u8>, traffic: Vec<Traffic>) -> Self {
        let gif = |traffic| if let Traffic::Gif(data) = traffic { data } else { Vec::new() };
        let data: Vec<_> = traffic.into_iter().flat_map(gif).collect();
        Self { draws: find_draws(&data), frozen, data, gs: Gs::new(), drawn: None }
    }

    pub fn summaries(&self) -> Vec<DrawSummary> {
        let summary = |Draw { state, primitives, .. }: &Draw| DrawSummary {
            shape: format!("{:?}", state.shape).to_lowercase(),
            primitives: *primitives,
            target: state.frame().base,
            texture: state.mode.tme().then(|| state.context.tex0.tbp0()),
        };
        self.draws.iter().map(summary).collect()
    }

    /// The texture as draw `index` found it, and the buffers as it left them. Going forwards is
    /// quicker than going back.
    pub fn view(&mut self, index: usize) -> Option<DrawView> {
        let (end, texture) = (self.draws.get(index)?.quadwords.end, self.texture(index));
        self.draw_up_to(end);
        Some(self.gs.view_draw(&self.draws[index], texture))
    }

    /// Only [`DrawView::texture`].
    pub fn texture(&mut self, index: usize) -> Vec<Bitmap> {
        let Some(&Draw { state, clut_load, ref quadwords, .. }) = self.draws.get(index) else {
            return Vec::new();
        };
        self.draw_up_to(quadwords.start);
        if let Some(load) = clut_load {
            self.gs.queue(Command::LoadClut(load));
        }
        self.gs.read_texture(&state)
    }

    fn draw_up_to(&mut self, end: usize) {
        let start = self.drawn.filter(|&drawn| drawn <= end).unwrap_or_else(|| {
            self.gs.thaw(&self.frozen).expect("a GS reads what a GS has frozen");
            0
        });
        _ = self.gs.replay(Path::One, &self.data[start..end], u64::MAX);
        self.drawn = Some(end);
    }
}

/// Takes away the commands that each quadword makes, so that nothing is drawn.
fn find_draws(data: &[u128]) -> Vec<Draw> {
    let (mut gs, mut draws, mut may_join) = (Gs::new(), Vec::<Draw>::new(), false);
    for (at, quadword) in data.iter().enumerate() {
        _ = gs.replay(Path::One, std::slice::from_ref(quadword), u64::MAX);
        gs.close_draw();
        let (batch, mut clut_load) = (&mut gs.renderer.batch, None);
        for command in &batch.commands {
            let Command::Draw(draw) = command else {
                may_join = false;
                if let Command::LoadClut(load) = command {
                    clut_load = Some(*load);
                }
                continue;
            };
            let primitives = batch.primitives(draw);
            let (state, bounds, primitives) = (draw.state, primitives.bounds(), primitives.len());
            match draws.last_mut().filter(|last| may_join && last.state == state) {
                Some(last) => {
                    (last.bounds, last.quadwords.end) = (last.bounds.union(bounds), at + 1);
                    last.primitives += primitives;
                }
                None => {
                    draws.push(Draw {
                        state,
                        bounds,
                        primitives,
                        quadwords: at..at + 1,
                        clut_load,
                    });
                }
            }
            may_join = true;
        }
        batch.clear();
    }
    draws
}
