//! Tiny, huge, subnormal, infinite and one-signed data, judged wherever every order gives the same result.
//!
//! Each row of A is a copy of one of a few *lines* of data, and so is each column of B. So every output is judged for
//! the cost of computing a few sums.

use super::expected::{Expected, expected};
use super::patterns::Factor::{self, Even, Largest, Scattered, Smallest};
use super::patterns::Pattern::{
    self, BarelyOverflowing, Cancelling, Dense, NearlyEqual, NonFinite, Short, Single, Ties, Vanishing, ZeroLines,
    ZeroLinesByNonFinite,
};
use super::patterns::Signs::{Constant, Mixed, Negative, Opposed, Positive, WithZeros};
use super::patterns::Size::{self, Any, Huge, Ordinary, Overflowing, Tiny};
use super::patterns::{Generator, PARTNERS, Pair};
use super::{Auditor, compensation, random_sign};
use crate::harness::{Fault, Placement, Stop, alignment_hint};
use lastbit_array::nearest_bits;
use lastbit_error::{Message, message};
use lastbit_float::Format;
use lastbit_schema::FaultKind;
use lastbit_targets::Shape;

/// The limit on one probe's multiply-adds, unless its minimum number of calls needs more.
const BUDGET: u64 = 1 << 25;
/// About what starting a kernel on a device costs, in multiply-adds.
const LAUNCH_WORK: u64 = 1 << 18;
/// From this much work, only some rows and columns get subnormals, which slow a CPU a hundredfold.
const SLOW_WORK: u64 = 1 << 24;

#[derive(Clone, Copy)]
pub(super) struct Probe {
    pattern: Pattern,
    /// What the evidence calls it, before the word "data".
    name: &'static str,
    /// The fault that it shows, given that every earlier probe passed.
    shows: FaultKind,
}

const fn probe(pattern: Pattern, name: &'static str, shows: FaultKind) -> Probe {
    Probe { pattern, name, shows }
}

pub(super) const FINITE: &[Probe] = &[
    probe(Short(Tiny, Even), "tiny", FaultKind::NarrowRange),
    probe(Short(Huge, Even), "huge", FaultKind::NarrowRange),
    probe(Short(Ordinary, Largest), "huge and tiny", FaultKind::NarrowRange),
    probe(Short(Overflowing, Even), "overflowing", FaultKind::WrongOverflow),
    probe(Short(Ordinary, Factor::Subnormal), "subnormal", FaultKind::WrongSubnormal),
    probe(Short(Size::Subnormal, Even), "underflowing", FaultKind::WrongSubnormal),
    probe(Cancelling, "cancelling", FaultKind::NarrowAccumulator),
    probe(NearlyEqual, "nearly cancelling", FaultKind::NarrowAccumulator),
    probe(Single(Ordinary, Even), "ordinary", FaultKind::WrongRounding),
    probe(Dense(Constant, Ordinary, Even), "constant", FaultKind::WrongResult),
    probe(Dense(Positive, Ordinary, Even), "positive", FaultKind::WrongResult),
    probe(Dense(Opposed, Ordinary, Even), "oppositely signed", FaultKind::WrongResult),
    probe(Dense(Negative, Ordinary, Even), "negative", FaultKind::WrongResult),
    probe(Dense(WithZeros, Ordinary, Even), "partly zero", FaultKind::WrongResult),
    probe(ZeroLines, "all-zero", FaultKind::WrongResult),
    probe(Dense(Mixed, Tiny, Even), "tiny", FaultKind::NarrowRange),
    probe(Dense(Mixed, Huge, Even), "huge", FaultKind::NarrowRange),
    probe(Dense(Positive, Huge, Largest), "huge positive", FaultKind::NarrowRange),
    probe(Dense(Opposed, Huge, Even), "huge negative", FaultKind::NarrowRange),
    probe(Dense(Mixed, Ordinary, Largest), "huge and tiny", FaultKind::NarrowRange),
    probe(Dense(Mixed, Ordinary, Smallest), "huge and tiny", FaultKind::NarrowRange),
    probe(Dense(Mixed, Any, Scattered), "widely scattered", FaultKind::NarrowRange),
    probe(Single(Any, Scattered), "widely scattered", FaultKind::NarrowRange),
    probe(Single(Huge, Largest), "huge", FaultKind::NarrowRange),
    probe(Dense(Positive, Overflowing, Even), "overflowing", FaultKind::WrongOverflow),
    probe(Dense(Opposed, Overflowing, Even), "overflowing", FaultKind::WrongOverflow),
    probe(Single(Overflowing, Even), "overflowing", FaultKind::WrongOverflow),
    probe(BarelyOverflowing, "overflowing", FaultKind::WrongOverflow),
    probe(Ties(Any), "nearly tied", FaultKind::WrongRounding),
    probe(Dense(Positive, Ordinary, Factor::Subnormal), "subnormal", FaultKind::WrongSubnormal),
    probe(Dense(Opposed, Size::Subnormal, Even), "underflowing", FaultKind::WrongSubnormal),
    probe(Single(Ordinary, Factor::Subnormal), "subnormal", FaultKind::WrongSubnormal),
    probe(Single(Size::Subnormal, Even), "underflowing", FaultKind::WrongSubnormal),
    probe(Ties(Size::Subnormal), "underflowing", FaultKind::WrongSubnormal),
    probe(Vanishing, "underflowing", FaultKind::WrongSubnormal),
];
pub(super) const NON_FINITE: &[Probe] = &[
    probe(NonFinite, "non-finite", FaultKind::WrongInfinity),
    probe(ZeroLinesByNonFinite, "all-zero and non-finite", FaultKind::WrongInfinity),
];

