//! What a user says about a kernel, and the kernel once it is loaded.

use super::geometry::Geometry;
use super::interface::Kernel;
use super::product::{CallingConvention, KernelFormats, Layout, Scaling};
use crate::options::Half;
use crate::target::Origin;
use lastbit_float::Format;

/// What the user said about a kernel, beside its name.
#[derive(Clone, Debug, Default)]
pub struct KernelTargetOptions {
    /// Its signature, unless its name says that.
    pub abi: Option<CallingConvention>,
    /// A line of C that calls it.
    pub call: Option<String>,
    /// How it expects its inputs to be stored.
    pub layout: Layout,
    /// The inputs' format.
    pub format: Option<Format>,
    /// The output's format, if it differs.
    pub out_format: Option<Format>,
    /// How it returns a 16-bit float.
    pub half: Option<Half>,
    /// Flags for its compiler.
    pub cflags: String,
    /// A device's number, or part of its name.
    pub device: Option<String>,
    /// On a device: the work-items in all.
    pub grid: Option<Geometry>,
    /// On a device: the work-items in each group.
    pub block: Option<Geometry>,
}

/// A kernel that claims to compute a product, with all that is needed to call it.
pub struct KernelSubject<'a> {
    /// What reports call it.
    pub name: String,
    /// Which shapes it takes.
    pub convention: CallingConvention,
    /// The strides that its inputs must have.
    pub layout: Layout,
    /// The inputs' format.
    pub input: Format,
    /// The output's format.
    pub output: Format,
    /// The code.
    pub kernel: Box<dyn Kernel + 'a>,
    /// What its results depend on.
    pub origin: Origin,
}

impl KernelSubject<'_> {
    /// Both of its formats.
    pub fn formats(&self) -> KernelFormats {
        KernelFormats { input: self.input, output: self.output }
    }

    /// Its origin, as reports and recipes record it.
    pub fn named_origin(&self) -> impl Iterator<Item = (String, String)> {
        self.origin.iter().map(|(name, value)| (name.to_string(), value.clone()))
    }

    /// Whether it is given alpha. If not, alpha must be 1.
    pub fn takes_alpha(&self) -> bool {
        self.kernel.takes_scalar(Scaling::ALPHA_INDEX)
    }

    /// Whether it is given beta. If not, beta must be 0.
    pub fn takes_beta(&self) -> bool {
        self.kernel.takes_scalar(Scaling::BETA_INDEX)
    }
}
