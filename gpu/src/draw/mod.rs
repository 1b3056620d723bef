//! Draws. The host sets each primitive up by the software renderer's own code, and puts it in a pass.

mod attributes;
mod columns;
mod parts;
mod pass;
mod rectangle;
mod state;
mod tiles;

use twinstep_gs::renderer::{
    DrawState, Effects, Fault, Footprint, PageSet, Primitive, Primitives, Rect, Shape, Targets,
    Texture,
};

pub use self::attributes::Attributes;
pub use self::parts::{Part, PartFlags};
pub use self::pass::Pass;
pub use self::rectangle::RectangleFlags;
pub use self::state::{State, StateFlags};
use crate::renderer::GpuRenderer;

/// What all the primitives of a draw share.
pub struct Setup<'a> {
    state: &'a DrawState,
    effects: Effects,
    texture: Option<Texture>,
    is_upscaled: bool,
    /// Its place among this submission's states, once it has one.
    index: Option<u32>,
}

/// The pages that some primitives use.
pub struct Usage {
    targets: Targets,
    sampled: PageSet,
    /// The pass tracks their writes column by column, and not by whole pages.
    by_columns: bool,
}

impl GpuRenderer {
    pub fn draw(&mut self, state: &DrawState, primitives: Primitives<'_>) -> Result<(), Fault> {
        let texture = state.mode.tme().then(|| Texture::new(state));
        let is_upscaled = self.recorder.scale() > 1;
        let mut setup =
            Setup { state, effects: Effects::of(state), texture, is_upscaled, index: None };
        let primitives: Vec<_> =
            primitives.iter().filter_map(|it| parts::reach(&setup, it)).collect();
        let Some(bounds) = primitives.iter().map(Primitive::bounds).reduce(Rect::union) else {
            return Ok(());
        };
        let targets = Targets::of(state, bounds);
        self.cluts.note_write(&targets.written);
        let sampled = texture.map_or_else(PageSet::default, |texture| {
            // A texture is often declared far larger than what is read of it.
            let whole = Footprint::EVERYTHING.pages(&texture);
            if !whole.meets(&targets.written) && !self.pass.writes(&whole) {
                return whole;
            }
            let each = primitives.iter().map(|primitive| Footprint::of(state, &texture, primitive));
            each.reduce(Footprint::union).map_or(whole, |footprint| footprint.pages(&texture))
        });
        let feeds_back = sampled.meets(&targets.written);
        if self.pass.writes(&sampled) && !feeds_back {
            self.close_pass();
        }
        if !feeds_back && !targets.aliased {
            return self.add(
                &mut setup,
                &Usage { targets, sampled, by_columns: false },
                &primitives,
            );
        }
        for primitive in primitives {
            let targets = Targets::of(state, primitive.bounds());
            let mut usage = Usage { targets, sampled, by_columns: false };
            if let Some(texture) = texture.as_ref().filter(|_| feeds_back) {
                let footprint = Footprint::of(state, texture, &primitive);
                usage.sampled = footprint.pages(texture);
                usage.by_columns = columns::can_track(primitive.bounds());
                if self.pass.writes_texels(texture, &footprint, &usage.sampled) {
                    self.close_pass();
                }
            }
            self.add(&mut setup, &usage, &[primitive])?;
        }
        Ok(())
    }

    /// Adds primitives that sample nothing which the pass, or another of them, writes.
    fn add(
        &mut self,
        setup: &mut Setup<'_>,
        usage: &Usage,
        primitives: &[Primitive<'_>],
    ) -> Result<(), Fault> {
        if !self.pass.suits(&usage.targets) {
            self.close_pass();
        }
        for (count, primitive) in primitives.iter().enumerate() {
            if self.submit_if_due()? {
                setup.index = None;
            } else if self.pass.is_full() {
                self.close_pass();
            }
            if count == 0 || !self.pass.is_open() {
                self.pass.claim(&self.recorder, setup, usage);
            }
            if usage.by_columns {
                self.pass.claim_columns(setup, primitive.bounds());
            }
            let state = setup.index.unwrap_or_else(|| {
                self.recorder.states.push(State::new(setup, self.cluts.current()));
                self.recorder.states.len() as u32 - 1
            });
            setup.index = Some(state);
            let is_triangle = setup.state.shape == Shape::Triangle;
            self.last_triangle = self.last_triangle.wrapping_add(is_triangle.into()).max(1);
            let triangle = if is_triangle { self.last_triangle } else { 0 };
            let attributes = self.recorder.attributes.len() as u32;
            self.recorder.attributes.push(Attributes::new(setup, primitive, state, triangle));
            parts::each(setup, primitive, attributes, |part| {
                self.pass.add(&mut self.recorder, part);
            });
        }
        Ok(())
    }
}
