//! A screen for scattered inputs in any format: a polynomial in double-double arithmetic, over a patch of one binade.
//!
//! It interpolates MPFR's values. Its error is the next Taylor coefficient, enclosed over the whole patch, times the
//! product of the distances from the nodes. Every step rounds alike on every CPU, so the estimates are the same bits.

use super::taylor::{Differentiable, TaylorSeries};
use super::term::Term;
use crate::function::Function;
use crate::interval::Interval;
use lastbit_float::simd::Level;
use lastbit_float::{Format, MAX_ARGS, Real, pow2, two_sum, vectorised};
use rug::Float;
use std::collections::HashMap;
use std::rc::Rc;

const NODE_COUNT: usize = 12;
/// The interpolation nodes, in 64ths of the reach. They are close to Chebyshev's.
const NODES: [f64; NODE_COUNT] = [-8.0, 8.0, -24.0, 24.0, -39.0, 39.0, -51.0, 51.0, -59.0, 59.0, -63.0, 63.0];
/// An upper bound on the product of a point's distances from the nodes. A test checks it.
const NODE_PRODUCT: f64 = pow2(-9);
/// An upper bound on the nodes' Lebesgue constant, by which errors in their values can grow. A test checks it.
const LEBESGUE: f64 = 8.0;
/// Computing, rounding and evaluating the coefficients errs by less than this fraction of the sum of the terms' bounds.
const EVALUATION_ERROR: f64 = pow2(-88);
/// A patch is accurate to this many more bits than the results' format has.
const SPARE_BITS: i32 = 14;
/// The base-2 logarithm of the fewest inputs in a patch. With that many, its nodes are exact in f64.
const LEAST_BITS: i32 = 7;
const PRECISION: u32 = 127;
/// How many times to halve a patch after a failed fit that gives no better estimate.
const DEFAULT_HALVINGS: i32 = 3;
/// Enough halvings to end the loop in `around`, for when no smaller patch would do either.
const GIVE_UP: i32 = 64;
const MAX_CACHED: usize = 1 << 16;

/// A polynomial that estimates the function while one argument is within `reach` of `centre`.
pub struct Patch {
    /// The varying argument's value at the middle of the patch.
    pub centre: f64,
    /// Half the patch's width, which is a power of two.
    pub reach: f64,
    /// Each estimate must be multiplied by 2^`exponent`.
    pub exponent: i32,
    /// A bound on the absolute error of every estimate, before that multiplication.
    pub doubt: f64,
    /// The coefficients of Newton's form, each as the unevaluated sum of two f64.
    coefficients: [[f64; 2]; NODE_COUNT],
}

impl Patch {
    /// Writes the estimate for each of `inputs` as `highs[i] + lows[i]`, where the high part is the nearest f64 to the
    /// sum.
    pub fn estimate(&self, level: Level, inputs: &[f64], highs: &mut [f64], lows: &mut [f64]) {
        let &Patch { centre, reach, coefficients, .. } = self;
        vectorised!(level, {
            for ((&x, high), low) in inputs.iter().zip(highs).zip(lows) {
                let t = (x - centre) / reach;
                let [mut sum, mut rest] = coefficients[NODE_COUNT - 1];
                for order in (0..NODE_COUNT - 1).rev() {
                    let distance = t - NODES[order] / 64.0;
                    let [first, second] = coefficients[order];
                    let product = sum * distance;
                    let carried = rest.mul_add(distance, sum.mul_add(distance, -product));
                    let (next, lost) = two_sum(product, first);
                    (sum, rest) = (next, carried + (lost + second));
                }
                (*high, *low) = two_sum(sum, rest);
            }
        })
    }
}

/// A patch, or how many times to halve it before trying again.
type Attempt = Result<Rc<Patch>, i32>;

/// One thread's patches of one function.
pub struct Patches {
    function: Function,
    derivable: Differentiable,
    level: Level,
    /// Every fit attempted so far, keyed by the axis, the arguments at the centre, and the reach.
    cache: HashMap<(usize, [u64; MAX_ARGS], u64), Attempt>,
}

