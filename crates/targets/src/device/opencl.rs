//! OpenCL 1.2, through the system's loader. The numbers are those of `CL/cl.h`.

use super::{Arg, Claims, Device, DeviceInfo, Launch, Program, Queue, c_text, from_c};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, LazyLock};

/// Any of OpenCL's objects. All but kernels may be shared among threads.
type Id = usize;

api!(Api {
    clGetPlatformIDs(u32, *mut Id, *mut u32);
    clGetDeviceIDs(Id, u64, u32, *mut Id, *mut u32);
    clGetDeviceInfo(Id, u32, usize, *mut u8, *mut usize);
    clCreateContext(*const isize, u32, *const Id, usize, usize, *mut i32) -> Id;
    clCreateProgramWithSource(Id, u32, *const *const c_char, *const usize, *mut i32) -> Id;
    clBuildProgram(Id, u32, *const Id, *const c_char, usize, usize);
    clGetProgramBuildInfo(Id, Id, u32, usize, *mut u8, *mut usize);
    clCreateKernel(Id, *const c_char, *mut i32) -> Id;
    clCreateCommandQueue(Id, Id, u64, *mut i32) -> Id;
    clCreateBuffer(Id, u64, usize, *mut c_void, *mut i32) -> Id;
    clSetKernelArg(Id, u32, usize, *const u8);
    clEnqueueWriteBuffer(Id, Id, u32, usize, usize, *const u8, u32, *const Id, *mut Id);
    clEnqueueReadBuffer(Id, Id, u32, usize, usize, *mut u8, u32, *const Id, *mut Id);
    clEnqueueMapBuffer(Id, Id, u32, u64, usize, usize, u32, *const Id, *mut Id, *mut i32) -> *mut u8;
    clEnqueueUnmapMemObject(Id, Id, *mut u8, u32, *const Id, *mut Id);
    clEnqueueNDRangeKernel(Id, Id, u32, *const usize, *const usize, *const usize, u32, *const Id, *mut Id);
    clWaitForEvents(u32, *const Id);
    clGetEventProfilingInfo(Id, u32, usize, *mut u64, *mut usize);
    clFinish(Id);
    clReleaseEvent(Id);
    clReleaseMemObject(Id);
    clReleaseKernel(Id);
    clReleaseCommandQueue(Id);
    clReleaseProgram(Id);
    clReleaseContext(Id);
});

const LIBRARIES: &[&str] = &["libOpenCL.so.1", "libOpenCL.so", "/System/Library/Frameworks/OpenCL.framework/OpenCL"];
static API: LazyLock<Result<Api>> = LazyLock::new(|| Api::load(LIBRARIES));

const ALL_DEVICES: u64 = 0xffff_ffff;
const CPU: u64 = 2;
const DEVICE_TYPE: u32 = 0x1000;
const NAME: u32 = 0x102b;
const DRIVER_VERSION: u32 = 0x102d;
const PROFILE: u32 = 0x102e;
const VERSION: u32 = 0x102f;
const EXTENSIONS: u32 = 0x1030;
/// Each format's extension, and the query for its capabilities.
const FP_CONFIGS: [(Format, &str, u32); 3] =
    [(Format::F16, "cl_khr_fp16", 0x1033), (Format::F32, "", 0x101b), (Format::F64, "cl_khr_fp64", 0x1032)];
const BUILD_LOG: u32 = 0x1183;
const PROFILING: u64 = 2;
const START_AND_END: [u32; 2] = [0x1282, 0x1283];
const READ_WRITE: u64 = 1;
const HOST_MEMORY: u64 = 16;
const MAP_READ: u64 = 1;

fn check(status: i32, doing: &str) -> Result<()> {
    let cause = match status {
        0 => return Ok(()),
        -4 | -6 | -61 => "there is not enough memory",
        -5 | -14 | -36 => "the device was lost, or ran out of resources",
        -46 => "the source has no kernel of that name",
        -52..=-49 | -38 => "the kernel takes other arguments; say which with --call",
        -55..=-54 => "the device cannot run that --block",
        _ => "see CL/cl.h",
    };
    Err(Error::device(format!("failed to {doing}, with OpenCL error {status} ({cause})")))
}

fn made<T>(doing: &str, make: impl FnOnce(*mut i32) -> T) -> Result<T> {
    let mut status = 0;
    let object = make(&raw mut status);
    check(status, doing).map(|()| object)
}

/// The answer to a query that is asked for its size first.
fn bytes(query: impl Fn(usize, *mut u8, *mut usize) -> i32) -> Vec<u8> {
    let mut size = 0;
    query(0, null_mut(), &raw mut size);
    let mut bytes = vec![0; size];
    query(size, bytes.as_mut_ptr(), null_mut());
    bytes
}

