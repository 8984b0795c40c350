//! From one K to many: guess a rule, try it at other K, and learn from each that it fails at.

use super::classes::Classes;
use super::fit;
use super::sighting::{Evidence, Sighting, explain};
use super::trace::Map;
use super::verify::{Effort, Trials, hold};
use crate::harness::{Harness, Stop};
use crate::recipe::arithmetic::Arithmetic;
use crate::recipe::rule::Split;
use crate::recipe::{ANY_K, Order, Patch, Recipe, Way, resized};
use crate::rig::{Rig, work};
use lastbit_float::Random;
use lastbit_targets::{KernelSubject, Operation, Shape};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

/// A library may switch to other code for small products.
const MAX_REGIMES: usize = 4;
const MAX_SIGHTINGS: usize = 12;
const MAX_FAILURES: usize = 30;
/// Past this K, orders that hold for fewer K than this are a path for special sizes, of which there will be more.
const NARROWEST_REGIME: usize = 8;
/// Other K are tried up to here, and to twice the first.
const FAR: usize = 10_000;
/// A finished rule is then tried at these, past the sizes where libraries turn to threads.
const FARTHER: [usize; 9] = [10_001, 12_000, 16_385, 20_001, 32_769, 50_001, 65_537, 100_001, 131_073];
/// The most work in one call at a larger K than the first, and in one round of the K that are tried.
const CALL_WORK: u64 = 5 << 29;
const ROUND_WORK: u64 = 3 << 32;
/// The time in the kernel after which a round tries no more K at random, and a finished rule no larger K.
const ROUND_SECONDS: f64 = 1.0;
/// A kernel of one size is often a plain loop, and its work grows as the cube.
const SQUARE_THRIFT: u64 = 16;

/// Rules for the K between some sightings.
struct Regime {
    k: RangeInclusive<usize>,
    classes: Classes,
    /// One for each class.
    orders: Vec<Order>,
}

pub(super) struct Learner<'a, 'b> {
    subject: &'a mut KernelSubject<'b>,
    harness: Harness<'a>,
    random: Random,
    shape: Shape,
    is_square: bool,
    arithmetic: Arithmetic,
    /// By K, the largest first.
    sightings: Vec<Sighting>,
    /// Results that an earlier guess did not give.
    failures: Vec<Trials>,
    /// The time that the kernel has taken at other K.
    seconds: f64,
}

/// `orders` in the patches of `classes`, added to a recipe.
pub(super) fn include(recipe: &mut Recipe, k: &RangeInclusive<usize>, classes: &Classes, orders: &[Order]) {
    let merged = Classes::new(
        classes.shape,
        classes
            .of
            .iter()
            .map(|&class| u64::from(class))
            .map({
                let firsts: Vec<u64> =
                    orders.iter().map(|order| orders.iter().position(|own| own == order).unwrap_or(0) as u64).collect();
                move |class| firsts[class as usize]
            })
            .collect(),
    );
    let mut places = Vec::new();
    for &flat in &merged.firsts {
        let order = &orders[usize::from(classes.of[flat])];
        places.push(recipe.orders.iter().position(|own| own == order).unwrap_or(recipe.orders.len()));
        recipe.orders.extend((!recipe.orders.contains(order)).then(|| order.clone()));
    }
    recipe.patches.extend(merged.patches().into_iter().map(|patch| Patch {
        k: k.clone(),
        order: places[patch.order],
        ..patch
    }));
}

impl<'a, 'b> Learner<'a, 'b> {
    pub fn new(
        subject: &'a mut KernelSubject<'b>,
        harness: Harness<'a>,
        random: Random,
        arithmetic: Arithmetic,
        first: Sighting,
    ) -> Self {
        let (shape, is_square) = (first.trials.shape, subject.operation == Operation::Square);
        Learner {
            subject,
            harness,
            random,
            shape,
            is_square,
            arithmetic,
            sightings: vec![first],
            failures: Vec::new(),
            seconds: 0.0,
        }
    }

    /// A rule for outputs that were in one class of each sighting.
    pub fn rule_for(&self, sightings: &[Sighting], classes: &[usize], failures: Vec<Evidence>) -> Option<Order> {
        // An interrupt ends the search.
        (self.harness.watch)(None).ok()?;
        let product_bits =
            (self.subject.operation != Operation::Sum).then(|| 2 * self.arithmetic.factors().precision());
        let each = || sightings.iter().zip(classes);
        let maps: Vec<Map> = each().map(|(sighting, &class)| Map::new(&sighting.trees[class], product_bits)).collect();
        let evidence: Vec<Evidence> =
            failures.into_iter().chain(each().map(|(sighting, &class)| sighting.evidence(class))).collect();
        let maps: Vec<&Map> = maps.iter().collect();
        fit::rules(&maps, self.arithmetic.sums)
            .find_map(|rule| explain(Way::Rule(rule), &self.arithmetic, &evidence, self.subject.kernel.takes_scale()))
    }

    pub fn first(&self) -> &[Sighting] {
        &self.sightings
    }

