//! Pictures. The device merges the circuits, so only the result is read back.

use bytemuck::{Pod, Zeroable};
use twinstep_gs::Picture;
use twinstep_gs::renderer::{self, Fault, Scanout};

use crate::kernels::Kernel;
use crate::layout::packed_buffer;
use crate::recorder::{Output, Recorder};

/// A picture that would be wider or higher than this is made at a smaller scale.
const LONGEST_SIDE: u32 = 8192;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Circuit {
    corner: [i32; 2],
    size: [u32; 2],
    magnification: [i32; 2],
    source_corner: [u32; 2],
    buffer: u32,
    padding: [u32; 3],
}

impl Circuit {
    fn new(circuit: Option<&renderer::Circuit>) -> Self {
        let Some(circuit) = circuit else {
            return Self { magnification: [1, 1], ..Self::zeroed() };
        };
        let window = circuit.window;
        Self {
            corner: [window.left, window.top],
            magnification: [circuit.clocks_per_pixel, circuit.lines_per_pixel],
            source_corner: [circuit.source.dbx(), circuit.source.dby()],
            size: [
                (window.width() as u32).next_multiple_of(circuit.clocks_per_pixel as u32),
                window.height() as u32,
            ],
            buffer: packed_buffer(&circuit.buffer),
            padding: [0; 3],
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Job {
    front: Circuit,
    back: Circuit,
    origin: [i32; 2],
    steps: [i32; 2],
    size: [u32; 2],
    first_row: u32,
    scale: u32,
    background: u32,
    alpha: i32,
}

/// Every pass must have been recorded.
pub fn picture(recorder: &mut Recorder, scanout: &Scanout) -> Result<Picture, Fault> {
    let merge = scanout.merge();
    let Picture { width, height, .. } = merge.picture;
    let fitting = (LONGEST_SIDE / width.max(height).max(1)).max(1);
    let scale = if scanout.upscaled { recorder.scale().min(fitting) } else { 1 };
    let (width, height) = (width * scale, height * scale);
    let mut rgba = Vec::with_capacity(4 * (width * height) as usize);
    let rows = recorder.picture_capacity() / width;
    for first_row in (0..height).step_by(rows as usize) {
        let size = [width, rows.min(height - first_row)];
        let job = Job {
            front: Circuit::new(merge.front.as_ref()),
            back: Circuit::new(merge.back.as_ref()),
            origin: merge.origin,
            steps: merge.steps,
            size,
            first_row,
            scale,
            background: merge.background,
            alpha: merge.alpha.map_or(-1, |alpha| alpha as i32),
        };
        recorder.add_job(Kernel::Scan, &job, size.map(|pixels| pixels.div_ceil(8)));
        let strip = [(Output::Picture, 0..size[0] * size[1])];
        recorder.read(&strip, |pixels| rgba.extend_from_slice(bytemuck::cast_slice(pixels)))?;
    }
    Ok(Picture { width, height, rgba, scale, ..merge.picture })
}
