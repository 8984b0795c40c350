//! Finding a kernel's recipe by calling it, and proving that on fresh data.
//!
//! 1. `classes` finds which outputs are computed alike.
//! 2. `probe` finds the tree of additions of each class, with what is fused and in which format.
//! 3. `observed` finds the arithmetic in which those trees give the results that `results` has recorded.
//! 4. `fit` finds a rule that makes each tree, and `generalise` tries it at other K and learns from its failures.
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
    /// The same, and then on towards 2^17 for as long as they hold.
    #[default]
    FarK,
}

/// A part of the work that calls the kernel at shapes which it may not support. If that kills the worker, the
/// supervisor starts another, which leaves this part out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RiskyPhase {
    /// Calling it at another K.
    OtherK,
    /// Calling it at a far larger one.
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
    /// Is given each risky phase as it begins, and None when it has ended.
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
    /// It gave the kernel's bits wherever it was tried.
    pub recipe: Recipe,
    /// How many different sums it reproduced at the shape, on data that played no part in finding its trees.
    pub verified: u64,
    /// The K that no rule held at, if that is why it is for one K.
    pub defeated_at: Option<usize>,
    /// The K that its rules fail at, if that is why they end just before it.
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
        // An error at another K only limits the recipe. If it was a cancellation, that is seen here.
        options.go_on()?;

        recipe.shape = Some(shape);
        recipe.source = source;
        let harness = &mut KernelHarness::new(subject, shape, options)?;
        let non_finite = compare(&recipe, harness, Effort::NON_FINITE, &mut Random::new(seed, 2))?;
        recipe.finite_only = non_finite.difference.is_some();
        Ok(Revealed { recipe, verified, defeated_at, ends_before })
    })
}
