//! How a kernel is to be called: what its user declares, who watches each call, and which calls have crashed before.

use super::crash::{CallId, Crash};
use super::fault::Fault;
use lastbit_error::Result;
use lastbit_float::Format;
use lastbit_targets::Shape;

/// Behaviour that would be a fault, but that the user says is intended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declared {
    /// The inputs may be rounded or truncated to this first.
    pub inputs: Option<Format>,
    /// Products and partial sums may be rounded or truncated to this.
    pub accumulator: Option<Format>,
    /// The output must be zero beforehand.
    pub zeroed_output: bool,
    /// A product with zero may be skipped, even if its other factor is NaN or infinite.
    pub skips_zeros: bool,
    /// Subnormal inputs, products and sums may be taken as zero.
    pub flushes: bool,
    /// Its buffers must be aligned to 64 bytes.
    pub aligned: bool,
}

/// The settings that every call of a kernel is made with.
#[derive(Clone, Copy)]
pub struct HarnessOptions<'a> {
    /// What is not to be taken for a fault.
    pub declared: Declared,
    /// Called with each call's id before it starts, and with None after it returns. An error from it stops the work.
    pub watch: &'a dyn Fn(Option<CallId>) -> Result<()>,
    /// Whether a supervisor will survive a crash. If not, probes that can fail only by crashing are skipped.
    pub is_supervised: bool,
    /// Calls that killed earlier workers. Each is reported in place of calling that kernel at that shape again.
    pub crashes: &'a [Crash],
}

impl Default for HarnessOptions<'_> {
    fn default() -> Self {
        HarnessOptions { declared: Declared::default(), watch: &|_| Ok(()), is_supervised: false, crashes: &[] }
    }
}

impl HarnessOptions<'_> {
    /// Fails if the run was cancelled. Call it during long work that makes no calls to the kernel.
    pub(crate) fn go_on(&self) -> Result<()> {
        (self.watch)(None)
    }

    /// The fault to report if this kernel crashed an earlier worker at this shape.
    pub(super) fn known_fault(&self, kernel: &str, shape: Shape) -> Option<Fault> {
        self.crashes.iter().find(|crash| crash.call.is_of(kernel) && crash.call.shape() == shape).map(Crash::fault)
    }
}
