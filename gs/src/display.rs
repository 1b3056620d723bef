//! The two read circuits and their merge.

use crossbeam_channel::{Receiver, bounded};

use crate::memory::{Buffer, Format, LocalMemory, Rect, widen_16};
use crate::privileged::Privileged;
use crate::registers::{DispFb, Display};
use crate::render::{Command, THREAD_DIED};
use crate::{Gs, Video, video};

/// What the display shows, before any deinterlacing.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// Opaque pixels, row by row.
    pub rgba: Vec<u8>,
    pub interlaced: bool,
    /// The rows are one field's, so the picture has half of its height.
    pub field_only: bool,
    pub odd_field: bool,
    /// The screen's width over its height.
    pub aspect: f32,
    /// How many of its pixels, across and down, stand for one of the console's.
    pub scale: u32,
}

/// The size of the black picture shown while both circuits are off.
const BLANK: Rect = Rect { left: 0, top: 0, right: 640, bottom: 448 };

pub struct Circuit {
    pub buffer: Buffer,
    pub source: DispFb,
    /// Where it shows, in video clocks and lines.
    pub window: Rect,
    pub clocks_per_pixel: i32,
    pub lines_per_pixel: i32,
}

impl Circuit {
    fn new(source: DispFb, display: Display, field_only: bool) -> Self {
        let (left, top) = (display.dx() as i32, display.dy() as i32 >> field_only as u32);
        let lines = (display.dh() + 1).div_ceil(1 << field_only as u32);
        Self {
            buffer: Buffer::new(source.fbp() * 32, source.fbw(), source.psm()),
            source,
            window: Rect {
                left,
                top,
                right: left + display.dw() as i32 + 1,
                bottom: top + lines as i32,
            },
            clocks_per_pixel: display.magh() as i32 + 1,
            lines_per_pixel: display.magv() as i32 + 1,
        }
    }

    /// Reads the pixels that show on `line`, if any.
    fn read_line(&self, memory: &LocalMemory, line: i32, pixels: &mut Vec<u32>) {
        pixels.clear();
        if !(self.window.top..self.window.bottom).contains(&line) {
            return;
        }
        let y = self.source.dby() + ((line - self.window.top) / self.lines_per_pixel) as u32;
        let count = (self.window.width() as u32).div_ceil(self.clocks_per_pixel as u32);
        pixels.resize(count as usize, 0);
        memory.read_row(&self.buffer, self.source.dbx(), y, pixels);
        match self.buffer.format {
            Format::Ct24 => pixels.iter_mut().for_each(|pixel| *pixel |= 0x8000_0000),
            Format::Ct16 | Format::Ct16S => pixels.iter_mut().for_each(|p| *p = widen_16(*p)),
            _ => {}
        }
    }

    /// Combines a line's `pixels` into `row`, whose samples start at `left` and are `step` apart.
    fn show(
        &self,
        pixels: &[u32],
        row: &mut [u32],
        (left, step): (i32, i32),
        combine: impl Fn(u32, u32) -> u32,
    ) {
        let skipped = ((self.window.left - left) as u32).div_ceil(step as u32) as usize;
        let row = row.get_mut(skipped..).unwrap_or_default();
        if step == self.clocks_per_pixel {
            for (out, &pixel) in row.iter_mut().zip(pixels) {
                *out = combine(pixel, *out);
            }
            return;
        }
        let first_clock = left + skipped as i32 * step - self.window.left;
        for (out, clock) in row.iter_mut().zip((first_clock..).step_by(step as usize)) {
            let Some(&pixel) = pixels.get((clock / self.clocks_per_pixel) as usize) else { break };
            *out = combine(pixel, *out);
        }
    }
}

/// `front` over `back`, where an `alpha` of 255 is opaque.
#[inline]
fn mix(front: u32, back: u32, alpha: u32) -> u32 {
    let weight = alpha + (alpha >> 7);
    let channels =
        |mask: u32| ((front & mask) * weight + (back & mask) * (256 - weight)) >> 8 & mask;
    channels(0xff_00ff) | channels(0xff00)
}

/// The display's settings at one moment.
#[derive(Clone)]
pub struct Scanout {
    state: Privileged,
    video: Video,
    /// The picture is to show the samples of a renderer that has several for each pixel.
    pub upscaled: bool,
}

