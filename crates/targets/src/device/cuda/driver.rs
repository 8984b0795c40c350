//! Running kernels on an NVIDIA GPU, through `cudarc`.
//!
//! This uses `cudarc`'s thin `result` layer. Its safe layer calls functions that older drivers lack, which is a panic.

use super::cublas::Gemm;
use super::libraries::{not_found, require, too_old};
use super::nvrtc;
use crate::claims::Claims;
use crate::device::interface::{Arg, Device, DeviceInfo, Devices, Launch, Program, Queue, c_string};
use crate::device::wrapper::WORKGROUP;
use cudarc::driver::result::{self as cuda, DriverError, stream::StreamKind};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUevent, CUevent_flags};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

const NAME: &str = "libcuda.so.1";
/// Every function that this file calls through `cudarc`. All are in the drivers of CUDA 11, 12 and 13.
const FUNCTIONS: &str = "cuInit cuGetErrorString cuDriverGetVersion cuDeviceGetCount cuDeviceGet cuDeviceGetName \
    cuDeviceGetAttribute cuDevicePrimaryCtxRetain cuCtxSetCurrent cuModuleLoadData cuModuleGetFunction cuStreamCreate \
    cuStreamDestroy_v2 cuEventCreate cuEventDestroy_v2 cuEventRecord cuEventSynchronize cuMemAlloc_v2 cuMemFree_v2 \
    cuMemHostAlloc cuMemFreeHost cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuLaunchKernel";

/// `cuEventElapsedTime`, which we look up ourselves: `cudarc` calls its second version, which came with CUDA 12.8.
type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> sys::CUresult;

/// Each format, and the least compute capability that has arithmetic in it.
const FORMATS: [(Format, i32); 4] = [(Format::F16, 53), (Format::BF16, 80), (Format::F32, 0), (Format::F64, 0)];

/// Makes the error for a step that failed, such as "send the inputs".
fn failed_to(step: &str) -> impl Fn(DriverError) -> Error {
    move |error| {
        let cause = error.error_string().map_or("unknown".into(), |text| text.to_string_lossy());
        Error::device(format!("failed to {step}, with CUDA error {} ({cause})", error.0 as u32))
    }
}

fn load() -> Result<ElapsedTime> {
    // SAFETY: the driver has no preconditions for being loaded, and `ElapsedTime` is the type that `cuda.h` gives.
    unsafe {
        if !sys::is_culib_present() {
            return Err(not_found(NAME));
        }
        require(NAME, FUNCTIONS, |function| sys::culib().get::<*const ()>(function).is_ok())?;
        let name = "cuEventElapsedTime";
        sys::culib().get::<ElapsedTime>(name).map(|function| *function).map_err(|_| too_old(NAME, name))
    }
}

pub(super) fn devices() -> Result<Devices> {
    let elapsed_time = load()?;
    cuda::init().map_err(failed_to("start the driver"))?;
    let count = cuda::device::get_count().map_err(failed_to("count the devices"))?;
    let gpus = (0..count).map(|ordinal| Gpu::new(ordinal, elapsed_time).map_err(failed_to("ask the driver")));
    gpus.map(|gpu| Ok(Arc::new(gpu?) as _)).collect()
}

struct Gpu {
    device: sys::CUdevice,
    /// Its compute capability, as 90 for 9.0.
    capability: i32,
    info: DeviceInfo,
    elapsed_time: ElapsedTime,
}

impl Gpu {
    fn new(ordinal: i32, elapsed_time: ElapsedTime) -> Result<Gpu, DriverError> {
        let device = cuda::device::get(ordinal)?;
        let mut version = 0;
        // SAFETY: the device came from the driver, and the version is stored in a local of its type.
        let capability = unsafe {
            sys::cuDriverGetVersion(&mut version).result()?;
            10 * cuda::device::get_attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + cuda::device::get_attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?
        };
        let formats = FORMATS.into_iter().filter(|&(_, least)| capability >= least);
        let info = DeviceInfo {
            name: cuda::device::get_name(device)?.trim().into(),
            driver: format!("CUDA {}.{}, sm_{capability}", version / 1000, version % 1000 / 10),
            is_cpu: false,
            is_embedded: false,
            formats: formats.map(|(format, _)| Claims::ieee(format)).collect(),
        };
        Ok(Gpu { device, capability, info, elapsed_time })
    }

    /// Makes the device's context current, and then gets some code to run in it.
    fn program(&self, load_code: impl FnOnce() -> Result<Code>) -> Result<Box<dyn Program>> {
        // SAFETY: the device came from the driver.
        let context = unsafe { cuda::primary_ctx::retain(self.device) }.map_err(failed_to("open the device"))?;
        make_current(context)?;
        Ok(Box::new(CudaProgram { context, code: load_code()?, elapsed_time: self.elapsed_time }))
    }
}

