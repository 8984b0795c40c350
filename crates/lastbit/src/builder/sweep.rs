//! Sweeping a Rust closure.

use super::closure::sealed::Holds;
use super::closure::{Function, Value};
use crate::judging::{Judging, case};
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_float::{Format, Mode, Type, names};
use lastbit_schema::SweepReport;
use lastbit_sweep::{Case, Inputs, Job, Rule, Unwatched, sweep_report};
use lastbit_system::all_cores;
use lastbit_targets::{ArrayNeeds, Closure, Column, Needs, Signature, Subject, fenv};
use std::fmt::Display;
use std::str::FromStr;

/// The settings of a sweep. Each takes what the command's option of the same name does, and is checked when it runs.
///
/// ```
/// use lastbit::{Sweep, Verdict};
///
/// // A reciprocal in bf16 that truncates where it should round.
/// let recip = |x: u16| ((1.0 / f32::from_bits(u32::from(x) << 16)).to_bits() >> 16) as u16;
/// let report = Sweep::of("recip").format("bf16").range("0.5..2").limit(0.5).run(recip)?;
/// assert_eq!(report.verdict, Verdict::Fail);
/// assert!(report.max_ulp < 1.0);
/// # Ok::<(), lastbit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sweep {
    function: String,
    format: Option<String>,
    from: Option<String>,
    ranges: Vec<String>,
    limit: Option<String>,
    abs_limit: Option<String>,
    allow: Vec<String>,
    spec: Option<String>,
    math: Option<String>,
    quick: bool,
    rounding: Option<String>,
    saturate: bool,
    budget: Option<String>,
    seed: u64,
    threads: Option<usize>,
    oracle: Option<String>,
    whole: Option<usize>,
    aligned: Option<usize>,
}

fn parse<T: FromStr<Err = Error>>(text: &Option<String>) -> Result<Option<T>> {
    text.as_deref().map(str::parse).transpose()
}

/// Whether the oracle with this name is the fast one, and not MPFR alone.
pub(crate) fn uses_screen(oracle: &str) -> Result<bool> {
    names::choose("oracle", oracle, &[("screen", true), ("mpfr", false)])
}

impl Sweep {
    /// Judges by a function of the catalogue, such as `exp`, or by a formula, such as `x / (1 + exp(-x))`.
    pub fn of(function: impl Into<String>) -> Sweep {
        Sweep { function: function.into(), ..Sweep::default() }
    }

    /// The results' format. It is needed only if the closure returns bits.
    pub fn format(self, format: impl Display) -> Sweep {
        Sweep { format: Some(format.to_string()), ..self }
    }

    /// The arguments' format, if they are bits of another format than the results.
    pub fn from(self, format: impl Display) -> Sweep {
        Sweep { from: Some(format.to_string()), ..self }
    }

    /// Adds a range, such as `-10..10` or `y=0..inf`, which includes both ends. With none, every bit pattern is tried.
    pub fn range(mut self, range: impl Display) -> Sweep {
        self.ranges.push(range.to_string());
        self
    }

    /// A number of ULP, `"cr"` for correct rounding, or clauses such as `"2^-11 absolute where abs(x) <= pi; unbounded"`.
    pub fn limit(self, limit: impl Display) -> Sweep {
        Sweep { limit: Some(limit.to_string()), ..self }
    }

    /// Judges by a specification, such as `opencl`, or by your own file.
    pub fn spec(self, spec: impl Display) -> Sweep {
        Sweep { spec: Some(spec.to_string()), ..self }
    }

    /// Judges as for `unsafe`, `finite-only` or `fast-relaxed` math.
    pub fn math(self, math: impl Display) -> Sweep {
        Sweep { math: Some(math.to_string()), ..self }
    }

    /// Searches briefly, even if every input could be tried.
    pub fn quick(self, quick: bool) -> Sweep {
        Sweep { quick, ..self }
    }

    /// Excuses results that miss the limit but are within this absolute error.
    pub fn abs_limit(self, limit: impl Display) -> Sweep {
        Sweep { abs_limit: Some(limit.to_string()), ..self }
    }

    /// Excuses `ftz`, `zero-sign` or `non-finite`, or several with commas between.
    pub fn allow(mut self, waivers: impl Display) -> Sweep {
        self.allow.push(waivers.to_string());
        self
    }

    /// The mode to judge by: `nearest`, `zero`, `up` or `down`. The CPU's mode is left alone.
    pub fn rounding(self, rounding: impl Display) -> Sweep {
        Sweep { rounding: Some(rounding.to_string()), ..self }
    }

    /// Expects overflow to give the largest finite value.
    pub fn saturate(self, saturate: bool) -> Sweep {
        Sweep { saturate, ..self }
    }

    /// A time such as `"10s"`, or a number of inputs.
    pub fn budget(self, budget: impl Display) -> Sweep {
        Sweep { budget: Some(budget.to_string()), ..self }
    }

