//! The requests on kernels and their recipes. A recipe that is in memory is the text of its file.

use super::rules::{conflicts, present, requires, within};
use super::values::{Flushing, Matching, Parsed, SavedStep, Source, Time};
use clap::Args;
use lastbit_array::Array;
use lastbit_error::{Error, Result, message};
use lastbit_float::Format;
use lastbit_kernel::{Distribution, Language, ShapeGrid};
use lastbit_targets::{CallingConvention, Geometry, Half, Layout};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Tell a reordered sum or matrix product from a wrong one, with no tolerance to guess
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct AuditRequest {
    /// LIBRARY:SYMBOL, such as libopenblas.so.0:cblas_sgemm, or FILE.c:FUNCTION
    #[arg(value_name = "KERNEL")]
    pub target: String,
    /// MxNxK, or K alone; commas make a grid, as in 1,8x4096x512,4096; repeatable
    #[arg(long = "shape", value_name = "SHAPE", required = true)]
    #[serde(rename = "shape")]
    pub shapes: Vec<Parsed<ShapeGrid>>,
    /// The seed for the probes' data
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// What an audit is to accept.
    #[command(flatten)]
    pub declared: DeclaredOptions,
    /// How the kernel is loaded and called.
    #[command(flatten)]
    pub kernel: KernelOptions,
}

impl AuditRequest {
    pub(super) const POSITIONAL: &[&str] = &["target"];

    pub(super) fn validate(&self) -> Result<()> {
        present("a kernel", !self.target.is_empty())?;
        has_shape(!self.shapes.is_empty())
    }
}

/// Find how a sum or a matrix product computes each output, to the bit
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RevealRequest {
    /// LIBRARY:SYMBOL, such as libopenblas.so.0:cblas_sgemm, or FILE.c:FUNCTION
    #[arg(value_name = "KERNEL")]
    pub target: String,
    /// A second kernel, called in the same way, to say where the two orders first differ
    #[arg(value_name = "OTHER")]
    pub other: Option<String>,
    /// MxNxK, or K alone
    #[arg(long, value_name = "SHAPE", required = true)]
    pub shape: Option<Parsed<ShapeGrid>>,
    /// Where to write the recipe
    #[arg(short, long, value_name = "RECIPE")]
    pub output: Option<PathBuf>,
    /// Call it at no other K, and so make a recipe for this one alone
    #[arg(long)]
    pub one_shape: bool,
    /// Give explicit trees for this shape, and no rules
    #[arg(long)]
    pub trees: bool,
    /// The seed for the probes' data
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How the kernel is loaded and called.
    #[command(flatten)]
    pub kernel: KernelOptions,
}

impl RevealRequest {
    pub(super) const POSITIONAL: &[&str] = &["target", "other"];

    pub(super) fn validate(&self) -> Result<()> {
        present("a kernel", !self.target.is_empty())?;
        if self.other.is_some() && (self.output.is_some() || self.kernel.call.is_some()) {
            return Err(Error::usage(message!("a second kernel cannot be used with <output> or <call>; drop one")));
        }
        has_shape(self.shape.is_some())
    }
}

/// Compute a recipe on tensors, or check that a kernel follows it
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ReplayRequest {
    /// A recipe's file; a matrix unit such as h100-f16; or `exact`, for the correctly rounded product in --format
    pub recipe: Source<String>,
    /// A, and B unless it is a sum; then a C to add to, if any
    #[arg(value_name = "TENSOR", num_args = 0..=3, required_unless_present = "against", requires = "output")]
    pub tensors: Vec<Source<Array<'static>>>,
    /// Where to write the result, as .npy
    #[arg(short, long, value_name = "C.npy")]
    pub output: Option<PathBuf>,
    /// Take A and B both as M by K, and give the dot product of each pair of rows
    #[arg(long)]
    pub rowwise: bool,
    /// What multiplies A B; like beta, it is rounded to f32 unless the output is f64
    #[arg(long, allow_hyphen_values = true)]
    pub alpha: Option<f64>,
    /// What multiplies C [default: 1 if there is a C]
    #[arg(long, allow_hyphen_values = true)]
    pub beta: Option<f64>,
    /// Check that this kernel follows the recipe
    #[arg(long, value_name = "KERNEL")]
    pub against: Option<String>,
    /// The shape to check at; commas make a grid; repeatable [default: the recipe's]
    #[arg(long = "shape", value_name = "SHAPE")]
    #[serde(rename = "shape")]
    pub shapes: Vec<Parsed<ShapeGrid>>,
    /// The seed for the data to check on
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How the kernel is loaded and called.
    #[command(flatten)]
    pub kernel: KernelOptions,
}

impl ReplayRequest {
    pub(super) const POSITIONAL: &[&str] = &["recipe", "tensors"];