/// Each thread must do this before it uses a context's objects.
fn make_current(context: sys::CUcontext) -> Result<()> {
    // SAFETY: our contexts are never released.
    unsafe { cuda::ctx::set_current(context) }.map_err(failed_to("open the device"))
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn build(&self, source: &str, entry: &str, flags: &[String]) -> Result<Box<dyn Program>> {
        self.program(|| {
            let binary = nvrtc::compile(source, flags, self.capability)?;
            // SAFETY: the binary came from NVRTC and outlives the call, and the module is never unloaded.
            let function = unsafe {
                let module = cuda::module::load_data(binary.as_ptr().cast()).map_err(failed_to("load the kernel"))?;
                cuda::module::get_function(module, c_string(entry)?)
            };
            function.map(Code::Kernel).map_err(failed_to("find the kernel, which must be extern \"C\""))
        })
    }

    fn vendor_gemm(&self, format: Format) -> Result<Box<dyn Program>> {
        self.program(|| Gemm::new(format).map(Code::Cublas))
    }
}

#[derive(Clone, Copy)]
enum Code {
    Kernel(sys::CUfunction),
    Cublas(Gemm),
}

/// Its context and its code last as long as the process.
#[derive(Clone, Copy)]
struct CudaProgram {
    context: sys::CUcontext,
    code: Code,
    elapsed_time: ElapsedTime,
}

// SAFETY: the driver lets any thread use a context and its functions. A cuBLAS program is only given one queue.
unsafe impl Send for CudaProgram {}
// SAFETY: as above.
unsafe impl Sync for CudaProgram {}

impl Program for CudaProgram {
    fn queue(&self) -> Result<Box<dyn Queue>> {
        make_current(self.context)?;
        // A thread that waits for a blocking event sleeps, and leaves its core to one that is judging results.
        let event = || cuda::event::create(CUevent_flags::CU_EVENT_BLOCKING_SYNC).map_err(failed_to("make an event"));
        Ok(Box::new(CudaQueue {
            program: *self,
            stream: cuda::stream::create(StreamKind::NonBlocking).map_err(failed_to("make a stream"))?,
            started: event()?,
            finished: event()?,
            fetched: event()?,
            buffers: Vec::new(),
        }))
    }
}

/// Memory on the device, and as much pinned on the host, through which it is copied.
struct Buffer {
    device: sys::CUdeviceptr,
    host: *mut u8,
    size: usize,
}

impl Buffer {
    fn new(size: usize) -> Result<Buffer> {
        // The driver refuses to allocate nothing.
        let mut buffer = Buffer { device: 0, host: null_mut(), size: size.max(8) };
        // SAFETY: the memory is freed by the drop, and is written before it is read.
        unsafe {
            buffer.device = cuda::malloc_sync(buffer.size).map_err(failed_to("make a buffer"))?;
            buffer.host = cuda::malloc_host(buffer.size, 0).map_err(failed_to("pin memory"))?.cast();
        }
        Ok(buffer)
    }

    /// # Safety
    /// The buffer has `len` bytes, and no copy to or from them is under way.
    unsafe fn pinned(&mut self, len: usize) -> &mut [u8] {
        // SAFETY: the caller vouches for the length, and that nothing else uses the bytes.
        unsafe { std::slice::from_raw_parts_mut(self.host, len) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: both came from the driver, or are null; and every launch was waited for.
        unsafe {
            _ = cuda::free_sync(self.device);
            _ = cuda::free_host(self.host.cast());
        }
    }
}

struct CudaQueue {
    program: CudaProgram,
    stream: sys::CUstream,
    /// Recorded before the kernel's first repeat.
    started: CUevent,
    /// Recorded after its last.
    finished: CUevent,
    /// Recorded once the results are in pinned memory.
    fetched: CUevent,
    /// For each argument that is a buffer. They are kept from launch to launch, and replaced when too small.
    buffers: Vec<Option<Buffer>>,
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        // SAFETY: they are ours, and are not used again.
        unsafe {
            [self.started, self.finished, self.fetched].into_iter().for_each(|event| _ = cuda::event::destroy(event));
            _ = cuda::stream::destroy(self.stream);
        }
    }
}

