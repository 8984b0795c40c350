//! What the suite needs from whoever can run code under test.

use crate::config::{Entry, EntryVariant};
use crate::published::StoredWitness;
use crate::retried::Retried;
use lastbit_error::Result;
use lastbit_schema::{RecipeReport, SweepReport};

/// Keeps the seeds of `lock`'s searches apart from those that a user would choose.
const SEED_STRIDE: u64 = 1_000_000;

/// How many of a function's inputs a sweep tries.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Effort {
    /// All of them.
    #[default]
    Exhaustive,
    /// A search with this budget of inputs, even if all could be tried.
    Search(u64),
    /// The brief search that a quick sweep makes.
    Quick,
}

impl Effort {
    pub(crate) fn of_budget(budget: Option<u64>) -> Effort {
        budget.map_or(Effort::Exhaustive, Effort::Search)
    }
}

/// How to sweep a function, beyond what its entry says.
#[derive(Clone, Copy, Debug, Default)]
pub struct SweepPlan<'a> {
    /// A limit in place of the entry's.
    pub limit: Option<&'a str>,
    /// How many inputs to try. Overrides the entry's `budget`.
    pub effort: Effort,
    /// This sweep's index, from 0, among the searches that `lock` runs. It selects the seed.
    pub search: u64,
    /// Whether the run's `--shard` and `--resume` apply to this sweep. Neither changes the result of the whole sweep.
    pub may_shard_or_resume: bool,
}

impl SweepPlan<'_> {
    /// What to add to the entry's seed. Searches 0 and 1 add nothing, since `check` and `check --quick` repeat them.
    pub fn seed_offset(&self) -> u64 {
        if self.search > 1 { self.search * SEED_STRIDE } else { 0 }
    }
}

/// A kernel, compared with its recipe.
pub struct Replayed {
    /// One report for each shape.
    pub reports: Vec<RecipeReport>,
    /// The command that makes the same comparison.
    pub command: String,
}

/// Runs one variant of an entry. It decides nothing about what the results mean.
pub trait Runner {
    /// Refuses settings that could not be run, without loading anything.
    fn validate(&self, entry: &Entry) -> Result<()>;

    /// Loads a function, and calls it on these witnesses. `limit` takes the place of the entry's.
    fn retry(&self, function: EntryVariant, limit: Option<&str>, witnesses: Vec<StoredWitness>) -> Result<Retried>;

    /// Sweeps a function.
    fn sweep(&self, function: EntryVariant, plan: SweepPlan) -> Result<SweepReport>;

    /// The command line that repeats [`Runner::sweep`]. `ranges`, if given, override the entry's ranges.
    fn sweep_command(&self, function: EntryVariant, plan: SweepPlan, ranges: Option<Vec<String>>) -> Result<String>;

    /// The shapes at which a kernel is compared with its recipe.
    fn shapes(&self, kernel: &Entry) -> Result<Vec<String>>;

    /// Compares a kernel with its recipe.
    fn replay(&self, kernel: EntryVariant) -> Result<Replayed>;

    /// Whether the user has asked the run to stop.
    fn is_cancelled(&self) -> bool;
}