    /// Rules that hold for these sightings, and for the failures at `reach`.
    fn regime(&self, sightings: &[Sighting], reach: &RangeInclusive<usize>) -> Option<Regime> {
        // Outputs are alike only if they were at every K. Those of squares cannot be matched up.
        if self.is_square && sightings.iter().any(|sighting| sighting.trees.len() > 1) {
            return None;
        }
        let (shape, place) = (sightings[0].trials.shape, |flat: usize| if self.is_square { 0 } else { flat });
        let mut keys = vec![0u64; shape.m * shape.n];
        for sighting in sightings.iter().filter(|sighting| sighting.trees.len() > 1) {
            keys.iter_mut()
                .zip(&sighting.classes.of)
                .for_each(|(key, &class)| *key = Random::new(*key, class.into()).bits());
        }
        let classes = Classes::new(shape, keys);
        let order = |&flat: &usize| {
            let of = &classes.of;
            let failures = self.failures.iter().filter(|trials| reach.contains(&trials.shape.k));
            let failures =
                failures.map(|trials| -> Evidence { (trials, Box::new(move |other| of[place(other)] == of[flat])) });
            let own: Vec<usize> =
                sightings.iter().map(|sighting| usize::from(sighting.classes.of[place(flat)])).collect();
            self.rule_for(sightings, &own, failures.collect())
        };
        let orders = classes.firsts.iter().map(order).collect::<Option<_>>()?;
        Some(Regime { k: sightings[sightings.len() - 1].k()..=sightings[0].k(), classes, orders })
    }

    /// As few regimes as explain all that has been seen, from the largest K down.
    fn regimes(&self) -> Option<Vec<Regime>> {
        let (mut regimes, mut rest) = (Vec::new(), &self.sightings[..]);
        while !rest.is_empty() && regimes.len() < MAX_REGIMES {
            let (used, regime) = (1..=rest.len()).rev().find_map(|used| {
                let (lowest, highest) = (
                    if used == rest.len() { 1 } else { rest[used - 1].k() },
                    if regimes.is_empty() { usize::MAX } else { rest[0].k() },
                );
                Some((used, self.regime(&rest[..used], &(lowest..=highest))?))
            })?;
            regimes.push(regime);
            rest = &rest[used..];
        }
        rest.is_empty().then_some(regimes)
    }