/// Where the circuits lie in the picture, and how they combine.
pub struct Merge {
    /// Circuits 1 and 2, if they are on.
    pub front: Option<Circuit>,
    pub back: Option<Circuit>,
    /// The video clock and line of the first pixel, and the steps from one pixel to the next.
    pub origin: [i32; 2],
    pub steps: [i32; 2],
    pub background: u32,
    /// The front circuit's opacity, unless it is that of its pixels.
    pub alpha: Option<u32>,
    /// The picture at the console's size, without its pixels.
    pub picture: Picture,
}

/// A picture that is read once the drawing before it is done.
pub struct PendingPicture(Receiver<Picture>);

impl PendingPicture {
    pub fn is_ready(&self) -> bool {
        !self.0.is_empty()
    }

    /// It may be called on any thread.
    pub fn wait(self) -> Picture {
        self.0.recv().expect(THREAD_DIED)
    }
}

impl Gs {
    /// The merged picture: the smallest rectangle around both circuits, at the finer of their
    /// magnifications. It changes no guest state.
    pub fn picture(&mut self) -> Picture {
        self.picture_later().wait()
    }

    /// [`Gs::picture`] without the wait, so that emulation goes on while the renderer catches up.
    pub fn picture_later(&mut self) -> PendingPicture {
        self.scan(false)
    }

    /// [`Gs::picture_later`] at the renderer's scale.
    pub fn upscaled_picture_later(&mut self) -> PendingPicture {
        self.scan(true)
    }

    fn scan(&mut self, upscaled: bool) -> PendingPicture {
        let (sender, receiver) = bounded(1);
        let state = self.privileged.clone();
        let scanout =
            Scanout { video: Video::new(state.mode, state.smode2.int()), state, upscaled };
        self.queue(Command::Scan(Box::new(scanout), sender));
        self.submit();
        PendingPicture(receiver)
    }
}

impl Scanout {
    pub fn merge(&self) -> Merge {
        let Self { state, video, .. } = self;
        let field_only = video.interlaced && state.smode2.ffmd();
        let pmode = state.pmode;
        let [front, back] = [(0, pmode.en1()), (1, pmode.en2() && !pmode.slbg())]
            .map(|(n, on)| on.then(|| Circuit::new(state.dispfb[n], state.display[n], field_only)));
        let circuits = || front.iter().chain(&back);
        let screen = circuits().map(|circuit| circuit.window).reduce(Rect::union).unwrap_or(BLANK);
        let step_x = circuits().map(|circuit| circuit.clocks_per_pixel).min().unwrap_or(1);
        let step_y = circuits().map(|circuit| circuit.lines_per_pixel).min().unwrap_or(1);
        let both_fields = video.interlaced && !field_only;
        let scanned_lines = video.half_lines_per_field >> !both_fields as u32;
        let lines = match circuits().next() {
            Some(_) => scanned_lines.min(screen.height() as u32),
            None => screen.height() as u32,
        };
        let width = (screen.width() as u32).div_ceil(step_x as u32);
        let height = lines.div_ceil(step_y as u32);

        Merge {
            front,
            back,
            origin: [screen.left, screen.top],
            steps: [step_x, step_y],
            background: if pmode.en1() || pmode.en2() { state.bgcolor } else { 0 },
            alpha: pmode.mmod().then(|| pmode.alp()),
            picture: Picture {
                width,
                height,
                rgba: Vec::new(),
                interlaced: video.interlaced,
                field_only,
                odd_field: state.odd_field,
                aspect: video::aspect(state.mode),
                scale: 1,
            },
        }
    }

    pub fn read(&self, memory: &LocalMemory) -> Picture {
        let Merge { front, back, origin, steps, background, alpha, picture } = self.merge();
        let Picture { width, height, .. } = picture;
        let mut rgba = Vec::with_capacity(4 * (width * height) as usize);
        let (mut pixels, mut row) = (Vec::new(), vec![0; width as usize]);
        let samples = (origin[0], steps[0]);
        for line in (0..height as i32).map(|y| origin[1] + y * steps[1]) {
            row.fill(background);
            if let Some(back) = &back {
                back.read_line(memory, line, &mut pixels);
                back.show(&pixels, &mut row, samples, |pixel, _| pixel);
            }
            if let Some(front) = &front {
                front.read_line(memory, line, &mut pixels);
                front.show(&pixels, &mut row, samples, |pixel, behind| {
                    mix(pixel, behind, alpha.unwrap_or((pixel >> 24 << 1).min(255)))
                });
            }
            for pixel in &mut row {
                *pixel |= 0xff00_0000;
            }
            rgba.extend_from_slice(bytemuck::cast_slice(&row));
        }
        Picture { rgba, ..picture }
    }
}
