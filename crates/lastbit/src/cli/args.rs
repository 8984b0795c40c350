//! The commands and their options.

use super::board::MAX_THREADS;
use crate::judging::Judging;
use crate::sweep::uses_screen;
use clap::{Args, Parser, Subcommand};
use lastbit_float::{Format, Mode, Rounding};
use lastbit_sweep::{Budget, Clauses, Decimal, Rule};
use lastbit_targets::{Abi, Math};
use std::time::Duration;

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
    /// What a supervising process wants of this one.
    #[arg(long, hide = true)]
    pub worker: Option<String>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Find a function's true worst error, over every input
    #[command(after_help = "Examples:
  lastbit sweep expf
  lastbit sweep fast.c:my_exp --fn exp --range -4..4 --limit 2 --html exp.html
  lastbit sweep opencl:exp --spec opencl
  lastbit sweep wgsl:all --format f16 --quick
  lastbit sweep fast.c:silu --fn 'x/(1+exp(-x))' --call 'silu(count, out, in)' --allow ftz")]
    Sweep(SweepArgs),
    /// Give the exact value at one input, and judge a result
    #[command(after_help = "Example:\n  lastbit explain --fn log 0x3f8f5d57 --got 0x3de829c5")]
    Explain(ExplainArgs),
    /// Say whether two results agree, by how much, and what kind of difference it is
    #[command(after_help = "Examples:
  lastbit diff mine.npy reference.npy
  lastbit diff <(./fast) <(./plain) --format f32 --atol 1e-4 --rtol 1e-3
  lastbit diff new.safetensors old.safetensors --exact")]
    Diff(super::diff::DiffArgs),
    /// Tell a reordered sum or matrix product from a wrong one, with no tolerance to guess
    #[command(after_help = "Examples:
  lastbit audit gemm.c:my_gemm --shape 100x100x1000
  lastbit audit libopenblas.so.0:cblas_sdot --shape 8,1001,65536")]
    Audit(super::audit::AuditArgs),
    /// Find how a sum or a matrix product computes each output, to the bit
    #[command(after_help = "Examples:
  lastbit reveal libopenblas.so.0:cblas_sdot --shape 1001
  lastbit reveal gemm.c:plain --shape 64x64x1000 -o stock.toml")]
    Reveal(super::reveal::RevealArgs),
    /// Compute a recipe on tensors, or check that a kernel follows it
    #[command(after_help = "Examples:
  lastbit replay stock.toml a.npy b.npy -o c.npy
  lastbit replay stock.toml --against gemm.c:plain
  lastbit replay h100-f16 a.npy b.npy -o c.npy")]
    Replay(super::replay::ReplayArgs),
    /// Write a recipe as a kernel in C, OpenCL or CUDA
    #[command(after_help = "Examples:
  lastbit compile stock.toml --to c -o stock.c
  lastbit compile stock.toml --to cuda --match math -o stock.cu")]
    Compile(super::compile::CompileArgs),
    /// Match a stock kernel, then measure what each change to it buys in speed and costs in accuracy
    #[command(after_help = "Examples:
  lastbit tradeoff libopenblas.so.0:cblas_sgemm --shape 1,8x512x512,4096
  lastbit tradeoff gemm.c:plain --shape 64x64x256 --candidate gemm.c:my_gemm")]
    Tradeoff(super::tradeoff::TradeoffArgs),
    /// Say whether one command or kernel is really faster than another
    #[command(after_help = "Examples:
  lastbit bench ./plain ./fast --check './fast --test' --budget 1s
  lastbit bench gemm.c:plain gemm.c:my_gemm --shape 128x128x128 --runs 20")]
    Bench(super::bench::BenchArgs),
    /// Write a starting lastbit.toml from a library or a source file
    #[command(after_help = "Example:\n  lastbit init fast.c:my_pow --range x=0.001..1000 --range y=-10..10")]
    Init(super::suite::init::InitArgs),
    /// Measure each entry of lastbit.toml, and publish its limit in lastbit.lock
    #[command(after_help = "Examples:
  lastbit lock
  lastbit lock --tighten
  lastbit lock --raise my_pow --reason 'twice as fast, and users agreed'")]
    Lock(super::suite::lock::LockArgs),
    /// Fail if a published limit is broken or raised
    #[command(after_help = "Examples:
  lastbit check --quick
  lastbit check --base main --junit lastbit.xml")]
    Check(super::suite::check::CheckArgs),
    /// Join the shards of a sweep or a check
    #[command(after_help = "Example:
  for i in 1 2 3; do lastbit sweep expf --shard $i/3 --json > $i.json; done
  lastbit merge 1.json 2.json 3.json")]
    Merge(super::merge::MergeArgs),
    /// Turn saved results into a page with pictures, or into Markdown
    #[command(after_help = "Examples:
  lastbit sweep expf logf --json > glibc.json
  lastbit report glibc.json -o glibc.html
  lastbit report glibc.json > summary.md
  lastbit report stock.toml -o tree.svg")]
    Report(super::report::ReportArgs),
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