fn ids(query: impl Fn(u32, *mut Id, *mut u32) -> i32) -> Vec<Id> {
    let (mut ids, mut count) = (vec![0; 64], 0);
    let status = query(64, ids.as_mut_ptr(), &raw mut count);
    ids.truncate(if status == 0 { count as usize } else { 0 });
    ids
}

struct Cl(&'static Api, Id, DeviceInfo);

pub(super) fn devices() -> Result<Vec<Arc<dyn Device>>> {
    let api = API.as_ref().map_err(Error::clone)?;
    // SAFETY: each query is given room for the size that it is told.
    let (platforms, on, ask) = unsafe {
        (
            ids(|most, ids, count| (api.clGetPlatformIDs)(most, ids, count)),
            |platform: Id| ids(|most, ids, count| (api.clGetDeviceIDs)(platform, ALL_DEVICES, most, ids, count)),
            |device: Id, name: u32| bytes(|size, to, needed| (api.clGetDeviceInfo)(device, name, size, to, needed)),
        )
    };
    let describe = |device: Id| {
        let (text, bits) = (
            |name: u32| from_c(&ask(device, name)),
            |name: u32| ask(device, name).try_into().map_or(0, u64::from_ne_bytes),
        );
        let claims = |&(format, extension, query): &(Format, &str, u32)| {
            let [subnormals, infinity_and_nan, rounds_to_nearest, correct_division] =
                [1, 2, 4, 128].map(|flag| bits(query) & flag != 0);
            text(EXTENSIONS).contains(extension).then_some(Claims {
                format,
                subnormals: Some(subnormals),
                rounds_to_nearest,
                infinity_and_nan,
                correct_division,
            })
        };
        let driver = format!(
            "{}, {}, driver {}",
            text(VERSION),
            text(PROFILE).to_lowercase().replace('_', " "),
            text(DRIVER_VERSION)
        );
        let info = DeviceInfo {
            name: text(NAME),
            driver,
            is_cpu: bits(DEVICE_TYPE) & CPU != 0,
            is_embedded: text(PROFILE) == "EMBEDDED_PROFILE",
            formats: FP_CONFIGS.iter().filter_map(claims).collect(),
        };
        Arc::new(Cl(api, device, info)) as Arc<dyn Device>
    };
    Ok(platforms.into_iter().flat_map(on).map(describe).collect())
}

/// An object that is released by this function when dropped.
struct Owned(Id, unsafe extern "C" fn(Id) -> i32);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is our one reference. OpenCL keeps an object for as long as others need it.
        unsafe { (self.1)(self.0) };
    }
}

#[derive(Clone)]
struct Built {
    api: &'static Api,
    device: Id,
    program: Arc<Owned>,
    context: Arc<Owned>,
    entry: CString,
}

impl Device for Cl {
    fn info(&self) -> &DeviceInfo {
        &self.2
    }

    fn build(&self, source: &str, entry: &str, flags: &[String]) -> Result<Box<dyn Program>> {
        let (&Cl(api, device, _), source, flags) = (self, c_text(source)?, c_text(&flags.join(" "))?);
        // SAFETY: the strings end in NUL and outlive the calls, and there are no callbacks.
        unsafe {
            let context = Owned(
                made("open the device", |status| (api.clCreateContext)(null(), 1, &device, 0, 0, status))?,
                api.clReleaseContext,
            );
            let program = made("take the source", |status| {
                (api.clCreateProgramWithSource)(context.0, 1, &source.as_ptr(), null(), status)
            })?;
            let program = Owned(program, api.clReleaseProgram);
            let status = (api.clBuildProgram)(program.0, 1, &device, flags.as_ptr(), 0, 0);
            if status != 0 {
                let log = from_c(&bytes(|size, to, needed| {
                    (api.clGetProgramBuildInfo)(program.0, device, BUILD_LOG, size, to, needed)
                }));
                return Err(Error::device(format!("it does not compile (OpenCL error {status}):\n{log}")));
            }
            Ok(Box::new(Built { api, device, program: program.into(), context: context.into(), entry: c_text(entry)? }))
        }
    }
}

struct Stream {
    /// For each argument, with its size.
    buffers: Vec<Option<(Owned, usize)>>,
    kernel: Owned,
    queue: Owned,
    built: Built,
}

impl Program for Built {
    fn queue(&self) -> Result<Box<dyn Queue>> {
        let Built { api, device, program, context, entry } = self;
        // SAFETY: the objects are alive, and the name ends in NUL.
        let (kernel, queue) = unsafe {
            (
                Owned(
                    made("find the kernel", |status| (api.clCreateKernel)(program.0, entry.as_ptr(), status))?,
                    api.clReleaseKernel,
                ),
                Owned(
                    made("make a queue", |status| (api.clCreateCommandQueue)(context.0, *device, PROFILING, status))?,
                    api.clReleaseCommandQueue,
                ),
            )
        };
        Ok(Box::new(Stream { buffers: Vec::new(), kernel, queue, built: self.clone() }))
    }
}

