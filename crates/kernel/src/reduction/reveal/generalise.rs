//! From one K to many: guess a rule, try it at other K, and learn from each K that it fails at.

use super::classes::Classes;
use super::fit;
use super::matcher::IndexedTree;
use super::observed::{Evidence, ObservedTrees, complete_order};
use super::results::{Effort, RecordedResults};
use super::verify::compare;
use crate::harness::{HarnessOptions, KernelHarness, Stop, call_cost};
use crate::reduction::recipe::arithmetic::Arithmetic;
use crate::reduction::recipe::rule::Split;
use crate::reduction::recipe::{ANY_K, Recipe, Scheme, SumOrder, resized};
use lastbit_float::Random;
use lastbit_targets::{CallingConvention, KernelSubject, Shape};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// The most regimes, which are ranges of K with rules of their own. A library may switch to other code for small
/// products.
const MAX_REGIMES: usize = 4;
/// The most K at which trees are probed.
const MAX_OBSERVATIONS: usize = 12;
/// The most guesses that may fail.
const MAX_FAILURES: usize = 30;
/// A regime that starts above K = 8 must cover at least 8 values of K. A narrower one suggests that the kernel
/// special-cases certain sizes, and then there are likely to be others that no trial has met.
const NARROWEST_REGIME: usize = 8;
/// Other K are tried up to this, or up to twice the first K if that is larger.
const NEAR_LIMIT: usize = 10_000;
/// A finished rule is then tried at these, past the sizes where libraries turn to threads.
const FAR_KS: [usize; 9] = [10_001, 12_000, 16_385, 20_001, 32_769, 50_001, 65_537, 100_001, 131_073];
/// The most multiply-adds in one call at a larger K than the first.
const CALL_WORK: u64 = 5 << 29;
/// The most multiply-adds in calling the kernel once at each K that a guess is tried at.
const ROUND_WORK: u64 = 3 << 32;
/// After this many seconds in the kernel, a guess skips its remaining random K, and a finished rule stops going to
/// larger K.
const ROUND_SECONDS: f64 = 1.0;
/// Multiplies the estimated cost of a kernel that takes only square matrices. Such a kernel is often a plain loop, and
/// its work grows as K cubed.
const SQUARE_COST_FACTOR: u64 = 16;

/// Rules that hold over a range of K.
struct Regime {
    /// From the least K that was observed in it to the greatest.
    k: RangeInclusive<usize>,
    classes: Classes,
    /// One for each class.
    orders: Vec<SumOrder>,
}

/// A K to try a guess at.
struct Trial {
    k: usize,
    /// Whether this K was drawn at random. If so, it is skipped when time is short.
    is_random: bool,
}

/// The state of the search for rules: all the trees and counterexamples that the kernel has shown so far.
pub(super) struct RuleSearch<'a, 'b> {
    subject: &'a mut KernelSubject<'b>,
    options: HarnessOptions<'a>,
    random: Random,
    /// The shape that was revealed first.
    shape: Shape,
    is_square: bool,
    arithmetic: Arithmetic,
    /// The trees at each K that was probed, the largest K first.
    observations: Vec<ObservedTrees>,
    /// Counterexamples: results that an earlier guess did not reproduce.
    failures: Vec<RecordedResults>,
    /// The time that the kernel has taken at other K.
    seconds: f64,
}

impl<'a, 'b> RuleSearch<'a, 'b> {
    pub fn new(
        subject: &'a mut KernelSubject<'b>,
        options: HarnessOptions<'a>,
        random: Random,
        arithmetic: Arithmetic,
        first: ObservedTrees,
    ) -> Self {
        RuleSearch {
            is_square: subject.convention == CallingConvention::Square,
            subject,
            options,
            random,
            shape: first.results.shape,
            arithmetic,
            observations: vec![first],
            failures: Vec::new(),
            seconds: 0.0,
        }
    }

