//! Finds inputs or sums that are narrower than they should be, by giving each output one term of full precision.

use super::limits::BitSpan;
use super::{Auditor, random_sign, rounds_for};
use crate::harness::{Fault, Stop};
use lastbit_error::{Message, message};
use lastbit_float::{Format, Random, pow2};
use lastbit_schema::FaultKind;
use lastbit_targets::Shape;

const TRIES: usize = 64;
/// Narrowing the inputs by rounding to nearest shows in only a few percent of products, so many tries are needed.
const FACTOR_TRIES: usize = 1024;

/// The significant bits of the two factors of a term.
#[derive(Clone, Copy)]
struct Widths {
    a: i32,
    b: i32,
}

/// A random value from 1 to 2 in magnitude, with exactly `bits` significant bits.
fn value_of_width(bits: i32, random: &mut Random) -> f64 {
    let integer = 1 << (bits - 1) | random.below(1 << (bits - 1)) | 1;
    random_sign(random) * integer as f64 * pow2(1 - bits)
}

impl Auditor<'_, '_> {
    /// A term for each round of a probe: first those at the ends, where a loop's head and tail are peeled, then any.
    fn term_for(&mut self, round: usize) -> usize {
        let k = self.harness.shape.k;
        match round {
            ..4 => round % k,
            4..12 => k - 1 - (round - 4) % k,
            _ => self.random.below(k as u64) as usize,
        }
    }

    /// Whether the output is exactly `a * b` when that is its only nonzero term.
    fn keeps_product(&mut self, (row, column): (usize, usize), term: usize, a: f64, b: f64) -> Result<bool, Stop> {
        self.harness.a.fill(0.0);
        self.harness.a.set(row, term, a);
        self.harness.set_b(term, column, b);
        self.harness.run()?;
        Ok(self.harness.c.get(row, column) == a * b)
    }

    /// Whether two powers of two, `gap` binades apart, are summed exactly. Narrowing the inputs cannot affect that.
    fn keeps_sum(&mut self, (row, column): (usize, usize), term: usize, gap: i32) -> Result<bool, Stop> {
        let neighbour = if term > 0 { term - 1 } else { 1 };
        self.harness.a.fill(0.0);
        for (term, value) in [(term, pow2(gap / 2)), (neighbour, pow2(gap / 2 - gap))] {
            self.harness.a.set(row, term, value);
            self.harness.set_b(term, column, 1.0);
        }
        self.harness.run()?;
        Ok(self.harness.c.get(row, column) == pow2(gap / 2) + pow2(gap / 2 - gap))
    }

    /// Diagnoses a term of these widths that came out wrong: finds how many bits are kept, and whether the rest are
    /// lost from an input or in the accumulator.
    fn diagnose_width(&mut self, output: (usize, usize), term: usize, widths: Widths) -> Result<Fault, Stop> {
        // Use significands of all ones. A kernel that splits its inputs into high and low parts keeps no more of these
        // than of any other pattern of bits.
        let ones = |bits: i32| 2.0 - pow2(1 - bits);
        let has_unit_factor = widths.a == 1 || widths.b == 1;
        let product_bits = widths.a + widths.b - i32::from(has_unit_factor);
        let mut kept = 1;
        while kept < product_bits {
            let a_bits = (kept + 1).min(widths.a);
            let b_bits = if a_bits == 1 { kept + 1 } else { (kept + 1 - a_bits).max(1) };
            if !self.keeps_product(output, term, ones(a_bits), ones(b_bits))? {
                break;
            }
            kept += 1;
        }
        // If a sum keeps more bits than a single factor does, it is the input that was cut.
        let is_input = has_unit_factor && self.harness.shape.k > 1 && self.keeps_sum(output, term, kept)?;
        if kept == product_bits {
            let evidence = format!("a single term of {product_bits} bits comes out changed");
            return Ok(Fault::new(FaultKind::WrongResult, evidence).at(output, Some(term)));
        }
        let (kind, what, option) = if is_input {
            (FaultKind::NarrowedInputs, if widths.a > 1 { "A" } else { "B" }, message!("<narrowed-inputs>"))
        } else {
            (FaultKind::NarrowAccumulator, "a product or a partial sum", message!("<accumulator>"))
        };
        let like = [Format::BF16, Format::F16, Format::F32].into_iter().find(|format| format.precision() == kept);
        let like = like.map(|format| if format == Format::F16 { "f16 or tf32" } else { format.name() });
        let hint: Message = like
            .map(|like| message!(", as in {}; if that is meant, declare it with {}", like, option))
            .unwrap_or_default();
        Ok(Fault::new(kind, message!("{} is cut to {} bits{}", what, kept, hint)).at(output, Some(term)))
    }
}