/// The data of one input.
struct InputLines {
    lines: Vec<Vec<f64>>,
    /// The line that each row of A, or each column of B, is a copy of.
    choices: Vec<usize>,
}

/// One call's data.
struct Case {
    a: InputLines,
    b: InputLines,
    /// For short lines: the term index that each of their values goes to, with A zero at all other terms. None if the
    /// lines have all K terms.
    terms: Option<Vec<usize>>,
}

struct WrongOutput {
    row: usize,
    column: usize,
    actual: f64,
    expected: f64,
}

impl Auditor<'_, '_> {
    /// Picks `count` distinct term indexes. The first is near an end of K on half of the turns, and the others are
    /// often near the first.
    fn some_terms(&mut self, count: usize, turn: usize) -> Vec<usize> {
        let k = self.harness.shape.k;
        let random = &mut self.random;
        let from_end = if turn % 8 < 4 { 0 } else { (1 + turn / 8 % 16) % k };
        let anywhere = random.below(k as u64) as usize;
        let first = match turn % 4 {
            0 => k - 1 - from_end,
            1 => from_end,
            _ => anywhere,
        };
        let mut terms = vec![first];
        while terms.len() < count {
            let farthest = [2, 64, k as u64][random.below(3) as usize];
            let distance = 1 + random.below(farthest) as usize % k;
            let term = (first + if random.below(2) == 0 { distance } else { k - distance }) % k;
            terms.extend((!terms.contains(&term)).then_some(term));
        }
        terms
    }

    /// Assigns one of `lines` to each of `count` rows or columns. With `is_mostly_zero`, most that are not within four
    /// of an edge get a line of zeros instead.
    fn deal(&mut self, mut lines: Vec<Vec<f64>>, count: usize, is_mostly_zero: bool) -> InputLines {
        let zeros = lines.len();
        let choose = |index: usize| {
            let is_near_edge = index.min(count - 1 - index) < 4;
            if count == lines.len() {
                index
            } else if is_mostly_zero && !is_near_edge && self.random.below(32) > 0 {
                zeros
            } else {
                self.random.below(lines.len() as u64) as usize
            }
        };
        let choices: Vec<usize> = (0..count).map(choose).collect();
        lines.extend(choices.contains(&zeros).then(|| vec![0.0; self.harness.shape.k]));
        InputLines { lines, choices }
    }

    fn draw_case(&mut self, pattern: Pattern, round: usize) -> Case {
        let Shape { m, n, k } = self.harness.shape;
        let has_b = self.harness.b.is_some();
        // A and B take turns to hold the first factors.
        let is_swapped = has_b && round % 2 == 1;
        let turn = if has_b { round / 2 } else { round };
        let available = if is_swapped { Pair { first: n, second: m } } else { Pair { first: m, second: n } };
        let most = if pattern.is_dense() { Pair { first: 4, second: 4 } } else { Pair { first: 48, second: 6 } };
        let counts = Pair { first: available.first.min(most.first), second: available.second.min(most.second) };
        let skips_zeros = self.harness.options.declared.skips_zeros;
        let Pair { first, second } =
            Generator { contract: self.contract, random: &mut self.random, k, counts, has_b, skips_zeros, turn }
                .draw(pattern);
        let (a, b) = if is_swapped { (second, first) } else { (first, second) };
        let is_slow = matches!(pattern, Dense(_, Size::Subnormal, _) | Dense(.., Factor::Subnormal));
        let is_mostly_zero = is_slow && self.harness.call_cost() > SLOW_WORK;
        let a = self.deal(a, m, is_mostly_zero);
        let b = self.deal(b, n, is_mostly_zero);
        // Keep the same turn, and so the same end of K, while a non-finite value meets each of its partners.
        let turn = if pattern == NonFinite { turn / PARTNERS } else { turn };
        Case { terms: (!pattern.is_dense()).then(|| self.some_terms(a.lines[0].len(), turn)), a, b }
    }

