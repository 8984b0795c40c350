//! Compiling CUDA source with NVRTC.
//!
//! Unlike the driver and cuBLAS, this library is not called through `cudarc`. That only tries a fixed list of file
//! names, which lacks `libnvrtc.so.11.2`, the name under which every release of CUDA 11 since 11.2 installs it.

use super::libraries::{TOOLKIT, not_found, too_old};
use crate::device::interface::c_string;
use lastbit_error::{Error, Message, Result, message};
use libloading::{Library, Symbol};
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

const NAME: &str = "libnvrtc.so";

static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| {
    let in_toolkit = format!("{TOOLKIT}/lib64/{NAME}");
    let names = [NAME, "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", &in_toolkit];
    // SAFETY: NVRTC has no preconditions for being loaded.
    names.into_iter().find_map(|name| unsafe { Library::new(name) }.ok())
});

type Handle = *mut c_void;
type Strings = *const *const c_char;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> i32;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> i32;

/// The functions that we call, as `nvrtc.h` declares them. Each returns 0 on success.
struct Nvrtc {
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, i32, Strings, Strings) -> i32,
    compile: unsafe extern "C" fn(Handle, i32, Strings) -> i32,
    log_size: GetSize,
    log: GetBytes,
    binary_size: GetSize,
    binary: GetBytes,
    destroy: unsafe extern "C" fn(*mut Handle) -> i32,
}

impl Nvrtc {
    fn load() -> Result<Nvrtc> {
        /// # Safety
        /// `F` is the type of a pointer to that function.
        unsafe fn function<F: Copy>(name: &str) -> Result<F> {
            let library = LIBRARY.as_ref().ok_or_else(|| not_found(NAME))?;
            // SAFETY: the caller vouches for the type, and the library is never unloaded.
            let symbol: Result<Symbol<F>, _> = unsafe { library.get(name.as_bytes()) };
            symbol.map(|symbol| *symbol).map_err(|_| too_old(NAME, name))
        }
        // SAFETY: each field has the type that the header gives.
        unsafe {
            Ok(Nvrtc {
                create: function("nvrtcCreateProgram")?,
                compile: function("nvrtcCompileProgram")?,
                log_size: function("nvrtcGetProgramLogSize")?,
                log: function("nvrtcGetProgramLog")?,
                binary_size: function("nvrtcGetCUBINSize")?,
                binary: function("nvrtcGetCUBIN")?,
                destroy: function("nvrtcDestroyProgram")?,
            })
        }
    }
}

/// The user's flags, then the toolkit's headers, then the architecture unless the user has chosen one.
fn all_flags(flags: &[String], capability: i32) -> Result<Vec<CString>> {
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().flat_map(std::env::var).chain([TOOLKIT.into()]);
    let includes = toolkits.map(|toolkit| format!("-I{toolkit}/include"));
    let is_chosen = flags.iter().any(|flag| flag.starts_with("-arch") || flag.starts_with("--gpu-architecture"));
    let architecture = (!is_chosen).then(|| format!("-arch=sm_{capability}"));
    flags.iter().cloned().chain(includes).chain(architecture).map(|flag| c_string(&flag)).collect()
}

/// Compiles source to a binary for a compute capability such as 90. It needs NVRTC, but no GPU.
pub fn compile(source: &str, flags: &[String], capability: i32) -> Result<Vec<u8>> {
    let advise = |cause: Message| message!("{}; install the CUDA toolkit, or put NVRTC on LD_LIBRARY_PATH", cause);
    let nvrtc = Nvrtc::load().map_err(|cause| cause.reworded(advise))?;
    let source = c_string(source)?;
    let flags = all_flags(flags, capability)?;
    let flags: Vec<*const c_char> = flags.iter().map(|flag| flag.as_ptr()).collect();
    // SAFETY: the strings end in NUL and outlive the calls, and each answer is given the room that it asked for.
    unsafe {
        let mut program = null_mut();
        if (nvrtc.create)(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null()) != 0 {
            return Err(Error::device("NVRTC would not take the source"));
        }
        let fetch = |get_size: GetSize, get_bytes: GetBytes| {
            let mut size = 0;
            get_size(program, &mut size);
            let mut bytes = vec![0; size.max(1)];
            get_bytes(program, bytes.as_mut_ptr());
            bytes
        };
        let compiled = match (nvrtc.compile)(program, flags.len() as i32, flags.as_ptr()) {
            0 => Ok(fetch(nvrtc.binary_size, nvrtc.binary)),
            _ => Err(compile_error(&fetch(nvrtc.log_size, nvrtc.log))),
        };
        (nvrtc.destroy)(&mut program);
        compiled
    }
}

fn compile_error(log: &[u8]) -> Error {
    let log = String::from_utf8_lossy(log);
    let lacks_header = log.contains("\"cuda_");
    let advice = if lacks_header { "\nSet CUDA_HOME to the folder that has include/cuda_fp16.h." } else { "" };
    Error::build(format!("it does not compile:\n{}{advice}", log.trim_end_matches('\0').trim()))
}