    fn recipe<'r>(&self, regimes: impl Iterator<Item = (RangeInclusive<usize>, &'r Regime)>) -> Recipe {
        let mut recipe = Recipe::new(self.arithmetic, Vec::new(), Vec::new());
        regimes.for_each(|(k, regime)| include(&mut recipe, &k, &regime.classes, &regime.orders));
        Recipe { shape: Some(self.shape), is_square: self.is_square, ..recipe }
    }

    /// The results at `k`, if they are not the recipe's.
    fn refutation(&mut self, recipe: &Recipe, k: usize) -> Result<Option<Trials>, Stop> {
        let rig = &mut Rig::new(self.subject, resized(self.shape, self.is_square, k), self.harness)?;
        let (trials, difference) = hold(recipe, rig, Effort::OTHER_K, &mut self.random)?;
        self.seconds += rig.seconds();
        Ok(difference.map(|_| trials))
    }

    /// The last K of the lower regime, by bisection. Where both hold, or neither, it looks at the next K.
    fn border(&mut self, lower: &Regime, upper: &Regime) -> Result<usize, Stop> {
        let recipes = [lower, upper].map(|regime| self.recipe([(ANY_K, regime)].into_iter()));
        let (mut low, mut high) = (*lower.k.end(), *upper.k.start());
        while low + 1 < high {
            let (middle, mut verdict) = (low.midpoint(high), None);
            for k in (middle..high).take(4) {
                let (lower_holds, upper_holds) =
                    (self.refutation(&recipes[0], k)?.is_none(), self.refutation(&recipes[1], k)?.is_none());
                verdict = (lower_holds != upper_holds).then_some((k, lower_holds));
                if verdict.is_some() {
                    break;
                }
            }
            (low, high) = match verdict.unwrap_or((middle, true)) {
                (k, true) => (k, high),
                (k, false) => (low, k),
            };
        }
        Ok(low)
    }

    fn guess(&mut self, regimes: &[Regime]) -> Option<Recipe> {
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

    fn work(&self, k: usize) -> u64 {
        work(resized(self.shape, self.is_square, k)).saturating_mul(if self.is_square { SQUARE_THRIFT } else { 1 })
    }

    /// The K to try a recipe at: the most telling first, as many as are cheap. Each says whether it was drawn at random.
    fn trials_for(&self, recipe: &Recipe, seed: u64) -> Vec<(usize, bool)> {
        let (first, random) = (self.shape.k, &mut Random::new(seed, 0));
        let work = |k: usize| self.work(k);
        let far = (first..=FAR.max(2 * first)).take_while(|&k| work(k) <= CALL_WORK).last().unwrap_or(first);
        let splits = recipe
            .orders
            .iter()
            .flat_map(|order| if let Way::Rule(rule) = &order.way { &rule.splits[..] } else { &[] });
        let sizes = splits.filter_map(|split| match *split {
            Split::Blocks(size) | Split::Balanced { size, .. } | Split::Halves { size, .. } => Some(size),
            Split::Parts { .. } => None,
        });
        // Just past a block, the halves of each length show how they are rounded.
        let edges = sizes.flat_map(|size| [1, 0, 2, 3, 5, 9, 18, 34, 67, size - 1, size + 1].map(|past| size + past));
        let borders =
            recipe.patches.iter().flat_map(|patch| (0..6).map(|place| (patch.k.start() + place).saturating_sub(3)));
        let telling = [255, 127, 63, 1, 2, 7, far - (far + 1) % 128.min(far), 1 << far.ilog2(), 128, 256]
            .into_iter()
            .chain(edges)
            .chain(borders)
            .chain(3..=72)
            .chain([96, 100, 192, 384, 512, 768, 1000, 1024, 1536, 2048, 3072, 4096]);
        let scattered: Vec<usize> =
            (0..160).map(|turn| 1 + random.below((far >> (turn % 4)) as u64) as usize).collect();
        let (mut spent, mut chosen) = (0u64, Vec::new());
        let all = telling.map(|k| (k, false)).chain(scattered.into_iter().map(|k| (k, true)));
        for (k, is_random) in all.filter(|&(k, _)| (1..=far).contains(&k) && k != first) {
            if !chosen.iter().any(|&(own, _)| own == k) && spent + work(k) <= ROUND_WORK {
                spent += work(k);
                chosen.push((k, is_random));
            }
        }
        chosen
    }

    /// Regimes that give these results too. It looks at the trees there only if it must.
    fn learn(&mut self, failure: Trials, known: usize) -> Option<Vec<Regime>> {
        let (shape, is_inside) = (failure.shape, |regime: &Regime, k: usize| known == 1 || regime.k.contains(&k));
        self.failures.push(failure);
        let regimes = self.regimes();
        let suffices =
            regimes.as_ref().is_some_and(|new| new.len() <= known && new.iter().any(|own| is_inside(own, shape.k)));
        if suffices || self.sightings.iter().any(|sighting| sighting.k() == shape.k) {
            return regimes;
        }
        let rig =
            &mut Rig::new(self.subject, shape, self.harness).ok().filter(|_| self.sightings.len() < MAX_SIGHTINGS)?;
        let sighting = Sighting::take(rig, Effort::BRIEF, &mut self.random).ok()?;
        self.sightings.insert(self.sightings.partition_point(|own| own.k() > shape.k), sighting);
        self.regimes()
    }

    /// A recipe that has held at every K that it was tried at, or else the K that defeated the last guess.
    pub fn generalise(&mut self) -> Result<Recipe, usize> {
        let (mut regimes, mut last, seed) = (self.regimes(), self.shape.k, self.random.bits());
        // A new guess must hold afresh everywhere, but goes first to the K that no guess has been tried at.
        let mut tried = BTreeSet::new();
        'guess: while let Some(own) = regimes.take().filter(|_| self.failures.len() < MAX_FAILURES) {
            let recipe = self.guess(&own).ok_or(last)?;
            let mut wanted = self.trials_for(&recipe, seed);
            wanted.sort_by_key(|(k, _)| tried.contains(k));
            let (mut verified, deadline) = (Vec::new(), self.seconds + ROUND_SECONDS);
            for (k, is_random) in wanted {
                if is_random && self.seconds > deadline {
                    continue;
                }
                tried.insert(k);
                if let Some(failure) = self.refutation(&recipe, k).map_err(|_| k)? {
                    (regimes, last) = (self.learn(failure, own.len()), k);
                    continue 'guess;
                }
                verified.push(k);
            }
            verified.sort_unstable();
            return Ok(Recipe { verified, ..recipe });
        }
        Err(last)
    }

    /// Tries a recipe at ever larger K, as far as is cheap. If it fails at one, it is cut off where bisection finds it
    /// to stop holding, and the next K is given.
    pub fn extend(&mut self, recipe: &mut Recipe) -> Option<usize> {
        let mut held = recipe.verified.last().map_or(self.shape.k, |&last| last.max(self.shape.k));
        let wanted: Vec<usize> = FARTHER.into_iter().filter(|&k| k > held && self.work(k) <= CALL_WORK).collect();
        let (mut wanted, mut failed) = (wanted.into_iter(), None::<usize>);
        let deadline = self.seconds + ROUND_SECONDS;
        while let Some(k) = failed.map_or_else(
            || wanted.next().filter(|_| self.seconds <= deadline),
            |failed| Some(held.midpoint(failed)).filter(|&k| k > held),
        ) {
            if let Ok(None) = self.refutation(recipe, k) {
                recipe.verified.push(k);
                held = k;
            } else {
                failed = Some(k);
            }
        }
        let failed = failed?;
        recipe.patches.iter_mut().for_each(|patch| patch.k = *patch.k.start()..=held.min(*patch.k.end()));
        Some(failed)
    }
}
