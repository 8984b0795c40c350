//! CUDA's driver, NVRTC and cuBLAS. The numbers are those of `cuda.h`, `nvrtc.h` and `cublas_api.h`.

use super::{Arg, Claims, Device, DeviceInfo, Launch, Program, Queue, c_text, from_c};
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, LazyLock};

type Id = usize;
type Address = u64;

api!(Driver {
    cuInit(u32);
    cuGetErrorString(i32, *mut *const c_char);
    cuDriverGetVersion(*mut i32);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetName(*mut u8, i32, i32);
    cuDeviceGetAttribute(*mut i32, i32, i32);
    cuDevicePrimaryCtxRetain(*mut Id, i32);
    cuCtxSetCurrent(Id);
    cuModuleLoadData(*mut Id, *const u8);
    cuModuleGetFunction(*mut Id, Id, *const c_char);
    cuStreamCreate(*mut Id, u32);
    cuStreamDestroy_v2(Id);
    cuEventCreate(*mut Id, u32);
    cuEventDestroy_v2(Id);
    cuEventRecord(Id, Id);
    cuEventSynchronize(Id);
    cuEventElapsedTime(*mut f32, Id, Id);
    cuMemAlloc_v2(*mut Address, usize);
    cuMemFree_v2(Address);
    cuMemAllocHost_v2(*mut *mut u8, usize);
    cuMemFreeHost(*mut u8);
    cuMemcpyHtoDAsync_v2(Address, *const u8, usize, Id);
    cuMemcpyDtoHAsync_v2(*mut u8, Address, usize, Id);
    cuLaunchKernel(Id, u32, u32, u32, u32, u32, u32, u32, Id, *mut *mut c_void, *mut *mut c_void);
});

api!(Compiler {
    nvrtcCreateProgram(*mut Id, *const c_char, *const c_char, i32, *const *const c_char, *const *const c_char);
    nvrtcCompileProgram(Id, i32, *const *const c_char);
    nvrtcGetProgramLogSize(Id, *mut usize);
    nvrtcGetProgramLog(Id, *mut u8);
    nvrtcGetCUBINSize(Id, *mut usize);
    nvrtcGetCUBIN(Id, *mut u8);
    nvrtcDestroyProgram(*mut Id);
});

api!(Blas {
    cublasCreate_v2(*mut Id);
    cublasSetStream_v2(Id, Id);
    cublasSgemm_v2(Id, i32, i32, i32, i32, i32, *const u8, Address, i32, Address, i32, *const u8, Address, i32);
    cublasDgemm_v2(Id, i32, i32, i32, i32, i32, *const u8, Address, i32, Address, i32, *const u8, Address, i32);
});

static DRIVER: LazyLock<Result<Driver>> = LazyLock::new(|| Driver::load(&["libcuda.so.1"]));
static COMPILER: LazyLock<Result<Compiler>> = LazyLock::new(|| {
    Compiler::load(&[
        "libnvrtc.so",
        "libnvrtc.so.13",
        "libnvrtc.so.12",
        "libnvrtc.so.11.2",
        "/usr/local/cuda/lib64/libnvrtc.so",
    ])
});
static BLAS: LazyLock<Result<Blas>> = LazyLock::new(|| {
    Blas::load(&[
        "libcublas.so",
        "libcublas.so.13",
        "libcublas.so.12",
        "libcublas.so.11",
        "/usr/local/cuda/lib64/libcublas.so",
    ])
});

const CAPABILITY: [i32; 2] = [75, 76];
const NON_BLOCKING_STREAM: u32 = 1;
/// A thread that waits for such an event sleeps, and leaves its core to one that is judging.
const BLOCKING_EVENT: u32 = 1;

