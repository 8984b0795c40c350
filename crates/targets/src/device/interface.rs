//! What each back end's driver provides: devices, which build programs, which run on queues.

use crate::claims::Claims;
use crate::target::Origin;
use lastbit_error::{Error, Result};
use lastbit_float::Format;
use std::ffi::CString;
use std::sync::Arc;

/// A description of a device.
#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// The name that its driver gives it.
    pub name: String,
    /// Its driver and that driver's version, for people to read.
    pub driver: String,
    /// Whether it runs on this machine's own cores.
    pub is_cpu: bool,
    /// Whether it has OpenCL's embedded profile, whose error limits are wider.
    pub is_embedded: bool,
    /// Each format that it has, with what it says of its arithmetic there.
    pub formats: Vec<Claims>,
}

impl DeviceInfo {
    /// None if it lacks the format.
    pub(super) fn claims(&self, format: Format) -> Option<Claims> {
        self.formats.iter().copied().find(|claims| claims.format == format)
    }

    /// What the results of code that was built for it with these flags depend on.
    pub(super) fn origin(&self, flags: &[String]) -> Origin {
        let flags = (!flags.is_empty()).then(|| ("flags", flags.join(" ")));
        [("device", self.name.clone()), ("driver", self.driver.clone())].into_iter().chain(flags).collect()
    }
}

/// An argument of a kernel.
pub(super) enum Arg<'a> {
    /// A buffer that is sent to the device.
    In(&'a [u8]),
    /// A buffer that is only fetched, through pinned or mapped memory.
    Out(&'a mut [u8]),
    /// A buffer that is sent, and fetched afterwards.
    InOut(&'a mut [u8]),
    /// The bytes of a scalar.
    Value(&'a [u8]),
}

/// One run of a kernel.
pub(super) struct Launch<'a> {
    pub args: Vec<Arg<'a>>,
    /// How many work-items there are in each of two dimensions. If there is a block, these are multiples of it.
    pub items: [usize; 2],
    /// How many of them form a work-group, or None to let the back end choose.
    pub block: Option<[usize; 2]>,
    /// How often to run the kernel between sending the buffers and fetching them.
    pub repeats: u32,
}

/// All of a back end's devices, in the order that numbers them.
pub(super) type Devices = Vec<Arc<dyn Device>>;

pub(super) trait Device: Send + Sync {
    fn info(&self) -> &DeviceInfo;

    /// Compiles the kernel called `entry`. An error holds the compiler's log.
    fn build(&self, source: &str, entry: &str, flags: &[String]) -> Result<Box<dyn Program>>;

    /// The vendor's own matrix product, for f32 or f64. Its arguments are A, B, C, M, N, K, alpha, beta, and a pair of
    /// bytes that say whether A and whether B is transposed.
    fn vendor_gemm(&self, _format: Format) -> Result<Box<dyn Program>> {
        Err(Error::usage("this device has no matrix product of its own"))
    }
}

/// A compiled kernel.
pub(super) trait Program: Send + Sync {
    /// A queue for the calling thread, with buffers of its own.
    fn queue(&self) -> Result<Box<dyn Queue>>;
}

pub(super) trait Queue {
    /// Runs the kernel and waits for its results. Returns the seconds that one repeat took by the device's clock, or 0
    /// if it has none. An error is worded to follow "it".
    fn run(&mut self, launch: Launch) -> Result<f64>;
}

/// Source, a name or a flag, for a driver's C interface.
pub(super) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::input("the source or its flags hold a NUL byte"))
}
