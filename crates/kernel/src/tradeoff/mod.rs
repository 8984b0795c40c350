//! What each change to a stock kernel buys in speed and costs in accuracy.
//!
//! The first step is a recipe with the stock kernel's bits. Each later step is an earlier one with one thing changed,
//! so that a difference in speed or in error has one cause.

mod accuracy;
mod changes;
mod draws;
mod measure;

pub use accuracy::Accuracy;
pub use measure::{MeasuredStep, StepDescription};

pub(crate) use accuracy::INFINITE_ERROR;

use crate::audit::{audit, audit_memory, given};
use crate::harness::{Fault, HarnessOptions, KernelHarness, Stop};
use crate::reduction::product::Execution;
use crate::reduction::recipe::{ANY_K, Recipe};
use crate::reduction::reveal::{Reach, RevealOptions, reveal, verify_recipe};
use crate::timing::{InputData, TimingPlan};
use changes::Change;
use draws::Draws;
use lastbit_error::{Error, Message, Result};
use lastbit_schema::MATCH_MATH_STEP;
use lastbit_targets::{CallingConvention, KernelSubject, Shape, fenv};
use measure::StepMeter;

const MATCH_STOCK_STEP: &str = "match-stock";
/// The recipes of this many earlier shapes are tried before a shape is revealed.
const RECIPES_TO_RETRY: usize = 3;

/// A user's own step.
pub enum Candidate {
    /// A kernel, which is audited before it is measured.
    Kernel(KernelSubject<'static>),
    /// A recipe, which is measured by replaying it.
    Recipe {
        /// What reports call it.
        name: String,
        /// It has the stock kernel's formats.
        recipe: Box<Recipe>,
    },
}

impl Candidate {
    /// Which shapes it can be given.
    pub fn convention(&self) -> CallingConvention {
        match self {
            Candidate::Kernel(subject) => subject.convention,
            Candidate::Recipe { .. } => CallingConvention::Mnk,
        }
    }

    /// Audits a kernel. A recipe has no faults, but must have an order for the shape.
    fn faults(&mut self, shape: Shape, settings: &TradeoffOptions, options: HarnessOptions) -> Result<Vec<Fault>> {
        match self {
            Candidate::Kernel(subject) => audit_candidate(subject, shape, &settings.data, settings.seed, options),
            Candidate::Recipe { name, recipe } => {
                recipe.check(shape).map(|_| Vec::new()).map_err(|cause| cause.about(name))
            }
        }
    }
}

/// The faults of a kernel that is to be measured on `data`: those of its audit, or else an output on that data which no
/// order of summation could give.
pub fn audit_candidate(
    subject: &mut KernelSubject,
    shape: Shape,
    data: &InputData,
    seed: u64,
    options: HarnessOptions,
) -> Result<Vec<Fault>> {
    let mut faults = audit(subject, shape, seed, options)?.faults;
    let go_on = || options.go_on();
    let execution = Execution::new(1, &go_on)?;
    if faults.is_empty() {
        fenv::standard(|| {
            let harness = &mut KernelHarness::new(subject, shape, options)?;
            Draws::new(data, harness).for_each(harness, |harness| {
                if faults.is_empty() {
                    faults.extend(given::impossible_output(harness, execution)?);
                }
                Ok(())
            })
        })?;
    }
    Ok(faults)
}

/// The settings that hold for every shape.
pub struct TradeoffOptions<'a> {
    /// The inputs to measure on.
    pub data: InputData,
    /// The threads that a replay may use.
    pub threads: usize,
    /// How long to time each step.
    pub plan: TimingPlan,
    /// The seed for the data of audits and reveals.
    pub seed: u64,
    /// Whether to go on if the stock kernel cannot be matched.
    pub allows_unmatched: bool,
    /// The changes to make, by name. Empty is all.
    pub steps: &'a [String],
}

/// The steps at one shape.
pub struct Tradeoff {
    /// Where they were measured.
    pub shape: Shape,
    /// Why the stock kernel has no recipe, if it has none.
    pub unmatched: Option<Message>,
    /// How many outputs each error is measured over.
    pub outputs: usize,
    /// Each step comes after the one that it modifies.
    pub steps: Vec<MeasuredStep>,
}