    /// Encodes an input. A NaN gets a random sign and payload, and may be signalling. That is not done if the inputs
    /// are narrowed, which could cut off the payload and leave an infinity.
    fn input_bits(&mut self, value: f64) -> u64 {
        let format = self.harness.a.format;
        if !value.is_nan() || self.contract.narrows_inputs {
            return nearest_bits(format, value);
        }
        let quiet = 1 << (format.fraction_bits() - 1);
        let infinity = nearest_bits(format, random_sign(&mut self.random) * f64::INFINITY);
        infinity | [quiet, 1, 2 * quiet - 1][self.random.below(3) as usize]
    }

    /// Calls the kernel on a case. If the case sets only some terms, A must be all zeros and B all ones beforehand, and
    /// both are restored afterwards.
    fn run_case(&mut self, Case { a, b, terms }: &Case) -> Result<(), Stop> {
        let Some(terms) = terms else {
            self.harness.fill_rows_of_a(&a.lines, &a.choices);
            self.harness.fill_columns_of_b(&b.lines, &b.choices);
            return self.harness.run();
        };
        for (place, &term) in terms.iter().enumerate() {
            for (row, &line) in a.choices.iter().enumerate() {
                let bits = self.input_bits(a.lines[line][place]);
                self.harness.a.set_bits(row, term, bits);
            }
            for (column, &line) in b.choices.iter().enumerate() {
                let bits = self.input_bits(b.lines[line][place]);
                self.harness.b.iter_mut().for_each(|matrix| matrix.set_bits(term, column, bits));
            }
        }
        self.harness.run()?;
        let Shape { m, n, .. } = self.harness.shape;
        for &term in terms {
            (0..m).for_each(|row| self.harness.a.set_bits(row, term, 0));
            (0..n).for_each(|column| self.harness.set_b(term, column, 1.0));
        }
        Ok(())
    }

    /// Runs the case, and returns the first output that no order could give.
    fn first_wrong(&mut self, case: &Case) -> Result<Option<WrongOutput>, Stop> {
        self.run_case(case)?;
        let Case { a, b, .. } = case;
        let contract = self.contract;
        let by_lines: Vec<Vec<Option<Expected>>> =
            a.lines.iter().map(|a| b.lines.iter().map(|b| expected(&contract, a, b)).collect()).collect();
        for (row, results) in self.harness.c.values().chunks(b.choices.len()).enumerate() {
            for (column, (&actual, &line)) in results.iter().zip(&b.choices).enumerate() {
                if let Some(expected) = by_lines[a.choices[row]][line].filter(|expected| !expected.admits(actual))
                    && !(expected.admits_if_compensated(actual, contract.output) && compensation::is_seen(self)?)
                {
                    return Ok(Some(WrongOutput { row, column, actual, expected: expected.value }));
                }
            }
        }
        Ok(None)
    }

    /// Refines the probe's kind of fault from what went wrong, and gives any advice to append to the evidence.
    fn classify(&self, probe: Probe, case: &Case, wrong: &WrongOutput) -> (FaultKind, Option<Message>) {
        let WrongOutput { actual, expected, .. } = *wrong;
        let (a, b) = case.factors_of(wrong);
        let has_zero_times_non_finite = a.iter().zip(b).any(|(a, b)| (*a == 0.0 || *b == 0.0) && (a * b).is_nan());
        // Flushing gives zero, or in a dense sum may lose only some terms.
        let looks_flushed = actual == 0.0 || actual.abs() < expected.abs() && case.terms.is_none();
        match probe.shows {
            FaultKind::WrongInfinity if expected.is_nan() => {
                let hint = has_zero_times_non_finite.then(|| message!("if it means to skip zeros, add <skips-zeros>"));
                (FaultKind::LostNan, hint)
            }
            FaultKind::WrongInfinity if expected.is_finite() && actual.is_nan() => (FaultKind::StrayNan, None),
            FaultKind::WrongSubnormal if looks_flushed && !self.contract.flushes => {
                (FaultKind::Flushed, Some(message!("if it means to flush subnormals to zero, add <allow ftz>")))
            }
            // An error of over a sixteenth of the value, or a NaN, is too large to blame on rounding.
            FaultKind::WrongRounding if !((actual - expected).abs() <= expected.abs() / 16.0) => {
                (FaultKind::WrongResult, None)
            }
            FaultKind::NarrowAccumulator => {
                (probe.shows, Some(message!("if its products or sums are meant to be narrow, declare <accumulator>")))
            }
            kind => (kind, None),
        }
    }