    pub(super) fn validate(&self) -> Result<()> {
        let against = ("against", self.against.is_some());
        conflicts(against, &[("output", self.output.is_some()), ("rowwise", self.rowwise)])?;
        conflicts(against, &[("alpha", self.alpha.is_some()), ("beta", self.beta.is_some())])?;
        requires(&[("shape", !self.shapes.is_empty())], against)?;
        match (self.tensors.len(), &self.against) {
            (0, Some(_)) | (1..=3, None) => Ok(()),
            _ => Err(Error::usage(message!("give one to three tensors, or else <against>"))),
        }
    }
}

/// Write a recipe as a kernel in C, OpenCL or CUDA
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct CompileRequest {
    /// A recipe's file, or a matrix unit such as h100-f16
    pub recipe: Source<String>,
    /// c, opencl or cuda [default: c]
    #[arg(long = "to", value_name = "LANGUAGE")]
    #[serde(rename = "to")]
    pub language: Option<Parsed<Language>>,
    /// stock, for the recipe's bits even where they are worse; or math, for a more accurate kernel [default: stock]
    #[arg(long = "match", value_name = "WHAT")]
    #[serde(rename = "match")]
    pub matching: Option<Parsed<Matching>>,
    /// Where to write the source [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// mnk, dot or sum: the signature in C [default: as it was revealed]
    #[arg(long)]
    pub abi: Option<Parsed<CallingConvention>>,
    /// nn, nt, tn or tt [default: as it was revealed]
    #[arg(long)]
    pub layout: Option<Parsed<Layout>>,
}

impl CompileRequest {
    pub(super) const POSITIONAL: &[&str] = &["recipe"];

    pub(super) fn validate(&self) -> Result<()> {
        present("a recipe", !self.recipe.to_string().is_empty())
    }
}

/// Match a stock kernel, then measure what each change to it buys in speed and costs in accuracy
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TradeoffRequest {
    /// The stock kernel: LIBRARY:SYMBOL, such as libopenblas.so.0:cblas_sgemm, or FILE.c:FUNCTION
    #[arg(value_name = "KERNEL")]
    pub target: String,
    /// Your own kernel, called in the same way, or a recipe's file; repeatable
    #[arg(long = "candidate", value_name = "KERNEL|RECIPE")]
    #[serde(rename = "candidate")]
    pub candidates: Vec<Source<String>>,
    /// Make only these changes, such as split-k-2,blocks-64
    #[arg(long = "step", value_name = "NAME", value_delimiter = ',')]
    #[serde(rename = "step")]
    pub steps: Vec<String>,
    /// Write a step's recipe, as it is at the last shape; repeatable
    #[arg(long = "save", value_name = "STEP=FILE")]
    #[serde(rename = "save")]
    pub saves: Vec<Parsed<SavedStep>>,
    /// Go on if the stock kernel cannot be matched, and label every figure so
    #[arg(long)]
    pub unmatched: bool,
    /// Print each step's other three error profiles in full
    #[arg(long)]
    pub full: bool,
    /// How long to time each step, beyond six pairs of runs [default: 2s over the shapes, but 40ms to 500ms]
    #[arg(long, value_name = "TIME")]
    pub budget: Option<Parsed<Time>>,
    /// The data and the threads.
    #[command(flatten)]
    pub timing: TimingOptions,
    /// What an audit is to accept.
    #[command(flatten)]
    pub declared: DeclaredOptions,
    /// How the kernel is loaded and called.
    #[command(flatten)]
    pub kernel: KernelOptions,
}

impl TradeoffRequest {
    pub(super) const POSITIONAL: &[&str] = &["target"];

    pub(super) fn validate(&self) -> Result<()> {
        present("the stock kernel", !self.target.is_empty())?;
        self.timing.validate()
    }
}

/// Say whether one command or kernel is really faster than another
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct BenchRequest {
    /// A shell command; or with --shape, a kernel
    pub a: String,
    /// Another; with --shape, a kernel, which is audited, or a recipe's file
    pub b: String,
    /// A command that must succeed for B's speed to count
    #[arg(long, value_name = "COMMAND")]
    pub check: Option<String>,
    /// Exit with 1 unless the whole interval is above this
    #[arg(long, value_name = "RATIO")]
    pub min_speedup: Option<f64>,
    /// Time just this many pairs of runs [default: 10 to 200, as the budget allows]
    #[arg(long, value_name = "N")]
    pub runs: Option<usize>,
    /// How long to go on timing [default: 3s]
    #[arg(long, value_name = "TIME")]
    pub budget: Option<Parsed<Time>>,
    /// Pairs of runs before the timing starts [default: 1]
    #[arg(long, value_name = "N")]
    pub warmup: Option<u16>,
    /// The data and the threads.
    #[command(flatten)]
    pub timing: TimingOptions,
    /// What an audit is to accept.
    #[command(flatten)]
    pub declared: DeclaredOptions,
    /// How the kernel is loaded and called.
    #[command(flatten)]
    pub kernel: KernelOptions,
}