impl CudaQueue {
    /// Sends an argument's data. Returns a word that starts with what the kernel takes: its value, or its address.
    fn bind(&mut self, index: usize, arg: &Arg) -> Result<u64> {
        let bytes: &[u8] = match arg {
            Arg::Value(bytes) => {
                return Ok(u64::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))));
            }
            Arg::In(bytes) => bytes,
            Arg::Out(bytes) | Arg::InOut(bytes) => bytes,
        };
        let buffer = match &mut self.buffers[index] {
            Some(kept) if kept.size >= bytes.len() => kept,
            place => {
                // The old one is freed first, since the device may not have room for both.
                *place = None;
                place.insert(Buffer::new(bytes.len())?)
            }
        };
        let address = buffer.device;
        if !bytes.is_empty() && !matches!(arg, Arg::Out(_)) {
            // SAFETY: the buffer has room for `bytes`, and the last launch has finished with it.
            unsafe {
                let pinned = buffer.pinned(bytes.len());
                pinned.copy_from_slice(bytes);
                cuda::memcpy_htod_async(address, pinned, self.stream).map_err(failed_to("send the inputs"))?;
            }
        }
        Ok(address)
    }

    /// Starts one repeat.
    fn start(&self, words: &mut [u64], [across, down]: [usize; 2], [width, height]: [usize; 2]) -> Result<()> {
        let function = match self.program.code {
            // SAFETY: the buffers were made for these sizes, and the stream is ours.
            Code::Cublas(gemm) => return unsafe { gemm.start(words, self.stream) },
            Code::Kernel(function) => function,
        };
        let mut pointers: Vec<*mut c_void> = words.iter_mut().map(|word| std::ptr::from_mut(word).cast()).collect();
        // The driver reads a pointer for each of the kernel's parameters. If it has more than we know of, they get zeros.
        let mut zeros = [0u64; 8];
        pointers.resize(pointers.len() + 32, zeros.as_mut_ptr().cast());
        // A size that does not fit becomes 0, which the driver refuses.
        let size = |size: usize| u32::try_from(size).unwrap_or(0);
        let grid = (size(across.div_ceil(width)), size(down.div_ceil(height)), 1);
        let block = (size(width), size(height), 1);
        // SAFETY: there is a pointer for each parameter, which the driver copies from at once.
        unsafe { cuda::launch_kernel(function, grid, block, 0, self.stream, &mut pointers) }
            .map_err(failed_to("start the kernel"))
    }

    fn record(&self, event: CUevent) -> Result<()> {
        // SAFETY: the event and the stream are ours.
        unsafe { cuda::event::record(event, self.stream) }.map_err(failed_to("read the device's clock"))
    }

    /// Waits for the kernel, and brings back the arguments that are outputs.
    fn fetch(&mut self, args: &mut [Arg]) -> Result<()> {
        let outputs = args.iter_mut().zip(&mut self.buffers).filter_map(|pair| match pair {
            (Arg::Out(to) | Arg::InOut(to), Some(buffer)) => Some((to, buffer)),
            _ => None,
        });
        let mut outputs: Vec<_> = outputs.collect();
        // SAFETY: each buffer is as long as its argument. The stream orders these copies after those that `bind` began,
        // and pinned memory is read only after the event that follows them.
        unsafe {
            for (to, buffer) in &outputs {
                let copying = sys::cuMemcpyDtoHAsync_v2(buffer.host.cast(), buffer.device, to.len(), self.stream);
                copying.result().map_err(failed_to("fetch the results"))?;
            }
            cuda::event::record(self.fetched, self.stream).map_err(failed_to("fetch the results"))?;
            cuda::event::synchronize(self.fetched).map_err(failed_to("finish the kernel"))?;
            outputs.iter_mut().for_each(|(to, buffer)| to.copy_from_slice(buffer.pinned(to.len())));
        }
        Ok(())
    }
}

impl Queue for CudaQueue {
    fn run(&mut self, Launch { mut args, items, block, repeats }: Launch) -> Result<f64> {
        make_current(self.program.context)?;
        self.buffers.resize_with(args.len(), || None);
        let mut words =
            args.iter().enumerate().map(|(index, arg)| self.bind(index, arg)).collect::<Result<Vec<_>>>()?;
        self.record(self.started)?;
        (0..repeats).try_for_each(|_| self.start(&mut words, items, block.unwrap_or([WORKGROUP, 1])))?;
        self.record(self.finished)?;
        self.fetch(&mut args)?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are ours, and the time is stored in a local of its type.
        let timed = unsafe { (self.program.elapsed_time)(&mut milliseconds, self.started, self.finished) };
        timed.result().map_err(failed_to("read the device's clock"))?;
        Ok(f64::from(milliseconds) * 1e-3 / f64::from(repeats))
    }
}
