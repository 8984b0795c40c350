//! Small integers, whose sum is exact in any order, show a term that is dropped, doubled or misplaced.

use super::Auditor;
use crate::harness::{Fault, Stop};
use lastbit_float::vectorised;
use lastbit_targets::Shape;
use std::ops::Range;

/// Fresh data hides a misplaced term, or two faults that cancel, half of the time at worst.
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

    fn set(&self, auditor: &mut Auditor, terms: Range<usize>, is_on: bool) {
        for row in 0..self.shape.m {
            terms.clone().for_each(|term| {
                auditor.rig.a.set(row, term, if is_on { self.a[row * self.shape.k + term].into() } else { 0.0 })
            });
        }
    }

    /// Calls the kernel with A zero outside `terms`.
    fn run(&self, auditor: &mut Auditor, terms: Range<usize>) -> Result<(), Stop> {
        self.set(auditor, terms.clone(), true);
        auditor.rig.run()?;
        self.set(auditor, terms, false);
        Ok(())
    }

    /// The outputs that are not the sum of `terms`.
    fn wrong_outputs(&self, auditor: &Auditor, terms: Range<usize>) -> Vec<(usize, usize)> {
        let (Shape { m, n, k }, mut wrong) = (self.shape, Vec::new());
        let mut sums = vec![0; n];
        for row in 0..m {
            let (sums, terms) = (&mut sums[..], terms.clone());
            sums.fill(0);
            let into = &mut *sums;
            vectorised!(auditor.level, {
                for term in terms {
                    let factor = self.a[row * k + term];
                    into.iter_mut().zip(&self.b[term * n..][..n]).for_each(|(sum, b)| *sum += factor * b);
                }
            });
            wrong.extend(
                (0..n)
                    .filter(|&column| auditor.rig.c.get(row, column) != f64::from(sums[column]))
                    .map(|column| (row, column)),
            );
        }
        wrong
    }

    /// Halves `terms` for as long as one half alone is still wrong at `output`.
    fn diagnose(
        &self,
        auditor: &mut Auditor,
        mut terms: Range<usize>,
        output: (usize, usize),
        others: &str,
    ) -> Result<Fault, Stop> {
        let mut look = |terms: Range<usize>| {
            self.run(auditor, terms.clone())?;
            Ok::<_, Stop>((
                auditor.rig.c.get(output.0, output.1),
                f64::from(terms.map(|term| self.term(output, term)).sum::<i32>()),
            ))
        };
        let (with_none, _) = look(0..0)?;
        if with_none != 0.0 {
            let evidence = format!("it gives {with_none} where every term is zero{others}");
            return Ok(Fault::new("wrong-result", evidence).at(output, None));
        }
        'halving: while terms.len() > 1 {
            let middle = terms.start + terms.len() / 2;
            for half in [terms.start..middle, middle..terms.end] {
                let (got, want) = look(half.clone())?;
                if got != want {
                    terms = half;
                    continue 'halving;
                }
            }
            let ((got, want), Range { start, end }) = (look(terms.clone())?, &terms);
            let evidence = format!(
                "terms {start} to {} give {got} for {want}, though each half of them alone is right{others}",
                end - 1
            );
            let kind = if got == want { "not-deterministic" } else { "narrow-accumulator" };
            return Ok(Fault::new(kind, evidence).at(output, None));
        }
        let (got, want) = look(terms.clone())?;
        let (kind, words) = match got / want {
            1.0 => ("not-deterministic", "was wrong once and then right, on the same data".to_owned()),
            0.0 => ("dropped-term", "is dropped".to_owned()),
            2.0 => ("doubled-term", "is added twice".to_owned()),
            _ => (
                "misplaced-term",
                format!("alone gives {got} for {want}, as if an index, --layout or --abi were wrong"),
            ),
        };
        Ok(Fault::new(kind, format!("term {} {words}{others}", terms.start)).at(output, Some(terms.start)))
    }
}

pub(super) fn counted(auditor: &mut Auditor) -> Result<(), Stop> {
    let shape @ Shape { m, n, k } = auditor.rig.shape;
    // Every whole number up to this is exact in every format on the way, and no sum of magnitudes exceeds it.
    let exact = 1usize << auditor.contract.results().precision.min(24);
    let largest = (exact / k).isqrt().clamp(1, 15);
    let window = exact / (largest * largest);
    // A fault may keep to one output, so many outputs are no substitute for many rounds, unless they are costly.
    let rounds = ((1 << 31) / (m * n).saturating_mul(k).saturating_mul(k.div_ceil(window)).max(32 * (m + n) * k))
        .clamp(3, TRIES);
    for _ in 0..rounds {
        let mut draw = |count: usize| {
            (0..count).map(|_| (auditor.sign() * (1 + auditor.random.below(largest as u64)) as f64) as i32).collect()
        };
        let mut integers = Integers { a: draw(m * k), b: draw(k * n), shape };
        match &mut auditor.rig.b {
            Some(b) => b.fill_with(|term, column| integers.b[term * n + column].into()),
            None => integers.b.fill(1),
        }
        auditor.rig.a.fill(0.0);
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