    /// Finds one rule that makes the tree of class `classes[i]` in `observations[i]`, for every i. The rule must also
    /// reproduce the results recorded with those observations, and `failures`.
    fn rule_for(&self, observations: &[ObservedTrees], classes: &[usize], failures: Vec<Evidence>) -> Option<SumOrder> {
        self.options.go_on().ok()?;
        let has_products = self.subject.convention != CallingConvention::Sum;
        let product_bits = has_products.then(|| 2 * self.arithmetic.factors().precision());
        let mut trees = Vec::new();
        let mut evidence = failures;
        for (observed, &class) in observations.iter().zip(classes) {
            trees.push(IndexedTree::new(&observed.trees[class], product_bits));
            evidence.push(observed.evidence(class));
        }
        let trees: Vec<&IndexedTree> = trees.iter().collect();
        let has_scaling = self.subject.takes_alpha() && self.subject.takes_beta();
        fit::rules(&trees, self.arithmetic.sums)
            .find_map(|rule| complete_order(Scheme::Rule(rule), &self.arithmetic, &evidence, has_scaling))
    }

    /// Replaces each class's order at the first shape by a rule, where one fits. The kernel is not called.
    pub fn replace_trees_by_rules(&self, orders: &mut [SumOrder]) {
        for (class, order) in orders.iter_mut().enumerate() {
            if let Some(rule) = self.rule_for(&self.observations, &[class], Vec::new()) {
                *order = rule;
            }
        }
    }

    /// Rules that hold for these observations, and for the failures whose K is in `range`.
    fn regime(&self, observations: &[ObservedTrees], range: RangeInclusive<usize>) -> Option<Regime> {
        // A square kernel's M and N change with K, so its classes at one K cannot be matched with those at another.
        if self.is_square && observations.iter().any(|observed| observed.trees.len() > 1) {
            return None;
        }
        let at_any_k = |flat: usize| if self.is_square { 0 } else { flat };
        // Two outputs share a class only if they did at every observed K, so hash each output's classes together.
        let shape = observations[0].results.shape;
        let mut keys = vec![0u64; shape.m * shape.n];
        for observed in observations.iter().filter(|observed| observed.trees.len() > 1) {
            for (key, &class) in keys.iter_mut().zip(&observed.classes.of_output) {
                *key = Random::new(*key, class.into()).bits();
            }
        }
        let classes = Classes::from_keys(shape, keys);
        // Fits a rule for the class of the output `flat`.
        let order_like = |&flat: &usize| {
            let class_of = &classes.of_output;
            let is_alike = move |other: usize| class_of[at_any_k(other)] == class_of[flat];
            let failures = self.failures.iter().filter(|results| range.contains(&results.shape.k));
            let failures = failures.map(|results| Evidence { results, includes: Box::new(is_alike) });
            let observed_classes: Vec<usize> =
                observations.iter().map(|observed| observed.class_of(at_any_k(flat))).collect();
            self.rule_for(observations, &observed_classes, failures.collect())
        };
        let orders = classes.first_outputs.iter().map(order_like).collect::<Option<_>>()?;
        Some(Regime { k: observations[observations.len() - 1].k()..=observations[0].k(), classes, orders })
    }

    /// As few regimes as explain all that has been seen, from the largest K down.
    fn regimes(&self) -> Option<Vec<Regime>> {
        let mut regimes = Vec::new();
        let mut rest = &self.observations[..];
        while !rest.is_empty() && regimes.len() < MAX_REGIMES {
            let highest = if regimes.is_empty() { usize::MAX } else { rest[0].k() };
            // Each regime takes in as many observations as it can.
            let (used, regime) = (1..=rest.len()).rev().find_map(|used| {
                let lowest = if used == rest.len() { 1 } else { rest[used - 1].k() };
                Some((used, self.regime(&rest[..used], lowest..=highest)?))
            })?;
            regimes.push(regime);
            rest = &rest[used..];
        }
        rest.is_empty().then_some(regimes)
    }