    /// The seed for sampling.
    pub fn seed(self, seed: u64) -> Sweep {
        Sweep { seed, ..self }
    }

    /// How many threads call the closure. The default is one for each core.
    pub fn threads(self, threads: usize) -> Sweep {
        Sweep { threads: Some(threads), ..self }
    }

    /// `screen`, or `mpfr` to judge every result the slow way.
    pub fn oracle(self, oracle: impl Display) -> Sweep {
        Sweep { oracle: Some(oracle.to_string()), ..self }
    }

    /// Declares that a function on slices takes only whole blocks of this many values.
    pub fn whole(self, values: usize) -> Sweep {
        Sweep { whole: Some(values), ..self }
    }

    /// Declares that a function on slices takes only slices that start at a multiple of this many bytes.
    pub fn aligned(self, bytes: usize) -> Sweep {
        Sweep { aligned: Some(bytes), ..self }
    }

    /// Sweeps a closure, in this process. A panic becomes an error that names the input.
    pub fn run<Args, F: Function<Args>>(&self, function: F) -> Result<SweepReport> {
        let body = |args: &[Column], results: &mut Column, len: usize| function.apply(args, results, len);
        self.run_closure(std::any::type_name::<F>(), F::ARGS, F::RESULT, Closure::new(Needs::default(), body))
    }

    /// Sweeps a function of one argument that fills a slice of results.
    ///
    /// The slices have every short length and alignment, and some lie against a page that traps.
    pub fn run_slices<X: Value, Y: Value, F: Fn(&[X], &mut [Y]) + Sync>(&self, function: F) -> Result<SweepReport> {
        let body = |args: &[Column], results: &mut Column, len: usize| {
            function(&args[0].values()[..len], &mut results.values_mut()[..len])
        };
        let any = ArrayNeeds::default();
        let array = self.whole.map_or(Ok(any), |values| any.whole(values));
        let needs = array.and_then(|array| array.aligned(self.aligned.unwrap_or(1)))?.needs();
        self.run_closure(std::any::type_name::<F>(), &[X::HOLDS], Y::HOLDS, Closure::new(needs, body))
    }

    fn run_closure(&self, name: &str, args: &[Holds], result: Holds, closure: Closure) -> Result<SweepReport> {
        fenv::standard(|| {
            let mode = Mode { rounding: parse(&self.rounding)?.unwrap_or_default(), saturate: self.saturate };
            let rule = Rule::new(mode, parse(&self.limit)?, parse(&self.abs_limit)?);
            let judging = Judging::new(rule, &self.allow, self.spec.as_deref(), parse(&self.math)?)?;
            let (function, signature) = self.function_for(args, result, mode)?;
            let inputs = Inputs::new(&function, &signature, &self.ranges)?;
            let subject =
                &Subject { name: name.into(), function, signature, target: Box::new(closure), origin: Vec::new() };
            let job = Job {
                subject,
                inputs: &inputs,
                rule: &judging.rule(Case { symbol: None, ..case(subject, "") }, false)?,
                quick: self.quick,
                share: Default::default(),
                budget: parse(&self.budget)?,
                seed: self.seed,
                threads: self.threads.unwrap_or_else(all_cores),
                screen: self.oracle.as_deref().map_or(Ok(true), uses_screen)?,
                level: Level::chosen()?,
            };
            let outcome = lastbit_sweep::run(&job, &Unwatched).map_err(|cause| cause.about(name))?;
            Ok(sweep_report(&job, &self.ranges, &outcome))
        })
    }

    /// The function to judge by, and its signature, which must fit a closure with these types.
    fn function_for(&self, args: &[Holds], result: Holds, mode: Mode) -> Result<(lastbit_oracle::Function, Signature)> {
        let format = parse::<Format>(&self.format)?.or(result.format());
        let format =
            format.ok_or_else(|| Error::usage("the closure returns bits; name their format with .format(\"f16\")"))?;
        // A float argument of another width than the result gives the arguments' format, unless `from` does.
        let argument_format =
            args.iter().find_map(|holds| holds.format().filter(|_| !holds.suits(Type::Float(format))));
        let function = lastbit_oracle::Function::new(&self.function, format, mode.rounding)?;
        let signature = Signature::of(&function, format, parse(&self.from)?.or(argument_format));
        let suits = args.len() == signature.args.len()
            && args.iter().zip(&signature.args).all(|(holds, &kind)| holds.suits(kind));
        if !suits || !result.suits(Type::Float(format)) {
            let kinds: Vec<&str> = signature.args.iter().map(|kind| kind.name()).collect();
            return Err(Error::usage(format!(
                "the closure's types do not fit {}, which takes ({}) and gives {format}",
                function.name(),
                kinds.join(", ")
            )));
        }
        Ok((function, signature))
    }
}