/// Compiles for a compute capability such as 90. It needs NVRTC, but no GPU.
pub fn compile(source: &str, flags: &[String], capability: i32) -> Result<Vec<u8>> {
    let api = COMPILER.as_ref().map_err(|cause| {
        Error::device(format!("{cause}; install the CUDA toolkit, or put NVRTC on LD_LIBRARY_PATH"))
    })?;
    let homes = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .chain(["/usr/local/cuda".into()]);
    let has_own = flags.iter().any(|flag| flag.starts_with("-arch") || flag.starts_with("--gpu-architecture"));
    let own = homes.map(|home| format!("-I{home}/include")).chain((!has_own).then(|| format!("-arch=sm_{capability}")));
    let flags = flags.iter().cloned().chain(own).map(|flag| c_text(&flag)).collect::<Result<Vec<_>, _>>()?;
    let (source, pointers, mut program): (_, Vec<_>, _) =
        (c_text(source)?, flags.iter().map(|flag| flag.as_ptr()).collect(), 0);
    // SAFETY: the strings end in NUL and outlive the calls, and each answer is given the room that it asked for.
    unsafe {
        if (api.nvrtcCreateProgram)(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null()) != 0 {
            return Err(Error::device("NVRTC would not take the source"));
        }
        let compiles = (api.nvrtcCompileProgram)(program, pointers.len() as i32, pointers.as_ptr()) == 0;
        let (measure, fetch) = if compiles {
            (api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN)
        } else {
            (api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog)
        };
        let mut size = 0;
        measure(program, &mut size);
        let mut bytes = vec![0; size.max(1)];
        fetch(program, bytes.as_mut_ptr());
        (api.nvrtcDestroyProgram)(&mut program);
        let hint = |log: &str| {
            if log.contains("\"cuda_") { "\nSet CUDA_HOME to the folder that has include/cuda_fp16.h." } else { "" }
        };
        if compiles {
            Ok(bytes)
        } else {
            Err(Error::device(format!("it does not compile:\n{}{}", from_c(&bytes), hint(&from_c(&bytes)))))
        }
    }
}

impl Driver {
    fn check(&self, status: i32, doing: &str) -> Result<()> {
        let mut text = null();
        // SAFETY: it gives a static string, or leaves the pointer null.
        let cause = (status != 0).then(|| unsafe {
            (self.cuGetErrorString)(status, &mut text);
            if text.is_null() { "unknown".into() } else { CStr::from_ptr(text).to_string_lossy() }
        });
        cause.map_or(Ok(()), |cause| {
            Err(Error::device(format!("failed to {doing}, with CUDA error {status} ({cause})")))
        })
    }

    /// The answer that `make` stores.
    fn made<T: Default>(&self, doing: &str, make: impl FnOnce(*mut T) -> i32) -> Result<T> {
        let mut object = T::default();
        self.check(make(&raw mut object), doing).map(|()| object)
    }
}

struct Gpu {
    api: &'static Driver,
    device: i32,
    capability: i32,
    info: DeviceInfo,
}

pub(super) fn devices() -> Result<Vec<Arc<dyn Device>>> {
    let api = DRIVER.as_ref().map_err(Error::clone)?;
    // SAFETY: each answer is stored in a local of its type, and the name in as many bytes as are stated.
    unsafe {
        api.check((api.cuInit)(0), "start the driver")?;
        let version: i32 = api.made("ask the driver", |to| (api.cuDriverGetVersion)(to))?;
        let describe = |ordinal: i32| {
            let (device, mut name) = (api.made("ask the driver", |to| (api.cuDeviceGet)(to, ordinal))?, [0; 256]);
            api.check((api.cuDeviceGetName)(name.as_mut_ptr(), 256, device), "ask the driver")?;
            let [major, minor] =
                CAPABILITY.map(|part| api.made("ask the driver", |to| (api.cuDeviceGetAttribute)(to, part, device)));
            let capability = 10 * major? + minor?;
            let formats = [(Format::F16, 53), (Format::BF16, 80), (Format::F32, 0), (Format::F64, 0)]
                .into_iter()
                .filter(|own| capability >= own.1);
            let driver = format!("CUDA {}.{}, sm_{capability}", version / 1000, version % 1000 / 10);
            let info = DeviceInfo {
                name: from_c(&name),
                driver,
                is_cpu: false,
                is_embedded: false,
                formats: formats.map(|own| Claims::ieee(own.0)).collect(),
            };
            Ok(Arc::new(Gpu { api, device, capability, info }) as Arc<dyn Device>)
        };
        (0..api.made("count the devices", |to| (api.cuDeviceGetCount)(to))?).map(describe).collect()
    }
}

