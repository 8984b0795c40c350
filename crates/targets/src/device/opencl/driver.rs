//! Running OpenCL 1.2 through `opencl3`, which loads the system's OpenCL library when it is first called.

use crate::claims::Claims;
use crate::device::interface::{Arg, Device, DeviceInfo, Devices, Launch, Program, Queue, c_string};
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device as cl;
use opencl3::error_codes::{self as codes, ClError};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;
use std::mem::ManuallyDrop;
use std::ptr::{null, null_mut};
use std::sync::Arc;

/// Makes the error for a step that failed, such as "send the inputs".
fn failed_to(step: &str) -> impl Fn(ClError) -> Error {
    move |ClError(code)| {
        let cause = match code {
            codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_OUT_OF_HOST_MEMORY | codes::CL_INVALID_BUFFER_SIZE => {
                message!("there is not enough memory")
            }
            codes::CL_OUT_OF_RESOURCES
            | codes::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            | codes::CL_INVALID_COMMAND_QUEUE => message!("the device was lost, or ran out of resources"),
            codes::CL_INVALID_KERNEL_NAME => message!("the source has no kernel of that name"),
            codes::CL_INVALID_ARG_INDEX
            | codes::CL_INVALID_ARG_VALUE
            | codes::CL_INVALID_ARG_SIZE
            | codes::CL_INVALID_KERNEL_ARGS
            | codes::CL_INVALID_MEM_OBJECT => message!("the kernel takes other arguments; say which with <call>"),
            codes::CL_INVALID_WORK_GROUP_SIZE | codes::CL_INVALID_WORK_ITEM_SIZE => {
                message!("the device cannot run that <block>")
            }
            _ => codes::error_text(code).into(),
        };
        Error::device(message!("failed to {}, with OpenCL error {} ({})", step, code, cause))
    }
}

pub(super) fn devices() -> Result<Devices> {
    let platforms = match opencl3::platform::get_platforms() {
        Err(ClError(codes::DLOPEN_RUNTIME_LOAD_FAILED)) => return Err(Error::device("libOpenCL.so.1 was not found")),
        // With no driver installed, the loader gives an error in place of an empty list.
        listed => listed.unwrap_or_default(),
    };
    // One broken platform must not hide the others.
    let ids = platforms.iter().flat_map(|platform| platform.get_devices(cl::CL_DEVICE_TYPE_ALL).unwrap_or_default());
    Ok(ids.map(cl::Device::new).map(|device| Arc::new(OpenClDevice { info: describe(device), device }) as _).collect())
}

fn describe(device: cl::Device) -> DeviceInfo {
    let text = |answer: opencl3::Result<String>| answer.unwrap_or_default().trim().to_owned();
    let claims = |format: Format, config: opencl3::Result<u64>| {
        let config = config.unwrap_or(0);
        Claims {
            format,
            subnormals: Some(config & cl::CL_FP_DENORM != 0),
            rounds_to_nearest: config & cl::CL_FP_ROUND_TO_NEAREST != 0,
            infinity_and_nan: config & cl::CL_FP_INF_NAN != 0,
            correct_division: config & cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        }
    };
    let extensions = text(device.extensions());
    let formats = [
        extensions.contains("cl_khr_fp16").then(|| claims(Format::F16, device.half_fp_config())),
        Some(claims(Format::F32, device.single_fp_config())),
        extensions.contains("cl_khr_fp64").then(|| claims(Format::F64, device.double_fp_config())),
    ];
    let profile = text(device.profile());
    let profile_in_words = profile.to_lowercase().replace('_', " ");
    DeviceInfo {
        name: text(device.name()),
        driver: format!("{}, {profile_in_words}, driver {}", text(device.version()), text(device.driver_version())),
        is_cpu: device.dev_type().is_ok_and(|kind| kind & cl::CL_DEVICE_TYPE_CPU != 0),
        is_embedded: profile == "EMBEDDED_PROFILE",
        formats: formats.into_iter().flatten().collect(),
    }
}

struct OpenClDevice {
    device: cl::Device,
    info: DeviceInfo,
}

impl Device for OpenClDevice {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn build(&self, source: &str, entry: &str, flags: &[String]) -> Result<Box<dyn Program>> {
        let flags = flags.join(" ");
        // `opencl3` would panic on a NUL.
        [source, entry, &flags].into_iter().try_for_each(|text| c_string(text).map(drop))?;
        let context = Context::from_device(&self.device).map_err(failed_to("open the device"))?;
        let mut program =
            opencl3::program::Program::create_from_source(&context, source).map_err(failed_to("take the source"))?;
        if let Err(ClError(code)) = program.build(context.devices(), &flags) {
            let log = program.get_build_log(self.device.id()).unwrap_or_default();
            return Err(Error::build(format!("it does not compile (OpenCL error {code}):\n{}", log.trim())));
        }
        Ok(Box::new(Arc::new(Built { program, context, entry: entry.into() })))
    }
}

struct Built {
    program: opencl3::program::Program,
    context: Context,
    entry: String,
}

impl Program for Arc<Built> {
    fn queue(&self) -> Result<Box<dyn Queue>> {
        // A kernel object holds its arguments, so each thread needs its own.
        let kernel = Kernel::create(&self.program, &self.entry).map_err(failed_to("find the kernel"))?;
        // Its replacement needs OpenCL 2.0, which Apple's and many embedded drivers lack.
        #[allow(deprecated)]
        let queue = CommandQueue::create_default(&self.context, CL_QUEUE_PROFILING_ENABLE)
            .map_err(failed_to("make a queue"))?;
        Ok(Box::new(OpenClQueue(Some(Objects { buffers: Vec::new(), kernel, queue, built: self.clone() }))))
    }
}

