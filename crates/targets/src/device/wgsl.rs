//! WGSL through wgpu, on Vulkan or Metal.

use super::source::WORKGROUP;
use super::{Arg, Claims, Device, DeviceInfo, Launch, Program, Queue};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use pollster::block_on;
use std::sync::{Arc, Mutex};
use wgpu::{BufferUsages as Usage, Features};

struct Adapter(wgpu::Adapter, DeviceInfo);

pub(super) fn devices() -> Result<Vec<Arc<dyn Device>>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let describe = |adapter: wgpu::Adapter| {
        let (own, has_f16) = (adapter.get_info(), adapter.features().contains(Features::SHADER_F16));
        let claims = |format: Format| Claims { subnormals: None, correct_division: false, ..Claims::ieee(format) };
        let (formats, driver) = (
            has_f16.then_some(Format::F16).into_iter().chain([Format::F32]).map(claims).collect(),
            format!("{}, {} {}", own.backend, own.driver, own.driver_info),
        );
        Arc::new(Adapter(
            adapter,
            DeviceInfo {
                name: own.name,
                driver,
                is_cpu: own.device_type == wgpu::DeviceType::Cpu,
                is_embedded: false,
                formats,
            },
        )) as Arc<dyn Device>
    };
    Ok(block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY)).into_iter().map(describe).collect())
}

#[derive(Clone)]
struct Pipeline {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    /// The first error that wgpu reported, which would otherwise be a panic.
    fault: Arc<Mutex<Option<String>>>,
}

fn healthy(fault: &Mutex<Option<String>>) -> Result<()> {
    fault
        .lock()
        .map_or(Some("a thread panicked".into()), |fault| fault.clone())
        .map_or(Ok(()), |cause| Err(Error::device(cause)))
}

impl Device for Adapter {
    fn info(&self) -> &DeviceInfo {
        &self.1
    }

    fn build(&self, source: &str, entry: &str, flags: &[String]) -> Result<Box<dyn Program>> {
        if !flags.is_empty() {
            return Err(Error::device("WGSL has no build flags; drop them"));
        }
        let wanted = wgpu::DeviceDescriptor {
            required_features: self.0.features() & Features::SHADER_F16,
            required_limits: self.0.limits(),
            ..Default::default()
        };
        let (device, queue) = block_on(self.0.request_device(&wanted))
            .map_err(|error| Error::device(format!("failed to open the device ({error})")))?;
        let fault: Arc<Mutex<Option<String>>> = Arc::default();
        let keeper = |fault: Arc<Mutex<Option<String>>>| {
            move |cause: String| fault.lock().into_iter().for_each(|mut held| _ = held.get_or_insert(cause.clone()))
        };
        let (on_error, on_loss) = (keeper(fault.clone()), keeper(fault.clone()));
        device.on_uncaptured_error(Arc::new(move |error| on_error(error.to_string())));
        device.set_device_lost_callback(move |_, cause| on_loss(format!("the device was lost ({cause})")));
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let log: String =
            pollster::block_on(module.get_compilation_info()).messages.into_iter().map(|own| own.message).collect();
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        });
        healthy(&fault).map_err(|cause| {
            Error::device(format!(
                "it does not compile:\n{}",
                if log.is_empty() { cause.to_string() } else { log.clone() }.trim()
            ))
        })?;
        Ok(Box::new(Pipeline { device, queue, pipeline, fault }))
    }
}

struct Stream {
    pipeline: Pipeline,
    /// One for each argument, and then one that the host can map.
    buffers: Vec<wgpu::Buffer>,
}

impl Program for Pipeline {
    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Stream { pipeline: self.clone(), buffers: Vec::new() }))
    }
}

impl Queue for Stream {
    /// It takes inputs and then one output, each of whole 32-bit words.
    fn run(&mut self, Launch { mut args, items, .. }: Launch) -> Result<f64> {
        let Pipeline { device, queue, pipeline, fault } = &self.pipeline;
        let Some(Arg::Out(results)) = args.pop() else { return Err(Error::device("WGSL runs functions only")) };
        let inputs: Vec<&[u8]> =
            args.iter().filter_map(|arg| if let Arg::In(bytes) = arg { Some(*bytes) } else { None }).collect();
        let (size, stored) = (results.len() as u64, Usage::STORAGE | Usage::COPY_DST | Usage::COPY_SRC);
        let wanted = inputs
            .iter()
            .map(|bytes| (bytes.len() as u64, stored))
            .chain([(size, stored), (size, Usage::MAP_READ | Usage::COPY_DST)]);
        for (index, (size, usage)) in wanted.enumerate() {
            if self.buffers.get(index).is_none_or(|held| held.size() < size) {
                let buffer = device.create_buffer(&wgpu::BufferDescriptor {
                    label: None,
                    size: size.max(16),
                    usage,
                    mapped_at_creation: false,
                });
                self.buffers.splice(index..self.buffers.len().min(index + 1), [buffer]);
            }
        }
        let (bound, mapped) = (&self.buffers[..=inputs.len()], &self.buffers[inputs.len() + 1]);
        inputs.iter().zip(bound).for_each(|(bytes, buffer)| queue.write_buffer(buffer, 0, bytes));
        let entries: Vec<_> = bound
            .iter()
            .zip(0..)
            .map(|(buffer, binding)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(items[0].div_ceil(WORKGROUP) as u32, 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&bound[inputs.len()], 0, mapped, 0, size);
        let (submission_index, (sender, receiver)) = (queue.submit([encoder.finish()]), std::sync::mpsc::channel());
        mapped.map_async(wgpu::MapMode::Read, ..size, move |outcome| _ = sender.send(outcome));
        let failed = |cause: String| Error::device(format!("failed on the device ({cause})"));
        device
            .poll(wgpu::PollType::Wait { submission_index, timeout: None })
            .map_err(|error| failed(error.to_string()))?;
        healthy(fault).map_err(|cause| failed(cause.to_string()))?;
        receiver.recv().map_err(|error| failed(error.to_string()))?.map_err(|error| failed(error.to_string()))?;
        results.copy_from_slice(&mapped.get_mapped_range(..size).map_err(|error| failed(error.to_string()))?);
        mapped.unmap();
        Ok(0.0)
    }
}