impl Stream {
    /// Sets one argument, and sends its data.
    fn bind(&mut self, index: usize, arg: &Arg) -> Result<()> {
        let (api, context, held) = (self.built.api, self.built.context.0, &mut self.buffers[index]);
        // SAFETY: each pointer is given with its own length, and the write blocks.
        unsafe {
            let (bytes, flags): (&[u8], u64) = match arg {
                Arg::Value(bytes) => {
                    return check(
                        (api.clSetKernelArg)(self.kernel.0, index as u32, bytes.len(), bytes.as_ptr()),
                        "pass a size",
                    );
                }
                Arg::In(bytes) => (bytes, READ_WRITE),
                Arg::InOut(bytes) => (bytes, READ_WRITE),
                Arg::Out(bytes) => (bytes, READ_WRITE | HOST_MEMORY),
            };
            let buffer = match held {
                Some((buffer, size)) if *size >= bytes.len() => buffer.0,
                _ => {
                    let buffer = made("make a buffer", |status| {
                        (api.clCreateBuffer)(context, flags, bytes.len().max(8), null_mut(), status)
                    })?;
                    held.insert((Owned(buffer, api.clReleaseMemObject), bytes.len())).0.0
                }
            };
            if !bytes.is_empty() && !matches!(arg, Arg::Out(_)) {
                check(
                    (api.clEnqueueWriteBuffer)(
                        self.queue.0,
                        buffer,
                        1,
                        0,
                        bytes.len(),
                        bytes.as_ptr(),
                        0,
                        null(),
                        null_mut(),
                    ),
                    "send the inputs",
                )?;
            }
            check(
                (api.clSetKernelArg)(self.kernel.0, index as u32, size_of::<Id>(), (&raw const buffer).cast()),
                "pass a buffer",
            )
        }
    }
}

impl Queue for Stream {
    fn run(&mut self, Launch { args, items, block, repeats }: Launch) -> Result<f64> {
        self.buffers.resize_with(args.len(), || None);
        args.iter().enumerate().try_for_each(|(index, arg)| self.bind(index, arg))?;
        let (api, queue, mut nanoseconds) = (self.built.api, self.queue.0, 0);
        // SAFETY: the sizes have two dimensions, each transfer blocks, and a mapping is used only until it is undone.
        unsafe {
            for _ in 0..repeats {
                let (mut event, mut times, block) =
                    (0, [0u64; 2], block.as_ref().map_or(null(), |block| block.as_ptr()));
                check(
                    (api.clEnqueueNDRangeKernel)(
                        queue,
                        self.kernel.0,
                        2,
                        null(),
                        items.as_ptr(),
                        block,
                        0,
                        null(),
                        &mut event,
                    ),
                    "start the kernel",
                )?;
                let event = Owned(event, api.clReleaseEvent);
                check((api.clWaitForEvents)(1, &event.0), "finish the kernel")?;
                for (time, name) in times.iter_mut().zip(START_AND_END) {
                    check(
                        (api.clGetEventProfilingInfo)(event.0, name, 8, time, null_mut()),
                        "read the device's clock",
                    )?;
                }
                nanoseconds += times[1].saturating_sub(times[0]);
            }
            for (arg, held) in args.into_iter().zip(&self.buffers) {
                match (arg, held) {
                    (Arg::Out(to), Some((buffer, _))) => {
                        let map = |status| {
                            (api.clEnqueueMapBuffer)(
                                queue,
                                buffer.0,
                                1,
                                MAP_READ,
                                0,
                                to.len(),
                                0,
                                null(),
                                null_mut(),
                                status,
                            )
                        };
                        let mapped = made("map the results", map)?;
                        to.copy_from_slice(std::slice::from_raw_parts(mapped, to.len()));
                        check(
                            (api.clEnqueueUnmapMemObject)(queue, buffer.0, mapped, 0, null(), null_mut()),
                            "unmap the results",
                        )?;
                    }
                    (Arg::InOut(to), Some((buffer, _))) => check(
                        (api.clEnqueueReadBuffer)(
                            queue,
                            buffer.0,
                            1,
                            0,
                            to.len(),
                            to.as_mut_ptr(),
                            0,
                            null(),
                            null_mut(),
                        ),
                        "fetch the results",
                    )?,
                    _ => {}
                }
            }
            check((api.clFinish)(queue), "finish")?;
        }
        Ok(nanoseconds as f64 * 1e-9 / f64::from(repeats))
    }
}