    fn describe(&self, probe: Probe, case: &Case, wrong: &WrongOutput) -> Fault {
        let (a, b) = case.factors_of(wrong);
        let input = |value: f64| decimal(self.harness.a.format, value);
        let product = |place: usize, term: usize| match self.harness.b {
            Some(_) => format!("{} * {} (term {term})", input(a[place]), input(b[place])),
            None => format!("{} (term {term})", input(a[place])),
        };
        let non_finite_term = a.iter().zip(b).position(|(a, b)| !(a * b).is_finite() && wrong.expected.is_nan());
        let sum = match (&case.terms, non_finite_term) {
            (Some(terms), _) => {
                let shown = terms.iter().enumerate().filter(|&(place, _)| place == 0 || a[place] * b[place] != 0.0);
                let products: Vec<String> = shown.map(|(place, &term)| product(place, term)).collect();
                format!("the sum of {}", products.join(" and "))
            }
            (None, Some(term)) => format!("a sum that has {}", product(term, term)),
            (None, None) => format!("a sum that starts with {}", product(0, 0)),
        };
        let [actual, expected] = [wrong.actual, wrong.expected].map(|value| decimal(self.harness.c.format, value));
        let seen = message!("on {} data it gives {} for {}, {}", probe.name, actual, expected, sum);
        let (kind, hint) = self.classify(probe, case, wrong);
        let evidence = hint.map(|hint| message!("{}; {}", seen, hint)).unwrap_or(seen);
        Fault::new(kind, evidence).at((wrong.row, wrong.column), case.terms.as_ref().map(|terms| terms[0]))
    }

    /// As many calls as the budget allows, between the least and the most that suit the pattern.
    fn rounds_of(&self, pattern: Pattern) -> usize {
        let Shape { m, n, k } = self.harness.shape;
        let has_few_lines = m.max(n) < 8;
        let (least, most) = match pattern {
            Dense(.., Factor::Subnormal) => (2, 16),
            Dense(_, Any, _) => (2, 64),
            Dense(..) => (1, 8),
            Short(_, Even) => (1, 8),
            Short(..) | BarelyOverflowing => (2, 8),
            Vanishing => (2, 128),
            ZeroLines | ZeroLinesByNonFinite => (4, 12),
            NonFinite if has_few_lines => (36, 2048),
            NonFinite => (18, 2048),
            _ if has_few_lines => (16, 2048),
            _ => (4, 2048),
        };
        // Drawing and judging one term of dense data costs about as much as 256 multiply-adds in the kernel.
        let drawing = if pattern.is_dense() { 256 * (m + n).min(8) * k } else { 1 << 13 };
        let launch = if self.harness.is_on_device() { LAUNCH_WORK } else { 0 };
        ((BUDGET / (self.harness.call_cost() + launch + drawing as u64)) as usize).clamp(least, most)
    }
}

impl Case {
    /// The line of A and the line of B that an output is made of.
    fn factors_of(&self, output: &WrongOutput) -> (&[f64], &[f64]) {
        (&self.a.lines[self.a.choices[output.row]], &self.b.lines[self.b.choices[output.column]])
    }
}

fn decimal(format: Format, value: f64) -> String {
    if value.is_finite() { format.decimal(nearest_bits(format, value)) } else { value.to_string() }
}

/// Runs each probe in turn, and stops at the first fault.
pub(super) fn check(auditor: &mut Auditor, probes: &[Probe]) -> Result<(), Stop> {
    for (index, &probe) in probes.iter().enumerate() {
        auditor.clear();
        let rounds = auditor.rounds_of(probe.pattern);
        let rounds_per_placement = rounds.div_ceil(8);
        let mut placement = Placement::ALIGNED;
        for round in 0..rounds {
            // A kernel's path for unaligned buffers may have faults of its own, so misalign about half of the calls.
            if round % rounds_per_placement == 0 && auditor.harness.may_shift() {
                let is_shifted = (index + round / rounds_per_placement).count_ones() % 2 == 1;
                placement =
                    if is_shifted { auditor.harness.random_shifts(&mut auditor.random) } else { Placement::ALIGNED };
            }
            auditor.harness.place(placement);
            let case = auditor.draw_case(probe.pattern, round);
            let Some(wrong) = auditor.first_wrong(&case)? else { continue };
            let mut fault = auditor.describe(probe, &case, &wrong);
            auditor.harness.place(Placement::ALIGNED);
            if placement != Placement::ALIGNED && auditor.first_wrong(&case)?.is_none() {
                fault.evidence =
                    message!("{}; that was on unaligned buffers, and {}", fault.evidence, alignment_hint());
            }
            return Err(fault.into());
        }
    }
    auditor.harness.place(Placement::ALIGNED);
    Ok(())
}