/// Finds the stock kernel's recipe at `shape`. It first tries the latest of `known`, the recipes from other shapes,
/// since checking one is quicker than revealing.
fn match_stock(
    stock: &mut KernelSubject,
    shape: Shape,
    known: &mut Vec<Recipe>,
    seed: u64,
    options: HarnessOptions,
) -> Result<Recipe, Stop> {
    for earlier in known.iter().rev().take(RECIPES_TO_RETRY) {
        let mut recipe = Recipe { shape: Some(shape), ..earlier.clone() };
        recipe.patches.iter_mut().for_each(|patch| patch.k = ANY_K);
        let has_same_outputs = earlier.shape.is_some_and(|Shape { m, n, .. }| (m, n) == (shape.m, shape.n));
        if (has_same_outputs || recipe.patches.len() == 1)
            && recipe.check(shape).is_ok()
            && verify_recipe(&recipe, stock, shape, seed, options)?.mismatch().is_none()
        {
            recipe.patches.iter_mut().for_each(|patch| patch.k = shape.k..=shape.k);
            return Ok(recipe);
        }
    }
    let settings = RevealOptions { seed, reach: Reach::OneShape, aligned: true, on_risky_phase: None };
    let recipe = reveal(stock, shape, settings, options)?.recipe;
    known.retain(|earlier| earlier.orders != recipe.orders);
    known.push(recipe.clone());
    Ok(recipe)
}

/// The changes to `first` that are named in `wanted`, or all if that is empty. `match-math`, and any change that others
/// start from, are always included.
fn chosen_changes(first: &Recipe, wanted: &[String], shape: Shape) -> Result<Vec<Change>> {
    let mut all = changes::changes(first);
    let names: Vec<&str> = all.iter().map(|change| change.name.as_str()).collect();
    if let Some(unknown) = wanted.iter().find(|&name| name != MATCH_STOCK_STEP && !names.contains(&name.as_str())) {
        return Err(Error::usage(format!("there is no step `{unknown}` at {shape}; choose from {}", names.join(", "))));
    }
    let needed: Vec<String> =
        all.iter().filter_map(|change| change.from.clone()).chain([MATCH_MATH_STEP.into()]).collect();
    all.retain(|change| wanted.is_empty() || wanted.contains(&change.name) || needed.contains(&change.name));
    Ok(all)
}

fn described(name: &str, change: &str) -> StepDescription {
    StepDescription { name: name.into(), change: change.into(), ..StepDescription::default() }
}

/// Measures every step at one shape. `known` keeps the stock kernel's recipes from shape to shape.
pub fn measure_tradeoff(
    stock: &mut KernelSubject,
    candidates: &mut [Candidate],
    shape: Shape,
    settings: &TradeoffOptions,
    known: &mut Vec<Recipe>,
    options: HarnessOptions,
) -> Result<Tradeoff, Stop> {
    let formats = stock.formats();
    let go_on = || options.go_on();
    let execution = Execution::new(settings.threads, &go_on)?;
    if let Some(fault) = audit_memory(stock, shape, settings.seed, options)? {
        return Err(fault.into());
    }
    // The recipe, or else why there is none.
    let mut matched: Result<Recipe, Message> = match match_stock(stock, shape, known, settings.seed, options) {
        Err(Stop::Unmatched(reason)) if settings.allows_unmatched => Err(reason),
        outcome => Ok(outcome?),
    };
    let faults = candidates.iter_mut().map(|candidate| candidate.faults(shape, settings, options));
    let faults = faults.collect::<Result<Vec<_>>>()?;
    fenv::standard(|| {
        let harness = KernelHarness::new(stock, shape, options)?;
        let mut meter = StepMeter::new(harness, &settings.data, settings.plan, execution)?;
        if let Ok(recipe) = &matched
            && !meter.matches_stock(recipe)?
        {
            matched = Err("its recipe holds on the probes, but not on this data".into());
        }
        let (first, unmatched) = match matched {
            Ok(recipe) => (recipe, None),
            Err(reason) if settings.allows_unmatched => (Recipe::ordinary(formats, shape), Some(reason)),
            Err(reason) => return Err(Stop::Unmatched(reason)),
        };
        meter.set_baseline(&first.most_accurate())?;
        let first_description = if unmatched.is_some() {
            meter.measure(described("unmatched-stock", "the stock kernel itself"), None)?;
            described("plain", "an ordinary order, which is not the stock kernel's")
        } else {
            described(MATCH_STOCK_STEP, "the stock kernel's own order")
        };
        let first_index = meter.steps.len();
        meter.measure_recipe(first_description, first.clone())?;
        for Change { name, from, words, is_remedy, recipe } in chosen_changes(&first, settings.steps, shape)? {
            let parent = meter.steps.iter().position(|step| Some(&step.description.name) == from.as_ref());
            let from = parent.unwrap_or(first_index);
            meter.measure_recipe(StepDescription { from, is_remedy, ..described(&name, &words) }, recipe)?;
        }
        for (candidate, faults) in candidates.iter_mut().zip(faults) {
            match candidate {
                Candidate::Kernel(subject) => {
                    let description = StepDescription { faults, ..described(&subject.name, "a candidate") };
                    meter.measure(description, Some(&mut *subject.kernel))?
                }
                Candidate::Recipe { name, recipe } => {
                    meter.measure_recipe(described(name, "a candidate"), Recipe::clone(recipe))?
                }
            }
        }
        Ok(Tradeoff { shape, unmatched, outputs: meter.outputs(), steps: meter.steps })
    })
}
