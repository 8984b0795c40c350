//! Measuring the speed and the errors of one step after another, all on the same data.

use super::accuracy::ExactReference;
use super::draws::Draws;
use crate::harness::{Fault, KernelHarness};
use crate::reduction::product::Execution;
use crate::reduction::recipe::Recipe;
use crate::timing::{InputData, Speedup, Times, TimingPlan, time_against};
use lastbit_error::Result;
use lastbit_schema::ErrorProfile;
use lastbit_targets::Kernel;

/// A kernel that is not a replay is run this often, to see whether its results change.
const REPEATS: usize = 6;

/// What a step is.
#[derive(Clone, Default)]
pub struct StepDescription {
    /// What reports, and the option `step`, call it.
    pub name: String,
    /// The index of the step that it comes from.
    pub from: usize,
    /// What it changes, in words.
    pub change: String,
    /// Whether it removes an avoidable loss of accuracy in the stock kernel.
    pub is_remedy: bool,
    /// None for a kernel that is run as it is.
    pub recipe: Option<Recipe>,
    /// For a candidate kernel: what its audit found.
    pub faults: Vec<Fault>,
}

/// One step, measured.
pub struct MeasuredStep {
    /// What it is.
    pub description: StepDescription,
    /// Its speed-up over the stock kernel.
    pub speedup: Speedup,
    /// How far its results are from those of the step that it comes from.
    pub vs_previous: ErrorProfile,
    /// How far they are from the stock kernel's.
    pub vs_stock: ErrorProfile,
    /// How far they are from those of the most accurate recipe.
    pub vs_baseline: ErrorProfile,
    /// How far they are from the exact product.
    pub vs_exact: ErrorProfile,
    /// The most that a later run differed from the first, if any did.
    pub spread: Option<ErrorProfile>,
}

/// A kernel's outputs for every draw, and the seconds of its quickest call.
#[derive(Default)]
struct Results {
    outputs: Vec<f64>,
    seconds: f64,
}

pub(super) struct StepMeter<'a, 'b> {
    /// It holds the stock kernel.
    harness: KernelHarness<'a, 'b>,
    draws: Draws,
    reference: ExactReference,
    plan: TimingPlan,
    threads: usize,
    stock: Results,
    /// The outputs of the most accurate recipe.
    baseline: Vec<f64>,
    /// The outputs of each of `steps`.
    step_outputs: Vec<Vec<f64>>,
    pub steps: Vec<MeasuredStep>,
}

impl<'a, 'b> StepMeter<'a, 'b> {
    /// Draws the data, computes its exact product, and runs the stock kernel on it.
    pub fn new(
        mut harness: KernelHarness<'a, 'b>,
        data: &InputData,
        plan: TimingPlan,
        execution: Execution,
    ) -> Result<Self> {
        let draws = Draws::new(data, &mut harness);
        let mut reference = ExactReference::default();
        draws.for_each(&mut harness, |harness| reference.add_inputs_of(harness, execution))?;
        let mut meter = StepMeter {
            harness,
            draws,
            reference,
            plan,
            threads: execution.threads,
            stock: Results::default(),
            baseline: Vec::new(),
            step_outputs: Vec::new(),
            steps: Vec::new(),
        };
        meter.stock = meter.run(None)?;
        Ok(meter)
    }

    /// How many outputs each error is measured over.
    pub fn outputs(&self) -> usize {
        self.stock.outputs.len()
    }

    /// Runs `kernel`, or with None the stock kernel, on every draw.
    fn run(&mut self, mut kernel: Option<&mut (dyn Kernel + '_)>) -> Result<Results> {
        let mut results = Results { outputs: Vec::new(), seconds: f64::INFINITY };
        self.draws.for_each(&mut self.harness, |harness| {
            harness.c.fill(harness.dirty_value());
            results.seconds = results.seconds.min(harness.time(kernel.as_deref_mut(), 1)?);
            results.outputs.extend(harness.c.values());
            Ok(())
        })?;
        Ok(results)
    }

    fn replayed_outputs(&mut self, recipe: &Recipe) -> Result<Vec<f64>> {
        let mut kernel = recipe.kernel_like(self.harness.subject(), self.threads)?;
        Ok(self.run(Some(&mut *kernel))?.outputs)
    }

    /// Whether the recipe gives the stock kernel's bits on all the data.
    pub fn matches_stock(&mut self, recipe: &Recipe) -> Result<bool> {
        let outputs = self.replayed_outputs(recipe)?;
        Ok(self.reference.distance(&outputs, &self.stock.outputs).identical == 1.0)
    }

    /// Records the outputs of the most accurate recipe, for `vs_baseline`. Call it before measuring any step.
    pub fn set_baseline(&mut self, recipe: &Recipe) -> Result<()> {
        self.baseline = self.replayed_outputs(recipe)?;
        Ok(())
    }

    /// Measures a step by replaying `recipe`.
    pub fn measure_recipe(&mut self, description: StepDescription, recipe: Recipe) -> Result<()> {
        let mut kernel = recipe.kernel_like(self.harness.subject(), self.threads)?;
        self.measure(StepDescription { recipe: Some(recipe), ..description }, Some(&mut *kernel))
    }

    /// Measures a step by running `kernel`, or with None the stock kernel itself.
    pub fn measure(&mut self, description: StepDescription, mut kernel: Option<&mut (dyn Kernel + '_)>) -> Result<()> {
        let Results { outputs, seconds } = self.run(kernel.as_deref_mut())?;
        let runs = if description.recipe.is_some() { 1 } else { REPEATS };
        let mut changes = Vec::new();
        for _ in 1..runs {
            let again = self.run(kernel.as_deref_mut())?.outputs;
            changes.push(self.reference.distance(&again, &outputs));
        }
        let times = Times { first: self.stock.seconds, second: seconds };
        let speedup = match kernel {
            Some(kernel) => time_against(&mut self.harness, kernel, self.plan, Some(times))?,
            None => Speedup::of_itself(seconds),
        };
        let previous = self.step_outputs.get(description.from).unwrap_or(&self.stock.outputs);
        self.steps.push(MeasuredStep {
            description,
            speedup,
            vs_previous: self.reference.distance(&outputs, previous),
            vs_stock: self.reference.distance(&outputs, &self.stock.outputs),
            vs_baseline: self.reference.distance(&outputs, &self.baseline),
            vs_exact: self.reference.error(&outputs),
            spread: changes.into_iter().filter(|change| change.identical < 1.0).max_by(|a, b| a.max.total_cmp(&b.max)),
        });
        self.step_outputs.push(outputs);
        Ok(())
    }
}
