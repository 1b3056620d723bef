//! The interface between the GS and what draws for it.
//!
//! The GS parses packets into [`Batch`]es, and a [`Renderer`] carries those out. The software
//! renderer is in this crate. Another one comes from a [`Device`], and uses the rules that are
//! exported here to get the same bits.

use std::sync::Arc;

pub use crate::display::{Circuit, Merge, Scanout};
pub use crate::draw::coverage::{Edge, Walk, clockwise};
pub use crate::draw::depth::DepthPlane;
pub use crate::draw::planes::{FRACTION, Planes};
pub use crate::draw::texture::{Level, Lod, MOST_LEVELS, Texture, Wrap, log2_fraction};
pub use crate::draw::{
    AlphaTest, DepthTest, DrawState, Effects, Point, Primitive, Shape, Vertex, twice_area,
};
pub use crate::memory::{
    Area, Buffer, COPY_BURST, ClutLoad, Format, LocalCopy, LocalMemory, PAGE_WORDS, PAGES, PageSet,
    Rect, has_wide_entries,
};
use crate::render::Stats;
pub use crate::render::{Batch, Command, Draw, Footprint, Primitives, Targets, Upload};

/// Why a device draws no more, as a clause for a person to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(pub String);

/// Carries out the GS's commands, in order, for the local memory that it was started with.
///
/// It may work on a copy of that memory. After a fault it is dropped, and the software renderer
/// draws again all that came after the last [`Renderer::finish`].
pub trait Renderer: Send {
    /// Every picture that the batch asks for is sent before this returns.
    fn run(&mut self, batch: &Arc<Batch>) -> Result<(), Fault>;

    /// Waits until `pages` of local memory hold the result of every command.
    fn read_back(&mut self, pages: &PageSet) -> Result<(), Fault>;

    /// Does that for every page and the CLUT buffer, and returns the work done since the last call.
    fn finish(&mut self) -> Result<Stats, Fault>;
}

/// Something other than the host's processor that can draw. It outlasts a restored snapshot.
pub trait Device: Send + Sync {
    /// The samples for each pixel, across and down.
    fn scale(&self) -> u32;

    fn start(&self, memory: Arc<LocalMemory>) -> Result<Box<dyn Renderer>, Fault>;

    /// Why its renderers fail, once one has.
    fn fault(&self) -> Option<Fault>;
}
