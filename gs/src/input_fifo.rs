//! The FIFO at the GS's input, which lets the GIF run ahead of the drawing.
//!
//! A command takes effect as soon as it is sent, so only the times are kept here: for each piece
//! of data that the GS has not reached, when it will have drawn it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// In F0bes/clearbench a console's DMA ends about 45 quadwords before the drawing does, and the
/// GIF's own FIFO holds 16 of those.
const QUADWORDS: usize = 32;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Piece {
    quadwords: u32,
    drawn_at: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct InputFifo(VecDeque<Piece>);

impl InputFifo {
    pub fn push(&mut self, quadwords: usize, drawn_at: u64) {
        self.0.push_back(Piece { quadwords: quadwords as u32, drawn_at });
    }

    /// Lets the GS draw what it can before `time`.
    #[inline]
    pub fn draw_until(&mut self, time: u64) {
        while self.0.pop_front_if(|piece| piece.drawn_at < time).is_some() {}
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.0.iter().map(|piece| piece.quadwords as usize).sum::<usize>() >= QUADWORDS
    }

    /// When the oldest piece leaves.
    pub fn next_room(&self) -> Option<u64> {
        self.0.front().map(|piece| piece.drawn_at.saturating_add(1))
    }
}