    /// A recipe that uses each regime over the range of K that comes with it.
    fn recipe<'r>(&self, regimes: impl IntoIterator<Item = (RangeInclusive<usize>, &'r Regime)>) -> Recipe {
        let mut recipe = Recipe::new(self.arithmetic, Vec::new(), Vec::new());
        regimes.into_iter().for_each(|(k, regime)| regime.classes.add_to(&mut recipe, k, &regime.orders));
        Recipe { shape: Some(self.shape), is_square: self.is_square, ..recipe }
    }

    /// Calls the kernel at `k`, and returns its results if they differ from the recipe's.
    fn counterexample(&mut self, recipe: &Recipe, k: usize) -> Result<Option<RecordedResults>, Stop> {
        let harness = &mut KernelHarness::new(self.subject, resized(self.shape, self.is_square, k), self.options)?;
        let comparison = compare(recipe, harness, Effort::OTHER_K, &mut self.random)?;
        self.seconds += harness.seconds();
        Ok(comparison.difference.map(|_| comparison.results))
    }

    /// Finds the last K of the lower regime, by bisection. A K at which both regimes hold, or neither, decides nothing,
    /// so up to three more are tried after it.
    fn border(&mut self, lower: &Regime, upper: &Regime) -> Result<usize, Stop> {
        let [lower_recipe, upper_recipe] = [lower, upper].map(|regime| self.recipe([(ANY_K, regime)]));
        let mut low = *lower.k.end();
        let mut high = *upper.k.start();
        'bisection: while low + 1 < high {
            let middle = low.midpoint(high);
            for k in (middle..high).take(4) {
                let lower_holds = self.counterexample(&lower_recipe, k)?.is_none();
                let upper_holds = self.counterexample(&upper_recipe, k)?.is_none();
                if lower_holds != upper_holds {
                    if lower_holds {
                        low = k;
                    } else {
                        high = k;
                    }
                    continue 'bisection;
                }
            }
            low = middle;
        }
        Ok(low)
    }

    /// A recipe for every K, with the borders between the regimes found by calling the kernel.
    fn guess(&mut self, regimes: &[Regime]) -> Option<Recipe> {
        // The last K of each regime, from the highest regime down, and then 0.
        let mut ends = vec![usize::MAX];
        for pair in regimes.windows(2) {
            ends.push(self.border(&pair[1], &pair[0]).ok()?);
        }
        ends.push(0);
        if ends.windows(2).any(|ends| ends[1] > NARROWEST_REGIME && ends[0] - ends[1] < NARROWEST_REGIME) {
            return None;
        }
        Some(self.recipe(ends.windows(2).map(|ends| ends[1] + 1..=ends[0]).zip(regimes).rev()))
    }

    fn cost_at(&self, k: usize) -> u64 {
        let factor = if self.is_square { SQUARE_COST_FACTOR } else { 1 };
        call_cost(resized(self.shape, self.is_square, k)).saturating_mul(factor)
    }

    /// The K to try a recipe at: those likeliest to refute it first, and as many as are cheap.
    fn trials_for(&self, recipe: &Recipe, seed: u64) -> Vec<Trial> {
        let first = self.shape.k;
        let affordable = (first..=NEAR_LIMIT.max(2 * first)).take_while(|&k| self.cost_at(k) <= CALL_WORK);
        let largest = affordable.last().unwrap_or(first);
        let splits = recipe.orders.iter().filter_map(SumOrder::rule).flat_map(|rule| &rule.splits);
        let block_sizes = splits.filter_map(|split| match *split {
            Split::Blocks(size) | Split::Balanced { size, .. } | Split::Halves { size, .. } => Some(size),
            Split::Parts { .. } => None,
        });
        // Lengths just over one block show how a split rounds the two halves that it makes.
        let past_blocks =
            block_sizes.flat_map(|size| [1, 0, 2, 3, 5, 9, 18, 34, 67, size - 1, size + 1].map(|past| size + past));
        let around_borders =
            recipe.patches.iter().flat_map(|patch| (0..6).map(|offset| (patch.k.start() + offset).saturating_sub(3)));
        // A K that is one less than a multiple of 128 goes through the tail of every unrolled loop.
        let longest_with_tails = largest - (largest + 1) % 128.min(largest);
        let chosen = [255, 127, 63, 1, 2, 7, longest_with_tails, 1 << largest.ilog2(), 128, 256]
            .into_iter()
            .chain(past_blocks)
            .chain(around_borders)
            .chain(3..=72)
            .chain([96, 100, 192, 384, 512, 768, 1000, 1024, 1536, 2048, 3072, 4096]);
        let random = &mut Random::new(seed, 0);
        let scattered = (0..160).map(|turn| 1 + random.below((largest >> (turn % 4)) as u64) as usize);
        let all = chosen.map(|k| Trial { k, is_random: false }).chain(scattered.map(|k| Trial { k, is_random: true }));
        let mut trials: Vec<Trial> = Vec::new();
        let mut spent = 0;
        for trial in all.filter(|trial| (1..=largest).contains(&trial.k) && trial.k != first) {
            if trials.iter().all(|earlier| earlier.k != trial.k) && spent + self.cost_at(trial.k) <= ROUND_WORK {
                spent += self.cost_at(trial.k);
                trials.push(trial);
            }
        }
        trials
    }

    /// Records a counterexample to a guess that had `regime_count` regimes, and fits the regimes again. Probing the
    /// trees at the failing K is costly, so it is done only if new rules for the known trees are not enough.
    fn learn(&mut self, failure: RecordedResults, regime_count: usize) -> Option<Vec<Regime>> {
        let shape = failure.shape;
        self.failures.push(failure);
        let regimes = self.regimes();
        // The new rules suffice if they need no more regimes, and the failing K is not in a gap between two regimes.
        let covers_failure = |regime: &Regime| regime_count == 1 || regime.k.contains(&shape.k);
        let suffices = regimes.as_ref().is_some_and(|new| new.len() <= regime_count && new.iter().any(covers_failure));
        if suffices || self.observations.iter().any(|observed| observed.k() == shape.k) {
            return regimes;
        } else if self.observations.len() == MAX_OBSERVATIONS {
            return None;
        }
        let harness = &mut KernelHarness::new(self.subject, shape, self.options).ok()?;
        let observed = ObservedTrees::observe(harness, Effort::BRIEF, &mut self.random).ok()?;
        self.observations.insert(self.observations.partition_point(|earlier| earlier.k() > shape.k), observed);
        self.regimes()
    }

    /// A recipe that has held at every K that it was tried at, or else the K that defeated the last guess.
    pub fn generalise(&mut self) -> Result<Recipe, usize> {
        let mut next_regimes = self.regimes();
        let mut last_failure = self.shape.k;
        let seed = self.random.bits();
        let mut tried = BTreeSet::new();
        'guess: while let Some(regimes) = next_regimes.take().filter(|_| self.failures.len() < MAX_FAILURES) {
            let recipe = self.guess(&regimes).ok_or(last_failure)?;
            // A new guess is checked at every K again, starting with those that no earlier guess was tried at.
            let mut trials = self.trials_for(&recipe, seed);
            trials.sort_by_key(|trial| tried.contains(&trial.k));
            let deadline = self.seconds + ROUND_SECONDS;
            let mut verified = Vec::new();
            for Trial { k, is_random } in trials {
                if is_random && self.seconds > deadline {
                    continue;
                }
                tried.insert(k);
                if let Some(failure) = self.counterexample(&recipe, k).map_err(|_| k)? {
                    next_regimes = self.learn(failure, regimes.len());
                    last_failure = k;
                    continue 'guess;
                }
                verified.push(k);
            }
            verified.sort_unstable();
            return Ok(Recipe { verified, ..recipe });
        }
        Err(last_failure)
    }

    /// Tries a recipe at `k`, and records that K in it if it holds.
    fn verify_at(&mut self, recipe: &mut Recipe, k: usize) -> bool {
        let holds = matches!(self.counterexample(recipe, k), Ok(None));
        recipe.verified.extend(holds.then_some(k));
        holds
    }

    /// Tries a recipe at ever larger K, as far as is cheap. If it fails, bisection finds a K where it holds and K + 1
    /// where it does not. The recipe is then limited to that K, and K + 1 is returned.
    pub fn extend_to_larger_k(&mut self, recipe: &mut Recipe) -> Option<usize> {
        let mut held = recipe.verified.last().map_or(self.shape.k, |&last| last.max(self.shape.k));
        let wanted: Vec<usize> = FAR_KS.into_iter().filter(|&k| k > held && self.cost_at(k) <= CALL_WORK).collect();
        let deadline = self.seconds + ROUND_SECONDS;
        let mut failed = None;
        for k in wanted {
            if self.seconds > deadline {
                break;
            } else if !self.verify_at(recipe, k) {
                failed = Some(k);
                break;
            }
            held = k;
        }
        let mut failed = failed?;
        while held + 1 < failed {
            let middle = held.midpoint(failed);
            if self.verify_at(recipe, middle) { held = middle } else { failed = middle }
        }
        recipe.patches.iter_mut().for_each(|patch| patch.k = *patch.k.start()..=held.min(*patch.k.end()));
        Some(failed)
    }
}
