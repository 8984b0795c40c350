//! Finding a kernel's recipe by calling it, and checking the recipe on fresh data. `docs/internals.md` follows an
//! example through the same steps.
//!
//! 1. Classes: `classes` finds which outputs are summed in the same order.
//! 2. The tree: `probe` finds each class's tree of additions.
//! 3. Each addition: `probe` then finds its format, and whether a product is fused into it.
//! 4. The arithmetic: `observed` finds the rounding, flushing and conversions with which the trees give every bit that
//!    `results` recorded on fresh data.
//! 5. A rule: `fit` finds a short list of steps that makes the same tree.
//! 6. Other K: `generalise` tries the rule at other lengths, and fits it again where it fails.
//!
//! `verify` checks any recipe against a kernel.

mod classes;
mod data;
mod fit;
mod generalise;
mod matcher;
mod observed;
mod probe;
mod results;
mod verify;

pub use results::Difference;
pub use verify::{RecipeCheck, verify_recipe};

use super::recipe::{ALIGNMENT_KEY, MAX_TERMS, Recipe};
use crate::audit::{memory, races, scalars};
use crate::harness::{HarnessOptions, KernelHarness, Stop, alignment_hint};
use generalise::RuleSearch;
use lastbit_error::{Error, message};
use lastbit_float::Random;
use lastbit_targets::{KernelSubject, Shape, fenv};
use observed::ObservedTrees;
use results::Effort;
use serde::{Deserialize, Serialize};
use verify::{compare, compare_unaligned};

/// Which K a recipe should hold for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Reach {
    /// Explicit trees, for the one shape.
    Trees,
    /// Rules where they fit, for the one shape. The kernel is called at no other.
    OneShape,
    /// Rules for as many K as they hold at, up to 10,000 or twice the first.
    NearK,
    /// Like `NearK`, and then on towards K = 2^17 for as long as the rules hold.
    #[default]
    FarK,
}

/// A part of the work that calls the kernel at shapes which it may not support. If that kills the worker, the
/// supervisor starts another, which leaves this part out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RiskyPhase {
    /// Calling the kernel at other K, within the limit of `Reach::NearK`.
    OtherK,
    /// Calling the kernel at the far larger K of `Reach::FarK`.
    FarK,
}

/// How to reveal.
#[derive(Clone, Copy, Default)]
pub struct RevealOptions<'a> {
    /// The seed for the probes' data.
    pub seed: u64,
    /// Which K the recipe should hold for.
    pub reach: Reach,
    /// Whether the recipe need only hold on buffers that are aligned to 64 bytes.
    pub aligned: bool,
    /// Called with each risky phase as it begins, and with None when it ends.
    pub on_risky_phase: Option<&'a dyn Fn(Option<RiskyPhase>)>,
}

impl RevealOptions<'_> {
    fn in_phase<T>(&self, phase: RiskyPhase, work: impl FnOnce() -> T) -> T {
        self.on_risky_phase.inspect(|tell| tell(Some(phase)));
        let outcome = work();
        self.on_risky_phase.inspect(|tell| tell(None));
        outcome
    }
}

/// A verified recipe.
pub struct Revealed {
    /// The recipe, which gave the kernel's bits wherever it was tried.
    pub recipe: Recipe,
    /// How many different sums it reproduced at the shape, on data that played no part in finding its trees.
    pub verified: u64,
    /// If the recipe is for one K because no general rule was found: the K at which the last guess failed.
    pub defeated_at: Option<usize>,
    /// If the rules stop holding at some large K: that K. The recipe covers only smaller ones.
    pub ends_before: Option<usize>,
}

/// What a recipe records of the kernel that it was revealed from.
fn source_notes(subject: &KernelSubject, aligned: bool) -> Vec<(String, String)> {
    let mut notes = vec![
        ("kernel".to_owned(), subject.name.clone()),
        ("abi".to_owned(), subject.convention.name().to_owned()),
        ("layout".to_owned(), subject.layout.to_string()),
    ];
    notes.extend(subject.named_origin());
    notes.extend(aligned.then(|| (ALIGNMENT_KEY.to_owned(), "64 bytes".to_owned())));
    notes
}

/// Reveals a kernel at one shape, and at other K if asked.
pub fn reveal(
    subject: &mut KernelSubject,
    shape: Shape,
    settings: RevealOptions,
    options: HarnessOptions,
) -> Result<Revealed, Stop> {
    if shape.k > MAX_TERMS {
        return Err(Error::usage(format!("K is limited to {MAX_TERMS}")).into());
    }
    let RevealOptions { seed, reach, aligned, .. } = settings;
    let source = source_notes(subject, aligned);
    let formats = subject.formats();
    fenv::standard(|| {
        // Each check has its own stream of random numbers, so that changing one leaves the data of the others alone.
        let mut random = Random::new(seed, 0);
        let mut harness = KernelHarness::new(subject, shape, options)?;
        memory::check(&mut harness, &mut Random::new(seed, 3))?;
        let observed = races::check_after(&mut harness, seed, |harness| {
            ObservedTrees::observe(harness, Effort::FULL, &mut random)
        })?;
        let arithmetic = observed.find_arithmetic(formats)?;
        let verified = observed.results.distinct_sums;
        scalars::check(&mut harness, &mut Random::new(seed, 5))?;

        let mut orders = observed.orders(&arithmetic, harness.takes_scaling()).unwrap_or_default();
        let classes = observed.classes.clone();
        let recipe_at_shape = |orders: &[_]| {
            let mut recipe = Recipe::new(arithmetic, Vec::new(), Vec::new());
            classes.add_to(&mut recipe, shape.k..=shape.k, orders);
            recipe
        };
        if !aligned && let Some(difference) = compare_unaligned(&recipe_at_shape(&orders), &mut harness, &mut random)? {
            return Err(Stop::Unmatched(message!(
                "its order depends on the alignment of its buffers ({}); {}",
                difference,
                alignment_hint()
            )));
        }
        drop(harness);

        let mut search = RuleSearch::new(subject, options, random, arithmetic, observed);
        if reach != Reach::Trees {
            search.replace_trees_by_rules(&mut orders);
        }
        let mut recipe = recipe_at_shape(&orders);
        let mut defeated_at = None;
        let mut ends_before = None;
        if matches!(reach, Reach::NearK | Reach::FarK) {
            match settings.in_phase(RiskyPhase::OtherK, || search.generalise()) {
                Ok(general) => recipe = general,
                Err(k) => defeated_at = Some(k),
            }
        }
        if reach == Reach::FarK && defeated_at.is_none() {
            ends_before = settings.in_phase(RiskyPhase::FarK, || search.extend_to_larger_k(&mut recipe));
        }
        // The search treats an error at another K as a limit on the recipe, so check here for a cancellation.
        options.go_on()?;

        recipe.shape = Some(shape);
        recipe.source = source;
        let harness = &mut KernelHarness::new(subject, shape, options)?;
        let non_finite = compare(&recipe, harness, Effort::NON_FINITE, &mut Random::new(seed, 2))?;
        recipe.finite_only = non_finite.difference.is_some();
        Ok(Revealed { recipe, verified, defeated_at, ends_before })
    })
}
