//! Tiny, huge, subnormal, infinite and one-signed data, judged wherever every order gives the same result.
//!
//! The rows of A are drawn from a few lines, and so are the columns of B, so every output is judged for the cost of a
//! few sums.

use super::data::Data::{
    self, BarelyOverflowing, Cancelling, Dense, NearlyEqual, NonFinite, Short, Single, Ties, Vanishing, ZeroLines,
    ZeroLinesByNonFinite,
};
use super::data::Factor::{self, Even, Largest, Scattered, Smallest};
use super::data::Signs::{Constant, Mixed, Negative, Opposed, Positive, WithZeros};
use super::data::Size::{self, Any, Huge, Ordinary, Overflowing, Tiny};
use super::data::{Generator, Lines, PARTNERS};
use super::expected::{Expected, expected};
use super::{Auditor, compensation};
use crate::harness::{ALIGNMENT_HINT, Fault, Placement, Stop};
use crate::matrix::encode;
use lastbit_targets::Shape;

/// The multiply-adds that one sort of data may cost, beyond its least number of calls.
const BUDGET: u64 = 1 << 25;
/// About what starting a kernel on a device costs, in multiply-adds.
const LAUNCH_WORK: u64 = 1 << 18;
/// From this much work, only some rows and columns get subnormals, which slow a CPU a hundredfold.
const SLOW_WORK: u64 = 1 << 24;

/// A sort of data, its name, and the fault that it shows if every earlier one passed.
pub(super) type Probe = (Data, &'static str, &'static str);

pub(super) const FINITE: &[Probe] = &[
    (Short(Tiny, Even), "tiny", "narrow-range"),
    (Short(Huge, Even), "huge", "narrow-range"),
    (Short(Ordinary, Largest), "huge and tiny", "narrow-range"),
    (Short(Overflowing, Even), "overflowing", "wrong-overflow"),
    (Short(Ordinary, Factor::Subnormal), "subnormal", "subnormal"),
    (Short(Size::Subnormal, Even), "underflowing", "subnormal"),
    (Cancelling, "cancelling", "narrow-accumulator"),
    (NearlyEqual, "nearly cancelling", "narrow-accumulator"),
    (Single(Ordinary, Even), "ordinary", "wrong-rounding"),
    (Dense(Constant, Ordinary, Even), "constant", "wrong-result"),
    (Dense(Positive, Ordinary, Even), "positive", "wrong-result"),
    (Dense(Opposed, Ordinary, Even), "oppositely signed", "wrong-result"),
    (Dense(Negative, Ordinary, Even), "negative", "wrong-result"),
    (Dense(WithZeros, Ordinary, Even), "partly zero", "wrong-result"),
    (ZeroLines, "all-zero", "wrong-result"),
    (Dense(Mixed, Tiny, Even), "tiny", "narrow-range"),
    (Dense(Mixed, Huge, Even), "huge", "narrow-range"),
    (Dense(Positive, Huge, Largest), "huge positive", "narrow-range"),
    (Dense(Opposed, Huge, Even), "huge negative", "narrow-range"),
    (Dense(Mixed, Ordinary, Largest), "huge and tiny", "narrow-range"),
    (Dense(Mixed, Ordinary, Smallest), "huge and tiny", "narrow-range"),
    (Dense(Mixed, Any, Scattered), "widely scattered", "narrow-range"),
    (Single(Any, Scattered), "widely scattered", "narrow-range"),
    (Single(Huge, Largest), "huge", "narrow-range"),
    (Dense(Positive, Overflowing, Even), "overflowing", "wrong-overflow"),
    (Dense(Opposed, Overflowing, Even), "overflowing", "wrong-overflow"),
    (Single(Overflowing, Even), "overflowing", "wrong-overflow"),
    (BarelyOverflowing, "overflowing", "wrong-overflow"),
    (Ties(Any), "nearly tied", "wrong-rounding"),
    (Dense(Positive, Ordinary, Factor::Subnormal), "subnormal", "subnormal"),
    (Dense(Opposed, Size::Subnormal, Even), "underflowing", "subnormal"),
    (Single(Ordinary, Factor::Subnormal), "subnormal", "subnormal"),
    (Single(Size::Subnormal, Even), "underflowing", "subnormal"),
    (Ties(Size::Subnormal), "underflowing", "subnormal"),
    (Vanishing, "underflowing", "subnormal"),
];
pub(super) const NON_FINITE: &[Probe] =
    &[(NonFinite, "non-finite", "wrong-infinity"), (ZeroLinesByNonFinite, "all-zero and non-finite", "wrong-infinity")];

/// An output's row and column, its result, and what was due.
type WrongOutput = ((usize, usize), f64, Expected);

/// One call's data.
struct Case {
    lines: Lines,
    /// Where the lines' values go. None is every term; otherwise A is zero elsewhere.
    terms: Option<Vec<usize>>,
    /// The line of each row, and of each column.
    choices: [Vec<usize>; 2],
}

