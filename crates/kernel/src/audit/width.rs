//! One full-width term for each output shows inputs or sums that are narrower than they should be.

use super::Auditor;
use super::limits::bit_span;
use crate::harness::{Fault, Stop};
use lastbit_float::{Format, pow2};
use lastbit_targets::Shape;

const TRIES: usize = 64;
/// Inputs that are rounded to nearest show in only a few products of a hundred.
const FACTOR_TRIES: usize = 1024;

impl Auditor<'_, '_> {
    /// From 1 to 2 in magnitude, with exactly so many significant bits.
    fn of_width(&mut self, bits: i32) -> f64 {
        let whole = 1 << (bits - 1) | self.random.below(1 << (bits - 1)) | 1;
        self.sign() * whole as f64 * pow2(1 - bits)
    }

    /// Whether one product, as the only term, reaches `output` whole.
    fn carries(&mut self, (row, column): (usize, usize), term: usize, a: f64, b: f64) -> Result<bool, Stop> {
        self.rig.a.fill(0.0);
        self.rig.a.set(row, term, a);
        self.rig.b.iter_mut().for_each(|matrix| matrix.set(term, column, b));
        self.rig.run()?;
        Ok(self.rig.c.get(row, column) == a * b)
    }

    /// Whether 1 + 2^-`gap` survives as two terms, which no narrowing of the inputs could change.
    fn adds(&mut self, (row, column): (usize, usize), term: usize, gap: i32) -> Result<bool, Stop> {
        let other = if term > 0 { term - 1 } else { 1 };
        self.rig.a.fill(0.0);
        for (term, value) in [(term, pow2(gap / 2)), (other, pow2(gap / 2 - gap))] {
            self.rig.a.set(row, term, value);
            self.rig.b.iter_mut().for_each(|matrix| matrix.set(term, column, 1.0));
        }
        self.rig.run()?;
        Ok(self.rig.c.get(row, column) == pow2(gap / 2) + pow2(gap / 2 - gap))
    }

    /// `widths` are those of the two factors that were lost.
    fn diagnose_width(&mut self, output: (usize, usize), term: usize, widths: [i32; 2]) -> Result<Fault, Stop> {
        // All ones: no split into high and low parts can hold more of these than of any other bits.
        let ones = |bits: i32| 2.0 - pow2(1 - bits);
        let (mut kept, due) = (1, widths[0] + widths[1] - i32::from(widths.contains(&1)));
        while kept < due {
            let first = (kept + 1).min(widths[0]);
            let second = if first == 1 { kept + 1 } else { (kept + 1 - first).max(1) };
            if !self.carries(output, term, ones(first), ones(second))? {
                break;
            }
            kept += 1;
        }
        let like = [Format::BF16, Format::F16, Format::F32].into_iter().find(|format| format.precision() == kept);
        let like = like.map(|format| if format == Format::F16 { "f16 or tf32" } else { format.name() });
        let is_input = widths.contains(&1) && self.rig.shape.k > 1 && self.adds(output, term, kept)?;
        let (kind, what, option) = match is_input {
            true => ("narrowed-inputs", if widths[0] > 1 { "A is cut" } else { "B is cut" }, "--narrowed-inputs"),
            false => ("narrow-accumulator", "a product or a partial sum is cut", "--accumulator"),
        };
        let hint =
            like.map(|like| format!(", as in {like}; if that is meant, declare it with {option}")).unwrap_or_default();
        let evidence = if kept < due {
            format!("{what} to {kept} bits{hint}")
        } else {
            format!("a single term of {due} bits comes out changed")
        };
        Ok(Fault::new(if kept < due { kind } else { "wrong-result" }, evidence).at(output, Some(term)))
    }
}

pub(super) fn full(auditor: &mut Auditor) -> Result<(), Stop> {
    let (Shape { m, n, .. }, inputs, sums) =
        (auditor.rig.shape, auditor.contract.inputs.precision, auditor.contract.results().precision);
    let (whole, half) = (inputs.min(sums), inputs.min(sums / 2));
    let cases = [[whole, 1], [1, whole], [half, half]];
    for &widths in &cases[..if auditor.rig.b.is_some() { 3 } else { 1 }] {
        let mut b = auditor.rig.b.take();
        b.iter_mut().for_each(|b| b.fill_with(|_, _| auditor.of_width(widths[1])));
        auditor.rig.b = b;
        // Each row tries its own term; over the first rounds every row tries those at the ends.
        for round in 0..Auditor::rounds(TRIES, m).max(if m * n < 1 << 16 { 13 } else { 0 }) {
            auditor.rig.a.fill(0.0);
            let terms: Vec<usize> = (0..m).map(|row| auditor.term_for((round + row) % TRIES)).collect();
            for (row, &term) in terms.iter().enumerate() {
                let value = auditor.of_width(widths[0]);
                auditor.rig.a.set(row, term, value);
            }
            auditor.rig.run()?;
            let rig = &auditor.rig;
            let is_wrong = |&(row, column): &(usize, usize)| {
                rig.c.get(row, column) != rig.a.get(row, terms[row]) * rig.b_value(terms[row], column)
            };
            if let Some(output) = rig.outputs().find(is_wrong) {
                return Err(auditor.diagnose_width(output, terms[output.0], widths)?.into());
            }
        }
    }
    Ok(())
}

/// A narrow accumulator hides narrowed inputs from `full`. But it rounds a product once, to one of its two neighbours,
/// whereas a product of two narrowed factors often lies further off.
pub(super) fn factors(auditor: &mut Auditor) -> Result<(), Stop> {
    let (Shape { m, n, .. }, contract) = (auditor.rig.shape, auditor.contract);
    // Products of this width are exact in f64.
    let (width, kept) = (contract.inputs.precision.min(26), contract.results().precision);
    if auditor.rig.harness.declared.accumulator.is_none() || auditor.rig.b.is_none() || width <= kept {
        return Ok(());
    }
    auditor.clear();
    for round in 0..Auditor::rounds(FACTOR_TRIES, m * n) {
        let term = auditor.term_for(round);
        let [a, b] = [m, n].map(|count| Vec::from_iter((0..count).map(|_| auditor.of_width(width))));
        let rig = &mut auditor.rig;
        (0..m).for_each(|row| rig.a.set(row, term, a[row]));
        rig.b.iter_mut().for_each(|matrix| (0..n).for_each(|column| matrix.set(term, column, b[column])));
        rig.run()?;
        (0..m).for_each(|row| rig.a.set(row, term, 0.0));
        for (row, column) in rig.outputs() {
            let (got, product) = (rig.c.get(row, column), a[row] * b[column]);
            if (got - product).abs() > pow2(bit_span(product).1 + 1 - kept) {
                let evidence = format!(
                    "it gives {got} for {} * {}, further off than rounding that product to {kept} bits could take it; \
                     if it narrows its inputs too, declare that with --narrowed-inputs",
                    a[row], b[column]
                );
                return Err(Fault::new("narrowed-inputs", evidence).at((row, column), Some(term)).into());
            }
        }
    }
    Ok(())
}