impl Patches {
    /// Patches are fitted when they are first asked for.
    pub fn new(function: &Function, level: Level) -> Patches {
        Patches { function: function.clone(), derivable: Differentiable::new(function), level, cache: HashMap::new() }
    }

    fn value(&self, args: &[f64; MAX_ARGS], precision: u32) -> Option<Interval> {
        self.function.enclose(&args[..self.function.arguments().len()], precision).filter(Interval::is_real)
    }

    /// The widest patch along `axis` that holds this input. `from` is the format of the argument on that axis.
    ///
    /// `None` if no patch can be fitted, or if the result is zero, not finite, or outside the format's range.
    pub fn around(&mut self, mut args: [f64; MAX_ARGS], axis: usize, from: Format) -> Option<Rc<Patch>> {
        let x = args[axis];
        let format = self.derivable.setting.format;
        let binade = Real::new(x)?.exponent as i32;
        // `width` and `step` are the base-2 logarithms of the patch's width and of the gap between inputs.
        let mut width = binade;
        let step = binade.max(from.min_exponent()) - from.fraction_bits() as i32;
        if self.cache.len() > MAX_CACHED {
            self.cache.clear();
        }
        while width >= step + LEAST_BITS {
            let reach = pow2(width - 1);
            args[axis] = ((x.abs() / pow2(width)).floor() * pow2(width) + reach).copysign(x);
            let key = (axis, args.map(f64::to_bits), reach.to_bits());
            if !self.cache.contains_key(&key) {
                self.cache.insert(key, self.fit(args, axis, reach));
            }
            match &self.cache[&key] {
                Ok(patch) => {
                    let [mut high, mut low] = [[0.0]; 2];
                    patch.estimate(self.level, &[x], &mut high, &mut low);
                    return has_binade(format, i64::from(patch.exponent) + Real::new(high[0])?.exponent)
                        .then(|| patch.clone());
                }
                Err(halvings) => width -= halvings,
            }
        }
        None
    }

    /// A bound on Taylor's coefficient of order [`NODE_COUNT`] over the patch, divided by 2^`exponent`.
    fn remainder(&self, args: [f64; MAX_ARGS], axis: usize, reach: f64, exponent: i32) -> Option<f64> {
        if let Some(name @ ("lgamma" | "tgamma")) = self.function.catalogued() {
            return gamma_remainder(name == "lgamma", args[0], reach, exponent);
        }
        let centre = args.map(Interval::exactly);
        let mut whole = args.map(Interval::exactly);
        whole[axis] = Interval::between(args[axis] - reach, (args[axis] + reach).clamp(f64::MIN, f64::MAX));
        let mut taylor = TaylorSeries::new(&self.derivable, [&centre, &whole], axis, reach, 32);
        // Intervals of f64 are enough, unless they might overflow or underflow.
        let is_moderate = |value: &f64| *value == 0.0 || (pow2(-400)..pow2(400)).contains(&value.abs());
        taylor.restart(exponent.abs() < 800 && args.iter().all(is_moderate));
        let (low, high) = match taylor.coefficient(NODE_COUNT)[1] {
            Term::Quick(low, high) => (low * pow2(-exponent), high * pow2(-exponent)),
            other => other.outer(0.0, exponent, 32)?,
        };
        Some(low.abs().max(high.abs())).filter(|bound| bound.is_finite())
    }

