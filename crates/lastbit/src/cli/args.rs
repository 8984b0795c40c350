//! The commands, with their examples. The options of each are the fields of its request.

use crate::request::*;
use clap::{Args, Parser, Subcommand};

/// Says exactly how wrong numerical code is.
///
/// Exit status: 0 measured or passed, 1 failed, 2 could not run or finish.
#[derive(Parser)]
#[command(
    name = "lastbit",
    version,
    after_help = "Examples:
  lastbit sweep expf --html expf.html
  lastbit diff mine.npy reference.npy
  lastbit tradeoff libopenblas.so.0:cblas_sgemm --shape 8x512x2048"
)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object instead of text
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
    /// Also write the results as a page, with pictures
    #[arg(long, global = true, value_name = "FILE.html", help_heading = "Output")]
    pub html: Option<std::path::PathBuf>,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant)]
pub(super) enum Command {
    /// Find a function's true worst error, over every input
    #[command(after_help = "Examples:
  lastbit sweep expf
  lastbit sweep fast.c:my_exp --fn exp --range -4..4 --limit 2 --html exp.html
  lastbit sweep opencl:exp --spec opencl
  lastbit sweep wgsl:all --format f16 --quick
  lastbit sweep fast.c:silu --fn 'x/(1+exp(-x))' --call 'silu(count, out, in)' --allow ftz")]
    Sweep(Shareable<SweepRequest>),
    /// Give the exact value at one input, and judge a result
    #[command(after_help = "Example:\n  lastbit explain --fn log 0x3f8f5d57 --got 0x3de829c5")]
    Explain(ExplainRequest),
    /// Say whether two results agree, by how much, and what kind of difference it is
    #[command(after_help = "Examples:
  lastbit diff mine.npy reference.npy
  lastbit diff <(./fast) <(./plain) --format f32 --atol 1e-4 --rtol 1e-3
  lastbit diff new.safetensors old.safetensors --exact")]
    Diff(DiffRequest),
    /// Tell a reordered sum or matrix product from a wrong one, with no tolerance to guess
    #[command(after_help = "Examples:
  lastbit audit gemm.c:my_gemm --shape 100x100x1000
  lastbit audit libopenblas.so.0:cblas_sdot --shape 8,1001,65536")]
    Audit(AuditRequest),
    /// Find how a sum or a matrix product computes each output, to the bit
    #[command(after_help = "Examples:
  lastbit reveal libopenblas.so.0:cblas_sdot --shape 1001
  lastbit reveal gemm.c:plain --shape 64x64x1000 -o stock.toml")]
    Reveal(RevealRequest),
    /// Compute a recipe on tensors, or check that a kernel follows it
    #[command(after_help = "Examples:
  lastbit replay stock.toml a.npy b.npy -o c.npy
  lastbit replay stock.toml --against gemm.c:plain
  lastbit replay h100-f16 a.npy b.npy -o c.npy")]
    Replay(ReplayRequest),
    /// Write a recipe as a kernel in C, OpenCL or CUDA
    #[command(after_help = "Examples:
  lastbit compile stock.toml --to c -o stock.c
  lastbit compile stock.toml --to cuda --match math -o stock.cu")]
    Compile(CompileRequest),
    /// Match a stock kernel, then measure what each change to it buys in speed and costs in accuracy
    #[command(after_help = "Examples:
  lastbit tradeoff libopenblas.so.0:cblas_sgemm --shape 1,8x512x512,4096
  lastbit tradeoff gemm.c:plain --shape 64x64x256 --candidate gemm.c:my_gemm")]
    Tradeoff(TradeoffRequest),
    /// Say whether one command or kernel is really faster than another
    #[command(after_help = "Examples:
  lastbit bench ./plain ./fast --check './fast --test' --budget 1s
  lastbit bench gemm.c:plain gemm.c:my_gemm --shape 128x128x128 --runs 20")]
    Bench(BenchRequest),
    /// Write a starting lastbit.toml from a library or a source file
    #[command(after_help = "Example:\n  lastbit init fast.c:my_pow --range x=0.001..1000 --range y=-10..10")]
    Init(InitRequest),
    /// Measure each entry of lastbit.toml, and publish its limit in lastbit.lock
    #[command(after_help = "Examples:
  lastbit lock
  lastbit lock --tighten
  lastbit lock --raise my_pow --reason 'twice as fast, and users agreed'")]
    Lock(LockRequest),
    /// Fail if a published limit is broken or raised
    #[command(after_help = "Examples:
  lastbit check --quick
  lastbit check --base main --junit lastbit.xml")]
    Check(Shareable<CheckRequest>),
    /// Join the shards of a sweep or a check
    #[command(after_help = "Example:
  for i in 1 2 3; do lastbit sweep expf --shard $i/3 --json > $i.json; done
  lastbit merge 1.json 2.json 3.json")]
    Merge(MergeRequest),
    /// Turn saved results into a page with pictures, or into Markdown
    #[command(after_help = "Examples:
  lastbit sweep expf logf --json > glibc.json
  lastbit report glibc.json -o glibc.html
  lastbit report glibc.json > summary.md
  lastbit report stock.toml -o tree.svg")]
    Report(ReportRequest),
    /// Show the functions, formats, specifications and devices
    #[command(after_help = "Example:\n  lastbit list")]
    List,
    /// Print a script that completes lastbit's commands and options in a shell
    #[command(after_help = "Examples:
  lastbit completions zsh > _lastbit           # for a folder in $fpath
  lastbit completions fish > lastbit.fish      # for ~/.config/fish/completions
  eval \"$(lastbit completions bash)\"           # for ~/.bashrc")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// A request that the Python package's command can share among the workers of a Dask cluster.
#[derive(Args)]
pub(super) struct Shareable<R: Args> {
    #[command(flatten)]
    request: R,
    /// Share each sweep among the workers of this Dask scheduler; it needs the Python package
    #[arg(long = "dask", value_name = "ADDRESS", help_heading = "Running")]
    dask: Option<String>,
}

impl Command {
    /// The address that `--dask` gave.
    pub fn dask_scheduler(&self) -> Option<String> {
        match self {
            Command::Sweep(Shareable { dask, .. }) | Command::Check(Shareable { dask, .. }) => dask.clone(),
            _ => None,
        }
    }

    /// Its request; or for `completions`, which has none, its shell.
    pub fn into_request(self) -> Result<Request, clap_complete::Shell> {
        Ok(match self {
            Command::Sweep(shareable) => shareable.request.into(),
            Command::Check(shareable) => shareable.request.into(),
            Command::Explain(request) => request.into(),
            Command::Diff(request) => request.into(),
            Command::Audit(request) => request.into(),
            Command::Reveal(request) => request.into(),
            Command::Replay(request) => request.into(),
            Command::Compile(request) => request.into(),
            Command::Tradeoff(request) => request.into(),
            Command::Bench(request) => request.into(),
            Command::Init(request) => request.into(),
            Command::Lock(request) => request.into(),
            Command::Merge(request) => request.into(),
            Command::Report(request) => request.into(),
            Command::List => Request::List,
            Command::Completions { shell } => return Err(shell),
        })
    }
}
