//! The GPU's buffers and textures, and their bindings.

use wgpu::{
    BindGroup, BindGroupLayout, BindingResource, BindingType, Buffer, BufferBindingType,
    BufferUsages, Device, Queue, TextureFormat, TextureView,
};

use crate::layout::{COUNTED_TRIANGLES, JOB_BYTES, MEMORY_WORDS, RECENT_TRIANGLES};

/// The jobs, words, states, attributes and parts, which each submission fills anew.
pub const INPUTS: usize = 5;
const FIRST_INPUT_BYTES: u64 = 1 << 16;

#[derive(Clone)]
pub struct Storage {
    pub memory: Buffer,
    pub counters: Buffer,
    pub picture: Buffer,
    /// All that the host reads comes through this, which is as large as `picture`.
    pub readback: Buffer,
    pub bindings: BindGroup,
    inputs: [Buffer; INPUTS],
    samples: [TextureView; 2],
}

/// Samples are in textures, since many devices let a shader reach only 128 MB of a buffer.
pub fn samples_side(scale: u32) -> u32 {
    if scale > 1 { 1024 * scale } else { 1 }
}

fn buffer(device: &Device, size: u64, usage: BufferUsages) -> Buffer {
    let usage = usage | BufferUsages::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

fn input(device: &Device, index: usize, size: u64) -> Buffer {
    buffer(device, size, if index == 0 { BufferUsages::UNIFORM } else { BufferUsages::STORAGE })
}

pub fn bind_group_layout(device: &Device) -> BindGroupLayout {
    let buffer = |ty, has_dynamic_offset| BindingType::Buffer {
        ty,
        has_dynamic_offset,
        min_binding_size: None,
    };
    let [input, output] =
        [true, false].map(|read_only| buffer(BufferBindingType::Storage { read_only }, false));
    let samples = BindingType::StorageTexture {
        access: wgpu::StorageTextureAccess::ReadWrite,
        format: TextureFormat::R32Uint,
        view_dimension: wgpu::TextureViewDimension::D2,
    };
    let job = buffer(BufferBindingType::Uniform, true);
    let types = [job, output, input, input, input, input, output, output, samples, samples];
    let visibility = wgpu::ShaderStages::COMPUTE;
    let entry = |(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
    let entries: Vec<_> = (0..).zip(types).map(entry).collect();
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    })
}

fn bind(
    device: &Device,
    layout: &BindGroupLayout,
    [memory, counters, picture]: [&Buffer; 3],
    [jobs, words, states, attributes, parts]: &[Buffer; INPUTS],
    samples: &[TextureView; 2],
) -> BindGroup {
    let size = wgpu::BufferSize::new(JOB_BYTES as u64);
    let job = BindingResource::Buffer(wgpu::BufferBinding { buffer: jobs, offset: 0, size });
    let resources = std::iter::once(job)
        .chain(
            [memory, words, states, attributes, parts, counters, picture]
                .map(Buffer::as_entire_binding),
        )
        .chain(samples.iter().map(BindingResource::TextureView));
    let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
    let entries: Vec<_> = (0..).zip(resources).map(entry).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

impl Storage {
    pub fn new(device: &Device, layout: &BindGroupLayout, scale: u32) -> Self {
        let output = |bytes: u32| {
            buffer(device, bytes.into(), BufferUsages::STORAGE | BufferUsages::COPY_SRC)
        };
        // There is room for all of local memory, and up to scale 6 for 640x512 pixels in one go.
        let picture_bytes = (640 * 512 * 4 * scale * scale).clamp(8 << 20, 48 << 20);
        let (memory, picture) = (output(4 * MEMORY_WORDS), output(picture_bytes));
        let counters = output(4 * (COUNTED_TRIANGLES + RECENT_TRIANGLES));
        let readback = buffer(device, picture_bytes.into(), BufferUsages::MAP_READ);
        let inputs = std::array::from_fn(|index| input(device, index, FIRST_INPUT_BYTES));
        let side = samples_side(scale);
        let samples = [(); 2].map(|()| {
            let texture = device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count: 1,
                dimension: wgpu::TextureDimension::D2,
                format: TextureFormat::R32Uint,
                usage: wgpu::TextureUsages::STORAGE_BINDING,
                view_formats: &[],
            });
            texture.create_view(&wgpu::TextureViewDescriptor::default())
        });
        let bindings = bind(device, layout, [&memory, &counters, &picture], &inputs, &samples);
        Self { memory, counters, picture, readback, bindings, inputs, samples }
    }

    /// Sends the next submission's inputs. A buffer that is too small is replaced.
    pub fn write_inputs(
        &mut self,
        (device, queue, layout): (&Device, &Queue, &BindGroupLayout),
        contents: [&[u8]; INPUTS],
    ) {
        let mut has_grown = false;
        for (index, (buffer, bytes)) in self.inputs.iter_mut().zip(contents).enumerate() {
            if bytes.len() as u64 > buffer.size() {
                *buffer = input(device, index, bytes.len().next_power_of_two() as u64);
                has_grown = true;
            }
            if !bytes.is_empty() {
                queue.write_buffer(buffer, 0, bytes);
            }
        }
        if has_grown {
            let outputs = [&self.memory, &self.counters, &self.picture];
            self.bindings = bind(device, layout, outputs, &self.inputs, &self.samples);
        }
    }
}