    /// Fits the patch whose centre is `args`.
    fn fit(&self, args: [f64; MAX_ARGS], axis: usize, reach: f64) -> Attempt {
        let exponent_at = |side: f64| {
            let at = std::array::from_fn(|place| args[place] + if place == axis { side * reach } else { -0.0 });
            self.value(&at, 32)?
                .low
                .value
                .get_exp()
                .filter(|&exponent| has_binade(self.derivable.setting.format, i64::from(exponent) - 1))
        };
        // If the centre's value is zero or out of range, a smaller patch is worth trying only if an end's is not.
        let exponent = exponent_at(0.0)
            .ok_or_else(|| exponent_at(-0.999).or_else(|| exponent_at(0.999)).map_or(GIVE_UP, |_| DEFAULT_HALVINGS))?;
        let tolerance = pow2(-self.derivable.setting.format.precision() - SPARE_BITS);
        let truncation = NODE_PRODUCT * self.remainder(args, axis, reach, exponent).ok_or(DEFAULT_HALVINGS)?;
        if truncation > tolerance {
            // Each halving shrinks the truncation error by about 2^`NODE_COUNT`.
            let excess = Real::new(truncation / tolerance).map_or(1000, |real| real.exponent as i32);
            return Err((1 + excess / NODE_COUNT as i32).min(4));
        }
        let mut table = Vec::new();
        let mut width = 0f64;
        for node in NODES {
            let mut at = args;
            at[axis] += node / 64.0 * reach;
            let value = self.value(&at, PRECISION).ok_or(DEFAULT_HALVINGS)?.scaled(-exponent);
            width = width.max(value.width().to_f64());
            table.push(Float::with_val(PRECISION, value.low.value));
        }
        // Newton's divided differences, in place.
        for order in 1..NODE_COUNT {
            for index in (order..NODE_COUNT).rev() {
                let (lower, upper) = table.split_at_mut(index);
                upper[0] -= &lower[index - 1];
                upper[0] /= (NODES[index] - NODES[index - order]) / 64.0;
            }
        }
        let coefficients: [[f64; 2]; NODE_COUNT] = std::array::from_fn(|order| {
            [table[order].to_f64(), (table[order].clone() - table[order].to_f64()).to_f64()]
        });
        let terms = coefficients.iter().rev().fold(0.0, |sum, [first, _]| 2.0 * sum + first.abs());
        let doubt = 1.01 * (truncation + LEBESGUE * width + EVALUATION_ERROR * (terms + 1.0));
        if doubt < 4.0 * tolerance {
            Ok(Rc::new(Patch { centre: args[axis], reach, exponent, doubt, coefficients }))
        } else {
            Err(GIVE_UP)
        }
    }
}

/// Whether a format has numbers in this binade.
fn has_binade(format: Format, binade: i64) -> bool {
    (i64::from(format.min_exponent() - format.precision()) + 1..=format.max_exponent().into()).contains(&binade)
}

/// [`Patches::remainder`] for the gamma function, or its logarithm.
fn gamma_remainder(is_logarithm: bool, centre: f64, reach: f64, exponent: i32) -> Option<f64> {
    // The distance from the patch to the nearest pole.
    let distance = if centre > 0.0 { centre } else { (centre - centre.round()).abs() } - reach;
    (distance > 0.0).then_some(())?;
    let power = |base: f64| (0..NODE_COUNT).fold(1.0, |power, _| power * base);
    if is_logarithm {
        // The nth derivative is (n - 1)! times the sum over k of 1 / (x + k)^n. On each side of x, that sum is at most
        // its first term plus an integral.
        return (exponent.abs() < 1000).then(|| 2.0 * power(reach / distance) * (1.0 + distance) * pow2(-exponent));
    }
    // For gamma itself, use Cauchy's estimate, which needs a bound on gamma over discs around the patch. On those, the
    // sum above bounds the slope of digamma, and digamma is the slope of gamma's logarithm.
    let radius = (distance / 2.0).min(2.0);
    let far = radius + reach;
    let clear = distance - radius;
    let digamma = Float::with_val(16, Float::with_val(53, centre).digamma_ref()).to_f64().abs() * 1.01;
    let growth = far * (digamma + far * (2.0 / (clear * clear) + 2.0 / clear));
    (growth < 100.0).then(|| 2.0 * pow2((1.45 * growth) as i32 + 1) * power(reach / radius))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bounds_on_the_nodes_hold() {
        for step in -4096..4096 {
            let ends = [step, step + 1].map(|step| f64::from(step) / 64.0);
            let distance = |node: f64| (ends[0] - node).abs().max((ends[1] - node).abs());
            assert!(NODES.iter().map(|&node| distance(node) / 64.0).product::<f64>() < NODE_PRODUCT);
            let basis = |chosen: &f64| {
                NODES
                    .iter()
                    .filter(|node| *node != chosen)
                    .map(|&node| distance(node) / (chosen - node).abs())
                    .product::<f64>()
            };
            assert!(NODES.iter().map(basis).sum::<f64>() < LEBESGUE);
        }
    }
}
