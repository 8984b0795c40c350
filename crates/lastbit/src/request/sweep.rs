//! The requests on functions.

use super::rules::{conflicts, present, requires, within};
use super::values::{Oracle, Parsed, Shard, Time};
use crate::judging::Judging;
use clap::Args;
use lastbit_error::Result;
use lastbit_float::{Format, Mode, Rounding};
use lastbit_sweep::{Budget, Clauses, Decimal, MAX_THREADS, Rule};
use lastbit_targets::{Abi, Half, Math};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

/// Find a function's true worst error, over every input
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SweepRequest {
    /// A symbol of the math library (expf), LIBRARY:SYMBOL, FILE:FUNCTION, opencl:exp, cuda:all, or exec:COMMAND
    #[arg(required = true, value_name = "TARGET")]
    pub targets: Vec<String>,
    /// What it computes: a name from `lastbit list`, or a formula in x, y and z
    #[arg(long = "fn", value_name = "NAME|FORMULA", allow_hyphen_values = true)]
    #[serde(rename = "fn")]
    pub function: Option<String>,
    /// The results' format [default: read off the name, or f32]
    #[arg(long)]
    pub format: Option<Parsed<Format>>,
    /// The arguments' format, if it differs
    #[arg(long, value_name = "FORMAT")]
    pub from: Option<Parsed<Format>>,
    /// LO..HI or x=LO..HI, with both ends; repeatable [default: every bit pattern]
    #[arg(long = "range", value_name = "RANGE", allow_hyphen_values = true)]
    #[serde(rename = "range")]
    pub ranges: Vec<String>,

    /// Compare with this target's results, not with the exact value
    #[arg(long, value_name = "STOCK", help_heading = "Matching")]
    pub against: Option<String>,
    /// Fail if two results are more than this many representable values apart
    #[arg(long, value_name = "N", help_heading = "Matching")]
    pub steps: Option<u64>,

    /// scalar, vector:LANES or array
    #[arg(long, help_heading = "Calling")]
    pub abi: Option<Parsed<Abi>>,
    /// A line of C that calls it, on x, y, z and n, or on the buffers in, in2, in3 and out, of length count;
    /// it may start with `whole(VALUES);` and `aligned(BYTES);`
    #[arg(long, value_name = "C", allow_hyphen_values = true, help_heading = "Calling")]
    pub call: Option<String>,
    /// bits (uint16_t) or float (_Float16, __bf16): how it passes f16 or bf16, where the compiler cannot tell
    #[arg(long, value_name = "bits|float", help_heading = "Calling")]
    pub half: Option<Parsed<Half>>,
    /// Flags for a device's compiler, or for $CC or $CXX after -O2
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, help_heading = "Calling")]
    pub cflags: Vec<String>,
    /// A device's number in `lastbit list`, or part of its name [default: the first GPU, or the first device]
    #[arg(long, value_name = "N|NAME", help_heading = "Calling")]
    pub device: Option<String>,
    /// Print the kernel that a device would run, and stop
    #[arg(long, help_heading = "Calling")]
    pub show_source: bool,
    /// Take it for hung if one call on a block of inputs lasts this long [default: 10s]
    #[arg(long, value_name = "TIME", help_heading = "Calling")]
    pub timeout: Option<Parsed<Time>>,

    /// A time (10s) or a number of inputs (1e6); it searches if that cannot cover every input [default: none, or 10s beyond 2^32 inputs]
    #[arg(long, help_heading = "Running")]
    pub budget: Option<Parsed<Budget>>,
    /// Search briefly, even if every input could be tried
    #[arg(long, help_heading = "Running")]
    pub quick: bool,
    /// Run this part of the sweep, counting from 1, for `merge`
    #[arg(long, value_name = "I/N", help_heading = "Running")]
    pub shard: Option<Parsed<Shard>>,
    /// Keep progress in this file, and go on from it
    #[arg(long, value_name = "FILE", help_heading = "Running")]
    pub resume: Option<PathBuf>,
    /// The seed for a search
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Running")]
    pub seed: u64,
    /// How many threads call it [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Running")]
    pub threads: Option<usize>,
    /// screen, or mpfr to judge every result the slow way [default: screen]
    #[arg(long, value_name = "ORACLE", help_heading = "Running")]
    pub oracle: Option<Parsed<Oracle>>,

    /// How results are judged.
    #[command(flatten)]
    pub rule: RuleOptions,
}

impl SweepRequest {
    pub(super) const POSITIONAL: &[&str] = &["targets"];

