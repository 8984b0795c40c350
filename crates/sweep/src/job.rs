//! The settings of one sweep, and which share of its work to do now.

use crate::inputs::set::Inputs;
use crate::judging::judge::Judge;
use crate::rules::rule::Rule;
use lastbit_error::{Error, Result};
use lastbit_float::simd::Level;
use lastbit_schema::ShardId;
use lastbit_targets::Subject;
use serde::{Deserialize, Serialize};
use std::str::FromStr;
use std::time::Duration;

/// The most threads in a sweep.
pub const MAX_THREADS: usize = 1024;
/// Even a quick sweep tries every input, if there are no more than this.
const MAX_QUICKLY_EXHAUSTIVE: f64 = (1u64 << 17) as f64;
/// How long a search runs if it is given no budget.
const DEFAULT_BUDGET: Duration = Duration::from_secs(10);

/// One sweep to run.
#[derive(Clone)]
pub struct Job<'a> {
    /// The code under test, and the function that it should compute.
    pub subject: &'a Subject<'a>,
    /// The inputs to try.
    pub inputs: &'a Inputs,
    /// What its results must meet.
    pub rule: &'a Rule,
    /// When to stop. With none, every input is tried if that is feasible.
    pub budget: Option<Budget>,
    /// Whether to search briefly, even if every input could be tried.
    pub quick: bool,
    /// The seed for the search, for the order of blocks, and for spot checks.
    pub seed: u64,
    /// How many threads may call the target.
    pub threads: usize,
    /// Whether to use the fast oracle. Without it, MPFR judges every result.
    pub screen: bool,
    /// The vector instructions that judging may use.
    pub level: Level,
    /// The shard and leg to run now.
    pub share: Share,
}

impl<'a> Job<'a> {
    /// A judge for this job's results.
    pub fn judge(&self) -> Judge<'a> {
        Judge { function: &self.subject.function, signature: &self.subject.signature, rule: self.rule }
    }

    /// Whether the job searches for the worst inputs, rather than trying every input.
    pub fn is_searched(&self) -> bool {
        self.searches_by_choice() || self.is_short_of_inputs()
    }

    /// Whether the job searches because of `quick` or because there are over 2^32 inputs, rather than for lack of
    /// budget. Only such a search can pass.
    pub(crate) fn searches_by_choice(&self) -> bool {
        !self.inputs.are_few() || (self.quick && self.inputs.count() > MAX_QUICKLY_EXHAUSTIVE)
    }

    /// Whether the budget is too few inputs to try them all. One block costs no more than fewer inputs would, so any
    /// budget covers that many.
    fn is_short_of_inputs(&self) -> bool {
        let block = self.subject.target.needs().block as u64;
        matches!(self.budget, Some(Budget::Inputs(count)) if (count.max(block) as f64) < self.inputs.count())
    }

    /// The time limit: the time budget, or `DEFAULT_BUDGET` for a search that has no budget and is not quick.
    pub fn time(&self) -> Option<Duration> {
        match self.budget {
            Some(Budget::Time(time)) => Some(time),
            budget => (budget.is_none() && self.is_searched() && !self.quick).then_some(DEFAULT_BUDGET),
        }
    }
}

/// The part of a sweep to run now.
///
/// A sweep's work is cut into numbered *turns*: a group of blocks, or one round of a search. Shards take turns in
/// rotation, and so do the threads of one shard. A resumable shard runs in *legs*, and saves its progress after each.
/// The default share is the whole sweep.
#[derive(Clone, Debug)]
pub struct Share {
    /// The shard to run.
    pub shard: ShardId,
    /// What earlier legs of this shard have done.
    pub done: WorkDone,
    /// The length of this leg: no turn is started after this long.
    pub leg: Option<Duration>,
    /// The numbers of blocks that were in progress when a worker died. If there are any, the run is a *probe*: it calls
    /// only those, one input at a time, to find the input that kills the target. A probe tells the watch that the
    /// target is thread 0, and the stock thread 1.
    pub suspects: Vec<u64>,
    /// A ragged or mixed call that killed an earlier worker. It is reported as a crash, and is not made again.
    pub fatal_call: Option<FatalCall>,
}

impl Default for Share {
    fn default() -> Share {
        Share { shard: ShardId::WHOLE, done: Default::default(), leg: None, suspects: Vec::new(), fatal_call: None }
    }
}

impl Share {
    pub(crate) fn is_probing(&self) -> bool {
        !self.suspects.is_empty()
    }
}

/// How far a shard has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkDone {
    /// How many of its turns have been taken.
    pub turns: u64,
    /// How much of a time budget they used.
    pub time: Duration,
}

/// A ragged or mixed call that killed a worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FatalCall {
    /// The call's id, as passed to `Watch::calling`.
    pub number: u64,
    /// What happened, as a phrase that completes "it ...".
    pub fate: String,
}

/// When a sweep is to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// Wall-clock time.
    Time(Duration),
    /// A number of inputs, which gives the same result on every run.
    Inputs(u64),
}

impl FromStr for Budget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Budget> {
        let word = text.trim().replace('_', "");
        let number = |digits: &str| digits.trim().parse::<f64>().ok().filter(|number| *number > 0.0 && *number < 1e18);
        let units = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
        let seconds = units.into_iter().find_map(|(unit, seconds)| Some(number(word.strip_suffix(unit)?)? * seconds));
        match (seconds.filter(|&seconds| seconds < 1e9), number(&word)) {
            (Some(seconds), _) => Ok(Budget::Time(Duration::from_secs_f64(seconds))),
            // A small bare number is more likely to be seconds without their unit.
            (_, Some(count)) if count >= 1000.0 => Ok(Budget::Inputs(count as u64)),
            _ => Err(Error::usage(format!(
                "`{text}` is not a time (500ms, 10s, 2m, 1h) or a count of at least 1000 inputs (1e6)"
            ))),
        }
    }
}

impl std::fmt::Display for Budget {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Budget::Time(time) => write!(f, "{}s", time.as_secs_f64()),
            Budget::Inputs(count) => count.fmt(f),
        }
    }
}