impl Auditor<'_, '_> {
    /// The first is near an end half of the time, and the others are often near the first.
    fn some_terms(&mut self, count: usize, turn: usize) -> Vec<usize> {
        let (k, random) = (self.rig.shape.k, &mut self.random);
        let from_end = if turn % 8 < 4 { 0 } else { (1 + turn / 8 % 16) % k };
        let mut terms =
            vec![[k - 1 - from_end, from_end].get(turn % 4).copied().unwrap_or(random.below(k as u64) as usize)];
        while terms.len() < count {
            let farthest = [2, 64, k as u64][random.below(3) as usize];
            let distance = 1 + random.below(farthest) as usize % k;
            let term = (terms[0] + if random.below(2) == 0 { distance } else { k - distance }) % k;
            terms.extend((!terms.contains(&term)).then_some(term));
        }
        terms
    }

    fn case(&mut self, data: Data, round: usize) -> Case {
        let (Shape { m, n, k }, has_b, is_dense) = (self.rig.shape, self.rig.b.is_some(), data.is_dense());
        let (is_swapped, turn) = if has_b { (round % 2 == 1, round / 2) } else { (false, round) };
        let (sides, most) = (if is_swapped { [n, m] } else { [m, n] }, if is_dense { [4, 4] } else { [48, 6] });
        let (contract, skips_zeros) = (self.contract, self.rig.harness.declared.skips_zeros);
        let counts = [0, 1].map(|side| sides[side].min(most[side]));
        let mut lines =
            Generator { contract, random: &mut self.random, k, counts, has_b, skips_zeros, turn }.draw(data);
        lines.rotate_left(usize::from(is_swapped));
        let is_slow = matches!(data, Dense(_, Size::Subnormal, _) | Dense(.., Factor::Subnormal));
        let spares_most = is_slow && self.rig.work() > SLOW_WORK;
        let choices = [(0, m), (1, n)].map(|(side, size)| {
            let count = lines[side].len();
            let choose = |place: usize| match place.min(size - 1 - place) {
                _ if size == count => place,
                4.. if spares_most && self.random.below(32) > 0 => count,
                _ => self.random.below(count as u64) as usize,
            };
            let choices: Vec<usize> = (0..size).map(choose).collect();
            lines[side].extend(choices.contains(&count).then(|| vec![0.0; k]));
            choices
        });
        let turn = if data == NonFinite { turn / PARTNERS } else { turn };
        Case { terms: (!is_dense).then(|| self.some_terms(lines[0][0].len(), turn)), lines, choices }
    }

    /// The bits of an input. A NaN may be negative or signalling, and have any payload, unless narrowing could cut that off.
    fn input_bits(&mut self, value: f64) -> u64 {
        let format = self.rig.a.format;
        if !value.is_nan() || self.contract.narrows_inputs {
            return encode(format, value);
        }
        let quiet = 1 << (format.fraction_bits() - 1);
        encode(format, self.sign() * f64::INFINITY) | [quiet, 1, 2 * quiet - 1][self.random.below(3) as usize]
    }

    fn run_case(&mut self, Case { lines: [a, b], terms, choices: [rows, columns] }: &Case) -> Result<(), Stop> {
        let Some(terms) = terms else {
            self.rig.a.fill_lines(true, a, rows);
            self.rig.b.iter_mut().for_each(|matrix| matrix.fill_lines(false, b, columns));
            return self.rig.run();
        };
        for (place, &term) in terms.iter().enumerate() {
            for (row, &line) in rows.iter().enumerate() {
                let bits = self.input_bits(a[line][place]);
                self.rig.a.set_bits(row, term, bits);
            }
            for (column, &line) in columns.iter().enumerate() {
                let bits = self.input_bits(b[line][place]);
                self.rig.b.iter_mut().for_each(|matrix| matrix.set_bits(term, column, bits));
            }
        }
        self.rig.run()?;
        self.clear_terms(terms);
        Ok(())
    }

    /// Makes every product zero.
    pub(super) fn clear(&mut self) {
        self.rig.a.fill(0.0);
        self.rig.b.iter_mut().for_each(|b| b.fill(1.0));
    }

    fn clear_terms(&mut self, terms: &[usize]) {
        let Shape { m, n, .. } = self.rig.shape;
        for &term in terms {
            (0..m).for_each(|row| self.rig.a.set_bits(row, term, 0));
            self.rig.b.iter_mut().for_each(|b| (0..n).for_each(|column| b.set(term, column, 1.0)));
        }
    }

    /// Runs the case.
    fn first_wrong(&mut self, case: &Case) -> Result<Option<WrongOutput>, Stop> {
        self.run_case(case)?;
        let (Case { lines: [a, b], choices: [rows, columns], .. }, contract) = (case, self.contract);
        let table: Vec<Vec<_>> = a.iter().map(|a| b.iter().map(|b| expected(&contract, a, b)).collect()).collect();
        for (row, results) in self.rig.c.values().chunks(columns.len()).enumerate() {
            for (column, (&result, &line)) in results.iter().zip(columns).enumerate() {
                if let Some(due) = table[rows[row]][line].filter(|due| !due.admits(result))
                    && !(due.admits_if_compensated(result, contract.output) && compensation::is_seen(self)?)
                {
                    return Ok(Some(((row, column), result, due)));
                }
            }
        }
        Ok(None)
    }

