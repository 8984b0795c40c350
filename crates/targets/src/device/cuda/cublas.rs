//! cuBLAS's matrix products, through `cudarc`.

use super::libraries::{TOOLKIT, not_found, require};
use cudarc::cublas::result::{self as cublas, CublasError};
use cudarc::cublas::sys::{self, cublasOperation_t};
use cudarc::driver::sys::CUstream;
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;

const NAME: &str = "libcublas.so";
const FUNCTIONS: &str = "cublasCreate_v2 cublasSetStream_v2 cublasSgemm_v2 cublasDgemm_v2";

fn load() -> Result<()> {
    // SAFETY: cuBLAS has no preconditions for being loaded, and no function is called through these lookups.
    unsafe {
        if !sys::is_culib_present() {
            // `cudarc` only asks the loader by name. Once the toolkit's copy is loaded, its name finds it.
            std::mem::forget(libloading::Library::new(format!("{TOOLKIT}/lib64/{NAME}")));
            if !sys::is_culib_present() {
                return Err(not_found(NAME));
            }
        }
        require(NAME, FUNCTIONS, |function| sys::culib().get::<*const ()>(function).is_ok())
    }
}

/// `cublasSgemm` or `cublasDgemm`, with a handle that lasts as long as the process.
#[derive(Clone, Copy)]
pub(super) struct Gemm {
    handle: sys::cublasHandle_t,
    format: Format,
}

impl Gemm {
    /// For the device whose context is current.
    pub fn new(format: Format) -> Result<Gemm> {
        load().map_err(|cause| cause.reworded(|cause| message!("{}; put cuBLAS on LD_LIBRARY_PATH", cause)))?;
        Ok(Gemm { handle: cublas::create_handle().map_err(|_| Error::device("cuBLAS would not start"))?, format })
    }

    /// Starts a product. `args` are those that `Device::vendor_gemm` lists, each in the first bytes of a word.
    ///
    /// # Safety
    /// The buffers on the device are large enough for the sizes, and the stream is alive.
    pub unsafe fn start(&self, args: &[u64], stream: CUstream) -> Result<()> {
        let &[a, b, c, m, n, k, alpha, beta, layout] = args else {
            return Err(Error::internal("cuBLAS was given other arguments than its own"));
        };
        let [m, n, k] = [m, n, k].map(|size| size as i32);
        let [a_is_transposed, b_is_transposed, ..] = layout.to_ne_bytes().map(|byte| byte != 0);
        let operation =
            |is_transposed| if is_transposed { cublasOperation_t::CUBLAS_OP_T } else { cublasOperation_t::CUBLAS_OP_N };
        let a_stride = if a_is_transposed { m } else { k };
        let b_stride = if b_is_transposed { k } else { n };
        // cuBLAS is column-major, so it sees each of our matrices transposed. We ask it for C' = B' A'.
        macro_rules! call {
            ($gemm:path) => {
                $gemm(
                    self.handle,
                    operation(b_is_transposed),
                    operation(a_is_transposed),
                    n,
                    m,
                    k,
                    (&raw const alpha).cast(),
                    b as _,
                    b_stride,
                    a as _,
                    a_stride,
                    (&raw const beta).cast(),
                    c as _,
                    n,
                )
            };
        }
        // SAFETY: the caller vouches for the buffers and the stream. Alpha and beta are read before the call returns.
        let started = unsafe {
            cublas::set_stream(self.handle, stream.cast())
                .and_then(|()| if self.format == Format::F64 { call!(cublas::dgemm) } else { call!(cublas::sgemm) })
        };
        started.map_err(|CublasError(status)| Error::device(format!("failed with cuBLAS status {}", status as u32)))
    }
}
