//! Small integers, whose sum is exact in any order, show a term that is dropped, doubled or misplaced.

use super::{Auditor, random_sign};
use crate::harness::{Fault, Stop};
use lastbit_error::{Message, message};
use lastbit_float::vectorised;
use lastbit_schema::FaultKind;
use lastbit_targets::Shape;
use std::ops::Range;

/// The most rounds. Each round misses a misplaced term, or two faults that cancel, at most half of the time.
const TRIES: usize = 32;

/// A and B by rows. No element is zero.
struct Integers {
    a: Vec<i32>,
    b: Vec<i32>,
    shape: Shape,
}

impl Integers {
    fn term(&self, (row, column): (usize, usize), term: usize) -> i32 {
        self.a[row * self.shape.k + term] * self.b[term * self.shape.n + column]
    }

    /// Writes these terms of A to the kernel's buffer, or else zeros in their place.
    fn set(&self, auditor: &mut Auditor, terms: Range<usize>, is_on: bool) {
        for row in 0..self.shape.m {
            terms.clone().for_each(|term| {
                auditor.harness.a.set(row, term, if is_on { self.a[row * self.shape.k + term].into() } else { 0.0 })
            });
        }
    }

    /// Calls the kernel with A zero outside `terms`.
    fn run(&self, auditor: &mut Auditor, terms: Range<usize>) -> Result<(), Stop> {
        self.set(auditor, terms.clone(), true);
        auditor.harness.run()?;
        self.set(auditor, terms, false);
        Ok(())
    }

    /// The outputs that are not the sum of `terms`.
    fn wrong_outputs(&self, auditor: &Auditor, terms: Range<usize>) -> Vec<(usize, usize)> {
        let Shape { m, n, k } = self.shape;
        let mut wrong = Vec::new();
        let mut sums = vec![0; n];
        for row in 0..m {
            let terms = terms.clone();
            sums.fill(0);
            let into = &mut sums[..];
            vectorised!(auditor.level, {
                for term in terms {
                    let factor = self.a[row * k + term];
                    into.iter_mut().zip(&self.b[term * n..][..n]).for_each(|(sum, b)| *sum += factor * b);
                }
            });
            wrong.extend(
                (0..n)
                    .filter(|&column| auditor.harness.c.get(row, column) != f64::from(sums[column]))
                    .map(|column| (row, column)),
            );
        }
        wrong
    }

    /// Finds the term at fault by bisection: it halves `terms` for as long as one half alone is still wrong at
    /// `output`. `others` is text about the other outputs, to append to the evidence.
    fn diagnose(
        &self,
        auditor: &mut Auditor,
        mut terms: Range<usize>,
        output: (usize, usize),
        others: &str,
    ) -> Result<Fault, Stop> {
        // What the kernel gives with only these terms, and what it should.
        let mut try_terms = |terms: Range<usize>| {
            self.run(auditor, terms.clone())?;
            Ok::<_, Stop>((
                auditor.harness.c.get(output.0, output.1),
                f64::from(terms.map(|term| self.term(output, term)).sum::<i32>()),
            ))
        };
        let (with_none, _) = try_terms(0..0)?;
        if with_none != 0.0 {
            let evidence = format!("it gives {with_none} where every term is zero{others}");
            return Ok(Fault::new(FaultKind::WrongResult, evidence).at(output, None));
        }
        'halving: while terms.len() > 1 {
            let middle = terms.start + terms.len() / 2;
            for half in [terms.start..middle, middle..terms.end] {
                let (actual, expected) = try_terms(half.clone())?;
                if actual != expected {
                    terms = half;
                    continue 'halving;
                }
            }
            let (actual, expected) = try_terms(terms.clone())?;
            let Range { start, end } = terms;
            let evidence = format!(
                "terms {start} to {} give {actual} for {expected}, though each half of them alone is right{others}",
                end - 1
            );
            let kind = if actual == expected { FaultKind::NotDeterministic } else { FaultKind::NarrowAccumulator };
            return Ok(Fault::new(kind, evidence).at(output, None));
        }
        let (actual, expected) = try_terms(terms.clone())?;
        let (kind, words): (_, Message) = match actual / expected {
            1.0 => (FaultKind::NotDeterministic, "was wrong once and then right, on the same data".into()),
            0.0 => (FaultKind::DroppedTerm, "is dropped".into()),
            2.0 => (FaultKind::DoubledTerm, "is added twice".into()),
            _ => (
                FaultKind::MisplacedTerm,
                message!("alone gives {} for {}, as if an index, <layout> or <abi> were wrong", actual, expected),
            ),
        };
        Ok(Fault::new(kind, message!("term {} {}{}", terms.start, words, others)).at(output, Some(terms.start)))
    }
}

pub(super) fn check(auditor: &mut Auditor) -> Result<(), Stop> {
    let shape @ Shape { m, n, k } = auditor.harness.shape;
    // Every whole number up to `exact` fits the accumulator and the output. Factors are at most `largest`, so that no
    // sum of magnitudes in one window exceeds it.
    let exact = 1usize << auditor.contract.results().precision.min(24);
    let largest = (exact / k).isqrt().clamp(1, 15);
    // A long sum is tried this many terms at a time.
    let window = exact / (largest * largest);
    // A fault may affect only one output, so having many outputs is no reason for fewer rounds. Only cost is.
    let round_cost = (m * n).saturating_mul(k).saturating_mul(k.div_ceil(window)).max(32 * (m + n) * k);
    let rounds = ((1 << 31) / round_cost).clamp(3, TRIES);
    for _ in 0..rounds {
        let mut draw = |count: usize| {
            (0..count)
                .map(|_| (random_sign(&mut auditor.random) * (1 + auditor.random.below(largest as u64)) as f64) as i32)
                .collect()
        };
        let mut integers = Integers { a: draw(m * k), b: draw(k * n), shape };
        match &mut auditor.harness.b {
            Some(b) => b.fill_with(|term, column| integers.b[term * n + column].into()),
            None => integers.b.fill(1),
        }
        auditor.harness.a.fill(0.0);
        for terms in (0..k).step_by(window).map(|start| start..k.min(start + window)) {
            integers.run(auditor, terms.clone())?;
            let wrong = integers.wrong_outputs(auditor, terms.clone());
            if let Some(&first) = wrong.first() {
                let others =
                    if m * n > 1 { format!("; {} of {} outputs are wrong", wrong.len(), m * n) } else { String::new() };
                return Err(integers.diagnose(auditor, terms, first, &others)?.into());
            }
        }
    }
    Ok(())
}