    fn describe(&self, (_, name, kind): Probe, case: &Case, output: (usize, usize), got: f64, due: f64) -> Fault {
        let [input, result] = [self.rig.a.format, self.rig.c.format].map(|format| {
            move |value: f64| match value.is_finite() {
                true => format.decimal(encode(format, value)),
                false => value.to_string(),
            }
        });
        let (a, b) = (&case.lines[0][case.choices[0][output.0]], &case.lines[1][case.choices[1][output.1]]);
        let meets_zero = a.iter().zip(b).any(|(a, b)| (*a == 0.0 || *b == 0.0) && (a * b).is_nan());
        let (kind, hint) = match kind {
            "wrong-infinity" if due.is_nan() && meets_zero => {
                ("lost-nan", "; if it means to skip zeros, add --skips-zeros")
            }
            "wrong-infinity" if due.is_nan() => ("lost-nan", ""),
            "wrong-infinity" if due.is_finite() && got.is_nan() => ("stray-nan", ""),
            "subnormal" if !self.contract.flushes && (got == 0.0 || got.abs() < due.abs() && case.terms.is_none()) => {
                ("flushed", "; if it means to flush subnormals to zero, add --allow ftz")
            }
            "wrong-rounding" if !((got - due).abs() <= due.abs() / 16.0) => ("wrong-result", ""),
            "subnormal" => ("wrong-subnormal", ""),
            "narrow-accumulator" => (kind, "; if its products or sums are meant to be narrow, declare --accumulator"),
            _ => (kind, ""),
        };
        let product = |(place, term): (usize, &usize)| match self.rig.b {
            Some(_) => format!("{} * {} (term {term})", input(a[place]), input(b[place])),
            None => format!("{} (term {term})", input(a[place])),
        };
        let sum = case.terms.as_ref().map(|terms| {
            let shown = terms.iter().enumerate().filter(|&(place, _)| place == 0 || a[place] * b[place] != 0.0);
            format!(", the sum of {}", shown.map(product).collect::<Vec<_>>().join(" and "))
        });
        let sum =
            sum.unwrap_or_else(|| match a.iter().zip(b).position(|(a, b)| !(a * b).is_finite() && due.is_nan()) {
                Some(term) => format!(", a sum that has {}", product((term, &term))),
                None => format!(", a sum that starts with {}", product((0, &0))),
            });
        let evidence = format!("on {name} data it gives {} for {}{sum}{hint}", result(got), result(due));
        Fault::new(kind, evidence).at(output, case.terms.as_ref().map(|terms| terms[0]))
    }

    fn rounds_of(&self, data: Data) -> usize {
        let Shape { m, n, .. } = self.rig.shape;
        let (least, most) = match data {
            Dense(.., Factor::Subnormal) => (2, 16),
            Dense(_, Any, _) => (2, 64),
            Dense(..) => (1, 8),
            Short(_, Even) => (1, 8),
            Short(..) | BarelyOverflowing => (2, 8),
            Vanishing => (2, 128),
            ZeroLines | ZeroLinesByNonFinite => (4, 12),
            NonFinite if m.max(n) < 8 => (36, 2048),
            NonFinite => (18, 2048),
            _ if m.max(n) < 8 => (16, 2048),
            _ => (4, 2048),
        };
        // Drawing and judging a term of dense data costs about as much as 256 of the kernel's.
        let drawing = if data.is_dense() { 256 * (m + n).min(8) * self.rig.shape.k } else { 1 << 13 };
        let launch = if self.rig.kernel().backend().is_some() { LAUNCH_WORK } else { 0 };
        ((BUDGET / (self.rig.work() + launch + drawing as u64)) as usize).clamp(least, most)
    }
}

pub(super) fn probe(auditor: &mut Auditor, probes: &[Probe]) -> Result<(), Stop> {
    for (index, &probe @ (data, ..)) in probes.iter().enumerate() {
        auditor.clear();
        let (rounds, mut placement) = (auditor.rounds_of(data), Placement::ALIGNED);
        for round in 0..rounds {
            // Code for unaligned buffers may have faults of its own, so about half of the calls go to it.
            if round % rounds.div_ceil(8) == 0 && auditor.rig.may_shift() {
                let is_shifted = (index + round / rounds.div_ceil(8)).count_ones() % 2 == 1;
                placement =
                    if is_shifted { auditor.rig.random_shifts(&mut auditor.random) } else { Placement::ALIGNED };
            }
            auditor.rig.place(placement);
            let case = auditor.case(data, round);
            let Some((output, got, due)) = auditor.first_wrong(&case)? else { continue };
            let mut fault = auditor.describe(probe, &case, output, got, due.value);
            auditor.rig.place(Placement::ALIGNED);
            if placement != Placement::ALIGNED && auditor.first_wrong(&case)?.is_none() {
                fault.evidence += &format!("; that was on unaligned buffers, and {ALIGNMENT_HINT}");
            }
            return Err(fault.into());
        }
    }
    auditor.rig.place(Placement::ALIGNED);
    Ok(())
}