impl BenchRequest {
    pub(super) const POSITIONAL: &[&str] = &["a", "b"];

    pub(super) fn validate(&self) -> Result<()> {
        if let Some(ratio) = self.min_speedup.filter(|ratio| !(ratio.is_finite() && *ratio > 0.0)) {
            return Err(Error::usage(message!("<min-speedup> is a ratio above 0, such as 1.1, not {}", ratio)));
        }
        within("runs", self.runs, 4..=100_000)?;
        conflicts(("runs", self.runs.is_some()), &[("budget", self.budget.is_some())])?;
        self.timing.validate()
    }
}

fn has_shape(is_there: bool) -> Result<()> {
    if is_there { Ok(()) } else { Err(Error::usage(message!("add <shape MxNxK>"))) }
}

/// How to load and call a kernel.
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Calling")]
pub struct KernelOptions {
    /// mnk, square, gemv, dot or sum [default: read off a cblas name, or mnk]
    #[arg(long)]
    pub abi: Option<Parsed<CallingConvention>>,
    /// A line of C that calls it, on a, b, c, m, n, k, alpha and beta; --abi then says which shapes it takes
    #[arg(long, value_name = "C", allow_hyphen_values = true)]
    pub call: Option<String>,
    /// nn, nt, tn or tt: whether A, and B, is stored transposed [default: nn]
    #[arg(long)]
    pub layout: Option<Parsed<Layout>>,
    /// The inputs' format [default: read off a cblas name, or f32]
    #[arg(long)]
    pub format: Option<Parsed<Format>>,
    /// The output's format, if it differs
    #[arg(long, value_name = "FORMAT")]
    pub out_format: Option<Parsed<Format>>,
    /// bits (uint16_t) or float (_Float16, __bf16): how it returns f16 or bf16
    #[arg(long, value_name = "bits|float")]
    pub half: Option<Parsed<Half>>,
    /// Flags for $CC or $CXX, after -O2; or for the device's compiler
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub cflags: Vec<String>,
    /// A device's number in `lastbit list`, or part of its name [default: the first GPU, or the first device]
    #[arg(long, value_name = "N|NAME")]
    pub device: Option<String>,
    /// On a device: the work-items across and down, such as n/4,m [default: n,m]
    #[arg(long, value_name = "SIZES")]
    pub grid: Option<Parsed<Geometry>>,
    /// On a device: the work-items in each group [default: 16,4]
    #[arg(long, value_name = "SIZES")]
    pub block: Option<Parsed<Geometry>>,
    /// Its buffers are always aligned to 64 bytes, so try no others
    #[arg(long)]
    pub aligned: bool,
    /// Its output must start at zero
    #[arg(long)]
    pub zeroed_output: bool,
    /// Take it for hung if one call lasts this long [default: 60s]
    #[arg(long, value_name = "TIME")]
    pub timeout: Option<Parsed<Time>>,
}

/// What an audit is to accept.
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Declaring")]
pub struct DeclaredOptions {
    /// Accept inputs that are first rounded or truncated to this format
    #[arg(long, value_name = "FORMAT")]
    pub narrowed_inputs: Option<Parsed<Format>>,
    /// Accept products and partial sums in this format [default: f32, or f64 for an f64 output]
    #[arg(long, value_name = "FORMAT")]
    pub accumulator: Option<Parsed<Format>>,
    /// Accept subnormal inputs, products and sums that are flushed to zero
    #[arg(long, value_name = "ftz")]
    pub allow: Option<Parsed<Flushing>>,
    /// Accept a NaN that is lost in a product with zero
    #[arg(long)]
    pub skips_zeros: bool,
}

/// The data that kernels are timed on, and their threads.
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Measuring kernels")]
pub struct TimingOptions {
    /// MxNxK, or K alone; commas make a grid, as in 1,8x4096x512,4096; repeatable
    #[arg(long = "shape", value_name = "SHAPE")]
    #[serde(rename = "shape")]
    pub shapes: Vec<Parsed<ShapeGrid>>,
    /// uniform, positive, normal or scattered [default: uniform]
    #[arg(long, value_name = "NAME")]
    pub data: Option<Parsed<Distribution>>,
    /// Your own A of M by K, and B of K by N unless it is a sum, in place of --shape and --data
    #[arg(long, value_name = "TENSOR", num_args = 1..=2)]
    pub tensors: Vec<Source<Array<'static>>>,
    /// The seed for the data
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The threads for each side [default: OPENBLAS_NUM_THREADS or its like if set, or 1]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
}

impl TimingOptions {
    fn validate(&self) -> Result<()> {
        let drawn = [("shape", !self.shapes.is_empty()), ("data", self.data.is_some())];
        conflicts(("tensors", !self.tensors.is_empty()), &drawn)?;
        if self.tensors.len() > 2 {
            return Err(Error::usage(message!("<tensors> takes A and B, and no more")));
        }
        within("threads", self.threads, 1..=1024)
    }
}