#[derive(Args)]
#[command(next_help_heading = "Judging")]
pub(super) struct RuleArgs {
    /// Fail above this many ULP, or with `cr` unless correctly rounded; or clauses, such as '3 + 2*abs(x) ulp'
    #[arg(long, value_name = "ULP|cr", allow_negative_numbers = true)]
    limit: Option<Clauses>,
    /// Judge by a specification from `lastbit list`, or by your own file
    #[arg(long, value_name = "NAME|FILE", conflicts_with_all = ["limit", "abs_limit"])]
    spec: Option<String>,
    /// unsafe, finite-only or fast-relaxed: build source so, and excuse what that mode does
    #[arg(long, value_name = "MODE")]
    math: Option<Math>,
    /// Excuse results that miss the limit but are within this absolute error
    #[arg(long, value_name = "ERROR", allow_negative_numbers = true)]
    abs_limit: Option<Decimal>,
    /// Excuse flushed subnormals, zeros of the wrong sign, or whatever involves infinity and NaN
    #[arg(long, value_name = "ftz,zero-sign,non-finite")]
    allow: Vec<String>,
    /// nearest, zero, up or down; a native target also runs in this mode [default: the device's or the name's, or nearest]
    #[arg(long, value_name = "MODE")]
    pub rounding: Option<Rounding>,
    /// Expect overflow to give the largest finite value
    #[arg(long)]
    saturate: bool,
}

impl RuleArgs {
    /// `or_spec` holds if there is neither a limit nor a specification.
    pub fn judging(&self, or_spec: Option<&str>) -> Result<Judging, String> {
        let mode = Mode { rounding: self.rounding.unwrap_or_default(), saturate: self.saturate };
        let rule = Rule::new(mode, self.limit.clone(), self.abs_limit.clone());
        let spec = self.spec.as_deref().or(or_spec.filter(|_| rule.limit.is_none()));
        Judging::new(rule, &self.allow, spec, self.math)
    }
}

#[derive(Args)]
pub(super) struct SweepArgs {
    /// A symbol of the math library (expf), LIBRARY:SYMBOL, FILE:FUNCTION, opencl:exp, cuda:all, or exec:COMMAND
    #[arg(required = true, value_name = "TARGET")]
    pub targets: Vec<String>,
    /// What it computes: a name from `lastbit list`, or a formula in x, y and z
    #[arg(long = "fn", value_name = "NAME|FORMULA", allow_hyphen_values = true)]
    pub function: Option<String>,
    /// The results' format [default: read off the name, or f32]
    #[arg(long)]
    pub format: Option<Format>,
    /// The arguments' format, if it differs
    #[arg(long, value_name = "FORMAT")]
    pub from: Option<Format>,
    /// LO..HI or x=LO..HI, with both ends; repeatable [default: every bit pattern]
    #[arg(long = "range", value_name = "RANGE", allow_hyphen_values = true)]
    pub ranges: Vec<String>,

    /// Compare with this target's results, not with the exact value
    #[arg(long, value_name = "STOCK", conflicts_with_all = ["limit", "abs_limit", "saturate", "spec"], help_heading = "Matching")]
    pub against: Option<String>,
    /// Fail if two results are more than this many representable values apart
    #[arg(long, value_name = "N", requires = "against", help_heading = "Matching")]
    pub steps: Option<u64>,