#[derive(Clone, Copy)]
enum Code {
    Function(Id),
    /// cuBLAS's handle, and whether it is for f64. Its arguments are A, B, C, M, N, K, alpha, beta and the layout.
    Gemm(&'static Blas, Id, bool),
}

/// The context and its modules last as long as the process.
#[derive(Clone, Copy)]
struct Loaded {
    api: &'static Driver,
    context: Id,
    code: Code,
}

impl Device for Gpu {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn build(&self, source: &str, entry: &str, flags: &[String]) -> Result<Box<dyn Program>> {
        let (api, name) = (self.api, c_text(entry)?);
        // SAFETY: each answer is stored in a local of its type, and the image and the name outlive the calls.
        unsafe {
            let context = api.made("open the device", |to| (api.cuDevicePrimaryCtxRetain)(to, self.device))?;
            api.check((api.cuCtxSetCurrent)(context), "open the device")?;
            let code = if source.is_empty() {
                let (blas, mut handle) = (
                    BLAS.as_ref().map_err(|cause| Error::device(format!("{cause}; put cuBLAS on LD_LIBRARY_PATH")))?,
                    0,
                );
                ((blas.cublasCreate_v2)(&mut handle) == 0)
                    .then_some(Code::Gemm(blas, handle, entry == "cublasDgemm"))
                    .ok_or_else(|| Error::device("cuBLAS would not start"))?
            } else {
                let image = compile(source, flags, self.capability)?;
                let module = api.made("load the kernel", |to| (api.cuModuleLoadData)(to, image.as_ptr()))?;
                Code::Function(api.made("find the kernel, which must be extern \"C\"", |to| {
                    (api.cuModuleGetFunction)(to, module, name.as_ptr())
                })?)
            };
            Ok(Box::new(Loaded { api, context, code }))
        }
    }
}

/// Memory on the device, and as much pinned on the host.
struct Buffer {
    api: &'static Driver,
    device: Address,
    host: *mut u8,
    size: usize,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: both came from the driver, or are null; and every launch was waited for.
        unsafe { ((self.api.cuMemFree_v2)(self.device), (self.api.cuMemFreeHost)(self.host)) };
    }
}

struct Stream {
    loaded: Loaded,
    stream: Id,
    /// Before the kernel, after it, and after the results.
    events: [Id; 3],
    buffers: Vec<Option<Buffer>>,
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: they are ours, and are not used again.
        unsafe {
            (
                self.events.map(|event| (self.loaded.api.cuEventDestroy_v2)(event)),
                (self.loaded.api.cuStreamDestroy_v2)(self.stream),
            )
        };
    }
}

impl Program for Loaded {
    fn queue(&self) -> Result<Box<dyn Queue>> {
        let api = self.api;
        // SAFETY: each answer is stored in a local of its type.
        unsafe {
            api.check((api.cuCtxSetCurrent)(self.context), "open the device")?;
            let stream = api.made("make a stream", |to| (api.cuStreamCreate)(to, NON_BLOCKING_STREAM))?;
            let event = || api.made("make an event", |to| (api.cuEventCreate)(to, BLOCKING_EVENT));
            Ok(Box::new(Stream { loaded: *self, stream, events: [event()?, event()?, event()?], buffers: Vec::new() }))
        }
    }
}

