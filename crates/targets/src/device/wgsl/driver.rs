//! Running WGSL through wgpu, on Vulkan or Metal.

use crate::claims::Claims;
use crate::device::interface::{Arg, Device, DeviceInfo, Devices, Launch, Program, Queue};
use crate::device::wrapper::WORKGROUP;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use pollster::block_on;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use wgpu::{BufferUsages as Usage, Features};

pub(super) fn devices() -> Result<Devices> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapters = block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    Ok(adapters.into_iter().map(|adapter| Arc::new(WgpuDevice { info: describe(&adapter), adapter }) as _).collect())
}

fn describe(adapter: &wgpu::Adapter) -> DeviceInfo {
    let info = adapter.get_info();
    let half = adapter.features().contains(Features::SHADER_F16).then_some(Format::F16);
    // WGSL lets a device flush subnormals, and has no correctly rounded division.
    let claims = |format: Format| Claims { subnormals: None, correct_division: false, ..Claims::ieee(format) };
    DeviceInfo {
        driver: format!("{}, {} {}", info.backend, info.driver, info.driver_info),
        name: info.name,
        is_cpu: info.device_type == wgpu::DeviceType::Cpu,
        is_embedded: false,
        formats: half.into_iter().chain([Format::F32]).map(claims).collect(),
    }
}

struct WgpuDevice {
    adapter: wgpu::Adapter,
    info: DeviceInfo,
}

/// wgpu reports errors to callbacks, and panics if there are none. This installs some that keep the first error.
fn keep_first_error(device: &wgpu::Device) -> Arc<OnceLock<String>> {
    let first = Arc::new(OnceLock::new());
    let kept = first.clone();
    device.on_uncaptured_error(Arc::new(move |error| _ = kept.set(error.to_string())));
    let kept = first.clone();
    device.set_device_lost_callback(move |_, cause| _ = kept.set(format!("the device was lost ({cause})")));
    first
}

impl Device for WgpuDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn build(&self, source: &str, entry: &str, flags: &[String]) -> Result<Box<dyn Program>> {
        if !flags.is_empty() {
            return Err(Error::usage("WGSL has no build flags; drop them"));
        }
        let wanted = wgpu::DeviceDescriptor {
            required_features: self.adapter.features() & Features::SHADER_F16,
            required_limits: self.adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = block_on(self.adapter.request_device(&wanted))
            .map_err(|cause| Error::device(format!("failed to open the device ({cause})")))?;
        let first_error = keep_first_error(&device);
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let log: String =
            block_on(module.get_compilation_info()).messages.into_iter().map(|note| note.message).collect();
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        });
        if let Some(error) = first_error.get() {
            let cause = if log.is_empty() { error } else { &log };
            return Err(Error::build(format!("it does not compile:\n{}", cause.trim())));
        }
        Ok(Box::new(WgpuProgram { device, queue, pipeline, first_error }))
    }
}

#[derive(Clone)]
struct WgpuProgram {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    first_error: Arc<OnceLock<String>>,
}

impl Program for WgpuProgram {
    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(WgpuQueue { program: self.clone(), buffers: Vec::new() }))
    }
}

struct WgpuQueue {
    program: WgpuProgram,
    /// One for each input, one for the results, and one that the results are copied to, since the host cannot map a
    /// buffer that a shader writes. They are kept from launch to launch, and replaced when too small.
    buffers: Vec<wgpu::Buffer>,
}

fn failed(cause: impl Display) -> Error {
    Error::device(format!("failed on the device ({cause})"))
}

impl WgpuQueue {
    /// Makes sure that the buffers are large enough.
    fn reserve(&mut self, inputs: &[&[u8]], results_size: u64) {
        let for_shader = Usage::STORAGE | Usage::COPY_DST | Usage::COPY_SRC;
        let for_results = [(results_size, for_shader), (results_size, Usage::MAP_READ | Usage::COPY_DST)];
        let wanted = inputs.iter().map(|bytes| (bytes.len() as u64, for_shader)).chain(for_results);
        for (index, (size, usage)) in wanted.enumerate() {
            // An empty buffer cannot be bound.
            let descriptor =
                wgpu::BufferDescriptor { label: None, size: size.max(16), usage, mapped_at_creation: false };
            match self.buffers.get_mut(index) {
                Some(kept) if kept.size() >= size => {}
                Some(kept) => *kept = self.program.device.create_buffer(&descriptor),
                None => self.buffers.push(self.program.device.create_buffer(&descriptor)),
            }
        }
    }
}

impl Queue for WgpuQueue {
    /// The arguments must be inputs and then one output, each of whole 32-bit words.
    fn run(&mut self, Launch { mut args, items, .. }: Launch) -> Result<f64> {
        let Some(Arg::Out(results)) = args.pop() else { return Err(Error::internal("WGSL runs functions only")) };
        let inputs: Vec<&[u8]> =
            args.iter().filter_map(|arg| if let Arg::In(bytes) = arg { Some(*bytes) } else { None }).collect();
        let size = results.len() as u64;
        self.reserve(&inputs, size);
        let WgpuProgram { device, queue, pipeline, first_error } = &self.program;
        let bound = &self.buffers[..=inputs.len()];
        let readable = &self.buffers[inputs.len() + 1];

        inputs.iter().zip(bound).for_each(|(bytes, buffer)| queue.write_buffer(buffer, 0, bytes));
        let entry =
            |(buffer, binding)| wgpu::BindGroupEntry { binding, resource: wgpu::Buffer::as_entire_binding(buffer) };
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &bound.iter().zip(0..).map(entry).collect::<Vec<_>>(),
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(items[0].div_ceil(WORKGROUP) as u32, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&bound[inputs.len()], 0, readable, 0, size);
        let submission_index = queue.submit([encoder.finish()]);

        let (sender, receiver) = std::sync::mpsc::channel();
        readable.map_async(wgpu::MapMode::Read, ..size, move |outcome| _ = sender.send(outcome));
        device.poll(wgpu::PollType::Wait { submission_index, timeout: None }).map_err(failed)?;
        first_error.get().map_or(Ok(()), |error| Err(failed(error)))?;
        receiver.recv().map_err(failed)?.map_err(failed)?;
        results.copy_from_slice(&readable.get_mapped_range(..size).map_err(failed)?);
        readable.unmap();
        Ok(0.0)
    }
}