    /// scalar, vector:LANES or array
    #[arg(long, help_heading = "Calling")]
    pub abi: Option<Abi>,
    /// A line of C that calls it, on x, y, z and n, or on the buffers in, in2, in3 and out, of length count;
    /// it may start with `whole(VALUES);` and `aligned(BYTES);`
    #[arg(long, value_name = "C", conflicts_with = "abi", allow_hyphen_values = true, help_heading = "Calling")]
    pub call: Option<String>,
    /// bits (uint16_t) or float (_Float16, __bf16): how it passes f16 or bf16, where the compiler cannot tell
    #[arg(long, value_name = "bits|float", help_heading = "Calling")]
    pub half: Option<lastbit_targets::Half>,
    /// Flags for a device's compiler, or for $CC or $CXX after -O2
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, help_heading = "Calling")]
    pub cflags: Vec<String>,
    /// A device's number in `lastbit list`, or part of its name [default: the first GPU, or the first device]
    #[arg(long, value_name = "N|NAME", help_heading = "Calling")]
    pub device: Option<String>,
    /// Print the kernel that a device would run, and stop
    #[arg(long, help_heading = "Calling")]
    pub show_source: bool,
    /// Take it for hung if one call on a block of inputs lasts this long
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = time, help_heading = "Calling")]
    pub timeout: Duration,

    /// A time (10s) or a number of inputs (1e6); it searches if that cannot cover every input [default: none, or 10s beyond 2^32 inputs]
    #[arg(long, help_heading = "Running")]
    pub budget: Option<Budget>,
    /// Search briefly, even if every input could be tried
    #[arg(long, help_heading = "Running")]
    pub quick: bool,
    /// Run this part of the sweep, counting from 1, for `merge`
    #[arg(long, value_name = "I/N", value_parser = super::resume::shard, conflicts_with = "against", help_heading = "Running")]
    pub shard: Option<[u64; 2]>,
    /// Share the sweep among the workers of this Dask scheduler; it needs the Python package
    #[arg(long = "dask", value_name = "ADDRESS", value_parser = needs_python, help_heading = "Running")]
    _dask: Option<String>,
    /// Keep progress in this file, and go on from it
    #[arg(long, value_name = "FILE", conflicts_with = "against", help_heading = "Running")]
    pub resume: Option<std::path::PathBuf>,
    /// The seed for a search
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Running")]
    pub seed: u64,
    /// [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64), help_heading = "Running")]
    pub threads: Option<u16>,
    /// screen, or mpfr to judge every result the slow way
    #[arg(long = "oracle", value_name = "ORACLE", default_value = "screen", value_parser = uses_screen, action = clap::ArgAction::Set, help_heading = "Running")]
    pub screen: bool,

    #[command(flatten)]
    pub rule: RuleArgs,
}

/// The Python package's command takes this option before the rest is parsed.
pub(super) fn needs_python(_: &str) -> Result<String, String> {
    Err("it needs the command that the Python package installs, with its `dask` extra".into())
}

pub(super) fn time(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(Budget::Time(time)) => Ok(time),
        _ => Err("write a time with its unit: 500ms, 10s, 2m or 1h".into()),
    }
}

#[derive(Args)]
pub(super) struct ExplainArgs {
    // A list that took negative values would swallow the options after it.
    /// The first argument: a decimal (1.5), a hex float (0x1.8p0) or a bit pattern (0x3fc00000)
    #[arg(value_name = "ARG", allow_hyphen_values = true)]
    pub first: String,
    /// The second
    #[arg(value_name = "ARG", allow_hyphen_values = true)]
    pub second: Option<String>,
    /// The third
    #[arg(value_name = "ARG", allow_hyphen_values = true)]
    pub third: Option<String>,
    /// A name from `lastbit list`, or a formula in x, y and z
    #[arg(long = "fn", value_name = "NAME|FORMULA", allow_hyphen_values = true)]
    pub function: String,
    /// The result's format
    #[arg(long, default_value = "f32")]
    pub format: Format,
    /// The arguments' format, if it differs
    #[arg(long, value_name = "FORMAT")]
    pub from: Option<Format>,
    /// The result to judge
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub got: Option<String>,
    /// The built-in or symbol that gave it, if the specification has a rule for that: half_exp, __expf
    #[arg(long, value_name = "NAME", requires = "spec")]
    pub symbol: Option<String>,
    /// The flags that it was built with
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, requires = "spec")]
    pub cflags: Vec<String>,
    /// Its device claims to keep subnormals
    #[arg(long, requires = "spec")]
    pub subnormals: bool,
    #[command(flatten)]
    pub rule: RuleArgs,
}
