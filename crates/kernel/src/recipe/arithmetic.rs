//! The plain interpreter: one output, computed in software so that it is the same on every machine.

use super::tree::{Operand, Tree};
use lastbit_float::{Format, Real, Rounding, odd_sum};

/// Where a +0 enters the sum. That decides only the sign of a zero result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seed {
    /// Nowhere.
    First,
    /// Each chain starts from it, and its first product is fused with it.
    Chains,
    /// It is added to the finished sum.
    Output,
}

impl Seed {
    pub const ALL: [(&str, Seed); 3] = [("none", Seed::First), ("chains", Seed::Chains), ("output", Seed::Output)];
}

/// What holds for every output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Arithmetic {
    pub inputs: Format,
    /// A format that the inputs pass through first.
    pub narrowing: Option<(Format, Rounding)>,
    /// That of products that are not fused, and of additions unless they say otherwise.
    pub sums: Format,
    /// Whether subnormal inputs and results are taken as zero.
    pub flush: bool,
    pub output: Format,
    pub output_rounding: Rounding,
}

impl Arithmetic {
    fn flushed(&self, format: Format, value: f64) -> f64 {
        if self.flush && value.abs() < format.min_normal() { 0.0f64.copysign(value) } else { value }
    }

    fn rounded(&self, format: Format, value: f64) -> f64 {
        self.flushed(format, format.through(value, Rounding::Nearest))
    }

    /// An input as the products see it.
    pub fn input(&self, value: f64) -> f64 {
        self.narrowing
            .into_iter()
            .fold(self.flushed(self.inputs, value), |value, (format, rounding)| format.through(value, rounding))
    }

    /// The sum of `a[k] * b[k]` in the tree's order. `partials` is scratch space.
    pub fn sum(&self, tree: &Tree, seed: Seed, a: &[f64], b: &[f64], partials: &mut Vec<f64>) -> f64 {
        partials.clear();
        // Each operand is two factors, whose product is exact in f64 unless the inputs are f64.
        let factors = |operand: Operand, partials: &[f64], starts_chain: bool| match operand {
            Operand::Sum(at) => (partials[at], 1.0),
            Operand::Term { index, fused: true } => (a[index], b[index]),
            Operand::Term { index, .. } if starts_chain && (a[index] == 0.0 || b[index] == 0.0) => {
                (a[index] * b[index] + 0.0, 1.0)
            }
            Operand::Term { index, .. } => (self.rounded(self.sums, a[index] * b[index]), 1.0),
        };
        for addition in &tree.additions {
            let starts_chain =
                seed == Seed::Chains && addition.operands.iter().all(|operand| matches!(operand, Operand::Term { .. }));
            let [first, second] = addition.operands.map(|operand| factors(operand, partials, starts_chain));
            let (fused, plain) = if second.1 == 1.0 { (first, second) } else { (second, first) };
            let sum = if addition.format == Format::F64 {
                fused.0.mul_add(fused.1, plain.0 * plain.1)
            } else {
                let (a, b) = (fused.0 * fused.1, plain.0 * plain.1);
                if (a + b).is_finite() { odd_sum(a, b, 0.0) } else { a + b }
            };
            partials.push(self.rounded(addition.format, sum));
        }
        let (sum, _) = factors(tree.root(), partials, seed == Seed::Chains);
        self.finish(if seed == Seed::Output { sum + 0.0 } else { sum })
    }

    pub fn finish(&self, sum: f64) -> f64 {
        self.flushed(self.output, self.output.through(sum, self.output_rounding))
    }
}

/// A matrix unit, which adds a block of products and the running sum as one operation.
///
/// Each is truncated to `fraction_bits` below the largest exponent, where a product's is the sum of its factors'.
/// They are then added exactly, and the sum is truncated to `result_bits`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Unit {
    pub terms: usize,
    pub fraction_bits: i32,
    pub result_bits: i32,
    /// The largest exponent is taken to be at least this.
    pub least_exponent: Option<i32>,
}

impl Unit {
    /// `start` plus the sum of `a[k] * b[k]`, which are values of `inputs`.
    pub fn sum(&self, inputs: Format, start: f64, a: &[f64], b: &[f64]) -> f64 {
        let exponent =
            |format: Format, value: f64| Real::new(value).map(|real| (real.exponent as i32).max(format.min_exponent()));
        a.chunks(self.terms).zip(b.chunks(self.terms)).fold(start, |carried, (a, b)| {
            let products = || a.iter().zip(b);
            let terms = || products().map(|(a, b)| a * b).chain([carried]);
            let exponents = products().filter_map(|(&a, &b)| Some(exponent(inputs, a)? + exponent(inputs, b)?));
            match exponents.chain(exponent(Format::F32, carried)).max() {
                Some(largest) if terms().all(f64::is_finite) => {
                    let unit =
                        lastbit_float::pow2(largest.max(self.least_exponent.unwrap_or(largest)) - self.fraction_bits);
                    // Whole numbers of units, few and small enough to add exactly in f64.
                    let sum = terms().map(|term| (term / unit).trunc()).sum::<f64>() * unit + 0.0;
                    let kept = f64::from_bits(sum.to_bits() & u64::MAX << (53 - self.result_bits));
                    if kept.abs() > Format::F32.max_finite() {
                        f64::INFINITY.copysign(kept)
                    } else {
                        Format::F32.through(kept, Rounding::Zero)
                    }
                }
                _ => terms().sum(),
            }
        })
    }
}