/// Gives each output a single term that has as many bits as must be kept, and expects it back unchanged.
pub(super) fn check_single_terms(auditor: &mut Auditor) -> Result<(), Stop> {
    let Shape { m, n, .. } = auditor.harness.shape;
    let input_bits = auditor.contract.inputs.precision;
    let result_bits = auditor.contract.results().precision;
    let whole = input_bits.min(result_bits);
    let half = input_bits.min(result_bits / 2);
    let cases = [Widths { a: whole, b: 1 }, Widths { a: 1, b: whole }, Widths { a: half, b: half }];
    for &widths in &cases[..if auditor.harness.b.is_some() { 3 } else { 1 }] {
        auditor.harness.b.iter_mut().for_each(|b| b.fill_with(|_, _| value_of_width(widths.b, &mut auditor.random)));
        // Each row tries its own term; over the first rounds every row tries those at the ends.
        for round in 0..rounds_for(TRIES, m).max(if m * n < 1 << 16 { 13 } else { 0 }) {
            auditor.harness.a.fill(0.0);
            let terms: Vec<usize> = (0..m).map(|row| auditor.term_for((round + row) % TRIES)).collect();
            let harness = &mut auditor.harness;
            for (row, &term) in terms.iter().enumerate() {
                harness.a.set(row, term, value_of_width(widths.a, &mut auditor.random));
            }
            harness.run()?;
            let is_wrong = |&(row, column): &(usize, usize)| {
                harness.c.get(row, column) != harness.a.get(row, terms[row]) * harness.b_value(terms[row], column)
            };
            if let Some((row, column)) = harness.outputs().find(is_wrong) {
                return Err(auditor.diagnose_width((row, column), terms[row], widths)?.into());
            }
        }
    }
    Ok(())
}

/// Looks for narrowed inputs when a narrow accumulator is declared, which hides them from [`check_single_terms`].
///
/// The accumulator rounds a product once, to one of its two neighbours. A product of two narrowed factors is often
/// further off than that.
pub(super) fn check_factors(auditor: &mut Auditor) -> Result<(), Stop> {
    let Shape { m, n, .. } = auditor.harness.shape;
    // Products of this width are exact in f64.
    let width = auditor.contract.inputs.precision.min(26);
    let kept = auditor.contract.results().precision;
    if auditor.harness.options.declared.accumulator.is_none() || auditor.harness.b.is_none() || width <= kept {
        return Ok(());
    }
    auditor.clear();
    for round in 0..rounds_for(FACTOR_TRIES, m * n) {
        let term = auditor.term_for(round);
        let [a, b] = [m, n].map(|count| Vec::from_iter((0..count).map(|_| value_of_width(width, &mut auditor.random))));
        let harness = &mut auditor.harness;
        (0..m).for_each(|row| harness.a.set(row, term, a[row]));
        (0..n).for_each(|column| harness.set_b(term, column, b[column]));
        harness.run()?;
        (0..m).for_each(|row| harness.a.set(row, term, 0.0));
        for (row, column) in harness.outputs() {
            let actual = harness.c.get(row, column);
            let product = a[row] * b[column];
            if (actual - product).abs() > pow2(BitSpan::of(product).highest + 1 - kept) {
                let evidence = message!(
                    "it gives {} for {} * {}, further off than rounding that product to {} bits could take it; \
                     if it narrows its inputs too, declare that with <narrowed-inputs>",
                    actual,
                    a[row],
                    b[column],
                    kept
                );
                return Err(Fault::new(FaultKind::NarrowedInputs, evidence).at((row, column), Some(term)).into());
            }
        }
    }
    Ok(())
}
