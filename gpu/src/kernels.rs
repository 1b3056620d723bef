//! The compute shaders, compiled for one scale.

use std::fmt::Write;

use bitflags::Flags;
use twinstep_gs::renderer::{COPY_BURST, FRACTION, PAGE_WORDS, Texture};
use wgpu::{BindGroupLayout, ComputePipeline, Device};

use crate::draw::{PartFlags, RectangleFlags, StateFlags};
use crate::transfers::TransferFlags;
use crate::{layout, storage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Tiled,
    Ordered,
    Upload,
    Copy,
    CopyInBursts,
    LoadCluts,
    KeepEarlier,
    Scan,
    // The rest exist only above scale 1.
    TiledSamples,
    OrderedSamples,
    CopySamples,
    FillSamples,
}

/// The threads in a group of each kernel that works on a run of pixels or words.
pub const RUN_THREADS: u32 = 256;

const MEMORY: &str = include_str!("shaders/memory.wgsl");
const DRAW: &str = concat!(
    include_str!("shaders/state.wgsl"),
    include_str!("shaders/coverage.wgsl"),
    include_str!("shaders/interpolate.wgsl"),
    include_str!("shaders/texture.wgsl"),
    include_str!("shaders/pixel.wgsl"),
    include_str!("shaders/draw.wgsl"),
);

pub struct Kernels {
    /// All kernels share their bindings.
    pub layout: BindGroupLayout,
    /// In the order of [`Kernel`].
    pipelines: Vec<ComputePipeline>,
}

impl Kernels {
    pub fn new(device: &Device, scale: u32) -> Self {
        let layout = storage::bind_group_layout(device);
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });
        let module = |source: &str, upscaled: bool| {
            let source = [MEMORY, source, &constants(scale, upscaled)].concat();
            let source = wgpu::ShaderSource::Wgsl(source.into());
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
        };
        let [draw, transfer, clut, pages, scan] = [
            DRAW,
            include_str!("shaders/transfer.wgsl"),
            include_str!("shaders/clut.wgsl"),
            include_str!("shaders/pages.wgsl"),
            include_str!("shaders/scan.wgsl"),
        ]
        .map(|source| module(source, false));
        let mut entries = vec![
            (&draw, "tiled"),
            (&draw, "ordered"),
            (&transfer, "upload"),
            (&transfer, "copy"),
            (&transfer, "copy_in_bursts"),
            (&clut, "load_cluts"),
            (&pages, "keep_earlier"),
            (&scan, "scan"),
        ];
        let draw_samples = (scale > 1).then(|| module(DRAW, true));
        if let Some(draw) = &draw_samples {
            entries.extend([
                (draw, "tiled"),
                (draw, "ordered"),
                (&transfer, "copy_samples"),
                (&pages, "fill_samples"),
            ]);
        }
        let pipeline = |(module, name)| {
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: Some(&pipeline_layout),
                module,
                entry_point: Some(name),
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                cache: None,
            })
        };
        Self { layout, pipelines: entries.into_iter().map(pipeline).collect() }
    }

    pub fn pipeline(&self, kernel: Kernel) -> &ComputePipeline {
        &self.pipelines[kernel as usize]
    }
}

/// WGSL for the numbers that both sides know. `ACROSS` is how many samples wide a drawing kernel
/// takes a pixel to be.
fn constants(scale: u32, upscaled: bool) -> String {
    fn named<F: Flags<Bits = u32>>() -> impl Iterator<Item = (&'static str, u32)> {
        F::FLAGS.iter().map(|flag| (flag.name(), flag.value().bits()))
    }
    let numbers = [
        ("SCALE", scale),
        ("ACROSS", if upscaled { scale } else { 1 }),
        ("MASKS", layout::MASKS),
        ("EARLIER", layout::EARLIER),
        ("CLUTS", layout::CLUTS),
        ("CLUT_VERSIONS", layout::CLUT_VERSIONS),
        ("COUNTED_TRIANGLES", layout::COUNTED_TRIANGLES),
        ("RECENT_TRIANGLES", layout::RECENT_TRIANGLES),
        ("LOG2_TABLE", layout::LOG2_TABLE),
        ("PAGE_WORDS", PAGE_WORDS),
        ("COPY_BURST", COPY_BURST),
        ("FRACTION", FRACTION),
        ("EXPONENT_BIAS", Texture::EXPONENT_BIAS as u32),
    ];
    let flags = named::<StateFlags>()
        .chain(named::<PartFlags>())
        .chain(named::<RectangleFlags>())
        .chain(named::<TransferFlags>());
    let mut text = format!("const UPSCALED = {upscaled};\n");
    for (name, value) in numbers.into_iter().chain(flags) {
        _ = writeln!(text, "const {name} = {value}u;");
    }
    text
}