/// It is empty once a launch has failed.
struct OpenClQueue(Option<Objects>);

impl Queue for OpenClQueue {
    fn run(&mut self, launch: Launch) -> Result<f64> {
        let objects = self.0.as_mut().ok_or_else(|| Error::device("failed on the device in an earlier call"))?;
        // `opencl3` panics if it cannot release an object, as on a lost device. So after a failure they are leaked.
        objects.run(launch).inspect_err(|_| std::mem::forget(self.0.take()))
    }
}

struct SizedBuffer {
    buffer: Buffer<u8>,
    size: usize,
}

/// One thread's OpenCL objects.
struct Objects {
    /// For each argument that is a buffer. They are kept from launch to launch, and replaced when too small.
    buffers: Vec<Option<SizedBuffer>>,
    kernel: Kernel,
    queue: CommandQueue,
    built: Arc<Built>,
}

impl Objects {
    /// Sets one argument, and sends its data.
    fn bind(&mut self, index: usize, arg: &Arg) -> Result<()> {
        let (bytes, flags): (&[u8], _) = match arg {
            Arg::Value(bytes) => {
                // SAFETY: the pointer is given with its length, and the bytes are copied at once.
                let set =
                    unsafe { set_kernel_arg(self.kernel.get(), index as u32, bytes.len(), bytes.as_ptr().cast()) };
                return set.map_err(ClError).map_err(failed_to("pass a size"));
            }
            Arg::In(bytes) => (bytes, CL_MEM_READ_WRITE),
            Arg::InOut(bytes) => (bytes, CL_MEM_READ_WRITE),
            Arg::Out(bytes) => (bytes, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR),
        };
        // SAFETY: the buffer is given no host memory and has room for `bytes`, and the write blocks until it is done.
        unsafe {
            let SizedBuffer { buffer, .. } = match &mut self.buffers[index] {
                Some(kept) if kept.size >= bytes.len() => kept,
                place => {
                    // OpenCL refuses an empty buffer.
                    let buffer = Buffer::create(&self.built.context, flags, bytes.len().max(8), null_mut());
                    place.insert(SizedBuffer { buffer: buffer.map_err(failed_to("make a buffer"))?, size: bytes.len() })
                }
            };
            if !bytes.is_empty() && !matches!(arg, Arg::Out(_)) {
                let sent = self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, bytes, &[]);
                sent.map_err(failed_to("send the inputs"))?;
            }
            self.kernel.set_arg(index as u32, &buffer.get()).map_err(failed_to("pass a buffer"))
        }
    }

    /// Runs the kernel once, and returns the nanoseconds that it took.
    fn execute(&self, items: &[usize; 2], block: Option<&[usize; 2]>) -> Result<u64> {
        let block = block.map_or(null(), |block| block.as_ptr());
        // SAFETY: both sizes have the two dimensions that are stated.
        let event =
            unsafe { self.queue.enqueue_nd_range_kernel(self.kernel.get(), 2, null(), items.as_ptr(), block, &[]) };
        // It is leaked on a failure, for the same reason as the queue's objects.
        let event = ManuallyDrop::new(event.map_err(failed_to("start the kernel"))?);
        event.wait().map_err(failed_to("finish the kernel"))?;
        let event = ManuallyDrop::into_inner(event);
        let start = event.profiling_command_start().map_err(failed_to("read the device's clock"))?;
        let end = event.profiling_command_end().map_err(failed_to("read the device's clock"))?;
        Ok(end.saturating_sub(start))
    }

    /// Brings back an argument's data, if it is an output.
    fn fetch(&self, arg: Arg, buffer: &Buffer<u8>) -> Result<()> {
        let queue = &self.queue;
        match arg {
            // SAFETY: the buffer is at least this long, mapping blocks, and the mapping is not used after it is undone.
            Arg::Out(to) => unsafe {
                let mut mapped = null_mut();
                let mapping = queue.enqueue_map_buffer(buffer, CL_BLOCKING, CL_MAP_READ, 0, to.len(), &mut mapped, &[]);
                mapping.map_err(failed_to("map the results"))?;
                to.copy_from_slice(std::slice::from_raw_parts(mapped.cast(), to.len()));
                queue.enqueue_unmap_mem_object(buffer.get(), mapped, &[]).map_err(failed_to("unmap the results"))?;
            },
            // SAFETY: the read blocks until it is done.
            Arg::InOut(to) => unsafe {
                queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, to, &[]).map_err(failed_to("fetch the results"))?;
            },
            Arg::In(_) | Arg::Value(_) => {}
        }
        Ok(())
    }

    fn run(&mut self, Launch { args, items, block, repeats }: Launch) -> Result<f64> {
        self.buffers.resize_with(args.len(), || None);
        args.iter().enumerate().try_for_each(|(index, arg)| self.bind(index, arg))?;
        let nanoseconds = (0..repeats).map(|_| self.execute(&items, block.as_ref())).sum::<Result<u64>>()?;
        for (arg, kept) in args.into_iter().zip(&self.buffers) {
            if let Some(SizedBuffer { buffer, .. }) = kept {
                self.fetch(arg, buffer)?;
            }
        }
        self.queue.finish().map_err(failed_to("finish"))?;
        Ok(nanoseconds as f64 * 1e-9 / f64::from(repeats))
    }
}
