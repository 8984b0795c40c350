//! The plain interpreter: one output, by one rounding at a time, so that it is the same on every machine.

use super::plan::{Node, Plan, ZERO};
use super::unit::MatrixUnit;
use lastbit_float::{Format, Rounding, odd_sum};

/// Where a +0 enters the sum. That decides only the sign of a zero result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ZeroSeed {
    /// No +0 is added, so a sum of products that are all -0 is -0.
    Nowhere,
    /// Each running sum starts from +0.
    Chains,
    /// +0 is added to the finished sum.
    Output,
}

impl ZeroSeed {
    pub const ALL: [ZeroSeed; 3] = [ZeroSeed::Nowhere, ZeroSeed::Chains, ZeroSeed::Output];

    /// Its name in a recipe's file.
    pub fn name(self) -> &'static str {
        match self {
            ZeroSeed::Nowhere => "none",
            ZeroSeed::Chains => "chains",
            ZeroSeed::Output => "output",
        }
    }

    pub fn zeros(self) -> Zeros<f64> {
        let zero = |place: ZeroSeed| if self == place { 0.0 } else { -0.0 };
        Zeros { initial: zero(ZeroSeed::Chains), last: zero(ZeroSeed::Output) }
    }
}

/// A `ZeroSeed` as two values that are added unconditionally. Where the seed adds no +0 the value is -0, which changes
/// nothing.
#[derive(Clone, Copy)]
pub(crate) struct Zeros<T> {
    /// What each running sum starts from.
    pub initial: T,
    /// What is added to the finished sum.
    pub last: T,
}

/// A change of format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Conversion {
    pub format: Format,
    pub rounding: Rounding,
}

impl Conversion {
    pub fn nearest(format: Format) -> Conversion {
        Conversion { format, rounding: Rounding::Nearest }
    }

    pub fn apply(self, value: f64) -> f64 {
        self.format.through(value, self.rounding)
    }

    /// What it does to a value, in a word.
    pub fn verb(self) -> &'static str {
        if self.rounding == Rounding::Zero { "truncated" } else { "rounded" }
    }
}

/// What alpha multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scaled {
    Sum,
    /// Each outermost block, which is then added to C.
    Blocks,
    /// Each element of A. The first running sum then starts from beta C.
    A,
    /// Each element of B. The first running sum then starts from beta C.
    B,
}

/// Which product is fused in alpha S + beta C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fusing {
    Neither,
    Alpha,
    Beta,
}

/// How alpha and beta enter the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Epilogue {
    pub scaled: Scaled,
    pub fusing: Fusing,
}

impl Epilogue {
    pub const ALL: [(&str, Epilogue); 8] = [
        ("sum, alpha fused", Epilogue { scaled: Scaled::Sum, fusing: Fusing::Alpha }),
        ("sum, beta fused", Epilogue { scaled: Scaled::Sum, fusing: Fusing::Beta }),
        ("sum, unfused", Epilogue { scaled: Scaled::Sum, fusing: Fusing::Neither }),
        ("blocks, alpha fused", Epilogue { scaled: Scaled::Blocks, fusing: Fusing::Alpha }),
        ("blocks, beta fused", Epilogue { scaled: Scaled::Blocks, fusing: Fusing::Beta }),
        ("blocks, unfused", Epilogue { scaled: Scaled::Blocks, fusing: Fusing::Neither }),
        ("a", Epilogue { scaled: Scaled::A, fusing: Fusing::Neither }),
        ("b", Epilogue { scaled: Scaled::B, fusing: Fusing::Neither }),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, epilogue)| *epilogue == self).map_or("", |(name, _)| name)
    }
}

/// Asks for one output as alpha times its sum, plus beta times `start`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScaledOutput {
    /// What multiplies the sum.
    pub alpha: f64,
    /// What multiplies `start`.
    pub beta: f64,
    /// What the output held before the call.
    pub start: f64,
}

/// The formats and roundings that hold for every output, whatever its order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Arithmetic {
    pub inputs: Format,
    /// A format that the inputs pass through first.
    pub narrowing: Option<Conversion>,
    /// The format of products that are not fused, and of additions unless they name another.
    pub sums: Format,
    /// A wider format that each addition is rounded to first, as when C promotes its operands.
    pub double_rounding: Option<Format>,
    /// Whether subnormal inputs and results are taken as zero.
    pub flush: bool,
    /// What the finished sum is rounded to: the output's format, or a narrower one.
    pub result: Conversion,
    pub output: Format,
}

/// An order at one K, ready for the interpreter.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Program {
    Plan { plan: Plan, seed: ZeroSeed, epilogue: Option<Epilogue> },
    Unit(MatrixUnit),
}

impl Arithmetic {
    /// With no narrowing or flushing, and every rounding to nearest.
    pub fn plain(inputs: Format, sums: Format, output: Format) -> Arithmetic {
        Arithmetic {
            inputs,
            narrowing: None,
            sums,
            double_rounding: None,
            flush: false,
            result: Conversion::nearest(output),
            output,
        }
    }

    fn flushed(&self, format: Format, value: f64) -> f64 {
        if self.flush && value.abs() < format.min_normal() { 0.0f64.copysign(value) } else { value }
    }

    fn rounded(&self, format: Format, value: f64) -> f64 {
        self.flushed(format, format.through(value, Rounding::Nearest))
    }

    /// The format of the factors that are multiplied.
    pub fn factors(&self) -> Format {
        self.narrowing.map_or(self.inputs, |narrowing| narrowing.format)
    }