impl Stream {
    /// Sends an argument's data, and gives the bytes that the kernel takes for it.
    fn bind(&mut self, index: usize, arg: &Arg) -> Result<u64> {
        let (api, held) = (self.loaded.api, &mut self.buffers[index]);
        let bytes: &[u8] = match arg {
            Arg::Value(bytes) => {
                return Ok(u64::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))));
            }
            Arg::In(bytes) => bytes,
            Arg::Out(bytes) | Arg::InOut(bytes) => bytes,
        };
        // SAFETY: both buffers hold `bytes`, and the last launch has finished with them.
        unsafe {
            let buffer = match held {
                Some(buffer) if buffer.size >= bytes.len() => buffer,
                _ => {
                    let (size, buffer) =
                        (bytes.len().max(8), held.insert(Buffer { api, device: 0, host: null_mut(), size: 0 }));
                    api.check((api.cuMemAlloc_v2)(&mut buffer.device, size), "make a buffer")?;
                    api.check((api.cuMemAllocHost_v2)(&mut buffer.host, size), "pin memory")?;
                    buffer.size = size;
                    buffer
                }
            };
            if !bytes.is_empty() && !matches!(arg, Arg::Out(_)) {
                buffer.host.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                api.check(
                    (api.cuMemcpyHtoDAsync_v2)(buffer.device, buffer.host, bytes.len(), self.stream),
                    "send the inputs",
                )?;
            }
            Ok(buffer.device)
        }
    }

    fn start(&self, words: &mut [u64], items: [usize; 2], [x, y]: [usize; 2]) -> Result<()> {
        let api = self.loaded.api;
        match (self.loaded.code, &*words) {
            (Code::Gemm(blas, handle, is_double), &[a, b, c, m, n, k, alpha, beta, layout]) => {
                let ([m, n, k], [a_turned, b_turned]) =
                    ([m, n, k].map(|size| size as i32), [layout & 1, layout >> 8 & 1].map(|flag| flag as i32));
                let (gemm, strides) = (
                    if is_double { blas.cublasDgemm_v2 } else { blas.cublasSgemm_v2 },
                    [[k, m][a_turned as usize], [n, k][b_turned as usize]],
                );
                // SAFETY: the buffers hold the shape. cuBLAS is column-major, so it is asked for the transpose of A B.
                let status = unsafe {
                    (blas.cublasSetStream_v2)(handle, self.stream);
                    gemm(
                        handle,
                        b_turned,
                        a_turned,
                        n,
                        m,
                        k,
                        (&raw const alpha).cast(),
                        b,
                        strides[1],
                        a,
                        strides[0],
                        (&raw const beta).cast(),
                        c,
                        n,
                    )
                };
                (status == 0).then_some(()).ok_or_else(|| Error::device(format!("failed with cuBLAS status {status}")))
            }
            (Code::Gemm(..), _) => Err(Error::device("cuBLAS takes no --call")),
            (Code::Function(function), _) => {
                let mut pointers: Vec<*mut c_void> =
                    words.iter_mut().map(|word| std::ptr::from_mut(word).cast()).collect();
                // A kernel that takes more than it is given reads zeros.
                let mut spare = [0u64; 8];
                pointers.resize(pointers.len() + 32, spare.as_mut_ptr().cast());
                let [across, down, x, y] =
                    [items[0].div_ceil(x), items[1].div_ceil(y), x, y].map(|size| u32::try_from(size).unwrap_or(0));
                // SAFETY: there is a pointer for each parameter, which the driver copies from at once.
                api.check(
                    unsafe {
                        (api.cuLaunchKernel)(
                            function,
                            across,
                            down,
                            1,
                            x,
                            y,
                            1,
                            0,
                            self.stream,
                            pointers.as_mut_ptr(),
                            null_mut(),
                        )
                    },
                    "start the kernel",
                )
            }
        }
    }
}

impl Queue for Stream {
    fn run(&mut self, Launch { mut args, items, block, repeats }: Launch) -> Result<f64> {
        let (api, [before, after, done], stream) = (self.loaded.api, self.events, self.stream);
        self.buffers.resize_with(args.len(), || None);
        // SAFETY: the objects are alive, and pinned memory is read only after the event that follows its copy.
        unsafe {
            api.check((api.cuCtxSetCurrent)(self.loaded.context), "open the device")?;
            let mut words =
                args.iter().enumerate().map(|(index, arg)| self.bind(index, arg)).collect::<Result<Vec<_>, _>>()?;
            api.check((api.cuEventRecord)(before, stream), "read the device's clock")?;
            (0..repeats).try_for_each(|_| self.start(&mut words, items, block.unwrap_or([256, 1])))?;
            api.check((api.cuEventRecord)(after, stream), "read the device's clock")?;
            let outputs = args.iter_mut().zip(&self.buffers).filter_map(|pair| match pair {
                (Arg::Out(to) | Arg::InOut(to), Some(buffer)) => Some((to, buffer)),
                _ => None,
            });
            let outputs: Vec<_> = outputs.collect();
            for (to, buffer) in &outputs {
                api.check(
                    (api.cuMemcpyDtoHAsync_v2)(buffer.host, buffer.device, to.len(), stream),
                    "fetch the results",
                )?;
            }
            api.check((api.cuEventRecord)(done, stream), "fetch the results")?;
            api.check((api.cuEventSynchronize)(done), "finish the kernel")?;
            outputs
                .into_iter()
                .for_each(|(to, buffer)| to.copy_from_slice(std::slice::from_raw_parts(buffer.host, to.len())));
            let milliseconds: f32 =
                api.made("read the device's clock", |to| (api.cuEventElapsedTime)(to, before, after))?;
            Ok(f64::from(milliseconds) * 1e-3 / f64::from(repeats))
        }
    }
}
