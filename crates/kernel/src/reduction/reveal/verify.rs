//! Checking a recipe against a kernel, on fresh random, cancelling and special values.

use super::data::Aspect;
use super::results::{Difference, Effort, RecordedResults};
use crate::audit::{memory, races, scalars};
use crate::harness::{Fault, HarnessOptions, KernelHarness, Placement, Stop, catch_fault};
use crate::reduction::recipe::Recipe;
use crate::reduction::recipe::arithmetic::Program;
use lastbit_error::{Error, Message, Result, message};
use lastbit_float::Random;
use lastbit_targets::{KernelSubject, Shape, fenv};

/// A kernel's results, and the first that is not the recipe's.
pub(super) struct Comparison {
    pub results: RecordedResults,
    pub difference: Option<Difference>,
}

/// Calls the kernel on fresh data, and compares its results with the recipe's.
pub(super) fn compare(
    recipe: &Recipe,
    harness: &mut KernelHarness,
    effort: Effort,
    random: &mut Random,
) -> Result<Comparison, Stop> {
    let orders = recipe.order_of_each_output(harness.shape);
    let programs = recipe.programs(harness.shape.k);
    let has_epilogue = programs.values().any(|program| matches!(program, Program::Plan { epilogue: Some(_), .. }));
    let results = RecordedResults::record(harness, &orders, effort, harness.takes_scaling() && has_epilogue, random)?;
    let difference =
        results.first_difference(Aspect::ALL, &recipe.arithmetic, |flat| programs.get(&usize::from(orders[flat])));
    Ok(Comparison { results, difference })
}

/// Repeats the comparison on misaligned buffers, if the harness allows them, and returns the first difference.
pub(super) fn compare_unaligned(
    recipe: &Recipe,
    harness: &mut KernelHarness,
    random: &mut Random,
) -> Result<Option<Difference>, Stop> {
    let mut difference = None;
    for placement in [Placement::all_shifted(1), Placement::Shifted { a: 4, b: 2, c: 3 }] {
        if difference.is_none() && harness.may_shift() {
            harness.place(placement);
            difference = compare(recipe, harness, Effort::BRIEF, random)?.difference;
        }
    }
    harness.place(Placement::ALIGNED);
    Ok(difference.map(|difference| Difference { is_unaligned: true, ..difference }))
}

/// What a check of a kernel against a recipe found.
#[derive(Default)]
pub struct RecipeCheck {
    /// How many different sums were compared.
    pub compared: u64,
    /// The first that differs.
    pub difference: Option<Difference>,
    /// A fault that the checks found, such as a stray write, whether or not the bits match.
    pub fault: Option<Fault>,
    /// Set if the recipe was never verified at this shape.
    pub warning: Option<String>,
}

impl RecipeCheck {
    /// Why the kernel does not follow the recipe.
    pub fn mismatch(&self) -> Option<Message> {
        let difference = self.difference.as_ref().map(|difference| difference.to_string().into());
        self.fault.as_ref().map(Fault::summary).or(difference)
    }
}

/// Checks that a kernel follows a recipe.
pub fn verify_recipe(
    recipe: &Recipe,
    subject: &mut KernelSubject,
    shape: Shape,
    seed: u64,
    options: HarnessOptions,
) -> Result<RecipeCheck> {
    if subject.formats() != recipe.formats() {
        return Err(Error::usage(message!(
            "the recipe is from {}, but the kernel is from {}; check <format>",
            recipe.formats(),
            subject.formats()
        )));
    }
    let warning = recipe.check(shape)?;
    let check = || {
        let harness = &mut KernelHarness::new(subject, shape, options)?;
        let random = &mut Random::new(seed, 1);
        memory::check(harness, &mut Random::new(seed, 3))?;
        let Comparison { results, mut difference } =
            races::check_after(harness, seed, |harness| compare(recipe, harness, Effort::FULL, random))?;
        if difference.is_none() && !recipe.finite_only {
            difference = compare(recipe, harness, Effort::NON_FINITE, random)?.difference;
        }
        if difference.is_none() && !recipe.is_for_aligned_buffers() {
            difference = compare_unaligned(recipe, harness, random)?;
        }
        if difference.is_none() {
            scalars::check(harness, random)?;
        }
        Ok(RecipeCheck { compared: results.distinct_sums, difference, ..RecipeCheck::default() })
    };
    let faulty = |fault: Fault| RecipeCheck { fault: Some(fault), ..RecipeCheck::default() };
    Ok(RecipeCheck { warning, ..catch_fault(fenv::standard(check))?.unwrap_or_else(faulty) })
}