    /// An input after any flushing and narrowing, ready to be multiplied.
    pub fn input(&self, value: f64) -> f64 {
        let value = self.flushed(self.inputs, value);
        self.narrowing.map_or(value, |narrowing| narrowing.apply(value))
    }

    /// `a * b + c`, added in `format`. Unless the factors are f64, their product is exact in f64.
    pub fn step(&self, format: Format, fused: bool, (a, b): (f64, f64), c: f64) -> f64 {
        let singles = [a, b, c].map(|value| value as f32);
        // Fast path for the commonest case: plain f32 arithmetic, which the CPU computes directly.
        if format == Format::F32
            && self.sums == format
            && !self.flush
            && self.double_rounding.is_none()
            && singles.map(f64::from) == [a, b, c]
        {
            return f64::from(if fused {
                singles[0].mul_add(singles[1], singles[2])
            } else {
                singles[0] * singles[1] + singles[2]
            });
        }
        let product = if fused { a * b } else { self.rounded(self.sums, a * b) };
        let first = self.first_rounding(format);
        let sum = if first == Format::F64 && fused {
            a.mul_add(b, c)
        } else if first != Format::F64 && (product + c).is_finite() {
            // Rounding to odd in f64 first does not change a later rounding to a narrower format.
            odd_sum(product, c, 0.0)
        } else {
            product + c
        };
        self.rounded(format, first.through(sum, Rounding::Nearest))
    }

    /// The format that an addition in `format` is rounded to first: the wider one with double rounding, else `format`.
    pub fn first_rounding(&self, format: Format) -> Format {
        self.double_rounding.filter(|wider| wider.precision() > format.precision()).unwrap_or(format)
    }

    /// A finished sum as the output holds it.
    pub fn finish(&self, sum: f64) -> f64 {
        self.flushed(self.output, self.result.apply(sum))
    }

    /// One output, from a row of A and a column of B that have been through [`Arithmetic::input`].
    ///
    /// None if there is a scale, and the program does not say how that enters.
    pub fn output(&self, program: &Program, a: &[f64], b: &[f64], scale: Option<ScaledOutput>) -> Option<f64> {
        // As in the BLAS, an alpha of zero means that A and B are not read.
        if let Some(ScaledOutput { alpha: 0.0, beta, start }) = scale {
            let scaled = self.rounded(self.sums, beta * self.flushed(self.output, start));
            return Some(if beta == 0.0 { 0.0 } else { self.finish(scaled) });
        }
        let (plan, zeros, epilogue) = match program {
            Program::Plan { plan, seed, epilogue } => (plan, seed.zeros(), *epilogue),
            Program::Unit(unit) => {
                // A matrix unit can add to C, but cannot scale.
                let start =
                    scale.map_or(Some(0.0), |scale| (scale.alpha == 1.0 && scale.beta == 1.0).then_some(scale.start));
                return Some(self.finish(unit.sum(self.factors(), self.output, start?, a, b)));
            }
        };
        let zero = zeros.initial;
        let Some(ScaledOutput { alpha, beta, start }) = scale else {
            return Some(
                self.finish(self.nodes(plan, zero, zero, |term| (a[term], b[term]))[plan.root()] + zeros.last),
            );
        };
        let Epilogue { scaled, fusing } = epilogue?;
        // As in the BLAS, a beta of zero means that C is not read.
        let start = if beta == 0.0 { 0.0 } else { self.flushed(self.output, start) };
        let times = |factor: f64, value: f64| self.rounded(self.sums, factor * value);
        let sums = match scaled {
            Scaled::A => self.nodes(plan, zero, times(beta, start), |term| (times(alpha, a[term]), b[term])),
            Scaled::B => self.nodes(plan, zero, times(beta, start), |term| (a[term], times(alpha, b[term]))),
            Scaled::Sum | Scaled::Blocks => self.nodes(plan, zero, zero, |term| (a[term], b[term])),
        };
        let combine = |sum: f64, beta: f64, c: f64| match fusing {
            Fusing::Beta => self.step(self.sums, true, (beta, c), times(alpha, sum)),
            _ => self.step(self.sums, fusing == Fusing::Alpha, (alpha, sum), times(beta, c)),
        };
        Some(
            self.finish(match scaled {
                Scaled::A | Scaled::B => sums[plan.root()],
                Scaled::Sum => combine(sums[plan.root()], beta, start),
                // Only the first block applies beta.
                Scaled::Blocks => plan
                    .blocks
                    .iter()
                    .enumerate()
                    .fold(start, |c, (index, &block)| combine(sums[block], if index == 0 { beta } else { 1.0 }, c)),
            }),
        )
    }

    /// Each node's value. The run that begins with term 0 starts from `start`, and the others from `zero`.
    fn nodes(&self, plan: &Plan, zero: f64, start: f64, factors: impl Fn(usize) -> (f64, f64)) -> Vec<f64> {
        let mut sums: Vec<f64> = Vec::with_capacity(plan.nodes.len());
        for node in &plan.nodes {
            sums.push(match *node {
                Node::Zero => zero,
                Node::Run(onto, run) => {
                    run.terms().fold(if (onto, run.first) == (ZERO, 0) { start } else { sums[onto] }, |sum, term| {
                        self.step(run.format, run.fused, factors(term), sum)
                    })
                }
                Node::Add([a, b], format) => self.step(format, true, (sums[a], 1.0), sums[b]),
            });
        }
        sums
    }
}
