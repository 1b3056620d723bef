//! Where the beam is. Fields and lines follow from the clock, so lines cost nothing unwatched.

use serde::{Deserialize, Serialize};
use twinstep_gs::Video;

/// The horizontal blank's share of a line, in 64ths: 10.9 of 63.6 microseconds in NTSC.
const HBLANK_SHARE: u64 = 11;

/// The three moments of a field that the machine sees, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    BlankStart,
    /// The GS changes CSR.FIELD and raises VSINT, a few lines after the INTC has seen the blank.
    Sync,
    BlankEnd,
}

/// A field starts with its picture and ends with its vertical blank.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Beam {
    video: Video,
    field_start: u64,
    /// Half lines in all earlier fields.
    half_lines_before: u64,
    pub in_vblank: bool,
    /// The vertical blank has begun, and its [`Edge::Sync`] is still to come.
    before_sync: bool,
    /// Vertical blanks since power-on.
    pub frames: u64,
}

impl Beam {
    pub fn new(video: Video) -> Self {
        Self {
            video,
            field_start: 0,
            half_lines_before: 0,
            in_vblank: false,
            before_sync: false,
            frames: 0,
        }
    }

    pub fn cycles_per_field(&self) -> u64 {
        self.video.cycles_per_field.max(1)
    }

    fn half_lines_per_field(&self) -> u64 {
        self.video.half_lines_per_field.max(1).into()
    }

    pub fn cycles_per_line(&self) -> u64 {
        self.cycles_per_field() * 2 / self.half_lines_per_field()
    }

    fn time_of_half_line(&self, half_line: u64) -> u64 {
        self.field_start
            + (half_line * self.cycles_per_field()).div_ceil(self.half_lines_per_field())
    }

    /// When the next [`Edge`] comes.
    pub fn next_edge(&self) -> u64 {
        let blank = self.video.blank_half_lines;
        let before_end = match (self.in_vblank, self.before_sync) {
            (false, _) => blank,
            (true, true) => blank.saturating_sub(self.video.half_lines_to_sync()),
            (true, false) => 0,
        };
        self.time_of_half_line(self.half_lines_per_field().saturating_sub(before_end.into()))
    }

    /// Passes [`Self::next_edge`]. A new video mode takes effect with the next field.
    pub fn pass_edge(&mut self, video: Video) -> Edge {
        if !self.in_vblank {
            self.frames += 1;
            (self.in_vblank, self.before_sync) = (true, true);
            Edge::BlankStart
        } else if std::mem::take(&mut self.before_sync) {
            Edge::Sync
        } else {
            self.field_start += self.cycles_per_field();
            self.half_lines_before += self.half_lines_per_field();
            (self.video, self.in_vblank) = (video, false);
            Edge::BlankEnd
        }
    }

    /// Horizontal blanks that have started by `now`.
    pub fn lines(&self, now: u64) -> u64 {
        let into = now.saturating_sub(self.field_start).min(self.cycles_per_field());
        self.half_lines_before
            .midpoint(into * self.half_lines_per_field() / self.cycles_per_field())
    }

    /// When [`Self::lines`] reaches `line`, if the video mode stays.
    pub fn time_of_line(&self, line: u64) -> u64 {
        self.time_of_half_line((line * 2).saturating_sub(self.half_lines_before))
    }

    /// Whether `now` is in a horizontal blank, and when that next changes.
    pub fn hblank(&self, now: u64) -> (bool, u64) {
        let line = self.lines(now);
        let end = self.time_of_line(line) + self.cycles_per_line() * HBLANK_SHARE / 64;
        if now < end { (true, end) } else { (false, self.time_of_line(line + 1).max(now + 1)) }
    }
}