    pub(super) fn validate(&self) -> Result<()> {
        let (rule, against) = (&self.rule, ("against", self.against.is_some()));
        present("a target, such as expf", !self.targets.is_empty())?;
        conflicts(against, &[("limit", rule.limit.is_some()), ("abs-limit", rule.abs_limit.is_some())])?;
        conflicts(against, &[("saturate", rule.saturate), ("spec", rule.spec.is_some())])?;
        conflicts(against, &[("shard", self.shard.is_some()), ("resume", self.resume.is_some())])?;
        conflicts(("call", self.call.is_some()), &[("abi", self.abi.is_some())])?;
        requires(&[("steps", self.steps.is_some())], against)?;
        within("threads", self.threads, 1..=MAX_THREADS)?;
        rule.validate()
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(Duration::from_secs(10), |time| time.0)
    }
}

/// Give the exact value at one input, and judge a result
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ExplainRequest {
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
    #[serde(rename = "fn")]
    pub function: String,
    /// The result's format [default: f32]
    #[arg(long)]
    pub format: Option<Parsed<Format>>,
    /// The arguments' format, if it differs
    #[arg(long, value_name = "FORMAT")]
    pub from: Option<Parsed<Format>>,
    /// The result to judge
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    pub got: Option<String>,
    /// The built-in or symbol that gave it, if the specification has a rule for that: half_exp, __expf
    #[arg(long, value_name = "NAME")]
    pub symbol: Option<String>,
    /// The flags that it was built with
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    pub cflags: Vec<String>,
    /// Its device claims to keep subnormals
    #[arg(long)]
    pub subnormals: bool,
    /// How results are judged.
    #[command(flatten)]
    pub rule: RuleOptions,
}

impl ExplainRequest {
    pub(super) const POSITIONAL: &[&str] = &["first", "second", "third"];

    pub(super) fn validate(&self) -> Result<()> {
        let of_spec =
            [("symbol", self.symbol.is_some()), ("cflags", !self.cflags.is_empty()), ("subnormals", self.subnormals)];
        requires(&of_spec, ("spec", self.rule.spec.is_some()))?;
        self.rule.validate()
    }
}

/// How results are judged.
#[derive(Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(next_help_heading = "Judging")]
pub struct RuleOptions {
    /// Fail above this many ULP, or with `cr` unless correctly rounded; or clauses, such as '3 + 2*abs(x) ulp'
    #[arg(long, value_name = "ULP|cr", allow_negative_numbers = true)]
    pub limit: Option<Parsed<Clauses>>,
    /// Judge by a specification from `lastbit list`, or by your own file
    #[arg(long, value_name = "NAME|FILE")]
    pub spec: Option<String>,
    /// unsafe, finite-only or fast-relaxed: build source so, and excuse what that mode does
    #[arg(long, value_name = "MODE")]
    pub math: Option<Parsed<Math>>,
    /// Excuse results that miss the limit but are within this absolute error
    #[arg(long, value_name = "ERROR", allow_negative_numbers = true)]
    pub abs_limit: Option<Parsed<Decimal>>,
    /// Excuse flushed subnormals, zeros of the wrong sign, or whatever involves infinity and NaN
    #[arg(long, value_name = "ftz,zero-sign,non-finite")]
    pub allow: Vec<String>,
    /// nearest, zero, up or down; a native target also runs in this mode [default: the device's or the name's, or nearest]
    #[arg(long, value_name = "MODE")]
    pub rounding: Option<Parsed<Rounding>>,
    /// Expect overflow to give the largest finite value
    #[arg(long)]
    pub saturate: bool,
}

impl RuleOptions {
    fn validate(&self) -> Result<()> {
        let limits = [("limit", self.limit.is_some()), ("abs-limit", self.abs_limit.is_some())];
        conflicts(("spec", self.spec.is_some()), &limits)
    }

    /// `default_spec` holds if there is neither a limit nor a specification.
    pub(crate) fn judging(&self, default_spec: Option<&str>) -> Result<Judging> {
        let mode = Mode { rounding: Parsed::value_of(&self.rounding).unwrap_or_default(), saturate: self.saturate };
        let rule = Rule::new(mode, Parsed::value_of(&self.limit), Parsed::value_of(&self.abs_limit));
        let spec = self.spec.as_deref().or(default_spec.filter(|_| rule.limit.is_none()));
        Judging::new(rule, &self.allow, spec, Parsed::value_of(&self.math))
    }
}
